"""One solve, one question to the oracle, and one audit, of any convex model."""

import math
from dataclasses import replace

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.instance import Answer, ConvexInstance
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.proofs.certificate import Evidence, FitClaim, MembershipClaim, Verdict
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.supervised import ConvexSupervised
from cvxssl.linear.audit import real_loss, verdict_of
from cvxssl.linear.routes import Route
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.audit import Judgement
from cvxssl.solving.safety import CLEAR, IN_DOUBT, MAGNIFIED, NEGLIGIBLE, SMALL, gain_counts
from cvxssl.utils.clock import Clock


def _evidence(
    instance: ConvexInstance, against: np.ndarray, is_own: bool, route: Route
) -> tuple[Evidence, float, np.ndarray]:
    """Feasible weights and a labeling; the upper bound against these weights; and where to seek the lower bound."""
    model, supervised, better, upper = instance.model, instance.supervised, None, math.inf
    verdict = instance.by_theorem(route.clock) if is_own else Verdict(None)
    multipliers = np.zeros(len(instance.game.knowledge))
    answer = instance.solved(against, route) if route.is_asked_for or not verdict.is_member else None
    if verdict.is_member or answer is None:
        centre, q = against, instance.witness(verdict) if verdict.is_member else np.ones(instance.q_shape)
    else:
        better = model.point_near(answer.w, with_costs=True)
        centre, q = (better or answer).w, answer.q
        if better is not None:
            upper, multipliers, _ = instance.worst_case(
                better.box, instance.values(against), route.clock, answer.multipliers
            )
    valid = instance.responsibilities(q, route.clock)
    fitted = None if supervised.bound is None else supervised.point
    return Evidence(verdict, better, multipliers, valid, None, fitted, supervised.bound), upper, centre


def _against_every_minimiser(instance: ConvexInstance, evidence: Evidence, clock: Clock) -> Evidence:
    """With the verdict "not in C", if the better weights gain on the whole box that holds the true w_sup."""
    if evidence.better is None or (location := instance.supervised.location(clock)) is None:
        return evidence
    upper, multipliers, _ = instance.worst_case(
        evidence.better.box, instance.values(location.box), clock, evidence.multipliers
    )
    return (
        replace(evidence, verdict=Verdict(False, location=location), multipliers=multipliers) if upper < 0 else evidence
    )


def _baseline_error(instance: ConvexInstance, evidence: Evidence, gain: float, excess: float) -> float:
    """A gain that the floats of w_sup could account for; ∞ leaves it to the oracle.

    They are only as good as a solver's, and unlabeled rows can magnify their error many times. Where R is nearly flat,
    that error hardly shows in R. So a gain must be proved against the true w_sup, unless it is large and holds
    against all weights within the estimated error.
    """
    if evidence.better is None or gain < SMALL * instance.whole_loss:
        return math.inf
    around = instance.values(Interval.around(instance.baseline, instance.supervised.error))
    upper = (instance.values(evidence.better.box) - around).worst_case(instance.game, evidence.multipliers)
    if upper >= 0 and instance.supervised.bound is not None:
        return math.inf
    return MAGNIFIED * excess if math.isfinite(excess) else 0.0


def fit(instance: ConvexInstance, route: Route) -> tuple[FitClaim, str]:
    """The safe model with its proof, and the status."""
    baseline, scale, is_own = instance.baseline, instance.scale, instance.supplied is None
    evidence, upper, centre = _evidence(instance, baseline, is_own, route)
    lower, bound = instance.lower(centre, evidence.q, baseline, route.clock)
    evidence = replace(evidence, lower=bound)
    excess = instance.supervised.excess(baseline)
    error = _baseline_error(instance, evidence, -upper, excess) if is_own else 0.0

    def oracle() -> bool | None:
        return _against_every_minimiser(instance, evidence, route.clock).verdict.is_member if is_own else None

    if evidence.better is not None and gain_counts(-upper, scale, error, True, oracle):
        point, status = evidence.better, "improved"
    else:
        point = Point(baseline, instance.model.violation(baseline, "The baseline"))
        status = "no_gain_exists" if evidence.verdict.is_member else "no_gain_proved"
        if -upper > NEGLIGIBLE * scale:
            route.notes.append(reports.MAY_BE_ROUNDING.format(reports.down(-upper)))
        evidence, upper = replace(evidence, better=None, multipliers=0 * evidence.multipliers), 0.0
    if is_own and not excess <= IN_DOUBT * scale:
        route.notes.append(reports.baseline_in_doubt(excess))
    return FitClaim(point.w, baseline, upper, min(lower, upper), excess, point.violation, evidence), status


