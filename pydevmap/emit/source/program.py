"""What the input files show together, and no compile of one of them can."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydevmap.decisions.decision import Decision

References = Mapping[str, set[str]]
"""For each symbol that a file defines, those that its body or its value names."""

_SYMBOL = re.compile(r'@("[^"]*"|[-\w$.]+)')
_THREAD_LOCAL = re.compile(r"@\S+ = (\w+ )*thread_local\b")
_ANY_THREAD_LOCAL = "a thread-local variable"
_THREAD_DATA = (_ANY_THREAD_LOCAL, "__kmpc_threadprivate_cached")
_FORKS = ("__kmpc_fork_call", "__kmpc_fork_call_if", "__kmpc_fork_teams")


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
    return references


def _source_names(symbol: str) -> Iterator[str]:
    """The symbol, and for a mangled one each name in it."""
    yield symbol
    if symbol.startswith("_Z"):
        for number in re.finditer(r"(?=([1-9]\d{0,3})[A-Za-z_])", symbol):
            yield symbol[number.end(1) :][: int(number[1])]


def _bare_name(callee: str) -> str:
    return re.split(r"::| ", re.sub(r"(?<=\w)[(<\[].*", "", callee))[-1]


class Program:
    """Follows a region's unseen calls into the other files. Equal names count as one function."""

    def __init__(
        self, decisions: Sequence[Decision], files: Sequence[tuple[str, References]] = ()
    ) -> None:
        self._users: dict[str, list[str]] = defaultdict(list)
        for _, references in files:
            for user, used in references.items():
                for symbol in used:
                    self._users[symbol].append(user)
        self._forking = self._reaching(_FORKS)
        self._with_thread_data = self._reaching(_THREAD_DATA)
        # Error paths reach this from nearly anywhere, so it only rules out a smaller team.
        keeping = self._with_thread_data | self._reaching(["pthread_getspecific"])
        users = [each.file for each in decisions if each.thread_data] + [
            file
            for file, references in files
            if any(".omp_outlined" in each and each in keeping for each in references)
        ]
        self.thread_data_file = users[0] if users else None
        """A file in which a region uses thread-local data, if there is one."""

    def hidden_dependence(self, region: Decision) -> str | None:
        """Why the calls that a pin took on trust do depend on the team."""
        for names, fault in [
            (self._forking, "whose own parallel region a serial caller would wake"),
            (self._with_thread_data, "which uses threadprivate or thread-local data"),
        ]:
            for callee in region.refusal["callees"] if region.refusal else ():
                if _bare_name(callee) in names:
                    remedy = f"if that cannot matter, add -fdevmap-harmless={callee}"
                    return f"it calls {callee}, {fault}; {remedy}"
        return None

    def _reaching(self, targets: Iterable[str]) -> set[str]:
        found, pending = set(), [*targets]
        while pending:
            if (symbol := pending.pop()) not in found:
                found.add(symbol)
                pending += self._users.get(symbol, ())
        return {name for symbol in found for name in _source_names(symbol)}
