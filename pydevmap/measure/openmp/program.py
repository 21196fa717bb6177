"""Time the OpenMP regions of an instrumented program at each thread count."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from pydevmap.data.row_kernels import Progress
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable, Row, measured_row
from pydevmap.measure.machine import machine_cells
from pydevmap.measure.openmp.rapl import EnergyMeter
from pydevmap.measure.openmp.region_counts import (
    FOLDER_VARIABLE,
    RegionCounts,
    Tally,
    read_region_counts,
)
from pydevmap.measure.timings import REPEATS, interleaved, rounded, timing_cells
from pydevmap.toolchain.processes import run_to_end


@dataclass
class _Series:
    """One region at one trip count: for each thread count, a value for each run."""

    region: RegionCounts
    tally: Tally
    seconds: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    joules: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class ProgramTimer:
    """Runs `command` at each of `counts`, and gathers its regions' times."""

    command: Sequence[str]
    counts: Sequence[int]
    program: str
    meter: EnergyMeter | None = None
    timeout: float | None = None
    _series: dict[tuple[str, int], _Series] = field(default_factory=dict, init=False)
    _overruled: set[str] = field(default_factory=set, init=False)

    def _run(self, threads: int) -> tuple[list[RegionCounts], float]:
        """Return one run's regions, and its mean power in watts."""
        with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            variables = {
                FOLDER_VARIABLE: folder,
                "OMP_NUM_THREADS": str(threads),
                "OMP_DYNAMIC": "false",
            }
            counters = self.meter.read() if self.meter else []
            start = time.perf_counter()
            try:
                run_to_end(self.command, variables, self.timeout)
            except PydevmapError as error:
                raise PydevmapError(f"{error} (with OMP_NUM_THREADS={threads})") from error
            joules = self.meter.joules_since(counters) if self.meter else 0
            watts = joules / (time.perf_counter() - start)
            return read_region_counts(Path(folder)), watts

    def _record(self, threads: int) -> None:
        regions, watts = self._run(threads)
        for region in regions:
            for bucket, tally in region.tallies.items():
                if tally.thread_limit != threads or "num_threads clause" in region.keeps_count:
                    self._overruled.add(region.kernel.id)
                    continue
                series = self._series.setdefault((region.key, bucket), _Series(region, tally))
                series.seconds[threads].append(tally.seconds)
                # RAPL ticks once a millisecond, too seldom for a region to read it.
                if watts:
                    series.joules[threads].append(tally.seconds * watts)

    def _is_complete(self, series: _Series) -> bool:
        return len(series.seconds) == len(self.counts)

    def _rows(self) -> list[Row]:
        machine = machine_cells()
        rows = []
        for series in sorted(
            filter(self._is_complete, self._series.values()),
            key=lambda series: (series.region.kernel.id, series.tally.iterations or 0),
        ):
            cells: Row = {"iterations": series.tally.iterations, "calls": series.tally.calls}
            cells |= timing_cells({count: series.seconds[count] for count in self.counts})
            if len(series.joules) == len(self.counts):
                cells |= {f"energy_{n}": rounded(median(series.joules[n])) for n in self.counts}
            region = series.region
            rows.append(measured_row(region.kernel, region.source, self.program, cells | machine))
        return rows

    def left_out(self) -> dict[str, str]:
        """Return the reason for each region that ran, but of which some calls got no row."""
        uneven = {s.region.kernel.id for s in self._series.values() if not self._is_complete(s)}
        return {
            **dict.fromkeys(sorted(uneven), "some trip counts did not occur at every thread count"),
            **dict.fromkeys(sorted(self._overruled), "the program sets its own thread count"),
        }

    def never_applied(self) -> dict[str, str]:
        regions = (series.region for series in self._series.values())
        return {region.kernel.id: region.keeps_count for region in regions if region.keeps_count}

    def measure(
        self, table: GrowingTable, repeats: int = REPEATS, progress: Progress = None
    ) -> None:
        """Warm up, then run rounds of all counts: `repeats`, or twice that while rows are noisy.

        The table is saved after each round, so a failure or an interruption loses only that one.
        """
        if not self._run(self.counts[0])[0] and not self._run(self.counts[-1])[0]:
            raise PydevmapError(
                f"{self.command[0]}: ran no instrumented OpenMP region: "
                "build it with pydevmap-cc -fopenmp -fdevmap=measure"
            )
        for done in range(2 * repeats):
            if done >= repeats and not any(row["noisy"] for row in table.rows):
                break
            for position, threads in enumerate(interleaved(self.counts, done)):
                if progress:
                    runs = len(self.counts)
                    progress(done * runs + position, max(repeats, done + 1) * runs)
                self._record(threads)
            table.save(self._rows())
        if not table.rows:
            reasons = "; ".join(dict.fromkeys(self.left_out().values()))
            raise PydevmapError(
                f"{self.command[0]}: no region could be compared across thread counts: "
                f"{reasons or 'none ran to its end outside another region'}"
            )
