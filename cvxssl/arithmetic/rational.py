"""Arrays of rationals over one denominator, which spares a greatest common divisor for each entry."""

import numbers
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, NamedTuple, cast

import numpy as np
import scipy
from flint import fmpq, fmpz, fmpz_mat

from cvxssl.arithmetic.interval import Interval
from cvxssl.utils.matrices import dense, is_sparse

#: One of flint's ``fmpq``, for which there are no type stubs.
Rational = Any
ZERO, ONE = fmpq(0), fmpq(1)


def rational(x: Any) -> Any:
    """A float, an integer or a Fraction as flint's rational."""
    if isinstance(x, fmpq):
        return x
    return fmpq(*x.as_integer_ratio()) if isinstance(x, float | Fraction) else fmpq(int(x))


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    """``Fraction`` takes any Rational as it is. Given two long integers, it would slowly seek a common factor."""

    numerator: int
    denominator: int


def fraction(x: Any) -> Fraction:
    return Fraction(cast(numbers.Rational, _LowestTerms(int(x.p), int(x.q))))


def approximate(x: Any) -> float:
    """The nearest float, or the largest one."""
    try:
        return int(x.p) / int(x.q)
    except OverflowError:
        return 1e308 if x > 0 else -1e308


def objects(values: Any, shape: Any = -1) -> np.ndarray:
    return np.fromiter(values, dtype=object).reshape(shape)


