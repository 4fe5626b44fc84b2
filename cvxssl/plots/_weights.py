"""The plane of two weights: the constraint set, the safe models, w_sup and w_semi."""

from functools import partial

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.api.problem import Problem, built_in_game, data_of
from cvxssl.errors import InputError
from cvxssl.plots._axes import Axes, axes, literal
from cvxssl.plots._edges import edges
from cvxssl.plots._finish import finish
from cvxssl.plots._members import Members, design
from cvxssl.programs.labelings import worst_labeling

_MOST_ROWS = 10_000
#: About this many fits show where C lies.
_POINTS = 48
#: The grid has at most this many points a side, and this many points times rows.
_SIDE, _CELLS = 240, 8_000_000
BLUE, GREEN, INK, RED = "#3b6ea8", "#2e8b57", "#222222", "#c8402f"


def constraint_set(problem: Problem, ax: Axes = None) -> Axes:
    """Draw C, the fits under all soft labelings, with w_sup and w_semi, and return the axes.

    The problem must have two classes and two weights: two features and no intercept, or one feature and an intercept.
    C need not be convex, and its parts that have no area are dotted. Without knowledge, the safe models are shaded too.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"constraint_set draws a cvxssl.Problem, not {type(problem).__name__}.")
    game, setup = built_in_game(problem), data_of(problem)
    if game.layout.size != 2 or setup.surrogate.name != "binary":
        raise InputError(
            "The picture needs the binary surrogate and two weights: two features with fit_intercept=False, or one "
            f"feature and an intercept. This problem has {game.layout.size} weights and {len(problem.classes)} classes."
        )
    if not 0 < game.n_unlabeled <= _MOST_ROWS:
        raise InputError(f"The picture needs 1 to {_MOST_ROWS:,} unlabeled rows, not {game.n_unlabeled:,}.")
    solution, is_new, ax = problem.solve(), ax is None, axes(ax)
    start, end = admissible_weights(problem, solution.baseline).w, admissible_weights(problem, solution.model).w
    fits = np.array([admissible_weights(problem, problem.minimizer(q)).w for q in _rim(problem)])
    name = f"$C$: the fits under all {'allowed ' * bool(len(game.knowledge))}labelings"
    with np.errstate(all="ignore"):  # Where the loss overflows, no point is a member.
        size = _shade(ax, problem, fits, np.array([start, end]), name)
    if solution.improved and not len(game.knowledge):
        safe = _safe_outline(problem, start, end, reach=10 * (size + abs(end - start)))
        ax.fill(*safe.T, facecolor=f"{GREEN}30", edgecolor=GREEN, label="safe: no worse under any labeling")
    name = (
        r"$w_\mathrm{sup}$: the supervised fit"
        if formulation_of(problem).engine.supplied is None
        else "$w_0$: the baseline"
    )
    marker = {"linestyle": "", "markeredgecolor": "white", "zorder": 4}
    ax.plot(*start, marker="o", markersize=9 if solution.improved else 18, color=INK, label=name, **marker)
    name = r"$w_\mathrm{semi}$: " + ("the best worst case" if solution.improved else "the same point")
    ax.plot(*end, marker="*", markersize=16, color=RED, label=name, **marker)
    if solution.improved:
        arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 6, "shrinkB": 8}
        ax.annotate("", xy=end, xytext=start, arrowprops=arrow)
    names = setup.columns.names or ("feature 1", "feature 2")[: game.layout.n_features]
    xlabel, ylabel = [*(literal(f"Weight of {name}") for name in names), "Intercept"][:2]
    ax.margins(0.08)
    return finish(ax, xlabel, ylabel, is_new=is_new)


def _shade(ax: Axes, problem: Problem, fits: np.ndarray, marks: np.ndarray, name: str) -> np.ndarray:
    """Draw the members of C in a window around these fits, and return the window's size."""
    from matplotlib.collections import LineCollection
    from matplotlib.path import Path

    side = min(_SIDE, int((_CELLS / built_in_game(problem).n_rows) ** 0.5))
    extent, scale = np.ptp(fits, axis=0), 1 / np.maximum(abs(design(problem)).max(0), 1e-100)
    extent = np.where(extent > 1e-6 * scale, extent, scale)
    low, high = fits.min(0) - 0.1 * extent, fits.max(0) + 0.1 * extent
    for growths_left in range(3, -1, -1):
        members, size = Members(problem, high - low), high - low
        grid = np.stack(np.meshgrid(*np.linspace(low, high, side).T), axis=-1).reshape(-1, 2)
        points = np.vstack([grid, _on_kinks(problem, low, high, side)])
        is_member = members.among(points)
        below, above = ((abs(points[is_member] - edge) < size / side).any(0) for edge in (low, high))
        if not (below | above).any():
            break
        if growths_left:
            # The marks must be in sight if C never ends.
            low = np.minimum(low - below * size / 2, marks.min(0))
            high = np.maximum(high + above * size / 2, marks.max(0))
    else:
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    padded, cell = np.pad(is_member[: len(grid)].reshape(side, side), 1), size / (side - 1)  # so that lines close
    rings = edges(padded, partial(members.among, search=False), low - cell, cell) or [fits[:1]]
    # One polygon holds all pieces and holes: the way from each ring to the next and back has no area.
    polygon = np.vstack([part for ring in rings for part in (ring, rings[0][:1])])
    ax.fill(*polygon.T, facecolor=f"{BLUE}30", linewidth=0, label=name)
    ax.add_collection(LineCollection(rings, color=BLUE, linewidth=1.5))
    dots = np.vstack([fits, points[len(grid) :][is_member[len(grid) :]]])
    ax.scatter(*dots[~Path(polygon).contains_points(dots)].T, color=BLUE, s=2.25, linewidths=0)
    return size


