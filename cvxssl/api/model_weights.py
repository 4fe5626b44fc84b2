"""Anybody's model as the weights of a problem. ``model_responses`` then tests them against what the model does."""

from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of, with_details
from cvxssl.api.model_parts import ORDER_IN_ARRAYS, ModelLike, ModelParts, from_numbers, parts_of
from cvxssl.api.model_responses import Scaling, compare_responses
from cvxssl.api.problem_data import ProblemData
from cvxssl.errors import InputError
from cvxssl.model.surrogates import default_surrogate, get_surrogate
from cvxssl.solving.formulation import ModelWeights

_MOST_COLUMNS_NAMED = 12
#: Weights sum to zero if their sum is at most this part of the sum of their sizes.
_SUM_ROUNDING = 2.0**-48
#: The sums of a conversion cancel where a column lies far from 0, so they carry this many digits.
_CONVERSION_DIGITS = 60


def read_model(
    model: ModelLike, data: ProblemData, name: str = "The model", *, any_class_names: bool = False
) -> ModelWeights:
    """The weights of a LinearModel, an array or a fitted linear estimator, or an error that says why not.

    With ``any_class_names``, the model may call the classes otherwise, as long as it does not reorder them.
    """
    model = _without_encoding(from_numbers(model, name))
    parts = parts_of(model, name)
    _require_classes(parts, data, name, any_class_names)
    follows_rule = _follows_rule(parts, data, name)
    places = _column_places(parts, data, name)
    _require_shapes(parts, data, len(places), name)
    w, is_converted = _weight_vector(parts, places, data, name)

    notes = []
    if is_converted:
        notes.append(
            f"{name} scales the columns otherwise than the problem does. Its weights were converted to the problem's "
            "features, on which the penalty acts and the supervised fit is made, and rounded; the figures are proved "
            "for the converted floats."
        )
    if not follows_rule:
        notes.append(
            f"{name} names no classes, so it is read as {data.surrogate.name} weights for the classes "
            f"{data.classes.tolist()}, though its own predict follows another rule."
        )
    if type(model) is LinearModel and not is_converted:  # Its scores are those of w by definition.
        return ModelWeights(w, follows_rule=follows_rule, notes=notes)

    predicted, error = compare_responses(model, parts, places, data.model(w), data, name)
    if error and not is_converted:
        notes.append(f"{name} gives scores up to {error:.2g} from those of its weights, which the figures are about.")
    score_error = error if is_converted or error else None
    return ModelWeights(w, is_converted, score_error, predicted, follows_rule, notes)


def _without_encoding(model: ModelLike) -> ModelLike:
    """A problem's rows are encoded already, so a model that takes raw ones must not encode them again."""
    if not isinstance(model, LinearModel):
        return model
    details = details_of(model)
    if not details.columns.is_encoded:
        return model
    columns = replace(details.columns, encoding=None)
    return with_details(model, replace(details, columns=columns))


def _require_classes(parts: ModelParts, data: ProblemData, name: str, any_class_names: bool) -> None:
    ours = data.classes.tolist()
    theirs = parts.classes
    if theirs is None or theirs == ours:
        return
    is_renamed = len(theirs) == len(ours) and set(theirs) != set(ours)
    if not (any_class_names and is_renamed):
        raise InputError(f"{name} has the classes {theirs}, but the problem has {ours}, in this order.")


def _follows_rule(parts: ModelParts, data: ProblemData, name: str) -> bool:
    """Whether a LinearModel predicts as the problem's models do. Only bare weights may differ in that."""
    if parts.linear is None:
        return True
    rule = get_surrogate(parts.linear.surrogate)
    if rule.predict is data.surrogate.predict:
        theirs = parts.linear.classes.tolist()
        ours = data.classes.tolist()
        is_reordered = theirs != ours and set(theirs) == set(ours)
        return not is_reordered
    has_default_rule = rule.name == default_surrogate(len(parts.coef), len(parts.thresholds) > 0)
    if not (parts.is_bare and has_default_rule):
        raise InputError(
            f"{name} is a {rule.name} model, whose scores mean something else under {data.surrogate.name}."
        )
    return False


