"""Exact fractions, their sums and products, and bounds on exp and ln."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache
from itertools import chain
from operator import mul

from . import limits
from .limits import require, require_table, spend, spend_on_products

LONG_BITS = 2048  # Work on shorter numbers is not counted.
ROUNDED_BITS = 140
DIGITS = 40  # of exp and ln


def times(a: int, b: int) -> int:
    """a·b, counted as work."""
    if a.bit_length() + b.bit_length() > LONG_BITS:
        spend_on_products(1, a.bit_length(), b.bit_length())
    return a * b


@lru_cache(maxsize=256)
def cancel(a: int, b: int) -> tuple[int, int]:
    """Divide both by their greatest common divisor."""
    divisor = math.gcd(a, b)
    size = max(a.bit_length(), b.bit_length())
    if size > LONG_BITS:
        spend(size * (min(a.bit_length(), b.bit_length()) - divisor.bit_length() + 64) / 2000)
        spend((size - divisor.bit_length()) * divisor.bit_length() / 2000)
    return a // divisor, b // divisor


def odd_part(n: int) -> int:
    """n > 0 without its factors of 2."""
    lowest_bit = n & -n
    return n >> (lowest_bit.bit_length() - 1)


# The same few long denominators meet in every row.
cached_times = lru_cache(maxsize=256)(times)


class Q:
    """The fraction n/d, with d > 0. Unlike ``Fraction`` it is not kept in lowest terms, which costs a long gcd."""

    __slots__ = ("d", "n")

    def __init__(self, n: int, d: int = 1) -> None:
        self.n = n
        self.d = d

    def __add__(self, other: Q) -> Q:
        if not self.n:
            return other
        if not other.n:
            return self
        if self.d == other.d:
            return Q(self.n + other.n, self.d)
        mine, theirs = cancel(self.d, other.d)
        numerator = times(self.n, theirs) + times(other.n, mine)
        return Q(numerator, cached_times(self.d, theirs))

    def __mul__(self, other: Q) -> Q:
        if not self.n or not other.n:
            return ZERO
        return Q(times(self.n, other.n), cached_times(self.d, other.d))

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

    def reduced(self) -> Q:
        """In lowest terms."""
        return Q(*cancel(self.n, self.d))

    def rounded(self, up: bool) -> Q:
        """A bound with a power of two for its denominator, good to ROUNDED_BITS bits."""
        if self.d.bit_count() == 1:
            return self
        shift = max(0, ROUNDED_BITS + self.d.bit_length() - self.n.bit_length())
        if self.d.bit_length() > LONG_BITS:
            spend(self.d.bit_length() * (self.n.bit_length() + shift - self.d.bit_length()) / 2000)
        scaled = self.n << shift
        if up:
            return Q(-(-scaled // self.d), 1 << shift)
        return Q(scaled // self.d, 1 << shift)


ZERO = Q(0)
HALF = Q(1, 2)
ONE = Q(1)
TWO = Q(2)
TINY = Q(1, 2**66)  # Within this of e^0 and ln 1, two terms of the series give the bounds.

Vector = list[Q]
Span = tuple[Q, Q]  # an interval, so that span[up] is its lower or upper end


def total(values: Iterable[Q]) -> Q:
    return sum(values, ZERO)


def dot(a: Iterable[Q], b: Iterable[Q]) -> Q:
    return total(x * y for x, y in zip(a, b, strict=True))


def unit(k: int, size: int) -> Vector:
    """The k-th unit vector."""
    result = [ZERO] * size
    result[k] = ONE
    return result


def at_most(left: Vector, right: Vector) -> bool:
    """Whether Σ left ≤ Σ right. Unrelated denominators are only brought together if rounding cannot decide it."""
    terms = right + [-x for x in left]
    if total(x.rounded(False) for x in terms) >= ZERO:
        return True
    if total(x.rounded(True) for x in terms) < ZERO:
        return False
    return total(terms) >= ZERO


def sum_is_negative(terms: Vector) -> bool:
    return not at_most([ZERO], terms)


def integers(matrix: Sequence[Vector]) -> tuple[list[list[int]], int]:
    """The numerators over one common denominator, and that denominator."""
    denominators = {x.d for row in matrix for x in row}
    common = 1
    for denominator in denominators:
        _, missing = cancel(common, denominator)
        common = times(common, missing)
    require_table(sum(map(len, matrix)) * common.bit_length())
    factors = {d: cancel(common, d)[0] for d in denominators}
    return [[times(x.n, factors[x.d]) for x in row] for row in matrix], common


def most_bits(rows: Iterable[Iterable[int]]) -> int:
    """The length of the longest entry."""
    return max(map(int.bit_length, chain.from_iterable(rows)), default=0)


def products(a: Sequence[Sequence[int]], b: Sequence[Sequence[int]], denominator: int) -> list[Vector]:
    """A·Bᵀ / denominator."""
    a_bits = most_bits(a)
    b_bits = most_bits(b)
    require_table(len(a) * len(b) * (a_bits + b_bits))
    spend_on_products(len(a) * sum(map(len, b)), a_bits, b_bits)
    return [[Q(sum(map(mul, x, y)), denominator) for y in b] for x in a]


def times_transpose(a: Sequence[Vector], b: Sequence[Vector]) -> list[Vector]:
    """A·Bᵀ."""
    left, left_denominator = integers(a)
    right, right_denominator = integers(b)
    return products(left, right, times(left_denominator, right_denominator))


# By the value of ``up``.
CONTEXTS = {
    False: Context(DIGITS, ROUND_FLOOR, MIN_EMIN, MAX_EMAX, traps=[]),
    True: Context(DIGITS, ROUND_CEILING, MIN_EMIN, MAX_EMAX, traps=[]),
}


def decimal(x: Q, up: bool) -> Decimal:
    x = x.rounded(up)
    spend((x.n.bit_length() ** 2 + x.d.bit_length() ** 2) / 2000)
    return CONTEXTS[up].divide(x.n, x.d)


@lru_cache(maxsize=256)
def increasing(function: Callable[[Context, Decimal], Decimal], x: Decimal, up: bool) -> Q:
    """Decimal's exp and ln round to the nearest number, so its neighbours are bounds."""
    context = CONTEXTS[up]
    nearest = function(context, x)
    bound = context.next_plus(nearest) if up else context.next_minus(nearest)
    return Q(*bound.as_integer_ratio()).rounded(up)


def exp(x: Q, up: bool) -> Q:
    """A bound on e^x. Near 0, it uses 1 + x ≤ e^x ≤ 1 + x + x²."""
    if abs(x) < TINY:
        if up:
            return ONE + x + x * x
        return ONE + x
    limit = Q(limits.MAX_EXPONENT)
    if x < -limit:
        if up:
            return exp(-limit, up)
        return ZERO
    require(x <= limit or not up, "an exponent is larger than the limit")
    return increasing(Context.exp, decimal(min(x, limit), up), up)


def ln(x: Q, up: bool) -> Q:
    """A bound on ln x. Near 1, it uses s − s² ≤ ln(1 + s) ≤ s."""
    require(x > ZERO, "a logarithm is not finite")
    step = x - ONE
    if abs(step) < TINY:
        step = step.rounded(up)
        if up:
            return step
        return step - step * step
    return increasing(Context.ln, decimal(x, up), up)
