"""pydevmap explain FILE [clang and -fdevmap flags]"""

import argparse
import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydevmap.cli.decision_list import note
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.data.kernel import Kernel, load
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.model import Model, load_model, shipped_models
from pydevmap.decisions.plugin import annotate
from pydevmap.decisions.rules import describe, steps_of
from pydevmap.errors import PydevmapError
from pydevmap.explain.drivers import Driver
from pydevmap.explain.explanation import Answer, Explanation, explain
from pydevmap.toolchain.database import Compile
from pydevmap.toolchain.wrapper import check_own_flags

if TYPE_CHECKING:
    from pydevmap.data.table import Table
    from pydevmap.explain.neighbours import Neighbour

TAKES_CLANG_FLAGS = True
_BUNDLED_MODEL = "pulp-8c4f"
_DRIVERS_SHOWN = 8
_BAR_WIDTH = 20


@dataclass
class _Case:
    """A pinned decision, or one for a kernel that could not be read, has no explanation."""

    decision: Decision
    kernel: Kernel
    model: Model | None = None
    explanation: Explanation | None = None
    neighbours: "list[Neighbour]" = field(default_factory=list)

    def reasons_to_abstain(self) -> list[str]:
        here = self.explanation.at.abstained if self.explanation else None
        reasons = [self.decision.abstained, *self.kernel.doubts, here]
        return [reason for reason in dict.fromkeys(reasons) if reason]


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
        "--iterations", type=_count, metavar="N", help="the trip count of a region at run time"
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


def _values_of(option: str, flags: Sequence[str]) -> list[str]:
    """The wrapper has checked the flags by now. Of several, the last counts."""
    given = [*shlex.split(os.environ.get("PYDEVMAP_FLAGS", "")), *flags]
    return [flag.partition("=")[2] for flag in given if flag.startswith(f"-fdevmap-{option}=")]


def _model_behind(decision: Decision, named: Sequence[Model]) -> Model | None:
    for model in reversed(named):
        if (model.kind, model.name) == (decision.kind, decision.model):
            return model
    return load_model(decision.model) if decision.model in shipped_models() else None


def _find_cases(args: argparse.Namespace, flags: Sequence[str]) -> list[_Case]:
    """The plugin decides, so that what is explained is what a build would record."""
    decisions = annotate(Compile(args.file, list(flags)), track_lines=True).decisions
    kernels = {kernel.id: kernel for kernel in load(args.file, flags)}
    cases = [_Case(each, kernels[each.id]) for each in decisions if each.id in kernels]
    if not cases:
        raise PydevmapError(f"{args.file}: has no OpenCL kernel or OpenMP parallel region")
    wanted = [
        case
        for case in cases
        if args.kernel in (None, case.kernel.name, case.kernel.id, case.kernel.id.partition(":")[2])
    ]
    if not wanted:
        ids = ", ".join(case.kernel.id for case in cases[:8]) + ", ..." * (len(cases) > 8)
        raise PydevmapError(f"{args.file}: has no kernel {args.kernel!r}, only {ids}")
    return wanted


def _table_for(cases: Sequence[_Case], args: argparse.Namespace) -> "Table | None":
    """A table runs clang with its own flags, so none is opened on a model card's word."""
    from pydevmap.data.table import read_table
    from pydevmap.pulp.excerpt import read_samples_near

    iterations = {
        case.explanation.at.sizes["iterations"]
        for case in cases
        if case.explanation
        and case.model
        and case.model.path == shipped_models().get(_BUNDLED_MODEL)
    }
    with progress_bar("Reading the training kernels") as progress:
        if args.table:
            return read_table(args.table, progress=progress)
        return read_samples_near(iterations, progress) if iterations else None


def _add_neighbours(cases: Sequence[_Case], args: argparse.Namespace) -> None:
    from pydevmap.explain.neighbours import find_neighbours

    table = _table_for(cases, args)
    if table is None:
        return
    if all(case.kernel.kind != table.kind for case in cases):
        raise PydevmapError(f"{table.path}: a {table.kind} table, which {args.file} has no use for")
    for case in cases:
        if case.model and case.explanation and case.kernel.kind == table.kind:
            sizes = case.explanation.at.sizes
            case.neighbours = find_neighbours(
                case.model, case.kernel, sizes, table, args.neighbours
            )


