"""The paper's views of a table: one row a kernel, the code alone, and the sizes alone."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from pydevmap.data.table import Table


def _rows_by(keys: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    return list(groups.values())


def _rows_by_kernel(table: Table) -> list[list[int]]:
    """Each kernel's rows, led by the one that stands for it.

    NPB's sizes are compiled in, so its code differs by class. The paper takes class A.
    """
    groups = _rows_by(zip(table.programs, table.benchmarks, strict=True))
    classes = table.columns.get("dataset", np.full(len(table), ""))
    return [sorted(rows, key=lambda row: classes[row] != "A") for rows in groups]


def _coherent(table: Table, groups: list[list[int]]) -> Table:
    labels = table.labels
    return table.take([rows[0] for rows in groups if len(set(labels[rows])) == 1])


def one_row_a_kernel(table: Table) -> Table:
    return table.take([rows[0] for rows in _rows_by_kernel(table)])


def code_only(table: Table) -> Table:
    """Return one row, without sizes, for each kernel whose best choice is the same at all sizes."""
    kernels = _coherent(table, _rows_by_kernel(table))
    return replace(kernels, sizes={name: np.full(len(kernels), np.nan) for name in table.sizes})


def size_only(table: Table) -> Table:
    """Return one row for each combination of sizes whose best choice is the same for all code."""
    sizes = np.nan_to_num(np.column_stack(list(table.sizes.values())), nan=-1)
    return _coherent(table, _rows_by(map(tuple, sizes.tolist())))


def by_suite(table: Table) -> dict[str, Table]:
    return {str(suite): table.take(table.suites == suite) for suite in np.unique(table.suites)}
