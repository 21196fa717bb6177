import json
import shutil
from pathlib import Path

import pytest

from pydevmap import load
from pydevmap.decisions.records import read_records

pytestmark = pytest.mark.usefixtures("project")
GPU = Path(__file__).with_name("gpu")
BARE = """\
#ifdef __HIP__
#define ID (__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() \\
            + __builtin_amdgcn_workitem_id_x())
#else
#define ID (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() \\
            + ({ int t; asm("mov.u32 %0, %%tid.x;" : "=r"(t)); t; }))
#endif
struct dim3 { unsigned x, y, z; };
extern "C" int cudaConfigureCall(dim3, dim3), cudaSetupArgument(void *, long, long);
extern "C" int cudaLaunch(void *), hipSetupArgument(void *, long, long), hipLaunchByPtr(void *);
extern "C" int cudaLaunchKernel(void *, dim3, dim3, void **, long, void *);
extern "C" int hipLaunchKernel(void *, dim3, dim3, void **, long, void *);
__attribute__((global)) void saxpy(int n, float a, const float *x, float *y) {
  int i = ID;
  if (i < n)
    y[i] += a * x[i];
}
"""
WRITES_NOTHING = """\
#!/bin/sh
for word; do case $last in --output-file | --create) : > "$word" ;; esac; last=$word; done
"""


@pytest.fixture(scope="module")
def in_opencl():
    return {kernel.name: kernel for kernel in load(GPU / "same.cl")}


@pytest.mark.parametrize("language", ["cuda", "hip"])
def test_a_kernel_has_the_features_that_it_has_in_opencl(language, in_opencl):
    kernels = load(GPU / "same.cu", [f"-x{language}"])
    assert [kernel.name for kernel in kernels] == list(in_opencl)
    for kernel in kernels:
        assert (kernel.kind, kernel.doubts) == ("device", [])
        assert kernel.features == in_opencl[kernel.name].features, kernel.name


@pytest.mark.parametrize("name", ["bare.cu", "bare.hip"])
def test_a_file_that_declares_everything_itself_is_read(name, in_opencl):
    Path(name).write_text(BARE)
    (kernel,) = load(name)
    assert (kernel.id, kernel.line) == (f"{name}:saxpy#0", 13)
    assert kernel.features == in_opencl["saxpy"].features


@pytest.mark.parametrize("language", ["cuda", "hip"])
def test_our_headers_suit_each_clang(language, linking_clang, pydevmap, monkeypatch):
    monkeypatch.setenv("PYDEVMAP_CC", linking_clang)
    found = pydevmap(["annotate", "-O0", f"-x{language}", GPU / "program.cu", "--json"]).json
    assert ["opaque" in str(each) for each in found["decisions"]] == [False] * 4


def test_each_instance_and_overload_gets_a_header_function(pydevmap, run):
    shutil.copy(GPU / "program.cu", ".")
    decisions = pydevmap("annotate program.cu -o rules.h --json").json["decisions"]
    assert {each["id"].partition(":")[2] for each in decisions} == {
        *("scale#0", "scale#1", "reduce<float, 256>#0", "reduce<double, 64>#0")
    }
    Path("use.c").write_text('#include "rules.h"\nvoid *f = pydevmap_device_reduce_float_256;')
    run("gcc -c use.c")


def test_a_fault_in_a_gpu_file_is_named(pydevmap):
    Path("bad.cu").write_text("__global__ void k(int *x) {\n  *x = missing;\n}\n")
    assert "bad.cu:2:8: error: use of undeclared" in pydevmap("annotate bad.cu", status=1).err


@pytest.mark.parametrize(
    "flags",
    [
        "-x hip --offload-arch=gfx906 --offload-arch=gfx90a",
        "-x hip --offload-arch=gfx906 -fgpu-rdc",
        "-x cuda --offload-arch=sm_80",
    ],
)
def test_records_reach_the_hosts_object(flags, clang, run, write_pins):
    if "hip" in flags and not Path(clang).resolve().with_name("clang-offload-bundler").exists():
        pytest.skip("needs clang-tools")
    # NVIDIA's tools may compress the GPU's code; these leave nothing of it.
    for tool in ("ptxas", "fatbinary"):
        Path(tool).write_text(WRITES_NOTHING)
        Path(tool).chmod(0o755)
    for name in ("one.cu", "two.cu"):
        Path(name).write_text(BARE)
    pins = write_pins({"one.cu:saxpy#0": "cpu"})
    result = run(f"pydevmap-cc {clang} {flags} -B. -nogpuinc -nogpulib {pins} -c one.cu two.cu")
    assert "stale" not in result.stderr
    assert {(each.id, each.decision) for each in read_records("one.o")} == {
        ("one.cu:saxpy#0", "cpu")
    }
    assert {each.id for each in read_records("two.o")} == {"two.cu:saxpy#0"}


def test_a_gpus_compile_warns_of_its_own_stale_pins_and_not_of_the_hosts(run):
    region = "void host(int *x) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) x[i]++;\n}"
    Path("one.cu").write_text(f"{BARE}\n{region}\n")
    Path("pins.json").write_text(
        '[{"id": "one.cu:host#0", "kind": "threads", "decision": 1},'
        ' {"id": "one.cu:gone#0", "decision": "cpu"}]'
    )
    pins = "-fdevmap-decisions=pins.json"
    flags = "-fopenmp --cuda-device-only -nogpuinc -nogpulib -S -emit-llvm"
    warnings = run(f"pydevmap-cc {flags} {pins} one.cu -o one.ll").stderr
    assert "one.cu:gone#0" in warnings and "one.cu:host#0" not in warnings


def test_opencl_and_openmp_for_a_gpu_are_not_taken_for_cuda(run):
    assert len(load("k.cl", ["--target=amdgcn-amd-amdhsa", "-nogpulib"])) == 1
    Path("t.c").write_text("void f(int *x) {\n#pragma omp target map(x[0:1])\n  ++*x;\n}\n")
    flags = "-fopenmp --offload-arch=gfx906 -nogpulib --offload-device-only -S -emit-llvm"
    assert "amdgpu_kernel" in run(f"pydevmap-cc {flags} t.c -o -").stdout
    run(f"pydevmap-cc {flags} t.c -o t.ll")
    assert not read_records("t.ll")


def test_a_database_of_nvcc_commands_is_read(pydevmap):
    Path("k.cpp").write_text("#if __CUDA_ARCH__ == 700\n__global__ void NAME() {}\n#endif\n")
    Path("flags.rsp").write_text("-DNAME=volta")
    command = (
        "/opt/cuda/bin/nvcc -forward-unknown-to-host-compiler --options-file flags.rsp -Xptxas -O1 "
        "--generate-code=arch=compute_70,code=[compute_70,sm_70] -x cu -c k.cpp -o k.o"
    )
    entry = {"directory": ".", "file": "k.cpp", "command": command}
    Path("compile_commands.json").write_text(json.dumps([entry]))
    (decision,) = pydevmap("annotate -p . --json").json["decisions"]
    assert decision["id"] == "k.cpp:volta#0"
