"""Standardising the features over all rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from cvxssl.errors import InputError
from cvxssl.linear_model import Columns


def standardized(X: Any, columns: Columns) -> Columns:
    """These columns with center = mean and scale = standard deviation. Sparse ones are not centred.

    A constant column keeps the scale 1: its computed deviation is rounding alone.
    """
    with np.errstate(all="ignore"):
        if sparse.issparse(X):
            from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

            low, high = min_max_axis(X, axis=0)
            center, scale = None, np.sqrt(mean_variance_axis(X, axis=0)[1])
        else:
            low, high = X.min(axis=0), X.max(axis=0)
            center, scale = np.where(low == high, low, X.mean(axis=0)), X.std(axis=0)
    scale[low == high] = 1.0
    for column in np.flatnonzero(~np.isfinite(scale) | (scale == 0))[:1]:
        name = columns.name(column + columns.source.get("index_base", 0))
        raise InputError(f"The values of column {name} are too large or too small to standardise. Change their unit.")
    return replace(columns, center=center, scale=scale)
