"""A host loop's time on a profile's GPU, with copies and with resident data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from pydevmap.advice.directive import Directive
from pydevmap.data.kernel import Kernel
from pydevmap.decisions.model import Model
from pydevmap.decisions.prediction import Prediction

_LARGEST = 2**62
_COUNTLESS_LAUNCHES = 2**40


@dataclass(frozen=True)
class Gain:
    """One call of a loop. A gain is the host's time over the GPU's, so below 1 it is a loss.

    Attributes:
        transfer: the bytes that a call would copy in and out.
        host_seconds: the measured time where there is one, and else `profile_host_seconds`.
        limit: the largest part of `resident_seconds`.
        pays_from_launches: how many calls must share one copy; None where no number is enough.
    """

    iterations: int
    transfer: int
    host_seconds: float
    profile_host_seconds: float
    with_copies_seconds: float
    resident_seconds: float
    gain_with_copies: float
    gain_resident: float
    limit: str
    pays_from_launches: int | None

    def seconds_shared_by(self, launches: int) -> float:
        """The time of each of `launches` calls that share one copy of the data."""
        copies = self.with_copies_seconds - self.resident_seconds
        return self.resident_seconds + copies / max(launches, 1)


def _whole(value: float) -> int:
    return round(min(max(value, 1), _LARGEST))


def has_unknown_stride(region: Kernel) -> bool:
    """As in `x[i * step]`, which the features take for a column of a matrix."""
    features = region.features
    return features["loop_depth"] <= 1 and features["extent_rank"] > features["extent_axes"]


def _as_construct(region: Kernel, directive: Directive | None) -> dict[str, float]:
    """The region's features, with what its directive tells better."""
    features = dict(region.features)
    if has_unknown_stride(region):
        own = features["bytes_global"]
        features |= {"traffic_thread": own, "traffic_warp": own, "extent_bytes": own}
        features["extent_rank"] = features["extent_axes"]
    if not directive:
        return features
    features["reductions"] = sum(each.startswith("reduction") for each in directive.clauses)
    if directive.maps:  # The features count shared scalars as arrays too.
        features["arrays_read"] = directive.count("to", "tofrom")
        features["arrays_written"] = directive.count("from", "tofrom")
    if directive.collapsed > features["extent_axes"] and not has_unknown_stride(region):
        features["extent_axes"] = directive.collapsed
        arrays = features["arrays_read"] + features["arrays_written"]
        # The widest scalar may be a shared pointer.
        is_single = features["work_float"] and not features["work_double"]
        features["extent_bytes"] = arrays * (4 if is_single else features["element_bytes"])
    return features


class PricedLoop:
    """A region, priced as the `omp target` construct that it would become."""

    def __init__(self, profile: Model, region: Kernel, directive: Directive | None) -> None:
        self._profile = profile
        self._features = _as_construct(region, directive)
        self._kernel = replace(
            region, kind="device", features=self._features, sizes={}, demand=None
        )

    def _predict(self, iterations: int, **sizes: int) -> Prediction:
        return self._profile.predict(self._kernel, iterations=iterations, **sizes)

    def transfer(self, iterations: int) -> int:
        """The arrays as the features show them, but no more than the loop touches."""
        features = self._features
        touched = self._predict(iterations).work / max(features["work"], 1)
        touched *= features["bytes_global"]
        if features["loops_on_data"]:  # As in a sparse row, each trip reads new data.
            return _whole(touched)
        axes = max(features["extent_axes"], 1)
        elements = float(iterations) ** (max(features["extent_rank"], axes) / axes)
        return _whole(min(touched, elements * features["extent_bytes"]))

    def core_seconds(self, iterations: int) -> float:
        """The time on one core of the profile's host."""
        times = self._predict(iterations)
        return times.cpu.serial * times.items

    def gain(
        self,
        iterations: int,
        transfer: int | None = None,
        measured: float | None = None,
        work_factor: float = 1,
    ) -> Gain:
        """`work_factor` stretches the inner loops, and the data with them."""
        if transfer is None:
            transfer = _whole(self.transfer(iterations) * work_factor)
        work = _whole(self._predict(iterations).work * work_factor)
        copied, resident = (
            self._predict(iterations, transfer=transfer, demand=work, launches=launches)
            for launches in (1, _COUNTLESS_LAUNCHES)
        )
        # A short loop is better off on one core than on a team.
        on_cores = min(copied.cpu.seconds, copied.cpu.serial * copied.items)
        host = on_cores if measured is None else measured
        saved, copies = host - resident.gpu.seconds, copied.gpu.seconds - resident.gpu.seconds
        return Gain(
            iterations=iterations,
            transfer=transfer,
            host_seconds=host,
            profile_host_seconds=on_cores,
            with_copies_seconds=copied.gpu.seconds,
            resident_seconds=resident.gpu.seconds,
            gain_with_copies=host / copied.gpu.seconds,
            gain_resident=host / resident.gpu.seconds,
            limit=resident.gpu.limit,
            pays_from_launches=math.floor(copies / saved) + 1 if saved > 0 else None,
        )


def iterations_for(target: float, measure: Callable[[int], float]) -> int:
    """The fewest iterations, to a percent, whose `measure` reaches `target`."""
    low, high = 1.0, 2.0**40
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if measure(round(middle)) < target else (low, middle)
    return round(high)
