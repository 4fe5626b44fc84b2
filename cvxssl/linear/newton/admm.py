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
from cvxssl.linear.newton.iteration import Round
from cvxssl.linear.newton.metric import Metric
from cvxssl.linear.newton.program import Program
from cvxssl.linear.newton.smoothing import Smoothed, SmoothedPoint
from cvxssl.linear.newton.state import State
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, by_rows, is_sparse

#: With fewer weights, Newton's method alone is faster.
_FEWEST_WEIGHTS = 400
#: The error, in scores, at which it stops.
TARGET = 1e-11
#: Relative to the program's metric. It keeps rounding from moving the weights along flat directions.
_DAMPING = 1e-6
#: The most entries of a dense matrix of multipliers × weights.
_LARGEST_BORDER = 2**25
_POWER_STEPS = 8


def steps(program: Program, state: State, clock: Clock) -> Iterator[Round]:
    """Each state that is better than all before it. None at all if the program does not suit the method."""
    if not _suits(program, state):
        return
    clock.tick(f"factoring for {program.layout.size:,} weights")
    # ν ≥ 0 seldom binds, and a stiff penalty for it would slow ν down.
    norms = program.knowledge_norms / 5
    metric = Metric(np.append(program.metric.diagonal[: program.layout.size], norms**2))
    program = replace(program, knowledge_norms=norms, metric=metric)
    inverse = _stiffest_inverse(program, state)
    if inverse is None:
        return

    kinked = np.flatnonzero(program.whole_regularizer.kinked)
    mu = _multiplier_weights(program, state, kinked)
    anderson = Anderson(program.size + len(mu))
    least_error = math.inf
    last_halved = math.inf
    steps_since_halved = 0
    while least_error > TARGET and steps_since_halved < _patience(program):
        smoothed = Smoothed(program, state)
        point = smoothed.at(state.x, program.local(state.x))
        gradient = _reflected_gradient(point, state)
        step = inverse(-gradient)
        after = State(state.x + step, point.rows.q, point.rows.kinks, point.regularizer_slopes, state.width)

        progress = smoothed.progress(point)
        decrement = -(gradient @ step)
        residual = math.sqrt(abs(progress.gain + decrement) / program.mass)
        error = max(progress.violation, residual) / (1 + program.distance(point.x))
        if error < least_error:
            least_error = error
            yield Round(after, program.distance(step), error)
        clock.tick(f"solving on {program.n_rows:,} rows", gap=(progress.gap + decrement) * program.unit)
        steps_since_halved += 1
        if residual < 0.5 * last_halved:
            last_halved = residual
            steps_since_halved = 0

        # The multipliers' changes are weighted by their μ, and the step by the matrix that was inverted.
        result = _flattened(after, kinked)
        change = result - _flattened(state, kinked)
        weighted = np.concatenate([-gradient, mu * change[program.size :]])
        state = _unflattened(anderson.next(result, change, weighted), after, kinked)


def _suits(program: Program, state: State) -> bool:
    """Whether the program has many weights, and a kink or a max."""
    if program.layout.size < _FEWEST_WEIGHTS or not program.n_rows:
        return False
    if program.is_large and not program.has_dear_steps:
        return False
    has_max = (state.q > 0).sum(0).max() > 1
    return bool(has_max or len(state.kinks) or program.whole_regularizer.kinked.any())


def _patience(program: Program) -> float:
    """The steps within which the residual has to halve. They cost about what Newton's method needs to finish.

    That method sets most rows aside, so with many more rows than weights it costs few of these steps.
    """
    size = program.layout.size
    patience = min(400, size / 2)
    if program.is_large:
        return patience
    return min(patience, max(size**2 / program.n_rows / 2, 10))


def _multiplier_weights(program: Program, state: State, kinked: np.ndarray) -> np.ndarray:
    """The μ of each multiplier, in the order of :func:`_flattened`."""
    smoothed = Smoothed(program, state)
    row_mu = np.broadcast_to(smoothed.row_mu, state.q.shape)
    kink_mu = np.full(state.kinks.size, state.width)
    return np.concatenate([row_mu.ravel(), kink_mu, smoothed.regularizer_mu[kinked]])


def _reflected_gradient(point: SmoothedPoint, before: State) -> np.ndarray:
    """With each multiplier twice as far from where it was. That gives the method's step."""
    rows = point.rows
    slopes_move = point.regularizer_slopes - before.regularizer_slopes
    return point.gradient_after(rows.q - before.q, rows.kinks - before.kinks, slopes_move)


