"""Run an instrumented program with chosen teams, and find the regions that cannot bear that."""

import math
import os
import tempfile
from collections.abc import Container, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydevmap.decisions.consent import Consent
from pydevmap.errors import PydevmapError
from pydevmap.measure.openmp.rapl import EnergyMeter
from pydevmap.measure.openmp.region_counts import (
    FOLDER_VARIABLE,
    Plan,
    RegionCounts,
    read_region_counts,
    write_plan,
)
from pydevmap.measure.outputs import CheckedCommand, Outcome

# One thread may take a team's time for each of its members. Far beyond that, a run has hung.
_PATIENCE_FACTOR = 3
_PATIENCE_SECONDS = 5
_MPI_RANK_VARIABLES = {"PMI_RANK", "PMIX_RANK"}


class Run(NamedTuple):
    outcome: Outcome
    regions: list[RegionCounts]
    watts: float


@dataclass
class InstrumentedProgram:
    """A command that runs code built with -fdevmap=measure.

    Attributes:
        statuses: the exit statuses that are no failure.
        regions: by key, those that ran while every team was the program's own.
        constructs: the same for target constructs.
        seconds: the time of each such run.
    """

    command: CheckedCommand
    variables: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    statuses: Container[int] = (0,)
    meter: EnergyMeter | None = None
    consent: Consent = field(default_factory=Consent)
    regions: dict[str, RegionCounts] = field(default_factory=dict, init=False)
    constructs: dict[str, RegionCounts] = field(default_factory=dict, init=False)
    seconds: list[float] = field(default_factory=list, init=False)

    @property
    def timed(self) -> dict[str, RegionCounts]:
        return self.regions | self.constructs

    @property
    def team(self) -> int:
        """The largest team that the program has run by itself."""
        tallies = (tally for region in self.regions.values() for tally in region.tallies.values())
        return math.ceil(max((tally.thread_limit for tally in tallies), default=1))

    @property
    def patience(self) -> float:
        """The seconds after which a run with fewer threads is taken to have hung."""
        seconds = _PATIENCE_SECONDS + _PATIENCE_FACTOR * self.team * max(self.seconds)
        return min(seconds, self.timeout or math.inf)

    def run(self, plan: Plan, timeout: float | None) -> Run:
        counting = self.meter.counting() if self.meter else nullcontext(float)
        with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            forced = [
                k for k, region in self.regions.items() if self.consent.shrinks(region.kernel)
            ]
            write_plan(Path(folder), plan, forced)
            variables = {**self.variables, FOLDER_VARIABLE: folder, "PYDEVMAP": "on"}
            variables["PYDEVMAP_THREADS"] = ""
            with counting as joules:
                outcome = self.command.run(variables, timeout)
                watts = joules() / outcome.ending.seconds
            regions = read_region_counts(Path(folder)) if self._has_succeeded(outcome) else []
        return Run(outcome, regions, watts)

    def _has_succeeded(self, outcome: Outcome) -> bool:
        return outcome.ending.status is not None and outcome.ending.status in self.statuses

    def require_success(self, run: Run) -> Run:
        if not self._has_succeeded(run.outcome):
            account = run.outcome.ending.account
            if _MPI_RANK_VARIABLES & os.environ.keys():
                account += " (an MPI rank can start only once: put mpiexec after the --)"
            raise PydevmapError(f"{self.command.words[0]}: {account}")
        return run

    def run_unchanged(self) -> Run:
        """Run with the program's own teams, and learn what it gives."""
        run = self.require_success(self.run({}, self.timeout))
        self.command.learn(run.outcome)
        for each in run.regions:
            (self.constructs if each.kernel.dialect else self.regions)[each.key] = each
        self.seconds.append(run.outcome.ending.seconds)
        return run

    def _fault(self, plan: Plan) -> str | None:
        return self.command.fault(self.run(plan, self.patience).outcome)

    def culprits(self, plan: Plan, suspects: Sequence[str], failed: Outcome) -> dict[str, str]:
        """Return the regions among `suspects` that spoilt a run of `plan`, each with its fault."""
        self.run_unchanged()
        others = {key: counts for key, counts in plan.items() if key not in suspects}
        fault = self.command.fault(failed)
        if not fault or (others and self._fault(others)):
            return {}

        def search(group: Sequence[str], fault: str) -> dict[str, str]:
            found: dict[str, str] = {}
            for half in (group[: len(group) // 2], group[len(group) // 2 :]) if group[1:] else ():
                if again := self._fault({**others, **{key: plan[key] for key in half}}):
                    found |= search(half, again)
            return found or dict.fromkeys(group, fault)

        return search(suspects, fault)
