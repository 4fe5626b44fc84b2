"""Newton's method in many digits, for risks whose minimisers are not rational. Each step is an exact QP."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.rational import Rational
from cvxssl.arithmetic.summands import Curve, Form, Summand, Vector, minimise
from cvxssl.errors import SolverError
from cvxssl.model.atoms import Atom

_MAX_STEPS = 5000
_LEAST_CURVATURE = 1e-300
#: The risk falls on a step that is so short that no curvature on the way grows by more than this factor.
_MOST_GROWTH = 3
#: e^x = (e^(x/n))^n for this n is far faster in many digits, at the cost of 12 spare ones.
_EXP_REDUCTION = 2**40


class RiskTerm(NamedTuple):
    """mass·atom(form)."""

    mass: Rational
    atom: Atom
    form: Form


@dataclass(frozen=True)
class _Number:
    """A decimal with the operations that the smooth atoms' ``slopes`` use, so their formulas need no second copy."""

    value: Decimal

    def __neg__(self) -> "_Number":
        return _Number(-self.value)

    def __add__(self, other: int) -> "_Number":
        return _Number(self.value + other)

    def __rsub__(self, other: int) -> "_Number":
        return _Number(other - self.value)

    def __mul__(self, other: "_Number") -> "_Number":
        return _Number(self.value * other.value)

    def exp(self) -> "_Number":
        return _Number((self.value / _EXP_REDUCTION).exp() ** _EXP_REDUCTION)

    def inverse(self) -> "_Number":
        return _Number(1 / self.value)

    def below(self, knot: int) -> "_Number":
        return _Number(Decimal(self.value < knot))

    def hull(self, other: "_Number") -> "_Number":
        """Either end would do: they differ only where both are below e^−700."""
        return other

    def clip(self, low: int | None, high: int | None) -> "_Number":
        value = self.value
        if low is not None:
            value = value.max(low)
        if high is not None:
            value = value.min(high)
        return _Number(value)


def newton(terms: Sequence[RiskTerm], rest: Sequence[Summand], start: Vector, digits: int) -> Vector:
    """A minimiser of Σ terms + Σ rest, whose arguments are right to about so many decimal places. One must exist.

    Only the atoms' rounded arguments pass from step to step, so that the rationals stay short.
    """
    with localcontext(Context(prec=2 * digits, traps=[])):
        arguments = _arguments(terms, start)
        curvatures = _curvatures(terms, arguments)
        for _ in range(_MAX_STEPS):
            parabolas = list(map(_parabola, terms, arguments, curvatures))
            found = minimise([*parabolas, *rest], start)
            assert found is not None
            target, _ = found
            step = [new - old for new, old in zip(_arguments(terms, target), arguments, strict=True)]
            size = max(map(abs, step), default=Decimal(0))
            if size < Decimal(10) ** -digits:
                return target
            length = 1 / size.max(1)
            while True:
                trial = [z + length * change for z, change in zip(arguments, step, strict=True)]
                trial_curvatures = _curvatures(terms, trial)
                if (trial_curvatures <= _MOST_GROWTH * curvatures).all():
                    break
                length /= 2
            arguments = trial
            curvatures = trial_curvatures
    raise SolverError(f"The conditional risk's minimiser was not found in {_MAX_STEPS} steps.")


def _arguments(terms: Sequence[RiskTerm], point: Vector) -> list[Decimal]:
    exact = [term.form.at(point) for term in terms]
    return [Decimal(int(z.p)) / int(z.q) for z in exact]


def _curvatures(terms: Sequence[RiskTerm], arguments: list[Decimal]) -> np.ndarray:
    """Each atom's curvature, and ∞ outside its domain. Floats will do: they affect the speed, not the answer."""
    curvatures = np.full(len(terms), np.inf)
    for t, (term, z) in enumerate(zip(terms, arguments, strict=True)):
        value, _, curvature = term.atom.expand(np.array([float(z)]))
        if value[0] < np.inf:
            curvatures[t] = max(np.asarray(curvature).item(), _LEAST_CURVATURE)
    return curvatures


def _parabola(term: RiskTerm, z: Decimal, float_curvature: float) -> Summand:
    """The term's model of second order at z, whose derivative at x is mass·(slope + curvature·(x − z))."""
    curvature = Decimal(float_curvature)
    slope, _ = term.atom.slopes(_Number(z))
    offset = slope.value - curvature * z
    piece = term.mass * _exact(curvature), term.mass * _exact(offset)
    return Curve(knots=(), pieces=[piece]), term.form


def _exact(x: Decimal) -> Rational:
    return fmpq(*x.as_integer_ratio())
