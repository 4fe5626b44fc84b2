"""Anybody's model as weights of a problem. The model's own scores and predictions are the test of that reading."""

import copy
from dataclasses import replace
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

import numpy as np

from cvxssl.api.linear_model import LinearModel, details_of, named_classes, positions_of, scores_of, with_details
from cvxssl.api.problem_data import ProblemData
from cvxssl.errors import InputError, collected_warnings
from cvxssl.model.surrogates import default_surrogate, get_surrogate
from cvxssl.solving.formulation import ModelWeights
from cvxssl.tables.columns import Columns
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.matrices import blocks, dense

#: In parts of 1 + their size, scores that differ by up to the first are the same model's: libsvm's sums lose that
#: many digits. Past the second, or after a conversion, a verdict allows for the difference.
_SAME_SCORE, _LAST_DIGITS = 1e-6, 1e-12
#: Rows go to the model in dense blocks of about this many cells, since not every estimator takes sparse ones.
_BLOCK_CELLS = 2**22
_ARRAY = "An array has the coefficients and then the intercept, which may be 0. Thresholds need a LinearModel."


class _Stated(NamedTuple):
    """What a model says of itself. ``linear`` is the LinearModel that it is or holds, if any."""

    coef: np.ndarray
    intercept: np.ndarray
    thresholds: np.ndarray
    classes: list[Any] | None
    columns: Columns
    linear: LinearModel | None


def read_model(
    model: Any, setup: ProblemData, name: str = "The model", *, any_class_names: bool = False
) -> ModelWeights:
    """The weights of a LinearModel, an array or a fitted linear estimator, or an error that says why not.

    With ``any_class_names``, the model may call the classes otherwise, as long as it does not reorder them.
    """
    model = _on_features(_from_numbers(model, name))
    stated, classes = stated_by(model, name), setup.classes.tolist()
    theirs = classes if stated.classes is None else stated.classes
    is_renamed = any_class_names and len(theirs) == len(classes) and set(theirs) != set(classes)
    if theirs != classes and not is_renamed:
        raise InputError(f"{name} has the classes {theirs}, but the problem has {classes}, in this order.")
    follows_rule = _follows_rule(stated, setup, name)
    columns = _places(stated, setup, name)
    w, is_converted = _weights(stated, columns, setup, name)
    notes = []
    if is_converted:
        notes.append(
            f"{name} scales the columns otherwise than the problem does. Its weights were converted to the problem's "
            "features, on which the penalty acts and the supervised fit is made, and rounded; the figures are proved "
            "for the converted floats."
        )
    if not follows_rule:
        notes.append(
            f"{name} names no classes, so it is read as {setup.surrogate.name} weights for the classes {classes}, "
            "though its own predict follows another rule."
        )
    if type(model) is LinearModel and not is_converted:  # its scores are these by definition
        return ModelWeights(w, follows_rule=follows_rule, notes=notes)
    predicted, error = _tested(model, stated, columns, setup.model(w), setup, name)
    if error and not is_converted:
        notes.append(f"{name} gives scores up to {error:.2g} from those of its weights, which the figures are about.")
    return ModelWeights(w, is_converted, error if is_converted or error else None, predicted, follows_rule, notes)


def _from_numbers(model: Any, name: str) -> Any:
    """Plain numbers as a LinearModel: (coef, intercept), or a row for each score with its intercept last."""
    if not isinstance(model, np.ndarray | list | tuple):
        return model
    if not isinstance(model, np.ndarray) and len(model) == 2:
        coef = as_floats(model[0], name)
        intercept = as_floats(model[1], name).squeeze()
        if intercept.ndim < coef.ndim:
            is_column = coef.shape[1:] == (1,) and intercept.size == 1
            return LinearModel(coef.T if is_column else coef, intercept)
    table = np.atleast_2d(as_floats(model, name).squeeze())
    if table.ndim > 2 or table.shape[1] < 2:
        raise InputError(f"{name} has the shape {np.shape(model)}. {_ARRAY}")
    return LinearModel(table[:, :-1], table[:, -1])


