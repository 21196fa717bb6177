"""Sum the lines that programs append to PYDEVMAP_LOG, by region and cause.

csrc/runtime/log.c writes them.
"""

import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydevmap.data.region import Refusal
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import first_of
from pydevmap.errors import PydevmapError, PydevmapWarning

AS_WRITTEN = "as written"
STOPPED = "reached code that needs its own thread"
# The same as CAUSES in csrc/machine/cpu/policy.h.
CAUSES = (
    "too short for a team",
    "the threads pay",
    "the cores were busy",
    "the cores that it may use",
    "not yet timed",
    "proved long part-way",
    "its shares were evened out",
    "pinned",
    "PYDEVMAP_THREADS",
    AS_WRITTEN,
    STOPPED,
)

_MARK = "pydevmap-log:"
_LINE = re.compile(_MARK + r"1 ([0-9]+) ([0-9]+) ([0-9]+) ([0-9]+) (.+)")
_WAIT_MARK = "pydevmap-wait:"
_WAIT_LINE = re.compile(_WAIT_MARK + r"1 ([0-9]+) ([0-9]+) ([0-9]+)")
_VERSION = re.compile(f"(?:{_MARK}|{_WAIT_MARK})([0-9]+) ")
_MOST_USUAL_WAITING = 0.1
_USUAL_CLAUSE = "schedule(dynamic)"
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Usage:
    """Sums over some calls."""

    calls: int = 0
    nanoseconds: int = 0
    threads: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.nanoseconds + other.nanoseconds,
            self.threads + other.threads,
        )

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 1e9

    @property
    def seconds_per_call(self) -> float:
        return self.seconds / max(self.calls, 1)

    @property
    def mean_threads(self) -> float:
        return self.threads / max(self.calls, 1)

    def share_of(self, whole: "Usage") -> float:
        return self.nanoseconds / max(whole.nanoseconds, 1)

    def to_json(self, whole: "Usage") -> dict[str, Any]:
        return {
            "share": self.share_of(whole),
            "seconds": self.seconds,
            "calls": self.calls,
            "seconds_per_call": self.seconds_per_call,
            "mean_threads": self.mean_threads,
        }


@dataclass(frozen=True)
class Waiting:
    """Of the time of some sampled calls on static shares, how much went in waiting for one."""

    waited: int = 0
    timed: int = 0

    def __add__(self, other: "Waiting") -> "Waiting":
        return Waiting(self.waited + other.waited, self.timed + other.timed)

    @property
    def share(self) -> float:
        return min(self.waited / max(self.timed, 1), 1)


@dataclass(frozen=True)
class Imbalance:
    """The time that a region lost to unequal shares, and the clause that would win it back."""

    share: float
    seconds: float
    clause: str


@dataclass(frozen=True)
class LoggedRegion:
    """A region's record, and its calls by cause, with the most time first."""

    decision: Decision
    causes: dict[str, Usage]
    waiting: Waiting = Waiting()

    @property
    def imbalance(self) -> Imbalance | None:
        """None where the threads wait little, or the program evens out the loop by itself."""
        decision, share = self.decision, self.waiting.share
        if decision.schedule or share <= _MOST_USUAL_WAITING:
            return None
        on_teams = sum(each.seconds for each in self.causes.values() if each.mean_threads > 1)
        clause = decision.uneven["clause"] if decision.uneven else _USUAL_CLAUSE
        return Imbalance(share, share * on_teams, clause) if on_teams else None

    @property
    def usage(self) -> Usage:
        return sum(self.causes.values(), Usage())

    @property
    def can_be_changed(self) -> bool:
        """Whether the program was free to choose the threads for at least half of the time."""
        kept = self.causes.get(AS_WRITTEN, Usage()) + self.causes.get(STOPPED, Usage())
        return not self.decision.is_refused and kept.share_of(self.usage) <= 0.5

    @property
    def blocker(self) -> Refusal | None:
        """What kept some or all of the calls on their whole team, where the record says."""
        decision = self.decision
        if decision.is_refused:
            return decision.refusal
        if STOPPED in self.causes:
            return decision.resize_refusal  # With a guard, this is the first code that needs it.
        if decision.abstained and AS_WRITTEN in self.causes:
            return Refusal(cause=decision.abstained, file=None, line=None, remedy="", callees=[])
        return None

    def to_json(self, whole: Usage) -> dict[str, Any]:
        return {
            **{name: getattr(self.decision, name) for name in ("id", "file", "line", "log_key")},
            **self.usage.to_json(whole),
            "causes": [{"cause": c, **usage.to_json(whole)} for c, usage in self.causes.items()],
            "can_be_changed": self.can_be_changed,
            "status": self.decision.status,
            "refused": self.decision.status == "refused",
            "waiting_share": self.waiting.share if self.waiting.timed else None,
            "imbalance": self.imbalance and asdict(self.imbalance),
            "guarded": self.decision.guarded,
            "blocker": self.blocker,
        }


@dataclass
class RunLog:
    """The regions that ran, with the most time first, and the calls that match no record."""

    regions: list[LoggedRegion] = field(default_factory=list)
    unmatched: Usage = Usage()

    @property
    def total(self) -> Usage:
        return sum((region.usage for region in self.regions), self.unmatched)

    @property
    def changeable_share(self) -> float:
        changeable = sum((each.usage for each in self.regions if each.can_be_changed), Usage())
        return changeable.share_of(self.total)

    def to_json(self) -> dict[str, Any]:
        total = self.total
        return {
            "seconds": total.seconds,
            "calls": total.calls,
            "changeable_share": self.changeable_share,
            "regions": [region.to_json(total) for region in self.regions],
            "unmatched": self.unmatched.to_json(total) if self.unmatched.calls else None,
        }


