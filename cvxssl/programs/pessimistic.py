"""The supervised program, and the pessimistic one as a sum of maxes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Polytope


class Costs(NamedTuple):
    """A model in CVXPY. Giving the unlabeled rows the label k costs c_k = common + by_label[k], one entry a row.

    What all labels pay stands apart, so that it goes into the objective: a QP then stays a QP.
    """

    risk: Expression
    common: list[Expression]
    by_label: list[Expression]
    constraints: list[cp.Constraint]

    def in_units_of(self, unit: float) -> "Costs":
        """A solver's tolerances assume a loss of about 1 or more."""
        if unit == 1:
            return self
        common = [part / unit for part in self.common]
        return Costs(self.risk / unit, common, [cost / unit for cost in self.by_label], self.constraints)


class SumOfMaxes(NamedTuple):
    """The program. The dual values of ``labels[k]`` are column k of the adversary's q."""

    problem: cp.Problem
    labels: list[cp.Constraint]
    multipliers: cp.Variable | None

    def adversary(self) -> tuple[np.ndarray, np.ndarray]:
        """After a solve: q (U, K) and ν, each moved into its range. A row without dual values gets a uniform q."""
        duals = [np.zeros(label.shape) if label.dual_value is None else label.dual_value for label in self.labels]
        q = np.nan_to_num(np.column_stack(duals), posinf=0).clip(1e-300, 1)
        nu = np.zeros(0 if self.multipliers is None else self.multipliers.size)
        if self.multipliers is not None and self.multipliers.value is not None:
            nu = np.nan_to_num(self.multipliers.value, posinf=0).clip(0)
        return q / q.sum(1, keepdims=True), nu


def supervised_program(costs: Costs) -> cp.Problem:
    """min R(w): the paper's Equation 1."""
    return cp.Problem(cp.Minimize(costs.risk), costs.constraints)


def sum_of_maxes(
    costs: Costs, baseline_risk: float, baseline_costs: np.ndarray, knowledge: Polytope, classes: Sequence[Any]
) -> SumOfMaxes:
    """min_w max_q D(w, q), with the inner maximum replaced by its dual. By Sion's theorem, the dual values are the
    adversary's best q:

        minimise    R(w) − R(w0) + Σ_i t_i + h·ν
        subject to  t_i ≥ c_ik(w) − c_ik(w0) − (Gᵀν)_ik     for each label k, and ν ≥ 0

    ``baseline_costs`` (U, K) is c(w0), and Gq ≤ h is the knowledge. What all labels pay is taken out of t and
    stands in the objective; ``baseline_costs`` still includes it.
    """
    objective = costs.risk - baseline_risk
    if not len(baseline_costs):
        return SumOfMaxes(cp.Problem(cp.Minimize(objective), costs.constraints), [], None)
    t = cp.Variable(len(baseline_costs), name="t")
    nu = cp.Variable(len(knowledge), name="nu", nonneg=True) if len(knowledge) else None
    objective = sum(map(cp.sum, [*costs.common, t]), objective)
    labels = []
    for k, name in enumerate(classes):
        difference = costs.by_label[k] - cp.Constant(baseline_costs[:, k], name=f"baseline_cost_{k}")
        if nu is not None:
            difference -= cp.Constant(knowledge.G[:, k :: len(classes)].T, name=f"Gt_{k}") @ nu
        labels.append((t >= difference).set_label(f"label {name}"))
    if nu is not None:
        objective += cp.Constant(knowledge.h, name="h") @ nu
    return SumOfMaxes(cp.Problem(cp.Minimize(objective), [*labels, *costs.constraints]), labels, nu)