def _on_features(model: Any) -> Any:
    """A problem's rows are encoded already, so a model that takes raw ones must not encode them again."""
    if isinstance(model, LinearModel) and details_of(model).columns.is_encoded:
        details = details_of(model)
        return with_details(model, replace(details, columns=replace(details.columns, encoding=None)))
    return model


def stated_by(model: Any, name: str) -> _Stated:
    """The parts of a model, which are not yet known to give its scores."""
    model = _from_numbers(model, name)
    # One of our estimators holds its model, unless a subclass has other scores.
    is_ours = getattr(getattr(model, "decision_function", None), "__module__", "").startswith("cvxssl.")
    linear = model if isinstance(model, LinearModel) else getattr(model, "_model", None) if is_ours else None
    names = getattr(model, "feature_names_in_", None)
    columns = Columns(None if names is None else tuple(names))
    if isinstance(linear, LinearModel):
        coef, intercept, thresholds = linear.coef, linear.intercept, linear.thresholds
        classes = named_classes(linear)
        columns = details_of(linear).columns if linear is model else columns
    elif hasattr(model, "coef_") and hasattr(model, "intercept_"):
        coef, intercept, thresholds = dense(model.coef_), model.intercept_, getattr(model, "thresholds_", None)
        classes, linear = getattr(model, "classes_", None), None
    else:
        raise InputError(
            f"{name} must be a LinearModel, an array or a fitted linear scikit-learn estimator, but this "
            f"{type(model).__name__} has no coef_ and intercept_. Of a search, pass best_estimator_. Of a pipeline, "
            "pass the last step, and give the problem the rows as the other steps transform them."
        )
    return _Stated(
        np.atleast_2d(as_floats(coef, "coef_")),
        as_floats(intercept, "intercept_").ravel(),
        as_floats([] if thresholds is None else thresholds, "thresholds"),
        None if classes is None else np.asarray(classes).tolist(),
        columns,
        linear,
    )


def _follows_rule(stated: _Stated, setup: ProblemData, name: str) -> bool:
    """Whether a LinearModel predicts as the problem's models do. Only bare weights may differ in that."""
    if stated.linear is None:
        return True
    rule, own, classes = get_surrogate(stated.linear.surrogate), stated.linear.classes.tolist(), setup.classes.tolist()
    if rule.predict is setup.surrogate.predict:
        return own == classes or set(own) != set(classes)
    if stated.classes is not None or rule.name != default_surrogate(len(stated.coef), bool(len(stated.thresholds))):
        raise InputError(
            f"{name} is a {rule.name} model, whose scores mean something else under {setup.surrogate.name}."
        )
    return False


def _places(stated: _Stated, setup: ProblemData, name: str) -> np.ndarray:
    """The problem's column for each of the model's: by name where both have names, else by position."""
    layout, row_costs, ours, theirs = setup.game.layout, setup.game.row_costs, setup.columns.names, stated.columns.names
    places = np.arange(layout.n_features)
    if ours and theirs and ours != theirs:
        place = {column: k for k, column in enumerate(ours)}
        if missing := [column for column in theirs if column not in place]:
            raise InputError(f"{name} has the column(s) {', '.join(map(repr, missing[:12]))}, which the problem lacks.")
        if len(place) < len(ours) or len(set(theirs)) < len(theirs):
            raise InputError(f"{name} cannot be matched to the problem's columns, since a name occurs twice.")
        places = np.array([place[column] for column in theirs])
    wanted = (row_costs.n_scores, len(places))
    if stated.coef.shape != wanted or len(stated.thresholds) != row_costs.n_thresholds:
        is_bare = stated.linear is not None and stated.classes is None
        found, needed = (shape[1:] if shape[0] == 1 else shape for shape in (stated.coef.shape, wanted))
        raise InputError(
            f"{name} has coefficients of the shape {found} and {len(stated.thresholds)} threshold(s), but the "
            f"problem needs {needed} and {row_costs.n_thresholds}." + f" {_ARRAY}" * is_bare
        )
    if len(stated.intercept) not in (1, row_costs.n_scores):
        raise InputError(f"{name} has {len(stated.intercept)} intercepts for {row_costs.n_scores} score(s).")
    return places


