"""Knowledge about two classes as one count, low ≤ Σ q_i ≤ high, where that admits the very same q."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cvxssl.model.facts import Fact, Inequality


class _HalfSpace(NamedTuple):
    """Σ slopes·q ≤ bound, for the responsibilities q of the second class. Only the slopes other than 0 are listed."""

    slopes: list[Fraction]
    bound: Fraction


def as_one_count(facts: Iterable[Fact], n_rows: int) -> tuple[int, int] | None:
    """The whole numbers (low, high), or None if the knowledge says more than a count can. It is exact."""
    low = Fraction(0)
    high = Fraction(n_rows)
    others = []
    for fact in facts:
        for inequality in fact.inequalities:
            half_space = _in_second_class(inequality)
            slopes = half_space.slopes
            if len(slopes) < n_rows or len(set(slopes)) != 1:
                others.append(half_space)
            elif slopes[0] > 0:
                high = min(high, half_space.bound / slopes[0])
            else:
                low = max(low, half_space.bound / slopes[0])
    if low.denominator != 1 or high.denominator != 1:
        return None
    if not all(_is_implied(other, int(low), int(high), n_rows) for other in others):
        return None
    return int(low), int(high)


def _in_second_class(inequality: Inequality) -> _HalfSpace:
    """Substitute q_i0 = 1 − q_i1."""
    values = np.broadcast_to(inequality.values, len(inequality.cells)).astype(float)
    slopes: dict[int, Fraction] = defaultdict(Fraction)
    bound = Fraction(float(inequality.bound))
    for cell, value in zip(inequality.cells.tolist(), map(Fraction, values), strict=True):
        row, is_second = divmod(cell, 2)
        if is_second:
            slopes[row] += value
        else:
            slopes[row] -= value
            bound -= value
    return _HalfSpace([slope for slope in slopes.values() if slope], bound)


def _is_implied(half_space: _HalfSpace, low: int, high: int, n_rows: int) -> bool:
    """Under the count, Σ slopes·q is largest with q = 1 on the positive slopes, or on as many as the count allows."""
    zeros = [Fraction(0)] * (n_rows - len(half_space.slopes))
    descending = sorted(half_space.slopes + zeros, reverse=True)
    n_positive = sum(slope > 0 for slope in half_space.slopes)
    n_taken = min(max(n_positive, low), high)
    return sum(descending[:n_taken]) <= half_space.bound
