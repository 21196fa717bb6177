"""Tell whether a run gave the results that the program gives when it is left alone."""

import hashlib
import math
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import IO, NamedTuple

from pydevmap.toolchain.processes import Ending, run_timed

STDOUT = "the output"

_MOST_BYTES, _MOST_BYTES_IN_ALL = 32 << 20, 512 << 20
_SHOWN_LENGTH = 60
_NUMBER = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE][-+]?\d))(?:[eE][-+]?\d+)?)")
_LIKELY_ROUNDING = 1e-3


class Outcome(NamedTuple):
    """`outputs` are by name: STDOUT, or a file's path."""

    ending: Ending
    outputs: dict[str, bytes]


def _content(stream: IO[bytes], most_bytes: int = _MOST_BYTES) -> bytes:
    """Return the start of what `stream` holds, and a digest of any rest."""
    stream.seek(0)
    start, rest = stream.read(most_bytes), hashlib.sha256()
    while block := stream.read(1 << 20):
        rest.update(block)
    return start + rest.digest() * (len(start) == most_bytes)


def _file_content(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as stream:
            return _content(stream, most_bytes)
    except OSError:
        return b""


def _agree(line: str, other: str, tolerance: float) -> bool:
    """Only numbers with a point or an exponent may differ: counts are never rounded."""
    parts, others = _NUMBER.split(line), _NUMBER.split(other)
    return parts[::2] == others[::2] and all(
        math.isclose(float(a), float(b), rel_tol=tolerance)
        for a, b in zip(parts[1::2], others[1::2], strict=True)
    )


class Difference(NamedTuple):
    output: str
    line: int
    expected: str | None
    found: str | None

    def __str__(self) -> str:
        texts = (self.expected, self.found)
        if not all(text.expandtabs().rstrip().isprintable() for text in texts if text):
            return f"{self.output} differs"
        expected, found = ("nothing" if t is None else repr(t[:_SHOWN_LENGTH]) for t in texts)
        return f"line {self.line} of {self.output} is {found}, not {expected}"

    @property
    def remedy(self) -> str:
        if self.expected and self.found and _agree(self.expected, self.found, _LIKELY_ROUNDING):
            return "if that is rounding, allow it with --tolerance"
        return "if that is no result, leave the line out with --ignore REGEX"


@dataclass(frozen=True)
class Comparison:
    """Lines that match `ignored` do not count, and numbers may differ by the share `tolerance`."""

    ignored: Sequence[re.Pattern[str]] = ()
    tolerance: float = 0

    def lines(self, content: bytes) -> list[tuple[int, str]]:
        lines = content.decode(errors="surrogateescape").removesuffix("\n").split("\n")
        return [
            (number, line)
            for number, line in enumerate(lines if content else (), 1)
            if not any(pattern.search(line) for pattern in self.ignored)
        ]

    def differences(self, name: str, expected: bytes, found: bytes) -> Iterator[Difference]:
        if expected == found:
            return
        for old, new in zip_longest(self.lines(expected), self.lines(found)):
            if not (old and new and (old[1] == new[1] or self._is_close(old[1], new[1]))):
                yield Difference(name, (old or new)[0], old and old[1], new and new[1])

    def _is_close(self, line: str, other: str) -> bool:
        return bool(self.tolerance) and _agree(line, other, self.tolerance)


@dataclass
class CheckedCommand:
    """A command, and what it gives when no team is changed.

    Attributes:
        files: those that it writes, which are compared as its output is.
        unsteady: for each output that differs even between plain runs, a difference.
    """

    words: Sequence[str]
    comparison: Comparison = field(default_factory=Comparison)
    files: Sequence[Path] = ()
    expected: Outcome | None = None
    unsteady: dict[str, Difference] = field(default_factory=dict)
    _skipped_lines: dict[str, set[int] | None] = field(default_factory=dict)

    def run(self, variables: Mapping[str, str], timeout: float | None) -> Outcome:
        with tempfile.TemporaryFile() as output:
            ending = run_timed(self.words, variables, timeout, output)
            each = min(_MOST_BYTES, _MOST_BYTES_IN_ALL // max(len(self.files), 1))
            files = {str(path): _file_content(path, each) for path in self.files}
            return Outcome(ending, {STDOUT: _content(output), **files})

    def _differences(self, outcome: Outcome) -> Iterator[Difference]:
        for name, expected in self.expected.outputs.items() if self.expected else ():
            if (skipped := self._skipped_lines.get(name, set())) is not None:
                found = self.comparison.differences(name, expected, outcome.outputs[name])
                yield from (each for each in found if each.line not in skipped)

    def learn(self, outcome: Outcome) -> None:
        """Take in a plain run. Where it differs from the first, later runs are not checked."""
        self.expected = self.expected or outcome
        differences = list(self._differences(outcome))
        for name in {each.output for each in differences}:
            own = [each for each in differences if each.output == name]
            lines = {each.line for each in own} | (self._skipped_lines.get(name) or set())
            is_aligned = all(None not in each for each in own)
            is_minority = 2 * len(lines) <= self.expected.outputs[name].count(b"\n")
            self._skipped_lines[name] = lines if is_aligned and is_minority else None
            self.unsteady.setdefault(name, own[0])

    def fault(self, outcome: Outcome) -> str | None:
        """Say how a run departs from the plain ones, if it does."""
        if self.expected and outcome.ending.status != self.expected.ending.status:
            account = outcome.ending.account
            return f"the program {'is ' * (outcome.ending.status is None)}{account}"
        difference = next(self._differences(outcome), None)
        return f"{difference} ({difference.remedy})" if difference else None
