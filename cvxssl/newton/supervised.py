"""The supervised fit in floats: whether R has a minimiser, and the one of least norm where it has several."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from cvxssl.clock import Clock
from cvxssl.errors import CvxsslWarning, InputError
from cvxssl.matrices import dense, is_sparse
from cvxssl.model.face import PINNED, row_bounds
from cvxssl.model.game import Layout, LinearGame
from cvxssl.model.losses import get_loss
from cvxssl.model.penalties import Penalty
from cvxssl.model.surrogates import get_surrogate
from cvxssl.newton.program import Sides
from cvxssl.newton.routes import solve_game
from cvxssl.newton.scaling import Candidate, Scaled
from cvxssl.newton.whitening import DENSE_WEIGHTS, RANK_TOLERANCE, triangle_of

#: Multipliers this near a bound count as on it.
_TOLERANCE = 1e-8


def some_minimiser(game: LinearGame, classes: list[Any], clock: Clock) -> Candidate:
    """A minimiser of R, for a game whose rows are all labeled."""
    layout, start = game.layout, np.zeros(game.layout.size)
    start[layout.size - game.template.n_thresholds :] = np.arange(game.template.n_thresholds)
    attained = all(atom.has_minimum for atom, _ in game.template.groups)
    absent = [label for k, label in enumerate(classes) if not game.weight[game.labels == k].any()]
    if not attained and absent and _escapes(game, biases_only=True):
        raise InputError(
            f"The supervised fit does not exist: no labeled row of positive weight has the class {absent[0]!r}, "
            "so this loss falls forever as that class is pushed away. Label such a row, or use a loss with a "
            "minimum, such as hinge."
        )
    candidate = solve_game(game, start, clock, rescue=attained or bool(game.penalty))
    if not attained and not game.penalty:
        scores = layout.float_local(game.X, candidate.w)
        is_tame = candidate.converged and np.abs(scores).max() < 6 and game.weight.max() < 1e6 * game.weight.min()
        if not is_tame and _escapes(game, biases_only=False):
            raise InputError(
                "The supervised fit does not exist: the labeled rows are separable, or within rounding of it, so this "
                "loss falls forever as the weights grow. Add a penalty, such as L2(1) or --alpha 1, or use a loss with "
                "a minimum, such as hinge."
            )
    for _ in range(8):  # outliers hide the other rows from the solver, until their scores give them away
        if not np.abs(layout.float_local(game.X, candidate.w)).max() > 1e3:
            break
        again = solve_game(game, candidate.w, clock, rescue=False)
        if not game.float_risk(again.w) < game.float_risk(candidate.w) * (1 - 1e-12):
            break
        candidate = again
    return candidate


def _escapes(game: LinearGame, biases_only: bool) -> bool:
    """Whether some direction raises no row's cost and lowers one, for atoms that fall strictly."""
    game = game.rows(np.flatnonzero(game.weight > 0))
    game = replace(game, weight=np.ones(game.n_rows))
    if biases_only:
        game = game.rows(np.unique(game.labels, return_index=True)[1])
        layout, X = game.layout, scipy.sparse.csr_array(game.X.shape)
    else:
        scaled = Scaled(game, np.zeros(game.layout.size))
        layout, X = scaled.program.layout, scaled.program.X
    template = game.template
    if template.shared is None:
        terms, rows = np.nonzero(template.mix.T @ game.allowed())
        local = template.directions[terms]
    else:
        terms, rows = np.nonzero(~game.allowed())
        local = template.directions[game.labels[rows]] - template.directions[terms]
    if not len(rows):
        return False
    # A max of several terms falls only if all of them do, so those share their row's measure of progress.
    owner = rows if template.n_options > template.n_classes else np.arange(len(rows))
    progress = scipy.sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), owner)))
    rises = scipy.sparse.hstack([-scipy.sparse.csr_array(layout.lift(X[rows], local.T)), progress])
    kept = scipy.sparse.hstack(
        [
            -scipy.sparse.csr_array(layout.constraints),
            scipy.sparse.csr_array((layout.constraints.shape[0], progress.shape[1])),
        ]
    )
    matrix = scipy.sparse.vstack([rises, kept, *([-kept] * template.sum_to_zero)])
    costs = np.append(np.zeros(layout.size), -np.ones(progress.shape[1]))
    bounds = [(None, None)] * layout.size + [(0, 1)] * progress.shape[1]
    result = scipy.optimize.linprog(costs, A_ub=matrix, b_ub=np.zeros(matrix.shape[0]), bounds=bounds)
    if result.status != 0 or result.fun > -0.5 or biases_only:
        return bool(result.status == 0 and result.fun < -0.5)
    # The LP's tolerance is absolute, and an outlier can push all other rows under it. So ask each row as it was given.
    gradients, step = game.layout.lift(game.X[rows], local.T), scaled.P @ result.x[: layout.size]
    effects = abs(gradients).sum(0) * np.abs(step)
    step[effects < 1e-14 * effects.max()] = 0
    return bool((gradients @ step >= -1e-11 * (abs(gradients) @ np.abs(step))).all())


