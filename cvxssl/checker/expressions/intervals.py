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

DOWN, UP = (
    Context(38, way, MIN_EMIN, MAX_EMAX, clamp=0, traps=[Overflow, DivisionByZero, InvalidOperation])
    for way in (ROUND_FLOOR, ROUND_CEILING)
)
NIL, UNIT = Decimal(0), Decimal(1)
ZERO, ONE, TWO = (NIL, NIL), (UNIT, UNIT), (Decimal(2), Decimal(2))
HALF = (Decimal("0.5"), Decimal("0.5"))
THIN = Decimal("1e-25")
LARGEST_EXPONENT = 10**8
LARGE, SMALL = Decimal("1e5000"), Decimal("1e-5000")


def enclose(x: Q) -> Interval:
    if x.n.bit_length() + x.d.bit_length() > 1024:
        return decimal(x, False), decimal(x, True)
    n, d = Decimal(x.n), Decimal(x.d)
    return DOWN.divide(n, d), UP.divide(n, d)


def fraction(x: Interval, up: bool) -> Q:
    """A bound on that side. A short decimal with a long exponent would make an enormous fraction."""
    end = x[up]
    require(end.copy_abs() <= LARGE, "a value is larger than the limit")
    if end and end.copy_abs() < SMALL:
        end = (SMALL.copy_negate(), SMALL)[up]
    spend(200 + 10 * abs(end.adjusted()) if end else 200)
    return Q(*end.as_integer_ratio())


def neg(x: Interval) -> Interval:
    return x[1].copy_negate(), x[0].copy_negate()


def add(x: Interval, y: Interval) -> Interval:
    return DOWN.add(x[0], y[0]), UP.add(x[1], y[1])


def sub(x: Interval, y: Interval) -> Interval:
    return DOWN.subtract(x[0], y[1]), UP.subtract(x[1], y[0])


def mul(x: Interval, y: Interval) -> Interval:
    (a, b), (c, d) = x, y
    if c >= NIL:
        return DOWN.multiply(a, c if a >= NIL else d), UP.multiply(b, d if b >= NIL else c)
    if d <= NIL:
        return DOWN.multiply(b, c if b >= NIL else d), UP.multiply(a, d if a >= NIL else c)
    return min(DOWN.multiply(a, d), DOWN.multiply(b, c)), max(UP.multiply(a, c), UP.multiply(b, d))


def div(x: Interval, y: Interval) -> Interval:
    (a, b), (c, d) = x, y
    require(c > NIL, "a divisor is not proved positive")
    return DOWN.divide(a, d if a >= NIL else c), UP.divide(b, c if b >= NIL else d)


def absolute(x: Interval) -> Interval:
    return x if x[0] >= NIL else neg(x) if x[1] <= NIL else (NIL, max(x[0].copy_negate(), x[1]))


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
    return UP.subtract(x[1], x[0]) <= DOWN.multiply(THIN, x[0].copy_abs())


def rising(function: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    """Extend a rising function from thin intervals to all. A thin one costs one evaluation rather than two."""

    def extended(x: Interval) -> Interval:
        return function(x) if is_thin(x) else (function((x[0], x[0]))[0], function((x[1], x[1]))[1])

    return extended


@lru_cache(maxsize=4096)  # A slope asks for the same ones as its value.
def exp_of(x: Decimal) -> Interval:
    """Decimal's exp, ln and sqrt round to the nearest number, so its neighbours are bounds."""
    return neighbours(DOWN.exp(x)) if x else ONE


def neighbours(nearest: Decimal) -> Interval:
    return DOWN.next_minus(nearest), UP.next_plus(nearest)


@rising
def exp(x: Interval) -> Interval:
    """e^w ≤ 1 + 2w for the width w ≤ 1."""
    spend(600)
    require(x[1] <= LARGEST_EXPONENT, "an exponent is larger than the limit")
    if x[0] < -2 * LARGEST_EXPONENT:
        return NIL, exp_of(Decimal(-LARGEST_EXPONENT))[1]
    low, high = exp_of(x[0])
    return low, UP.multiply(high, UP.fma(2, UP.subtract(x[1], x[0]), UNIT))


@rising
def ln(x: Interval) -> Interval:
    """For any y, ln x = y + ln(1 + δ) with δ = x·e^−y − 1. With y from floats, that is quicker than Decimal's ln.

    For |δ| ≤ 1/2, ln(1 + δ) is within |δ|³ of δ − δ²/2.
    """
    require(x[0] > NIL, "a logarithm is not finite")
    if abs(x[0].adjusted()) > 300:
        spend(3000)
        return neighbours(DOWN.ln(x[0]))[0], neighbours(DOWN.ln(x[1]))[1]
    y = DOWN.create_decimal_from_float(math.log(float(x[0])))
    delta = sub(mul(x, exp(neg((y, y)))), ONE)
    size = absolute(delta)[1]
    require(size <= HALF[0], "a logarithm is not enclosed")
    error = UP.multiply(size, UP.multiply(size, size))
    return add((y, y), add(mul(delta, sub(ONE, mul(HALF, delta))), (error.copy_negate(), error)))


def root(x: Decimal, up: bool) -> Decimal:
    nearest = DOWN.sqrt(x)
    return nearest if DOWN.multiply(nearest, nearest) == x == UP.multiply(nearest, nearest) else neighbours(nearest)[up]


class Exponent(NamedTuple):
    value: Interval
    halves: int | None  # twice the value, if that is a small integer

    @classmethod
    def of(cls, p: Q) -> "Exponent":
        value = enclose(p)
        halves = int(DOWN.multiply(value[1], 2)) if value[1].copy_abs() <= 16 else None
        return cls(value, halves if halves is not None and Q(halves, 2) == p else None)


def power(x: Interval, p: Exponent) -> Interval:
    """x^p for x ≥ 0, with 0^0 = 1."""
    if p.halves is None:
        if x[0] > NIL or p.value[0] <= NIL:
            return exp(mul(p.value, ln(x)))
        return (NIL, power((x[1], x[1]), p)[1]) if x[1] else ZERO
    whole, half = divmod(abs(p.halves), 2)
    if half or whole > 2:
        spend(500)
    result = reduce(mul, [x] * whole, (root(x[0], False), root(x[1], True)) if half else ONE)
    return result if p.halves >= 0 else div(ONE, result)
