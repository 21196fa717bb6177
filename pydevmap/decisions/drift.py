"""Compare a build's decisions with a pin file."""

import itertools
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from pydevmap import _core
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.rules import Step, describe, steps_from


@dataclass(frozen=True)
class Drift:
    """A `changed` answer, a pin whose kernel is `missing`, or a kernel that is `unpinned`."""

    change: Literal["changed", "missing", "unpinned"]
    id: str
    file: str
    pinned: str | None
    built: str | None


Point = dict[str, int]


def _answer(steps: Sequence[Step], sizes: Point) -> tuple[str | int, bool] | None:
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
        all(_answer(built, at) == _answer(pinned, at | fixed) for at in unknown)
        for fixed in _points(both, known)
    )


def find_drift(decisions: Sequence[Decision], pin_file: str | os.PathLike[str]) -> list[Drift]:
    """Match pins to kernels as the plugin does, and list every difference."""
    pins = _core.Pins(os.fsencode(pin_file))
    entries = pins.entries()
    answers = [
        steps_from(entry["decision"], entry.get("extended_rule") or entry["rule"])
        for entry in entries
    ]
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
        matched.add((entries[index]["id"], entries[index]["file"]))
        if not _follows(decision, answers[index]):
            pinned = describe(answers[index])
            drift.append(Drift("changed", decision.id, decision.file, pinned, built))
    for entry, answer in zip(entries, answers, strict=True):
        if (entry["id"], entry["file"]) not in matched:
            drift.append(Drift("missing", entry["id"], entry["file"], describe(answer), None))
    return drift
