"""How far the user lets `measure`, `pin` and `tune` go beyond what the compiler has shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import ALL, KNOBS
from pydevmap.decisions.rules import cause_of


def _names(pattern: str, kernel: Kernel) -> bool:
    return pattern in (kernel.id, kernel.name) or fnmatchcase(kernel.id, pattern)


@dataclass(frozen=True)
class Consent:
    """By default only the regions that the compiler has shown safe are changed.

    Attributes:
        forced: ids, globs over ids, or function names of the regions that the user vouches for.
    """

    forced: Sequence[str] = ()

    def forces(self, kernel: Kernel) -> bool:
        return any(_names(pattern, kernel) for pattern in self.forced)

    def shrinks(self, kernel: Kernel) -> bool:
        """Whether a count is the size of the region's team, and not the threads that carry it."""
        return KNOBS[kernel.kind].as_written == ALL and self.forces(kernel)

    def pins_by_force(self, kernel: Kernel) -> bool:
        return self.shrinks(kernel) or (kernel.needs is not None and self.forces(kernel))

    def obstacle(self, kernel: Kernel) -> str | None:
        """Return why the region's team must stay as it is, if it must."""
        if kernel.needs != "force" or self.forces(kernel):
            return None
        return cause_of(kernel.refusal, short=True) if kernel.refusal else "it depends on its team"

    def unmatched(self, kernels: Iterable[Kernel]) -> list[str]:
        distinct = set(kernels)
        return [name for name in self.forced if not any(_names(name, k) for k in distinct)]
