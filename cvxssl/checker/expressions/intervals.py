"""Intervals with decimal ends of 38 digits, rounded outward.

Every operation names its context: Decimal's own operators, even − and abs, would round in the caller's.
"""

import math
from collections.abc import Callable, Iterable
from decimal import (
    MAX_EMAX,
    MIN_EMIN,
    ROUND_CEILING,
    ROUND_FLOOR,
    Context,
    Decimal,
    DivisionByZero,
    InvalidOperation,
    Overflow,
)
from functools import lru_cache, reduce
from typing import NamedTuple

from ..arithmetic import Q, decimal
from ..limits import require, spend

Interval = tuple[Decimal, Decimal]  # so that interval[up] is its lower or upper end

DIGITS = 38
DOWN = Context(DIGITS, ROUND_FLOOR, MIN_EMIN, MAX_EMAX, clamp=0, traps=[Overflow, DivisionByZero, InvalidOperation])
UP = Context(DIGITS, ROUND_CEILING, MIN_EMIN, MAX_EMAX, clamp=0, traps=[Overflow, DivisionByZero, InvalidOperation])

# 0 and 1 as ends, and some numbers as intervals.
NIL = Decimal(0)
UNIT = Decimal(1)
ZERO = (NIL, NIL)
HALF = (Decimal("0.5"), Decimal("0.5"))
ONE = (UNIT, UNIT)
TWO = (Decimal(2), Decimal(2))

THIN = Decimal("1e-25")  # the relative width up to which an interval is treated as one number with its rounding
LARGEST_EXPONENT = 10**8  # of e
LARGEST_END = Decimal("1e5000")  # that is made a fraction
SMALLEST_END = Decimal("1e-5000")
SHORT_BITS = 1024  # A longer fraction is rounded before it is made a decimal.
FLOAT_EXPONENT = 300  # Floats reach 10 to this power, and to minus it.
LARGEST_MULTIPLIED_POWER = 16


def enclose(x: Q) -> Interval:
    if x.n.bit_length() + x.d.bit_length() > SHORT_BITS:
        return decimal(x, False), decimal(x, True)
    numerator = Decimal(x.n)
    denominator = Decimal(x.d)
    return DOWN.divide(numerator, denominator), UP.divide(numerator, denominator)


def fraction(x: Interval, up: bool) -> Q:
    """A bound on that side. A short decimal with a long exponent would make an enormous fraction."""
    end = x[up]
    require(end.copy_abs() <= LARGEST_END, "a value is larger than the limit")
    spend(200)
    if not end:
        return Q(0)
    if end.copy_abs() < SMALLEST_END:
        end = SMALLEST_END if up else SMALLEST_END.copy_negate()
    spend(10 * abs(end.adjusted()))
    return Q(*end.as_integer_ratio())


def unit(k: int, size: int) -> list[Interval]:
    """The k-th unit vector."""
    result = [ZERO] * size
    result[k] = ONE
    return result


def is_positive(x: Interval) -> bool:
    return x[0] > NIL


def is_nonnegative(x: Interval) -> bool:
    return x[0] >= NIL


def neg(x: Interval) -> Interval:
    return x[1].copy_negate(), x[0].copy_negate()


def add(x: Interval, y: Interval) -> Interval:
    return DOWN.add(x[0], y[0]), UP.add(x[1], y[1])


def sub(x: Interval, y: Interval) -> Interval:
    return DOWN.subtract(x[0], y[1]), UP.subtract(x[1], y[0])


def mul(x: Interval, y: Interval) -> Interval:
    """[a, b]·[c, d]. The signs say which two ends give the least product, and which the largest."""
    a, b = x
    c, d = y
    if c >= NIL:
        if a >= NIL:
            return DOWN.multiply(a, c), UP.multiply(b, d)
        if b >= NIL:
            return DOWN.multiply(a, d), UP.multiply(b, d)
        return DOWN.multiply(a, d), UP.multiply(b, c)
    if d <= NIL:
        if a >= NIL:
            return DOWN.multiply(b, c), UP.multiply(a, d)
        if b >= NIL:
            return DOWN.multiply(b, c), UP.multiply(a, c)
        return DOWN.multiply(b, d), UP.multiply(a, c)
    low = min(DOWN.multiply(a, d), DOWN.multiply(b, c))
    high = max(UP.multiply(a, c), UP.multiply(b, d))
    return low, high


def div(x: Interval, y: Interval) -> Interval:
    """[a, b] / [c, d], for c > 0."""
    a, b = x
    c, d = y
    require(c > NIL, "a divisor is not proved positive")
    if a >= NIL:
        return DOWN.divide(a, d), UP.divide(b, c)
    if b >= NIL:
        return DOWN.divide(a, c), UP.divide(b, c)
    return DOWN.divide(a, c), UP.divide(b, d)


def absolute(x: Interval) -> Interval:
    low, high = x
    if low >= NIL:
        return x
    if high <= NIL:
        return neg(x)
    return NIL, max(low.copy_negate(), high)


def square(x: Interval) -> Interval:
    size = absolute(x)
    return mul(size, size)


