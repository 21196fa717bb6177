"""How far the user lets `measure`, `pin` and `tune` go beyond what the compiler has shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydevmap.data.kernel import Kernel
from pydevmap.data.region import Refusal
from pydevmap.decisions.rules import cause_of

_MOST_CALLEES_NAMED = 6


def _names(pattern: str, kernel: Kernel) -> bool:
    return pattern in (kernel.id, kernel.name) or fnmatchcase(kernel.id, pattern)


def callees_of(refusal: Refusal | None) -> str:
    """The functions whose bodies cannot be seen, in words."""
    names = (refusal and refusal["callees"]) or ["calls whose bodies cannot be seen"]
    more = len(names) - _MOST_CALLEES_NAMED
    return ", ".join(names[:_MOST_CALLEES_NAMED]) + f" and {more} more" * (more > 0)


@dataclass(frozen=True)
class Consent:
    """By default a team may change wherever a plain pin may change it.

    Attributes:
        forced: ids, globs over ids, or function names of the regions that the user vouches for.
        strict: do not trust calls whose bodies cannot be seen.
    """

    forced: Sequence[str] = ()
    strict: bool = False

    def forces(self, kernel: Kernel) -> bool:
        return any(_names(pattern, kernel) for pattern in self.forced)

    def obstacle(self, kernel: Kernel) -> str | None:
        """Return why the region's team must stay as it is, if it must."""
        is_blocked = kernel.needs == "force" or (self.strict and kernel.needs == "pin")
        if not is_blocked or self.forces(kernel):
            return None
        return cause_of(kernel.refusal, short=True) if kernel.refusal else "it depends on its team"

    def unmatched(self, kernels: Iterable[Kernel]) -> list[str]:
        distinct = set(kernels)
        return [name for name in self.forced if not any(_names(name, k) for k in distinct)]
