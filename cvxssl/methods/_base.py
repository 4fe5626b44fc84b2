"""What the methods share as scikit-learn estimators."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem
from cvxssl.errors import warn
from cvxssl.expressions.loss import LossLike
from cvxssl.learn.base import LinearClassifier
from cvxssl.learn.checks import as_nonnegative
from cvxssl.methods._least_squares import LeastSquares
from cvxssl.model.penalties import L2
from cvxssl.tables.inputs import as_matrix
from cvxssl.utils.arguments import as_flag
from cvxssl.utils.matrices import Matrix


@dataclass(frozen=True)
class ImputedFit:
    """``weights`` has a column for each score, with the intercept last; ``q`` (U, K) holds the imputed labels."""

    weights: np.ndarray
    q: np.ndarray
    n_iter: int = 1
    converged: bool = True
    objective: float | None = None


def stacked_weights(model: LinearModel) -> np.ndarray:
    """In the shape of an :class:`ImputedFit`'s."""
    return np.vstack([np.atleast_2d(model.coef).T, model.intercept])


@dataclass(eq=False, repr=False, kw_only=True)
class Method(LinearClassifier):
    """A linear classifier that imputes labels, under the penalty alpha·‖coef‖². A subclass has a ``loss``."""

    alpha: float = 1.0
    fit_intercept: bool = True
    classes: Iterable[object] | None = None
    unlabeled: object = "auto"

    def fit(self, X: object, y: object) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker.

        This sets ``coef_``, ``intercept_``, ``classes_``, ``unlabeled_mask_`` and ``transduction_``, and
        ``responsibilities_``, the labels that the method gave the unlabeled rows, as probabilities of the shape (U, K).
        """
        self._check_settings()
        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        classes = rows.labels.classes
        fit = self._solve(as_matrix(rows.X, "X", copy=False), rows.labels.codes, classes)
        if not fit.converged:
            warn(f"{type(self).__name__} stopped at max_iter. Raise it.", ConvergenceWarning)
        self._keep(rows, LinearModel(fit.weights[:-1].T, fit.weights[-1], classes=classes))
        self.responsibilities_ = fit.q[:, self._order]
        if hasattr(self, "max_iter"):
            self.n_iter_ = fit.n_iter
        if fit.objective is not None:
            self.objective_ = fit.objective
        return self

    def _check_settings(self) -> None:
        as_nonnegative(self.alpha, "alpha")
        as_flag(self.fit_intercept, "fit_intercept")

    def _problem(self, X: Matrix, labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> Problem:
        """The supervised problem on rows that all have a label, given or imputed."""
        return Problem(
            X,
            labels,
            loss=self.loss,
            penalty=L2(self.alpha),
            fit_intercept=self.fit_intercept,
            classes=range(n_classes),
            sample_weight=weights,
        )

    def _solve(self, X: Matrix, positions: np.ndarray, classes: np.ndarray) -> ImputedFit:
        """``positions`` holds each row's place among the classes, or −1."""
        raise NotImplementedError


class LeastSquaresMethod(Method):
    """A method for the quadratic loss, one-vs-rest for more than two classes."""

    loss: LossLike = "quadratic"

    def _solve(self, X: Matrix, positions: np.ndarray, classes: np.ndarray) -> ImputedFit:
        fits = LeastSquares(X, positions, len(classes), float(self.alpha), bool(self.fit_intercept))
        fit = ImputedFit(fits.supervised, q=np.zeros((0, len(classes))))
        if len(fits.unlabeled):
            fit = self._impute(fits)
        return replace(fit, weights=fits.in_columns(fit.weights))

    def _impute(self, fits: LeastSquares) -> ImputedFit:
        """There is at least one unlabeled row."""
        raise NotImplementedError
