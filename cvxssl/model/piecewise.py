"""The piecewise linear-quadratic (PLQ) atom, whose table gives values, slopes and conjugates exactly."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cvxssl.model.atoms import Atom, Expansion, Expression, Line, Rigorous

#: (a, b, c), for a·z² + b·z + c.
Piece = tuple[Fraction, Fraction, Fraction]
#: The float of a positive rational, times this, is below that rational.
_ROUNDED_DOWN = 1 - 2.0**-51


class Segment(NamedTuple):
    """slope·e + square·e², with e = clip(z, low, high) − anchor. An end that is None is unbounded."""

    low: Fraction | None
    high: Fraction | None
    anchor: Fraction
    slope: Fraction
    square: Fraction


class _FloatSegment(NamedTuple):
    """A :class:`Segment` in floats."""

    low: float | None
    high: float | None
    anchor: float
    slope: float
    square: float

    @classmethod
    def of(cls, segment: Segment) -> "_FloatSegment":
        low, high, anchor, slope, square = segment
        return cls(_float(low), _float(high), float(anchor), float(slope), float(square))

    def clipped(self, z: np.ndarray) -> np.ndarray:
        if self.low is not None:
            z = np.maximum(z, self.low)
        if self.high is not None:
            z = np.minimum(z, self.high)
        return z

    def value(self, e: np.ndarray) -> np.ndarray:
        if not self.square:
            return self.slope * e
        if self.square == 1 and not self.slope:
            return e * e
        return (self.square * e + self.slope) * e

    def contains(self, z: np.ndarray, clipped: np.ndarray) -> np.ndarray | bool:
        """Whether low ≤ z < high."""
        if self.high is not None:
            return (clipped == z) & (z < self.high)
        if self.low is not None:
            return clipped == z
        return True


def piece_value(piece: Piece, z: Fraction) -> Fraction:
    a, b, c = piece
    return (a * z + b) * z + c


def piece_slope(piece: Piece, z: Fraction) -> Fraction:
    a, b, _ = piece
    return 2 * a * z + b


class Piecewise(Atom):
    """a·z² + b·z + c on each piece, for a table that is continuous, convex and bounded below.

    It is evaluated as its minimum plus one segment for each piece, anchored at the piece's point nearest the
    minimiser. No segment is negative, so nothing cancels however large z is, and no branch depends on z.

    ``cvxpy_form`` is the same function in CVXPY's atoms, where those are plainer than what the table would give.
    """

    is_rational = True
    has_minimum = True

    def __init__(
        self,
        knots: Sequence[float | Fraction],
        pieces: Sequence[Sequence[float | Fraction]],
        cvxpy_form: Callable[[Expression], Expression] | None = None,
    ) -> None:
        self.knots = tuple(Fraction(knot) for knot in knots)
        self.pieces: tuple[Piece, ...] = tuple((Fraction(a), Fraction(b), Fraction(c)) for a, b, c in pieces)
        self._cvxpy_form = cvxpy_form
        #: The lower and the upper end of each piece. None is unbounded.
        self.ends = list(pairwise((None, *self.knots, None)))
        self.minimum, self.minimiser = min(self._lowest_point(j) for j in range(len(self.pieces)))

        self.kinks = self._kinks()
        self.lines = self._lines()
        self.slope_range = (_constant_slope(self.pieces[0]), _constant_slope(self.pieces[-1]))
        self.is_polyhedral = not any(a for a, _, _ in self.pieces)
        if not self.knots:
            self.mirror_slope = -2 * self.pieces[0][1]

        self._segments = [self._segment(j) for j in range(len(self.pieces))]
        self._nonzero_segments = [segment for segment in self._segments if segment.slope or segment.square]
        self._float_segments = [_FloatSegment.of(segment) for segment in self._nonzero_segments]
        self._base_slope = self._slope_without_segments()

    def __reduce__(self) -> tuple[object, ...]:
        return Piecewise, (self.knots, self.pieces, self._cvxpy_form)

    @property
    def is_symmetric(self) -> bool:
        """Whether φ(m − z) = φ(z), where m is twice the minimiser."""
        m = 2 * self.minimiser
        knots = tuple(m - knot for knot in reversed(self.knots))
        pieces = tuple((a, -2 * a * m - b, (a * m + b) * m + c) for a, b, c in reversed(self.pieces))
        return knots == self.knots and pieces == self.pieces

    def expression(self, z: Expression) -> Expression:
        import cvxpy as cp

        if self._cvxpy_form is not None:
            return self._cvxpy_form(z)
        if not self.knots:
            a, b, c = map(float, self.pieces[0])
            return a * cp.square(z) + b * z + c
        # The first piece's tangent at the first knot, then what each quadratic piece and each kink adds to it.
        first_knot = self.knots[0]
        total = float(piece_slope(self.pieces[0], first_knot)) * (z - float(first_knot))
        for segment in self._float_segments:
            if segment.square:
                total = total + segment.square * _square_between(z, segment.low, segment.high)
        for knot, jump in self.kinks:
            total = total + float(jump) * cp.pos(z - float(knot))
        return total + float(piece_value(self.pieces[0], first_knot))

    def expand(self, z: np.ndarray) -> Expansion:
        value: np.ndarray | float = float(self.minimum)
        slope: np.ndarray | float = float(self._base_slope)
        curvature: np.ndarray | float = 0.0
        for segment in self._float_segments:
            clipped = segment.clipped(z)
            e = clipped - segment.anchor
            value = _added(value, segment.value(e))
            if segment.square:
                slope = _added(slope, 2 * segment.square * e)
                curvature = curvature + 2 * segment.square * segment.contains(z, clipped)
        return _filled(value, z.shape), _filled(slope, z.shape), curvature

    def value(self, z: Rigorous) -> Rigorous:
        total = 0
        if self.minimum or not self._nonzero_segments:
            total = z * 0 + self.minimum
        for low, high, anchor, slope, square in self._nonzero_segments:
            e = z.clip(low, high) - anchor
            if square:
                total = total + e.square() * square
            if slope:
                total = total + e * slope
        return total

    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        without_jumps = z * 0 + self._base_slope
        for low, high, anchor, _, square in self._nonzero_segments:
            if square:
                without_jumps = without_jumps + (z.clip(low, high) - anchor) * (2 * square)
        return _with_jumps(without_jumps, z, self.kinks)

    def curvatures(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        """The second derivative to the left and to the right."""
        of_pieces = [2 * a for a, _, _ in self.pieces]
        jumps = []
        for knot, (before, after) in zip(self.knots, pairwise(of_pieces), strict=True):
            if after != before:
                jumps.append((knot, after - before))
        return _with_jumps(z * 0 + of_pieces[0], z, jumps)

    def least_curvature(self, z: Rigorous) -> np.ndarray:
        least = np.full(len(z), np.inf)
        for low, high, _, _, square in self._segments:
            misses_piece = np.zeros(len(z), dtype=bool)
            if low is not None:
                misses_piece |= z.below(low).low > 0
            if high is not None:
                misses_piece |= z.above(high).low > 0
            curvature = float(2 * square) * _ROUNDED_DOWN
            least = np.where(misses_piece, least, np.minimum(least, curvature))
        return least

    def conjugate(self, u: Rigorous) -> Rigorous:
        """φ is the infimal convolution of its segments, the flat ones included, so their conjugates add:

        φ*(u) = u·minimiser − minimum + Σ_segments max_e [(u − slope)·e − square·e²].
        """
        total = u * self.minimiser - self.minimum
        for low, high, anchor, slope, square in self._segments:
            e_range = [None if end is None else end - anchor for end in (low, high)]
            excess = u - slope
            if square and not self.knots:
                total = total + excess.square() * (1 / (4 * square))
            elif square:
                e = (excess * (1 / (2 * square))).clip(*e_range)
                total = total + excess * e - e.square() * square
            else:  # Towards an unbounded end, a slope that is in range gains nothing.
                total = total + sum((excess * end).clip(0, None) for end in e_range if end)
        return total

    def _nearest_in_piece(self, j: int, z: Fraction) -> Fraction:
        low, high = self.ends[j]
        if low is not None and z < low:
            return low
        if high is not None and z > high:
            return high
        return z

    def _lowest_point(self, j: int) -> tuple[Fraction, Fraction]:
        """The least value on piece j, and a point that has it."""
        a, b, _ = self.pieces[j]
        low, high = self.ends[j]
        if a:
            z = -b / (2 * a)
        elif b < 0:
            z = high or Fraction(0)
        else:
            z = low or Fraction(0)
        z = self._nearest_in_piece(j, z)
        return piece_value(self.pieces[j], z), z

    def _segment(self, j: int) -> Segment:
        low, high = self.ends[j]
        anchor = self._nearest_in_piece(j, self.minimiser)
        return Segment(low, high, anchor, slope=piece_slope(self.pieces[j], anchor), square=self.pieces[j][0])

    def _kinks(self) -> tuple[tuple[Fraction, Fraction], ...]:
        kinks = []
        for knot, (before, after) in zip(self.knots, pairwise(self.pieces), strict=True):
            jump = piece_slope(after, knot) - piece_slope(before, knot)
            if jump:
                kinks.append((knot, jump))
        return tuple(kinks)

    def _lines(self) -> tuple[Line, ...]:
        """The linear pieces, with neighbours of the same slope joined."""
        lines: list[Line] = []
        for (a, slope, _), (low, high) in zip(self.pieces, self.ends, strict=True):
            if a:
                continue
            if lines and lines[-1][0] == slope:
                _, low, _ = lines.pop()
            lines.append((slope, low, high))
        return tuple(lines)

    def _slope_without_segments(self) -> Fraction:
        """The constant s for which φ′(z), without its jumps, is s + Σ_segments 2·square·e."""
        z = self._segments[0].anchor  # on the first piece, and so before every jump
        slope = piece_slope(self.pieces[0], z)
        for j, segment in enumerate(self._segments):
            slope -= 2 * segment.square * (self._nearest_in_piece(j, z) - segment.anchor)
        return slope


def _float(end: Fraction | None) -> float | None:
    return None if end is None else float(end)


def _constant_slope(piece: Piece) -> Fraction | None:
    """The slope of a linear piece."""
    a, b, _ = piece
    return None if a else b


def _added(total: np.ndarray | float, part: np.ndarray) -> np.ndarray:
    """total + part, with no pass over the array where the total is the number 0."""
    if isinstance(total, float) and total == 0:
        return part
    return total + part


def _filled(values: np.ndarray | float, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    return np.full(shape, values)


def _with_jumps(start: Rigorous, z: Rigorous, jumps: Sequence[tuple[Fraction, Fraction]]) -> tuple[Rigorous, Rigorous]:
    """start + Σ jump over the (knot, jump) with knot < z, and the same over those with knot ≤ z."""
    left = start
    right = start
    for knot, jump in jumps:
        left = left + z.above(knot) * jump
        right = right + (1 - z.below(knot)) * jump
    return left, right


def _square_between(z: Expression, low: float | None, high: float | None) -> Expression:
    """The convex function with second derivative 2 between low and high, else 0, that vanishes on the first knot."""
    import cvxpy as cp

    if low is None:
        return cp.square(cp.neg(z - high))
    if high is None:
        return cp.square(cp.pos(z - low))
    return cp.huber(cp.pos(z - low), high - low)
