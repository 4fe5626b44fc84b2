"""An audit under any convex model: the worst case of anybody's weights, and the best response to their labeling."""

import math

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.pessimistic import PessimisticGame
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.solving.findings import Fit, WorstCase
from cvxssl.solving.safety import NEGLIGIBLE
from cvxssl.utils.clock import Clock


def worst_case(game: PessimisticGame, supervised: SupervisedFit | None, w: np.ndarray) -> WorstCase:
    """``supervised`` is None for a baseline that was supplied."""
    model = game.model
    violation = model.violation(w, "The model")
    is_same = np.array_equal(w, game.baseline)
    box = Interval.of(w)
    near = None
    if violation and not is_same:
        # Breaking a constraint must not decide the verdict, so the bounds hold for a feasible point beside w too.
        near = model.point_near(w, with_costs=True)
    if near is not None:
        box = box.hull(near.box)
    change = model.stated.losses_over(box) - game.at_baseline
    with Clock(interruptible=False) as clock:
        worst, multipliers = game.worst_labeling(change, clock)
        q = game.valid(worst, clock)
    upper = 0.0 if is_same else change.worst_case(game.labelings, multipliers)
    _, baseline_costs = game.float_losses
    whole_loss = game.scale + np.abs(baseline_costs).max(1).sum()

    def reading_error(score_error: float) -> float:
        # Nothing limits the slopes of a user's loss, so this margin is wide.
        return (NEGLIGIBLE + 1e3 * score_error) * (whole_loss + game.unit * game.labelings.n_rows)

    return WorstCase(
        upper,
        multipliers,
        q,
        change.float_costs,
        loss_under=lambda q: change.expected(q.enclosure).lower,
        reading_error=reading_error,
        is_baseline=abs(upper) <= NEGLIGIBLE * game.scale and np.allclose(w, game.baseline, NEGLIGIBLE, NEGLIGIBLE),
        violation=violation,
        anchor=None if near is None else near.feasible,
        baseline_error=0.0 if supervised is None or is_same else baseline_error(supervised),
    )


def best_case(game: PessimisticGame, q: np.ndarray) -> float:
    """A lower bound on min D(·, q)."""
    with Clock(interruptible=False) as clock:
        valid = game.valid(q, clock)
        lower, _ = game.lower(valid, game.best_response(valid, game.baseline, clock), clock, may_move=False)
    return lower


def value_bound(game: PessimisticGame, fit: Fit) -> float:
    """A baseline that breaks the constraints by its rounding is no feasible model, but a point beside it is."""
    if fit.upper < 0 or not fit.violation:
        return fit.upper
    near = game.model.point_near(fit.baseline, with_costs=True)
    if near is None:
        return math.inf
    change = game.model.stated.losses_over(near.box) - game.at_baseline
    return change.worst_case(game.labelings, np.zeros(len(game.labelings.knowledge)))


def baseline_error(supervised: SupervisedFit) -> float:
    """How much D can change, under any labeling, if the true w_sup takes the place of its floats.

    R is least there, so only the costs count.
    """
    model = supervised.model
    error = supervised.error
    if not np.isfinite(error).all():
        return math.inf
    bounds = model.feasible(with_costs=True).bounds
    box = Interval.around(supervised.w, error)
    box = Interval(np.maximum(box.low, bounds.low), np.minimum(box.high, bounds.high)).hull(Interval.of(supervised.w))
    values = model.stated.graph.values(box[:, None], model.stated.costs)
    widths = np.hstack([values[cost].high - values[cost].low for cost in model.stated.costs])
    return float(np.nan_to_num(widths.max(1).sum(), nan=math.inf, posinf=math.inf))
