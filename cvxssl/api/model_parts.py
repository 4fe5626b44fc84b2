"""What anybody's linear model says of itself: its weights, its classes and its columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of, named_classes
from cvxssl.errors import InputError
from cvxssl.tables.columns import Columns
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.matrices import dense

#: A LinearModel, an array, a pair (coef, intercept), or a fitted linear scikit-learn estimator.
ModelLike = Any

ORDER_IN_ARRAYS = "An array has the coefficients and then the intercept, which may be 0. Thresholds need a LinearModel."


class LinearModelHolder:
    """An estimator of ours, which predicts with a LinearModel once it is fitted."""

    _model: LinearModel


@dataclass(frozen=True, eq=False)
class ModelParts:
    """These are not yet known to give the model's scores.

    Attributes
    ----------
    coef : of the shape (n_scores, d)
    intercept : of the shape (n_scores,) or (1,)
    thresholds : empty where there are none
    classes : None where it names none
    linear : the LinearModel that it is or holds, if any
    """

    coef: np.ndarray
    intercept: np.ndarray
    thresholds: np.ndarray
    classes: list[object] | None
    columns: Columns
    linear: LinearModel | None

    @property
    def is_bare(self) -> bool:
        """Whether it is a LinearModel that is mere weights, with no classes of its own."""
        return self.linear is not None and self.classes is None


def parts_of(model: ModelLike, name: str) -> ModelParts:
    model = from_numbers(model, name)
    if isinstance(model, LinearModel):
        return _linear_parts(model, details_of(model).columns)
    names = getattr(model, "feature_names_in_", None)
    columns = Columns()
    if names is not None:
        columns = Columns(tuple(names))
    held = _held_model(model)
    if held is not None:
        return _linear_parts(held, columns)
    if not (hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise InputError(
            f"{name} must be a LinearModel, an array or a fitted linear scikit-learn estimator, but this "
            f"{type(model).__name__} has no coef_ and intercept_. Of a search, pass best_estimator_. Of a pipeline, "
            "pass the last step, and give the problem the rows as the other steps transform them."
        )
    classes = getattr(model, "classes_", None)
    if classes is not None:
        classes = np.asarray(classes).tolist()
    weights = _as_arrays(dense(model.coef_), model.intercept_, getattr(model, "thresholds_", None))
    return ModelParts(*weights, classes, columns, None)


def from_numbers(model: ModelLike, name: str) -> ModelLike:
    """Plain numbers as a LinearModel: (coef, intercept), or a row for each score with its intercept last."""
    if not isinstance(model, np.ndarray | list | tuple):
        return model
    if not isinstance(model, np.ndarray) and len(model) == 2:
        coef = as_floats(model[0], name)
        intercept = as_floats(model[1], name).squeeze()
        if intercept.ndim < coef.ndim:
            is_column = coef.shape[1:] == (1,) and intercept.size == 1
            if is_column:
                coef = coef.T
            return LinearModel(coef, intercept)
    table = np.atleast_2d(as_floats(model, name).squeeze())
    if table.ndim > 2 or table.shape[1] < 2:
        raise InputError(f"{name} has the shape {np.shape(model)}. {ORDER_IN_ARRAYS}")
    return LinearModel(table[:, :-1], table[:, -1])


def _held_model(estimator: ModelLike) -> LinearModel | None:
    """None also where a user's subclass has scores of its own."""
    scores_as_ours = getattr(getattr(estimator, "decision_function", None), "__module__", "").startswith("cvxssl.")
    if isinstance(estimator, LinearModelHolder) and scores_as_ours and hasattr(estimator, "_model"):
        return estimator._model
    return None


def _linear_parts(model: LinearModel, columns: Columns) -> ModelParts:
    weights = _as_arrays(model.coef, model.intercept, model.thresholds)
    return ModelParts(*weights, named_classes(model), columns, model)


def _as_arrays(coef: object, intercept: object, thresholds: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if thresholds is None:
        thresholds = []
    return (
        np.atleast_2d(as_floats(coef, "coef_")),
        as_floats(intercept, "intercept_").ravel(),
        as_floats(thresholds, "thresholds"),
    )
