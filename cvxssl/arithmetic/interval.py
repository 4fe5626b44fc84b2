"""Arrays of intervals in floats, rounded outward.

The bounds rest on IEEE arithmetic alone, with the unit roundoff u = 2⁻⁵³. NumPy's exp and log come with no proven
error, so both are computed here from their series. An end that is NaN means "unknown", and stays so.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.utils.matrices import Matrix, is_sparse

U = 2.0**-53
#: Covers every underflow, and is large enough not to cause any.
TINY = 2.0**-900
#: ln 2 as a sum of two floats. The head has 32 bits, so its products with exponents are exact.
_LN2_HEAD = 0.6931471803691238
_LN2_TAIL = 1.9082149292705877e-10

#: A float or an array of floats, which have no common type.
Floats = Any
#: An exact number (a float, an integer or a rational of any library), or an array of them.
Numbers = Any
#: Whatever indexes a NumPy array.
Index = Any


def _slack(x: Floats, relative: float = 2 * U) -> Floats:
    slack = np.abs(x)
    slack *= relative
    slack += TINY
    return slack


def _outward(low: Floats, high: Floats, relative: float = 2 * U) -> "Interval":
    """An enclosure of ends that were computed with at most this relative error."""
    return Interval(low - _slack(low, relative), high + _slack(high, relative))


def _rounded(number: Numbers) -> tuple[float, float]:
    """The floats on either side of a rational."""
    numerator = int(number.numerator)
    denominator = int(number.denominator)
    try:
        nearest = numerator / denominator
    except OverflowError:
        return math.nan, math.nan
    a, b = nearest.as_integer_ratio()
    excess = a * denominator - numerator * b
    if excess > 0:
        return math.nextafter(nearest, -math.inf), nearest
    if excess < 0:
        return nearest, math.nextafter(nearest, math.inf)
    return nearest, nearest


def _is_scalar(x: "Interval | Numbers") -> bool:
    return not isinstance(x, Interval | np.ndarray)


class Interval:
    """low ≤ x ≤ high. Floats, integers and rationals mix with it as exact numbers."""

    __slots__ = ("high", "low")
    __array_ufunc__ = None

    def __init__(self, low: Floats, high: Floats) -> None:
        self.low: Any = low
        self.high: Any = high

    @classmethod
    def of(cls, x: "Interval | Numbers") -> "Interval":
        if isinstance(x, Interval):
            return x
        if isinstance(x, np.ndarray | float):
            return cls(x, x)
        return cls(*_rounded(x))

    @classmethod
    def of_rationals(cls, numbers: Sequence[Numbers]) -> "Interval":
        low, high = np.array([_rounded(number) for number in numbers]).reshape(-1, 2).T
        return cls(low, high)

    @classmethod
    def around(cls, centre: np.ndarray, radius: np.ndarray) -> "Interval":
        return _outward(centre - radius, centre + radius)

    @classmethod
    def concatenate(cls, parts: Sequence["Interval"]) -> "Interval":
        return cls(np.hstack([part.low for part in parts]), np.hstack([part.high for part in parts]))

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Index) -> "Interval":
        if self.low is self.high:
            return Interval.of(self.low[index])
        return Interval(self.low[index], self.high[index])

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __abs__(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(-self.low, self.high))

    def __add__(self, other: "Interval | Numbers") -> "Interval":
        if _is_scalar(other) and not other:
            return self
        other = Interval.of(other)
        return _outward(self.low + other.low, self.high + other.high)

    __radd__ = __add__

    def __sub__(self, other: "Interval | Numbers") -> "Interval":
        if _is_scalar(other) and not other:
            return self
        other = Interval.of(other)
        return _outward(self.low - other.high, self.high - other.low)

    def __rsub__(self, other: "Interval | Numbers") -> "Interval":
        return -(self - other)

    def __mul__(self, other: "Interval | Numbers") -> "Interval":
        if _is_scalar(other):
            if other == 0:
                return Interval.of(np.zeros(np.shape(self.low)))
            if other == 1:
                return self
            if other == -1:
                return -self
        other = Interval.of(other)
        if other.low is other.high and np.min(other.low, initial=0) >= 0:
            return _outward(self.low * other.low, self.high * other.low)
        a = self.low * other.low
        b = self.low * other.high
        c = self.high * other.low
        d = self.high * other.high
        least = np.minimum(np.minimum(a, b), np.minimum(c, d))
        largest = np.maximum(np.maximum(a, b), np.maximum(c, d))
        return _outward(least, largest)

    __rmul__ = __mul__

    def square(self) -> "Interval":
        size = abs(self)
        return _outward(size.low * size.low, size.high * size.high)

    def inverse(self) -> "Interval":
        """1/x, for an x that is known to be positive."""
        return _outward(1 / self.high, np.where(self.low > 0, 1 / self.low, np.inf))

    def clip(self, low: Numbers | None, high: Numbers | None) -> "Interval":
        clipped = self
        if low is not None:
            clipped = clipped.maximum(Interval.of(low))
        if high is not None:
            clipped = -(-clipped).maximum(-Interval.of(high))
        return clipped

    def maximum(self, other: "Interval") -> "Interval":
        return Interval(np.maximum(self.low, other.low), np.maximum(self.high, other.high))

    def hull(self, other: "Interval") -> "Interval":
        return Interval(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def where(self, mask: np.ndarray | bool, other: "Interval | Numbers") -> "Interval":
        """This where the mask is set, else the other."""
        other = Interval.of(other)
        return Interval(np.where(mask, self.low, other.low), np.where(mask, self.high, other.high))

    def weighted(self, weight: np.ndarray) -> "Interval":
        """weight·x, which is 0 where the weight is, even if x overflowed."""
        if (weight == 1).all():
            return self
        return (self * weight).where(weight > 0, 0.0)

    def above(self, knot: Numbers) -> "Interval":
        """1 where x > knot, else 0."""
        knot = Interval.of(knot)
        return Interval((self.low > knot.high) * 1.0, 1.0 - (self.high <= knot.low))

    def below(self, knot: Numbers) -> "Interval":
        """1 where x < knot, else 0."""
        return (-self).above(-knot)

    def exp(self) -> "Interval":
        result = _outward(_exp(self.low), _exp(self.high), 16 * U)
        return Interval(np.where(self.low < -600, 0, result.low), np.where(self.high > 709, np.inf, result.high))

    def log(self) -> "Interval":
        """ln x, for an x that is known to be positive."""
        result = _outward(_log(self.low), _log(self.high), 32 * U)
        return Interval(np.where(self.low <= 0, -np.inf, result.low), result.high)

    def power(self, p: Numbers) -> "Interval":
        """x^p for p > 0 and an x that is known not to be negative."""
        x = self.clip(0, None)
        if p == 0.5:
            return _outward(np.sqrt(x.low), np.sqrt(x.high)).clip(0, None)
        if p == 1:
            return x
        if p == 2:
            return x.square().clip(0, None)
        if p in (3, 4):
            return (x.power(p - 1) * x).clip(0, None)
        return (Interval(x.low, np.maximum(x.high, TINY)).log() * p).exp().clip(0, None)

    @classmethod
    def stacked(cls, parts: Sequence["Interval"]) -> "Interval":
        """Tables, one below the other."""
        return cls(np.vstack([part.low for part in parts]), np.vstack([part.high for part in parts]))

    def sum_over(self, axis: int) -> "Interval":
        error = product_error(self.low.shape[axis]) * np.maximum(-self.low, self.high).sum(axis)
        return _outward(self.low.sum(axis) - error, self.high.sum(axis) + error)

    def each(self, rearrange: Callable[[np.ndarray], np.ndarray]) -> "Interval":
        """The same entries in another shape or order."""
        return Interval(rearrange(self.low), rearrange(self.high))

    def xlogx(self) -> "Interval":
        """x·ln x, for an x that is known not to be negative."""
        x = self.clip(TINY, None)
        return (x * x.log()) + Interval(-700 * TINY, 700 * TINY)

    def sum(self) -> "Interval":
        return Interval(-_sum_up(-self.low), _sum_up(self.high))

    def midpoint(self) -> tuple[np.ndarray, np.ndarray]:
        """A centre, and a radius around it that covers the interval."""
        if self.low is self.high:
            return self.low, np.zeros(np.shape(self.low))
        centre = 0.5 * self.low + 0.5 * self.high
        return centre, np.maximum(self.high - centre, centre - self.low) * (1 + 4 * U)

    @property
    def upper(self) -> float:
        """The upper end of a single interval, where unknown is ∞."""
        if math.isnan(self.high):
            return math.inf
        return float(self.high)

    @property
    def lower(self) -> float:
        return -(-self).upper


def difference_up(a: float, b: float) -> float:
    """a − b, rounded up."""
    if a == b and math.isfinite(a):
        return 0.0
    return (Interval.of(float(a)) - float(b)).upper


def _exp(x: Floats) -> np.ndarray:
    """e^x within 8u, on [−600, 709].

    x = k·ln 2 + r with |r| < 0.347, where r is off by less than u. Horner's rule on 14 terms is off by less than
    2·(1 + |r|)·e^|r|·u, which is 5.4u of the result; the rest of the series adds 0.1u.
    """
    x = np.clip(x, -600, 709)
    k = np.rint(x * 1.4426950408889634)
    r = (x - k * _LN2_HEAD) - k * _LN2_TAIL
    total = r * (1 / math.factorial(13))
    for j in range(12, 0, -1):
        total += 1 / math.factorial(j)
        total *= r
    return np.ldexp(total + 1, np.nan_to_num(k).astype(np.int32))


def _log(x: Floats) -> np.ndarray:
    """ln x within 16u.

    x = m·2^e with 0.7 < m < 1.42, and ln m = 2·atanh(s) with |s| < 0.172. Twelve terms give that within 8u;
    adding e·ln 2 cancels at most half of the larger part.
    """
    mantissa, exponent = np.frexp(np.where(x > 0, x, np.nan))
    small = mantissa < 0.7071067811865476
    mantissa = mantissa * (1 + small)
    s = (mantissa - 1) / (mantissa + 1)
    square = s * s
    total = square * (2 / 23)
    for j in range(10, 0, -1):
        total += 2 / (2 * j + 1)
        total *= square
    return (exponent - small) * 0.6931471805599453 + s * (total + 2)


def _sum_up(values: Floats) -> float:
    """An upper bound on a sum. Each pass adds in groups of 8, and loses at most 7u of the sum of sizes."""
    values = np.ravel(values)
    size = float(np.abs(values).sum())
    if not size < 1e300:
        return math.nan
    passes = 0
    leftovers = []
    while len(values) > 64:
        whole = len(values) // 8 * 8
        leftovers += values[whole:].tolist()
        values = values[:whole].reshape(8, -1).sum(0)
        passes += 1
    error = 7.1 * U * passes * size
    return math.nextafter(math.fsum([*values.tolist(), *leftovers, error]), math.inf)


def product_error(length: int) -> float:
    """More than the relative error of a sum of so many products; see :class:`IntervalMatrix`."""
    return 1.01 * (length + 4) * U


class IntervalMatrix:
    """A float matrix, dense or sparse, or a stack of them, whose products with intervals are enclosed.

    A sum of n products, in any order and with or without fused operations, is off by at most n·u/(1 − n·u)
    of the sum of their sizes.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix

    @cached_property
    def sizes(self) -> Matrix:
        return abs(self.matrix)

    @property
    def T(self) -> "IntervalMatrix":
        return IntervalMatrix(self.matrix.T)

    def __matmul__(self, vector: Interval | Floats) -> Interval:
        centre, radius = Interval.of(vector).midpoint()
        length = self.matrix.shape[-1]
        if is_sparse(self.matrix) and self.matrix.format == "csr":
            length = int(np.diff(self.matrix.indptr).max(initial=0))
        relative = product_error(length)
        error = self.sizes @ (radius + relative * np.abs(centre) + TINY)
        error *= 1 + 2 * relative
        return Interval.around(self.matrix @ centre, error)
