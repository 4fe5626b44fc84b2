"""Exact fractions, their sums and products, and bounds on exp and ln."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache, reduce
from itertools import chain
from operator import mul

from . import limits
from .limits import require, require_table, spend, spend_on_products


def times(a: int, b: int) -> int:
    if a.bit_length() + b.bit_length() > 2048:
        spend_on_products(1, a.bit_length(), b.bit_length())
    return a * b


@lru_cache(maxsize=256)
def cancel(a: int, b: int) -> tuple[int, int]:
    """Divide both by their greatest common divisor."""
    divisor = math.gcd(a, b)
    size = max(a.bit_length(), b.bit_length())
    if size > 2048:
        spend(size * (min(a.bit_length(), b.bit_length()) - divisor.bit_length() + 64) / 2000)
        spend((size - divisor.bit_length()) * divisor.bit_length() / 2000)
    return a // divisor, b // divisor


# The same few long denominators meet in every row.
cached_times = lru_cache(maxsize=256)(times)


class Q:
    """The fraction n/d, with d > 0. Unlike ``Fraction`` it is not kept in lowest terms, which costs a long gcd."""

    __slots__ = ("d", "n")

    def __init__(self, n: int, d: int = 1) -> None:
        self.n, self.d = n, d

    def __add__(self, other: Q) -> Q:
        if not (self.n and other.n):
            return self if self.n else other
        if self.d == other.d:
            return Q(self.n + other.n, self.d)
        mine, theirs = cancel(self.d, other.d)
        return Q(times(self.n, theirs) + times(other.n, mine), cached_times(self.d, theirs))

    def __mul__(self, other: Q) -> Q:
        return Q(times(self.n, other.n), cached_times(self.d, other.d)) if self.n and other.n else ZERO

    def __truediv__(self, other: Q) -> Q:
        require(other.n > 0, "a divisor is not positive")
        return self * Q(other.d, other.n)

    def __neg__(self) -> Q:
        return Q(-self.n, self.d)

    def __sub__(self, other: Q) -> Q:
        return self + Q(-other.n, other.d)

    def __abs__(self) -> Q:
        return Q(abs(self.n), self.d)

    def __bool__(self) -> bool:
        return self.n != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Q) and not self - other

    def __lt__(self, other: Q) -> bool:
        return (self - other).n < 0

    def __le__(self, other: Q) -> bool:
        return (self - other).n <= 0

    def rounded(self, up: bool) -> Q:
        """A bound with a power of two for its denominator, good to 140 bits."""
        if self.d.bit_count() == 1:
            return self
        shift = max(0, 140 + self.d.bit_length() - self.n.bit_length())
        if self.d.bit_length() > 2048:
            spend(self.d.bit_length() * (self.n.bit_length() + shift - self.d.bit_length()) / 2000)
        return Q(-((-self.n << shift) // self.d) if up else (self.n << shift) // self.d, 1 << shift)


ZERO, HALF, ONE, TWO, TINY = Q(0), Q(1, 2), Q(1), Q(2), Q(1, 2**66)
Vector = list[Q]
Span = tuple[Q, Q]  # an interval, so that span[up] is its lower or upper end


def total(values: Iterable[Q]) -> Q:
    return sum(values, ZERO)


def dot(a: Iterable[Q], b: Iterable[Q]) -> Q:
    return total(x * y for x, y in zip(a, b, strict=True))


def at_most(left: Vector, right: Vector) -> bool:
    """Whether Σ left ≤ Σ right. Unrelated denominators are only brought together if rounding cannot decide it."""
    terms = right + [-x for x in left]
    if total(x.rounded(False) for x in terms) >= ZERO:
        return True
    return total(x.rounded(True) for x in terms) >= ZERO and total(terms) >= ZERO


def sum_is_negative(terms: Vector) -> bool:
    return not at_most([ZERO], terms)


def integers(matrix: Sequence[Vector]) -> tuple[list[list[int]], int]:
    """The numerators over one common denominator, and that denominator."""
    denominators = {x.d for row in matrix for x in row}
    common = reduce(lambda a, b: times(a, cancel(a, b)[1]), denominators, 1)
    require_table(sum(map(len, matrix)) * common.bit_length())
    factors = {d: cancel(common, d)[0] for d in denominators}
    return [[times(x.n, factors[x.d]) for x in row] for row in matrix], common


def products(a: Sequence[Sequence[int]], b: Sequence[Sequence[int]], denominator: int) -> list[Vector]:
    """A·Bᵀ / denominator."""
    bits = [max(map(int.bit_length, chain.from_iterable(matrix)), default=0) for matrix in (a, b)]
    require_table(len(a) * len(b) * sum(bits))
    spend_on_products(len(a) * sum(map(len, b)), *bits)
    return [[Q(sum(map(mul, x, y)), denominator) for y in b] for x in a]


CONTEXTS = [Context(40, way, MIN_EMIN, MAX_EMAX, traps=[]) for way in (ROUND_FLOOR, ROUND_CEILING)]


def decimal(x: Q, up: bool) -> Decimal:
    x = x.rounded(up)
    spend((x.n.bit_length() ** 2 + x.d.bit_length() ** 2) / 2000)
    return CONTEXTS[up].divide(x.n, x.d)


@lru_cache(maxsize=256)
def increasing(function: Callable[[Context, Decimal], Decimal], x: Decimal, up: bool) -> Q:
    """Decimal's exp and ln round to the nearest number, so its neighbours are bounds."""
    nearest = function(CONTEXTS[up], x)
    bound = CONTEXTS[up].next_plus(nearest) if up else CONTEXTS[up].next_minus(nearest)
    return Q(*bound.as_integer_ratio()).rounded(up)


def exp(x: Q, up: bool) -> Q:
    if abs(x) < TINY:
        return ONE + x + x * x if up else ONE + x
    limit = Q(limits.MAX_EXPONENT)
    if x < -limit:
        return exp(-limit, up) if up else ZERO
    require(x <= limit or not up, "an exponent is larger than the limit")
    return increasing(Context.exp, decimal(min(x, limit), up), up)


def ln(x: Q, up: bool) -> Q:
    require(x > ZERO, "a logarithm is not finite")
    step = x - ONE
    if abs(step) < TINY:
        step = step.rounded(up)
        return step if up else step - step * step
    return increasing(Context.ln, decimal(x, up), up)
