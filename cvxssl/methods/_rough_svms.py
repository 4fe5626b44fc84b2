"""Linear SVMs for many labelings of the same rows at once, by Douglas-Rachford splitting. Each minimises

    ½‖w‖² + Σ_i C_i·max(1 − y_i·a_i·w, 0),

where a_i is a row with a 1 for the intercept, and y_i = ±1. Scores are scaled: with B = diag(√ρ)·A and t = √ρ·y, a
step from the state v is

    m = t − v, clipped to lie between 0 and t·C/ρ;
    z = the ridge fit of v + 2m on B;
    v ← v + λ·(z − v − m).

At a fixed point z = B·w. The ridge regression does not depend on the labels, so all SVMs share its matrix, and the
number of steps hardly depends on the features' units or on how much the classes overlap.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from cvxssl.methods._ridge import Ridge, column_products
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, is_sparse

#: ρ is C, up to this. A larger one holds a row's score back for many steps when it has far to move.
_MAX_RHO = 10.0
#: λ, which must be below 2.
_RELAXATION = 1.5
#: A fit ends when the residual z − v − m can change the hinge terms by at most this part of the objective.
_TOLERANCE = 0.03
_STEPS_PER_CHECK = 3
_MAX_CHECKS = 7


@dataclass(frozen=True, eq=False)
class Fits:
    """``scores`` and ``state`` have a column for each SVM. A fit to similar labels is quickest from that state."""

    scores: np.ndarray
    objectives: np.ndarray
    state: np.ndarray


class RoughSVMs:
    """On the rows X, of which each has its own C."""

    def __init__(self, X: Matrix, C: np.ndarray, clock: Clock) -> None:
        rho = np.minimum(C, _MAX_RHO)
        self._root = np.sqrt(rho)
        self._widths = C / rho
        self._clock = clock
        self._ridge = Ridge(scipy.sparse.diags_array(self._root) @ _with_ones(X), clock)

    def fit(self, labels: np.ndarray, state: np.ndarray | None = None) -> Fits:
        """``labels`` has a column of 0 and 1 for each SVM."""
        t = self._root[:, None] * (2.0 * labels - 1)
        low = self._widths[:, None] * np.minimum(t, 0)
        high = self._widths[:, None] * np.maximum(t, 0)
        v = t if state is None else state
        for _ in range(_MAX_CHECKS):
            for _ in range(_STEPS_PER_CHECK):
                self._clock.check("Searching for separators")
                m = np.minimum(np.maximum(t - v, low), high)
                proximal = v + m
                targets = proximal + m
                z = self._ridge.fitted(targets, guess=m)
                residual = z - proximal
                v = v + _RELAXATION * residual
            squared_norms = column_products(z, targets - z)  # since w = Bᵀ·(targets − z)
            # The Lagrangian, which is much nearer to the least objective than the objective at w is.
            objectives = squared_norms / 2 + column_products(m, t - z)
            if np.sum((self._widths * self._root) @ np.abs(residual)) <= _TOLERANCE * objectives.sum():
                break
        return Fits(z / self._root[:, None], objectives, v)


def _with_ones(X: Matrix) -> Matrix:
    ones = np.ones((X.shape[0], 1))
    if is_sparse(X):
        return scipy.sparse.csr_array(scipy.sparse.hstack([X, ones]))
    return np.hstack([X, ones])
