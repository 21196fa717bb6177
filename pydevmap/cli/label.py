"""pydevmap label: a table of the energy that kernels take at each core count."""

import argparse
import shlex
import sys
from pathlib import Path

from pydevmap.cli import pulp_options
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.cli.runner_options import add_runner_options, runner_from
from pydevmap.data.table_writer import require_writable, write_table
from pydevmap.errors import UsageError
from pydevmap.pulp.bundled import SIZES_IN_BYTES, Sample, bundled_samples
from pydevmap.pulp.energy import read_energy_table
from pydevmap.pulp.labels import Label, Settings, label

TAKES_CLANG_FLAGS = True


def _sizes(text: str) -> list[int]:
    if not all(size.isdecimal() and int(size) > 0 for size in text.split(",")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of sizes such as 512,2048")
    return [int(size) for size in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kernels",
        type=Path,
        nargs="*",
        metavar="KERNEL.c",
        help="with clang and -fdevmap flags (default: the bundled kernels)",
    )
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="TABLE")
    parser.add_argument(
        "--bytes",
        type=_sizes,
        metavar="N,...",
        help="a row for each of these values of BYTES (default: that of -DBYTES, or else "
        "512,2048,8192,32768)",
    )
    parser.add_argument(
        "--dynamic", action="store_true", help="add the dynamic features at each core count"
    )
    parser.add_argument(
        "--no-check", action="store_true", help="do not compare checksums with a native run"
    )
    pulp_options.add_simulation_options(parser)
    add_runner_options(parser, jobs=-1)


def _samples(args: argparse.Namespace) -> list[Sample]:
    flags = tuple(args.clang_flags)
    is_sized = any(flag.startswith(("-DBYTES=", "BYTES=")) for flag in flags)
    if is_sized and args.bytes:
        raise UsageError("give either -DBYTES or --bytes")
    sizes = [()] if is_sized else [(f"-DBYTES={size}",) for size in args.bytes or SIZES_IN_BYTES]
    if args.kernels:
        unsized = [Sample(path, (), path.stem, "") for path in args.kernels]
    else:
        unsized = [
            sample._replace(flags=tuple(f for f in sample.flags if not f.startswith("-DBYTES=")))
            for sample in bundled_samples()
        ]
    return [
        sample._replace(flags=(*size, *sample.flags, *flags))
        for sample in dict.fromkeys(unsized)
        for size in sizes
    ]


def _without_repeats(labels: list[Label]) -> list[Label]:
    """A kernel that ignores BYTES needs only one row."""
    first: dict[tuple[Path, str], Label] = {}
    for one in labels:
        first.setdefault((one.sample.path, repr(one.calls)), one)
    return list(first.values())


def _summary(one: Label, energies: list[float]) -> dict[str, object]:
    return {
        "file": str(one.sample.path),
        "flags": list(one.sample.flags),
        "cores": energies.index(min(energies)) + 1,
        "energy_fj": energies,
        "cycles": [call["cycles"] for call in one.calls],
    }


def run(args: argparse.Namespace) -> int:
    samples = _samples(args)
    if any(args.output.resolve() == path.resolve() for path in args.kernels):
        raise UsageError(f"{args.output}: the table would replace a kernel")
    require_writable(args.output)
    table = read_energy_table(args.energy)
    settings = Settings(
        compiler=pulp_options.compiler_for(args.clang_flags),
        backend=pulp_options.BACKENDS[args.backend],
        max_cycles=args.max_cycles,
        check=not args.no_check,
    )
    with progress_bar("compiling and simulating") as progress:
        labels = label(samples, settings, runner_from(args), progress)
    if args.kernels and not args.bytes:
        labels = _without_repeats(labels)
    write_table(args.output, [one.row(table, args.dynamic) for one in labels])

    for path in dict.fromkeys(one.sample.path for one in labels if not one.region):
        print(
            f"pydevmap: warning: {path} has not exactly one parallel region; "
            "to train on its rows, name one in their `kernel` column",
            file=sys.stderr,
        )
    energies = [one.energies(table) for one in labels]
    if args.json:
        print_json({"table": str(args.output), "samples": list(map(_summary, labels, energies))})
        return 0
    rows = [
        (
            one.sample.path.name,
            shlex.join(one.sample.flags),
            costs.index(min(costs)) + 1,
            f"{min(costs) / 1e6:,.1f}",
            f"{1 - min(costs) / costs[-1]:.1%}" if costs[-1] else "",
        )
        for one, costs in zip(labels, energies, strict=True)
    ]
    print_table(["kernel", "flags", "best cores", "energy (nJ)", "saved against 8"], rows)
    return 0
