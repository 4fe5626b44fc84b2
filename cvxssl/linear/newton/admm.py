"""The alternating direction method of multipliers, for programs with so many weights that a Newton step is dear.

It is the method of multipliers with one step a round. The step uses the Hessian that the smoothed program would have if
every row were on all its ties and kinks. That never changes, so one factorisation serves all steps and all classes.
Anderson's extrapolation speeds it up. Where it stalls, Newton's method goes on from its best state.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from cvxssl.linear.newton.anderson import Anderson
from cvxssl.linear.newton.factors import Inverse, definite_inverse, ridge_inverse
from cvxssl.linear.newton.hessian import Hessian
from cvxssl.linear.newton.iteration import Round, distance
from cvxssl.linear.newton.program import Program, State
from cvxssl.linear.newton.smoothing import Point, Smoothed
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import by_rows, is_sparse

#: With fewer weights, Newton's method alone is faster.
_FEWEST_WEIGHTS = 400
#: The error, in scores, at which it stops.
TARGET = 1e-11
#: Relative to the program's metric. It keeps rounding from moving the weights along flat directions.
_DAMPING = 1e-6
#: The most entries of a dense matrix of multipliers × weights.
_LARGEST_BORDER = 2**25


def steps(program: Program, state: State, clock: Clock) -> Iterator[Round]:
    """Each state that is better than all before it. None at all if the program does not suit the method."""
    kinked = np.flatnonzero(program.whole_regularizer.left < program.whole_regularizer.right)
    is_smooth = not (len(state.kinks) or len(kinked) or (state.q > 0).sum(0).max(initial=0) > 1)
    if program.layout.size < _FEWEST_WEIGHTS or not program.n_rows or is_smooth:
        return
    clock.tick(f"factoring for {program.layout.size:,} weights")
    # ν ≥ 0 seldom binds, and a stiff penalty for it would slow ν down.
    program = replace(program, knowledge_norms=program.knowledge_norms / 5)
    stiffest = _stiffest(program, state)
    inverse = _shared_inverse(stiffest) if program.is_large else stiffest.inverse(_DAMPING * program.metric)
    if inverse is None:
        return
    smoothed = Smoothed(program, state)
    row_mu, kink_mu = np.broadcast_to(smoothed.row_mu, state.q.shape), np.full(state.kinks.size, state.width)
    mu = np.concatenate([row_mu.ravel(), kink_mu, smoothed.regularizer_mu[kinked]])
    anderson, best, halved, waited = Anderson(), math.inf, math.inf, 0
    while best > TARGET and waited < _patience(program):
        smoothed = Smoothed(program, state)
        point = smoothed.at(state.x, program.local(state.x))
        gradient = _reflected(point, state).gradient
        step = inverse(-gradient)
        after = State(state.x + step, point.rows.q, point.rows.kinks, point.regularizer_slopes, state.width)
        gain, violation, gap = smoothed.progress(point)
        residual = math.sqrt(abs(gain - gradient @ step) / program.mass)
        error = max(violation, residual) / (1 + distance(program, point.x))
        if error < best:
            best = error
            yield Round(after, distance(program, step), error)
        clock.tick(f"solving on {program.n_rows:,} rows", gap=(gap - gradient @ step) * program.unit)
        halved, waited = (residual, 0) if residual < 0.5 * halved else (halved, waited + 1)
        # The multipliers' changes are weighted by their μ, and the step by the matrix that was inverted.
        result = _flat(after, kinked)
        change = result - _flat(state, kinked)
        weighted = np.concatenate([-gradient, mu * change[program.size :]])
        state = _shaped(anderson.next(result, change, weighted), after, kinked)


def _patience(program: Program) -> float:
    """The steps within which the residual has to halve. They cost about what Newton's method needs to finish.

    That method sets most rows aside, so with many more rows than weights it costs few of these steps.
    """
    size = program.layout.size
    return min(400, size / 2, math.inf if program.is_large else max(size**2 / program.n_rows / 2, 10))


def _reflected(point: Point, before: State) -> Point:
    """The point with each multiplier twice as far from where it was. Its gradient gives the method's step."""
    program, row_costs, rows = point.program, point.program.layout.row_costs, point.rows
    q, z = 2 * rows.q - before.q, row_costs.float_arguments(point.local)
    pull = row_costs.derivatives(z, row_costs.masses(q) * program.weight, rows.slopes, np.zeros(1))[0]
    if len(before.kinks):
        further = row_costs.per_term(row_costs.kinks[2] * (rows.kinks - before.kinks))
        pull += row_costs.masses(rows.q) * program.weight * further
    return replace(
        point,
        rows=rows._replace(q=q, gradient=row_costs.directions.T @ pull),
        regularizer_gradient=point.regularizer_gradient + point.regularizer_slopes - before.regularizer_slopes,
    )


