"""Penalised least squares on fixed rows, factored once, so that each new labeling costs one product."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from cvxssl.errors import InputError
from cvxssl.linear.newton.whitening import RANK_TOLERANCE
from cvxssl.utils.matrices import Matrix, dense

#: The factors are dense. Past this many features they come from the rows, of which there may then be this many.
MAX_SIDE = 2_000
MAX_CELLS = 50_000_000
#: Scores count as the same within this share of their size, since the solvers find q no more closely.
_SAME_SCORES = 1e-6
#: A direction whose squared length is below this share of alpha is all but erased by the penalty.
_NEGLIGIBLE = 1e-8


def targets_of(q: np.ndarray) -> np.ndarray:
    """The expected target ±1 of each score under responsibilities q: one score for two classes, else one for each."""
    if q.shape[1] == 2:
        q = q[:, 1:]
    return 2 * q - 1


def per_class(scores: np.ndarray) -> np.ndarray:
    """Scores or targets with a column for each class. Of two classes, the first has minus the second's."""
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    return scores


@dataclass(frozen=True)
class Basis:
    """Coordinates z in which min ‖X·coef + intercept − t‖² + alpha·‖coef‖² has the solution z = scoresᵀ·t.

    The rows' scores are ``scores @ z``. The weights, with the intercept last, are ``weights @ z``; where several
    weights fit equally well, these have the least ‖coef‖₂, and the others differ by the columns of ``null``.
    """

    scores: np.ndarray
    weights: np.ndarray
    null: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, alpha: float, fit_intercept: bool) -> "Basis":
        """An SVD of the centred columns at unit length. XᵀX, or the raw columns, would lose real directions."""
        n, d = X.shape
        center, stacked, sizes = _centred_with_penalty(X, alpha, fit_intercept)
        left, values, right = linalg.svd(stacked / sizes, full_matrices=len(stacked) < d, lapack_driver="gesvd")
        noise = RANK_TOLERANCE * values[0]
        if not alpha:
            # Centring keeps a column's rounding and shrinks the column, so a direction's noise grows with the offsets.
            is_varying = stacked[:n].any(0)
            offsets = np.sqrt(n) * np.abs(center) / sizes * is_varying
            noise = noise + np.finfo(float).eps * np.abs(right) @ offsets
        is_real = np.pad(values, (0, d - len(values))) > noise
        kept = is_real[: len(values)]

        scores = left[:n, kept]
        coef = (right[is_real] / sizes).T / values[kept]
        null = (right[~is_real] / sizes).T
        if null.size:
            null, _ = linalg.qr(null, mode="economic")
            coef -= null @ (null.T @ coef)
        weights = np.vstack([coef, -center @ coef])
        null = np.vstack([null, -center @ null])
        if fit_intercept:
            scores = np.column_stack([scores, np.full(n, n**-0.5)])
            weights = np.column_stack([weights, np.append(np.zeros(d), n**-0.5)])
        return cls(scores, weights, null)


