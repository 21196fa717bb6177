"""pydevmap measure -o TABLE -- COMMAND...  |  pydevmap measure KERNELS.cl -o TABLE"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from pydevmap.cli.decision_list import note
from pydevmap.cli.measure_opencl import add_opencl_options, measure_files, measure_program
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.cli.pin import add_consent_options, consent_from, pin_tables
from pydevmap.cli.sweep_options import (
    add_comparison_options,
    add_sweep_options,
    comparison_from,
    keeping_rows,
    seconds,
    watching_the_load,
)
from pydevmap.data.table_writer import require_writable
from pydevmap.decisions.pin_file import EarlierPins
from pydevmap.decisions.records import first_of
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.measure.growing_table import GrowingTable, Row
from pydevmap.measure.machine import counts_to_measure
from pydevmap.measure.opencl.devices import NO_DEVICE
from pydevmap.measure.opencl.journal import LAYER, keeping_journal
from pydevmap.measure.opencl.options import unknown_options
from pydevmap.measure.openmp.constructs import SIDES, ConstructTimer
from pydevmap.measure.openmp.program import NO_REGION, ProgramTimer, total_seconds
from pydevmap.measure.openmp.rapl import EnergyMeter, find_energy_meter
from pydevmap.toolchain.guardian import guarded
from pydevmap.toolchain.processes import run_timed, signals_as_interruptions
from pydevmap.toolchain.replayed_input import replaying_input

TAKES_BUILD_OPTIONS = True

_ONLY_OPENMP = ("threads", "energy", "ignore", "tolerance")
_ONLY_OPENCL = ("device", "knob", "wgsize", "kernel")
_ONLY_FILES = ("spec", "sizes", "launches", "D", "I")
_NO_LAYER = (
    "this pydevmap was built without OpenCL's headers, and cannot time OpenCL programs: "
    "run apt-get install opencl-c-headers, and install it again"
)
_NO_OPENCL = "it made no OpenCL call through a loader that takes layers, such as ocl-icd 2.3"

Measured = tuple[GrowingTable, dict[str, str]]


def _statuses(text: str) -> list[int]:
    if text == "any":
        return list(range(256))
    if not all(part.strip().isdecimal() and int(part) < 256 for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"{text!r} is not `any` or a list such as 1,3")
    return [int(part) for part in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -o TABLE (-- COMMAND... | KERNELS.cl...)"
    parser.add_argument(
        "to_measure",
        nargs="+",
        metavar="COMMAND | KERNELS.cl",
        help="a command that runs OpenCL, or code built with -fdevmap=measure; or OpenCL files",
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
    add_opencl_options(parser)


def _energy_meter(required: bool, remark: Callable[[str], None]) -> EnergyMeter | None:
    try:
        return find_energy_meter()
    except PydevmapError as error:
        if required:
            raise
        remark(f"recording time only: {error}")
        return None


def _refuse(args: argparse.Namespace, names: Sequence[str], purpose: str) -> None:
    for name in names:
        if getattr(args, name):
            option = f"-{name}" if len(name) == 1 else f"--{name}".replace("_", "-")
            raise UsageError(f"{option} is only for {purpose}")


def _openmp_timer(args: argparse.Namespace, remark: Callable[[str], None]) -> ProgramTimer:
    return ProgramTimer(
        args.to_measure,
        counts_to_measure(args.threads, remark),
        args.program or Path(args.to_measure[0]).name,
        _energy_meter(args.energy, remark),
        args.timeout,
        consent_from(args),
        comparison_from(args),
        statuses=[0, *(args.accept_status or ())],
    )


def _measure_openmp(args: argparse.Namespace, timer: ProgramTimer) -> Measured:
    table = GrowingTable(args.output, timer.counts, args.overwrite)
    with watching_the_load(), keeping_rows(table), progress_bar("Running") as progress:
        timer.measure(table, args.repeats, progress)
    for name in timer.consent.unmatched(timer.kernels):
        note(f"--force {name} names no region that ran")
    for region, reason in timer.never_applied().items():
        note(f"{region} is timed, but only a forced pin would change its team: {reason}")
    return table, timer.left_out()


def _measure_constructs(args: argparse.Namespace, regions: ProgramTimer, path: Path) -> Measured:
    table = GrowingTable(path, SIDES, args.overwrite)
    timer = ConstructTimer(regions.instrumented, regions.program, regions.consent)
    with watching_the_load(), keeping_rows(table), progress_bar("Running") as progress:
        timer.measure(table, args.repeats, progress)
    return table, timer.left_out()


def _measure_instrumented(args: argparse.Namespace, timer: ProgramTimer) -> list[Measured]:
    """A table has one kind, so constructs get a second one if the program has regions too."""
    program = timer.instrumented
    if not program.constructs:
        return [_measure_openmp(args, timer)]
    if program.team == 1:
        return [_measure_constructs(args, timer, args.output)]
    beside = args.output.with_suffix(f".devices{args.output.suffix}")
    return [_measure_constructs(args, timer, beside), _measure_openmp(args, timer)]


def _measure_command(args: argparse.Namespace) -> list[Measured]:
    """The first run tells what the command is. Instrumented OpenMP comes before OpenCL."""
    require_writable(args.output)
    if wants_opencl := any(getattr(args, name) for name in _ONLY_OPENCL):
        _refuse(args, _ONLY_OPENMP, "OpenMP")
    remarks: list[str] = []
    failure, is_openmp = None, False
    with signals_as_interruptions(), keeping_journal() as journal:
        if wants_opencl:
            ending = run_timed(args.to_measure, journal.variables, args.timeout)
            failure = (
                PydevmapError(f"{args.to_measure[0]}: {ending.account}") if ending.status else None
            )
        else:
            timer = _openmp_timer(args, remarks.append)
            try:
                is_openmp = timer.warm_up(journal.variables)
            except PydevmapError as error:
                failure = error
    if is_openmp:
        for remark in remarks:
            note(remark)
        return _measure_instrumented(args, timer)
    # A program that found no device to its liking may yet run on one that it is given.
    if journal.devices:
        _refuse(args, _ONLY_OPENMP, "OpenMP")
        return [measure_program(args, journal)]
    if failure and journal.devices == {}:
        note(NO_DEVICE)
    causes = [] if wants_opencl else [NO_REGION]
    causes.append(
        NO_DEVICE if journal.devices == {} else _NO_OPENCL if LAYER.exists() else _NO_LAYER
    )
    raise failure or PydevmapError(f"{args.to_measure[0]}: {'; and '.join(causes)}")


def _print_rows(rows: Sequence[Row]) -> None:
    names = ("iterations", "demand", "items", "calls", "transfer", "launches", "wgsize")
    sizes = [name for name in names if any(row.get(name) is not None for row in rows)]
    choices = [name.removeprefix("runtime_") for name in rows[0] if name.startswith("runtime_")]

    def timing(row: Row, choice: str) -> str:
        cost, spread, team = (row.get(f"{cell}_{choice}") for cell in ("runtime", "spread", "team"))
        if not isinstance(cost, float):
            return "failed"
        text = f"{cost * 1e6:,.2f}" + (f" ± {spread:.0%}" if spread is not None else "")
        return text if team is None or str(team) == choice else f"{text} (ran on {team})"

    def best(row: Row) -> str:
        fastest = min(choices, key=lambda choice: float(str(row[f"runtime_{choice}"] or "inf")))
        return "blocked" if "blocked" in row else "too noisy" if row["noisy"] else fastest

    print_table(
        ["kernel", *sizes, *(f"µs on {choice}" for choice in choices), "best"],
        (
            [row["kernel"], *(row[s] for s in sizes), *(timing(row, c) for c in choices), best(row)]
            for row in rows
        ),
    )


def _note_failures(rows: Sequence[Row]) -> None:
    kernels: dict[tuple[str, object], set[str]] = {}
    for row in rows:
        for name in filter(lambda name: name.startswith("failed_"), row):
            failure = name.removeprefix("failed_"), row[name]
            kernels.setdefault(failure, set()).add(str(row["kernel"]))
    for (choice, reason), names in kernels.items():
        failed = first_of(sorted(names))
        note(f"{f'a group of {choice}' if choice.isdecimal() else choice} fails {failed}: {reason}")


def _in_order(rows: list[Row]) -> list[Row]:
    is_opencl = "items" in rows[0]
    return rows if is_opencl else sorted(rows, key=total_seconds, reverse=True)


def _as_json(table: GrowingTable, left_out: dict[str, str]) -> dict[str, object]:
    hidden = ("file", "reading")
    return {
        "table": str(table.path),
        "rows": [{k: v for k, v in r.items() if k not in hidden} for r in _in_order(table.rows)],
        "earlier_rows": len(table.earlier),
        "left_out": left_out,
    }


def run(args: argparse.Namespace) -> int:
    are_files = all(word.endswith(".cl") for word in args.to_measure)
    if are_files:  # Files may stand on both sides of an option.
        args.to_measure += [word for word in args.build_options if word.endswith(".cl")]
        args.build_options = [word for word in args.build_options if word not in args.to_measure]
    if unknown := unknown_options(args.build_options) if are_files else args.build_options:
        raise UsageError(f"unrecognized arguments: {' '.join(unknown)}")
    if args.output.resolve() in [Path(word).resolve() for word in args.to_measure]:
        raise UsageError(f"the table would overwrite {args.output}")
    if are_files:
        _refuse(args, (*_ONLY_OPENMP, "accept_status"), "a command")
    else:
        _refuse(args, _ONLY_FILES, ".cl files")
    if args.pins:
        EarlierPins(args.pins)  # A file that holds something else is refused before the wait.
    with guarded([Path()], on_wait=note), replaying_input():
        measured = [measure_files(args)] if are_files else _measure_command(args)
    for table, left_out in measured:
        _note_failures(table.rows)
        for kernel, reason in left_out.items():
            note(f"{kernel} lacks rows: {reason}")
    if not (measured := [each for each in measured if each[0].rows]):
        raise PydevmapError(f"{args.to_measure[0]}: no kernel could be measured")
    if args.pins:
        pin_tables([table.path for table, _ in measured], args.pins, None, consent_from(args))
    if args.json:
        *constructs, last = (_as_json(*each) for each in measured)
        print_json(last | ({"constructs": constructs[0]} if constructs else {}))
        return 0
    for table, _ in measured:
        _print_rows(_in_order(table.rows))
        note(f"{table.path} now has {len(table.earlier) + len(table.rows)} rows")
    return 0
