"""Constant launch sizes, and the clang that reads a file for a new GPU."""

from pathlib import Path

import pytest

from pydevmap.decisions import plugin
from pydevmap.toolchain import gpu_source
from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.database import Compile
from pydevmap.toolchain.launch_sizes import constant_items
from pydevmap.toolchain.versions import find_tool, plugin_majors

pytestmark = pytest.mark.usefixtures("project")
KERNELS = """\
#define BODY (float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
#define BLOCK 256
__global__ void small BODY
extern "C" __global__ void large BODY
template <class T, int N> __global__ void shaped BODY
namespace { __global__ void hidden BODY }
namespace n { static __global__ void inner BODY }
__global__ void varies BODY
__global__ void differs BODY
__global__ void escapes BODY
__global__ void overloaded BODY
__global__ void overloaded(int *x) { *x = 1; }
__global__ void unused BODY
struct Guard { ~Guard(); };
void (*pointer)(float *) = escapes;
void run(float *x, int m) {
  Guard guard;
  const int n = 1 << 28;
  dim3 grid(4, 5, 2), block(8, 8);
  for (int i = 0; i < m; i++) large<<<n / BLOCK, BLOCK>>>(x);
  small<<<2, 32>>>(x); small<<<1, 64>>>(x);
  shaped<float, 3><<<grid, block>>>(x); shaped<int, 1><<<1, 7>>>(x);
  hidden<<<3, 3>>>(x); n::inner<<<5, 5>>>(x);
  varies<<<1, 64>>>(x); varies<<<m, 64>>>(x);
  if (m) differs<<<1, 64>>>(x); else differs<<<2, 64>>>(x);
  escapes<<<1, 64>>>(x); overloaded<<<1, 64>>>(x);
}
"""
ONE = "__global__ void k(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }\n"
LAUNCHED = ONE + "void run(float *x) { k<<<2, 32>>>(x); }\n"


@pytest.mark.parametrize("name", ["k.cu", "k.hip"])
def test_only_one_constant_size_counts(name):
    Path(name).write_text(KERNELS)
    job = Compile(Path(name), [])
    found = constant_items(job, [each.function for each in plugin.decide(job).decisions])
    assert {name.removeprefix("(anonymous namespace)::"): n for name, n in found.items()} == {
        **{"small": 64, "large": 2**28, "hidden": 9, "n::inner": 25},
        **{"shaped<float, 3>": 2560, "shaped<int, 1>": 7},
    }


def test_the_size_decides_unless_the_user_gives_one(pydevmap):
    def decisions(flags=""):
        return pydevmap(f"annotate k.cu --json {flags}").json["decisions"]

    Path("k.cu").write_text(ONE)
    unknown, small, large = map(decisions, ("", "-fdevmap-items=64", "-fdevmap-items=99999999"))
    Path("k.cu").write_text(LAUNCHED)
    assert decisions() == small != unknown
    assert decisions("-fdevmap-items=99999999") == large != small
    (explained,) = pydevmap("explain k.cu --json").json["decisions"]
    assert explained["at"]["sizes"]["items"] == 64


def test_a_header_takes_the_items_from_its_caller(pydevmap):
    for source, header in ((ONE, "a.h"), (LAUNCHED, "b.h")):
        Path("k.cu").write_text(source)
        pydevmap(f"annotate k.cu -o {header}")
    assert Path("a.h").read_text() == Path("b.h").read_text()


def test_a_host_side_that_does_not_compile_changes_nothing():
    Path("k.cu").write_text(LAUNCHED + "#ifndef __CUDA_ARCH__\n#error\n#endif\n")
    job = Compile(Path("k.cu"), [])
    assert plugin.decide_as_launched(job) == plugin.decide(job)


@pytest.mark.skipif(not find_tool("clang", 22), reason="needs clang 22")
@pytest.mark.parametrize(
    ("language", "flag", "majors", "is_newer"),
    [
        ("cuda", "-arch=sm_120", [19, 22], True),
        ("hip", "--offload-arch=gfx950:xnack+", [19, 22], True),
        ("cuda", "-arch=sm_120", [19], False),
        ("cuda", "-arch=sm_90", [19, 22], False),
        ("cuda", "-arch=sm_990", [19, 22], False),
    ],
)
def test_a_newer_clang_is_only_for_a_gpu_it_adds(language, flag, majors, is_newer, monkeypatch):
    if gpu_source.major_of(find_clang()) != 19:
        pytest.skip("needs clang 19 as the default")
    monkeypatch.setattr(gpu_source, "plugin_majors", lambda: majors)
    newer = gpu_source.newer_clang_for_gpu(language, [flag], find_clang())
    assert newer == (find_tool("clang", 22) if is_newer else None)


@pytest.mark.skipif(22 not in plugin_majors(), reason="needs the plugin for clang 22")
@pytest.mark.parametrize(
    ("gpu", "condition"), [("sm_120", "__CUDA_ARCH__ == 1200"), ("gfx950", "defined(__gfx950__)")]
)
def test_a_new_gpu_is_read_as_itself(gpu, condition):
    path = Path("k.cu" if gpu.startswith("sm") else "k.hip")
    path.write_text(f"#if {condition}\n{ONE}#endif\n")
    assert len(plugin.decide(Compile(path, [f"--offload-arch={gpu}"])).decisions) == 1


def test_a_newer_clang_that_fails_gives_way(monkeypatch):
    monkeypatch.setattr(plugin, "newer_clang_for_gpu", lambda *_: "/missing/clang-99")
    Path("k.cu").write_text(ONE)
    assert len(plugin.decide(Compile(Path("k.cu"), ["-arch=sm_120"])).decisions) == 1
