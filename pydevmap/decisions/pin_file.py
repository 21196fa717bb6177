"""Write measured pins to a file, beside the pins that it has."""

import json
import os
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from pydevmap import _core
from pydevmap.atomic import write_atomically
from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, KNOBS
from pydevmap.data.table import Table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.pins import Judgement, holding_pin, is_for_host_threads, judge_table
from pydevmap.errors import PydevmapError

Entry = dict[str, Any]


def changes_the_run(pin: Decision) -> bool:
    as_written = KNOBS[pin.kind].as_written
    return pin.can_be_applied and any(s.choice != as_written and not s.abstained for s in pin.steps)


def write_pins(
    path: Path,
    pins: Sequence[Decision],
    machine: str | None,
    others: Sequence[Entry] = (),
    defers_to_model: bool = False,
) -> None:
    entries = [*(pin.to_json() for pin in pins), *others]
    unpinned = {"unpinned": "model"} if defers_to_model else {}
    document = {"schema": 1, "machine": machine, **unpinned, "decisions": entries}
    write_atomically(path, json.dumps(document, indent=2) + "\n")


def pins_of_table(table: Table, consent: Consent, note: Callable[[str], None]) -> Judgement:
    """Return what `judge_table` does, and say why each kernel without a pin has none."""
    for name in consent.unmatched(table.kernels):
        raise PydevmapError(f"{table.path}: --force {name} names no region of the table")
    found = judge_table(table, consent)
    if not (found.pins or found.blocked or found.unsized):
        raise PydevmapError(
            f"{table.path}: every row is too noisy to rank: measure on a quiet machine"
        )
    for kernel in found.unranked:
        note(f"{kernel.id} gets no pin: its timings are too noisy to rank")
    for kernel in found.unsized:
        note(f"{kernel.id} gets no pin: its work is not known at the fork")
    for kernel, reason in found.blocked.items():
        if is_for_host_threads(table) and not consent.obstacle(kernel) and not kernel.needs:
            # Only `measure` saw the obstacle, so the model would change this region.
            found.pins.append(holding_pin(kernel))
            note(f"{kernel.id} is pinned to its team: {reason}")
        else:
            note(f"{kernel.id} gets no pin: {reason}")
    if any(not consent.forces(kernel) for kernel in found.blocked):
        note("if you know that such a region gives the same result on any team, pass --force ID")
    return found


def _member(entry: Entry, name: str) -> Any:
    """Look a key up as the core does: in any letter case, and passing over nulls."""
    found = (value for key, value in entry.items() if key.strip().lower() == name)
    return next((value for value in found if value is not None), None)


class EarlierPins:
    """What a pin file holds before it is written anew. It need not exist."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.content = path.read_bytes() if path.is_file() else None
        self.entries: list[Entry] = []
        self.machine: str | None = None
        self._defers_to_model = False
        self._pins = _core.Pins(os.fsencode(path)) if self.content else None
        if self._pins:
            document = json.loads(self._pins.text)
            whole = {"decisions": document} if isinstance(document, list) else document
            self.entries, self.machine = _member(whole, "decisions"), _member(whole, "machine")

            self._defers_to_model = _member(whole, "unpinned") is not None

    @property
    def forced(self) -> list[str]:
        """The regions that the user vouched for. A forced "all" only holds a region as written."""
        listed = self._pins.entries() if self._pins else []
        return [pin["id"] for pin in listed if pin.get("force") and pin["decision"] != ALL]

    def _find(self, pin: Decision | Kernel) -> int | None:
        if not self._pins:
            return None
        return self._pins.find(pin.kind, os.fsencode(pin.id), os.fsencode(pin.file), pin.hash)

    def has_measured(self, kernel: Kernel) -> bool:
        """Whether the kernel has a pin that was not made by hand."""
        if not self._pins or (at := self._find(kernel)) is None:
            return False
        return bool(
            _member(self.entries[self._pins.entries()[at]["position"]], "model") == "measured"
        )

    def split(
        self, pins: Sequence[Decision | Kernel], machine: str | None
    ) -> tuple[list[Entry], list[Entry]]:
        """Return the entries that stay beside `pins`, and those made by hand that give way."""
        if not self._pins:
            return [], []
        listed, found = self._pins.entries(), map(self._find, pins)
        places = [(pin["id"], pin["file"], pin["kind"]) for pin in listed]
        measured = {places[at] for at in found if at is not None}
        taken = {
            pin["position"] for pin, place in zip(listed, places, strict=True) if place in measured
        }
        origin = {"machine": self.machine} if self.machine not in (None, machine) else {}
        kept, replaced = [], []
        for position, entry in enumerate(self.entries):
            if position not in taken:
                kept.append(entry if _member(entry, "machine") else entry | origin)
            elif _member(entry, "model") != "measured":
                replaced.append(entry)
        return kept, replaced

    def write_with(
        self,
        pins: Sequence[Decision],
        machine: str | None,
        path: Path,
        *,
        unpinned: Sequence[Kernel] = (),
        defers_to_model: bool = False,
    ) -> None:
        """Write to `path` what `update` would write to the file."""
        kept, _ = self.split([*pins, *unpinned], machine)
        write_pins(path, pins, machine, kept, defers_to_model or self._defers_to_model)

    def update(
        self,
        pins: Sequence[Decision],
        machine: str | None,
        note: Callable[[str], None],
        *,
        unpinned: Sequence[Kernel] = (),
        defers_to_model: bool = False,
    ) -> None:
        """Add `pins` to the file, and drop the earlier pins of `unpinned`.

        If any made by hand give way, keep a copy of the old file.
        """
        _, replaced = self.split([*pins, *unpinned], machine)
        if self.content and replaced:
            names = (Path(f"{self._path}.old{number or ''}") for number in count())
            write_atomically(backup := next(n for n in names if not n.exists()), self.content)
            note(f"{len(replaced)} of your pins gave way to the measurements; see {backup}")
        self.write_with(
            pins, machine, self._path, unpinned=unpinned, defers_to_model=defers_to_model
        )
        if self.content and defers_to_model and not self._defers_to_model:
            note(f'added "unpinned": "model" to {self._path}: the model now decides the rest')