def _centred_with_penalty(
    X: np.ndarray, alpha: float, fit_intercept: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre; X less that, above √alpha·I; and the length of each of those columns, or 1 in place of 0."""
    d = X.shape[1]
    center = np.zeros(d)
    with np.errstate(all="ignore"):
        if fit_intercept:
            # The computed mean of a constant column can be a rounding off, which scaling would turn into a feature.
            center = np.where(np.ptp(X, axis=0) == 0, X[0], X.mean(0))
        n_penalty_rows = d if alpha else 0
        stacked = np.vstack([X - center, np.sqrt(alpha) * np.eye(n_penalty_rows, d)])
        sizes = np.linalg.norm(stacked, axis=0)
    overflows = ~np.isfinite(sizes)
    underflows = (sizes == 0) & stacked.any(0)
    unusable = np.flatnonzero(overflows | underflows)
    if len(unusable):
        raise InputError(f"The values of column {unusable[0]} are too large or too small to square. Change their unit.")
    sizes[sizes == 0] = 1
    return center, stacked, sizes


class LeastSquares:
    """The least-squares fits of all rows, for any labeling of the unlabeled ones.

    ``positions`` holds each row's place among the classes, or −1.

    Attributes
    ----------
    targets : ±1 for each labeled row and score
    supervised : the weights that fit the labeled rows alone
    basis : the coordinates z of the fits of all rows
    labeled, unlabeled : the matrices that take z to those rows' scores
    """

    def __init__(self, X: Matrix, positions: np.ndarray, n_classes: int, alpha: float, fit_intercept: bool) -> None:
        self.n_classes = n_classes
        self.alpha = alpha
        X, self._to_columns = _narrow(X, alpha)
        is_labeled = positions >= 0
        self._X_labeled = X[is_labeled]
        self._X_unlabeled = X[~is_labeled]
        self.targets = targets_of(np.eye(n_classes)[positions[is_labeled]])
        of_labeled = Basis.of(self._X_labeled, alpha, fit_intercept)
        self.supervised = of_labeled.weights @ (of_labeled.scores.T @ self.targets)
        self.basis = Basis.of(X, alpha, fit_intercept)
        self.labeled = self.basis.scores[is_labeled]
        self.unlabeled = self.basis.scores[~is_labeled]

    @cached_property
    def risk(self) -> tuple[np.ndarray, np.ndarray]:
        """A and b for which R = ‖A·z − b‖² + a constant."""
        rows = np.vstack([self.labeled, np.sqrt(self.alpha) * self.basis.weights[:-1]])
        orthogonal, triangle = np.linalg.qr(rows)
        return triangle, orthogonal[: len(self.targets)].T @ self.targets

    def unlabeled_scores(self, weights: np.ndarray) -> np.ndarray:
        return _scores(self._X_unlabeled, weights)

    def fit(self, targets: np.ndarray) -> np.ndarray:
        """z for these targets of the unlabeled rows."""
        return self.labeled.T @ self.targets + self.unlabeled.T @ targets

    def weights(self, q: np.ndarray) -> np.ndarray:
        """The member of C that q gives: the supervised fit itself, where the scores are the same as its."""
        weights = self.basis.weights @ self.fit(targets_of(q))
        X = np.vstack([self._X_labeled, self._X_unlabeled])
        change = np.abs(_scores(X, weights - self.supervised)).max()
        size = np.abs(_scores(X, self.supervised)).max()
        if change <= _SAME_SCORES * size:
            return self.supervised
        return weights

    def in_columns(self, weights: np.ndarray) -> np.ndarray:
        """These weights for the user's columns."""
        return np.vstack([self._to_columns(weights[:-1]), weights[-1]])


def _scores(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return X @ weights[:-1] + weights[-1]


def _narrow(X: Matrix, alpha: float) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Dense features with the same inner products as X's rows, and the map from their coefficients to X's."""
    n, d = X.shape
    if d <= MAX_SIDE and n * d <= MAX_CELLS:
        return dense(X), lambda coef: coef
    if n > MAX_SIDE or not alpha:
        raise InputError(
            f"X has {n:,} rows and {d:,} features. The least-squares methods take up to {MAX_SIDE:,} features and "
            f"{MAX_CELLS:,} cells or, with alpha > 0, up to {MAX_SIDE:,} rows of any width."
        )
    values, vectors = linalg.eigh(dense(X @ X.T))
    real = values > RANK_TOLERANCE * values[-1]
    if _is_lost(X, vectors[:, ~real], alpha):
        raise InputError("The columns of this wide X differ too much in size. Standardise them, or raise alpha.")
    if not real.any():
        return np.zeros((n, 1)), lambda coef: np.zeros((d, coef.shape[1]))
    roots = np.sqrt(values[real])
    vectors = vectors[:, real]
    return vectors * roots, lambda coef: X.T @ ((vectors / roots) @ coef)


def _is_lost(X: Matrix, dropped: np.ndarray, alpha: float) -> bool:
    """Whether the directions that XXᵀ takes for rounding are strong enough in X to outweigh the penalty."""
    return bool(np.linalg.norm(X.T @ dropped.sum(1)) ** 2 > _NEGLIGIBLE * alpha)
