"""Standardising the features over all rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_matrix
from cvxssl.linear_model import Columns
from cvxssl.matrices import blocks, is_sparse

#: So many cells stay in a core's cache between one step and the next.
_BLOCK_CELLS = 2**15


def standardized(X: Any, columns: Columns) -> Columns:
    """These columns with center = mean and scale = standard deviation. Sparse ones are not centred.

    A constant column keeps the scale 1: its computed deviation is rounding alone.
    """
    with np.errstate(all="ignore"):
        if is_sparse(X):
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
    mean, squares = np.zeros((2, X.shape[1]))
    for some in _few_columns(X):
        mean[some] = X[:, some].mean(0)
        for rows in blocks(len(X), _BLOCK_CELLS):
            deviations = X[rows, some] - mean[some]
            squares[some] += np.einsum("ij,ij->j", deviations, deviations)
    deviation = np.sqrt(squares / len(X))
    is_constant = ~np.isfinite(deviation) | (deviation <= 1e-6 * np.abs(mean))
    is_constant[is_constant] = (X[:, is_constant] == X[0, is_constant]).all(0)
    return np.where(is_constant, X[0], mean), deviation, is_constant


def into_features(X: Any, is_labeled: np.ndarray, columns: Columns) -> Any:
    """The features of the labeled rows, then those of the others. A dense X is overwritten with them."""
    is_in_order = is_labeled[: np.count_nonzero(is_labeled)].all()
    order = slice(None) if is_in_order else np.argsort(~is_labeled, kind="stable")
    if is_sparse(X):
        return as_matrix(columns.transform(X[order]), "X")
    for some in _few_columns(X):
        part = X[:, some]
        if columns.center is not None:
            part -= columns.center[some]
        if columns.scale is not None:
            part /= columns.scale[some]
        part[:] = part[order]
    return X


def _few_columns(X: np.ndarray) -> Iterator[slice]:
    """The readers keep each column together in memory."""
    return blocks(X.shape[1], _BLOCK_CELLS // len(X) + 1)
