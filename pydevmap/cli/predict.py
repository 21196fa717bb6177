"""pydevmap predict TABLE --model NAME|FILE"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydevmap.cli.decision_list import print_columns
from pydevmap.cli.kernel_options import count
from pydevmap.cli.output import print_json, progress_bar
from pydevmap.data.knobs import LAUNCH_SIZES
from pydevmap.data.table import read_table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.model import load_model
from pydevmap.decisions.rules import STATUS_WORDS, describe, is_in_force, verdict
from pydevmap.errors import UsageError
from pydevmap.evaluation.predictions import decide_rows, row_sizes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV of kernels and sizes")
    parser.add_argument("--model", required=True, metavar="NAME|FILE")
    parser.add_argument(
        "-fdevmap-items", dest="items", type=count, metavar="N",
        help="the work-items of one launch, for rows that do not give them",
    )  # fmt: skip
    parser.add_argument(
        "-fdevmap-launches", dest="launches", type=count, metavar="N",
        help="the launches that share one copy of `transfer` bytes, likewise",
    )  # fmt: skip


def _answer(decision: Decision) -> list[str]:
    if not is_in_force(decision):
        lines = [f"{STATUS_WORDS[decision.status]}: {verdict(decision)}"]
        guesses = decision.steps and not decision.is_refused
        return [*lines, f"best guess, abstained: {describe(decision.steps)}"] if guesses else lines
    confidence = f" (confidence {decision.confidence:.2f})" if decision.confidence else ""
    rule = describe(decision.steps, "\n").split("\n") if decision.decision is None else []
    return [verdict(decision) + confidence, *rule]


def _print_rows(decisions: Sequence[Decision], sizes: Sequence[Mapping[str, int]]) -> None:
    names = [*dict.fromkeys(name for row in sizes for name in row)]
    rows = [
        [[each.id], *([f"{at[name]:,}" if name in at else ""] for name in names), _answer(each)]
        for each, at in zip(decisions, sizes, strict=True)
    ]
    print_columns([[[name] for name in ("id", *names, "decision")], *rows])


def run(args: argparse.Namespace) -> int:
    model = load_model(args.model)
    given = {name: size for name in LAUNCH_SIZES if (size := getattr(args, name))}
    if given and model.kind != "device":
        raise UsageError(f"-fdevmap-{min(given)} is only for device models")
    with progress_bar("Reading kernels") as progress:
        table = read_table(args.table, need_costs=False, progress=progress)
    with progress_bar("Deciding") as progress:
        decisions = decide_rows(model, table, progress, given)
    sizes = row_sizes(table, given)
    if args.json:
        rows = zip(decisions, sizes, strict=True)
        print_json({"schema": 1, "decisions": [d.to_json() | {"sizes": at} for d, at in rows]})
    else:
        _print_rows(decisions, sizes)
    return 0
