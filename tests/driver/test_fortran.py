"""pydevmap-fc, against plain flang."""

import json
import shutil
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.versions import plugin_majors

pytestmark = pytest.mark.usefixtures("project")
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "fortran"
TEAM = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "OMP_DISPLAY_AFFINITY": "true"}
LOOP = "do i = 1, size(x)\n{}\nend do"
INDEPENDENT = {
    "plain": "parallel do\n" + LOOP.format("x(i) = x(i) + i"),
    "dynamic": "parallel do schedule(dynamic, 64)\n" + LOOP.format("x(i) = x(i) + i"),
    "backwards": "parallel do\ndo i = size(x), 1, -2\nx(i) = i\nend do",
    "total": "parallel do reduction(+:c)\n" + LOOP.format("do j = 1, size(x)\nc = c + j\nend do"),
    "guarded": "parallel do if(size(x) > 3)\n" + LOOP.format("x(i) = x(i) + 2"),
    "final": "parallel do lastprivate(c)\n" + LOOP.format("c = 2 * i"),
}
DEPENDENT = {
    "by_id": "parallel do\n" + LOOP.format("x(i) = omp_get_thread_num()"),
    "carried": "parallel do firstprivate(c)\n" + LOOP.format("c = c + 1\nx(i) = c"),
    "repeated": "parallel\n!$omp atomic\nc = c + 1\n!$omp end parallel",
}


@pytest.fixture(params=[19, 22])
def flang(request, monkeypatch):
    name = f"flang-new-{request.param}"
    if request.param not in plugin_majors() or not shutil.which(name):
        pytest.skip(f"needs flang-{request.param} and llvm-{request.param}-dev")
    monkeypatch.setenv("PYDEVMAP_FC", name)
    # Debian lets only one version of the OpenMP runtime be installed.
    monkeypatch.setenv("LIBRARY_PATH", "/usr/lib/llvm-19/lib")
    return name


def write_program(regions):
    """It calls each region on an array whose length is its argument."""
    routines = "".join(
        f"subroutine {name}(x)\ninteger :: x(:), i, j, c\nc = 0\n!$omp {region}\n"
        f"print *, 'result', c, sum(x)\nend subroutine\n"
        for name, region in regions.items()
    )
    calls = "".join(f"call {name}(x)\n" for name in regions)
    Path("p.f90").write_text(
        f"module m\nuse omp_lib\ncontains\n{routines}end module\n"
        "program p\nuse m\ninteger, allocatable :: x(:)\ncharacter(9) :: text\n"
        "call get_command_argument(1, text)\nread (text, *) n\nallocate (x(n), source=0)\n"
        f"{calls}end program\n"
    )


def results(run, program, length, **variables):
    """The program's own lines, and whether the runtime announced a team."""
    lines = run(f"./{program} {length}", env=TEAM | variables).stdout.splitlines()
    own = [line for line in lines if "result" in line]
    return own, len(own) < len(lines)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_descriptors_length_decides_the_team(level, flang, run):
    write_program(INDEPENDENT)
    run(f"{flang} {level} -fopenmp p.f90 -o plain")
    run(f"pydevmap-fc {level} -fopenmp -fdevmap=apply p.f90 -o applied")
    assert {each.id: each.applied for each in read_records("applied")} == {
        f"p.f90:m::{name}#0": True for name in INDEPENDENT
    }
    for length in (0, 1, 7, 1000):
        expected, plain_forks = results(run, "plain", length)
        assert plain_forks
        assert len(expected) == len(INDEPENDENT)
        assert results(run, "applied", length, PYDEVMAP_THREADS="3") == (expected, length == 1000)


def test_regions_that_depend_on_their_team_are_replayed(flang, run):
    write_program(DEPENDENT)
    run(f"{flang} -O2 -fopenmp p.f90 -o plain")
    run("pydevmap-fc -O2 -fopenmp -fdevmap=apply p.f90 -o applied")
    assert [each.way for each in read_records("applied")] == ["replay"] * len(DEPENDENT)
    expected, _ = results(run, "plain", 7)
    for threads in (1, 2):
        replayed = results(run, "applied", 7, PYDEVMAP_THREADS=str(threads))
        assert replayed == (expected, threads > 1)


def pin(counts):
    pins = [{"id": f"p.f90:m::{name}", "decision": count, "force": True} for name, count in counts]
    Path("pins.json").write_text(json.dumps(pins))
    return "-fdevmap=apply -fdevmap-decisions=pins.json"


