"""Margin losses: the seven that have names, and a user's own."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from numbers import Rational
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_floats, as_number
from cvxssl.model.atoms import Atom, Exponential, Logistic
from cvxssl.model.piecewise import Piece, Piecewise, piece_slope, piece_value

_MAX_KNOTS = 32


class Loss:
    """A convex function φ of the margin a = label · score."""

    def __init__(self, name: str, formula: str, atom: Atom, *, log_odds: float | None = None) -> None:
        self.name, self.formula, self._atom = name, formula, atom
        # The k for which a score s stands for the probability 1 / (1 + e^(−k·s)), if there is one.
        self._log_odds = log_odds

    def __repr__(self) -> str:
        return f"get_loss({self.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return get_loss, self._key()

    def _key(self) -> tuple[Any, ...]:
        return (self.name,)

    def _record(self) -> Any:
        """The loss as a certificate states it."""
        return self.name

    @property
    def is_decreasing(self) -> bool:
        """Whether φ never rises. With two classes and no knowledge, such a loss has no safe gain."""
        return self._atom.is_decreasing

    def value(self, a: Any) -> Any:
        """φ(a), for a number or an array."""
        margins = as_floats(a, "The margins")
        with np.errstate(over="ignore"):
            return self._atom.expand(margins.ravel())[0].reshape(margins.shape)[()]

    def expression(self, a: Any) -> Any:
        """φ(a), for an affine CVXPY expression."""
        return self._atom.expression(a)

    def responsibility(self, scores: Any) -> tuple[Any, Any]:
        """q(s) = φ′(−s) / (φ′(s) + φ′(−s)): the paper's Table 1, as (low, high).

        A row with the score s and this responsibility of the second class leaves w_sup optimal. It is not clipped
        to [0, 1]. It is an interval at a kink, and NaN where none does it.
        """
        s = as_floats(scores, "The scores")
        if self._log_odds is not None:
            q = 1 / (1 + np.exp(np.minimum(-self._log_odds * s, 709)))
            return q, q.copy()
        own, other = (np.array(self._atom.float_slopes(margins.ravel())) for margins in (s, -s))
        sums = own[:, None] + other[None]
        # The ratio is monotone in each slope on either side of its pole, so corners give the ends.
        side = np.where(sums[0, 0] < 0, -1, 1)
        usable = sums * side > 0
        corners = other[None] / np.where(usable, sums, 1)
        low, high = np.where(usable, corners, np.inf).min((0, 1)), np.where(usable, corners, -np.inf).max((0, 1))
        pole = usable.any((0, 1)) & ~usable.all((0, 1))
        rises = side * np.where((other[0] > 0) | (own[1] < 0), 1, -1) > 0
        free = (own[0] <= 0) & (own[1] >= 0) & (other[0] <= 0) & (other[1] >= 0)
        low, high = np.where(free | pole & ~rises, -np.inf, low), np.where(free | pole & rises, np.inf, high)
        low, high = (np.where(low <= high, end + 0.0, np.nan).reshape(s.shape)[()] for end in (low, high))
        return low, high


class PiecewiseLoss(Loss):
    """φ(a) = p·a² + q·a + r on each piece: a user's convex loss, which works everywhere, proofs included.

    Parameters
    ----------
    knots : n rising numbers, at most 32
    coefficients : n + 1 rows (p, q, r), from the leftmost piece to the rightmost

    The loss must be continuous, convex and bounded below. Fractions are kept exact. Where floats such as 0.1
    miss continuity or convexity by rounding alone, the later piece is shifted to meet the earlier one;
    ``coefficients`` holds the result, and proofs are about that.

    Examples
    --------
    The hinge loss is ``PiecewiseLoss([1], [(0, -1, 1), (0, 0, 0)])``.
    """

    def __init__(self, knots: Sequence[Any], coefficients: Sequence[Sequence[Any]]) -> None:
        try:
            self.knots = tuple(_rational(knot, "A knot") for knot in knots)
            rows = [tuple(_rational(entry, "A coefficient") for entry in row) for row in coefficients]
        except TypeError as error:
            raise InputError("PiecewiseLoss takes a list of knots and a list of rows (p, q, r).") from error
        if len(self.knots) > _MAX_KNOTS:
            raise InputError(f"A PiecewiseLoss has at most {_MAX_KNOTS} knots, not {len(self.knots)}.")
        if len(rows) != len(self.knots) + 1 or any(len(row) != 3 for row in rows):
            raise InputError(f"{len(self.knots)} knot(s) need {len(self.knots) + 1} row(s) (p, q, r) of coefficients.")
        if any(left >= right for left, right in zip(self.knots, self.knots[1:], strict=False)):
            raise InputError("The knots must rise strictly.")
        self.coefficients = _stitched(self.knots, rows)
        super().__init__("piecewise", "a user's table", Piecewise(self.knots, self.coefficients))

    def __repr__(self) -> str:
        return f"PiecewiseLoss({list(map(float, self.knots))}, {[tuple(map(float, r)) for r in self.coefficients]})"

    def __reduce__(self) -> tuple[Any, ...]:
        return PiecewiseLoss, self._key()

    def _key(self) -> tuple[Any, ...]:
        return self.knots, self.coefficients

    def _record(self) -> Any:
        return {"knots": self.knots, "coefficients": self.coefficients}


def _rational(value: Any, name: str) -> Fraction:
    number = as_number(value, name)
    return Fraction(int(value.numerator), int(value.denominator)) if isinstance(value, Rational) else Fraction(number)


def _stitched(knots: Sequence[Fraction], rows: Sequence[Any]) -> tuple[Piece, ...]:
    if any(row[0] < 0 for row in rows):
        raise InputError("The loss is not convex: a piece has a negative coefficient of a².")
    pieces = [rows[0]]
    for knot, (p, q, r) in zip(knots, rows[1:], strict=True):
        before = pieces[-1]
        rounding = Fraction(1, 10**13)
        jump = piece_slope((p, q, r), knot) - piece_slope(before, knot)
        if jump < -rounding * (abs(p * knot) + abs(q) + abs(before[0] * knot) + abs(before[1])):
            raise InputError(f"The loss is not convex: its slope falls at the knot {float(knot)}.")
        size = sum(piece_value(tuple(map(abs, piece)), abs(knot)) for piece in (before, (p, q, r)))  # type: ignore[arg-type]
        if abs(piece_value((p, q, r), knot) - piece_value(before, knot)) > rounding * size:
            raise InputError(f"The loss is not continuous at the knot {float(knot)}.")
        q -= min(jump, 0)
        pieces.append((p, q, r + piece_value(before, knot) - piece_value((p, q, r), knot)))
    if (not pieces[0][0] and pieces[0][1] > 0) or (not pieces[-1][0] and pieces[-1][1] < 0):
        raise InputError("The loss is not bounded below: an outer piece falls without end.")
    return tuple(pieces)


#: The CVXPY atoms of the piecewise losses that have names. They are plainer than what their tables would give.
_FORMS = {
    "quadratic": lambda cp, a: cp.square(1 - a),
    "absolute": lambda cp, a: cp.abs(1 - a),
    "huber": lambda cp, a: cp.huber(1 - a, 1),
    "hinge": lambda cp, a: cp.pos(1 - a),
    "squared_hinge": lambda cp, a: cp.square(cp.pos(1 - a)),
}


def _form(name: str, cp: Any, a: Any) -> Any:
    return _FORMS[name](cp, a)


def _plq(name: str, formula: str, knots: list[int], pieces: list[tuple[int, int, int]]) -> Loss:
    return Loss(name, formula, Piecewise(knots, pieces, partial(_form, name)))  # unlike a lambda, this pickles


LOSSES = {
    loss.name: loss
    for loss in (
        _plq("quadratic", "(1 - a)^2", [], [(1, -2, 1)]),
        _plq("absolute", "|1 - a|", [1], [(0, -1, 1), (0, 1, -1)]),
        _plq("huber", "(1 - a)^2 if |1 - a| <= 1, else 2|1 - a| - 1", [0, 2], [(0, -2, 1), (1, -2, 1), (0, 2, -3)]),
        _plq("hinge", "max(1 - a, 0)", [1], [(0, -1, 1), (0, 0, 0)]),
        _plq("squared_hinge", "max(1 - a, 0)^2", [1], [(1, -2, 1), (0, 0, 0)]),
        Loss("logistic", "ln(1 + e^-a)", Logistic(), log_odds=1),
        Loss("exponential", "e^-a", Exponential(), log_odds=2),
    )
}


def get_loss(name: str | Loss | Callable[[Any], Any]) -> Loss:
    """The loss of this name: quadratic, absolute, huber, hinge, squared_hinge, logistic or exponential.

    A function of the margins gives its ``ExpressionLoss``.
    """
    if isinstance(name, Loss):
        return name
    if callable(name):
        from cvxssl.expressions.loss import ExpressionLoss

        return ExpressionLoss(name)
    if not isinstance(name, str) or name not in LOSSES:
        raise InputError(
            f"Unknown loss {name!r}. Choose from {', '.join(LOSSES)}, or pass a function or a PiecewiseLoss."
        )
    return LOSSES[name]
