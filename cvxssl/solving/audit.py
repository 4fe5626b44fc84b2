"""``audit``: anybody's weights, and their labeling, judged against the baseline."""

import math

import numpy as np

from cvxssl.arithmetic.interval import difference_up
from cvxssl.arithmetic.rational import Rational
from cvxssl.errors import InputError
from cvxssl.model.labelings import Labelings
from cvxssl.solving import reports
from cvxssl.solving.certificate import AuditClaim, Certificate
from cvxssl.solving.engine import Engine
from cvxssl.solving.findings import AuditResult, Fit, WorstCase
from cvxssl.solving.formulation import Formulation, ModelWeights
from cvxssl.solving.knowledge import worst_real_labeling
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.results import Audit, Model
from cvxssl.solving.route import Options
from cvxssl.solving.solve import safe_fit

#: A solver's q may break the knowledge by this part of a statement's size, and is then repaired.
_KNOWLEDGE_TOLERANCE = 1e-6


def audit(formulation: Formulation[Model, Engine], weights: ModelWeights, responsibilities: object) -> Audit:
    engine = formulation.engine
    q = None
    if responsibilities is not None:
        q = formulation.responsibilities(responsibilities)
        _require_knowledge_met(engine.labelings, q)
    fit = _shared_fit(formulation)
    result = judge(engine, weights.w, formulation.score_error(weights))

    lower = fit.lower
    adversary_suboptimality = None
    if q is not None:
        reached = engine.best_case(q)
        upper = engine.value_bound(fit)
        if not result.violation:  # Only the worst case of a feasible model bounds the value.
            upper = min(upper, result.upper)
        lower = max(lower, reached)
        adversary_suboptimality = difference_up(upper, reached)
    suboptimality = difference_up(result.upper, lower)
    excess = engine.supervised_excess(weights.w)

    labeling = engine.labelings.by_label(result.q.floats)
    is_hard = (labeling.max(1) == 1).all()
    notes = weights.notes + result.notes
    report = formulation.reporter.audit(
        result.is_safe, result.upper, suboptimality, excess, adversary_suboptimality, result.is_baseline, notes
    )
    return Audit(
        worst_case=result.upper,
        is_safe=result.is_safe,
        responsibilities=labeling,
        labels=formulation.names.classes[labeling.argmax(1)] if is_hard else None,
        suboptimality=suboptimality,
        supervised_excess=excess,
        adversary_suboptimality=adversary_suboptimality,
        certificate=Certificate(formulation.certificate_problem, AuditClaim(result, fit)),
        _report=report,
    )


def judge(engine: Engine, w: np.ndarray, score_error: float | None) -> AuditResult:
    """Safe if max_q D ≤ 0 is proved, and not safe if D > 0 is proved for a hard labeling.

    Unless ``score_error`` is None, these weights or the baseline give a model's scores only that nearly.
    """
    worst = engine.worst_case(w)
    reached, q, notes = _real_loss(engine.labelings, worst)
    is_safe = None
    if worst.upper <= 0:
        is_safe = True
    elif reached > 0:
        is_safe = False
    if is_safe is not None and score_error is not None and abs(worst.upper) <= worst.reading_error(score_error):
        is_safe = None
        notes = [reports.SIGN_IN_DOUBT]
    margin = -worst.upper if is_safe else reached
    if is_safe is not None and worst.baseline_error and margin <= worst.baseline_error:
        is_safe = None
        notes = [reports.BASELINE_MAY_DECIDE]
    notes += reports.violation_notes(worst.violation)
    return AuditResult(
        w, is_safe, reached, q, worst.upper, worst.multipliers, worst.is_baseline, worst.violation, worst.anchor, notes
    )


def _real_loss(labelings: Labelings, worst: WorstCase) -> tuple[float | Rational, Responsibilities, list[str]]:
    """A lower bound on D(w, q), that q, and notes. The bound is above 0 only for a hard q, as true labels are hard."""
    reached = worst.loss_under(worst.q)
    if worst.q.is_hard or not reached > 0:
        return reached, worst.q, []
    hard = worst_real_labeling(labelings, labelings.by_label(worst.q.floats), worst.differences)
    if hard is None:
        return -math.inf, worst.q, [reports.ONLY_SOFT_LOSES]
    reached = worst.loss_under(hard)
    return reached, hard, [] if reached > 0 else [reports.ONLY_SOFT_LOSES]


def _require_knowledge_met(labelings: Labelings, q: np.ndarray) -> None:
    G = labelings.knowledge.G
    if (G @ q.ravel() - labelings.knowledge.h > _KNOWLEDGE_TOLERANCE * abs(G).sum(1)).any():
        raise InputError("The responsibilities do not meet the stated knowledge.")


def _shared_fit(formulation: Formulation[Model, Engine]) -> Fit:
    """Its lower bound is one on the value of the game, whichever weights are audited."""
    engine = formulation.engine
    if not formulation.audited_fit:
        formulation.audited_fit.append(safe_fit(engine, engine.route(Options(method=engine.fastest_method))))
    return formulation.audited_fit[0]
