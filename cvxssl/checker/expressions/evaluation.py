"""The values of the nodes at a point or over a box, and subgradients by the chain rule in reverse."""

from collections.abc import Collection, Container, Iterable, Mapping

from .. import limits
from ..arithmetic import ONE, Vector
from ..limits import require, spend
from . import intervals
from .dcp import AFFINE, CONSTANT, NONNEG, DCPAttributes, has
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
    """The nodes at the point ``centre``, or throughout a box around it. Each is evaluated when it is first needed.

    At a point, a node that is piecewise polynomial of at most ``degree`` is exact while its input is shorter than
    ``bits``. Others are intervals. A box stands only for those of its points where the ``clipped`` nodes, which are
    nonneg, have no affine input below 0.
    """

    def __init__(
        self,
        graph: Graph,
        attributes: Mapping[int, list[DCPAttributes]],
        name: str,
        centre: Vector,
        radius: Vector | None = None,
        bits: int = limits.MAX_BITS,
        degree: int = 1,
        clipped: Container[int] = (),
    ) -> None:
        self.graph = graph
        self.attributes = attributes
        self.name = name
        self.centre = centre
        self.radius = radius
        self.bits = bits
        self.degree = degree
        self.clipped = clipped
        self.spare_bits = limits.MAX_EXACT_NODE_BITS
        self.exact: dict[int, Vector] = {}
        self.values = Enclosures(self.exact)
        if radius is None:
            self.exact[0] = centre
        else:
            self.values[0] = [(enclose(x - r)[0], enclose(x + r)[1]) for x, r in zip(centre, radius, strict=True)]

    def evaluate(self, outputs: Iterable[int]) -> None:
        """Evaluate these nodes, which proves that every atom below them is inside its domain."""
        missing = [k for k in outputs if not self.is_evaluated(k)]
        for k in self.graph.below(missing):
            if self.is_evaluated(k):
                continue
            node = self.graph.nodes[k]
            if node.is_restricted:
                reason = f"{self.name} is not proved to be inside the domain of {node.name} (node {k})"
                require(self.is_in_domain(k), reason)
            exact = self.exact_value(node)
            if exact is None:
                self.values[k] = self.interval_value(node, self.attributes[k])
            else:
                self.exact[k] = exact

    def is_evaluated(self, k: int) -> bool:
        return k in self.exact or k in self.values

    def is_in_domain(self, k: int) -> bool:
        node = self.graph.nodes[k]
        for (atom, group), known in zip(node.groups(node.joined(self.values)), self.attributes[k], strict=True):
            is_clipped = k in self.clipped and has(known, AFFINE)
            if not is_clipped and not atom.is_in_domain(group):
                return False
        return True

    def check_domains(self, outputs: Iterable[int]) -> None:
        """Every atom below these nodes is inside its domain. Only what that needs is evaluated."""
        self.evaluate([k for k in self.graph.below(outputs) if self.graph.nodes[k].is_restricted])

    def check_exact(self, outputs: Collection[int]) -> None:
        """These nodes, and so all below them, are known exactly."""
        self.evaluate(outputs)
        for k in self.graph.below(outputs):
            require(k in self.exact, f"{self.name} has no exact value of {self.graph.nodes[k].name} (node {k})")

    def exact_value(self, node: Node) -> Vector | None:
        """The node in fractions, if its degree is low enough, its input is exact, and the limits allow."""
        if not node.is_exact(self.degree) or not all(arg in self.exact for arg in node.args):
            return None
        u = node.joined(self.exact)
        bits = length(u)
        spend(len(u) * bits / 100)
        needed = node.exact_bits(bits)
        if bits > self.bits or needed > self.spare_bits:
            return None
        self.spare_bits -= needed
        if node.matrix:
            return node.matrix.exactly_times([*u, ONE])
        return [atom.exact_value(group) for atom, group in node.groups(u)]

    def interval_value(self, node: Node, attributes: list[DCPAttributes]) -> list[Interval]:
        u = node.joined(self.values)
        if node.matrix:
            return node.matrix.times([*u, intervals.ONE])
        result = []
        for (atom, group), known in zip(node.groups(u), attributes, strict=True):
            value = atom.value(group)
            if known & NONNEG:
                value = larger(value, ZERO)
            result.append(value)
        return result

    def bounds(self, k: int, up: bool) -> Vector:
        """Upper or lower bounds on the entries of a node."""
        self.evaluate([k])
        if k in self.exact:
            return self.exact[k]
        return [fraction(x, up) for x in self.values[k]]

    def weighted_sum(self, weights: Vectors) -> Interval:
        """Σ_k weights[k]·(node k)."""
        self.evaluate(weights)
        return intervals.total(intervals.dot(row, self.values[k]) for k, row in weights.items())

    def gradient(self, weights: Vectors, source: int = 0) -> list[Interval]:
        """Of the weighted sum, by the source. It encloses a subgradient if the rules show each term to be convex."""

        def input_adjoint(k: int, adjoint: list[Interval]) -> list[Interval]:
            if source == 0:  # The attributes are by x.
                adjoint = without_constants(adjoint, self.attributes[k])
            return self.slopes_by_input(self.graph.nodes[k], adjoint)

        self.evaluate(weights)
        return self.graph.backwards(weights, input_adjoint, add, ZERO, source)

    def slopes_by_input(self, node: Node, adjoint: list[Interval]) -> list[Interval]:
        """Jᵀ·adjoint, where J is the derivative of the node by its input."""
        if adjoint.count(ZERO) == node.size:
            return [ZERO] * node.inputs
        if node.matrix:
            return node.matrix.transposed_times(adjoint)
        result = []
        for factor, (atom, group) in zip(adjoint, node.groups(node.joined(self.values)), strict=True):
            if factor == ZERO:
                result += [ZERO] * node.width
            else:
                result += [mul(factor, slope) for slope in atom.slopes(group)]
        return result


def without_constants(adjoint: list[Interval], attributes: list[DCPAttributes]) -> list[Interval]:
    """The adjoint with 0 at the constant entries, whose slopes are not needed, and may be infinite."""
    return [ZERO if has(known, CONSTANT) else factor for factor, known in zip(adjoint, attributes, strict=True)]
