"""Time a first build with `apply` beside the plain build and the same code with no pragma.

The kernels are the bundled ones that the shipped model `cpu` was not fitted to, with their sizes
set at run time. These are wall-clock times of parallel runs, so the machine must be idle.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import NamedTuple

from _sized_kernels import build, median_interval, time_variants
from scipy.stats import bootstrap

from pydevmap import load_model
from pydevmap.cli.sweep_options import size_list, watching_the_load
from pydevmap.decisions.records import read_records
from pydevmap.measure.machine import machine_cells, usable_cores
from pydevmap.measure.openmp.calibration import calibration_kernels

ROUNDS = 12
HARM = 1.03
FRESH_RUNS = 15
ENVIRONMENT = {"OMP_PROC_BIND": "spread"} | os.environ
VARIANTS = {
    "plain": ["-fopenmp", "-fdevmap=off"],
    "serial": ["-fdevmap=off"],
    "applied": ["-fopenmp", "-fdevmap=apply"],
}


class Case(NamedTuple):
    """One kernel at one size. Ratios are medians over the rounds, each of which runs all builds."""

    of_best: float
    plain_of_best: float
    speedup: float
    highest_speedup: float


def judge(seconds):
    best = min(seconds["plain"], seconds["serial"], key=median)

    def ratios(slower, faster):
        return [first / second for first, second in zip(slower, faster, strict=True)]

    speedups = ratios(seconds["plain"], seconds["applied"])
    return Case(
        median(ratios(best, seconds["applied"])),
        median(ratios(best, seconds["plain"])),
        median(speedups),
        median_interval(speedups)[1],
    )


def again(program, size):
    """One process has one layout in memory, and of 400 intervals some will miss by chance."""
    runs = (
        time_variants(program, VARIANTS, [size], ROUNDS, ENVIRONMENT) for _ in range(FRESH_RUNS)
    )
    speedups = [judge(seconds[size]).speedup for seconds in runs]
    low, high = median_interval(speedups)
    return f"in {FRESH_RUNS} fresh runs {median(speedups):.2f} ({low:.2f} to {high:.2f})"


def overall(kernels, field):
    """Return the geometric mean over kernels, with its 95% interval from resampling them."""
    means = [geometric_mean(getattr(case, field) for case in row.values()) for row in kernels]
    low, high = bootstrap(
        [means], geometric_mean, n_resamples=999, random_state=0
    ).confidence_interval
    return f"{geometric_mean(means):.2f} ({low:.2f} to {high:.2f})"


def summarise(title, kernels):
    cases = [case for row in kernels for case in row.values()]
    print(
        f"{title}: {len(kernels)} kernels, {len(cases)} cases\n"
        f"  speed, as a share of the better of serial and plain: {overall(kernels, 'of_best')}, "
        f"target 0.90; arithmetic mean {fmean(min(case.of_best, 1) for case in cases):.2f}\n"
        f"  the same for the plain build: {overall(kernels, 'plain_of_best')}\n"
        f"  speed-up over the plain build: {overall(kernels, 'speedup')}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=size_list, default=[64 << 2 * step for step in range(11)])
    parser.add_argument("--model", type=Path, help="from `pydevmap calibrate --kernels 41`")
    parser.add_argument("--fitted", action="store_true", help="time the training kernels instead")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep or reuse the programs")
    parser.add_argument("--build-only", action="store_true", help="with --keep: time them later")
    args = parser.parse_args()
    fitted = load_model("cpu").card["kernels"]
    samples = [s for s in calibration_kernels() if (s.program in fitted) == args.fitted]
    with tempfile.TemporaryDirectory() as scratch:
        folder, variants = args.keep or Path(scratch), dict(VARIANTS)
        folder.mkdir(exist_ok=True)
        if args.model:
            variants["applied"] = [*variants["applied"], f"-fdevmap-model={args.model.resolve()}"]
        with ThreadPoolExecutor(usable_cores()) as pool:
            programs = list(pool.map(lambda s: build(s, variants, folder / s.program), samples))
        if args.build_only:
            return
        print(f"{machine_cells()['hardware']}: speed-up over plain at bytes {args.sizes}")
        everything, lock_free, slower = [], [], []
        for sample, program in zip(samples, programs, strict=True):
            seconds = time_variants(program, variants, args.sizes, ROUNDS, ENVIRONMENT)
            row = {size: judge(timings) for size, timings in seconds.items()}
            applied = read_records(program.with_name("applied.o"))[0].applied
            cells = (f"{row[size].speedup:6.2f}" if size in row else " " * 6 for size in args.sizes)
            print(f"{sample.program:<19}", *cells, "" if applied else " not applied")
            everything.append(row)
            lock_free += [row] * ("omp critical" not in sample.path.read_text())
            slower += [
                f"{sample.program} at {size} bytes: {case.speedup:.2f}; {again(program, size)}"
                for size, case in row.items()
                if case.highest_speedup < 1 / HARM
            ]
    summarise("All", everything)
    # With no pragma a lock is gone too. The serial copy must still take it.
    summarise("Without critical sections", lock_free)
    print(f"Over 3% slower than plain beyond the 95% interval (target: none): {len(slower)}")
    print(*slower, sep="\n")


if __name__ == "__main__":
    with watching_the_load():
        main()
