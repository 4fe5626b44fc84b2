"""The plane of two weights: the constraint set, the safe models, w_sup and w_semi."""

from typing import Any

import numpy as np
from scipy import sparse

from cvxssl.errors import InputError
from cvxssl.plots._axes import axes, literal
from cvxssl.problem import Problem
from cvxssl.solve.labelings import worst_labeling

_MOST_ROWS = 10_000
#: About this many minimisers make the outline.
_POINTS = 80
BLUE, GREEN, INK, RED = "#3b6ea8", "#2e8b57", "#222222", "#c8402f"


def constraint_set(problem: Problem, ax: Any = None) -> Any:
    """Draw C, the fits under all soft labelings, with w_sup and w_semi, and return the axes.

    The problem must have two classes and two weights: two features and no intercept, or one feature and an intercept.
    The outline joins values of ``problem.minimizer(q)``. With knowledge it may miss a part of C, unless the loss is
    quadratic or logistic. Without knowledge, the safe models are shaded too.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"constraint_set draws a cvxssl.Problem, not {type(problem).__name__}.")
    game, setup = problem._game, problem._setup
    if game.layout.size != 2 or setup.surrogate.name != "binary":
        raise InputError(
            "The picture needs the binary surrogate and two weights: two features with fit_intercept=False, or one "
            f"feature and an intercept. This problem has {game.layout.size} weights and {len(problem.classes)} classes."
        )
    if not 0 < game.n_unlabeled <= _MOST_ROWS:
        raise InputError(f"The picture needs 1 to {_MOST_ROWS:,} unlabeled rows, not {game.n_unlabeled:,}.")
    ax, solution = axes(ax), problem.solve()
    rows = game.X.toarray() if sparse.issparse(game.X) else game.X
    rows = np.column_stack([rows, np.ones(len(rows))])[:, :2]
    start, end = setup.weights(solution.baseline), setup.weights(solution.model)
    outline = np.array([setup.weights(problem.minimizer(q)) for q in _rim(problem, rows[game.n_labeled :])])
    name = f"$C$: the fits under all {'allowed ' * bool(len(game.knowledge))}labelings"
    ax.fill(*outline.T, facecolor=f"{BLUE}30", edgecolor=BLUE, linewidth=1.5, label=name)
    if solution.improved and not len(game.knowledge):
        safe = _safe_outline(problem, rows, start, end, reach=10 * np.ptp(np.vstack([outline, start]), axis=0))
        ax.fill(*safe.T, facecolor=f"{GREEN}30", edgecolor=GREEN, label="safe: no worse under any labeling")
    name = r"$w_\mathrm{sup}$: the supervised fit" if problem._supplied is None else "$w_0$: the baseline"
    marker = {"linestyle": "", "markeredgecolor": "white", "zorder": 4}
    ax.plot(*start, marker="o", markersize=9 if solution.improved else 18, color=INK, label=name, **marker)
    name = r"$w_\mathrm{semi}$: " + ("the best worst case" if solution.improved else "the same point")
    ax.plot(*end, marker="*", markersize=16, color=RED, label=name, **marker)
    if solution.improved:
        arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 6, "shrinkB": 8}
        ax.annotate("", xy=end, xytext=start, arrowprops=arrow)
    names = [f"Weight of {literal(name)}" for name in feature_names(problem)]
    ax.set(**dict(zip(("xlabel", "ylabel"), [*names, "Intercept"], strict=False)))
    ax.margins(0.08)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2, frameon=False)
    return ax


def feature_names(problem: Problem) -> list[str]:
    return list(problem._setup.columns.names or (f"feature {k + 1}" for k in range(problem._game.layout.n_features)))


def _rim(problem: Problem, rows: np.ndarray) -> list[np.ndarray]:
    """A loop of q whose minimisers go round C.

    At a point of C's boundary, q pushes as far as it can in some direction v: a row is +1 just if its score rises
    along v. As v turns, the rows change their labels one after another, and in between q is fractional.
    """
    game = problem._game
    weight = game.weight[game.n_labeled :]
    # Whitened, so that the directions are spread evenly whatever the units are.
    rows = np.linalg.svd(rows, full_matrices=False)[0] if len(rows) > 1 else rows
    if len(game.knowledge):
        angles = np.linspace(0, 2 * np.pi, _POINTS // 2, endpoint=False)
    else:
        turns = np.unique(np.arctan2(rows[:, 0], -rows[:, 1]) % np.pi)
        turns = np.append(turns, turns + np.pi)
        angles = (turns + np.append(turns[1:], turns[0] + 2 * np.pi)) / 2
        angles = angles[:: -(-len(angles) // _POINTS)]
    pushes = [np.outer(weight * (rows @ [np.cos(angle), np.sin(angle)]), [-1, 1]) for angle in angles]
    corners = [worst_labeling(push, game.knowledge)[0] for push in pushes]
    edges = [(a, b) for a, b in zip(corners, [*corners[1:], corners[0]], strict=True) if not np.array_equal(a, b)]
    steps = np.linspace(0, 1, min(max(_POINTS // max(len(edges), 1), 1), 16), endpoint=False)
    return [(1 - t) * a + t * b for a, b in edges for t in steps] or corners[:1]


def _safe_outline(
    problem: Problem, rows: np.ndarray, start: np.ndarray, end: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """The boundary of {max_q D ≤ 0}. The set is convex, so bisection along rays from a point inside finds it."""
    game, loss, n = problem._game, problem._setup.loss, problem._game.n_labeled
    assert loss is not None
    signs, n_coef = 2 * game.labels[:n] - 1, game.layout.n_coef

    def costs(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, coef = points @ rows.T, points[:, :n_coef]
        penalty = game.penalty.l1 * abs(coef).sum(1) + game.penalty.l2 * (coef**2).sum(1)
        return loss.value(signs * scores[:, :n]) @ game.weight[:n] + penalty, loss.value(
            [scores[:, n:], -scores[:, n:]]
        )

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
