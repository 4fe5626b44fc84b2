"""Standardising the features over all rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from cvxssl.errors import InputError
from cvxssl.inputs import as_matrix
from cvxssl.linear_model import Columns
from cvxssl.model.game import blocks

#: So many cells stay in a core's cache between one step and the next.
_BLOCK_CELLS = 2**15


def standardized(X: Any, columns: Columns) -> Columns:
    """These columns with center = mean and scale = standard deviation. Sparse ones are not centred.

    A constant column keeps the scale 1: its computed deviation is rounding alone.
    """
    with np.errstate(all="ignore"):
        if sparse.issparse(X):
            from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

            low, high = min_max_axis(X, axis=0)
            center, scale, is_constant = None, np.sqrt(mean_variance_axis(X, axis=0)[1]), low == high
        else:
            center, scale, is_constant = _moments(X)
    scale[is_constant] = 1.0
    for column in np.flatnonzero(~np.isfinite(scale) | (scale == 0))[:1]:
        name = columns.name(column + columns.source.get("index_base", 0))
        raise InputError(f"The values of column {name} are too large or too small to standardise. Change their unit.")
    return replace(columns, center=center, scale=scale)


def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, and whether it is constant."""
    mean, squares = np.einsum("ij->j", X) / len(X), np.zeros(X.shape[1])
    for rows in blocks(len(X), _BLOCK_CELLS // X.shape[1] + 1):
        deviations = X[rows] - mean
        squares += np.einsum("ij,ij->j", deviations, deviations)
    deviation = np.sqrt(squares / len(X))
    is_constant = ~np.isfinite(deviation) | (deviation <= 1e-6 * np.abs(mean))
    is_constant[is_constant] = (X[:, is_constant] == X[0, is_constant]).all(0)
    return np.where(is_constant, X[0], mean), deviation, is_constant


def features_of(X: Any, order: np.ndarray, columns: Columns) -> Any:
    """``columns.transform(X[order])``, with one copy of dense rows where that would make three."""
    if sparse.issparse(X):
        return as_matrix(columns.transform(X[order]), "X")
    features = np.empty(X.shape)
    for rows in blocks(len(X), _BLOCK_CELLS // X.shape[1] + 1):
        features[rows] = columns.transform(X.take(order[rows], 0))
    return features
