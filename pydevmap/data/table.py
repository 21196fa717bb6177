"""The one table type: kernels, their sizes, and a cost for each choice."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydevmap.data.kernel import Kernel, Kind

Objective = Literal["runtime", "energy"]
SIZES: dict[Kind, tuple[str, ...]] = {"device": ("transfer", "wgsize"), "threads": ("iterations",)}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Measurements of kernels, one row for each kernel and size.

    Attributes:
        choices: device names in alphabetical order, or thread counts in rising order.
        kernels: one a row. The rows of one kernel share the object.
        sizes: shape (rows,) for each size of the kind; NaN where unknown.
        costs: shape (rows, choices), positive. It has no columns if costs were not asked for.
        programs: the program that each row's kernel is part of.
        suites: the benchmark suite of each row, or "".
        benchmarks: a name for each row's kernel that is the same at all its sizes.
        source_ids: equal for rows whose kernels have the same source.
        sources: the source text of each row's kernel, or "" where the table has only IR.
        columns: the file's other columns as text, by lower-case name.
        card: what the file tells of its origin: `hardware`, `data`, `terms`, `target`.
        names_programs: False where the file has no `program` column, so files stand in.
    """

    path: Path
    kind: Kind
    choices: tuple[str, ...] | tuple[int, ...]
    objective: Objective
    kernels: list[Kernel]
    sizes: dict[str, NDArray[np.float64]]
    costs: NDArray[np.float64]
    programs: NDArray[np.str_]
    suites: NDArray[np.str_]
    benchmarks: NDArray[np.str_]
    source_ids: NDArray[np.intp]
    sources: list[str]
    columns: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    card: dict[str, str] = field(default_factory=dict)
    names_programs: bool = True

    def __len__(self) -> int:
        return len(self.kernels)

    def __repr__(self) -> str:
        return f"Table({str(self.path)!r}, {len(self)} rows, {self.objective} of {self.choices})"

    @property
    def labels(self) -> NDArray[np.intp]:
        """The index of each row's cheapest choice; the first of equals."""
        labels: NDArray[np.intp] = self.costs.argmin(axis=1)
        return labels

    def take(self, indices: ArrayLike) -> "Table":
        """Return the rows at `indices`, which may also be a mask."""
        chosen = np.asarray(indices)
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        return replace(
            self,
            kernels=[self.kernels[row] for row in rows],
            sizes={name: values[rows] for name, values in self.sizes.items()},
            costs=self.costs[rows],
            programs=self.programs[rows],
            suites=self.suites[rows],
            benchmarks=self.benchmarks[rows],
            source_ids=self.source_ids[rows],
            sources=[self.sources[row] for row in rows],
            columns={name: values[rows] for name, values in self.columns.items()},
        )
