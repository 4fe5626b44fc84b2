"""F, the function whose least value over the feasible set a proof is about: the risk R, or R_q."""

from typing import Any, NamedTuple

from ..arithmetic import Vector
from ..limits import require
from ..reading import read_simplex
from .dcp import CONVEX, has
from .evaluation import Vectors
from .game import Game
from .intervals import NIL, ONE, add, enclose


class Objective(NamedTuple):
    """F, as weights on the entries of nodes."""

    weights: Vectors
    labeling: list[Vector] | None  # q; None for the risk alone

    @property
    def supervised(self) -> bool:
        """The domains do not bind the risk alone."""
        return self.labeling is None


def read_labeling(game: Game, value: Any) -> list[Vector]:
    """A q that meets the knowledge."""
    q = read_simplex(value, game.n_rows, len(game.costs), "q")
    game.knowledge.check_labeling(q)
    return q


def risk_objective(game: Game) -> Objective:
    """R."""
    return Objective({game.risk: [ONE]}, None)


def loss_objective(game: Game, q: list[Vector], with_risk: bool = True) -> Objective:
    """R_q, or R_q − R."""
    weights = {}
    if with_risk:
        weights[game.risk] = [ONE]
    for label, k in enumerate(game.costs):
        column = [enclose(row[label]) for row in q]
        if k in weights:
            column = list(map(add, weights[k], column))
        weights[k] = column
    return Objective(weights, q)


def check_convex(game: Game, objective: Objective) -> None:
    """Each entry with a weight is convex."""
    for k, weights in objective.weights.items():
        name = "the risk" if k == game.risk else "a cost"
        reason = f"{name} is not proved convex"
        for attributes, (_, weight) in zip(game.attributes[k], weights, strict=True):
            require(has(attributes, CONVEX) or weight == NIL, reason)
