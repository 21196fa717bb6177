"""Turn repeated timings into a cost and a spread for each choice, and judge their ranking."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import TypeVar

from scipy.special import stdtrit

Choice = TypeVar("Choice", bound=int | str)

# Choices this close are a tie, and no noise can make the pick between them costly.
TOLERANCE = 0.1
REPEATS = 5

# The median's standard error, for normal noise, in median absolute deviations.
_ERROR_PER_DEVIATION = 1.4826 * math.sqrt(math.pi / 2)


def spread(timings: Sequence[float]) -> float:
    """Return half of the median's 95% interval, as a share of it; infinite for one timing.

    It is taken on logarithms and from the median deviation, so a few disturbed runs do not count.
    """
    if len(timings) < 2:
        return math.inf
    logs = [math.log(timing) for timing in timings]
    middle = median(logs)
    error = _ERROR_PER_DEVIATION * median(abs(log - middle) for log in logs) / math.sqrt(len(logs))
    return math.expm1(min(float(stdtrit(len(logs) - 1, 0.975)) * error, 20))


def too_noisy(timings: Mapping[Choice, Sequence[float]]) -> bool:
    """Could the choice that seems best be more than the tolerance slower than another?"""
    costs = {choice: median(values) for choice, values in timings.items()}
    errors = {choice: math.log1p(spread(values)) for choice, values in timings.items()}
    best = min(costs, key=costs.__getitem__)
    return any(
        math.hypot(errors[best], errors[other]) - math.log(costs[other] / costs[best])
        > math.log1p(TOLERANCE)
        for other in costs
        if other != best
    )


def interleaved(choices: Sequence[Choice], round_number: int) -> Iterator[Choice]:
    """Start each round with another choice, so that drift in the machine falls on all alike."""
    for position in range(len(choices)):
        yield choices[(position + round_number) % len(choices)]


def rounded(value: float, digits: int = 5) -> float | None:
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None


def timing_cells(seconds: Mapping[Choice, Sequence[float]]) -> dict[str, object]:
    """Return a row's `runtime_*`, `spread_*`, `repeats` and `noisy` cells."""
    return {
        **{f"runtime_{choice}": rounded(median(values)) for choice, values in seconds.items()},
        **{f"spread_{choice}": rounded(spread(values), 2) for choice, values in seconds.items()},
        "repeats": min(map(len, seconds.values())),
        "noisy": too_noisy(seconds),
    }
