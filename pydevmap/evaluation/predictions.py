"""A saved model's decisions for the rows of a table."""

import math
from collections.abc import Callable, Mapping

from pydevmap.data.table import Table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.model import Model
from pydevmap.errors import PydevmapError


def row_sizes(table: Table, given: Mapping[str, int] | None = None) -> list[dict[str, int]]:
    """Return each row's known sizes. `given` fills in those that the row's cells leave out."""
    rows: list[dict[str, int]] = [{} for _ in table.kernels]
    for name, values in table.launch_sizes().items():
        known = table.numbers(name, given[name]) if given and name in given else values
        for row, value in zip(rows, known.tolist(), strict=True):
            if math.isfinite(value):
                row[name] = int(value)
    return rows


def decide_rows(
    model: Model,
    table: Table,
    progress: Callable[[int, int], None] | None = None,
    given: Mapping[str, int] | None = None,
) -> list[Decision]:
    """Decide as a build would. Where a row lacks a size that matters, the decision is a rule."""
    if table.kind != model.kind:
        raise PydevmapError(
            f"{table.path}: needs a {table.kind} model, and {model.name} is a {model.kind} model"
        )
    decisions, sizes = [], row_sizes(table, given)
    for row, kernel in enumerate(table.kernels):
        if progress:
            progress(row, len(table))
        decisions.append(model.decide(kernel, **sizes[row]))
    return decisions
