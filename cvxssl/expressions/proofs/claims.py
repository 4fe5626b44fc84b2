"""The worst case of any weights, and the paper's theorems on membership, for a game that is stated as a tree."""

from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.game_graph import Statement
from cvxssl.expressions.graph.structure import dependence
from cvxssl.linear.proofs.bounds import Evaluator
from cvxssl.model.game import LinearGame


class Values(NamedTuple):
    """The risk, and each label's costs."""

    risk: Interval
    costs: list[Interval]

    @classmethod
    def over(cls, statement: Statement, box: Interval) -> "Values":
        values = statement.tree.values(box[:, None], [statement.risk, *statement.costs])
        return cls(values[statement.risk][0, 0], [values[cost][:, 0] for cost in statement.costs])

    def __sub__(self, other: "Values") -> "Values":
        return Values(self.risk - other.risk, [a - b for a, b in zip(self.costs, other.costs, strict=True)])

    @property
    def float_costs(self) -> np.ndarray:
        """(U, K)."""
        return np.column_stack([cost.midpoint()[0] for cost in self.costs])

    def expected(self, q: Interval) -> Interval:
        """risk + Σ q·costs, for q (K, U)."""
        return sum(((cost * q[k]).sum() for k, cost in enumerate(self.costs)), self.risk)

    def worst_case(self, labels: LinearGame, multipliers: np.ndarray) -> float:
        """Of a difference: the sum of maxes, where ``labels`` is a game with the same rows and knowledge."""
        rows = iter([(slice(0, labels.n_rows), self.costs)])
        return (self.risk + Evaluator(labels, np.zeros(0)).sum_of_maxes(rows, multipliers)).upper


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
