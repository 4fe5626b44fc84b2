"""The method of multipliers, with semismooth Newton steps on the smoothed program.

A *round* minimises the smoothed program, and then moves the multipliers to their maximisers there. The method ends at
the solution to about the precision of floats, with multipliers that are exactly at their bounds off the ties. That is
what the dual bounds and exact mode need, and what interior-point solvers do not give.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cvxssl.linear.newton.program import Program
from cvxssl.linear.newton.smoothing import SmoothedPoint
from cvxssl.linear.newton.state import State
from cvxssl.linear.newton.steps import ACCEPTABLE, TARGET, Minimum, Newton
from cvxssl.model.game import UNLABELED
from cvxssl.utils.clock import Clock

#: The most steps in all. A round counts as at least ten.
_BUDGET = 800
_NARROWEST = 1e-10
#: The test of whether the centre is optimal gets so many rounds, of so many steps.
_CENTRE_ROUNDS = 4
_CENTRE_STEPS = 6


@dataclass(frozen=True)
class Round:
    """The state after an update of the multipliers, how far the scores moved for it, and the error that is left."""

    state: State
    moved: float
    error: float


def rounds(program: Program, state: State, clock: Clock) -> Iterator[Round]:
    """Minimise, update the multipliers, narrow the smoothing, and again, until the error stops falling."""
    usual_width = _usual_width(program)
    last = None
    for last in _rounds(program, state, clock, _NARROWEST):
        yield last
    if last is None or program.has_dear_steps:
        return
    if last.error < ACCEPTABLE and last.state.width < 0.1 * usual_width:
        # The solution is a fixed point at any width, so a wider one takes the multipliers' rounding out again.
        widened = replace(last.state, width=usual_width)
        for cleaned in islice(_rounds(program, widened, clock, usual_width), 4):
            if cleaned.error <= max(10 * TARGET, last.error):
                yield cleaned
                return


def _usual_width(program: Program) -> float:
    """Narrow smoothing converges in fewer rounds, but magnifies the rounding in the multipliers.

    It also slows conjugate gradients down, by more than it gains.
    """
    if program.has_dear_steps:
        return 0.1
    return 1e-5 / max(1, program.mass / 1e3)


def _rounds(program: Program, state: State, clock: Clock, narrowest: float) -> Iterator[Round]:
    """The smoothing gets narrower than usual only while the error falls slowly."""
    newton = Newton(program, clock)
    found = None
    least_error = math.inf
    n_stalls = 0
    n_steps = 0
    may_test_centre = (
        program.set_aside is None and not program.has_dear_steps and bool((program.labels == UNLABELED).any())
    )
    while n_steps < _BUDGET:
        found = newton.minimise(state, found)
        if found is None:
            return
        if may_test_centre and program.distance(found.point.x) < 0.5 * program.distance(state.x):
            may_test_centre = False
            at_centre = _optimal_centre(program, found.point, clock)
            if at_centre is not None:
                yield at_centre
                return
        point = found.point
        n_steps += max(found.n_steps, 10)
        moved = program.distance(point.x - state.x)

        least_width = _usual_width(program) if found.error < 0.2 * least_error else narrowest
        width = min(state.width, max(least_width, _narrowed(state.width, found, moved)))
        state = State(point.x, point.rows.q, point.rows.kinks, point.regularizer_slopes, width)
        yield Round(state, moved, found.error)

        n_stalls = 0 if found.error < 0.5 * least_error else n_stalls + 1
        least_error = min(least_error, found.error)
        if _is_finished(program, found.error, n_stalls):
            return


def _optimal_centre(program: Program, point: SmoothedPoint, clock: Clock) -> Round | None:
    """Multipliers near the point's that make x = 0 the solution; None if a few steps find none.

    The rounds head for the centre where the baseline is in C. All options tie there, so the smoothed program looks the
    same at every width, and narrowing it step by step gains nothing. Nor is an option needed that has no responsibility
    yet. Without those, which would keep entering and leaving, Newton's method solves the oracle's LP at once.
    """
    width = _usual_width(program)
    is_unused = (point.rows.q == 0) & (program.labels == UNLABELED)
    restricted = replace(program, offset=np.where(is_unused, -np.inf, program.offset))
    newton = Newton(restricted, clock)
    x = np.zeros(program.size)
    distance = 10 * width
    for _ in range(_CENTRE_ROUNDS):
        state = State(x, point.rows.q, point.rows.kinks, point.regularizer_slopes, width)
        found = newton.minimise(state, most_steps=_CENTRE_STEPS)
        if found is None or not program.distance(found.point.x) < distance:
            return None
        point = found.point
        distance = program.distance(point.x)
        error = max(found.error, distance)
        if error < 100 * TARGET:
            return Round(State(point.x, point.rows.q, point.rows.kinks, point.regularizer_slopes, width), 0.0, error)
    return None


def _narrowed(width: float, found: Minimum, moved: float) -> float:
    """The easier the last round was, the more the smoothing narrows."""
    if found.n_steps <= 1:
        factor = 0.01
    elif found.n_steps <= 3:
        factor = 0.1
    else:
        factor = 0.4
    # While the scores still travel across ties, narrow smoothing would stop each step at the next tie.
    return max(width * factor, min(0.03 * moved, 2 * found.violation))


def _is_finished(program: Program, error: float, n_stalls: int) -> bool:
    """The longer the error has not halved, the larger one is accepted."""
    if n_stalls >= 5:
        return error < ACCEPTABLE
    if n_stalls >= 2:
        return error < 100 * TARGET
    if program.has_dear_steps:
        return error <= 10 * TARGET
    return error <= TARGET
