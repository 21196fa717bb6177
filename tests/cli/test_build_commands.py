"""annotate, flags and doctor."""

import shlex
from pathlib import Path

import llvmlite.binding
import pytest

from pydevmap.decisions.records import read_records

pytestmark = pytest.mark.usefixtures("project")
SIZES = "-fdevmap-transfer=1000000 -fdevmap-wgsize=64"


def test_annotate_agrees_with_a_build_and_writes_nothing(project, run, pydevmap):
    before = set(project.iterdir())
    region, kernel = pydevmap(f"annotate a.c main.c k.cl --json {SIZES}").json["decisions"]
    assert set(project.iterdir()) == before
    assert (region["id"], region["line"]) == ("a.c:scale#0", 2)
    run(f"pydevmap-cc -g -O2 --target=spir64 -emit-llvm -c k.cl {SIZES}")
    assert [each.to_json() for each in read_records("k.bc")] == [kernel]
    assert kernel["decision"] in ("cpu", "gpu")


def test_annotated_ir_is_valid_and_can_be_annotated_again(run, pydevmap):
    run("clang-19 -O2 --target=spir64 -emit-llvm -c k.cl -o plain.bc")
    text = pydevmap("annotate plain.bc --emit ir").out
    module = llvmlite.binding.parse_assembly(text)
    module.verify()
    assert module.triple.startswith("spir64")
    Path("once.ll").write_text(text)
    pydevmap(f"annotate once.ll -o twice.bc {SIZES}")
    assert [each.id for each in read_records("twice.bc")] == ["k.cl:saxpy#0"]


def test_ir_of_several_files_goes_into_a_folder(pydevmap):
    pydevmap("annotate a.c k.cl --emit ir", status=2)
    Path("out").mkdir()
    pydevmap("annotate a.c k.cl --emit ir -o out")
    assert len(read_records("out/a.ll", "out/k.ll")) == 2


def test_annotate_uses_clang_where_the_build_uses_gcc(pydevmap, monkeypatch):
    monkeypatch.setenv("PYDEVMAP_CC", "gcc")
    assert len(pydevmap("annotate a.c --json").json["decisions"]) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("absent.cl", 1, "absent.cl: No such file"),
        ("broken.c", 1, "broken.c:1:1: error: unknown type name"),
        ("broken.ll", 1, "broken.ll:1"),
        ("broken.o", 1, "pydevmap report"),
        ("k.cl -fdevmap-model=absent", 1, "absent"),
        ("k.cl -fdevmap=fast", 2, "fast"),
        ("k.cl --in-place", 2, "--emit source"),
        ("k.cl --emit ir -o k.cl", 2, "overwrite"),
        ("", 2, "FILE"),
    ],
)
def test_annotate_names_bad_input(arguments, status, cause, pydevmap):
    for name in ("broken.c", "broken.ll", "broken.o"):
        Path(name).write_text("not code;\n")
    lines = pydevmap(f"annotate {arguments}", status).err.splitlines()
    assert cause in lines[-1]
    assert status == 2 or len(lines) == 1


def test_flags_make_plain_clang_decide(clang, run, pydevmap):
    flags = shlex.split(pydevmap(f"flags --compiler {clang} {SIZES}").out)
    run([clang, *flags, "--target=spir64", "-emit-llvm", "-c", "k.cl"])
    assert read_records("k.bc")[0].decision in ("cpu", "gpu")
    assert "GCC" in pydevmap("flags --compiler gcc", status=1).err


def test_doctor_explains_gcc(pydevmap, monkeypatch):
    monkeypatch.setenv("PYDEVMAP_CC", "gcc")
    result = pydevmap("doctor --json").json
    checks = {check["name"]: check for check in result["checks"]}
    assert (
        result["ok"] and checks["plugin 19"]["status"] == checks["C++ compiler"]["status"] == "ok"
    )
    assert checks["C compiler"]["status"] == "warning"
    assert "--emit source" in checks["C compiler"]["detail"]
