"""What our scikit-learn classifiers share: reading partly labeled rows, and predicting with a linear model."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cvxssl.api.linear_model import LinearModel, details_of, positions_of, predicted_positions, scores_of
from cvxssl.api.model_parts import LinearModelHolder
from cvxssl.api.problem import Problem, annotate
from cvxssl.errors import InputError
from cvxssl.learn.labels import label_codes, read_labels
from cvxssl.model.responses import class_scores, reordered_scores
from cvxssl.tables.codes import as_pandas
from cvxssl.tables.columns import Columns
from cvxssl.tables.inputs import column_names, require_numeric_columns
from cvxssl.tables.labels import Labels, without_markers
from cvxssl.utils.arguments import as_weights
from cvxssl.utils.matrices import Matrix


@dataclass(frozen=True, eq=False)
class Rows:
    """The checked arguments of ``fit``. ``table`` is X as it was passed, and ``X`` its floats."""

    table: Any
    X: Matrix
    labels: Labels
    weights: np.ndarray

    def problem(self, knowledge: object = (), **settings: Any) -> Problem:
        """The problem on these rows, in which knowledge counts rows within X."""
        labeled, unlabeled = np.flatnonzero(~self.labels.unlabeled), np.flatnonzero(self.labels.unlabeled)
        problem = Problem(
            self.X[labeled],
            self.labels.given,
            self.X[unlabeled],
            classes=self.labels.classes,
            sample_weight=self.weights[labeled],
            unlabeled_weight=self.weights[unlabeled],
            **settings,
        )
        annotate(problem, Columns(column_names(self.table)), self.labels.guessed_marker, row_numbers=unlabeled)
        return problem.replace(knowledge=knowledge)


class LinearClassifier(LinearModelHolder, ClassifierMixin, BaseEstimator):
    """A subclass's ``fit`` calls ``_rows``, finds a model, and ends with ``_keep``: a failed fit changes nothing."""

    def _rows(self, X: Any, y: Any, sample_weight: Any = None, **rule: Any) -> Rows:
        """``rule`` holds the keywords of ``read_labels``."""
        X = as_pandas(X)
        features = self._features(X)
        labels = read_labels(y, **rule)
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
        # The model keeps the stated order, to which knowledge and constraints refer. Scorers assume the sorted one.
        self._stated_classes = labels.classes
        self._order = _sorting(labels.classes)
        self.classes_ = labels.classes[self._order]
        places, signs = reordered_scores(model, self._order)
        self.coef_ = signs[:, None] * np.atleast_2d(model.coef)[places]
        self.intercept_ = signs * np.atleast_1d(model.intercept)[places]
        self.coef_.flags.writeable = False
        self.intercept_.flags.writeable = False
        self.unlabeled_mask_ = labels.unlabeled
        predicted = predicted_positions(model, rows.X)
        self.transduction_ = labels.classes[np.where(labels.unlabeled, predicted, labels.codes)]

    def _features(self, X: Any, *, as_fitted: bool = False) -> Matrix:
        form: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}
        X = as_pandas(X)
        if not as_fitted or column_names(X) == details_of(self._model).columns.names:
            require_numeric_columns(X, "X")  # scikit-learn takes dates for numbers, and names no column.
        try:
            if as_fitted:
                return validate_data(self, X, reset=False, **form)
            return check_array(X, estimator=self, input_name="X", **form)
        except ValueError as error:
            raise InputError(str(error)) from error

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return scores_of(self._model, self._features(X, as_fitted=True))

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each of ``classes_``, (n, K), whose largest is the prediction.

        For two classes it has the shape (n,), and is positive for the second.
        """
        scores = self._scores(X)
        each = class_scores(self._model, scores)[:, self._order]
        # A tie goes to the earlier class in the stated order, so the predicted one wins it by the last digit.
        predicted = np.argsort(self._order)[positions_of(self._model, scores)]
        tied = np.flatnonzero(each.argmax(1) != predicted)
        each[tied, predicted[tied]] = np.nextafter(each[tied].max(1), np.inf)
        return each[:, 1] - each[:, 0] if len(self.classes_) == 2 else each

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row. A tie goes to the earlier class."""
        scores = self._scores(X)
        return self._stated_classes[positions_of(self._model, scores)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labeled rows. Unlabeled ones, marked as in ``fit``, are left out."""
        scores = self._scores(X)
        classes = self._stated_classes.tolist()
        codes = without_markers(label_codes(y), self._marker, classes).among(classes)
        if len(codes) != len(scores):
            raise InputError(f"X has {len(scores)} rows, but y has {len(codes)} entries.")
        weights = _weights(sample_weight, len(codes)) * (codes >= 0)
        if not weights.any():
            raise InputError("There is no labeled row to score. In cross-validation, pass cv=cvxssl.LabeledKFold().")
        return float(np.average(positions_of(self._model, scores) == codes, weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the certificate, which holds every row of the fit."""
        state = dict(super().__getstate__())
        solution = state.get("solution_")
        if solution is not None and solution.certificate is not None:
            state["solution_"] = replace(solution, certificate=_UnpickledCertificate())
        return state

    def __copy__(self) -> Self:
        """Copies stay in the process, so they keep the certificate."""
        copied = object.__new__(type(self))
        copied.__dict__.update(vars(self))
        return copied

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copied = object.__new__(type(self))
        memo[id(self)] = copied
        copied.__dict__.update(copy.deepcopy(vars(self), memo))
        return copied


class _UnpickledCertificate:
    """What a pickled estimator has in place of its certificate."""

    _REASON = (
        "A pickled estimator has no certificate, since that holds the training rows. Save the proof before pickling, "
        "with solution_.certificate.save(path). Parallel jobs pickle what they return: save it there, or use n_jobs=1."
    )

    def __repr__(self) -> str:
        return f"<{self._REASON}>"

    def save(self, path: Any) -> NoReturn:
        raise InputError(self._REASON)

    def text(self) -> NoReturn:
        raise InputError(self._REASON)


def _sorting(classes: np.ndarray) -> np.ndarray:
    try:
        return np.argsort(classes, kind="stable")
    except TypeError:  # Words beside numbers have no order, and scikit-learn's metrics refuse them.
        return np.arange(len(classes))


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
