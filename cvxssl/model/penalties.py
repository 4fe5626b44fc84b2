"""Penalties on the coefficients. Intercepts and thresholds are never penalised."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_number
from cvxssl.model.atoms import Expression, Rigorous
from cvxssl.model.piecewise import Piecewise


@dataclass(frozen=True)
class Penalty:
    """Ω = l1·‖coef‖₁ + l2·‖coef‖₂² + Σ function(coef). Add :func:`L1`, :func:`L2` and functions with ``+``.

    The methods here concern the two norms. With a function, the model becomes a game in expressions.
    """

    l1: float = 0.0
    l2: float = 0.0
    functions: tuple[Callable[[Expression], Expression], ...] = ()

    @classmethod
    def of(cls, penalty: Any) -> "Penalty":
        """From what a user passes."""
        if not (penalty is None or isinstance(penalty, Penalty) or callable(penalty)):
            raise InputError(f"penalty must be L1(a), L2(a), a function of coef, their sum or None, not {penalty!r}.")
        return cls() if penalty is None else cls() + penalty

    def __add__(self, other: Any) -> "Penalty":
        if not isinstance(other := Penalty(functions=(other,)) if callable(other) else other, Penalty):
            return NotImplemented
        return Penalty(self.l1 + other.l1, self.l2 + other.l2, self.functions + other.functions)

    __radd__ = __add__

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2 or self.functions)

    def __repr__(self) -> str:
        parts = [f"{name}({str(a).removesuffix('.0')})" for name, a in (("L1", self.l1), ("L2", self.l2)) if a]
        return " + ".join(parts + ["expression"] * len(self.functions)) or "L2(0)"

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
