"""The oracle: which proofs are tried for "is it in C", and in which order."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton import solve as newton
from cvxssl.linear.proofs.certificate import membership_proof
from cvxssl.linear.proofs.dual import dual_bound
from cvxssl.linear.proofs.exact import is_within_reach, suits_ridge_witness
from cvxssl.linear.proofs.location import MAX_WEIGHTS, Location, Sublevel
from cvxssl.linear.proofs.oracle import (
    Direction,
    OracleVerdict,
    balanced,
    direction_to,
    exact_membership,
    holds_by_theorem,
    risk_at,
    sufficient_condition,
)
from cvxssl.linear.proofs.responsibilities import valid_responsibilities
from cvxssl.linear.proofs.ridge import ridge_witness
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.linear.proofs.witness import Interior, interior_witness
from cvxssl.linear.routes import refined, witness_by_lp
from cvxssl.linear.supervised import Supervised
from cvxssl.model.game import UNLABELED, LinearGame
from cvxssl.model.penalties import Penalty
from cvxssl.solving import reports
from cvxssl.solving.findings import Decision
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.route import Route
from cvxssl.utils.clock import Clock, OutOfTime

#: A solution whose scores are this near the baseline's suggests a member, so a witness is tried first.
_UNMOVED = 1e-9
#: One this far from them gives a direction that holds throughout a box, so the exact w_sup is not needed.
_CLEARLY_MOVED = 1e-4


class Oracle:
    """Is ``model`` in C? None stands for the true w_sup. ``feasible`` is a labeling that meets the knowledge."""

    def __init__(
        self, game: LinearGame, supervised: Supervised, feasible: Responsibilities | None, model: np.ndarray | None
    ) -> None:
        self.game = game
        self.supervised = supervised
        self.feasible = feasible
        self.model = model
        self.by_theorem = model is None and holds_by_theorem(game)

    def decision(self, route: Route) -> Decision:
        """The LP gives the witness. Newton's method refines it or, without one, finds the direction and the gain."""
        game = self.game
        if self.by_theorem:
            if route.is_asked_for:
                witness_by_lp(route, game, self.supervised.candidate.w)
            return self._member(OracleVerdict(True), balanced(game, self.supervised.approximate).q)

        w = self.supervised.candidate.w if self.model is None else self.model
        witness = None
        if route.is_asked_for or route.method == "direct":
            witness = witness_by_lp(route, game, w)
        candidate = refined(route, game, w, witness)
        q = valid_responsibilities(game, candidate, self.feasible, route.clock)
        verdict = self.verdict(candidate, q, route.clock)
        if isinstance(verdict.proof, Stationary | Interior):
            return self._member(verdict, verdict.proof.q.floats)

        dual = dual_bound(game, q, candidate, route.clock.extended())
        location = verdict.location
        if verdict.is_member is None and location and isinstance(location.proof, Sublevel):
            location = None  # The width of that box would swamp the small gain that is in question.
        gain_bound = max((risk_at(game, location or Location.of_model(w), q) - dual.bound).upper, 0.0)
        is_bounded = bool(np.isfinite(gain_bound))
        return Decision(
            verdict.is_member,
            self.reason(verdict),
            responsibilities=None,
            direction=None if verdict.proof is None else verdict.proof.step,
            gain_bound=gain_bound,
            gain_baseline=None if location else w,
            proof=partial(membership_proof, game, verdict, dual if is_bounded else None, is_bounded and bool(location)),
        )

    def _member(self, verdict: OracleVerdict, q: np.ndarray) -> Decision:
        return Decision(
            True,
            self.reason(verdict),
            responsibilities=self.game.labelings.by_label(q),
            direction=None,
            gain_bound=0.0,
            gain_baseline=None,
            proof=partial(membership_proof, self.game, verdict, None, True),
        )

    def verdict(self, candidate: Candidate, q: Responsibilities, clock: Clock) -> OracleVerdict:
        """From a float solution of the game against the model, and valid responsibilities near that solution's."""
        if self.by_theorem:
            return OracleVerdict(None if self.supervised.dependent_columns else True)
        if self.model is None and candidate.moved > _CLEARLY_MOVED:
            box = self.supervised.cheap_box()
            direction = None if box is None else direction_to(self.game, box, candidate)
            if direction is not None:
                return OracleVerdict(False, box, direction)
        location = None
        with suppress(OutOfTime):
            clock.check("locating the supervised fit")
            location = self.supervised.location_of(self.model, clock)
            if location is None:
                return OracleVerdict(None)
            for proof in self._proofs(location, candidate, q, clock):
                if proof is not None:
                    return OracleVerdict(not isinstance(proof, Direction), location, proof)
        return OracleVerdict(None, location)

    def _proofs(
        self, location: Location, candidate: Candidate, q: Responsibilities, clock: Clock
    ) -> Iterator[Direction | Interior | Stationary | None]:
        """The cheap proofs come first, the likelier before the other."""
        game = self.game
        looks_like_member = candidate.moved < _UNMOVED
        if looks_like_member and location.point is not None and suits_ridge_witness(game):
            yield ridge_witness(game, location.point, q, clock)
        if looks_like_member:
            yield interior_witness(game, location, q, candidate, clock)
        yield direction_to(game, location, candidate)
        if not looks_like_member:
            yield interior_witness(game, location, q, candidate, clock)
        if location.point is not None and is_within_reach(game):
            yield exact_membership(game, location.point, candidate, clock)
        elif looks_like_member and game.layout.size <= MAX_WEIGHTS:
            # A witness needs a q strictly inside the simplex, and Newton's method from its own start gives one.
            # Over a box the subgradients at R's kinks are unknown, so there the unlabeled rows must give 0 alone.
            if location.proof is not None and game.has_kinks:
                game = replace(game, weight=game.weight * (game.labels == UNLABELED), penalty=Penalty())
            candidate = newton.solve(game, location.centre, clock)
            q = valid_responsibilities(self.game, candidate, self.feasible, clock)
            yield interior_witness(self.game, location, q, candidate, clock)

    def reason(self, verdict: OracleVerdict) -> str:
        """Why the oracle answers as it does."""
        game = self.game
        of_model = self.model is not None
        if verdict.is_member and verdict.proof is None:
            if not game.n_unlabeled:
                return reports.NO_UNLABELED_ROW
            return reports.LOSS_NEVER_RISES if game.row_costs.is_mirrored else reports.BY_OWN_PROBABILITIES
        if verdict.is_member is None:
            return self._why_undecided(verdict)
        return reports.reason(
            verdict.is_member, of_model, bool(len(game.knowledge)), sufficient_condition(game, verdict)
        )

    def _why_undecided(self, verdict: OracleVerdict) -> str:
        """The limit or the missing penalty that is in the way, with its remedy."""
        game = self.game
        location = verdict.location
        of_model = self.model is not None
        if location is None and not of_model:
            return reports.BIAS_NOT_HELD if game.penalty.l2 else reports.NOT_LOCATED
        causes = [reports.reason(None, of_model, bool(len(game.knowledge)))]
        if game.layout.size > MAX_WEIGHTS:
            causes.append(reports.TOO_MANY_WEIGHTS.format(MAX_WEIGHTS, game.layout.size))
        if location and isinstance(location.proof, Sublevel):
            causes.append(reports.LOCATED_WITHIN.format(reports.up(location.radius)))
        return " ".join(causes)
