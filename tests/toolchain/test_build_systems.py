"""The CMake package, the Make include, the examples that use them, and other build systems."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.versions import PACKAGE
from pydevmap.toolchain.wrapper import CMAKE_DIR, WRAPPER

pytestmark = pytest.mark.usefixtures("project")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROJECT = """\
cmake_minimum_required(VERSION 3.20)
project(rebuilds C)
find_package(pydevmap CONFIG REQUIRED)
add_library(pinned a.c)
target_compile_options(pinned PRIVATE -fopenmp)
pydevmap_annotate(pinned ${MODE} DECISIONS "my pins.json")
add_library(host host.c other.c)
pydevmap_add_opencl(rules KERNELS k.cl "é k.cl" HEADER devices.h MODEL model)
target_link_libraries(host rules)
"""
# Spares CMake its test compiles, where they are not the point.
KNOWN_COMPILER = ["-DCMAKE_C_COMPILER=clang-19", "-DCMAKE_C_COMPILER_FORCED=ON"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_rebuilds_what_changed_and_nothing_else(generator, run, write_pins):
    Path("CMakeLists.txt").write_text(PROJECT)
    Path("host.c").write_text('#include "devices.h"\nint f(void) { return PYDEVMAP_GPU; }\n')
    Path("other.c").write_text("int other;\n")
    Path("gain.h").write_text("#define GAIN 2\n")
    Path("é k.cl").write_text('#include "gain.h"\nkernel void g(global int *x) { *x *= GAIN; }\n')
    shutil.copy(PACKAGE / "shipped" / "amd-tahiti.safetensors", "model")
    write_pins({"a.c:scale#0": 2}, "my pins.json")
    run(["cmake", "-B", "b d", "-G", generator, f"-Dpydevmap_DIR={CMAKE_DIR}", *KNOWN_COMPILER])

    def rebuilt():
        output = run(["cmake", "--build", "b d"]).stdout
        return set(re.findall(r"(?:Building C object .*/|Deciding devices for )(.*)", output))

    assert rebuilt() == {"a.c.o", "host.c.o", "other.c.o", "k.cl", "é k.cl"}
    assert rebuilt() == set()
    write_pins({"a.c:scale#0": 3}, "my pins.json")
    Path("gain.h").write_text("#define GAIN (2)\n")
    assert rebuilt() == {"a.c.o", "é k.cl"}
    shutil.copy(PACKAGE / "shipped" / "nvidia-gtx970.safetensors", "model")
    assert rebuilt() == {"k.cl", "é k.cl", "host.c.o"}
    run(["cmake", "-B", "b d", "-DMODE=APPLY"])
    assert rebuilt() == {"a.c.o"}
    assert [(each.decision, each.applied) for each in read_records("b d/libpinned.a")] == [
        (3, True)
    ]


@pytest.mark.parametrize(
    "option",
    [
        [f"-DCMAKE_C_COMPILER={WRAPPER}"],
        [*KNOWN_COMPILER, f"-DCMAKE_C_COMPILER_LAUNCHER={WRAPPER}"],
    ],
    ids=["compiler", "launcher"],
)
def test_unchanged_cmake_project(option, run):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
        "add_compile_options(-fopenmp)\nadd_link_options(-fopenmp)\nadd_executable(p main.c a.c)\n"
    )
    assert "Clang 19" in run(["cmake", "-B", "build", "-G", "Ninja", *option]).stdout
    run("cmake --build build")
    run("build/p")
    assert [each.id for each in read_records("build")] == ["a.c:scale#0"]


def test_opencl_example_picks_a_device_and_copes_without_a_gpu(project, run, pydevmap):
    if not list(Path("/etc/OpenCL/vendors").glob("pocl*")):
        pytest.skip("needs pocl-opencl-icd and ocl-icd-opencl-dev")
    cmake_dir = pydevmap("flags --cmake-dir").out.strip()
    run(["cmake", "-S", EXAMPLES / "cmake-opencl", "-B", "build", f"-Dpydevmap_DIR={cmake_dir}"])
    run("cmake --build build")
    output = run("build/choose_device 32", env={"OCL_ICD_VENDORS": "pocl.icd"}).stdout

    expected = ""
    for decision in sorted(read_records("build"), key=lambda each: each.function, reverse=True):
        fallback, result = {"saxpy": ("cpu", 3), "matmul": ("gpu", 32)}[decision.function]
        choice, doubt = decision.at(transfer=3 * 4 * 32 * 32, wgsize=64)
        wanted = "cpu" if (fallback if doubt else choice) == "cpu" else "gpu, which is absent"
        expected += f"{decision.function} wants the {wanted}: result {result}\n"
    assert output == expected

    (project / "none").mkdir()
    without = run("build/choose_device", status=1, env={"OCL_ICD_VENDORS": str(project / "none")})
    assert "which is absent" in without.stdout and "no OpenCL device" in without.stderr


def test_openmp_example_follows_its_pins(run, monkeypatch):
    ignored = shutil.ignore_patterns("filter", "*.o", ".pydevmap-options")
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "make-openmp", "example", ignore=ignored))

    def teams(samples, **env):
        shown = {"OMP_DISPLAY_AFFINITY": "true", "OMP_AFFINITY_FORMAT": "team of %N"}
        shown["PYDEVMAP_THREADS"] = "99"  # So that this machine's cores and load play no part.
        result = run(f"./filter {samples}", env={"OMP_NUM_THREADS": "8", **shown, **env})
        return max(map(int, re.findall(r"team of (\d+)", result.stdout + result.stderr)), default=1)

    def compiles(arguments=""):
        return run(f"make {arguments}").stdout.count(" -c ")

    assert (compiles(), compiles("check")) == (2, 0)
    assert [teams(100), teams(10_000), teams(100_000)] == [1, 2, 8]
    assert (teams(100_000, OMP_NUM_THREADS="4"), teams(100, PYDEVMAP="off")) == (4, 8)
    checksum = run("./filter").stdout
    Path("pins.json").write_text(Path("pins.json").read_text().replace(": 2}", ": 3}"))
    assert (compiles(), teams(10_000)) == (2, 3)

    run("pydevmap annotate filter.c -fdevmap-decisions=pins.json --emit source --in-place")
    assert compiles("CC=gcc PYDEVMAP_MODE=off") == 2
    assert (teams(10_000), run("./filter").stdout) == (3, checksum)


def test_make_include_writes_headers(run, pydevmap):
    include = pydevmap("flags --make-include").out
    Path("Makefile").write_text(f"include {include}all: k_devices.h\n")
    run("make PYDEVMAP_MODEL=nvidia-gtx970")
    assert "by nvidia-gtx970" in Path("k_devices.h").read_text()
    run("make --question PYDEVMAP_MODEL=nvidia-gtx970")
    run("make --question", status=1)


@pytest.mark.parametrize("real", ["clang-19", "gcc"])
def test_cmake_finds_the_archiver_for_lto(real, run, monkeypatch):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
        "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\n"
        "add_compile_options(-fopenmp)\nadd_link_options(-fopenmp)\n"
        "add_library(a STATIC a.c)\nadd_executable(p main.c)\ntarget_link_libraries(p a)\n"
    )
    monkeypatch.setenv("PYDEVMAP_CC", real)
    run("cmake -B build -G Ninja", env={"CC": "pydevmap-cc"})
    run("cmake --build build")
    run("build/p")
    assert len(read_records("build/p")) == (real != "gcc")


def test_cmake_scans_and_builds_modules(run):
    if not shutil.which("clang-scan-deps-19"):
        pytest.skip("needs clang-tools-19")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.28)\nproject(p CXX)\nset(CMAKE_CXX_STANDARD 20)\n"
        "add_executable(p main.cpp)\ntarget_sources(p PUBLIC FILE_SET CXX_MODULES FILES a.cppm)\n"
    )
    Path("a.cppm").write_text("export module maths;\nexport " + Path("a.c").read_text())
    Path("main.cpp").write_text("import maths;\n" + Path("main.c").read_text().split("\n", 1)[1])
    flags = "-fopenmp -fdevmap=annotate"
    run("cmake -B build -G Ninja", env={"CXX": "pydevmap-c++", "CXXFLAGS": flags})
    run("cmake --build build")
    run("build/p")
    assert [each.id for each in read_records("build/p")] == ["a.cppm:scale@maths#0"]


@pytest.mark.parametrize("way", ["CC=pydevmap-clang", f"-f {CMAKE_DIR}/pydevmap.mk"])
def test_makefile_that_looks_at_the_compilers_name(way, run):
    Path("Makefile").write_text("a.o: CFLAGS = $(if $(findstring clang,$(CC)),-fopenmp)\n")
    run(f"make {way} -f Makefile a.o")
    assert [each.id for each in read_records("a.o")] == ["a.c:scale#0"]


@pytest.fixture
def pinned(project, write_pins, monkeypatch):
    """Set CC and CFLAGS as the manual does. The result lists an output's applied counts."""
    pins = write_pins({"a.c:scale#0": 3}, project / "pins.json")
    monkeypatch.setenv("CC", "pydevmap-cc")
    monkeypatch.setenv("CFLAGS", f"-fdevmap=apply {pins}")
    return lambda path: [each.decision for each in read_records(path) if each.applied]


