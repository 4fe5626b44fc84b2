"""The worst case over the labelings, bounded from above by LP duality. For any multipliers ν ≥ 0,

    max_q Σ_ik q_ik·Δ_ik  ≤  h·ν + Σ_i max_k [Δ_ik − (Gᵀν)_ik].

A labeled row takes its own label in place of the max.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactSparse
from cvxssl.model.labelings import Labelings
from cvxssl.model.row_costs import largest

Number = TypeVar("Number", Interval, Exact)


def sum_of_maxes(
    labelings: Labelings,
    differences: Iterable[tuple[slice, list[Number]]],
    multipliers: np.ndarray,
    number: type[Number],
) -> Number:
    """The bound above, in intervals or in rationals. Δ comes in blocks of rows, with an array for each label."""
    n_classes = labelings.n_classes
    parts = [(number.of(multipliers) * labelings.knowledge.h).sum()]
    Gt_nu = None
    if multipliers.any():
        Gt_nu = _transposed_product(labelings, multipliers, number)
    for rows, by_label in differences:
        if Gt_nu is not None:
            by_label = [part - Gt_nu[k::n_classes][rows] for k, part in enumerate(by_label)]
        worst = largest(by_label)
        known = labelings.labels[rows]
        for k in np.unique(known):
            has_label = np.pad(known == k, (0, len(worst) - len(known)))
            worst = by_label[k].where(has_label, worst)
        parts.append(worst.sum())
    return number.concatenate(parts).sum()


def _transposed_product(labelings: Labelings, multipliers: np.ndarray, number: type[Number]) -> Number:
    """Gᵀν, after zeros for the labeled rows."""
    transposed = labelings.knowledge.G.T
    matrix = ExactSparse(transposed) if number is Exact else IntervalMatrix(transposed.tocsr())
    zeros = np.zeros(labelings.n_labeled * labelings.n_classes)
    return number.concatenate([number.of(zeros), number.of(matrix @ multipliers)])


def largest_sum(labelings: Labelings, differences: list[Interval], multipliers: np.ndarray) -> Interval:
    """The same bound for the unlabeled rows alone, all in one block."""
    rows = slice(labelings.n_labeled, labelings.n_rows)
    return sum_of_maxes(labelings, [(rows, differences)], multipliers, Interval)


def is_empty(labelings: Labelings, multipliers: np.ndarray) -> bool:
    """Whether ν ≥ 0 proves that no labeling meets the knowledge: ν·(h − Gq) < 0 for all q."""
    zeros = [Interval.of(np.zeros(labelings.n_unlabeled))] * labelings.n_classes
    return largest_sum(labelings, zeros, multipliers).upper < 0


class Losses(NamedTuple):
    """A model's risk and each label's costs on the unlabeled rows, or the differences of two models'."""

    risk: Interval
    costs: list[Interval]

    def __sub__(self, other: "Losses") -> "Losses":
        return Losses(self.risk - other.risk, [a - b for a, b in zip(self.costs, other.costs, strict=True)])

    @property
    def float_costs(self) -> np.ndarray:
        """(U, K)."""
        return np.column_stack([cost.midpoint()[0] for cost in self.costs])

    def expected(self, q: Interval) -> Interval:
        """risk + Σ q·costs, for q (K, U)."""
        return sum(((cost * q[k]).sum() for k, cost in enumerate(self.costs)), self.risk)

    def worst_case(self, labelings: Labelings, multipliers: np.ndarray) -> float:
        """An upper bound on ``expected`` over the labelings."""
        return (self.risk + largest_sum(labelings, self.costs, multipliers)).upper
