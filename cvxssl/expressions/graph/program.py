"""The three programs as one root each in an extended graph: R, R_q, and the sum of maxes.

A constraint becomes an indicator, which is 0 where it holds and ∞ elsewhere. Like |u| and max(u), that is a support
function: the largest σ·u over a set of slopes σ. Those sets are all that refinement, exact descent and the membership
LP need to know of kinks and constraints.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.atoms.vector import SumLargest
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.node import Linear, Node
from cvxssl.model.labelings import Polytope
from cvxssl.utils.matrices import Matrix

INDICATOR = "indicator"


class Pieces(NamedTuple):
    """An atom as the sum of the ``counts`` largest of signs·u[entries] in each group, such as |u| = max(u, −u).

    ``entries`` has an item for each piece, and ``signs`` the shape (groups, pieces).
    """

    entries: np.ndarray
    signs: np.ndarray
    counts: np.ndarray

    def of(self, u: np.ndarray) -> np.ndarray:
        """The pieces' values, from the groups' inputs in floats or in integers."""
        return np.where(self.signs > 0, u[:, self.entries], -u[:, self.entries])

    def split(self, u: np.ndarray, tolerance: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The pieces that count in any case, and those that tie for the remaining places."""
        values = self.of(u)
        least_counted = np.sort(values, axis=1)[np.arange(len(values)), -self.counts][:, None]
        is_above = values > least_counted + tolerance
        is_level = ~is_above & (values >= least_counted - tolerance)
        has_tie = is_above.sum(1) + is_level.sum(1) > self.counts
        is_tied = is_level & has_tie[:, None]
        return (is_above | is_level) & ~is_tied, is_tied

    def slopes(self, shares: np.ndarray) -> np.ndarray:
        """The slopes by the input, where each piece counts with this share."""
        signed = np.where(self.signs > 0, shares, -shares)
        if self.entries.any():
            return signed
        return signed.sum(1, keepdims=True)

    def shares(self, slopes: np.ndarray) -> np.ndarray:
        """The reverse, in floats."""
        if slopes.shape[1] == len(self.entries):
            return slopes
        return (1 + self.signs * slopes) / 2


class SlopeSet(NamedTuple):
    """low ≤ σ ≤ high for each group (groups, width) and, where there are ``totals``, Σ σ = total."""

    low: np.ndarray
    high: np.ndarray
    totals: np.ndarray | None = None

    def pieces(self) -> Pieces:
        """For an atom, whose slopes are bounded."""
        if self.totals is not None:
            return Pieces(np.arange(self.low.shape[1]), np.ones(self.low.shape, dtype=int), self.totals)
        signs = np.hstack([self.high, self.low]).astype(int)
        return Pieces(np.zeros(2, dtype=int), signs, np.ones(len(signs), dtype=int))

    def projected(self, v: np.ndarray) -> np.ndarray:
        """The nearest slopes. With totals they are clip(v − θ, 0, 1), whose sum is piecewise linear in θ."""
        if self.totals is None:
            return v.clip(self.low, self.high)
        if (self.totals == 1).all():
            return _on_simplex(v)
        rows = np.arange(len(v))
        ordered = np.sort(v, axis=1)
        # Measured from the smallest entry that counts, θ lies in [−1, 0], and nothing large is rounded.
        v = (v - ordered[rows, -self.totals][:, None]).clip(-1, 1)
        knots = np.concatenate([v, v - 1], axis=1)
        order = np.argsort(-knots, axis=1, kind="stable")
        knots = np.take_along_axis(knots, order, 1)
        n_inside = np.where(order < v.shape[1], 1, -1).cumsum(1)
        sums = np.concatenate([np.zeros((len(v), 1)), (n_inside[:, :-1] * -np.diff(knots)).cumsum(1)], axis=1)
        last = (sums < self.totals[:, None]).sum(1) - 1
        theta = knots[rows, last] - (self.totals - sums[rows, last]) / np.maximum(n_inside[rows, last], 1)
        return (v - theta[:, None]).clip(0, 1)


def _on_simplex(v: np.ndarray) -> np.ndarray:
    """max(v − θ, 0) for each row, with θ = max_k (the sum of its k largest entries − 1) / k."""
    descending = np.sort(v, axis=1).T[::-1]
    largest = descending[0]  # Entries are measured from it, so that nothing large is rounded.
    sums = (descending - largest).cumsum(0)
    theta = ((sums - 1) / np.arange(1, len(sums) + 1)[:, None]).max(0)
    return np.maximum(v - largest[:, None] - theta[:, None], 0)


