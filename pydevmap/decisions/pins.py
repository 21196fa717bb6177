"""Turn measurements into decisions and rules, with no model in between."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydevmap.data.kernel import Kernel
from pydevmap.data.table import SIZES, Table
from pydevmap.decisions.decision import Decision, RuleStep

# A rule changes its choice only for a gain that is worth a step.
_WORTH_A_STEP = math.log(1.03)
_REACH = 2
_NOISY = "the timings were too noisy to rank"
_UNMEASURED = "far larger than any measured size"


class _Point(NamedTuple):
    size: float
    log_costs: NDArray[np.float64]
    noisy: bool


def _points(table: Table, size: str) -> list[_Point]:
    """Merge the rows of each size. Noisy rows count only where there are no others."""
    sizes, noisy = np.nan_to_num(table.sizes[size]), table.noisy
    points = []
    for value in np.unique(sizes):
        rows = sizes == value
        clear = rows & ~noisy
        costs = table.costs[clear if clear.any() else rows]
        points.append(_Point(float(value), np.log(costs).mean(axis=0), not clear.any()))
    return points


def _crossing(below: _Point, above: _Point, before: int, after: int) -> int:
    """Interpolate, on logarithmic axes, the size at which two choices cost the same."""
    lead, lag = (point.log_costs[after] - point.log_costs[before] for point in (below, above))
    share = lead / (lead - lag) if lead > 0 > lag and not (below.noisy or above.noisy) else 0.5
    size = max(below.size, 1) ** (1 - share) * above.size**share
    return int(min(max(size, below.size), above.size - 1))


def _steps(table: Table, size: str) -> list[RuleStep]:
    """Return a rule over `size` for the rows of one kernel."""
    points = _points(table, size)
    picks: list[int] = []
    for point in reversed(points):
        best = int(point.log_costs.argmin())
        is_tie = picks and point.log_costs[picks[0]] - point.log_costs[best] < _WORTH_A_STEP
        picks.insert(0, picks[0] if is_tie else best)

    def step(point: _Point, pick: int) -> RuleStep:
        return {"decision": table.choices[pick], **({"abstained": _NOISY} if point.noisy else {})}

    steps = [
        {f"max_{size}": _crossing(below, above, before, after), **step(below, before)}
        for (below, before), (above, after) in pairwise(zip(points, picks, strict=True))
        if step(below, before) != step(above, after)
    ]
    last = step(points[-1], picks[-1])
    size_can_grow = size not in table.kernels[0].sizes and not np.isnan(table.sizes[size]).all()
    if table.kind == "threads" and size_can_grow and last["decision"] != table.choices[-1]:
        # Holding a far larger call to few threads could cost more than all small calls gain.
        steps.append({f"max_{size}": int(points[-1].size) * _REACH, **last})
        last = {"decision": table.choices[-1], "abstained": _UNMEASURED}
    return [*steps, last]


def _rule(table: Table) -> list[RuleStep]:
    size = SIZES[table.kind][0]
    if table.kind == "threads":
        return _steps(table, size)
    wgsizes = np.unique(table.sizes["wgsize"])
    rules = [_steps(table.take(table.sizes["wgsize"] == wgsize), size) for wgsize in wgsizes]
    bounded = [
        {"max_wgsize": int(math.sqrt(small * large)), **step}
        for (small, rule), (large, following) in pairwise(zip(wgsizes, rules, strict=True))
        if rule != following
        for step in rule
    ]
    return bounded + rules[-1]


def measured_pins(table: Table) -> tuple[list[Decision], list[Kernel]]:
    """Return a pin for each kernel of the table, and the kernels that were too noisy for one."""
    rows = defaultdict(list)
    for row, kernel in enumerate(table.kernels):
        rows[kernel.id, kernel.file, kernel.hash].append(row)
    pins, unranked = [], []
    for key in sorted(rows):
        measured = table.take(rows[key])
        kernel = measured.kernels[0]
        if measured.noisy.all():
            unranked.append(kernel)
            continue
        rule = _rule(measured)
        pins.append(
            Decision(
                id=kernel.id,
                kind=kernel.kind,
                function=kernel.name,
                file=kernel.file,
                line=kernel.line,
                model="measured",
                decision=rule[0]["decision"] if len(rule) == 1 else None,
                confidence=None,
                rule=None if len(rule) == 1 else rule,
                abstained=None,
                hash=kernel.hash,
            )
        )
    return pins, unranked
