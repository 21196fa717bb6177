"""pydevmap measure -o TABLE -- COMMAND...  |  pydevmap measure KERNELS.cl -o TABLE"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from pydevmap.cli.decision_list import note
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.cli.pin import add_consent_options, consent_from, pin_table
from pydevmap.cli.sweep_options import (
    add_comparison_options,
    add_sweep_options,
    comparison_from,
    keeping_rows,
    seconds,
    size_list,
    thread_counts_from,
    watching_the_load,
)
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.measure.growing_table import GrowingTable, Row
from pydevmap.measure.openmp.program import ProgramTimer, total_seconds
from pydevmap.measure.openmp.rapl import EnergyMeter, find_energy_meter

_ONLY_OPENMP = ("threads", "energy", "accept_status", "force", "strict", "ignore", "tolerance")
_ONLY_OPENCL = ("spec", "sizes", "wgsize", "kernel", "D", "I")


def _statuses(text: str) -> list[int]:
    if text == "any":
        return list(range(256))
    if not all(part.strip().isdecimal() and int(part) < 256 for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"{text!r} is not `any` or a list such as 1,3")
    return [int(part) for part in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -o TABLE (-- COMMAND... | KERNELS.cl...)"
    parser.add_argument(
        "subject",
        nargs="+",
        metavar="COMMAND | KERNELS.cl",
        help="a command that runs code built with -fdevmap=measure, or OpenCL files",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="TABLE")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--append", action="store_true", help="keep the table's rows (the default)")
    mode.add_argument("--overwrite", action="store_true", help="drop the table's rows")
    parser.add_argument("--pins", type=Path, metavar="FILE", help="also do as `pydevmap pin -o`")
    parser.add_argument("--program", metavar="NAME", help="default: the command's or file's name")
    parser.add_argument(
        "--timeout",
        type=seconds,
        metavar="SECONDS",
        help="for one run of a command (default: none) or one launch of a kernel (default: 20)",
    )
    add_sweep_options(parser)
    parser.add_argument("--energy", action="store_true", help="fail if RAPL cannot be read")
    parser.add_argument(
        "--accept-status",
        type=_statuses,
        metavar="LIST",
        help="exit statuses besides 0 that are no failure, such as 1,3 or any",
    )
    add_consent_options(parser)
    add_comparison_options(parser)
    opencl = parser.add_argument_group("OpenCL")
    opencl.add_argument("--spec", type=Path, metavar="FILE", help="ranges and arguments, in TOML")
    opencl.add_argument("--kernel", action="append", metavar="NAME", help="only this kernel")
    opencl.add_argument(
        "--sizes", type=size_list, metavar="LIST", help="work-items (default: 256,1K,4K ... 4M)"
    )
    opencl.add_argument("--wgsize", type=size_list, metavar="LIST", help="default: 64")
    opencl.add_argument("-D", action="append", metavar="MACRO[=VALUE]")
    opencl.add_argument("-I", action="append", type=Path, metavar="FOLDER")


def _energy_meter(required: bool) -> EnergyMeter | None:
    try:
        return find_energy_meter()
    except PydevmapError as error:
        if required:
            raise
        note(f"recording time only: {error}")
        return None


def _measure_openmp(args: argparse.Namespace) -> tuple[GrowingTable, dict[str, str]]:
    counts = thread_counts_from(args)
    table = GrowingTable(args.output, counts, args.overwrite)
    program = args.program or Path(args.subject[0]).name
    timer = ProgramTimer(
        args.subject,
        counts,
        program,
        _energy_meter(args.energy),
        args.timeout,
        consent_from(args),
        comparison_from(args),
        statuses=[0, *(args.accept_status or ())],
    )
    with watching_the_load(), keeping_rows(table), progress_bar("Running") as progress:
        timer.measure(table, args.repeats, progress)
    for name in timer.consent.unmatched(timer.kernels):
        note(f"--force {name} names no region that ran")
    for region, reason in timer.never_applied().items():
        note(f"{region} is timed, but only a forced pin would change its team: {reason}")
    return table, timer.left_out()


def _measure_opencl(args: argparse.Namespace) -> tuple[GrowingTable, dict[str, str]]:
    # pyopencl is an extra.
    from pydevmap.measure.opencl import sweep as opencl
    from pydevmap.measure.opencl.devices import find_devices

    sweep = opencl.Sweep(
        sizes=args.sizes or opencl.WORK_ITEMS,
        wgsizes=args.wgsize or [opencl.WGSIZE],
        flags=[f"-D{macro}" for macro in args.D or ()]
        + [f"-I{folder.absolute()}" for folder in args.I or ()],
        program=args.program,
        repeats=args.repeats,
        timeout=args.timeout or opencl.TIMEOUT_SECONDS,
    )
    plans = opencl.plan_kernels(list(map(Path, args.subject)), sweep.flags, args.spec, args.kernel)
    devices = find_devices()
    if len(devices) == 1:
        note(f"{min(devices)} is the only OpenCL device, and training needs two to choose from")
    table = GrowingTable(args.output, list(devices), args.overwrite)
    with watching_the_load(), keeping_rows(table), progress_bar("Timing kernels") as progress:
        failures = opencl.measure_kernels(plans, devices, sweep, table, progress)
    return table, failures


def _print_rows(rows: Sequence[Row]) -> None:
    names = ("iterations", "demand", "calls", "transfer", "wgsize")
    sizes = [name for name in names if any(row.get(name) is not None for row in rows)]
    choices = [name.removeprefix("runtime_") for name in rows[0] if name.startswith("runtime_")]

    def timing(row: Row, choice: str) -> str:
        cost, spread, team = (row.get(f"{cell}_{choice}") for cell in ("runtime", "spread", "team"))
        assert isinstance(cost, float)
        text = f"{cost * 1e6:,.2f}" + (f" ± {spread:.0%}" if spread is not None else "")
        return text if team is None or str(team) == choice else f"{text} (ran on {team})"

    def best(row: Row) -> str:
        fastest = min(choices, key=lambda choice: float(str(row[f"runtime_{choice}"])))
        return "blocked" if "blocked" in row else "too noisy" if row["noisy"] else fastest

    print_table(
        ["kernel", *sizes, *(f"µs on {choice}" for choice in choices), "best"],
        (
            [row["kernel"], *(row[s] for s in sizes), *(timing(row, c) for c in choices), best(row)]
            for row in rows
        ),
    )


def run(args: argparse.Namespace) -> int:
    is_opencl = all(word.endswith(".cl") for word in args.subject)
    for name in _ONLY_OPENMP if is_opencl else _ONLY_OPENCL:
        if getattr(args, name):
            option = f"-{name}" if len(name) == 1 else f"--{name}".replace("_", "-")
            raise UsageError(f"{option} is only for {'a command' if is_opencl else '.cl files'}")
    if args.output.resolve() in [Path(word).resolve() for word in args.subject]:
        raise UsageError(f"the table would overwrite {args.output}")
    table, left_out = _measure_opencl(args) if is_opencl else _measure_openmp(args)
    for kernel, reason in left_out.items():
        note(f"{kernel} lacks rows: {reason}")
    if not table.rows:
        raise PydevmapError(f"{args.subject[0]}: no kernel could be measured")
    if args.pins:
        pin_table(args.output, args.pins, None, consent_from(args))
    rows = table.rows if is_opencl else sorted(table.rows, key=total_seconds, reverse=True)
    if args.json:
        hidden = ("file", "reading")
        rows = [{k: v for k, v in row.items() if k not in hidden} for row in rows]
        earlier = len(table.earlier)
        print_json(
            {"table": str(table.path), "rows": rows, "earlier_rows": earlier, "left_out": left_out}
        )
    else:
        _print_rows(rows)
        note(f"{table.path} now has {len(table.earlier) + len(table.rows)} rows")
    return 0
