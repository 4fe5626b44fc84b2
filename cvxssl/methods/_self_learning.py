"""Self-learning: fit, label the unlabeled rows with the fit, and fit again."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from cvxssl.errors import InputError
from cvxssl.expressions.loss import get_loss
from cvxssl.learn.checks import as_count
from cvxssl.methods._base import Fit, LeastSquaresMethod
from cvxssl.methods._least_squares import LeastSquares, targets_of
from cvxssl.utils.arguments import as_flag
from cvxssl.utils.matrices import Matrix


@dataclass(eq=False, repr=False)
class SelfLearning(LeastSquaresMethod):
    """Refit on the model's own predictions until they stop changing, starting from the supervised fit.

    With the quadratic loss that is a local optimum of min_w min_q R(w) + Σ_unlabeled (score − (2q − 1))², for q in
    {0, 1}. Soft self-learning takes q from [0, 1]. That problem is convex, so the point to which the refitting would
    creep is found directly. More than two classes are fitted one-vs-rest, with q in the simplex.

    Parameters
    ----------
    soft : whether the imputed labels may be fractions; only for the quadratic loss
    loss : a name or a loss object
    alpha : the penalty is alpha·‖coef‖²
    max_iter : the most refits, or quasi-Newton steps if ``soft``; ``n_iter_`` holds the number taken
    fit_intercept, classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`
    """

    soft: bool = False
    _: KW_ONLY
    loss: Any = "quadratic"
    max_iter: int = 10_000

    def _check_settings(self) -> None:
        super()._check_settings()
        as_flag(self.soft, "soft")
        as_count(self.max_iter, "max_iter")
        if get_loss(self.loss) != get_loss("quadratic") and self.soft:
            raise InputError("Soft self-learning needs the quadratic loss. For another loss, set soft=False.")

    def _solve(self, X: Matrix, positions: np.ndarray, classes: np.ndarray) -> Fit:
        if get_loss(self.loss) == get_loss("quadratic"):  # One factorisation serves every refit.
            return super()._solve(X, positions, classes)
        hidden, labels, n_classes = positions < 0, positions.copy(), len(classes)
        model, settled = self._problem(X[~hidden], labels[~hidden], n_classes).supervised(), not hidden.any()
        # Ties, and a loss that prefers the wrong sign, can lead back to any earlier labeling.
        seen: set[bytes] = set()
        while not settled:
            predicted = model.predict(X[hidden])
            if (settled := predicted.tobytes() in seen) or len(seen) == self.max_iter:
                break
            seen.add(predicted.tobytes())
            labels[hidden] = predicted
            model = self._problem(X, labels, n_classes).supervised()
        weights = np.vstack([np.atleast_2d(model.coef).T, model.intercept])
        return Fit(weights, np.eye(n_classes)[labels[hidden]], max(len(seen), 1), settled)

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
    start = fits.fit(targets_of(_nearest_q(fits.unlabeled_scores(fits.supervised))))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        z = flat.reshape(start.shape)
        scores = fits.unlabeled @ z
        excess, residual = scores - targets_of(_nearest_q(scores)), A @ z - b
        return np.sum(residual**2) + np.sum(excess**2), 2 * (A.T @ residual + fits.unlabeled.T @ excess).ravel()

    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "maxcor": 30, "ftol": 0, "gtol": 1e-10}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return _nearest_q(fits.unlabeled @ found.x.reshape(start.shape)), max(found.nit, 1), found.status != 1


def _per_class(scores: np.ndarray) -> np.ndarray:
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def _nearest_q(scores: np.ndarray) -> np.ndarray:
    """The q whose targets are nearest to the scores: each row of (scores + 1)/2, projected on the simplex."""
    points = (_per_class(scores) + 1) / 2
    if scores.shape[1] == 1:
        return points.clip(0, 1)
    excess = np.sort(points)[:, ::-1].cumsum(1) - 1
    return np.maximum(points - (excess / np.arange(1, points.shape[1] + 1)).max(1, keepdims=True), 0)
