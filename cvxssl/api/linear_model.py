"""A linear model. Its functions give the package's own tools what users need not see."""

import copy
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.api.model_file import ModelDetails, details_in, opened_model_file, write_model_file
from cvxssl.errors import InputError
from cvxssl.model.responses import Link, probability_link
from cvxssl.model.surrogates import default_surrogate, get_surrogate
from cvxssl.tables.codes import as_pandas, label_array
from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import encode
from cvxssl.tables.frames import cells_of
from cvxssl.tables.inputs import TableLike, as_matrix, column_names
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.matrices import Matrix
from cvxssl.utils.storage import PathLike


@dataclass(frozen=True, eq=False, init=False)
class LinearModel:
    """scores = X @ coef.T + intercept.

    Parameters
    ----------
    coef : array of the shape (d,) for one score, else (n_scores, d)
    intercept : float, or array of the shape (n_scores,)
    thresholds : array of the shape (n_classes − 1,), for ordered levels
    classes : the labels that ``predict`` returns. Default: −1 and 1 for two classes, else 0, 1, 2, ...
    surrogate : the name of the surrogate whose rule ``predict`` follows. Default: the one that the shapes suggest.

    Examples
    --------
    >>> model = cvxssl.LinearModel([2.0, -1.0], 0.5, classes=["well", "sick"])
    >>> model.decision_function([[1, 1], [0, 3]])
    array([ 1.5, -2.5])
    >>> model.predict([[1, 1], [0, 3]]).tolist()
    ['sick', 'well']
    """

    coef: np.ndarray
    intercept: Any  # a float or an array; as a union, it would make users test which
    thresholds: np.ndarray | None
    classes: np.ndarray
    surrogate: str
    _names_classes: bool = field(repr=False)
    _details: ModelDetails = field(repr=False)

    def __init__(
        self,
        coef: ArrayLike,
        intercept: ArrayLike = 0.0,
        *,
        thresholds: ArrayLike | None = None,
        classes: Iterable[object] | None = None,
        surrogate: str | None = None,
    ) -> None:
        coef = _checked_coef(coef)
        n_scores = len(np.atleast_2d(coef))
        intercept = _checked_intercept(intercept, n_scores)
        n_thresholds = 0
        if thresholds is not None:
            thresholds = _checked_thresholds(thresholds)
            n_thresholds = len(thresholds)
        names_classes = classes is not None
        if classes is None:
            classes = _default_classes(n_scores, n_thresholds)
        classes = label_array(classes)
        rule = get_surrogate(surrogate or default_surrogate(n_scores, n_thresholds > 0))
        rule.check_shape(len(classes), n_scores, n_thresholds)

        parts = {
            "coef": coef,
            "intercept": intercept,
            "thresholds": thresholds,
            "classes": classes,
            "surrogate": rule.name,
            "_names_classes": names_classes,
            "_details": ModelDetails(),
        }
        for name, value in parts.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # A bound is proved for these very floats.
            object.__setattr__(self, name, value)

    def decision_function(self, X: TableLike) -> np.ndarray:
        """The scores of these rows: (n,) for one score, else (n, n_scores).

        A model that was fitted on the command line takes raw rows, with their categories and missing cells, and
        encodes and standardises them as the fit did. A data frame's columns are matched by name, where the model has
        names.
        """
        columns = self._details.columns
        table = _in_order(as_pandas(X), columns.raw_names)
        return scores_of_unscaled(self, _encoded(table, columns))

    def predict(self, X: TableLike) -> np.ndarray:
        """The label of each row. A tie goes to the earlier class."""
        return self.classes[positions_of(self, self.decision_function(X))]

    @property
    def predict_proba(self) -> Callable[[TableLike], np.ndarray]:
        """``predict_proba(X)`` gives the probabilities (n, K) that the scores stand for, in the order of ``classes``.

        It exists only where the loss gives probabilities. The guarantee says nothing about their calibration.
        """
        link = link_of(self)
        if link is None:
            raise AttributeError(
                "This model gives no probabilities. Use decision_function, or fit it with loss='logistic' and the "
                "default surrogate."
            )
        return lambda X: link(self, self.decision_function(X))

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with every float exact."""
        if not all(isinstance(label, str | int | float) for label in self.classes.tolist()):
            raise InputError("A model file holds only classes that are text, numbers or booleans.")
        weights = {
            "surrogate": self.surrogate,
            "classes": named_classes(self),
            "coef": self.coef,
            "intercept": self.intercept,
            "thresholds": self.thresholds,
        }
        write_model_file(path, weights, self._details)


def load_model(path: PathLike) -> LinearModel:
    """Read a model that :meth:`LinearModel.save` wrote.

    Examples
    --------
    >>> cvxssl.LinearModel([2.0, -1.0], 0.5).save("model.json")
    >>> cvxssl.load_model("model.json").coef
    array([ 2., -1.])
    """
    with opened_model_file(path) as document:
        details = details_in(document)
        if not isinstance(document["classes"], list | None):
            raise ValueError("classes must be a list.")
        model = LinearModel(
            document["coef"],
            document["intercept"],
            thresholds=document["thresholds"],
            classes=document["classes"],
            surrogate=document["surrogate"],
        )
    return with_details(model, details)


def details_of(model: LinearModel) -> ModelDetails:
    return model._details


def with_details(model: LinearModel, details: ModelDetails) -> LinearModel:
    """A copy with the same weights and classes."""
    changed = copy.copy(model)
    object.__setattr__(changed, "_details", details)
    return changed


def named_classes(model: LinearModel) -> list[Any] | None:
    """None for bare weights, whose ``classes`` are only the default."""
    if not model._names_classes:
        return None
    return model.classes.tolist()


def scores_of(model: LinearModel, features: Matrix) -> np.ndarray:
    """The scores of rows that are encoded and scaled already, as a problem's are."""
    return features @ model.coef.T + model.intercept


