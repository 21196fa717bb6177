"""The bundled kernels are valid, race-free programs whose results do not depend on rounding."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from pydevmap.kernels.bundled import KERNELS, bundled_samples, kernel_files
from pydevmap.toolchain.compiler import find_clang


def test_samples_cover_the_papers_design():
    samples = bundled_samples()
    assert len(samples) == len(set(samples)) >= 448
    assert len({sample.program for sample in samples}) >= 59
    assert {sample.suite for sample in samples} == {"polybench", "dsp", "custom"}
    assert set(Counter(sample.program for sample in samples).values()) == {4, 8}


def test_each_kernel_has_one_parallel_region():
    regions = {p.name: p.read_text().count("#pragma omp parallel") for p in kernel_files()}
    assert set(regions.values()) == {1}, regions


def checksums(folder, paths, flags, threads=1):
    """Build all the kernels as one program, each in a namespace, and return what it prints."""
    source = ['extern "C" int printf(const char *, ...);', f'#include "{KERNELS}/kernel.h"']
    source += [f'namespace {p.stem}_ {{\n#include "{p}"\n}}' for p in paths]
    source += ["int main() {"]
    source += [
        f'{{ using namespace {p.stem}_; setup(); kernel(); printf("{p.stem} %x\\n", checksum()); }}'
        for p in paths
    ]
    (folder / "all.cpp").write_text("\n".join([*source, "}"]))
    subprocess.run(
        [find_clang(), "--driver-mode=g++", *flags, "all.cpp", "-o", "all"], cwd=folder, check=True
    )
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    output = subprocess.check_output([folder / "all"], env=environment, text=True)
    return dict(line.split() for line in output.splitlines())


@pytest.mark.parametrize("type_flag", ["-UFLOAT_DATA", "-DFLOAT_DATA"])
@pytest.mark.parametrize("size", [512, 32768])
def test_threads_and_fused_products_leave_checksums_alone(tmp_path, size, type_flag):
    other_type = "_i32" if type_flag == "-DFLOAT_DATA" else "_f32"
    paths = [p for p in kernel_files() if not p.stem.endswith(other_type)]
    flags = [f"-DBYTES={size}", type_flag]
    traps = "signed-integer-overflow,bounds,shift,integer-divide-by-zero,float-divide-by-zero"
    checked = [f"-fsanitize={traps}", f"-fsanitize-trap={traps}", "-ffp-contract=off"]
    fused = ["-mfma"] if " fma " in Path("/proc/cpuinfo").read_text() else []

    serial = checksums(tmp_path, paths, [*flags, *checked, "-Wno-source-uses-openmp"])
    parallel = checksums(tmp_path, paths, [*flags, *fused, "-fopenmp"], threads=3)

    assert parallel == serial
    assert len(set(serial.values())) == len(paths), "a checksum ignores its kernel's work"
