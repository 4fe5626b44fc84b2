"""The plane of two features: the rows, the adversary's labels and the decision boundaries."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.api.linear_model import LinearModel, predicted_positions
from cvxssl.api.problem import Problem, data_of
from cvxssl.errors import InputError
from cvxssl.plots._axes import Axes, axes, literal, pyplot
from cvxssl.plots._classifiers import Classifier
from cvxssl.plots._edges import edges
from cvxssl.plots._finish import finish
from cvxssl.plots._weights import BLUE, GREEN, INK, RED
from cvxssl.tables.inputs import as_matrix, column_names
from cvxssl.utils.matrices import dense

#: Predictions are compared on a grid of this many points a side.
_SIDE = 300
_CALLS = "Call boundaries(problem, model=classifier), or boundaries(classifier, X, y)."

Predict = Callable[[np.ndarray], np.ndarray]


class _Scene(NamedTuple):
    """``codes`` holds each row's place among the classes, or −1. ``q`` holds the adversary's labels, if it has any."""

    rows: np.ndarray
    codes: np.ndarray
    classes: list[Any]
    names: tuple[str, ...] | None
    models: list[tuple[str, Predict]]
    baseline: Predict | None
    q: np.ndarray | None = None
    baseline_name: str = "supervised fit"


def boundaries(problem: Any, X: Any = None, y: Any = None, ax: Axes = None, *, model: Any = None) -> Axes:
    """Draw rows of two features and decision boundaries, and return the axes.

    ``boundaries(problem, ax)`` draws the baseline and w_semi. Each unlabeled row has the colour of the adversary's
    label, which is not a prediction; a row that is split between labels has a blend. A linear ``model`` takes the
    place of w_semi, and the labels are those that hurt it most. A pipeline or another fitted classifier may take that
    place too, or a dict of them by name; the problem's adversary cannot judge those, so the unlabeled rows are grey.

    ``boundaries(classifier, X, y, ax)`` draws a fitted classifier, such as a pipeline, over rows and labels as its
    ``fit`` takes them. If it ends in a pessimistic fit, the supervised fit on the same features is drawn too. Of a
    dict of classifiers by name, just those are drawn.
    """
    if not isinstance(problem, Problem):
        if X is None or model is not None or not (hasattr(problem, "predict") or isinstance(problem, Mapping)):
            raise InputError(f"boundaries draws a cvxssl.Problem, or a fitted classifier over rows. {_CALLS}")
        scene = _of_classifiers(problem, X, y)
    elif y is None and (X is None or (ax is None and isinstance(X, pyplot().Axes))):
        scene, ax = _of_problem(problem, model), ax or X
    else:
        raise InputError(f"A Problem has its own rows, so only one matplotlib Axes may follow it. {_CALLS}")
    is_new, ax = ax is None, axes(ax)
    _draw_rows(ax, scene)
    styles = zip(cycle([RED, "#7b3fa0", GREEN, "#8a6d1d", BLUE]), cycle(["solid", "dashdot", "dotted"]))
    for (name, predict), style in zip(scene.models, styles, strict=False):
        _draw_boundary(ax, predict, name, *style)
    if scene.baseline:
        _draw_boundary(ax, scene.baseline, scene.baseline_name, INK, "dashed")
    return finish(ax, *map(literal, scene.names or ("Feature 1", "Feature 2")), is_new=is_new)


def _of_problem(problem: Problem, model: Any) -> _Scene:
    game, setup, names = data_of(problem).game, data_of(problem), data_of(problem).columns.names
    if game.layout.n_features != 2:
        raise InputError(f"The picture needs two features, and this problem has {game.layout.n_features}.")

    def linear(w: np.ndarray) -> Predict:
        fit = setup.model(w)
        return lambda points: predicted_positions(fit, points)

    models: list[tuple[str, Predict]]
    if model is None:
        solution = problem.solve()
        models, q = (
            [("semi-supervised fit", linear(admissible_weights(problem, solution.model).w))],
            solution.responsibilities,
        )
    elif isinstance(model, LinearModel) or hasattr(model, "coef_"):
        models, q = (
            [("given model", linear(admissible_weights(problem, model).w))],
            problem.audit(model).responsibilities,
        )
    else:
        models, q = [(name, Classifier(each, names).predict) for name, each in _named(model)], None
    name = (
        "baseline"
        if formulation_of(problem).engine.supplied is not None
        else "linear " * (q is None) + "supervised fit"
    )
    classes = problem.classes.tolist()
    return _Scene(
        dense(game.X), game.labels, classes, names, models, linear(formulation_of(problem).engine.baseline()), q, name
    )


def _of_classifiers(models: Any, X: Any, y: Any) -> _Scene:
    rows, named = as_matrix(X, "X"), _named(models)
    if rows.shape[1] != 2 or not rows.shape[0]:
        raise InputError(f"The picture needs raw rows of two features, and X has the shape {rows.shape}.")
    first = Classifier(named[0][1], column_names(X))
    names, codes = column_names(X) or first.names, np.full(rows.shape[0], -1) if y is None else first.codes(y)
    if len(codes) != rows.shape[0]:
        raise InputError(f"X has {rows.shape[0]} rows, but y has {len(codes)} entries. Unlabeled rows need one too.")
    lines: list[tuple[str, Predict]] = [(name, Classifier(each, names).predict) for name, each in named]
    baseline = None if isinstance(models, Mapping) else first.supervised
    lines = [("semi-supervised fit", first.predict)] if baseline else lines
    return _Scene(dense(rows), codes, first.classes, names, lines, baseline)


def _named(models: Any) -> list[tuple[str, Any]]:
    if isinstance(models, list | tuple) or (isinstance(models, Mapping) and not models):
        raise InputError('Pass several classifiers as a dict by name, such as {"curved": pipeline, "straight": other}.')
    if isinstance(models, Mapping):
        return [(literal(name), model) for name, model in models.items()]
    return [("pipeline" if hasattr(models, "steps") else "given model", models)]


def _draw_rows(ax: Axes, scene: _Scene) -> None:
    n_classes, colormaps = len(scene.classes), pyplot().colormaps
    palette = colormaps["tab10"] if n_classes <= 10 else colormaps["turbo"].resampled(n_classes)
    colors, is_labeled = palette(range(n_classes))[:, :3], scene.codes >= 0
    # Many labeled rows get smaller marks, which hide less of each other.
    style = {"marker": "s", "s": np.clip(1500 / max(is_labeled.sum(), 1), 16, 55), "edgecolors": INK, "zorder": 4}
    for k, label in enumerate(scene.classes if is_labeled.any() else ()):
        ax.scatter(*scene.rows[scene.codes == k].T, color=colors[k], label=literal(f"class {label}"), **style)
    if not is_labeled.all():
        blend = ["0.65"] if scene.q is None else (scene.q @ colors).clip(0, 1)
        ax.scatter(*scene.rows[~is_labeled].T, c=blend, s=18, alpha=0.8, linewidths=0)
        name = "unlabeled" if scene.q is None else "unlabeled, coloured by the adversary"
        ax.scatter([], [], color="0.65", s=18, linewidths=0, label=name)
    ax.margins(0.08)


def _draw_boundary(ax: Axes, predict: Predict, name: str, color: str, dashes: str) -> None:
    """The lines where the prediction changes."""
    from matplotlib.collections import LineCollection

    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _SIDE).T), axis=-1).reshape(-1, 2)
    predicted, cell = predict(grid).reshape(_SIDE, _SIDE), (high - low) / (_SIDE - 1)
    seen = list(dict.fromkeys(predicted.ravel().tolist()))

    def around(k: int) -> list[np.ndarray]:
        """Each border between two classes is drawn once, with the earlier class."""
        region = np.ma.array(predicted == seen[k], mask=np.isin(predicted, seen[:k]))
        return edges(region, lambda points: predict(points) == seen[k], low, cell)

    lines = [line for k in range(len(seen) - 1) for line in around(k)]
    name = name if lines else f"{name} (no boundary in view)"
    style: dict[str, Any] = {"color": color, "linestyle": dashes, "linewidth": 1.8, "zorder": 3}
    ax.add_collection(LineCollection(lines, label=name, **style), autolim=False)
