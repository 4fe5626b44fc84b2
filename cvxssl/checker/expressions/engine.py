"""Which check reads each part of the proof about a game. ``interface.Engine`` says what each must prove."""

from typing import Any

from ..arithmetic import Q, sum_is_negative
from ..interface import EACH_MINIMISER_IF_ANY, BestResponse, Location
from ..limits import Invalid, require
from ..reading import Document
from ..upper import worst_case
from .evaluation import Evaluation
from .game import Game
from .invariants import free_positions
from .membership import check_member
from .planes import check_gain, check_location, loss_objective, risk_objective


class ExpressionEngine:
    def __init__(self, problem: Any, claim: Document, proof: Document) -> None:
        self.problem = Game(problem, proof["factors"])
        self.claim = claim
        self.proof = proof
        self.free = free_positions(self.problem, proof["invariants"])

    def anchor(self) -> Evaluation | None:
        if self.proof["anchor"] is None:
            return None
        return self.problem.feasible(self.proof["anchor"], "the anchor")

    def check_location(self, value: Any) -> Location[Evaluation]:
        box = check_location(self.problem, value, self.free)
        return Location(box, EACH_MINIMISER_IF_ANY)

    def check_excess(self, baseline: Evaluation, excess: Q) -> None:
        objective = risk_objective(self.problem)
        check_gain(self.problem, self.proof["supervised"], objective, baseline, excess, self.free, "supervised_excess")

    def check_gain(self, baseline: Evaluation, bound: Q, name: str) -> None:
        if self.claim["kind"] == "membership":
            require(self.claim["gain_baseline"] is not None, "gain_bound needs a gain_baseline")
        objective = loss_objective(self.problem, self.proof["q"])
        check_gain(self.problem, self.proof["lower"], objective, baseline, bound, self.free, name)

    def check_member(self, point: Evaluation) -> None:
        if self.claim["kind"] == "fit":
            raise Invalid("membership is not proved for a supplied baseline")
        raise Invalid("membership is not proved for a given model")

    def check_minimisers_are_members(self, location: Evaluation | None) -> None:
        check_member(self.problem, self.proof["membership"], location)

    def check_non_member(self, weights: Evaluation) -> str:
        anchor = self.problem.feasible(self.proof["anchor"], "the anchor")
        terms = worst_case(self.problem, self.proof["multipliers"], anchor, weights)
        require(sum_is_negative(terms), "the anchor is not proved to gain under every labeling")
        return "a feasible model has a lower loss under every labeling"

    def check_best_response(self, value: Any, model: Evaluation, baseline: Evaluation) -> BestResponse:
        raise Invalid("an exact optimum is not proved for a game in expressions")
