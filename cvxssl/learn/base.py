"""What our scikit-learn classifiers share: reading partly labeled rows, and predicting with a linear model."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cvxssl.api.linear_model import LinearModel, details_of, positions_of, predicted_positions, scores_of
from cvxssl.api.model_parts import LinearModelHolder
from cvxssl.api.problem import Problem, annotate
from cvxssl.errors import InputError
from cvxssl.learn.labels import label_codes, read_labels
from cvxssl.model.responses import class_scores, reordered_scores
from cvxssl.tables.codes import as_pandas
from cvxssl.tables.columns import Columns
from cvxssl.tables.inputs import TableLike, column_names, require_numeric_columns
from cvxssl.tables.labels import Labels, without_markers
from cvxssl.utils.arguments import as_weights
from cvxssl.utils.matrices import Matrix


@dataclass(frozen=True, eq=False)
class FitRows:
    """The checked arguments of ``fit``. ``table`` is X as it was passed, and ``X`` its floats."""

    table: TableLike
    X: Matrix
    labels: Labels
    weights: np.ndarray

    def problem(self, knowledge: object = (), **settings: Any) -> Problem:
        """The problem on these rows, in which knowledge counts rows within X. ``settings`` go to ``Problem``."""
        labeled = np.flatnonzero(~self.labels.unlabeled)
        unlabeled = np.flatnonzero(self.labels.unlabeled)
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

    def _rows(self, X: TableLike, y: object, sample_weight: object = None, **rule: Any) -> FitRows:
        """``rule`` holds the keywords of ``read_labels``."""
        X = as_pandas(X)
        require_numeric_columns(X, "X")  # scikit-learn takes dates for numbers, and names no column.
        with _as_input_errors():
            features = check_array(X, estimator=self, input_name="X", accept_sparse="csr", dtype=np.float64)
        labels = read_labels(y, **rule)
        n_rows = features.shape[0]
        if n_rows != len(labels.codes):
            raise InputError(
                f"X has {n_rows} rows, but y has {len(labels.codes)} entries. Unlabeled rows need one too."
            )
        return FitRows(X, features, labels, _weights(sample_weight, n_rows))

    def _keep(self, rows: FitRows, model: LinearModel) -> None:
        validate_data(self, rows.table, skip_check_array=True)
        labels = rows.labels
        self._model = model
        self._marker = labels.marker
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

    def _scores(self, X: TableLike) -> np.ndarray:
        """The model's own, in the stated order of the classes."""
        check_is_fitted(self)
        X = as_pandas(X)
        if column_names(X) == details_of(self._model).columns.names:  # Otherwise the names are what is wrong.
            require_numeric_columns(X, "X")
        with _as_input_errors():
            features = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return scores_of(self._model, features)

    def decision_function(self, X: TableLike) -> np.ndarray:
        """A score for each of ``classes_``, (n, K), whose largest is the prediction.

        For two classes it has the shape (n,), and is positive for the second.
        """
        scores = self._scores(X)
        by_class = class_scores(self._model, scores)[:, self._order]
        # A tie goes to the earlier class in the stated order, so the predicted one wins it by the last digit.
        predicted = np.argsort(self._order)[positions_of(self._model, scores)]
        tied = np.flatnonzero(by_class.argmax(1) != predicted)
        by_class[tied, predicted[tied]] = np.nextafter(by_class[tied].max(1), np.inf)
        if len(self.classes_) == 2:
            return by_class[:, 1] - by_class[:, 0]
        return by_class

    def predict(self, X: TableLike) -> np.ndarray:
        """The label of each row. A tie goes to the earlier class."""
        scores = self._scores(X)
        return self._stated_classes[positions_of(self._model, scores)]

    def score(self, X: TableLike, y: object, sample_weight: object = None) -> float:
        """The accuracy on the labeled rows. Unlabeled ones, marked as in ``fit``, are left out."""
        scores = self._scores(X)
        classes = self._stated_classes.tolist()
        codes = without_markers(label_codes(y), self._marker, classes).among(classes)
        if len(codes) != len(scores):
            raise InputError(f"X has {len(scores)} rows, but y has {len(codes)} entries.")
        weights = _weights(sample_weight, len(codes))
        weights[codes < 0] = 0
        if not weights.any():
            raise InputError("There is no labeled row to score. In cross-validation, pass cv=cvxssl.LabeledKFold().")
        return float(np.average(positions_of(self._model, scores) == codes, weights=weights))

    def __sklearn_tags__(self) -> Tags:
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

    def save(self, path: object) -> NoReturn:
        raise InputError(self._REASON)

    def text(self) -> NoReturn:
        raise InputError(self._REASON)


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def _sorting(classes: np.ndarray) -> np.ndarray:
    try:
        return np.argsort(classes, kind="stable")
    except TypeError:  # Words beside numbers have no order, and scikit-learn's metrics refuse them.
        return np.arange(len(classes))


def as_classifier(estimator: Any) -> BaseEstimator:
    """An unfitted copy of anybody's classifier."""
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


def takes_marker_for_class(fitted: BaseEstimator, X: Matrix) -> bool:
    """After a fit to X with −1 for the unlabeled rows. scikit-learn has no tag that tells a supervised classifier."""
    if hasattr(fitted, "classes_"):
        return -1 in list(fitted.classes_)
    return hasattr(fitted, "predict") and -1 in list(fitted.predict(X.copy()))


def _weights(weights: object, n_rows: int) -> np.ndarray:
    if hasattr(weights, "__array__"):  # Some such objects allow no other function of NumPy's.
        weights = np.asarray(weights)
    return as_weights(weights, n_rows, "sample_weight")
