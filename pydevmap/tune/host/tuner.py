"""The steps of `tune`, and what is undone when one fails."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, KNOBS, Choice
from pydevmap.data.row_kernels import Progress
from pydevmap.data.table import Table, read_table
from pydevmap.data.table_writer import require_writable
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Step
from pydevmap.decisions.pin_file import EarlierPins, changes_the_run
from pydevmap.decisions.pins import holding_pin, pin_for
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.machine import (
    default_thread_counts,
    machine_cells,
    noting_the_load,
    physical_cores,
    usable_cores,
)
from pydevmap.measure.openmp.constructs import SIDES, ConstructTimer
from pydevmap.measure.openmp.instrumented import InstrumentedProgram
from pydevmap.measure.openmp.program import ProgramTimer
from pydevmap.measure.outputs import Comparison
from pydevmap.toolchain.cache import cache_folder
from pydevmap.toolchain.guardian import guarded, tell_guardian
from pydevmap.toolchain.processes import signals_as_interruptions
from pydevmap.tune.host import search
from pydevmap.tune.host.baseline import Baseline
from pydevmap.tune.host.build import Build, SavedBuild
from pydevmap.tune.host.final_race import DEFAULT, RIVAL, TUNED, FinalRace
from pydevmap.tune.host.race import LEAST_ROUNDS
from pydevmap.tune.host.result import Region, Result, RunTimes, regions_by_time
from pydevmap.tune.host.search import Pins
from pydevmap.tune.host.tree import build_folders

Tables = dict[str, Table]

_PLAIN = ("-fdevmap=annotate",)
_MEASURE = ("-fdevmap=measure",)
_MEASURING_ROUNDS = 3
_MOST_SCHEDULES_TRIED = 2
# A region with less of the run's time is not worth a build of its own.
_WORTH_A_BUILD = 0.05
_COARSE_CLOCK = 5
"""Linux's CLOCK_REALTIME_COARSE."""


