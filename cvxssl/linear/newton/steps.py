"""Semismooth Newton steps, which minimise the smoothed program of one round."""

import math
from typing import NamedTuple

import numpy as np

from cvxssl.linear.newton.hessian import Hessian
from cvxssl.linear.newton.predictor import on_same_ties
from cvxssl.linear.newton.program import Program
from cvxssl.linear.newton.smoothing import Smoothed, SmoothedPoint
from cvxssl.linear.newton.state import State
from cvxssl.utils.clock import Clock

#: Errors are in units of scores. The method aims at this one.
TARGET = 1e-12
#: It counts this one as converged.
ACCEPTABLE = 1e-8
_MOST_STEPS_IN_A_ROUND = 60
_MOST_TRIALS = 40


class Minimum(NamedTuple):
    """Of the program, smoothed around a state. ``error`` covers both the violation and what the Newton steps left."""

    state: State
    point: SmoothedPoint
    n_steps: int
    violation: float
    error: float


class Newton:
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
        self._tolerance = 0.3 if program.n_rows > 50_000 else 0.05

    def minimise(
        self, state: State, last: Minimum | None = None, most_steps: int = _MOST_STEPS_IN_A_ROUND
    ) -> Minimum | None:
        """As far as is worthwhile before the multipliers move. None if the numbers overflow.

        ``last`` is the minimum that the state comes from, if there is one.
        """
        program = self._program
        smoothed = Smoothed(program, state)
        point = self._first_point(smoothed, last)
        decrement = math.inf
        for n_steps in range(1, most_steps + 1):
            self._clock.tick(f"solving on {program.n_rows:,} rows", gap=self._gap)
            last_decrement = decrement
            point, decrement = self._step(smoothed, point)
            progress = smoothed.progress(point)
            self._gap = (progress.gap + decrement) * program.unit
            if not decrement > max(self._tolerance * progress.gain, TARGET**2 * self._scale):
                break
            follows_rounding = n_steps > 5 and last_decrement < decrement < ACCEPTABLE**2 * self._scale
            if follows_rounding:  # along a flat direction
                break
        if not math.isfinite(decrement):
            return None
        error = max(progress.violation, math.sqrt(decrement / self._scale)) / (1 + program.distance(point.x))
        return Minimum(state, point, n_steps, progress.violation, error)

    def _first_point(self, smoothed: Smoothed, last: Minimum | None) -> SmoothedPoint:
        """The predicted minimiser, unless the state's point is better."""
        program = self._program
        if last is None:
            return smoothed.at(smoothed.state.x, program.local(smoothed.state.x))
        start = smoothed.at(last.point.x, last.point.local)
        step = self._direction(smoothed, *on_same_ties(last.point, last.state, smoothed))
        change = program.layout.float_local(program.X, step[: program.layout.size])
        predicted = smoothed.at(start.x + step, start.local + change)
        if predicted.value < start.value + start.noise:
            return predicted
        return start

    def _direction(self, smoothed: Smoothed, point: SmoothedPoint, gradient: np.ndarray) -> np.ndarray:
        """By the Hessian at this point. It is NaN after an overflow."""
        program = self._program
        steepness = math.sqrt(abs(gradient @ program.metric.solve(gradient)) / program.mass)
        if not math.isfinite(steepness + point.value):
            return np.full(program.size, math.nan)
        damping = program.metric.scaled(max(steepness / self._radius, 1e-13))
        return Hessian(point, smoothed.row_mu).solve(gradient, damping)

    def _step(self, smoothed: Smoothed, point: SmoothedPoint) -> tuple[SmoothedPoint, float]:
        """The new point and the decrement, which is NaN after an overflow."""
        program = self._program
        direction = self._direction(smoothed, point, point.gradient)
        decrement = -float(point.gradient @ direction)
        if not math.isfinite(decrement):
            return point, math.nan
        if decrement <= 0:
            return point, 0.0

        found, length = _line_search(smoothed, point, direction, decrement)
        if length >= 1:
            self._radius = min(16 * self._radius, 1e8)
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
            is_near_minimum = falls and abs(slope) <= 0.5 * decrement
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
