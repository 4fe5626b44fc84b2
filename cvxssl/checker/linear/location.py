"""Where the minimisers of the supervised loss R lie: at a listed point, or in a box."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .. import limits
from ..arithmetic import TWO, ZERO, Q, Vector, dot, integers, products, times, total
from ..limits import require, spend
from ..reading import fields, index, items, kind_of, matrix, nonnegative, vector
from .derivatives import add_constraints, derivatives_of, enclose_gradient, unit
from .problem import Box, Problem
from .stationary import check_stationary
from .sublevel import check_sublevel


def times_transpose(a: Sequence[Vector], b: Sequence[Vector]) -> list[Vector]:
    (left, d), (right, e) = integers(a), integers(b)
    return products(left, right, times(d, e))


def free_positions(problem: Problem, value: Any, rows: range, penalised: bool) -> list[int]:
    """Check the invariant directions, and return the positions that they leave."""
    require(problem.size <= limits.MAX_BOX_WEIGHTS, "a box or interior part has more weights than the limit")
    pairs = [items(pair, 2, "an invariant") for pair in items(value, None, "invariant")]
    positions = [index(position, problem.size, "an invariant's position") for position, _ in pairs]
    require(len(set(positions)) == len(positions), "two invariants have the same position")
    for own, numbers in pairs:
        direction = vector(numbers, problem.size, "an invariant")
        expected = unit(positions.index(own), len(positions))
        require(
            [direction[j] for j in positions] == expected, "an invariant is not 1 at its position and 0 at the others"
        )
        require(not any(problem.slacks(direction)), "an invariant changes a constraint")
        if penalised and (problem.l1 or problem.l2):
            require(not any(direction[: problem.n_coef]), "an invariant changes the penalty")
        changes = problem.changes(direction, [i for i in rows if problem.omega[i]])
        require(all(map(derivatives_of(problem.costs).ignores, changes)), "an invariant changes a term")
    return [j for j in range(problem.size) if j not in positions]


def hessian(problem: Problem, box: Box) -> list[Vector]:
    """A matrix below the second derivative of R throughout the box."""
    derivatives = derivatives_of(problem.costs)
    result = [[ZERO] * problem.size for _ in range(problem.size)]
    for j in range(problem.n_coef):
        result[j][j] = TWO * problem.l2
    by_term: dict[tuple[int, int], dict[int, Q]] = defaultdict(lambda: defaultdict(lambda: ZERO))
    for i, z in enumerate(problem.spans(box, problem.labeled)):
        option, *rivals = problem.costs.of_label[problem.labels[i]]
        for term, h in () if rivals else derivatives.curvatures(z, option):
            spend(500)
            by_term[term.plus, term.minus][i] += problem.omega[i] * h
    for (plus, minus), group in by_term.items():
        (numerators,), d = integers([list(group.values())])
        places = [(*place, 1) for place in problem.places(plus)] + [(*place, -1) for place in problem.places(minus)]
        columns = [[sign * problem.x[i][j] for i in group] for _, j, sign in places]
        for (a, _, _), column in zip(places, columns, strict=True):
            sums = products([list(map(times, numerators, column))], columns, d * problem.scale**2)[0]
            for (b, _, _), x in zip(places, sums, strict=True):
                result[a][b] += x
    return result


def check_location(problem: Problem, value: Any) -> Box:
    """A point that minimises R, or a box that holds every minimiser up to the invariant directions."""
    kind = kind_of(value, ["exact", "box", "sublevel"], "the location")
    if kind == "sublevel":
        return check_sublevel(problem, value)
    if kind == "exact":
        _, weights, stationary = fields(value, "kind weights stationary", "the location")
        weights = problem.weights(weights, "the location")
        check_stationary(problem, stationary, weights, problem.labeled)
        return Box(weights)
    keys = "kind weights radius factor constraints invariant"
    _, weights, radius, factor, constraints, invariant = fields(value, keys, "the location")
    # The unlabeled rows count too: along an invariant, what is proved of the box must stay true.
    free = free_positions(problem, invariant, problem.rows, penalised=True)
    weights = problem.weights(weights, "the location")
    radius = nonnegative(vector(radius, problem.size, "radius"), "a radius")
    require([j for j, r in enumerate(radius) if r] == free, "the radius is not 0 at exactly the invariants' positions")
    factor = matrix(factor, len(free), len(free), "factor")

    costs, derivatives = problem.costs, derivatives_of(problem.costs)
    slopes, option_error = [], ZERO
    for i, z in enumerate(problem.spans(Box(weights), problem.labeled)):
        option, *rivals = options = derivatives.largest(z, problem.labels[i])
        if rivals:  # The chosen option may be below the largest, by at most the widths of their enclosures.
            low, high = (total(costs.values(z, options, up).values()) for up in (False, True))
            option_error += problem.omega[i] * (high - low)
        responsibilities = unit(option, len(costs.options))
        left = derivatives.slopes(z, responsibilities, False)
        slopes.append((left, left if costs.is_piecewise else derivatives.slopes(z, responsibilities, True)))
    gradient, error = enclose_gradient(problem, problem.labeled, slopes)
    add_constraints(problem, gradient, constraints, weights)
    scaled = []
    for j in free:  # The least size that the penalty's subgradients leave, for the worst gradient in the enclosure.
        low, high = (problem.penalty.slope(weights[j], up) if j < problem.n_coef else ZERO for up in (False, True))
        scaled.append(radius[j] * max(gradient[j] + error[j] + low, error[j] - gradient[j] - high, ZERO))

    # On the ellipsoid ‖D⁻¹(w − weights)‖ = 1, R exceeds R(weights) by at least λ/2 − ‖Dg‖ − option_error.
    curvature, square = hessian(problem, Box(weights, radius)), times_transpose(factor, factor)
    need = Q(4) * dot(scaled, scaled)
    for a, i in enumerate(free):
        row = [radius[i] * curvature[i][j] * radius[j] - square[a][b] for b, j in enumerate(free)]
        margin = row[a] - total(map(abs, row[:a] + row[a + 1 :])) - TWO * option_error
        require(margin > ZERO and need < margin * margin, "the box is not proved to hold the minimiser")
    return Box(weights, radius)