def _stiffest(program: Program, state: State) -> Hessian:
    """The Hessian with all the options of each row tied, and every term on its kink."""
    row_costs, regularizer, smoothed = program.layout.row_costs, program.whole_regularizer, Smoothed(program, state)
    point = Smoothed(program, replace(state, width=1e9)).at(state.x, program.local(state.x))
    # A row on a flat part of its loss may move to a curved one.
    curvature = np.maximum(point.rows.curvature, point.rows.curvature.mean(1, keepdims=True))
    if len(state.kinks):
        curvature += row_costs.masses(state.q) * program.weight * row_costs.per_term(row_costs.kinks[2] / state.width)
    on_kinks = 2 * regularizer.ridge + (regularizer.left < regularizer.right) / smoothed.regularizer_mu
    rows = point.rows._replace(q=state.q, curvature=curvature)
    return Hessian(replace(point, rows=rows, regularizer_curvature=on_kinks), smoothed.row_mu)


def _shared_inverse(hessian: Hessian) -> Inverse | None:
    """Of a matrix above the Hessian, in which all scores have one and the same block."""
    program, layout = hessian.program, hessian.program.layout
    n_scores, n_features, C = layout.row_costs.n_scores, layout.n_features, abs(program.regularizer.C)
    places = np.arange(layout.n_coef).reshape(n_scores, n_features)
    X = program.X
    if layout.fit_intercept:
        places = np.column_stack([places, layout.n_coef + np.arange(n_scores)])
        ones = np.ones((program.n_rows, 1))
        X = by_rows(scipy.sparse.hstack([X, ones])) if is_sparse(X) else np.hstack([X, ones])
    if (program.size - places.size) * program.size > _LARGEST_BORDER:
        return None
    diagonal = (hessian.point.regularizer_curvature[: C.shape[0]] * C.sum(1)) @ C
    diagonal = np.maximum(diagonal[places].max(0), _DAMPING * program.mass)
    if (block := ridge_inverse(X, _largest_curvatures(hessian), diagonal)) is None:
        return None

    def by_scores(x: np.ndarray) -> np.ndarray:
        solved = np.empty(places.size)
        solved[places] = block(x[places])
        return solved

    return _bordered(hessian, by_scores, places.size)


def _largest_curvatures(hessian: Hessian) -> np.ndarray:
    """The largest eigenvalue of each row's Hessian by its local coordinates, by the power method."""
    direction = np.random.default_rng(0).standard_normal(hessian.point.local.shape)
    for _ in range(8):
        direction = hessian.local_times(direction)[0]
        size = np.linalg.norm(direction, axis=0)
        direction /= np.maximum(size, 1e-300)
    return 1.05 * size


def _bordered(hessian: Hessian, inverse: Inverse, size: int) -> Inverse:
    """Widen an inverse over the first entries of x to the thresholds and ν, by their Schur complement."""
    n_border = hessian.program.size - size
    solved, complement = np.empty((n_border, size)), np.empty((n_border, n_border))
    for j in range(n_border):
        direction = np.eye(1, size + n_border, size + j)[0]
        solved[j] = inverse(hessian.times(direction)[:size])
        direction[:size] = -solved[j]
        complement[j] = hessian.times(direction)[size:]
    by_complement = definite_inverse(complement + np.diag(_DAMPING * hessian.program.metric[size:]))

    def whole(x: np.ndarray) -> np.ndarray:
        border = by_complement(x[size:] - solved @ x[:size])
        return np.concatenate([inverse(x[:size]) - border @ solved, border])

    return whole


def _flat(state: State, kinked: np.ndarray) -> np.ndarray:
    """What changes in a state, as one vector. Of the regularizer's slopes, only those with a kink do."""
    return np.concatenate([state.x, state.q.ravel(), state.kinks.ravel(), state.regularizer_slopes[kinked]])


def _shaped(flat: np.ndarray, like: State, kinked: np.ndarray) -> State:
    slopes = like.regularizer_slopes.copy()
    x, q, kinks, slopes[kinked] = np.split(flat, np.cumsum([like.x.size, like.q.size, like.kinks.size]))
    return State(x, q.reshape(like.q.shape), kinks.reshape(like.kinks.shape), slopes, like.width)
