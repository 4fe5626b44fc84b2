"""A proof that some q near a float one makes the gradient exactly 0, wherever in a box the weights lie.

A few moves of q keep the tight knowledge. With r the gradient, J its change per move and Y an approximate inverse,
|Y·r| + |I − Y·J|·radius < radius shows that J·δ = −r has a solution with |δ| ≤ radius.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.linear import pivoted, require_true_rank, spanning
from cvxssl.arithmetic.rational import ONE, ZERO, approximate, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.dependence import invariant_directions
from cvxssl.linear.proofs.derivatives import arguments, gradient
from cvxssl.linear.proofs.location import MAX_WEIGHTS, Location
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import combine
from cvxssl.solving.responsibilities import KnowledgeColumns, Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense

#: A smaller multiplier may be rounding, and leaves no slack to move it.
_CLEARLY_POSITIVE = 1e-9
#: A change of the responsibilities, by (row, option).
Move = dict[tuple[int, int], Any]


@dataclass(frozen=True, eq=False)
class Interior:
    q: Responsibilities
    moves: list[Move]
    constraints: dict[int, float]
    radius: np.ndarray
    inverse: np.ndarray
    penalty: np.ndarray | None
    invariant: dict[int, np.ndarray]


def interior_witness(
    game: LinearGame, location: Location, q: Responsibilities, candidate: Candidate, clock: Clock
) -> Interior | None:
    """The proof for responsibilities that meet the knowledge exactly; None if it does not go through."""
    layout, row_costs, box = game.layout, game.row_costs, location.box
    if layout.size > MAX_WEIGHTS or row_costs.n_options > row_costs.n_classes or not game.n_unlabeled:
        return None
    if location.proof is None:
        wanted = candidate.regularizer_slopes[: layout.n_coef] if game.penalty else np.zeros(layout.n_coef)
        slopes, signs = game.penalty.subgradient(box[: layout.n_coef], wanted)
        zeros = np.zeros(layout.size - layout.n_coef)
        residual = gradient(game, box, q) + Interval.concatenate([slopes, Interval.of(zeros)])
        signs = np.append(signs, zeros)
        involved = game
    else:  # 0 is among R's subgradients, so the unlabeled rows must balance by themselves
        signs, involved = None, game.unlabeled
        residual = gradient(replace(game, weight=game.weight * (game.labels < 0)), box, q)
    clock.check("seeking a witness")
    invariant = invariant_directions(involved)
    kept = np.array([position for position in range(layout.size) if position not in invariant], dtype=int)
    if not len(kept):
        return Interior(q, [], {}, np.zeros(0), np.zeros((0, 0)), signs, invariant)
    columns = KnowledgeColumns(game.labelings)
    slack = columns.slack(q)
    moves = _moves(game, q, candidate, kept, columns, slack, clock)
    # A constraint that is surely tight lends its multiplier as one more move.
    held, floors = _tight_constraints(game, location)
    normals = dense(layout.constraints.matrix)[held][:, kept].T
    multipliers = np.linalg.lstsq(normals, np.nan_to_num(residual.midpoint()[0][kept]))[0]
    useful = multipliers + floors > _CLEARLY_POSITIVE
    held, floors, normals, multipliers = held[useful], floors[useful], normals[:, useful], multipliers[useful]
    residual = residual[kept] - IntervalMatrix(normals) @ multipliers
    if not moves or len(moves) + len(held) < len(kept):
        return None
    jacobian = _jacobian(game, box, moves)[kept]
    reach = [min(q.floats[o, row] / abs(approximate(x)) for (row, o), x in move.items()) for move in moves]
    across = scipy.linalg.null_space(normals.T).T if len(held) else np.eye(len(kept))
    chosen = pivoted(across @ jacobian.midpoint()[0] * reach)[0][: len(kept) - len(held)]
    moves, jacobian = [moves[m] for m in chosen], Interval.concatenate([jacobian[:, chosen], Interval.of(-normals)])
    try:
        inverse = np.linalg.inv(jacobian.midpoint()[0])
    except np.linalg.LinAlgError:
        return None
    Y = IntervalMatrix(inverse)
    start, spread = abs(Y @ residual).high, IntervalMatrix(abs(Y @ jacobian - np.eye(len(kept))).high)
    radius = 2 * start
    for _ in range(3):
        radius = 2 * (start + spread.matrix @ radius)
    # The factor 1.5 leaves another checker slack for intervals that are a little wider.
    if not (np.isfinite(radius).all() and (((spread @ radius + start) * 1.5).high < radius).all()):
        return None
    if not (np.isinf(floors) | ((Interval.of(floors) + multipliers).low >= 2 * radius[len(moves) :])).all():
        return None
    proof = Interior(
        q, moves, dict(zip(held.tolist(), multipliers.tolist(), strict=True)), radius, inverse, signs, invariant
    )
    return proof if _stays_valid(proof, columns, slack) else None


def _tight_constraints(game: LinearGame, location: Location) -> tuple[np.ndarray, np.ndarray]:
    """The constraints that are surely tight, and how far each one's multiplier may fall below 0 on top of R's own."""
    constraints, box = game.layout.constraints, location.box
    floors = np.full(constraints.matrix.shape[0], -constraints.least_multiplier)
    if location.proof is None or not len(floors):
        held = np.flatnonzero(constraints.tight(box.low, box.high))
        return held, floors[held]
    # At w_sup, a constraint is tight where R's own multiplier is positive.
    slopes = gradient(game.supervised, box, Responsibilities.of_labeled(game.supervised.labelings))
    floors += 0.5 * (IntervalMatrix(constraints.multiplier_map()) @ slopes).low
    held = np.flatnonzero(floors > _CLEARLY_POSITIVE)
    return held, floors[held]


def _moves(
    game: LinearGame,
    q: Responsibilities,
    candidate: Candidate,
    kept: np.ndarray,
    columns: KnowledgeColumns,
    slack: list,
    clock: Clock,
) -> list[Move]:
    """Moves among rows with slack that keep each row's sum, and each inequality that has no slack."""
    row_costs, floats = game.row_costs, q.floats
    top = floats.argmax(0) if len(floats) > 2 else (floats[1] > floats[0]).astype(int)
    movable = np.where(np.arange(len(floats))[:, None] == top, 0, floats) * (game.weight > 0)

    def float_columns(entries: np.ndarray) -> np.ndarray:
        options, rows = np.divmod(entries, game.n_rows)
        local = ((row_costs.mix[options] - row_costs.mix[top[rows]]) * candidate.slopes.T[rows]) @ row_costs.directions
        return dense(game.layout.lift(game.X[rows], local.T)).T[kept]

    rows = spanning(movable.ravel(), float_columns, len(kept)) % game.n_rows
    if slack:  # each tight count uses up a row
        rows = np.append(rows, np.argsort(-movable.max(0))[: min(len(slack), 200)])
    system, places = FeasibilityLP(), {}
    for row in columns.neighbours(np.unique(rows)).tolist():
        for option, q_io in enumerate(q.row(row)):
            if 0 < q_io < 1:
                tight = {j: entry for j, entry in columns(row, option).items() if slack[j] < abs(entry) / 1000}
                places[system.add({("row", row): ONE} | tight, -q_io, q_io)] = (row, option)
    factors, moves = system.basis(clock), []
    for variable in sorted(places.keys() - set(factors.basic)):
        followers, missing = factors.solve(system.columns[variable])
        require_true_rank(not missing)
        moves.append({places[variable]: ONE} | {places[v]: -value for v, value in followers.items()})
    return moves


