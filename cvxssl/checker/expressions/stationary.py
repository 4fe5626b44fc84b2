"""A rational point minimises F over the feasible set. Everything here is exact.

The chain rule runs backwards once from L = F + Σ λ·h. Each atom with a mass lies above the tangent that is used, and
meets it at the point. If the adjoint of the scalars is 0, L is least there. L ≤ F on the feasible set, with equality
at the point.
"""

from operator import add
from typing import Any

from ..arithmetic import ONE, ZERO, Q, Vector, dot
from ..limits import require, spend
from ..reading import fields
from .choices import read_multipliers, read_slopes
from .dcp import AFFINE, CONSTANT, CONVEX, has
from .evaluation import Evaluation
from .game import Game
from .objective import read_labeling


def check_minimises_risk(game: Game, value: Any, point: Evaluation) -> None:
    q, multipliers, slopes = fields(value, "q multipliers slopes", "a stationary part")
    require(q is None, "a stationary part about the risk has a labeling")
    check_stationary(game, {game.risk: [ONE]}, point, multipliers, slopes, supervised=True)


def check_minimises_loss(game: Game, value: Any, point: Evaluation) -> list[Vector]:
    """Returns the q for which the point minimises R_q."""
    q, multipliers, slopes = fields(value, "q multipliers slopes", "a stationary part")
    q = read_labeling(game, q)
    weights = {game.risk: [ONE]}
    for label, k in enumerate(game.costs):
        column = [row[label] for row in q]
        if k in weights:
            column = list(map(add, weights[k], column))
        weights[k] = column
    check_stationary(game, weights, point, multipliers, slopes, supervised=False)
    return q


def check_stationary(
    game: Game, weights: dict[int, Vector], point: Evaluation, multipliers: Any, slopes: Any, supervised: bool
) -> None:
    require(point.radius is None, "a stationary part is about a point, not a box")
    point = game.exactly(point)
    game.check_feasible(point, supervised)
    multipliers = read_multipliers(game, multipliers, supervised)
    for h, multiplier in multipliers.items():
        if h.node not in weights:
            weights[h.node] = [ZERO] * game.graph.nodes[h.node].size
        weights[h.node][h.entry] += multiplier
    point.check_exact(weights)
    for h in multipliers:
        require(not point.exact[h.node][h.entry], "a constraint that is not tight has a multiplier")
    adjoints = ExactAdjoints(point, read_slopes(game, slopes))
    gradient = game.graph.backwards(weights, adjoints.of_input, add, ZERO)
    require(not any(gradient), "the point is not stationary")


class ExactAdjoints:
    """``listed`` has the adjoint of the input, mass·σ, of some groups."""

    def __init__(self, point: Evaluation, listed: dict[tuple[int, int], Vector]) -> None:
        self.point = point
        self.listed = listed

    def of_input(self, k: int, adjoint: Vector) -> Vector:
        node = self.point.graph.nodes[k]
        if node.matrix:
            return node.matrix.transposed.exactly_times(adjoint)
        result = []
        for group, (_, u) in enumerate(node.groups(node.joined(self.point.exact))):
            spend(500 * node.width)
            result += self.of_group(k, group, adjoint[group], u)
        return result

    def of_group(self, k: int, group: int, mass: Q, u: Vector) -> Vector:
        if not mass or has(self.point.attributes[k][group], CONSTANT):
            return [ZERO] * len(u)
        atom = self.point.graph.nodes[k].atoms[group]
        has_sign = has(atom.curvature, AFFINE) or (has(atom.curvature, CONVEX) and mass > ZERO)
        require(has_sign, f"a mass of node {k} is not proved to have the sign of its atom's curvature")
        if (k, group) not in self.listed:
            return [mass * slope for slope in atom.exact_slopes(u)]
        listed = self.listed[k, group]
        require(atom.is_above(listed, mass), f"the listed slopes of node {k} are outside their range")
        touches = dot(listed, u) == mass * self.point.exact[k][group]
        require(touches, f"the listed slopes of node {k} are not a subgradient")
        return listed
