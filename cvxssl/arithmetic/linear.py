"""Linear equations over the rationals, and the choice of columns that span."""

from collections.abc import Callable

import numpy as np
import scipy
from flint import fmpq_mat, nmod_mat

from cvxssl.arithmetic.lifting import PRIME, solve_regular
from cvxssl.arithmetic.rational import Exact, objects, rational_zeros
from cvxssl.errors import SolverError
from cvxssl.utils.clock import Clock

#: Relative to the first, a smaller pivot of a float QR does not count towards the span.
_SPAN_TOLERANCE = 1e-9
#: The most entries of the float matrix from which spanning columns are chosen.
_MOST_SAMPLED_ENTRIES = 4_000_000


def as_flint(matrix: np.ndarray) -> fmpq_mat:
    return fmpq_mat(*matrix.shape, matrix.ravel().tolist())


def pivots(modular: nmod_mat) -> list[int]:
    """The first columns of a modular matrix that span the others."""
    echelon, rank = modular.rref()
    found = []
    column = 0
    for row in range(rank):
        while not int(echelon[row, column]):
            column += 1
        found.append(column)
    return found


def independent_columns(matrix: np.ndarray) -> list[int]:
    """The first columns of a rational matrix that span the others."""
    if not matrix.size:
        return []
    return pivots(nmod_mat(*matrix.shape, matrix.ravel().tolist(), PRIME))


def require_true_rank(holds: object) -> None:
    """Whatever rests on a rank checks its result exactly, and passes the outcome here."""
    if not holds:
        raise SolverError("An exact step failed, as a determinant is a multiple of its random prime. Run it again.")


def regular_submatrix(matrix: np.ndarray) -> tuple[list[int], list[int]]:
    """The rows and the columns of a largest one."""
    columns = independent_columns(matrix)
    if len(columns) == len(matrix):
        return list(range(len(matrix))), columns
    return independent_columns(matrix[:, columns].T), columns


def other_indices(size: int, chosen: list[int]) -> list[int]:
    return sorted(set(range(size)) - set(chosen))


def rational_product(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """matrix @ vector, computed over one denominator, since long fractions are slow to add."""
    if not matrix.size:
        return rational_zeros(len(matrix))
    whole = Exact.of(vector)
    product = as_flint(matrix) * as_flint(whole.numerators[:, None]) / whole.denominator
    return objects(product.entries())


def solve_any(matrix: np.ndarray, targets: np.ndarray, clock: Clock) -> np.ndarray | None:
    """Some solution of matrix @ x = targets, with zeros for dependent columns; else None."""
    rows, columns = regular_submatrix(matrix)
    solution = rational_zeros(matrix.shape[1])
    if columns:
        solution[columns] = solve_regular(matrix[np.ix_(rows, columns)], targets[rows], clock)
    others = other_indices(len(matrix), rows)
    if (rational_product(matrix[others], solution) == targets[others]).all():
        return solution
    return None


def null_space(matrix: np.ndarray) -> dict[int, np.ndarray]:
    """For each dependent column, the null vector that is 1 there and 0 at the other dependent columns."""
    rows, columns = regular_submatrix(matrix)
    dependent = other_indices(matrix.shape[1], columns)
    vectors = rational_zeros((matrix.shape[1], len(dependent)))
    if columns and dependent:
        square = as_flint(matrix[np.ix_(rows, columns)])
        found = square.solve(as_flint(-matrix[np.ix_(rows, dependent)]))
        vectors[columns] = objects(found.entries(), (len(columns), -1))
    vectors[dependent, range(len(dependent))] += 1
    if any((as_flint(matrix) * as_flint(vectors)).entries()):  # The prime gave a wrong rank.
        return {}
    return dict(zip(dependent, vectors.T, strict=True))


def pivoted(columns: np.ndarray, tolerance: float = 0.0) -> tuple[np.ndarray, int]:
    """Float columns in the order of pivoted QR, with each row scaled to one size; and their rank."""
    if not columns.size:
        return np.arange(columns.shape[1]), 0
    columns = np.nan_to_num(columns)
    if len(columns) == 1:
        return np.argsort(-np.abs(columns[0]), kind="stable"), int(columns.any())
    sizes = np.abs(columns).max(1, keepdims=True)
    scaled = columns / np.where(sizes > 0, sizes, 1)
    triangle, order = scipy.linalg.qr(scaled, mode="r", pivoting=True, check_finite=False)
    diagonal = np.abs(triangle.diagonal())
    return order, int((diagonal > tolerance * diagonal[0]).sum())


def spanning(slack: np.ndarray, columns: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """About twice ``size`` candidates with much slack whose columns span as much as those of all that have any.

    ``slack`` has an entry for each candidate, and ``columns`` gives the float columns (size, m) of m candidates.
    """
    n_candidates = int(np.count_nonzero(slack > 0))
    stride = n_candidates // (200 * size + 20_000) + 1  # Of very many, a part is likely to do.
    sample = _with_most_slack(slack, stride, 20 * size + 100)
    matrix = columns(sample) * slack[sample]
    order, rank = pivoted(matrix, _SPAN_TOLERANCE)
    if rank < size and len(sample) < n_candidates:
        sample = _with_most_slack(slack, 1, _MOST_SAMPLED_ENTRIES // size)
        matrix = columns(sample) * slack[sample]
        order, _ = pivoted(matrix)
    rest = order[size:]
    second_order, _ = pivoted(matrix[:, rest])
    return sample[np.concatenate([order[:size], rest[second_order[: size + 2]]])]


def _with_most_slack(slack: np.ndarray, stride: int, count: int) -> np.ndarray:
    """At most ``count`` of every ``stride``-th candidate."""
    pool = stride * np.flatnonzero(slack[::stride] > 0)
    if len(pool) <= count:
        return pool
    return pool[np.argpartition(-slack[pool], count)[:count]]
