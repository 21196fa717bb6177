"""What every method offers to training, evaluation and the model file."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from pydevmap.data.table import Table
from pydevmap.errors import UsageError

Spec = dict[str, Any]
Tensors = dict[str, NDArray[Any]]

# Votes often tie, and rounding must not break a tie differently here and in csrc/model/Model.cpp.
_TIE = 1e-6


class Judgement(NamedTuple):
    """One row's answer: an index into the table's choices, and any reason not to trust it."""

    choice: int
    confidence: float
    reason: str | None


def likeliest(probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return each row's most probable choice; of tied ones, the first."""
    tied = probabilities >= probabilities.max(axis=1, keepdims=True) - _TIE
    first: NDArray[np.intp] = tied.argmax(axis=1)
    return first


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator whose samples are the rows of a `Table`.

    A subclass takes a `seed`, starts its `fit` with `super().fit(table)`, and defines
    `predict_proba`. One that builds can use also defines `export`.

    Attributes:
        guard_settings: arguments for the `Guard` that `make_method` puts around this method.
    """

    guard_settings: ClassVar[dict[str, Any]] = {}

    def fit(self, table: Table, y: None = None) -> Self:
        self.kind_ = table.kind
        self.choices_ = table.choices
        self.objective_ = table.objective
        return self

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        """Return the probability that each choice is best, with shape (rows, choices)."""
        raise NotImplementedError

    def predict(self, table: Table) -> NDArray[np.intp]:
        """Return an index into `table.choices` for each row."""
        return likeliest(self.predict_proba(table))

    def judge(self, table: Table) -> list[Judgement]:
        """Return each row's answer. Only a `Guard` calibrates the confidence."""
        probabilities = self.predict_proba(table)
        return [
            Judgement(int(choice), float(row[choice]), next(iter(kernel.doubts), None))
            for choice, row, kernel in zip(
                likeliest(probabilities), probabilities, table.kernels, strict=True
            )
        ]

    def export(self) -> tuple[Spec, Tensors]:
        """Return the scorer as docs/model-format.md describes it: `type`, `inputs`, `link`."""
        raise UsageError(f"{type(self).__name__} is for comparison only and cannot be saved")

    def export_guard(self) -> tuple[Spec, Tensors] | None:
        return None
