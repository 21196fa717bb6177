"""What a run-time thread rule adds to each fork, beside the same program built by plain clang.

Both run with one thread, so that they take the same path through the runtime. The rule then
evaluates its thresholds and its limit; a second figure adds the push of a lower count.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from pydevmap.toolchain.wrapper import WRAPPER

PROGRAM = r"""
#include <stdio.h>
#include <time.h>
int a[8];
__attribute__((noinline)) void region(int n) {
#pragma omp parallel for CLAUSE
  for (int i = 0; i < n; i++) a[i]++;
}
int main(int count, char **words) {
  double least = 1e9;
  for (int round = 0; round < 200; round++) {
    struct timespec from, to;
    clock_gettime(CLOCK_MONOTONIC, &from);
    for (int call = 0; call < 2000; call++) region(count + 3);
    clock_gettime(CLOCK_MONOTONIC, &to);
    double each = ((to.tv_sec - from.tv_sec) * 1e9 + to.tv_nsec - from.tv_nsec) / 2000;
    if (each < least) least = each;
  }
  printf("%f\n", least);
}
"""
RULE = [
    {"max_iterations": 100, "decision": 1},
    {"max_iterations": 1000, "decision": 2},
    {"max_iterations": 10000, "decision": 4},
    {"decision": 8},
]


def nanoseconds(program, threads):
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    return min(float(subprocess.check_output([program], env=environment)) for _ in range(5))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.c").write_text(PROGRAM)
        pins = {"decisions": [{"id": "a.c:region#0", "rule": RULE}]}
        (folder / "pins.json").write_text(json.dumps(pins))
        builds = {
            "plain": ["clang-19", "-DCLAUSE="],
            "clause": ["clang-19", "-DCLAUSE=num_threads(1)"],
            "rule": [
                WRAPPER,
                "clang-19",
                "-DCLAUSE=",
                "-fdevmap=apply",
                "-fdevmap-decisions=pins.json",
            ],
        }
        for output, command in builds.items():
            subprocess.run(
                [*command, "-O2", "-fopenmp", "a.c", "-o", output], cwd=folder, check=True
            )
        for peer, threads, meaning in [
            ("plain", 1, "no count pushed"),
            ("clause", 2, "count lowered, beside num_threads(1)"),
        ]:
            base, ours = nanoseconds(folder / peer, threads), nanoseconds(folder / "rule", threads)
            print(f"{meaning}: {ours - base:+.1f} ns on {base:.0f} ns a fork (target: 20 ns)")


if __name__ == "__main__":
    main()
