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
from cvxssl.linear.proofs.dual import Dual
from cvxssl.linear.proofs.location import Location, Step, Sublevel
from cvxssl.model.atoms import Atom, Logistic
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import combine
from cvxssl.utils.clock import Clock

#: Steps are sought between these powers of 2, by so many bisections of the exponent.
_EXPONENTS, _BISECTIONS = (-58.0, 6.0), 11


class _Gap(NamedTuple):
    """mass·atom(z) − slope·z in each labeled row, where z changes by direction·local."""

    direction: np.ndarray
    atom: Atom
    z: Interval
    mass: Interval
    slope: Interval


class _Bound(NamedTuple):
    """The bias ``rising`` gains at most ``length`` on the bias ``falling``. The index −1 stands for none."""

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
    bounds = list(_bounds(game, w, dual, excess, radius, clock)) if layout.biased else []
    by_bias, steps = _chained(game, bounds)
    radii = np.append(np.full(layout.n_coef, radius), by_bias)
    if not np.isfinite(radii).all():
        return None
    ball = Ball(w[: layout.n_coef], radius)
    return Location(w, Interval.around(w, radii), None, Sublevel(dual, excess, radius, steps), ball)


def _gaps(game: LinearGame, w: np.ndarray, dual: Dual) -> Iterator[_Gap]:
    row_costs = game.row_costs
    z, slopes = arguments(game, IntervalMatrix(game.X), Interval.of(w)), dual.enclosures(slice(0, game.n_rows))
    q = [dual.q.enclosure[o] for o in range(row_costs.n_options)]
    for t, (direction, atom) in enumerate(zip(row_costs.directions, row_costs.atoms, strict=True)):
        mass = combine(row_costs.mix[:, t], q).weighted(game.weight)
        if row_costs.couples_terms:
            # The row's gap is a relative entropy. It is at least that of the classes t and 0 alone, a logistic gap.
            own, first = mass + slopes[t], q[0].weighted(game.weight) + slopes[0]
            yield _Gap(direction - row_costs.directions[0], Logistic(), z[t] - z[0], own + first, -first)
        else:
            yield _Gap(direction, atom, z[t], mass, slopes[t])


def _bounds(
    game: LinearGame, w: np.ndarray, dual: Dual, excess: float, radius: float, clock: Clock
) -> Iterator[_Bound]:
    """For each term and each side, the bound from the row that gives the best."""
    change = Interval.of(score_change(game.X, radius))
    for term, gap in enumerate(_gaps(game, w, dual)):
        n_scores = np.count_nonzero(gap.direction[: game.row_costs.n_scores])
        for side in (1, -1) if gap.direction.any() else ():
            clock.check("locating the supervised fit")
            sizes = _step_sizes(gap, side, excess)
            lengths = np.where(np.isfinite(sizes), (change * n_scores + sizes).high, np.inf)
            row = int(lengths.argmin())
            rising, falling = (
                max(np.flatnonzero(gap.direction == sign).tolist(), default=-1) for sign in (side, -side)
            )
            yield _Bound(rising, falling, lengths[row], Step(row, term, side * float(sizes[row])))


def _step_sizes(gap: _Gap, side: int, excess: float) -> np.ndarray:
    """For each row, a short step to that side over which its gap is proved to rise by more than ε; or ∞."""
    start, sizes = gap.atom.value(gap.z), np.full(len(gap.z), np.inf)
    low, high = (np.full(len(gap.z), exponent) for exponent in _EXPONENTS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        size = np.exp2(middle)
        rise = gap.mass * (gap.atom.value(gap.z + side * size) - start) - gap.slope * (side * size)
        suffices = (rise.low > excess) & np.isfinite(rise.high)
        sizes = np.where(suffices, size, sizes)
        low, high = np.where(suffices, low, middle), np.where(suffices, middle, high)
    return sizes


def _chained(game: LinearGame, bounds: list[_Bound]) -> tuple[np.ndarray, list[Step]]:
    """How far each bias can move, by shortest paths from what has no bias; and the steps, in the order of their use."""
    layout, row_costs = game.layout, game.row_costs
    up = np.zeros(row_costs.directions.shape[1] + 1)
    up[layout.biased] = np.inf
    if layout.fit_intercept and not row_costs.effective_directions.sum(1).any():
        up[0] = 0  # A common shift of the intercepts changes no cost of any row, so the first may be held.
    steps: list[Step] = []
    down, used = up.copy(), -1
    while used < len(steps):
        used = len(steps)
        for rising, falling, length, step in sorted(bounds, key=lambda bound: bound.length):
            rise, fall = np.nextafter([up[falling] + length, down[rising] + length], np.inf)
            if rise < up[rising] or fall < down[falling]:
                up[rising], down[falling] = min(up[rising], rise), min(down[falling], fall)
                steps.append(step)
    return np.maximum(up, down)[layout.biased], steps
