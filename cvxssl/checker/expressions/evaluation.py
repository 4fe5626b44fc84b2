"""The values of the nodes at a point or over a box, and subgradients by the chain rule in reverse."""

from collections.abc import Iterable, Mapping

from .. import limits
from ..arithmetic import ONE, Vector
from ..limits import require, spend
from . import intervals
from .dcp import CONSTANT, NONNEG, has
from .graph import Graph, Node
from .intervals import ZERO, Interval, add, enclose, fraction, larger, mul
from .matrices import length

Vectors = dict[int, list[Interval]]  # by node


class Enclosures(Vectors):
    """The intervals of a node that is known exactly are made when they are first asked for."""

    def __init__(self, exact: Mapping[int, Vector]) -> None:
        self.exact = exact

    def __missing__(self, k: int) -> list[Interval]:
        self[k] = [enclose(x) for x in self.exact[k]]
        return self[k]


class Evaluation:
    """At a point, a node of rational atoms is exact while its input is shorter than ``bits``. Others are intervals."""

    def __init__(
        self,
        graph: Graph,
        traits: Mapping[int, list[int]],
        name: str,
        centre: Vector,
        radius: Vector | None = None,
        bits: int = limits.MAX_BITS,
    ) -> None:
        self.graph, self.traits, self.name, self.bits = graph, traits, name, bits
        self.centre = centre
        self.radius = radius
        self.room = limits.MAX_EXACT_NODE_BITS
        self.exact = {0: centre} if radius is None else {}
        self.values = Enclosures(self.exact)
        if radius is not None:
            self.values[0] = [(enclose(x - r)[0], enclose(x + r)[1]) for x, r in zip(centre, radius, strict=True)]

    def evaluate(self, outputs: Iterable[int]) -> None:
        """Evaluate these nodes, which proves that every atom below them is inside its domain."""
        for k in self.graph.below(outputs):
            if k in self.exact or k in self.values:
                continue
            node = self.graph.nodes[k]
            if node.is_restricted and (domain := node.atom.domain):
                inside = all(domain(group, p) for group, p in node.groups(node.joined(self.values)))
                require(inside, f"{self.name} is not proved to be inside the domain of {node.name} (node {k})")
            if (exact := self.exactly(node)) is not None:
                self.exact[k] = exact
            elif node.matrix:
                self.values[k] = node.matrix.times([*node.joined(self.values), intervals.ONE])
            else:
                rule = node.atom.value
                values = zip(node.groups(node.joined(self.values)), self.traits[k], strict=True)
                self.values[k] = [larger(rule(*u), ZERO) if traits & NONNEG else rule(*u) for u, traits in values]

    def exactly(self, node: Node) -> Vector | None:
        if not all(arg in self.exact for arg in node.args):
            return None
        if not (node.matrix or (node.atom.exact and all(map(node.atom.rational, node.parameters[:1])))):
            return None
        u = node.joined(self.exact)
        bits = length(u)
        spend(len(u) * bits / 100)
        needed = (len(u) + node.size) * (bits + (node.matrix.bits if node.matrix else 0))
        if bits > self.bits or needed > self.room:
            return None
        self.room -= needed
        if node.matrix:
            return node.matrix.exactly_times([*u, ONE])
        rule = node.atom.exact
        return rule and [rule(group, p) for group, p in node.groups(u)]

    def bounds(self, k: int, up: bool) -> Vector:
        """Upper or lower bounds on the entries of a node."""
        self.evaluate([k])
        return self.exact[k] if k in self.exact else [fraction(x, up) for x in self.values[k]]

    def weighted_sum(self, weights: Vectors) -> Interval:
        self.evaluate(weights)
        return intervals.total(intervals.dot(row, self.values[k]) for k, row in weights.items())

    def gradient(self, weights: Vectors, source: int = 0) -> list[Interval]:
        """Of the weighted sum, by the source. It encloses a subgradient if the rules show each term to be convex."""
        self.evaluate(weights)
        adjoints = dict(weights)
        for k in reversed(self.graph.below(weights, source)):
            node = self.graph.nodes[k]
            spend(100 * (10 + len(node.args) + node.inputs + node.size))
            adjoint = adjoints.pop(k)
            if source == 0:  # The traits are by x. The slope of a constant is not needed, and may be infinite.
                adjoint = [ZERO if has(t, CONSTANT) else a for a, t in zip(adjoint, self.traits[k], strict=True)]
            if adjoint.count(ZERO) == node.size:
                by_input = [ZERO] * node.inputs
            elif node.matrix:
                by_input = node.matrix.transposed.times(adjoint)
            else:
                by_input, slopes = [], node.atom.slopes
                for a, (group, p) in zip(adjoint, node.groups(node.joined(self.values)), strict=True):
                    by_input += [ZERO] * node.width if a == ZERO else [mul(a, x) for x in slopes(group, p)]
            start = 0
            for arg in node.args:
                part = by_input[start : (start := start + self.graph.nodes[arg].size)]
                adjoints[arg] = list(map(add, adjoints[arg], part)) if arg in adjoints else part
        return adjoints.get(source, [ZERO] * self.graph.nodes[source].size)
