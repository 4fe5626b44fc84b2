"""Given weights minimise a piecewise linear-quadratic loss exactly: 0 is a subgradient there."""

from collections import defaultdict
from typing import Any

from .. import limits
from ..arithmetic import Q, Span, Vector
from ..limits import require
from ..reading import fields, index, items, number
from .derivatives import Derivatives, derivatives_of, is_subgradient
from .dual import read_responsibilities
from .gradients import add_constraints, sum_gradients
from .problem import Box, Problem


def check_stationary(problem: Problem, value: Any, weights: Vector, rows: range) -> list[Vector]:
    """The weights minimise R_q over these rows; returns q."""
    responsibilities, kinks, constraints = fields(value, "shares kinks constraints", "a stationary part")
    require(problem.costs.is_piecewise, "a stationary part needs a piecewise linear-quadratic loss")
    is_small = problem.size <= limits.MAX_EXACT_WEIGHTS and len(rows) <= limits.MAX_EXACT_ROWS
    require(is_small, "an exact part is larger than the limit")
    responsibilities, q = read_responsibilities(problem, responsibilities, rows)
    kinks = read_kinks(kinks, len(rows), len(problem.costs.terms))

    derivatives = derivatives_of(problem.costs)
    slopes = []
    for i, z in enumerate(problem.spans(Box(weights), rows)):
        subgradient = row_subgradient(derivatives, z, responsibilities[i], kinks[i])
        slopes.append([problem.omega[i] * y for y in subgradient])
    gradient = sum_gradients(problem, rows, slopes)
    add_constraints(problem, gradient, constraints, weights)
    for j in range(problem.n_coef):
        require(is_subgradient(problem.penalty, weights[j], -gradient[j]), "the weights are not stationary")
    require(not any(gradient[problem.n_coef :]), "the weights are not stationary")
    return q


def read_kinks(value: Any, n_rows: int, n_terms: int) -> dict[int, dict[int, Q]]:
    """The subgradients that the proof chooses, by row and by term."""
    kinks: dict[int, dict[int, Q]] = defaultdict(dict)
    for kink in items(value, None, "kinks"):
        i, t, slope = items(kink, 3, "a kink")
        i = index(i, n_rows, "a kink's row")
        t = index(t, n_terms, "a kink's term")
        require(t not in kinks[i], "a kink is listed twice")
        kinks[i][t] = number(slope, "a kink")
    return kinks


def row_subgradient(derivatives: Derivatives, z: list[Span], responsibilities: Vector, kinks: dict[int, Q]) -> Vector:
    """Of one row's expected cost, by its arguments at a point. A term with no listed kink has its left derivative."""
    costs = derivatives.costs
    used = {o for o, responsibility in enumerate(responsibilities) if responsibility}
    labels = {costs.label_of[o] for o in used}
    largest = {o for label in labels for o in derivatives.largest(z, label)}
    require(used <= largest, "an option that is not the largest of its label has a share")
    masses = derivatives.masses(responsibilities)
    slopes = derivatives.slopes(z, responsibilities, False)
    for t, slope in kinks.items():
        argument, _ = z[t]
        require(is_subgradient(costs.atoms[t], argument, slope), "a kink's number is not a subgradient")
        slopes[t] = masses[t] * slope
    return slopes
