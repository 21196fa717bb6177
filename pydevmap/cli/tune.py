"""pydevmap tune --build COMMAND -o PINS -- RUN..."""

import argparse
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.cli.decision_list import note
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.cli.pin import add_consent_options, consent_from
from pydevmap.cli.sweep_options import (
    add_comparison_options,
    comparison_from,
    seconds,
    thread_counts,
)
from pydevmap.cli.table_options import at_least
from pydevmap.data.row_kernels import Progress
from pydevmap.data.table_writer import require_writable
from pydevmap.data.text import printable
from pydevmap.errors import UsageError
from pydevmap.toolchain.replayed_input import replaying_input
from pydevmap.tune.host.race import FEWEST_FOR_AN_INTERVAL, LEAST_ROUNDS
from pydevmap.tune.host.result import Region, Result
from pydevmap.tune.host.tuner import Tuner

_MOST_REGIONS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --build COMMAND -o PINS [options] -- RUN..."
    parser.epilog = "For the energy of a PULP program, see pydevmap tune --simulate --help."
    parser.add_argument("words", nargs="*", metavar="RUN", help="a typical run of the program")
    parser.add_argument(
        "--build",
        required=True,
        metavar="COMMAND",
        help="builds the program, in a shell with CC, CXX and FC set to the wrappers",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PINS")
    parser.add_argument(
        "--run",
        action="append",
        metavar="COMMAND",
        help="another run, as a shell command; give one for each size of input that matters",
    )
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write scaling plots")
    parser.add_argument(
        "--threads",
        type=thread_counts,
        metavar="COUNTS",
        help="the counts to try below the program's own team, such as 1-8 or 1,2,4",
    )
    parser.add_argument(
        "--repeats",
        type=at_least(FEWEST_FOR_AN_INTERVAL),
        default=LEAST_ROUNDS,
        metavar="N",
        help="rounds of whole runs; more while the result is unclear (default: %(default)s)",
    )
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="for one run")
    add_consent_options(parser)
    add_comparison_options(parser)
    parser.add_argument(
        "--compare",
        type=Path,
        action="append",
        metavar="FILE",
        help="a result that the run writes outside the current folder",
    )


@contextmanager
def _stage(name: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        print(f"pydevmap: {name[0].lower()}{name[1:]}", file=sys.stderr)
    with progress_bar(name.replace("[", r"\[")) as progress:
        yield progress


def _print_result(result: Result) -> None:
    shown, rest = result.regions[:_MOST_REGIONS_SHOWN], result.regions[_MOST_REGIONS_SHOWN:]
    marks = {region.remark: "" for region in shown if region.remark}
    marks = {remark: f"[{number}]" for number, remark in enumerate(marks, 1)}
    print_table([*Region.COLUMNS, ""], ([*each.cells, marks.get(each.remark)] for each in shown))
    if rest:
        print(f"and {len(rest)} more, with {sum(each.share for each in rest):.0%} of the time")
    for line in [*(f"{mark} {text}" for text, mark in marks.items()), "", *result.conclusions()]:
        print(printable(line))
    print(
        f"The program is now built with {result.pins}. To build it so again, use the wrappers and"
    )
    print(f"  PYDEVMAP_FLAGS={shlex.quote(shlex.join(result.flags))}")


def run(args: argparse.Namespace) -> int:
    runs = [args.words] * bool(args.words) + [["sh", "-c", each] for each in args.run or ()]
    if not runs:
        raise UsageError("give the command that runs the program after --")
    if args.html:
        require_writable(args.html)
    tuner = Tuner(
        args.build,
        runs,
        args.output,
        counts=args.threads,
        rounds=args.repeats,
        timeout=args.timeout,
        consent=consent_from(args),
        comparison=comparison_from(args),
        compared=args.compare or (),
        note=note,
        stage=_stage,
    )
    with replaying_input():
        result = tuner.tune()
    if args.json:
        print_json(result.to_json())
    else:
        _print_result(result)
    if args.html:
        # matplotlib takes a second to load.
        from pydevmap.tune.host.html import render_result

        write_atomically(args.html, render_result(result))
    return 0
