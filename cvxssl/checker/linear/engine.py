"""Which check reads each part of the proof about a linear model. ``interface.Engine`` says what each must prove."""

from typing import Any

from ..arithmetic import Q, at_most
from ..interface import EACH_MINIMISER, ONE_MINIMISER, BestResponse, Location
from ..limits import require
from ..reading import Document, fields, kind_of
from .dual import excess_terms, gain_terms
from .location import check_location
from .membership import check_direction, check_member
from .problem import Box, Problem
from .stationary import check_stationary


class LinearEngine:
    def __init__(self, problem: Any, claim: Document, proof: Document) -> None:
        self.problem = Problem(problem)
        self.claim = claim
        self.proof = proof

    def anchor(self) -> Box | None:
        return None  # Listed weights always meet the constraints.

    def check_location(self, value: Any) -> Location[Box]:
        box = check_location(self.problem, value)
        if box.radius is None:
            return Location(box, ONE_MINIMISER)
        return Location(box, EACH_MINIMISER)

    def check_excess(self, baseline: Box, excess: Q) -> None:
        terms = excess_terms(self.problem, self.proof["supervised"], baseline.centre)
        require(at_most(terms, [excess]), "the dual does not prove supervised_excess")

    def check_gain(self, baseline: Box, bound: Q, name: str) -> None:
        terms = gain_terms(self.problem, self.proof["lower"], baseline)
        require(at_most(terms, [bound]), f"the dual does not prove {name}")

    def check_member(self, point: Box) -> None:
        check_member(self.problem, self.proof["membership"], point, minimises=False)

    def check_minimisers_are_members(self, location: Box | None) -> None:
        check_member(self.problem, self.proof["membership"], location, minimises=True)

    def check_non_member(self, weights: Box) -> str:
        kind_of(self.proof["membership"], ["direction"], "the proof of a non-member")
        _, multipliers = fields(self.proof["membership"], "kind multipliers", "the membership")
        direction = self.problem.direction(self.claim["direction"], "the direction")
        check_direction(self.problem, multipliers, weights, direction)
        return "a small step along the direction lowers the loss under every labeling"

    def check_best_response(self, value: Any, model: Box, baseline: Box) -> BestResponse:
        problem = self.problem
        labeling = check_stationary(problem, value, model.centre, problem.rows)
        # That check takes only piecewise linear-quadratic losses, whose bounds are exact.
        return BestResponse(labeling, problem.losses(model, True), problem.losses(baseline, False))
