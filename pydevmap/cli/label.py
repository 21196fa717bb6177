"""pydevmap label: a table of the energy that kernels take at each core count."""

import argparse
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

from pydevmap.cli import pulp_options
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.cli.runner_options import add_runner_options, runner_from
from pydevmap.data.table_writer import require_writable, write_table
from pydevmap.errors import UsageError
from pydevmap.kernels.bundled import SIZES_IN_BYTES, Sample, bundled_samples, shape_samples
from pydevmap.pulp.energy import EnergyTable, read_energy_table
from pydevmap.pulp.labels import Label, Settings, label
from pydevmap.pulp.layout import Layout
from pydevmap.pulp.toolchain import compiler_for
from pydevmap.toolchain.processes import signals_as_interruptions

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
        "--applied",
        action="store_true",
        help="count each region as -fdevmap=apply runs it, over a cold and a warm call",
    )
    parser.add_argument(
        "--no-check", action="store_true", help="do not compare checksums with a native run"
    )
    parser.add_argument(
        "--with",
        dest="more_sources",
        type=Path,
        action="append",
        default=[],
        metavar="SOURCE",
        help="another source file to build into each kernel's program",
    )
    parser.add_argument(
        "--train", type=Path, metavar="MODEL", help="also train a thread model on the table"
    )
    pulp_options.add_simulation_options(parser)
    add_runner_options(parser, jobs=-1)


def _samples(args: argparse.Namespace, layout: Layout) -> list[Sample]:
    flags = tuple(args.clang_flags)
    is_sized = any(flag.startswith(("-DBYTES=", "BYTES=")) for flag in flags)
    if is_sized and args.bytes:
        raise UsageError("give either -DBYTES or --bytes")
    # Kernels keep a little more than BYTES, so the default sizes leave some room.
    room = layout.cluster.tcdm_kib * 1024 - layout.stack_bytes
    fitting = [size for size in SIZES_IN_BYTES if 1.25 * size < room] or SIZES_IN_BYTES[:1]
    sizes = [()] if is_sized else [(f"-DBYTES={size}",) for size in args.bytes or fitting]
    if args.kernels:
        unsized = [Sample(path, (), path.stem, "") for path in args.kernels]
    else:
        unsized = [
            sample._replace(flags=tuple(f for f in sample.flags if not f.startswith("-DBYTES=")))
            for sample in bundled_samples()
        ]
    samples = [
        sample._replace(flags=(*size, *sample.flags, *flags))
        for sample in dict.fromkeys(unsized)
        for size in sizes
    ]
    if args.applied and not (args.kernels or args.bytes or is_sized):
        samples += [sample._replace(flags=(*sample.flags, *flags)) for sample in shape_samples()]
    return samples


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


def _write(
    args: argparse.Namespace, labels: list[Label], table: EnergyTable, path: Path
) -> list[Label]:
    if args.kernels and not args.bytes:
        labels = _without_repeats(labels)
    write_table(path, [row for one in labels for row in one.rows(table, args.dynamic)])
    return labels


def _keep_finished(
    args: argparse.Namespace, finished: dict[int, Label], table: EnergyTable
) -> None:
    """An earlier table may be whole, so a part never replaces it."""
    path = args.output
    if path.exists():
        path = path.with_stem(f"{path.stem}.partial")
    kept = _write(args, [finished[index] for index in sorted(finished)], table, path)
    print(f"pydevmap: kept {len(kept)} finished rows in {path}", file=sys.stderr)


def _train(args: argparse.Namespace, layout: Layout) -> int:
    from pydevmap.cli.main import main

    card = ["--target=riscv32", f"--hardware=PULP cluster with {layout.cluster}, simulated"]
    card += ["--method=cluster"] * args.applied
    with redirect_stdout(sys.stderr):
        return main(["train", f"--output={args.train}", *card, "--", str(args.output)])


def run(args: argparse.Namespace) -> int:
    layout = pulp_options.layout_from(args)
    if args.applied and args.backend != "builtin":
        raise UsageError("only the built-in simulator can count a region by itself")
    samples = _samples(args, layout)
    require_writable(args.output)
    if args.train:
        require_writable(args.train)
    table = read_energy_table(args.energy or layout.cluster.energy)
    settings = Settings(
        compiler=compiler_for(args.clang_flags),
        backend=pulp_options.BACKENDS[args.backend],
        max_cycles=args.max_cycles,
        check=not args.no_check,
        more_sources=args.more_sources,
        layout=layout,
        applied=args.applied,
    )
    finished: dict[int, Label] = {}
    try:
        with signals_as_interruptions(), progress_bar("compiling and simulating") as progress:
            labels = label(samples, settings, runner_from(args), progress, finished)
    except KeyboardInterrupt:
        if finished:
            _keep_finished(args, finished, table)
        raise
    labels = _write(args, labels, table, args.output)

    for path in dict.fromkeys(one.sample.path for one in labels if not (one.region or one.parts)):
        print(
            f"pydevmap: warning: {path} has not exactly one parallel region; "
            "to train on its rows, name one in their `kernel` column",
            file=sys.stderr,
        )
    status = _train(args, layout) if args.train else 0
    energies = [one.energies(table) for one in labels]
    if args.json:
        print_json({"table": str(args.output), "samples": list(map(_summary, labels, energies))})
        return status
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
    print_table(
        ["kernel", "flags", "best cores", "energy (nJ)", f"saved against {layout.cluster.cores}"],
        rows,
    )
    return status
