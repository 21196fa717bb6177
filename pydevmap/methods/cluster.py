"""The thread model for a PULP cluster's energy, from a table that `label --applied` wrote."""

import re

import numpy as np
from numpy.typing import NDArray

from pydevmap.data.table import Table
from pydevmap.methods.team_costs import Term, cost_terms, work_scale
from pydevmap.methods.threads import ThreadModel

_PARTS = re.compile(
    r"\bteam_(shared|locked|floats|int_divisions|float_divisions|serial|repeated)\b"
)
# An unknown demand is 0, and then the iterations stand for all bounds.
_BY_DEMAND = "by_demand * min(demand, 1)"
_NOMINAL_DEMAND = "((team_shared + team_serial + team_repeated) / (1 + team_barriers / 2))"
_IS_SET_AT_RUN_TIME = "(1 - min(ceil(team_heaviest), 1))"

# Otherwise what the features count as locks are dynamic chunks, which a serial copy lacks.
_TAKES_LOCKS = "min(op_lock + op_atomic, 1)"


def _compiled(formula: str) -> str:
    return _PARTS.sub(r"cluster_\1", formula)


def _serial_terms(work: str) -> list[Term]:
    amounts = [
        *(f"team_{name}" for name in ("accesses", "floats", "int_divisions", "float_divisions")),
        *(f"team_{name} * {_TAKES_LOCKS}" for name in ("locks", "locked")),
        "team_serial",
    ]
    return [
        Term("1", "1", basic=True),
        Term("(team_shared - team_locked)", work, basic=True),
        *(Term(amount, work) for amount in amounts),
        *(Term(f"team_{name}", "1") for name in ("loops", "repeated", "repeated_locked")),
    ]


class ClusterModel(ThreadModel):
    """Reads the `cluster_` features, and the demand of a region with several run-time bounds.

    Args:
        change: the femtojoules that a smaller team costs the next region, which must restore it.
        oddness: the share of energy that a count must save where the trip count is not constant,
            unless it is a power of two. Each step of a rule costs energy too, and short loops
            seldom divide by other counts.
    """

    def __init__(
        self,
        trees: int = 32,
        leaf_rows: int = 5,
        seed: int = 0,
        change: float = 7e5,
        oddness: float = 0.015,
    ) -> None:
        super().__init__(trees, leaf_rows, seed)
        self.change = change
        self.oddness = oddness

    def _sizing(self, table: Table, iterations: str) -> tuple[str, str]:
        if "demand" not in table.sizes:
            return super()._sizing(table, iterations)

        def either(by_demand: str, otherwise: str) -> str:
            return f"({_BY_DEMAND} * {by_demand} + (1 - {_BY_DEMAND}) * {otherwise})"

        return (
            either("nominal_iterations", iterations),
            either(f"demand / {_NOMINAL_DEMAND}", work_scale(iterations)),
        )

    def _terms(
        self, threads: int, counts: tuple[int, ...], iterations: str, work: str
    ) -> list[Term]:
        """The serial copy is other code than the team's, so it has weights of its own."""
        of_team = cost_terms(threads, counts, iterations, work)
        return [
            Term(_compiled(f"{term.amount} * {int(applies)}"), _compiled(term.growth), term.basic)
            for terms, applies in ((of_team, threads > 1), (_serial_terms(work), threads == 1))
            for term in terms
        ]

    def _tree_inputs(self, work: str) -> list[str]:
        more = [_TAKES_LOCKS, "team_locks / team_shared", f"team_loops * {_IS_SET_AT_RUN_TIME}"]
        return [*map(_compiled, [*super()._tree_inputs(work), *more])]

    def _costs(self, table: Table) -> NDArray[np.float64]:
        changes_team = [choice not in (1, table.choices[-1]) for choice in table.choices]
        return np.asarray(table.costs + self.change * np.array(changes_team))

    def _handicap(self, threads: int, most: int) -> str | None:
        is_odd = threads & (threads - 1) and threads != most
        return f"{np.log2(1 + self.oddness):.6g} * {_IS_SET_AT_RUN_TIME}" if is_odd else None
