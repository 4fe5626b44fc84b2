"""Judging anybody's weights, and their labeling, against the baseline."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.linear.instance import Instance
from cvxssl.linear.proofs.bounds import Evaluator, ExactEvaluator
from cvxssl.linear.proofs.exact import is_within_reach
from cvxssl.model.game import LinearGame
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.audit import Judgement
from cvxssl.solving.knowledge import worst_real_labeling
from cvxssl.solving.responsibilities import Responsibilities, within_knowledge
from cvxssl.solving.safety import NEGLIGIBLE
from cvxssl.utils.clock import Clock

#: Reading a model may change a score by this part of its terms' sizes.
_SCORE_ROUNDING = 1e-13


def judge(instance: Instance, w: np.ndarray, score_error: float | None) -> Judgement:
    """Unless ``score_error`` is None, these weights or the baseline give a model's scores only that nearly."""
    game, baseline = instance.game, instance.baseline
    upper, multipliers, reached, q, notes = _worst_case(instance, w)
    is_safe = verdict_of(upper, reached)
    worst = game.by_label(q.floats)
    loss = sum(map(game.labeled_as(worst).float_risk, (w, baseline)))
    if score_error is not None and is_safe is not None:
        # Each score moves by a few units in the last place of its terms, and no loss has a slope above 2·(1 + itself).
        size = max(game.layout.float_local(abs(game.X), np.abs(each)).max() for each in (w, baseline))
        rounding = _SCORE_ROUNDING * (1 + 2 * size) + 4 * score_error
        if abs(upper) <= rounding * (game.weight.sum() * game.template.n_classes + loss):
            is_safe, notes = None, [reports.SIGN_IN_DOUBT]
    scores, theirs = (game.layout.float_local(game.X, each) for each in (w, baseline))
    is_baseline = abs(upper) <= NEGLIGIBLE * (game.unit + loss) and np.allclose(scores, theirs, NEGLIGIBLE, NEGLIGIBLE)
    return Judgement(w, is_safe, upper, multipliers, reached, q, is_baseline, notes)


def verdict_of(upper: float, reached: Any) -> bool | None:
    """Whether a model is safe, from reached ≤ max_q D ≤ upper."""
    if upper <= 0:
        return True
    return False if reached > 0 else None


def worst_case_bound(instance: Instance, w: np.ndarray) -> float:
    """A judgement's ``worst_case`` to rounding, by intervals alone, which are far quicker."""
    if np.array_equal(w, instance.baseline):
        return 0.0
    _, multipliers = worst_labeling(_differences(instance, w), instance.game.knowledge)
    return Evaluator(instance.game, instance.baseline).worst_case(w, multipliers).upper


def _differences(instance: Instance, w: np.ndarray) -> np.ndarray:
    """Δ (U, K), in floats."""
    rows = instance.game.unlabeled
    return (rows.float_costs(w) - rows.float_costs(instance.baseline)).T


def _worst_case(instance: Instance, w: np.ndarray) -> tuple[float, np.ndarray, Any, Responsibilities, list[str]]:
    """An upper bound with its multipliers, a lower bound with its q, and notes."""
    game = instance.game
    differences = _differences(instance, w)
    worst, multipliers = worst_labeling(differences, game.knowledge)
    q = _valid(instance, worst) or instance.feasible
    assert q is not None
    if np.array_equal(w, instance.baseline):
        return 0.0, multipliers, 0.0, q, []
    if is_within_reach(game):  # Only rationals can tell that something is exactly 0.
        exact = ExactEvaluator(game, instance.baseline)
        q = q if len(game.knowledge) else Responsibilities.of_labels(game, exact.worst_labels(w))
        upper = exact.worst_case(w, multipliers).interval().upper
        return upper, multipliers, *real_loss(game, q, differences, lambda q: exact.difference(w, q).item())
    evaluator = Evaluator(game, instance.baseline)
    upper = evaluator.worst_case(w, multipliers).upper
    return upper, multipliers, *real_loss(game, q, differences, lambda q: evaluator.difference(w, q).lower)


def real_loss(
    game: LinearGame, worst: Responsibilities, differences: np.ndarray, loss_under: Callable[[Responsibilities], Any]
) -> tuple[Any, Responsibilities, list[str]]:
    """A lower bound on D(w, q), that q, and notes. The bound is above 0 only for a hard q, since true labels are hard.

    ``worst`` is the worst soft labeling, ``differences`` is Δ in floats, and ``loss_under`` bounds D from below.
    """
    reached = loss_under(worst)
    if worst.is_hard or not reached > 0:
        return reached, worst, []
    hard = worst_real_labeling(game, game.by_label(worst.floats), differences)
    if hard is None:
        return -math.inf, worst, [reports.ONLY_SOFT_LOSES]
    reached = loss_under(hard)
    return reached, hard, [] if reached > 0 else [reports.ONLY_SOFT_LOSES]


def _valid(instance: Instance, q: np.ndarray) -> Responsibilities | None:
    with Clock(interruptible=False) as clock:
        return within_knowledge(instance.game, Responsibilities.of_labels(instance.game, q), clock)[0]


def value_of(instance: Instance, q: np.ndarray) -> float:
    """A lower bound on min_w D(w, q), for a q that is first moved exactly into the simplex and the knowledge."""
    if (valid := _valid(instance, q)) is None:
        return -math.inf
    with Clock(interruptible=False) as clock:
        response = instance.best_response(instance.game.by_label(valid.floats), clock)
    valid = instance.responsibilities(response, clock)
    risk = Evaluator(instance.game, instance.baseline).baseline_risk(valid)
    return (instance.dual(response, valid, clock).bound - risk).lower


def difference_up(a: float, b: float) -> float:
    """a − b, rounded up."""
    return 0.0 if a == b and math.isfinite(a) else (Interval.of(float(a)) - float(b)).upper