def least_norm(game: LinearGame, candidate: Candidate, clock: Clock) -> np.ndarray | None:
    """The minimiser of least ‖coef‖₂, then of least biases; None if the candidate is the only one."""
    layout, sides, w = game.layout, Sides.of(game), candidate.w
    lines = np.full(candidate.slopes.shape, PINNED)
    for t, atom in enumerate(game.template.atoms):
        for place, (slope, _, _) in enumerate(atom.lines):
            lines[t, np.abs(candidate.slopes[t] - float(slope)) <= _TOLERANCE] = place
    bounds = [
        bound
        for bound in row_bounds(game, candidate.shares > _TOLERANCE, lines, candidate.slopes < 0)
        if len(bound.rows)
    ]
    near = _TOLERANCE * (game.penalty.l1 or game.weight.mean())
    at_left, at_right = candidate.sides <= sides.left + near, candidate.sides >= sides.right - near
    held = (sides.ridge > 0) | ~(at_left | at_right)
    biases = np.arange(layout.size) >= layout.n_coef
    loose = ~held[: layout.n_coef] if game.penalty else np.ones(layout.n_coef, dtype=bool)
    stages = []  # each has the weights that may move, and those whose norm counts
    if loose.any():
        stages.append((np.append(loose, biases[layout.n_coef :]), ~biases))
    if biases.any():
        stages.append((biases, biases))
    result = None
    for free, measured in stages:
        local, r = layout.float_local(game.X, w), sides.C @ w
        C = sides.C[:, free]
        pinned, limits, rooms = (
            [C[held]],
            [C[~held & at_right], -C[~held & at_left]],
            [r[~held & at_right], -r[~held & at_left]],
        )
        for rows, fractions, constant in bounds:
            direction = np.array(fractions, dtype=float)
            room = direction @ local[:, rows] + float(constant or 0)
            if free is biases:  # every row then has the same gradient
                rows, room = rows[:1], room.min(keepdims=True)
            gradients = layout.lift(game.X[rows], np.outer(direction, np.ones(len(rows))))[:, free]
            if constant is None:
                pinned.append(gradients)
            else:
                limits.append(gradients)
                rooms.append(room)
        step = _shortest(w[free], measured[free], pinned, limits, np.maximum(np.concatenate(rooms), 0), clock)
        if step is not None:
            result = w = layout.admitted(w + np.bincount(np.flatnonzero(free), step, layout.size))
        elif free is not biases:
            break
    return result


