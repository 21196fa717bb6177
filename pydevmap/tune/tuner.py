"""The steps of `tune`, and what is undone when one fails."""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.data.knobs import ALL, Choice
from pydevmap.data.row_kernels import Progress
from pydevmap.data.table import Table, read_table
from pydevmap.data.table_writer import require_writable
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.pin_file import EarlierPins, lowers_a_team, write_pins
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.machine import (
    default_thread_counts,
    machine_cells,
    noting_the_load,
    physical_cores,
    usable_cores,
)
from pydevmap.measure.openmp.instrumented import InstrumentedProgram
from pydevmap.measure.openmp.program import ProgramTimer
from pydevmap.measure.openmp.region_counts import FOLDER_VARIABLE
from pydevmap.measure.outputs import STDOUT, CheckedCommand, Comparison, Outcome
from pydevmap.toolchain.processes import signals_as_interruptions
from pydevmap.tune import search
from pydevmap.tune.build import Build
from pydevmap.tune.race import LEAST_ROUNDS, Race
from pydevmap.tune.result import Region, Result, RunTimes, regions_by_time
from pydevmap.tune.search import Pins
from pydevmap.tune.tree import changed_since, files_below

_PLAIN = ("-fdevmap=annotate",)
# Asking for remarks makes clang track source lines, with no change to the code.
_MEASURE = ("-fdevmap=measure", "-Rpass-analysis=pydevmap")
_TUNED, _DEFAULT = "tuned", "default"

_SHORTEST_SECONDS = 0.01
_MEASURING_ROUNDS = 3
_MOST_FILES_COMPARED = 100
_WIDEST_INTERVAL = 1.3
_HARMLESS = 0.98
_CANNOT_RUN = (126, 127)


def _shown(words: Sequence[str]) -> str:
    return words[2] if list(words[:2]) == ["sh", "-c"] and len(words) == 3 else shlex.join(words)


