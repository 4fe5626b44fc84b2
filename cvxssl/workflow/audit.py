"""Judging anybody's weights, and their labeling, against the baseline."""

import math
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.certify.audit import Judgement
from cvxssl.certify.bounds import Evaluator, ExactEvaluator
from cvxssl.certify.exact import is_within_reach
from cvxssl.certify.responsibilities import Responsibilities, within_knowledge
from cvxssl.clock import Clock
from cvxssl.programs.labelings import worst_labeling
from cvxssl.workflow import reports
from cvxssl.workflow.instance import Instance
from cvxssl.workflow.safety import NEGLIGIBLE

#: Reading a model may change a score by this part of its terms' sizes.
_SCORE_ROUNDING = 1e-13


def judge(instance: Instance, w: np.ndarray, score_error: float | None) -> Judgement:
    """Unless ``score_error`` is None, these weights or the baseline give a model's scores only that nearly."""
    game, baseline = instance.game, instance.baseline
    upper, multipliers, reached, q = _worst_case(instance, w)
    is_safe = True if upper <= 0 else False if reached > 0 else None
    worst, notes = game.by_label(q.floats), []
    loss = sum(map(game.labeled_as(worst).float_risk, (w, baseline)))
    if score_error is not None and is_safe is not None:
        # Each score moves by a few units in the last place of its terms, and no loss has a slope above 2·(1 + itself).
        size = max(game.layout.float_local(abs(game.X), np.abs(each)).max() for each in (w, baseline))
        rounding = _SCORE_ROUNDING * (1 + 2 * size) + 4 * score_error
        if abs(upper) <= rounding * (game.weight.sum() * game.template.n_classes + loss):
            is_safe, notes = None, [reports.SIGN_IN_DOUBT]
    scores, theirs = (game.layout.float_local(game.X, each) for each in (w, baseline))
    is_baseline = abs(upper) <= NEGLIGIBLE * (1 + loss) and np.allclose(scores, theirs, NEGLIGIBLE, NEGLIGIBLE)
    return Judgement(w, is_safe, upper, multipliers, reached, q, is_baseline, notes)


def worst_case_bound(instance: Instance, w: np.ndarray) -> float:
    """A judgement's ``worst_case`` to rounding, by intervals alone, which are far quicker."""
    if np.array_equal(w, instance.baseline):
        return 0.0
    return Evaluator(instance.game, instance.baseline).worst_case(w, _adversary(instance, w)[1]).upper


def _adversary(instance: Instance, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The worst q and its multipliers, in floats."""
    rows = instance.game.unlabeled
    return worst_labeling((rows.float_costs(w) - rows.float_costs(instance.baseline)).T, instance.game.knowledge)


def _worst_case(instance: Instance, w: np.ndarray) -> tuple[float, np.ndarray, Any, Responsibilities]:
    """An upper bound with its multipliers, and a lower bound with its q."""
    game, baseline = instance.game, instance.baseline
    floats, multipliers = _adversary(instance, w)
    q = _valid(instance, floats) or instance.feasible
    assert q is not None
    if np.array_equal(w, baseline):
        return 0.0, multipliers, 0.0, q
    if is_within_reach(game):  # Only rationals can tell that something is exactly 0.
        exact = ExactEvaluator(game, baseline)
        q = q if len(game.knowledge) else Responsibilities.of_labels(game, exact.worst_labels(w))
        upper, reached = exact.worst_case(w, multipliers).interval().upper, exact.difference(w, q).item()
    else:
        evaluator = Evaluator(game, baseline)
        upper, reached = evaluator.worst_case(w, multipliers).upper, evaluator.difference(w, q).lower
    return upper, multipliers, reached, q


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
