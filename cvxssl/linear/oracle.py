"""The oracle: which proofs are tried for "is it in C", and in which order."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.instance import Instance
from cvxssl.linear.newton import solve as newton
from cvxssl.linear.proofs.certificate import MembershipProof
from cvxssl.linear.proofs.exact import is_within_reach
from cvxssl.linear.proofs.location import MAX_WEIGHTS, Location, Sublevel
from cvxssl.linear.proofs.oracle import (
    Direction,
    Verdict,
    balanced,
    direction_to,
    exact_membership,
    risk_at,
    sufficient_condition,
)
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.linear.proofs.witness import Interior, interior_witness
from cvxssl.linear.routes import Route
from cvxssl.model.penalties import Penalty
from cvxssl.solving import reports
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock, OutOfTime

#: A solution whose scores are this near the baseline's suggests a member, so a witness is tried first.
_UNMOVED = 1e-9


def membership(instance: Instance, model: np.ndarray | None, route: Route) -> tuple[MembershipProof, np.ndarray]:
    """The answer on a model, or on w_sup, with its proof; and the float responsibilities (O, n) that go with it.

    The LP gives the witness. Newton's method refines it or, where there is none, finds the direction and the gain.
    """
    game, w, by_theorem = instance.game, instance.floats_of(model), instance.is_member_by_theorem(model)
    runs_lp = route.is_asked_for or (route.method == "direct" and not by_theorem)
    witness = route.membership(game, w) if runs_lp else None
    if by_theorem:
        return MembershipProof(None, Verdict(True), 0.0, None, None), balanced(game, instance.supervised.candidate).q
    candidate = route.finish(game, w, witness)
    q = instance.responsibilities(candidate, route.clock)
    verdict = decide(instance, model, candidate, q, route.clock)
    if isinstance(verdict.proof, Stationary | Interior):
        return MembershipProof(model, verdict, 0.0, None, None), verdict.proof.q.floats
    dual, location = instance.dual(candidate, q, route.clock), verdict.location
    if verdict.is_member is None and location and isinstance(location.proof, Sublevel):
        location = None  # The width of that box would swamp the small gain that is in question.
    risk = risk_at(game, location or Location.of_model(w), q)
    return MembershipProof(model, verdict, max((risk - dual.bound).upper, 0.0), dual, None if location else w), q.floats


def decide(
    instance: Instance, model: np.ndarray | None, candidate: Candidate, q: Responsibilities, clock: Clock
) -> Verdict:
    """The verdict, from a float solution against the model, and valid responsibilities near that solution's."""
    if instance.is_member_by_theorem(model):
        return Verdict(None if instance.supervised.dependent_columns else True)
    location = None
    with suppress(OutOfTime):
        location = instance.location_of(model, clock)
        for proof in () if location is None else _attempts(instance, location, candidate, q, clock):
            if proof is not None:
                return Verdict(not isinstance(proof, Direction), location, proof)
    return Verdict(None, location)


def _attempts(
    instance: Instance, location: Location, candidate: Candidate, q: Responsibilities, clock: Clock
) -> Iterator[Direction | Interior | Stationary | None]:
    """The cheap proofs in intervals come first, the likelier before the other."""
    game, looks_like_member = instance.game, candidate.moved < _UNMOVED
    if looks_like_member:
        yield interior_witness(game, location, q, candidate, clock)
    yield direction_to(game, location, candidate)
    if not looks_like_member:
        yield interior_witness(game, location, q, candidate, clock)
    if location.point is not None and is_within_reach(game):
        yield exact_membership(game, location.point, candidate, clock)
    elif looks_like_member and game.layout.size <= MAX_WEIGHTS:
        # That q may lie on an edge, where a solver left it, or lean on R's kinks, which a box cannot follow.
        # Newton's own start balances each row, and for w_sup the unlabeled rows must balance by themselves.
        alone = replace(game, weight=game.weight * (game.labels < 0), penalty=Penalty())
        balanced_game = alone if location.proof is not None and game.has_kinks else game
        candidate = newton.solve(balanced_game, location.centre, clock)
        yield interior_witness(game, location, instance.responsibilities(candidate, clock), candidate, clock)


def reason(instance: Instance, verdict: Verdict, of_model: bool) -> str:
    """Why the oracle answers as it does."""
    game = instance.game
    if verdict.is_member and verdict.proof is None:
        if not game.n_unlabeled:
            return reports.NO_UNLABELED_ROW
        return reports.LOSS_NEVER_RISES if game.template.is_mirrored else reports.BY_OWN_PROBABILITIES
    if verdict.is_member is None:
        return _why_undecided(instance, verdict, of_model)
    return reports.reason(verdict.is_member, of_model, bool(len(game.knowledge)), sufficient_condition(game, verdict))


def _why_undecided(instance: Instance, verdict: Verdict, of_model: bool) -> str:
    """The limit or the missing penalty that is in the way, with its remedy."""
    game, location = instance.game, verdict.location
    if location is None and not of_model:
        return reports.BIAS_NOT_HELD if game.penalty.l2 else reports.NOT_LOCATED
    causes = [reports.reason(None, of_model, bool(len(game.knowledge)))]
    if game.layout.size > MAX_WEIGHTS:
        causes.append(reports.TOO_MANY_WEIGHTS.format(MAX_WEIGHTS, game.layout.size))
    if location and isinstance(location.proof, Sublevel):
        causes.append(reports.LOCATED_WITHIN.format(reports.up(location.radius)))
    return " ".join(causes)
