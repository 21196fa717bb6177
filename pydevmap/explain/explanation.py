"""Why a model decides as it does for one kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from pydevmap.data.kernel import Kernel
from pydevmap.decisions.decision import Choice
from pydevmap.decisions.model import Model
from pydevmap.explain.drivers import Driver, find_drivers

_SWEEPS = {
    "transfer": [4**power for power in range(5, 16)],
    "wgsize": [16, 64, 256],
    "iterations": [4**power for power in range(1, 11)],
    "demand": [4**power for power in range(3, 13)],
}
_ASSUMED = {"transfer": 1 << 20, "wgsize": 64, "iterations": 1024, "demand": 16384}


@dataclass(frozen=True)
class DecisionAtSizes:
    """The model's decision at one value of each size."""

    sizes: dict[str, int]
    decision: Choice | None
    confidence: float | None
    abstained: str | None


Answer = DecisionAtSizes  # The released name.


@dataclass(frozen=True)
class Explanation:
    """`drivers` hold for the decision `at`, of whose sizes those named in `assumed` are unknown."""

    at: DecisionAtSizes
    assumed: list[str]
    across_sizes: list[DecisionAtSizes]
    drivers: list[Driver]


def _decide(model: Model, kernel: Kernel, sizes: dict[str, int]) -> DecisionAtSizes:
    decision = model.decide(kernel, **sizes)
    return DecisionAtSizes(sizes, decision.decision, decision.confidence, decision.abstained)


def explain(model: Model, kernel: Kernel, sizes: Mapping[str, int]) -> Explanation:
    """Sizes that neither `sizes` nor the code gives take a middling value."""
    fixed = {} if kernel.fixed_demand is None else {"demand": kernel.fixed_demand}
    known = {**kernel.sizes, **fixed, **sizes}
    point = {name: known.get(name, _ASSUMED[name]) for name in model.sizes}
    sweeps = [sorted({*_SWEEPS[name], size}) for name, size in point.items()]
    return Explanation(
        at=_decide(model, kernel, point),
        assumed=[name for name in point if name not in known],
        across_sizes=[
            _decide(model, kernel, dict(zip(point, values, strict=True)))
            for values in product(*sweeps)
        ],
        drivers=find_drivers(model, kernel, point),
    )
