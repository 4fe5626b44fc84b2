"""Moves of a labeling: directions in which q can go either way and stay a labeling that meets the knowledge."""

from collections import defaultdict
from itertools import chain
from typing import Any

from .arithmetic import ZERO, Q, Vector, total
from .knowledge import Knowledge
from .limits import require, spend
from .reading import index, items, number

Move = dict[int, Vector]  # the change of q in each unlabeled row that it touches


def read_move(knowledge: Knowledge, value: Any) -> Move:
    """It lists [row, label, change]. The changes in each row sum to 0."""
    move: Move = defaultdict(lambda: [ZERO] * knowledge.n_classes)
    for entry in items(value, None, "a move"):
        i, k, change = items(entry, 3, "an entry of a move")
        i = index(i, knowledge.size, "a move's row")
        k = index(k, knowledge.n_classes, "a move's option")
        spend(100 * knowledge.n_classes)
        move[i][k] += number(change, "a move")
    require(all(total(row) == ZERO for row in move.values()), "a move does not sum to 0 in a row")
    return dict(move)


def check_moves_are_labelings(knowledge: Knowledge, q: list[Vector], moves: list[Move], radius: Vector) -> None:
    """q + Σ δ·move is a labeling that meets the knowledge whenever |δ| ≤ radius."""
    least = list(chain.from_iterable(q))
    by_column: dict[int, list[tuple[int, Q]]] = defaultdict(list)
    for m, move in enumerate(moves):
        for i, row in move.items():
            for j, change in enumerate(row, start=i * knowledge.n_classes):
                least[j] -= abs(change) * radius[m]
                by_column[j].append((m, change))
    require(all(x >= ZERO for x in least), "the moves can make a share negative")

    margins = []  # |G·moves|·radius
    for inequality in knowledge.inequalities:
        effects: dict[int, Q] = defaultdict(lambda: ZERO)
        for j, g in zip(inequality.columns, inequality.values, strict=True):
            spend(500 * len(by_column[j]))
            for m, change in by_column[j]:
                effects[m] += g * change
        margins.append(total(abs(effect) * radius[m] for m, effect in effects.items()))
    knowledge.check_labeling(q, margins)
