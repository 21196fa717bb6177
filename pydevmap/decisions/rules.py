"""One view of decisions and rules, a list of steps, and its wording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydevmap.decisions.decision import Decision


@dataclass(frozen=True)
class Step:
    """Matches where no size exceeds its bound. The first step that matches wins."""

    bounds: Mapping[str, int]
    choice: str | int
    abstained: str | None


def steps_from(choice: str | int | None, rule: Sequence[Mapping[str, Any]] | None) -> list[Step]:
    if choice is not None:
        return [Step({}, choice, None)]
    return [
        Step(
            {name[4:]: int(bound) for name, bound in step.items() if name.startswith("max_")},
            step["decision"],
            step.get("abstained"),
        )
        for step in rule or ()
    ]


def steps_of(decision: Decision) -> list[Step]:
    """The best answers, trusted or not; empty where no model answered."""
    return steps_from(decision.decision, decision.rule)


def _describe_step(step: Step, alone: bool) -> str:
    condition = " and ".join(f"{size} <= {bound}" for size, bound in step.bounds.items())
    where = f" if {condition}" if condition else "" if alone else " otherwise"
    return f"{step.choice}{where}{' (abstained)' if step.abstained else ''}"


def describe(steps: Sequence[Step], separator: str = ", ") -> str:
    """For example `cpu if transfer <= 65536, gpu otherwise`."""
    return separator.join(_describe_step(step, len(steps) == 1) for step in steps) or "none"
