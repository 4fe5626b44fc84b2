"""Exact mode: where it applies, the true w_sup, and the rational optimum of the game."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cvxssl.arithmetic.linear import independent_columns, require_true_rank
from cvxssl.arithmetic.rational import ZERO, Exact, ExactMatrix, Rational, rational
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.face import PINNED, Face
from cvxssl.linear.least_norm import Steps, least_norm, least_squares_game
from cvxssl.linear.proofs.descent import descend
from cvxssl.linear.proofs.exact_game import ExactGame, ExactPoint, ExactRegularizer
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.model.game import LinearGame
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, dense

MAX_WEIGHTS, MAX_ROWS, MAX_ENTRIES, MAX_KNOWLEDGE = 256, 20_000, 1_000_000, 500


def past_limits(game: LinearGame, *, with_knowledge: bool = False) -> str | None:
    """Which limit of exact arithmetic the game exceeds, in words."""
    sizes = {
        "weights": (game.layout.size, MAX_WEIGHTS),
        "rows": (game.n_rows, MAX_ROWS),
        "rows times weights": (game.n_rows * game.layout.size, MAX_ENTRIES),
        "inequalities of knowledge": (len(game.knowledge) * with_knowledge, MAX_KNOWLEDGE),
    }
    return next(
        (f"{size:,} {name}, and the limit is {most:,}" for name, (size, most) in sizes.items() if size > most), None
    )


def is_within_reach(game: LinearGame) -> bool:
    """Whether the game can be evaluated in rationals."""
    return game.row_costs.is_rational and not past_limits(game)


def is_quadratic_program(game: LinearGame) -> bool:
    """Whether the game is an LP or a QP, or splits into some, so that its optimum is rational."""
    row_costs = game.row_costs
    if not row_costs.is_rational:
        return False
    if all(atom.is_polyhedral for atom in row_costs.atoms) or (
        row_costs.directions.shape[1] == 1 and not len(game.knowledge)
    ):
        return True
    bends = np.array([float(atom.pieces[0][0]) for atom in row_costs.atoms])
    hessians = np.einsum("ot,tr,ts->ors", row_costs.mix * bends, row_costs.directions, row_costs.directions)
    return not any(atom.knots for atom in row_costs.atoms) and bool((hessians == hessians[0]).all())


@dataclass(frozen=True, eq=False)
class Optimum:
    """A rational minimiser x = (w, ν), its value, and the multipliers that prove it."""

    x: Exact
    value: Rational
    proof: Stationary


def exact_optimum(game: LinearGame, baseline: Exact, guess: Candidate, clock: Clock) -> Optimum:
    point, proof = descend(ExactGame(game, baseline, clock=clock), guess, clock)
    return Optimum(point.x, point.value(), proof)


def exact_supervised(game: LinearGame, guess: Candidate, clock: Clock) -> Optimum:
    """The minimiser of R of least ‖coef‖₂, then of least biases."""
    first, proof = descend(ExactGame(game, clock=clock), guess, clock)
    shortest = partial(_shortest, near=guess.w, clock=clock)
    w = least_norm(game, _face(first, proof), first.x, shortest, _rationals, ExactMatrix)
    if w is None:
        return Optimum(first.x, first.value(), proof)
    # The multipliers hold at every minimiser, but which terms sit on a kink has changed.
    point = ExactPoint(first.exact, w)
    paid = np.argwhere(point.on_kink & point.paid(proof.q.enclosure.high > 0)).tolist()
    proof = replace(proof, kinks={(i, t): proof.kinks.get((i, t), first.left[t].item(i)) for t, i in paid})
    return Optimum(w, point.value(), proof)


def _rationals(numbers: Matrix) -> np.ndarray:
    return np.frompyfunc(rational, 1, 1)(dense(numbers))


def _face(point: ExactPoint, proof: Stationary) -> Face:
    exact, row_costs = point.exact, point.exact.row_costs
    lines = np.full((len(row_costs.atoms), exact.game.n_rows), PINNED)
    for t, atom in enumerate(row_costs.atoms):
        for place, (slope, _, _) in enumerate(atom.lines):
            lines[t, (point.left[t] - slope).sign() == 0] = place
    for (row, t), slope in proof.kinks.items():
        places = [place for place, line in enumerate(row_costs.atoms[t].lines) if rational(line[0]) == slope]
        lines[t, row] = places[0] if places else PINNED
    falling = np.array([slope.sign() < 0 for slope in point.left])
    at_left, at_right = (
        np.array([slope == end for slope, end in zip(proof.regularizer_slopes, ends, strict=True)], dtype=bool)
        for ends in (exact.left, exact.right)
    )
    return Face(proof.q.enclosure.high > 0, lines, falling, at_left, at_right)


def _shortest(w: Exact, steps: Steps, near: np.ndarray, clock: Clock) -> Exact | None:
    """The weights of least norm that these steps reach. The floats ``near`` suggest which limits hold there."""
    pinned, limits, start = np.vstack(steps.pinned), np.vstack(steps.limits), w[steps.free]
    pinned, binding = pinned[independent_columns(pinned.T)], limits.astype(bool).any(1)
    idle = ~np.vstack([pinned, limits]).astype(bool).any(0) & (start.sign() == 0)
    if len(pinned) + idle.sum() == len(start):  # nothing can move, but for loose weights that are 0
        return None
    A, b = Exact.of(np.eye(len(start))[steps.measured]), start[steps.measured]
    equal, within, slacks = Exact.of(pinned), Exact.of(limits[binding]), Exact.concatenate(steps.slacks)[binding]
    game = least_squares_game(*(part.floats() for part in (A, b, equal, within, slacks)))
    C = ExactMatrix(np.vstack([part.rationals() for part in (A, equal, within)]))
    shift = Exact.concatenate([b, np.zeros(len(pinned)), slacks])
    exact = ExactGame(game, regularizer=replace(ExactRegularizer.of(game.regularizer), C=C, shift=shift), clock=clock)
    guess, step = Candidate.at(game, near[steps.free] - start.floats()), np.full(len(w), ZERO, dtype=object)
    step[steps.free] = descend(exact, guess, clock, feasible=start * 0)[0].x.rationals()
    require_true_rank(not (np.vstack(steps.pinned) @ step[steps.free]).any())
    return (w + Exact.of(step)).reduced()
