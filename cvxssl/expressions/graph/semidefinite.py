"""Proven lower bounds on the eigenvalues of a quad_form's matrix. CVXPY's own test has a tolerance."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact

#: Up to this size, a singular matrix is decided by elimination in rationals.
_ELIMINATED = 64


class EigenvalueBound(NamedTuple):
    """S ⪰ shift·I, since S − shift·I − factor·factorᵀ is diagonally dominant. With no factor, elimination shows it."""

    shift: float
    factor: np.ndarray | None


def least_eigenvalue(matrix: np.ndarray) -> EigenvalueBound | None:
    """For S = (P + Pᵀ)/2. The shift is below 0 only where S is not proved semidefinite."""
    size = len(matrix)
    symmetric = (Interval.of(matrix) + matrix.T) * 0.5
    least = np.linalg.eigvalsh(symmetric.midpoint()[0])[0]
    rounding = 1e-15 * size**2 * np.abs(matrix).max()
    if least > 0:
        bound = _by_cholesky(symmetric, least / 2, least / 4)
        if bound is not None:
            return bound
    exact = (Exact.of(matrix) + Exact.of(matrix.T)) * 0.5
    if (2 * exact.numerators.diagonal() >= abs(exact.numerators).sum(1)).all():
        return EigenvalueBound(0.0, np.zeros((size, 0)))
    if size <= _ELIMINATED and _eliminates(exact.rationals()):
        return EigenvalueBound(0.0, None)
    below = min(least, 0) - rounding
    return _by_cholesky(symmetric, below, 2 * below)


def _by_cholesky(symmetric: Interval, taken: float, shift: float) -> EigenvalueBound | None:
    """The factor is that of S − taken·I, which leaves taken − shift on the diagonal to cover its rounding."""
    identity = np.eye(len(symmetric))
    with suppress(np.linalg.LinAlgError):
        factor = np.linalg.cholesky(symmetric.midpoint()[0] - taken * identity)
        rest = symmetric - IntervalMatrix(factor) @ factor.T - shift * identity
        others = Interval.of(abs(rest).high * (1 - identity)).sum_over(1)
        if (rest.low.diagonal() >= others.high).all():
            return EigenvalueBound(float(shift), factor)
    return None


def _eliminates(rest: np.ndarray) -> bool:
    """No pivot is negative, and a pivot of 0 has a row of zeros."""
    while len(rest):
        pivot = rest[0, 0]
        row = rest[0, 1:]
        if pivot < 0 or (not pivot and any(row)):
            return False
        rest = rest[1:, 1:]
        if pivot:
            rest = rest - np.outer(row, row / pivot)
    return True
