"""Uneven loops under `-fdevmap=apply` alone, beside the best schedule that one could write.

Each loop runs as one long call, and as many short ones. Even loops show what the knob costs.
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from _sized_kernels import median_interval

from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.wrapper import run_wrapper

SCHEDULES = ["static,1", "static,16", "dynamic", "dynamic,16", "dynamic,256", "guided"]
# Each loop's own clause, its body, and its sizes for one call and for many.
LOOPS = {
    "triangle": ("", "for (int j = 0; j < i; j++) s += x[j] * x[i - j];", 12000, 600),
    "skewed rows": ("", "for (int k = row[i]; k < row[i + 1]; k++) s += x[k & 4095];", 9000, 500),
    "escape time": (
        "",
        "for (int j = 0; j < n; j++) {"
        "  double a = 0, b = 0, re = 3.0 * i / n - 0.9, im = 1.0 * j / n;"
        "  for (int k = 0; k < 200 && a * a + b * b < 4; k++, s++) {"
        "    double next = a * a - b * b + re; b = 2 * a * b + im; a = next; } }",
        700,
        40,
    ),
    "early exit": ("", "for (int j = 0; j < n && x[j] < x[i] * x[i]; j++) s += x[j];", 14000, 700),
    "tiny dynamic body": ("schedule(dynamic)", "s = x[i] * 3 + 1;", 4_000_000, 40000),
    "even: stream": ("", "s = x[i] * 3 + y[i];", 16_000_000, 100_000),
    "even: dense rows": ("", "for (int j = 0; j < n; j++) s += x[j] * x[i];", 9000, 400),
    "even: sparse rows": ("", "for (int k = 5 * i; k < five[i]; k++) s += x[k];", 3_000_000, 20000),
}
PROGRAM = r"""
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void loop(int n, const double *x, double *y, int *row, int *five) {
#pragma omp parallel for CLAUSE
  for (int i = 0; i < n; i++) { double s = 0; BODY y[i] = s; }
}
int main(int count, char **words) {
  int n = atoi(words[1]), calls = atoi(words[2]), room = 5 * n + 4096;
  double *x = malloc(room * sizeof *x), *y = malloc(n * sizeof *y), sum = 0;
  int *row = calloc(n + 1, sizeof *row), *five = malloc(n * sizeof *five);
  for (int i = 0; i < room; i++) x[i] = 1.0 * i / n;
  for (int i = 0; i < n; i++) y[i] = 0, five[i] = 5 * i + 5;
  for (int i = 0; i < n && n < 20000; i++) row[i + 1] = row[i] + (i < n / 8 ? 6 * n : 20);
  double start = omp_get_wtime();
  for (int call = 0; call < calls; call++) loop(n, x, y, row, five);
  double seconds = omp_get_wtime() - start;
  for (int i = 0; i < n; i++) sum += y[i];
  printf("%f %a\n", seconds, sum);
}
"""
MANY = 400


def build(folder, clause, body, by_hand):
    clauses = {"plain": clause, "applied": clause} | {each: f"schedule({each})" for each in by_hand}
    for name, written in clauses.items():
        (folder / "loop.c").write_text(PROGRAM.replace("CLAUSE", written).replace("BODY", body))
        mode = f"-fdevmap={'apply' if name == 'applied' else 'off'}"
        run_wrapper([find_clang(), "-O2", "-fopenmp", mode, "loop.c", "-o", name], folder=folder)
    return list(clauses)


def race(folder, names, size, calls, rounds):
    seconds, sums = {name: [] for name in names}, set()
    for _ in range(rounds):
        for name in random.sample(names, len(names)):
            taken, total = subprocess.check_output([folder / name, str(size), str(calls)]).split()
            seconds[name].append(float(taken))
            sums.add(total)
    if len(sums) > 1:
        raise SystemExit("the builds' results differ")
    return seconds


def speed(seconds, peer):
    ratios = [other / own for other, own in zip(seconds[peer], seconds["applied"], strict=True)]
    return "{:.2f} ({:.2f} to {:.2f})".format(median(ratios), *median_interval(ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    rounds = parser.parse_args().rounds
    print("| loop | calls | speed over plain | over the best clause | which is |")
    print("| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (clause, body, large, small) in LOOPS.items():
            by_hand = [] if name.startswith("even") else ["static"] if clause else SCHEDULES
            names = build(Path(scratch), clause, body, by_hand)
            for size, calls in ((large, 1), (small, MANY)):
                seconds = race(Path(scratch), names, size, calls, rounds)
                best = min(["plain", *by_hand], key=lambda each: median(seconds[each]))
                cells = [name, calls, speed(seconds, "plain"), speed(seconds, best), best]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
