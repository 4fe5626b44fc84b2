"""A box around the minimisers of R, from an L2 penalty and a duality gap.

R less a dual's bound is a sum of Fenchel gaps, none of them negative. So wherever R is at most R(weights), no gap
exceeds the excess. The penalty's gap bounds the coefficients, and then the terms' gaps bound the other weights, so R
has a minimiser. By strong convexity, its coefficients have l2·‖coef − those of the weights‖² ≤ excess.
"""

from typing import Any

from ..arithmetic import ZERO, Q, Vector, at_most, total
from ..limits import require, spend
from ..reading import fields, index, items, matrix, number
from .derivatives import derivatives_of
from .dual import check_dual, read_responsibilities
from .problem import Box, Problem
from .surrogates import NOTHING


def check_sublevel(problem: Problem, value: Any) -> Box:
    _, weights, dual, excess, radius, steps = fields(value, "kind weights dual excess radius steps", "the location")
    weights, excess, radius = (
        problem.weights(weights, "the location"),
        number(excess, "excess"),
        number(radius, "radius"),
    )
    terms, _ = check_dual(problem, dual, problem.labeled)
    require(
        at_most([*terms, problem.risk(Box(weights), True)], [excess]), "the dual does not prove the location's excess"
    )
    require(
        problem.l2 and radius >= ZERO and problem.l2 * radius * radius >= excess,
        "the penalty does not hold the coefficients within the radius",
    )
    return Box(
        weights, [radius] * problem.n_coef + bias_radii(problem, weights, dual, excess, radius, steps), ball=radius
    )


def bias_radii(problem: Problem, weights: Vector, dual: Any, excess: Q, radius: Q, steps: Any) -> Vector:
    """How far the intercepts or thresholds of a minimiser can lie from those of the weights."""
    costs, derivatives = problem.costs, derivatives_of(problem.costs)
    responsibilities, _ = read_responsibilities(problem, dual["shares"], problem.labeled)
    slopes = matrix(dual["slopes"], len(problem.labeled), len(costs.terms), "slopes")
    arguments = [[low for low, _ in z] for z in problem.spans(Box(weights), problem.labeled)]
    scores = range(problem.n_scores)
    biased = range(0 if problem.intercept else problem.n_scores, problem.n_scores + problem.n_thresholds)
    # How far each output's intercept or threshold is known to rise, and to fall, at most.
    up = {output: ZERO for output in (NOTHING, *scores) if output not in biased}
    if problem.intercept and derivatives.ignores([Q((t.plus in scores) - (t.minus in scores)) for t in costs.terms]):
        up[0] = ZERO  # A common shift of the intercepts changes no cost of any row, so the first may be held.
    down = dict(up)
    for entry in items(steps, None, "steps"):
        spend(1000 * len(costs.terms))
        i, t, step = items(entry, 3, "a step")
        i, t = index(i, len(problem.labeled), "a step's row"), index(t, len(costs.terms), "a step's term")
        step = number(step, "a step")
        term, atom, z, mass, y = derivatives.gap(t, arguments[i], responsibilities[i], problem.omega[i], slopes[i])
        rise = mass * (atom.value(z + step, False) - atom.value(z, True)) - y * step
        require(rise > excess, "a step does not raise its term's gap by more than the excess")
        # The gap is convex, so a minimiser's argument stops short of z + step.
        rising, falling = (term.plus, term.minus) if step > ZERO else (term.minus, term.plus)
        score_change = problem.score_change(i, radius)
        length = abs(step) + total(score_change for output in (rising, falling) if output in scores)
        for reach, bounded, other in ((up, rising, falling), (down, falling, rising)):
            if other in reach and (bounded not in reach or reach[other] + length < reach[bounded]):
                reach[bounded] = reach[other] + length
    require(all(output in up and output in down for output in biased), "an intercept or threshold is not bounded")
    return [max(up[output], down[output]) for output in biased]
