"""Bounds from below on the least loss under one labeling, by Fenchel duality.

A dual lists responsibilities, which mix the options of each row, and a slope y for each term, whose argument is z. With
g = Σ y·∇z, Fenchel's inequality gives −min R_q ≤ Σ (the conjugate of a term at y) + Σ_j penalty*(−g_j), provided that g
is 0 for the weights that have no penalty.
"""

from typing import Any

from ..arithmetic import ONE, Vector, dot, total
from ..limits import require
from ..reading import fields, matrix, read_simplex
from .derivatives import derivatives_of
from .gradients import add_constraints, sum_gradients
from .problem import Box, Problem


def read_responsibilities(problem: Problem, value: Any, rows: range) -> tuple[list[Vector], list[Vector]]:
    """The responsibilities of the options in these rows, and the q that they give.

    The rows are ``problem.labeled`` or ``problem.rows``.
    """
    costs = problem.costs
    responsibilities = read_simplex(value, len(rows), len(costs.options), "shares")
    for label, row in zip(problem.labels, responsibilities, strict=False):
        require(total(row[o] for o in costs.of_label[label]) == ONE, "a labeled row has a share on another label")
    q = []
    for row in responsibilities[len(problem.labeled) :]:
        q.append([total(row[o] for o in options) for options in costs.of_label])
    if rows is problem.rows:
        problem.knowledge.check_labeling(q)
    return responsibilities, q


def check_dual(problem: Problem, value: Any, rows: range) -> tuple[Vector, list[Vector]]:
    """Terms whose sum is at least −min R_q, and q."""
    responsibilities, slopes, constraints = fields(value, "shares slopes constraints", "a dual")
    responsibilities, q = read_responsibilities(problem, responsibilities, rows)
    slopes = matrix(slopes, len(rows), len(problem.costs.terms), "slopes")
    gradient = sum_gradients(problem, rows, slopes)
    add_constraints(problem, gradient, constraints)
    require(not any(gradient[problem.n_coef :]), "a dual's gradient is not 0 for an intercept or threshold")
    derivatives = derivatives_of(problem.costs)
    terms: Vector = []
    for i in rows:
        terms += derivatives.conjugates(responsibilities[i], problem.omega[i], slopes[i])
    terms += [problem.penalty.conjugate(-g) for g in gradient[: problem.n_coef]]
    return terms, q


def excess_terms(problem: Problem, dual: Any, weights: Vector) -> Vector:
    """Terms whose sum is at least R(weights) − min R."""
    terms, _ = check_dual(problem, dual, problem.labeled)
    return [*terms, problem.risk(Box(weights), True)]


def gain_terms(problem: Problem, dual: Any, baseline: Box) -> Vector:
    """Terms whose sum is at least R_q(baseline) − min R_q, and so at least minus the value of the game.

    A box with a radius stands for the minimisers of R in it, where R is no higher than at the centre.
    """
    terms, q = check_dual(problem, dual, problem.rows)
    terms.append(problem.risk(Box(baseline.centre), True))
    spans = problem.spans(baseline, problem.unlabeled)
    for i, row, z in zip(problem.unlabeled, q, spans, strict=True):
        labels = [k for k, responsibility in enumerate(row) if responsibility]
        costs = problem.label_costs(i, z, labels, True)
        terms.append(dot([row[k] for k in labels], costs))
    return terms
