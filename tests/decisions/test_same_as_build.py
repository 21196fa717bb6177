"""Python's decision equals the record of a real build, for every dialect and knob."""

import subprocess
from dataclasses import replace

import pytest

from pydevmap import Table, load, load_model
from pydevmap.data.reading_cell import pack_kernel, unpack_kernel
from pydevmap.decisions.records import read_records
from pydevmap.methods.model_file import save_model
from pydevmap.methods.registry import make_method
from pydevmap.toolchain.versions import PACKAGE
from pydevmap.toolchain.wrapper import WRAPPER

OPENCL = """
kernel void scale(global float *x) { x[get_global_id(0)] *= 2; }
kernel void staged(global float *x) { x[get_local_id(0)] += get_group_id(0); }
__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void fixed(global float *x) { x[get_global_id(0)] += 1; }
float elsewhere(float);
kernel void opaque(global float *x) { x[get_global_id(0)] = elsewhere(*x); }
"""
CUDA = "__global__ void scale(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }"
LOOP = '_Pragma("omp parallel for") for (int i = 0; i < n; i++)'
REGIONS = f"""
#include <omp.h>
void elsewhere(int);
void plain(float *x, int n) {{ {LOOP} x[i] *= 2; }}
void constant(float *x) {{ int n = 9; {LOOP} x[i] *= 2; }}
void rows(float *x, int n, int m) {{ {LOOP} for (int j = 0; j < m; j++) x[i * m + j] *= 2; }}
void by_id(int *x, int n) {{ {LOOP} x[i] = omp_get_num_threads(); }}
void on_data(int *x, int n) {{ {LOOP} while (x[i] % 7) x[i] = x[i] * 3 + 1; }}
void linked(int n) {{ {LOOP} elsewhere(i); }}
void guarded(int *x, int n, int loud) {{ {LOOP} {{ x[i]++; if (loud) elsewhere(i); }} }}
void pointer(void (*f)(int), int n) {{ {LOOP} f(i); }}
int sched_getcpu(void);
void refused(int *x, int n) {{ {LOOP} x[i] = sched_getcpu(); }}
"""
TARGET = "#pragma omp target teams distribute parallel for"
CONSTRUCTS = f"""
void mapped(float *x, int n) {{
{TARGET} map(x[:n])
  for (int i = 0; i < n; i++) x[i] *= 2; }}
void constant(float *x) {{
{TARGET} map(x[:64])
  for (int i = 0; i < 64; i++) x[i] *= 2; }}
void resident(float *x, int n) {{
{TARGET}
  for (int i = 0; i < n; i++) x[i] *= 2; }}
"""
PMSIS = """
#include <pmsis.h>
int x[64];
static void shared(void *p) {
  for (int i = pi_core_id(); i < 64; i += pi_cl_team_nb_cores()) x[i]++; }
static void by_core(void *p) { x[pi_core_id()]++; }
void run(void) { pi_cl_team_fork(8, shared, 0); pi_cl_team_fork(3, by_core, 0); }
"""
SPIR, OPENMP = ["--target=spir64"], ["-fopenmp"]
PULP = [*OPENMP, "--target=riscv32-unknown-elf", "-mabi=ilp32", "-ffreestanding"]
PULP += [f"-I{PACKAGE}/pulp/runtime/include"]
WITH_FPU = [*PULP, "-march=rv32imc_zfinx"]
OFFLOAD = [*OPENMP, "-fopenmp-targets=x86_64-pc-linux-gnu", "--offload-host-only"]
NVPTX = ["--cuda-device-only", "-nogpulib", "-nogpuinc", "--offload-arch=sm_80"]
NVPTX += [f"-I{PACKAGE}/toolchain/gpu_headers", "-include", "cuda_runtime.h"]
CASES = {
    "opencl": ("k.cl", OPENCL, SPIR, "amd-tahiti"),
    "opencl by a profile": ("k.cl", OPENCL, SPIR, "nvidia-v100"),
    "work-group size": ("k.cl", OPENCL, SPIR, None),
    "cuda": ("k.cu", CUDA, NVPTX, "nvidia-a100"),
    "openmp": ("k.c", REGIONS, OPENMP, "cpu"),
    "openmp on a cluster": ("k.c", REGIONS, WITH_FPU, "pulp-8c4f"),
    "a cluster with no FPU": ("k.c", REGIONS, [*PULP, "-march=rv32imc"], "pulp-8c4f"),
    "omp target": ("k.c", CONSTRUCTS, OFFLOAD, "nvidia-a100"),
    "pmsis": ("k.c", PMSIS, WITH_FPU, "pulp-8c4f"),
}


def work_group_model(kernels, path):
    import pandas as pd

    rows = [
        {"kernel": k, "kind": "wgsize", "items": 4**n, "runtime_16": n, "runtime_64": 5.5}
        for k in kernels[:2]
        for n in range(2, 10)
    ]
    table = Table.from_pandas(pd.DataFrame(rows))
    save_model(make_method("wgsize", table, guarded=False).fit(table), path, "groups", {})
    return path


@pytest.mark.parametrize("case", CASES)
def test_python_decides_as_the_build_does(case, tmp_path):
    name, text, flags, chosen = CASES[case]
    source, built = tmp_path / name, tmp_path / "k.ll"
    source.write_text(text)
    flags = ["-g", *flags]
    kernels = load(source, flags)
    model = load_model(chosen or work_group_model(kernels, tmp_path / "groups.safetensors"))
    options = [f"-fdevmap-model={model.path}", "-emit-llvm", "-S", "-o", built]
    subprocess.run([WRAPPER, *flags, source, *options], check=True)
    records = {r.id: replace(r, mode=None) for r in read_records(built) if r.kind == model.kind}
    kernels = [each for each in kernels if model.kind in (each.kind, "wgsize")]
    assert records
    assert {each.id: model.decide(each) for each in kernels} == records
    assert {k.id: model.decide(unpack_kernel(pack_kernel(k))) for k in kernels} == records


def test_python_does_not_trust_an_answer_for_a_refused_region():
    (kernel,) = (each for each in load(REGIONS, OPENMP) if each.name == "refused")
    decision = load_model("cpu").decide(kernel, demand=10)
    assert decision.reasons == ["refused"]
    assert "sched_getcpu" in decision.abstained
