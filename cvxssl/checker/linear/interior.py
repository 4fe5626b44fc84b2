"""Membership where no labeling can be listed exactly: one near a listed q makes the gradient 0.

The unknowns δ are the sizes of some moves of q, and then changes to the multipliers of the held constraints. At the
free positions, the gradient of R_q is r + Jδ. With a listed matrix Y, if δ ↦ δ − Y(r + Jδ) maps the box |δ| ≤ radius
into its interior, then r + Jδ has a zero there.

At a minimiser of R, 0 is a subgradient of R, so r and J come from the unlabeled rows alone.
"""

from typing import Any

from .. import limits
from ..arithmetic import ONE, TWO, ZERO, Q, Span, Vector, dot, times_transpose, total, unit
from ..limits import require
from ..moves import Move, check_moves_are_labelings, read_move
from ..reading import fields, index, items, matrix, nonnegative, number, read_simplex, vector
from .derivatives import derivatives_of, is_subgradient
from .gradients import Enclosure, enclose_gradient
from .invariants import free_positions
from .problem import Box, Problem


def check_interior(problem: Problem, value: Any, box: Box, minimises: bool) -> None:
    """The point, or with ``minimises`` each minimiser of R in the box, minimises R_q for some q."""
    keys = "kind shares moves constraints radius inverse penalty invariant"
    _, q, moves, held, radius, inverse, signs, invariant = fields(value, keys, "the membership")
    require(len(problem.costs.options) == problem.n_classes, "an interior part needs one option for each label")
    rows = problem.unlabeled if minimises else problem.rows
    free = free_positions(problem, invariant, rows, penalised=not minimises)
    q = read_simplex(q, len(problem.unlabeled), problem.n_classes, "shares")
    held = read_held(problem, held)
    moves = read_moves(problem, moves, len(free) - len(held))
    radius = nonnegative(vector(radius, len(free), "radius"), "a radius")
    move_radii = radius[: len(moves)]
    held_radii = radius[len(moves) :]
    inverse = matrix(inverse, len(free), len(free), "inverse")
    check_moves_are_labelings(problem.knowledge, q, moves, move_radii)

    measured = problem.rows if held else rows
    spans = dict(zip(measured, problem.spans(box, measured), strict=True))
    labeling = [unit(label, problem.n_classes) for label in problem.labels] + q
    residual, error = cost_gradient(problem, spans, {i: labeling[i] for i in rows})
    if minimises:
        require(signs is None, "an interior part about the supervised fit takes no penalty")
    else:
        add_penalty(problem, residual, signs, box.centre)

    # The columns of J. The width of a move's column, times its radius, goes into the error of r.
    columns = []
    for move, move_radius in zip(moves, move_radii, strict=True):
        column = cost_gradient(problem, spans, {problem.unlabeled[i]: change for i, change in move.items()})
        columns.append(column.centre)
        error = [e + move_radius * width for e, width in zip(error, column.radius, strict=True)]

    if held and problem.surrogate.ordered:
        supervised = None
        if minimises:
            supervised = cost_gradient(problem, spans, {i: labeling[i] for i in problem.labeled})
        check_held_inequalities(problem, held, held_radii, box.centre, supervised)
    constraints = problem.constraints()
    for c, mu in held.items():
        held_column = [ZERO] * problem.size
        for j, sign in constraints[c]:
            held_column[j] = -sign
            residual[j] -= mu * sign
        columns.append(held_column)

    check_zero(Enclosure(residual, error), columns, free, inverse, radius)


def read_held(problem: Problem, value: Any) -> dict[int, Q]:
    """The multiplier μ of each held constraint."""
    count = len(problem.constraints())
    held = {}
    for pair in items(value, None, "constraints"):
        c, mu = items(pair, 2, "a held constraint")
        c = index(c, count, "a constraint")
        held[c] = number(mu, "a constraint's multiplier")
    return held


def read_moves(problem: Problem, value: Any, count: int) -> list[Move]:
    moves = []
    entries = 0
    for listed in items(value, count, "moves"):
        move = read_move(problem.knowledge, listed)
        entries += len(move) * max(len(problem.costs.terms), problem.n_classes)
        require(entries <= limits.MAX_ENTRIES, "the moves have more entries than the limit")
        moves.append(move)
    return moves


def cost_gradient(problem: Problem, spans: dict[int, list[Span]], by_row: dict[int, Vector]) -> Enclosure:
    """Of Σ_ik by_row[i][k]·(the cost of label k in row i), throughout the spans, kinks included."""
    derivatives = derivatives_of(problem.costs)
    slopes = []
    for i, row in by_row.items():
        low = derivatives.slopes(spans[i], row, False)
        high = derivatives.slopes(spans[i], row, True)
        slopes.append((low, high))
    return enclose_gradient(problem, list(by_row), slopes)


def add_penalty(problem: Problem, gradient: Vector, value: Any, weights: Vector) -> None:
    """Add l1·s + 2·l2·w to a gradient, where s is the listed subgradient of ‖coef‖₁."""
    signs = vector(value, problem.size, "penalty")
    require(not any(signs[problem.n_coef :]), "an intercept or threshold has a penalty")
    for j in range(problem.n_coef):
        slope = problem.l1 * signs[j] + TWO * problem.l2 * weights[j]
        require(is_subgradient(problem.penalty, weights[j], slope), "the penalty's number is not a subgradient")
        gradient[j] += slope


def check_held_inequalities(
    problem: Problem, held: dict[int, Q], radii: Vector, centre: Vector, supervised: Enclosure | None
) -> None:
    """Each held constraint θ_c ≤ θ_{c+1} is tight, and its whole multiplier m + μ + δ is not negative.

    At a point, m = 0. At a minimiser of R, m is R's own multiplier: minus the sum of R's slopes by θ_0 to θ_c, which
    ``supervised`` encloses. If m is positive, the constraint is tight there.
    """
    slacks = problem.slacks(centre)
    for (c, mu), radius in zip(held.items(), radii, strict=True):
        if supervised is None:
            least = ZERO
            is_tight = slacks[c] == ZERO
        else:
            below = slice(problem.first_threshold, problem.first_threshold + c + 1)
            least = -total(supervised.centre[below]) - total(supervised.radius[below])
            is_tight = least > ZERO
        require(is_tight, "a held constraint may be slack")
        require(radius <= least + mu, "a held constraint's multiplier can be negative")


def check_zero(
    residual: Enclosure, columns: list[Vector], free: list[int], inverse: list[Vector], radius: Vector
) -> None:
    """|Y·r| + |Y·J − I|·radius + |Y|·error < radius in each entry, on the free positions."""
    error = [residual.radius[j] for j in free]
    restricted = [[column[j] for j in free] for column in [residual.centre, *columns]]
    for a, (offset, *row) in enumerate(times_transpose(inverse, restricted)):
        row[a] -= ONE
        image = abs(offset) + dot(map(abs, row), radius) + dot(map(abs, inverse[a]), error)
        require(image < radius[a], "the moves are not proved to reach a zero of the gradient")
