"""Exact mode: where it applies, the true w_sup, and the rational optimum of the game."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from cvxssl.arithmetic.linear import independent_columns
from cvxssl.arithmetic.rational import ZERO, Exact, ExactMatrix, objects, rational
from cvxssl.certify.descent import descend
from cvxssl.certify.exact_game import ExactGame, ExactPoint, ExactSides
from cvxssl.certify.stationarity import Stationary
from cvxssl.clock import Clock
from cvxssl.model.face import PINNED, row_bounds
from cvxssl.model.game import LinearGame
from cvxssl.newton.program import Sides
from cvxssl.newton.routes import solve_game
from cvxssl.newton.scaling import Candidate
from cvxssl.newton.supervised import without_rows

MAX_WEIGHTS, MAX_ROWS, MAX_ENTRIES, MAX_KNOWLEDGE = 256, 20_000, 1_000_000, 500


def past_limits(game: LinearGame, *, with_prices: bool = False) -> str | None:
    """Which limit of exact arithmetic the game exceeds, in words."""
    sizes = {
        "weights": (game.layout.size, MAX_WEIGHTS),
        "rows": (game.n_rows, MAX_ROWS),
        "rows times weights": (game.n_rows * game.layout.size, MAX_ENTRIES),
        "inequalities of knowledge": (len(game.knowledge) * with_prices, MAX_KNOWLEDGE),
    }
    return next(
        (f"{size:,} {name}, and the limit is {most:,}" for name, (size, most) in sizes.items() if size > most), None
    )


def is_within_reach(game: LinearGame) -> bool:
    """Whether the game can be evaluated in rationals."""
    return game.template.is_rational and not past_limits(game)


def is_quadratic_program(game: LinearGame) -> bool:
    """Whether the game is an LP or a QP, or splits into some, so that its optimum is rational."""
    template = game.template
    if not template.is_rational:
        return False
    if all(atom.is_polyhedral for atom in template.atoms) or (
        template.directions.shape[1] == 1 and not len(game.knowledge)
    ):
        return True
    bends = np.array([float(atom.pieces[0][0]) for atom in template.atoms])
    hessians = np.einsum("ot,tr,ts->ors", template.mix * bends, template.directions, template.directions)
    return not any(atom.knots for atom in template.atoms) and bool((hessians == hessians[0]).all())


@dataclass(frozen=True, eq=False)
class Optimum:
    """A rational minimiser x = (w, ν), its value, and the multipliers that prove it."""

    x: Exact
    value: Any
    proof: Stationary


def exact_optimum(game: LinearGame, baseline: Exact, guess: Candidate, clock: Clock) -> Optimum:
    site, proof = descend(ExactGame(game, baseline), guess, clock)
    return Optimum(site.x, site.value(), proof)


def exact_supervised(game: LinearGame, guess: Candidate, clock: Clock) -> Optimum:
    """The minimiser of R of least ‖coef‖₂, then of least biases."""
    exact, layout = ExactGame(game), game.layout
    site, proof = descend(exact, guess, clock)
    biases, first = np.arange(layout.size) >= layout.n_coef, site
    stages = [(np.ones_like(biases), ~biases)] * (not game.penalty.l2) + [(biases, biases)] * bool(biases.any())
    for free, measured in stages:
        pinned, limits = _face(site, first, proof, np.flatnonzero(free))
        pinned = [pinned[j] for j in independent_columns(_matrix(pinned, free.sum()).T)]
        idle = ~_matrix(pinned + limits, free.sum()).astype(bool).any(0) & (site.x[free].sign() == 0)
        if len(pinned) + idle.sum() == free.sum():  # nothing can move, but for loose weights that are 0
            break
        step = np.full(layout.size, ZERO, dtype=object)
        near = guess.w[free] - site.x[free].floats()
        step[free] = _shortest(site.x[free], measured[free], pinned, limits, near, clock).rationals()
        site = ExactPoint(exact, (site.x + Exact.of(step)).reduced())
    if site is not first:  # the multipliers hold at every minimiser, but which terms sit on a kink has changed
        paid = np.argwhere(site.on_kink & site.paid(proof.shares.enclosure.high > 0)).tolist()
        proof = replace(proof, kinks={(i, t): proof.kinks.get((i, t), first.left[t].item(i)) for t, i in paid})
    return Optimum(site.x, site.value(), proof)


Constraint = tuple[list[Any], Any]


def _matrix(constraints: list[Constraint], size: int) -> np.ndarray:
    return objects((x for gradient, _ in constraints for x in gradient), (len(constraints), size))


def _face(
    site: ExactPoint, first: ExactPoint, proof: Stationary, free: np.ndarray
) -> tuple[list[Constraint], list[Constraint]]:
    """The steps of the free weights that stay among the minimisers: gradient·step = 0, and gradient·step ≥ −room."""
    exact, template = site.exact, site.exact.template
    lines = np.full((len(template.atoms), exact.game.n_rows), PINNED)
    for t, atom in enumerate(template.atoms):
        for place, (slope, _, _) in enumerate(atom.lines):
            lines[t, (first.left[t] - slope).sign() == 0] = place
    for (row, t), slope in proof.kinks.items():
        places = [place for place, line in enumerate(template.atoms[t].lines) if rational(line[0]) == slope]
        lines[t, row] = places[0] if places else PINNED
    falling = np.array([slope.sign() < 0 for slope in first.left])
    pinned: list[Constraint] = []
    limits: list[Constraint] = []

    def restricted(gradient: dict[int, Any], sign: int = 1) -> list[Any]:
        return [sign * gradient.get(position, ZERO) for position in free.tolist()]

    for rows, direction, constant in row_bounds(exact.game, proof.shares.enclosure.high > 0, lines, falling):
        if not len(rows):
            continue
        room = sum((x * entry for entry, x in zip(direction, site.local, strict=True)), site.local[0] * 0)
        room = room + (constant or Fraction(0))
        if len(free) < exact.layout.size:  # only the biases are free, so every row has the same gradient
            rows = rows[[room.numerators[rows].argmin()]]
        local = [rational(entry) for entry in direction]
        for row in rows.tolist():
            gradient = restricted(exact.lift(row, local))
            pinned.append((gradient, ZERO)) if constant is None else limits.append((gradient, room.item(row)))
    for j, slope in enumerate(proof.sides):
        if exact.sides.ridge[j] or slope not in (exact.left[j], exact.right[j]):
            pinned.append((restricted(exact.side_row(j)), ZERO))
        else:
            sign = 1 if slope == exact.right[j] else -1
            limits.append((restricted(exact.side_row(j), sign), sign * site.r.item(j)))
    return pinned, [limit for limit in limits if any(limit[0])]


def _shortest(
    w: Exact, measured: np.ndarray, pinned: list[Constraint], limits: list[Constraint], near: np.ndarray, clock: Clock
) -> Exact:
    """The step of least ‖(w + step)[measured]‖ under the constraints: a game that has sides and no rows."""
    size, counts = len(w), [int(measured.sum()), len(pinned), len(limits)]
    C = Exact.of(np.vstack([np.eye(size, dtype=int)[measured].astype(object), _matrix(pinned + limits, size)]))
    shift = Exact.concatenate([w[measured], Exact.of([room for _, room in pinned + limits])])
    ridge, left, right = (np.repeat(each, counts) for each in ([1.0, 0, 0], [0, -np.inf, -np.inf], [0, np.inf, 0]))
    floats, game = Sides(C.floats(), shift.floats(), ridge, left, right), without_rows(size)
    guess = solve_game(game, near, clock, sides=floats, rescue=False)
    sides = replace(ExactSides.of(floats), C=ExactMatrix(C), shift=shift)
    return descend(ExactGame(game, sides=sides), guess, clock, feasible=Exact.of(np.zeros(size)))[0].x
