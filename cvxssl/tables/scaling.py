"""Standardising columns over all rows."""

from dataclasses import replace

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.columns import Columns
from cvxssl.utils.matrices import Matrix, blocks, is_sparse

#: Columns are taken in blocks of about so many cells. This fixes the order of the sums, and so their rounding, which
#: `verify --data` must repeat to the last bit for the certificates of earlier releases.
_BLOCK_CELLS = 2**15


def standardize(X: Matrix, columns: Columns) -> tuple[Matrix, Columns]:
    """The features, and the columns with center = mean and scale = standard deviation. Sparse ones are not centred.

    A constant column keeps the scale 1: its computed deviation is rounding alone. A dense X is overwritten.
    """
    if is_sparse(X):
        from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

        low, high = min_max_axis(X, axis=0)
        center, scale = None, np.where(low == high, 1.0, np.sqrt(mean_variance_axis(X, axis=0)[1]))
    else:
        groups = blocks(X.shape[1], _BLOCK_CELLS // len(X) + 1)
        center, scale = np.hstack([_standardize(X[:, group]) for group in groups])
    for column in np.flatnonzero(~np.isfinite(scale) | (scale == 0))[:1]:
        name = columns.name(column + columns.source.get("index_base", 0))
        raise InputError(f"The values of column {name} are too large or too small to standardise. Change their unit.")
    columns = replace(columns, center=center, scale=scale)
    return columns.transform(X) if is_sparse(X) else X, columns


@np.errstate(all="ignore")
def _standardize(X: np.ndarray) -> np.ndarray:
    """Returns the centres and the scales."""
    is_constant = (X[0] == X).all(0)
    center = np.where(is_constant, X[0], X.mean(0))
    X -= center
    scale = np.where(is_constant, 1.0, np.sqrt(np.einsum("ij,ij->j", X, X) / len(X)))
    X /= scale
    return np.array([center, scale])
