"""A table on disk that measurements are added to."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydevmap.atomic import exclusively
from pydevmap.data.costs import find_cost_columns, must_be_named
from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import Choice
from pydevmap.data.numbers import plain_details, read_numbers
from pydevmap.data.reading_cell import pack_kernel
from pydevmap.data.sheet import read_sheet
from pydevmap.data.table import SIZE_NAMES
from pydevmap.data.table_writer import require_writable, write_table
from pydevmap.errors import PydevmapError

Row = dict[str, object]


def measured_row(kernel: Kernel, source: Path, program: str, cells: Mapping[str, object]) -> Row:
    """Return a row that holds its kernel's reading, so that it needs no other file."""
    identity = {"file": source, "kernel": kernel.id, "program": program}
    return {**identity, **cells, "reading": pack_kernel(kernel)}


def _earlier_rows(path: Path, choices: Sequence[Choice], kind: str | None) -> list[Row]:
    if not path.is_file() or not path.stat().st_size:
        return []
    sheet = read_sheet(path)
    costs = find_cost_columns(sheet, "runtime")
    names = [f"runtime_{choice}" for choice in choices]
    if not costs or set(costs.names) != set(names) or "file" not in sheet.columns:
        raise PydevmapError(
            f"{path}: cannot add {', '.join(names)} to a table of "
            f"{', '.join(costs.names) if costs else 'no run times'}: "
            "name another table, or pass --overwrite"
        )
    if costs.kind != kind and (must_be_named(costs.kind) or (kind and must_be_named(kind))):
        raise PydevmapError(
            f"{path}: holds {costs.kind} rows: name another table, or pass --overwrite"
        )
    # A spreadsheet may have saved these with decimal commas, and new rows have points.
    decimals = [n for n in sheet.columns if n.startswith(("runtime_", "energy_", "spread_"))]
    sizes = [name for name in SIZE_NAMES if name in sheet.columns]
    columns: dict[str, Sequence[object]] = {
        **sheet.columns,
        **plain_details(sheet, decimals, sizes),
    }
    for name, values in read_numbers(sheet, decimals, sizes).items():
        columns[name] = [None if math.isnan(value) else value for value in values.tolist()]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _content(row: Row) -> frozenset[tuple[str, object]]:
    return frozenset((name, cell) for name, cell in row.items() if cell not in (None, ""))


class GrowingTable:
    """Keeps the rows that `path` has, unless told to overwrite, and writes this run's below.

    Other commands may be adding to the same file. Their rows are among `earlier` after a save.
    `kind` is needed where the choices do not tell it.
    """

    def __init__(
        self,
        path: Path,
        choices: Sequence[Choice],
        overwrite: bool = False,
        kind: str | None = None,
    ) -> None:
        require_writable(path)
        self.path = path
        self.earlier = [] if overwrite else _earlier_rows(path, choices, kind)
        self.rows: list[Row] = []
        self._choices, self._overwrite, self._kind = choices, overwrite, kind
        self._saved: list[Row] = []

    def _rows_of_others(self) -> list[Row]:
        own = Counter(map(_content, self._saved))
        others = []
        for row in _earlier_rows(self.path, self._choices, self._kind):
            if own[content := _content(row)]:
                own[content] -= 1
            else:
                others.append(row)
        return others

    def save(self, rows: Sequence[Row]) -> None:
        """Replace this run's rows. With none, the file stays as it is."""
        if not rows:
            return
        with exclusively(self.path):
            self.earlier = [] if self._overwrite and not self.rows else self._rows_of_others()
            write_table(self.path, [*self.earlier, *rows])
            self.rows = list(rows)
            self._saved = _earlier_rows(self.path, self._choices, self._kind)[len(self.earlier) :]
