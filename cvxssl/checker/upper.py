"""Safety: a bound from above on the loss of a model minus that of the baseline, under every labeling."""

from typing import Any

from .arithmetic import ZERO, Q, Vector, at_most
from .interface import Problem, W
from .limits import require


def worst_case(problem: Problem[W], multipliers: Any, model: W, baseline: W) -> Vector:
    """Terms whose sum is at least max_q D(model, q), for every baseline in a box.

    For ν ≥ 0, the worst case is at most h·ν + R(model) − R(baseline) + Σ_i max_k (d_ik − (Gᵀν)_ik). The knowledge is
    Gq ≤ h, and d_ik is what label k of row i costs the model more than the baseline.
    """
    nu = problem.knowledge.read_multipliers(multipliers)
    ours = problem.losses(model, True)
    theirs = problem.losses(baseline, False)
    terms = [nu.dual_term, ours.risk, -theirs.risk]
    for row in zip(ours.costs, theirs.costs, nu.by_label, strict=True):
        terms.append(max(our - their - multiplier for our, their, multiplier in zip(*row, strict=True)))
    return terms


def check_upper(problem: Problem[W], multipliers: Any, model: W, baseline: W, upper: Q, name: str) -> None:
    """max_q D(model, q) ≤ upper, where the model and the baseline are points. ``name`` is that of the model."""
    terms = [ZERO]
    if model.centre != baseline.centre:
        terms = worst_case(problem, multipliers, model, baseline)
    require(at_most(terms, [upper]), problem.wording.upper_not_proved.format(name=name))
