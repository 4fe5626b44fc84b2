"""Weights are best under some labeling. Two kinds of proof list one, and two show it for a minimiser w of the risk.

If a row's two convex costs have slopes of opposite signs at its score, some mixture of them is least at that score.
Under the labeling of those mixtures, w minimises the risk and each row's cost at once. The kind ``theorem`` takes the
signs from the DCP rules, for all scores. The kind ``slopes`` measures them throughout a location.
"""

from collections.abc import Iterable
from typing import Any

from ..interface import located
from ..limits import require
from ..reading import fields, index, kind_of
from .dcp import AFFINE, CONVEX, FALLING, RISING, UNKNOWN, DCPAttributes, has
from .evaluation import Evaluation
from .game import Game
from .interior import check_interior
from .intervals import NIL, ONE
from .stationary import check_minimises_loss

# What an entry depends on: the score of one row, by its number, or else one of these.
NO_SCORE = -1  # It is constant.
ANYTHING = -2


def check_member(game: Game, value: Any, weights: Evaluation | None, minimises: bool) -> None:
    """The point, or with ``minimises`` the minimisers of the risk in the location, belong to C."""
    kind = kind_of(value, ["theorem", "slopes", "stationary", "interior"], "the proof of a member")
    if kind == "stationary":
        _, stationary = fields(value, "kind stationary", "the membership")
        check_minimises_loss(game, stationary, located(weights))
    elif kind == "interior":
        check_interior(game, value, located(weights), minimises)
    else:
        require(minimises, "opposite slopes prove no membership for a given model, or for a supplied baseline")
        check_opposite_slopes(game, value, weights)


def check_opposite_slopes(game: Game, value: Any, location: Evaluation | None) -> None:
    kind, scores = fields(value, "kind scores", "the membership")
    check_same_domain(game)
    if not game.n_rows:
        return
    require(len(game.costs) == 2 and not game.knowledge.assumptions, "a member needs two classes and no knowledge")
    scores = read_scores(game, scores)
    check_separable(game, scores)
    by_score = game.graph.attributes(game.costs, scores)
    for k in game.costs:
        require(all(has(entry, CONVEX) for entry in by_score[k]), "a cost is not proved convex in its score")

    if kind == "theorem":
        directions = [by_score[k] for k in game.costs]
    else:
        directions = [monotonicity_in(located(location), k, scores) for k in game.costs]
    for first, second in zip(*directions, strict=True):
        require(are_opposite(first, second), "the costs of a row are not proved to have slopes of opposite signs")


def check_same_domain(game: Game) -> None:
    """A minimiser of the risk is feasible in the game: the costs add no domain to that of the supervised fit."""
    graph = game.graph
    reason = "a member's costs have a domain that does not bind the supervised fit"
    supervised = set(graph.below([game.risk, *(constraint.node for constraint in game.constraints)]))
    for k in graph.below(game.outputs):
        require(k in supervised or not graph.nodes[k].is_restricted, reason)
    for domain in game.domains:
        require(graph.nodes[domain.node].size == 0, reason)


def read_scores(game: Game, value: Any) -> int:
    """The number of a node that has one affine entry for each row."""
    scores = index(value, len(game.graph.nodes), "the scores")
    require(game.graph.nodes[scores].size == game.n_rows, "there is not one score for each row")
    attributes = game.attributes.get(scores) or game.graph.attributes([scores])[scores]
    require(all(has(entry, AFFINE) for entry in attributes), "the scores are not affine")
    return scores


def check_separable(game: Game, scores: int) -> None:
    """Entry i of each cost is defined for every score, and depends on x through score i alone."""
    depends_on = {0: [ANYTHING] * game.size}
    depends_on[scores] = list(range(game.n_rows))
    for k in game.graph.below(game.costs, scores):
        node = game.graph.nodes[k]
        require(not node.is_restricted, f"a cost uses {node.name}, whose domain is restricted")
        u = node.joined(depends_on)
        if node.matrix:
            u.append(NO_SCORE)  # the offset
            depends_on[k] = [joint_dependence(u[j] for j in columns) for columns in node.matrix.columns]
        else:
            depends_on[k] = [joint_dependence(group) for _, group in node.groups(u)]
    for k in game.costs:
        is_separable = all(score in (i, NO_SCORE) for i, score in enumerate(depends_on[k]))
        require(is_separable, "a cost depends on more than its own row's score")


def joint_dependence(arguments: Iterable[int]) -> int:
    found = set(arguments) - {NO_SCORE}
    if not found:
        return NO_SCORE
    if len(found) > 1:
        return ANYTHING
    return found.pop()


def monotonicity_in(location: Evaluation, cost: int, scores: int) -> list[DCPAttributes]:
    """For each row: RISING if the cost's slope by the score is ≥ 0 throughout the location, FALLING if it is ≤ 0."""
    n_rows = location.graph.nodes[cost].size
    result = []
    for low, high in location.gradient({cost: [ONE] * n_rows}, scores):
        direction = UNKNOWN
        if low >= NIL:
            direction |= RISING
        if high <= NIL:
            direction |= FALLING
        result.append(direction)
    return result


def are_opposite(first: DCPAttributes, second: DCPAttributes) -> bool:
    return (has(first, RISING) and has(second, FALLING)) or (has(first, FALLING) and has(second, RISING))
