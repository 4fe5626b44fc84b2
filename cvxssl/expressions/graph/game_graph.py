"""A game as a tree: its variables, and which nodes are the risk, the costs and the constraints."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.expressions.graph.graph import Tree
from cvxssl.expressions.graph.structure import Geometry, geometry
from cvxssl.expressions.variables import Variables


@dataclass(frozen=True, eq=False)
class Statement:
    """``constraints`` has nodes that are ≤ 0, or = 0 if flagged; they bind both programs. ``domains`` has nodes ≤ 0
    that come from the costs' atoms, and bind the pessimistic program only."""

    tree: Tree
    variables: Variables
    risk: int
    costs: list[int]
    constraints: list[tuple[int, bool]]
    domains: list[int]

    @classmethod
    def of(
        cls, variables: Sequence[Any], risk: Any, costs: Sequence[Any], constraints: Sequence[Any], n_rows: int
    ) -> "Statement":
        """From CVXPY's objects. A cost that is a scalar stands for each row."""
        import cvxpy as cp

        from cvxssl.expressions.graph.convert import Builder

        layout = Variables.of(variables)
        builder = Builder(variables, list(layout.places.values()))
        root = builder.root(risk)
        for each in [*constraints, *(each for variable in variables for each in variable.domain)]:
            if isinstance(each, cp.PSD):
                builder.require_implied(each)
        stated = [builder.constraint(each) for each in constraints if not isinstance(each, cp.PSD)]
        stated += [(node, False) for node in builder.domains]
        builder.domains = []
        columns = [builder.picked([builder.root(cost)], np.arange(n_rows) % cost.size) for cost in costs]
        return cls(builder.tree, layout, root, columns, stated, builder.domains)

    @property
    def n_rows(self) -> int:
        return self.tree.nodes[self.costs[0]].size

    def limits(self, with_costs: bool) -> list[tuple[int, bool]]:
        """The constraints of the pessimistic program, or of the supervised one."""
        return self.constraints + [(node, False) for node in self.domains if with_costs]

    def roots(self, with_costs: bool) -> list[int]:
        return [self.risk, *self.costs * with_costs, *(node for node, _ in self.limits(with_costs))]

    @cached_property
    def geometry(self) -> Geometry:
        return geometry(self.tree, self.roots(with_costs=True))
