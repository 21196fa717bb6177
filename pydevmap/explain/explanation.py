"""Why a model decides as it does for one kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import LAUNCH_SIZES, Choice
from pydevmap.decisions.model import Model
from pydevmap.decisions.prediction import Prediction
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
    """The model's decision at one value of each size, and a profile's times there."""

    sizes: dict[str, int]
    decision: Choice | None
    confidence: float | None
    abstained: str | None
    predicted: Prediction | None = None


@dataclass(frozen=True)
class Explanation:
    """`drivers` hold for the decision `at`, of whose sizes those named in `assumed` are unknown."""

    at: DecisionAtSizes
    assumed: list[str]
    across_sizes: list[DecisionAtSizes]
    drivers: list[Driver]


def _decide(model: Model, kernel: Kernel, sizes: dict[str, int]) -> DecisionAtSizes:
    decision = model.decide(kernel, **sizes)
    times = model.predict(kernel, **sizes) if model.is_profile else None
    return DecisionAtSizes(sizes, decision.decision, decision.confidence, decision.abstained, times)


def _explain_profile(model: Model, kernel: Kernel, known: Mapping[str, int]) -> Explanation:
    """Items and work follow the transfer unless they are known, and then there is no sweep."""
    point = {"transfer": known.get("transfer", _ASSUMED["transfer"])}
    others = ("wgsize", "iterations", "demand", *LAUNCH_SIZES)
    point |= {name: known[name] for name in others if name in known}
    if "items" in known and "transfer" not in known:
        footprint = model.predict(kernel, items=known["items"]).footprint
        point["transfer"] = round(min(footprint, 2**63)) or point["transfer"]
    transfers = {point["transfer"]}
    if not point.keys() & {"iterations", "demand", "items"}:
        transfers.update(_SWEEPS["transfer"])
    return Explanation(
        at=_decide(model, kernel, point),
        assumed=[] if "transfer" in known else ["transfer"],
        across_sizes=[_decide(model, kernel, point | {"transfer": t}) for t in sorted(transfers)],
        drivers=find_drivers(model, kernel, point),
    )


def explain(model: Model, kernel: Kernel, sizes: Mapping[str, int]) -> Explanation:
    """Sizes that neither `sizes` nor the code gives take a middling value."""
    known = {**kernel.fixed_sizes, **sizes}
    if model.is_profile:
        return _explain_profile(model, kernel, known)
    point = {name: known.get(name, _ASSUMED[name]) for name in model.sizes}
    sweeps = [
        [size] if name == "wgsize" and name in kernel.sizes else sorted({*_SWEEPS[name], size})
        for name, size in point.items()
    ]
    launch = {name: known[name] for name in model.optional_sizes if name in known}
    return Explanation(
        at=_decide(model, kernel, point | launch),
        assumed=[name for name in point if name not in known],
        across_sizes=[
            _decide(model, kernel, dict(zip(point, values, strict=True)) | launch)
            for values in product(*sweeps)
        ],
        drivers=find_drivers(model, kernel, point | launch),
    )
