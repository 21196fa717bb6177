"""The times that a machine profile predicts for one launch."""

from dataclasses import dataclass

# What each part of a time stands for.
LIMITS = {
    "launch": "starting the launch",
    "copies": "copying the data",
    "serial": "too few items",
    "compute": "arithmetic",
    "cache": "cache traffic",
    "memory": "memory bandwidth",
}


@dataclass(frozen=True)
class Time:
    """`seconds` is the launch, plus the copies, plus the largest of the other four parts."""

    seconds: float
    launch: float
    copies: float
    serial: float
    compute: float
    cache: float
    memory: float

    @property
    def limit(self) -> str:
        """The name of the largest part."""
        return max(LIMITS, key=lambda part: getattr(self, part))


@dataclass(frozen=True)
class Prediction:
    """Both sides' times for a launch of `items` that do `work` operations in all."""

    items: float
    work: float
    cpu: Time
    gpu: Time
