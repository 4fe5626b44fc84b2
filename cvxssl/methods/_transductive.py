"""The transductive support vector machine."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from cvxssl.errors import SolverError
from cvxssl.learn.checks import as_count, as_nonnegative
from cvxssl.methods._base import ImputedFit, Method, stacked_weights
from cvxssl.utils.arguments import as_flag
from cvxssl.utils.matrices import Matrix

#: The unlabeled rows' weight rises through these shares of its final value, so that early labels can still change.
_ANNEALING = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1)
#: New labels must save more than this share of the cost. Otherwise rounding could swap tied labels for ever.
_TIE = 1e-9


@dataclass(eq=False, repr=False, kw_only=True)
class TransductiveSVM(Method):
    """min_w min_labels Σ_labeled hinge + unlabeled_weight·Σ_unlabeled hinge + alpha·‖coef‖², with a linear model.

    This problem is not convex, and **the result is a local optimum**: the weights are the best for the imputed
    labels, and the labels are the best for the weights. Another labeling may have a lower objective. The search
    starts from the supervised SVM and alternates those two steps while the unlabeled rows' weight rises.
    More than two classes are fitted one-vs-rest. ``objective_`` holds the value reached.

    Parameters
    ----------
    alpha : the penalty is alpha·‖coef‖², so alpha is 1/(2C)
    unlabeled_weight : the weight of an unlabeled row, where a labeled one has 1
    balance : give the classes the same shares of the unlabeled rows as they have of the labeled ones. Without this,
        all unlabeled rows often end in one class.
    max_iter : the most refits at each weight; ``n_iter_`` holds the most that one took
    fit_intercept, classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.TransductiveSVM().fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    """

    loss = "hinge"

    unlabeled_weight: float = 1.0
    balance: bool = True
    max_iter: int = 100

    def _check_settings(self) -> None:
        super()._check_settings()
        as_nonnegative(self.unlabeled_weight, "unlabeled_weight")
        as_flag(self.balance, "balance")
        as_count(self.max_iter, "max_iter")

    def _solve(self, X: Matrix, positions: np.ndarray, classes: np.ndarray) -> ImputedFit:
        n_classes = len(classes)
        is_unlabeled = positions < 0
        labels = positions.copy()
        problem = self._problem(X[~is_unlabeled], labels[~is_unlabeled], n_classes)
        model = problem.supervised()
        if not is_unlabeled.any():
            return ImputedFit(stacked_weights(model), q=np.zeros((0, n_classes)), objective=problem.risk(model))

        counts = None
        if self.balance:
            counts = _apportioned(np.bincount(labels[~is_unlabeled], minlength=n_classes), is_unlabeled.sum())
        n_iter = 1
        for share in _ANNEALING:
            weights = np.where(is_unlabeled, share * self.unlabeled_weight, 1.0)
            for refits in range(self.max_iter + 1):
                costs = _label_costs(model.decision_function(X[is_unlabeled]))
                cheapest = _cheapest_labels(costs, counts)
                converged = refits > 0 and _is_no_cheaper(costs, cheapest, labels[is_unlabeled])
                if converged or refits == self.max_iter:
                    break
                labels[is_unlabeled] = cheapest
                problem = self._problem(X, labels, n_classes, weights)
                model = problem.supervised()
            n_iter = max(n_iter, refits)
        q = np.eye(n_classes)[labels[is_unlabeled]]
        return ImputedFit(stacked_weights(model), q, n_iter, converged, objective=problem.risk(model))


def _label_costs(scores: np.ndarray) -> np.ndarray:
    """The hinge loss of each row under each label, (n, K)."""
    if_positive = np.maximum(1 - scores, 0)
    if_negative = np.maximum(1 + scores, 0)
    if scores.ndim == 1:
        return np.column_stack([if_negative, if_positive])
    return if_positive - if_negative + if_negative.sum(1, keepdims=True)


def _is_no_cheaper(costs: np.ndarray, new: np.ndarray, old: np.ndarray) -> bool:
    """Whether the new labels save next to nothing on the old ones."""
    rows = np.arange(len(costs))
    saved = (costs[rows, old] - costs[rows, new]).sum()
    return saved <= _TIE * (1 + costs[rows, new].sum())


def _apportioned(sizes: np.ndarray, total: int) -> np.ndarray:
    """Whole numbers in proportion to ``sizes`` that add up to ``total``, by largest remainders."""
    counts, remainders = np.divmod(sizes * total, sizes.sum())
    n_left = total - counts.sum()
    counts[np.argsort(-remainders, kind="stable")[:n_left]] += 1
    return counts


def _cheapest_labels(costs: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """The labels of least total cost, among those with these class counts."""
    n_rows, n_classes = costs.shape
    if counts is None:
        return costs.argmin(1)
    if n_classes == 2:
        ranks = np.argsort(np.argsort(costs[:, 0] - costs[:, 1], kind="stable"))
        return (ranks >= counts[0]).astype(int)
    # A transportation problem, so the simplex method ends at whole labels.
    per_row = sparse.kron(sparse.eye_array(n_rows), np.ones((1, n_classes)))
    per_class = sparse.kron(np.ones((1, n_rows)), sparse.eye_array(n_classes))
    totals = np.append(np.ones(n_rows), counts)
    found = linprog(costs.ravel(), A_eq=sparse.vstack([per_row, per_class]), b_eq=totals, method="highs-ds")
    if not found.success:
        raise SolverError(f"The labels could not be assigned: {found.message}")
    return found.x.reshape(costs.shape).argmax(1)