def _shortest(w: np.ndarray, measured: np.ndarray, pinned: list, limits: list, rooms: np.ndarray, clock: Clock) -> Any:
    """The step of least ‖(w + step)[measured]‖ with pinned·step = 0 and limits·step ≥ −rooms; None if it must be 0."""
    if len(w) > DENSE_WEIGHTS:
        equal, limit = (
            scipy.sparse.vstack(list(map(scipy.sparse.csr_array, parts)), format="csr") for parts in (pinned, limits)
        )
        equal = equal[np.diff(equal.indptr) > 0]
        span = scipy.sparse.vstack([equal, limit], format="csr")[:, measured]
        if span.shape[0] + (~measured).sum() > DENSE_WEIGHTS:
            return _least_squares(
                scipy.sparse.eye_array(len(w), format="csr")[measured], w[measured], equal, limit, rooms, clock
            )
        # Whatever is orthogonal to all constraints only adds length, so the answer lies in their span.
        used = np.flatnonzero(measured)[np.unique(span.indices)]
        within = scipy.linalg.orth(span[:, np.unique(span.indices)].toarray().T)
        kept, rest = within.shape[1], np.flatnonzero(~measured)
        short = np.append(w[used] @ within, w[rest])
        equal, limit = (np.hstack([part[:, used] @ within, part[:, rest].toarray()]) for part in (equal, limit))
        step = _shortest(short, np.arange(len(short)) < kept, [equal], [limit], rooms, clock) if len(short) else None
        short, found = short if step is None else short + step, np.zeros(len(w))
        found[used], found[rest] = within @ short[:kept], short[kept:]
        return found - w
    equal = np.vstack([dense(part[np.flatnonzero(abs(part).sum(1))]) for part in pinned])
    limit = np.vstack([dense(part) for part in limits])
    sizes = np.sqrt((equal**2).sum(0) + (limit**2).sum(0))
    sizes = np.where(sizes > 0, sizes, 1)
    triangle = triangle_of(equal / sizes) if len(equal) else np.zeros((1, len(w)))
    _, singular, vectors = np.linalg.svd(triangle)
    basis = vectors[np.count_nonzero(singular > 10 * RANK_TOLERANCE * singular[0]) :].T
    if not basis.size:
        return None
    basis = np.where(np.abs(basis) > 1e-14, basis, 0) / sizes[:, None]
    basis = basis @ np.linalg.pinv(triangle_of(basis), rcond=1e-200)
    step = basis @ np.linalg.lstsq(basis[measured], -w[measured], rcond=1e-13)[0]
    if (limit @ step >= -rooms - 1e-13).all():
        return step
    return basis @ _least_squares(basis[measured], w[measured], equal[:0] @ basis, limit @ basis, rooms, clock)


def _least_squares(A: Any, b: np.ndarray, equal: Any, limit: Any, rooms: np.ndarray, clock: Clock) -> np.ndarray:
    """argmin ‖A·x + b‖ with equal·x = 0 and limit·x ≥ −rooms: a game that has sides and no rows."""
    counts, size = [len(b), equal.shape[0], len(rooms)], np.linalg.norm(b) or 1.0
    sides = Sides(
        scipy.sparse.vstack([A, equal, limit], format="csr") if is_sparse(A) else np.vstack([A, equal, limit]),
        np.concatenate([b, np.zeros(counts[1]), rooms]) / size,
        *(np.repeat(each, counts) for each in ([1.0, 0, 0], [0, -np.inf, -np.inf], [0, np.inf, 0])),
    )
    found = solve_game(without_rows(A.shape[1]), np.zeros(A.shape[1]), clock, sides=sides)
    if not found.converged:
        warnings.warn(
            "R has several minimisers, and the one of least norm was not found; another is used.",
            CvxsslWarning,
            stacklevel=2,
        )
    return size * found.w * found.converged


def without_rows(size: int) -> LinearGame:
    """A game of so many weights, in which only the sides that a solver is given count."""
    layout = Layout(get_surrogate("binary").template(get_loss("quadratic"), 2), size, fit_intercept=False)
    return LinearGame(layout, np.zeros((0, size)), np.zeros(0, dtype=int), np.zeros(0), Penalty())
