"""A box around w_sup from an L2 penalty and R's duality gap, for any loss and any number of weights.

Let ε ≥ R(w0) − (a dual's bound on min R). For any w, R(w) less that bound is a sum of Fenchel gaps, none of them
negative. So at a minimiser no gap exceeds ε.

- The penalty makes R strongly convex in the coefficients: l2·‖coef − coef0‖² ≤ ε.
- The biases have no penalty, so the loss must hold them. Up to a constant, a term with the mass m and the slope y has
  the convex gap m·atom(z) − y·z. If that rises by more than ε from z0 to z0 + δ, the minimiser's z stops short of
  z0 + δ. Since z is a difference of two biases, or one alone, plus a part that the coefficients bound, this bounds
  one bias by the other.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.linear.proofs.derivatives import Ball, arguments, score_change
from cvxssl.linear.proofs.location import Location, Step, Sublevel
from cvxssl.linear.proofs.slopes import Dual
from cvxssl.model.atoms import Atom, Logistic
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import combine_rows
from cvxssl.utils.clock import Clock

#: Steps are sought between these powers of 2, by so many bisections of the exponent.
_LEAST_EXPONENT = -58.0
_LARGEST_EXPONENT = 6.0
_BISECTIONS = 11
#: In place of a local coordinate: the constant 0.
_NONE = -1


class _Gap(NamedTuple):
    """mass·atom(z) − slope·z in each labeled row, where z changes by direction·local."""

    direction: np.ndarray
    atom: Atom
    z: Interval
    mass: Interval
    slope: Interval


class _BiasBound(NamedTuple):
    """The bias of the local coordinate ``rising`` gains at most ``length`` on that of ``falling``."""

    rising: int
    falling: int
    length: float
    step: Step


def confine(game: LinearGame, w: np.ndarray, dual: Dual, excess: float, clock: Clock) -> Location | None:
    """Where the minimisers of the labeled rows' R lie, given that R(w) is at most the dual's bound plus ``excess``."""
    layout = game.layout
    if not (game.penalty.l2 and np.isfinite(excess) and layout.constraints.hold(w)):
        return None
    radius = float(np.sqrt(excess / game.penalty.l2)) * (1 + 1e-9) + 1e-150
    if not (Interval.of(radius).square() * game.penalty.l2).lower >= excess:
        return None
    bounds = []
    if layout.biased:
        bounds = list(_bounds(game, w, dual, excess, radius, clock))
    by_bias, steps = _chained(game, bounds)
    radii = np.append(np.full(layout.n_coef, radius), by_bias)
    if not np.isfinite(radii).all():
        return None
    ball = Ball(w[: layout.n_coef], radius)
    return Location(w, Interval.around(w, radii), None, Sublevel(dual, excess, radius, steps), ball)


def _gaps(game: LinearGame, w: np.ndarray, dual: Dual) -> Iterator[_Gap]:
    row_costs = game.row_costs
    z = arguments(game, IntervalMatrix(game.X), Interval.of(w))
    slopes = dual.enclosures(slice(0, game.n_rows))
    q = [dual.q.enclosure[o] for o in range(row_costs.n_options)]
    masses = [mass.weighted(game.weight) for mass in combine_rows(row_costs.mix.T, q)]
    for t, (direction, atom) in enumerate(zip(row_costs.directions, row_costs.atoms, strict=True)):
        if row_costs.couples_terms:
            # The row's gap is a relative entropy. It is at least that of the classes t and 0 alone, a logistic gap.
            own = masses[t] + slopes[t]
            first = masses[0] + slopes[0]
            yield _Gap(direction - row_costs.directions[0], Logistic(), z[t] - z[0], own + first, -first)
        else:
            yield _Gap(direction, atom, z[t], masses[t], slopes[t])


def _bounds(
    game: LinearGame, w: np.ndarray, dual: Dual, excess: float, radius: float, clock: Clock
) -> Iterator[_BiasBound]:
    """For each term and each side, the bound from the row that gives the best."""
    change = Interval.of(score_change(game.X, radius))
    for term, gap in enumerate(_gaps(game, w, dual)):
        if not gap.direction.any():
            continue
        n_scores = np.count_nonzero(gap.direction[: game.row_costs.n_scores])
        for side in (1, -1):
            clock.check("locating the supervised fit")
            sizes = _step_sizes(gap, side, excess)
            lengths = np.where(np.isfinite(sizes), (change * n_scores + sizes).high, np.inf)
            row = int(lengths.argmin())
            rising = _coordinate_with(gap.direction, side)
            falling = _coordinate_with(gap.direction, -side)
            yield _BiasBound(rising, falling, lengths[row], Step(row, term, side * float(sizes[row])))


def _coordinate_with(direction: np.ndarray, sign: int) -> int:
    return max(np.flatnonzero(direction == sign).tolist(), default=_NONE)


def _step_sizes(gap: _Gap, side: int, excess: float) -> np.ndarray:
    """For each row, a short step to that side over which its gap is proved to rise by more than ε; or ∞."""
    n_rows = len(gap.z)
    start = gap.atom.value(gap.z)
    sizes = np.full(n_rows, np.inf)
    low = np.full(n_rows, _LEAST_EXPONENT)
    high = np.full(n_rows, _LARGEST_EXPONENT)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        size = np.exp2(middle)
        rise = gap.mass * (gap.atom.value(gap.z + side * size) - start) - gap.slope * (side * size)
        suffices = (rise.low > excess) & np.isfinite(rise.high)
        sizes = np.where(suffices, size, sizes)
        low = np.where(suffices, low, middle)
        high = np.where(suffices, middle, high)
    return sizes


def _chained(game: LinearGame, bounds: list[_BiasBound]) -> tuple[np.ndarray, list[Step]]:
    """How far each bias can move, by shortest paths from what has no bias; and the steps, in the order of their use."""
    layout = game.layout
    row_costs = game.row_costs
    most_rise = np.zeros(row_costs.n_local + 1)  # The last entry is that of _NONE.
    most_rise[layout.biased] = np.inf
    if layout.fit_intercept and not row_costs.effective_directions.sum(1).any():
        most_rise[0] = 0  # A common shift of the intercepts changes no cost of any row, so the first may be held.
    most_fall = most_rise.copy()
    steps: list[Step] = []
    has_improved = True
    while has_improved:
        has_improved = False
        for rising, falling, length, step in sorted(bounds, key=lambda bound: bound.length):
            rise = np.nextafter(most_rise[falling] + length, np.inf)
            fall = np.nextafter(most_fall[rising] + length, np.inf)
            if rise < most_rise[rising] or fall < most_fall[falling]:
                most_rise[rising] = min(most_rise[rising], rise)
                most_fall[falling] = min(most_fall[falling], fall)
                steps.append(step)
                has_improved = True
    return np.maximum(most_rise, most_fall)[layout.biased], steps
