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
    mean, squares = np.einsum("ij->j", X) / len(X), np.zeros(X.shape[1])
    for rows in _spans(X):
        deviations = X[rows] - mean
        squares += np.einsum("ij,ij->j", deviations, deviations)
    deviation = np.sqrt(squares / len(X))
    is_constant = ~np.isfinite(deviation) | (deviation <= 1e-6 * np.abs(mean))
    is_constant[is_constant] = (X[:, is_constant] == X[0, is_constant]).all(0)
    return np.where(is_constant, X[0], mean), deviation, is_constant


def into_features(X: Any, is_labeled: np.ndarray, columns: Columns) -> Any:
    """The features of the labeled rows, then those of the others. A dense X is overwritten with them."""
    labeled, others = np.flatnonzero(is_labeled), np.flatnonzero(~is_labeled)
    if is_sparse(X):
        return as_matrix(columns.transform(X[np.append(labeled, others)]), "X")
    first, rest = columns.transform(X[labeled]), X[len(labeled) :]
    for rows in reversed(list(_spans(rest))):  # These rows only move down, so none is overwritten before it is read.
        rest[rows] = columns.transform(X.take(others[rows], 0))
    X[: len(labeled)] = first
    return X


def _spans(X: np.ndarray) -> Iterator[slice]:
    return blocks(len(X), _BLOCK_CELLS // X.shape[1] + 1)
