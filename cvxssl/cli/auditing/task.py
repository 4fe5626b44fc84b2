"""From a file of weights and a data file to a problem, and a model with the scaling that the file states."""

from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxssl.cli.auditing.weights import Weights, read_weights
from cvxssl.cli.files.labels import find_class
from cvxssl.cli.files.source import listed, warn
from cvxssl.cli.reading import read_task
from cvxssl.cli.task import Task
from cvxssl.linear_model import LinearModel
from cvxssl.model.surrogates import SURROGATES
from cvxssl.tables.columns import Columns


@dataclass(frozen=True)
class Case:
    """``notes`` tell how the file was understood, wherever it left room for doubt."""

    task: Task
    model: LinearModel
    notes: list[str]


def read_case(options: Namespace) -> Case:
    weights = read_weights(options.weights)
    task = read_task(_with_defaults(options, weights))
    setup, columns = task.problem._setup, task.columns
    layout = setup.game.layout
    shape, n_thresholds = (layout.template.n_scores, layout.n_features), layout.template.n_thresholds
    _check_thresholds(weights, n_thresholds, setup.surrogate.name)
    _check_rule(weights, setup.surrogate.name)
    coef, intercept, order = weights.matched(columns.names, shape, options.intercept)
    _warn_of_settings(weights, task)
    scaling = _scaling(weights, columns, options.units, order)
    rule: dict[str, Any] = {"classes": task.classes, "surrogate": setup.surrogate.name}
    model = LinearModel(coef, intercept, thresholds=weights.thresholds, **rule, _columns=replace(scaling, names=None))
    return Case(task, model, _check_classes(weights, model, task.classes))


def _has_stand_ins(classes: list[Any]) -> bool:
    """Programs recode labels as these, so they need not be the data's own."""
    return classes in ([-1, 1], list(range(len(classes))))


def _with_defaults(options: Namespace, weights: Weights) -> Namespace:
    """The options, with what the file says for those that were left out."""
    stated, classes = weights.stated, weights.stated.get("classes")
    defaults = {"surrogate": stated.get("surrogate"), "label": stated.get("label_column")}
    defaults["classes"] = None if classes is None or _has_stand_ins(classes) else [str(label) for label in classes]
    return Namespace(**vars(options) | {key: value for key, value in defaults.items() if getattr(options, key) is None})


def _check_thresholds(weights: Weights, wanted: int, surrogate: str) -> None:
    found = 0 if weights.thresholds is None else len(weights.thresholds)
    if found != wanted:
        hint = ' Give them as JSON with "coef" and "thresholds".' if not found else " Is --surrogate right?"
        raise weights.error(f"it has {found} threshold(s), but the {surrogate} surrogate needs {wanted}.{hint}")


def _check_rule(weights: Weights, surrogate: str) -> None:
    """Under another rule of prediction, the same numbers are another classifier."""
    theirs = SURROGATES.get(weights.stated.get("surrogate", surrogate))
    if theirs is not None and theirs.predict is not SURROGATES[surrogate].predict:
        raise weights.error(f"its {theirs.name} scores mean something else under {surrogate}. Leave out --surrogate.")


def _check_classes(weights: Weights, model: LinearModel, ours: list[Any]) -> list[str]:
    """Refuse weights whose scores stand for other classes. Where the file names none, say which were assumed."""
    theirs = weights.stated.get("classes")
    # The headings of a table's scores may name the classes, or be anything else.
    if theirs is None and len(headings := weights.stated.get("scores", [])) == len(ours):
        theirs = headings if all(find_class(heading, ours) is not None for heading in headings) else None
    found = [find_class(str(label), ours) for label in theirs or []]
    if found == ours:
        return []
    if theirs is not None and (
        len(theirs) != len(ours)
        or not _has_stand_ins(theirs)
        or any(label not in (None, own) for label, own in zip(found, ours, strict=True))
    ):
        raise weights.error(
            f"its classes are {listed(theirs)}, but the problem's are {listed(ours)}, in this order. Use --classes."
        )
    meaning = f"they are in the order {listed(ours, 32)}"
    if len(ours) == 2 and model.coef.ndim == 1 and not SURROGATES[model.surrogate].is_ordinal:
        meaning = f"a positive score means {ours[model._positions(np.ones(1))[0]]!r}"
    return [f"The file does not name these classes, so {meaning}. --classes sets their order."]


def _warn_of_settings(weights: Weights, task: Task) -> None:
    for key, ours in task.settings.items():
        if key != "surrogate" and (theirs := weights.stated.get(key, ours)) != ours:
            flag = f"--{key.replace('_', '-')}"
            warn(f"{weights.file} was fitted with {flag} {theirs!r}, but is judged with {flag} {ours!r}.")


def _scaling(weights: Weights, columns: Columns, units: str | None, order: list[int]) -> Columns:
    """The scaling of the features that the weights multiply, in the data's order. It is never guessed."""
    if (scaling := weights.scaling) is not None:
        is_scaled = scaling.center is not None or scaling.scale is not None
        if units is not None and is_scaled:
            raise weights.error("it states its own scaling, so leave out --units.")
        theirs, ours = scaling.source.get("index_base"), columns.source.get("index_base")
        if None not in (theirs, ours) and theirs != ours:
            raise weights.error(f"its features are numbered from {theirs}, but the data's from {ours}.")
        center, scale = (None if part is None else part[order] for part in (scaling.center, scaling.scale))
        # A model from Python stores no scaling, though its rows may have been standardised by hand.
        if units != "standardized":
            return replace(scaling, center=center, scale=scale)
    if columns.scale is None and units == "standardized":
        raise weights.error("with --no-standardize no feature is standardised, so leave out one of the two options.")
    if columns.scale is not None and units is None:
        raise weights.error(
            "it does not say which units its weights are in. Pass --units raw if they multiply the columns as they "
            "are, or --units standardized if they multiply the columns as scaled over all rows. If your method never "
            "scaled them, --no-standardize judges it on those terms."
        )
    return columns if units == "standardized" else Columns()
