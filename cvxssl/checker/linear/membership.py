"""The proofs that weights of a linear model are in C, or are not."""

from typing import Any

from ..arithmetic import ZERO, Vector, total
from ..interface import located
from ..limits import require
from ..reading import fields, kind_of
from .derivatives import derivatives_of, slope_times
from .interior import check_interior
from .problem import Box, Problem
from .stationary import check_stationary
from .surrogates import SURROGATES, Softmax


def check_member(problem: Problem, value: Any, box: Box | None, minimises: bool) -> None:
    """The box, or with ``minimises`` the minimisers of R in it, belong to C. The theorem needs no box."""
    kind = kind_of(value, ["theorem", "stationary", "interior"], "the proof of a member")
    if kind == "theorem":
        fields(value, "kind", "the membership")
        require(minimises, "the theorem is only about minimisers of R")
        require(theorem_applies(problem), "the theorem does not apply")
    elif kind == "stationary":
        box = located(box)
        require(box.radius is None, "a stationary part is about a point, not a box")
        _, stationary = fields(value, "kind stationary", "the membership")
        check_stationary(problem, stationary, box.centre, problem.rows)
    else:
        check_interior(problem, value, located(box), minimises)


def theorem_applies(problem: Problem) -> bool:
    """Whether, at any scores, each unlabeled row may take a labeling under which its cost has the slope 0."""
    if not problem.unlabeled:
        return True
    if problem.knowledge.assumptions:
        return False
    if isinstance(problem.costs, Softmax):
        return True
    return problem.surrogate is SURROGATES["binary"] and problem.loss.never_rises


def check_direction(problem: Problem, multipliers: Any, box: Box, direction: Vector) -> None:
    """Throughout the box, R_q falls along the direction for every q.

    With ′ for the derivative along the direction and ν ≥ 0, max_q R_q′ ≤ h·ν + R′ + Σ_i max_k (c_ik′ − (Gᵀν)_ik).
    """
    radius = box.radius or [ZERO] * problem.size
    check_feasible_direction(problem, box.centre, radius, direction)
    nu = problem.knowledge.read_multipliers(multipliers)
    derivative = nu.dual_term
    for j in range(problem.n_coef):
        span = (box.centre[j] - radius[j], box.centre[j] + radius[j])
        derivative += slope_times(problem.penalty, span, direction[j], True)

    derivatives = derivatives_of(problem.costs)
    label_of = problem.costs.label_of
    spans = problem.spans(box, problem.rows)
    changes = problem.changes(direction, problem.rows)
    for i, z, change in zip(problem.rows, spans, changes, strict=True):
        if i in problem.labeled:
            by_label = {problem.labels[i]: ZERO}
        else:
            by_label = dict(enumerate(nu.by_label[i - len(problem.labeled)]))
        options = [o for label in by_label for o in derivatives.largest(z, label)]
        rates = derivatives.rates(z, options, change)
        derivative += max(problem.omega[i] * rate - by_label[label_of[o]] for o, rate in rates.items())
    require(derivative < ZERO, "the loss is not proved to fall along the direction")


def check_feasible_direction(problem: Problem, centre: Vector, radius: Vector, direction: Vector) -> None:
    """From any feasible point of the box, a small step along the direction breaks no constraint."""
    rows = zip(problem.constraints(), problem.slacks(centre), problem.slacks(direction), strict=True)
    for gradient, slack, rate in rows:
        if problem.surrogate.ordered:
            is_never_tight = slack > total(radius[j] for j, _ in gradient)
            is_kept = is_never_tight or rate >= ZERO
        else:
            is_kept = rate == ZERO
        require(is_kept, "the direction breaks a constraint")
