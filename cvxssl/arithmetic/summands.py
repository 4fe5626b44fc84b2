"""The exact minimiser of a small sum of piecewise linear-quadratic functions of affine forms.

The games of :mod:`cvxssl.certify` have float weights and a float solution to start from. Here the weights are
rationals such as 1/3, and there are so few variables that an active-set method can start anywhere.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from flint import fmpq_mat

from cvxssl.arithmetic.rational import ONE, ZERO
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.clock import Clock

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

    def sides(self, z: Any) -> tuple[int, int]:
        """The pieces to the left and to the right of z, which differ on a knot."""
        return bisect_left(self.knots, z), bisect_right(self.knots, z)

    def slope(self, side: int, z: Any) -> Any:
        piece = self.pieces[side]
        return None if piece is None else piece[0] * z + piece[1]

    def level(self, z: Any, slope: Any) -> tuple[Any, Any]:
        """The ends of the interval around z on which ``slope`` is a subgradient. None is unbounded."""
        low = high = z
        for side in range(self.sides(z)[0], -1, -1):
            if self.pieces[side] != (ZERO, slope):
                break
            low = self.knots[side - 1] if side else None
        for side in range(self.sides(z)[1], len(self.pieces)):
            if self.pieces[side] != (ZERO, slope):
                break
            high = self.knots[side] if side < len(self.knots) else None
        return low, high


LINEAR = Curve((), [(ZERO, ONE)])
NOT_NEGATIVE = Curve([ZERO], [None, (ZERO, ZERO)])
VANISHING = Curve([ZERO], [None, None])
Summand = tuple[Curve, Form]


def minimise(summands: Sequence[Summand], x: Vector) -> tuple[Vector, Vector] | None:
    """From a feasible x: a minimiser, and a subgradient of each summand there such that they cancel. None if unbounded.

    It minimises on the face of the knots that hold, stopping at each new one, and then asks an LP for those
    subgradients or for a way down. The sum falls from one face's minimum to the next, and the faces are finitely many.
    """
    while True:
        z = [form.at(x) for _, form in summands]
        sides = [curve.sides(at) for (curve, _), at in zip(summands, z, strict=True)]
        slopes = [
            (curve.slope(left, at), curve.slope(right, at))
            for (curve, _), at, (left, right) in zip(summands, z, sides, strict=True)
        ]
        step = _face_step(summands, sides, slopes, len(x))
        if step is None:
            subgradients, step = _subgradients(summands, sides, slopes, len(x))
            if subgradients is not None:
                return x, subgradients
        length = _step_length(summands, z, sides, step)
        if length is None:
            return None
        x = [at + length * change for at, change in zip(x, step, strict=True)]


def _some_solution(rows: list[Vector]) -> Vector | None:
    """A solution of equations whose last column is the right-hand side."""
    size = len(rows[0]) - 1
    echelon, rank = fmpq_mat(rows).rref()
    solution, column = [ZERO] * size, 0
    for row in range(rank):
        while not echelon[row, column]:
            column += 1
        if column == size:
            return None
        solution[column] = echelon[row, size]
    return solution


def _face_step(summands: Sequence[Summand], sides: list[Any], slopes: list[Any], size: int) -> Any:
    """The step to the local quadratic's minimum on the face, or a ray on which it falls; None at that minimum."""
    gradient, hessian, held = [ZERO] * size, [[ZERO] * size for _ in range(size)], []
    for (curve, form), (left, right), (slope, _) in zip(summands, sides, slopes, strict=True):
        if left != right:
            held.append([form.entries.get(j, ZERO) for j in range(size)])
            continue
        curvature = curve.pieces[left][0]  # type: ignore[index]
        for i, first in form.entries.items():
            gradient[i] += slope * first
            for j, second in form.entries.items() if curvature else ():
                hessian[i][j] += curvature * first * second
    conditions = [[*hessian[i], *(row[i] for row in held), -gradient[i]] for i in range(size)]
    step = _some_solution(conditions + [row + [ZERO] * (len(held) + 1) for row in held])
    if step is None:
        return _some_solution([[*row, ZERO] for row in hessian + held] + [[*gradient, -ONE]])
    return step[:size] if sum((g * d for g, d in zip(gradient, step, strict=False)), ZERO) else None


def _subgradients(summands: Sequence[Summand], sides: list[Any], slopes: list[Any], size: int) -> tuple[Any, Any]:
    """At the minimum of a face: subgradients that cancel and None, or None and a direction of descent."""
    chosen = [next((slope for slope in pair if slope is not None), ZERO) for pair in slopes]
    gradient = [ZERO] * size
    for (_, form), slope in zip(summands, chosen, strict=True):
        for j, entry in form.entries.items():
            gradient[j] += slope * entry
    if not any(gradient):
        return chosen, None
    program, held = FeasibilityLP(), [t for t, (left, right) in enumerate(sides) if left != right]
    for t in held:
        program.add(summands[t][1].entries, *(None if end is None else end - chosen[t] for end in slopes[t]))
    for j, entry in enumerate(gradient):
        program.require(j, -entry)
    outcome = _solved(program)
    if outcome.moves is None:
        return None, [outcome.farkas.get(j, ZERO) for j in range(size)]
    for variable, move in outcome.moves.items():
        chosen[held[variable]] += move
    return chosen, None


def _step_length(summands: Sequence[Summand], z: Vector, sides: list[Any], step: Vector) -> Any:
    """How far it is to the minimum along a direction of descent or, if that comes first, to a knot."""
    slope, curvature, stops = ZERO, ZERO, []
    for (curve, form), at, (left, right) in zip(summands, z, sides, strict=True):
        if change := form.change(step):
            side, ahead = (right, right) if change > 0 else (left, left - 1)
            slope += curve.slope(side, at) * change
            curvature += curve.pieces[side][0] * change * change
            if 0 <= ahead < len(curve.knots):
                stops.append((curve.knots[ahead] - at) / change)
    return min([*stops, -slope / curvature] if curvature else stops, default=None)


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
