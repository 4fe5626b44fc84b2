"""The atoms of one number x, which is the only entry of the group."""

from typing import Any

from ... import arithmetic, limits
from ...arithmetic import Q, Vector
from ...limits import require
from ...reading import items, number
from ..dcp import AFFINE, CONCAVE, CONVEX, FALLING, NONNEG, RISING, SIGNS, DCPAttributes
from ..intervals import (
    NIL,
    ONE,
    TWO,
    ZERO,
    Exponent,
    Interval,
    absolute,
    add,
    div,
    enclose,
    exp,
    is_nonnegative,
    is_positive,
    is_thin,
    larger,
    ln,
    mul,
    neg,
    power,
    rising,
    signed_power,
    smaller,
    sub,
)
from .base import ON_A_KINK, OUT_OF_RANGE, Atom, Group, monotone_by_sign, read_exponent

TINY_EXPONENT = -17  # For t below 10 to this power, 1 + t keeps too few of its digits.


class Divide(Atom):
    """divide: x / c, with a divisor c > 0 for each group."""

    curvature = AFFINE
    degree = 1

    def __init__(self, parameter: Any, width: int) -> None:
        self.exact_divisor = number(parameter, "the divisors", limits.MAX_SETTING_BITS)
        require(self.exact_divisor > Q(0), "a divisor is not positive")
        self.divisor = enclose(self.exact_divisor)

    @classmethod
    def for_groups(cls, parameter: Any, width: int, count: int) -> list[Atom]:
        return [cls(divisor, width) for divisor in items(parameter, count, "the divisors")]

    def value(self, u: Group) -> Interval:
        return div(u[0], self.divisor)

    def slopes(self, u: Group) -> Group:
        return [div(ONE, self.divisor)]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return u[0] & SIGNS

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING]

    def exact_value(self, u: Vector) -> Q:
        return u[0] / self.exact_divisor

    def exact_slopes(self, u: Vector) -> Vector:
        return [arithmetic.ONE / self.exact_divisor]

    def change(self, shift: Vector) -> Q:
        return shift[0] / self.exact_divisor


class Nonneg(Atom):
    """nonneg: x, for x ≥ 0."""

    curvature = AFFINE
    is_restricted = True
    degree = 1

    def value(self, u: Group) -> Interval:
        return u[0]

    def slopes(self, u: Group) -> Group:
        return [ONE]

    def is_in_domain(self, u: Group) -> bool:
        return is_nonnegative(u[0])

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING]

    def exact_value(self, u: Vector) -> Q:
        return u[0]

    def exact_slopes(self, u: Vector) -> Vector:
        return [arithmetic.ONE]


class AbsPower(Atom):
    """abs_power: |x|^p, with p ≥ 1."""

    curvature = CONVEX

    def __init__(self, parameter: Any, width: int) -> None:
        p = read_exponent(parameter)
        require(p >= Q(1), OUT_OF_RANGE)
        self.p = Exponent.of(p)
        self.p_less_one = Exponent.of(p - Q(1))
        self.is_quadratic = p == Q(2)
        if self.is_quadratic:
            self.degree = 2
        elif p == Q(1):
            self.degree = 1

    def value(self, u: Group) -> Interval:
        return power(absolute(u[0]), self.p)

    def slopes(self, u: Group) -> Group:
        """p·sign(x)·|x|^(p − 1)."""
        return [mul(self.p.value, signed_power(u[0], self.p_less_one))]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return monotone_by_sign(u)

    def exact_value(self, u: Vector) -> Q:
        (x,) = u
        if self.is_quadratic:
            return x * x
        return abs(x)

    def exact_slopes(self, u: Vector) -> Vector:
        (x,) = u
        if self.is_quadratic:
            return [x + x]
        require(x, ON_A_KINK)
        return [Q(1 if x.n > 0 else -1)]

    def is_above(self, slopes: Vector, mass: Q) -> bool:
        return self.degree == 1 and abs(slopes[0]) <= mass


class Power(Atom):
    """power: x^p, for x ≥ 0 with 0 < p < 1, and for x > 0 with p < 0."""

    is_restricted = True

    def __init__(self, parameter: Any, width: int) -> None:
        p = read_exponent(parameter)
        require(p != Q(0) and p < Q(1), OUT_OF_RANGE)
        self.p = Exponent.of(p)
        self.p_less_one = Exponent.of(p - Q(1))
        self.is_root = p > Q(0)
        self.curvature = CONCAVE if self.is_root else CONVEX

    def value(self, u: Group) -> Interval:
        return power(u[0], self.p)

    def slopes(self, u: Group) -> Group:
        """p·x^(p − 1)."""
        require(is_positive(u[0]), "a slope of power is not finite")
        return [mul(self.p.value, power(u[0], self.p_less_one))]

    def is_in_domain(self, u: Group) -> bool:
        if self.is_root:
            return is_nonnegative(u[0])
        return is_positive(u[0])

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        if self.is_root:
            return [RISING]
        return [FALLING]


