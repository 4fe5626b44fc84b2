"""Self-learning: fit, label the unlabeled rows with the fit, and fit again."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.optimize import minimize

from cvxssl.errors import InputError
from cvxssl.expressions.loss import LossLike, get_loss
from cvxssl.learn.checks import as_count
from cvxssl.methods._base import ImputedFit, LeastSquaresMethod, stacked_weights
from cvxssl.methods._least_squares import LeastSquares, per_class, targets_of
from cvxssl.utils.arguments import as_flag
from cvxssl.utils.matrices import Matrix

#: The status of SciPy's L-BFGS-B when it runs out of steps.
_OUT_OF_STEPS = 1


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

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.SelfLearning().fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    """

    soft: bool = False
    _: KW_ONLY
    loss: LossLike = "quadratic"
    max_iter: int = 10_000

    def _check_settings(self) -> None:
        super()._check_settings()
        as_flag(self.soft, "soft")
        as_count(self.max_iter, "max_iter")
        if get_loss(self.loss) != get_loss("quadratic") and self.soft:
            raise InputError("Soft self-learning needs the quadratic loss. For another loss, set soft=False.")

    def _solve(self, X: Matrix, positions: np.ndarray, classes: np.ndarray) -> ImputedFit:
        if get_loss(self.loss) == get_loss("quadratic"):  # One factorisation serves every refit.
            return super()._solve(X, positions, classes)
        n_classes = len(classes)
        is_unlabeled = positions < 0
        labels = positions.copy()
        model = self._problem(X[~is_unlabeled], labels[~is_unlabeled], n_classes).supervised()
        converged = not is_unlabeled.any()
        # Ties, and a loss that prefers the wrong sign, can lead back to any earlier labeling.
        seen: set[bytes] = set()
        while not converged:
            predicted = model.predict(X[is_unlabeled])
            converged = predicted.tobytes() in seen
            if converged or len(seen) == self.max_iter:
                break
            seen.add(predicted.tobytes())
            labels[is_unlabeled] = predicted
            model = self._problem(X, labels, n_classes).supervised()
        q = np.eye(n_classes)[labels[is_unlabeled]]
        return ImputedFit(stacked_weights(model), q, n_iter=max(len(seen), 1), converged=converged)

    def _impute(self, fits: LeastSquares) -> ImputedFit:
        if self.soft:
            return _soft_fit(fits, self.max_iter)
        return _hard_fit(fits, self.max_iter)


def _hard_fit(fits: LeastSquares, max_iter: int) -> ImputedFit:
    """Refit until the objective, which is ‖targets‖² − ‖z‖², stops falling. That ends a cycle of tied labelings too."""
    scores = fits.unlabeled_scores(fits.supervised)
    previous_objective = np.inf
    for n_iter in range(1, max_iter + 1):
        q = np.eye(fits.n_classes)[per_class(scores).argmax(1)]
        z = fits.fit(targets_of(q))
        objective = -np.sum(z**2)  # ‖targets‖² is the same for all hard labels.
        if objective >= previous_objective:
            return ImputedFit(fits.weights(q), q, n_iter)
        previous_objective = objective
        scores = fits.unlabeled @ z
    return ImputedFit(fits.weights(q), q, max_iter, converged=False)


def _soft_fit(fits: LeastSquares, max_iter: int) -> ImputedFit:
    """With q at its best, the objective is smooth in z, and half its gradient is z − refit(z)."""
    A, b = fits.risk
    first_q = _nearest_q(fits.unlabeled_scores(fits.supervised))
    start = fits.fit(targets_of(first_q))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        z = flat.reshape(start.shape)
        scores = fits.unlabeled @ z
        labeled_residual = A @ z - b
        unlabeled_residual = scores - targets_of(_nearest_q(scores))
        value = np.sum(labeled_residual**2) + np.sum(unlabeled_residual**2)
        gradient = 2 * (A.T @ labeled_residual + fits.unlabeled.T @ unlabeled_residual)
        return value, gradient.ravel()

    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "maxcor": 30, "ftol": 0, "gtol": 1e-10}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    q = _nearest_q(fits.unlabeled @ found.x.reshape(start.shape))
    return ImputedFit(fits.weights(q), q, n_iter=max(found.nit, 1), converged=found.status != _OUT_OF_STEPS)


def _nearest_q(scores: np.ndarray) -> np.ndarray:
    """The q whose targets are nearest to the scores: each row of (scores + 1)/2, projected on the simplex.

    The projection of x is max(x − t, 0), where t is the largest over j of (the sum of x's j largest entries − 1)/j.
    """
    x = (per_class(scores) + 1) / 2
    if scores.shape[1] == 1:
        return x.clip(0, 1)
    sums_of_largest = np.sort(x)[:, ::-1].cumsum(1)
    j = np.arange(1, x.shape[1] + 1)
    t = ((sums_of_largest - 1) / j).max(1, keepdims=True)
    return np.maximum(x - t, 0)
