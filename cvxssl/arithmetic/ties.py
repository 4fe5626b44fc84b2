"""Where the ties of the active-set method lie along a line, and which of some guessed ties to hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.linear import independent_columns, pivoted
from cvxssl.arithmetic.rational import Exact, Rational, approximate, least_positive_ratio, objects, rational_zeros


class NotRational(Exception):
    """Two pieces of a max cross at an irrational point, or along a curve."""


class Tie(NamedTuple):
    """gradient·step = target holds it. The gradient lists its nonzero entries."""

    gradient: dict[int, Rational]
    target: Rational


def independent_system(ties: Sequence[Tie], size: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the targets of the first ties that span the others."""
    ties = [tie for tie in ties if any(tie.gradient.values())]
    matrix = rational_zeros((len(ties), size))
    for row, tie in zip(matrix, ties, strict=True):
        row[list(tie.gradient)] = list(tie.gradient.values())
    kept = independent_columns(matrix.T)
    return matrix[kept], objects(ties[j].target for j in kept)


def well_conditioned(ties: Sequence[Tie], slacks: Sequence[float], size: int) -> list[Tie]:
    """Ties that are independent by more than rounding. Those whose multipliers have much slack are the surest."""
    floats = np.zeros((len(ties), size))
    for row, tie in zip(floats, ties, strict=True):
        row[list(tie.gradient)] = [approximate(entry) for entry in tie.gradient.values()]
    floats /= np.maximum(np.abs(floats).max(0, initial=0), 1e-300)
    floats /= np.maximum(np.abs(floats).max(1, keepdims=True), 1e-300)
    order, rank = pivoted(floats.T * np.clip(slacks, 1e-3, None), 1e-11)
    return [ties[j] for j in order[:rank]]


def first_stop(stops: list[Rational], gap: Exact, linear: Exact, square: Exact) -> Rational | None:
    """The least of the stops, and of the lengths t > 0 at which some gap + linear·t + square·t² rises through 0."""
    is_curved = square.sign() != 0
    stops = stops + least_positive_ratio(-gap, linear, ~is_curved)
    stops += _curved_crossings(gap[is_curved], linear[is_curved], square[is_curved], min(stops, default=None))
    return min(stops, default=None)


def rational_root(square: Rational) -> Rational | None:
    """The square root, if it is rational."""
    root = fmpq(abs(square.p).isqrt(), square.q.isqrt())
    return root if root * root == square else None


def _curved_crossings(gap: Exact, linear: Exact, square: Exact, limit: Rational | None) -> list[Rational]:
    may_cross = (square.sign() < 0) & (linear.sign() > 0)
    if limit is None:
        may_cross |= square.sign() > 0
    else:
        may_cross |= (gap + (linear + square * limit) * limit).sign() > 0

    roots = []
    irrational = []
    for i in np.flatnonzero(may_cross).tolist():
        a = square.item(i)
        b = linear.item(i)
        c = gap.item(i)
        discriminant = b * b - 4 * a * c
        if discriminant > 0:
            root = rational_root(discriminant)
            if root is None:
                irrational.append((a, b, c))
            elif root != b:
                roots.append((root - b) / (2 * a))

    stop = min((each for each in [*roots, limit] if each is not None), default=None)
    for a, b, c in irrational:
        if stop is None:
            raise NotRational
        is_above_there = (a * stop + b) * stop + c > 0
        peaks_before = a < 0 and -b / (2 * a) < stop
        if is_above_there or peaks_before:
            raise NotRational
    return roots