@dataclass(frozen=True, eq=False)
class GraphProgram:
    """Minimise the root over x, which is the nodes ``free`` joined: the scalars w, and with knowledge ν.

    Attributes
    ----------
    stated : the model. Its nodes keep their numbers in ``graph``.
    indicators : one for each of the model's constraints that bind this program, in their order
    labels : in the game, the max over each row's labels, whose slopes are q
    baseline_costs : in the game, the node that stands for c(w0), row by row
    """

    stated: ExpressionGraph
    graph: Graph
    root: int
    free: list[int]
    indicators: list[int]
    labels: int | None = None
    baseline_costs: int | None = None

    @property
    def size(self) -> int:
        return sum(self.graph.nodes[number].size for number in self.free)

    @cached_property
    def numbers(self) -> list[int]:
        """The nodes that the root needs, in order, but for those of variables."""
        return [number for number in self.graph.needed_for([self.root]) if self.graph.nodes[number].atom != "variables"]

    @cached_property
    def slope_sets(self) -> dict[int, SlopeSet]:
        """Those of the piecewise linear atoms and of the indicators."""
        found = {number: self._slope_set(self.graph.nodes[number]) for number in self.numbers}
        return {number: slopes for number, slopes in found.items() if slopes is not None}

    def as_slopes(self, multipliers: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
        """Guesses of the first constraints' multipliers, as slopes of their indicators."""
        pairs = zip(self.indicators, multipliers, strict=False)
        return {number: each[:, None] for number, each in pairs if len(each) == self.graph.nodes[number].size}

    @cached_property
    def degrees(self) -> dict[int, float]:
        """Of each node as a piecewise polynomial; ∞ where an atom below it is none of degree 1 or 2."""
        found = dict.fromkeys(range(len(self.graph.nodes)), 1.0)
        for number in self.numbers:
            node = self.graph.nodes[number]
            inner = max((found[arg] for arg in node.args), default=0.0)
            own = ATOMS[node.atom].degree(node.parameter) if node.atom in ATOMS else 1
            found[number] = math.inf if own is None or inner == math.inf else own * inner
        return found

    @property
    def is_convex(self) -> bool:
        """Whether the DCP rules prove it, in exact arithmetic."""
        own = len(self.stated.graph.nodes)
        return self.stated.are_convex([number for number in self.numbers if number < own and number in self._roots])

    @property
    def _roots(self) -> set[int]:
        return set(self.stated.roots(with_costs=True))

    @property
    def is_rational(self) -> bool:
        """Whether it has rational values at rational points."""
        return self.degrees[self.root] < math.inf

    @property
    def is_linear_quadratic(self) -> bool:
        """Whether the objective is piecewise linear-quadratic, and the constraints are polyhedral."""
        return self.degrees[self.root] <= 2 and all(self.degrees[number] <= 1 for number in self.indicators)

    def _slope_set(self, node: Node) -> SlopeSet | None:
        ones = np.ones((node.size, node.width))
        if node.atom == INDICATOR:
            is_equality = node.parameter
            return SlopeSet(-np.inf * ones if is_equality else 0 * ones, np.inf * ones)
        atom = ATOMS.get(node.atom)
        if isinstance(atom, SumLargest):
            return SlopeSet(0 * ones, ones, atom.counts(node.size, node.parameter))
        if node.atom == "abs_power" and node.parameter == 1:
            # An input of known sign may be curved, and then only this slope keeps the chain rule valid.
            known = self.stated.graph.attributes[node.args[0]]
            is_nonpos = known.nonpos & ~known.nonneg
            return SlopeSet(np.where(known.nonneg, 1.0, -1.0)[:, None], np.where(is_nonpos, -1.0, 1.0)[:, None])
        return None


class _Extension:
    def __init__(self, stated: ExpressionGraph) -> None:
        self.nodes = list(stated.graph.nodes)

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def linear(self, args: list[int], matrix: Matrix) -> int:
        return self.add(Node("linear", tuple(args), matrix.shape[0], 1, Linear(matrix, np.zeros(matrix.shape[0]))))

    def indicator(self, arg: int, is_equality: bool) -> int:
        return self.add(Node(INDICATOR, (arg,), self.nodes[arg].size, 1, is_equality))

    def total(self, terms: list[tuple[int, np.ndarray | float]]) -> int:
        """Σ weights·node."""
        weights = [np.broadcast_to(weight, self.nodes[number].size) for number, weight in terms]
        return self.linear([number for number, _ in terms], np.concatenate(weights)[None])


def labeled_program(
    stated: ExpressionGraph, q: np.ndarray | None = None, ridge: np.ndarray | None = None
) -> GraphProgram:
    """min R or, for a labeling q (U, K), min R_q. ``ridge``·w² is added."""
    extension = _Extension(stated)
    indicators = [extension.indicator(*limit) for limit in stated.limits(with_costs=q is not None)]
    terms: list[tuple[int, np.ndarray | float]] = [(number, 1.0) for number in [stated.risk, *indicators]]
    if q is not None:
        terms += zip(stated.costs, q.T, strict=True)
    if ridge is not None:
        terms.append((extension.add(Node("abs_power", (0,), len(ridge), 1, 2.0)), ridge))
    root = extension.total(terms)
    return GraphProgram(stated, Graph(extension.nodes), root, [0], indicators)


def pessimistic_program(stated: ExpressionGraph, knowledge: Polytope) -> GraphProgram:
    """min R(w) + h·ν + Σ_i max_k [c_ik(w) − c_ik(w0) − (Gᵀν)_ik] over w and ν ≥ 0."""
    extension = _Extension(stated)
    n_rows = stated.n_rows
    n_cells = n_rows * len(stated.costs)
    indicators = [extension.indicator(*limit) for limit in stated.limits(with_costs=True)]
    baseline_costs = extension.add(Node("variables", (), n_cells))
    nu = extension.add(Node("variables", (), len(knowledge)))
    nu_is_nonneg = extension.indicator(extension.linear([nu], -scipy.sparse.eye_array(len(knowledge))), False)

    identity = scipy.sparse.eye_array(n_cells, format="csr")
    row_by_row = identity[np.arange(n_cells).reshape(len(stated.costs), n_rows).T.ravel()]
    matrix = scipy.sparse.hstack([row_by_row, -identity, -knowledge.G.T])
    differences = extension.linear([*stated.costs, baseline_costs, nu], matrix)
    labels = extension.add(Node("max", (differences,), n_rows, len(stated.costs)))

    terms: list[tuple[int, np.ndarray | float]] = [(nu, knowledge.h)]
    terms += [(number, 1.0) for number in [stated.risk, labels, nu_is_nonneg, *indicators]]
    root = extension.total(terms)
    return GraphProgram(stated, Graph(extension.nodes), root, [0, nu], indicators, labels, baseline_costs)
