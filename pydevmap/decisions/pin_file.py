"""Write measured pins to a file, beside the pins that it has."""

import json
import os
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from pydevmap import _core
from pydevmap.atomic import write_atomically
from pydevmap.data.knobs import KNOBS
from pydevmap.data.table import Table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.pins import judge_table
from pydevmap.errors import PydevmapError

Entry = dict[str, Any]


def changes_the_run(pin: Decision) -> bool:
    as_written = KNOBS[pin.kind].as_written
    return pin.can_be_applied and any(s.choice != as_written and not s.abstained for s in pin.steps)


def write_pins(
    path: Path, pins: Sequence[Decision], machine: str | None, others: Sequence[Entry] = ()
) -> None:
    entries = [*(pin.to_json() for pin in pins), *others]
    document = {"schema": 1, "machine": machine, "decisions": entries}
    write_atomically(path, json.dumps(document, indent=2) + "\n")


def pins_of_table(table: Table, consent: Consent, note: Callable[[str], None]) -> list[Decision]:
    """Return the pins of `judge_table`, and say why each other kernel gets none."""
    for name in consent.unmatched(table.kernels):
        raise PydevmapError(f"{table.path}: --force {name} names no region of the table")
    pins, unranked, blocked = judge_table(table, consent)
    if not pins and not blocked:
        raise PydevmapError(
            f"{table.path}: every row is too noisy to rank: measure on a quiet machine"
        )
    for kernel in unranked:
        note(f"{kernel.id} gets no pin: its timings are too noisy to rank")
    for kernel, reason in blocked.items():
        note(f"{kernel.id} gets no pin: {reason}")
    if any(not consent.forces(kernel) for kernel in blocked):
        note("if you know that such a region gives the same result on any team, pass --force ID")
    return pins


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
        self._pins = _core.Pins(os.fsencode(path)) if self.content else None
        if self._pins:
            document = json.loads(self._pins.text)
            whole = {"decisions": document} if isinstance(document, list) else document
            self.entries, self.machine = _member(whole, "decisions"), _member(whole, "machine")

    @property
    def forced(self) -> list[str]:
        return [pin["id"] for pin in self._pins.entries() if pin.get("force")] if self._pins else []

    def split(
        self, pins: Sequence[Decision], machine: str | None
    ) -> tuple[list[Entry], list[Entry]]:
        """Return the entries that stay beside `pins`, and those made by hand that give way."""
        if not self._pins:
            return [], []
        listed, find = self._pins.entries(), self._pins.find
        found = (find(p.kind, os.fsencode(p.id), os.fsencode(p.file), p.hash) for p in pins)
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

    def write_with(self, pins: Sequence[Decision], machine: str | None, path: Path) -> None:
        write_pins(path, pins, machine, self.split(pins, machine)[0])

    def update(
        self, pins: Sequence[Decision], machine: str | None, note: Callable[[str], None]
    ) -> None:
        """Add `pins` to the file. If any made by hand give way, keep a copy of the old file."""
        kept, replaced = self.split(pins, machine)
        if self.content and replaced:
            names = (Path(f"{self._path}.old{number or ''}") for number in count())
            write_atomically(backup := next(n for n in names if not n.exists()), self.content)
            note(f"{len(replaced)} of your pins gave way to measured ones; see {backup}")
        write_pins(self._path, pins, machine, kept)
