"""A proof that some q near a float one makes the gradient exactly 0, wherever in a box the weights lie.

With r the gradient, J its change for each move of q, and Y an approximate inverse, |Y·r| + |I − Y·J|·radius < radius
shows that J·δ = −r has a solution with |δ| ≤ radius.

At a minimiser of the risk, 0 is among the risk's subgradients, so r is the gradient of the costs alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.linear import pivoted
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.invariants import Invariants, invariant_directions
from cvxssl.expressions.proofs.combinations import Combinations
from cvxssl.model.labelings import Labelings
from cvxssl.solving.findings import Document
from cvxssl.solving.moves import Move, Moves, move_document
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock

MAX_SCALARS = 512
#: The inequality holds with this factor, as the checker's intervals may be a little wider.
_MARGIN = 1.5


@dataclass(frozen=True, eq=False)
class InteriorWitness:
    """The gradient cannot have a part along the ``invariants``, so the moves span the other positions."""

    labelings: Labelings
    q: Responsibilities
    moves: list[Move]
    radius: np.ndarray
    inverse: np.ndarray
    invariants: Invariants

    def document(self) -> Document:
        return {
            "kind": "interior",
            "q": self.q.by_label(self.labelings),
            "moves": [move_document(move) for move in self.moves],
            "radius": self.radius,
            "inverse": self.inverse,
            "invariants": list(self.invariants.items()),
        }


def interior_witness(
    stated: ExpressionGraph, labelings: Labelings, q: Responsibilities, box: Interval, with_risk: bool, clock: Clock
) -> InteriorWitness | None:
    """``with_risk`` is for a feasible point that need not minimise the risk."""
    graph = stated.graph
    roots = stated.objectives(with_costs=True) if with_risk else stated.costs
    clipped: Sequence[int] = () if with_risk else stated.signed_variables(with_costs=False)
    if graph.n_scalars > MAX_SCALARS or not stated.are_convex(roots):
        return None
    values = graph.values(box[:, None], roots + stated.domains, clipped)
    if not stated.is_finite(values) or any((values[node].high > 0).any() for node in stated.domains):
        return None
    weights = [(cost, q.enclosure[k][:, None]) for k, cost in enumerate(stated.costs)]
    if with_risk:
        weights.append((stated.risk, Interval.of(np.ones((1, 1)))))
    residual = graph.gradient(values, weights)[:, 0]

    at_q = Moves(labelings, q)
    moves = at_q.spanning(200 + 20 * graph.n_scalars, clock)
    derivatives = graph.derivatives(values, Interval.of(np.eye(graph.n_scalars)), stated.costs)
    jacobian = Combinations.of_moves(stated, moves).at(derivatives).each(np.transpose)
    slopes, doubts = jacobian.midpoint()
    is_sharp = doubts.max(0, initial=0) < 1e-3 * np.abs(slopes).max(0, initial=0)
    preferred = np.nan_to_num(slopes) * is_sharp * at_q.rooms(moves)
    _, rank = pivoted(preferred, 1e-9)
    invariants = invariant_directions(graph, roots) if rank < graph.n_scalars else {}
    kept = np.setdiff1d(np.arange(graph.n_scalars), list(invariants))
    if len(moves) < len(kept):
        return None
    order, _ = pivoted(preferred[kept])
    chosen = order[: len(kept)]
    moves = [moves[j] for j in chosen]
    try:
        inverse = np.linalg.inv(slopes[np.ix_(kept, chosen)])
    except np.linalg.LinAlgError:
        return None

    Y = IntervalMatrix(inverse)
    start = abs(Y @ residual[kept]).high
    leak = abs(Y @ jacobian[np.ix_(kept, chosen)] - np.eye(len(kept))).high
    radius = 2 * start
    for _ in range(3):
        radius = 2 * (start + leak @ radius)
    is_solvable = (((IntervalMatrix(leak) @ radius + start) * _MARGIN).high < radius).all()
    if not is_solvable or not (radius <= at_q.rooms(moves)).all():
        return None
    return InteriorWitness(labelings, q, moves, radius, inverse, invariants)
