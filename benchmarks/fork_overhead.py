"""What `apply` adds to one call of a region that goes serial, and of one that keeps its team.

The peers are the same loop with no pragma, and the same region built without pydevmap. A real
fork varies by more than the 40 ns in question, so many pairs of short batches are compared.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean, median

from _sized_kernels import FLAGS, median_interval

from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.wrapper import run_wrapper

RUNS = 15
REGION = """
void NAME(float *a, int n, int steps) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#ifdef LARGE
    float x = a[16 * i];
    for (int j = 0; j < steps; j++) x = x * 0.5f + j;
    a[16 * i] = x;
#else
    a[i] += 1;
#endif
  }
}
"""
MAIN = r"""
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
typedef void region(float *, int, int);
region peer, ours;
_Alignas(64) float a[256];
int main(int count, char **words) {
  int calls = atoi(words[1]);
  for (int round = 0; round < 200; round++) {
    // How the captured variables fall on cache lines changes a fork by 10%.
    volatile char padding[16 + 16 * (round / 2 % 4)];
    padding[0] = 0;
    double each[2];
    for (int turn = round; turn < round + 2; turn++) {
      region *volatile timed = turn % 2 ? ours : peer;
      double start = omp_get_wtime();
      for (int call = 0; call < calls; call++) timed(a, 16, 300);
      each[turn % 2] = (omp_get_wtime() - start) / calls * 1e9;
    }
    printf("%f %f\n", each[0], each[1]);
  }
}
"""
APPLIED = ["-fopenmp", "-fdevmap=apply"]
PLAIN = ["-fopenmp", "-fdevmap=off"]
CASES = {
    "serial, beside no pragma": (["-fdevmap=off"], [], 5000),
    "whole team, beside plain": (PLAIN, ["-DLARGE"], 64),
}


def compare(folder, peer, defines, calls):
    """Return the peer's nanoseconds, and each run's median difference between paired batches."""
    for name, flags in {"peer": peer, "ours": APPLIED}.items():
        own = [*FLAGS, *flags, *defines, f"-DNAME={name}"]
        run_wrapper([find_clang(), *own, "-c", "region.c", "-o", f"{name}.o"], folder=folder)
    link = [find_clang(), "-O2", "-fopenmp", "main.c", "peer.o", "ours.o"]
    subprocess.run(link, cwd=folder, check=True)
    variables = {"OMP_PROC_BIND": "spread"}
    bases, differences = [], []
    for _ in range(RUNS):
        output = subprocess.check_output([folder / "a.out", str(calls)], env=os.environ | variables)
        pairs = [tuple(map(float, line.split())) for line in output.splitlines()]
        bases.append(median(base for base, _ in pairs))
        by_alignment = (pairs[2 * at :: 8] + pairs[2 * at + 1 :: 8] for at in range(4))
        differences.append(fmean(median(b - a for a, b in each) for each in by_alignment))
    return median(bases), differences


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "region.c").write_text(REGION)
        (folder / "main.c").write_text(MAIN)
        for meaning, case in CASES.items():
            base, differences = compare(folder, *case)
            low, high = median_interval(differences)
            print(
                f"{meaning}: {median(differences):+.1f} ns ({low:+.1f} to {high:+.1f}) "
                f"on {base:.0f} ns a call (target: at most +{40 if case[1] else 5} ns)"
            )


if __name__ == "__main__":
    main()
