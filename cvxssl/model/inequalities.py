"""What the rows of Gq ≤ h mean for hard labelings, in which each q_ik is 0 or 1."""

import math
from fractions import Fraction

import numpy as np
import scipy

from cvxssl.model.labelings import Polytope
from cvxssl.utils.matrices import Matrix

#: A coefficient with at most so many bits was typed or counted, and not rounded.
_SHORT_BITS = 26
#: The relative error of a coefficient that CVXPY computed in floats.
_ROUNDING = 2.0**-50
#: Sums on a grid that is this many times coarser than their error cannot be mistaken for one another.
_CLEARLY = 4
#: A coefficient that was meant is a multiple of the least one, over this.
_MEANT_DENOMINATOR = 1024
#: In a row whose size exceeds its least coefficient by this factor, rounding could hide which multiple was meant.
_LARGEST_MEANT = 2.0**30
#: A bound this near below a value that a labeling reaches may have been meant to admit it, as 0.29 * 100 admits 29.
_NEARLY = Fraction(1, 10**9)
#: The most pairs of rows, counted once for each entry of q that they share, that are compared.
_MOST_OVERLAPS = 10**8


def _are_short(values: np.ndarray) -> bool:
    mantissas, _ = np.frexp(values)
    return not (mantissas * 2.0**_SHORT_BITS % 1).any()


def as_meant(values: np.ndarray, bound: float, size: float) -> tuple[np.ndarray, float]:
    """An inequality that admits every labeling that was meant, though its numbers were computed in floats.

    Coefficients that are a multiple of short numbers, to rounding, become those: mean(q) ≤ 0.3 over 10 rows is
    sum(q) ≤ 3. Any other inequality is widened by its rounding. That is in proportion to ``size``, the sum of the
    absolute values of the terms that the numbers came from, which may be far larger than they are.
    """
    row = np.append(values, bound)
    size = max(size, np.abs(row).sum())
    error = _ROUNDING * size
    if not len(values):
        if abs(bound) <= error:
            return values, 0.0
        return values, bound
    if _are_short(row) and _are_multiples(row, _CLEARLY * error):
        return values, bound

    least = np.abs(values).min()
    scaled = row / least
    short = np.rint(scaled * _MEANT_DENOMINATOR) / _MEANT_DENOMINATOR
    sizes = np.abs(scaled)
    sizes[-1] = size / least  # The bound may carry the rounding of the whole row.
    is_short = np.abs(short - scaled) <= _ROUNDING * sizes
    if not (sizes[-1] < _LARGEST_MEANT and is_short[:-1].all()):
        return values, bound + error
    if is_short[-1]:
        return short[:-1], short[-1]
    return short[:-1], scaled[-1] + 2 * _ROUNDING * sizes[-1]


def _are_multiples(values: np.ndarray, step: float) -> bool:
    """Of some power of two above ``step``."""
    _, exponent = np.frexp(step)
    return not np.fmod(values, np.ldexp(1.0, exponent)).any()


def rounded_inward(cells: np.ndarray, values: np.ndarray, bound: float, n_classes: int) -> float:
    """A bound on Σ values·q.ravel()[cells] that admits the same hard labelings, and fewer soft ones.

    Under a hard labeling the sum is Σ_i g_i0 plus a whole multiple of the greatest common divisor of all g_ik − g_i0.
    The bound falls to the nearest such number: q_0 + q_1 ≤ 1.5 becomes q_0 + q_1 ≤ 1.
    """
    start, step = _hard_sums(cells, values, n_classes)
    if not step:
        return bound
    lowered = start + step * math.floor((Fraction(bound) - start) / step)
    is_nearly_next = lowered + step - Fraction(bound) <= _NEARLY * max(step, abs(lowered))
    is_float = abs(lowered) < 2**1023 and float(lowered) == lowered
    if is_nearly_next or not is_float:
        return bound
    return float(lowered)


def _hard_sums(cells: np.ndarray, values: np.ndarray, n_classes: int) -> tuple[Fraction, Fraction]:
    """(start, step): each hard labeling gives the sum start + m·step for a whole m. The step is 0 if none is known."""
    unknown = Fraction(0), Fraction(0)
    if not len(values) or not _are_short(values):
        return unknown
    _, exponent = np.frexp(np.abs(values).max())
    unit = Fraction(2) ** (int(exponent) - _SHORT_BITS)
    if float(unit) == 0:
        return unknown
    multiples = values / float(unit)
    if (multiples % 1).any():
        return unknown
    rows, places = np.unique(cells // n_classes, return_inverse=True)
    g = np.zeros((len(rows), n_classes), dtype=np.int64)
    g[places, cells % n_classes] = multiples
    start = unit * int(g[:, 0].sum())
    step = unit * int(np.gcd.reduce(g - g[:, :1], axis=None))
    return start, step


def has_hard_corners(knowledge: Polytope) -> bool:
    """Whether every soft labeling that meets the knowledge is known to be a mixture of hard ones that do.

    That holds if each inequality counts a set of q's entries, and any two of those sets are disjoint or nested. The
    rows of q are a second such family, and two make a totally unimodular matrix (Edmonds, 1970).
    """
    G = knowledge.G
    nonempty = np.flatnonzero(np.diff(G.indptr))
    if not len(nonempty):
        return True
    least = np.minimum.reduceat(G.data, G.indptr[nonempty])
    largest = np.maximum.reduceat(G.data, G.indptr[nonempty])
    bounds = knowledge.h[nonempty]
    are_counts = (least == largest).all() and least.all()
    if not are_counts or np.fmod(bounds, least).any():
        return False
    only_forbids = (least > 0) & (bounds == 0)  # It sets entries to 0, which keeps the other corners.
    return _are_nested_or_disjoint(G[nonempty[~only_forbids]] != 0)


def _are_nested_or_disjoint(sets: Matrix) -> bool:
    sets = scipy.sparse.csr_array(sets, dtype=float)
    if (sets.sum(0) ** 2).sum() > _MOST_OVERLAPS:
        return False
    sizes = sets.sum(1)
    shared = (sets @ sets.T).tocoo()
    return bool((shared.data == np.minimum(sizes[shared.row], sizes[shared.col])).all())
