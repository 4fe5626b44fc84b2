"""What a proof chooses where the chain rule leaves a choice: the constraints' multipliers, and the slopes on kinks."""

from typing import Any, NamedTuple

from ..arithmetic import Q, Vector
from ..limits import require
from ..reading import index, items, number, vector
from .game import Game


class ConstraintEntry(NamedTuple):
    """One number h of a constraint: h = 0, or h ≤ 0."""

    constraint: int
    node: int
    entry: int
    is_equality: bool


def read_entry(game: Game, constraint: Any, entry: Any, supervised: bool) -> ConstraintEntry:
    binding = game.binding(supervised)
    constraint = index(constraint, len(binding), "a constraint's number")
    node, is_equality = binding[constraint]
    entry = index(entry, game.graph.nodes[node].size, "a constraint's entry")
    return ConstraintEntry(constraint, node, entry, is_equality)


def read_multipliers(game: Game, value: Any, supervised: bool) -> dict[ConstraintEntry, Q]:
    """The λ that are not 0. Those of inequalities are positive, so λ·h ≤ 0 at every feasible point."""
    multipliers = {}
    for triple in items(value, None, "the constraints' multipliers"):
        constraint, entry, multiplier = items(triple, 3, "a constraint's multiplier")
        h = read_entry(game, constraint, entry, supervised)
        require(h not in multipliers, "an entry of a constraint has two multipliers")
        multipliers[h] = number(multiplier, "a constraint's multiplier")
        require(h.is_equality or multipliers[h].n >= 0, "the multiplier of an inequality is negative")
    return {h: multiplier for h, multiplier in multipliers.items() if multiplier}


def read_slopes(game: Game, value: Any) -> dict[tuple[int, int], Vector]:
    """The listed numbers, by node and group."""
    nodes = game.graph.nodes
    slopes = {}
    for triple in items(value, None, "slopes"):
        k, group, listed = items(triple, 3, "an entry of slopes")
        k = index(k, len(nodes), "the node of listed slopes")
        group = index(group, len(nodes[k].atoms), "the group of listed slopes")
        require((k, group) not in slopes, "the slopes of a group are listed twice")
        slopes[k, group] = vector(listed, nodes[k].width, "a group's slopes")
    return slopes
