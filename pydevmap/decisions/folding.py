"""Group the decisions that come from one piece of source: template instances and header copies."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from pydevmap.decisions.decision import Decision
from pydevmap.decisions.rules import verdict

_LONGEST_WHOLE_ID = 60
_TOKENS = re.compile(r"operator(?:<=>|<<=?|>>=?|<=|>=|->|<(?=[<#]|$)|>)|[<>]|.", re.S)


def without_arguments(name: str) -> str:
    """`Store<map<int, int>>::wipe` becomes `Store<...>::wipe`."""
    kept, depth = [], 0
    for token in _TOKENS.findall(name):
        if not depth:
            kept.append("<...>" if token == "<" else token)
        depth = max(0, depth + (token == "<") - (token == ">"))
    return name if depth else "".join(kept)


@dataclass(frozen=True)
class Fold:
    """One row of a report. Its members have the same status."""

    members: list[Decision]

    @cached_property
    def typical(self) -> Decision:
        """The first member with the commonest verdict."""
        counts = Counter(map(verdict, self.members))
        return max(self.members, key=lambda each: counts[verdict(each)])

    @property
    def exceptions(self) -> int:
        """How many members have another verdict than the typical one."""
        usual = verdict(self.typical)
        return sum(verdict(each) != usual for each in self.members)

    @property
    def name(self) -> str:
        """A lone id stays whole unless it is long, since a pin needs it."""
        name, count = self.typical.id, len(self.members)
        if count > 1:
            return f"{without_arguments(name)} (x{count})"
        return name if len(name) <= _LONGEST_WHOLE_ID else without_arguments(name)


def _origin(decision: Decision) -> Hashable:
    """A region in a header has no line, and its `file` is the one that included it."""
    template = without_arguments(decision.function)
    is_instance = template != decision.function
    if decision.line is None and (is_instance or decision.hash):
        source: Hashable = None if is_instance else decision.hash
    else:
        source = decision.file, decision.line
    refusal = decision.refusal if decision.is_refused else None
    return (
        (source, template, decision.id.rpartition("#")[2]),
        (decision.kind, decision.model, decision.status),
        refusal and (refusal["file"], refusal["line"]),
        None if is_instance else repr((decision.steps, verdict(decision))),
    )


def fold(decisions: Iterable[Decision]) -> list[Fold]:
    """The groups, in the order of their first members."""
    groups: dict[Hashable, list[Decision]] = {}
    for decision in decisions:
        groups.setdefault(_origin(decision), []).append(decision)
    return [*map(Fold, groups.values())]
