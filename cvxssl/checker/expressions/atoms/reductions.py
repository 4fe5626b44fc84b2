"""The atoms of a vector u."""

from decimal import Decimal
from functools import reduce
from typing import Any

from ... import limits
from ...arithmetic import HALF, Q, Vector
from ...limits import require
from ...reading import matrix
from ..dcp import CONVEX, FALLING, NONNEG, NONPOS, RISING, UNKNOWN, DCPAttributes, of_sum
from ..intervals import (
    DOWN,
    NIL,
    ONE,
    TWO,
    UNIT,
    UP,
    ZERO,
    Exponent,
    Interval,
    absolute,
    add,
    div,
    dot,
    exp,
    is_thin,
    larger,
    ln,
    mul,
    neg,
    power,
    signed_power,
    smaller,
    square,
    sub,
    total,
)
from ..matrices import Matrix
from .base import OUT_OF_RANGE, Atom, Group, monotone_by_sign, read_exponent

ZERO_TO_ONE = (NIL, UNIT)
MINUS_ONE_TO_ONE = (UNIT.copy_negate(), UNIT)


class Max(Atom):
    """max: max_j u_j."""

    curvature = CONVEX
    least_width = 1
    is_rational = True

    def value(self, u: Group) -> Interval:
        return reduce(larger, u)

    def slopes(self, u: Group) -> Group:
        """0 for an entry that cannot be the largest. If only one can, it has the slope 1."""
        least = max(low for low, _ in u)
        can_be_largest = [high >= least for _, high in u]
        slope = ONE if can_be_largest.count(True) == 1 else ZERO_TO_ONE
        return [slope if can_be else ZERO for can_be in can_be_largest]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        nonpos_if_all = of_sum(u) & NONPOS
        return nonneg_if_any(u) | nonpos_if_all

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING] * len(u)

    def exact_value(self, u: Vector) -> Q:
        return max(u)

    def change(self, shift: Vector) -> Q | None:
        return common_value(shift)


class LogSumExp(Atom):
    """log_sum_exp: ln Σ_j e^(u_j)."""

    curvature = CONVEX
    least_width = 1

    def value(self, u: Group) -> Interval:
        """It rises in every entry, so wide intervals are evaluated at their ends."""
        if all(map(is_thin, u)):
            top, terms = shifted_exps(u)
            return add((top, top), ln(total(terms)))
        least, _ = self.value([(low, low) for low, _ in u])
        _, most = self.value([(high, high) for _, high in u])
        return least, most

    def slopes(self, u: Group) -> Group:
        """The softmax, term / (term + rest). It rises with its own term, and falls with the rest."""
        _, terms = shifted_exps(u)
        total_low, total_high = total(terms)
        result = []
        for low, high in terms:
            rest_low = max(NIL, DOWN.subtract(total_low, low))
            rest_high = UP.subtract(total_high, high)
            least = NIL
            if low:
                least = DOWN.divide(low, UP.add(low, rest_high))
            most = UP.divide(high, DOWN.add(high, rest_low))
            result.append((least, most))
        return result

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return nonneg_if_any(u)

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING] * len(u)

    def change(self, shift: Vector) -> Q | None:
        return common_value(shift)


class Norm(Atom):
    """norm: (Σ_j |u_j|^p)^(1/p), with p > 1."""

    curvature = CONVEX
    least_width = 1

    def __init__(self, parameter: Any, width: int) -> None:
        p = read_exponent(parameter)
        require(p > Q(1), OUT_OF_RANGE)
        self.p = Exponent.of(p)
        self.p_less_one = Exponent.of(p - Q(1))
        self.reciprocal = Exponent.of(Q(p.d, p.n))

    def value(self, u: Group) -> Interval:
        sizes = [absolute(x) for x in u]
        result = power(total(power(size, self.p) for size in sizes), self.reciprocal)
        # It lies between the largest size and their sum, so it is exact if only one is not 0.
        largest = reduce(larger, sizes)
        return smaller(total(sizes), larger(largest, result))

    def slopes(self, u: Group) -> Group:
        """sign(u_j)·|u_j / ‖u‖|^(p − 1), which lies between −1 and 1."""
        norm = self.value(u)
        if norm[0] == NIL:
            return [MINUS_ONE_TO_ONE] * len(u)
        ratios = [larger(neg(ONE), smaller(div(x, norm), ONE)) for x in u]
        return [signed_power(ratio, self.p_less_one) for ratio in ratios]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return monotone_by_sign(u)


class QuadOverLin(Atom):
    """quad_over_lin: Σ_j x_j² / y, for y > 0. The group is x and then y."""

    curvature = CONVEX
    least_width = 2
    is_restricted = True

    def value(self, u: Group) -> Interval:
        *x, y = u
        return div(total(map(square, x)), y)

    def slopes(self, u: Group) -> Group:
        """2x/y, and −Σ_j x_j² / y²."""
        *x, y = u
        factor = div(TWO, y)
        by_x = [mul(entry, factor) for entry in x]
        by_y = neg(div(self.value(u), y))
        return [*by_x, by_y]

    def is_in_domain(self, u: Group) -> bool:
        least_y, _ = u[-1]
        return least_y > NIL

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [*monotone_by_sign(u[:-1]), FALLING]


class QuadForm(Atom):
    """quad_form: uᵀPu = uᵀSu, with S = (P + Pᵀ)/2. It is convex once ``semidefinite`` has proved S to be so."""

    curvature = UNKNOWN
    least_width = 1

    def __init__(self, parameter: Any, width: int) -> None:
        rows = matrix(parameter, width, width, "the matrix of quad_form", limits.MAX_SETTING_BITS)
        self.entries = [[HALF * (rows[i][j] + rows[j][i]) for j in range(width)] for i in range(width)]
        self.matrix = Matrix.dense(self.entries, width)
        self.has_negative_entry = any(x.n < 0 for row in self.entries for x in row)

    def value(self, u: Group) -> Interval:
        return dot(u, self.matrix.times(u))

    def slopes(self, u: Group) -> Group:
        """2·S·u."""
        return [mul(TWO, x) for x in self.matrix.times(u)]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        if self.curvature == CONVEX:
            return NONNEG
        return UNKNOWN

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        """If S has no negative entry, S·u has the sign that all of u has."""
        if self.has_negative_entry:
            return [UNKNOWN] * len(u)
        return monotone_by_sign([of_sum(u)] * len(u))


def nonneg_if_any(u: list[DCPAttributes]) -> DCPAttributes:
    if any(argument & NONNEG for argument in u):
        return NONNEG
    return UNKNOWN


def common_value(values: Vector) -> Q | None:
    """The value of all entries, if they are equal."""
    if all(x == values[0] for x in values):
        return values[0]
    return None


def shifted_exps(u: Group) -> tuple[Decimal, Group]:
    """A number ``top`` that no entry exceeds, and e^(u_j − top)."""
    top = max(high for _, high in u)
    return top, [exp(sub(x, (top, top))) for x in u]
