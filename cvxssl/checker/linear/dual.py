"""Bounds from below on the least loss under one labeling, by Fenchel duality."""

from typing import Any

from ..arithmetic import ONE, Q, Vector, at_most, dot, total
from ..limits import require
from ..reading import fields, matrix, read_simplex
from .derivatives import add_constraints, derivatives_of, sum_gradients
from .problem import Box, Problem


def read_responsibilities(problem: Problem, value: Any, rows: range) -> tuple[list[Vector], list[Vector]]:
    """The responsibilities of the options in these rows, and the q that they give."""
    costs = problem.costs
    responsibilities = read_simplex(value, len(rows), len(costs.options), "shares")
    for label, row in zip(problem.labels, responsibilities, strict=False):
        require(total(row[o] for o in costs.of_label[label]) == ONE, "a labeled row has a share on another label")
    q = [
        [total(row[o] for o in options) for options in costs.of_label]
        for row in responsibilities[len(problem.labeled) :]
    ]
    if rows is problem.rows:
        problem.knowledge.check_labeling(q)
    return responsibilities, q


def check_dual(problem: Problem, value: Any, rows: range) -> tuple[Vector, list[Vector]]:
    """Numbers whose sum is at least −min R_q, and q."""
    responsibilities, slopes, constraints = fields(value, "shares slopes constraints", "a dual")
    responsibilities, q = read_responsibilities(problem, responsibilities, rows)
    slopes = matrix(slopes, len(rows), len(problem.costs.terms), "slopes")
    gradient = sum_gradients(problem, rows, slopes)
    add_constraints(problem, gradient, constraints)
    require(not any(gradient[problem.n_coef :]), "a dual's gradient is not 0 for an intercept or threshold")
    derivatives = derivatives_of(problem.costs)
    terms = [x for i in rows for x in derivatives.conjugates(responsibilities[i], problem.omega[i], slopes[i])]
    return terms + [problem.penalty.conjugate(-g) for g in gradient[: problem.n_coef]], q


def check_gain(problem: Problem, dual: Any, baseline: Box, bound: Q, name: str) -> None:
    """−value ≤ R_q(baseline) − min R_q ≤ bound. A box with a radius holds a minimiser of R, so R is no higher there."""
    terms, q = check_dual(problem, dual, problem.rows)
    terms.append(problem.risk(Box(baseline.centre), True))
    for i, row, z in zip(problem.unlabeled, q, problem.spans(baseline, problem.unlabeled), strict=True):
        labels = [k for k, responsibility in enumerate(row) if responsibility]
        terms.append(dot([row[k] for k in labels], problem.label_costs(i, z, labels, True)))
    require(at_most(terms, [bound]), f"the dual does not prove {name}")
