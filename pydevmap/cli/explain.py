"""pydevmap explain FILE [clang and -fdevmap flags]"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from pydevmap.cli.decision_list import note
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.decisions.prediction import LIMITS, duration
from pydevmap.decisions.rules import conditions, describe
from pydevmap.explain.cases import Case, add_neighbours, explain_file
from pydevmap.explain.drivers import Driver
from pydevmap.explain.explanation import DecisionAtSizes, Explanation

if TYPE_CHECKING:
    from pydevmap.explain.neighbours import Neighbour

TAKES_CLANG_FLAGS = True
_DRIVERS_SHOWN = 8
_BAR_WIDTH = 20


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**63):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Other options, the -fdevmap flags among them, go to pydevmap-cc."
    parser.add_argument("file", type=Path, metavar="FILE", help="source or IR")
    parser.add_argument("--kernel", metavar="NAME|ID", help="explain only this one")
    parser.add_argument("--model", metavar="NAME|FILE", help="the same as -fdevmap-model")
    parser.add_argument(
        "--iterations",
        type=_count,
        metavar="N",
        help="a region's trip count at run time; for a profile, the items of a launch",
    )
    parser.add_argument(
        "--demand", type=_count, metavar="CYCLES", help="the work of one call of a region"
    )
    parser.add_argument(
        "--table", type=Path, help="the model's training table, in which to find similar kernels"
    )
    parser.add_argument(
        "--neighbours",
        type=_count,
        default=5,
        metavar="N",
        help="how many similar kernels to show (default: %(default)s)",
    )


def _to_json(case: Case) -> dict[str, object]:
    empty: dict[str, object] = {"at": None, "assumed": [], "across_sizes": [], "drivers": []}
    return {
        **case.decision.to_json(),
        "hardware": case.model and case.model.card.get("hardware"),
        "reasons_to_abstain": case.reasons_to_abstain(),
        **(asdict(case.explanation) if case.explanation else empty),
        "neighbours": [asdict(neighbour) for neighbour in case.neighbours],
    }


def _choice_text(point: DecisionAtSizes) -> str:
    confidence = "" if point.confidence is None else f" ({point.confidence:.2f})"
    return f"{point.decision}{confidence}{' *' if point.abstained else ''}"


def _abstentions(points: Sequence[DecisionAtSizes]) -> str:
    reasons = dict.fromkeys(point.abstained for point in points if point.abstained)
    return f"; * abstains: {'; '.join(reasons)}" if reasons else ""


def _print_sweep(points: Sequence[DecisionAtSizes]) -> None:
    """The first size runs down the page, and the second, if any, across it."""
    down, *across = points[0].sizes
    rows: dict[int, dict[str, str]] = defaultdict(dict)
    for point in points:
        column = " ".join(f"{name} {point.sizes[name]}" for name in across) or "decision"
        rows[point.sizes[down]][column] = _choice_text(point)
    print_table(
        [down, *next(iter(rows.values()))],
        [[f"{size:,}", *cells.values()] for size, cells in rows.items()],
        "\nAcross sizes (confidence)" + _abstentions(points),
    )


def _print_times(points: Sequence[DecisionAtSizes]) -> None:
    rows = []
    for point in points:
        if times := point.predicted:
            cells = [(duration(t.seconds), LIMITS[t.limit]) for t in (times.cpu, times.gpu)]
            sizes = f"{point.sizes['transfer']:,}", f"{times.items:,.0f}"
            rows.append([*sizes, *cells[0], *cells[1], _choice_text(point)])
    print_table(
        ["transfer", "items", "cpu", "limited by", "gpu", "limited by", "decision"],
        rows,
        "\nPredicted times (confidence)" + _abstentions(points),
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _driver_row(driver: Driver, strongest: float) -> list[str]:
    bar = "#" * round(_BAR_WIDTH * driver.influence / strongest) if strongest else ""
    turn = "" if driver.turns_at is None else f"{driver.turns_to} at {_number(driver.turns_at)}"
    return [driver.name, _number(driver.value), f"{driver.influence:.3f} {bar}", turn]


def _print_drivers(explanation: Explanation) -> None:
    where = ", ".join(
        f"{name} {size:,}" + " (assumed)" * (name in explanation.assumed)
        for name, size in explanation.at.sizes.items()
    )
    drivers = explanation.drivers[:_DRIVERS_SHOWN]
    print_table(
        ["input", "value", "influence", "would be"],
        [_driver_row(driver, drivers[0].influence) for driver in drivers]
        or [["no single input moves the decision"]],
        f"\nWhat drives {_choice_text(explanation.at)} at {where}",
    )


def _print_neighbours(neighbours: "Sequence[Neighbour]", point: DecisionAtSizes) -> None:
    def loss(neighbour: "Neighbour") -> str:
        cost = None if point.decision is None else neighbour.costs.get(point.decision)
        return "" if cost is None else f"{cost / neighbour.costs[neighbour.best]:.2f}x the best"

    print_table(
        ["kernel", "distance", *point.sizes, "measured best", f"cost of {point.decision}"],
        [
            [
                each.kernel,
                f"{each.distance:.2f}",
                *(f"{each.sizes[name]:,}" if name in each.sizes else "" for name in point.sizes),
                each.best,
                loss(each),
            ]
            for each in neighbours
        ],
        "\nThe nearest measured kernels",
    )


def _print_case(case: Case) -> None:
    decision = case.decision
    hardware = case.model and case.model.card.get("hardware")
    facts: list[Sequence[object]] = [
        ["model", f"{decision.model}" + (f", made for {hardware}" if hardware else "")],
        ["checked", case.model and case.model.card.get("checked")],
        ["decision", describe(decision.steps, "\n")],
        ["confidence", decision.confidence and f"{decision.confidence:.2f}"],
        *conditions(decision).items(),
        ["abstains", "\n".join(case.reasons_to_abstain(besides_refusal=True))],
    ]
    print_table([decision.id, decision.place], [fact for fact in facts if fact[1]])
    if case.explanation:
        show = _print_times if case.explanation.at.predicted else _print_sweep
        show(case.explanation.across_sizes)
        _print_drivers(case.explanation)
        if case.neighbours:
            _print_neighbours(case.neighbours, case.explanation.at)


def run(args: argparse.Namespace) -> int:
    flags = [*args.clang_flags, *([f"-fdevmap-model={args.model}"] if args.model else [])]
    given = {"iterations": args.iterations, "demand": args.demand}
    sizes = {name: size for name, size in given.items() if size is not None}
    cases = explain_file(args.file, flags, sizes, args.kernel)
    if args.neighbours:
        with progress_bar("Reading the training kernels") as progress:
            add_neighbours(cases, args.neighbours, args.table, progress)

    if args.json:
        print_json({"schema": 1, "decisions": [_to_json(case) for case in cases]})
        return 0
    for index, case in enumerate(cases):
        print("\n" * 2 * (index > 0), end="")
        _print_case(case)
    if sizes and any(c.explanation and "demand" in c.explanation.assumed for c in cases):
        note("the trip count alone does not give this region's work: pass --demand")
    if args.neighbours and any(case.lacks_neighbours() for case in cases):
        note("for the nearest measured kernels, pass the model's training table as --table")
    return 0
