"""What can be decided about a kernel, as the core declares it."""

from dataclasses import dataclass

from pydevmap import _core

Choice = str | int
# The choice that keeps the program's own team.
ALL = "all"
# The two choices of a target construct, and the `dialect` that tells it from other kernels.
HOST, DEVICE = "cpu", "gpu"
CONSTRUCT = "omp-target"
# What a device decision may also be told: a launch's work-items, and the launches that share one
# copy of `transfer` bytes. No rule bounds them.
LAUNCH_SIZES = ("items", "launches")


@dataclass(frozen=True)
class Knob:
    """One kind of decision. Its name is the `kind` of records, pins, tables and models.

    Attributes:
        noun: what users call the kernels that it decides for.
        sizes: the run-time sizes that its rules may bound.
        tolerance: a choice that costs this much more than the best still counts as right.
        kernel_kind: the `kind` of the kernels that it decides for.
        as_written: the choice that leaves the program as it is, if there is one.
        required_sizes: the sizes that each measured row of a table must give.
        rule_sizes: the sizes that a measured rule may go by, the most preferred first.
        default_method: the method that trains its models.
        unit: what its choices count, if they are numbers.
    """

    name: str
    noun: str
    sizes: list[str]
    tolerance: float
    kernel_kind: str
    as_written: str | None
    required_sizes: list[str]
    rule_sizes: list[str]
    default_method: str
    unit: str

    @property
    def counts(self) -> bool:
        return bool(self.unit)


KNOBS = {each["name"]: Knob(**each) for each in _core.KNOBS}
KERNEL_KINDS = {name: k.kernel_kind for name, k in KNOBS.items() if k.kernel_kind != name}
