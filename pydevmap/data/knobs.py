"""What can be decided about a kernel, as the core declares it."""

from dataclasses import dataclass, replace

from pydevmap import _core

Choice = str | int
# The choice that keeps the program's own team.
ALL = "all"
# The two choices of a target construct, and the `dialect` that tells it from other kernels.
HOST, DEVICE = "cpu", "gpu"
CONSTRUCT = "omp-target"
# A kernel's `kind` is its first knob. These knobs decide for the kernels of another.
KERNEL_KINDS = {"wgsize": "device"}


@dataclass(frozen=True)
class Knob:
    """One kind of decision. Its name is the `kind` of records, pins, tables and models.

    Attributes:
        subject: what users call the kernels that it decides for.
        sizes: the run-time sizes that its rules may bound.
        counts: whether its choices are numbers rather than names.
        tolerance: a choice that costs this much more than the best still counts as right.
    """

    name: str
    subject: str
    sizes: tuple[str, ...]
    counts: bool
    tolerance: float


KNOBS = {each["name"]: replace(Knob(**each), sizes=(*each["sizes"],)) for each in _core.KNOBS}
