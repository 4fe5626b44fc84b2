"""The atoms: convex functions of one number. The upper bound at a point uses only their ``value``."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Any, Protocol

from .. import limits
from ..arithmetic import ONE, TWO, ZERO, Q, Span, Vector, exp, ln
from ..limits import require, spend
from ..reading import fields, items, matrix, quote, vector

OUTSIDE_THE_CONJUGATE = "a slope is outside the domain of the conjugate"


class Atom(Protocol):
    """A convex function φ of one number."""

    never_rises: bool

    def value(self, z: Q, up: bool) -> Q:
        """A bound on φ(z)."""

    def slope(self, z: Q, up: bool) -> Q:
        """A bound above the right derivative, or below the left one."""

    def curvature(self, low: Q, high: Q) -> Q:
        """A bound below φ″ between two points."""

    def conjugate(self, u: Q) -> Q:
        """A bound above φ*(u) = max_z (u·z − φ(z))."""


class Piecewise:
    """φ(z) = a·z² + b·z + c, with one piece (a, b, c) before each knot and one after the last. Its values are exact."""

    def __init__(self, knots: Vector, pieces: list[Vector]) -> None:
        self.knots = knots
        self.pieces = pieces
        self.left_slopes = [self.slope_on(i, z) for i, z in enumerate(knots)]
        self.right_slopes = [self.slope_on(i + 1, z) for i, z in enumerate(knots)]
        require(all(a < b for a, b in pairwise(knots)), "the knots do not ascend")
        for i, z in enumerate(knots):
            require(self.value_on(i, z) == self.value_on(i + 1, z), "the loss jumps")
        require(all(a >= ZERO for a, _, _ in pieces), "a piece of the loss is concave")
        for left, right in zip(self.left_slopes, self.right_slopes, strict=True):
            require(left <= right, "a kink of the loss is concave")
        first_a, first_b, _ = pieces[0]
        last_a, last_b, _ = pieces[-1]
        require(first_a or first_b <= ZERO, "the loss is not bounded below")
        require(last_a or last_b >= ZERO, "the loss is not bounded below")
        self.never_rises = not last_a and not last_b

    def value_on(self, piece: int, z: Q) -> Q:
        a, b, c = self.pieces[piece]
        return (a * z + b) * z + c

    def slope_on(self, piece: int, z: Q) -> Q:
        a, b, _ = self.pieces[piece]
        return TWO * a * z + b

    def value(self, z: Q, up: bool) -> Q:
        return self.value_on(bisect_left(self.knots, z), z)

    def slope(self, z: Q, up: bool) -> Q:
        if up:
            return self.slope_on(bisect_right(self.knots, z), z)
        return self.slope_on(bisect_left(self.knots, z), z)

    def curvature(self, low: Q, high: Q) -> Q:
        first = bisect_right(self.knots, low)
        last = bisect_left(self.knots, high)
        crossed = self.pieces[first : last + 1]
        spend(200 * len(crossed))
        return TWO * min((a for a, _, _ in crossed), default=ZERO)

    def conjugate(self, u: Q) -> Q:
        """The maximum is where u is a subgradient: at a knot, or inside a piece."""
        i = bisect_left(self.right_slopes, u)
        if i < len(self.knots) and self.left_slopes[i] <= u:
            return u * self.knots[i] - self.value_on(i, self.knots[i])
        a, b, c = self.pieces[i]
        if a:
            return (u - b) * (u - b) / (Q(4) * a) - c
        require(u == b, OUTSIDE_THE_CONJUGATE)
        return -c


class Logistic:
    """φ(z) = ln(1 + e^−z)."""

    never_rises = True

    def value(self, z: Q, up: bool) -> Q:
        return max(-z, ZERO) + ln(ONE + exp(-abs(z), up), up)

    def slope(self, z: Q, up: bool) -> Q:
        return -sigmoid(-z, not up)

    def curvature(self, low: Q, high: Q) -> Q:
        """φ″ = σ(z)·σ(−z) has one peak, so it is least at an end."""
        return min(sigmoid(z, False) * sigmoid(-z, False) for z in (low, high))

    def conjugate(self, u: Q) -> Q:
        return x_ln_x(-u, True) + x_ln_x(ONE + u, True)


class Exponential:
    """φ(z) = e^−z."""

    never_rises = True

    def value(self, z: Q, up: bool) -> Q:
        return exp(-z, up)

    def slope(self, z: Q, up: bool) -> Q:
        return -exp(-z, not up)

    def curvature(self, low: Q, high: Q) -> Q:
        return exp(-high, False)

    def conjugate(self, u: Q) -> Q:
        return x_ln_x(-u, True) + u


class LogGap:
    """φ(z) = −ln(1 − e^−z), of the gap z > 0 between two thresholds of a cumulative link."""

    never_rises = True

    def value(self, z: Q, up: bool) -> Q:
        return ln(ONE + gap_odds(z, up), up)

    def slope(self, z: Q, up: bool) -> Q:
        return -gap_odds(z, not up)

    def curvature(self, low: Q, high: Q) -> Q:
        odds = gap_odds(high, False)
        return odds * (ONE + odds)

    def conjugate(self, u: Q) -> Q:
        return x_ln_x(-u, True) - x_ln_x(ONE - u, False)


def x_ln_x(x: Q, up: bool) -> Q:
    require(x >= ZERO, OUTSIDE_THE_CONJUGATE)
    if not x:
        return ZERO
    return x * ln(x, up)


def sigmoid(z: Q, up: bool) -> Q:
    """σ(z) = 1 / (1 + e^−z)."""
    if z > ZERO:
        return ONE - sigmoid(-z, not up)
    odds = exp(z, up)
    return (odds / (ONE + odds)).rounded(up)


def gap_odds(z: Q, up: bool) -> Q:
    """1 / (e^z − 1)."""
    require(z > ZERO, "the thresholds of a cumulative link do not strictly ascend")
    small = exp(-z, up)
    return (small / (ONE - small)).rounded(up)


def piecewise(knots: list[int], pieces: list[tuple[int, int, int]]) -> Piecewise:
    return Piecewise([Q(z) for z in knots], [[Q(a), Q(b), Q(c)] for a, b, c in pieces])


LOSSES: dict[str, Atom] = {
    "quadratic": piecewise(knots=[], pieces=[(1, -2, 1)]),
    "absolute": piecewise(knots=[1], pieces=[(0, -1, 1), (0, 1, -1)]),
    "huber": piecewise(knots=[0, 2], pieces=[(0, -2, 1), (1, -2, 1), (0, 2, -3)]),
    "hinge": piecewise(knots=[1], pieces=[(0, -1, 1), (0, 0, 0)]),
    "squared_hinge": piecewise(knots=[1], pieces=[(1, -2, 1), (0, 0, 0)]),
    "logistic": Logistic(),
    "exponential": Exponential(),
}
GAP = LogGap()


def value_over(atom: Atom, span: Span, up: bool) -> Q:
    """A bound on φ throughout the span. Being convex, φ is largest at an end, and lies above its tangents."""
    low, high = span
    if low is high:
        return atom.value(low, up)
    if up:
        return max(atom.value(low, up), atom.value(high, up))
    if atom.slope(high, True) <= ZERO:
        return atom.value(high, up)
    return atom.value(low, up) + min(atom.slope(low, False), ZERO) * (high - low)


def read_loss(value: Any) -> Atom:
    if type(value) is str:
        require(value in LOSSES, f"the loss {quote(value)} is unknown")
        return LOSSES[value]
    knots, pieces = fields(value, "knots coefficients", "the loss")
    require(len(items(knots, None, "knots")) <= limits.MAX_KNOTS, "the loss has more knots than the limit")
    pieces = matrix(pieces, len(knots) + 1, 3, "coefficients", limits.MAX_SETTING_BITS)
    knots = vector(knots, None, "knots", limits.MAX_SETTING_BITS)
    return Piecewise(knots, pieces)
