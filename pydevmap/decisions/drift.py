"""Compare a build's decisions with a pin file."""

import itertools
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from pydevmap import _core
from pydevmap.decisions.decision import Decision, Step, steps_from
from pydevmap.decisions.rules import cause_of, changes_anything, describe


@dataclass(frozen=True)
class Drift:
    """A `changed` decision, a pin that was `refused` or is otherwise `unapplied`, a pin whose
    kernel is `missing`, or a kernel that is `unpinned`."""

    change: Literal["changed", "refused", "unapplied", "missing", "unpinned"]
    id: str
    file: str
    pinned: str | None
    built: str | None
    reason: str | None = None

    def fails(self, strict: bool) -> bool:
        return strict or self.change != "unpinned"


Point = dict[str, int]


def _choice_at(steps: Sequence[Step], sizes: Point) -> tuple[str | int, bool] | None:
    for step in steps:
        if step.matches(sizes):
            return step.choice, step.abstained is None
    return None


def _points(steps: Sequence[Step], sizes: Collection[str]) -> list[Point]:
    """Rules can only differ at a threshold or just past it, however their steps are written."""
    edges = [
        {step.bounds[size] + past for step in steps if size in step.bounds for past in (0, 1)}
        for size in sizes
    ]
    return [dict(zip(sizes, point, strict=True)) for point in itertools.product(*edges)]


def _follows(decision: Decision, pinned: Sequence[Step]) -> bool:
    built = decision.steps
    if built == pinned:
        return True
    both = [*built, *pinned]
    sizes = {size for step in both for size in step.bounds}
    known: set[str] = set()
    if decision.model == "pinned":
        # The build may have known some sizes, and kept only that part of the pinned rule.
        known = sizes - {size for step in built for size in step.bounds}
        if decision.decision is not None:
            return any(step.choice == decision.decision for step in pinned)
    unknown = _points(both, sizes - known)
    return any(
        all(_choice_at(built, at) == _choice_at(pinned, at | fixed) for at in unknown)
        for fixed in _points(both, known)
    )


def _obstacle(
    decision: Decision, pinned: Sequence[Step], forced: bool
) -> tuple[Literal["refused", "unapplied"], str] | None:
    """Why a pin that asks for a change does not get it."""
    used_pins = decision.model == "pinned"
    # Where the code fixes a size, the build holds only that step of the pinned rule.
    abstains_here = "unsure" in decision.reasons
    if not changes_anything(pinned) or (
        used_pins and (abstains_here or (decision.steps and not changes_anything(decision.steps)))
    ):
        return None
    refusal = decision.refusal
    if refusal and (decision.is_refused if used_pins else decision.needs == "force" and not forced):
        return "refused", f"{cause_of(refusal)}; {refusal['remedy']}"
    if used_pins and decision.abstained:
        return "refused", decision.abstained
    if decision.mode == "apply" and decision.can_be_applied and not decision.applied:
        return "unapplied", decision.abstained or "the build did not apply it"
    return None


def find_drift(decisions: Sequence[Decision], pin_file: str | os.PathLike[str]) -> list[Drift]:
    """Match pins to kernels as the plugin does, and list every difference."""
    pins = _core.Pins(os.fsencode(pin_file))
    entries = pins.entries()
    rules = [steps_from(e["decision"], e["rule"]) for e in entries]
    drift, matched = [], set()
    for decision in decisions:
        built = describe(decision.steps)
        index = pins.find(
            decision.kind, os.fsencode(decision.id), os.fsencode(decision.file), decision.hash
        )
        if index is None:
            if decision.steps:
                drift.append(Drift("unpinned", decision.id, decision.file, None, built))
            continue
        entry, pinned = entries[index], rules[index]
        matched.add((entry["id"], entry["file"], entry["kind"]))
        about = decision.id, decision.file, describe(pinned), built
        if not _follows(decision, pinned):
            drift.append(Drift("changed", *about))
        elif obstacle := _obstacle(decision, pinned, entry.get("force", False)):
            drift.append(Drift(obstacle[0], *about, obstacle[1]))
    for entry, pinned in zip(entries, rules, strict=True):
        if (entry["id"], entry["file"], entry["kind"]) not in matched:
            drift.append(Drift("missing", entry["id"], entry["file"], describe(pinned), None))
    return drift
