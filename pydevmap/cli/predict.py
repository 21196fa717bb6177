"""pydevmap predict TABLE --model NAME|FILE"""

import argparse
from pathlib import Path

from pydevmap.cli.decision_list import print_decisions
from pydevmap.cli.output import progress_bar
from pydevmap.data.table import read_table
from pydevmap.decisions.model import load_model
from pydevmap.errors import PydevmapError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV of kernels and sizes")
    parser.add_argument("--model", required=True, metavar="NAME|FILE")


def run(args: argparse.Namespace) -> int:
    model = load_model(args.model)
    with progress_bar("Reading kernels") as progress:
        table = read_table(args.table, need_costs=False, progress=progress)
    if table.kind != model.kind:
        raise PydevmapError(
            f"{table.path}: needs a {table.kind} model, and {model.name} is a {model.kind} model"
        )
    decisions = []
    with progress_bar("Deciding") as progress:
        for row, kernel in enumerate(table.kernels):
            progress(row, len(table))
            sizes = {name: float(values[row]) for name, values in table.sizes.items()}
            decisions.append(model.decide(kernel, **sizes))
    print_decisions(decisions, args.json)
    return 0
