"""Expressions as a list of nodes, with their values and derivatives in intervals. Node 0 holds all scalars."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.attributes import DCPAttributes, attributes_of
from cvxssl.expressions.graph.node import Node
from cvxssl.expressions.graph.semidefinite import EigenvalueBound, least_eigenvalue

#: An array for each node, with a column for each point or direction.
ByNode = dict[int, Interval]
#: The values at so many single points or boxes are kept, as the proofs come back to them.
_KEPT_POINTS = 6


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes refer only to earlier ones, and may be shared."""

    nodes: list[Node]
    _eigenvalues: dict[int, EigenvalueBound | None] = field(default_factory=dict)
    _kept_values: dict[Hashable, ByNode] = field(default_factory=dict)

    @property
    def n_scalars(self) -> int:
        return self.nodes[0].size

    def needed_for(self, roots: Iterable[int]) -> list[int]:
        """These nodes and all that they depend on, in order, but for node 0."""
        needed = set(roots)
        for number in range(max(needed, default=0), 0, -1):
            if number in needed:
                needed.update(self.nodes[number].args)
        return sorted(needed - {0})

    def pieces(self, node: Node) -> Iterator[tuple[int, slice]]:
        """Each arg, with its place in the node's input."""
        start = 0
        for arg in node.args:
            stop = start + self.nodes[arg].size
            yield arg, slice(start, stop)
            start = stop

    def source(self, node: Node, position: int) -> tuple[int, int]:
        """The arg, and its entry, at one position of the node's input."""
        for arg in node.args:
            if position < self.nodes[arg].size:
                return arg, position
            position -= self.nodes[arg].size
        raise IndexError(position)

    @property
    def eigenvalues(self) -> dict[int, EigenvalueBound]:
        """For each quad_form, a proven bound on its matrix."""
        for number, node in enumerate(self.nodes):
            if node.atom == "quad_form" and number not in self._eigenvalues:
                self._eigenvalues[number] = least_eigenvalue(node.parameter)
        return {number: bound for number, bound in self._eigenvalues.items() if bound is not None}

    @cached_property
    def attributes(self) -> list[DCPAttributes]:
        return self.attributes_from(0)

    def attributes_from(self, source: int, *, with_shifts: bool = False) -> list[DCPAttributes]:
        """The DCP rules, where the entries of this affine node may have either sign.

        ``with_shifts`` counts a quad_form of an affine input as convex, as it is once its negative shift is added.
        """
        eigenvalues = self.eigenvalues
        found = [DCPAttributes.of_variables(self.n_scalars)]
        for number, node in enumerate(self.nodes[1:], 1):
            given = DCPAttributes.joined([found[arg] for arg in node.args])
            own = attributes_of(node, given)
            no = np.zeros(node.size, dtype=bool)
            if node.atom == "quad_form" and not (number in eigenvalues and eigenvalues[number].shift >= 0):
                is_shifted = with_shifts and number in eigenvalues and given.affine.all()
                own = DCPAttributes(no, no, no | is_shifted, no, no, no)
            if number == source:
                own = own._replace(nonneg=no, nonpos=no, constant=no)
            found.append(own)
        return found

    def values(self, points: Interval, roots: Iterable[int], clipped: Collection[int] = ()) -> ByNode:
        """The nodes that these need, at points or over boxes (n, B). An entry outside its atom's domain is NaN.

        The ``clipped`` nodes are variables with a sign. For those, only the part of a box inside the domain counts.
        """
        needed = self.needed_for(roots)
        values = self._known_at(points, clipped)
        for number in needed:
            if number in values:
                continue
            node = self.nodes[number]
            u = self.input_of(node, values)
            if node.atom == "linear":
                value = node.parameter(u)
            else:
                atom = ATOMS[node.atom]
                value = atom.value(u, node.parameter)
                if atom.has_domain and number not in clipped:
                    value = value.where(atom.contains(u, node.parameter), np.nan)
            values[number] = _with_signs(value, self.attributes[number])
        return {number: values[number] for number in [0, *needed]}

    def _known_at(self, points: Interval, clipped: Collection[int]) -> ByNode:
        """The values that were found there so far. The caller adds to them."""
        if points.low.shape[1] != 1:
            return {0: points}
        key = points.low.tobytes(), points.high.tobytes(), frozenset(clipped)
        known = self._kept_values.pop(key, None) or {0: points.each(np.copy)}
        self._kept_values[key] = known
        for oldest in list(self._kept_values)[:-_KEPT_POINTS]:
            self._kept_values.pop(oldest, None)
        return known

    def slopes(self, number: int, values: ByNode) -> Interval:
        """Of an atom, (groups, width, B). Those of a constant are not needed, and may be infinite, so they are 0."""
        node = self.nodes[number]
        slopes = ATOMS[node.atom].slopes(self.input_of(node, values), values[number], node.parameter)
        is_constant = self.attributes[node.args[0]].constant.reshape(-1, node.width, 1)
        return slopes.where(~is_constant, 0.0) if is_constant.any() else slopes

    def adjoints(
        self, values: ByNode, weights: Iterable[tuple[int, Interval]], slopes: Mapping[int, Interval], by: int = 0
    ) -> ByNode:
        """The derivative of Σ weight·node by each node down to ``by``: the chain rule, run backwards.

        ``slopes`` may give some atoms' slopes, in place of their own.
        """
        weights = list(weights)
        n_points = max(part.low.shape[1] for _, part in [(0, values[0]), *weights])
        found: ByNode = {}

        def add(number: int, part: Interval) -> None:
            found[number] = found[number] + part if number in found else part

        for number, weight in weights:
            add(number, weight.each(lambda ends: np.broadcast_to(ends, (len(ends), n_points))))
        for number in range(max(found, default=0), by, -1):
            node = self.nodes[number]
            if number not in found:
                continue
            if node.atom == "linear":
                inner = node.parameter.transposed.times(found[number])
            else:
                own = slopes[number] if number in slopes else self.slopes(number, values)
                inner = (own * found[number][:, None]).each(lambda ends: ends.reshape(-1, n_points))
            for arg, place in self.pieces(node):
                add(arg, inner[place])
        found.setdefault(by, Interval.of(np.zeros((self.nodes[by].size, n_points))))
        return found

    def gradient(self, values: ByNode, weights: Iterable[tuple[int, Interval]], by: int = 0) -> Interval:
        """It encloses a subgradient of Σ weight·node by the node ``by``, at each point of these values."""
        return self.adjoints(values, weights, {}, by)[by]

    def derivatives(self, values: ByNode, directions: Interval, roots: Iterable[int]) -> ByNode:
        """Of the nodes that these need, along directions (n, D), throughout the one box of the values."""
        found = {0: directions}
        for number in self.needed_for(roots):
            node = self.nodes[number]
            change = self.input_of(node, found)
            if node.atom == "linear":
                found[number] = node.parameter.times(change)
            else:
                found[number] = (self.slopes(number, values) * change).sum_over(1)
        return found

    def input_of(self, node: Node, values: ByNode) -> Interval:
        """(entries, B) for a linear node, and (groups, width, B) for an atom."""
        parts = [values[arg] for arg in node.args] or [values[0][:0]]
        u = parts[0] if len(parts) == 1 else Interval.stacked(parts)
        if node.atom == "linear":
            return u
        return u.each(lambda ends: ends.reshape(node.size, node.width, ends.shape[1]))


def _with_signs(value: Interval, attributes: DCPAttributes) -> Interval:
    """Rounding must not cost a sign that the rules prove, since a domain may rest on it."""
    low = value.low
    high = value.high
    if attributes.nonneg.any():
        low = np.where(attributes.nonneg[:, None], np.maximum(low, 0), low)
    if attributes.nonpos.any():
        high = np.where(attributes.nonpos[:, None], np.minimum(high, 0), high)
    return Interval(low, high)