def _column_places(parts: ModelParts, data: ProblemData, name: str) -> np.ndarray:
    """The problem's column for each of the model's: by name where both have names, else by position."""
    ours = data.columns.names
    theirs = parts.columns.names
    if not ours or not theirs or ours == theirs:
        return np.arange(data.game.layout.n_features)
    place = {column: k for k, column in enumerate(ours)}
    missing = [column for column in theirs if column not in place]
    if missing:
        named = ", ".join(map(repr, missing[:_MOST_COLUMNS_NAMED]))
        raise InputError(f"{name} has the column(s) {named}, which the problem lacks.")
    if len(place) < len(ours) or len(set(theirs)) < len(theirs):
        raise InputError(f"{name} cannot be matched to the problem's columns, since a name occurs twice.")
    return np.array([place[column] for column in theirs])


def _require_shapes(parts: ModelParts, data: ProblemData, n_columns: int, name: str) -> None:
    n_scores = data.game.row_costs.n_scores
    n_thresholds = data.game.row_costs.n_thresholds
    if parts.coef.shape != (n_scores, n_columns) or len(parts.thresholds) != n_thresholds:
        message = (
            f"{name} has coefficients of the shape {_as_users_see(parts.coef.shape)} and {len(parts.thresholds)} "
            f"threshold(s), but the problem needs {_as_users_see((n_scores, n_columns))} and {n_thresholds}."
        )
        if parts.is_bare:
            message += f" {ORDER_IN_ARRAYS}"
        raise InputError(message)
    if len(parts.intercept) not in (1, n_scores):
        raise InputError(f"{name} has {len(parts.intercept)} intercepts for {n_scores} score(s).")


def _as_users_see(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The coefficients of one score are a vector."""
    if shape[0] == 1:
        return shape[1:]
    return shape


def _weight_vector(parts: ModelParts, places: np.ndarray, data: ProblemData, name: str) -> tuple[np.ndarray, bool]:
    """The problem's vector of weights, and whether it took a conversion from another scaling."""
    layout = data.game.layout
    n_scores, n_columns = parts.coef.shape
    parts = replace(parts, intercept=np.broadcast_to(parts.intercept, n_scores))
    if len(parts.thresholds) and parts.intercept.any():
        raise InputError(f"{name} has an intercept, but the problem's models have none.")

    theirs = Scaling.of(parts.columns, n_columns)
    ours = Scaling.of(data.columns, layout.n_features).at(places)
    is_converted = not np.array_equal(theirs, ours)
    if is_converted:
        if data.game.row_costs.sum_to_zero and not _sums_to_zero(parts):
            raise InputError(f"{name} must have scores that sum to zero under the {data.surrogate.name} surrogate.")
        parts = _converted(parts, theirs, ours)

    coef = np.zeros((n_scores, layout.n_features))
    coef[:, places] = parts.coef
    if layout.fit_intercept:
        w = np.concatenate([coef.ravel(), parts.intercept, parts.thresholds])
    elif parts.intercept.any():
        cause = "centres the columns, which gives it an intercept" if is_converted else "has an intercept"
        raise InputError(f"{name} {cause}, but the problem's models have none.")
    else:
        w = np.concatenate([coef.ravel(), parts.thresholds])
    if not np.isfinite(w).all():
        raise InputError(f"{name} has weights that are too large to convert to the problem's units.")
    if is_converted:
        w = layout.constraints.step_near(w)  # Rounding may have broken the surrogate's constraints.
    return w, is_converted


def _sums_to_zero(parts: ModelParts) -> bool:
    weights = np.column_stack([parts.coef, parts.intercept])
    return bool((np.abs(weights.sum(0)) <= _SUM_ROUNDING * np.abs(weights).sum(0)).all())


def _converted(parts: ModelParts, old: Scaling, new: Scaling) -> ModelParts:
    """The same scores as a function of z = (x − new.center) / new.scale. Each result is rounded once.

    With raw = coef / old.scale and shift = raw·(new.center − old.center),

        coef·(x − old.center) / old.scale = (raw·new.scale)·z + shift.
    """
    exact = np.vectorize(Decimal, otypes=[object])
    with localcontext(prec=_CONVERSION_DIGITS):
        raw = exact(parts.coef) / exact(old.scale)
        shift = raw @ (exact(new.center) - exact(old.center))
        coef = (raw * exact(new.scale)).astype(float)
        if len(parts.thresholds):  # Such a model has no intercept, so its thresholds move instead.
            negated = exact(-parts.thresholds) + shift
            return replace(parts, coef=coef, thresholds=-negated.astype(float))
        intercept = exact(parts.intercept) + shift
        return replace(parts, coef=coef, intercept=intercept.astype(float))
