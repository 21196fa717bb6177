"""A construct stays on the device if that may compile other code. Plain clang is the oracle."""

import shutil
import subprocess
from pathlib import Path

import pytest

import pydevmap
from pydevmap.toolchain.wrapper import WRAPPER, plan

from .constructs import OFFLOAD, run_offloading
from .test_constructs import build, constructs, pins

LOOP = """\
void fill(int n, int *a) {
#pragma omp target teams distribute parallel for map(from: a[0:n])
  for (int i = 0; i < n; i++) a[i] = i * LANES;
}
"""
MAIN = """\
#include <stdio.h>
int main(void) { int a[4]; fill(4, a); printf("%d\\n", a[3]); }
"""
PROGRAM = f"#include <lanes.h>\n{LOOP}{MAIN}"
DEVICE = ["-Xarch_device", "-DOTHER"]
APPLY = "-fdevmap=apply"


def either(other, usual):
    return f"#ifdef OTHER\n{other}\n#else\n{usual}\n#endif\n"


def gpus(*names):
    named = [f"--offload-arch={name}" for name in names]
    return ["-fopenmp", *named, "-nogpulib", "--offload-host-only", "-c"]


def cause(path="k.o"):
    [construct] = constructs(path).values()
    return construct.refusal and construct.refusal["cause"]


MACRO = either("#define LANES 32", "#define LANES 1")
CALL = "#define LANES lanes()\n"
VARIANT = f"""{CALL}
static inline int lanes(void) {{ return 1; }}
#define DO(text) _Pragma(#text)
DO(omp begin declare variant match(device = {{kind(nohost)}}))
static inline int lanes(void) {{ return 32; }}
DO(omp end declare variant)
"""
TYPE = either("typedef long lane;", "typedef char lane;")
DIFFERENT = {
    "macro": MACRO,
    "type": TYPE + "typedef struct { lane x; } wide;\n#define LANES sizeof(wide)\n",
    "constant": either("enum { LANES = 32 };", "enum { LANES = 1 };"),
    "function": CALL + f"static int lanes(void) {{\n{either('return 32;', 'return 1;')}}}\n",
    "variant": VARIANT,
    "line": '#line 1 "/usr/include/c++/12/vector"\n' + TYPE + "#define LANES sizeof(lane)\n",
    "packing": either("#pragma pack(1)", "")
    + "struct s { char c; int i; };\n#pragma pack()\n#define LANES sizeof(struct s)\n",
}
DIFFERENT_CXX = {
    "template": "namespace n { template <class T> struct W { enum { v = 1 }; };\n"
    + either("template <> struct W<int> { enum { v = 32 }; };", "")
    + "}\n#define LANES n::W<int>::v\n",
    "overload": "inline int lanes(long) { return 1; }\n#define LANES lanes(0)\n"
    + either("inline int lanes(int) { return 32; }", ""),
    "namespace": "namespace a { enum { LANES = 32 }; } namespace b { enum { LANES = 1 }; }\n"
    + either("using namespace a;", "using namespace b;"),
}


def stays_with_the_plain_result(*flags, name="k.c"):
    subprocess.run(["clang-19", *OFFLOAD, *flags, name, "-o", "plain"], check=True)
    expected = run_offloading(["./plain"])
    assert expected[0] != run_offloading(["./plain"], OMP_TARGET_OFFLOAD="disabled")[0]
    subprocess.run([WRAPPER, APPLY, *OFFLOAD, *flags, name], check=True)
    assert run_offloading(["./a.out"]) == expected


