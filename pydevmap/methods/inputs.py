"""A table's rows as numbers, for classifiers that know nothing of kernels."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pydevmap.data.table import Table
from pydevmap.errors import UsageError
from pydevmap.methods.formula import (
    MCA_FEATURES,
    distinct_kernels,
    exact_values,
    known_sizes,
    names,
)


def _default_inputs(table: Table) -> dict[str, str]:
    readable = [set(kernel.features) for kernel in distinct_kernels(table)[0] if kernel.features]
    # MCA is slow, and a build would run it on every region.
    features = set.intersection(*readable or [set()]) - {*MCA_FEATURES, *table.sizes}
    return {name: f"log2(1 + {name})" for name in (*sorted(features), *known_sizes(table))}


class Inputs(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer from a `Table` to a data frame, with a column for each formula.

    Args:
        formulas: arithmetic on features and sizes, such as "transfer / (comp + mem)". By default,
            log2(1 + x) of each feature and of each size that all rows have, under the name x.
    """

    def __init__(self, formulas: Sequence[str] | None = None) -> None:
        self.formulas = formulas

    def fit(self, table: Table, y: object = None) -> Self:
        given = [self.formulas] if isinstance(self.formulas, str) else self.formulas
        for formula in given or ():
            try:
                names([formula])
            except (SyntaxError, ValueError) as error:
                raise UsageError(f"{formula!r} is not a formula: {error.args[0]}") from None
        columns = _default_inputs(table) if given is None else {text: text for text in given}
        self.names_, self.formulas_ = list(columns), list(columns.values())
        return self

    def transform(self, table: Table) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(exact_values(self.formulas_, table), columns=self.names_)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self.names_, object)
