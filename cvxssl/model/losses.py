"""Margin losses: the seven that have names, and a user's table of pieces."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from numbers import Rational

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.model.atoms import Atom, Exponential, Expression, Logistic
from cvxssl.model.piecewise import Piece, Piecewise, piece_slope, piece_value
from cvxssl.utils.arguments import as_floats, as_number

_MAX_KNOTS = 32
#: Pieces that miss continuity or convexity by this part of their terms' size do so by rounding alone.
_ROUNDING = Fraction(1, 10**13)
#: e^x overflows beyond this.
_LARGEST_EXPONENT = 709


class Loss:
    """A convex function φ of the margin a = label · score."""

    def __init__(self, name: str, formula: str, atom: Atom, *, log_odds: float | None = None) -> None:
        self.name = name
        self.formula = formula
        self._atom = atom
        self._log_odds = log_odds

    def __repr__(self) -> str:
        return f"get_loss({self.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __reduce__(self) -> tuple[object, ...]:
        return named_loss, self._arguments()

    def _arguments(self) -> tuple[object, ...]:
        """What the loss is made from. Losses with equal arguments are equal."""
        return (self.name,)

    @property
    def is_decreasing(self) -> bool:
        """Whether φ never rises. With two classes and no knowledge, such a loss has no safe gain."""
        return self._atom.is_decreasing

    def value(self, a: ArrayLike) -> np.ndarray:
        """φ(a), for a number or an array."""
        margins = as_floats(a, "The margins")
        with np.errstate(over="ignore"):
            values, _, _ = self._atom.expand(margins.ravel())
        return _shaped_like(margins, values)

    def expression(self, a: Expression) -> Expression:
        """φ(a), for an affine CVXPY expression."""
        return self._atom.expression(a)

    def responsibility(self, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """q(s) = φ′(−s) / (φ′(s) + φ′(−s)): the paper's Table 1, as (low, high).

        A row with the score s and this responsibility of the second class leaves w_sup optimal. It is not clipped
        to [0, 1]. It is an interval at a kink, and NaN where none does it.

        Examples
        --------
        >>> low, high = cvxssl.get_loss("quadratic").responsibility([0, 0.5, 3])
        >>> low
        array([0.5 , 0.75, 2.  ])
        """
        s = as_floats(scores, "The scores")
        if self._log_odds is not None:
            q = 1 / (1 + np.exp(np.minimum(-self._log_odds * s, _LARGEST_EXPONENT)))
            return q, q.copy()
        slopes = np.array(self._atom.float_slopes(s.ravel()))
        mirrored_slopes = np.array(self._atom.float_slopes(-s.ravel()))
        low, high = _balancing_range(slopes, mirrored_slopes)
        return _shaped_like(s, low), _shaped_like(s, high)


def _shaped_like(given: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Flat values in the shape of the given array; a number where that has no dimension."""
    return values.reshape(given.shape)[()] + 0.0  # Adding 0.0 turns −0.0 into 0.0.


