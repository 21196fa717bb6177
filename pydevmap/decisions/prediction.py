"""The times that a machine profile predicts for one launch."""

from dataclasses import dataclass, field

# The parts of a time, in words.
LIMITS = {
    "launch": "launch",
    "copies": "copies",
    "serial": "few items",
    "compute": "arithmetic",
    "cache": "cache",
    "memory": "memory",
}
_NEVER = 1e18  # The launch of a kernel that needs double precision, on a device without it.


def duration(seconds: float) -> str:
    """For example `41.5 ms`."""
    if seconds >= _NEVER:
        return "cannot run"
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


@dataclass(frozen=True)
class Time:
    """`seconds` is the launch, plus the copies, plus the largest of the other four parts.

    `limit` names the largest part of all.
    """

    seconds: float
    launch: float
    copies: float
    serial: float
    compute: float
    cache: float
    memory: float
    limit: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "limit", max(LIMITS, key=lambda part: getattr(self, part)))

    @property
    def kernel(self) -> float:
        """The seconds without launch and copies."""
        return max(self.serial, self.compute, self.cache, self.memory)


@dataclass(frozen=True)
class Prediction:
    """Both sides' times for a launch of `items` that do `work` operations on `footprint` bytes."""

    items: float
    work: float
    cpu: Time
    gpu: Time
    footprint: float = 0
