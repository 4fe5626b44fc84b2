"""Which check reads each part of the proof about a game. ``interface.Engine`` says what each must prove."""

from typing import Any

from ..arithmetic import Q, sum_is_negative
from ..interface import EACH_MINIMISER_IF_ANY, ONE_MINIMISER, BestResponse, Location
from ..limits import require
from ..reading import Document, fields, has_kind, kind_of
from ..upper import worst_case
from . import planes
from .evaluation import Evaluation
from .game import Game
from .intervals import enclose, sub
from .invariants import free_positions
from .local import LocalProof
from .membership import check_member
from .objective import Objective, loss_objective, read_labeling, risk_objective
from .stationary import check_minimises_loss, check_minimises_risk


class ExpressionEngine:
    def __init__(self, problem: Any, claim: Document, proof: Document) -> None:
        self.problem = Game(problem, proof["factors"])
        self.claim = claim
        self.proof = proof
        self.free = free_positions(self.problem, proof["invariants"], self.problem.outputs)
        self.about_risk: list[tuple[Any, LocalProof]] = []

    def anchor(self) -> Evaluation | None:
        if self.proof["anchor"] is None:
            return None
        return self.problem.feasible(self.proof["anchor"], "the anchor")

    def check_location(self, value: Any) -> Location[Evaluation]:
        game = self.problem
        if not has_kind(value):
            return Location(planes.check_location(game, value, self.free), EACH_MINIMISER_IF_ANY)
        if kind_of(value, ["local", "exact"], "the location") == "exact":
            _, point, stationary = fields(value, "kind point stationary", "the location")
            point = game.read_point(point, "the location")
            check_minimises_risk(game, stationary, point)
            return Location(point, ONE_MINIMISER)
        _, local, anchor = fields(value, "kind local anchor", "the location")
        anchor = game.feasible(anchor, "the location's anchor", supervised=True)
        level = anchor.weighted_sum(risk_objective(game).weights)
        return Location(self.local_about_risk(local).box_below(level), EACH_MINIMISER_IF_ANY)

    def local_about_risk(self, value: Any) -> LocalProof:
        """The bound on the risk and the locations often list the same one."""
        for listed, local in self.about_risk:
            if listed == value:
                return local
        local = LocalProof(self.problem, value, risk_objective(self.problem), self.free, baseline=None)
        self.about_risk.append((value, local))
        return local

    def check_excess(self, baseline: Evaluation, excess: Q) -> None:
        self.check_bound(self.proof["supervised"], risk_objective(self.problem), baseline, excess, "supervised_excess")

    def check_gain(self, baseline: Evaluation, bound: Q, name: str) -> None:
        if self.claim["kind"] == "membership":
            require(self.claim["gain_baseline"] is not None, "gain_bound needs a gain_baseline")
        objective = loss_objective(self.problem, read_labeling(self.problem, self.proof["q"]))
        self.check_bound(self.proof["lower"], objective, baseline, bound, name)

    def check_bound(self, value: Any, objective: Objective, baseline: Evaluation, gain: Q, name: str) -> None:
        """min F ≥ F(baseline) − gain, where the labeling may answer each model by the proof's moves."""
        level = sub(baseline.weighted_sum(objective.weights), enclose(gain))
        if not has_kind(value):
            planes.check_at_least(self.problem, value, objective, level, self.free, name)
        elif objective.supervised:
            self.local_about_risk(value).check_at_least(level, name)
        else:
            LocalProof(self.problem, value, objective, self.free, baseline).check_at_least(level, name)

    def check_member(self, point: Evaluation) -> None:
        check_member(self.problem, self.proof["membership"], point, minimises=False)

    def check_minimisers_are_members(self, location: Evaluation | None) -> None:
        check_member(self.problem, self.proof["membership"], location, minimises=True)

    def check_non_member(self, weights: Evaluation) -> str:
        anchor = self.problem.feasible(self.proof["anchor"], "the anchor")
        terms = worst_case(self.problem, self.proof["multipliers"], anchor, weights)
        require(sum_is_negative(terms), "the anchor is not proved to gain under every labeling")
        return "a feasible model has a lower loss under every labeling"

    def check_best_response(self, value: Any, model: Evaluation, baseline: Evaluation) -> BestResponse:
        game = self.problem
        labeling = check_minimises_loss(game, value, model)
        return BestResponse(labeling, game.exact_losses(model), game.exact_losses(baseline))
