"""Sparse matrices of fractions, applied exactly to fractions and outward to intervals."""

from __future__ import annotations

from decimal import Decimal, localcontext
from functools import cached_property
from itertools import chain
from operator import mul

from ..arithmetic import Q, Vector, integers
from ..limits import spend, spend_on_products
from .intervals import DOWN, Interval


def length(values: Vector) -> int:
    """A bound on the bits of the numerators over a common denominator, and of that denominator."""
    denominators = {x.d for x in values}
    odd_parts = {d >> ((d & -d).bit_length() - 1) for d in denominators}
    common = max(map(int.bit_length, denominators), default=0) + sum(map(int.bit_length, odd_parts))
    return common + max((x.n.bit_length() for x in values), default=0)


def over_one_denominator(rows: list[Vector]) -> tuple[list[list[int]], int]:
    """As ``integers``, but the memory is paid for first: one long denominator lengthens every entry."""
    flat = list(chain.from_iterable(rows))
    denominators = {x.d for x in flat}
    common = integers([[Q(0, d)] for d in denominators])[1]
    spend(len(flat) * (100 + common.bit_length()))
    return integers(rows)


class Matrix:
    """Each row is its columns and their numerators. A column that is listed twice counts twice."""

    def __init__(self, columns: list[list[int]], numerators: list[list[int]], denominator: int, width: int) -> None:
        self.columns, self.numerators, self.denominator, self.width = columns, numerators, denominator, width
        self.count = sum(map(len, columns))
        self.bits = max(map(int.bit_length, chain([denominator], *numerators)))

    @classmethod
    def dense(cls, rows: list[Vector], width: int) -> Matrix:
        return cls([list(range(width))] * len(rows), *over_one_denominator(rows), width)

    @cached_property
    def transposed(self) -> Matrix:
        columns: list[list[int]] = [[] for _ in range(self.width)]
        numerators: list[list[int]] = [[] for _ in range(self.width)]
        for i, row in enumerate(zip(self.columns, self.numerators, strict=True)):
            for j, a in zip(*row, strict=True):
                columns[j].append(i)
                numerators[j].append(a)
        return Matrix(columns, numerators, self.denominator, len(self.columns))

    def exactly_times(self, u: Vector) -> Vector:
        (numerators,), d = integers([u])
        spend_on_products(self.count + 1, self.bits, max(map(int.bit_length, [d, *numerators])))
        d *= self.denominator
        rows = zip(self.columns, self.numerators, strict=True)
        return [Q(sum(map(mul, row, map(numerators.__getitem__, columns))), d) for columns, row in rows]

    @cached_property
    def decimals(self) -> tuple[list[tuple[list[Decimal], list[int]]], Decimal]:
        """Each row as exact magnitudes, and the places in ``ends`` that give its least value."""
        spend((self.count + 1) * (100 + self.bits**2 / 2000))
        rows = [
            ([Decimal(abs(a)) for a in row], [2 * j + (a < 0) for j, a in zip(columns, row, strict=True)])
            for columns, row in zip(self.columns, self.numerators, strict=True)
        ]
        return rows, Decimal(self.denominator)

    def times(self, u: list[Interval]) -> list[Interval]:
        """Lower bounds of A·u and of A·(−u), so that everything rounds down."""
        spend((self.count + 4 * len(self.columns)) * (20 + self.bits / 30))
        rows, d = self.decimals
        ends = [end for low, high in u for end in (low, high.copy_negate())].__getitem__
        opposite = [end for low, high in u for end in (high.copy_negate(), low)].__getitem__
        with localcontext(DOWN):
            return [
                (
                    sum(map(mul, row, map(ends, places))) / d,
                    (sum(map(mul, row, map(opposite, places))) / d).copy_negate(),
                )
                for row, places in rows
            ]
