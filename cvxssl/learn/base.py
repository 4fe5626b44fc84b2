"""What our scikit-learn classifiers share: reading partly labeled rows, and predicting with a linear model."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cvxssl.errors import InputError, warn
from cvxssl.inputs import as_matrix, as_weights, column_names
from cvxssl.learn.labels import entries_of, read_labels
from cvxssl.linear_model import LinearModel
from cvxssl.matrices import Matrix
from cvxssl.model.responses import class_scores
from cvxssl.problem import Problem
from cvxssl.tables.columns import Columns
from cvxssl.tables.labels import Labels


@dataclass(frozen=True, eq=False)
class Rows:
    """The checked arguments of ``fit``. ``table`` is X as it was passed, and ``X`` its floats."""

    table: Any
    X: Matrix
    labels: Labels
    weights: np.ndarray

    def problem(self, **settings: Any) -> Problem:
        """The problem on these rows, in which knowledge counts rows within X."""
        labeled, unlabeled = np.flatnonzero(~self.labels.unlabeled), np.flatnonzero(self.labels.unlabeled)
        problem = Problem(
            self.X[labeled],
            self.labels.given,
            self.X[unlabeled],
            classes=self.labels.classes,
            sample_weight=self.weights[labeled],
            unlabeled_weight=self.weights[unlabeled],
            _row_numbers=unlabeled,
            **settings,
        )
        problem._annotate(Columns(column_names(self.table)), guessed_marker=self.labels.guessed_marker)
        return problem


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """A subclass's ``fit`` calls ``_rows``, finds a model, and ends with ``_keep``: a failed fit changes nothing."""

    def _rows(self, X: Any, y: Any, sample_weight: Any = None, **rule: Any) -> Rows:
        """``rule`` holds the keywords of ``read_labels``."""
        features, labels = self._features(X), read_labels(y, **rule)
        n_rows = features.shape[0]
        if n_rows != len(labels.codes):
            raise InputError(
                f"X has {n_rows} rows, but y has {len(labels.codes)} entries. Unlabeled rows need one too."
            )
        return Rows(X, features, labels, _weights(sample_weight, n_rows))

    def _keep(self, rows: Rows, model: LinearModel) -> None:
        validate_data(self, rows.table, skip_check_array=True)
        labels = rows.labels
        self._model, self._marker = model, labels.marker
        self.coef_, self.intercept_ = np.atleast_2d(model.coef), np.atleast_1d(model.intercept)
        self.classes_, self.unlabeled_mask_ = labels.classes, labels.unlabeled
        predicted = model._positions(model._scores(rows.X))
        self.transduction_ = labels.classes[np.where(labels.unlabeled, predicted, labels.codes)]

    def _features(self, X: Any, *, as_fitted: bool = False) -> Matrix:
        form: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}
        try:
            if as_fitted:
                return validate_data(self, X, reset=False, **form)
            return check_array(X, estimator=self, input_name="X", **form)
        except (TypeError, ValueError) as error:
            has_other_columns = as_fitted and column_names(X) != self._model._columns.names
            if hasattr(X, "columns") and not has_other_columns:
                as_matrix(X, "X", copy=False)  # names the column, which scikit-learn's message does not
            if isinstance(error, TypeError):
                raise
            raise InputError(str(error)) from error

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._model._scores(self._features(X, as_fitted=True))

    def _scores_for_columns(self, X: Any) -> np.ndarray:
        """The scores, for an answer in the order of ``classes_``. Only there does that order mislead a scorer."""
        scores, classes = self._scores(X), self.classes_.tolist()
        with suppress(TypeError):  # scikit-learn refuses labels that cannot be sorted.
            if classes != sorted(classes):
                warn(
                    f"classes_ is {classes}, which is not sorted. Scores and probabilities follow that order, but "
                    "scikit-learn's roc_auc, log_loss and the like assume the sorted one, and give wrong figures. "
                    "For those, code the labels as 0, 1, 2, ... in your order."
                )
        return scores

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class, (n, K), whose largest is the prediction.

        For two classes it has the shape (n,), and is positive for the second.
        """
        scores = self._scores_for_columns(X)
        each = class_scores(self._model, scores)
        return each[:, 1] - each[:, 0] if len(self.classes_) == 2 else each

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row. A tie goes to the earlier class."""
        scores = self._scores(X)
        return self.classes_[self._model._positions(scores)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labeled rows. Unlabeled ones, marked as in ``fit``, are left out."""
        scores = self._scores(X)
        codes = entries_of(y).without(self._marker).among(self.classes_.tolist())
        if len(codes) != len(scores):
            raise InputError(f"X has {len(scores)} rows, but y has {len(codes)} entries.")
        weights = _weights(sample_weight, len(codes)) * (codes >= 0)
        if not weights.any():
            raise InputError("There is no labeled row to score. In cross-validation, pass cv=cvxssl.LabeledKFold().")
        return float(np.average(self._model._positions(scores) == codes, weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def as_classifier(estimator: Any) -> BaseEstimator:
    """An unfitted copy of anybody's."""
    if isinstance(estimator, type):
        raise InputError(f"{estimator.__name__} is a class. Pass an instance: {estimator.__name__}().")
    if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
        raise InputError(f"{estimator!r} is not a scikit-learn estimator.")
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise InputError(f"{type(estimator).__name__} is a regressor, and a classifier is needed.")
    try:
        return clone(estimator)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"{type(estimator).__name__} cannot be cloned: {error}") from error


def _weights(weights: Any, n_rows: int) -> np.ndarray:
    return as_weights(np.asarray(weights) if hasattr(weights, "__array__") else weights, n_rows, "sample_weight")