class Huber(Atom):
    """huber: x² for |x| ≤ M, and 2M·|x| − M² beyond, with M ≥ 0."""

    curvature = CONVEX
    degree = 2

    def __init__(self, parameter: Any, width: int) -> None:
        threshold = number(parameter, "the threshold of huber", limits.MAX_SETTING_BITS)
        require(threshold >= Q(0), "the threshold of huber is negative")
        self.exact_threshold = threshold
        self.threshold = enclose(threshold)

    def value(self, u: Group) -> Interval:
        """m·(2|x| − m) with m = min(|x|, M), which rises with |x|."""

        @rising
        def of_size(size: Interval) -> Interval:
            inner = smaller(size, self.threshold)
            return mul(inner, sub(mul(TWO, size), inner))

        return of_size(absolute(u[0]))

    def slopes(self, u: Group) -> Group:
        clipped = larger(neg(self.threshold), smaller(u[0], self.threshold))
        return [mul(TWO, clipped)]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return monotone_by_sign(u)

    def exact_value(self, u: Vector) -> Q:
        size = abs(u[0])
        inner = min(size, self.exact_threshold)
        return inner * (size + size - inner)

    def exact_slopes(self, u: Vector) -> Vector:
        clipped = max(-self.exact_threshold, min(u[0], self.exact_threshold))
        return [clipped + clipped]


class Exp(Atom):
    """exp: e^x."""

    curvature = CONVEX

    def value(self, u: Group) -> Interval:
        return exp(u[0])

    def slopes(self, u: Group) -> Group:
        return [exp(u[0])]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING]


class Log(Atom):
    """log: ln x, for x > 0."""

    curvature = CONCAVE
    is_restricted = True

    def value(self, u: Group) -> Interval:
        return ln(u[0])

    def slopes(self, u: Group) -> Group:
        return [div(ONE, u[0])]

    def is_in_domain(self, u: Group) -> bool:
        return is_positive(u[0])

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING]


class Entropy(Atom):
    """entr: −x·ln x, for x ≥ 0."""

    curvature = CONCAVE
    is_restricted = True

    def value(self, u: Group) -> Interval:
        """Being concave, it is least at an end. It is largest at 1/e, where it is 1/e."""
        (x,) = u
        low, high = x
        if high == NIL:
            return ZERO
        if is_thin(x):
            return neg(mul(x, ln(x)))
        left = self.value([(low, low)])
        right = self.value([(high, high)])
        least = min(left[0], right[0])
        peak_low, peak_high = exp(neg(ONE))
        if high < peak_low or low > peak_high:
            return least, max(left[1], right[1])
        return least, peak_high

    def slopes(self, u: Group) -> Group:
        """−(ln x + 1)."""
        require(is_positive(u[0]), "a slope of entr is not finite")
        return [neg(add(ln(u[0]), ONE))]

    def is_in_domain(self, u: Group) -> bool:
        return is_nonnegative(u[0])


class Softplus(Atom):
    """logistic: ln(1 + e^x)."""

    curvature = CONVEX

    def value(self, u: Group) -> Interval:
        return softplus(u[0])

    def slopes(self, u: Group) -> Group:
        return [sigmoid(u[0])]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING]


@rising
def softplus(x: Interval) -> Interval:
    """max(x, 0) + ln(1 + t) with t = e^−|x|. Adding 1 would lose a tiny t, but t/(1 + t) ≤ ln(1 + t) ≤ t."""
    t = exp(neg(absolute(x)))
    _, high = t
    if high.adjusted() < TINY_EXPONENT:
        low, _ = div(t, add(ONE, t))
        rest = (low, high)
    else:
        rest = ln(add(ONE, t))
    return add(larger(x, ZERO), rest)


@rising
def sigmoid(x: Interval) -> Interval:
    """1/(1 + t) for x ≥ 0, and t/(1 + t) below, with t = e^−|x|."""
    t = exp(neg(absolute(x)))
    if is_nonnegative(x):
        return div(ONE, add(ONE, t))
    return div(t, add(ONE, t))
