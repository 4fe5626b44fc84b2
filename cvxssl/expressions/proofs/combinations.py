"""Functions of the weights that are linear combinations of the nodes' entries."""

from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.graph import ByNode
from cvxssl.expressions.graph.structure import only_source
from cvxssl.solving.moves import Move


class Combinations(NamedTuple):
    """z_j = Σ amount·node[entry] for j < ``size``, over the terms whose owner is j. The arrays list the terms."""

    size: int
    owners: np.ndarray
    nodes: np.ndarray
    entries: np.ndarray
    amounts: Interval

    @classmethod
    def of_entries(
        cls, node: int | np.ndarray, entries: np.ndarray, others: np.ndarray | None = None
    ) -> "Combinations":
        """node[entries] − node[others], where an other of −1 stands for none."""
        owners = np.arange(len(entries))
        amounts = np.ones(len(entries))
        size = len(entries)
        if others is not None:
            has_other = others >= 0
            owners = np.append(owners, owners[has_other])
            entries = np.append(entries, others[has_other])
            amounts = np.append(amounts, -amounts[has_other])
        return cls(size, owners, np.zeros(len(owners), dtype=int) + node, entries, Interval.of(amounts))

    @classmethod
    def of_moves(cls, stated: ExpressionGraph, moves: list[Move]) -> "Combinations":
        """What each move of q adds to the expected cost."""
        cells = [(owner, row, label) for owner, move in enumerate(moves) for row, label in move]
        owners, rows, labels = np.array(cells, dtype=int).reshape(-1, 3).T
        amounts = Interval.of_rationals([amount for move in moves for amount in move.values()])
        return cls(len(moves), owners, np.array(stated.costs)[labels], rows, amounts)

    @classmethod
    def joined(cls, parts: list["Combinations"]) -> "Combinations":
        starts = np.cumsum([0, *(part.size for part in parts)])
        return cls(
            int(starts[-1]),
            np.concatenate([part.owners + start for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.nodes for part in parts]),
            np.concatenate([part.entries for part in parts]),
            Interval.concatenate([part.amounts for part in parts]),
        )

    def at(self, by_node: ByNode) -> Interval:
        """(size, B), from the nodes' values or from their derivatives."""
        low = np.zeros((len(self.owners), by_node[0].low.shape[1]))
        high = low.copy()
        for node in np.unique(self.nodes).tolist():
            terms = self.nodes == node
            low[terms] = by_node[node].low[self.entries[terms]]
            high[terms] = by_node[node].high[self.entries[terms]]
        places = self.owners, np.arange(len(self.owners))
        sums = scipy.sparse.csr_array((np.ones(len(self.owners)), places), shape=(self.size, len(self.owners)))
        return IntervalMatrix(sums) @ (Interval(low, high) * self.amounts[:, None])

    def sole_scalars(self, stated: ExpressionGraph) -> np.ndarray:
        """For each that is a·w_i + b: that i. The others get a negative number."""
        sources = np.zeros(len(self.owners), dtype=int)
        for node in np.unique(self.nodes).tolist():
            terms = self.nodes == node
            sources[terms] = stated.sole_scalars[node][self.entries[terms]]
        return only_source(self.owners, sources, self.size)
