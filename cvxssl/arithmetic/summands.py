"""Small sums of piecewise linear-quadratic functions of affine forms, with rational weights such as 1/3."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.active_set import ActiveSet
from cvxssl.arithmetic.rational import ONE, ZERO, Rational, objects, rational_zeros
from cvxssl.arithmetic.simplex import FeasibilityLP, LPResult, shifted_bound
from cvxssl.utils.clock import Clock

Vector = list[Rational]


class Form(NamedTuple):
    """Σ entry·x[position] + constant."""

    entries: dict[int, Rational]
    constant: Rational = ZERO

    def change(self, step: Vector) -> Rational:
        return sum((entry * step[position] for position, entry in self.entries.items()), ZERO)

    def at(self, x: Vector) -> Rational:
        return self.change(x) + self.constant

    def plus(self, other: "Form", factor: Rational = ONE) -> "Form":
        entries = dict(self.entries)
        for position, entry in other.entries.items():
            entries[position] = entries.get(position, ZERO) + factor * entry
        nonzero = {position: entry for position, entry in entries.items() if entry}
        return Form(nonzero, self.constant + factor * other.constant)


def coordinate(position: int, sign: int = 1, constant: Rational = ZERO) -> Form:
    return Form({position: sign * ONE}, constant)


def difference(first: int, second: int) -> Form:
    return Form({first: ONE, second: -ONE})


class Curve(NamedTuple):
    """A convex function whose derivative on each piece is curvature·z + offset. It is +∞ on a piece that is None."""

    knots: Sequence[Rational]
    pieces: Sequence[tuple[Rational, Rational] | None]

    def pieces_at(self, z: Rational) -> tuple[int, int]:
        """The pieces to the left and to the right of z, which differ on a knot."""
        return bisect_left(self.knots, z), bisect_right(self.knots, z)

    def slope(self, side: int, z: Rational) -> Rational:
        """The derivative of one piece at z; None where the function is infinite."""
        piece = self.pieces[side]
        if piece is None:
            return None
        curvature, offset = piece
        return curvature * z + offset

    def curvature(self, side: int) -> Rational:
        """The second derivative of a piece on which the function is finite."""
        piece = self.pieces[side]
        assert piece is not None
        return piece[0]

    def level(self, z: Rational, slope: Rational) -> tuple[Rational, Rational]:
        """The ends of the interval around z on which ``slope`` is a subgradient. None is unbounded."""
        ends = [None, *self.knots, None]
        left, right = self.pieces_at(z)
        low = high = z
        for side in range(left, -1, -1):
            if self.pieces[side] != (ZERO, slope):
                break
            low = ends[side]
        for side in range(right, len(self.pieces)):
            if self.pieces[side] != (ZERO, slope):
                break
            high = ends[side + 1]
        return low, high


LINEAR = Curve((), [(ZERO, ONE)])
NOT_NEGATIVE = Curve([ZERO], [None, (ZERO, ZERO)])
VANISHING = Curve([ZERO], [None, None])
Summand = tuple[Curve, Form]
#: low ≤ form ≤ high, as (form, low, high). An end that is None is infinite.
Limit = tuple[Form, Rational, Rational]


def minimise(summands: Sequence[Summand], x: Vector) -> tuple[Vector, Vector] | None:
    """From a feasible x: a minimiser, and a subgradient of each summand there such that they cancel; or None."""
    total = _Sum(summands, x)
    with Clock(interruptible=False) as clock:
        subgradients = total.minimise(clock)
    if subgradients is None:
        return None
    return total.x, subgradients


class _Sum(ActiveSet[Vector]):
    """Σ curve(z), with z = form(x). ``matrix`` has a row for each form."""

    def __init__(self, summands: Sequence[Summand], x: Vector) -> None:
        self.curves = [curve for curve, _ in summands]
        self.forms = [form for _, form in summands]
        self.matrix = rational_zeros((len(summands), len(x)))
        for row, form in zip(self.matrix, self.forms, strict=True):
            for position, entry in form.entries.items():
                row[position] = entry
        self._place(x)

    def _place(self, x: Vector) -> None:
        """``slopes`` has each summand's left and right derivative, and ``chosen`` one subgradient."""
        self.x = x
        self.z = [form.at(x) for form in self.forms]
        self.pieces = [curve.pieces_at(z) for curve, z in zip(self.curves, self.z, strict=True)]
        self.on_knot = np.array([left != right for left, right in self.pieces], dtype=bool)
        self.slopes = []
        for curve, z, (left, right) in zip(self.curves, self.z, self.pieces, strict=True):
            self.slopes.append((curve.slope(left, z), curve.slope(right, z)))
        self.chosen = objects(_some_subgradient(left, right) for left, right in self.slopes)

    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hessian = rational_zeros((len(self.x), len(self.x)))
        for t in np.flatnonzero(~self.on_knot):
            curvature = self.curves[t].curvature(self.pieces[t][0])
            if curvature:
                used = list(self.forms[t].entries)
                hessian[np.ix_(used, used)] += np.outer(self.matrix[t, used] * curvature, self.matrix[t, used])
        return self.chosen @ self.matrix, hessian, self.matrix[self.on_knot]

    def optimality(self) -> tuple[Vector | None, np.ndarray | None]:
        lp = FeasibilityLP()
        on_knot = np.flatnonzero(self.on_knot)
        subgradients = list(self.chosen)
        for t in on_knot:
            left, right = self.slopes[t]
            lp.add(self.forms[t].entries, shifted_bound(left, subgradients[t]), shifted_bound(right, subgradients[t]))
        for position, slope in enumerate(self.chosen @ self.matrix):
            lp.require(position, -slope)
        result = _solved(lp)
        if result.moves is None:
            farkas = result.farkas or {}
            return None, objects(farkas.get(position, ZERO) for position in range(len(self.x)))
        for variable, move in result.moves.items():
            subgradients[on_knot[variable]] += move
        return subgradients, None

    def advance(self, direction: np.ndarray) -> bool:
        slope = curvature = ZERO
        stops = []
        for curve, form, z, (left, right) in zip(self.curves, self.forms, self.z, self.pieces, strict=True):
            change = form.change(list(direction))
            if not change:
                continue
            if change > 0:
                piece = next_knot = right
            else:
                piece = left
                next_knot = left - 1
            slope += curve.slope(piece, z) * change
            curvature += curve.curvature(piece) * change * change
            if 0 <= next_knot < len(curve.knots):
                stops.append((curve.knots[next_knot] - z) / change)
        if curvature:
            stops.append(-slope / curvature)
        if stops:
            self._place(list(direction * min(stops) + self.x))
        return bool(stops)


