"""The measured kernels that most resemble a given one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydevmap.data.kernel import Kernel
from pydevmap.data.knobs import Choice
from pydevmap.data.table import Table
from pydevmap.decisions.model import Model

_LEAST_SPREAD = 1.0


@dataclass(frozen=True)
class Neighbour:
    """One row of a table.

    Attributes:
        distance: how unlike its code is: 0 for equal features, and near 1.4 for any two kernels.
        best: the choice that was measured to be cheapest.
        costs: the measured cost of each choice.
    """

    kernel: str
    program: str
    distance: float
    sizes: dict[str, int]
    best: Choice
    costs: dict[Choice, float]


def _octaves(values: ArrayLike) -> NDArray[np.float64]:
    octaves: NDArray[np.float64] = np.log2(1 + np.abs(np.asarray(values, np.float64)))
    return octaves


def _code_distances(model: Model, kernel: Kernel, table: Table) -> NDArray[np.float64]:
    """Compare the features that the model reads, or all of them if it reads none."""
    names = [name for name in kernel.features if model.reads_feature(name)] or [*kernel.features]
    distinct = list(dict.fromkeys(table.kernels))
    values = [[each.features.get(name, 0) for name in names] for each in [kernel, *distinct]]
    octaves = np.nan_to_num(_octaves(values), posinf=0)
    deviations = (octaves[1:] - octaves[0]) / np.maximum(octaves[1:].std(axis=0), _LEAST_SPREAD)
    distances = dict(zip(distinct, np.sqrt((deviations**2).mean(axis=1)), strict=True))
    return np.array([distances[each] for each in table.kernels])


def find_neighbours(
    model: Model, kernel: Kernel, sizes: Mapping[str, int], table: Table, count: int
) -> list[Neighbour]:
    """Return the `count` kernels with the nearest code, each at its row nearest to `sizes`."""
    distances = _code_distances(model, kernel, table)
    size_gaps = np.zeros(len(table))
    for name in sizes.keys() & table.sizes.keys():
        gaps = _octaves(table.sizes[name]) - _octaves(float(sizes[name]))
        size_gaps += np.nan_to_num(np.abs(gaps))

    neighbours = []
    for source in list(dict.fromkeys(table.source_ids[np.argsort(distances, kind="stable")]))[
        :count
    ]:
        rows = np.flatnonzero(table.source_ids == source)
        row = rows[np.lexsort((distances[rows], size_gaps[rows]))[0]]
        known = {name: at[row] for name, at in table.sizes.items() if not np.isnan(at[row])}
        neighbours.append(
            Neighbour(
                kernel=str(table.benchmarks[row]),
                program=str(table.programs[row]),
                distance=float(distances[row]),
                sizes={name: int(size) for name, size in known.items()},
                best=table.choices[table.labels[row]],
                costs=dict(zip(table.choices, table.costs[row].tolist(), strict=True)),
            )
        )
    return sorted(neighbours, key=lambda neighbour: neighbour.distance)
