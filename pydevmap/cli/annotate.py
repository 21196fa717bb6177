"""pydevmap annotate FILE... [clang and -fdevmap flags]"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydevmap.atomic import write_atomically
from pydevmap.cli.decision_list import add_details_option, note, note_next_steps, print_decisions
from pydevmap.cli.output import progress_bar
from pydevmap.cli.overwriting import refuse_overwriting
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.plugin import (
    Annotated,
    annotate,
    decide,
    decide_as_launched,
    decisions_in,
    find_compiles,
    on_all_cores,
)
from pydevmap.emit.header import render_header
from pydevmap.emit.source.edits import rewrite_all, unified_diff
from pydevmap.errors import UsageError
from pydevmap.toolchain.database import Compile

TAKES_CLANG_FLAGS = True
_EMIT_BY_SUFFIX = {".h": "header", ".hpp": "header", ".diff": "source", ".patch": "source"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Other options, the -fdevmap flags among them, go to pydevmap-cc."
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="source or IR")
    parser.add_argument(
        "--emit",
        choices=["ir", "header", "source"],
        help="annotated IR, a C header of rules, or a diff that annotates the source",
    )
    parser.add_argument(
        "-o",
        dest="output",
        type=Path,
        metavar="OUT",
        help="write to this file (a folder, for the IR of several files) instead of stdout",
    )
    parser.add_argument(
        "-p",
        dest="build_dir",
        type=Path,
        metavar="BUILD_DIR",
        help="take flags from its compile_commands.json; without FILE, take every source",
    )
    parser.add_argument(
        "-i", "--in-place", action="store_true", help="with --emit source, change the files"
    )
    parser.add_argument(
        "--clamp",
        action="store_true",
        help="has no effect: no count is ever above omp_get_max_threads()",
    )
    add_details_option(parser)


def _run_all(compile_one: Callable[[Compile], Annotated], jobs: list[Compile]) -> list[Annotated]:
    with progress_bar("Compiling") as progress:
        results = on_all_cores(compile_one, jobs, progress)
    sys.stderr.writelines(result.warnings for result in results)
    return results


def _deliver(
    content: bytes, decisions: Sequence[Decision], args: argparse.Namespace, **more_json: Any
) -> None:
    if args.output:
        write_atomically(args.output, content)
    elif args.json:
        more_json["output"] = os.fsdecode(content)
    else:
        sys.stdout.buffer.write(content)
    if args.json:
        print_decisions(decisions, as_json=True, **more_json)


def _emit_ir(jobs: list[Compile], args: argparse.Namespace) -> None:
    if len(jobs) == 1 and not (args.output and args.output.is_dir()):
        result = annotate(jobs[0], bitcode=bool(args.output) and args.output.suffix == ".bc")
        sys.stderr.write(result.warnings)
        _deliver(result.ir, result.decisions, args)
        return
    if not args.output or not args.output.is_dir():
        raise UsageError("the IR of several files needs -o with an existing folder")
    outputs = [args.output / f"{job.file.stem}.ll" for job in jobs]
    if len(set(outputs)) < len(outputs):
        raise UsageError("two of the files share a name, so their IR needs separate folders")
    for output, job in zip(outputs, jobs, strict=True):
        refuse_overwriting(output, [("input", job.file)])
    results = _run_all(annotate, jobs)
    for output, result in zip(outputs, results, strict=True):
        write_atomically(output, result.ir)
    if args.json:
        print_decisions(decisions_in(results), as_json=True)


def _emit_source(jobs: list[Compile], args: argparse.Namespace) -> None:
    with progress_bar("Compiling") as progress:
        results, changes = rewrite_all(jobs, progress)
    sys.stderr.writelines(result.warnings for result in results)
    skipped = []
    for decision, reason in (pair for change in changes for pair in change.skipped):
        note(f"{decision.place}: left {decision.id} as it is: {reason}")
        skipped.append({"id": decision.id, "file": decision.file, "reason": reason})

    if args.in_place:
        for change in changes:
            if change.after != change.before:
                write_atomically(change.path, change.after)
        if args.json:
            print_decisions(decisions_in(results), as_json=True, skipped=skipped)
    elif args.output and len(changes) == 1 and args.output.suffix == changes[0].path.suffix:
        _deliver(changes[0].after, decisions_in(results), args, skipped=skipped)
    else:
        _deliver(b"".join(map(unified_diff, changes)), decisions_in(results), args, skipped=skipped)


def run(args: argparse.Namespace) -> int:
    emit = args.emit or (args.output and _EMIT_BY_SUFFIX.get(args.output.suffix, "ir"))
    if (args.in_place or args.clamp) and emit != "source":
        raise UsageError("--in-place and --clamp need --emit source")
    if args.in_place and args.output:
        raise UsageError("give either --in-place or -o")
    if not args.files and not args.build_dir:
        raise UsageError("name a FILE, or give -p BUILD_DIR")
    jobs = find_compiles(args.files, args.clang_flags, args.build_dir)
    if args.output:
        refuse_overwriting(args.output, (("input", job.file) for job in jobs))

    if emit == "ir":
        _emit_ir(jobs, args)
    elif emit == "source":
        _emit_source(jobs, args)
    else:
        # A header's functions take the items from their caller.
        decisions = decisions_in(_run_all(decide if emit == "header" else decide_as_launched, jobs))
        if not decisions:
            note("no kernel or OpenMP region found")
        if emit == "header":
            _deliver(render_header(decisions).encode(), decisions, args)
        else:
            print_decisions(decisions, args.json, args.details)
            if not (args.json or args.details):
                note_next_steps(decisions)
    return 0
