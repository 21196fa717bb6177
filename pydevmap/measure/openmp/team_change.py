"""Measure what it costs this machine's OpenMP runtime to change the size of its team."""

import math
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.processes import run_to_end
from pydevmap.toolchain.wrapper import run_wrapper

_SOURCE = Path(__file__).with_suffix(".c")
_TIMEOUT_SECONDS = 60


@cache
def _measure(counts: tuple[int, ...], team: int) -> list[float]:
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        program, output = Path(folder, "team_change"), Path(folder, "output")
        run_wrapper(["-fdevmap=off", "-O2", "-fopenmp", str(_SOURCE), "-o", str(program)])
        with output.open("wb") as stream:
            command = [str(program), str(team), *map(str, counts)]
            run_to_end(command, {"OMP_DYNAMIC": "false"}, _TIMEOUT_SECONDS, stream)
        return [float(word) for word in output.read_text().split()[-len(counts) :]]


def team_change_seconds(counts: Sequence[int], team: int) -> dict[int, float]:
    """Return the cost a call of each count between 1 and `team`. One thread bypasses the team.

    It is infinite where there is no compiler to measure it with.
    """
    between = tuple(count for count in counts if 1 < count < team)
    try:
        return dict(zip(between, _measure(between, team) if between else (), strict=True))
    except (PydevmapError, ValueError):
        return dict.fromkeys(between, math.inf)
