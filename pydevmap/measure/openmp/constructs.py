"""Time the target constructs of an instrumented program on the host and on the device."""

from collections import defaultdict
from dataclasses import dataclass, field

from pydevmap.data.knobs import DEVICE, HOST
from pydevmap.data.row_kernels import Progress
from pydevmap.decisions.consent import Consent
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable, Row, measured_row
from pydevmap.measure.machine import machine_cells
from pydevmap.measure.openmp.instrumented import InstrumentedProgram, Run
from pydevmap.measure.openmp.region_counts import ON_HOST, RegionCounts, Tally
from pydevmap.measure.timings import REPEATS, interleaved, timing_cells

SIDES = (HOST, DEVICE)
_STAYED = (
    "some launches could not leave the device: their data were present there, they were inside a "
    "parallel region, offloading was mandatory, or there is no device"
)


@dataclass
class ConstructTimer:
    """Runs `instrumented`, which has run once already, with its constructs on each side in turn.

    Attributes:
        checks_output: keep on the device any construct that changes the output, even by rounding.
        found_unsafe: by key, how a run went wrong when that construct ran on the host.
    """

    instrumented: InstrumentedProgram
    program: str
    consent: Consent = field(default_factory=Consent)
    checks_output: bool = False
    found_unsafe: dict[str, str] = field(default_factory=dict)
    _tallies: dict[tuple[str, int], dict[str, list[Tally]]] = field(
        default_factory=lambda: defaultdict(lambda: {side: [] for side in SIDES}), init=False
    )
    _machine: dict[str, str] = field(default_factory=machine_cells, init=False)

    def obstacle(self, construct: RegionCounts) -> str | None:
        if construct.key in self.found_unsafe:
            return f"on the host, {self.found_unsafe[construct.key]}"
        return self.consent.obstacle(construct.kernel)

    def _run(self, side: str) -> Run:
        instrumented = self.instrumented
        plan = {
            key: ON_HOST for key, each in instrumented.constructs.items() if not self.obstacle(each)
        }
        if side == DEVICE or not plan:
            return instrumented.run_unchanged()
        run = instrumented.run(plan, instrumented.timeout)
        went_wrong = self.checks_output and instrumented.command.fault(run.outcome)
        if went_wrong and (culprits := instrumented.culprits(plan, list(plan), run.outcome)):
            self.found_unsafe |= culprits
            return self._run(side)
        try:
            return instrumented.require_success(run)
        except PydevmapError as error:
            raise PydevmapError(f"{error} (with its target constructs on the host)") from error

    def _flaw(self, key: str, tallies: dict[str, list[Tally]]) -> str | None:
        if obstacle := self.obstacle(self.instrumented.constructs[key]):
            return obstacle
        if not all(tallies.values()):
            return "some sizes did not occur on both sides"
        return None if all(tally.thread_limit == ON_HOST for tally in tallies[HOST]) else _STAYED

    def _row(self, construct: RegionCounts, tallies: dict[str, list[Tally]]) -> Row:
        first = tallies[DEVICE][0]
        cells: Row = {"transfer": first.transfer, "wgsize": 0, "iterations": first.iterations}
        cells |= {"demand": first.demand, "calls": first.calls}
        cells[f"max_{construct.size}"] = max(t.largest for each in tallies.values() for t in each)
        cells |= timing_cells({side: [t.seconds for t in each] for side, each in tallies.items()})
        return measured_row(construct.kernel, construct.source, self.program, cells | self._machine)

    def left_out(self) -> dict[str, str]:
        """Return the reason for each construct that ran, but of which some calls got no row."""
        return {
            self.instrumented.constructs[key].kernel.id: flaw
            for (key, _), tallies in self._tallies.items()
            if (flaw := self._flaw(key, tallies))
        }

    def measure(
        self, table: GrowingTable, repeats: int = REPEATS, progress: Progress = None
    ) -> None:
        """The table is saved after each round, so a failure loses only that one."""
        constructs = self.instrumented.constructs
        for done in range(repeats):
            for position, side in enumerate(interleaved(SIDES, done)):
                if progress:
                    progress(done * len(SIDES) + position, repeats * len(SIDES))
                for each in (each for each in self._run(side).regions if each.key in constructs):
                    for bucket, tally in each.tallies.items():
                        self._tallies[each.key, bucket][side].append(tally)
            usable = [
                place for place, seen in self._tallies.items() if not self._flaw(place[0], seen)
            ]
            usable.sort(key=lambda place: (constructs[place[0]].kernel.id, place[1]))
            table.save([self._row(constructs[key], self._tallies[key, at]) for key, at in usable])
            if not usable:
                return