def _stiffest_inverse(program: Program, state: State) -> Inverse | None:
    """Of the Hessian with all the options of each row tied, and every term on its kink."""
    row_costs = program.row_costs
    regularizer = program.whole_regularizer
    smoothed = Smoothed(program, state)
    point = Smoothed(program, replace(state, width=1e9)).at(state.x, program.local(state.x))
    # A row on a flat part of its loss may move to a curved one.
    curvature = np.maximum(point.rows.curvature, point.rows.curvature.mean(1, keepdims=True))
    if len(state.kinks):
        on_kinks = row_costs.per_term(row_costs.kinks.jumps / state.width)
        curvature += row_costs.masses(state.q) * program.weight * on_kinks
    rows = point.rows._replace(q=state.q, curvature=curvature)
    regularizer_curvature = 2 * regularizer.ridge + regularizer.kinked / smoothed.regularizer_mu
    hessian = Hessian(replace(point, rows=rows, regularizer_curvature=regularizer_curvature), smoothed.row_mu)
    if program.is_large:
        return _shared_inverse(hessian)
    return hessian.inverse(program.metric.scaled(_DAMPING))


def _shared_inverse(hessian: Hessian) -> Inverse | None:
    """Of a matrix above the Hessian, in which all scores have one and the same block."""
    program = hessian.program
    layout = program.layout
    places = layout.score_places()
    X = _with_ones(program.X) if layout.fit_intercept else program.X
    if (program.size - places.size) * program.size > _LARGEST_BORDER:
        return None

    # The sums of the rows of |Cᵀ·diag(curvature)·C| give a diagonal matrix above it.
    C = abs(program.regularizer.C)
    diagonal = (hessian.point.regularizer_curvature[: C.shape[0]] * C.sum(1)) @ C
    diagonal = np.maximum(diagonal[places].max(0), _DAMPING * program.mass)
    block = ridge_inverse(X, _largest_curvatures(hessian), diagonal)
    if block is None:
        return None

    def by_scores(x: np.ndarray) -> np.ndarray:
        solved = np.empty(places.size)
        solved[places] = block(x[places])
        return solved

    return _bordered(hessian, by_scores, places.size)


def _with_ones(X: Matrix) -> Matrix:
    ones = np.ones((X.shape[0], 1))
    if is_sparse(X):
        return by_rows(scipy.sparse.hstack([X, ones]))
    return np.hstack([X, ones])


def _largest_curvatures(hessian: Hessian) -> np.ndarray:
    """The largest eigenvalue of each row's Hessian by its local coordinates, by the power method."""
    direction = np.random.default_rng(0).standard_normal(hessian.point.local.shape)
    for _ in range(_POWER_STEPS):
        direction, _ = hessian.local_times(direction, np.zeros(len(hessian.program.h)))
        size = np.linalg.norm(direction, axis=0)
        direction /= np.maximum(size, 1e-300)
    return 1.05 * size


def _bordered(hessian: Hessian, inverse: Inverse, size: int) -> Inverse:
    """Widen an inverse over the first entries of x to the thresholds and ν, by their Schur complement."""
    n_border = hessian.program.size - size
    solved = np.empty((n_border, size))
    complement = np.empty((n_border, n_border))
    for j in range(n_border):
        direction = np.eye(1, size + n_border, size + j)[0]
        solved[j] = inverse(hessian.times(direction)[:size])
        direction[:size] = -solved[j]
        complement[j] = hessian.times(direction)[size:]
    by_complement = definite_inverse(complement + np.diag(_DAMPING * hessian.program.metric.diagonal[size:]))

    def whole(x: np.ndarray) -> np.ndarray:
        border = by_complement(x[size:] - solved @ x[:size])
        return np.concatenate([inverse(x[:size]) - border @ solved, border])

    return whole


def _flattened(state: State, kinked: np.ndarray) -> np.ndarray:
    """What changes in a state, as one vector. Of the regularizer's slopes, only those with a kink do."""
    return np.concatenate([state.x, state.q.ravel(), state.kinks.ravel(), state.regularizer_slopes[kinked]])


def _unflattened(flat: np.ndarray, like: State, kinked: np.ndarray) -> State:
    x, q, kinks, kinked_slopes = np.split(flat, np.cumsum([like.x.size, like.q.size, like.kinks.size]))
    slopes = like.regularizer_slopes.copy()
    slopes[kinked] = kinked_slopes
    return State(x, q.reshape(like.q.shape), kinks.reshape(like.kinks.shape), slopes, like.width)
