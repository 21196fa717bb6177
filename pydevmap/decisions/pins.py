"""Turn measurements into decisions and rules, with no model in between."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, KNOBS, Choice
from pydevmap.data.table import Table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Decision, Step

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

# A rule changes its choice only for a gain that is worth a step.
_WORTH_A_STEP = math.log(1.03)
# If calls of one size disagree, the size says little about the work, so losses weigh more than
# gains. A loss that halves a call's speed counts this many times, and a smaller loss counts less.
_HARM = 20
# More work seldom wants fewer threads, so such a step must gain much more.
_WORTH_A_STEP_DOWN = math.log(2)
# A row stands for sizes within 9% of its own.
_ROW_WIDTH = 1.1
_NOISY = "the timings were too noisy to rank"
_UNMEASURED = "larger than any measured size"
_TOO_SMALL = "smaller than any measured size"


def build_rule(
    size: str, answers: Sequence[Step], bounds: Sequence[int], cap: tuple[int, Step] | None = None
) -> list[Step]:
    """Join the answers for rising sizes into the fewest steps.

    `bounds` has the size up to which each answer but the last holds. `cap` has the largest
    measured size and the answer above it. Without one, a larger call would get the choice of the
    small ones, and could lose more than they all gain.
    """
    steps = [
        replace(answer, bounds={size: bound})
        for (answer, following), bound in zip(pairwise(answers), bounds, strict=True)
        if answer != following
    ]
    if cap is None or answers[-1].choice == cap[1].choice:
        return [*steps, answers[-1]]
    return [*steps, replace(answers[-1], bounds={size: cap[0]}), cap[1]]


def pin_for(kernel: Kernel, steps: Sequence[Step], force: bool) -> Decision:
    pin = Decision(kernel.id, kernel.kind, kernel.name, kernel.file, kernel.line, "measured")
    return replace(
        pin.with_steps(steps),
        hash=kernel.hash,
        dialect=kernel.dialect,
        needs=kernel.needs,
        refusal=kernel.refusal,
        resize_refusal=kernel.resize_refusal,
        force=force,
    )


def holding_pin(kernel: Kernel) -> Decision:
    """Keep a kernel exactly as written. Unless it is forced, even "all" yields to the load."""
    steps = [Step({}, KNOBS[kernel.kind].as_written or ALL)]
    return pin_for(kernel, steps, force=not kernel.dialect)


def is_for_host_threads(table: Table) -> bool:
    """Whether a build has a clock and a model to decide the calls that no pin covers."""
    # `measure` says which teams ran. The PULP simulator does not, and always gives energies.
    prefixes = {name.partition("_")[0] for name in table.columns} | {table.objective}
    return table.kind == "threads" and ("team" in prefixes or "energy" not in prefixes)


def work_is_guessed(kernel: Kernel) -> bool:
    """Whether data may make a call any length, so that it is better left to the clock."""
    # No clock covers a refused region, and whoever forces it answers for its sizes.
    if kernel.needs == "force":
        return False
    if kernel.demand:
        return not kernel.demand["exact"] or bool(kernel.doubts)
    # Older tables recorded neither the demand nor the facts.
    return bool(kernel.facts)


class _Point(NamedTuple):
    size: float
    log_costs: list[float]
    noisy: bool


def _thread_costs(table: Table) -> Floats:
    """Return what each choice costs in a program whose other regions keep their team."""
    costs = table.costs.copy()
    most = table.numbers(f"team_{table.choices[-1]}", math.inf)
    for column, count in enumerate(table.choices[:-1]):
        if table.objective == "runtime":
            costs[:, column] += np.minimum(table.numbers(f"change_{count}", 0), 1e6)
        is_same_team = table.numbers(f"team_{count}", 0) >= most
        costs[is_same_team, column] = costs[is_same_team, -1]
    return costs


def _crossing(below: _Point, above: _Point, before: int, after: int) -> int:
    """Interpolate, on logarithmic axes, the size at which two choices cost the same."""
    lead, lag = (point.log_costs[after] - point.log_costs[before] for point in (below, above))
    share = lead / (lead - lag) if lead > 0 > lag and not (below.noisy or above.noisy) else 0.5
    size = max(below.size, 1) ** (1 - share) * above.size**share
    return int(min(max(size, below.size), above.size - 1))


def _steady_picks(points: Sequence[_Point]) -> list[int]:
    """Return a column for each size, so that the costs and a price for each step sum least."""
    columns = range(len(points[0].log_costs))
    totals = [_WORTH_A_STEP * (column != columns[-1]) for column in columns]
    picks_above = []
    for point in reversed(points):
        best = totals.index(min(totals))
        step = totals[best] + _WORTH_A_STEP_DOWN, best
        above = [*columns]
        for column in reversed(columns):
            total = totals[column]
            if step[0] < total:
                totals[column], above[column] = step
            totals[column] += point.log_costs[column]
            step = min(step, (total + _WORTH_A_STEP, column))
        picks_above.append(above)
    picks = [totals.index(min(totals))]
    for above in reversed(picks_above[1:]):
        picks.append(above[picks[-1]])
    return picks


class _Rules:
    """Makes the rule for some rows of a table, in time that is linear in those rows."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.knob = KNOBS[table.kind]
        self.of_threads = self.knob.as_written == ALL
        self.costs = _thread_costs(table) if self.of_threads else table.costs
        self.noisy = table.noisy
        self.calls = np.clip(table.numbers("calls", 1), 1, 1e18)
        self.sizes = {"demand": table.numbers("demand"), **table.sizes}
        self.largest = {size: table.numbers(f"max_{size}", 0) for size in self.sizes}
        # The largest measured count stands for the program's own team, whatever its size.
        self.choices: Sequence[Choice] = (
            (*table.choices[:-1], ALL) if self.of_threads else table.choices
        )

    def _points(self, rows: Rows, size: str) -> list[_Point]:
        """Sum the costs at each size over all calls. Noisy rows count only if all are noisy."""
        sizes, point = np.unique(np.nan_to_num(self.sizes[size][rows]), return_inverse=True)
        noisy, costs = self.noisy[rows], self.costs[rows]
        clear_rows = np.bincount(point, ~noisy)
        weights = self.calls[rows] * (~noisy | (clear_rows[point] == 0))
        if self.of_threads:
            is_shared = np.bincount(point, weights > 0)[point, None] > 1
            loss = np.maximum(costs - costs[:, -1:], 0) * is_shared
            costs = costs + (_HARM - 1) * loss * np.minimum(loss / costs[:, -1:], 1)
        totals = np.zeros((len(sizes), costs.shape[1]))
        np.add.at(totals, point, costs * weights[:, None])
        columns = (sizes.tolist(), np.log(totals).tolist(), (clear_rows == 0).tolist())
        return [_Point(*each) for each in zip(*columns, strict=True)]

    def _steps(self, rows: Rows, size: str, beyond: Choice | None = None) -> list[Step]:
        """`beyond` is the choice above the largest measured size; by default the last holds."""
        points = self._points(rows, size)
        picks = []
        pick = len(self.choices) - 1 if self.of_threads else None
        for point in reversed(points):
            least = min(point.log_costs)
            if pick is None or point.log_costs[pick] - least >= _WORTH_A_STEP:
                pick = point.log_costs.index(least)
            picks.append(pick)
        picks.reverse()

        choices = [self.choices[pick] for pick in picks]
        answers = [
            Step({}, choice, _NOISY if point.noisy and choice != ALL else None)
            for point, choice in zip(points, choices, strict=True)
        ]
        bounds = [
            _crossing(*neighbours, *change)
            for neighbours, change in zip(pairwise(points), pairwise(picks), strict=True)
        ]
        if beyond is None:
            return build_rule(size, answers, bounds)
        largest = max(self.sizes[size][rows].max(), self.largest[size][rows].max())
        cap = int(min(largest, 2**63)), Step({}, beyond, _UNMEASURED)
        return build_rule(size, answers, bounds, cap)

    def _size_of(self, kernel: Kernel, rows: Rows) -> str:
        """Rules go by the demand, unless that follows the iterations or was not recorded."""
        sizes = self.table.sizes
        if "demand" not in sizes or np.isnan(sizes["demand"][rows]).all():
            return "iterations"
        demand = kernel.demand
        if demand is None or (demand["bounds"] and not demand["follows_iterations"]):
            return "demand"
        return "demand" if np.isnan(sizes["iterations"][rows]).all() else "iterations"

    def for_host_region(self, kernel: Kernel, rows: Rows) -> list[Step]:
        """Abstain outside the sizes that were timed clearly. Empty if no size is known."""
        size = self._size_of(kernel, rows)
        sizes = self.table.sizes[size]
        rows = rows[~np.isnan(sizes[rows]) & ~self.noisy[rows]]
        if work_is_guessed(kernel) or not len(rows):
            return []
        points = self._points(rows, size)
        picks = _steady_picks(points)
        bounds = [
            _crossing(*neighbours, *change)
            for neighbours, change in zip(pairwise(points), pairwise(picks), strict=True)
        ]
        *steps, last = build_rule(size, [Step({}, self.choices[pick]) for pick in picks], bounds)
        if size in kernel.fixed_sizes:
            return [*steps, last]
        largest = max(sizes[rows].max(), self.largest[size][rows].max())
        steps.append(replace(last, bounds={size: int(min(largest, 2**63))}))
        # One thread stays best for less work, but a team need not.
        below = int(min(points[0].size, 2**63) / _ROW_WIDTH)
        if steps[0].choice != 1 and below:
            steps.insert(0, Step({size: below}, ALL, _TOO_SMALL))
        return [*steps, Step({}, ALL, _UNMEASURED)]

    def for_region(self, kernel: Kernel, rows: Rows) -> list[Step]:
        size = self._size_of(kernel, rows)
        sized = rows[~np.isnan(self.table.sizes[size][rows])]
        if not len(sized):
            return self._steps(rows, size)
        return self._steps(sized, size, None if size in kernel.fixed_sizes else ALL)

    def for_construct(self, kernel: Kernel, rows: Rows) -> list[Step]:
        *preferred, last = self.knob.rule_sizes
        size = next((s for s in preferred if not np.isnan(self.sizes[s][rows]).any()), last)
        return self._steps(rows, size, None if size in kernel.sizes else self.knob.as_written)

    def steps_for(self, kernel: Kernel, rows: Rows) -> list[Step]:
        if self.knob.as_written is None:
            return self._steps(rows, self.knob.rule_sizes[0])
        if kernel.dialect:
            return self.for_construct(kernel, rows)
        if is_for_host_threads(self.table):
            return self.for_host_region(kernel, rows)
        return self.for_region(kernel, rows) if self.of_threads else self.for_kernel(rows)

    def for_kernel(self, rows: Rows) -> list[Step]:
        by_wgsize = defaultdict(list)
        for row, wgsize in zip(rows, self.table.sizes["wgsize"][rows].tolist(), strict=True):
            by_wgsize[wgsize].append(row)
        wgsizes = sorted(by_wgsize)
        rules = [self._steps(np.array(by_wgsize[wgsize]), "transfer") for wgsize in wgsizes]
        bounded = [
            replace(step, bounds={"wgsize": int(math.sqrt(small * large)), **step.bounds})
            for (small, rule), (large, following) in pairwise(zip(wgsizes, rules, strict=True))
            if rule != following
            for step in rule
        ]
        return bounded + rules[-1]


