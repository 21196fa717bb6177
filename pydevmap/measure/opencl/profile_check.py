"""Compare a model's choices, and a profile's times, with launches on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from pydevmap.data.kernel import load
from pydevmap.decisions.model import Model
from pydevmap.measure.opencl.profile_sides import SOURCE, Launch, Side

# Each kernel's axes, and the power of the elements with which its time grows.
KERNELS = {
    "scale": (1, 1),
    "blur": (2, 1),
    "transpose": (2, 1),
    "square": (2, 1.5),
    "potential": (1, 2),
    "series": (1, 1),
}
GOOD_SHARE = 0.9
_SIDES = (32, 64, 128, 256, 512, 1024, 2048)  # Of a square of elements.
_LONGEST_SECONDS = 0.4


@dataclass(frozen=True)
class TimedLaunch:
    """One kernel at one size. Times are seconds by side, with the copies."""

    kernel: str
    transfer: int
    measured: dict[str, float]
    predicted: dict[str, float]

    @property
    def decision(self) -> str:
        return min(self.predicted, key=self.predicted.__getitem__)

    def share(self, side: str) -> float:
        """The best time over that of `side`."""
        return min(self.measured.values()) / self.measured[side]


def time_launches(model: Model, sides: Mapping[str, Side]) -> Iterator[TimedLaunch]:
    """Grow each kernel's data until the next launch would take too long."""
    kernels = {kernel.name: kernel for kernel in load(SOURCE, ["-xcl"])}
    for name, (axes, growth) in KERNELS.items():
        for side in _SIDES:
            elements = side * side
            width = side if axes == 2 else elements
            launch = Launch(name, width, elements // width, width, elements)
            measured = {key: each.seconds(launch, with_copies=True) for key, each in sides.items()}
            times = model.predict(kernels[name], transfer=8 * elements, iterations=elements)
            predicted = {"cpu": times.cpu.seconds, "gpu": times.gpu.seconds}
            yield TimedLaunch(name, 8 * elements, measured, predicted)
            if max(measured.values()) * 4**growth > _LONGEST_SECONDS:
                break


def summarise(launches: Sequence[TimedLaunch]) -> dict[str, float]:
    """Shares of the oracle's speed, and each side's median of measured over predicted time."""
    scores = {
        "right": sum(launch.share(launch.decision) == 1 for launch in launches) / len(launches),
        "of_oracle": geometric_mean(launch.share(launch.decision) for launch in launches),
    }
    for side in ("cpu", "gpu"):
        scores[f"{side}_of_oracle"] = geometric_mean(launch.share(side) for launch in launches)
        ratios = (launch.measured[side] / launch.predicted[side] for launch in launches)
        scores[f"{side}_time_ratio"] = median(ratios)
    return {"launches": len(launches), **{name: round(score, 3) for name, score in scores.items()}}
