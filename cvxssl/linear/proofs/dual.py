"""Lower bounds on min R_q by Fenchel duality, from any float slopes.

With y_it the slope of row i's term t times its mass m_it, and g = Σ y_it·∇z_it − Σ μ·∇constraint,

    min R_q ≥ Σ [y_it·c_t − m_it·atom*(y_it / m_it)] − Ω*(−g)

Along weights with no penalty, the *flat* ones, g must be exactly 0. So a few slopes are repaired in rationals.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import ZERO, rational
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.bounds import spans
from cvxssl.linear.proofs.flat import FlatWeights
from cvxssl.linear.proofs.slopes import Dual, float_masses
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import blocks

#: The parts of the gradient's size by which slopes stay inside a penalty's bounded range; the finest is tried first,
#: and once more on the slopes that its repair gave.
_MARGINS = (1e-13, 1e-13, 3e-12, 1e-10, 1e-6)


def dual_bound(game: LinearGame, q: Responsibilities, candidate: Candidate, clock: Clock) -> Dual:
    """The best bound that the candidate's slopes lead to. Slopes that cancel within each row always give one."""
    multipliers = candidate.constraint_multipliers(game)
    slopes = _float_slopes(game, q, candidate)
    found = []
    with suppress(OutOfTime):
        for features in _flat_choices(game, slopes):
            dual = _repaired_bound(FlatWeights(game, features), q, slopes, multipliers, clock)
            if dual is not None:
                found.append(dual)
    if not game.penalty or not any(dual.bound > 0 for dual in found):
        dual = Dual(q, _cancelling(game, _in_range(game, q, slopes, 1.0)), [ZERO] * len(multipliers))
        found.append(replace(dual, bound=_evaluate(game, dual, np.ones(game.layout.size, dtype=bool))))
    return max(found, key=lambda dual: dual.bound)


def has_too_many_flat(game: LinearGame) -> bool:
    """Whether, for want of a penalty, only the slopes that cancel within each row give a bound."""
    return not game.penalty and FlatWeights(game, np.ones(game.layout.n_features, dtype=bool)).groups() is None


def _repaired_bound(
    flat: FlatWeights, q: Responsibilities, slopes: np.ndarray, multipliers: np.ndarray, clock: Clock
) -> Dual | None:
    """The first finite bound from these slopes, with g = 0 along the flat weights."""
    game = flat.game
    margins = _MARGINS if game.penalty.atom.slope_range[1] else (0.0,)
    for margin in margins:
        factor = _shrinking(flat, slopes, multipliers, margin) if margin else 1.0
        shrunk = Dual(q, _in_range(game, q, slopes, factor), [rational(mu * factor) for mu in multipliers])
        repaired = flat.repaired(shrunk, clock)
        if repaired is None:
            continue
        bound = _evaluate(game, repaired, flat.mask)
        if bound > -math.inf:
            return replace(repaired, bound=bound)
        slopes, multipliers = repaired.floats()  # The next repair then has only rounding to undo.
    return None


def _flat_choices(game: LinearGame, slopes: np.ndarray) -> Iterator[np.ndarray]:
    """The features without a penalty; then also those so large that the slopes' rounding outweighs their penalty."""
    yield np.full(game.layout.n_features, not game.penalty)
    if game.penalty:
        stride = game.n_rows // 10_000 + 1
        rounding = 1e-13 * stride * (np.abs(slopes[:, ::stride]).sum(0) @ abs(game.X[::stride]))
        is_large = rounding > game.penalty.negligible_slope
        if is_large.any():
            yield is_large


def _float_slopes(game: LinearGame, q: Responsibilities, candidate: Candidate) -> np.ndarray:
    """y (T, n); all 0 if one overflows."""
    row_costs = game.row_costs
    mass = float_masses(game, q)
    slopes = np.empty_like(mass)
    for t, atom in enumerate(row_costs.atoms):
        low, high = atom.slope_range
        least = -1e130 if low is None else float(low)
        largest = math.inf if high is None else float(high)
        np.clip(candidate.slopes[t], least, largest, out=slopes[t])
    for rows in blocks(game.n_rows):
        z = row_costs.float_arguments(game.layout.float_local(game.X[rows], candidate.w))
        slopes[:, rows], _ = row_costs.derivatives(z, mass[:, rows], slopes[:, rows], np.zeros(1))
    if not np.isfinite(slopes).all():
        return np.zeros_like(slopes)
    return slopes


