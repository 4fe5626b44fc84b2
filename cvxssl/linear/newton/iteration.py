"""The method of multipliers, with semismooth Newton steps on the smoothed program.

It ends at the solution to about the precision of floats, with multipliers that are exactly at their bounds off the
ties. That is what the dual bounds and exact mode need, and what interior-point solvers do not give.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cvxssl.linear.newton.hessian import Hessian
from cvxssl.linear.newton.program import Program, State
from cvxssl.linear.newton.smoothing import Point, Smoothed
from cvxssl.utils.clock import Clock

#: Errors are in units of scores. The method aims at the first, and counts the second as converged.
_TARGET, ACCEPTABLE = 1e-12, 1e-8
#: The most steps in one round, and the most in all.
_MAX_STEPS, _BUDGET = 60, 800


@dataclass(frozen=True)
class Round:
    """The state after an update of the multipliers, how far the scores moved for it, and the error that is left."""

    state: State
    moved: float
    error: float


def distance(program: Program, change: np.ndarray) -> float:
    """The root mean square change of the scores, and of Gᵀν, that this change of x makes."""
    return math.sqrt(change @ (program.metric * change) / program.mass)


def rounds(program: Program, state: State, clock: Clock) -> Iterator[Round]:
    """Minimise, update the multipliers, narrow the smoothing, and again, until the error stops falling."""
    # Narrow smoothing converges in fewer rounds, but magnifies the rounding in the multipliers.
    # It also slows conjugate gradients down, by more than it gains.
    usual_width = 0.1 if program.is_large else 1e-5 / max(1, program.mass / 1e3)
    last = None
    for last in _rounds(program, state, clock, usual_width, 1e-10):
        yield last
    if last and last.error < ACCEPTABLE and last.state.width < 0.1 * usual_width and not program.is_large:
        # The solution is a fixed point at any width, so a wider one takes that rounding out again.
        for cleaned in islice(
            _rounds(program, replace(last.state, width=usual_width), clock, usual_width, usual_width), 4
        ):
            if cleaned.error <= max(10 * _TARGET, last.error):
                yield cleaned
                return


def _rounds(program: Program, state: State, clock: Clock, usual_width: float, narrowest: float) -> Iterator[Round]:
    local, radius = program.local(state.x), 1.0
    best, stalls, gap = math.inf, 0, None
    # What the Newton step leaves costs its square. Conjugate gradients pay dearly for the last digits of that.
    scale = program.mass * (1e6 if program.is_large else 1)
    # With very many rows the smoothed program is nearly quadratic, so one step leaves little of its decrement.
    taken, patience = 0, 0.3 if program.n_rows > 50_000 else 0.03
    while taken < _BUDGET:
        smoothed = Smoothed(program, state)
        point, decrement = smoothed.at(state.x, local), math.inf
        for steps in range(1, _MAX_STEPS + 1):
            clock.tick(f"solving on {program.n_rows:,} rows", gap=gap)
            before, (point, decrement, radius) = decrement, _step(smoothed, point, radius)
            gain, violation, gap = smoothed.progress(point)
            gap = (gap + decrement) * program.unit
            if not decrement > max(patience * gain, _TARGET**2 * scale):
                break
            if steps > 5 and before < decrement < ACCEPTABLE**2 * scale:  # It chases rounding along a flat direction.
                break
        if not math.isfinite(decrement):
            return
        taken += max(steps, 10)
        error = max(violation, math.sqrt(decrement / scale)) / (1 + distance(program, point.x))
        moved, local = distance(program, point.x - state.x), point.local
        narrower = state.width * (0.1 if steps <= 2 else 0.25 if steps <= 8 else 0.5)
        # While the scores still travel across ties, narrow smoothing would stop each step at the next tie.
        width = min(
            state.width,
            max(usual_width if error < 0.2 * best else narrowest, narrower, min(0.03 * moved, 2 * violation)),
        )
        state = State(point.x, point.rows.q, point.rows.kinks, point.regularizer_slopes, width)
        yield Round(state, moved, error)
        stalls = 0 if error < 0.5 * best else stalls + 1
        best = min(best, error)
        if (
            error <= _TARGET * (10 if program.is_large else 1)
            or (stalls >= 2 and error < 100 * _TARGET)
            or (stalls >= 5 and error < ACCEPTABLE)
        ):
            return


def _step(smoothed: Smoothed, point: Point, radius: float) -> tuple[Point, float, float]:
    """A damped Newton step of at most ``radius``. Returns the new point, the squared decrement and the next radius."""
    program, gradient = point.program, point.gradient
    steepness = math.sqrt(gradient @ (gradient / program.metric) / program.mass)
    if not math.isfinite(steepness + point.value):
        return point, math.nan, radius
    damping = max(steepness / radius, 1e-13) * program.metric
    direction = Hessian(point, smoothed.row_mu).solve(damping)
    decrement = -float(gradient @ direction)
    if not decrement > 0:
        return point, 0.0 if math.isfinite(decrement) else math.nan, radius
    found, length = _line_search(smoothed, point, direction, decrement)
    if length >= 1:
        return found, decrement, min(4 * radius, 1e8)
    shorter = max(0.5 * radius * length**0.5, 4 * length * distance(program, direction), smoothed.state.width)
    return found, decrement if length else 0.0, min(radius, shorter)


def _line_search(smoothed: Smoothed, start: Point, direction: np.ndarray, decrement: float) -> tuple[Point, float]:
    """A point on the line with a lower value and a much smaller slope."""
    program = start.program
    change = program.layout.float_local(program.X, direction[: program.layout.size])
    low, low_slope, best = 0.0, -decrement, start
    high = high_slope = math.inf
    length = 1.0
    for trial in range(40):
        point = smoothed.at(start.x + length * direction, start.local + length * change)
        slope = float(np.vdot(point.rows.gradient, change) + point.outside_gradient @ direction)
        falls = point.value <= start.value + start.noise + point.noise
        if not math.isfinite(slope + point.value):
            high, high_slope = length, math.inf
        elif (
            (falls and abs(slope) <= 0.3 * decrement) or (slope <= 0 and length == 1) or decrement < 1e-10 * start.noise
        ):
            return point, length
        elif slope < 0:
            low, low_slope, best = length, slope, point
        else:
            high, high_slope = length, slope
        if low and high - low < 0.01 * low and trial > 12:
            break
        # The slope may be very steep somewhere, so secant steps alternate with geometric halving.
        fraction = -low_slope / (high_slope - low_slope)
        secant = low + (high - low) * min(max(fraction, 0.02), 0.9)
        length = math.sqrt(low * high) if trial % 2 and low else secant
    return best, low