def _rows_by_kernel(table: Table) -> dict[Kernel, Rows]:
    """Group the rows that share a rule, under the kernel of the last of them."""
    flags = table.columns.get("flags", [""] * len(table))
    forms: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for kernel, given in zip(table.kernels, flags, strict=True):
        forms[kernel.id, kernel.file].add((given, kernel.hash))
    # A flag such as -DN=64 changes a region's hash. If only the flags differ, one rule serves all.
    resized = {place for place, seen in forms.items() if len(dict(seen)) == len(seen)}
    rows = defaultdict(list)
    for row, kernel in enumerate(table.kernels):
        place = kernel.id, kernel.file
        is_one = KNOBS[kernel.kind].as_written == ALL and not kernel.sizes and place in resized
        rows[*place, "" if is_one else kernel.hash].append(row)
    return {table.kernels[rows[key][-1]]: np.array(rows[key]) for key in sorted(rows)}


def _blocked(table: Table, by_kernel: dict[Kernel, Rows], consent: Consent) -> dict[Kernel, str]:
    """Return why each region gets no pin: what its code shows, or what `measure` saw."""
    cells = table.columns.get("blocked", np.full(len(table), "", object))
    blocked = {}
    for kernel, rows in by_kernel.items():
        seen = [cell for cell in cells[rows] if cell]
        if not consent.forces(kernel):
            blocked[kernel] = consent.obstacle(kernel) or (seen[-1] if seen else "")
        elif len(seen) == len(rows):
            blocked[kernel] = "it was timed only with its own team: pass --force to measure too"
    return {kernel: reason for kernel, reason in blocked.items() if reason}


class Judgement(NamedTuple):
    """A table's pins, and the kernels that get none.

    Attributes:
        unranked: those whose timings are all too noisy.
        blocked: those that may not change, each with the reason.
        unsized: host regions whose work is unknown or only guessed at the fork.
    """

    pins: list[Decision]
    unranked: list[Kernel]
    blocked: dict[Kernel, str]
    unsized: list[Kernel]


def judge_table(table: Table, consent: Consent) -> Judgement:
    rules, by_kernel = _Rules(table), _rows_by_kernel(table)
    found = Judgement([], [], _blocked(table, by_kernel, consent), [])
    for kernel, rows in by_kernel.items():
        if kernel in found.blocked:
            continue
        if rules.noisy[rows].all():
            found.unranked.append(kernel)
        elif steps := rules.steps_for(kernel, rows):
            pin = pin_for(kernel, steps, consent.pins_by_force(kernel))
            found.pins.append(replace(pin, kind=table.kind))
        else:
            found.unsized.append(kernel)
    return found