def _scaling(columns: Columns, width: int) -> np.ndarray:
    """The centres and the scales."""
    center, scale = columns.center, columns.scale
    return np.array([np.zeros(width) if center is None else center, np.ones(width) if scale is None else scale])


def _weights(stated: _Stated, places: np.ndarray, setup: ProblemData, name: str) -> tuple[np.ndarray, bool]:
    """The problem's vector of weights, and whether it took a conversion."""
    layout, (n_scores, width) = setup.game.layout, stated.coef.shape
    coef, intercept, thresholds = stated.coef, np.broadcast_to(stated.intercept, n_scores), stated.thresholds
    if len(thresholds) and intercept.any():
        raise InputError(f"{name} has an intercept, but the problem's models have none.")
    old, new = _scaling(stated.columns, width), _scaling(setup.columns, layout.n_features)[:, places]
    if is_converted := not np.array_equal(old, new):
        if setup.game.row_costs.sum_to_zero and not _sums_to_zero(coef, intercept):
            raise InputError(f"{name} must have scores that sum to zero under the {setup.surrogate.name} surrogate.")
        if len(thresholds):  # A threshold model has no intercept: its thresholds take up the shift of the scores.
            coef, shifted = _rescaled(coef, -thresholds[None], old, new)
            thresholds = -shifted[0]
        else:
            coef, shifted = _rescaled(coef, intercept[:, None], old, new)
            intercept = shifted[:, 0]
    if not layout.fit_intercept and intercept.any():
        cause = "centres the columns, which gives it an intercept" if is_converted else "has an intercept"
        raise InputError(f"{name} {cause}, but the problem's models have none.")
    placed = np.zeros((n_scores, layout.n_features))
    placed[:, places] = coef
    w = np.concatenate([placed.ravel(), intercept if layout.fit_intercept else [], thresholds])
    if not np.isfinite(w).all():
        raise InputError(f"{name} has weights that are too large to convert to the problem's units.")
    return layout.constraints.step_near(w) if is_converted else w, is_converted


def _sums_to_zero(coef: np.ndarray, intercept: np.ndarray) -> bool:
    parts = np.column_stack([coef, intercept])
    return bool((np.abs(parts.sum(0)) <= 2.0**-48 * np.abs(parts).sum(0)).all())


