"""The files through which a program built with -fdevmap=measure takes counts and gives times."""

import json
import math
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pydevmap import _core
from pydevmap.data.kernel import Kernel
from pydevmap.errors import PydevmapError

_LAYOUT = _core.TALLY_LAYOUT
_FILE: np.dtype[np.void] = np.dtype(_LAYOUT["file"])
FOLDER_VARIABLE: str = _LAYOUT["variable"]

Plan = Mapping[str, int | Mapping[int, int]]
"""For each region's key, the most threads: for all its calls, or for those in some buckets."""

# The count that sends a target construct to the host, and the team of a call that ran there.
ON_HOST = 1


@dataclass(frozen=True)
class Tally:
    """The calls of one region at about one size, in one run. The rest are means a call.

    `thread_limit` counts the threads that ran. `largest` is the greatest of the calls' sizes.
    """

    calls: int
    seconds: float
    iterations: int | None
    thread_limit: float
    demand: int | None = None
    largest: int = 0
    transfer: int = 0


@dataclass(frozen=True)
class RegionCounts:
    """`key` is the same in each run of one build. `tallies` go by buckets of `size`."""

    key: str
    kernel: Kernel
    source: Path
    tallies: dict[int, Tally]
    size: str | None = "iterations"

    @property
    def seconds(self) -> float:
        return sum(tally.calls * tally.seconds for tally in self.tallies.values())


def _tally(warm: Any, first: Any, description: Mapping[str, Any]) -> Tally:
    # A region's first call may pay for starting threads, so it counts only if there is no other.
    sums = warm if warm["calls"] else first
    samples = math.ceil(sums["calls"] / _LAYOUT["calls_a_sample"])

    def mean(size: str) -> int | None:
        return round(int(sums[size]) / samples) if description[f"has_{size}"] else None

    return Tally(
        calls=int(warm["calls"]) + int(first["calls"]),
        seconds=max(int(sums["nanoseconds"]), 1) / int(sums["calls"]) / 1e9,
        iterations=mean("iterations"),
        thread_limit=int(sums["team"]) / samples,
        demand=mean("demand"),
        largest=int(max(warm["largest"], first["largest"])),
        transfer=round(int(sums["transfer"]) / samples),
    )


def _read_region(file: Path, content: bytes) -> RegionCounts:
    description = json.loads(content[_FILE.itemsize :])
    if description["format"] != _LAYOUT["format"]:
        raise ValueError(file)
    [tallies] = np.frombuffer(content, _FILE, 1)
    warm, first = tallies["warm"], tallies["first"]
    buckets = np.flatnonzero(warm["calls"] | first["calls"]).tolist()
    size = "demand" if description["by_demand"] else "iterations"
    known = size if description[f"has_{size}"] else None
    if description["kind"] == "device" and not description["by_demand"]:
        known = "transfer"
    return RegionCounts(
        key=file.name,
        kernel=Kernel(**{**description["kernel"], "kind": description["kind"]}),
        source=Path(description["source"]),
        tallies={bucket: _tally(warm[bucket], first[bucket], description) for bucket in buckets},
        size=known,
    )


def write_plan(folder: Path, plan: Plan, shrinking: Container[str] = ()) -> None:
    """In the regions whose keys are in `shrinking`, a count forces the team itself down."""
    for key, counts in plan.items():
        content = np.zeros((), _FILE)
        if isinstance(counts, int):
            content["counts"] = counts
        else:
            content["counts"][list(counts)] = list(counts.values())
        if key in shrinking:
            content["counts"] *= -1
        (folder / key).write_bytes(content.tobytes())


def read_region_counts(folder: Path) -> list[RegionCounts]:
    contents = {file: file.read_bytes() for file in sorted(folder.iterdir())}
    try:
        # A file with no description is the plan for a region that did not run.
        return [_read_region(*pair) for pair in contents.items() if len(pair[1]) != _FILE.itemsize]
    except (ValueError, LookupError, TypeError) as error:
        raise PydevmapError(
            "cannot read the program's timings: rebuild it with this version of pydevmap-cc, "
            f"and check that {folder.parent} has room"
        ) from error
