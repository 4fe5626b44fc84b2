"""Inverses of positive definite matrices, as functions that hold a Cholesky factor.

They apply to a vector, or to each row of an array.
"""

from collections.abc import Callable

import numpy as np
import scipy

from cvxssl.utils.matrices import Matrix, blocks, by_rows, is_sparse

Inverse = Callable[[np.ndarray], np.ndarray]
#: A factor of this size has 200 MB, and takes about a second in which Ctrl-C has to wait.
_LARGEST = 5000
_SINGULAR_VALUES = 30
_BLOCK = 128


def definite_inverse(matrix: np.ndarray) -> Inverse:
    """With the diagonal raised as far as rounding makes necessary. If nothing helps, it gives NaN."""
    diagonal = matrix.diagonal()
    for shift in (1e-15, 1e-12, 1e-8, 1e-4, 1.0):
        inverse = _factored(matrix.copy(), diagonal + shift * np.abs(diagonal))
        if inverse is not None:
            return inverse
    return lambda x: np.full(x.shape, np.nan)


def sparse_inverse(matrix: Matrix) -> Inverse:
    """Of a sparse matrix. Unlike the others here, it applies to each column of an array."""
    columns = scipy.sparse.csc_array(matrix)
    return scipy.sparse.linalg.splu(
        columns, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    ).solve


def shifted_inverse(matrix: np.ndarray) -> Inverse | None:
    """Of I + matrix, which is overwritten."""
    return _factored(matrix, matrix.diagonal() * (1 + 1e-14) + 1)


def ridge_inverse(X: Matrix, curvature: np.ndarray, diagonal: np.ndarray) -> Inverse | None:
    """Of diag(diagonal) + Xᵀ·diag(curvature)·X or, where rows and columns are both too many, of a matrix above it."""
    rows = np.flatnonzero(curvature > 0)
    root = 1 / np.sqrt(diagonal)
    A = by_rows(X[rows] * np.sqrt(curvature[rows, None]) * root)
    inverse = _sparse_gram_inverse(A) if is_sparse(A) else _gram_inverse(A)
    if inverse is None:
        return None
    return lambda x: root * inverse(root * x)


def _gram_inverse(A: Matrix) -> Inverse | None:
    """Of I + AᵀA, directly or by Woodbury's identity from that of I + A·Aᵀ, whichever is smaller."""
    At = A.T
    if min(A.shape) > _LARGEST:
        return _upper_inverse(A)
    if A.shape[1] <= A.shape[0]:
        return shifted_inverse(_row_products(At))
    inner = shifted_inverse(_row_products(A))
    if inner is None:
        return None

    def inverse(x: np.ndarray) -> np.ndarray:
        by_row = inner((A @ x.T).T)
        return x - (At @ by_row.T).T

    return inverse


def _row_products(A: Matrix) -> np.ndarray:
    """A·Aᵀ. That of a sparse A is mostly full, and would take twice the room as a sparse matrix."""
    if not is_sparse(A):
        return A @ A.T
    rows = by_rows(A)
    columns = by_rows(A.T)
    products = np.zeros((A.shape[0], A.shape[0]))
    for span in blocks(len(products), _BLOCK):
        (rows[span] @ columns).toarray(out=products[span])
    return products


def _upper_inverse(A: Matrix) -> Inverse:
    """Of I + AᵀA with all but the largest singular values of A raised to the least of those."""
    _, singular, vectors = scipy.sparse.linalg.svds(A, _SINGULAR_VALUES, tol=1e-3, v0=np.ones(min(A.shape)))
    rest = 1 / (1 + singular.min() ** 2)
    less = rest - 1 / (1 + singular**2)
    return lambda x: rest * x - (x @ vectors.T * less) @ vectors


def _sparse_gram_inverse(A: Matrix) -> Inverse | None:
    """Of I + AᵀA, after eliminating the columns that at most one row uses. Most words are such columns."""
    is_shared = np.bincount(A.indices, minlength=A.shape[1]) > 1
    root = 1 / np.sqrt(1 + (A * A) @ ~is_shared)
    single = by_rows(A * root[:, None] * ~is_shared)
    single.eliminate_zeros()
    shared = by_rows(A[:, is_shared] * root[:, None])
    inner = _gram_inverse(shared)
    if inner is None:
        return None
    single_t = single.T
    shared_t = shared.T
    columns = np.flatnonzero(is_shared)

    def inverse(x: np.ndarray) -> np.ndarray:
        by_row = single @ x.T
        part = inner(x[..., columns] - (shared_t @ by_row).T)
        solved = x - (single_t @ (by_row + shared @ part.T)).T
        solved[..., columns] = part
        return solved

    return inverse


def _factored(matrix: np.ndarray, diagonal: np.ndarray) -> Inverse | None:
    """Of the matrix with this diagonal, by Cholesky's method in its place; None if it is not positive definite."""
    if not len(matrix):
        return lambda x: x
    matrix.flat[:: len(matrix) + 1] = diagonal
    if not matrix.flags.f_contiguous:
        matrix = matrix.T
    factor, failed = scipy.linalg.lapack.dpotrf(matrix, overwrite_a=True, clean=False)
    if failed:
        return None
    solve_triangular = scipy.linalg.blas.dtrsv

    def inverse(x: np.ndarray) -> np.ndarray:
        if x.size == len(factor):  # twice as fast as the routine for several vectors
            return solve_triangular(factor, solve_triangular(factor, x.ravel(), trans=1)).reshape(x.shape)
        return scipy.linalg.lapack.dpotrs(factor, x.T)[0].T

    return inverse
