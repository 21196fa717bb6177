"""pydevmap calibrate -o MODEL, for threads; with --gpu or --check, for a machine profile"""

import argparse
from pathlib import Path

from pydevmap.cli import train
from pydevmap.cli.decision_list import note
from pydevmap.cli.output import progress_bar
from pydevmap.cli.sweep_options import (
    add_sweep_options,
    keeping_rows,
    size_list,
    thread_counts_from,
    watching_the_load,
)
from pydevmap.cli.table_options import at_least
from pydevmap.data.table import read_table
from pydevmap.data.table_writer import require_writable
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.openmp import calibration


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="MODEL")
    parser.add_argument(
        "--table", type=Path, help="where to keep the measurements (default: MODEL as a .csv)"
    )
    add_sweep_options(parser)
    parser.add_argument(
        "--sizes",
        type=size_list,
        metavar="LIST",
        help="bytes, such as 512,32K,2M (default: from 512 to 4 times the largest cache)",
    )
    parser.add_argument(
        "--kernels", type=at_least(2), metavar="N", help="measure only N kernels, to finish sooner"
    )
    parser.add_argument(
        "--method",
        choices=["cpu", "threads"],
        default="cpu",
        help="cpu chooses between serial and the whole team (the default); threads among counts",
    )
    profile = parser.add_argument_group("machine profiles", "These need pyopencl.")
    profile.add_argument(
        "--gpu",
        nargs="?",
        const="",
        metavar="DEVICE",
        help="measure a profile of the host and this OpenCL device (default: the first GPU)",
    )
    profile.add_argument(
        "--cpu", metavar="DEVICE", help="an OpenCL device to take the place of the host's threads"
    )
    profile.add_argument(
        "--check", metavar="NAME|FILE", help="time six kernels, and compare that profile with them"
    )


def _training_options(path: Path, method: str) -> list[str]:
    """Choose options with which any measured table gives a model."""
    table = read_table(path)
    if len(set(table.labels)) == 1:
        note(f"{table.choices[table.labels[0]]} was the best count at every size: try more --sizes")
        method = "cpu"
    return [f"--method={method}", *["--keep-noisy"] * bool(table.noisy.all())]


def _run_for_a_profile(args: argparse.Namespace) -> int:
    for option in ("table", "sizes", "kernels", "threads"):
        if getattr(args, option):
            raise UsageError(f"--{option} is for thread models, and not for a machine profile")
    # pyopencl is an extra.
    from pydevmap.cli import calibrate_profile

    return calibrate_profile.check(args) if args.check else calibrate_profile.measure(args)


def run(args: argparse.Namespace) -> int:
    if bool(args.output) == bool(args.check):
        raise UsageError("give either -o MODEL, or --check PROFILE")
    if args.check or args.cpu or args.gpu is not None or args.output.suffix == ".json":
        return _run_for_a_profile(args)
    sizes = args.sizes or calibration.default_sizes()
    if sizes[0] < calibration.SMALLEST_BYTES or sizes[-1] > calibration.LARGEST_BYTES:
        raise UsageError("--sizes must lie between 512 and 512M")
    path = args.table or args.output.with_suffix(".csv")
    if path.resolve() == args.output.resolve():
        raise UsageError("the model would overwrite the table")
    require_writable(args.output)
    counts = sorted({1, *thread_counts_from(args)})
    samples = calibration.calibration_kernels(args.kernels)
    table = GrowingTable(path, counts)
    note(f"timing {len(samples)} kernels at {len(sizes)} sizes into {path}; keep the machine idle")
    with watching_the_load(), keeping_rows(table), progress_bar("Timing kernels") as progress:
        failures = calibration.calibrate(samples, sizes, counts, table, args.repeats, progress)
    for kernel, reason in failures.items():
        note(f"{kernel} lacks rows: {reason}")
    if not table.rows:
        raise PydevmapError("no bundled kernel could be measured")
    parser = argparse.ArgumentParser()
    train.configure(parser)
    arguments = [f"--output={args.output}", *_training_options(path, args.method), "--", str(path)]
    return train.run(parser.parse_args(arguments, argparse.Namespace(json=args.json)))
