"""Directions along which nothing changes. Each fixes one position, so that a proof can confine the others."""

from typing import Any

from .. import limits
from ..arithmetic import ZERO, Vector, unit
from ..limits import Invalid, require, spend
from ..reading import index, items
from .game import Game
from .matrices import length


def free_positions(game: Game, value: Any, outputs: list[int]) -> list[int]:
    """Steps along the invariants take any point to one that has given values at the other positions."""
    if value is None:
        value = []
    pairs = [items(pair, 2, "an invariant") for pair in items(value, None, "invariants")]
    positions = [index(position, game.size, "an invariant's position") for position, _ in pairs]
    fixed = set(positions)
    require(len(fixed) == len(positions), "two invariants have one position")
    for place, (_, listed) in enumerate(pairs):
        direction = game.point(listed, "an invariant")
        is_unit = [direction[j] for j in positions] == unit(place, len(positions))
        require(is_unit, "an invariant is not 1 at its own position and 0 at those of the others")
        check_invariant(game, direction, outputs)
    return [j for j in range(game.size) if j not in fixed]


def check_invariant(game: Game, direction: Vector, outputs: list[int]) -> None:
    """From any point, a step along the direction moves each node by the same ``changes``, and none of the outputs."""
    changes = {0: direction}
    spare_bits = limits.MAX_EXACT_NODE_BITS
    for k in game.graph.below(outputs):
        node = game.graph.nodes[k]
        shift = node.joined(changes)
        needed = node.exact_bits(length(shift))
        spend(needed / 100)
        spare_bits -= needed
        require(spare_bits >= 0, "an invariant's changes are longer than the limit")
        if node.matrix:
            changes[k] = node.matrix.exactly_times([*shift, ZERO])
            continue
        changes[k] = []
        for atom, group in node.groups(shift):
            change = atom.change(group)
            if change is None:
                raise Invalid(f"an invariant changes the argument of {node.name} (node {k})")
            changes[k].append(change)
    spend(100 * (len(outputs) + game.size))
    for k in set(outputs):
        require(not any(changes[k]), "an invariant changes the loss or a constraint")
