"""A box around the minimisers of R, from an L2 penalty and a duality gap.

R less a dual's bound is a sum of Fenchel gaps, none of them negative. So wherever R is at most R(weights), no gap
exceeds the excess. The penalty's gap bounds the coefficients, and then the terms' gaps bound the other weights, so R
has a minimiser. By strong convexity, its coefficients have l2·‖coef − those of the weights‖² ≤ excess.

The bias of an output is its intercept or threshold.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..arithmetic import ONE, ZERO, Q, Vector, at_most
from ..limits import require, spend
from ..reading import fields, index, items, matrix, number
from .derivatives import derivatives_of
from .dual import excess_terms, read_responsibilities
from .problem import Box, Problem
from .surrogates import NOTHING


class Difference(NamedTuple):
    """From the weights to a minimiser, the bias of one output less that of another grows by at most ``bound``."""

    rising: int
    falling: int
    bound: Q


def check_sublevel(problem: Problem, value: Any) -> Box:
    _, weights, dual, excess, radius, steps = fields(value, "kind weights dual excess radius steps", "the location")
    weights = problem.weights(weights, "the location")
    excess = number(excess, "excess")
    radius = number(radius, "radius")
    require(at_most(excess_terms(problem, dual, weights), [excess]), "the dual does not prove the location's excess")
    is_held = problem.l2 and radius >= ZERO and problem.l2 * radius * radius >= excess
    require(is_held, "the penalty does not hold the coefficients within the radius")
    differences = check_steps(problem, weights, dual, excess, radius, steps)
    radii = [radius] * problem.n_coef + bias_radii(problem, differences)
    return Box(weights, radii, ball=radius)


def check_steps(problem: Problem, weights: Vector, dual: Any, excess: Q, radius: Q, steps: Any) -> Iterator[Difference]:
    """Each step moves one term's argument z so far that its gap grows by more than the excess.

    The gap is convex, so a minimiser's argument stops short of z + step.
    """
    n_terms = len(problem.costs.terms)
    derivatives = derivatives_of(problem.costs)
    responsibilities, _ = read_responsibilities(problem, dual["shares"], problem.labeled)
    slopes = matrix(dual["slopes"], len(problem.labeled), n_terms, "slopes")
    arguments = [[low for low, _ in z] for z in problem.spans(Box(weights), problem.labeled)]
    for entry in items(steps, None, "steps"):
        spend(1000 * n_terms)
        i, t, step = items(entry, 3, "a step")
        i = index(i, len(problem.labeled), "a step's row")
        t = index(t, n_terms, "a step's term")
        step = number(step, "a step")
        gap = derivatives.gap(t, arguments[i], responsibilities[i], problem.omega[i], slopes[i])
        atom_rise = gap.atom.value(gap.z + step, False) - gap.atom.value(gap.z, True)
        gap_rise = gap.mass * atom_rise - gap.slope * step
        require(gap_rise > excess, "a step does not raise its term's gap by more than the excess")

        bound = abs(step)
        score_change = problem.score_change(i, radius)
        for output in (gap.term.plus, gap.term.minus):
            if 0 <= output < problem.n_scores:
                bound += score_change
        if step > ZERO:
            yield Difference(gap.term.plus, gap.term.minus, bound)
        else:
            yield Difference(gap.term.minus, gap.term.plus, bound)


def bias_radii(problem: Problem, differences: Iterator[Difference]) -> Vector:
    """How far the intercepts or thresholds of a minimiser can lie from those of the weights."""
    scores = range(problem.n_scores)
    if problem.intercept:
        biased = scores
        fixed = [NOTHING]
        if ignores_common_shift(problem):
            fixed.append(0)  # Such a shift takes any minimiser to one with the first intercept of the weights.
    else:
        biased = range(problem.n_scores, problem.n_scores + problem.n_thresholds)
        fixed = [NOTHING, *scores]

    # How far each output's bias is known to rise, and to fall, at most.
    rise = dict.fromkeys(fixed, ZERO)
    fall = dict.fromkeys(fixed, ZERO)
    for rising, falling, bound in differences:
        tighten(rise, rising, falling, bound)
        tighten(fall, falling, rising, bound)
    require(all(output in rise and output in fall for output in biased), "an intercept or threshold is not bounded")
    return [max(rise[output], fall[output]) for output in biased]


def ignores_common_shift(problem: Problem) -> bool:
    """Whether adding one number to all scores changes no cost of any row."""
    shift = dict.fromkeys(range(problem.n_scores), ONE)
    change = [shift.get(term.plus, ZERO) - shift.get(term.minus, ZERO) for term in problem.costs.terms]
    return derivatives_of(problem.costs).ignores(change)


def tighten(bounds: dict[int, Q], output: int, other: int, difference: Q) -> None:
    """Record that bounds[output] ≤ bounds[other] + difference."""
    if other not in bounds:
        return
    bound = bounds[other] + difference
    if output not in bounds or bound < bounds[output]:
        bounds[output] = bound
