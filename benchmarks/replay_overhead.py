"""What a replay on one thread costs for each member and barrier, beside the real team.

The end of a region counts as a barrier. The body only adds to its member's slot.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.wrapper import run_wrapper

TARGET_NS = 20
PROGRAM = r"""
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
long slots[64 * 8];
__attribute__((noinline)) void region(int barriers) {
#pragma omp parallel
  {
    int id = omp_get_thread_num();
    slots[8 * id]++;
    for (int n = 0; n < barriers; n++) {
#pragma omp barrier
      slots[8 * id]++;
    }
  }
}
int main(int count, char **words) {
  int barriers = atoi(words[1]), calls = atoi(words[2]);
  double least = 1e9;
  for (int round = 0; round < 100; round++) {
    double start = omp_get_wtime();
    for (int call = 0; call < calls; call++) region(barriers);
    double each = (omp_get_wtime() - start) / calls;
    least = each < least ? each : least;
  }
  printf("%f", least * 1e9);
  return slots[8] != 100L * calls * (barriers + 1);
}
"""


def nanoseconds(program: Path, team: int, barriers: int, calls: int) -> float:
    variables = os.environ | {"OMP_NUM_THREADS": str(team), "PYDEVMAP_THREADS": "1"}
    variables["OMP_PROC_BIND"] = "spread"
    return float(subprocess.check_output([program, str(barriers), str(calls)], env=variables))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "region.c").write_text(PROGRAM)
        for mode in ("off", "apply"):
            flags = ["-O2", "-fopenmp", f"-fdevmap={mode}"]
            run_wrapper([find_clang(), *flags, "region.c", "-o", mode], folder=folder)
        print(f"team  barriers  real team ns  replay ns  each (target: at most {TARGET_NS} ns)")
        for team in (2, 4, 16, 64):
            for barriers in (1, 2, 11):
                real = nanoseconds(folder / "off", team, barriers - 1, 5)
                ours = nanoseconds(folder / "apply", team, barriers - 1, 500)
                each = ours / team / barriers
                verdict = "met" if each <= TARGET_NS else "MISSED"
                print(f"{team:4}{barriers:10}{real:14,.0f}{ours:11,.0f}{each:6.1f}  {verdict}")


if __name__ == "__main__":
    main()
