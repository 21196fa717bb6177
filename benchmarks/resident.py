"""The profiles' predicted times against RAJAPerf's, on GPUs that already hold the data.

Each kernel is written here from its mathematics and compiled as `omp target` at each measured size.
The times are LLNL's, of CUDA and HIP code in blocks of 256. Rows that set a figure are not scored:
Algorithm_MEMCPY and Algorithm_MEMSET set the V100's `launch_us`, and the fastest row of the H100
and of the MI300A sets theirs. Algorithm_REDUCE_SUM showed that a reduction's result is copied at
every launch. Polybench_MVT set `line_ns`, so its twin Polybench_ATAX is left out too.
The peer is the row's bytes over the profile's bandwidth.
"""

import argparse
import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from json import loads
from pathlib import Path
from statistics import median

from _inputs import add_data_option
from _resident_kernels import GROUPS, PARAMETERS, Work

from pydevmap import Kernel, Model, load, load_model

PROFILES = {"V100": "nvidia-v100", "H100": "nvidia-h100", "MI300A-SPX": "amd-mi300a"}
FLAGS = ["-fopenmp-targets=x86_64-pc-linux-gnu", "-fno-math-errno"]
KERNELS = {name: write for group in GROUPS.values() for name, write in group.items()}
Row = dict[str, str]


@dataclass(frozen=True)
class Score:
    """The predicted time and the peer's, as multiples of the measured one."""

    kernel: str
    ratio: float
    peer: float


def rows_of(gpu: str, folder: Path) -> list[Row]:
    with (folder / ("v100.csv" if gpu == "V100" else "h100-mi300a.csv")).open() as file:
        rows = list(csv.DictReader(file))
    if gpu == "V100":
        rows = [row for row in rows if row["block"] == "256"]
    else:
        rows = [row for row in rows if row["gpu"] == gpu and row["variant"] != "Base_Seq"]
        rows.remove(min(rows, key=lambda row: float(row["microseconds"])))
    return [row for row in rows if row["kernel"] in KERNELS]


def functions(number: int, work: Work) -> Iterator[str]:
    for part, loop in enumerate(work.loops):
        pragma = "#pragma omp target teams distribute parallel for"
        yield f"void k{number}_{part}({PARAMETERS}) {{\n{pragma} {loop}\n}}\n"


def resident_seconds(model: Model, kernel: Kernel) -> float:
    items = kernel.fixed_sizes["iterations"]
    return model.predict(kernel, transfer=0, items=items, launches=10**9).gpu.seconds


def scores(rows: list[Row], profile: str) -> Iterator[Score]:
    model = load_model(profile)
    bandwidth = loads(model.path.read_text())["gpu"]["memory_gb_s"] * 1e9
    works = [KERNELS[row["kernel"]](row) for row in rows]
    source = "".join(text for each in enumerate(works) for text in functions(*each))
    found = {k.name: k for k in load(source, FLAGS, name="all.c") if k.kind == "device"}
    for number, (row, work) in enumerate(zip(rows, works, strict=True)):
        launched = (found[f"k{number}_{part}"] for part in range(len(work.loops)))
        seconds = work.steps * sum(resident_seconds(model, k) for k in launched)
        measured = float(row["microseconds"]) / 1e6
        peer = float(row["bytes_moved"]) / bandwidth
        yield Score(row["kernel"], seconds / measured, peer / measured)


def within(ratios: list[float], factor: float) -> float:
    return sum(1 / factor <= ratio <= factor for ratio in ratios) / len(ratios)


def report(title: str, scored: list[Score], factor: float) -> float:
    share = within([each.ratio for each in scored], factor)
    print(
        f"{title:<34} {len({each.kernel for each in scored}):2} kernels, {len(scored):3} rows:"
        f" {share:6.1%} within {factor}x; bytes over bandwidth"
        f" {within([each.peer for each in scored], factor):6.1%}"
    )
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--kernels", action="store_true", help="list each kernel's ratios")
    args = parser.parse_args()
    missed = False
    for gpu, profile in PROFILES.items():
        scored = list(scores(rows_of(gpu, args.data / "gpu-resident"), profile))
        for name in sorted({each.kernel for each in scored} if args.kernels else ()):
            ratios = [each.ratio for each in scored if each.kernel == name]
            print(f"  {name:<28} {min(ratios):6.2f} {median(ratios):6.2f} {max(ratios):6.2f}")
        regular = [each for each in scored if each.kernel not in GROUPS["other"]]
        close = report(f"{gpu}, streams and stencils", regular, 1.3)
        near = report(f"{gpu}, all", scored, 2)
        missed |= gpu == "V100" and (close < 0.9 or near < 0.8)
    if missed:
        sys.exit("the V100 is below a target: 90% within 1.3x, and 80% within 2x")


if __name__ == "__main__":
    main()
