"""Calibrate on some bundled kernels, and time others with the model beside all cores.

These are wall-clock times of parallel runs, so the machine must be idle.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from pydevmap.cli.sweep_options import size_list
from pydevmap.decisions.records import read_records
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.machine import default_thread_counts, machine_cells, usable_cores
from pydevmap.measure.openmp import calibration
from pydevmap.measure.timings import interleaved, spread
from pydevmap.pulp.bundled import Sample
from pydevmap.toolchain.wrapper import run_wrapper

RUNS = 7


def compare(sample: Sample, size: int, model: Path) -> tuple[str, float, float]:
    """Return the decision, the speed-up, and the top of the speed-up's 95% interval."""
    folder = model.parent
    builds = {"plain": ["-fdevmap=off"], "applied": ["-fdevmap=apply", f"-fdevmap-model={model}"]}
    for name, flags in builds.items():
        inputs = [f"-DBYTES={size}", *sample.flags, str(sample.path), "driver.o", "-lm"]
        run_wrapper(["-O2", "-fopenmp", *flags, *inputs, "-o", name], folder=folder)
    seconds: dict[str, list[float]] = {name: [] for name in builds}
    cores = usable_cores()
    for turn in range(RUNS):
        for name in interleaved(list(builds), turn):
            seconds[name].append(median(calibration.time_program(folder / name, [cores], 3)[cores]))
    [record] = read_records(folder / "applied")
    speedup = median(seconds["plain"]) / median(seconds["applied"])
    margin = math.hypot(*(math.log1p(spread(values)) for values in seconds.values()))
    return str(record.decision) if record.applied else "-", speedup, speedup * math.exp(margin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=28, help="every fourth is held out")
    parser.add_argument("--sizes", type=size_list, default="512,4K,32K,256K,1M")
    args = parser.parse_args()
    samples = calibration.calibration_kernels(args.kernels)
    held_out = samples[2::4]
    training = [sample for sample in samples if sample not in held_out]
    counts = default_thread_counts(usable_cores())
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        model, table = Path(scratch, "here.safetensors"), Path(scratch, "here.csv")
        calibration.calibrate(training, args.sizes, counts, GrowingTable(table, counts))
        train = [sys.executable, "-m", "pydevmap", "train", "--no-score", table, "-o", model]
        subprocess.run(train, stdout=subprocess.DEVNULL, check=True)
        driver = ["-O2", "-fopenmp", "-c", str(calibration.DRIVER), "-o", "driver.o"]
        run_wrapper(driver, folder=model.parent)
        print(f"{machine_cells()['hardware']}: speed-up (threads) at bytes {args.sizes}")
        for sample in held_out:
            row = [compare(sample, size, model) for size in args.sizes]
            print(f"{sample.program:<20}", *(f"{gain:5.2f}x ({count})" for count, gain, _ in row))
            results += row
    gains = [gain for _, gain, _ in results]
    print(
        f"{len(held_out)} kernels held out of {len(samples)}: {geometric_mean(gains):.2f}x all "
        f"cores in the geometric mean, {min(gains):.2f}x at worst; more than 5% slower beyond the "
        f"95% interval: {sum(top < 1 / 1.05 for _, _, top in results)} of {len(results)}"
    )


if __name__ == "__main__":
    main()
