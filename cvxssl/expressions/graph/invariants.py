"""Directions that provably change nothing, such as a common shift of all classes' scores under the softmax."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TypeVar

import numpy as np

from cvxssl.arithmetic.linear import pivoted
from cvxssl.arithmetic.rational import Exact, objects, rational, reciprocals
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.graph import Graph
from cvxssl.expressions.graph.node import Node

#: An eigenvalue of the columns' correlations below this suggests such a direction, which is then tested exactly.
_FLAT = 1e-11
_LARGEST_DENOMINATOR = 1024

#: By a position: a rational direction that is 1 there, and 0 at the other directions' positions.
Invariants = dict[int, np.ndarray]
Change = TypeVar("Change", np.ndarray, Exact)


def invariant_directions(graph: Graph, roots: list[int]) -> Invariants:
    """Those that change none of these nodes."""
    size = graph.n_scalars
    gram = np.zeros((size, size))
    for change in _changes(graph, roots, np.eye(size), np.vstack, _in_floats):
        gram += change.T @ change
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(np.nan_to_num(gram / lengths / lengths[:, None]))
    flat = vectors[:, values < _FLAT].T
    if not len(flat):
        return {}
    order, _ = pivoted(flat)
    positions = order[: len(flat)]
    directions = np.linalg.solve(flat[:, positions], flat) / lengths * lengths[positions, None]

    found = {}
    for position, floats in zip(positions.tolist(), directions, strict=True):
        if not np.isfinite(floats).all():  # The squares overflowed.
            continue
        direction = objects(rational(Fraction(x).limit_denominator(_LARGEST_DENOMINATOR)) for x in floats)
        changes = _changes(graph, roots, Exact.of(direction), Exact.concatenate, _in_rationals)
        is_normalised = list(direction[positions]) == list(positions == position)
        if is_normalised and not any(change.sign().any() for change in changes):
            found[position] = direction
    return found


def _changes(
    graph: Graph,
    roots: list[int],
    step: Change,
    join: Callable[[list[Change]], Change],
    linear: Callable[[Node, Change], Change],
) -> Iterator[Change]:
    """Those along a step that must all be 0: of the roots, and of each atom's input but for a shift it passes on."""
    changes = {0: step}
    for number in graph.needed_for(roots):
        node = graph.nodes[number]
        u = join([changes[arg] for arg in node.args] or [step[:0]])
        if node.atom in ("linear", "divide"):
            changes[number] = linear(node, u)
            continue
        first = u[np.arange(node.size) * node.width]
        changes[number] = first if ATOMS[node.atom].passes_shift else first * 0
        yield u - changes[number][np.repeat(np.arange(node.size), node.width)]
    for root in roots:
        yield changes[root]


def _in_floats(node: Node, u: np.ndarray) -> np.ndarray:
    if node.atom == "linear":
        return node.parameter.matrix @ u
    return u / node.parameter[:, None]


def _in_rationals(node: Node, u: Exact) -> Exact:
    if node.atom == "linear":
        return node.parameter.exact @ u
    return u * reciprocals(Exact.of(node.parameter))
