"""Sparse matrices of fractions, applied exactly to fractions and outward to intervals."""

from __future__ import annotations

from decimal import Decimal, localcontext
from functools import cached_property
from itertools import chain
from operator import mul
from typing import NamedTuple

from ..arithmetic import Q, Vector, integers, most_bits, odd_part
from ..limits import DIGIT_BITS, spend, spend_on_products
from .intervals import DOWN, NIL, Interval, enclose


def length(values: Vector) -> int:
    """A bound on the bits of the numerators over a common denominator, and of that denominator."""
    denominators = {x.d for x in values}
    odd_parts = {odd_part(d) for d in denominators}
    common_bits = most_bits([denominators]) + sum(map(int.bit_length, odd_parts))
    return common_bits + most_bits([(x.n for x in values)])


def over_one_denominator(rows: list[Vector]) -> tuple[list[list[int]], int]:
    """As ``integers``, but the memory is first counted as work: one long denominator lengthens every entry."""
    flat = list(chain.from_iterable(rows))
    denominators = {x.d for x in flat}
    _, common = integers([[Q(0, d)] for d in denominators])
    spend(len(flat) * (100 + common.bit_length()))
    return integers(rows)


class DecimalRow(NamedTuple):
    """A row a of numerators, with a·u = Σ_j |a_j|·(±u_j). The place of +u_j is 2j, and that of −u_j is 2j + 1."""

    magnitudes: list[Decimal]
    places: list[int]


class Matrix:
    """Each row is its columns and their numerators. A column that is listed twice counts twice."""

    def __init__(self, columns: list[list[int]], numerators: list[list[int]], denominator: int, width: int) -> None:
        self.columns = columns
        self.numerators = numerators
        self.denominator = denominator
        self.width = width
        self.enclosed_rows: dict[int, list[tuple[int, Interval]]] = {}
        self.decimal_rows: dict[int, DecimalRow] = {}
        self.count = sum(map(len, columns))
        self.bits = most_bits([[denominator], *numerators])

    @classmethod
    def dense(cls, rows: list[Vector], width: int) -> Matrix:
        numerators, denominator = over_one_denominator(rows)
        return cls([list(range(width))] * len(rows), numerators, denominator, width)

    @cached_property
    def transposed(self) -> Matrix:
        columns: list[list[int]] = [[] for _ in range(self.width)]
        numerators: list[list[int]] = [[] for _ in range(self.width)]
        for i, row in enumerate(self.numerators):
            for j, a in zip(self.columns[i], row, strict=True):
                columns[j].append(i)
                numerators[j].append(a)
        return Matrix(columns, numerators, self.denominator, len(self.columns))

    def enclosed_row(self, i: int) -> list[tuple[int, Interval]]:
        """Its columns, with their numbers."""
        if i not in self.enclosed_rows:
            spend(len(self.columns[i]) * (300 + self.bits**2 / 2000))
            numbers = [enclose(Q(a, self.denominator)) for a in self.numerators[i]]
            self.enclosed_rows[i] = list(zip(self.columns[i], numbers, strict=True))
        return self.enclosed_rows[i]

    def exactly_times(self, u: Vector) -> Vector:
        """A·u."""
        (numerators,), denominator = integers([u])
        spend_on_products(self.count + 1, self.bits, most_bits([[denominator], numerators]))
        denominator *= self.denominator
        result = []
        for columns, row in zip(self.columns, self.numerators, strict=True):
            entries = map(numerators.__getitem__, columns)
            result.append(Q(sum(map(mul, row, entries)), denominator))
        return result

    def decimal_row(self, i: int) -> DecimalRow:
        """The numerators of row i as decimals, with no rounding."""
        if i not in self.decimal_rows:
            row = self.numerators[i]
            spend(len(row) * (100 + self.bits**2 / 2000))
            magnitudes = list(map(Decimal, map(abs, row)))
            places = [2 * j + 1 if a < 0 else 2 * j for j, a in zip(self.columns[i], row, strict=True)]
            self.decimal_rows[i] = DecimalRow(magnitudes, places)
        return self.decimal_rows[i]

    @cached_property
    def decimal_denominator(self) -> Decimal:
        spend(100 + self.bits**2 / 2000)
        return Decimal(self.denominator)

    def transposed_times(self, v: list[Interval]) -> list[Interval]:
        """Aᵀ·v, as ``times``. It takes only the rows whose entry of v is not 0, which are few for a hinge."""
        spend((self.count + 4 * self.width) * (20 + self.bits / DIGIT_BITS))
        denominator = self.decimal_denominator
        least = [NIL] * (2 * self.width)  # of the sums and of their negatives, by place
        with localcontext(DOWN):
            for i, (low, high) in zip(range(len(self.columns)), v, strict=True):
                if not low and not high:
                    continue
                magnitudes, places = self.decimal_row(i)
                minus_high = high.copy_negate()
                for magnitude, place in zip(magnitudes, places, strict=True):
                    least[place] += magnitude * low
                    least[place ^ 1] += magnitude * minus_high
            least = [x / denominator for x in least]
        return [(low, minus_high.copy_negate()) for low, minus_high in zip(least[::2], least[1::2], strict=True)]

    def times(self, u: list[Interval]) -> list[Interval]:
        """A·u, from lower bounds on A·u and on A·(−u), so that everything rounds down."""
        spend((self.count + 4 * len(self.columns)) * (20 + self.bits / DIGIT_BITS))
        denominator = self.decimal_denominator
        # Lower bounds, by place, for u and for −u.
        of_u: list[Decimal] = []
        of_minus_u: list[Decimal] = []
        for low, high in u:
            minus_high = high.copy_negate()
            of_u += (low, minus_high)
            of_minus_u += (minus_high, low)
        result = []
        with localcontext(DOWN):
            for magnitudes, places in map(self.decimal_row, range(len(self.columns))):
                least = sum(map(mul, magnitudes, map(of_u.__getitem__, places))) / denominator
                minus_most = sum(map(mul, magnitudes, map(of_minus_u.__getitem__, places))) / denominator
                result.append((least, minus_most.copy_negate()))
        return result
