"""The plane of two features: the rows, the adversary's labels and the decision boundaries."""

from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.linear_model import LinearModel
from cvxssl.matrices import dense
from cvxssl.plots._axes import Axes, axes, literal, pyplot
from cvxssl.plots._weights import INK, RED, feature_names
from cvxssl.problem import Problem


def boundaries(problem: Problem, ax: Axes = None, *, model: Any = None) -> Axes:
    """Draw the rows and the decision boundaries of the baseline and of w_semi, and return the axes.

    The problem must have two features. Each unlabeled row has the colour of the adversary's label, which is not a
    prediction; a row that is split between labels has a blend. With ``model``, that model takes the place of
    w_semi, and the labels are those that hurt it most.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"boundaries draws a cvxssl.Problem, not {type(problem).__name__}.")
    game, setup = problem._setup.game, problem._setup
    if game.layout.n_features != 2:
        raise InputError(f"The picture needs two features, and this problem has {game.layout.n_features}.")
    if model is None:
        solution = problem.solve()
        model, q, name = solution.model, solution.responsibilities, r"$w_\mathrm{semi}$"
    else:
        q, name = problem.audit(model).responsibilities, "the model"
    ax, rows, n = axes(ax), dense(game.X), game.n_labeled
    n_classes, colormaps = len(problem.classes), pyplot().colormaps
    palette = colormaps["tab10"] if n_classes <= 10 else colormaps["turbo"].resampled(n_classes)
    colors = palette(range(n_classes))[:, :3]
    for k, label in enumerate(problem.classes.tolist()):
        style = {"color": colors[k], "marker": "s", "s": 55, "edgecolors": INK, "zorder": 4}
        ax.scatter(*rows[:n][game.labels[:n] == k].T, label=f"labeled {literal(label)}", **style)
    if game.n_unlabeled:
        ax.scatter(*rows[n:].T, c=(q @ colors).clip(0, 1), s=18, alpha=0.8, linewidths=0)
        ax.scatter([], [], color="0.55", s=18, linewidths=0, label="unlabeled, coloured by the adversary")
    ax.margins(0.08)
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    grid = np.meshgrid(*(np.linspace(low, high, 500) for low, high in limits.values()))
    baseline = r"$w_\mathrm{sup}$" if problem._supplied is None else "the baseline"
    _draw(ax, setup.model(problem._read(model).w), grid, name, RED, "solid")
    _draw(ax, setup.model(problem._baseline()), grid, baseline, INK, "dashed")
    ax.set(**limits, **dict(zip(("xlabel", "ylabel"), map(literal, feature_names(problem)), strict=True)))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2, frameon=False)
    return ax


def _draw(ax: Axes, model: LinearModel, grid: tuple[np.ndarray, ...], name: str, color: str, dashes: str) -> None:
    """The lines where the prediction changes."""
    scores = model._scores(np.column_stack([part.ravel() for part in grid]))
    positions = model._positions(scores)
    seen = np.unique(positions)
    if scores.ndim == 1:
        # One score: each boundary is a level of it, between the scores of two neighbouring classes.
        ends = [(scores[positions <= k].max() + scores[positions > k].min()) / 2 for k in seen[:-1]]
        fields = [scores - end for end in ends]
    else:
        # Each border between two classes is drawn once, with the earlier class.
        fields = [np.ma.masked_where(positions < k, (positions == k) - 0.5) for k in seen[:-1]]
    for field in fields:
        ax.contour(*grid, field.reshape(grid[0].shape), levels=[0], colors=color, linestyles=dashes, linewidths=1.8)
    ax.plot([], [], color=color, linestyle=dashes, linewidth=1.8, label=f"boundary of {name}")