def _on_kinks(problem: Problem, low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    """Points of the window on the lines where R_q has a kink. C can have parts there that a grid would miss."""
    game, size = built_in_game(problem), high - low
    knots = np.unique(np.outer([-1, 1], game.row_costs.kinks[1]))
    lines = [(axis, 0.0) for axis in np.eye(2)[: game.layout.n_coef] if game.penalty.l1]
    lines += [(row, knot) for row in design(problem) if row.any() for knot in knots]
    points = [np.zeros((0, 2))]
    for normal, level in lines[:count]:  # The labeled rows come first.
        line, steep = np.linspace(low, high, count), abs(normal * size).argmax()
        line[:, steep] = (level - normal[1 - steep] * line[:, 1 - steep]) / normal[steep]
        points.append(line[((low <= line) & (line <= high)).all(1)])
    return np.vstack(points)


def _rim(problem: Problem) -> list[np.ndarray]:
    """A loop of q whose fits reach far in C: each corner labels a row +1 if its score rises along some direction."""
    game = built_in_game(problem)
    weight, rows = game.weight[game.n_labeled :], design(problem)[game.n_labeled :]
    # Whitened, so that the directions are spread evenly whatever the units are.
    rows = np.linalg.svd(rows, full_matrices=False)[0] if len(rows) > 1 else rows
    angles = np.linspace(0, 2 * np.pi, _POINTS // 3, endpoint=False)
    pushes = [np.outer(weight * (rows @ [np.cos(angle), np.sin(angle)]), [-1, 1]) for angle in angles]
    corners = [worst_labeling(push, game.knowledge)[0] for push in pushes]
    sides = [(a, b) for a, b in zip(corners, [*corners[1:], corners[0]], strict=True) if not np.array_equal(a, b)]
    steps = np.linspace(0, 1, _POINTS // max(len(sides), 1), endpoint=False)
    return [(1 - t) * a + t * b for a, b in sides for t in steps] or corners[:1]


def _safe_outline(problem: Problem, start: np.ndarray, end: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The boundary of {max_q D ≤ 0}. The set is convex, so bisection along rays from a point inside finds it."""
    game, loss, n = built_in_game(problem), data_of(problem).loss, built_in_game(problem).n_labeled
    assert loss is not None
    rows, signs, n_coef = design(problem), 2 * game.labels[:n] - 1, game.layout.n_coef

    def costs(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, coef = points @ rows.T, points[:, :n_coef]
        penalty = game.penalty.l1 * abs(coef).sum(1) + game.penalty.l2 * (coef**2).sum(1)
        risk = loss.value(signs * scores[:, :n]) @ game.weight[:n] + penalty
        return risk, loss.value([scores[:, n:], -scores[:, n:]])

    base_risk, base_costs = costs(start[None])
    angles, centre = np.linspace(0, 2 * np.pi, 240, endpoint=False), (start + end) / 2
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) * reach
    # The set has a corner at the baseline, so one ray goes there.
    rays = np.vstack([rays, 2 * (start - centre)])
    rays = rays[np.argsort(np.arctan2(rays[:, 1], rays[:, 0]))]
    inside = np.zeros((len(rays), 1))
    for halving in range(1, 21):
        trial = inside + 0.5**halving
        risk, unlabeled = costs(centre + trial * rays)
        is_safe = risk - base_risk + (unlabeled - base_costs).max(0) @ game.weight[n:] <= 0
        inside[is_safe] = trial[is_safe]
    return centre + inside * rays
