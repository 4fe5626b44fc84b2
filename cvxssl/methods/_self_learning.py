"""Self-learning: fit, label the unlabeled rows with the fit, and fit again."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from cvxssl.methods._base import Fit, LeastSquaresMethod
from cvxssl.methods._least_squares import LeastSquares, targets_of


class SelfLearning(LeastSquaresMethod):
    """min_w min_q R(w) + Σ_unlabeled (score − (2q − 1))², starting from the supervised fit.

    Hard self-learning takes q from {0, 1}. It refits on its own predictions until they stop changing, which is a
    local optimum. Soft self-learning takes q from [0, 1]. That problem is convex, so the point to which the
    refitting would creep is found directly. More than two classes are fitted one-vs-rest, with q in the simplex.

    Parameters
    ----------
    soft : whether the imputed labels may be fractions
    alpha : the penalty is alpha·‖coef‖²
    max_iter : the most refits, or quasi-Newton steps if ``soft``; ``n_iter_`` holds the number taken
    fit_intercept, classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`
    """

    def __init__(
        self,
        soft: bool = False,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        max_iter: int = 10_000,
        classes: Any = None,
        unlabeled: Any = "auto",
    ) -> None:
        super().__init__(alpha=alpha, fit_intercept=fit_intercept, classes=classes, unlabeled=unlabeled)
        self.soft = soft
        self.max_iter = max_iter

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_flag("soft")
        self._require_count("max_iter")

    def _impute(self, fits: LeastSquares) -> Fit:
        q, n_iter, converged = (_soft if self.soft else _hard)(fits, self.max_iter)
        return Fit(fits.weights(q), q, n_iter, converged)


def _hard(fits: LeastSquares, max_iter: int) -> tuple[np.ndarray, int, bool]:
    scores, objective = fits.unlabeled_scores(fits.supervised), np.inf
    for step in range(1, max_iter + 1):
        q = np.eye(fits.n_classes)[_per_class(scores).argmax(1)]
        z = fits.fit(targets_of(q))
        # The objective is ‖targets‖² − ‖z‖². Watching it, not the labels, ends a cycle between tied labelings too.
        previous, objective = objective, -np.sum(z**2)
        if objective >= previous:
            return q, step, True
        scores = fits.unlabeled @ z
    return q, max_iter, False


def _soft(fits: LeastSquares, max_iter: int) -> tuple[np.ndarray, int, bool]:
    """With q at its best, the objective is smooth in z, and half its gradient is z − refit(z)."""
    A, b = fits.risk
    start = fits.fit(targets_of(_nearest_shares(fits.unlabeled_scores(fits.supervised))))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        z = flat.reshape(start.shape)
        scores = fits.unlabeled @ z
        excess, residual = scores - targets_of(_nearest_shares(scores)), A @ z - b
        return np.sum(residual**2) + np.sum(excess**2), 2 * (A.T @ residual + fits.unlabeled.T @ excess).ravel()

    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "maxcor": 30, "ftol": 0, "gtol": 1e-10}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return _nearest_shares(fits.unlabeled @ found.x.reshape(start.shape)), max(found.nit, 1), found.status != 1


def _per_class(scores: np.ndarray) -> np.ndarray:
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def _nearest_shares(scores: np.ndarray) -> np.ndarray:
    """The q whose targets are nearest to the scores: each row of (scores + 1)/2, projected on the simplex."""
    shares = (_per_class(scores) + 1) / 2
    if scores.shape[1] == 1:
        return shares.clip(0, 1)
    excess = np.sort(shares)[:, ::-1].cumsum(1) - 1
    return np.maximum(shares - (excess / np.arange(1, shares.shape[1] + 1)).max(1, keepdims=True), 0)
