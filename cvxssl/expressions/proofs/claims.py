"""The worst case of any weights, and the paper's theorems on membership, for a game that is stated as a tree."""

from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.game_graph import Statement
from cvxssl.expressions.graph.structure import dependence
from cvxssl.solving.worst_case import Losses


def losses_over(statement: Statement, box: Interval) -> Losses:
    values = statement.tree.values(box[:, None], [statement.risk, *statement.costs])
    return Losses(values[statement.risk][0, 0], [values[cost][:, 0] for cost in statement.costs])


class Scores(NamedTuple):
    """An affine node on whose entry i alone both costs of row i depend. ``are_opposed`` says that in each row one
    cost never rises in that score and the other never falls: the paper's Theorems 1 and 2."""

    node: int
    are_opposed: bool

    @classmethod
    def of(cls, statement: Statement) -> "Scores | None":
        tree, facts = statement.tree, statement.tree.facts
        if len(statement.costs) != 2 or statement.domains or not all(facts[c].convex.all() for c in statement.costs):
            return None
        shared = set(tree.needed_for(statement.costs[:1])) & set(tree.needed_for(statement.costs[1:]))
        for node in sorted(shared, reverse=True):
            if tree.nodes[node].size == statement.n_rows and (facts[node].convex & facts[node].concave).all():
                first, second = (dependence(tree, node, cost) for cost in statement.costs)
                in_scores = tree.facts_from(node)
                is_convex = all(in_scores[cost].convex.all() for cost in statement.costs)
                if first.is_entrywise and second.is_entrywise and is_convex:
                    return cls(node, bool(((first.rising & second.falling) | (first.falling & second.rising)).all()))
        return None

    def slopes(self, statement: Statement, box: Interval) -> list[Interval]:
        """Of each label's cost by the row's score."""
        tree, ones = statement.tree, Interval.of(np.ones((statement.n_rows, 1)))
        values = tree.values(box[:, None], statement.costs)
        return [tree.gradient(values, [(cost, ones)], by=self.node)[:, 0] for cost in statement.costs]

    def balance(self, statement: Statement, box: Interval) -> bool:
        """Whether, throughout the box, each row has a responsibility in [0, 1] under which its slopes cancel."""
        a, b = self.slopes(statement, box)
        return bool((((a.low >= 0) & (b.high <= 0)) | ((a.high <= 0) & (b.low >= 0))).all())

    def balancing(self, statement: Statement, w: np.ndarray) -> np.ndarray:
        """Those responsibilities (U, 2): the paper's Table 1."""
        sizes = np.abs([slope.midpoint()[0] for slope in self.slopes(statement, Interval.of(w))]).T[:, ::-1] + 1e-300
        return sizes / sizes.sum(1, keepdims=True)
