"""The claim of a fit: the upper bound, and whatever else it states of the baseline and the value of the game."""

from collections.abc import Iterator
from typing import Any

from .arithmetic import ZERO, Vector, at_most
from .limits import require
from .linear.dual import check_dual, check_gain
from .linear.exact import check_exact
from .linear.location import check_location, check_minimisers, minimiser
from .linear.problem import Box, Problem
from .membership import check_member, member
from .reading import number, show
from .upper import check_upper, worst_case
from .verdicts import opening


def read_baseline(problem: Problem, claim: dict[str, Any]) -> Vector:
    baseline = problem.weights(claim["baseline"], "the baseline")
    require(problem.baseline is None or baseline == problem.baseline, "the baseline is not the supplied one")
    return baseline


def check_baseline(problem: Problem, claim: dict[str, Any], proof: dict[str, Any], baseline: Vector) -> Iterator[str]:
    """How near it is to a supervised fit, and how much any model can gain on it."""
    supplied = problem.baseline is not None
    yield "The baseline is " + ("the one supplied with the problem." if supplied else "the one listed in the claim.")
    if claim["supervised_excess"] is None:
        yield "Nothing is proved about how near the baseline is to a supervised fit."
    else:
        excess = number(claim["supervised_excess"], "supervised_excess")
        terms, _ = check_dual(problem, proof["supervised"], problem.labeled)
        require(
            at_most([*terms, problem.risk(Box(baseline), True)], [excess]), "the dual does not prove supervised_excess"
        )
        yield f"The baseline's supervised loss exceeds the least possible by at most {show(excess)}."
    if claim["lower"] is not None:
        lower = number(claim["lower"], "lower")
        check_gain(problem, proof["lower"], Box(baseline), -lower, "the lower bound")
        yield f"Against the baseline, every model's worst case is at least {show(lower)}."


def check_fit(problem: Problem, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    location = check_location(problem, proof["location"])
    model, baseline = problem.weights(claim["model"], "the model"), read_baseline(problem, claim)
    supplied, upper = problem.baseline is not None, number(claim["upper"], "upper")
    require(upper <= ZERO, "the upper bound is above 0")
    check_upper(problem, proof["multipliers"], model, baseline, upper)
    minimisers = check_minimisers(problem, proof["minimisers"])

    def holds_for_minimisers() -> bool:
        return minimisers is not None and worst_case(problem, proof["multipliers"], model, minimisers) <= ZERO

    yield opening(True, supplied, holds_for_minimisers)
    yield problem.description
    yield f"Under every labeling, the model's loss minus the baseline's is at most {show(upper)}."
    if model == baseline:
        yield "The model is the baseline."
    yield from check_baseline(problem, claim, proof, baseline)
    if claim["is_member"] is not None:
        require(claim["is_member"] is True, "is_member of a fit is not true or null")
        require(model == baseline, "the model of a member is not the baseline")
        check_member(problem, proof["membership"], Box(baseline) if supplied else location, minimises=not supplied)
        yield member("the baseline" if supplied else minimiser(location))
    if claim["exact"] is not None:
        yield check_exact(problem, claim["exact"], proof["exact"], location)
