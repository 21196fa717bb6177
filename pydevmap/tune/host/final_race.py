"""Check a build with pins, and time it against the default and each fixed count.

With PYDEVMAP=off the same program runs its own teams, so the variants can take turns.
"""

import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from pydevmap.data.row_kernels import Progress
from pydevmap.errors import PydevmapError
from pydevmap.measure.openmp.region_counts import FOLDER_VARIABLE
from pydevmap.tune.host.baseline import Baseline
from pydevmap.tune.host.race import Race

TUNED, DEFAULT = "tuned", "default"

_ON, _OFF = {"PYDEVMAP": "on"}, {"PYDEVMAP": "off"}
_HARMLESS = 0.98


class FinalRace:
    """The variants are TUNED, DEFAULT and the fixed counts.

    Attributes:
        faults: for each variant that gave a wrong result or hung, what happened.
    """

    def __init__(self, baselines: Sequence[Baseline], counts: Sequence[int], rounds: int) -> None:
        self._baselines = baselines
        self.faults: dict[str | int, str] = {}
        settings: dict[str | int, Mapping[str, str]] = {TUNED: _ON, DEFAULT: _OFF}
        settings |= {count: {**_OFF, "OMP_NUM_THREADS": str(count)} for count in counts}
        variants = {name: partial(self._time, name, each) for name, each in settings.items()}
        self.race = Race(variants, rounds)

    def _time(self, name: str | int, variables: Mapping[str, str]) -> list[float] | None:
        times = []
        for baseline in self._baselines:
            seconds, fault = baseline.checked_run(variables)
            if fault:
                self.faults[name] = fault
                return None
            times.append(seconds)
        return times

    def run(self, progress: Progress = None) -> None:
        with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            self._time(TUNED, {**_ON, FOLDER_VARIABLE: folder})
            if any(Path(folder).iterdir()):
                raise PydevmapError(
                    "the build did not remake the instrumented program: run tune above the "
                    "build's outputs, or make the command rebuild, as in 'make clean all'"
                )
        if not self.fault:
            self.race.run(progress, (TUNED, DEFAULT))
        if self.faults and not self.fault:
            # A wrong result must not be the last that was written.
            self._time(TUNED, _ON)

    @property
    def fault(self) -> str | None:
        return self.faults.get(TUNED) or self.faults.get(DEFAULT)

    @property
    def noise(self) -> str | None:
        speedup = self.race.speedup(TUNED, DEFAULT)
        if not speedup.is_vague:
            return None
        return (
            f"the runs are too noisy to time: the speed-up is {speedup}; use an idle machine, "
            "a longer run, OMP_PROC_BIND=spread or more --repeats"
        )

    @property
    def objection(self) -> str | None:
        """Say why the pins are not worth keeping, if they are not."""
        if self.fault:
            return self.fault
        for number, baseline in enumerate(self._baselines):
            if (own := self.race.speedup(TUNED, DEFAULT, number)).high < _HARMLESS:
                return f"they gave {own} for {baseline.name}"
        speedup = self.race.speedup(TUNED, DEFAULT)
        return None if speedup.low > 1 else f"they gave {speedup}, which is no sure gain"