def _in_range(game: LinearGame, q: Responsibilities, slopes: np.ndarray, factor: float) -> np.ndarray:
    """Slopes that are in range in spite of the masses' rounding. Every range holds 0, so shrinking does it."""
    mass_rounding = (game.row_costs.n_options + 8) * 2.0**-52
    slopes = slopes * (factor * (1 - mass_rounding))
    slopes *= (slopes >= 1e-250) | (slopes <= -1e-250)
    if game.row_costs.couples_terms:
        # A row's slopes must sum to 0. On a grid they can, and the entry with most slack takes up the rest.
        grid = np.spacing(4 * game.weight)
        slopes = np.trunc(slopes / grid) * grid
        loosest = (slopes + float_masses(game, q)).argmax(0)
        slopes[loosest, np.arange(game.n_rows)] -= slopes.sum(0)
    return slopes


def _cancelling(game: LinearGame, slopes: np.ndarray) -> np.ndarray:
    """The part of the slopes that cancels between terms of opposite directions. On wide data that is all of them."""
    directions = game.row_costs.directions
    kept = np.zeros_like(slopes)
    for t, direction in enumerate(directions):
        same = np.flatnonzero((directions == direction).all(1))
        opposite = np.flatnonzero((directions == -direction).all(1))
        if len(same) == len(opposite) == 1:
            other = slopes[opposite[0]]
            sign = np.sign(slopes[t])
            kept[t] = (sign == np.sign(other)) * sign * np.minimum(np.abs(slopes[t]), np.abs(other))
    return kept


def _shrinking(flat: FlatWeights, slopes: np.ndarray, multipliers: np.ndarray, margin: float) -> float:
    """The factor that brings ‖g‖∞ within the penalty's steepest slope, with a margin for the repair's change."""
    game = flat.game
    layout = game.layout
    directions = game.row_costs.directions.T
    gradient = layout.gather(game.X, directions @ slopes) - multipliers @ layout.constraints.matrix
    sizes = layout.gather(abs(game.X), np.abs(directions) @ np.abs(slopes))
    needed = (np.abs(gradient) + margin * sizes)[~flat.mask].max(initial=0)
    steepest = float(game.penalty.atom.slope_range[1] or 0)
    if needed > steepest:
        return steepest / needed
    return 1.0


def _evaluate(game: LinearGame, dual: Dual, is_flat: np.ndarray) -> float:
    """The bound, for a dual whose slopes are in range and whose g is 0 at the flat positions."""
    row_costs = game.row_costs
    parts = []
    for span in spans(game, long=True):
        q = [dual.q.enclosure[o, span] for o in range(row_costs.n_options)]
        parts += [values.sum() for values in row_costs.dual_values(dual.enclosures(span), q, game.weight[span])]
    if not is_flat.all():
        penalty = game.penalty.atom
        slopes = -_coef_gradient(game, dual)[~is_flat[: game.layout.n_coef]]
        steepest = penalty.slope_range[1]
        if steepest is not None and not (abs(slopes).high <= float(steepest)).all():
            return -math.inf
        parts.append(-penalty.conjugate(slopes).sum())
    return Interval.concatenate(parts).sum().lower


def _coef_gradient(game: LinearGame, dual: Dual) -> Interval:
    """g at the coefficients."""
    layout = game.layout
    gradient = Interval.of(np.zeros(layout.n_coef))
    for span in spans(game):
        Xt = IntervalMatrix(game.X[span]).T
        local = game.row_costs.local_gradient(dual.enclosures(span))
        gradient = gradient + Interval.concatenate([Xt @ part for part in local[: game.row_costs.n_scores]])
    of_constraints = IntervalMatrix(layout.constraints.matrix.T) @ Interval.of_rationals(dual.constraints)
    return gradient - of_constraints[: layout.n_coef]
