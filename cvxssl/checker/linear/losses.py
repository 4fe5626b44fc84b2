"""The atoms: convex functions of one number. The upper bound uses only their ``value``."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import ONE, TWO, ZERO, Q, Span, Vector, exp, ln
from ..limits import require, spend
from ..reading import fields, items, matrix, quote, vector


def x_ln_x(x: Q, up: bool) -> Q:
    require(x >= ZERO, "a slope is outside the domain of the conjugate")
    return x * ln(x, up) if x else ZERO


def sigmoid(z: Q, up: bool) -> Q:
    if z > ZERO:
        return ONE - sigmoid(-z, not up)
    odds = exp(z, up)
    return (odds / (ONE + odds)).rounded(up)


class Smooth(NamedTuple):
    """A convex function of one number."""

    value: Callable[[Q, bool], Q]
    slope: Callable[[Q, bool], Q]  # above the right derivative, or below the left one
    curvature: Callable[[Q, Q], Q]  # below the second derivative between two points
    conjugate: Callable[[Q], Q]  # from above
    never_rises: bool


class Piecewise:
    """a·z² + b·z + c between the knots, with the attributes of ``Smooth``."""

    def __init__(self, knots: Vector, pieces: list[Vector]) -> None:
        self.knots, self.pieces = knots, pieces
        self.left = [self.slope_on(i, z) for i, z in enumerate(knots)]
        self.right = [self.slope_on(i + 1, z) for i, z in enumerate(knots)]
        (first_a, first_b, _), (last_a, last_b, _) = pieces[0], pieces[-1]
        require(all(a < b for a, b in pairwise(knots)), "the knots do not ascend")
        require(all(self.value_on(i, z) == self.value_on(i + 1, z) for i, z in enumerate(knots)), "the loss jumps")
        require(all(a >= ZERO for a, _, _ in pieces), "a piece of the loss is concave")
        require(all(a <= b for a, b in zip(self.left, self.right, strict=True)), "a kink of the loss is concave")
        require((first_a or first_b <= ZERO) and (last_a or last_b >= ZERO), "the loss is not bounded below")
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
        return self.slope_on((bisect_right if up else bisect_left)(self.knots, z), z)

    def curvature(self, low: Q, high: Q) -> Q:
        crossed = self.pieces[bisect_right(self.knots, low) : bisect_left(self.knots, high) + 1]
        spend(200 * len(crossed))
        return TWO * min((a for a, _, _ in crossed), default=ZERO)

    def conjugate(self, u: Q) -> Q:
        i = bisect_left(self.right, u)
        if i < len(self.knots) and self.left[i] <= u:
            return u * self.knots[i] - self.value_on(i, self.knots[i])
        a, b, c = self.pieces[i]
        require(a or u == b, "a slope is outside the domain of the conjugate")
        return (u - b) * (u - b) / (Q(4) * a) - c if a else -c


def piecewise(knots: list[int], *pieces: tuple[int, int, int]) -> Piecewise:
    return Piecewise([Q(z) for z in knots], [[Q(x) for x in piece] for piece in pieces])


def gap_odds(z: Q, up: bool) -> Q:
    """1 / (e^z − 1)."""
    require(z > ZERO, "the thresholds of a cumulative link do not strictly ascend")
    small = exp(-z, up)
    return (small / (ONE - small)).rounded(up)


Atom = Smooth | Piecewise
LOSSES: dict[str, Atom] = {
    "quadratic": piecewise([], (1, -2, 1)),
    "absolute": piecewise([1], (0, -1, 1), (0, 1, -1)),
    "huber": piecewise([0, 2], (0, -2, 1), (1, -2, 1), (0, 2, -3)),
    "hinge": piecewise([1], (0, -1, 1), (0, 0, 0)),
    "squared_hinge": piecewise([1], (1, -2, 1), (0, 0, 0)),
    "logistic": Smooth(
        value=lambda z, up: max(-z, ZERO) + ln(ONE + exp(-abs(z), up), up),
        slope=lambda z, up: -sigmoid(-z, not up),
        curvature=lambda low, high: min(sigmoid(z, False) * sigmoid(-z, False) for z in (low, high)),
        conjugate=lambda u: x_ln_x(-u, True) + x_ln_x(ONE + u, True),
        never_rises=True,
    ),
    "exponential": Smooth(
        value=lambda z, up: exp(-z, up),
        slope=lambda z, up: -exp(-z, not up),
        curvature=lambda low, high: exp(-high, False),
        conjugate=lambda u: x_ln_x(-u, True) + u,
        never_rises=True,
    ),
}
GAP = Smooth(  # −ln(1 − e^−z)
    value=lambda z, up: ln(ONE + gap_odds(z, up), up),
    slope=lambda z, up: -gap_odds(z, not up),
    curvature=lambda low, high: gap_odds(high, False) * (ONE + gap_odds(high, False)),
    conjugate=lambda u: x_ln_x(-u, True) - x_ln_x(ONE - u, False),
    never_rises=True,
)


def value_over(atom: Atom, span: Span, up: bool) -> Q:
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
    return Piecewise(vector(knots, None, "knots", limits.MAX_SETTING_BITS), pieces)
