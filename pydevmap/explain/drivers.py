"""What a model's choice for one kernel depends on, found by asking it about altered kernels."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import Choice
from pydevmap.decisions.model import Model

# Nearest first, so that the first probe that changes the choice is the smallest change.
_FACTORS = (1 / 2, 2, 1 / 4, 4, 1 / 16, 16, 0)
_FROM_ZERO = (1, 4)
_LARGEST_SIZE = 2**63
_MOST_TOKENS = 64
_LEAST_INFLUENCE = 0.001


@dataclass(frozen=True)
class Driver:
    """One feature, size or token, with all else held as it is.

    Attributes:
        value: the feature or size, or how often the token occurs.
        influence: the mean change in the choice's probability over the values tried, 0 to 1.
        turns_at: the nearest value tried that changes the choice, if any does.
        turns_to: the choice at that value.
    """

    name: str
    value: float
    influence: float
    turns_at: float | None
    turns_to: Choice | None


_Probe = tuple[float, Kernel, Mapping[str, int]]


def _other_values(value: float) -> list[float]:
    return [value * factor for factor in _FACTORS] if value else list(_FROM_ZERO)


def _probes(
    model: Model, kernel: Kernel, sizes: Mapping[str, int]
) -> Iterator[tuple[str, float, list[_Probe]]]:
    for name, size in sizes.items():
        others = [min(math.ceil(other), _LARGEST_SIZE) for other in _other_values(size) if other]
        yield name, size, [(other, kernel, {**sizes, name: other}) for other in others]
    for name, value in kernel.features.items():
        if model.reads_feature(name) and math.isfinite(value):
            probes: list[_Probe] = [
                (other, replace(kernel, features={**kernel.features, name: other}), sizes)
                for other in _other_values(value)
            ]
            yield name, value, probes
    if model.reads_tokens:
        for token, count in Counter(kernel.tokens).most_common(_MOST_TOKENS):
            rest = [other for other in kernel.tokens if other != token]
            yield f"token {token}", count, [(0, replace(kernel, tokens=rest), sizes)]


def _likeliest(probabilities: Mapping[Choice, float]) -> Choice:
    return max(probabilities, key=probabilities.__getitem__)


def find_drivers(model: Model, kernel: Kernel, sizes: Mapping[str, int]) -> list[Driver]:
    """Return what moves the choice at `sizes`, the most influential first."""
    before = model.probabilities(kernel, **sizes)
    choice = _likeliest(before)
    drivers = []
    for name, value, probes in _probes(model, kernel, sizes):
        after = [(other, model.probabilities(altered, **at)) for other, altered, at in probes]
        influence = sum(abs(chances[choice] - before[choice]) for _, chances in after) / len(after)
        choices = ((other, _likeliest(chances)) for other, chances in after)
        turn = next((pair for pair in choices if pair[1] != choice), None)
        if influence >= _LEAST_INFLUENCE or turn:
            drivers.append(Driver(name, value, influence, *(turn or (None, None))))
    return sorted(drivers, key=lambda driver: -driver.influence)
