"""The profile that each spelling of a GPU's architecture picks."""

import subprocess
from pathlib import Path

import pytest

from pydevmap.toolchain.wrapper import WRAPPER

CONSTRUCT = """void axpy(int n, double *x, double *y) {
#pragma omp target teams distribute parallel for map(to : x[0:n]) map(tofrom : y[0:n])
  for (int i = 0; i < n; i++) y[i] += 2 * x[i]; }"""
AMD, NVIDIA = "-fopenmp-targets=amdgcn-amd-amdhsa", "-fopenmp-targets=nvptx64-nvidia-cuda"


@pytest.fixture(autouse=True)
def _sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.c").write_text(CONSTRUCT)
    Path("a.cl").write_text("kernel void clear(global float *a) { a[get_global_id(0)] = 0; }")
    for suffix in ("cu", "hip"):
        Path(f"a.{suffix}").write_text("__global__ void clear(float *a) { a[threadIdx.x] = 0; }")


def picked(listed):
    (decision,) = (each for each in listed["decisions"] if each["kind"] == "device")
    return decision["model"], decision["stands_in_for"]


@pytest.mark.parametrize(
    ("arguments", "profile", "stands_in_for"),
    [
        ("a.cu --offload-arch=sm_90", "nvidia-h100", None),
        ("a.cu --offload-arch=sm_90a", "nvidia-h100", None),
        ("a.cu --cuda-gpu-arch=sm_89", "nvidia-rtx4090", None),
        ("a.cu --offload-arch=sm_86", "nvidia-rtx5060", "sm_86"),
        ("a.hip --offload-arch=gfx942:xnack+", "amd-mi300x", None),
        ("a.hip --offload-arch=gfx1100", "amd-rx5500xt", "gfx1100"),
        ("a.c --offload-arch=sm_60,sm_90", "nvidia-v100", "sm_60"),
        ("a.c --offload-arch=sm_60 -fdevmap-model=nvidia-t4", "nvidia-t4", None),
        (f"a.c {AMD} -Xopenmp-target -march=gfx90a", "amd-mi250x", None),
        ("a.cl", "nvidia-h100", None),
        ("a.cl --target=amdgcn-amd-amdhsa -nogpulib", "amd-mi300x", None),
        ("a.cl --target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx908", "amd-mi100", None),
        ("a.cl -fdevmap-model=amd-tahiti", "amd-tahiti", None),
    ],
)
def test_a_named_architecture(cli_json, arguments, profile, stands_in_for):
    assert picked(cli_json("annotate", *arguments.split())) == (profile, stands_in_for)


@pytest.mark.parametrize(
    ("flags", "amd", "nvidia", "profile"),
    [
        ("--offload-arch=native", "gfx942", "", "amd-mi300x"),
        ("--offload-arch=native", "", "sm_90", "nvidia-h100"),
        (AMD, "gfx90a", "sm_90", "amd-mi250x"),
        (NVIDIA, "gfx90a", "sm_75", "nvidia-t4"),
        ("--offload-arch=sm_70", "gfx90a", "sm_75", "nvidia-v100"),
    ],
)
def test_the_gpu_that_clang_finds(cli_json, flags, amd, nvidia, profile):
    command = [WRAPPER, "-O2", "-fopenmp", "-nogpulib", "-nogpuinc", "--offload-host-only", flags]
    for name, gpu in (("amdgpu", amd), ("nvptx", nvidia)):
        tool = Path(name).resolve()
        tool.write_text(f"#!/bin/sh\necho {gpu}\n" if gpu else "#!/bin/sh\nexit 1\n")
        tool.chmod(0o755)
        command.append(f"--{name}-arch-tool={tool}")
    subprocess.run([*command, "-Qunused-arguments", "-c", "a.c"], check=True)
    assert picked(cli_json("report", "a.o")) == (profile, None)


def test_a_list_names_a_stand_in(cli):
    shown = cli("annotate", "a.cu", "--offload-arch=sm_86")
    assert "nvidia-rtx5060 (a stand-in for sm_86)" in shown.stdout + shown.stderr