def larger(x: Interval, y: Interval) -> Interval:
    return max(x[0], y[0]), max(x[1], y[1])


def smaller(x: Interval, y: Interval) -> Interval:
    return min(x[0], y[0]), min(x[1], y[1])


def total(values: Iterable[Interval]) -> Interval:
    return reduce(add, values, ZERO)


def dot(x: list[Interval], y: list[Interval]) -> Interval:
    spend(100 * len(x))
    return total(mul(a, b) for a, b in zip(x, y, strict=True))


def is_thin(x: Interval) -> bool:
    low, high = x
    return UP.subtract(high, low) <= DOWN.multiply(THIN, low.copy_abs())


def rising(function: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    """Extend a rising function from thin intervals to all. A thin one costs one evaluation rather than two."""

    def extended(x: Interval) -> Interval:
        if is_thin(x):
            return function(x)
        low, high = x
        least, _ = function((low, low))
        _, most = function((high, high))
        return least, most

    return extended


def neighbours(nearest: Decimal) -> Interval:
    """Decimal's exp, ln and sqrt round to the nearest number, so its neighbours are bounds."""
    return DOWN.next_minus(nearest), UP.next_plus(nearest)


@lru_cache(maxsize=4096)  # A slope asks for the same ones as its value.
def exp_of(x: Decimal) -> Interval:
    if not x:
        return ONE
    return neighbours(DOWN.exp(x))


@rising
def exp(x: Interval) -> Interval:
    """e^high = e^low·e^width, and e^width ≤ 1 + 2·width for a width of at most 1."""
    spend(600)
    low, high = x
    require(high <= LARGEST_EXPONENT, "an exponent is larger than the limit")
    if low < -2 * LARGEST_EXPONENT:
        _, tiny = exp_of(Decimal(-LARGEST_EXPONENT))
        return NIL, tiny
    below, above = exp_of(low)
    growth = UP.fma(2, UP.subtract(high, low), UNIT)
    return below, UP.multiply(above, growth)


@rising
def ln(x: Interval) -> Interval:
    """For any y, ln x = y + ln(1 + δ) with δ = x·e^−y − 1. With y from floats, that is quicker than Decimal's ln.

    For |δ| ≤ 1/2, ln(1 + δ) is within |δ|³ of δ − δ²/2.
    """
    low, high = x
    require(low > NIL, "a logarithm is not finite")
    if abs(low.adjusted()) > FLOAT_EXPONENT:
        spend(3000)
        least, _ = neighbours(DOWN.ln(low))
        _, most = neighbours(DOWN.ln(high))
        return least, most
    estimate = DOWN.create_decimal_from_float(math.log(float(low)))
    y = (estimate, estimate)
    delta = sub(mul(x, exp(neg(y))), ONE)
    _, size = absolute(delta)
    require(size <= HALF[0], "a logarithm is not enclosed")
    series = mul(delta, sub(ONE, mul(HALF, delta)))
    error = UP.multiply(size, UP.multiply(size, size))
    return add(y, add(series, (error.copy_negate(), error)))


def root(x: Decimal, up: bool) -> Decimal:
    """A bound on √x, which is exact where the root is a short decimal."""
    nearest = DOWN.sqrt(x)
    if DOWN.multiply(nearest, nearest) == x == UP.multiply(nearest, nearest):
        return nearest
    return neighbours(nearest)[up]


class Exponent(NamedTuple):
    value: Interval
    halves: int | None  # twice the value, if that is a small integer

    @classmethod
    def of(cls, p: Q) -> "Exponent":
        value = enclose(p)
        _, high = value
        if high.copy_abs() <= LARGEST_MULTIPLIED_POWER:
            halves = int(DOWN.multiply(high, 2))
            if Q(halves, 2) == p:
                return cls(value, halves)
        return cls(value, None)


def power(x: Interval, p: Exponent) -> Interval:
    """x^p for x ≥ 0, with 0^0 = 1."""
    if p.halves is not None:
        return multiplied_power(x, p.halves)
    if is_positive(x) or not is_positive(p.value):
        return exp(mul(p.value, ln(x)))
    _, high = x
    if not high:
        return ZERO
    _, most = power((high, high), p)
    return NIL, most


def multiplied_power(x: Interval, halves: int) -> Interval:
    """x^(halves/2) for x ≥ 0, by products and at most one square root."""
    whole, half = divmod(abs(halves), 2)
    if half or whole > 2:
        spend(500)
    result = ONE
    if half:
        result = (root(x[0], False), root(x[1], True))
    for _ in range(whole):
        result = mul(result, x)
    if halves < 0:
        return div(ONE, result)
    return result


def signed_power(x: Interval, p: Exponent) -> Interval:
    """sign(x)·|x|^p for p ≥ 0. With p = 0 it takes every value from −1 to 1 at x = 0."""
    low, high = x
    if low > NIL:
        return power(x, p)
    if high < NIL:
        return neg(power(neg(x), p))
    _, below_zero = power((NIL, low.copy_abs()), p)
    _, above_zero = power((NIL, high), p)
    return below_zero.copy_negate(), above_zero
