"""Given weights minimise a piecewise linear-quadratic loss exactly: 0 is a subgradient there."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .. import limits
from ..arithmetic import Q, Vector
from ..limits import require
from ..reading import fields, index, items, number
from .derivatives import add_constraints, derivatives_of, is_subgradient, sum_gradients
from .dual import read_responsibilities
from .problem import Box, Problem


def check_stationary(problem: Problem, value: Any, weights: Vector, rows: range) -> list[Vector]:
    """The weights minimise R_q; returns q."""
    costs, derivatives = problem.costs, derivatives_of(problem.costs)
    responsibilities, listed, constraints = fields(value, "shares kinks constraints", "a stationary part")
    require(costs.is_piecewise, "a stationary part needs a piecewise linear-quadratic loss")
    fits = problem.size <= limits.MAX_EXACT_WEIGHTS and len(rows) <= limits.MAX_EXACT_ROWS
    require(fits and len(rows) * problem.size <= limits.MAX_EXACT_CELLS, "an exact part is larger than the limit")
    responsibilities, q = read_responsibilities(problem, responsibilities, rows)
    kinks: dict[int, dict[int, Q]] = defaultdict(dict)
    for kink in items(listed, None, "kinks"):
        i, t, u = items(kink, 3, "a kink")
        i, t = index(i, len(rows), "a kink's row"), index(t, len(costs.terms), "a kink's term")
        require(t not in kinks[i], "a kink is listed twice")
        kinks[i][t] = number(u, "a kink")

    def slopes() -> Iterator[Vector]:
        for i, z in enumerate(problem.spans(Box(weights), rows)):
            used = {o for o, responsibility in enumerate(responsibilities[i]) if responsibility}
            largest = {o for k in {costs.label_of[o] for o in used} for o in derivatives.largest(z, k)}
            require(used <= largest, "an option that is not the largest of its label has a share")
            masses, row = derivatives.masses(responsibilities[i]), derivatives.slopes(z, responsibilities[i], False)
            for t, u in kinks[i].items():
                require(is_subgradient(costs.atoms[t], z[t][0], u), "a kink's number is not a subgradient")
                row[t] = masses[t] * u
            yield [problem.omega[i] * y for y in row]

    gradient = sum_gradients(problem, rows, slopes())
    add_constraints(problem, gradient, constraints, weights)
    for j, g in enumerate(gradient):
        balanced = is_subgradient(problem.penalty, weights[j], -g) if j < problem.n_coef else not g
        require(balanced, "the weights are not stationary")
    return q