@dataclass
class Tuner:
    """Builds a program, and pins the thread counts that make its whole runs faster.

    Attributes:
        command: a shell command that builds with $CC, $CXX and $FC.
        runs: the commands that stand for the program's use.
        output: the pin file. Entries for other regions and kernels stay.
        counts: those to try below the program's own team; by default, as `measure` chooses.
        compared: files that the runs write outside the current folder.
        stage: announces a step, and gives its progress callback.
    """

    command: str
    runs: Sequence[Sequence[str]]
    output: Path
    counts: Sequence[int] | None = None
    rounds: int = LEAST_ROUNDS
    timeout: float | None = None
    consent: Consent = field(default_factory=Consent)
    comparison: Comparison = field(default_factory=Comparison)
    compared: Sequence[Path] = ()
    note: Callable[[str], None] = lambda message: None
    stage: Callable[[str], AbstractContextManager[Progress]] = lambda name: nullcontext()

    def __post_init__(self) -> None:
        require_writable(self.output)
        if self.output.exists() and not self.output.is_file():
            raise PydevmapError(f"{self.output}: a pin file must be a regular file")
        self._earlier = EarlierPins(self.output)
        self._consent = replace(self.consent, forced=[*self.consent.forced, *self._earlier.forced])
        self._apply = ("-fdevmap=apply", f"-fdevmap-decisions={self.output.absolute()}")
        self._backup = self.output.with_name(f"{self.output.name}.old")
        self._build = Build(self.command)
        self._machine = machine_cells()["hardware"]
        self._programs: list[InstrumentedProgram] = []
        self._timers: list[ProgramTimer] = []
        self._has_written = False

    def _plain_run(self, command: CheckedCommand, variables: Mapping[str, str]) -> Outcome:
        outcome = command.run(variables, self.timeout)
        status, shown = outcome.ending.status, _shown(command.words)
        if status is None or status < 0 or status in _CANNOT_RUN:
            raise PydevmapError(f"{shown}: {outcome.ending.account}, with no team changed")
        if command.expected and status != command.expected.ending.status:
            raise PydevmapError(
                f"{shown}: the exit status differs between plain runs "
                f"({command.expected.ending.status}, then {status}): give a repeatable run"
            )
        return outcome

    def _require_steady(self, command: CheckedCommand) -> None:
        for name in (STDOUT, *map(str, self.compared)):
            if difference := command.unsteady.get(name):
                raise PydevmapError(
                    f"{_shown(command.words)}: the output differs between plain runs, so a wrong "
                    f"result would go unseen: {difference}; {difference.remedy}, or fix any seed"
                )

    def _learn_plain_run(self, words: Sequence[str]) -> tuple[InstrumentedProgram, float]:
        """Return the program with the results that it must give, and its shortest time."""
        command = CheckedCommand(words, self.comparison)
        before = files_below([Path()])
        seconds = [self._plain_run(command, {}).ending.seconds]
        written = changed_since(before, [Path()])[:_MOST_FILES_COMPARED]
        command.files = list(dict.fromkeys([*self.compared, *written]))
        for _ in range(2):
            command.learn(outcome := self._plain_run(command, {}))
            seconds.append(outcome.ending.seconds)
        self._require_steady(command)
        for name in command.unsteady:
            self.note(f"{name} differs between plain runs, and is not compared where it does")
        if status := outcome.ending.status:
            self.note(f"{_shown(words)} {outcome.ending.account}; a tuned run must do the same")
        return InstrumentedProgram(command, {}, self.timeout, [status or 0]), min(seconds)

    def _prepare(self) -> None:
        with self.stage("Building as it is"):
            self._build.run_first(*_PLAIN)
        with self.stage("Running as it is"):
            learnt = [self._learn_plain_run(words) for words in self.runs]
        for path in self.compared:
            if not path.is_file():
                raise PydevmapError(f"{path}: no run wrote this file, so it cannot be compared")
        self._programs = [program for program, _ in learnt]
        with self.stage("Building with timers"):
            self._build.run(*_MEASURE)
            for program in self._programs:
                program.run_unchanged()
                self._require_steady(program.command)
        if not any(program.regions for program in self._programs):
            raise PydevmapError(self._build.why_no_region_ran())
        for program, seconds in learnt:
            if seconds < _SHORTEST_SECONDS:
                raise PydevmapError(
                    f"{_shown(program.command.words)}: too short to time: it took "
                    f"{seconds * 1e3:.1f} ms; give it a larger input, or repeat its work, "
                    f"so that it takes {_SHORTEST_SECONDS * 1e3:.0f} ms at the very least"
                )
        if self._team == 1:
            raise PydevmapError(
                "every region ran on one thread, so there is nothing to choose: check "
                "OMP_NUM_THREADS, OMP_THREAD_LIMIT and the program's own settings"
            )

    @property
    def _team(self) -> int:
        return max(program.team for program in self._programs)

    @property
    def _fewer(self) -> list[int]:
        counts = self.counts or default_thread_counts(usable_cores(), physical_cores())
        return [count for count in counts if count < self._team] or [1]

    def _measure(self, path: Path) -> Table | None:
        choices: list[Choice] = [*self._fewer, ALL]
        spoilers: dict[str, str] = {}
        for program in filter(lambda program: program.regions, self._programs):
            words = program.command.words
            timer = ProgramTimer(
                words,
                choices,
                Path(words[0]).name,
                timeout=self.timeout,
                consent=self._consent,
                subject=program,
                checks_every_region=True,
                spoilers=spoilers,
            )
            self._timers.append(timer)
            with self.stage(f"Timing the regions of {_shown(words)}") as progress:
                timer.measure(GrowingTable(path, choices), _MEASURING_ROUNDS, progress)
            self._require_steady(program.command)
        for name in self.consent.unmatched(k for timer in self._timers for k in timer.kernels):
            self.note(f"--force {name} names no region that ran")
        return read_table(path, objective="runtime") if path.exists() else None

    def _regions(self, table: Table | None, pins: Pins) -> list[Region]:
        reasons: dict[str, str] = {}
        for timer in self._timers:
            reasons |= timer.left_out() | timer.never_applied()
        return regions_by_time(table, self._programs, pins, self._consent, reasons)

    def _choose(self, table: Table) -> tuple[Pins, bool]:
        """Return the best pins, and whether there was anything to choose."""
        spoilers = {
            search.identity(region.kernel)
            for program in self._programs
            for key, region in program.regions.items()
            if key in self._timers[0].spoilers
        }
        sets = search.candidates(table, self._consent, spoilers)
        if not any(lowers_a_team(pin) for pins in sets for pin in pins):
            return sets[0], False
        with self.stage("Comparing sets of pins on whole runs") as progress:
            pins = search.fastest(sets, self._programs, self.rounds, progress)
            hottest = [search.identity(region.kernel) for region in self._regions(table, pins)]
            return search.without_harm(pins, hottest, self._programs, self.rounds, progress), True

    def _write(self, pins: Pins) -> None:
        """The build that is checked reads the very file that the user's builds will."""
        if self._earlier.content and not self._has_written:
            write_atomically(self._backup, self._earlier.content)
        self._has_written = True
        write_pins(self.output, pins, self._machine, self._earlier.split(pins, self._machine)[0])

    def _time(
        self, name: str | int, variables: Mapping[str, str], faults: dict[str | int, str]
    ) -> list[float] | None:
        seconds = []
        for program in self._programs:
            command = program.command
            outcome = command.run(variables, program.patience)
            if command.fault(outcome):
                command.learn(self._plain_run(command, {"PYDEVMAP": "off"}))
                self._require_steady(command)
            if fault := command.fault(outcome):
                faults[name] = fault
                return None
            seconds.append(outcome.ending.seconds)
        return seconds

    def _check(self, pins: Pins) -> tuple[Race[str | int], dict[str | int, str]]:
        """Build with `pins`. Return the times of that build's variants, and the faults of any."""
        self._write(pins)
        with self.stage("Building with the pins"):
            self._build.run(*self._apply)
        faults: dict[str | int, str] = {}
        with self.stage("Checking and timing whole runs") as progress:
            with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
                self._time(_TUNED, {"PYDEVMAP": "on", FOLDER_VARIABLE: folder}, faults)
                if any(Path(folder).iterdir()):
                    raise PydevmapError(
                        "the build did not remake the instrumented program: run tune above the "
                        "build's outputs, or make the command rebuild, as in 'make clean all'"
                    )
            off = {"PYDEVMAP": "off"}
            settings: dict[str | int, Mapping[str, str]] = {
                _TUNED: {"PYDEVMAP": "on"},
                _DEFAULT: off,
                **{count: {**off, "OMP_NUM_THREADS": str(count)} for count in self._fewer},
            }
            variants = {n: partial(self._time, n, each, faults) for n, each in settings.items()}
            race = Race(variants, self.rounds)
            if not faults:
                race.run(progress, (_TUNED, _DEFAULT))
            if faults.keys() - {_TUNED, _DEFAULT}:
                # Its files must not be the last that were written.
                self._time(_TUNED, settings[_TUNED], faults)
        return race, faults

    def _objection(self, race: Race[str | int], had_choice: bool) -> str | None:
        """Return why the tuned build is no gain."""
        speedup = race.speedup(_TUNED, _DEFAULT)
        if speedup.low <= 1 <= speedup.high and speedup.high / speedup.low > _WIDEST_INTERVAL:
            noise = (
                f"the runs are too noisy to time: the speed-up is anywhere in {speedup}; use an "
                "idle machine, a longer run, OMP_PROC_BIND=spread or more --repeats"
            )
            if had_choice:
                raise PydevmapError(noise)
            self.note(noise)
        for number, words in enumerate(self.runs):
            if (own := race.speedup(_TUNED, _DEFAULT, number)).high < _HARMLESS:
                return f"they gave {own} for {_shown(words)}"
        return None if speedup.low > 1 else f"they gave {speedup}, which is no sure gain"

    def _settle(self, pins: Pins, had_choice: bool) -> tuple[Pins, Race[str | int]]:
        race, faults = self._check(pins)
        fault = faults.get(_TUNED) or faults.get(_DEFAULT)
        objection = fault or self._objection(race, had_choice)
        if objection and any(map(lowers_a_team, pins)):
            self.note(f"dropping the best pins: {objection}")
            return self._settle(search.unchanged(pins), had_choice=False)
        if fault:
            raise PydevmapError(
                f"with no measured pin, {fault}: check the other pins in {self.output}, "
                "and that the run can be repeated"
            )
        for count, wrong in faults.items():
            self.note(f"OMP_NUM_THREADS={count} is not compared: {wrong}")
        return pins, race

    def _result(self, table: Table | None, pins: Pins, race: Race[str | int]) -> Result:
        fixed = {n: race.speedup(n, _DEFAULT) for n in race.seconds if isinstance(n, int)}
        best = race.fastest([_DEFAULT, *fixed])
        runs = [
            RunTimes(
                _shown(words),
                race.median_seconds(_DEFAULT, number),
                race.median_seconds(_TUNED, number),
                race.speedup(_TUNED, _DEFAULT, number),
            )
            for number, words in enumerate(self.runs)
        ]
        return Result(
            pins=self.output,
            flags=self._apply,
            machine=self._machine,
            team=self._team,
            choices=table.choices if table else (),
            rounds=len(race.seconds[_TUNED]),
            speedup=race.speedup(_TUNED, _DEFAULT),
            runs=runs,
            fixed=fixed,
            best_fixed=best if isinstance(best, int) else self._team,
            over_best_fixed=race.speedup(_TUNED, best),
            regions=self._regions(table, pins),
        )

    def _undo(self, may_rebuild: bool) -> None:
        if self._has_written and self._earlier.content is not None:
            write_atomically(self.output, self._earlier.content)
            self._backup.unlink(missing_ok=True)
        elif self._has_written:
            # Until the next build, dependency files name it.
            write_pins(self.output, [], None)
        if self._build.flags in ((), _PLAIN):
            return
        is_restored = False
        try:
            if may_rebuild:
                with self.stage("Restoring the plain build"):
                    self._build.run(*([] if self._earlier.content else _PLAIN))
                is_restored = not self._build.instrumented_files() and bool(self._build.remade)
        except PydevmapError:
            pass
        finally:
            if not is_restored:
                self._build.mark_stale()
                self.note(
                    "the tree may still be instrumented, or built with unchecked pins: run your "
                    "build again, which remakes those files below this folder"
                )
            elif self._has_written and self._earlier.content is None:
                self.output.unlink()

    @contextmanager
    def _undoing_on_failure(self) -> Iterator[None]:
        with signals_as_interruptions():
            try:
                yield
            except BaseException as error:
                self._undo(may_rebuild=isinstance(error, Exception))
                raise

    def tune(self) -> Result:
        """Leave the tree built with the pins. After an error the pin file is as it was."""
        with self._undoing_on_failure(), tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            self._prepare()
            with noting_the_load(self.note):
                table = self._measure(Path(folder, "regions.csv"))
                pins, had_choice = self._choose(table) if table else ([], False)
                pins, race = self._settle(pins, had_choice)
            result = self._result(table, pins, race)
        if replaced := len(self._earlier.split(pins, self._machine)[1]):
            self.note(f"{replaced} of your pins gave way to measured ones; see {self._backup}")
        elif self._earlier.content:
            self._backup.unlink(missing_ok=True)
        for path in self._build.instrumented_files():
            self.note(f"{os.path.relpath(path)} is still instrumented: the build did not remake it")
        return result
