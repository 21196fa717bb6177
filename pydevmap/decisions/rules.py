"""The wording of decisions and rules."""

from collections.abc import Sequence

from pydevmap.decisions.decision import Decision, Step, steps_from

__all__ = ["Step", "describe", "steps_from", "steps_of"]


def steps_of(decision: Decision) -> list[Step]:
    return decision.steps


def _describe_step(step: Step, alone: bool) -> str:
    condition = " and ".join(f"{size} <= {bound}" for size, bound in step.bounds.items())
    where = f" if {condition}" if condition else "" if alone else " otherwise"
    return f"{step.choice}{where}{' (abstained)' if step.abstained else ''}"


def describe(steps: Sequence[Step], separator: str = ", ") -> str:
    """For example `cpu if transfer <= 65536, gpu otherwise`."""
    return separator.join(_describe_step(step, len(steps) == 1) for step in steps) or "none"
