"""The method of multipliers, with semismooth Newton steps on the smoothed program.

A *round* minimises the smoothed program, and then moves the multipliers to their maximisers there. The method ends at
the solution to about the precision of floats, with multipliers that are exactly at their bounds off the ties. That is
what the dual bounds and exact mode need, and what interior-point solvers do not give.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cvxssl.linear.newton.hessian import Hessian
from cvxssl.linear.newton.program import Program
from cvxssl.linear.newton.smoothing import Smoothed, SmoothedPoint
from cvxssl.linear.newton.state import State
from cvxssl.model.game import UNLABELED
from cvxssl.utils.clock import Clock

#: Errors are in units of scores. The method aims at this one.
_TARGET = 1e-12
#: It counts this one as converged.
ACCEPTABLE = 1e-8
_MOST_STEPS_IN_A_ROUND = 60
#: The most steps in all. A round counts as at least ten.
_BUDGET = 800
_NARROWEST = 1e-10
_MOST_TRIALS = 40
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
            if cleaned.error <= max(10 * _TARGET, last.error):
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
    newton = _Newton(program, clock)
    local = program.local(state.x)
    least_error = math.inf
    n_stalls = 0
    n_steps = 0
    may_test_centre = (
        program.set_aside is None and not program.has_dear_steps and bool((program.labels == UNLABELED).any())
    )
    while n_steps < _BUDGET:
        found = newton.minimise(state, local)
        if found is None:
            return
        if may_test_centre and program.distance(found.point.x) < 0.5 * program.distance(state.x):
            may_test_centre = False
            at_centre = _optimal_centre(program, found.point, clock)
            if at_centre is not None:
                yield at_centre
                return
        point = found.point
        local = point.local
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


class _Minimum(NamedTuple):
    """Of the smoothed program. ``error`` covers both the violation and what the Newton steps left."""

    point: SmoothedPoint
    n_steps: int
    violation: float
    error: float


def _optimal_centre(program: Program, point: SmoothedPoint, clock: Clock) -> Round | None:
    """Multipliers near the point's that make x = 0 the solution; None if a few steps find none.

    The rounds head for the centre where the baseline is in C. All options tie there, so the smoothed program looks the
    same at every width, and narrowing it step by step gains nothing. Nor is an option needed that has no responsibility
    yet. Without those, which would keep entering and leaving, Newton's method solves the oracle's LP at once.
    """
    width = _usual_width(program)
    is_unused = (point.rows.q == 0) & (program.labels == UNLABELED)
    restricted = replace(program, offset=np.where(is_unused, -np.inf, program.offset))
    newton = _Newton(restricted, clock)
    x = np.zeros(program.size)
    distance = 10 * width
    for _ in range(_CENTRE_ROUNDS):
        state = State(x, point.rows.q, point.rows.kinks, point.regularizer_slopes, width)
        found = newton.minimise(state, program.base, _CENTRE_STEPS)
        if found is None or not program.distance(found.point.x) < distance:
            return None
        point = found.point
        distance = program.distance(point.x)
        error = max(found.error, distance)
        if error < 100 * _TARGET:
            return Round(State(point.x, point.rows.q, point.rows.kinks, point.regularizer_slopes, width), 0.0, error)
    return None


def _narrowed(width: float, found: _Minimum, moved: float) -> float:
    """The easier the last round was, the more the smoothing narrows."""
    if found.n_steps <= 2:
        factor = 0.1
    elif found.n_steps <= 8:
        factor = 0.25
    else:
        factor = 0.5
    # While the scores still travel across ties, narrow smoothing would stop each step at the next tie.
    return max(width * factor, min(0.03 * moved, 2 * found.violation))


def _is_finished(program: Program, error: float, n_stalls: int) -> bool:
    """The longer the error has not halved, the larger one is accepted."""
    if n_stalls >= 5:
        return error < ACCEPTABLE
    if n_stalls >= 2:
        return error < 100 * _TARGET
    if program.has_dear_steps:
        return error <= 10 * _TARGET
    return error <= _TARGET


class _Newton:
    """Damped Newton steps within a trust radius, which is kept from round to round.

    A step's *decrement* is −gradient·step, which is twice the fall that the quadratic model predicts.
    """

    def __init__(self, program: Program, clock: Clock) -> None:
        self._program = program
        self._clock = clock
        self._radius = 1.0
        self._gap: float | None = None
        # A decrement of error²·scale counts as that error. Conjugate gradients are slow to reach the last digits.
        self._scale = program.mass * (1e6 if program.has_dear_steps else 1)
        # A round ends at a decrement of this part of the multipliers' gain. With very many rows the smoothed program
        # is nearly quadratic, so one step leaves little of its decrement.
        self._tolerance = 0.3 if program.n_rows > 50_000 else 0.03

    def minimise(self, state: State, local: np.ndarray, most_steps: int = _MOST_STEPS_IN_A_ROUND) -> _Minimum | None:
        """As far as is worthwhile before the multipliers move. None if the numbers overflow."""
        program = self._program
        smoothed = Smoothed(program, state)
        point = smoothed.at(state.x, local)
        decrement = math.inf
        for n_steps in range(1, most_steps + 1):
            self._clock.tick(f"solving on {program.n_rows:,} rows", gap=self._gap)
            last_decrement = decrement
            point, decrement = self._step(smoothed, point)
            progress = smoothed.progress(point)
            self._gap = (progress.gap + decrement) * program.unit
            if not decrement > max(self._tolerance * progress.gain, _TARGET**2 * self._scale):
                break
            follows_rounding = n_steps > 5 and last_decrement < decrement < ACCEPTABLE**2 * self._scale
            if follows_rounding:  # along a flat direction
                break
        if not math.isfinite(decrement):
            return None
        error = max(progress.violation, math.sqrt(decrement / self._scale)) / (1 + program.distance(point.x))
        return _Minimum(point, n_steps, progress.violation, error)

    def _step(self, smoothed: Smoothed, point: SmoothedPoint) -> tuple[SmoothedPoint, float]:
        """The new point and the decrement, which is NaN after an overflow."""
        program = self._program
        gradient = point.gradient
        steepness = math.sqrt(abs(gradient @ program.metric.solve(gradient)) / program.mass)
        if not math.isfinite(steepness + point.value):
            return point, math.nan
        damping = program.metric.scaled(max(steepness / self._radius, 1e-13))
        direction = Hessian(point, smoothed.row_mu).solve(damping)
        decrement = -float(gradient @ direction)
        if not math.isfinite(decrement):
            return point, math.nan
        if decrement <= 0:
            return point, 0.0

        found, length = _line_search(smoothed, point, direction, decrement)
        if length >= 1:
            self._radius = min(4 * self._radius, 1e8)
        else:
            travelled = length * program.distance(direction)
            shorter = max(0.5 * self._radius * length**0.5, 4 * travelled, smoothed.state.width)
            self._radius = min(self._radius, shorter)
        if not length:
            return found, 0.0
        return found, decrement


def _line_search(
    smoothed: Smoothed, start: SmoothedPoint, direction: np.ndarray, decrement: float
) -> tuple[SmoothedPoint, float]:
    """A point on the line with a lower value and a much smaller slope, and the step's length.

    The minimum lies between the lengths ``low`` and ``high``, where the slope changes its sign.
    """
    program = start.program
    change = program.layout.float_local(program.X, direction[: program.layout.size])
    is_rounding = decrement < 1e-10 * start.noise
    best = start
    low = 0.0
    low_slope = -decrement
    high = high_slope = math.inf
    length = 1.0
    for trial in range(_MOST_TRIALS):
        point = smoothed.at(start.x + length * direction, start.local + length * change)
        slope = float(np.vdot(point.rows.gradient, change) + point.outside_gradient @ direction)
        if math.isfinite(slope + point.value):
            falls = point.value <= start.value + start.noise + point.noise
            is_near_minimum = falls and abs(slope) <= 0.3 * decrement
            if is_near_minimum or is_rounding or (length == 1 and slope <= 0):
                return point, length
        else:
            slope = math.inf
        if slope < 0:
            best = point
            low = length
            low_slope = slope
        else:
            high = length
            high_slope = slope
        if trial > 12 and high - low < 0.01 * low:
            break
        # The slope may be very steep somewhere, so secant steps alternate with geometric halving.
        if trial % 2 and low:
            length = math.sqrt(low * high)
        else:
            fraction = -low_slope / (high_slope - low_slope)
            length = low + (high - low) * min(max(fraction, 0.02), 0.9)
    return best, low
