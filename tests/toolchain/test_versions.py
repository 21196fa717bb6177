"""Toolchains of other versions than the Python extension's."""

from pathlib import Path

import pytest

from pydevmap import _core, load
from pydevmap.cli import doctor
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.versions import LLVM_MAJORS, find_tool

pytestmark = pytest.mark.usefixtures("project")


def test_doctor_builds_and_runs_every_mode(linking_clang, pydevmap, monkeypatch):
    monkeypatch.setenv("PYDEVMAP_CC", linking_clang)
    checks = {check["name"]: check for check in pydevmap("doctor --json").json["checks"]}
    assert checks["OpenMP"]["detail"] == "a program runs under off, annotate, apply, measure"


def test_doctor_finds_a_mode_that_kills_the_compiler(pydevmap, monkeypatch, project):
    real = find_tool("clang", _core.LLVM_MAJOR)
    script = project / "fragile"
    script.write_text(f'#!/bin/sh\ncase "$*" in *mode=measure*) exit 139;; esac\nexec {real} "$@"')
    script.chmod(0o755)
    monkeypatch.setattr(doctor, "find_tool", lambda name, major: str(script))
    checks = pydevmap("doctor --json", status=1).json["checks"]
    assert "-fdevmap=measure fails" in next(c["detail"] for c in checks if c["status"] == "error")


@pytest.mark.parametrize("form", ["-S -o k.ll", "-c -o k.bc"])
def test_annotate_reads_the_ir_of_each_version(form, clang, run, pydevmap):
    run(f"{clang} -O2 --target=spir64 -emit-llvm k.cl {form}")
    (decision,) = pydevmap(f"annotate {form.split()[-1]} --json").json["decisions"]
    assert decision["id"] == "k.cl:saxpy#0"


@pytest.mark.parametrize("form", ["-S -o k.ll", "-c -o k.bc"])
def test_ir_that_is_too_new_names_both_versions(form, run):
    newest = max(LLVM_MAJORS)
    run(f"clang-{newest} -O2 -fopenmp -emit-llvm a.c {form}")
    with pytest.raises(PydevmapError, match=f"LLVM {newest} wrote it and LLVM {_core.LLVM_MAJOR}"):
        load(form.split()[-1])


def test_a_kernel_and_a_region_read_alike_in_each_version(clang, run, pydevmap):
    def decided(compiler):
        run(f"pydevmap-cc {compiler} -O2 --target=spir64 -emit-llvm -c k.cl")
        run(f"pydevmap-cc {compiler} -O2 -fopenmp -c a.c")
        decisions = pydevmap("report k.bc a.o --json").json["decisions"]
        return [(each["id"], each["decision"], each["rule"]) for each in decisions]

    assert decided(clang) == decided(find_tool("clang", _core.LLVM_MAJOR))


def test_add_plugin_says_what_it_cannot_do(clang, pydevmap):
    assert pydevmap(f"add-plugin {clang} --json").json["built"] is False
    assert "only clang and flang" in pydevmap("add-plugin gcc", status=1).err
    Path("future").write_text("#!/bin/sh\necho clang version 99.0.0\n")
    Path("future").chmod(0o755)
    assert "LLVM 99; pydevmap supports 16 to" in pydevmap("add-plugin ./future", status=1).err
