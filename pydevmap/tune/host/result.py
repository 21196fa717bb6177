"""What `tune` found: the whole run's speed-up, and each region's part in it."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any, ClassVar

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import HOST, Choice
from pydevmap.data.table import Table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.pin_file import changes_the_run
from pydevmap.decisions.pins import work_is_guessed
from pydevmap.decisions.rules import summarise
from pydevmap.measure.openmp.instrumented import InstrumentedProgram
from pydevmap.measure.timings import rounded
from pydevmap.tune.host.race import Speedup
from pydevmap.tune.host.search import Identity, count_at, identity

_WORTH_FORCING = 0.01


@dataclass
class Region:
    """One region's part in the default run. Shares are of that run's time.

    Attributes:
        schedule: the schedule that it is pinned to.
        saving: the share that the pin saves, by the region's own timings.
        possible: the share that its best counts would save.
        blocked: why it has to keep its team, if it has.
        scaling: for each size, the calls and their mean seconds at each choice.
    """

    COLUMNS: ClassVar = ("region", "line", "calls", "share", "decision", "saving")

    kernel: Kernel
    pin: Decision | None
    schedule: Choice | None = None
    calls: int = 0
    share: float = 0
    saving: float = 0
    possible: float = 0
    blocked: str | None = None
    scaling: list[tuple[str, int, list[float]]] = field(default_factory=list)

    @property
    def is_lowered(self) -> bool:
        return self.pin is not None and changes_the_run(self.pin)

    @property
    def is_pinned(self) -> bool:
        return bool(self.pin or self.schedule)

    @property
    def decision(self) -> str:
        said = []
        if self.pin and self.is_lowered:
            said.append(summarise(self.pin))
        elif self.pin or self.blocked:
            said.append("stays on the device" if self.kernel.dialect else "keeps its team")
        if self.schedule:
            said.append(f"{self.schedule} schedule")
        return "; ".join(said) or "no pin"

    @property
    def remark(self) -> str:
        if self.blocked:
            gain = f" (--force would save {self.possible:.0%})" * (self.possible >= _WORTH_FORCING)
            return f"blocked: {self.blocked}{gain}"
        return "forced" if self.pin and self.is_lowered and self.pin.force else ""

    @property
    def cells(self) -> list[object]:
        place = [self.kernel.id, self.kernel.line or ""]
        saving = f"{self.saving:.0%}" if self.is_lowered else ""
        return [*place, f"{self.calls:,}", f"{self.share:.0%}", self.decision, saving]

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.kernel.id,
            "kind": self.kernel.kind,
            "file": self.kernel.file,
            "line": self.kernel.line,
            "calls": self.calls,
            "share": rounded(self.share, 3),
            "decision": self.decision,
            "pinned": self.is_pinned,
            "schedule": self.schedule,
            "saving": rounded(self.saving, 3),
            "blocked": self.blocked,
        }


def _ratio(speedup: Speedup) -> dict[str, Any]:
    interval = [rounded(speedup.low, 4), rounded(speedup.high, 4)]
    return {"speedup": rounded(speedup.value, 4), "interval": interval}


@dataclass(frozen=True)
class RunTimes:
    command: str
    default_seconds: float
    tuned_seconds: float
    speedup: Speedup


@dataclass(frozen=True)
class Result:
    """Speed-ups are over the program's own teams; over several runs, in the geometric mean.

    Attributes:
        over_apply: the speed-up over `apply` alone; None where that is the result.
        untimed: the fixed counts that gave wrong results or hung.
        fixed: for each count below `team` that ran well, the speed-up of OMP_NUM_THREADS.
        over_best_fixed: the tuned build's speed-up over `best_fixed`, which may be `team`.
        flags: those that give the tuned build again.
        regions: the hottest first.
    """

    pins: Path
    flags: Sequence[str]
    machine: str
    team: int
    choices: Sequence[Choice]
    rounds: int
    speedup: Speedup
    over_apply: Speedup | None
    runs: Sequence[RunTimes]
    fixed: Mapping[int, Speedup]
    untimed: Sequence[int]
    best_fixed: int
    over_best_fixed: Speedup
    regions: Sequence[Region]

    def conclusions(self) -> list[str]:
        pinned = sum(region.is_pinned for region in self.regions)
        lines = [
            f"{pinned} of {len(self.regions)} regions pinned. "
            f"Speed-up over -fdevmap=apply alone: {self.over_apply}."
            if self.over_apply
            else "No pin was surely faster than -fdevmap=apply alone, so that is the result.",
            f"Speed-up over the plain build: {self.speedup}, "
            f"with the 95% interval over {self.rounds} rounds.",
        ]
        for run in self.runs:
            times = f"{run.default_seconds:.3g} s -> {run.tuned_seconds:.3g} s"
            lines.append(f"  {run.command}: {times}" + f", {run.speedup}" * (len(self.runs) > 1))
        vetoed = [r for r in self.regions if r.blocked and r.kernel.needs == "force"]
        if vetoed and vetoed[0].share >= _WORTH_FORCING:
            lines.append(
                "If you know that a blocked region gives the same result on any team, add "
                f"--force {shlex.quote(vetoed[0].kernel.id)} or the like."
            )
        if self.untimed:
            counts = " or ".join(map(str, self.untimed))
            lines.append(f"OMP_NUM_THREADS={counts} did not give the same results, so has no time.")
        if not self.fixed:
            return lines
        if self.best_fixed == self.team or self.fixed[self.best_fixed].low <= 1:
            counts = " or ".join(map(str, self.fixed))
            verdict = f"is not surely faster than the default, {self.team}"
            return [*lines, f"OMP_NUM_THREADS={counts} {verdict}."]
        lines.append(
            f"The best count timed, OMP_NUM_THREADS={self.best_fixed}, gives "
            f"{self.fixed[self.best_fixed]}."
        )
        if self.over_best_fixed.high < 1:
            lines.append("That is faster than this build: for such runs, set it as well.")
        return lines

    def to_json(self) -> dict[str, Any]:
        return {
            **_ratio(self.speedup),
            "over_apply": self.over_apply and _ratio(self.over_apply),
            "rounds": self.rounds,
            "pins": str(self.pins),
            "flags": list(self.flags),
            "machine": self.machine,
            "team": self.team,
            "runs": [
                {
                    "command": run.command,
                    "default_seconds": rounded(run.default_seconds),
                    "tuned_seconds": rounded(run.tuned_seconds),
                    **_ratio(run.speedup),
                }
                for run in self.runs
            ],
            "fixed": [{"threads": count, **_ratio(each)} for count, each in self.fixed.items()],
            "untimed": list(self.untimed),
            "best_fixed": self.best_fixed,
            "over_best_fixed": _ratio(self.over_best_fixed),
            "regions": [region.to_json() for region in self.regions],
        }


def regions_by_time(
    tables: Iterable[Table],
    programs: Sequence[InstrumentedProgram],
    pins: Sequence[Decision],
    consent: Consent,
    reasons: Mapping[str, Mapping[str, str]],
) -> list[Region]:
    """`reasons` say, by kind and id, why a region was not varied or has no rows."""
    pinned = {identity(pin): pin for pin in pins}
    rows: defaultdict[Identity, list[tuple[Table, int]]] = defaultdict(list)
    for table in tables:
        for row, kernel in enumerate(table.kernels):
            rows[identity(kernel)].append((table, row))
    regions: dict[Identity, Region] = {}
    for counts in (counts for program in programs for counts in program.timed.values()):
        key = identity(counts.kernel)
        region = regions.setdefault(key, Region(counts.kernel, pinned.get(key)))
        if schedule := pinned.get(identity(replace(counts.kernel, kind="schedule"))):
            region.schedule = schedule.decision
        region.calls += sum(tally.calls for tally in counts.tallies.values())
        region.share += 0 if key in rows else counts.seconds
    for key, region in regions.items():
        if not region.is_lowered:
            kernel = region.kernel
            region.blocked = consent.obstacle(kernel) or reasons[kernel.kind].get(kernel.id)
        for table, row in rows[key]:
            _add_row(region, table, row)
    # Regions of several processes or threads may take more than the run's time between them.
    whole = max(
        sum(median(program.seconds) for program in programs),
        sum(region.share for region in regions.values()),
    )
    for region in regions.values():
        region.share /= whole
        region.saving /= whole
        region.possible /= whole
    return sorted(regions.values(), key=lambda region: -region.share)


def _add_row(region: Region, table: Table, row: int) -> None:
    """Add the row's seconds."""
    sizes = {
        size: None if math.isnan(values[row]) else int(values[row])
        for size, values in table.sizes.items()
    }
    calls, costs = int(table.columns["calls"][row]), table.costs[row].tolist()
    if region.kernel.dialect:
        demand = table.columns["demand"][row] if "demand" in table.columns else None
        sizes = {"transfer": sizes["transfer"], "demand": int(demand) if demand else None}
    count = count_at(region.pin, *map(sizes.get, ("iterations", "demand", "transfer")))
    choice = HOST if region.kernel.dialect else count
    region.share += calls * costs[-1]
    region.saving += calls * (costs[-1] - costs[table.choices.index(choice) if count else -1])
    if "blocked" not in table.columns or not table.columns["blocked"][row]:
        if region.kernel.dialect or not work_is_guessed(region.kernel):
            region.possible += calls * (costs[-1] - min(costs))
        if region.kernel.dialect:
            return
        known = [f"{size} {value:,}" for size, value in sizes.items() if value is not None]
        region.scaling.append((", ".join(known) or "any size", calls, costs))
