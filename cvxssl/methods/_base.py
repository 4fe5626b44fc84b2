"""What the methods share as scikit-learn estimators."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cvxssl.errors import InputError
from cvxssl.inputs import as_matrix, as_number
from cvxssl.learn.base import LinearClassifier
from cvxssl.linear_model import LinearModel
from cvxssl.methods._least_squares import LeastSquares


@dataclass(frozen=True)
class Fit:
    """``weights`` has a column for each score, with the intercept last; ``q`` holds the imputed labels."""

    weights: np.ndarray
    q: np.ndarray
    n_iter: int = 1
    converged: bool = True
    objective: float | None = None


class Method(LinearClassifier):
    """A linear classifier that imputes labels, under the loss ``loss`` and the penalty alpha·‖coef‖²."""

    loss: Any

    def __init__(
        self, *, alpha: float = 1.0, fit_intercept: bool = True, classes: Any = None, unlabeled: Any = "auto"
    ) -> None:
        self.alpha, self.fit_intercept, self.classes, self.unlabeled = alpha, fit_intercept, classes, unlabeled

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on all rows. Where a row has no label, ``y`` holds a missing value or the marker.

        This sets ``coef_``, ``intercept_``, ``classes_``, ``unlabeled_mask_`` and ``transduction_``, and
        ``responsibilities_``, the labels that the method gave the unlabeled rows, as shares of the shape (U, K).
        """
        self._check_settings()
        rows = self._rows(X, y, unlabeled=self.unlabeled, classes=self.classes)
        classes = rows.labels.classes
        fit = self._solve(as_matrix(rows.features, "X", copy=False), rows.labels.codes, len(classes))
        if not fit.converged:
            warnings.warn(f"{type(self).__name__} stopped at max_iter. Raise it.", ConvergenceWarning, stacklevel=2)
        self._keep(rows, LinearModel(fit.weights[:-1].T, fit.weights[-1], classes=classes))
        self.responsibilities_ = fit.q
        if hasattr(self, "max_iter"):
            self.n_iter_ = fit.n_iter
        if fit.objective is not None:
            self.objective_ = fit.objective
        return self

    def _check_settings(self) -> None:
        self._require_at_least_zero("alpha")
        self._require_flag("fit_intercept")

    def _require_at_least_zero(self, name: str) -> None:
        if as_number(value := getattr(self, name), name) < 0:
            raise InputError(f"{name} must not be negative, but is {value}.")

    def _require_flag(self, name: str) -> None:
        if not isinstance(value := getattr(self, name), bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}.")

    def _require_count(self, name: str) -> None:
        if not isinstance(value := getattr(self, name), Integral) or isinstance(value, bool) or int(value) < 1:
            raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")

    def _solve(self, X: Any, positions: np.ndarray, n_classes: int) -> Fit:
        """``positions`` holds each row's place among the classes, or −1."""
        raise NotImplementedError


class LeastSquaresMethod(Method):
    """A method for the quadratic loss, one-vs-rest for more than two classes."""

    loss = "quadratic"

    def _solve(self, X: Any, positions: np.ndarray, n_classes: int) -> Fit:
        fits = LeastSquares(X, positions, n_classes, float(self.alpha), bool(self.fit_intercept))
        fit = self._impute(fits) if len(fits.unlabeled) else Fit(fits.supervised, np.zeros((0, n_classes)))
        return Fit(fits.in_columns(fit.weights), fit.q, fit.n_iter, fit.converged)

    def _impute(self, fits: LeastSquares) -> Fit:
        raise NotImplementedError
