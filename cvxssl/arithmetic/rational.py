"""Arrays of rationals over one denominator, which spares a greatest common divisor for each entry."""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from operator import lshift, or_
from typing import Any, NamedTuple, cast

import numpy as np
import scipy
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from cvxssl.arithmetic.interval import Index, Interval, Numbers
from cvxssl.utils.matrices import Matrix, dense, is_sparse

#: flint's ``fmpq`` and ``fmpz``, for which there are no type stubs.
Rational = Any
Integer = Any
ZERO = fmpq(0)
ONE = fmpq(1)


def rational(x: Numbers) -> Rational:
    """A float, an integer or a Fraction as flint's rational."""
    if isinstance(x, fmpq):
        return x
    if isinstance(x, float | Fraction):
        return fmpq(*x.as_integer_ratio())
    return fmpq(int(x))


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    """``Fraction`` takes any Rational as it is. Given two long integers, it would slowly seek a common factor."""

    numerator: int
    denominator: int


def fraction(x: Rational) -> Fraction:
    return Fraction(cast(numbers.Rational, _LowestTerms(int(x.p), int(x.q))))


def approximate(x: Rational) -> float:
    """The nearest float, or the largest one."""
    try:
        return int(x.p) / int(x.q)
    except OverflowError:
        return 1e308 if x > 0 else -1e308


def objects(values: Iterable[object], shape: int | tuple[int, ...] = -1) -> np.ndarray:
    """An array of Python objects, such as rationals."""
    return np.fromiter(values, dtype=object).reshape(shape)


def rational_zeros(shape: int | tuple[int, ...]) -> np.ndarray:
    return np.full(shape, ZERO, dtype=object)


