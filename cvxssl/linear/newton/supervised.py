"""The supervised fit in floats: whether R has a minimiser, and the one of least norm where it has several."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import InputError, warn
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.face import PINNED, Face
from cvxssl.linear.least_norm import Steps, least_norm, least_squares_game
from cvxssl.linear.newton.scaling import Scaled
from cvxssl.linear.newton.solve import solve
from cvxssl.model.game import LinearGame
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import DENSE_WEIGHTS, RANK_TOLERANCE, Matrix, dense, triangle_of

#: From a game, a solution on which Newton's method stalled, and its start, to a better one.
Rescue = Callable[[LinearGame, Candidate, np.ndarray], Candidate]
#: Multipliers this near a bound count as on it.
_TOLERANCE = 1e-8
#: A converged fit with scores below this is no escape to infinity, along which they pass 30.
_TAME_SCORE = 6
#: A row with a larger score is an outlier that may have set the scale for the others.
_OUTLYING_SCORE = 1e3


def some_minimiser(game: LinearGame, classes: list[Any], clock: Clock, rescue: Rescue) -> Candidate:
    """A minimiser of R, for a game whose rows are all labeled."""
    layout, start = game.layout, np.zeros(game.layout.size)
    start[layout.size - game.row_costs.n_thresholds :] = np.arange(game.row_costs.n_thresholds)
    attained = all(atom.has_minimum for atom, _ in game.row_costs.groups)
    absent = [label for k, label in enumerate(classes) if not game.weight[game.labels == k].any()]
    if not attained and absent and _escapes(game, biases_only=True):
        raise InputError(
            f"The supervised fit does not exist: no labeled row of positive weight has the class {absent[0]!r}, "
            "so this loss falls forever as that class is pushed away. Label such a row, or use a loss with a "
            "minimum, such as hinge."
        )
    candidate = solve(game, start, clock)
    if attained or game.penalty:
        candidate = candidate if candidate.converged else rescue(game, candidate, start)
    else:
        scores = layout.float_local(game.X, candidate.w)
        is_tame = np.abs(scores).max() < _TAME_SCORE and game.weight.max() < 1e6 * game.weight.min()
        if not (candidate.converged and is_tame) and _escapes(game, biases_only=False):
            raise InputError(
                "The supervised fit does not exist: the labeled rows are separable, or within rounding of it, so this "
                "loss falls forever as the weights grow. Add a penalty, such as L2(1) or --alpha 1, or use a loss with "
                "a minimum, such as hinge."
            )
    for _ in range(8):  # outliers hide the other rows from the solver, until their scores give them away
        if not np.abs(layout.float_local(game.X, candidate.w)).max() > _OUTLYING_SCORE:
            break
        again = solve(game, candidate.w, clock)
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
    row_costs = game.row_costs
    rows, local = row_costs.margins(game.allowed())
    if not len(rows):
        return False
    # A max of several terms falls only if all of them do, so those share their row's measure of progress.
    owner = rows if row_costs.n_options > row_costs.n_classes else np.arange(len(rows))
    progress = scipy.sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), owner)))
    rises = scipy.sparse.hstack([-scipy.sparse.csr_array(layout.lift(X[rows], local.T)), progress])
    kept = -scipy.sparse.csr_array(layout.constraints.matrix)
    kept.resize((kept.shape[0], rises.shape[1]))
    matrix = scipy.sparse.vstack([rises, kept, *([-kept] * (layout.constraints.least_multiplier < 0))])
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


def shortest_minimiser(game: LinearGame, candidate: Candidate, clock: Clock, rescue: Rescue) -> np.ndarray | None:
    """The minimiser of least norm; None if the candidate is the only one."""
    regularizer, slopes = game.regularizer, candidate.regularizer_slopes
    lines = np.full(candidate.slopes.shape, PINNED)
    for t, atom in enumerate(game.row_costs.atoms):
        for place, (slope, _, _) in enumerate(atom.lines):
            lines[t, np.abs(candidate.slopes[t] - float(slope)) <= _TOLERANCE] = place
    near = _TOLERANCE * (regularizer.right[np.isfinite(regularizer.right)].max(initial=0) or game.weight.mean())
    ends = slopes <= regularizer.left + near, slopes >= regularizer.right - near

    def least_squares(A: Matrix, b: np.ndarray, equal: Matrix, limit: Matrix, slacks: np.ndarray) -> np.ndarray:
        size, zeros = np.linalg.norm(b) or 1.0, np.zeros(A.shape[1])
        program = least_squares_game(A, b / size, equal, limit, slacks / size)
        found = solve(program, zeros, clock)
        if not (found := found if found.converged else rescue(program, found, zeros)).converged:
            warn("R has several minimisers, and the one of least norm was not found; another is used.")
        return size * found.w * found.converged

    def shortest(w: np.ndarray, steps: Steps) -> np.ndarray | None:
        slacks = np.maximum(np.concatenate(steps.slacks), 0)
        if (
            step := _shortest(w[steps.free], steps.measured, steps.pinned, steps.limits, slacks, least_squares)
        ) is None:
            return None
        return game.layout.constraints.met_near(w + np.bincount(np.flatnonzero(steps.free), step, len(w)))

    def floats(numbers: Matrix) -> Matrix:
        return numbers.astype(float, copy=False)

    face = Face(candidate.q > _TOLERANCE, lines, candidate.slopes < 0, *ends)
    return least_norm(game, face, candidate.w, shortest, entries=floats, operator=floats)


def _shortest(
    w: np.ndarray,
    measured: np.ndarray,
    pinned: list,
    limits: list,
    slacks: np.ndarray,
    least_squares: Callable[..., np.ndarray],
) -> Any:
    """The step of least ‖(w + step)[measured]‖ with pinned·step = 0 and limits·step ≥ −slacks; None if it must be 0."""
    if len(w) > DENSE_WEIGHTS:
        equal, limit = (
            scipy.sparse.vstack(list(map(scipy.sparse.csr_array, parts)), format="csr") for parts in (pinned, limits)
        )
        equal = equal[np.diff(equal.indptr) > 0]
        span = scipy.sparse.vstack([equal, limit], format="csr")[:, measured]
        if span.shape[0] + (~measured).sum() > DENSE_WEIGHTS:
            return least_squares(
                scipy.sparse.eye_array(len(w), format="csr")[measured], w[measured], equal, limit, slacks
            )
        # Whatever is orthogonal to all constraints only adds length, so the answer lies in their span.
        used = np.flatnonzero(measured)[np.unique(span.indices)]
        within = scipy.linalg.orth(span[:, np.unique(span.indices)].toarray().T)
        kept, rest = within.shape[1], np.flatnonzero(~measured)
        short = np.append(w[used] @ within, w[rest])
        equal, limit = (np.hstack([part[:, used] @ within, part[:, rest].toarray()]) for part in (equal, limit))
        step = (
            _shortest(short, np.arange(len(short)) < kept, [equal], [limit], slacks, least_squares)
            if len(short)
            else None
        )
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
    if (limit @ step >= -slacks - 1e-13).all():
        return step
    return basis @ least_squares(basis[measured], w[measured], equal[:0] @ basis, limit @ basis, slacks)
