"""From a file of weights and a data file to a problem, and a model with the scaling that the file states."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxssl.api.linear_model import LinearModel, positions_of, with_details
from cvxssl.api.model_file import ModelDetails
from cvxssl.learn.task import Task
from cvxssl.model.surrogates import SURROGATES
from cvxssl.referee.audit.reading import read_weights
from cvxssl.referee.audit.settings import are_label_codes, task_for
from cvxssl.referee.audit.weights import WeightsFile
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.dataset import Dataset
from cvxssl.tables.files.labels import Label, as_typed, find_class
from cvxssl.tables.messages import listed


@dataclass(frozen=True)
class AuditCase:
    """``notes`` tell how the file was understood, wherever it left room for doubt."""

    task: Task
    model: LinearModel
    notes: list[str]


def read_case(path: str, given: dict[str, Any], units: str | None, intercept_place: str | None) -> AuditCase:
    """``given`` has the settings that the user set. ``units`` and ``intercept_place`` are --units and --intercept."""
    weights = read_weights(path)
    task = task_for(weights, given, units)
    model, notes = model_of(weights, task.data, task.objective["surrogate"], units, intercept_place)
    return AuditCase(task, model, notes)


def model_of(
    weights: WeightsFile, data: Dataset, surrogate: str, units: str | None, intercept_place: str | None
) -> tuple[LinearModel, list[str]]:
    """The model for the columns and classes of these data, and how the file was understood."""
    columns = data.columns
    classes = data.labels.classes.tolist()
    n_scores, n_thresholds = SURROGATES[surrogate].shape(len(classes))
    _check_thresholds(weights, n_thresholds, surrogate)
    _check_rule(weights, surrogate)
    coef, intercept, order = weights.matched(columns, (n_scores, data.X.shape[1]), intercept_place)
    scaling = replace(_scaling(weights, columns, units, order), names=None, encoding=None)
    model = LinearModel(coef, intercept, thresholds=weights.thresholds, classes=classes, surrogate=surrogate)
    model = with_details(model, ModelDetails(scaling))
    return model, _check_classes(weights, model, classes)


def _check_thresholds(weights: WeightsFile, wanted: int, surrogate: str) -> None:
    found = 0 if weights.thresholds is None else len(weights.thresholds)
    if found == wanted:
        return
    hint = "Is --surrogate right?" if found else 'Give them as JSON with "coef" and "thresholds".'
    raise weights.error(f"it has {found} threshold(s), but the {surrogate} surrogate needs {wanted}. {hint}")


def _check_rule(weights: WeightsFile, surrogate: str) -> None:
    """Under another rule of prediction, the same numbers are another classifier."""
    theirs = SURROGATES.get(weights.stated.get("surrogate") or surrogate)
    if theirs is not None and theirs.predict is not SURROGATES[surrogate].predict:
        raise weights.error(f"its {theirs.name} scores mean something else under {surrogate}. Leave out --surrogate.")


def _check_classes(weights: WeightsFile, model: LinearModel, ours: list[Label]) -> list[str]:
    """Refuse weights whose scores stand for other classes. Where the file names none, say which were assumed."""
    theirs = _named_classes(weights, ours)
    if theirs is not None:
        found = [find_class(as_typed(label), ours) for label in theirs]
        if found == ours:
            return []
        is_recoded = len(theirs) == len(ours) and are_label_codes(theirs)
        if not is_recoded or any(label not in (None, own) for label, own in zip(found, ours, strict=True)):
            raise weights.error(
                f"its classes are {listed(theirs)}, but the problem's are {listed(ours)}, in this order. Use --classes."
            )
    meaning = f"they are in the order {listed(ours, 32)}"
    if len(ours) == 2 and model.coef.ndim == 1 and not SURROGATES[model.surrogate].is_ordinal:
        positive = ours[positions_of(model, np.ones(1))[0]]
        meaning = f"a positive score means {positive!r}"
    return [f"The file does not name these classes, so {meaning}. --classes sets their order."]


def _named_classes(weights: WeightsFile, ours: list[Label]) -> list[Label] | None:
    """Those that the file lists, or else the headings of its scores if each is a class of the data."""
    stated = weights.stated.get("classes")
    if stated is not None:
        return stated
    headings = weights.stated.get("scores", [])
    if len(headings) == len(ours) and all(find_class(heading, ours) is not None for heading in headings):
        return list(headings)
    return None


def _scaling(weights: WeightsFile, columns: Columns, units: str | None, order: list[int]) -> Columns:
    """The scaling of the features that the weights multiply, in the data's order. It is never guessed."""
    if weights.scaling is not None:
        _check_stated_scaling(weights, weights.scaling, columns, units)
        # A model from Python stores no scaling, though its rows may have been standardised by hand.
        if units != "standardized":
            return _reordered(weights.scaling, order)
    if units == "standardized":
        if columns.scale is None:
            raise weights.error(
                "with --no-standardize no feature is standardised, so leave out one of the two options."
            )
        return columns
    if columns.scale is not None and units is None:
        raise weights.error(
            "it does not say which units its weights are in. Pass --units raw if they multiply the columns as they "
            "are, or --units standardized if they multiply the columns as scaled over all rows. If your method never "
            "scaled them, --no-standardize judges it on those terms."
        )
    return Columns()


def _check_stated_scaling(weights: WeightsFile, scaling: Columns, columns: Columns, units: str | None) -> None:
    is_scaled = scaling.center is not None or scaling.scale is not None
    if units is not None and is_scaled:
        raise weights.error("it states its own scaling, so leave out --units.")
    theirs = scaling.source.get("index_base")
    ours = columns.source.get("index_base")
    if None not in (theirs, ours) and theirs != ours:
        raise weights.error(f"its features are numbered from {theirs}, but the data's from {ours}.")


def _reordered(scaling: Columns, order: list[int]) -> Columns:
    if scaling.center is not None:
        scaling = replace(scaling, center=scaling.center[order])
    if scaling.scale is not None:
        scaling = replace(scaling, scale=scaling.scale[order])
    return scaling
