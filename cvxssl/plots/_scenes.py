"""What the plane of two features shows, from a problem or from fitted classifiers."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.api.linear_model import LinearModel, predicted_positions
from cvxssl.api.problem import Problem, data_of
from cvxssl.errors import InputError
from cvxssl.plots._axes import literal
from cvxssl.plots._classifiers import PlaneClassifier, Predict
from cvxssl.tables.inputs import as_matrix, column_names
from cvxssl.utils.matrices import dense


class Boundary(NamedTuple):
    """A model's name in the legend, and its predictions."""

    name: str
    predict: Predict


class Scene(NamedTuple):
    """``codes`` holds each row's place among the classes, or −1. ``q`` holds the adversary's labels, if it has any."""

    rows: np.ndarray
    codes: np.ndarray
    classes: list[object]
    feature_names: tuple[str, ...] | None
    models: list[Boundary]
    baseline: Boundary | None
    q: np.ndarray | None = None


def problem_scene(problem: Problem, model: object) -> Scene:
    """The problem's rows and baseline, with its own solution or else the given models."""
    data = data_of(problem)
    game = data.game
    if game.layout.n_features != 2:
        raise InputError(f"The picture needs two features, and this problem has {game.layout.n_features}.")

    def linear(name: str, w: np.ndarray) -> Boundary:
        return Boundary(name, partial(predicted_positions, data.model(w)))

    q = None
    baseline_name = "supervised fit"
    if model is None:
        solution = problem.solve()
        models = [linear("semi-supervised fit", admissible_weights(problem, solution.model).w)]
        q = solution.responsibilities
    elif isinstance(model, LinearModel) or hasattr(model, "coef_"):
        models = [linear("given model", admissible_weights(problem, model).w)]
        q = problem.audit(model).responsibilities
    else:
        models = _boundaries(_named(model), data.columns.names)
        baseline_name = "linear supervised fit"
    engine = formulation_of(problem).engine
    if engine.supplied is not None:
        baseline_name = "baseline"
    baseline = linear(baseline_name, engine.baseline())
    return Scene(dense(game.X), game.labels, problem.classes.tolist(), data.columns.names, models, baseline, q)


def classifier_scene(classifiers: object, X: object, y: object) -> Scene:
    """A fitted classifier, or a dict of them, over these rows. The first one's classes give the colours."""
    rows = as_matrix(X, "X")
    named = _named(classifiers)
    n_rows, n_features = rows.shape
    if n_features != 2 or not n_rows:
        raise InputError(f"The picture needs raw rows of two features, and X has the shape {rows.shape}.")
    _, first_model = named[0]
    first = PlaneClassifier(first_model, column_names(X))
    feature_names = column_names(X) or first.names
    codes = np.full(n_rows, -1)
    if y is not None:
        codes = first.codes(y)
    if len(codes) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(codes)} entries. Unlabeled rows need one too.")

    models = _boundaries(named, feature_names)
    baseline = None
    if first.has_baseline and not isinstance(classifiers, Mapping):
        models = [Boundary("semi-supervised fit", first.predict)]
        baseline = Boundary("supervised fit", first.predict_baseline)
    return Scene(dense(rows), codes, first.classes, feature_names, models, baseline)


def _named(models: object) -> list[tuple[str, object]]:
    if isinstance(models, list | tuple) or (isinstance(models, Mapping) and not models):
        raise InputError('Pass several classifiers as a dict by name, such as {"curved": pipeline, "straight": other}.')
    if isinstance(models, Mapping):
        return [(literal(name), model) for name, model in models.items()]
    if hasattr(models, "steps"):
        return [("pipeline", models)]
    return [("given model", models)]


def _boundaries(named: list[tuple[str, object]], feature_names: tuple[str, ...] | None) -> list[Boundary]:
    return [Boundary(name, PlaneClassifier(model, feature_names).predict) for name, model in named]
