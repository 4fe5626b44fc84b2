"""Penalties on the coefficients. Intercepts and thresholds are never penalised."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression, Rigorous
from cvxssl.model.piecewise import Piecewise
from cvxssl.utils.arguments import as_number

PenaltyFunction = Callable[[Expression], Expression]

#: Limits that keep a square from overflowing.
_LARGEST_ROOT = 1e100
_LARGEST_SQUARE = 1e200


@dataclass(frozen=True)
class Penalty:
    """Ω = l1·‖coef‖₁ + l2·‖coef‖₂² + Σ function(coef). Add :func:`L1`, :func:`L2` and functions with ``+``.

    The methods here concern the two norms. With a function, the model becomes a game in expressions.
    """

    l1: float = 0.0
    l2: float = 0.0
    functions: tuple[PenaltyFunction, ...] = ()

    @classmethod
    def of(cls, penalty: object) -> "Penalty":
        """From what a user passes."""
        if penalty is None:
            return cls()
        if isinstance(penalty, Penalty):
            return penalty
        if callable(penalty):
            return cls(functions=(penalty,))
        raise InputError(f"penalty must be L1(a), L2(a), a function of coef, their sum or None, not {penalty!r}.")

    def __add__(self, other: "Penalty | PenaltyFunction") -> "Penalty":
        if not isinstance(other, Penalty) and not callable(other):
            return NotImplemented
        added = Penalty.of(other)
        return Penalty(self.l1 + added.l1, self.l2 + added.l2, self.functions + added.functions)

    __radd__ = __add__

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2 or self.functions)

    def __repr__(self) -> str:
        parts = []
        for name, strength in (("L1", self.l1), ("L2", self.l2)):
            if strength:
                parts.append(f"{name}({str(strength).removesuffix('.0')})")
        parts += ["expression" for _ in self.functions]
        return " + ".join(parts) or "L2(0)"

    @cached_property
    def atom(self) -> Piecewise:
        """What one coefficient costs. The proofs see a penalty as this atom, as they see a loss."""
        if not self.l1:
            return Piecewise([], [(self.l2, 0, 0)])
        return Piecewise([0], [(self.l2, -self.l1, 0), (self.l2, self.l1, 0)])

    def expressions(self, coef: Expression) -> list[Expression]:
        """The summands of Ω in CVXPY."""
        import cvxpy as cp

        summands = []
        if self.l1:
            summands.append(self.l1 * cp.norm1(coef))
        if self.l2:
            summands.append(self.l2 * cp.sum_squares(coef))
        return summands

    def typical_curvature(self, total_weight: float) -> float:
        """l2/W + (l1/W)² for the rows' total weight W: what solvers add to a column's mean square, to scale it."""
        l1_per_row = min(self.l1 / total_weight, _LARGEST_ROOT)
        return min(self.l2 / total_weight + l1_per_row**2, _LARGEST_SQUARE)

    @property
    def negligible_slope(self) -> float:
        """An error of this size in the gradient by a coefficient costs a lower bound next to nothing."""
        return max(1e-7 * self.l1, 1e-5 * math.sqrt(self.l2))

    def subgradient(self, coef: Rigorous, wanted: np.ndarray) -> tuple[Rigorous, np.ndarray]:
        """2·l2·coef + l1·signs at a point; and the signs, which are a subgradient of ‖coef‖₁.

        Where a coefficient is 0, its sign is the number in [−1, 1] that brings the slope nearest to the wanted one.
        """
        signs_at_zero = np.clip(wanted / (self.l1 or np.inf), -1, 1)
        signs = np.where(coef.low == 0, signs_at_zero, np.sign(coef.low))
        return coef * 2 * self.l2 + coef.of(signs) * self.l1, signs


def _strength(alpha: float) -> float:
    value = as_number(alpha, "A penalty's strength")
    if value < 0:
        raise InputError(f"A penalty's strength must not be negative, but is {alpha}.")
    return value + 0.0


def L1(alpha: float) -> Penalty:
    """The penalty alpha·‖coef‖₁.

    Examples
    --------
    >>> cvxssl.L1(0.5) + cvxssl.L2(1)
    L1(0.5) + L2(1)
    """
    return Penalty(l1=_strength(alpha))


def L2(alpha: float) -> Penalty:
    """The penalty alpha·‖coef‖₂², so that alpha is ``Ridge``'s, and 1/(2C).

    Examples
    --------
    >>> cvxssl.Problem([[-1], [1]], [-1, 1], penalty=cvxssl.L2(2)).supervised().coef
    array([0.5])
    """
    return Penalty(l2=_strength(alpha))
