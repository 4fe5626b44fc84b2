"""The worst case of anybody's weights, and the best case of anybody's labeling, for a built-in model."""

import math

import numpy as np

from cvxssl.arithmetic.rational import Rational
from cvxssl.linear.proofs.bounds import Evaluator, ExactEvaluator
from cvxssl.linear.proofs.dual import dual_bound
from cvxssl.linear.proofs.exact import is_within_reach
from cvxssl.linear.proofs.responsibilities import valid_responsibilities
from cvxssl.linear.response import best_response
from cvxssl.model.game import LinearGame
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving.findings import WorstCase
from cvxssl.solving.responsibilities import Responsibilities, repaired, within_knowledge
from cvxssl.solving.safety import NEGLIGIBLE
from cvxssl.utils.clock import Clock

#: Reading a model may change a score by this part of its terms' sizes.
_SCORE_ROUNDING = 1e-13


def worst_case(game: LinearGame, baseline: np.ndarray, feasible: Responsibilities | None, w: np.ndarray) -> WorstCase:
    differences = game.float_differences(w, baseline)
    worst, multipliers = worst_labeling(differences, game.knowledge)
    with Clock(interruptible=False) as clock:
        q = repaired(game.labelings, Responsibilities.of_labels(game.labelings, worst), feasible, clock)
    is_same = np.array_equal(w, baseline)
    evaluator = Evaluator(game, baseline)
    if is_same:
        upper = 0.0
    elif is_within_reach(game):  # Only rationals can tell that something is exactly 0.
        evaluator = ExactEvaluator(game, baseline)
        if not len(game.knowledge):
            q = Responsibilities.of_labels(game.labelings, evaluator.worst_labels(w))
        upper = evaluator.worst_case(w, multipliers).interval().upper
    else:
        upper = evaluator.worst_case(w, multipliers).upper
    labeled = game.labeled_as(game.labelings.by_label(q.floats))
    both_losses = labeled.float_risk(w) + labeled.float_risk(baseline)

    def loss_under(q: Responsibilities) -> float | Rational:
        if is_same:
            return 0.0
        difference = evaluator.difference(w, q)
        return difference.item() if isinstance(evaluator, ExactEvaluator) else difference.lower

    def reading_error(score_error: float) -> float:
        # Each score moves by a few units in the last place of its terms, and no loss has a slope above 2·(1 + itself).
        size = max(game.layout.float_local(abs(game.X), np.abs(each)).max() for each in (w, baseline))
        rounding = _SCORE_ROUNDING * (1 + 2 * size) + 4 * score_error
        return rounding * (game.weight.sum() * game.row_costs.n_classes + both_losses)

    scores = game.layout.float_local(game.X, w)
    same_scores = np.allclose(scores, game.layout.float_local(game.X, baseline), NEGLIGIBLE, NEGLIGIBLE)
    is_baseline = same_scores and abs(upper) <= NEGLIGIBLE * (game.unit + both_losses)
    return WorstCase(upper, multipliers, q, differences, loss_under, reading_error, is_baseline)


def worst_case_bound(game: LinearGame, baseline: np.ndarray, w: np.ndarray) -> float:
    """The same upper bound to rounding, by intervals alone, which are far quicker."""
    if np.array_equal(w, baseline):
        return 0.0
    _, multipliers = worst_labeling(game.float_differences(w, baseline), game.knowledge)
    return Evaluator(game, baseline).worst_case(w, multipliers).upper


def best_case(game: LinearGame, baseline: np.ndarray, feasible: Responsibilities | None, q: np.ndarray) -> float:
    """A lower bound on min_w D(w, q), from the slopes at the best response to q."""
    labelings = game.labelings
    with Clock(interruptible=False) as clock:
        valid, _ = within_knowledge(labelings, Responsibilities.of_labels(labelings, q), clock)
        if valid is None:
            return -math.inf
        response = best_response(game, baseline, labelings.by_label(valid.floats), clock)
        valid = valid_responsibilities(game, response, feasible, clock)
        dual = dual_bound(game, valid, response, clock.extended())
    return (dual.bound - Evaluator(game, baseline).baseline_risk(valid)).lower
