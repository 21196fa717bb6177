"""Learn the results that a run must give, and refuse one that cannot be checked or timed."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.measure.openmp.instrumented import InstrumentedProgram
from pydevmap.measure.outputs import STDOUT, CheckedCommand, Comparison, Outcome
from pydevmap.tune.host.tree import changed_since, files_below

_SHORTEST_SECONDS = 0.01
_CANNOT_RUN = (126, 127)


def _date(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


class Baseline:
    """One of the user's runs. Creating it runs the plain build three times.

    The output, the files `compared` and the exit status must be the same each time. Other files
    that the run writes below the current folder are compared as far as they stay the same.
    """

    def __init__(
        self,
        words: Sequence[str],
        comparison: Comparison,
        compared: Sequence[Path],
        timeout: float | None,
        note: Callable[[str], None],
    ) -> None:
        is_shell = len(words) == 3 and list(words[:2]) == ["sh", "-c"]
        self.name = words[2] if is_shell else shlex.join(words)
        self._command = CheckedCommand(words, comparison)
        self._timeout = timeout

        before, dates = files_below([Path()]), {path: _date(path) for path in compared}
        endings = [self._run({}).ending]
        written = changed_since(before, [Path()])
        compared = [path for path, date in dates.items() if _date(path) != date]
        self._required = [STDOUT, *map(str, compared)]
        self._command.files = list(dict.fromkeys([*compared, *written]))
        endings += [self._learn({}).ending for _ in range(2)]
        self._seconds = min(ending.seconds for ending in endings)
        for name in self._command.unsteady:
            note(f"{name} differs between plain runs, and is not compared where it does")
        if status := endings[-1].status:
            note(f"{self.name} {endings[-1].account}; a tuned run must do the same")
        self.program = InstrumentedProgram(self._command, {}, timeout, [status or 0])

    def _run(self, variables: Mapping[str, str]) -> Outcome:
        outcome, expected = self._command.run(variables, self._timeout), self._command.expected
        status = outcome.ending.status
        if status is None or status < 0 or status in _CANNOT_RUN:
            raise PydevmapError(f"{self.name}: {outcome.ending.account}, with no team changed")
        if expected and status != expected.ending.status:
            raise PydevmapError(
                f"{self.name}: the exit status differs between plain runs "
                f"({expected.ending.status}, then {status}): give a run that can be repeated"
            )
        return outcome

    def _learn(self, variables: Mapping[str, str]) -> Outcome:
        self._command.learn(outcome := self._run(variables))
        self.require_steady()
        return outcome

    def require_steady(self) -> None:
        for name in self._required:
            if difference := self._command.unsteady.get(name):
                raise PydevmapError(
                    f"{self.name}: the output differs between plain runs, so a wrong result would "
                    f"go unseen: {difference}; {difference.remedy}, or fix any random seed"
                )

    def require_long_enough(self) -> None:
        if self._seconds < _SHORTEST_SECONDS:
            raise PydevmapError(
                f"{self.name}: too short to time: it took {self._seconds * 1e3:.1f} ms; give it a "
                f"larger input or repeat its work, to take well over {_SHORTEST_SECONDS * 1e3:g} ms"
            )

    def checked_run(self, variables: Mapping[str, str]) -> tuple[float, str | None]:
        """Run a build with pins. Return its seconds, and how its results are wrong, if they are."""
        outcome = self._command.run(variables, self.program.patience)
        if self._command.fault(outcome):
            # The program may differ from itself.
            self._learn({"PYDEVMAP": "off"})
        return outcome.ending.seconds, self._command.fault(outcome)
