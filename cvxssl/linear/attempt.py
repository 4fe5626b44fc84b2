"""One solve: a float solution, its bounds, the safety rule, and the exact optimum where it is asked for."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.rational import ZERO, Exact
from cvxssl.linear import oracle
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.instance import Instance
from cvxssl.linear.newton import solve as newton
from cvxssl.linear.proofs.bounds import Evaluator
from cvxssl.linear.proofs.certificate import FitProof
from cvxssl.linear.proofs.descent import NotRational
from cvxssl.linear.proofs.dual import MAX_FLAT, has_too_many_flat
from cvxssl.linear.proofs.exact import Optimum, exact_optimum, is_quadratic_program
from cvxssl.linear.proofs.location import Location
from cvxssl.linear.proofs.oracle import Verdict, balanced, exact_membership
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.linear.routes import Route
from cvxssl.linear.supervised import optional_steps
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.safety import CLEAR, IN_DOUBT, NEGLIGIBLE, gain_counts
from cvxssl.utils.clock import OutOfTime

#: Scores this near the baseline's are the baseline.
_SAME_SCORES = 1e-14


class Fit(NamedTuple):
    """``reason`` says why there is no gain, where that is known."""

    proof: FitProof
    status: str
    reason: str | None


def fit(instance: Instance, route: Route, exact: bool = False) -> Fit:
    """The safe model with its proof."""
    game, baseline, supervised, scale = instance.game, instance.baseline, instance.supervised, instance.scale
    least_risk = supervised.dual(route.clock.extended())  # first, since the safety rule needs it
    offered, candidate = _candidates(instance, route)
    q, evaluator = instance.responsibilities(candidate, route.clock), Evaluator(game, baseline)

    @cache
    def verdict(steps: float) -> Verdict:
        with route.clock.allowance(steps):
            return oracle.decide(instance, instance.supplied, candidate, q, route.clock)

    optimum, location = _exact(instance, route, candidate, verdict(np.inf)) if exact else (None, None)
    if optimum is not None:
        w, multipliers = np.split(optimum.x.floats(), [len(baseline)])
        offered = replace(candidate, w=game.layout.constraints.met_near(w), multipliers=multipliers)
    w, multipliers, upper = _proved(instance, evaluator, offered, may_shorten=route.refine)
    excess, is_own = supervised.excess(baseline, least_risk), instance.supplied is None
    # A user who supplies a baseline, or dependent columns, is told of its error instead.
    error = excess if is_own and not supervised.dependent_columns else 0.0
    # A clear gain needs no second opinion, so the oracle gets little time for it.
    steps = np.inf if exact else optional_steps(game) * (1 if -upper > CLEAR * scale else 10)
    is_trusted = not is_own or supervised.is_trusted
    is_improved = gain_counts(-upper, scale, error, is_trusted, lambda: verdict(steps).is_member)
    if is_improved:
        decided = Verdict(None)
    else:
        decided, w, multipliers, upper = verdict(steps), baseline, np.zeros(len(game.knowledge)), 0.0
    dual = instance.dual(candidate, q, route.clock)
    lower = min((dual.bound - evaluator.baseline_risk(q)).lower, upper)
    proof = FitProof(w, baseline, upper, multipliers, lower, dual, excess, least_risk, decided, optimum, location)
    if route.clock.ran_out or (route.refine and not candidate.converged):
        route.notes.append(reports.OUT_OF_TIME if route.clock.ran_out else reports.NOT_CONVERGED)
    if is_own and not excess <= IN_DOUBT * scale:
        route.notes.append(reports.baseline_in_doubt(excess))
    reason = None if is_improved else _why_not(instance, route, proof)
    if not upper - lower <= IN_DOUBT * (scale - upper) and has_too_many_flat(game):
        route.notes.append(reports.TOO_MANY_FLAT.format(game.layout.size, MAX_FLAT))
    return Fit(
        proof, "improved" if is_improved else "no_gain_exists" if decided.is_member else "no_gain_proved", reason
    )


def _candidates(instance: Instance, route: Route) -> tuple[Candidate | None, Candidate]:
    """The weights that are offered to the proof, and the solution from which the lower bound and the oracle start."""
    game, baseline = instance.game, instance.baseline
    if instance.is_member_by_theorem(instance.supplied):
        route.run_if_asked(game, baseline)
        return None, balanced(game, instance.supervised.candidate)
    if route.refine:
        candidate = route.solve(game, baseline)
        return candidate, candidate
    if (offered := route.direct(game, baseline)) is None:
        return None, Candidate.at(game, baseline)
    # Its weights and its q are each judged at their best: by the worst labeling, and by the best response.
    differences = (game.unlabeled.float_costs(offered.w) - game.unlabeled.float_costs(baseline)).T
    offered = replace(offered, multipliers=worst_labeling(differences, game.knowledge, route.clock.extended())[1])
    response = instance.best_response(
        game.by_label(instance.responsibilities(offered, route.clock).floats), route.clock
    )
    return offered, replace(response, multipliers=offered.multipliers)


def _proved(
    instance: Instance, evaluator: Evaluator, candidate: Candidate | None, may_shorten: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """Weights, their multipliers and a proven bound on their worst case: the candidate's, or else the baseline's."""
    game, baseline = instance.game, instance.baseline
    best = (baseline, np.zeros(len(game.knowledge)), 0.0)
    if (
        candidate is None
        or not game.n_unlabeled
        or not candidate.moved > _SAME_SCORES
        or not np.isfinite(candidate.w).all()
    ):
        return best
    # An unfinished solution may overshoot. The worst case is convex and 0 at the baseline, so a part may gain.
    for part in (1.0, 0.5, 0.125) if may_shorten and not candidate.converged else (1.0,):
        w = candidate.w if part == 1 else game.layout.constraints.met_near(baseline + part * (candidate.w - baseline))
        upper = evaluator.worst_case(w, part * candidate.multipliers).upper
        if upper < best[2]:
            best = (w, part * candidate.multipliers, upper)
        elif best[2] < 0:
            break
    return best


def _exact(
    instance: Instance, route: Route, guess: Candidate, verdict: Verdict
) -> tuple[Optimum | None, Location | None]:
    """The rational optimum and the exact baseline, where there are such."""
    game, clock = instance.game, route.clock
    with suppress(NotRational, OutOfTime):
        location = instance.location_of(instance.supplied, clock) if game.template.is_rational else None
        if location is None or location.point is None:
            return None, None
        if verdict.is_member:
            is_known = isinstance(verdict.proof, Stationary)
            proof = verdict.proof if is_known else exact_membership(game, location.point, guess, clock)
            assert isinstance(proof, Stationary)
            return Optimum(Exact.concatenate([location.point, np.zeros(len(game.knowledge))]), ZERO, proof), location
        if is_quadratic_program(game):
            # A minimiser need not be unique. Descending from Newton's own floats makes it the same for all solvers.
            guess = newton.solve(game, instance.baseline, clock) if route.runs else guess
            return exact_optimum(game, location.point, guess, clock), location
    return None, None


def _why_not(instance: Instance, route: Route, proof: FitProof) -> str | None:
    is_member = proof.verdict.is_member
    if not instance.game.n_unlabeled and not is_member:
        return "No row is unlabeled."
    if not route.refine and not is_member:
        return reports.NOT_REFINED
    if is_member is False:
        return reports.TOO_SMALL if -proof.lower <= NEGLIGIBLE * instance.scale else reports.NOT_REACHED
    if is_member is None and (set(route.notes) - {reports.REFINED} or instance.supervised.dependent_columns):
        return None  # those are the cause, and the report names them
    return oracle.reason(instance, proof.verdict, instance.supplied is not None)
