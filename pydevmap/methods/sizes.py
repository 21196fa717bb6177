"""The 2022 paper's preprocessing of run-time sizes, fitted and then written as formulas."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.stats import yeojohnson_normmax

from pydevmap.data.table import Table
from pydevmap.methods.formula import known_sizes

# Below this exponent the transform is a logarithm, to the precision of a model's inputs.
_LEAST_EXPONENT = 1e-6


def _normalised(name: str, values: NDArray[np.float64]) -> str:
    if np.ptp(values) == 0:
        return "0"
    exponent = float(yeojohnson_normmax(values))
    # Yeo-Johnson's own shift and scale, and the standard scaler's, cancel in min-max scaling.
    # Dividing by the largest size keeps the power from overflowing.
    scale = float(1 + values.max())
    ends = (1 + np.array([values.min(), values.max()])) / scale
    if abs(exponent) < _LEAST_EXPONENT:
        shaped, (low, high) = f"log2((1 + {name}) / {scale})", np.log2(ends)
    else:
        shaped, (low, high) = f"pow((1 + {name}) / {scale}, {exponent})", ends**exponent
    if not math.isfinite(low) or low == high:
        return "0"
    return f"({shaped} - {low}) * {2 / (high - low)} - 1"


def size_formulas(table: Table, preprocess: bool) -> list[str]:
    """Return a formula for each size that all rows have.

    With `preprocess`, it equals a Yeo-Johnson transform, a standard scaler and min-max scaling to
    [-1, 1], all fitted on `table`.
    """
    sizes = known_sizes(table)
    return [_normalised(name, table.sizes[name]) for name in sizes] if preprocess else sizes
