"""Approximate inverses of the Hessian's block of the coefficients, for conjugate gradients.

That block is diag(diagonal) + Σ_i H_i ⊗ x_i·x_iᵀ, where H_i is by row i's scores. Each inverse works in the smaller of
the features' space and the rows'. A factorisation costs as much as many iterations, so it serves while it is good.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from cvxssl.linear.newton.factors import Inverse, ridge_inverse, shifted_inverse
from cvxssl.linear.newton.whitening import Grams, gram
from cvxssl.model.game import WeightLayout
from cvxssl.utils.matrices import Matrix

#: Up to this size, a matrix over the features, the rows or the ties is factored.
MOST_FACTORED = 2000
#: A row or a weight whose curvature has changed by this factor costs about one more iteration.
_CHANGED = 8
#: A new factorisation is worth so many iterations.
_MOST_CHANGED = 20
#: With up to so many features, a factor for each score costs about as much as twenty iterations.
_FEW_FEATURES = 100


def suits_blocks(layout: WeightLayout, n_rows: int) -> bool:
    """Whether the weights are many because the scores are."""
    return layout.n_features <= min(_FEW_FEATURES, n_rows) and not layout.row_costs.n_thresholds


def score_blocks(layout: WeightLayout, grams: Grams, curvatures: np.ndarray) -> np.ndarray:
    """Σ_i curvature_i·x_i·x_iᵀ over each score's weights, from the curvatures (S, n)."""
    width = layout.n_features + layout.fit_intercept
    return np.array([matrix[:width, :width] for matrix in grams.several(curvatures)])


def by_score_inverse(layout: WeightLayout, grams: Grams, own: np.ndarray, diagonal: np.ndarray) -> Inverse:
    """Of the blocks on the Hessian's diagonal, one for each score's weights. ``diagonal`` is for all of x."""
    places = layout.score_places()
    matrices = score_blocks(layout, grams, own)
    entries = np.arange(places.shape[1])
    matrices[:, entries, entries] *= 1 + 1e-10
    matrices[:, entries, entries] += diagonal[places]
    inverses = np.linalg.inv(matrices)

    def inverse(x: np.ndarray) -> np.ndarray:
        solved = x / diagonal
        solved[places] = (inverses @ x[places][:, :, None])[:, :, 0]
        return solved

    return inverse


class Preconditioner:
    """For the rows X, from one Newton step to the next."""

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self._shared: _SharedFactor | None = None
        self._by_rows: tuple[np.ndarray, Inverse] | None = None

    def inverse(
        self, own: np.ndarray, of_terms: np.ndarray, diagonal: np.ndarray, tie_rows: np.ndarray, ties: np.ndarray
    ) -> Inverse | None:
        """``own`` (S, n) has the diagonals of the H_i, and ``of_terms`` the same without the ties' part.

        None where no space is small enough.
        """
        n_rows, n_features = self.X.shape
        if n_rows < n_features:
            return self._wide(own, diagonal)
        if n_features > MOST_FACTORED:
            return None
        curvature = of_terms.mean(0)
        if self._shared is None or not self._shared.fits(curvature, diagonal.mean(0)):
            self._shared = _SharedFactor.of(self.X, curvature, diagonal.mean(0))
        if self._shared is None:
            return None
        return self._shared.with_ties(self.X, tie_rows, ties)

    def _wide(self, own: np.ndarray, diagonal: np.ndarray) -> Inverse | None:
        if not own.size or np.count_nonzero(own, axis=1).max() > MOST_FACTORED:
            return None
        new = np.hstack([own, diagonal])
        if self._by_rows is not None:
            old, inverse = self._by_rows
            has_changed = (np.maximum(old, new) > _CHANGED * np.minimum(old, new)).any(0)
            if np.count_nonzero(has_changed) <= _MOST_CHANGED:
                return inverse
        inverse = _through_rows(self.X, own, diagonal)
        self._by_rows = (new, inverse)
        return inverse


@dataclass(frozen=True, eq=False)
class _SharedFactor:
    """One factorisation for all scores: Tᵀ·(diag(diagonal) + Xᵀ·diag(curvature)·X)·T = I."""

    curvature: np.ndarray
    diagonal: np.ndarray
    transform: np.ndarray

    @classmethod
    def of(cls, X: Matrix, curvature: np.ndarray, diagonal: np.ndarray) -> "_SharedFactor | None":
        moments = gram(X, curvature)[:-1, :-1]
        moments.flat[:: len(moments) + 1] = moments.diagonal() * (1 + 1e-10) + diagonal
        factor, failed = scipy.linalg.lapack.dpotrf(moments)
        if failed:
            return None
        return cls(curvature, diagonal, scipy.linalg.lapack.dtrtri(factor)[0])

    def fits(self, curvature: np.ndarray, diagonal: np.ndarray) -> bool:
        """Whether the matrix has changed little since it was factored."""
        change = np.abs(diagonal - self.diagonal) * np.square(self.transform).sum(1)
        return bool(np.abs(curvature - self.curvature).sum() <= 0.2 * curvature.sum() and change.max() < 0.5)

    def with_ties(self, X: Matrix, rows: np.ndarray, local: np.ndarray) -> Inverse:
        """Each tie adds e·eᵀ, with e = local ⊗ x_row. Woodbury's identity takes them in."""
        T = self.transform
        Z = X[rows] @ T
        solve = shifted_inverse((Z @ Z.T) * (local.T @ local))
        if solve is None:
            return lambda x: x @ T @ T.T

        def inverse(x: np.ndarray) -> np.ndarray:
            white = x @ T
            along_ties = ((white @ Z.T) * local).sum(0)
            return (white - (local * solve(along_ties)) @ Z) @ T.T

        return inverse


def _through_rows(X: Matrix, curvatures: np.ndarray, diagonals: np.ndarray) -> Inverse:
    """For wide data: each score's own block."""

    def own_block(curvature: np.ndarray, diagonal: np.ndarray) -> Inverse:
        return ridge_inverse(X, curvature, diagonal) or (lambda x: x / diagonal)

    inverses = list(map(own_block, curvatures, diagonals))
    return lambda x: np.array([inverse(part) for inverse, part in zip(inverses, x, strict=True)])
