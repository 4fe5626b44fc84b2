"""A game as a graph: its variables, and which nodes are the risk, the costs and the constraints."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.graph import ByNode, Graph
from cvxssl.expressions.graph.invariants import Invariants, invariant_directions
from cvxssl.expressions.graph.structure import sole_scalars
from cvxssl.expressions.variables import Variables
from cvxssl.model.atoms import Expression
from cvxssl.solving.worst_case import Losses
from cvxssl.utils.clock import Clock


@dataclass(frozen=True, eq=False)
class ExpressionGraph:
    """``with_costs`` chooses the pessimistic program, and else the supervised one.

    Attributes
    ----------
    constraints : nodes that are ≤ 0, or = 0 if flagged. They bind both programs.
    domains : nodes ≤ 0 that come from the costs' atoms. They bind the pessimistic program only.
    """

    graph: Graph
    variables: Variables
    risk: int
    costs: list[int]
    constraints: list[tuple[int, bool]]
    domains: list[int]

    @classmethod
    def of(
        cls,
        variables: Sequence[Expression],
        risk: Expression,
        costs: Sequence[Expression],
        constraints: Sequence[Expression],
        n_rows: int,
        clock: Clock,
    ) -> "ExpressionGraph":
        """From CVXPY's objects. A cost that is a scalar stands for each row."""
        import cvxpy as cp

        from cvxssl.expressions.graph.convert import Builder

        layout = Variables.of(variables)
        builder = Builder(variables, list(layout.places.values()), partial(clock.check, "reading the expressions"))
        root = builder.root(risk)
        attributes = [each for variable in variables for each in variable.domain]
        for each in [*constraints, *attributes]:
            if isinstance(each, cp.PSD):
                builder.require_implied(each)
        stated = [builder.constraint(each) for each in constraints if not isinstance(each, cp.PSD)]
        stated += [(node, False) for node in builder.domains]
        builder.domains = []
        columns = [builder.picked([builder.root(cost)], np.arange(n_rows) % cost.size) for cost in costs]
        return cls(builder.graph, layout, root, columns, stated, builder.domains)

    @property
    def n_rows(self) -> int:
        return self.graph.nodes[self.costs[0]].size

    def objectives(self, with_costs: bool) -> list[int]:
        if with_costs:
            return [self.risk, *self.costs]
        return [self.risk]

    def limits(self, with_costs: bool) -> list[tuple[int, bool]]:
        if with_costs:
            return self.constraints + [(node, False) for node in self.domains]
        return self.constraints

    def roots(self, with_costs: bool) -> list[int]:
        return self.objectives(with_costs) + [node for node, _ in self.limits(with_costs)]

    def are_convex(self, numbers: list[int]) -> bool:
        """Whether the DCP rules prove it."""
        return all(self.graph.attributes[number].convex.all() for number in numbers)

    def signed_variables(self, with_costs: bool) -> list[int]:
        """The "nonneg" nodes of an affine input. A box may reach past their edge, as no feasible point lies there."""
        graph = self.graph
        below = graph.needed_for(self.roots(with_costs))
        signed = [number for number in below if graph.nodes[number].atom == "nonneg"]
        return [number for number in signed if graph.attributes[graph.nodes[number].args[0]].affine.all()]

    def is_finite(self, values: ByNode) -> bool:
        """Whether all atoms are inside their domains. A factor of 0 would hide that from the nodes above."""
        for number, value in values.items():
            atom = ATOMS.get(self.graph.nodes[number].atom)
            matters = number in self._all_roots or (atom is not None and atom.has_domain)
            if matters and not np.isfinite(value.low + value.high).all():
                return False
        return True

    def losses_over(self, box: Interval, clipped: Sequence[int] = ()) -> Losses:
        values = self.graph.values(box[:, None], self.objectives(with_costs=True), clipped)
        return Losses(values[self.risk][0, 0], [values[cost][:, 0] for cost in self.costs])

    @cached_property
    def _all_roots(self) -> set[int]:
        return set(self.roots(with_costs=True))

    @cached_property
    def sole_scalars(self) -> list[np.ndarray]:
        return sole_scalars(self.graph)

    @cached_property
    def invariants(self) -> Invariants:
        """Directions that change neither the risk, nor a cost, nor a constraint."""
        return invariant_directions(self.graph, self.roots(with_costs=True))