def estimate(instance: ConvexInstance, route: Route) -> Answer:
    """The solver's answer, with no proof. The baseline stands in unless the gain, in floats, is clear."""
    game, baseline = instance.model.game, instance.baseline
    if (answer := instance.solved(baseline, route)) is None or not route.runs[-1].is_solved:
        return Answer(baseline, np.full(instance.q_shape, math.nan), -math.inf)
    gains = game.float_costs(answer.w) - game.float_costs(baseline)
    worst = (worst_labeling(gains, instance.game.knowledge, route.clock.extended())[0] * gains).sum()
    gain = game.float_risk(baseline) - game.float_risk(answer.w) - worst
    return answer if gain > CLEAR * instance.scale else answer._replace(w=baseline)


def membership(instance: ConvexInstance, model: np.ndarray | None, route: Route) -> MembershipClaim:
    """The answer on a model, or on every minimiser of R."""
    w = replace(instance, supplied=model).baseline
    evidence, upper, centre = _evidence(instance, w, model is None, route)
    if evidence.verdict.is_member:
        return MembershipClaim(None, 0.0, None, evidence)
    lower, bound = instance.lower(centre, evidence.q, w, route.clock)
    evidence = replace(evidence, lower=bound)
    if model is None:
        evidence = _against_every_minimiser(instance, evidence, route.clock)
    elif upper < 0:
        evidence = replace(evidence, verdict=Verdict(False))
    return MembershipClaim(model, max(-lower, 0.0), w, evidence)


def judge(instance: ConvexInstance, w: np.ndarray, score_error: float | None) -> Judgement:
    """As ``workflow.audit.judge``."""
    baseline = instance.baseline
    start = instance.values(baseline)
    violation = instance.model.violation(w, "The model")
    is_same = np.array_equal(w, baseline)
    # Breaking a constraint must not decide the verdict, so that holds for a feasible point beside the weights too.
    near = instance.model.point_near(w, with_costs=True) if violation and not is_same else None
    box = Interval.of(w) if near is None else near.box.hull(Interval.of(w))
    with Clock(interruptible=False) as clock:
        upper, multipliers, worst = instance.worst_case(box, start, clock)
        q = instance.responsibilities(worst, clock)
    change = instance.values(box) - start
    reached, q, notes = real_loss(instance.game, q, change.float_costs, lambda q: change.expected(q.enclosure).lower)
    if is_same:
        upper = 0.0
    is_safe = verdict_of(upper, reached)
    scale = instance.whole_loss
    # Nothing limits the slopes of a user's loss, so the margin for the rounding in reading a model is wide.
    rows = instance.unit * instance.game.n_rows
    if score_error is not None and abs(upper) <= (NEGLIGIBLE + 1e3 * score_error) * (scale + rows):
        is_safe = None
        notes = [reports.SIGN_IN_DOUBT]
    is_baseline = abs(upper) <= NEGLIGIBLE * scale and np.allclose(w, baseline, NEGLIGIBLE, NEGLIGIBLE)
    notes += reports.violation_notes(violation)
    anchor = None if near is None else near.anchor or near.w
    return Judgement(w, is_safe, upper, multipliers, reached, q, is_baseline, notes, violation, anchor)


def minimizer(instance: ConvexInstance, q: np.ndarray) -> np.ndarray:
    """argmin R_q."""
    return ConvexSupervised(ConvexModel(instance.model.game.labeled_as(q))).w


def value_of(instance: ConvexInstance, q: np.ndarray) -> float:
    """A lower bound on min_w D(w, q), for a q that is first moved exactly into the simplex and the knowledge."""
    with Clock(interruptible=False) as clock:
        valid = instance.responsibilities(q, clock)
        response = minimizer(instance, instance.game.by_label(valid.floats))
        return instance.lower(response, valid, instance.baseline, clock)[0]