@dataclass
class Tuner:
    """Builds a program, and keeps the pins that make its whole runs faster than `apply` alone.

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
        # Dependency files name it, so it must outlive a run that is killed.
        name = hashlib.sha256(os.fsencode(self.output.resolve())).hexdigest()[:16]
        self._unchecked = cache_folder() / "unchecked-pins" / f"{name}.json"
        self._build = Build(self.command)
        self._machine = machine_cells()["hardware"]
        self._baselines: list[Baseline] = []
        self._timers: list[ProgramTimer] = []
        self._construct_timers: list[ConstructTimer] = []

    @property
    def _programs(self) -> list[InstrumentedProgram]:
        return [baseline.program for baseline in self._baselines]

    def _prepare(self) -> None:
        with self.stage("Building as it is"):
            self._build.run_first(*_PLAIN)
        with self.stage("Running as it is"):
            self._baselines = [
                Baseline(words, self.comparison, self.compared, self.timeout, self.note)
                for words in self.runs
            ]
        for path in self.compared:
            if not any(path in program.command.files for program in self._programs):
                raise PydevmapError(f"{path}: no run wrote this file, so it cannot be compared")
        with self.stage("Building with timers"):
            self._build.run_instrumented(*_MEASURE)
            for baseline in self._baselines:
                baseline.program.run_unchanged()
                baseline.require_steady()
        if not any(program.timed for program in self._programs):
            raise PydevmapError(self._build.why_no_region_ran())
        for baseline in self._baselines:
            baseline.require_long_enough()
        if self._team == 1 and not any(program.constructs for program in self._programs):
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
        return [threads for threads in counts if threads < self._team] or [1]

    def _measure(self, path: Path) -> Table | None:
        choices: list[Choice] = [*self._fewer, ALL]
        found_unsafe: dict[str, str] = {}
        for baseline in (each for each in self._baselines if each.program.team > 1):
            words = baseline.program.command.words
            timer = ProgramTimer(
                words,
                choices,
                Path(words[0]).name,
                timeout=self.timeout,
                consent=self._consent,
                already_run=baseline.program,
                checks_every_region=True,
                found_unsafe=found_unsafe,
            )
            self._timers.append(timer)
            with self.stage(f"Timing the regions of {baseline.name}") as progress:
                timer.measure(GrowingTable(path, choices), _MEASURING_ROUNDS, progress)
            baseline.require_steady()
        return read_table(path, objective="runtime") if path.exists() else None

    def _measure_constructs(self, path: Path) -> Table | None:
        found_unsafe: dict[str, str] = {}
        for baseline in (each for each in self._baselines if each.program.constructs):
            name = Path(baseline.program.command.words[0]).name
            timer = ConstructTimer(baseline.program, name, self._consent, True, found_unsafe)
            self._construct_timers.append(timer)
            with self.stage(f"Timing the target constructs of {baseline.name}") as progress:
                timer.measure(GrowingTable(path, SIDES), _MEASURING_ROUNDS, progress)
            baseline.require_steady()
        return read_table(path, objective="runtime") if path.exists() else None

    @property
    def _kernels(self) -> list[Kernel]:
        return [each.kernel for program in self._programs for each in program.timed.values()]

    def _regions(self, tables: Tables, pins: Pins) -> list[Region]:
        reasons: dict[str, dict[str, str]] = {"threads": {}, "device": {}}
        for timer in self._timers:
            reasons["threads"] |= timer.left_out() | timer.never_applied()
        for construct_timer in self._construct_timers:
            reasons["device"] |= construct_timer.left_out()
        return regions_by_time(tables.values(), self._programs, pins, self._consent, reasons)

    def _holding_pins(self) -> Pins:
        """Keep the model off what gave other results when it was changed."""
        timers: list[ProgramTimer | ConstructTimer] = [*self._timers, *self._construct_timers]
        unsafe = [
            region.kernel
            for program in self._programs
            for key, region in program.timed.items()
            if region.kernel.needs != "force" and any(key in each.found_unsafe for each in timers)
        ]
        return [*{search.identity(kernel): holding_pin(kernel) for kernel in unsafe}.values()]

    def _choose(self, tables: Tables) -> Pins:
        """Return the changes that do best in the instrumented build."""
        found_unsafe = {
            search.identity(region.kernel)
            for program in self._programs
            for key, region in program.regions.items()
            if any(key in timer.found_unsafe for timer in self._timers)
        }
        sets: list[Pins] = [[]]
        if "threads" in tables:
            sets = search.candidates(tables["threads"], self._consent, found_unsafe)
        if "device" in tables:
            sets = search.with_constructs(sets, tables["device"], self._consent)
        if not any(changes_the_run(pin) for pins in sets for pin in pins):
            return []
        with self.stage("Comparing sets of pins on whole runs") as progress:
            pins = search.fastest(sets, self._programs, self.rounds, progress)
            hottest = [search.identity(region.kernel) for region in self._regions(tables, pins)]
            pins = search.without_harm(pins, hottest, self._programs, self.rounds, progress)
        return [*filter(changes_the_run, pins)]

    def _candidates(self, tables: Tables, held: Pins) -> Iterator[tuple[str, Pins]]:
        """Yield groups of pins to try, each with its description."""
        taken = {*map(search.identity, held)}
        if changes := search.without(self._choose(tables), taken):
            yield "the measured pins", changes
        regions = self._regions(tables, [])
        hot = [r.kernel for r in regions if r.share >= _WORTH_A_BUILD and not r.blocked]
        wanted = {*map(search.identity, hot)} - taken - {*map(search.identity, changes)}
        written = (pin for t in tables.values() for pin in search.as_written(t, self._consent))
        if teams := [pin for pin in written if search.identity(pin) in wanted]:
            yield "the hottest regions as written", teams
        loops = [k for k in hot if k.facts.get("region", {}).get("details", {}).get("schedule")]
        for kernel in loops[:_MOST_SCHEDULES_TRIED]:
            for choice in ("even", "written"):
                pin = pin_for(replace(kernel, kind="schedule"), [Step({}, choice)], force=False)
                yield f"the {choice} schedule for {kernel.id}", [pin]

    def _with_namesakes(self, pins: Pins) -> Pins:
        """A pin also reaches other regions of its id and file, unless they have their own."""
        by_region = {search.identity(pin): pin for pin in pins}
        places = {(pin.id, pin.file, pin.kind) for pin in pins}
        for kernel in self._kernels:
            if kernel.needs != "force" and (kernel.id, kernel.file, kernel.kind) in places:
                choice = KNOBS[kernel.kind].as_written or ALL
                steps = [Step({}, choice, "no pin beat the model")]
                by_region.setdefault(search.identity(kernel), pin_for(kernel, steps, force=False))
        return [*by_region.values()]

    @property
    def _retuned(self) -> list[Kernel]:
        """What ran, once for each kind of earlier pin that gives way."""
        kernels = [kernel for kernel in self._kernels if not self._consent.obstacle(kernel)]
        return [*kernels, *(replace(k, kind="schedule") for k in kernels if not k.dialect)]

    def _build_with(self, name: str, pins: Pins, folder: Path) -> SavedBuild:
        self._unchecked.parent.mkdir(parents=True, exist_ok=True)
        self._earlier.write_with(
            self._with_namesakes(pins),
            self._machine,
            self._unchecked,
            unpinned=self._retuned,
            defers_to_model=True,
        )
        with self.stage(f"Building with {name}"):
            self._build.run("-fdevmap=apply", f"-fdevmap-decisions={self._unchecked}")
        return self._build.save(folder)

    def _race(
        self, tuned: SavedBuild, rival: SavedBuild | None, counts: Sequence[int] = ()
    ) -> FinalRace:
        final = FinalRace(self._baselines, tuned, rival, counts, self.rounds)
        with self.stage("Checking and timing whole runs") as progress:
            final.run(progress)
        if not final.fault and (noise := final.noise):
            self.note(noise)
        return final

    def _settle(self, tables: Tables, held: Pins, folder: Path) -> tuple[Pins, FinalRace]:
        """Return the pins that beat `apply` alone, and the race that gives the figures."""
        # Choosing needs the instrumented build, which the next build replaces.
        candidates = [*self._candidates(tables, held)]
        best = alone = self._build_with("the model alone", held, folder)
        pins: Pins = []
        for name, group in candidates:
            tried = search.joined(pins, group)
            build = self._build_with(name, [*held, *tried], folder)
            if objection := self._race(build, best).objection:
                self.note(f"dropping {name}: {objection}")
            else:
                pins, best = tried, build
        # Fresh runs give the figures, since the best of several races is partly luck.
        final = self._race(best, alone if pins else None, self._fewer)
        if pins and final.objection:
            self.note(f"dropping the best pins: {final.objection}")
            pins, final = [], self._race(alone, None, self._fewer)
        if final.fault:
            raise PydevmapError(
                f"with no measured pin, {final.fault}: check the other pins in {self.output}, "
                "and that the run can be repeated"
            )
        for threads, fault in final.faults.items():
            self.note(f"OMP_NUM_THREADS={threads} is not compared: {fault}")
        return pins, final

    def _result(self, tables: Tables, pins: Pins, final: FinalRace) -> Result:
        race = final.race
        fixed = {n: race.speedup(n, DEFAULT) for n in race.seconds if isinstance(n, int)}
        best = race.fastest([DEFAULT, *fixed])
        runs = [
            RunTimes(
                baseline.name,
                race.median_seconds(DEFAULT, number),
                race.median_seconds(TUNED, number),
                race.speedup(TUNED, DEFAULT, number),
            )
            for number, baseline in enumerate(self._baselines)
        ]
        return Result(
            pins=self.output,
            flags=self._apply,
            machine=self._machine,
            team=self._team,
            choices=tables["threads"].choices if "threads" in tables else (),
            rounds=min(len(race.seconds[TUNED]), len(race.seconds[DEFAULT])),
            speedup=race.speedup(TUNED, DEFAULT),
            over_apply=race.speedup(TUNED, RIVAL) if pins else None,
            runs=runs,
            fixed=fixed,
            untimed=[count for count in self._fewer if count not in fixed],
            best_fixed=best if isinstance(best, int) else self._team,
            over_best_fixed=race.speedup(TUNED, best),
            regions=self._regions(tables, pins),
        )

    def _undo(self, may_rebuild: bool) -> None:
        if self._build.flags in ((), _PLAIN):
            if self._earlier.content:
                # The user's own build may apply them.
                self._build.mark_stale()
            return
        is_restored = False
        try:
            if may_rebuild:
                with self.stage("Restoring the plain build"):
                    self._build.restore(*([] if self._earlier.content else _PLAIN))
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

    @contextmanager
    def _undoing_on_failure(self) -> Iterator[None]:
        folders = build_folders(self.command)
        with guarded(folders, "pydevmap.tune.host.recovery"), signals_as_interruptions():
            # A file's date comes from a clock that lags by up to a tick.
            tell_guardian({"command": self.command, "start": time.clock_gettime_ns(_COARSE_CLOCK)})
            try:
                yield
            except BaseException as error:
                self._undo(may_rebuild=isinstance(error, Exception))
                raise

    def tune(self) -> Result:
        """Leave the tree built with the pins. The pin file changes only once they are checked."""
        with self._undoing_on_failure(), tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            self._prepare()
            with noting_the_load(self.note):
                measured = (
                    self._measure(Path(folder, "regions.csv")),
                    self._measure_constructs(Path(folder, "constructs.csv")),
                )
                for name in self.consent.unmatched(self._kernels):
                    self.note(f"--force {name} names no region that ran")
                tables: Tables = {table.kind: table for table in measured if table}
                held = self._holding_pins()
                pins, final = self._settle(tables, held, Path(folder))
            result = self._result(tables, pins, final)
            self._earlier.update(
                self._with_namesakes([*held, *pins]),
                self._machine,
                self.note,
                unpinned=self._retuned,
                defers_to_model=True,
            )
            with self.stage(f"Building with {self.output}"):
                self._build.run(*self._apply)
        for path in self._build.instrumented_files():
            self.note(f"{os.path.relpath(path)} is still instrumented: the build did not remake it")
        return result
