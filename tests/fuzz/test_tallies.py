"""A measured program may die, fill the disk or write over its tallies."""

import json
import struct
from dataclasses import asdict
from pathlib import Path

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from pydevmap import PydevmapError, _core
from pydevmap.data.kernel import Kernel
from pydevmap.measure.opencl import journal
from pydevmap.measure.openmp.region_counts import read_region_counts

from .mutation import cases, damaged, mutated

JOURNAL = {
    "devices": b"2 A CPU\x004 A GPU\0",
    "texts": b"kernel void k() {}\0-w\0/home\0k\0",
    "tallies": struct.pack("=20Q", 4, 1, 2, 3, 1, 64, 1, 1, 0, 0, 0, 9, 3, 0, 192, 9, 3, 5, 8, 2),
}
DESCRIPTION = {
    "format": _core.TALLY_LAYOUT["format"],
    "kind": "threads",
    "kernel": asdict(Kernel("a.c:f#0", "threads", "f", "a.c", 3, "0f", [], {}, {}, [])),
    "source": "a.c",
    **{"has_iterations": True, "has_demand": False, "by_demand": False},
}
COUNTERS = st.lists(st.sampled_from([0, 1, 31, 2**63, 2**64 - 1]), min_size=7, max_size=7)


@cases(50)
@given(st.one_of([damaged(c).map(lambda c, name=name: {name: c}) for name, c in JOURNAL.items()]))
@example({})
@example({"texts": b""})
def test_journals(changed):
    try:
        with journal.keeping_journal() as kept:
            (folder := Path(kept.variables["PYDEVMAP_LAYER_FOLDER"], "process")).mkdir()
            for name, content in (JOURNAL | changed).items():
                (folder / name).write_bytes(content)
    except PydevmapError as error:
        assert changed and "timings" in str(error)
        return
    for key, tally in kept.tallies.items():
        assert 1 <= len(key.local) == len(tally.ranges) <= 3
        assert not tally.firsts or tally.kernel_seconds > 0
    assert changed or [(k.name, t.launches) for k, t in kept.tallies.items()] == [("k", 3)]


@cases(40)
@given(st.just(DESCRIPTION) | mutated(DESCRIPTION), COUNTERS, COUNTERS, st.none() | st.integers())
@example(DESCRIPTION, [2**63] * 7, [2**63] * 7, None)
def test_region_tallies(tmp_path, description, warm, first, length):
    tallies = np.zeros((), _core.TALLY_LAYOUT["file"])
    tallies["warm"][5], tallies["first"][5] = tuple(warm), tuple(first)
    (tmp_path / "key").write_bytes((tallies.tobytes() + json.dumps(description).encode())[:length])
    try:
        regions = read_region_counts(tmp_path)
    except PydevmapError as error:
        assert "timings" in str(error)
        return
    for region in regions:
        assert sum(tally.calls for tally in region.tallies.values()) == warm[0] + first[0]
