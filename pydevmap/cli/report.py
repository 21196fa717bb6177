"""pydevmap report PATH..."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.cli.decision_list import note, print_decisions
from pydevmap.cli.output import print_table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import Findings, search
from pydevmap.decisions.staleness import why_stale
from pydevmap.emit.header import render_header
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.toolchain.wrapper import plugin_majors


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="a compiler's output, or a folder"
    )
    parser.add_argument(
        "--check", type=Path, metavar="PINS", help="fail where the decisions differ from the pins"
    )
    parser.add_argument(
        "--strict", action="store_true", help="with --check, also fail for kernels without a pin"
    )
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page with plots")
    parser.add_argument(
        "--header", type=Path, metavar="FILE", help="also write the decisions as a C header"
    )


def _explain_gaps(findings: Findings) -> None:
    empty = not findings.decisions
    if by_gcc := findings.gcc_openmp or (findings.built_by_gcc if empty else []):
        others = f" and {len(by_gcc) - 1} more" if len(by_gcc) > 1 else ""
        note(
            f"{by_gcc[0]}{others}: built by GCC, which cannot load the plugin, so pydevmap-cc "
            "passes through; use pydevmap annotate --emit source"
        )
    for major in sorted(findings.clang_majors - set(plugin_majors())):
        note(f"clang {major} has no plugin here, so pydevmap-cc passes it through")
    for path, settings in findings.settings.items():
        if reason := why_stale(path, settings):
            note(f"the build is stale: {path}: {reason}; clean it and build again")
            break
    if empty:
        note("no decisions found: only OpenCL and -fopenmp compiles through pydevmap-cc leave any")


def _check(decisions: Sequence[Decision], args: argparse.Namespace) -> None:
    from pydevmap.decisions.drift import find_drift

    drift = find_drift(decisions, args.check)
    if args.json:
        print_decisions(decisions, as_json=True, drift=[asdict(each) for each in drift])
    elif drift:
        print_table(["change", "id", "file", "pinned", "built"], map(astuple, drift))
    if failures := [each.id for each in drift if args.strict or each.change != "unpinned"]:
        others = f" and {len(failures) - 1} more" if len(failures) > 1 else ""
        raise PydevmapError(f"{args.check}: the build has drifted, at {failures[0]}{others}")
    note(f"the build agrees with {args.check}")


def run(args: argparse.Namespace) -> int:
    if args.strict and not args.check:
        raise UsageError("--strict needs --check PINS")
    if not args.paths and not args.check:
        raise UsageError("name an object, archive, program, IR file or build folder")
    findings = search(args.paths or [Path()])
    _explain_gaps(findings)
    if args.header:
        write_atomically(args.header, render_header(findings.decisions))
    if args.html:
        from pydevmap.emit.html import render_report

        write_atomically(args.html, render_report(findings.decisions))
    if args.check:
        _check(findings.decisions, args)
    else:
        print_decisions(findings.decisions, args.json)
    return 0
