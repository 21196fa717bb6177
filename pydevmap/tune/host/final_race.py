"""Check a build with pins, and time it against another build, the default and fixed counts.

The builds are swapped between runs. With PYDEVMAP=off either runs the program's own teams.
"""

import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from pydevmap.data.row_kernels import Progress
from pydevmap.errors import PydevmapError
from pydevmap.measure.openmp.region_counts import FOLDER_VARIABLE
from pydevmap.tune.host.baseline import Baseline
from pydevmap.tune.host.build import SavedBuild
from pydevmap.tune.host.race import Race

TUNED, RIVAL, DEFAULT = "tuned", "rival", "default"

_ON, _OFF = {"PYDEVMAP": "on"}, {"PYDEVMAP": "off"}
_HARMLESS = 0.98
# Two builds of one program differ this much by their layout alone.
_WORTH_A_PIN = 1.02


class FinalRace:
    """The variants are TUNED, RIVAL if there is one and, given `counts`, those and DEFAULT.

    Attributes:
        faults: for each variant that gave a wrong result or hung, what happened.
    """

    def __init__(
        self,
        baselines: Sequence[Baseline],
        tuned: SavedBuild,
        rival: SavedBuild | None,
        counts: Sequence[int],
        rounds: int,
    ) -> None:
        self._baselines, self._tuned, self._rival = baselines, tuned, rival
        self._to_beat = RIVAL if rival else DEFAULT
        self.faults: dict[str | int, str] = {}
        settings: dict[str | int, Mapping[str, str]] = {TUNED: _ON}
        if rival:
            settings[RIVAL] = _ON
        if counts or not rival:
            settings[DEFAULT] = _OFF
        settings |= {count: {**_OFF, "OMP_NUM_THREADS": str(count)} for count in counts}
        variants = {name: partial(self._time, name, each) for name, each in settings.items()}
        self.race = Race(variants, rounds)

    def _time(self, name: str | int, variables: Mapping[str, str]) -> list[float] | None:
        if self._rival:
            (self._rival if name == RIVAL else self._tuned).install()
        times = []
        for baseline in self._baselines:
            seconds, fault = baseline.checked_run(variables)
            if fault:
                self.faults[name] = fault
                return None
            times.append(seconds)
        return times

    def run(self, progress: Progress = None) -> None:
        """Leave the tuned build in place."""
        self._tuned.install()
        with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            self._time(TUNED, {**_ON, FOLDER_VARIABLE: folder})
            if any(Path(folder).iterdir()):
                raise PydevmapError(
                    "the build did not remake the instrumented program: run tune above the "
                    "build's outputs, or make the command rebuild, as in 'make clean all'"
                )
        if not self.fault:
            self.race.run(progress, (TUNED, self._to_beat), kept=[DEFAULT])
        self._tuned.install()
        if self.faults and not self.fault:
            # A wrong result must not be the last that was written.
            self._time(TUNED, _ON)

    @property
    def fault(self) -> str | None:
        return self.faults.get(TUNED) or self.faults.get(RIVAL) or self.faults.get(DEFAULT)

    @property
    def noise(self) -> str | None:
        speedup = self.race.speedup(TUNED, self._to_beat)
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
            if (own := self.race.speedup(TUNED, self._to_beat, number)).high < _HARMLESS:
                return f"they gave {own} for {baseline.name}"
        speedup = self.race.speedup(TUNED, self._to_beat)
        is_gain = speedup.low > 1 and speedup.value >= _WORTH_A_PIN
        return None if is_gain else f"they gave {speedup}, which is no sure gain"
