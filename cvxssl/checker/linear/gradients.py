"""Gradients by the weights, from slopes y by the terms' arguments z."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..arithmetic import HALF, ZERO, Q, Vector, dot, integers, odd_part, products
from ..limits import require
from ..reading import nonnegative, vector
from .problem import Problem
from .surrogates import NOTHING, Term

FEW_ROWS = 4  # The slopes of fewer rows than this are worth bringing to lowest terms.


class Enclosure(NamedTuple):
    """The gradients g with |g − centre| ≤ radius."""

    centre: Vector
    radius: Vector


def slopes_by_output(terms: list[Term], slopes: Vector, absolute: bool) -> dict[int, Q]:
    """The slope of one row by each of its outputs."""
    result: dict[int, Q] = defaultdict(lambda: ZERO)
    for term, y in zip(terms, slopes, strict=True):
        result[term.plus] += y
        if absolute:
            result[term.minus] += y
        else:
            result[term.minus] -= y
    return result


def sum_gradients(problem: Problem, rows: Sequence[int], slopes: Iterable[Vector], absolute: bool = False) -> Vector:
    """Σ y·∇z over the rows and terms, or Σ y·|∇z|."""
    # Rows with long denominators are summed apart, so that they do not lengthen the others.
    groups: dict[tuple[int, int], dict[int, Q]] = defaultdict(dict)
    for i, row in zip(rows, slopes, strict=True):
        for output, y in slopes_by_output(problem.costs.terms, row, absolute).items():
            if y and output != NOTHING:
                groups[output, odd_part(y.d)][i] = y

    gradient = [ZERO] * problem.size
    for (output, _), by_row in groups.items():
        factors = list(by_row.values())
        if len(factors) < FEW_ROWS:
            factors = [y.reduced() for y in factors]
        numerators, denominator = integers([factors])
        columns = list(zip(*problem.data(by_row, absolute), strict=True))
        places = problem.places(output)
        (sums,) = products(numerators, [columns[j] for _, j in places], denominator * problem.scale)
        for (position, _), x in zip(places, sums, strict=True):
            gradient[position] += x
    return gradient


def enclose_gradient(problem: Problem, rows: Sequence[int], slopes: Iterable[tuple[Vector, Vector]]) -> Enclosure:
    """Σ ω·y·∇z, where each row's slopes y lie between two bounds."""
    centres = []
    radii = []
    for i, (low, high) in zip(rows, slopes, strict=True):
        half = problem.omega[i] * HALF
        centres.append([half * (a + b) for a, b in zip(low, high, strict=True)])
        radii.append([half * (b - a) for a, b in zip(low, high, strict=True)])
    return Enclosure(sum_gradients(problem, rows, centres), sum_gradients(problem, rows, radii, absolute=True))


def add_constraints(problem: Problem, gradient: Vector, value: Any, weights: Vector | None = None) -> None:
    """Add −Σ μ·g over the constraints to a gradient, for the listed μ. At given weights, only tight ones take part."""
    constraints = problem.constraints()
    mu = vector(value, len(constraints), "constraints")
    if problem.surrogate.ordered:
        nonnegative(mu, "a constraint's multiplier")
    if weights is not None:
        require(not dot(mu, problem.slacks(weights)), "a constraint that is not tight has a multiplier")
    for multiplier, constraint in zip(mu, constraints, strict=True):
        for j, sign in constraint:
            gradient[j] -= multiplier * sign
