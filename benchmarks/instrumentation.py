"""The CPU time that -fdevmap=measure adds to a region's entry, beside the same region without."""

import os
import subprocess
import tempfile
from pathlib import Path

from pydevmap.measure.openmp.region_counts import FOLDER_VARIABLE, read_region_counts
from pydevmap.toolchain.wrapper import run_wrapper

ENTRIES = 50_000
ROUNDS = 60
SOURCE = f"""
#include <stdio.h>
#include <time.h>
int a[64];
int main(int n, char **argv) {{
  clock_t start = clock();
  for (int entry = 0; entry < {ENTRIES}; entry++)
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i]++;
  printf("%f", 1e9 * (clock() - start) / CLOCKS_PER_SEC / {ENTRIES});
}}
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "a.c").write_text(SOURCE)
        (folder / "counts").mkdir()
        # With one thread, no waiting for others blurs the difference.
        variables = {**os.environ, "OMP_NUM_THREADS": "1", FOLDER_VARIABLE: f"{folder}/counts"}
        nanoseconds: dict[str, list[float]] = {"off": [], "measure": []}
        for mode in nanoseconds:
            run_wrapper(["-O2", "-fopenmp", f"-fdevmap={mode}", "a.c", "-o", mode], folder=folder)
        for _ in range(ROUNDS):
            for mode, values in nanoseconds.items():
                values.append(float(subprocess.check_output([folder / mode], env=variables)))
        [region] = read_region_counts(folder / "counts")
    plain, measured = min(nanoseconds["off"]), min(nanoseconds["measure"])
    print(
        f"a region entry: {plain:.0f} ns plain, {measured:.0f} ns measured: "
        f"{measured - plain:.0f} ns more, {measured / plain:.2f}x "
        f"({sum(tally.calls for tally in region.tallies.values()):,} entries recorded)"
    )


if __name__ == "__main__":
    main()
