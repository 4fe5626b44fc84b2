"""The plane of two weights: the constraint set, the safe models, w_sup and w_semi."""

from functools import partial
from itertools import pairwise

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.api.problem import Problem, built_in_game, data_of
from cvxssl.errors import InputError
from cvxssl.plots._axes import Axes, axes, literal
from cvxssl.plots._colors import BLUE, GREEN, INK, RED, pale
from cvxssl.plots._edges import edges, grid_points
from cvxssl.plots._finish import finish
from cvxssl.plots._members import Members, binary_loss, design
from cvxssl.programs.labelings import worst_labeling

_MOST_ROWS = 10_000
#: About this many fits show where C lies.
_POINTS = 48
#: The grid has at most this many points a side, and this many points times rows.
_SIDE = 240
_CELLS = 8_000_000
#: Where C reaches the window's edge, the window grows, at most so many times.
_MOST_GROWTHS = 3
#: The outline of the safe models has a corner on each of so many rays, which takes so many bisections.
_RAYS = 240
_BISECTIONS = 20


def constraint_set(problem: Problem, ax: Axes = None) -> Axes:
    """Draw C, the fits under all soft labelings, with w_sup and w_semi, and return the axes.

    C need not be convex, and its parts that have no area are dotted. Without knowledge, the safe models are shaded too.

    Parameters
    ----------
    problem : one with two classes and two weights: two features and no intercept, or one feature and an intercept
    ax : matplotlib axes; by default, those of a new figure

    Examples
    --------
    >>> ax = cvxssl.plots.constraint_set(cvxssl.Problem([[-1], [1]], [-1, 1], [[-3], [4]]))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('Weight of feature 1', 'Intercept')
    """
    _require_two_weights(problem)
    solution = problem.solve()
    is_new = ax is None
    ax = axes(ax)
    baseline = admissible_weights(problem, solution.baseline).w
    model = admissible_weights(problem, solution.model).w
    fits = np.array([admissible_weights(problem, problem.minimizer(q)).w for q in _extreme_labelings(problem)])

    with np.errstate(all="ignore"):  # Where the loss overflows, no point is a member.
        size = _shade_members(ax, problem, fits, marks=np.array([baseline, model]))
    if solution.improved and not len(built_in_game(problem).knowledge):
        safe = _safe_outline(problem, baseline, model, reach=10 * (size + abs(model - baseline)))
        ax.fill(*safe.T, facecolor=pale(GREEN), edgecolor=GREEN, label="safe: no worse under any labeling")
    _mark_models(ax, problem, baseline, model, solution.improved)
    ax.margins(0.08)
    return finish(ax, *_weight_names(problem), is_new=is_new)


def _require_two_weights(problem: Problem) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"constraint_set draws a cvxssl.Problem, not {type(problem).__name__}.")
    game = built_in_game(problem)
    if game.layout.size != 2 or data_of(problem).surrogate.name != "binary":
        raise InputError(
            "The picture needs the binary surrogate and two weights: two features with fit_intercept=False, or one "
            f"feature and an intercept. This problem has {game.layout.size} weights and {len(problem.classes)} classes."
        )
    if not 0 < game.n_unlabeled <= _MOST_ROWS:
        raise InputError(f"The picture needs 1 to {_MOST_ROWS:,} unlabeled rows, not {game.n_unlabeled:,}.")


def _weight_names(problem: Problem) -> list[str]:
    features = data_of(problem).columns.names or ("feature 1", "feature 2")
    names = [literal(f"Weight of {feature}") for feature in features]
    if built_in_game(problem).layout.n_features == 1:
        return [names[0], "Intercept"]
    return names


def _mark_models(ax: Axes, problem: Problem, baseline: np.ndarray, model: np.ndarray, is_improved: bool) -> None:
    name = r"$w_\mathrm{sup}$: the supervised fit"
    if formulation_of(problem).engine.supplied is not None:
        name = "$w_0$: the baseline"
    mark = partial(ax.plot, linestyle="", markeredgecolor="white", zorder=4)
    if is_improved:
        mark(*baseline, marker="o", markersize=9, color=INK, label=name)
        mark(*model, marker="*", markersize=16, color=RED, label=r"$w_\mathrm{semi}$: the best worst case")
        arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 6, "shrinkB": 8}
        ax.annotate("", xy=model, xytext=baseline, arrowprops=arrow)
    else:  # The dot must show behind the star.
        mark(*baseline, marker="o", markersize=18, color=INK, label=name)
        mark(*model, marker="*", markersize=16, color=RED, label=r"$w_\mathrm{semi}$: the same point")


