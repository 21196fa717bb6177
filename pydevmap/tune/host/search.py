"""Choose among sets of pins by the time of the whole run.

What is best for each region alone need not be best for the program: a serial region pulls its data
from the other cores' caches. The instrumented build takes its counts at run time, so it can try
each set without being compiled again. It has no model, so a call that a pin leaves open keeps its
team here, and the winner must still beat `apply` alone in a real build.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, HOST
from pydevmap.data.row_kernels import Progress
from pydevmap.data.table import Table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.pin_file import changes_the_run
from pydevmap.decisions.pins import judge_table
from pydevmap.measure.openmp.instrumented import InstrumentedProgram
from pydevmap.measure.openmp.region_counts import ON_HOST, Plan, RegionCounts
from pydevmap.tune.host.race import Race

Pins = list[Decision]
Identity = tuple[str, str, str, str]
Counts = dict[str, dict[int, int]]

# The team's cost as measured; where fewer threads must gain twofold; where they may lose a little.
_TEAM_COST_FACTORS = (1, 0.5, 1.5)
_MOST_REGIONS_RETRIED = 3
# No race could tell apart two sets of pins that differ on less of the run's time.
_VISIBLE_SHARE = 0.01


def identity(region: Kernel | Decision) -> Identity:
    return region.id, region.file, region.hash, region.kind


def without(pins: Pins, regions: Collection[Identity]) -> Pins:
    return [pin for pin in pins if identity(pin) not in regions]


def joined(pins: Pins, newer: Pins) -> Pins:
    return [*without(pins, {*map(identity, newer)}), *newer]


def count_at(
    pin: Decision | None, iterations: int | None, demand: int | None, transfer: int | None = None
) -> int:
    """Return the count that a call gets, or 0 where it runs as it was written."""
    sizes = {"iterations": iterations or 0, "demand": demand or 0, "transfer": transfer or 0}
    choice, doubt = pin.at(**sizes) if pin else (ALL, None)
    choice = ON_HOST if choice == HOST else choice
    return choice if isinstance(choice, int) and not doubt else 0


def _plan(pins: Pins, program: InstrumentedProgram) -> Counts:
    by_region = {identity(pin): pin for pin in pins}

    def counts(region: RegionCounts) -> dict[int, int]:
        pin = by_region.get(identity(region.kernel))
        return {
            at: count_at(pin, t.iterations, t.demand, t.transfer)
            for at, t in region.tallies.items()
        }

    return {key: counts(region) for key, region in program.timed.items()}


def candidates(table: Table, consent: Consent, found_unsafe: Collection[Identity]) -> list[Pins]:
    """Return sets of pins for the regions that may change. The first changes nothing."""
    # A noisy row is a near tie, which the whole run decides.
    columns = {name: cells for name, cells in table.columns.items() if name != "noisy"}
    columns.pop("blocked", None)
    # Where every region has the same count, the team never changes.
    steady = {name: cells for name, cells in columns.items() if not name.startswith("change_")}

    def pins_for(costs: NDArray[np.float64], columns: dict[str, NDArray[np.object_]]) -> Pins:
        pins, *_ = judge_table(replace(table, costs=costs, columns=columns), consent)
        return without(pins, found_unsafe)

    is_team = np.arange(len(table.choices)) == len(table.choices) - 1
    sets = [pins_for(table.costs * np.where(is_team, f, 1), columns) for f in _TEAM_COST_FACTORS]
    totals = table.columns["calls"].astype(float) @ table.costs
    best = int(totals[:-1].argmin())
    if totals[best] < max(_TEAM_COST_FACTORS) * totals[-1]:
        one_count = np.ones_like(table.costs)
        one_count[:, best] = 0.5
        sets.append(pins_for(one_count, steady))
    return [[], *sets]


def as_written(table: Table, consent: Consent) -> Pins:
    """Return pins that keep the team, or the device, at the sizes that were measured."""
    columns = {name: table.columns[name] for name in table.columns.keys() - {"noisy"}}
    costs = np.ones_like(table.costs)
    costs[:, -1] = 0.5
    return judge_table(replace(table, costs=costs, columns=columns), consent).pins


def with_constructs(sets: Sequence[Pins], table: Table, consent: Consent) -> list[Pins]:
    """Add the measured sides of target constructs to `sets`. The first still changes nothing."""
    columns = {name: cells for name, cells in table.columns.items() if name != "noisy"}
    sides, *_ = judge_table(replace(table, columns=columns), consent)
    return [sets[0], *([*pins, *sides] for pins in sets)]


def _time(programs: Sequence[InstrumentedProgram], plans: Sequence[Plan]) -> list[float] | None:
    seconds = []
    for program, plan in zip(programs, plans, strict=True):
        outcome = program.run(plan, program.patience).outcome
        if program.command.fault(outcome):
            # The program may differ from itself.
            program.run_unchanged()
            if program.command.fault(outcome):
                return None
        seconds.append(outcome.ending.seconds)
    return seconds


def _share_that_differs(program: InstrumentedProgram, first: Counts, second: Counts) -> float:
    seconds = sum(
        tally.calls * tally.seconds
        for key, region in program.timed.items()
        for bucket, tally in region.tallies.items()
        if first[key][bucket] != second[key][bucket]
    )
    return seconds / program.seconds[-1]


def _race(
    sets: Sequence[Pins], programs: Sequence[InstrumentedProgram], rounds: int, progress: Progress
) -> Race[int]:
    """Of sets that hardly differ, only the first runs."""
    plans = [[_plan(pins, program) for program in programs] for pins in sets]
    distinct: list[int] = []
    for number, plan in enumerate(plans):
        shares = (max(map(_share_that_differs, programs, plan, plans[n])) for n in distinct)
        if all(share >= _VISIBLE_SHARE for share in shares):
            distinct.append(number)
    race = Race({number: partial(_time, programs, plans[number]) for number in distinct}, rounds)
    if len(distinct) > 1:
        race.run(progress)
    return race


def fastest(
    sets: Sequence[Pins], programs: Sequence[InstrumentedProgram], rounds: int, progress: Progress
) -> Pins:
    race = _race(sets, programs, rounds, progress)
    if len(race.running) < 2:
        return sets[min(race.running, default=0)]
    return sets[race.fastest(race.running)]


def without_harm(
    pins: Pins,
    hottest_first: Sequence[Identity],
    programs: Sequence[InstrumentedProgram],
    rounds: int,
    progress: Progress,
) -> Pins:
    """Drop the pin of each of the hottest regions, if the whole run is clearly faster so."""
    lowered = {identity(pin) for pin in pins if changes_the_run(pin)}
    if len(lowered) < 2:
        return pins
    retried = [region for region in hottest_first if region in lowered][:_MOST_REGIONS_RETRIED]
    sets = [pins, *(without(pins, [region]) for region in retried)]
    race = _race(sets, programs, rounds, progress)
    if not race.seconds.get(0):
        return pins
    harmful = [retried[n - 1] for n in race.seconds if n and race.speedup(n, over=0).low > 1]
    return without(pins, harmful)
