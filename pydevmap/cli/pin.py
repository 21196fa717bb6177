"""pydevmap pin TABLE -o PINS"""

import argparse
import json
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.cli.decision_list import note, print_decisions
from pydevmap.cli.output import progress_bar
from pydevmap.data.costs import OBJECTIVES, Objective
from pydevmap.data.table import read_table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.pins import measured_pins
from pydevmap.errors import PydevmapError, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV of measurements")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PINS", help="write a file for -fdevmap-decisions"
    )
    parser.add_argument(
        "--objective", choices=OBJECTIVES, help="the cost to minimise, where the table has both"
    )


def pin_table(path: Path, output: Path | None, objective: Objective | None) -> list[Decision]:
    if output and output.resolve() == path.resolve():
        raise UsageError("the pins would overwrite the table")
    with progress_bar("Reading kernels") as progress:
        pins, unranked = measured_pins(read_table(path, progress=progress, objective=objective))
    if not pins:
        raise PydevmapError(f"{path}: every row is too noisy to rank: measure on a quiet machine")
    for kernel in unranked:
        note(f"{kernel.id} gets no pin: its timings are too noisy to rank")
    if output:
        document = {"schema": 1, "decisions": [pin.to_json() for pin in pins]}
        write_atomically(output, json.dumps(document, indent=2) + "\n")
    return pins


def run(args: argparse.Namespace) -> int:
    print_decisions(pin_table(args.table, args.output, args.objective), args.json)
    return 0
