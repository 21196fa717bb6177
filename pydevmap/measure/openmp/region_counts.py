"""Read the files that a program built with -fdevmap=measure leaves (see csrc/runtime)."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pydevmap import _core
from pydevmap.data.kernel import Kernel
from pydevmap.errors import PydevmapError

_LAYOUT = _core.TALLY_LAYOUT
FOLDER_VARIABLE: str = _LAYOUT["variable"]
_FORMAT, _BUCKETS = _LAYOUT["format"], _LAYOUT["buckets"]
_TALLY: np.dtype[np.void] = np.dtype(_LAYOUT["tally"])
_UNKNOWN_BUCKET, _CALLS_A_SAMPLE = _LAYOUT["unknown_bucket"], _LAYOUT["calls_a_sample"]


@dataclass(frozen=True)
class Tally:
    """The calls of one region at about one trip count, in one run. The rest are means a call."""

    calls: int
    seconds: float
    iterations: int | None
    thread_limit: float


@dataclass(frozen=True)
class RegionCounts:
    """`key` is the same in each run of one build. `tallies` go by trip-count bucket.

    `keeps_count` is the reason, if any, why a build never changes the region's thread count.
    """

    key: str
    kernel: Kernel
    source: Path
    keeps_count: str
    tallies: dict[int, Tally]


def _read_region(file: Path) -> RegionCounts:
    content = file.read_bytes()
    both = np.frombuffer(content, _TALLY, 2 * _BUCKETS)
    warm, first = both[:_BUCKETS], both[_BUCKETS:]
    description = json.loads(content[warm.nbytes + first.nbytes :])
    if description["format"] != _FORMAT:
        raise ValueError(file)
    # A region's first call may pay for starting threads, so it counts only if there is no other.
    sums = first.copy()
    np.copyto(sums, warm, where=warm["calls"] > 0)
    tallies = {}
    for bucket in np.flatnonzero(sums["calls"]).tolist():
        calls, nanoseconds, iterations, threads = sums[bucket].tolist()
        samples = math.ceil(calls / _CALLS_A_SAMPLE)
        tallies[bucket] = Tally(
            calls=int(warm["calls"][bucket] + first["calls"][bucket]),
            seconds=max(nanoseconds, 1) / calls / 1e9,
            iterations=None if bucket == _UNKNOWN_BUCKET else round(iterations / samples),
            thread_limit=threads / samples,
        )
    kernel = Kernel(kind="threads", **description["kernel"])
    source = Path(description["source"])
    return RegionCounts(file.name, kernel, source, description["keeps_count"], tallies)


def read_region_counts(folder: Path) -> list[RegionCounts]:
    try:
        return [_read_region(file) for file in sorted(folder.iterdir())]
    except (ValueError, LookupError, TypeError) as error:
        raise PydevmapError(
            "cannot read the program's timings: rebuild it with this version of pydevmap-cc, "
            f"and check that {folder.parent} has room"
        ) from error
