"""Tables to and from pandas data frames, with the columns of a table's file."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pydevmap.data.costs import Objective
from pydevmap.data.kernel import Kernel
from pydevmap.data.reading_cell import pack_kernel
from pydevmap.data.row_kernels import number_distinct
from pydevmap.data.sheet import MAX_ROWS, Sheet, column_name
from pydevmap.data.table import Table, table_from_sheet
from pydevmap.errors import PydevmapError

_FEATURE = "feature_"
_NAME = "data frame"


def _typed(name: str, cells: Any) -> Any:
    """Return a column of text as numbers, if that is what they all are."""
    column = pd.Series(cells, dtype=str)
    numbers = pd.to_numeric(column, errors="coerce")
    is_label = name in ("file", "flags", "benchmark", "dataset", "hardware", "target")
    is_numeric = numbers.notna().any() and (numbers.notna() | (column == "")).all()
    return numbers if is_numeric and not is_label else column


def to_pandas(table: Table, features: bool = False) -> pd.DataFrame:
    """Return the rows with their `reading` cells, so that they need no source file."""
    readings = {kernel: pack_kernel(kernel) for kernel in dict.fromkeys(table.kernels)}
    others = {name: _typed(name, cells) for name, cells in table.columns.items()}
    costs = zip(table.choices, table.costs.T, strict=False)
    columns = {
        "file": others.get("file", [kernel.file for kernel in table.kernels]),
        "kernel": [kernel.id for kernel in table.kernels],
        **({"program": table.programs} if table.names_programs else {}),
        **({"suite": table.suites} if any(table.suites) else {}),
        **{name: others.get(name, values) for name, values in table.sizes.items()},
        **{f"{table.objective}_{choice}": values for choice, values in costs},
        "source_id": table.source_ids,
    }
    columns |= {name: cells for name, cells in others.items() if name not in columns}
    for name in sorted(set().union(*(kernel.features for kernel in readings))) if features else ():
        columns[_FEATURE + name] = [kernel.features.get(name, np.nan) for kernel in table.kernels]
    frame = pd.DataFrame({**columns, "reading": [readings[kernel] for kernel in table.kernels]})
    frame.attrs = {"card": dict(table.card), "objective": table.objective}
    return frame


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return shlex.join(map(str, value))
    if isinstance(value, Kernel):
        return value.id
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _sheet(frame: pd.DataFrame, folder: Path) -> Sheet:
    path = folder / _NAME
    if not 0 < len(frame) <= MAX_ROWS:
        raise PydevmapError(f"{path}: needs 1 to {MAX_ROWS:,} rows, and has {len(frame):,}")
    if any(frame.index.names):
        frame = frame.reset_index(drop=any(name in frame for name in frame.index.names))
    values: dict[str, list[Any]] = {}
    for label, column in frame.items():
        if (name := column_name(str(label))) in values:
            raise PydevmapError(f"{path}: two columns are named `{name}`")
        if not name.startswith(_FEATURE):
            values[name] = column.tolist()
    columns = {name: list(map(_cell, cells)) for name, cells in values.items()}
    packed: dict[Kernel, str] = {}
    for row, kernel in enumerate(values.get("kernel", ())):
        if isinstance(kernel, Kernel):
            packed[kernel] = packed.get(kernel) or pack_kernel(kernel)
            for name, cell in (("file", kernel.file), ("reading", packed[kernel])):
                if name not in columns:
                    columns[name] = [""] * len(frame)
                columns[name][row] = cell
    if not columns.keys() & {"file", "benchmark"}:
        raise PydevmapError(f"{path}: needs a `file` column, or Kernel objects in `kernel`")
    return Sheet(path, ",", columns, list(range(len(frame))))


def from_pandas(
    frame: pd.DataFrame,
    folder: str | os.PathLike[str] = ".",
    *,
    need_costs: bool = True,
    keep_ir: bool = False,
    objective: Objective | None = None,
) -> Table:
    """Read a data frame as `read_table` reads a file in `folder`. Errors count rows from 0."""
    sheet = _sheet(frame, Path(folder))
    objective = objective or frame.attrs.get("objective")
    table = table_from_sheet(sheet, need_costs, keep_ir, None, objective)
    table = replace(table, card={**frame.attrs.get("card", {}), **table.card})
    if all(names := sheet.cells("benchmark")):
        table = replace(table, benchmarks=np.array(names))
    if all(sources := sheet.cells("source_id")):
        table = replace(table, source_ids=np.array(number_distinct(sources), np.intp))
    return table
