"""The shipped profiles against published times of eight OpenMP kernels, on host and GPU.

Each kernel is written here from its definition, at each measured size, and compiled as `omp
target`. Nothing is fitted to the times. The peers are always and never offloading, and a share of
the oracle's speed is the geometric mean of the best time over the chosen one.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from _inputs import add_data_option

from pydevmap.decisions.plugin import annotate, find_compiles

PROFILES = {"a100": "nvidia-a100", "v100-a": "nvidia-v100", "mi50": "amd-mi50"}
OTHERS = {"v100-b": "nvidia-v100", "rtx": "nvidia-rtx2080ti"}
TARGET = 0.90
GRID = "double (*A)[{n2}], double (*B)[{n2}]"
INSIDE = "for (int i = 1; i < {n1} - 1; i++) for (int j = 1; j < {n2} - 1; j++)"
ALONG = "for (int i = 0; i < {n1}; i++)"
# Parameters, clauses and the loop.
KERNELS = {
    "matmul": (
        "double (*A)[{n2}], double (*B)[{n3}], double (*C)[{n3}]",
        "map(to: A[0:{n1}], B[0:{n2}]) map(from: C[0:{n1}])",
        ALONG + " for (int j = 0; j < {n3}; j++) {{ double s = 0;"
        " for (int k = 0; k < {n2}; k++) s += A[i][k] * B[k][j]; C[i][j] = s; }}",
    ),
    "moments": (
        "double *x, double *y, double a, double b, double c, double d, double e",
        "map(to: x[0:{n1}], y[0:{n1}]) reduction(+: a, b, c, d, e)",
        ALONG + " {{ a += x[i]; b += y[i]; c += x[i] * y[i]; d += x[i] * x[i];"
        " e += y[i] * y[i]; }}",
    ),
    "transpose": (
        "double (*A)[{n2}], double (*B)[{n1}]",
        "map(to: A[0:{n1}]) map(from: B[0:{n2}])",
        "for (int i = 0; i < {n2}; i++) for (int j = 0; j < {n1}; j++) B[i][j] = A[j][i];",
    ),
    "jacobi": (
        GRID + ", double e",
        "map(to: A[0:{n1}]) map(from: B[0:{n1}]) reduction(max: e)",
        INSIDE + " {{ B[i][j] = (A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]) / 4;"
        " e = __builtin_fmax(e, __builtin_fabs(B[i][j] - A[i][j])); }}",
    ),
    "copy": (GRID, "map(to: B[0:{n1}]) map(from: A[0:{n1}])", INSIDE + " A[i][j] = B[i][j];"),
    "sum": ("double *w, double s", "map(to: w[0:{n1}]) reduction(+: s)", ALONG + " s += w[i];"),
    "divide": ("double *w, double s", "map(tofrom: w[0:{n1}])", ALONG + " w[i] /= s;"),
    "ramp": ("double *u, double c", "map(from: u[0:{n1}])", ALONG + " u[i] = c + i / {n1}.0;"),
}


def function_name(row):
    return "_".join(row[key] for key in ("kernel", "collapse", "n1", "n2", "n3"))


def function_text(row):
    parameters, clauses, loop = (part.format(**row) for part in KERNELS[row["kernel"]])
    pragma = f"omp target teams distribute parallel for collapse({row['collapse']}) {clauses}"
    return f"void {function_name(row)}({parameters}) {{\n#pragma {pragma}\n  {loop}\n}}\n"


def offloads(rows, profile, source):
    """Whether each row runs on the GPU. An abstention leaves it there, as the source says."""
    source.write_text("".join({function_text(row): None for row in rows}))
    flags = ["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-fdevmap-model={profile}"]
    (job,) = find_compiles([source], flags)
    decided = {each.function: each for each in annotate(job).decisions if each.kind == "device"}
    choices = [decided[function_name(row)] for row in rows]
    return np.array([each.decision != "cpu" or bool(each.abstained) for each in choices])


def share(rows, on_gpu):
    cpu, gpu = (np.array([float(row[key]) for row in rows]) for key in ("cpu_us", "gpu_us"))
    ratios = np.minimum(cpu, gpu) / np.where(on_gpu, gpu, cpu)
    return np.exp(np.log(ratios).mean()), (ratios == 1).mean()


def report(title, chosen):
    rows, on_gpu = zip(*chosen, strict=True)
    speed, right = share(rows, on_gpu)
    print(
        f"{title:<12} {len(rows):4} rows: {right:6.1%} right, {speed:6.1%} of the oracle's speed;"
        f" never offload {share(rows, False)[0]:6.1%}, always {share(rows, True)[0]:6.1%}"
    )
    return speed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    with (parser.parse_args().data / "offload" / "times.csv").open() as file:
        table = list(csv.DictReader(file))
    chosen = []
    with tempfile.TemporaryDirectory() as folder:
        for machine, profile in (PROFILES | OTHERS).items():
            rows = [row for row in table if row["machine"] == machine]
            pairs = list(zip(rows, offloads(rows, profile, Path(folder) / "all.c"), strict=True))
            report(machine, pairs)
            chosen += pairs * (machine in PROFILES)
    print(f"\nOn {', '.join(PROFILES)}:")
    for kernel in sorted({row["kernel"] for row, _ in chosen}):
        report(kernel, [pair for pair in chosen if pair[0]["kernel"] == kernel])
    if report("all", chosen) < TARGET:
        sys.exit(f"below the target of {TARGET:.0%}")


if __name__ == "__main__":
    main()
