"""Small sums of piecewise linear-quadratic functions of affine forms, with rational weights such as 1/3."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvxssl.arithmetic.active_set import ActiveSet
from cvxssl.arithmetic.rational import ONE, ZERO, objects
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.utils.clock import Clock

Vector = list[Any]


class Form(NamedTuple):
    """Σ entry·x[position] + constant."""

    entries: dict[int, Any]
    constant: Any = ZERO

    def change(self, step: Vector) -> Any:
        return sum((entry * step[position] for position, entry in self.entries.items()), ZERO)

    def at(self, x: Vector) -> Any:
        return self.change(x) + self.constant

    def plus(self, other: "Form", factor: Any = ONE) -> "Form":
        entries = dict(self.entries)
        for position, entry in other.entries.items():
            entries[position] = entries.get(position, ZERO) + factor * entry
        return Form({j: entry for j, entry in entries.items() if entry}, self.constant + factor * other.constant)


def coordinate(position: int, sign: int = 1, constant: Any = ZERO) -> Form:
    return Form({position: sign * ONE}, constant)


def difference(first: int, second: int) -> Form:
    return Form({first: ONE, second: -ONE})


class Curve(NamedTuple):
    """A convex function whose derivative on each piece is curvature·z + offset. It is +∞ on a piece that is None."""

    knots: Sequence[Any]
    pieces: Sequence[tuple[Any, Any] | None]

    def pieces_at(self, z: Any) -> tuple[int, int]:
        """The pieces to the left and to the right of z, which differ on a knot."""
        return bisect_left(self.knots, z), bisect_right(self.knots, z)

    def slope(self, side: int, z: Any) -> Any:
        piece = self.pieces[side]
        return None if piece is None else piece[0] * z + piece[1]

    def level(self, z: Any, slope: Any) -> tuple[Any, Any]:
        """The ends of the interval around z on which ``slope`` is a subgradient. None is unbounded."""
        low = high = z
        for side in range(self.pieces_at(z)[0], -1, -1):
            if self.pieces[side] != (ZERO, slope):
                break
            low = self.knots[side - 1] if side else None
        for side in range(self.pieces_at(z)[1], len(self.pieces)):
            if self.pieces[side] != (ZERO, slope):
                break
            high = self.knots[side] if side < len(self.knots) else None
        return low, high


LINEAR = Curve((), [(ZERO, ONE)])
NOT_NEGATIVE = Curve([ZERO], [None, (ZERO, ZERO)])
VANISHING = Curve([ZERO], [None, None])
Summand = tuple[Curve, Form]


def minimise(summands: Sequence[Summand], x: Vector) -> tuple[Vector, Vector] | None:
    """From a feasible x: a minimiser, and a subgradient of each summand there such that they cancel; or None."""
    total = _Sum(summands, x)
    with Clock(interruptible=False) as clock:
        subgradients = total.minimise(clock)
    return None if subgradients is None else (total.x, subgradients)


class _Sum(ActiveSet):
    def __init__(self, summands: Sequence[Summand], x: Vector) -> None:
        self.curves = [curve for curve, _ in summands]
        self.forms = [form for _, form in summands]
        self.matrix = objects((f.entries.get(j, ZERO) for f in self.forms for j in range(len(x))), (-1, len(x)))
        self._place(x)

    def _place(self, x: Vector) -> None:
        self.x, self.z = x, [form.at(x) for form in self.forms]
        self.pieces = [curve.pieces_at(z) for curve, z in zip(self.curves, self.z, strict=True)]
        self.on_knot = np.array([left != right for left, right in self.pieces], dtype=bool)
        each = zip(self.curves, self.z, self.pieces, strict=True)
        self.slopes = [(curve.slope(left, z), curve.slope(right, z)) for curve, z, (left, right) in each]
        self.chosen = objects(next((slope for slope in pair if slope is not None), ZERO) for pair in self.slopes)

    def face(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hessian = np.full((len(self.x), len(self.x)), ZERO, dtype=object)
        for t in np.flatnonzero(~self.on_knot):
            if curvature := self.curves[t].pieces[self.pieces[t][0]][0]:  # type: ignore[index]
                used = list(self.forms[t].entries)
                hessian[np.ix_(used, used)] += np.outer(self.matrix[t, used] * curvature, self.matrix[t, used])
        return self.chosen @ self.matrix, hessian, self.matrix[self.on_knot]

    def optimality(self) -> tuple[Vector | None, np.ndarray | None]:
        lp, held, chosen = FeasibilityLP(), np.flatnonzero(self.on_knot), list(self.chosen)
        for t in held:
            lp.add(self.forms[t].entries, *(None if end is None else end - chosen[t] for end in self.slopes[t]))
        for j, entry in enumerate(self.chosen @ self.matrix):
            lp.require(j, -entry)
        outcome = _solved(lp)
        if outcome.moves is None:
            return None, objects(outcome.farkas.get(j, ZERO) for j in range(len(self.x)))
        for variable, move in outcome.moves.items():
            chosen[held[variable]] += move
        return chosen, None

    def advance(self, direction: np.ndarray) -> bool:
        slope, curvature, stops = ZERO, ZERO, []
        for curve, form, z, (left, right) in zip(self.curves, self.forms, self.z, self.pieces, strict=True):
            if change := form.change(list(direction)):
                piece, ahead = (right, right) if change > 0 else (left, left - 1)
                slope += curve.slope(piece, z) * change
                curvature += curve.pieces[piece][0] * change * change  # type: ignore[index]
                if 0 <= ahead < len(curve.knots):
                    stops.append((curve.knots[ahead] - z) / change)
        if stops := [*stops, -slope / curvature] if curvature else stops:
            self._place(list(direction * min(stops) + self.x))
        return bool(stops)


def _solved(program: FeasibilityLP) -> Any:
    with Clock(interruptible=False) as clock:
        return program.solve(clock)


Limit = tuple[Form, Any, Any]


def some_point(limits: Sequence[Limit], x: Vector) -> Vector | None:
    """A point at which low ≤ form ≤ high for every limit: x itself if that will do, and None if there is none."""
    program, columns, missed = FeasibilityLP(), [dict[int, Any]() for _ in x], False
    for row, (form, low, high) in enumerate(limits):
        at = form.at(x)
        nearest = low if low is not None and at < low else high if high is not None and at > high else at
        missed |= nearest != at
        program.require(row, nearest - at)
        if low is None or low != high:
            program.add({row: -ONE}, *(None if end is None else end - nearest for end in (low, high)))
        for j, entry in form.entries.items():
            columns[j][row] = entry
    if not missed:
        return x
    variables = [program.add(column, None, None) for column in columns]
    moves = _solved(program).moves
    return None if moves is None else [at + moves.get(v, ZERO) for at, v in zip(x, variables, strict=True)]