def _jacobian(game: LinearGame, box: Interval, moves: list[Move]) -> Interval:
    """The change (p, moves) of the gradient."""
    layout, row_costs = game.layout, game.row_costs
    owners, rows, options = np.array([(m, row, o) for m, move in enumerate(moves) for row, o in move]).T
    X = dense(game.X[rows])
    amounts = Interval.of_rationals([x for move in moves for x in move.values()]) * game.weight[rows]
    slopes = row_costs.subgradients(arguments(game, IntervalMatrix(X), box))
    pulls = [u * row_costs.mix[options, t] for t, u in enumerate(slopes)]
    local = [(combine(column, pulls) * amounts)[:, None] for column in row_costs.directions.T]
    lifted = Interval.concatenate(
        [part * X for part in local[: row_costs.n_scores]] + [local[r] for r in layout.biased]
    )
    total = IntervalMatrix((np.arange(len(moves))[:, None] == owners).astype(float)) @ lifted
    return Interval(total.low.T, total.high.T)


def _stays_valid(proof: Interior, columns: KnowledgeColumns, slack: list[Any]) -> bool:
    """Whether the responsibilities stay in the simplex and within the knowledge for every δ within the radius."""
    falls: dict[tuple[int, int], Any] = defaultdict(lambda: ZERO)
    slack = list(slack)
    for move, radius in zip(proof.moves, map(rational, proof.radius[: len(proof.moves)]), strict=True):
        uses: dict[int, Any] = defaultdict(lambda: ZERO)
        for place, amount in move.items():
            falls[place] += abs(amount) * radius
            for j, entry in columns(*place).items():
                uses[j] += entry * amount
        for j, amount in uses.items():
            slack[j] -= abs(amount) * radius
    return all(x >= 0 for x in slack) and all(fall <= proof.q.row(row)[o] for (row, o), fall in falls.items())
