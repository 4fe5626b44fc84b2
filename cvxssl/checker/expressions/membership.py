"""Every minimiser w of the risk is best under some labeling.

If a row's two convex costs have slopes of opposite signs at its score, some mixture of them is least at that score.
Under the labeling of those mixtures, w minimises the risk and each row's cost at once.
"""

from typing import Any

from ..interface import located
from ..limits import require
from ..reading import fields, index, kind_of
from .dcp import AFFINE, CONVEX, FALLING, RISING, has
from .evaluation import Evaluation
from .game import Game
from .intervals import NIL, ONE

ELSEWHERE = -1


def merged(rows: list[int | None]) -> int | None:
    found = set(rows) - {None}
    return ELSEWHERE if len(found) > 1 else next(iter(found), None)


def check_separate(game: Game, scores: int) -> None:
    """Entry i of each cost is defined for every score, and depends on x through score i alone."""
    # The one score on which each entry depends: None for a constant, and ELSEWHERE for anything else.
    rows: dict[int, list[int | None]] = {0: [ELSEWHERE] * game.size, scores: list(range(game.n_rows))}
    for k in game.graph.below(game.costs, scores):
        node = game.graph.nodes[k]
        require(not node.is_restricted, f"a cost uses {node.name}, whose domain is restricted")
        u = [*node.joined(rows), None]
        groups = ([u[j] for j in row] for row in node.matrix.columns) if node.matrix else (g for g, _ in node.groups(u))
        rows[k] = [merged(group) for group in groups]
    separate = all(row in (i, None) for k in game.costs for i, row in enumerate(rows[k]))
    require(separate, "a cost depends on more than its own row's score")


def check_member(game: Game, value: Any, location: Evaluation | None) -> None:
    kind = kind_of(value, ["theorem", "slopes"], "the proof of a member")
    scores = fields(value, "kind scores", "the membership")[1]
    graph = game.graph
    # A minimiser of the risk must be feasible in the game.
    supervised = set(graph.below([game.risk, *(k for k, _ in game.constraints)]))
    restricted = any(graph.nodes[k].is_restricted for k in graph.below(game.outputs) if k not in supervised)
    restricted |= any(graph.nodes[k].size for k, _ in game.domains)
    require(not restricted, "a member's costs have a domain that does not bind the supervised fit")
    if not game.n_rows:
        return
    require(len(game.costs) == 2 and not game.knowledge.assumptions, "a member needs two classes and no knowledge")
    scores = index(scores, len(graph.nodes), "the scores")
    require(graph.nodes[scores].size == game.n_rows, "there is not one score for each row")
    require(all(has(x, AFFINE) for x in graph.traits([scores])[scores]), "the scores are not affine")
    check_separate(game, scores)
    traits = graph.traits(game.costs, scores)
    require(all(x & CONVEX for k in game.costs for x in traits[k]), "a cost is not proved convex in its score")
    if kind == "theorem":
        first, second = (traits[k] for k in game.costs)
    else:
        slopes = (located(location).gradient({k: [ONE] * game.n_rows}, scores) for k in game.costs)
        first, second = ([RISING * (low >= NIL) | FALLING * (high <= NIL) for low, high in row] for row in slopes)
    opposed = all(
        (a & RISING and b & FALLING) or (a & FALLING and b & RISING) for a, b in zip(first, second, strict=True)
    )
    require(opposed, "the costs of a row are not proved to have slopes of opposite signs")
