"""Arrays of floats with one bound on the sum of their errors. It encloses a long sum at a fraction of the intervals'
cost, but one large entry widens the bound for all."""

from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import TINY, Interval, U, product_error


def _up(bound: Any) -> float:
    """Covers the roundings and underflows of the few operations that gave a bound. NaN and ∞ stay unknown."""
    return float(bound) * (1 + 16 * U) + TINY


class Bulk:
    """Σ|x − centre| ≤ error, and every |centre| ≤ size. It has the methods of :class:`Interval` that costs use."""

    __slots__ = ("centre", "error", "size")
    __array_ufunc__ = None

    def __init__(self, centre: np.ndarray, error: float, size: float | None = None) -> None:
        self.centre, self.error = centre, error
        self.size = float(max(centre.max(initial=0), -centre.min(initial=0))) if size is None else size

    def _like(self, other: Any) -> "Bulk":
        """An array, an interval or a number, with a single one counted once for each of these entries."""
        if isinstance(other, Bulk):
            return other
        other = Interval.of(other)
        if other.low is other.high:
            return Bulk(np.asarray(other.low), 0.0)
        centre, radius = other.midpoint()
        return Bulk(np.asarray(centre), _up(np.max(radius, initial=0) * len(self.centre)))

    @staticmethod
    def _rounded(centre: np.ndarray, error: float, size: float) -> "Bulk":
        return Bulk(centre, _up(error + len(centre) * U * size), _up(size))

    def __neg__(self) -> "Bulk":
        return Bulk(-self.centre, self.error, self.size)

    def __add__(self, other: Any) -> "Bulk":
        if not isinstance(other, Bulk | Interval | np.ndarray) and not other:
            return self
        other = self._like(other)
        return self._rounded(self.centre + other.centre, self.error + other.error, self.size + other.size)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Bulk":
        if not isinstance(other, Bulk | Interval | np.ndarray):
            return self + -other
        other = self._like(other)
        return self._rounded(self.centre - other.centre, self.error + other.error, self.size + other.size)

    def __mul__(self, other: Any) -> "Bulk":
        if not isinstance(other, Bulk | Interval | np.ndarray) and other in (0, 1):
            return self if other else Bulk(np.zeros(len(self.centre)), 0.0, 0.0)
        other = self._like(other)
        error = self.size * other.error + other.size * self.error + self.error * other.error
        return self._rounded(self.centre * other.centre, error, self.size * other.size)

    def square(self) -> "Bulk":
        return self * self

    def maximum(self, other: Any) -> "Bulk":
        other = self._like(other)
        return self._chosen(np.maximum(self.centre, other.centre), other)

    def where(self, mask: np.ndarray, other: Any) -> "Bulk":
        other = self._like(other)
        return self._chosen(np.where(mask, self.centre, other.centre), other)

    def _chosen(self, centre: np.ndarray, other: "Bulk") -> "Bulk":
        return Bulk(centre, _up(self.error + other.error), float(np.maximum(self.size, other.size)))

    def clip(self, low: Any, high: Any) -> "Bulk":
        clipped = self if low is None else self.maximum(low)
        return clipped if high is None else -(-clipped).maximum(-high)

    def sum(self) -> Interval:
        return Interval.of(self.centre).sum() + Interval(-self.error, self.error)


class BulkMatrix:
    """A dense float matrix. Its products are enclosed as those of :class:`IntervalMatrix` are, for all rows at once."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    @cached_property
    def _column_sizes(self) -> np.ndarray:
        """At least Σ|x| of each column, by Cauchy and Schwarz."""
        n_rows = len(self.matrix)
        squares = np.einsum("ij,ij->j", self.matrix, self.matrix) + TINY
        return np.sqrt(squares * n_rows) * (1 + product_error(n_rows))

    def __matmul__(self, vector: Interval) -> Bulk:
        centre, radius = vector.midpoint()
        relative = product_error(len(centre))
        error = self._column_sizes @ (radius + relative * np.abs(centre) + TINY)
        return Bulk(self.matrix @ centre, _up(error * (1 + 2 * relative)))
