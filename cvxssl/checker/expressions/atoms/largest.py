"""The atoms that sum the largest entries of a vector u."""

from bisect import bisect_left, bisect_right
from decimal import Decimal
from functools import reduce
from typing import Any

from ... import arithmetic
from ...arithmetic import Q, Vector
from ...limits import require, spend
from ...reading import items
from ..dcp import CONVEX, NONPOS, RISING, SIGNS, DCPAttributes, of_sum
from ..intervals import NIL, ONE, UNIT, ZERO, Interval, absolute, larger, mul, smaller, sub, total
from .base import ON_A_KINK, Atom, Group, common_value, nonneg_if_any

ZERO_TO_ONE = (NIL, UNIT)


class SumLargest(Atom):
    """sum_largest: the sum of the ``count`` largest entries. It is the largest σ·u with 0 ≤ σ ≤ 1 and Σ σ = count."""

    curvature = CONVEX
    least_width = 1
    degree = 1

    def __init__(self, parameter: Any, width: int) -> None:
        require(type(parameter) is int and 1 <= parameter <= width, "a count of sum_largest is not from 1 to its width")
        self.count: int = parameter

    @classmethod
    def for_groups(cls, parameter: Any, width: int, count: int) -> list[Atom]:
        return [cls(listed, width) for listed in items(parameter, count, "the counts of sum_largest")]

    def value(self, u: Group) -> Interval:
        """It rises in every entry."""
        lows, highs = sorted_ends(u)
        return total(zip(lows[-self.count :], highs[-self.count :], strict=True))

    def slopes(self, u: Group) -> Group:
        """0 for an entry that cannot be among the largest, and 1 for one that must be."""
        lows, highs = sorted_ends(u)
        result = []
        for low, high in u:
            surely_larger = len(u) - bisect_right(lows, high)
            perhaps_as_large = len(u) - bisect_left(highs, low)  # with the entry itself
            if surely_larger >= self.count:
                result.append(ZERO)
            elif perhaps_as_large <= self.count:
                result.append(ONE)
            else:
                result.append(ZERO_TO_ONE)
        return result

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return of_sum(u) & SIGNS

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING] * len(u)

    def exact_value(self, u: Vector) -> Q:
        spend(200 * len(u) * len(u).bit_length())
        return arithmetic.total(sorted(u)[-self.count :])

    def exact_slopes(self, u: Vector) -> Vector:
        spend(200 * len(u) * len(u).bit_length())
        least = sorted(u)[-self.count]
        is_counted = [x >= least for x in u]
        require(sum(is_counted) == self.count, ON_A_KINK)
        return [Q(int(counts)) for counts in is_counted]

    def is_above(self, slopes: Vector, mass: Q) -> bool:
        is_in_range = all(arithmetic.ZERO <= slope <= mass for slope in slopes)
        return is_in_range and arithmetic.total(slopes) == Q(self.count) * mass

    def gap_of_difference(self, u: Group, slopes: Group, j: int, k: int, size: Interval) -> Interval:
        """σ can shift its margin from either entry to the other, so f(u) − σ·u ≥ margin·|u_j − u_k|."""
        margin = reduce(smaller, [slopes[j], slopes[k], sub(ONE, slopes[j]), sub(ONE, slopes[k])])
        return mul(margin, sub(size, absolute(sub(u[j], u[k]))))

    def change(self, shift: Vector) -> Q | None:
        common = common_value(shift)
        if common is None:
            return None
        return Q(self.count) * common


class Max(SumLargest):
    """max: max_j u_j."""

    def __init__(self, parameter: Any, width: int) -> None:
        require(parameter is None, "an atom that takes no parameter has one")
        self.count = 1

    @classmethod
    def for_groups(cls, parameter: Any, width: int, count: int) -> list[Atom]:
        return [cls(parameter, width)] * count

    def value(self, u: Group) -> Interval:
        return reduce(larger, u)

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        nonpos_if_all = of_sum(u) & NONPOS
        return nonneg_if_any(u) | nonpos_if_all

    def exact_value(self, u: Vector) -> Q:
        return max(u)


def sorted_ends(u: Group) -> tuple[list[Decimal], list[Decimal]]:
    """The lower ends and the upper ends, each in ascending order."""
    return sorted(low for low, _ in u), sorted(high for _, high in u)
