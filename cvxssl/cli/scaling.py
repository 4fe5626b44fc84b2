"""From a file's columns to a problem's features: standardised over all rows, with the labeled rows first.

A dense X is overwritten, a few columns at a time. The readers keep each column together in memory.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_matrix
from cvxssl.matrices import blocks, is_sparse
from cvxssl.tables.columns import Columns

#: So many cells stay in a core's cache between one step and the next.
_BLOCK_CELLS = 2**15


def standardize(X: Any, columns: Columns) -> tuple[Any, Columns]:
    """The features, and the columns with center = mean and scale = standard deviation. Sparse ones are not centred.

    A constant column keeps the scale 1: its computed deviation is rounding alone.
    """
    if is_sparse(X):
        from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

        low, high = min_max_axis(X, axis=0)
        center, scale = None, np.where(low == high, 1.0, np.sqrt(mean_variance_axis(X, axis=0)[1]))
    else:
        center, scale = np.hstack(_by_columns(_standardize, X))
    for column in np.flatnonzero(~np.isfinite(scale) | (scale == 0))[:1]:
        name = columns.name(column + columns.source.get("index_base", 0))
        raise InputError(f"The values of column {name} are too large or too small to standardise. Change their unit.")
    columns = replace(columns, center=center, scale=scale)
    return columns.transform(X) if is_sparse(X) else X, columns


@np.errstate(all="ignore")
def _standardize(X: np.ndarray) -> np.ndarray:
    """Returns the centres and the scales."""
    is_constant = (X[:: len(X) // 16 + 1] == X[0]).all(0)
    is_constant[is_constant] = (X[:, is_constant] == X[0, is_constant]).all(0)
    center = np.where(is_constant, X[0], X.mean(0))
    X -= center
    scale = np.where(is_constant, 1.0, np.sqrt(np.einsum("ij,ij->j", X, X) / len(X)))
    X /= scale
    return np.array([center, scale])


def labeled_first(X: Any, is_labeled: np.ndarray) -> Any:
    if is_labeled[: np.count_nonzero(is_labeled)].all() and not is_sparse(X):
        return X
    order = np.argsort(~is_labeled, kind="stable")
    if is_sparse(X):
        return as_matrix(X[order], "X")
    _by_columns(lambda part: np.copyto(part.T, part.T.take(order, 1)), X)
    return X


def _by_columns(work: Callable[[np.ndarray], Any], X: np.ndarray) -> list[Any]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, (X[:, some] for some in blocks(X.shape[1], _BLOCK_CELLS // len(X) + 1))))
