"""Compare a build's decisions with a pin file."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydevmap import _core
from pydevmap.emit.rules import Step, describe, steps_from, steps_of
from pydevmap.models.decision import Decision


@dataclass(frozen=True)
class Drift:
    """A `changed` answer, a pin whose kernel is `missing`, or a kernel that is `unpinned`."""

    change: Literal["changed", "missing", "unpinned"]
    id: str
    file: str
    pinned: str | None
    built: str | None


def _answer(steps: Sequence[Step], sizes: dict[str, int]) -> tuple[str | int, bool] | None:
    for step in steps:
        if all(sizes[size] <= bound for size, bound in step.bounds.items()):
            return step.choice, step.abstained is None
    return None


def _agree(first: Sequence[Step], second: Sequence[Step]) -> bool:
    """Rules can only differ at a threshold or just past it, however their steps are written."""
    edges: dict[str, set[int]] = {}
    for step in (*first, *second):
        for size, bound in step.bounds.items():
            edges.setdefault(size, set()).update((bound, bound + 1))
    points = (dict(zip(edges, point, strict=True)) for point in itertools.product(*edges.values()))
    return first == second or all(_answer(first, at) == _answer(second, at) for at in points)


def _follows(decision: Decision, pinned: Sequence[Step]) -> bool:
    built = steps_of(decision)
    if decision.model == "pinned" and decision.decision is not None:
        # The build may have known the sizes, and so picked one step of a pinned rule.
        return any(step.choice == decision.decision for step in pinned)
    return _agree(built, pinned)


def find_drift(decisions: Sequence[Decision], pin_file: str | os.PathLike[str]) -> list[Drift]:
    """Match pins to kernels as the plugin does, and list every difference."""
    pins = _core.Pins(os.fsencode(pin_file))
    entries = pins.entries()
    answers = [steps_from(entry["decision"], entry["rule"]) for entry in entries]
    drift, matched = [], set()
    for decision in decisions:
        built = describe(steps_of(decision))
        index = pins.find(
            decision.kind, os.fsencode(decision.id), os.fsencode(decision.file), decision.hash
        )
        if index is None:
            if steps_of(decision):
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
