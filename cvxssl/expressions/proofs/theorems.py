"""The paper's theorems on membership, for two classes and a game that is stated as a graph."""

from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.structure import dependence


class Scores(NamedTuple):
    """An affine node on whose entry i alone both costs of row i depend.

    ``are_opposed`` says that in each row one cost never rises in that score and the other never falls: the paper's
    Theorems 1 and 2.
    """

    node: int
    are_opposed: bool

    @classmethod
    def of(cls, stated: ExpressionGraph) -> "Scores | None":
        graph = stated.graph
        if len(stated.costs) != 2 or stated.domains or not stated.are_convex(stated.costs):
            return None
        shared = set(graph.needed_for(stated.costs[:1])) & set(graph.needed_for(stated.costs[1:]))
        for node in sorted(shared, reverse=True):
            if graph.nodes[node].size != stated.n_rows or not graph.attributes[node].affine.all():
                continue
            in_scores = graph.attributes_from(node)
            first, second = dependence(graph, node, stated.costs, in_scores)
            if (
                first.is_entrywise
                and second.is_entrywise
                and all(in_scores[cost].convex.all() for cost in stated.costs)
            ):
                are_opposed = (first.rising & second.falling) | (first.falling & second.rising)
                return cls(node, bool(are_opposed.all()))
        return None

    def slopes(self, stated: ExpressionGraph, box: Interval) -> list[Interval]:
        """Of each label's cost by the row's score."""
        ones = Interval.of(np.ones((stated.n_rows, 1)))
        values = stated.graph.values(box[:, None], stated.costs)
        return [stated.graph.gradient(values, [(cost, ones)], by=self.node)[:, 0] for cost in stated.costs]

    def balance(self, stated: ExpressionGraph, box: Interval) -> bool:
        """Whether, throughout the box, each row has a responsibility in [0, 1] under which its slopes cancel."""
        first, second = self.slopes(stated, box)
        rises_and_falls = (first.low >= 0) & (second.high <= 0)
        falls_and_rises = (first.high <= 0) & (second.low >= 0)
        return bool((rises_and_falls | falls_and_rises).all())

    def balancing(self, stated: ExpressionGraph, w: np.ndarray) -> np.ndarray:
        """Those responsibilities (U, 2): the paper's Table 1."""
        first, second = (np.abs(slope.midpoint()[0]) + 1e-300 for slope in self.slopes(stated, Interval.of(w)))
        return np.column_stack([second, first]) / (first + second)[:, None]
