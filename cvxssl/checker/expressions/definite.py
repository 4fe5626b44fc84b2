"""The atoms of a matrix A, whose n² entries end the group. They read S = (A + A')/2, which must be positive definite.

Elimination gives a unit lower triangular T with T·S·T' = diag(pivots). S is positive definite if the pivots are
positive. Then det S is their product, and S⁻¹ = T'·diag(1/pivots)·T.
"""

from functools import lru_cache

from ..limits import Invalid, spend
from .formulas import Group
from .intervals import HALF, NIL, ONE, TWO, ZERO, Interval, absolute, add, div, ln, mul, neg, sub, total

Table = list[Group]


def times(rows: Table, x: Group) -> Group:
    return [total(map(mul, row, x)) for row in rows]


def transposed(rows: Table) -> Table:
    return [list(column) for column in zip(*rows, strict=True)]


def eliminate(rows: Table, start: Table) -> tuple[Group, Table] | None:
    """The pivots, and T·start."""
    rows = [row + more for row, more in zip(rows, start, strict=True)]
    for k, top in enumerate(rows):
        if top[k][0] <= NIL:
            return None
        for row in rows[k + 1 :]:
            factor = div(row[k], top[k])
            row[k + 1 :] = [sub(x, mul(factor, y)) for x, y in zip(row[k + 1 :], top[k + 1 :], strict=True)]
    return [row[k] for k, row in enumerate(rows)], [row[len(rows) :] for row in rows]


@lru_cache(maxsize=16)  # The domain, the value and the slopes of many groups ask about one matrix.
def factors_of(entries: tuple[Interval, ...], n: int) -> tuple[Group, Table] | None:
    """Elimination widens intervals quickly, unless the matrix is nearly diagonal. A first pass makes it so."""
    rows = [[mul(HALF, add(entries[i * n + j], entries[j * n + i])) for j in range(n)] for i in range(n)]
    identity = [[ONE if i == j else ZERO for j in range(n)] for i in range(n)]
    if (first := eliminate([[centre(x) for x in row] for row in rows], identity)) is None:
        return None
    guess = [[*map(centre, row[:i]), *identity[i][i:]] for i, row in enumerate(first[1])]
    return eliminate([times(guess, times(rows, row)) for row in guess], guess)


def centre(x: Interval) -> Interval:
    near = mul(HALF, add((x[0], x[0]), (x[1], x[1])))[0]
    return near, near


def try_factors(u: Group, n: int) -> tuple[Group, Table] | None:
    spend(1000 * n**3)  # here, so that the cache does not change the count
    return factors_of(tuple(u[-n * n :]), n)


def is_definite(u: Group, n: int) -> bool:
    return try_factors(u, n) is not None


def factors(u: Group, n: int) -> tuple[Group, Table]:
    if (found := try_factors(u, n)) is None:
        raise Invalid("a matrix is not proved positive definite")
    return found


def solve(pivots: Group, triangle: Table, x: Group) -> Group:
    return times(transposed(triangle), list(map(div, times(triangle, x), pivots)))


def log_det(u: Group, n: int) -> Interval:
    return total(map(ln, factors(u, n)[0]))


def log_det_slopes(u: Group, n: int) -> Group:
    """S⁻¹."""
    pivots, triangle = factors(u, n)
    return [x for i in range(n) for x in solve(pivots, triangle, [ONE if j == i else ZERO for j in range(n)])]


def matrix_frac(u: Group, n: int) -> Interval:
    """x'S⁻¹x."""
    pivots, triangle = factors(u, n)
    return total(div(mul(z, z), pivot) for z, pivot in zip(map(absolute, times(triangle, u[:n])), pivots, strict=True))


def matrix_frac_slopes(u: Group, n: int) -> Group:
    """With y = S⁻¹x, they are 2y and −yy'."""
    y = solve(*factors(u, n), u[:n])
    return [*(mul(TWO, a) for a in y), *(neg(mul(a, b)) for a in y for b in y)]
