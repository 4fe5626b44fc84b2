"""The fitted values of ridge regression, for many targets on the same rows."""

import numpy as np
import scipy

from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, blocks, dense

#: A system is inverted up to this order, unless the inverse has so many times the entries that B stores.
_MAX_INVERTED = 2000
_MAX_FILL = 10
#: The diagonal grows by this part of itself, so that rounding leaves the matrix positive definite.
_JITTER = 1e-11
#: Products of features between two looks at the clock.
_BLOCK_WORK = 4e9
#: With fewer, the search for separators ends in worse optima on columns that are not scaled.
_CONJUGATE_STEPS = 3


class Ridge:
    """B·w for the w that minimises ‖w‖² + ‖B·w − t‖², which is

        B·(I + BᵀB)⁻¹·Bᵀ·t = t − (I + B·Bᵀ)⁻¹·t.

    The smaller of the two matrices is inverted. Where even that is too large, a guess is improved instead.
    """

    def __init__(self, B: Matrix, clock: Clock) -> None:
        self._B = B
        self._is_wide = B.shape[0] < B.shape[1]
        self._inverse = None
        order = min(B.shape)
        if order <= _MAX_INVERTED and order**2 <= _MAX_FILL * B.size:
            self._inverse = _inverse(B.T if self._is_wide else B, clock)
        else:
            self._diagonal = 1 + (B**2).sum(1)[:, None]

    def fitted(self, targets: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """``targets`` has a column for each regression, and ``guess`` is near the residuals, t − B·w."""
        if self._inverse is None:
            return targets - self._improved(guess, targets)
        if self._is_wide:
            return targets - self._inverse @ targets
        return self._B @ (self._inverse @ (self._B.T @ targets))

    def _improved(self, x: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A few steps of conjugate gradients on (I + B·Bᵀ)·x = t for each column, with Jacobi's preconditioner."""
        tiny = np.finfo(float).tiny
        residual = targets - self._product(x)
        direction = np.zeros(x.shape)
        size = np.ones(x.shape[1])
        for _ in range(_CONJUGATE_STEPS):
            scaled = residual / self._diagonal
            previous_size = size
            size = column_products(residual, scaled) + tiny
            direction = scaled + size / previous_size * direction
            change = self._product(direction)
            length = size / (column_products(direction, change) + tiny)
            x = x + length * direction
            residual -= length * change
        return x

    def _product(self, x: np.ndarray) -> np.ndarray:
        return x + self._B @ (self._B.T @ x)


def column_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The inner product of each column with its counterpart."""
    return np.einsum("is,is->s", left, right)


def _inverse(tall: Matrix, clock: Clock) -> np.ndarray:
    """(I + tallᵀ·tall)⁻¹."""
    length, order = tall.shape
    matrix = np.eye(order)
    for rows in blocks(length, int(_BLOCK_WORK / order**2)):
        clock.check("Preparing the search")
        part = tall[rows]
        matrix += dense(part.T @ part)
    matrix += np.diag(_JITTER * matrix.diagonal())
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix), np.eye(order))
