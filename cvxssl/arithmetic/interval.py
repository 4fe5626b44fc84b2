"""Arrays of intervals in floats, rounded outward.

The bounds rest on IEEE arithmetic alone, with the unit roundoff u = 2⁻⁵³. NumPy's exp and log come with no proven
error, so both are computed here from their series. An end that is NaN means "unknown", and stays so.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.utils.matrices import is_sparse

U = 2.0**-53
#: Covers every underflow, and is large enough not to cause any.
TINY = 2.0**-900
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10  # the head has 32 bits


def _slack(x: Any, relative: float = 2 * U) -> Any:
    slack = np.abs(x)
    slack *= relative
    slack += TINY
    return slack


def _outward(low: Any, high: Any, relative: float = 2 * U) -> "Interval":
    return Interval(low - _slack(low, relative), high + _slack(high, relative))


def _rounded(number: Any) -> tuple[float, float]:
    """The floats on either side of a rational."""
    top, bottom = int(number.numerator), int(number.denominator)
    try:
        near = top / bottom
    except OverflowError:
        return math.nan, math.nan
    a, b = near.as_integer_ratio()
    excess = a * bottom - top * b
    low = math.nextafter(near, -math.inf) if excess > 0 else near
    return low, math.nextafter(near, math.inf) if excess < 0 else near


class Interval:
    """low ≤ x ≤ high. Floats, integers and rationals mix with it as exact numbers."""

    __slots__ = ("high", "low")
    __array_ufunc__ = None

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high = low, high

    @classmethod
    def of(cls, x: Any) -> "Interval":
        if isinstance(x, Interval):
            return x
        return cls(x, x) if isinstance(x, np.ndarray | float) else cls(*_rounded(x))

    @classmethod
    def of_rationals(cls, numbers: Sequence[Any]) -> "Interval":
        return cls(*np.array([_rounded(number) for number in numbers]).reshape(-1, 2).T)

    @classmethod
    def around(cls, centre: np.ndarray, radius: np.ndarray) -> "Interval":
        return _outward(centre - radius, centre + radius)

    @classmethod
    def concatenate(cls, parts: Sequence["Interval"]) -> "Interval":
        return cls(np.hstack([part.low for part in parts]), np.hstack([part.high for part in parts]))

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Any) -> "Interval":
        return Interval.of(self.low[index]) if self.low is self.high else Interval(self.low[index], self.high[index])

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __abs__(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(-self.low, self.high))

    def __add__(self, other: Any) -> "Interval":
        if not isinstance(other, Interval | np.ndarray) and not other:
            return self
        other = Interval.of(other)
        return _outward(self.low + other.low, self.high + other.high)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Interval":
        if not isinstance(other, Interval | np.ndarray) and not other:
            return self
        other = Interval.of(other)
        return _outward(self.low - other.high, self.high - other.low)

    def __rsub__(self, other: Any) -> "Interval":
        return -(self - other)

    def __mul__(self, other: Any) -> "Interval":
        if not isinstance(other, Interval | np.ndarray) and other in (0, 1, -1):
            return self if other == 1 else -self if other else Interval.of(np.zeros(np.shape(self.low)))
        other = Interval.of(other)
        if other.low is other.high and np.min(other.low, initial=0) >= 0:
            return _outward(self.low * other.low, self.high * other.low)
        a, b, c, d = self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high
        return _outward(np.minimum(np.minimum(a, b), np.minimum(c, d)), np.maximum(np.maximum(a, b), np.maximum(c, d)))

    __rmul__ = __mul__

    def square(self) -> "Interval":
        size = abs(self)
        return _outward(size.low * size.low, size.high * size.high)

    def inverse(self) -> "Interval":
        """1/x, for an x that is known to be positive."""
        return _outward(1 / self.high, np.where(self.low > 0, 1 / self.low, np.inf))

    def clip(self, low: Any, high: Any) -> "Interval":
        clipped = self if low is None else self.maximum(Interval.of(low))
        return clipped if high is None else -(-clipped).maximum(-Interval.of(high))

    def maximum(self, other: "Interval") -> "Interval":
        return Interval(np.maximum(self.low, other.low), np.maximum(self.high, other.high))

    def hull(self, other: "Interval") -> "Interval":
        return Interval(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def where(self, mask: Any, other: Any) -> "Interval":
        """This where the mask is set, else the other."""
        other = Interval.of(other)
        return Interval(np.where(mask, self.low, other.low), np.where(mask, self.high, other.high))

    def weighted(self, weight: np.ndarray) -> "Interval":
        """weight·x, where no weight means nothing, even of a value that overflowed."""
        return self if (weight == 1).all() else (self * weight).where(weight > 0, 0.0)

    def above(self, knot: Any) -> "Interval":
        """1 where x > knot, else 0."""
        knot = Interval.of(knot)
        return Interval((self.low > knot.high) * 1.0, 1.0 - (self.high <= knot.low))

    def below(self, knot: Any) -> "Interval":
        return (-self).above(-knot)

    def exp(self) -> "Interval":
        result = _outward(_exp(self.low), _exp(self.high), 16 * U)
        return Interval(np.where(self.low < -600, 0, result.low), np.where(self.high > 709, np.inf, result.high))

    def log(self) -> "Interval":
        """ln x, for an x that is known to be positive."""
        result = _outward(_log(self.low), _log(self.high), 32 * U)
        return Interval(np.where(self.low <= 0, -np.inf, result.low), result.high)

    def power(self, p: Any) -> "Interval":
        """x^p for p > 0 and an x that is known not to be negative."""
        x = self.clip(0, None)
        if p == 0.5:
            return _outward(np.sqrt(x.low), np.sqrt(x.high)).clip(0, None)
        if p in (1, 2, 3, 4):
            return x if p == 1 else (x.square() if p == 2 else x.power(p - 1) * x).clip(0, None)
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
        return math.inf if math.isnan(self.high) else float(self.high)

    @property
    def lower(self) -> float:
        return -(-self).upper


def difference_up(a: float, b: float) -> float:
    """a − b, rounded up."""
    if a == b and math.isfinite(a):
        return 0.0
    return (Interval.of(float(a)) - float(b)).upper


def _exp(x: Any) -> np.ndarray:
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


def _log(x: Any) -> np.ndarray:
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


def _sum_up(values: Any) -> float:
    """An upper bound on a sum. Each pass adds in groups of 8, and loses at most 7u of the sum of sizes."""
    values, passes, leftovers = np.ravel(values), 0, []
    size = float(np.abs(values).sum())
    if not size < 1e300:
        return math.nan
    while len(values) > 64:
        whole = len(values) // 8 * 8
        leftovers += values[whole:].tolist()
        values, passes = values[:whole].reshape(8, -1).sum(0), passes + 1
    return math.nextafter(math.fsum([*values.tolist(), *leftovers, 7.1 * U * passes * size]), math.inf)


def product_error(length: int) -> float:
    """More than the relative error of a sum of so many products; see :class:`IntervalMatrix`."""
    return 1.01 * (length + 4) * U


class IntervalMatrix:
    """A float matrix, dense or sparse, or a stack of them, whose products with intervals are enclosed.

    A sum of n products, in any order and with or without fused operations, is off by at most n·u/(1 − n·u)
    of the sum of their sizes.
    """

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    @cached_property
    def sizes(self) -> Any:
        return abs(self.matrix)

    @property
    def T(self) -> "IntervalMatrix":
        return IntervalMatrix(self.matrix.T)

    def __matmul__(self, vector: Any) -> Interval:
        centre, radius = Interval.of(vector).midpoint()
        length = self.matrix.shape[-1]
        if is_sparse(self.matrix) and self.matrix.format == "csr":
            length = int(np.diff(self.matrix.indptr).max(initial=0))
        relative = product_error(length)
        error = self.sizes @ (radius + relative * np.abs(centre) + TINY)
        error *= 1 + 2 * relative
        return Interval.around(self.matrix @ centre, error)