@pytest.mark.parametrize("search", ["-I", "-isystem"])
@pytest.mark.parametrize("kind", [*DIFFERENT, *DIFFERENT_CXX])
def test_other_code_in_a_header(kind, search):
    name = "k.c" if kind in DIFFERENT else "k.cpp"
    Path("include").mkdir()
    Path("include/lanes.h").write_text((DIFFERENT | DIFFERENT_CXX)[kind])
    Path(name).write_text(PROGRAM)
    stays_with_the_plain_result(search, "include", *DEVICE, "-fno-exceptions", name=name)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (MACRO, ["-Xarch_host", "-DOTHER"]),
        (MACRO, ["-Xopenmp-target", "-DOTHER"]),
        (MACRO, ["@flags"]),
        (MACRO, [*DEVICE, "-save-temps"]),
        (MACRO, ["-Xarch_device", "-includeother.h"]),
        ("#define LANES ((char)-1)\n", ["-Xarch_device", "-funsigned-char"]),
    ],
)
def test_other_code_by_a_flag(header, flags):
    Path("flags").write_text(" ".join(DEVICE))
    Path("other.h").write_text("#define OTHER\n")
    Path("lanes.h").write_text(header)
    Path("k.c").write_text(PROGRAM)
    stays_with_the_plain_result("-I.", *flags)


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
def test_behind_ccache(tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    for flags in ([], DEVICE, []):
        command = ["ccache", "clang-19", APPLY, *OFFLOAD, *flags, "-c"]
        build(MACRO + LOOP, *command, name=str(tmp_path / "k.c"))
        assert bool(cause()) == bool(flags)


def test_each_source_of_a_command_has_its_own_answer(tmp_path):
    Path("same.c").write_text(LOOP.replace("LANES", "2"))
    flags = [APPLY, *OFFLOAD, *DEVICE, f"-ffile-prefix-map={tmp_path}=src", "-c"]
    build(VARIANT + LOOP, *flags, tmp_path / "same.c", name=str(tmp_path / "k.c"))
    assert cause("same.o") is None
    refusal = constructs("k.o")["k.c:fill#0"].refusal
    assert (refusal["file"], refusal["line"]) == ("src/k.c", 5)


def test_the_comparison_writes_no_file():
    flags = [*gpus("sm_80"), "-DLANES=1", "-MD", "-MJ", "k.json", "k.c"]
    flags += ["--serialize-diagnostics", "k.dia"]
    Path("k.c").write_text('#ifdef __NVPTX__\n#include "empty.h"\n#endif\n' + LOOP)
    Path("empty.h").touch()
    subprocess.run(["clang-19", *flags], check=True)
    expected = sorted(Path().iterdir()), Path("k.d").read_text()
    subprocess.run([WRAPPER, "clang-19", APPLY, *flags], check=True)
    assert (sorted(Path().iterdir()), Path("k.d").read_text()) == expected
    assert cause() is None


@pytest.mark.parametrize("device", [[*OFFLOAD, "-c"], gpus("sm_80"), gpus("gfx90a")])
@pytest.mark.parametrize("name", ["k.c", "k.cpp"])
def test_ordinary_code_moves(device, name):
    headers = "assert.h complex.h math.h omp.h stdint.h stdio.h stdlib.h string.h time.h unistd.h"
    text = """\
#define LANES sqrt(4.0)
int device_type(int64_t metadirective) { return atoi(__TIME__) + abs(omp_get_max_threads()); }
#ifdef __NVPTX__
// declare variant
#endif
"""
    if name == "k.cpp":
        headers += " algorithm chrono cmath iostream vector"
        text += """\
const char *raw = R"(
#pragma omp metadirective
)";
void show(std::vector<double> &v) { std::cout << std::abs(v[0]) << std::max(v.size(), 1ul); }
"""
    includes = "".join(f"#include <{header}>\n" for header in headers.split())
    build(includes + text + LOOP + MAIN, APPLY, "-O2", *device, name=name)
    assert cause() is None


def test_a_difference_in_a_system_header_that_nothing_reaches_is_ignored():
    Path("lanes.h").write_text(TYPE + "enum { LANES = 1 };\n")
    build(PROGRAM, APPLY, *OFFLOAD, *DEVICE, "-isystem", ".")
    assert run_offloading(["./a.out"]) == ("3\n", [])


@pytest.mark.parametrize(
    ("test", "same", "other"),
    [("__CUDA_ARCH__ > 750", "sm_70", "sm_80"), ("defined __GFX9__", "gfx1030", "gfx90a")],
)
def test_every_gpu_is_compared(test, same, other):
    text = MACRO.replace("ifdef OTHER", f"if {test}") + LOOP
    build(text, APPLY, *gpus(same))
    assert cause() is None
    build(text, APPLY, *gpus(same, other))
    assert "may run other code" in cause()


@pytest.mark.parametrize(
    "text",
    [
        "int g(void);\n#pragma omp declare target to(g) device_type(nohost)\n",
        "void g(void) {\n#pragma omp metadirective when(device={kind(gpu)}: parallel) "
        "default(single)\n{}}\n",
        "enum { size = sizeof(long double) };\n",
    ],
)
def test_the_same_text_may_mean_other_code(text):
    build(text + LOOP, APPLY, "-DLANES=1", *gpus("sm_80"))
    assert "may run other code" in cause()


@pytest.mark.parametrize("host", ["aarch64-linux-gnu", "powerpc64le-linux-gnu"])
def test_a_host_whose_char_is_unsigned(host):
    flags = [APPLY, f"--target={host}", "-fdevmap-model=nvidia-a100", *gpus("sm_80"), "-nogpuinc"]
    build(LOOP, "-DLANES=1", *flags)
    assert "add -fsigned-char" in constructs("k.o")["k.c:fill#0"].refusal["remedy"]
    build(LOOP, "-DLANES=1", *flags, "-fsigned-char")
    assert constructs("k.o")["k.c:fill#0"].applied


def test_what_cannot_be_compared_stays():
    text = LOOP.replace("LANES", "2")
    build("#ifdef __NVPTX__\n#error\n#endif\n" + text, APPLY, *gpus("sm_80"))
    assert "preprocessing it for nvptx64-nvidia-cuda failed" in cause()

    flags = [APPLY, *gpus("sm_80"), "-o", "k.o"]
    subprocess.run(
        [WRAPPER, *flags, "-xc", "-"], input=f'#line 1 "k.c"\n{text}', text=True, check=True
    )
    assert "cannot be read twice" in cause()

    Path("k.c").write_text(text)
    unoptimised = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    subprocess.run(["clang-19", *gpus("sm_80"), *unoptimised, "k.c"], check=True)
    subprocess.run([WRAPPER, APPLY, "-c", "k.bc"], check=True)
    assert "the input is IR" in cause()

    subprocess.run(["clang-19", *plan([APPLY]).flags, *gpus("sm_80"), "k.c"], check=True)
    assert "pydevmap-cc" in constructs("k.o")["k.c:fill#0"].refusal["remedy"]
    build(text, *flags)
    assert constructs("k.o")["k.c:fill#0"].applied


def test_a_forced_pin_moves_it_all_the_same():
    pin = {"id": "k.c:fill#0", "decision": "cpu", "force": True}
    build(MACRO + LOOP + MAIN, *OFFLOAD, *DEVICE, *pins(pin))
    assert run_offloading(["./a.out"]) == ("3\n", [])


@pytest.mark.parametrize(("macro", "differs"), [("__NVPTX__", True), ("OTHER", False)])
def test_python_says_what_a_build_does(macro, differs, cli_json):
    text = MACRO.replace("OTHER", macro) + LOOP
    Path("k.c").write_text(text)
    for source in ("k.c", text):
        [construct] = [each for each in pydevmap.load(source) if each.dialect]
        assert bool(construct.refusal) == differs
    [found] = [each for each in cli_json("annotate", "k.c")["decisions"] if each.get("dialect")]
    assert bool(found["refusal"]) == differs


@pytest.mark.skipif(not shutil.which("flang-new-19"), reason="needs flang-19")
@pytest.mark.parametrize("other", [False, True])
def test_fortran(other):
    body = either("a(1) = 2", f"a(1) = {2 + other}").replace("OTHER", "__linux__")
    text = f"subroutine s(a)\nreal a(9)\n!$omp target map(a)\n{body}!$omp end target\nend\n"
    build(text, "flang-new-19", APPLY, *gpus("gfx90a"), name="k.F90")
    assert bool(cause()) == other