class Exact:
    """numerators / denominator, with the methods of :class:`Interval` that rational atoms use."""

    __slots__ = ("denominator", "numerators")
    __array_ufunc__ = None

    def __init__(self, numerators: Numbers, denominator: Integer) -> None:
        self.numerators: Any = numerators
        self.denominator = denominator

    @classmethod
    def of(cls, x: "Exact | Numbers") -> "Exact":
        """From a number, or an array or list of floats or of rationals."""
        if isinstance(x, Exact):
            return x
        if isinstance(x, list):
            return cls._of_rationals(x, (len(x),))
        if not isinstance(x, np.ndarray):
            number = rational(x)
            return cls(np.array(number.p, dtype=object), number.q)
        if x.dtype == object:
            return cls._of_rationals(x.ravel(), x.shape)
        return cls._of_floats(x)

    @classmethod
    def _of_rationals(cls, numbers: Iterable[Numbers], shape: tuple[int, ...]) -> "Exact":
        entries = [number if isinstance(number, fmpq) else rational(number) for number in numbers]
        numerators, common = fmpq_mat(1, len(entries), entries).numer_denom()
        return cls(objects(numerators.entries(), shape), common)

    @classmethod
    def _of_floats(cls, x: np.ndarray) -> "Exact":
        """Each float is an odd number times 2^exponent, and the least exponent gives the denominator."""
        mantissas, exponents = np.frexp(x.ravel().astype(float))
        integers = np.ldexp(mantissas, 53).astype(np.int64)
        lowest_bits = (integers & -integers).astype(float)
        trailing_zeros = np.maximum(np.frexp(lowest_bits)[1] - 1, 0)
        odd_parts = integers >> trailing_zeros
        exponents = np.where(integers != 0, exponents - 53 + trailing_zeros, 0)
        least = min(int(exponents.min(initial=0)), 0)
        numerators = map(lshift, odd_parts.tolist(), (exponents - least).tolist())
        return cls(objects(map(fmpz, numerators), x.shape), fmpz(1) << -least)

    @classmethod
    def _aligned(cls, parts: Sequence["Exact | Numbers"]) -> tuple[list[np.ndarray], Integer]:
        """The numerators of all parts over their least common denominator, and that denominator."""
        arrays = [cls.of(part) for part in parts]
        common = reduce(fmpz.lcm, {array.denominator for array in arrays})
        return [_scaled(array.numerators, common // array.denominator) for array in arrays], common

    @classmethod
    def stack(cls, parts: Sequence["Exact | Numbers"]) -> "Exact":
        numerators, common = cls._aligned(parts)
        return cls(np.stack(numerators), common)

    @classmethod
    def concatenate(cls, parts: Sequence["Exact | Numbers"]) -> "Exact":
        numerators, common = cls._aligned(parts)
        return cls(np.hstack(numerators), common)

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, index: Index) -> "Exact":
        return Exact(np.asarray(self.numerators[index], dtype=object), self.denominator)

    def __neg__(self) -> "Exact":
        return Exact(_array(-self.numerators), self.denominator)

    def __abs__(self) -> "Exact":
        return Exact(_array(abs(self.numerators)), self.denominator)

    def __add__(self, other: "Exact | Numbers") -> "Exact":
        if _is_scalar(other) and not other:
            return self
        (a, b), common = self._aligned([self, other])
        return Exact(_array(a + b), common)

    __radd__ = __add__

    def __sub__(self, other: "Exact | Numbers") -> "Exact":
        return self + -other

    def __rsub__(self, other: "Exact | Numbers") -> "Exact":
        return -self + other

    def __mul__(self, other: "Exact | Numbers") -> "Exact":
        if _is_scalar(other):
            if other == 0:
                return Exact(np.full(self.numerators.shape, fmpz(0), dtype=object), fmpz(1))
            if other == 1:
                return self
        other = Exact.of(other)
        return Exact(_array(self.numerators * other.numerators), self.denominator * other.denominator)

    __rmul__ = __mul__

    def square(self) -> "Exact":
        return self * self

    def clip(self, low: Numbers | None, high: Numbers | None) -> "Exact":
        clipped = self
        if low is not None:
            clipped = clipped.maximum(low)
        if high is not None:
            clipped = -(-clipped).maximum(-high)
        return clipped

    def maximum(self, other: "Exact | Numbers") -> "Exact":
        (a, b), common = self._aligned([self, other])
        return Exact(_array(np.maximum(a, b)), common)

    def where(self, mask: np.ndarray | bool, other: "Exact | Numbers") -> "Exact":
        (a, b), common = self._aligned([self, other])
        return Exact(np.where(mask, a, b), common)

    def weighted(self, weight: np.ndarray) -> "Exact":
        if (weight == 1).all():
            return self
        return self * weight

    def above(self, knot: Numbers) -> "Exact":
        return Exact.of((self - knot).sign() > 0)

    def below(self, knot: Numbers) -> "Exact":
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

    def item(self, *index: int) -> Rational:
        return fmpq(self.numerators[index], self.denominator)

    def rationals(self) -> np.ndarray:
        return objects((fmpq(top, self.denominator) for top in self.numerators.ravel()), self.numerators.shape)

    def fractions(self) -> np.ndarray:
        """As Python's own ``Fraction``s."""
        return objects(map(fraction, self.rationals().ravel()), self.numerators.shape)

    def floats(self) -> np.ndarray:
        """The nearest floats."""
        denominator = int(self.denominator)
        largest = denominator << 1000
        numerators = (max(min(int(numerator), largest), -largest) for numerator in self.numerators.ravel())
        return np.array([numerator / denominator for numerator in numerators]).reshape(self.numerators.shape)

    def interval(self) -> Interval:
        enclosure = Interval.of_rationals(list(self.rationals().ravel()))
        return enclosure if self.numerators.ndim else enclosure[0]


def least_positive_ratio(distance: Exact, rate: Exact, among: np.ndarray | bool = True) -> list[Rational]:
    """The least positive distance / rate among the marked entries, as a list of one, or of none."""
    is_ahead = (distance.sign() * rate.sign() > 0) & among
    if not is_ahead.any():
        return []
    distances = abs(distance.numerators[is_ahead])
    rates = abs(rate.numerators[is_ahead])
    best = 0
    for j in range(1, len(rates)):
        if distances[j] * rates[best] < distances[best] * rates[j]:
            best = j
    return [fmpq(distances[best] * rate.denominator, rates[best] * distance.denominator)]


def _is_scalar(x: Exact | Numbers) -> bool:
    return not isinstance(x, Exact | np.ndarray)


def _array(x: object) -> np.ndarray:
    """NumPy turns the result of an operation on an array without dimensions into a plain object."""
    return np.asarray(x, dtype=object)


def _scaled(numerators: np.ndarray, factor: Integer) -> np.ndarray:
    if factor == 1:
        return numerators
    return _array(numerators * _array(factor))


def reciprocals(values: Exact) -> Exact:
    """1/x for each entry of a vector."""
    return Exact.of(objects(1 / value for value in values.rationals()))


class ExactMatrix:
    """A matrix of floats or rationals, whose products with exact vectors flint computes."""

    def __init__(self, entries: Exact | Matrix) -> None:
        self.entries = Exact.of(dense(entries))

    @cached_property
    def _integers(self) -> fmpz_mat:
        return fmpz_mat(*self.entries.numerators.shape, self.entries.numerators.ravel().tolist())

    @cached_property
    def T(self) -> "ExactMatrix":
        return ExactMatrix(Exact(self.entries.numerators.T, self.entries.denominator))

    def __matmul__(self, other: "Exact | Numbers") -> Exact:
        other = Exact.of(other)
        shape = other.numerators.shape
        right = fmpz_mat(shape[0], math.prod(shape[1:]), other.numerators.ravel().tolist())
        product = objects((self._integers * right).entries(), (len(self.entries), *shape[1:]))
        return Exact(product, self.entries.denominator * other.denominator)


class ExactSparse:
    """A sparse matrix of floats, for products with exact vectors."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = scipy.sparse.coo_array(matrix)
        self.values = Exact.of(self.matrix.data)

    def __matmul__(self, vector: Exact | Numbers) -> Exact:
        products = self.values * Exact.of(vector)[self.matrix.col]
        sums = np.full(self.matrix.shape[0], fmpz(0), dtype=object)
        np.add.at(sums, self.matrix.row, products.numerators)
        return Exact(sums, products.denominator)


def _slices(values: np.ndarray, bits: int) -> Iterator[tuple[np.ndarray, int]]:
    """Whole numbers of at most so many bits, each with an exponent, that add up to the floats exactly."""
    rest = values
    while True:
        size = max(rest.max(initial=0), -rest.min(initial=0))
        if not size:
            return
        exponent = max(int(np.frexp(size)[1]) - bits, -1074)
        whole = np.rint(_times_power_of_two(rest, -exponent))
        rest = rest - _times_power_of_two(whole, exponent)
        yield whole, exponent


def _times_power_of_two(values: np.ndarray, exponent: int) -> np.ndarray:
    if abs(exponent) < 1000:  # The power is a float then, and multiplying is faster.
        return values * 2.0**exponent
    return np.ldexp(values, exponent)


def _sum_of_slices(slices: list[tuple[np.ndarray, int]], shape: tuple[int, ...]) -> Exact:
    """Σ whole·2^exponent, for arrays of whole numbers in floats."""
    least = min([0, *(exponent for _, exponent in slices)])
    total = np.zeros(shape, dtype=object)
    for whole, exponent in slices:
        total += whole.astype(np.int64).astype(object) << (exponent - least)
    # The last slices have unused bits, which every later product would have to carry.
    used_bits = reduce(or_, total.flat, 1 << -least)
    n_unused = (used_bits & -used_bits).bit_length() - 1
    return Exact(objects(map(fmpz, (total >> n_unused).flat), shape), fmpz(1) << (-least - n_unused))


def exact_sums(A: np.ndarray) -> Exact:
    """The sum of each row, as a column, without rounding."""
    bits = 53 - A.shape[1].bit_length()
    sums = [(whole.sum(1, keepdims=True), exponent) for whole, exponent in _slices(A, bits)]
    return _sum_of_slices(sums, (len(A), 1))


def exact_product(A: Matrix, B: np.ndarray) -> Exact:
    """A @ B for large float arrays, without rounding: both are cut into slices whose float products are exact."""
    bits = (53 - int(A.shape[1]).bit_length()) // 2
    right_slices = list(_slices(B, bits))
    shape = (A.shape[0], *B.shape[1:])
    parts = [Exact.of(np.zeros(shape))]
    for left, left_exponent in _matrix_slices(A, bits):
        products = [(left @ right, left_exponent + right_exponent) for right, right_exponent in right_slices]
        parts.append(_sum_of_slices(products, shape))
    return sum(parts[1:], parts[0])


def _matrix_slices(A: Matrix, bits: int) -> Iterator[tuple[Matrix, int]]:
    if not is_sparse(A):
        yield from _slices(A, bits)
        return
    for entries, exponent in _slices(A.data, bits):
        yield type(A)((entries, A.indices, A.indptr), shape=A.shape), exponent
