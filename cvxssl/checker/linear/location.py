"""Where the minimisers of the supervised loss R lie: at a listed point, or in a box."""

from collections import defaultdict
from typing import Any

from ..arithmetic import TWO, ZERO, Q, Vector, dot, integers, products, times, times_transpose, total, unit
from ..limits import require, spend
from ..reading import fields, kind_of, matrix, nonnegative, vector
from .derivatives import derivatives_of
from .gradients import Enclosure, add_constraints, enclose_gradient
from .invariants import free_positions
from .problem import Box, Problem
from .stationary import check_stationary
from .sublevel import check_sublevel


def check_location(problem: Problem, value: Any) -> Box:
    """A point that minimises R, or a box that holds every minimiser up to the invariant directions."""
    kind = kind_of(value, ["exact", "box", "sublevel"], "the location")
    if kind == "exact":
        return check_point(problem, value)
    if kind == "box":
        return check_box(problem, value)
    return check_sublevel(problem, value)


def check_point(problem: Problem, value: Any) -> Box:
    _, weights, stationary = fields(value, "kind weights stationary", "the location")
    weights = problem.weights(weights, "the location")
    check_stationary(problem, stationary, weights, problem.labeled)
    return Box(weights)


def check_box(problem: Problem, value: Any) -> Box:
    """R is higher on an ellipsoid inside the box than at its centre. Being convex, R has its minimisers inside.

    On the free positions, let D = diag(radius), g a subgradient at the centre, and H a matrix below the second
    derivative. With the listed factor L, let λ be the least margin of diagonal dominance of D·H·D − L·Lᵀ. On the
    ellipsoid ‖D⁻¹(w − centre)‖ = 1, R exceeds R(centre) by at least λ/2 − ‖D·g‖ − shortfall.
    """
    keys = "kind weights radius factor constraints invariant"
    _, centre, radius, factor, constraints, invariant = fields(value, keys, "the location")
    # The unlabeled rows count too: along an invariant, what is proved of the box must stay true.
    free = free_positions(problem, invariant, problem.rows, penalised=True)
    centre = problem.weights(centre, "the location")
    radius = nonnegative(vector(radius, problem.size, "radius"), "a radius")
    require([j for j, r in enumerate(radius) if r] == free, "the radius is not 0 at exactly the invariants' positions")
    factor = matrix(factor, len(free), len(free), "factor")
    box = Box(centre, radius)

    gradient, shortfall = loss_gradient(problem, centre)
    add_constraints(problem, gradient.centre, constraints, centre)
    scaled_gradient = [radius[j] * least_subgradient(problem, centre, gradient, j) for j in free]
    needed_square = Q(4) * dot(scaled_gradient, scaled_gradient)  # (2‖D·g‖)²

    curvature = hessian(problem, box)
    square = times_transpose(factor, factor)
    for a, i in enumerate(free):
        row = [radius[i] * curvature[i][j] * radius[j] - square[a][b] for b, j in enumerate(free)]
        off_diagonal = total(abs(x) for b, x in enumerate(row) if b != a)
        margin = row[a] - off_diagonal - TWO * shortfall
        require(margin > ZERO and needed_square < margin * margin, "the box is not proved to hold the minimiser")
    return box


def loss_gradient(problem: Problem, weights: Vector) -> tuple[Enclosure, Q]:
    """The gradient of the labeled rows' loss, with one option chosen in each row, and the shortfall of that choice.

    Where rounding cannot tell which option is the largest, the chosen one may be below it, by at most the widths of
    their enclosures.
    """
    costs = problem.costs
    derivatives = derivatives_of(costs)
    slopes = []
    shortfall = ZERO
    for i, z in enumerate(problem.spans(Box(weights), problem.labeled)):
        options = derivatives.largest(z, problem.labels[i])
        if len(options) > 1:
            low = total(costs.values(z, options, False).values())
            high = total(costs.values(z, options, True).values())
            shortfall += problem.omega[i] * (high - low)
        responsibilities = unit(options[0], len(costs.options))
        left = derivatives.slopes(z, responsibilities, False)
        if costs.is_piecewise:
            slopes.append((left, left))  # The left derivative is exact, and a subgradient.
        else:
            slopes.append((left, derivatives.slopes(z, responsibilities, True)))
    return enclose_gradient(problem, problem.labeled, slopes), shortfall


def least_subgradient(problem: Problem, weights: Vector, gradient: Enclosure, j: int) -> Q:
    """min |g_j + s| over the penalty's subgradients s, for the worst g in the enclosure."""
    low = gradient.centre[j] - gradient.radius[j]
    high = gradient.centre[j] + gradient.radius[j]
    if j < problem.n_coef:
        high += problem.penalty.slope(weights[j], False)
        low += problem.penalty.slope(weights[j], True)
    return max(high, -low, ZERO)


def hessian(problem: Problem, box: Box) -> list[Vector]:
    """A matrix below the second derivative of R throughout the box: 2·l2 on the coefficients, plus Σ ω·h·∇z·∇zᵀ."""
    result = [[ZERO] * problem.size for _ in range(problem.size)]
    for j in range(problem.n_coef):
        result[j][j] = TWO * problem.l2
    for (plus, minus), by_row in least_curvatures(problem, box).items():
        # The entries of ∇z: a position, and its value in each of these rows.
        entries = []
        for output, sign in ((plus, 1), (minus, -1)):
            for position, j in problem.places(output):
                entries.append((position, [sign * problem.x[i][j] for i in by_row]))
        columns = [column for _, column in entries]
        (numerators,), denominator = integers([list(by_row.values())])
        for a, column in entries:
            weighted = list(map(times, numerators, column))
            (sums,) = products([weighted], columns, denominator * problem.scale**2)
            for (b, _), x in zip(entries, sums, strict=True):
                result[a][b] += x
    return result


def least_curvatures(problem: Problem, box: Box) -> dict[tuple[int, int], dict[int, Q]]:
    """ω·h by the two outputs of a term and by row, where h lies below the term's second derivative in the box."""
    derivatives = derivatives_of(problem.costs)
    result: dict[tuple[int, int], dict[int, Q]] = defaultdict(lambda: defaultdict(lambda: ZERO))
    for i, z in enumerate(problem.spans(box, problem.labeled)):
        options = problem.costs.of_label[problem.labels[i]]
        if len(options) > 1:
            continue  # Their maximum is convex, so 0 is a bound.
        for term, curvature in derivatives.curvatures(z, options[0]):
            spend(500)
            result[term.plus, term.minus][i] += problem.omega[i] * curvature
    return result
