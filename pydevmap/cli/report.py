"""pydevmap report PATH..."""

import argparse
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from pydevmap.atomic import write_atomically
from pydevmap.cli.decision_list import (
    add_details_option,
    note,
    note_next_steps,
    print_decisions,
    print_log,
    print_totals,
)
from pydevmap.cli.output import print_table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import first_of, search
from pydevmap.decisions.run_log import RunLog, read_logs
from pydevmap.emit.header import render_header
from pydevmap.errors import PydevmapError, PydevmapWarning, UsageError

if TYPE_CHECKING:
    from pydevmap.advice.offload import OffloadAdvice

TAKES_CLANG_FLAGS = True


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With --model, other options go to clang, which reads the source again."
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="a compiler's output, or a folder"
    )
    parser.add_argument(
        "--check", type=Path, metavar="PINS", help="fail where the decisions differ from the pins"
    )
    parser.add_argument(
        "--strict", action="store_true", help="with --check, also fail for kernels without a pin"
    )
    parser.add_argument(
        "--log",
        type=Path,
        action="append",
        metavar="FILE",
        help="list the regions by time, from runs with PYDEVMAP_LOG=FILE; may be repeated",
    )
    parser.add_argument(
        "--model", metavar="PROFILE", help="with --log, say what offloading to this GPU would gain"
    )
    parser.add_argument(
        "--source",
        type=Path,
        action="append",
        metavar="PATH",
        help="with --model, a source file, or the folder that it was compiled in; may be repeated",
    )
    parser.add_argument(
        "-p",
        dest="build_dir",
        type=Path,
        metavar="BUILD_DIR",
        help="with --model, take sources and flags from its compile_commands.json",
    )
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page with plots")
    parser.add_argument(
        "--header", type=Path, metavar="FILE", help="also write the decisions as a C header"
    )
    add_details_option(parser)


def _check(decisions: Sequence[Decision], args: argparse.Namespace) -> None:
    from pydevmap.decisions.drift import find_drift

    drift = find_drift(decisions, args.check)
    if args.json:
        print_decisions(decisions, as_json=True, drift=[asdict(each) for each in drift])
    elif drift:
        columns = [name for name in asdict(drift[0]) if any(getattr(d, name) for d in drift)]
        print_table(columns, ([getattr(each, name) for name in columns] for each in drift))
    if failures := [each for each in drift if each.fails(args.strict)]:
        fault = "a pin is not applied" if failures[0].reason else "the build has drifted"
        raise PydevmapError(f"{args.check}: {fault}, at {first_of([f.id for f in failures])}")
    note(f"the build agrees with {args.check}")


def _offload_advice(log: RunLog, args: argparse.Namespace) -> "list[OffloadAdvice]":
    from pydevmap.advice.logged import Sources, advise_log
    from pydevmap.decisions.model import load_model

    if not (profile := load_model(args.model)).is_profile:
        raise PydevmapError(f"{args.model}: not a GPU profile; `pydevmap models` lists them")
    sources = Sources(args.source or [], args.paths, args.clang_flags, args.build_dir)
    return advise_log(profile, log, sources)


def _print_offload_advice(
    log: RunLog, decisions: Sequence[Decision], args: argparse.Namespace
) -> None:
    from pydevmap.cli.offload_advice import print_ranking

    listed = _offload_advice(log, args)
    if args.json:
        offload = [each.to_json() for each in listed]
        print_decisions(decisions, as_json=True, log=log.to_json(), offload=offload)
    else:
        print_ranking(listed, args.model)


def run(args: argparse.Namespace) -> int:
    if args.clang_flags and not args.model:
        raise UsageError(f"unrecognized arguments: {' '.join(args.clang_flags)}")
    if (args.source or args.build_dir) and not args.model:
        raise UsageError("--source and -p need --model PROFILE")
    if args.model and not args.log:
        raise UsageError(
            "--model needs --log FILE; without a log, run explain FILE --model PROFILE"
        )
    if args.strict and not args.check:
        raise UsageError("--strict needs --check PINS")
    if args.log and (args.check or args.details):
        raise UsageError(
            "--log prints a list of its own, so it takes neither --check nor --details"
        )
    if not args.paths and not args.check:
        raise UsageError("name an object, archive, program, IR file or build folder")
    findings = search(args.paths or [Path()])
    for gap in findings.gaps():
        note(gap)
    if findings.instrumented:
        warnings.warn(
            f"{first_of(findings.instrumented)}: still instrumented by -fdevmap=measure; "
            "clean and rebuild before you time or ship it",
            PydevmapWarning,
            stacklevel=1,
        )
    log = read_logs(args.log, findings.decisions) if args.log else None
    if args.header:
        write_atomically(args.header, render_header(findings.decisions))
    if args.html:
        from pydevmap.emit.html import render_report

        write_atomically(args.html, render_report(findings.decisions))
    if args.check:
        _check(findings.decisions, args)
    elif log and args.model:
        _print_offload_advice(log, findings.decisions, args)
    elif log and args.json:
        print_decisions(findings.decisions, as_json=True, log=log.to_json())
    elif log:
        print_log(log)
    else:
        if not args.json:
            print_totals(findings.decisions)
        print_decisions(findings.decisions, args.json, args.details)
        if not (args.json or args.details):
            note_next_steps(findings.decisions)
    return 0
