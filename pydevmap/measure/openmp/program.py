"""Time the OpenMP regions of an instrumented program at each thread count."""

import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, Choice
from pydevmap.data.row_kernels import Progress
from pydevmap.decisions.consent import Consent
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable, Row, measured_row
from pydevmap.measure.machine import machine_cells
from pydevmap.measure.openmp.instrumented import InstrumentedProgram, Run
from pydevmap.measure.openmp.rapl import EnergyMeter
from pydevmap.measure.openmp.region_counts import RegionCounts, Tally
from pydevmap.measure.openmp.team_change import team_change_seconds
from pydevmap.measure.outputs import CheckedCommand, Comparison
from pydevmap.measure.timings import REPEATS, interleaved, rounded, timing_cells

NO_REGION = "ran no instrumented OpenMP region: build it with pydevmap-cc -fopenmp -fdevmap=measure"
_UNCHANGED = "it kept its threads; pydevmap report on the program may say why"


@dataclass
class _Series:
    """One region at one size: for each thread count, a tally and the mean power of each run."""

    region: RegionCounts
    tally: Tally
    runs: defaultdict[Choice, list[tuple[Tally, float]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def team(self, count: Choice) -> int:
        return round(median(tally.thread_limit for tally, _ in self.runs[count]))


@dataclass
class ProgramTimer:
    """Runs `command` with its regions at each of `counts`, and gathers their times.

    The program always believes that it has the last count, so it takes the same path in each run.
    Regions that the compiler has refused keep their threads, unless the user forces them.

    Attributes:
        already_run: the program, if the caller has made its first run.
        checks_every_region: a region whose fewer threads change the output keeps them all.
        found_unsafe: by key, how a run went wrong when that region had fewer threads.
    """

    command: Sequence[str]
    counts: Sequence[Choice]
    program: str
    meter: EnergyMeter | None = None
    timeout: float | None = None
    consent: Consent = field(default_factory=Consent)
    comparison: Comparison = field(default_factory=Comparison)
    statuses: Container[int] = (0,)
    already_run: InstrumentedProgram | None = None
    checks_every_region: bool = False
    found_unsafe: dict[str, str] = field(default_factory=dict)
    _series: dict[tuple[str, int], _Series] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        variables = {"OMP_NUM_THREADS": str(self.counts[-1]), "OMP_DYNAMIC": "false"}
        self.instrumented = self.already_run or InstrumentedProgram(
            CheckedCommand(self.command, self.comparison),
            {} if self.counts[-1] == ALL else variables,
            self.timeout,
            self.statuses,
            self.meter,
        )
        self.instrumented.consent = self.consent

    @property
    def kernels(self) -> list[Kernel]:
        return [region.kernel for region in self.instrumented.timed.values()]

    def warm_up(self, variables: Mapping[str, str]) -> bool:
        """Run once, with more environment variables. True if instrumented code ran."""
        usual = self.instrumented.variables
        self.instrumented.variables = {**usual, **variables}
        try:
            return bool(self.instrumented.run_unchanged().regions)
        finally:
            self.instrumented.variables = usual

    def obstacle(self, region: RegionCounts) -> str | None:
        """Return why the region is timed only with its own team, if it is."""
        if region.key in self.found_unsafe:
            return f"with fewer threads, {self.found_unsafe[region.key]}"
        return self.consent.obstacle(region.kernel)

    def _run(self, count: Choice) -> Run | None:
        """Return None if the run has shown that more regions must keep their team."""
        instrumented = self.instrumented
        if not isinstance(count, int):
            return instrumented.run_unchanged()
        plan = {
            key: count for key, region in instrumented.regions.items() if not self.obstacle(region)
        }
        suspects = [*plan] if self.checks_every_region else []
        is_shown = not any(self.consent.forces(instrumented.regions[key].kernel) for key in plan)
        run = instrumented.run(plan, self.timeout if is_shown else instrumented.patience)
        went_wrong = suspects and instrumented.command.fault(run.outcome)
        if went_wrong and (culprits := instrumented.culprits(plan, suspects, run.outcome)):
            self.found_unsafe |= culprits
            return None
        try:
            return instrumented.require_success(run)
        except PydevmapError as error:
            raise PydevmapError(f"{error} (on {count} thread{'s' * (count > 1)})") from error

    def _record(self, count: Choice) -> bool:
        if not (run := self._run(count)):
            self._series.clear()
            return False
        for region in (region for region in run.regions if not region.kernel.dialect):
            for bucket, tally in region.tallies.items():
                series = self._series.setdefault((region.key, bucket), _Series(region, tally))
                series.runs[count].append((tally, run.watts))
        return True

    def _flaw(self, series: _Series) -> str | None:
        """Return why a series gets no row."""
        if (
            len(series.runs) < len(self.counts)
            or series.region.key not in self.instrumented.regions
        ):
            return "some sizes did not occur at every thread count"
        if series.team(self.counts[-1]) == 1:
            return "the program runs it on one thread"
        if series.team(self.counts[0]) == series.team(self.counts[-1]):
            return None if self.obstacle(series.region) else _UNCHANGED
        return None

    def _row(self, series: _Series, shared: Row) -> Row:
        region, tally = series.region, series.tally
        runs = {count: series.runs[count] for count in self.counts}
        cells: Row = {"iterations": tally.iterations, "demand": tally.demand, "calls": tally.calls}
        if region.size:
            cells[f"max_{region.size}"] = max(t.largest for each in runs.values() for t, _ in each)
        cells |= timing_cells({n: [t.seconds for t, _ in each] for n, each in runs.items()})
        cells |= {f"team_{count}": series.team(count) for count in self.counts}
        # RAPL ticks once a millisecond, too seldom for a region to read it.
        joules = {n: [t.seconds * watts for t, watts in each if watts] for n, each in runs.items()}
        if all(joules.values()):
            cells |= {f"energy_{count}": rounded(median(each)) for count, each in joules.items()}
        if obstacle := self.obstacle(region):
            # The row ranks nothing, so no model may learn from it.
            cells |= {"noisy": True, "blocked": obstacle}
        return measured_row(region.kernel, region.source, self.program, cells | shared)

    def _rows(self) -> list[Row]:
        counts = [count for count in self.counts if isinstance(count, int)]
        team = self.instrumented.team if self.counts[-1] == ALL else counts[-1]
        shared: Row = {
            f"change_{count}": rounded(seconds, 3) if math.isfinite(seconds) else "inf"
            for count, seconds in team_change_seconds(counts, team).items()
        }
        shared |= machine_cells()
        usable = [series for series in self._series.values() if not self._flaw(series)]
        usable.sort(key=lambda series: (series.region.kernel.id, series.tally.largest))
        return [self._row(series, shared) for series in usable]

    def left_out(self) -> dict[str, str]:
        """Return the reason for each region that ran, but of which some calls got no row."""
        flaws = ((series.region.kernel.id, self._flaw(series)) for series in self._series.values())
        return dict(sorted((name, flaw) for name, flaw in flaws if flaw))

    def never_applied(self) -> dict[str, str]:
        """Return what blocks each region whose team only a forced pin would change."""
        return {
            region.kernel.id: obstacle
            for region in self.instrumented.regions.values()
            if (obstacle := self.obstacle(region) or self.consent.obstacle(region.kernel))
        }

    def measure(
        self, table: GrowingTable, repeats: int = REPEATS, progress: Progress = None
    ) -> None:
        """Warm up, then run rounds of all counts: `repeats`, or twice that while rows are noisy.

        The table is saved after each round, so a failure or an interruption loses only that one.
        """
        if not self.instrumented.regions and not self.warm_up({}):
            raise PydevmapError(f"{self.command[0]}: {NO_REGION}")
        done, runs = 0, len(self.counts)
        while done < repeats or (done < 2 * repeats and any(map(_is_unranked, table.rows))):
            for position, count in enumerate(interleaved(self.counts, done)):
                if progress:
                    progress(done * runs + position, max(repeats, done + 1) * runs)
                if not self._record(count):
                    done = 0
                    break
            else:
                done += 1
                table.save(self._rows())
        if not table.rows and not self.already_run:
            reasons = "; ".join(dict.fromkeys(self.left_out().values()))
            raise PydevmapError(
                f"{self.command[0]}: no region could be compared across thread counts: "
                f"{reasons or 'none ran to its end outside another region'}"
            )


def _is_unranked(row: Row) -> bool:
    return bool(row["noisy"] and "blocked" not in row)


def total_seconds(row: Row) -> float:
    """The time that a row's calls take in one run, at its last choice."""
    costs = [cell for name, cell in row.items() if name.startswith("runtime_")]
    return float(str(costs[-1])) * int(str(row.get("calls", 1)))
