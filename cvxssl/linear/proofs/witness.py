"""A proof that some q near a float one makes the gradient exactly 0, wherever in a box the weights lie.

A few moves of q keep the tight knowledge. With r the gradient, J its change per move and Y an approximate inverse,
|Y·r| + |I − Y·J|·radius < radius shows that J·δ = −r has a solution with |δ| ≤ radius. The multiplier of a constraint
that is surely tight is one more move.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.linear import pivoted, require_true_rank, spanning
from cvxssl.arithmetic.rational import ONE, ZERO, Rational, approximate, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.dependence import invariant_directions
from cvxssl.linear.proofs.derivatives import arguments, gradient
from cvxssl.linear.proofs.location import MAX_WEIGHTS, Location
from cvxssl.model.game import UNLABELED, LinearGame
from cvxssl.solving.responsibilities import KnowledgeColumns, Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense

#: A smaller multiplier may be rounding, and leaves no slack to move it.
_CLEARLY_POSITIVE = 1e-9
#: A change of the responsibilities, by (row, option).
Move = dict[tuple[int, int], Rational]


@dataclass(frozen=True, eq=False)
class Interior:
    """The proof above.

    Attributes
    ----------
    constraints : the multiplier of each constraint that is used
    radius, inverse : for the moves, then for those constraints
    penalty : the subgradient of ‖coef‖₁ at a given model; None at w_sup
    invariant : directions that change nothing. The gradient is not tested at their positions.
    """

    q: Responsibilities
    moves: list[Move]
    constraints: dict[int, float]
    radius: np.ndarray
    inverse: np.ndarray
    penalty: np.ndarray | None
    invariant: dict[int, np.ndarray]


class _HeldConstraints(NamedTuple):
    """Tight constraints with their normals as columns. Each multiplier may fall to minus its entry of ``floors``."""

    indices: np.ndarray
    normals: np.ndarray
    multipliers: np.ndarray
    floors: np.ndarray

    def allow(self, radius: np.ndarray) -> bool:
        """Whether the multipliers stay in range if they move by twice this much."""
        slack = (Interval.of(self.floors) + self.multipliers).low
        return bool((np.isinf(self.floors) | (slack >= 2 * radius)).all())


def interior_witness(
    game: LinearGame, location: Location, q: Responsibilities, candidate: Candidate, clock: Clock
) -> Interior | None:
    """The proof for responsibilities that meet the knowledge exactly; None if it does not go through."""
    layout = game.layout
    if layout.size > MAX_WEIGHTS or game.row_costs.has_rival_options or not game.n_unlabeled:
        return None
    is_given_model = location.proof is None
    if is_given_model:
        residual, signs = _gradient_with_penalty(game, location.box, q, candidate)
        invariant = invariant_directions(game)
    else:  # 0 is among R's subgradients, so the unlabeled rows must balance by themselves.
        residual = gradient(replace(game, weight=game.weight * (game.labels == UNLABELED)), location.box, q)
        signs = None
        invariant = invariant_directions(game.unlabeled)
    clock.check("seeking a witness")
    tested = np.array([position for position in range(layout.size) if position not in invariant], dtype=int)
    if not len(tested):
        return Interior(q, [], {}, np.zeros(0), np.zeros((0, 0)), signs, invariant)

    columns = KnowledgeColumns(game.labelings)
    slack = columns.slack(q)
    moves = _moves(q, _movable_rows(game, q, candidate, tested, len(slack)), columns, slack, clock)
    held = _held_constraints(game, location, tested, residual)
    n_moves = len(tested) - len(held.indices)
    if not moves or len(moves) < n_moves:
        return None
    jacobian = _jacobian(game, location.box, moves)[tested]
    chosen = _most_effective(moves, q, jacobian, held.normals)[:n_moves]
    jacobian = Interval.concatenate([jacobian[:, chosen], Interval.of(-held.normals)])
    residual = residual[tested] - IntervalMatrix(held.normals) @ held.multipliers

    contraction = _contraction(jacobian, residual)
    if contraction is None:
        return None
    inverse, radius = contraction
    multipliers = dict(zip(held.indices.tolist(), held.multipliers.tolist(), strict=True))
    proof = Interior(q, [moves[m] for m in chosen], multipliers, radius, inverse, signs, invariant)
    if held.allow(radius[len(chosen) :]) and _stays_valid(proof, columns, slack):
        return proof
    return None


def _gradient_with_penalty(
    game: LinearGame, point: Interval, q: Responsibilities, candidate: Candidate
) -> tuple[Interval, np.ndarray]:
    """A subgradient of R_q at a given model, and the subgradient of ‖coef‖₁ that it uses, for all weights."""
    n_coef = game.layout.n_coef
    wanted = candidate.regularizer_slopes[:n_coef] if game.penalty else np.zeros(n_coef)
    slopes, signs = game.penalty.subgradient(point[:n_coef], wanted)
    zeros = np.zeros(game.layout.size - n_coef)
    return gradient(game, point, q) + Interval.concatenate([slopes, Interval.of(zeros)]), np.append(signs, zeros)


def _held_constraints(game: LinearGame, location: Location, tested: np.ndarray, residual: Interval) -> _HeldConstraints:
    """Those whose multipliers, fitted to the residual, are clearly inside their range."""
    indices, floors = _tight_constraints(game, location)
    normals = dense(game.layout.constraints.matrix)[indices][:, tested].T
    centre, _ = residual.midpoint()
    multipliers = np.linalg.lstsq(normals, np.nan_to_num(centre[tested]))[0]
    useful = multipliers + floors > _CLEARLY_POSITIVE
    return _HeldConstraints(indices[useful], normals[:, useful], multipliers[useful], floors[useful])


def _tight_constraints(game: LinearGame, location: Location) -> tuple[np.ndarray, np.ndarray]:
    """The constraints that are surely tight, and how far each one's multiplier may fall below 0 on top of R's own."""
    constraints = game.layout.constraints
    box = location.box
    floors = np.full(len(constraints), -constraints.least_multiplier)
    if location.proof is None or not len(constraints):
        tight = np.flatnonzero(constraints.tight(box.low, box.high))
        return tight, floors[tight]
    # At w_sup, a constraint is tight where R's own multiplier is positive.
    slopes = gradient(game.supervised, box, Responsibilities.of_labeled(game.supervised.labelings))
    floors += 0.5 * (IntervalMatrix(constraints.multiplier_map()) @ slopes).low
    tight = np.flatnonzero(floors > _CLEARLY_POSITIVE)
    return tight, floors[tight]


def _movable_rows(
    game: LinearGame, q: Responsibilities, candidate: Candidate, tested: np.ndarray, n_inequalities: int
) -> np.ndarray:
    """Rows with soft responsibilities that together can move the gradient at the tested positions."""
    row_costs = game.row_costs
    floats = q.floats
    # With two options, a comparison is many times faster than argmax.
    top = floats.argmax(0) if len(floats) > 2 else (floats[1] > floats[0]).astype(int)
    slack = np.where(np.arange(len(floats))[:, None] == top, 0, floats) * (game.weight > 0)

    def float_columns(entries: np.ndarray) -> np.ndarray:
        options, rows = np.divmod(entries, game.n_rows)
        mix = row_costs.mix[options] - row_costs.mix[top[rows]]
        local = (mix * candidate.slopes.T[rows]) @ row_costs.directions
        return dense(game.layout.lift(game.X[rows], local.T)).T[tested]

    rows = spanning(slack.ravel(), float_columns, len(tested)) % game.n_rows
    if n_inequalities:  # each tight count uses up a row
        rows = np.append(rows, np.argsort(-slack.max(0))[: min(n_inequalities, 200)])
    return np.unique(rows)


def _moves(
    q: Responsibilities, rows: np.ndarray, columns: KnowledgeColumns, slack: list[Rational], clock: Clock
) -> list[Move]:
    """A basis of the moves among these rows that keep each row's sum, and each inequality that has no slack."""
    system = FeasibilityLP()
    places = {}
    for row in columns.neighbours(rows).tolist():
        for option, q_io in enumerate(q.row(row)):
            if 0 < q_io < 1:
                tight = {j: entry for j, entry in columns(row, option).items() if slack[j] < abs(entry) / 1000}
                variable = system.add({("row", row): ONE} | tight, -q_io, q_io)
                places[variable] = (row, option)
    factors = system.basis(clock)
    moves = []
    for variable in sorted(places.keys() - set(factors.basic)):
        followers, missing = factors.solve(system.columns[variable])
        require_true_rank(not missing)
        moves.append({places[variable]: ONE} | {places[v]: -value for v, value in followers.items()})
    return moves


