"""Which headers a CUDA or HIP file is read with, and for which GPU."""

import json
import sys
from pathlib import Path

import pytest

from pydevmap import load
from pydevmap.errors import PydevmapError
from pydevmap.toolchain import cuda_toolkits, gpu_source
from pydevmap.toolchain.portable_flags import portable_flags

pytestmark = pytest.mark.usefixtures("project")
KERNEL = "__global__ void k(float *x) { x[threadIdx.x] += 1; }\n"
WITH_STAND_INS = {
    "guards.cu": "#if !defined(__NVCC__) || !defined(__DRIVER_TYPES_H__)\n#error\n#endif\n"
    + KERNEL,
    "hints.cu": "__global__ void k(int4 *x) { __stcs(x + threadIdx.x, __ldcs(x)); }",
    "pairs.cu": "#include <cuda_fp16.h>\n__global__ void k(half2 *x) { *x = __hadd2(*x, x[1]); }",
    "bfloat.cu": "#include <cuda_bf16.h>\n"
    "__global__ void k(__nv_bfloat16 *x, float *y) { *y = __bfloat162float(*x); }",
    "unpack.cu": '__global__ void k(float *x, int y) { asm("{.reg .f16 a,b; mov.b32 {a,b},%1;'
    ' cvt.f32.f16 %0,a;}" : "=f"(*x) : "r"(y)); }',
    "library.cu": "#include <cublasLt.h>\n" + KERNEL,
    "groups.cu": "#include <cooperative_groups/reduce.h>\nusing namespace cooperative_groups;\n"
    "__global__ void k(int *x) {\n"
    "  *x = reduce(tiled_partition<32>(this_thread_block()), *x, plus<int>());\n}",
    "array.cu": KERNEL + "void f(int n) { int a[n]; cudaMemcpy(a, a, 4, cudaMemcpyDefault); }",
    "attribute.hip": KERNEL
    + "void f(int *n) { hipDeviceGetAttribute(n, hipDeviceAttributeWarpSize, 0); }",
    "operators.hip": "__device__ float4 operator*(float4 a, float4) { return a; }\n"
    "__global__ void k(float4 *x) { *x += 2 * (x[1] * x[2]) - x[3]; }",
}


@pytest.fixture
def no_toolkit(monkeypatch):
    monkeypatch.setattr(gpu_source, "find_toolkits", list)


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.usefixtures("no_toolkit")
@pytest.mark.parametrize("name", WITH_STAND_INS)
def test_common_code_needs_no_toolkit(name):
    write(name, WITH_STAND_INS[name])
    (kernel,) = load(name)
    assert kernel.doubts == []


@pytest.mark.usefixtures("no_toolkit")
def test_what_only_nvcc_can_read_is_left_out():
    write("k.cu", "#ifdef __NVCC__\n#error\n#endif\n" + KERNEL)
    assert len(load("k.cu")) == 1


@pytest.mark.usefixtures("no_toolkit")
def test_a_missing_header_leads_to_the_extra():
    write("k.cu", "#include <cub/absent.cuh>\n")
    with pytest.raises(PydevmapError, match=r"absent.cuh.*pydevmap\[cuda\]"):
        load("k.cu")


@pytest.mark.parametrize("version", [11080, 12030, 13000, 99000])
def test_a_named_toolkit_gives_its_launch_call(version):
    write("kit/include/cuda.h", f"#define CUDA_VERSION {version}\n")
    write(
        "k.cu",
        "struct dim3 { dim3(int); };\n"
        'extern "C" int __cudaPushCallConfiguration(dim3, dim3, long = 0, void * = 0);\n'
        "__attribute__((global)) void k(int *x) { *x = 1; }\nvoid f() { k<<<1, 64>>>(0); }\n",
    )
    assert len(load("k.cu", ["--cuda-path=kit", "-nogpuinc"])) == 1