def test_an_if_clause_still_holds_under_a_lower_count(flang, run):
    team = "c = omp_get_num_threads()"
    master = f"\n!$omp master\n{team}\n!$omp end master\n!$omp end parallel"
    write_program(
        {"guarded": f"parallel if(size(x) > 3){master}", "following": f"parallel{master}"}
    )
    run(f"pydevmap-fc -O2 -fopenmp {pin([('guarded#0', 2)])} p.f90 -o applied")
    for length, teams in {3: ["1", "3"], 4: ["2", "3"]}.items():
        assert [line.split()[1] for line in results(run, "applied", length)[0]] == teams


def test_a_false_if_clause_leaves_the_inner_region_its_team(flang, run):
    inner = "!$omp parallel if(size(x) > 1)\n!$omp atomic\nc = c + 1\n!$omp end parallel"
    write_program({"nest": f"parallel if(size(x) > 9)\n{inner}\n!$omp end parallel"})
    run(f"{flang} -O2 -fopenmp p.f90 -o plain")
    run(f"pydevmap-fc -O2 -fopenmp {pin([('nest#0', 1)])} p.f90 -o applied")
    assert [each.applied for each in read_records("applied")] == [True, False]
    for length in (1, 2):
        assert results(run, "applied", length, PYDEVMAP_THREADS="3") == results(
            run, "plain", length
        )


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_annotating_an_if_clause_changes_no_code(level, flang, run):
    bare = "parallel if(size(x) > 5)\n!$omp barrier\n!$omp end parallel"
    write_program({"guarded": INDEPENDENT["guarded"], "bare": bare})
    codes = []
    for compiler in (flang, "pydevmap-fc"):
        run(f"{compiler} {level} -fopenmp -c p.f90")
        codes.append(run("llvm-objdump-19 --disassemble --reloc p.o").stdout)
    assert codes[0] == codes[1]
    assert len(read_records("p.o")) == 2


def test_after_tune_a_region_whose_team_costs_time_runs_alone(flang, run):
    write_program({"guarded": INDEPENDENT["guarded"]})
    # Any team naps, so that one thread is best on every machine.
    Path("nap.c").write_text(
        "#include <omp.h>\n#include <unistd.h>\n"
        "void __wrap___kmpc_for_static_fini(void *place, int thread) {\n"
        "  if (omp_get_num_threads() > 1) usleep(100000);\n}\n"
    )
    run("clang-19 -c -fopenmp nap.c")
    build = "$FC -fopenmp p.f90 nap.o -Wl,--wrap=__kmpc_for_static_fini -o p"
    command = ["pydevmap", "tune", "--json", "--build", build, "-o", "pins.json", "--", "./p", "7"]
    tuned = json.loads(run(command, env={"OMP_NUM_THREADS": "2"}).stdout)
    assert tuned["speedup"] > 1
    threads = [each for each in read_records("p") if each.kind == "threads"]
    assert [(each.id, each.applied) for each in threads] == [("p.f90:m::guarded#0", True)]
    lines, forks = results(run, "p", 7)
    assert (lines[0].split(), forks) == (["result", "0", "14"], False)


def test_compiling_and_linking_apart_gives_no_warning(flang, run):
    write_program(INDEPENDENT)
    assert run(f"pydevmap-cc {flang} -Werror -fopenmp -c p.f90").stderr == ""
    assert run("pydevmap-fc -Werror -fopenmp -fdevmap=apply p.o -o p").stderr == ""
    assert len(read_records("p")) == len(INDEPENDENT)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_builds_the_example_under_its_own_name(generator, run):
    if not shutil.which("flang-new-19"):
        pytest.skip("needs flang-19")
    settings = {"FC": "pydevmap-fc", "FFLAGS": "-fdevmap=apply"}
    run(["cmake", "-S", EXAMPLE, "-B", "b", "-G", generator], env=settings)
    run("cmake --build b")
    assert [(each.id, each.applied) for each in read_records("b/heat")] == [
        ("heat.f90:rods::step#0", True)
    ]


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_follows_a_change_of_pins(generator, flang, run):
    Path("lib").mkdir()
    Path("lib/p.f90").write_text(
        f"module m\ncontains\nsubroutine f(x)\ninteger :: x(:)\n!$omp {INDEPENDENT['plain']}\n"
        "end subroutine\nend module\n"
    )
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p Fortran)\nadd_subdirectory(lib)\n"
    )
    Path("lib/CMakeLists.txt").write_text(
        "add_library(p OBJECT p.f90)\n"
        "target_compile_options(p PRIVATE -fopenmp\n"
        "  -fdevmap-decisions=${CMAKE_SOURCE_DIR}/pins.json)"
    )
    for count in (1, 2, 3):
        if count != 2:
            run(["cmake", "-B", "build", "-G", generator], env={"FC": "pydevmap-fc"})
        pin([("f#0", count)])
        run("cmake --build build")
        assert [each.decision for each in read_records("build")] == [count]
    assert "Building" not in run("cmake --build build").stdout
