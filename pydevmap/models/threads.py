"""The default method for thread counts: a fitted cost model, corrected by trees."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor

from pydevmap.data.table import Table
from pydevmap.errors import UsageError
from pydevmap.models.estimator import Estimator, Spec, Tensors
from pydevmap.models.forest import Forest, from_sklearn
from pydevmap.models.formula import evaluate
from pydevmap.models.team_costs import (
    Floats,
    cost_formula,
    cost_terms,
    fit_weights,
    work_scale,
)

# A count that is predicted to cost 1% more is about half as likely to be the best.
_SHARPNESS = 50.0
_SHAPES = (
    *(
        f"team_{name} / team_shared"
        for name in ("accesses", "floats", "int_divisions", "float_divisions", "hot_bank")
    ),
    *(f"team_{name} / team_shared" for name in ("locked", "serial", "barriers")),
    "team_busiest_8",
    "team_repeated_locks",
    "loops_on_data",
    "log2(1 + instructions)",
)


class ThreadModel(Estimator):
    """Predict the cost of every thread count, and choose the least.

    Args:
        trees: how many extra trees correct the cost model; 0 for none.
        leaf_rows: the fewest rows in a leaf.
    """

    guard_settings: ClassVar[dict[str, Any]] = {}

    def __init__(self, trees: int = 24, leaf_rows: int = 4, seed: int = 0) -> None:
        self.trees = trees
        self.leaf_rows = leaf_rows
        self.seed = seed

    def fit(self, table: Table, y: None = None) -> Self:
        if table.kind != "threads":
            raise UsageError("the method `threads` needs a table of thread counts")
        super().fit(table)
        sized = ~np.isnan(table.sizes["iterations"])
        iterations = "iterations" if sized.any() else "nominal_iterations"
        table = table.take(sized) if sized.any() else table

        counts = tuple(map(int, table.choices))
        terms = [cost_terms(threads, counts, iterations) for threads in counts]
        values = evaluate([f"({t.amount}) * {t.growth}" for row in terms for t in row], table)
        self.weights_ = fit_weights(
            values.astype(np.float64).reshape(len(table), len(counts), -1),
            table.costs,
            np.array([term.basic for term in terms[0]]),
        )
        self.log_costs_ = [f"log2({cost_formula(row, self.weights_)})" for row in terms]
        self.inputs_ = [f"log2(1 + team_shared * {work_scale(iterations)})", *_SHAPES]

        errors = np.log2(table.costs) - evaluate(self.log_costs_, table)
        self.correction_ = ExtraTreesRegressor(
            max(self.trees,1), min_samples_leaf=self.leaf_rows, max_features=0.5, random_state=self.seed
        ).fit(evaluate(self.inputs_, table), (errors - errors.mean(axis=1, keepdims=True))*(self.trees>0))
        return self

    def predict_log_costs(self, table):
        return evaluate(self.log_costs_, table) + self.correction_.predict(evaluate(self.inputs_, table))

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        return softmax(-_SHARPNESS * self.predict_log_costs(table), axis=1)

    def export(self) -> tuple[Spec, Tensors]:
        forest = from_sklearn(self.correction_) * -_SHARPNESS
        formulas = [*self.inputs_, *(f"{-_SHARPNESS} * {cost}" for cost in self.log_costs_)]
        return forest.export(formulas, "softmax", range(len(self.inputs_), len(formulas)))