class Exact:
    """numerators / denominator, with the methods of :class:`Interval` that rational atoms use."""

    __slots__ = ("denominator", "numerators")
    __array_ufunc__ = None

    def __init__(self, numerators: Any, denominator: Any) -> None:
        self.numerators, self.denominator = numerators, denominator

    @classmethod
    def of(cls, x: Any) -> "Exact":
        """From a number, or an array or list of floats or of rationals."""
        if isinstance(x, Exact):
            return x
        if not isinstance(x, np.ndarray | list):
            x = rational(x)
            return cls(np.array(x.p, dtype=object), x.q)
        if isinstance(x, list) or x.dtype == object:
            entries = [rational(entry) for entry in (x if isinstance(x, list) else x.ravel())]
            common = reduce(fmpz.lcm, {entry.q for entry in entries}, fmpz(1))
            shape = len(x) if isinstance(x, list) else x.shape
            return cls(objects((entry.p * (common // entry.q) for entry in entries), shape), common)
        mantissas, exponents = np.frexp(x.ravel().astype(float))
        integers = np.ldexp(mantissas, 53).astype(np.int64)
        unused = np.maximum(np.frexp((integers & -integers).astype(float))[1] - 1, 0)
        exponents = np.where(integers != 0, exponents - 53 + unused, 0)
        least = min(int(exponents.min(initial=0)), 0)
        pairs = zip((integers >> unused).tolist(), (exponents - least).tolist(), strict=True)
        return cls(objects((fmpz(m << e) for m, e in pairs), x.shape), fmpz(1) << -least)

    @classmethod
    def _aligned(cls, parts: Sequence[Any]) -> tuple[list[Any], Any]:
        parts = [cls.of(part) for part in parts]
        common = reduce(fmpz.lcm, {part.denominator for part in parts})
        return [_scaled(part.numerators, common // part.denominator) for part in parts], common

    @classmethod
    def stack(cls, parts: Sequence[Any]) -> "Exact":
        numerators, common = cls._aligned(parts)
        return cls(np.stack(numerators), common)

    @classmethod
    def concatenate(cls, parts: Sequence[Any]) -> "Exact":
        numerators, common = cls._aligned(parts)
        return cls(np.hstack(numerators), common)

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, index: Any) -> "Exact":
        return Exact(np.asarray(self.numerators[index], dtype=object), self.denominator)

    def __neg__(self) -> "Exact":
        return Exact(_array(-self.numerators), self.denominator)

    def __abs__(self) -> "Exact":
        return Exact(_array(abs(self.numerators)), self.denominator)

    def __add__(self, other: Any) -> "Exact":
        if not isinstance(other, Exact | np.ndarray) and not other:
            return self
        (a, b), common = self._aligned([self, other])
        return Exact(_array(a + b), common)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Exact":
        return self + -other

    def __rsub__(self, other: Any) -> "Exact":
        return -self + other

    def __mul__(self, other: Any) -> "Exact":
        if not isinstance(other, Exact | np.ndarray) and other in (0, 1):
            return self if other else Exact(np.full(self.numerators.shape, fmpz(0), dtype=object), fmpz(1))
        other = Exact.of(other)
        return Exact(_array(self.numerators * other.numerators), self.denominator * other.denominator)

    __rmul__ = __mul__

    def square(self) -> "Exact":
        return self * self

    def clip(self, low: Any, high: Any) -> "Exact":
        clipped = self if low is None else self.maximum(low)
        return clipped if high is None else -(-clipped).maximum(-high)

    def maximum(self, other: Any) -> "Exact":
        (a, b), common = self._aligned([self, other])
        return Exact(_array(np.maximum(a, b)), common)

    def where(self, mask: Any, other: Any) -> "Exact":
        (a, b), common = self._aligned([self, other])
        return Exact(np.where(mask, a, b), common)

    def weighted(self, weight: np.ndarray) -> "Exact":
        return self if (weight == 1).all() else self * weight

    def above(self, knot: Any) -> "Exact":
        return Exact.of((self - knot).sign() > 0)

    def below(self, knot: Any) -> "Exact":
        return Exact.of((self - knot).sign() < 0)

    def sign(self) -> np.ndarray:
        return np.asarray(self.numerators > 0, dtype=int) - np.asarray(self.numerators < 0, dtype=int)

    def argmin(self) -> int:
        return int(self.numerators.argmin())

    def sum(self) -> "Exact":
        return Exact(_array(sum(self.numerators.ravel(), fmpz(0))), self.denominator)

    def reduced(self) -> "Exact":
        common = reduce(fmpz.gcd, self.numerators.ravel(), self.denominator)
        return Exact(self.numerators // _array(common), self.denominator // common)

    def item(self, *index: int) -> Any:
        return fmpq(self.numerators[index], self.denominator)

    def rationals(self) -> np.ndarray:
        return objects((fmpq(top, self.denominator) for top in self.numerators.ravel()), self.numerators.shape)

    def fractions(self) -> np.ndarray:
        """As Python's own ``Fraction``s."""
        return objects(map(fraction, self.rationals().ravel()), self.numerators.shape)

    def floats(self) -> np.ndarray:
        """The nearest floats."""
        bottom = int(self.denominator)
        largest = bottom << 1000
        tops = (max(min(int(top), largest), -largest) for top in self.numerators.ravel())
        return np.array([top / bottom for top in tops]).reshape(self.numerators.shape)

    def interval(self) -> Interval:
        enclosure = Interval.of_rationals(list(self.rationals().ravel()))
        return enclosure if self.numerators.ndim else enclosure[0]


def _array(x: Any) -> np.ndarray:
    return np.asarray(x, dtype=object)


def _scaled(numerators: np.ndarray, factor: Any) -> np.ndarray:
    return numerators if factor == 1 else _array(numerators * _array(factor))


class ExactMatrix:
    """A matrix of floats or rationals, whose products with exact vectors flint computes."""

    def __init__(self, entries: Any) -> None:
        self.entries = Exact.of(dense(entries))

    @cached_property
    def _integers(self) -> Any:
        return fmpz_mat(*self.entries.numerators.shape, self.entries.numerators.ravel().tolist())

    @cached_property
    def T(self) -> "ExactMatrix":
        return ExactMatrix(Exact(self.entries.numerators.T, self.entries.denominator))

    def __matmul__(self, other: Any) -> Exact:
        other = Exact.of(other)
        shape = other.numerators.shape
        right = fmpz_mat(shape[0], shape[1] if len(shape) > 1 else 1, other.numerators.ravel().tolist())
        product = objects((self._integers * right).entries(), (len(self.entries), *shape[1:]))
        return Exact(product, self.entries.denominator * other.denominator)


class ExactSparse:
    """A sparse matrix of floats, for products with exact vectors."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = scipy.sparse.coo_array(matrix)
        self.values = Exact.of(self.matrix.data)

    def __matmul__(self, vector: Any) -> Exact:
        products = self.values * Exact.of(vector)[self.matrix.col]
        sums = np.full(self.matrix.shape[0], fmpz(0), dtype=object)
        np.add.at(sums, self.matrix.row, products.numerators)
        return Exact(sums, products.denominator)


def _slices(values: np.ndarray, bits: int) -> Iterator[tuple[np.ndarray, int]]:
    """Whole numbers of at most so many bits, each with an exponent, that add up to the floats exactly."""
    rest = values
    while size := max(rest.max(initial=0), -rest.min(initial=0)):
        exponent = max(int(np.frexp(size)[1]) - bits, -1074)
        moderate = abs(exponent) < 1000
        whole = np.rint(rest * 2.0**-exponent if moderate else np.ldexp(rest, -exponent))
        rest = rest - (whole * 2.0**exponent if moderate else np.ldexp(whole, exponent))
        yield whole, exponent


def exact_sums(A: np.ndarray) -> Exact:
    """The sum of each row, as a column, without rounding."""
    total = Exact.of(np.zeros((len(A), 1)))
    for whole, exponent in _slices(A, 53 - A.shape[1].bit_length()):
        total = total + Exact.of(whole.sum(1, keepdims=True)) * fmpq(2) ** exponent
    return total


def exact_product(A: Any, B: np.ndarray) -> Exact:
    """A @ B for large float arrays, without rounding: both are cut into slices whose float products are exact."""
    bits = (53 - int(A.shape[1]).bit_length()) // 2
    right, total = list(_slices(B, bits)), Exact.of(np.zeros((A.shape[0], *B.shape[1:])))
    for left, first in _slices(A.data if is_sparse(A) else A, bits):
        if is_sparse(A):
            left = type(A)((left, A.indices, A.indptr), shape=A.shape)
        for part, second in right:
            total = total + Exact.of(left @ part) * fmpq(2) ** (first + second)
    return total