def _rescaled(coef: np.ndarray, offsets: np.ndarray, old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """coef·(x − old centre) / old scale + offsets, written as a function of (x − new centre) / new scale.

    The sums cancel where a column lies far from 0, so they carry 60 digits, and each result is rounded once.
    """
    exact = np.vectorize(Decimal, otypes=[object])
    (old_center, old_scale), (new_center, new_scale) = exact(old), exact(new)
    with localcontext(prec=60):
        raw = exact(coef) / old_scale
        shift = raw @ (new_center - old_center)
        return (raw * new_scale).astype(float), (exact(offsets) + shift[:, None]).astype(float)


def _tested(
    model: Any, stated: _Stated, places: np.ndarray, ours: LinearModel, setup: ProblemData, name: str
) -> tuple[np.ndarray | None, float]:
    """Refuse a reading that is not what the model does on the given rows.

    Returns its predictions, if it makes any, and the largest error of a score beyond the last digits.
    """
    game, predicted, worst = setup.game, [], 0.0
    classes = setup.classes.tolist() if stated.classes is None else stated.classes
    center, scale = _scaling(setup.columns, game.layout.n_features)[:, places]
    for span in blocks(game.n_rows, _BLOCK_CELLS // game.layout.n_features + 1):
        features = dense(game.X[span])
        scores = scores_of(ours, features)
        try:
            own_scores, own_labels = _responses(model, stated, features[:, places] * scale + center, classes)
        except Exception as cause:  # This runs the user's code.
            raise InputError(f"{name} fails on the problem's rows, with {type(cause).__name__}: {cause}") from cause
        slack = _SAME_SCORE * (1 + np.abs(scores))
        if own_scores is not None:
            if ours.thresholds is not None:  # only the distance from the thresholds counts
                own_scores = own_scores + (ours.thresholds[0] - stated.thresholds[0])
            error = np.abs((own_scores.reshape(scores.shape) if own_scores.size == scores.size else np.inf) - scores)
            # The columns as they were given come back from the features only to rounding.
            error = error - 2.0**-50 * (np.abs(center) @ np.abs(ours.coef.T[places].T / scale).T)
            if (error > slack).any():
                raise InputError(f"{name} {_OTHER_SCORES if stated.linear is None else _LOST_IN_ROUNDING}")
            worst = error[error > _LAST_DIGITS * (1 + np.abs(scores))].max(initial=worst)
        if own_labels is not None:
            predicted.append(_positions(own_labels, classes))
            if n_other := _count_unexplained(predicted[-1], ours, scores, slack):
                raise InputError(
                    f"{name} predicts by another rule than the {setup.surrogate.name} surrogate's: with its weights, "
                    f"that rule gives another label to {n_other:,} of the rows. Use the surrogate that it is made for."
                )
    return np.concatenate(predicted) if predicted else None, worst


_OTHER_SCORES = "does not give the scores X @ coef_.T + intercept_ on the problem's rows, so those are not its weights."
_LOST_IN_ROUNDING = (
    "has other scores once its weights are converted to the problem's units and rounded, as happens where a column "
    "lies very far from 0. Subtract such a column's mean from the data."
)


def _responses(
    model: Any, stated: _Stated, rows: np.ndarray, classes: list[Any]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The model's own scores and labels for these rows, as far as it gives them."""
    scorer: Any = stated.linear or model  # our estimators turn their scores into one for each class
    if getattr(scorer, "decision_function_shape", None) == "ovr":  # SVC would count votes in place of its scores
        scorer = copy.copy(scorer)
        scorer.decision_function_shape = "ovo"
    if hasattr(model, "feature_names_in_"):
        import pandas as pd

        rows = pd.DataFrame(rows, columns=model.feature_names_in_)
    with collected_warnings(), np.errstate(all="ignore"):
        scores = (
            np.asarray(scorer.decision_function(rows), dtype=float) if hasattr(scorer, "decision_function") else None
        )
        is_bare = stated.linear is not None and stated.classes is None
        predicted = np.asarray(model.predict(rows)) if hasattr(model, "predict") and not is_bare else None
    if predicted is None or stated.classes is not None or set(predicted.ravel().tolist()) <= set(classes):
        return scores, None if predicted is None else predicted.ravel()
    return predicted.astype(float) if scores is None else scores, None  # a regressor predicts its scores


def _positions(labels: np.ndarray, classes: list[Any]) -> np.ndarray:
    place = {label: k for k, label in enumerate(classes)}
    return np.array([place.get(label, -1) for label in labels.tolist()])


def _count_unexplained(predicted: np.ndarray, ours: LinearModel, scores: np.ndarray, slack: np.ndarray) -> int:
    """The rows on which the prediction is not ours, nor would be if a score were off by its rounding."""
    rows = np.flatnonzero(predicted != positions_of(ours, scores))
    n_scores = len(np.atleast_2d(ours.coef))
    for signs in (np.ones(n_scores), *(2 * np.eye(n_scores) - 1)):
        for step in (signs, -signs):
            rows = rows[predicted[rows] != positions_of(ours, scores[rows] + step * slack[rows])]
    return len(rows)