def _some_subgradient(left: Rational, right: Rational) -> Rational:
    if left is not None:
        return left
    if right is not None:
        return right
    return ZERO


def _solved(lp: FeasibilityLP) -> LPResult:
    with Clock(interruptible=False) as clock:
        return lp.solve(clock)


def some_point(limits: Sequence[Limit], x: Vector) -> Vector | None:
    """A point at which low ≤ form ≤ high for every limit: x itself if that will do, and None if there is none."""
    lp = FeasibilityLP()
    columns: list[dict[int, Rational]] = [{} for _ in x]
    is_feasible = True
    for row, (form, low, high) in enumerate(limits):
        value = form.at(x)
        nearest = clamped(value, low, high)
        is_feasible &= nearest == value
        lp.require(row, nearest - value)
        if low is None or low != high:
            lp.add({row: -ONE}, shifted_bound(low, nearest), shifted_bound(high, nearest))
        for position, entry in form.entries.items():
            columns[position][row] = entry
    if is_feasible:
        return x
    variables = [lp.add(column, None, None) for column in columns]
    moves = _solved(lp).moves
    if moves is None:
        return None
    return [value + moves.get(variable, ZERO) for value, variable in zip(x, variables, strict=True)]


def clamped(value: Rational, low: Rational | None, high: Rational | None) -> Rational:
    """The nearest number between two ends, of which None is infinite."""
    if low is not None and value < low:
        return low
    if high is not None and value > high:
        return high
    return value
