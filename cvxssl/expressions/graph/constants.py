"""Constants that CVXPY would round: their exact values, and how a graph of floats states them."""

import math

import numpy as np

from cvxssl.arithmetic.rational import ZERO, Exact, ExactSparse, Rational, approximate, rational, reciprocals
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.node import Node

#: A constant with a larger exponent counts as irrational.
_LARGEST_POWER = 16


class NotRepresentable(Exception):
    """A rational number is no sum of floats over a float."""


def exact_value(graph: Graph, root: int) -> Exact | None:
    """Of a node that depends on no variable. None where that may be irrational."""
    values: dict[int, Exact] = {}
    for number in graph.needed_for([root]):
        node = graph.nodes[number]
        value = _node_value(node, Exact.concatenate([np.zeros(0), *(values[arg] for arg in node.args)]))
        if value is None:
            return None
        values[number] = value
    return values[root]


def _node_value(node: Node, u: Exact) -> Exact | None:
    if node.atom == "linear":
        return ExactSparse(node.parameter.matrix) @ u + node.parameter.offset
    if node.atom == "divide":
        return u * reciprocals(Exact.of(node.parameter))
    if node.atom == "max":
        return Exact(u.numerators.reshape(node.size, node.width).max(1), u.denominator)
    is_whole_power = node.atom in ("abs_power", "power") and node.parameter in range(
        -_LARGEST_POWER, _LARGEST_POWER + 1
    )
    if is_whole_power and (node.parameter > 0 or u.sign().all()):
        return Exact.of(abs(u).rationals() ** int(node.parameter))
    return None


def as_floats(values: Exact) -> np.ndarray | None:
    """The same numbers, if they are floats."""
    floats = values.floats()
    return None if (values - floats).sign().any() else floats


def as_quotients(values: Exact) -> tuple[np.ndarray, np.ndarray]:
    """Floats (parts, n) and (n,) with values = Σ parts / divisors. The parts of a value all have its sign."""
    columns = []
    divisors = []
    for value in values.rationals():
        denominator = int(value.q)
        odd = denominator // (denominator & -denominator)
        if odd >= 2**53:
            raise NotRepresentable
        columns.append(_summands(value * odd))
        divisors.append(float(odd))
    parts = np.zeros((max(map(len, columns), default=1), len(columns)))
    for j, column in enumerate(columns):
        parts[: len(column), j] = column
    return parts, np.array(divisors)


def _summands(value: Rational) -> list[float]:
    """Each is what is left, rounded towards 0. Parts of the other sign would hide the convexity of a multiple."""
    parts = []
    while value != ZERO:
        part = approximate(value)
        if abs(rational(part)) > abs(value):
            part = math.nextafter(part, 0)
        if not 0 < abs(part) < 1e308:
            raise NotRepresentable
        parts.append(part)
        value -= rational(part)
    return parts or [0.0]