def _to_json(case: _Case) -> dict[str, object]:
    empty: dict[str, object] = {"at": None, "assumed": [], "across_sizes": [], "drivers": []}
    return {
        **case.decision.to_json(),
        "hardware": case.model and case.model.card.get("hardware"),
        "reasons_to_abstain": case.reasons_to_abstain(),
        **(asdict(case.explanation) if case.explanation else empty),
        "neighbours": [asdict(neighbour) for neighbour in case.neighbours],
    }


def _verdict(answer: Answer) -> str:
    confidence = "" if answer.confidence is None else f" ({answer.confidence:.2f})"
    return f"{answer.decision}{confidence}{' *' if answer.abstained else ''}"


def _print_sweep(answers: Sequence[Answer]) -> None:
    """The first size runs down the page, and the second, if any, across it."""
    down, *across = answers[0].sizes
    rows: dict[int, dict[str, str]] = defaultdict(dict)
    for answer in answers:
        column = " ".join(f"{name} {answer.sizes[name]}" for name in across) or "decision"
        rows[answer.sizes[down]][column] = _verdict(answer)
    reasons = dict.fromkeys(answer.abstained for answer in answers if answer.abstained)
    print_table(
        [down, *next(iter(rows.values()))],
        [[f"{size:,}", *cells.values()] for size, cells in rows.items()],
        "\nAcross sizes (confidence)" + (f"; * abstains: {'; '.join(reasons)}" if reasons else ""),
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
        or [["no single input moves the answer"]],
        f"\nWhat drives {_verdict(explanation.at)} at {where}",
    )


def _print_neighbours(neighbours: "Sequence[Neighbour]", answer: Answer) -> None:
    def loss(neighbour: "Neighbour") -> str:
        cost = None if answer.decision is None else neighbour.costs.get(answer.decision)
        return "" if cost is None else f"{cost / neighbour.costs[neighbour.best]:.2f}x the best"

    print_table(
        ["kernel", "distance", *answer.sizes, "measured best", f"cost of {answer.decision}"],
        [
            [
                each.kernel,
                f"{each.distance:.2f}",
                *(f"{each.sizes[name]:,}" if name in each.sizes else "" for name in answer.sizes),
                each.best,
                loss(each),
            ]
            for each in neighbours
        ],
        "\nThe nearest measured kernels",
    )


def _print_case(case: _Case) -> None:
    decision = case.decision
    hardware = case.model and case.model.card.get("hardware")
    facts: list[list[object]] = [
        ["model", f"{decision.model}" + (f", made for {hardware}" if hardware else "")],
        ["decision", describe(steps_of(decision), "\n")],
        ["confidence", decision.confidence and f"{decision.confidence:.2f}"],
        ["abstains", "\n".join(case.reasons_to_abstain())],
    ]
    place = f"{decision.file}:{decision.line}" if decision.line else decision.file
    print_table([decision.id, place], [fact for fact in facts if fact[1]])
    if case.explanation:
        _print_sweep(case.explanation.across_sizes)
        _print_drivers(case.explanation)
        if case.neighbours:
            _print_neighbours(case.neighbours, case.explanation.at)


def run(args: argparse.Namespace) -> int:
    flags = [*args.clang_flags, *([f"-fdevmap-model={args.model}"] if args.model else [])]
    check_own_flags(flags)
    cases = _find_cases(args, [*flags, "-fdevmap=annotate"])
    named = [load_model(name) for name in _values_of("model", flags)]
    sizes = {name: int(text) for name in ("transfer", "wgsize") for text in _values_of(name, flags)}
    if args.iterations is not None:
        sizes["iterations"] = args.iterations
    for case in cases:
        case.model = _model_behind(case.decision, named)
        if case.model and case.kernel.features:
            case.explanation = explain(case.model, case.kernel, sizes)
    if args.neighbours:
        _add_neighbours(cases, args)

    if args.json:
        print_json({"schema": 1, "decisions": [_to_json(case) for case in cases]})
        return 0
    for index, case in enumerate(cases):
        print("\n" * 2 * (index > 0), end="")
        _print_case(case)
    if args.neighbours and any(case.explanation and not case.neighbours for case in cases):
        note("for the nearest measured kernels, pass the model's training table as --table")
    return 0