def test_meson(run, pinned, write_pins):
    Path("meson.build").write_text(
        "project('p', 'c')\nopenmp = dependency('openmp')\n"
        "a = static_library('a', 'a.c', dependencies: openmp)\n"
        "executable('p', 'main.c', link_with: a, dependencies: openmp)\n"
    )
    run("meson setup build")
    run("ninja -C build")
    run("build/p")
    assert pinned("build/p") == [3]
    write_pins({"a.c:scale#0": 2})
    run("ninja -C build")
    assert pinned("build/p") == [2]


def test_autotools(run, pinned, write_pins):
    if not shutil.which("automake"):
        pytest.skip("needs automake")
    Path("configure.ac").write_text(
        "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_OPENMP\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    Path("Makefile.am").write_text(
        "bin_PROGRAMS = p\np_SOURCES = main.c a.c\nAM_CFLAGS = $(OPENMP_CFLAGS)\n"
    )
    for command in ("autoreconf --install", "./configure", "make", "./p"):
        run(command)
    assert pinned("p") == [3]
    write_pins({"a.c:scale#0": 2})
    run("make")
    assert pinned("p") == [2]


def test_setuptools(run, pinned):
    pytest.importorskip("setuptools")
    Path("setup.py").write_text(
        "from setuptools import Extension, setup\n"
        "flags = dict(extra_compile_args=['-fopenmp'], extra_link_args=['-fopenmp'])\n"
        "setup(name='p', py_modules=[], ext_modules=[Extension('p', ['a.c'], **flags)])\n"
    )
    run([sys.executable, "setup.py", "build_ext", "--inplace"])
    assert pinned(next(Path().glob("p.*.so"))) == [3]


@pytest.mark.parametrize(("first", "inner"), [("", "pydevmap-cc"), ("pydevmap-cc", "clang-19")])
def test_mpicc(first, inner, run, pinned):
    if not shutil.which("mpicc.mpich"):
        pytest.skip("needs libmpich-dev")
    Path("a.c").write_text("#include <mpi.h>\n" + Path("a.c").read_text())
    flags = "-fopenmp -fdevmap=apply -fdevmap-decisions=pins.json"
    run(f"{first} mpicc.mpich {flags} main.c a.c -o p", env={"MPICH_CC": inner})
    assert pinned("p") == [3]
