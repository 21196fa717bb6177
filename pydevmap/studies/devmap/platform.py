"""One table under study, and what its experiments have given so far."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pydevmap.data.published import DEVMAP
from pydevmap.data.table import Table
from pydevmap.evaluation.loop import Outcome
from pydevmap.studies.devmap import subsets
from pydevmap.studies.devmap.plan import Experiment, Line, Printed, Rows

_DEVMAP_ROWS = 680


class Result(NamedTuple):
    repeats: int
    outcomes: list[Outcome]
    scores: dict[str, Any]


@dataclass
class Platform:
    """`skipped` gives the reason for each experiment that the table cannot support."""

    name: str
    table: Table
    results: dict[Experiment, Result] = field(default_factory=dict)
    skipped: dict[Experiment, str] = field(default_factory=dict)

    @cached_property
    def subsets(self) -> dict[Rows, Table]:
        return {
            "all": self.table,
            "code": subsets.code_only(self.table),
            "sizes": subsets.size_only(self.table),
        }

    def printed(self, line: Line) -> tuple[Printed, ...]:
        """Return the paper's scores for this platform; none for a table of one's own."""
        return {"AMD": line.amd, "NVIDIA": line.nvidia}.get(_published_name(self.table), ())


def _published_name(table: Table) -> str:
    if table.card.get("data") != DEVMAP or len(table) != _DEVMAP_ROWS:
        return ""
    return next((name for name in ("AMD", "NVIDIA") if name in table.card.get("hardware", "")), "")


def name_platforms(tables: list[Table]) -> list[Platform]:
    names = [_published_name(table) or table.path.stem for table in tables]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return [Platform(name, table) for name, table in zip(names, tables, strict=True)]