def test_toolkits_are_found_by_variable_and_among_packages(monkeypatch):
    for folder, version in {
        "kit/targets/x86_64-linux": 12030,
        "site/nvidia/cuda_runtime": 12090,
        "site/nvidia/cu13": 13000,
        "torch/nvidia/cuda_runtime": 12080,
    }.items():
        write(f"{folder}/include/cuda.h", f"#define CUDA_VERSION {version}\n")
    for package in ("cuda_nvcc", "cu13"):
        write(f"site/nvidia/{package}/include/crt/host_runtime.h")
    write("site/nvidia/cu13/include/cccl/cub/cub.cuh")
    monkeypatch.setenv("CUDA_HOME", "kit")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", ["torch", "site"])
        found = cuda_toolkits.find_toolkits()
    assert [(each.version, len(each.folders)) for each in found] == [
        *((12030, 1), (12090, 2), (13000, 2))
    ]


@pytest.mark.skipif(not cuda_toolkits.find_toolkits(), reason="needs NVIDIA's headers")
def test_nvidias_headers_give_the_same_features():
    source = f'#include "{Path(__file__).with_name("gpu")}/same.cu"\n'
    write("ours.cu", source)
    write("theirs.cu", f"#include <cuda_occupancy.h>\n#include <cublas_v2.h>\n{source}")
    ours, theirs = ({k.name: k.features for k in load(name)} for name in ("ours.cu", "theirs.cu"))
    assert ours == theirs


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ("-Ia,b -I=c --include-path d", "-I a -I b -I c -I d"),
        ("--system-include a -isystem=b --pre-include c.h", "-isystem a -isystem b -include c.h"),
        (r'-DA,B=2 -D C="x,y" -DE=1\,2', '-D A -D B=2 -D C="x,y" -D E=1,2'),
        ("-Xcompiler -DA,-Wall -Xptxas -O1 -std c++17 -x=cu", "-DA -std=c++17 -x cuda"),
        ("-I/sm_35 -gencode arch=compute_80,code=sm_86", "-I /sm_35 --offload-arch=sm_86"),
        ("-arch=native --gpu-architecture compute_90a", "--offload-arch=sm_90a"),
    ],
)
def test_nvccs_spellings(options, meaning):
    assert portable_flags(["nvcc", *options.split()]) == meaning.split()


def test_nvccs_spellings_serve_on_the_command_line_too():
    write("k.cu", "#if __CUDA_ARCH__ == 700\n__global__ void k() { F; }\n#endif\n")
    assert len(load("k.cu", ["-arch=sm_70", "--use_fast_math", "-DF=min(1,2)"])) == 1


@pytest.mark.parametrize(
    ("command", "profile"),
    [
        ("nvcc -optf new.rsp", "nvidia-rtx50"),
        ("nvcc --options-file=new.rsp", "nvidia-rtx50"),
        ("hipcc --offload-arch=gfx950:xnack+", "amd-mi3"),
        ("hipcc --amdgpu-target=gfx90a", "amd-mi2"),
    ],
)
def test_a_gpu_that_clang_does_not_know_keeps_its_profile(command, profile, pydevmap):
    write("k.cu", KERNEL)
    write("new.rsp", "-arch=sm_120")
    entry = {"directory": ".", "file": "k.cu", "command": f"{command} -c k.cu"}
    write("compile_commands.json", json.dumps([entry]))
    (decision,) = pydevmap("annotate -p . --json").json["decisions"]
    assert decision["model"].startswith(profile)


@pytest.mark.parametrize(
    ("flags", "version"),
    [([], 120), (["-cl-std=CL3.0"], 300), (["-D__OPENCL_VERSION__=110", "-Werror"], 110)],
)
def test_opencl_has_the_version_macro_of_a_driver(flags, version):
    write("v.cl", f"#if __OPENCL_VERSION__ == {version}\nkernel void k() {{}}\n#endif\n")
    assert len(load("v.cl", flags)) == 1
