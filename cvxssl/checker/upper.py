"""Safety: a bound from above on the loss of a model minus that of the baseline, under every labeling."""

from typing import Any

from .arithmetic import ZERO, Q, Vector
from .limits import require
from .linear.problem import Box, Problem


def worst_case(problem: Problem, multipliers: Any, model: Vector, baseline: Box) -> Q:
    """For ν ≥ 0, the worst case is at most h·ν + R(model) − R(baseline) + Σ_i max_k (d_ik − (Gᵀν)_ik).

    R is the penalised loss on the labeled rows, and d_ik what label k of row i costs the model more than the baseline.
    The bound holds for every baseline in the box.
    """
    _, worst, label_multipliers = problem.knowledge.read_multipliers(multipliers)
    worst += problem.risk(Box(model), True) - problem.risk(baseline, False)
    ours = problem.unlabeled_costs(Box(model), True)
    theirs = problem.unlabeled_costs(baseline, False)
    for row in zip(ours, theirs, label_multipliers, strict=True):
        worst += max(a - b - multiplier for a, b, multiplier in zip(*row, strict=True))
    return worst


def check_upper(problem: Problem, multipliers: Any, model: Vector, baseline: Vector, upper: Q) -> None:
    worst = ZERO if model == baseline else worst_case(problem, multipliers, model, Box(baseline))
    require(worst <= upper, "the worst case is not proved to be at most the upper bound")
