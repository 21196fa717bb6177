"""What a stripped program holds, and builds that must not be spoilt."""

import re
import stat
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records

pytestmark = pytest.mark.usefixtures("project")
SECRET = """
void helper(int);
static void unreleased(int *x, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] += i, helper(i);
}
int main(int count, char **words) { unreleased((int[9]){0}, count); }
"""


@pytest.mark.parametrize("mode", ["annotate", "apply"])
@pytest.mark.parametrize("flags", ["", "-flto -fuse-ld=lld", "-Wl,--gc-sections"])
def test_strip_leaves_no_path_and_no_name(mode, flags, run, project):
    (project / "private.c").write_text(SECRET)
    (project / "helper.c").write_text("void helper(int i) {}")
    run(f"pydevmap-cc -O2 -fopenmp -fdevmap={mode} {flags} {project}/private.c helper.c -o program")
    assert [each.function for each in read_records("program")] == ["unreleased"]
    run("strip program")
    telling = rb"private\.c|unreleased|helper|" + re.escape(bytes(project))
    assert not re.findall(telling, Path("program").read_bytes())


@pytest.mark.parametrize("kind", ["-fprofile", "-fprofile-instr"])
def test_a_plain_builds_profile_fits_under_apply(kind, run):
    run(f"clang-19 -O2 -fopenmp {kind}-generate a.c main.c -o train")
    run("./train", env={"LLVM_PROFILE_FILE": "p.profraw"})
    run("llvm-profdata-19 merge p.profraw -o p.profdata")
    use = f"-Werror -fdevmap=apply {kind}-use=p.profdata"
    assert run(f"pydevmap-cc -O2 -fopenmp {use} a.c main.c -o final").stderr == ""
    assert run("./final", env={"OMP_DISPLAY_AFFINITY": "true"}).stdout == ""


def test_a_newer_llvm_gets_advice_that_works(run):
    Path("clang-99").write_text('#!/bin/sh\necho "clang version 99.1.0"')
    Path("clang-99").chmod(stat.S_IRWXU)
    advice = run("pydevmap-cc ./clang-99 -fopenmp -fdevmap=apply -c a.c", status=1).stderr
    assert "add-plugin" not in advice and "PYDEVMAP_CC" in advice


@pytest.mark.parametrize(("flag", "limit"), [("model", "1 GiB"), ("decisions", "64 MiB")])
def test_a_huge_file_is_refused_unread(flag, limit, run):
    with Path("huge").open("wb") as huge:
        huge.truncate(1 << 40)
    assert limit in run(f"pydevmap-cc -fopenmp -fdevmap-{flag}=./huge -c a.c", status=1).stderr
