"""A cache hit keeps the decisions, and no change of ours ever gets a stale one."""

import os
import shutil
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.versions import PACKAGE

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(params=["ccache pydevmap-cc", "pydevmap-cc ccache clang-19", "links"])
def build(request, run, project, monkeypatch):
    """Compile a.c, and return its decision and the number of cache hits so far."""
    compiler = request.param
    if not shutil.which("ccache"):
        pytest.skip("needs ccache")
    if compiler == "links":
        (project / "links").mkdir()
        (project / "links" / "clang-19").symlink_to(shutil.which("ccache"))
        monkeypatch.setenv("PATH", f"{project / 'links'}:{os.environ['PATH']}")
        compiler = "pydevmap-cc"

    def build(flags="", **env):
        for path in project.iterdir():
            os.utime(path, (1e9, 1e9), follow_symlinks=False)  # ccache distrusts new files.
        Path("a.o").unlink(missing_ok=True)
        assert run(f"{compiler} -Werror -fopenmp -c a.c {flags}", env=env).stderr == ""
        stats = dict(line.split("\t") for line in run("ccache --print-stats").stdout.splitlines())
        (decision,) = read_records("a.o")
        return decision, int(stats["direct_cache_hit"]) + int(stats["preprocessed_cache_hit"])

    return build


def test_hit_keeps_decisions_and_changes_miss(build, write_pins):
    pins = write_pins({"a.c:scale#0": 2})
    first, hits = build(pins)
    assert (first.decision, hits) == (2, 0)
    assert build(pins) == (first, 1)
    write_pins({"a.c:scale#0": 3})
    assert build(pins)[0].decision == 3
    assert build(pins, PYDEVMAP_FLAGS="-fdevmap=apply")[0].applied


def test_new_model_under_the_same_name_misses(build):
    shutil.copy(PACKAGE / "shipped" / "amd-tahiti.safetensors", "model")
    assert build("-fdevmap-model=model")[0].model == "cpu"
    shutil.copy(PACKAGE / "shipped" / "pulp-8c4f.safetensors", "model")
    decision, hits = build("-fdevmap-model=model")
    assert hits == 0 and decision.model == "pulp-8c4f"


def test_users_own_preprocessing_is_unchanged(run):
    assert (
        run("ccache pydevmap-cc -fopenmp -E a.c").stdout == run("clang-19 -fopenmp -E a.c").stdout
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"CCACHE_DEPEND": "1"}, {"CCACHE_DEPEND": "1", "CCACHE_SLOPPINESS": "time_macros"}],
    ids=" ".join,
)
@pytest.mark.parametrize("order", ["ccache pydevmap-cc", "pydevmap-cc"])
def test_a_new_compiler_or_new_flags_miss(order, settings, run):
    Path("scale.c").write_text("int main(void) { return SCALE; }")
    for name in ("a.c", "scale.c"):
        os.utime(name, (5000, 5000))
    sloppy = {"CCACHE_SLOPPINESS": f"include_file_ctime,{settings.get('CCACHE_SLOPPINESS', '')}"}
    behind = "" if "ccache" in order else "ccache "
    for scale, mode in [(1, "annotate"), (2, "annotate"), (2, "apply")]:
        ours = {"PYDEVMAP_CC": f"{behind}clang-19 -DSCALE={scale}"}
        ours["PYDEVMAP_FLAGS"] = f"-fdevmap={mode}"
        for source in ("scale.c", "a.c"):
            run(f"{order} -MD -fopenmp -c {source}", env=settings | sloppy | ours)
        run("clang-19 scale.o -o scale")
        run("./scale", status=scale)
        assert [each.mode for each in read_records("a.o")] == [mode]