def _jacobian(game: LinearGame, box: Interval, moves: list[Move]) -> Interval:
    """The change (p, moves) of the gradient."""
    row_costs = game.row_costs
    owners, rows, options = np.array([(m, row, o) for m, move in enumerate(moves) for row, o in move]).T
    X = dense(game.X[rows])
    amounts = Interval.of_rationals([x for move in moves for x in move.values()]) * game.weight[rows]
    slopes = row_costs.subgradients(arguments(game, IntervalMatrix(X), box))
    by_term = [slope * row_costs.mix[options, t] for t, slope in enumerate(slopes)]
    local = [(part * amounts)[:, None] for part in row_costs.local_gradient(by_term)]
    by_coef = [part * X for part in local[: row_costs.n_scores]]
    by_entry = Interval.concatenate(by_coef + [local[r] for r in game.layout.biased])
    summing = (np.arange(len(moves))[:, None] == owners).astype(float)
    return (IntervalMatrix(summing) @ by_entry).each(np.transpose)


def _most_effective(moves: list[Move], q: Responsibilities, jacobian: Interval, normals: np.ndarray) -> np.ndarray:
    """The moves in the order of how much they add to the gradient's range, beyond what the normals span."""
    reach = []
    for move in moves:
        reach.append(min(q.floats[option, row] / abs(approximate(x)) for (row, option), x in move.items()))
    effects, _ = jacobian.midpoint()
    if normals.size:
        effects = scipy.linalg.null_space(normals.T).T @ effects
    order, _ = pivoted(effects * reach)
    return order


