"""Matrices that are dense or sparse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

#: A NumPy array or a SciPy sparse array, which have no common type.
Matrix = Any
#: Up to this many weights, matrices over the weights are dense.
DENSE_WEIGHTS = 1200
#: Relative to the largest, a singular value of scaled columns below this is taken for rounding.
RANK_TOLERANCE = 1e-13


def is_sparse(matrix: Matrix) -> bool:
    return bool(scipy.sparse.issparse(matrix))


def blocks(n_rows: int, size: int = 16384) -> Iterator[slice]:
    """Slices of rows that are small enough for the processor's cache."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def dense(matrix: Matrix) -> np.ndarray:
    if is_sparse(matrix):
        return matrix.toarray()
    return matrix


def for_products(matrix: Matrix) -> Matrix:
    """A sparse matrix as an array, where it is so small or so full that products are faster that way."""
    if matrix.shape[0] * matrix.shape[1] <= 10_000 + 4 * matrix.nnz:
        return matrix.toarray()
    return matrix


def by_rows(matrix: Matrix) -> Matrix:
    """In a form from which rows can be picked. A product with a dense array leaves a sparse one in another."""
    if is_sparse(matrix):
        return scipy.sparse.csr_array(matrix)
    return matrix


def for_scikit_learn(matrix: Matrix) -> Matrix:
    """Some of its estimators refuse 64-bit indices, which a sparse array keeps however small it is. Takes CSR."""
    if not is_sparse(matrix) or max(matrix.nnz, *matrix.shape) >= 2**31:
        return matrix
    parts = matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return scipy.sparse.csr_array(parts, shape=matrix.shape, copy=True)


def triangle_of(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def power_of_two(size: float) -> float:
    """The nearest one, by which floats divide without rounding."""
    return float(2.0 ** np.rint(np.log2(size)))
