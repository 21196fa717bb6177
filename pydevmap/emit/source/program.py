"""What the input files show together, and no compile of one of them can."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pydevmap.decisions.decision import Decision

References = Mapping[str, set[str]]
"""For each symbol that a file defines, those that its body or its value names."""

_SYMBOL = re.compile(r'@("[^"]*"|[-\w$.]+)')
_THREAD_LOCAL = re.compile(r"@\S+ = (\w+ )*thread_local\b")
# See csrc/runtime/markers.h.
_MARKER = re.compile(r"@pydevmap_(reads_flags|needs_threads) = weak ")
_ANY_MARKER = "a marker"
_ANY_THREAD_LOCAL = "a thread-local variable"
_THREAD_DATA = (_ANY_THREAD_LOCAL, "__kmpc_threadprivate_cached", "pthread_getspecific")


def references_in(ir: bytes) -> References:
    """Read the IR as text, since it may come from a newer clang than the core can parse."""
    references: dict[str, set[str]] = {}
    used: set[str] = set()
    for line in ir.decode(errors="replace").split("\n"):
        if not line.startswith(("define ", "@", " ")) or not (names := _SYMBOL.findall(line)):
            continue
        if not line.startswith(" "):
            used = references.setdefault(names[0], set())
        used.update(names)
        if _THREAD_LOCAL.match(line) and not names[0].startswith("pydevmap"):
            used.add(_ANY_THREAD_LOCAL)
        if _MARKER.match(line):
            references[_ANY_MARKER] = set()
    return references


class Program:
    """Follows the regions' calls into the other files. Equal names count as one function."""

    def __init__(
        self, decisions: Sequence[Decision], files: Sequence[tuple[str, References]] = ()
    ) -> None:
        self._users: dict[str, list[str]] = defaultdict(list)
        for _, references in files:
            for user, used in references.items():
                for symbol in used:
                    self._users[symbol].append(user)
        keeping = self._reaching(_THREAD_DATA)
        users = [each.file for each in decisions if each.thread_data] + [
            file
            for file, references in files
            if any(".omp_outlined" in each and each in keeping for each in references)
        ]
        self.thread_data_file = users[0] if users else None
        """A file in which a region uses thread-local data, if there is one."""
        self.watching_file = next((file for file, used in files if _ANY_MARKER in used), None)
        """A file that could notice a smaller team in any region, if there is one."""

    def _reaching(self, targets: Iterable[str]) -> set[str]:
        found, pending = set(), [*targets]
        while pending:
            if (symbol := pending.pop()) not in found:
                found.add(symbol)
                pending += self._users.get(symbol, ())
        return found
