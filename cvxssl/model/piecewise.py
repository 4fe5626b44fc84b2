"""The piecewise linear-quadratic (PLQ) atom, whose table gives values, slopes and conjugates exactly."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from cvxssl.model.atoms import Atom, Expansion, Expression, Rigorous

Piece = tuple[Fraction, Fraction, Fraction]


class Segment(NamedTuple):
    """slope·e + square·e², with e = clip(z, low, high) − anchor. An end that is None is unbounded."""

    low: Fraction | None
    high: Fraction | None
    anchor: Fraction
    slope: Fraction
    square: Fraction


def piece_value(piece: Piece, z: Fraction) -> Fraction:
    return (piece[0] * z + piece[1]) * z + piece[2]


def piece_slope(piece: Piece, z: Fraction) -> Fraction:
    return 2 * piece[0] * z + piece[1]


def _float(end: Fraction | None) -> float | None:
    return None if end is None else float(end)


class Piecewise(Atom):
    """a·z² + b·z + c on each piece, for a table that is continuous, convex and bounded below.

    It is evaluated as its minimum plus one segment for each piece, anchored at the piece's point nearest the
    minimiser. No segment is negative, so nothing cancels however large z is, and no branch depends on z.
    """

    is_rational = True
    has_minimum = True

    def __init__(self, knots: Sequence[Any], pieces: Sequence[Sequence[Any]], cvxpy_form: Callable | None = None):
        self.knots = tuple(map(Fraction, knots))
        self.pieces: tuple[Piece, ...] = tuple((Fraction(a), Fraction(b), Fraction(c)) for a, b, c in pieces)
        self._cvxpy_form = cvxpy_form
        self.ends = list(zip((None, *self.knots), (*self.knots, None), strict=True))
        jumps = [piece_slope(self.pieces[j + 1], k) - piece_slope(self.pieces[j], k) for j, k in enumerate(self.knots)]
        self.kinks = tuple((knot, jump) for knot, jump in zip(self.knots, jumps, strict=True) if jump)
        first, last = self.pieces[0], self.pieces[-1]
        self.slope_range = (None if first[0] else first[1], None if last[0] else last[1])
        self.mirror_slope = None if self.knots else -2 * first[1]
        self.is_polyhedral = not any(piece[0] for piece in self.pieces)
        self.minimum, self.minimiser = min(self._lowest_point(j) for j in range(len(self.pieces)))
        self.segments = [segment for j in range(len(self.pieces)) if any((segment := self._segment(j))[3:])]
        # The derivative without its jumps is this plus each segment's 2·square·e.
        start = self._segment(0).anchor
        bends = [2 * p[0] * (self._clamp(j, start) - self._segment(j).anchor) for j, p in enumerate(self.pieces)]
        self._base_slope = piece_slope(first, start) - sum(bends)
        linear = [(piece[1], ends) for piece, ends in zip(self.pieces, self.ends, strict=True) if not piece[0]]
        runs = [(slope, [ends for _, ends in run]) for slope, run in groupby(linear, key=lambda entry: entry[0])]
        self.lines = tuple((slope, ends[0][0], ends[-1][1]) for slope, ends in runs)
        self._float_segments: list[Any] = [tuple(map(_float, segment)) for segment in self.segments]

    @property
    def is_symmetric(self) -> bool:
        """Whether φ is its own mirror image around its minimiser."""
        m = 2 * self.minimiser
        mirrored = tuple((a, -2 * a * m - b, (a * m + b) * m + c) for a, b, c in reversed(self.pieces))
        return mirrored == self.pieces and self.knots == tuple(m - knot for knot in reversed(self.knots))

    def _clamp(self, j: int, z: Fraction) -> Fraction:
        low, high = self.ends[j]
        return low if low is not None and z < low else high if high is not None and z > high else z

    def _lowest_point(self, j: int) -> tuple[Fraction, Fraction]:
        a, b, _ = self.pieces[j]
        end = self.ends[j][1 if b < 0 else 0]
        z = self._clamp(j, -b / (2 * a) if a else Fraction(0) if end is None else end)
        return piece_value(self.pieces[j], z), z

    def _segment(self, j: int) -> Segment:
        anchor = self._clamp(j, self.minimiser)
        return Segment(*self.ends[j], anchor, piece_slope(self.pieces[j], anchor), self.pieces[j][0])

    def expression(self, z: Expression) -> Expression:
        import cvxpy as cp

        if self._cvxpy_form is not None:
            return self._cvxpy_form(cp, z)
        a, b, c = map(float, self.pieces[0])
        if not self.knots:
            return a * cp.square(z) + b * z + c
        # The first piece's tangent at the first knot, then what each bend and each kink adds to it.
        first = self.knots[0]
        total = float(piece_slope(self.pieces[0], first)) * (z - float(first))
        for low, high, _, _, square in self.segments:
            if square:
                total = total + float(square) * _bend(cp, z, _float(low), _float(high))
        for knot, jump in self.kinks:
            total = total + float(jump) * cp.pos(z - float(knot))
        return total + float(piece_value(self.pieces[0], first))

    def __reduce__(self) -> tuple[Any, ...]:
        return Piecewise, (self.knots, self.pieces, self._cvxpy_form)

    def expand(self, z: np.ndarray) -> Expansion:
        value: Any = float(self.minimum)
        slope: Any = float(self._base_slope)
        curvature: Any = 0.0
        for low, high, anchor, linear, square in self._float_segments:
            inside = z if low is None else np.maximum(z, low)
            inside = inside if high is None else np.minimum(inside, high)
            e = inside - anchor
            if square:
                part = e * e if square == 1 and not linear else (square * e + linear) * e
                slope = 2 * square * e + slope if np.ndim(slope) or slope else 2 * square * e
                bent = True if inside is z else (inside == z) if high is None else (inside == z) & (z < high)
                curvature = curvature + 2 * square * bent
            else:
                part = linear * e
            value = value + part if np.ndim(value) or value else part
        return _filled(value, z), _filled(slope, z), curvature

    def value(self, z: Rigorous) -> Rigorous:
        total = z * 0 + self.minimum if self.minimum or not self.segments else 0
        for low, high, anchor, slope, square in self.segments:
            e = z.clip(low, high) - anchor
            total = total + (e.square() * square if square else 0) + (e * slope if slope else 0)
        return total

    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        left = z * 0 + self._base_slope
        for low, high, anchor, _, square in self.segments:
            if square:
                left = left + (z.clip(low, high) - anchor) * (2 * square)
        right = left
        for knot, jump in self.kinks:
            left, right = left + z.above(knot) * jump, right + (1 - z.below(knot)) * jump
        return left, right

    def curvatures(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        """The second derivative to the left and to the right."""
        left = right = z * 0 + 2 * self.pieces[0][0]
        for knot, before, after in zip(self.knots, self.pieces, self.pieces[1:], strict=False):
            if step := 2 * (after[0] - before[0]):
                left, right = left + z.above(knot) * step, right + (1 - z.below(knot)) * step
        return left, right

    def least_curvature(self, z: Rigorous) -> np.ndarray:
        least = np.full(len(z), np.inf)
        for (low, high), (a, _, _) in zip(self.ends, self.pieces, strict=True):
            missed = (low is not None and z.below(low).low > 0) | (high is not None and z.above(high).low > 0)
            least = np.where(missed, least, np.minimum(least, float(2 * a) * (1 - 2.0**-51)))
        return least

    def conjugate(self, u: Rigorous) -> Rigorous:
        # φ is the infimal convolution of its segments, the flat ones included, so their conjugates add.
        total = u * self.minimiser - self.minimum
        for low, high, anchor, slope, square in map(self._segment, range(len(self.pieces))):
            reach = [None if end is None else end - anchor for end in (low, high)]
            excess = u - slope
            if square and not self.knots:
                total = total + excess.square() * (1 / (4 * square))
            elif square:
                e = (excess * (1 / (2 * square))).clip(*reach)
                total = total + excess * e - e.square() * square
            else:  # towards an unbounded end, a slope in range gains nothing
                total = total + sum((excess * end).clip(0, None) for end in reach if end)
        return total


def _filled(values: Any, z: np.ndarray) -> np.ndarray:
    return values if np.shape(values) == z.shape else np.full(z.shape, values)


def _bend(cp: Any, z: Expression, low: float | None, high: float | None) -> Expression:
    """The convex function with second derivative 2 between low and high, else 0, that vanishes on the first knot."""
    if low is None:
        return cp.square(cp.neg(z - high))
    if high is None:
        return cp.square(cp.pos(z - low))
    return cp.huber(cp.pos(z - low), high - low)
