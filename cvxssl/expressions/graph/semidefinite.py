"""Proofs that a matrix of floats is positive semidefinite. CVXPY's own test has a tolerance."""

from contextlib import suppress

import numpy as np

from cvxssl.arithmetic.rational import Exact, ExactMatrix

#: Up to this size, a singular matrix is decided by elimination in rationals.
_ELIMINATED = 64


def semidefinite_factor(matrix: np.ndarray) -> tuple[bool, np.ndarray | None]:
    """Whether S = (P + Pᵀ)/2 is proved so; and L with S − L·Lᵀ diagonally dominant, or None if elimination shows it."""
    symmetric, size = (Exact.of(matrix) + Exact.of(matrix.T)) * 0.5, len(matrix)
    factors, floats = [np.zeros((size, 0))], symmetric.floats()
    with suppress(np.linalg.LinAlgError):
        shift = np.eye(size) * np.linalg.eigvalsh(floats)[0] / 2
        factors.append(np.linalg.cholesky(floats - shift))
    for factor in factors:
        rest = (symmetric - (ExactMatrix(factor) @ factor.T if factor.size else 0)).numerators
        if (2 * rest.diagonal() >= abs(rest).sum(1)).all():
            return True, factor
    return size <= _ELIMINATED and _eliminates(symmetric.rationals()), None


def _eliminates(rest: np.ndarray) -> bool:
    while len(rest):
        pivot, row = rest[0, 0], rest[0, 1:]
        if pivot < 0 or (not pivot and any(row)):
            return False
        rest = rest[1:, 1:] - np.outer(row, row / pivot) if pivot else rest[1:, 1:]
    return True
