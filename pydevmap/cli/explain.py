"""pydevmap explain FILE [clang and -fdevmap flags]"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydevmap.advice.directive import Directives
from pydevmap.advice.offload import OffloadAdvice, advise
from pydevmap.cli.decision_list import note, print_columns
from pydevmap.cli.offload_advice import advice_rows, print_across_sizes
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.data.knobs import LAUNCH_SIZES
from pydevmap.decisions.construct_advice import advice_lines
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.prediction import LIMITS, duration
from pydevmap.decisions.rules import (
    STATUS_WORDS,
    conditions,
    describe,
    is_in_force,
    summarise,
    verdict,
)
from pydevmap.explain.cases import Case, add_neighbours, explain_file, flagged_sizes, named_models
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
    parser.add_argument("file", type=Path, metavar="FILE", help="source, Fortran included, or IR")
    parser.add_argument("--kernel", metavar="NAME|ID", help="explain only this one")
    parser.add_argument(
        "--model",
        metavar="NAME|FILE",
        help="the same as -fdevmap-model; a GPU profile also says what offloading a loop gains",
    )
    parser.add_argument(
        "--launches", type=_count, metavar="N", help="how many launches share one copy of the data"
    )
    parser.add_argument("--items", type=_count, metavar="N", help="the work-items of one launch")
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


def _to_json(case: Case, advice: OffloadAdvice | None) -> dict[str, object]:
    empty: dict[str, object] = {"at": None, "assumed": [], "across_sizes": [], "drivers": []}
    return {
        **case.decision.to_json(),
        "hardware": case.model and case.model.card.get("hardware"),
        "reasons_to_abstain": case.reasons_to_abstain(),
        **(asdict(case.explanation) if case.explanation else empty),
        "neighbours": [asdict(neighbour) for neighbour in case.neighbours],
        "offload": advice and advice.to_json(),
    }


def _choice_text(point: DecisionAtSizes) -> str:
    confidence = "" if point.confidence is None else f" ({point.confidence:.2f})"
    return f"{point.decision}{confidence}{' *' if point.abstained else ''}"


def _abstentions(points: Sequence[DecisionAtSizes]) -> str:
    reasons = dict.fromkeys(point.abstained for point in points if point.abstained)
    return f"; * abstains: {'; '.join(reasons)}" if reasons else ""


def _print_sweep(points: Sequence[DecisionAtSizes]) -> None:
    """The first size runs down the page, and the second, if any, across it."""
    down, *across = (name for name in points[0].sizes if name not in LAUNCH_SIZES)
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


def _decision_text(case: Case) -> str:
    decision = case.decision
    if decision.is_refused:  # Its cause has a row of its own.
        return f"{STATUS_WORDS[decision.status]}, so it runs as written"
    if not is_in_force(decision):
        return STATUS_WORDS[decision.status]
    if decision.model == "pinned":
        return describe(decision.steps, "\n")
    return verdict(decision)


def _at_run_time(decision: Decision) -> str | None:
    """What `apply` does that the rule does not show."""
    if decision.goes_by_the_clock and decision.timed:
        return "the compile cannot tell its work, so the program times its calls and chooses"
    if decision.goes_by_the_clock:
        return "any call is worth a team, unless the clock or the load says otherwise"
    if decision.priced and is_in_force(decision) and not decision.dialect:
        return "the program starts from this threshold, and the clock and the load correct it"
    return None


def _is_one_threshold(case: Case) -> bool:
    """A sweep and drivers would then only repeat the rule."""
    return case.decision.kind == "threads" and not case.reads_the_code


def _at_given_sizes(case: Case) -> str | None:
    decision, explanation = case.decision, case.explanation
    if not (explanation and _is_one_threshold(case) and is_in_force(decision)):
        return None
    if explanation.assumed or decision.timed or explanation.at.decision is None:
        return None
    choice = summarise(replace(decision, decision=explanation.at.decision, priced=False))
    return f"{choice}, at " + ", ".join(f"{k} {v:,}" for k, v in explanation.at.sizes.items())


def _print_case(case: Case, advice: OffloadAdvice | None) -> None:
    decision = case.decision
    hardware = case.model and case.model.card.get("hardware")
    is_scored = decision.confidence and not (decision.is_refused or decision.goes_by_the_clock)
    facts: list[Sequence[object]] = [
        ["where", decision.place],
        ["model", f"{decision.model}" + (f", made for {hardware}" if hardware else "")],
        ["checked", case.model and case.model.card.get("checked")],
        ["decision", _decision_text(case)],
        ["this call", _at_given_sizes(case)],
        ["under apply", _at_run_time(decision)],
        ["confidence", is_scored and f"{decision.confidence:.2f}"],
        *conditions(decision).items(),
        ["abstains", "\n".join(case.reasons_to_abstain(besides_refusal=True))],
        ["advice", "\n".join(each.removeprefix("advice: ") for each in advice_lines(decision))],
        *(advice_rows(advice) if advice else ()),
    ]
    print_columns([[[decision.id]]])
    print_columns([[[str(name)], str(text).split("\n")] for name, text in facts if text])
    if advice:
        print_across_sizes(advice)
    if case.explanation and not _is_one_threshold(case):
        show = _print_times if case.explanation.at.predicted else _print_sweep
        show(case.explanation.across_sizes)
        _print_drivers(case.explanation)
    if case.explanation and case.neighbours:
        _print_neighbours(case.neighbours, case.explanation.at)


def _offload_advice(
    cases: Sequence[Case], file: Path, flags: Sequence[str], sizes: dict[str, int]
) -> list[OffloadAdvice | None]:
    """For each host region, where a profile is named."""
    profile = next((model for model in named_models(flags) if model.is_profile), None)
    regions = [
        case.kernel if case.decision.kind == "threads" and not case.decision.in_target else None
        for case in cases
    ]
    if not (profile and any(regions)):
        return [None] * len(cases)
    directives, known = Directives(file, flags), flagged_sizes(flags) | sizes
    if "items" in known:
        known.setdefault("iterations", known["items"])
    return [advise(profile, each, directives, known) if each else None for each in regions]


def run(args: argparse.Namespace) -> int:
    options = {name: getattr(args, name) for name in ("model", "launches", "items")}
    flags = [*args.clang_flags, *(f"-fdevmap-{k}={v}" for k, v in options.items() if v is not None)]
    given = {"iterations": args.iterations, "demand": args.demand}
    sizes = {name: size for name, size in given.items() if size is not None}
    cases = explain_file(args.file, flags, sizes, args.kernel)
    if args.neighbours:
        with progress_bar("Reading the training kernels") as progress:
            add_neighbours(cases, args.neighbours, args.table, progress)
    advice = _offload_advice(cases, args.file, flags, sizes)

    if args.json:
        print_json({"schema": 1, "decisions": [*map(_to_json, cases, advice)]})
        return 0
    for index, case in enumerate(cases):
        print("\n" * 2 * (index > 0), end="")
        _print_case(case, advice[index])
    if sizes and any(
        c.explanation and "demand" in c.explanation.assumed and not c.decision.timed for c in cases
    ):
        note("the trip count alone does not give this region's work: pass --demand")
    if args.neighbours and any(case.lacks_neighbours() for case in cases):
        note("for the nearest measured kernels, pass the model's training table as --table")
    return 0
