"""Directions along which nothing changes. Each pins one position, so that planes can confine the others."""

from typing import Any

from .. import limits
from ..arithmetic import ONE, ZERO, Vector
from ..limits import require, spend
from ..reading import index, items
from .game import Game
from .matrices import length


def check_invariant(game: Game, direction: Vector) -> None:
    """From any point, a step along the direction moves each node by the same ``changes``, and no output at all."""
    changes, room = {0: direction}, limits.MAX_EXACT_NODE_BITS
    for k in game.graph.below(game.outputs):
        node = game.graph.nodes[k]
        u = node.joined(changes)
        needed = (len(u) + node.size) * (length(u) + (node.matrix.bits if node.matrix else 0))
        spend(needed / 100)
        room -= needed
        require(room >= 0, "an invariant's changes are longer than the limit")
        if node.matrix:
            changes[k] = node.matrix.exactly_times([*u, ZERO])
        else:
            changes[k] = [x for group, p in node.groups(u) if (x := node.atom.change(group, p)) is not None]
            require(len(changes[k]) == node.size, f"an invariant changes the argument of {node.name} (node {k})")
    spend(100 * (len(game.outputs) + game.size))
    require(not any(any(changes[k]) for k in set(game.outputs)), "an invariant changes the loss or a constraint")


def free_positions(game: Game, value: Any) -> list[int]:
    """Steps along the invariants take any point to one that has given values at the other positions."""
    pairs = [items(pair, 2, "an invariant") for pair in items([] if value is None else value, None, "invariants")]
    pinned = {index(position, game.size, "an invariant's position") for position, _ in pairs}
    require(len(pinned) == len(pairs), "two invariants have one position")
    for position, listed in pairs:
        direction = game.point(listed, "an invariant")
        unit = all(direction[j] == (ONE if j == position else ZERO) for j in pinned)
        require(unit, "an invariant is not 1 at its own position and 0 at those of the others")
        check_invariant(game, direction)
    return [j for j in range(game.size) if j not in pinned]
