"""The atoms of a matrix A, whose n² entries end the group. They read S = (A + Aᵀ)/2, which must be positive definite.

Elimination gives a unit lower triangular T with T·S·Tᵀ = diag(pivots). S is positive definite if the pivots are
positive. Then det S is their product, and S⁻¹ = Tᵀ·diag(1/pivots)·T.
"""

import math
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from ...limits import Invalid, require, spend
from ..dcp import CONCAVE, CONVEX, NONNEG, DCPAttributes
from ..intervals import HALF, TWO, Interval, add, div, is_positive, ln, mul, neg, square, sub, total, unit
from .base import Atom, Group

Table = list[Group]


class Factors(NamedTuple):
    pivots: Group
    triangle: Table  # T

    def solve(self, x: Group) -> Group:
        """S⁻¹·x."""
        scaled = list(map(div, times(self.triangle, x), self.pivots))
        transposed = [list(column) for column in zip(*self.triangle, strict=True)]
        return times(transposed, scaled)


class DefiniteAtom(Atom):
    """The group is ``n_vectors`` vectors of length n, and then A."""

    is_restricted = True
    n_vectors: ClassVar[int]

    def __init__(self, parameter: Any, width: int) -> None:
        super().__init__(parameter, width)
        self.n = math.isqrt(width)
        require(self.n * (self.n + self.n_vectors) == width, "the width of an atom of a matrix is wrong")

    def is_in_domain(self, u: Group) -> bool:
        return self.try_factors(u) is not None

    def try_factors(self, u: Group) -> Factors | None:
        spend(1000 * self.n**3)  # here, so that the cache does not change the count
        entries = u[self.n_vectors * self.n :]
        return factorise(tuple(entries), self.n)

    def factors(self, u: Group) -> Factors:
        factors = self.try_factors(u)
        if factors is None:
            raise Invalid("a matrix is not proved positive definite")
        return factors


class LogDet(DefiniteAtom):
    """log_det: ln det S."""

    curvature = CONCAVE
    least_width = 1
    n_vectors = 0

    def value(self, u: Group) -> Interval:
        return total(ln(pivot) for pivot in self.factors(u).pivots)

    def slopes(self, u: Group) -> Group:
        """S⁻¹."""
        factors = self.factors(u)
        result = []
        for i in range(self.n):
            result += factors.solve(unit(i, self.n))
        return result


class MatrixFrac(DefiniteAtom):
    """matrix_frac: xᵀS⁻¹x."""

    curvature = CONVEX
    least_width = 2
    n_vectors = 1

    def value(self, u: Group) -> Interval:
        """Σ_j z_j² / pivot_j, with z = T·x."""
        pivots, triangle = self.factors(u)
        z = times(triangle, u[: self.n])
        return total(div(square(entry), pivot) for entry, pivot in zip(z, pivots, strict=True))

    def slopes(self, u: Group) -> Group:
        """With y = S⁻¹x, they are 2y and −y·yᵀ."""
        y = self.factors(u).solve(u[: self.n])
        by_x = [mul(TWO, a) for a in y]
        by_matrix = [neg(mul(a, b)) for a in y for b in y]
        return by_x + by_matrix

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG


@lru_cache(maxsize=16)  # The domain, the value and the slopes of many groups ask about one matrix.
def factorise(entries: tuple[Interval, ...], n: int) -> Factors | None:
    """The factors of S, if it is proved positive definite.

    Elimination widens intervals quickly, unless the matrix is nearly diagonal. So a first pass on the midpoints finds
    a unit lower triangular G, and the second eliminates G·S·Gᵀ.
    """
    symmetric = [[mul(HALF, add(entries[i * n + j], entries[j * n + i])) for j in range(n)] for i in range(n)]
    midpoints = [[midpoint(x) for x in row] for row in symmetric]
    identity = [unit(i, n) for i in range(n)]
    first = eliminate(midpoints, identity)
    if first is None:
        return None
    guess = []
    for i, row in enumerate(first.triangle):
        below_diagonal = [midpoint(x) for x in row[:i]]
        guess.append(below_diagonal + identity[i][i:])
    nearly_diagonal = [times(guess, times(symmetric, row)) for row in guess]
    return eliminate(nearly_diagonal, guess)


def eliminate(matrix: Table, start: Table) -> Factors | None:
    """The pivots, and T·start; None unless each pivot is positive."""
    n = len(matrix)
    rows = [left + right for left, right in zip(matrix, start, strict=True)]
    for k, top in enumerate(rows):
        if not is_positive(top[k]):
            return None
        for row in rows[k + 1 :]:
            factor = div(row[k], top[k])
            for j in range(k + 1, len(row)):
                row[j] = sub(row[j], mul(factor, top[j]))
    pivots = [rows[k][k] for k in range(n)]
    return Factors(pivots, [row[n:] for row in rows])


def times(rows: Table, x: Group) -> Group:
    return [total(map(mul, row, x)) for row in rows]


def midpoint(x: Interval) -> Interval:
    """One number near the middle."""
    low, high = x
    middle, _ = mul(HALF, add((low, low), (high, high)))
    return middle, middle
