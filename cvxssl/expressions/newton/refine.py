"""The method of multipliers, with Newton steps on the smoothed program.

An atom with kinks, or a constraint, is max_σ σ·u over its slopes. Each round puts

    max_σ  σ·u − (μ/2)·‖σ − σ_old‖²

in its place, minimises over x, and takes the projection of σ_old + u/μ as the new slopes. At a fixed point
the smoothing has no effect, so x is the true minimiser and the slopes are subgradients that cancel.
"""

import math
from dataclasses import dataclass

import numpy as np

from cvxssl.expressions.graph.program import INDICATOR
from cvxssl.expressions.newton.flat import FlatProgram
from cvxssl.expressions.newton.point import FlatPoint, Smoothing
from cvxssl.utils.clock import Clock

#: All lengths are in units of each entry of x. Kinks are smoothed to the first width, and then to ever narrower ones.
_FIRST_WIDTH = 1e-4
_LAST_WIDTH = 1e-7
#: The method aims at the first error, and counts the second as converged.
_TARGET = 1e-14
_ACCEPTABLE = 1e-9
_ON_KINK = 1e-10
_MAX_ROUNDS = 25
_MAX_STEPS = 40
#: A row's length is taken along so many random directions.
_SKETCH = 8


@dataclass(frozen=True, eq=False)
class Refined:
    """A minimiser in floats.

    Attributes
    ----------
    slopes : for each atom with kinks and each indicator, by its node's number; an indicator's are the multipliers
    lengths : for the same nodes, how far each group's input moves when x moves by its units
    scale : about how far the objective then moves
    error : the length of the step that would come next, relative to x
    """

    point: FlatPoint
    slopes: dict[int, np.ndarray]
    units: np.ndarray
    lengths: dict[int, np.ndarray]
    scale: float
    error: float = math.inf

    @property
    def converged(self) -> bool:
        return self.error < _ACCEPTABLE

    @property
    def x(self) -> np.ndarray:
        return self.point.x

    @property
    def w(self) -> np.ndarray:
        """x without the knowledge's multipliers."""
        return self.x[: self.point.flat.program.graph.n_scalars]

    def tolerance(self, number: int) -> np.ndarray:
        """For each group of a node, (groups, 1): how near to a kink its input is taken to be on it."""
        return _ON_KINK * (1 + _length(self.x, self.units)) * self.lengths[number][:, None]


def refine(
    flat: FlatProgram,
    x: np.ndarray,
    units: np.ndarray,
    clock: Clock,
    slopes: dict[int, np.ndarray] | None = None,
    *,
    ridge: np.ndarray | None = None,
    moving: np.ndarray | None = None,
    is_near: bool = True,
) -> Refined:
    """From x, with guesses of some ``slopes``. Only the ``moving`` entries change. ``ridge``·x² is added."""
    ridge = np.zeros(flat.size) if ridge is None else ridge
    moving = np.ones(flat.size, dtype=bool) if moving is None else moving
    start = start_at(flat, x, units, slopes)
    slopes = start.slopes
    # Guessed multipliers hold x in place, so their indicators start wide. Stiff ones would block Newton's steps.
    guessed = [number for number in flat.program.indicators if number in slopes and slopes[number].any()]
    widths = dict.fromkeys(slopes, _FIRST_WIDTH if is_near else 1.0) | dict.fromkeys(guessed, 1.0)
    softness = softness_at(start)
    least_error = math.inf
    best = start.point
    stalls = 0
    for _ in range(_MAX_ROUNDS):
        mu = {number: widths[number] * softness[number] for number in widths}
        point = FlatPoint(flat, Smoothing(slopes, mu, ridge), x)
        size = 1 + _length(point.x, units)
        width = min(widths.values(), default=0.0)
        point, last_step = _minimised(point, units, moving, max(_TARGET * size, width * 1e-6), clock)
        slopes = _slopes_at(point)
        error = max(last_step, _distance_to_kinks(point, slopes, start.lengths)) / size
        if not math.isfinite(error):
            break
        stalls = 0 if error < least_error / 2 else stalls + 1
        if error < least_error:
            least_error = error
            best = point
        patience = 2 if least_error < _ACCEPTABLE else 6
        if error <= _TARGET or not mu or stalls >= patience:
            break
        x = _predicted(point, slopes, units, moving)
        widths = {number: max(each / 30, _LAST_WIDTH) for number, each in widths.items()}
    return Refined(best, _corrected_slopes(best, units, moving), units, start.lengths, start.scale, least_error)


def _distance_to_kinks(point: FlatPoint, slopes: dict[int, np.ndarray], lengths: dict[int, np.ndarray]) -> float:
    """μ·(new slopes − old) is how far the inputs are from the kinks that those slopes belong to."""
    old, mu, _ = point.smoothing
    distances = (np.abs(slopes[number] - old[number]).max(1) * mu[number] / lengths[number] for number in mu)
    return max((float(distance.max()) for distance in distances), default=0.0)