def scores_of_unscaled(model: LinearModel, X: Matrix) -> np.ndarray:
    """The scores of rows that are encoded, but not yet scaled."""
    n_features = model.coef.shape[-1]
    if X.shape[1] != n_features:
        raise InputError(f"X has {X.shape[1]} features, but the model has {n_features}.")
    if isinstance(X, np.ndarray):
        X = np.ascontiguousarray(X)  # The order in memory decides the order of the sums, and so their rounding.
    return scores_of(model, model._details.columns.transform(X))


def positions_of(model: LinearModel, scores: np.ndarray) -> np.ndarray:
    """The place among ``classes`` of the label that each row of scores predicts."""
    return get_surrogate(model.surrogate).predict(scores, model.thresholds, len(model.classes))


def predicted_positions(model: LinearModel, features: Matrix) -> np.ndarray:
    """The same, for rows that are encoded and scaled already."""
    return positions_of(model, scores_of(model, features))


def link_of(model: LinearModel) -> Link | None:
    """The map from its scores to probabilities, if its loss has one."""
    return probability_link(get_surrogate(model.surrogate), model._details.log_odds, len(model.classes))


def _checked_coef(given: ArrayLike) -> np.ndarray:
    coef = as_floats(given, "coef")
    if coef.ndim not in (1, 2) or not coef.size:
        raise InputError(f"coef must have the shape (features,) or (scores, features), not {coef.shape}.")
    if coef.ndim == 2 and len(coef) == 1:
        return coef.ravel()
    return coef


def _checked_intercept(given: ArrayLike, n_scores: int) -> float | np.ndarray:
    intercept = as_floats(given, "intercept")
    if intercept.shape not in ((), (n_scores,)):
        raise InputError(f"intercept has the shape {intercept.shape}, but coef gives {n_scores} score(s).")
    if n_scores == 1:
        return intercept.item()
    return np.broadcast_to(intercept, (n_scores,)).copy()


def _checked_thresholds(given: ArrayLike) -> np.ndarray:
    thresholds = as_floats(given, "thresholds")
    if thresholds.ndim != 1 or not thresholds.size:
        raise InputError(f"thresholds must be a list of numbers, not of the shape {thresholds.shape}.")
    return thresholds


def _default_classes(n_scores: int, n_thresholds: int) -> Iterable[int]:
    n_classes = max(n_scores, 2)
    if n_thresholds:
        n_classes = n_thresholds + 1
    if n_classes == 2:
        return [-1, 1]
    return range(n_classes)


def _in_order(table: TableLike, names: tuple[str, ...] | None) -> TableLike:
    """A frame's columns of these names. Where either side has no names, the table stays as it is."""
    given = column_names(table)
    if not names or not given or names == given:
        return table
    missing = [name for name in names if name not in given]
    if missing:
        raise InputError(f"X lacks the model's column(s) {', '.join(map(repr, missing))}.")
    return table[list(names)]


def _encoded(table: TableLike, columns: Columns) -> Matrix:
    encoding = columns.encoding
    if encoding is None:
        return as_matrix(table, "X", copy=False)
    if not columns.is_encoded:
        with suppress(InputError):  # The fit had only numbers, but these rows may have missing cells.
            return as_matrix(table, "X", copy=False)
    return encode(encoding, cells_of(table, encoding))
