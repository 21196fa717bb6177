"""pydevmap predict TABLE --model NAME|FILE"""

import argparse
from pathlib import Path

from pydevmap.cli.decision_list import print_decisions
from pydevmap.cli.output import progress_bar
from pydevmap.data.table import read_table
from pydevmap.decisions.model import load_model
from pydevmap.evaluation.predictions import decide_rows


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV of kernels and sizes")
    parser.add_argument("--model", required=True, metavar="NAME|FILE")


def run(args: argparse.Namespace) -> int:
    model = load_model(args.model)
    with progress_bar("Reading kernels") as progress:
        table = read_table(args.table, need_costs=False, progress=progress)
    with progress_bar("Deciding") as progress:
        decisions = decide_rows(model, table, progress)
    print_decisions(decisions, args.json, details=True)
    return 0
