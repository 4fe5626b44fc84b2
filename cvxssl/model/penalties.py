"""Penalties on the coefficients. Intercepts and thresholds are never penalised."""

from dataclasses import dataclass

from cvxssl.errors import InputError
from cvxssl.inputs import as_number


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