def start_at(
    flat: FlatProgram, x: np.ndarray, units: np.ndarray, slopes: dict[int, np.ndarray] | None = None
) -> Refined:
    """x as it is, with the lengths there. A kink with no guessed slope gets that of a slight smoothing."""
    z = flat.entries_at(x)
    guesses = {}
    for term in flat.terms:
        if term.has_kinks:
            u = term.input_at(z)
            guesses[term.number] = np.zeros(u.shape)
            if slopes is not None and term.number in slopes:
                guesses[term.number] = slopes[term.number]
            elif term.node.atom != INDICATOR:
                mu = np.full(len(u), _FIRST_WIDTH * (np.abs(u).mean() or 1))
                guesses[term.number] = term.smoothed(u, np.zeros(u.shape), mu).slopes
    unchanged = {number: np.full(len(guess), np.inf) for number, guess in guesses.items()}
    point = FlatPoint(flat, Smoothing(guesses, unchanged, np.zeros(flat.size)), x)

    directions = np.random.default_rng(0).choice([-1.0, 1.0], (flat.size, _SKETCH)) * units[:, None]
    lengths = {}
    scale = float(np.linalg.norm(flat.objective[: flat.size] * units))
    for term, expansion, change in zip(flat.terms, point.expansions, point.changes(directions), strict=True):
        length = np.nan_to_num(np.sqrt((change**2).mean(2).max(1)), posinf=0)
        typical = np.median(length[length > 0]) if length.any() else 1.0
        lengths[term.number] = np.maximum(length, 1e-3 * typical)
        if term.node.atom != INDICATOR:
            steepness = np.abs(expansion.slopes).max(1) + np.abs(expansion.curvature.diagonal).max(1) * length
            effects = np.abs(point.adjoint[term.place]) * length * (1 if term.has_kinks else steepness)
            scale += float(np.linalg.norm(np.nan_to_num(effects, posinf=0)))
    return Refined(point, guesses, units, lengths, scale or 1.0)


def softness_at(start: Refined) -> dict[int, np.ndarray]:
    """μ / width. A multiplier has no bound, so an indicator is made as stiff as the whole objective."""
    found = {}
    for term in start.point.flat.terms:
        if term.has_kinks:
            length = start.lengths[term.number]
            found[term.number] = length**2 / start.scale if term.node.atom == INDICATOR else length
    return found


def _slopes_at(point: FlatPoint) -> dict[int, np.ndarray]:
    pairs = zip(point.flat.terms, point.expansions, strict=True)
    return {term.number: expansion.slopes for term, expansion in pairs if term.has_kinks}


def _predicted(point: FlatPoint, slopes: dict[int, np.ndarray], units: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Where the minimiser goes when the smoothing is centred at these slopes, as long as the same kinks hold.

    Without this step, the inputs would lie outside the next, narrower smoothing, and each kink would be sought anew.
    """
    part = 1e-3
    previous = point.smoothing.slopes
    shifted = {number: previous[number] + part * (slopes[number] - previous[number]) for number in slopes}
    nearby = FlatPoint(point.flat, point.smoothing._replace(slopes=shifted), point.x)
    x = point.x + point.newton_step((nearby.gradient - point.gradient) / part, 1.0, units, moving)
    return x if np.isfinite(point.flat.entries_at(x)).all() else point.x


def _corrected_slopes(point: FlatPoint, units: np.ndarray, moving: np.ndarray) -> dict[int, np.ndarray]:
    """A slope on a kink has the rounding of u / μ. Newton's next step is too short for x to show, but mends that."""
    slopes = _slopes_at(point)
    steepness = _length(point.gradient * moving, 1 / units)
    if not slopes or not steepness > 0:
        return slopes
    step = point.newton_step(point.gradient, _FIRST_WIDTH, units, moving)
    for term, expansion, change in zip(point.flat.terms, point.expansions, point.changes(step[:, None]), strict=True):
        if term.has_kinks:
            correction = expansion.curvature.times(change)[:, :, 0]
            slopes[term.number] = expansion.slopes + np.nan_to_num(correction, posinf=0, neginf=0)
    return slopes


def _length(step: np.ndarray, units: np.ndarray) -> float:
    return float(np.abs(step / units).max(initial=0))


def _minimised(
    point: FlatPoint, units: np.ndarray, moving: np.ndarray, tolerance: float, clock: Clock
) -> tuple[FlatPoint, float]:
    """The minimiser of the smoothed program, and the length of the step that would come next."""
    radius = 1.0
    length = math.inf
    for _ in range(_MAX_STEPS):
        clock.tick("refining by Newton's method")
        steepness = _length(point.gradient * moving, 1 / units)
        if not steepness > 0:
            return point, steepness
        step = point.newton_step(point.gradient, radius, units, moving)
        before = length
        length = _length(step, units)
        is_rounding = before <= 2 * length and length < _ACCEPTABLE
        if not -point.gradient @ step > 0 or length <= _TARGET or is_rounding:
            return point, length
        moved, step_size = _line_search(point, step)
        if not step_size:
            return point, length
        is_smooth_there = step_size == 1 and length <= tolerance
        point = moved
        if is_smooth_there:
            return point, 0.0
        radius = radius * 8 if step_size >= 1 else min(radius, 8 * step_size * length + _FIRST_WIDTH)
    return point, length


def _line_search(start: FlatPoint, step: np.ndarray) -> tuple[FlatPoint, float]:
    """A point on the line with a much smaller slope. Values are not compared, as a constant could swamp them."""
    first_slope = float(start.gradient @ step)
    best = start
    low = 0.0
    low_slope = first_slope
    high = math.inf
    high_slope = math.inf
    step_size = 1.0
    for trial in range(30):
        point = FlatPoint(start.flat, start.smoothing, start.x + step_size * step)
        slope = float(point.gradient @ step)
        if abs(slope) <= -0.2 * first_slope:
            return point, step_size
        if slope < 0:
            best = point
            low = step_size
            low_slope = slope
        else:  # It is past the minimum, or outside a domain.
            high = step_size
            high_slope = slope if math.isfinite(slope) else math.inf
        if high == math.inf:
            if trial >= 3:
                break
            step_size *= 4
            continue
        if trial >= 3 and (high - low) * np.abs(step).max() <= np.spacing(np.abs(start.x).max()):
            break
        # The slope may be very steep somewhere, so secant steps alternate with halving.
        secant = min(max(-low_slope / (high_slope - low_slope), 0.02), 0.9)
        step_size = low + (high - low) * (0.5 if trial % 3 == 2 else secant)
    return best, low