def _balancing_range(u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest q with q·(u + v) = v, or NaN if there is none.

    u and v have the shape (2, n): each column holds the lower and the upper end of an interval. On either side of the
    pole u + v = 0, the ratio v / (u + v) is monotone in u and in v, so the four corners give its range.
    """
    corners = (0, 1)  # the axes of u's end and of v's end
    sums = u[:, None] + v[None]
    side = np.where(sums[0, 0] < 0, -1, 1)
    is_on_side = sums * side > 0
    ratios = v[None] / np.where(is_on_side, sums, 1)
    low = np.where(is_on_side, ratios, np.inf).min(corners)
    high = np.where(is_on_side, ratios, -np.inf).max(corners)

    reaches_pole = is_on_side.any(corners) & ~is_on_side.all(corners)
    sign_of_v_at_pole = np.where((v[0] > 0) | (u[1] < 0), 1, -1)
    rises_to_pole = side * sign_of_v_at_pole > 0
    both_may_vanish = (u[0] <= 0) & (u[1] >= 0) & (v[0] <= 0) & (v[1] >= 0)  # Then every q does it.
    low = np.where(both_may_vanish | (reaches_pole & ~rises_to_pole), -np.inf, low)
    high = np.where(both_may_vanish | (reaches_pole & rises_to_pole), np.inf, high)

    exists = low <= high
    return np.where(exists, low, np.nan), np.where(exists, high, np.nan)


def atom_of(loss: Loss) -> Atom:
    """φ as the solvers and the proofs see it."""
    return loss._atom


def log_odds_factor(loss: Loss) -> float | None:
    """The k for which a score s stands for the probability 1 / (1 + e^(−k·s)), if there is one."""
    return loss._log_odds


def record_of(loss: Loss) -> str | dict[str, object]:
    """The loss as a certificate states it."""
    if isinstance(loss, PiecewiseLoss):
        return {"knots": loss.knots, "coefficients": loss.coefficients}
    return loss.name


class PiecewiseLoss(Loss):
    """φ(a) = p·a² + q·a + r on each piece: a user's convex loss, which works everywhere, proofs included.

    The loss must be continuous, convex and bounded below. Fractions are kept exact. Where floats such as 0.1
    miss continuity or convexity by rounding alone, the later piece is shifted to meet the earlier one;
    ``coefficients`` holds the result, and proofs are about that.

    Parameters
    ----------
    knots : n rising numbers, at most 32
    coefficients : n + 1 rows (p, q, r), from the leftmost piece to the rightmost

    Examples
    --------
    >>> hinge = cvxssl.PiecewiseLoss([1], [(0, -1, 1), (0, 0, 0)])
    >>> hinge.value([-1, 0.5, 2])
    array([2. , 0.5, 0. ])
    """

    def __init__(self, knots: Iterable[float | Fraction], coefficients: Iterable[Iterable[float | Fraction]]) -> None:
        try:
            self.knots = _fractions(knots, "A knot")
            rows = [_fractions(row, "A coefficient") for row in coefficients]
        except TypeError as error:
            raise InputError("PiecewiseLoss takes a list of knots and a list of rows (p, q, r).") from error
        if len(self.knots) > _MAX_KNOTS:
            raise InputError(f"A PiecewiseLoss has at most {_MAX_KNOTS} knots, not {len(self.knots)}.")
        if len(rows) != len(self.knots) + 1 or any(len(row) != 3 for row in rows):
            raise InputError(f"{len(self.knots)} knot(s) need {len(self.knots) + 1} row(s) (p, q, r) of coefficients.")
        if any(left >= right for left, right in pairwise(self.knots)):
            raise InputError("The knots must rise strictly.")
        self.coefficients = _convex_pieces(self.knots, [(p, q, r) for p, q, r in rows])
        super().__init__("piecewise", "a user's table", Piecewise(self.knots, self.coefficients))

    def __repr__(self) -> str:
        knots = list(map(float, self.knots))
        rows = [tuple(map(float, row)) for row in self.coefficients]
        return f"PiecewiseLoss({knots}, {rows})"

    def __reduce__(self) -> tuple[object, ...]:
        return PiecewiseLoss, self._arguments()

    def _arguments(self) -> tuple[object, ...]:
        return self.knots, self.coefficients


def _fractions(values: Iterable[object], name: str) -> tuple[Fraction, ...]:
    fractions = []
    for value in values:
        number = as_number(value, name)
        if isinstance(value, Rational):
            fractions.append(Fraction(int(value.numerator), int(value.denominator)))
        else:
            fractions.append(Fraction(number))
    return tuple(fractions)


def _convex_pieces(knots: Sequence[Fraction], rows: Sequence[Piece]) -> tuple[Piece, ...]:
    """The rows, shifted by their rounding so that the loss is exactly continuous and convex."""
    if any(p < 0 for p, _, _ in rows):
        raise InputError("The loss is not convex: a piece has a negative coefficient of a².")
    pieces = [rows[0]]
    for knot, row in zip(knots, rows[1:], strict=True):
        pieces.append(_joined(pieces[-1], knot, row))
    first_p, first_q, _ = pieces[0]
    last_p, last_q, _ = pieces[-1]
    if (first_p == 0 and first_q > 0) or (last_p == 0 and last_q < 0):
        raise InputError("The loss is not bounded below: an outer piece falls without end.")
    return tuple(pieces)


def _joined(before: Piece, knot: Fraction, piece: Piece) -> Piece:
    """The piece, shifted to have the value of the one before at the knot, and at least its slope."""
    p, q, r = piece
    slope_jump = piece_slope(piece, knot) - piece_slope(before, knot)
    slope_size = abs(p * knot) + abs(q) + abs(before[0] * knot) + abs(before[1])
    if slope_jump < -_ROUNDING * slope_size:
        raise InputError(f"The loss is not convex: its slope falls at the knot {float(knot)}.")
    value_jump = piece_value(piece, knot) - piece_value(before, knot)
    if abs(value_jump) > _ROUNDING * (_size_of_terms(before, knot) + _size_of_terms(piece, knot)):
        raise InputError(f"The loss is not continuous at the knot {float(knot)}.")
    if slope_jump < 0:
        q -= slope_jump
    r += piece_value(before, knot) - piece_value((p, q, r), knot)
    return p, q, r


def _size_of_terms(piece: Piece, a: Fraction) -> Fraction:
    p, q, r = piece
    return abs(p * a * a) + abs(q * a) + abs(r)


def _quadratic(a: Expression) -> Expression:
    import cvxpy as cp

    return cp.square(1 - a)


def _absolute(a: Expression) -> Expression:
    import cvxpy as cp

    return cp.abs(1 - a)


def _huber(a: Expression) -> Expression:
    import cvxpy as cp

    return cp.huber(1 - a, 1)


def _hinge(a: Expression) -> Expression:
    import cvxpy as cp

    return cp.pos(1 - a)


def _squared_hinge(a: Expression) -> Expression:
    import cvxpy as cp

    return cp.square(cp.pos(1 - a))


_NAMED = [
    Loss("quadratic", "(1 - a)^2", Piecewise([], [(1, -2, 1)], _quadratic)),
    Loss("absolute", "|1 - a|", Piecewise([1], [(0, -1, 1), (0, 1, -1)], _absolute)),
    Loss(
        "huber",
        "(1 - a)^2 if |1 - a| <= 1, else 2|1 - a| - 1",
        Piecewise([0, 2], [(0, -2, 1), (1, -2, 1), (0, 2, -3)], _huber),
    ),
    Loss("hinge", "max(1 - a, 0)", Piecewise([1], [(0, -1, 1), (0, 0, 0)], _hinge)),
    Loss("squared_hinge", "max(1 - a, 0)^2", Piecewise([1], [(1, -2, 1), (0, 0, 0)], _squared_hinge)),
    Loss("logistic", "ln(1 + e^-a)", Logistic(), log_odds=1),
    Loss("exponential", "e^-a", Exponential(), log_odds=2),
]
LOSSES = {loss.name: loss for loss in _NAMED}


def named_loss(name: object) -> Loss:
    """The built-in loss of this name. A user's argument goes through ``get_loss``, which takes a function too."""
    if not isinstance(name, str) or name not in LOSSES:
        raise InputError(
            f"Unknown loss {name!r}. Choose from {', '.join(LOSSES)}, or pass a function or a PiecewiseLoss."
        )
    return LOSSES[name]
