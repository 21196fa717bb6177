"""The wording of decisions and rules."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf
from pathlib import PurePath

from pydevmap.data.knobs import ALL, KNOBS, Choice
from pydevmap.data.region import Refusal
from pydevmap.decisions.decision import Decision, Step
from pydevmap.decisions.expressions import in_words

_UNITS = {"demand": "cycles of work", "transfer": "bytes", "wgsize": "work-items a group"}
_MOST_STEPS_IN_WORDS = 3
BY_THE_CLOCK = "by the clock"


def trusted_steps(steps: Sequence[Step]) -> list[Step]:
    """The rule in the fewest steps, with `ALL` wherever it leaves the program as it is."""
    steps = [Step(step.bounds, ALL if step.abstained else step.choice) for step in steps]
    if not steps or steps[-1].bounds:
        steps.append(Step({}, ALL))
    needed = [
        step
        for step, following in pairwise(steps)
        if step.choice != following.choice
        or any(step.bounds.get(size, inf) > bound for size, bound in following.bounds.items())
    ]
    return [*needed, steps[-1]]


def changes_anything(steps: Sequence[Step]) -> bool:
    return any(step.choice != ALL and not step.abstained for step in steps)


def _describe_step(step: Step, alone: bool) -> str:
    condition = " and ".join(f"{size} <= {bound}" for size, bound in step.bounds.items())
    where = f" if {condition}" if condition else "" if alone else " otherwise"
    return f"{step.choice}{where}{' (abstained)' if step.abstained else ''}"


def describe(steps: Sequence[Step], separator: str = ", ") -> str:
    """For example `cpu if transfer <= 65536, gpu otherwise`."""
    return separator.join(_describe_step(step, len(steps) == 1) for step in steps) or "none"


def summarise(decision: Decision) -> str:
    """A few words, however long the rule is: `serial below 2,400 iterations`."""

    def name(choice: Choice) -> str:
        if KNOBS[decision.kind].as_written != ALL:
            return "undecided" if choice == ALL else str(choice)
        return "serial" if choice == 1 else f"{choice} threads"

    if decision.goes_by_the_clock:
        return BY_THE_CLOCK
    if decision.steps and "host_percent" in decision.steps[0].bounds:
        return "cpu or gpu, by the sizes at each launch"
    *bounded, last = steps = trusted_steps(decision.steps)
    sizes = sorted({size for step in bounded for size in step.bounds})
    if len(sizes) > 1 or len(steps) > _MOST_STEPS_IN_WORDS or not all(s.bounds for s in bounded):
        choices = sorted({step.choice for step in steps}, key=lambda c: (isinstance(c, str), c))
        span = " or ".join(map(name, choices))
        if len(counts := [choice for choice in choices if isinstance(choice, int)]) > 1:
            span = f"{counts[0]} to {name(counts[-1])}"
        return f"{span}, by {' and '.join(sizes)}"
    parts = [f"{name(step.choice)} below {step.bounds[sizes[0]] + 1:,}" for step in bounded]
    if not parts:
        return name(last.choice)
    units = _UNITS | ({"demand": "operations"} if decision.dialect else {})
    parts[0] += f" {units.get(sizes[0], sizes[0])}"
    return ", ".join(parts if last.choice == ALL else [*parts, f"else {name(last.choice)}"])


def cause_of(refusal: Refusal, short: bool = False) -> str:
    """The cause after its source line, where that is known. `short` leaves out the folders."""
    if not (refusal["file"] and refusal["line"]):
        return refusal["cause"]
    file = PurePath(refusal["file"]).name if short else refusal["file"]
    return f"{file}:{refusal['line']}: {refusal['cause']}"


def conditions(decision: Decision) -> dict[str, str]:
    """What a reader needs besides the rule, by heading: the work, and what limits the decision."""
    facts = {}
    if demand := decision.demand:
        unit = "operations" if decision.dialect else "cycles"
        facts["demand"] = f"{in_words(demand)} {unit}" + ", partly guessed" * (not demand["exact"])
    if decision.only_if:
        facts["only if"] = in_words(decision.only_if, exactly=True)
    if decision.way:
        facts["on fewer threads"] = "resized" if decision.way == "resize" else "replayed"
    if decision.linked and not decision.refusal:
        facts["checked as linked"] = ", ".join(decision.linked)
    if refusal := decision.refusal:
        if decision.force and not decision.is_refused:
            facts["forced despite"] = cause_of(refusal)
        elif decision.model == "pinned" and decision.needs == "pin" and not decision.is_refused:
            facts["pinned despite"] = cause_of(refusal)
        else:
            facts["refused"], facts["remedy"] = cause_of(refusal), refusal["remedy"]
    return facts
