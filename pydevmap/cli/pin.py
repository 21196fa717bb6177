"""pydevmap pin TABLE -o PINS"""

import argparse
from pathlib import Path

from pydevmap.cli.decision_list import note, print_decisions
from pydevmap.cli.output import progress_bar
from pydevmap.data.costs import OBJECTIVES, Objective
from pydevmap.data.table import read_table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.pin_file import pins_of_table, write_pins


def add_consent_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="append",
        metavar="REGION",
        help="vouch that this region (an id, a glob or a function) gives one result on any team",
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="leave alone the regions with calls whose bodies cannot be seen",
    )


def consent_from(args: argparse.Namespace) -> Consent:
    return Consent(args.force or (), args.strict)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV of measurements")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PINS", help="write a file for -fdevmap-decisions"
    )
    parser.add_argument(
        "--objective", choices=OBJECTIVES, help="the cost to minimise, where the table has both"
    )
    add_consent_options(parser)


def pin_table(
    path: Path, output: Path | None, objective: Objective | None, consent: Consent | None = None
) -> list[Decision]:
    with progress_bar("Reading kernels") as progress:
        table = read_table(path, progress=progress, objective=objective)
    pins = pins_of_table(table, consent or Consent(), note)
    if output:
        write_pins(output, pins, table.card.get("hardware"))
    return pins


def run(args: argparse.Namespace) -> int:
    pins = pin_table(args.table, args.output, args.objective, consent_from(args))
    print_decisions(pins, args.json)
    return 0
