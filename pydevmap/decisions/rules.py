"""The wording of decisions and rules."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from pathlib import PurePath

from pydevmap.data.knobs import ALL, KNOBS, Choice
from pydevmap.data.region import Refusal
from pydevmap.decisions.decision import Decision, Status, Step
from pydevmap.decisions.expressions import in_words

_UNITS = {"demand": "cycles of work", "transfer": "bytes", "wgsize": "work-items a group"}
_MOST_STEPS_IN_WORDS = 3
BY_THE_CLOCK = "by the clock"
STATUS_WORDS: dict[Status, str] = {
    "changed": "changed",
    "advised": "advised",
    "unchanged": "left as it is",
    "undecided": "undecided",
    "refused": "refused",
}
_SCHEDULES = {
    "even": "its shares are unequal, so they are evened out from the first call",
    "coarser": "its dynamic chunks grow where the body is tiny",
    "clock": "evened out if its threads are seen to wait",
}
_SCHEDULE_MARKS = {"even": "evened out", "coarser": "coarser chunks if tiny"}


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


def _with_and_without_copies(decision: Decision) -> str:
    """A plain profile's rule abstains only where resident data would change its choice."""
    steps = decision.steps
    copying = summarise(decision.with_steps([Step(step.bounds, step.choice) for step in steps]))
    *_, if_resident = (step.abstained for step in steps if step.abstained)
    return f"with copies, {copying}; at best, {if_resident}"


def summarise(decision: Decision) -> str:
    """A few words, however long the rule is: `serial below 2,400 iterations`."""

    def name(choice: Choice) -> str:
        if decision.kind == "schedule":
            return "shares evened out" if choice == "even" else "schedule as written"
        if KNOBS[decision.kind].as_written != ALL:
            return "undecided" if choice == ALL else str(choice)
        return "serial" if choice == 1 else f"{choice} threads"

    if decision.residency and any(step.abstained for step in decision.steps):
        return _with_and_without_copies(decision)
    if decision.goes_by_the_clock:
        return BY_THE_CLOCK
    if decision.steps and "host_percent" in decision.steps[0].bounds:
        return "cpu or gpu, by the sizes at each launch"
    *bounded, last = steps = trusted_steps(
        [step for step in decision.steps if not step.needs_an_empty_call]
    )
    sizes = sorted({size for step in bounded for size in step.bounds})
    if len(sizes) > 1 or len(steps) > _MOST_STEPS_IN_WORDS or not all(s.bounds for s in bounded):
        choices = sorted(
            {step.choice for step in steps}, key=lambda c: (c == ALL, isinstance(c, str), c)
        )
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


def count_statuses(decisions: Sequence[Decision]) -> dict[Status, int]:
    """How many decisions have each status that occurs, in the order that reports list them."""
    counts = Counter(each.status for each in decisions)
    return {status: counts[status] for status in STATUS_WORDS if counts[status]}


def is_in_force(decision: Decision) -> bool:
    """Whether its steps are to be followed, and are not only a model's best guess."""
    return decision.status not in ("undecided", "refused")


def verdict(decision: Decision) -> str:
    """What follows the status in a report: the rule in a few words, or why there is none."""
    if decision.refusal and decision.is_refused:
        return cause_of(decision.refusal, short=True)
    if not is_in_force(decision):
        reasons = (step.abstained for step in decision.steps)
        return decision.abstained or next(reasons, None) or "no model or pin decides it"
    marks = {
        _SCHEDULE_MARKS.get(_schedule_of(decision) or ""): True,
        "conditional": bool(decision.only_if) and not decision.goes_by_the_clock,
        "guarded": bool(decision.guarded),
        "forced": decision.force,
        "on the host": decision.in_target,
        "where its data are": decision.resident,
    }
    said = ", ".join(word for word, holds in marks.items() if word and holds)
    return summarise(decision) + (f" ({said})" if said else "")


def _schedule_of(decision: Decision) -> str | None:
    """Only the code that prices each call can change its schedule."""
    is_priced = (decision.priced or decision.timed) and is_in_force(decision)
    return decision.schedule if is_priced else None


def uneven_advice(decision: Decision) -> str | None:
    if not (uneven := decision.uneven):
        return None
    return (
        f"a large team loses {uneven['lost']:.0%} of its time in waiting; write {uneven['clause']}"
    )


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
    if schedule := _schedule_of(decision):
        facts["schedule"] = _SCHEDULES[schedule]
    if advice := uneven_advice(decision):
        facts["uneven"] = advice
    if decision.resident_cause and not decision.refusal:
        facts["resident"] = decision.resident_cause
    if decision.guarded and is_in_force(decision):
        facts["guarded"] = (
            f"a call goes back to its whole team if it reaches: {', '.join(decision.guarded)}"
        )
        if decision.resize_refusal:
            facts["guarded at"] = cause_of(decision.resize_refusal)
    if decision.linked and not decision.refusal:
        facts["checked as linked"] = ", ".join(decision.linked)
    if refusal := decision.refusal:
        if decision.force and not decision.is_refused:
            facts["forced despite"] = cause_of(refusal)
        elif decision.model == "pinned" and decision.needs == "pin" and not decision.is_refused:
            facts["pinned despite"] = cause_of(refusal)
        else:
            heading = "refused" if decision.status == "refused" else "obstacle"
            facts[heading], facts["remedy"] = cause_of(refusal), refusal["remedy"]
    return facts
