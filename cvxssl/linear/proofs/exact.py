"""Exact mode: where it applies, the true w_sup, and the rational optimum of the game."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cvxssl.arithmetic.least_squares import shortest_step
from cvxssl.arithmetic.linear import independent_columns, require_true_rank
from cvxssl.arithmetic.rational import ZERO, Exact, ExactMatrix, Rational, rational, rational_zeros
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.face import PINNED, Face
from cvxssl.linear.least_norm import Arithmetic, FaceSteps, least_norm
from cvxssl.linear.proofs.descent import descend
from cvxssl.linear.proofs.exact_game import ExactGame, ExactPoint
from cvxssl.linear.proofs.ridge import is_ridge, ridge_fit
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, dense

MAX_WEIGHTS = 256
MAX_ROWS = 20_000
MAX_ENTRIES = 1_000_000
MAX_KNOWLEDGE = 500


def past_limits(game: LinearGame, *, with_knowledge: bool = False) -> str | None:
    """Which limit of exact arithmetic the game exceeds, in words."""
    limits = [
        ("weights", game.layout.size, MAX_WEIGHTS),
        ("rows", game.n_rows, MAX_ROWS),
        ("rows times weights", game.n_rows * game.layout.size, MAX_ENTRIES),
    ]
    if with_knowledge:
        limits.append(("inequalities of knowledge", len(game.knowledge), MAX_KNOWLEDGE))
    for name, size, most in limits:
        if size > most:
            return f"{size:,} {name}, and the limit is {most:,}"
    return None


def is_within_reach(game: LinearGame) -> bool:
    """Whether the game can be evaluated in rationals."""
    return game.row_costs.is_rational and not past_limits(game)


def suits_ridge_witness(game: LinearGame) -> bool:
    """Past the limit on rows × weights it is only for several scores, since those have no other proof."""
    if not is_ridge(game) or len(game.knowledge):
        return False
    if game.row_costs.n_scores == 1:
        return is_within_reach(game)
    return game.layout.size <= MAX_WEIGHTS and game.n_rows <= MAX_ROWS


def is_quadratic_program(game: LinearGame) -> bool:
    """Whether the game is an LP or a QP, or splits into some, so that its optimum is rational."""
    row_costs = game.row_costs
    if not row_costs.is_rational:
        return False
    if all(atom.is_polyhedral for atom in row_costs.atoms):
        return True
    if row_costs.n_local == 1 and not len(game.knowledge):
        return True
    if any(atom.knots for atom in row_costs.atoms):
        return False
    # The options must differ by linear terms.
    squares = np.array([float(atom.pieces[0][0]) for atom in row_costs.atoms])
    hessians = np.einsum("ot,tr,ts->ors", row_costs.mix * squares, row_costs.directions, row_costs.directions)
    return bool((hessians == hessians[0]).all())


@dataclass(frozen=True, eq=False)
class Optimum:
    """A rational minimiser x = (w, ν), its value, and the multipliers that prove it."""

    x: Exact
    value: Rational
    proof: Stationary


@dataclass(frozen=True, eq=False)
class ExactFit:
    """The true w_sup, and the multipliers that prove it a minimiser of R."""

    w: Exact
    proof: Stationary


def exact_optimum(game: LinearGame, baseline: Exact, guess: Candidate, clock: Clock) -> Optimum:
    point, proof = descend(ExactGame(game, baseline, clock), guess, clock)
    return Optimum(point.x, point.value(), proof)


def exact_supervised(game: LinearGame, guess: Candidate, clock: Clock) -> ExactFit:
    """The minimiser of R of least ‖coef‖₂, then of least biases."""
    w = ridge_fit(game, clock) if is_ridge(game) else None
    if w is not None:
        labels = Responsibilities.of_labeled(game.labelings)
        return ExactFit(w, Stationary(labels, {}, [ZERO] * len(game.regularizer)))

    first, proof = descend(ExactGame(game, None, clock), guess, clock)
    rationals = Arithmetic(_rationals, ExactMatrix, shortest=partial(_shortest_weights, guess.w, clock))
    w = least_norm(game, _face(first, proof), first.x, rationals)
    if w is None:
        return ExactFit(first.x, proof)

    # The multipliers hold at every minimiser, but which terms sit on a kink has changed.
    point = ExactPoint(first.exact, w)
    has_mass = point.exact.used_terms(proof.q.enclosure.high > 0)
    kinks = {}
    for t, row in np.argwhere(point.on_kink & has_mass).tolist():
        kinks[row, t] = proof.kinks.get((row, t), first.left[t].item(row))
    return ExactFit(w, replace(proof, kinks=kinks))


def _rationals(numbers: Matrix) -> np.ndarray:
    return np.frompyfunc(rational, 1, 1)(dense(numbers))


def _face(point: ExactPoint, proof: Stationary) -> Face:
    exact = point.exact
    atoms = exact.row_costs.atoms
    lines = np.full((len(atoms), exact.game.n_rows), PINNED)
    for t, atom in enumerate(atoms):
        for place, (slope, _, _) in enumerate(atom.lines):
            lines[t, (point.left[t] - slope).sign() == 0] = place
    for (row, t), subgradient in proof.kinks.items():
        lines[t, row] = PINNED
        for place, (slope, _, _) in enumerate(atoms[t].lines):
            if rational(slope) == subgradient:
                lines[t, row] = place

    def is_at(ends: list[Rational]) -> np.ndarray:
        pairs = zip(proof.regularizer_slopes, ends, strict=True)
        return np.array([slope == end for slope, end in pairs], dtype=bool)

    falling = np.array([slope.sign() < 0 for slope in point.left])
    return Face(proof.q.enclosure.high > 0, lines, falling, is_at(exact.left), is_at(exact.right))


def _shortest_weights(guess: np.ndarray, clock: Clock, w: Exact, steps: FaceSteps) -> Exact | None:
    """The weights of least norm that these steps reach. The floats ``guess`` are near them."""
    start = w[steps.free]
    all_equalities = np.vstack(steps.equalities)
    equalities = all_equalities[independent_columns(all_equalities.T)]
    inequalities = np.vstack(steps.inequalities)
    is_unconstrained = ~np.vstack([equalities, inequalities]).astype(bool).any(0)
    stays_zero = is_unconstrained & (start.sign() == 0)
    if len(equalities) + stays_zero.sum() == len(start):
        return None

    binds = inequalities.astype(bool).any(1)
    slacks = Exact.concatenate(steps.slacks)[binds]
    guessed_step = guess[steps.free] - start.floats()
    free_step = shortest_step(start, steps.measured, equalities, inequalities[binds], slacks, guessed_step, clock)
    require_true_rank(not (all_equalities @ free_step).any())
    step = rational_zeros(len(w))
    step[steps.free] = free_step
    return (w + Exact.of(step)).reduced()