def _shade_members(ax: Axes, problem: Problem, fits: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Draw the members of C in a window around these fits, and return the window's size."""
    side = min(_SIDE, int((_CELLS / built_in_game(problem).n_rows) ** 0.5))
    low, high = _window_around(problem, fits)
    for growths in range(_MOST_GROWTHS + 1):
        size = high - low
        members = Members(problem, unit=size)
        grid = grid_points(low, high, side)
        points = np.vstack([grid, _on_kinks(problem, low, high, side)])
        is_member = members.among(points)
        reaches_low = (abs(points[is_member] - low) < size / side).any(0)
        reaches_high = (abs(points[is_member] - high) < size / side).any(0)
        if not (reaches_low | reaches_high).any():
            break
        if growths == _MOST_GROWTHS:
            ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        else:  # The marks must be in sight if C never ends.
            low = np.minimum(low - reaches_low * size / 2, marks.min(0))
            high = np.maximum(high + reaches_high * size / 2, marks.max(0))

    cell = size / (side - 1)
    padded = np.pad(is_member[: len(grid)].reshape(side, side), 1)  # so that lines close
    rings = edges(padded, partial(members.among, search=False), low - cell, cell) or [fits[:1]]
    members_on_kinks = points[len(grid) :][is_member[len(grid) :]]
    name = "$C$: the fits under all labelings"
    if len(built_in_game(problem).knowledge):
        name = "$C$: the fits under all allowed labelings"
    _draw_region(ax, rings, np.vstack([fits, members_on_kinks]), name)
    return size


def _window_around(problem: Problem, fits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its lower left and upper right corners. Where the fits agree in a weight, it spans a change of 1 in a score."""
    unit_step = 1 / np.maximum(abs(design(problem)).max(0), 1e-100)
    extent = np.ptp(fits, axis=0)
    extent = np.where(extent > 1e-6 * unit_step, extent, unit_step)
    return fits.min(0) - 0.1 * extent, fits.max(0) + 0.1 * extent


def _draw_region(ax: Axes, rings: list[np.ndarray], dots: np.ndarray, name: str) -> None:
    """The area within the rings, and those of the dots that lie outside it."""
    from matplotlib.collections import LineCollection
    from matplotlib.path import Path

    # One polygon holds all pieces and holes: the way from each ring to the next and back has no area.
    start = rings[0][:1]
    polygon = np.vstack([part for ring in rings for part in (ring, start)])
    ax.fill(*polygon.T, facecolor=pale(BLUE), linewidth=0, label=name)
    ax.add_collection(LineCollection(rings, color=BLUE, linewidth=1.5))
    outside = dots[~Path(polygon).contains_points(dots)]
    ax.scatter(*outside.T, color=BLUE, s=2.25, linewidths=0)


def _on_kinks(problem: Problem, low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    """Points of the window on the lines where R_q has a kink. C can have parts there that a grid would miss."""
    game = built_in_game(problem)
    lines = []  # each as (normal, level), for normal·w = level
    if game.penalty.l1:
        lines += [(axis, 0.0) for axis in np.eye(2)[: game.layout.n_coef]]
    scores_at_kinks = np.unique(np.outer([-1, 1], game.row_costs.kinks[1]))
    for row in design(problem):  # The labeled rows come first.
        if row.any():
            lines += [(row, score) for score in scores_at_kinks]

    points = [np.zeros((0, 2))]
    for normal, level in lines[:count]:
        solved = abs(normal * (high - low)).argmax()
        free = 1 - solved
        line = np.linspace(low, high, count)
        line[:, solved] = (level - normal[free] * line[:, free]) / normal[solved]
        is_in_window = ((low <= line) & (line <= high)).all(1)
        points.append(line[is_in_window])
    return np.vstack(points)


def _extreme_labelings(problem: Problem) -> list[np.ndarray]:
    """A loop of q whose fits reach far in C: each corner labels a row +1 if its score rises along some direction."""
    game = built_in_game(problem)
    weight = game.weight[game.n_labeled :]
    rows = design(problem)[game.n_labeled :]
    if len(rows) > 1:  # Whitened, so that the directions are spread evenly whatever the units are.
        rows = np.linalg.svd(rows, full_matrices=False).U
    corners = []
    for angle in np.linspace(0, 2 * np.pi, _POINTS // 3, endpoint=False):
        score_changes = weight * (rows @ [np.cos(angle), np.sin(angle)])
        q, _ = worst_labeling(np.outer(score_changes, [-1, 1]), game.knowledge)
        corners.append(q)
    sides = [(a, b) for a, b in pairwise([*corners, corners[0]]) if not np.array_equal(a, b)]
    if not sides:
        return corners[:1]
    steps = np.linspace(0, 1, _POINTS // len(sides), endpoint=False)
    return [(1 - t) * a + t * b for a, b in sides for t in steps]


def _safe_outline(problem: Problem, baseline: np.ndarray, model: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The boundary of {max_q D ≤ 0}. The set is convex, so bisection along rays from a point inside finds it."""
    centre = (baseline + model) / 2
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) * reach
    rays = np.vstack([rays, 2 * (baseline - centre)])  # The set has a corner at the baseline, so one ray goes there.
    rays = rays[np.argsort(np.arctan2(rays[:, 1], rays[:, 0]))]

    game = built_in_game(problem)
    baseline_risk, baseline_costs = _risk_and_costs(problem, baseline[None])
    safe_lengths = np.zeros((len(rays), 1))
    for halving in range(1, _BISECTIONS + 1):
        lengths = safe_lengths + 0.5**halving
        risk, costs = _risk_and_costs(problem, centre + lengths * rays)
        worst_case = risk - baseline_risk + (costs - baseline_costs).max(0) @ game.weight[game.n_labeled :]
        is_safe = worst_case <= 0
        safe_lengths[is_safe] = lengths[is_safe]
    return centre + safe_lengths * rays


def _risk_and_costs(problem: Problem, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R at each point, and the unlabeled rows' costs (label, point, row)."""
    game = built_in_game(problem)
    loss = binary_loss(problem)
    n = game.n_labeled
    scores = points @ design(problem).T
    signs = 2 * game.labels[:n] - 1
    coef = points[:, : game.layout.n_coef]
    penalty = game.penalty.l1 * abs(coef).sum(1) + game.penalty.l2 * (coef**2).sum(1)
    risk = loss.value(signs * scores[:, :n]) @ game.weight[:n] + penalty
    return risk, loss.value([-scores[:, n:], scores[:, n:]])
