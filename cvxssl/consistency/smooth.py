"""Newton's method in many digits, for risks whose minimisers are not rational. Each step is an exact QP."""

from collections.abc import Callable, Sequence
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.summands import Curve, Form, Summand, Vector, minimise
from cvxssl.errors import SolverError
from cvxssl.model.atoms import Atom

_MAX_STEPS = 5000
#: mass·atom(form)
Charge = tuple[Any, Atom, Form]


def _lifted(operation: Callable[..., Decimal]) -> Callable[..., "_Number"]:
    return lambda *parts: _Number(operation(*(getattr(part, "value", part) for part in parts)))


class _Number:
    """A decimal with the methods of an interval that atoms use, so that their formulas need no second copy."""

    def __init__(self, value: Decimal) -> None:
        self.value = value

    __neg__ = _lifted(Decimal.__neg__)
    exp = _lifted(lambda a: (a / 2**40).exp() ** 2**40)  # far faster in many digits, at the cost of 12 spare ones
    __add__, __mul__, __rsub__ = _lifted(Decimal.__add__), _lifted(Decimal.__mul__), _lifted(Decimal.__rsub__)
    inverse = _lifted(lambda a: 1 / a)
    below, hull = _lifted(lambda a, knot: Decimal(a < knot)), _lifted(lambda a, b: b)

    def clip(self, low: int | None, high: int | None) -> "_Number":
        value = self.value if low is None else self.value.max(low)
        return _Number(value if high is None else value.min(high))


def _decimal(x: Any) -> Decimal:
    return Decimal(int(x.p)) / int(x.q)


def _exact(x: Decimal) -> Any:
    return fmpq(*x.as_integer_ratio())


def _curvatures(charges: Sequence[Charge], arguments: list[Decimal]) -> np.ndarray:
    """Each atom's curvature, and ∞ outside its domain. Floats will do: they set the pace, not the answer."""
    found = (atom.expand(np.array([float(z)])) for (_, atom, _), z in zip(charges, arguments, strict=True))
    return np.array([max(curvature[0], 1e-300) if value[0] < np.inf else np.inf for value, _, curvature in found])


def newton(charges: Sequence[Charge], rest: Sequence[Summand], start: Vector, digits: int) -> Vector:
    """A minimiser of Σ charges + Σ rest, whose arguments are right to about so many decimal places. One must exist.

    Only the atoms' rounded arguments pass from step to step, so that the rationals stay short.
    """
    with localcontext(Context(prec=2 * digits, traps=[])):
        arguments = [_decimal(form.at(start)) for _, _, form in charges]
        here = _curvatures(charges, arguments)
        for _ in range(_MAX_STEPS):
            model = []
            for (mass, atom, form), z, curvature in zip(charges, arguments, map(Decimal, here), strict=True):
                slope = atom.slopes(_Number(z))[0].value
                model.append((Curve((), [(mass * _exact(curvature), mass * _exact(slope - curvature * z))]), form))
            target, _ = minimise([*model, *rest], start)  # type: ignore[misc]
            step = [_decimal(form.at(target)) - z for (_, _, form), z in zip(charges, arguments, strict=True)]
            size = max(map(abs, step), default=Decimal(0))
            if size < Decimal(10) ** -digits:
                return target
            # The risk falls on a step that is so short that no curvature on the way grows more than threefold.
            length = 1 / size.max(1)
            while True:
                trial = [z + length * change for z, change in zip(arguments, step, strict=True)]
                there = _curvatures(charges, trial)
                if (there <= 3 * here).all():
                    break
                length /= 2
            arguments, here = trial, there
    raise SolverError(f"The conditional risk's minimiser was not found in {_MAX_STEPS} steps.")
