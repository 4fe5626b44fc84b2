"""Penalties on the coefficients. Intercepts and thresholds are never penalised."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_number
from cvxssl.model.atoms import Expression, Rigorous
from cvxssl.model.piecewise import Piecewise


@dataclass(frozen=True)
class Penalty:
    """Ω = l1·‖coef‖₁ + l2·‖coef‖₂². Build one with :func:`L1` and :func:`L2`, and add them with ``+``."""

    l1: float = 0.0
    l2: float = 0.0

    def __add__(self, other: "Penalty") -> "Penalty":
        if not isinstance(other, Penalty):
            return NotImplemented
        return Penalty(self.l1 + other.l1, self.l2 + other.l2)

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2)

    def __repr__(self) -> str:
        parts = [f"{name}({str(a).removesuffix('.0')})" for name, a in (("L1", self.l1), ("L2", self.l2)) if a]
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

        return [a * norm(coef) for a, norm in ((self.l1, cp.norm1), (self.l2, cp.sum_squares)) if a]

    def typical_curvature(self, total_weight: float) -> float:
        """What it adds to a column's mean square, when solvers scale the columns."""
        return min(self.l2 / total_weight + min(self.l1 / total_weight, 1e100) ** 2, 1e200)

    @property
    def negligible_slope(self) -> float:
        """An error of this size in the gradient by a coefficient costs a lower bound next to nothing."""
        return max(1e-7 * self.l1, 1e-5 * math.sqrt(self.l2))

    def subgradient(self, coef: Rigorous, wanted: np.ndarray) -> tuple[Rigorous, np.ndarray]:
        """A subgradient at a point, with about the wanted slopes at zeros; and the part of it that ‖coef‖₁ gives."""
        signs = np.where(coef.low == 0, np.clip(wanted / (self.l1 or np.inf), -1, 1), np.sign(coef.low))
        return coef * 2 * self.l2 + coef.of(signs) * self.l1, signs


def _strength(alpha: float) -> float:
    value = as_number(alpha, "A penalty's strength")
    if value < 0:
        raise InputError(f"A penalty's strength must not be negative, but is {alpha}.")
    return value + 0.0


def L1(alpha: float) -> Penalty:
    """alpha·‖coef‖₁."""
    return Penalty(l1=_strength(alpha))


def L2(alpha: float) -> Penalty:
    """alpha·‖coef‖₂², so that alpha is ``Ridge``'s, and 1/(2C)."""
    return Penalty(l2=_strength(alpha))
