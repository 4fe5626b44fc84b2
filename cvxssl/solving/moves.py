"""Moves of a labeling q: changes that keep each row's sum, and each inequality of the knowledge that has no slack."""

from collections import defaultdict

import numpy as np

from cvxssl.arithmetic.linear import require_true_rank
from cvxssl.arithmetic.rational import ONE, Rational, approximate, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.model.labelings import Labelings
from cvxssl.solving.responsibilities import KnowledgeColumns, Responsibilities
from cvxssl.utils.clock import Clock

#: A change of q, by (unlabeled row, label).
Move = dict[tuple[int, int], Rational]
#: A responsibility below this stays as it is.
_MOVABLE = 1e-9
#: An inequality is kept if its slack is below this part of its largest coefficient.
_TIGHT = 1e-3


class Moves:
    """Those at one valid q, for labelings that have one option for each label and no labeled row."""

    def __init__(self, labelings: Labelings, q: Responsibilities) -> None:
        self._labelings = labelings
        self._q = q.floats.T
        self._columns = KnowledgeColumns(labelings)
        self._slack = np.array([approximate(slack) for slack in self._columns.slack(q)])
        self._is_tight = self._slack * labelings.knowledge.row_scale < _TIGHT

    def spanning(self, n_rows: int, clock: Clock) -> list[Move]:
        """A basis of the moves within about so many rows: those whose q is furthest from a hard label."""
        second_largest = np.sort(self._q, axis=1)[:, -2:-1].sum(1)
        rows = np.argsort(-second_largest, kind="stable")[: n_rows + int(self._is_tight.sum())]
        moves = []
        system = FeasibilityLP()
        cells = {}
        for row in rows[second_largest[rows] > _MOVABLE].tolist():
            labels = np.flatnonzero(self._q[row] > _MOVABLE).tolist()
            columns = [self._tight_column(row, label) for label in labels]
            if not any(columns):
                top = int(self._q[row].argmax())
                moves += [{(row, label): ONE, (row, top): -ONE} for label in labels if label != top]
                continue
            for label, column in zip(labels, columns, strict=True):
                share = rational(self._q[row, label])
                cells[system.add({("row", row): ONE} | column, -share, share)] = row, label
        if cells:
            factors = system.basis(clock)
            for variable in sorted(cells.keys() - set(factors.basic)):
                clock.check("seeking moves of the labeling")
                followers, missing = factors.solve(system.columns[variable])
                require_true_rank(not missing)
                moves.append({cells[variable]: ONE} | {cells[other]: -x for other, x in followers.items() if x})
        return moves

    def _tight_column(self, row: int, label: int) -> dict[object, Rational]:
        if not self._is_tight.any():
            return {}
        return {j: entry for j, entry in self._columns(row, label).items() if self._is_tight[j]}

    def rooms(self, moves: list[Move]) -> np.ndarray:
        """q stays valid if each move is made by up to its room, either way. Half is spare, which covers rounding."""
        amounts: dict[tuple[int, int], float] = defaultdict(float)
        for move in moves:
            for cell, amount in move.items():
                amounts[cell] += abs(approximate(amount))
        by_cell = np.zeros(self._q.shape)
        for cell, amount in amounts.items():
            by_cell[cell] = amount
        uses = abs(self._labelings.knowledge.G) @ by_cell.ravel()
        is_limit = ~self._is_tight & (uses > 0)
        by_knowledge = (self._slack[is_limit] / uses[is_limit]).min(initial=1.0)
        rooms = [min(self._q[cell] / amounts[cell] for cell in move) for move in moves]
        return np.minimum(rooms, by_knowledge) / 2


def move_document(move: Move) -> list[list[object]]:
    return [[row, label, amount] for (row, label), amount in move.items()]
