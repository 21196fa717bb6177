"""A saved model's decisions for the rows of a table."""

from collections.abc import Callable

from pydevmap.data.table import Table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.model import Model
from pydevmap.errors import PydevmapError


def decide_rows(
    model: Model, table: Table, progress: Callable[[int, int], None] | None = None
) -> list[Decision]:
    """Decide as a build would. Where a row lacks a size that matters, the decision is a rule."""
    if table.kind != model.kind:
        raise PydevmapError(
            f"{table.path}: needs a {table.kind} model, and {model.name} is a {model.kind} model"
        )
    decisions = []
    for row, kernel in enumerate(table.kernels):
        if progress:
            progress(row, len(table))
        decisions.append(model.decide(kernel, **table.sizes_at(row)))
    return decisions