def _contraction(jacobian: Interval, residual: Interval) -> tuple[np.ndarray, np.ndarray] | None:
    """Y and a radius that meet the inequality above; None if none are found."""
    try:
        inverse = np.linalg.inv(jacobian.midpoint()[0])
    except np.linalg.LinAlgError:
        return None
    Y = IntervalMatrix(inverse)
    start = abs(Y @ residual).high
    spread = IntervalMatrix(abs(Y @ jacobian - np.eye(len(inverse))).high)
    radius = 2 * start
    for _ in range(3):
        radius = 2 * (start + spread.matrix @ radius)
    # The factor 1.5 leaves another checker slack for intervals that are a little wider.
    if np.isfinite(radius).all() and (((spread @ radius + start) * 1.5).high < radius).all():
        return inverse, radius
    return None


def _stays_valid(proof: Interior, columns: KnowledgeColumns, slack: list[Rational]) -> bool:
    """Whether the responsibilities stay in the simplex and within the knowledge for every δ within the radius."""
    falls: Move = defaultdict(lambda: ZERO)
    slack = list(slack)
    for move, radius in zip(proof.moves, map(rational, proof.radius[: len(proof.moves)]), strict=True):
        uses: dict[int, Rational] = defaultdict(lambda: ZERO)
        for (row, option), amount in move.items():
            falls[row, option] += abs(amount) * radius
            for j, entry in columns(row, option).items():
                uses[j] += entry * amount
        for j, amount in uses.items():
            slack[j] -= abs(amount) * radius
    stays_in_simplex = all(fall <= proof.q.row(row)[option] for (row, option), fall in falls.items())
    return stays_in_simplex and all(x >= 0 for x in slack)
