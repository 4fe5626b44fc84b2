"""Membership where no labeling can be listed exactly: one near a listed q makes the gradient 0.

The unknowns δ are the sizes of some moves of q. At the kept positions, the gradient of R_q is r + Jδ. With a listed
matrix Y, if δ ↦ δ − Y(r + Jδ) maps the box |δ| ≤ radius into its interior, then r + Jδ has a zero there.

A minimiser of the risk minimises R_q if it minimises the costs' part, so there r and J come from the costs alone.
"""

from typing import Any

from ..limits import require
from ..moves import check_moves_are_labelings, read_move
from ..reading import fields, items, matrix, nonnegative, vector
from .evaluation import Evaluation
from .game import Game
from .intervals import absolute, add, enclose
from .invariants import free_positions
from .jacobian import Slopes, Sparse, combination_of, inversion_errors
from .matrices import Matrix
from .objective import check_convex, loss_objective, read_labeling


def check_interior(game: Game, value: Any, box: Evaluation, minimises: bool) -> None:
    """The point, or with ``minimises`` each minimiser of the risk in the box, minimises R_q for some q."""
    keys = "kind q moves radius inverse invariants"
    _, q, moves, radius, inverse, invariants = fields(value, keys, "the membership")
    if minimises:
        check_domains(game, box)
    else:
        game.check_feasible(game.exactly(box), supervised=False)
    q = read_labeling(game, q)
    objective = loss_objective(game, q, with_risk=not minimises)
    check_convex(game, objective)  # A moved cost has q > 0, so this covers every labeling that the moves reach.
    kept = free_positions(game, invariants, list(objective.weights))
    n = len(kept)
    moves = [read_move(game.knowledge, move) for move in items(moves, n, "moves")]
    radius = nonnegative(vector(radius, n, "radius"), "a radius")
    inverse = matrix(inverse, n, n, "inverse")
    check_moves_are_labelings(game.knowledge, q, moves, radius)

    residual = box.gradient(objective.weights)
    jacobian: dict[int, Sparse] = {i: {} for i in kept}
    slopes = Slopes(box)
    for m, move in enumerate(moves):
        for i, slope in slopes.gradient(combination_of(move, game.costs)).items():
            if i in jacobian:
                jacobian[i][m] = slope

    radius = [enclose(r) for r in radius]
    offsets = Matrix.dense(inverse, n).times([residual[i] for i in kept])
    errors = inversion_errors([dict(enumerate(row)) for row in inverse], list(jacobian.values()), radius)
    for offset, error, (least_radius, _) in zip(offsets, errors, radius, strict=True):
        _, image = add(absolute(offset), error)
        require(image < least_radius, "the moves are not proved to reach a zero of the gradient")


def check_domains(game: Game, box: Evaluation) -> None:
    """They hold throughout the box. Those of the costs' atoms are checked where the costs are evaluated."""
    for domain in game.domains:
        holds = all(x.n <= 0 for x in box.bounds(domain.node, True))
        require(holds, "the domains are not proved to hold throughout the location")
