"""Ordinary programs: several sources, the C library and stack sizes."""

import subprocess
from pathlib import Path

import pytest

from pydevmap import PydevmapError
from pydevmap.pulp import toolchain
from pydevmap.pulp.layout import Layout
from pydevmap.pulp.simulator import simulate
from pydevmap.pulp.toolchain import build_kernel
from pydevmap.toolchain.compiler import find_clang

PROGRAMS = Path(__file__).parent / "programs"
MEAN = """double mean(const float *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i];
  return sum / n;
}"""
DEEP = """
__attribute__((noinline)) int fill(void) {
  volatile int t[3000];
  for (int i = 0; i < 3000; i++) t[i] = i;
  return t[2999] - 2999;
}
int omp_get_thread_num(void);
int main(void) {
  int wrong = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == CORE) wrong = fill();
  return wrong;
}"""


def test_the_c_library_prints_what_a_native_build_does(needs_library, cli_json, source, tmp_path):
    sources = [PROGRAMS / "library.c", source(MEAN, "library.c")]
    subprocess.run([find_clang(), *sources, "-lm", "-o", tmp_path / "native"], check=True)
    result = cli_json("simulate", *sources, "-lm", "--count=main")
    assert result["stdout"] == subprocess.check_output([tmp_path / "native"], text=True)
    (call,) = result["calls"]
    assert call["insn_fp"] > 1000 and call["insn_pe7"] > 1000


def test_a_failed_assertion_keeps_its_message(needs_library, source):
    run = simulate(build_kernel(source("#include <assert.h>\nint main(void) { assert(1 > 2); }")))
    assert run.exit_status == 134 and '"1 > 2" failed' in run.stdout


def test_cxx_constructors_run(needs_library, source):
    text = "volatile int v = 7; struct A { int x = v; } a; int main() { return a.x; }"
    assert simulate(build_kernel(source(text, "main.cpp"))).exit_status == 7


@pytest.mark.parametrize(
    "text", ["#include <math.h>", "volatile double x; int main(void) { x *= 3; }"]
)
def test_a_missing_c_library_is_named(text, source, monkeypatch):
    build_kernel(source("int main(void) {}"))
    monkeypatch.setattr(toolchain, "find_library", lambda: None)
    with pytest.raises(PydevmapError, match="apt-get install picolibc"):
        build_kernel(source(text))
    assert simulate(build_kernel(source("#include <string.h>\nint main(void) {}"))).exit_status == 0


def test_label_builds_more_sources_in(cli_json, kernel_file, source, tmp_path):
    body = "#pragma omp parallel for\nfor (int i = 0; i < N; i++) a[i] = twice(a[i]);"
    kernel = kernel_file(body, before="int twice(int);")
    other = source("int twice(int x) { return 2 * x; }", "twice.c")
    result = cli_json("label", kernel, "--with", other, "-DBYTES=64", "-o", tmp_path / "t.csv")
    assert len(result["samples"]) == 1


@pytest.mark.parametrize("core", [0, 1])
def test_a_stack_overflow_gives_the_size_and_the_remedy(core, source):
    sizes = r"it has 8\d\d\d bytes and needs at least 12\d\d\d"
    with pytest.raises(PydevmapError, match=f"core {core} .*{sizes}.*--stack CORE0"):
        simulate(build_kernel(source(DEEP), [f"-DCORE={core}"]))


def test_stacks_have_the_sizes_that_were_set(cli, source):
    cli("simulate", source(DEEP), "-DCORE=0", "--stack=13K")
    assert (
        "it has 12032 bytes"
        in cli("simulate", source(DEEP), "-DCORE=0", "--stack=12000", status=1).stderr
    )
    with pytest.raises(PydevmapError, match=r"core 1 .* it has 512 bytes"):
        simulate(build_kernel(source(DEEP), ["-DCORE=1"], layout=Layout(other_stacks=512)))
    with pytest.raises(PydevmapError, match="need 99136 bytes, which fills the 64 KiB"):
        build_kernel(source(DEEP), ["-DCORE=1"], layout=Layout(other_stacks=14000))