def _lines(path: Path) -> Iterator[str]:
    """Yield each line with its end. A long one comes in pieces, so that memory stays bounded."""
    try:
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.peek(4)[:4])
            with io.TextIOWrapper(raw, encoding, errors="replace") as text:
                yield from iter(lambda: text.readline(_LONGEST_LINE), "")
    except OSError as error:
        unwritten = isinstance(error, FileNotFoundError)
        hint = "; a program built with -fdevmap=apply writes it on exit, if PYDEVMAP_LOG names it"
        raise PydevmapError(f"{path}: {error.strerror}{hint * unwritten}") from error


# A region's key, with its calls for one cause or with its waiting.
_Entry = tuple[str, tuple[str, Usage] | Waiting]


def _numbers(texts: Sequence[str]) -> list[int]:
    numbers = [*map(int, texts)]
    if max(numbers) >= 1 << 64:
        raise ValueError("a number does not fit in 64 bits, so the log is damaged")
    return numbers


def _parse(text: str) -> _Entry:
    """Raises ValueError, which says what is wrong with the line."""
    if match := _WAIT_LINE.fullmatch(text):
        key, waited, timed = _numbers(match.groups())
        return str(key), Waiting(waited, timed)
    if not (match := _LINE.fullmatch(text)):
        if (version := _VERSION.match(text)) and version[1] != "1":
            raise ValueError("the log comes from a newer pydevmap; upgrade this one")
        form = f"{_MARK}1 KEY CALLS NANOSECONDS THREADS CAUSE"
        if text.startswith(_WAIT_MARK):
            form = f"{_WAIT_MARK}1 KEY WAITED TIMED"
        raise ValueError(f"expected `{form}`, as PYDEVMAP_LOG gets")
    key, calls, nanoseconds, threads = _numbers(match.groups()[:4])
    if not calls:
        raise ValueError("it counts no calls, so the log is damaged")
    if match[5] not in CAUSES:
        raise ValueError(
            f"unknown cause {match[5][:60]!r}: the log is damaged, or from a newer pydevmap"
        )
    return str(key), (match[5], Usage(calls, nanoseconds, threads))


def _entries(path: Path) -> Iterator[_Entry]:
    is_empty = True
    for number, line in enumerate(_lines(path), 1):
        # DOS ends a file with ^Z, and joining files leaves their marks in the middle.
        if not (text := " ".join(line.strip("\ufeff\x1a").split())):
            continue
        try:
            entry = _parse(text)
            if isinstance(entry[1], Waiting) and not line.endswith("\n"):
                raise ValueError("the line is cut short")  # Its last number may lack digits.
        except ValueError as error:
            is_last = not line.endswith("\n") and len(line) < _LONGEST_LINE
            is_ours = any(mark.startswith(text[: len(mark)]) for mark in (_MARK, _WAIT_MARK))
            if is_empty or not is_last or not is_ours:
                raise PydevmapError(f"{path}:{number}: {error}") from error
            cause = f"{path}:{number}: the last line is cut short, and is left out"
            warnings.warn(cause, PydevmapWarning, stacklevel=1)
        else:
            is_empty = False
            yield entry
    if is_empty:
        raise PydevmapError(f"{path}: the log is empty; a program writes it only as it exits")


def _each_once(paths: Iterable[Path]) -> list[Path]:
    """A file that is named twice would double its counts."""
    return [*{os.path.realpath(path): path for path in paths}.values()]


def _record_that_ran(records: Sequence[Decision], causes: Iterable[str]) -> Decision:
    """A folder may hold several builds of one region. One that refused it logs only one cause."""
    was_kept = {*causes} == {AS_WRITTEN}
    return max(records, key=lambda each: (each.applied != was_kept, each.line is not None))


def read_logs(paths: Sequence[Path], decisions: Iterable[Decision]) -> RunLog:
    """Sum the logs for the regions in `decisions`. Memory grows only with the latter."""
    records: dict[str, list[Decision]] = {}
    for decision in decisions:
        if decision.log_key:
            records.setdefault(decision.log_key, []).append(decision)
    log = RunLog()
    sums: dict[str, dict[str, Usage]] = {}
    waits: dict[str, Waiting] = {}
    for path in _each_once(paths):
        for key, entry in _entries(path):
            if isinstance(entry, Waiting):
                if key in records:
                    waits[key] = waits.get(key, Waiting()) + entry
                continue
            cause, usage = entry
            if key in records:
                causes = sums.setdefault(key, {})
                causes[cause] = causes.get(cause, Usage()) + usage
            else:
                log.unmatched += usage
    if not sums:
        why = (
            "the log is from another build or library"
            if records
            else "none of the files that you named has records of a build with -fdevmap=apply"
        )
        raise PydevmapError(f"{first_of(paths)}: no line matches a region: {why}")
    for key, causes in sums.items():
        by_time = sorted(causes.items(), key=lambda item: (-item[1].nanoseconds, item[0]))
        record = _record_that_ran(records[key], causes)
        log.regions.append(LoggedRegion(record, dict(by_time), waits.get(key, Waiting())))
    log.regions.sort(key=lambda each: (-each.usage.nanoseconds, each.decision.id))
    return log
