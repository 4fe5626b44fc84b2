"""Membership where no labeling can be listed exactly: one near a listed q makes the gradient 0."""

from collections import defaultdict
from itertools import chain
from typing import Any

from .. import limits
from ..arithmetic import ONE, TWO, ZERO, Q, Vector, dot, total
from ..limits import require, spend
from ..reading import fields, index, items, matrix, nonnegative, number, read_simplex, vector
from .derivatives import derivatives_of, enclose_gradient, is_subgradient, unit
from .location import free_positions, times_transpose
from .problem import Box, Problem


def read_moves(problem: Problem, value: Any, count: int) -> list[dict[int, Vector]]:
    """For each move, the change of q in each row that it touches."""
    moves, entries = [], 0
    for listed in items(value, count, "moves"):
        move: dict[int, Vector] = defaultdict(lambda: [ZERO] * problem.n_classes)
        for entry in items(listed, None, "a move"):
            i, k, x = items(entry, 3, "an entry of a move")
            i, k = index(i, len(problem.unlabeled), "a move's row"), index(k, problem.n_classes, "a move's option")
            move[i][k] += number(x, "a move")
        require(not any(map(total, move.values())), "a move does not sum to 0 in a row")
        entries += len(move) * max(len(problem.costs.terms), problem.n_classes)
        require(entries <= limits.MAX_ENTRIES, "the moves have more entries than the limit")
        moves.append(dict(move))
    return moves


def check_slack(problem: Problem, q: list[Vector], moves: list[dict[int, Vector]], radius: Vector) -> None:
    """q + Σ δ·move is a labeling that meets the knowledge whenever |δ| ≤ radius."""
    slack = list(chain.from_iterable(q))
    by_column: dict[int, list[tuple[int, Q]]] = defaultdict(list)
    for m, move in enumerate(moves):
        for i, row in move.items():
            for j, x in enumerate(row, i * problem.n_classes):
                slack[j] -= abs(x) * radius[m]
                by_column[j].append((m, x))
    require(all(x >= ZERO for x in slack), "the moves can make a share negative")
    margins = []
    for columns, values, _ in problem.knowledge.inequalities:
        effects: dict[int, Q] = defaultdict(lambda: ZERO)
        for j, g in zip(columns, values, strict=True):
            spend(500 * len(by_column[j]))
            for m, x in by_column[j]:
                effects[m] += g * x
        margins.append(total(abs(x) * radius[m] for m, x in effects.items()))
    problem.knowledge.check_labeling(q, margins)


def check_interior(problem: Problem, value: Any, box: Box, minimises: bool) -> None:
    """δ ↦ δ − Y(r + Jδ) maps the box |δ| ≤ radius into its interior, so r + Jδ has a zero there."""
    keys = "kind shares moves constraints radius inverse penalty invariant"
    _, q, moves, held, radius, inverse, signs, invariant = fields(value, keys, "the membership")
    costs, derivatives = problem.costs, derivatives_of(problem.costs)
    first = len(problem.labeled)
    require(len(costs.options) == problem.n_classes, "an interior part needs one option for each label")
    rows = problem.unlabeled if minimises else problem.rows
    free = free_positions(problem, invariant, rows, penalised=not minimises)
    q = read_simplex(q, len(problem.unlabeled), problem.n_classes, "shares")
    constraints = problem.constraints()
    pairs = [items(pair, 2, "a held constraint") for pair in items(held, None, "constraints")]
    held = {index(j, len(constraints), "a constraint"): number(mu, "a constraint's multiplier") for j, mu in pairs}
    moves = read_moves(problem, moves, len(free) - len(held))
    radius = nonnegative(vector(radius, len(free), "radius"), "a radius")
    inverse = matrix(inverse, len(free), len(free), "inverse")
    check_slack(problem, q, moves, radius)
    measured = problem.rows if held else rows
    spans = dict(zip(measured, problem.spans(box, measured), strict=True))

    def enclose(by_row: dict[int, Vector]) -> tuple[Vector, Vector]:
        slopes = (
            (derivatives.slopes(spans[i], x, False), derivatives.slopes(spans[i], x, True)) for i, x in by_row.items()
        )
        return enclose_gradient(problem, list(by_row), slopes)

    given = [unit(label, problem.n_classes) for label in problem.labels] + q
    residual, error = enclose({i: given[i] for i in rows})
    if minimises:
        require(signs is None, "an interior part about the supervised fit takes no penalty")
    else:
        signs = vector(signs, problem.size, "penalty")
        require(not any(signs[problem.n_coef :]), "an intercept or threshold has a penalty")
        for j, w in enumerate(box.centre[: problem.n_coef]):
            slope = problem.l1 * signs[j] + TWO * problem.l2 * w
            require(is_subgradient(problem.penalty, w, slope), "the penalty's number is not a subgradient")
            residual[j] += slope

    columns = []
    for move, r in zip(moves, radius[: len(moves)], strict=True):
        centre, spread = enclose({first + i: row for i, row in move.items()})
        columns.append([centre[j] for j in free])
        error = [e + r * x for e, x in zip(error, spread, strict=True)]
    own = enclose({i: given[i] for i in problem.labeled}) if held and minimises else None
    for (c, mu), r in zip(held.items(), radius[len(moves) :], strict=True):
        if problem.surrogate.ordered:
            # At a minimiser of R, the multiplier of a tie is minus the sum of R's slopes by the thresholds below it.
            below = slice(problem.size - problem.n_thresholds, constraints[c][1][0])
            least = ZERO if own is None else -total(own[0][below]) - total(own[1][below])
            require(least > ZERO if minimises else not problem.slacks(box.centre)[c], "a held constraint may be slack")
            require(r <= least + mu, "a held constraint's multiplier can be negative")
        gradient = dict(constraints[c])
        residual = [x - mu * gradient.get(j, ZERO) for j, x in enumerate(residual)]
        columns.append([-gradient.get(j, ZERO) for j in free])
    for a, (offset, *row) in enumerate(times_transpose(inverse, [[residual[j] for j in free], *columns])):
        row[a] -= ONE
        reach = abs(offset) + dot(map(abs, row), radius) + dot(map(abs, inverse[a]), [error[j] for j in free])
        require(reach < radius[a], "the moves are not proved to reach a zero of the gradient")
