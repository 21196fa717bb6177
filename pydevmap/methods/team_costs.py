"""A region's cost at each thread count, as a weighted sum of mechanisms.

Each term is a formula over the `team_*` features, such as the work of the busiest thread or the
barriers times the threads. The weights are fitted to a table, so the same terms describe the
energy of a microcontroller and the run time of a server.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

Floats = NDArray[np.float64]

_LARGEST_ANALYSED_TEAM = 8
_DIVIDER_CYCLES = 14
_HANDOVER_CYCLES = 9
_FPUS = 4

_STEPS = 8
# Only ratios between counts decide. The level of a row's costs merely anchors the scale.
_LEVEL_WEIGHT = 0.05
# Larger errors count by their size, not its square: some kernels are simply misread.
_OUTLIER = 0.02
# Each term but the basic ones is pulled towards zero as if by this many more rows.
_RIDGE = 3.0


class Term(NamedTuple):
    """`amount * growth`, where only `growth` depends on the run-time iterations.

    Basic terms are those of Amdahl's law with a fork cost. A tiny table falls back on them.
    """

    amount: str
    growth: str
    basic: bool = False


def work_scale(iterations: str) -> str:
    """Return the formula for the work at `iterations`, over that which the features count."""
    return f"pow(max({iterations}, 1) / nominal_iterations, 1 + work_growth)"


def busiest_share(threads: int) -> str:
    """Return the formula for the busiest thread's share of the worksharing loops."""
    if threads == 1:
        return "1"
    if threads <= _LARGEST_ANALYSED_TEAM:
        return f"team_busiest_{threads}"
    largest = _LARGEST_ANALYSED_TEAM
    return f"max(team_busiest_{largest} * {largest / threads:.6g}, team_heaviest)"


def _waiting(busy: str, threads: int) -> str:
    """The cycles lost in the queue for a resource that one thread at a time keeps `busy`.

    They approach 0 while it is mostly idle, and its excess over the work once it saturates.
    """
    if threads == 1:
        return "0"
    span = f"team_shared * {busiest_share(threads)}"
    return f"{span} * (pow(1 + pow(({busy}) / ({span}), 6), 0.166667) - 1)"


def cost_terms(
    threads: int, counts: tuple[int, ...], iterations: str, work: str | None = None
) -> list[Term]:
    """Return the terms at one of the table's thread `counts`, in the same order at each."""
    others, forks = threads - 1, int(threads > 1)
    work = work or work_scale(iterations)
    steps = f"pow(max({iterations}, 1) / nominal_iterations, team_step_growth)"
    span = f"{work} * max({busiest_share(threads)}, 1 / max({iterations}, 1))"
    divider = _waiting(f"{_DIVIDER_CYCLES} * team_float_divisions", threads)
    bank = _waiting("team_hot_bank", threads)
    lock = _waiting(f"team_locked + {_HANDOVER_CYCLES} * team_locks", threads)
    sharing_fpus = min(1.0, 2 * max(0, threads - _FPUS) / threads)
    crowding = f"{busiest_share(threads)} * {others}"

    terms = [Term(str(factor), "1", basic=True) for factor in (1, forks, others)]
    terms += [Term("team_shared", growth, basic=True) for growth in (span, work)]
    terms += [
        Term(f"team_{name} * {factor}", steps)
        for name in ("barriers", "loops", "repeated", "repeated_locks", "repeated_locked")
        for factor in (1, forks, others)
    ]
    terms += [
        Term(f"team_{name}", growth)
        for name in ("accesses", "floats", "int_divisions", "float_divisions", "locks", "chunks")
        for growth in (span, work)
    ]
    terms += [
        Term(amount, work)
        for amount in (
            "team_serial",
            f"team_locks * {forks}",
            f"team_accesses * team_accesses / team_shared * {crowding}",
            f"team_floats * team_floats / team_shared * {sharing_fpus:.6g}",
            *(f"{wait} * {factor}" for wait in (divider, bank, lock) for factor in (1, threads)),
        )
    ]
    # A machine may have a quirk at any count, such as running out of cores.
    for count in counts[1:]:
        is_this = int(count == threads)
        terms += [Term(str(is_this), "1"), Term(f"team_shared * {is_this}", work)]
    return terms


def cost_formula(terms: list[Term], weights: Floats) -> str:
    """Return the weighted sum, arranged so that a rule evaluates each growth once."""
    amounts = defaultdict(list)
    for term, weight in zip(terms, weights, strict=True):
        if weight > 0 and "0" not in term.amount.split(" * "):
            amounts[term.growth].append(f"{weight:.6g} * {term.amount}")
    return " + ".join(f"({' + '.join(parts)}) * {growth}" for growth, parts in amounts.items())


def fit_weights(values: Floats, costs: Floats, basic: NDArray[np.bool_]) -> Floats:
    """Return non-negative weights with which `values @ weights` has the ratios of `costs`.

    `values` has shape (rows, choices, terms), and its first term is constant. The error is that
    of log costs, lowered by damped Gauss-Newton steps that each solve a non-negative problem.
    """
    relative = values / costs[:, :, None]
    units = np.sqrt((relative**2).mean(axis=(0, 1)))
    units[units == 0] = 1
    relative = relative / units
    # Being exact matters most among the counts that compete.
    care = costs.min(axis=1, keepdims=True) / costs
    care /= care.sum(axis=1, keepdims=True)

    def spread(array: Floats) -> Floats:
        mean = np.einsum("rc,rc...->r...", care, array)[:, None]
        return np.asarray(array - (1 - _LEVEL_WEIGHT) * mean)

    weights = basic / np.exp(np.log(relative @ basic).mean())
    for _ in range(_STEPS):
        ratios = relative @ weights
        errors = spread(np.log(ratios))
        trust = np.sqrt(care / np.maximum(np.abs(errors) / _OUTLIER, 1))
        slopes = spread(relative / ratios[:, :, None])
        design = (slopes * trust[:, :, None]).reshape(-1, len(weights))
        wanted = design @ weights - (errors * trust).ravel()
        # The square system has the same solution as the tall one, and is solved much faster.
        gram = design.T @ design
        gram += np.diag(np.where(basic, 1e-9, _RIDGE) * (gram.diagonal() / len(costs) + 1e-9))
        root = np.linalg.cholesky(gram)
        target = np.linalg.solve(root, design.T @ wanted)
        weights = 0.3 * weights + 0.7 * nnls(root.T, target, maxiter=100 * len(weights))[0]
    return np.asarray(weights / units)
