"""The plane of two features: the rows, the adversary's labels and the decision boundaries."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from cvxssl.api.problem import Problem
from cvxssl.errors import InputError
from cvxssl.plots._axes import Axes, axes, literal, pyplot
from cvxssl.plots._classifiers import Predict
from cvxssl.plots._colors import BLUE, BROWN, GREEN, GREY, INK, PURPLE, RED
from cvxssl.plots._edges import edges, grid_points
from cvxssl.plots._finish import finish
from cvxssl.plots._scenes import Boundary, Scene, classifier_scene, problem_scene

#: Predictions are compared on a grid of this many points a side.
_SIDE = 300
_MODEL_COLORS = [RED, PURPLE, GREEN, BROWN, BLUE]
_MODEL_DASHES = ["solid", "dashdot", "dotted"]
_CALLS = "Call boundaries(problem, model=classifier), or boundaries(classifier, X, y)."


def boundaries(problem: object, X: object = None, y: object = None, ax: Axes = None, *, model: object = None) -> Axes:
    """Draw rows of two features and decision boundaries, and return the axes.

    ``boundaries(problem, ax)`` draws the baseline and w_semi. Each unlabeled row has the colour of the adversary's
    label, which is not a prediction; a row that is split between labels has a blend. A linear ``model`` takes the
    place of w_semi, and the labels are those that hurt it most. A pipeline or another fitted classifier may take that
    place too, or a dict of them by name; the problem's adversary cannot judge those, so the unlabeled rows are grey.

    ``boundaries(classifier, X, y, ax)`` draws a fitted classifier, such as a pipeline, over rows and labels as its
    ``fit`` takes them. If it ends in a pessimistic fit, the supervised fit on the same features is drawn too. Of a
    dict of classifiers by name, just those are drawn.

    Examples
    --------
    >>> problem = cvxssl.Problem([[-1, 0], [1, 1]], ["a", "b"], [[-3, 1], [4, 0]], penalty=cvxssl.L2(1))
    >>> ax = cvxssl.plots.boundaries(problem)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['class a', 'class b', 'unlabeled, coloured by the adversary', 'semi-supervised fit', 'supervised fit']
    """
    if isinstance(problem, Problem):
        ax = _axes_after_problem(X, y, ax)
        scene = problem_scene(problem, model)
    else:
        is_classifier = hasattr(problem, "predict") or isinstance(problem, Mapping)
        if not is_classifier or X is None or model is not None:
            raise InputError(f"boundaries draws a cvxssl.Problem, or a fitted classifier over rows. {_CALLS}")
        scene = classifier_scene(problem, X, y)
    is_new = ax is None
    ax = axes(ax)

    _draw_rows(ax, scene)
    for boundary, color, dashes in zip(scene.models, cycle(_MODEL_COLORS), cycle(_MODEL_DASHES)):
        _draw_boundary(ax, boundary, color, dashes)
    if scene.baseline is not None:
        _draw_boundary(ax, scene.baseline, INK, "dashed")
    xlabel, ylabel = scene.feature_names or ("Feature 1", "Feature 2")
    return finish(ax, literal(xlabel), literal(ylabel), is_new=is_new)


def _axes_after_problem(X: object, y: object, ax: Axes) -> Axes:
    """In ``boundaries(problem, ax)``, the axes stand in the place of X."""
    if X is None and y is None:
        return ax
    if y is None and ax is None and isinstance(X, pyplot().Axes):
        return X
    raise InputError(f"A Problem has its own rows, so only one matplotlib Axes may follow it. {_CALLS}")


def _class_colors(n_classes: int) -> np.ndarray:
    """(K, 3), as red, green and blue."""
    colormap = pyplot().colormaps["tab10"]
    if n_classes > colormap.N:
        colormap = pyplot().colormaps["turbo"].resampled(n_classes)
    return colormap(range(n_classes))[:, :3]


def _draw_rows(ax: Axes, scene: Scene) -> None:
    colors = _class_colors(len(scene.classes))
    is_labeled = scene.codes >= 0
    if is_labeled.any():
        size = np.clip(1500 / is_labeled.sum(), 16, 55)  # Many rows get smaller marks, which hide less of each other.
        for k, label in enumerate(scene.classes):
            rows = scene.rows[scene.codes == k]
            name = literal(f"class {label}")
            ax.scatter(*rows.T, color=colors[k], label=name, marker="s", s=size, edgecolors=INK, zorder=4)
    if not is_labeled.all():
        blend: np.ndarray | str = GREY
        name = "unlabeled"
        if scene.q is not None:
            blend = (scene.q @ colors).clip(0, 1)
            name = "unlabeled, coloured by the adversary"
        ax.scatter(*scene.rows[~is_labeled].T, color=blend, s=18, alpha=0.8, linewidths=0)
        ax.scatter([], [], color=GREY, s=18, linewidths=0, label=name)
    ax.margins(0.08)


def _draw_boundary(ax: Axes, boundary: Boundary, color: str, dashes: str) -> None:
    from matplotlib.collections import LineCollection

    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    lines = _borders(boundary.predict, low, high)
    name = boundary.name
    if not lines:
        name += " (no boundary in view)"
    collection = LineCollection(lines, label=name, color=color, linestyle=dashes, linewidth=1.8, zorder=3)
    ax.add_collection(collection, autolim=False)


def _borders(predict: Predict, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """The lines in this window where the prediction changes. That between two classes is found with the earlier one."""
    predicted = predict(grid_points(low, high, _SIDE)).reshape(_SIDE, _SIDE)
    cell = (high - low) / (_SIDE - 1)
    seen = list(dict.fromkeys(predicted.ravel().tolist()))

    def around(k: int) -> list[np.ndarray]:
        region = np.ma.array(predicted == seen[k], mask=np.isin(predicted, seen[:k]))
        return edges(region, lambda points: predict(points) == seen[k], low, cell)

    return [line for k in range(len(seen) - 1) for line in around(k)]
