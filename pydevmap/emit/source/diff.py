"""A unified diff in linear time; difflib's is quadratic where many lines are alike."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

_CONTEXT = 3


class _Change(NamedTuple):
    old: range
    new: range


def _skips() -> Iterator[tuple[int, int]]:
    """How many lines to pass over in each text: the fewest first, and of those the most even."""
    for total in count():
        yield from sorted(
            ((part, total - part) for part in range(total + 1)), key=lambda s: abs(s[0] - s[1])
        )


def _changes(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[_Change]:
    """Edits are short, so the texts agree again a few lines after each difference."""
    # Both end in a line that no text has, where they always agree.
    old, new = [*old, b""], [*new, b""]
    i = j = 0
    while i < len(old):
        removed, added = next(
            (removed, added)
            for removed, added in _skips()
            if i + removed < len(old)
            and j + added < len(new)
            and old[i + removed] == new[j + added]
        )
        if removed or added:
            yield _Change(range(i, i + removed), range(j, j + added))
        i, j = i + removed + 1, j + added + 1


def _hunk(changes: Sequence[_Change], old: Sequence[bytes], new: Sequence[bytes]) -> list[bytes]:
    first, last = changes[0], changes[-1]
    lead, trail = min(_CONTEXT, first.old.start), min(_CONTEXT, len(old) - last.old.stop)

    def span(start: int, stop: int) -> bytes:
        length = stop + trail - start + lead
        return b"%d,%d" % (start - lead + bool(length), length)

    spans = span(first.old.start, last.old.stop), span(first.new.start, last.new.stop)
    lines, position = [b"@@ -%s +%s @@\n" % spans], first.old.start - lead
    for change in changes:
        lines += [b" " + line for line in old[position : change.old.start]]
        lines += [b"-" + old[index] for index in change.old]
        lines += [b"+" + new[index] for index in change.new]
        position = change.old.stop
    return lines + [b" " + line for line in old[position : position + trail]]


def _name(side: bytes, path: Path) -> bytes:
    relative = Path(os.path.relpath(path))
    name = bytes(path.absolute()) if relative.parts[0] == ".." else side + bytes(relative)
    if re.search(rb'["\\\x00-\x1f]', name):
        return b'"%s"' % re.sub(rb'["\\\x00-\x1f]', lambda odd: b"\\%03o" % odd[0][0], name)
    return name + b"\t" if b" " in name else name


def diff_of(path: Path, before: bytes, after: bytes) -> bytes:
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", text) for text in (before, after))
    hunks: list[list[_Change]] = []
    for change in _changes(old, new):
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    head = b"--- %s\n+++ %s\n" % (_name(b"a/", path), _name(b"b/", path)) if hunks else b""
    return head + b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for hunk in hunks
        for line in _hunk(hunk, old, new)
    )
