"""A game's expressions as a list of nodes, each a flat vector; node 0 holds all scalars of all variables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.semidefinite import semidefinite_factor
from cvxssl.utils.matrices import Matrix


class Linear:
    """matrix·u + offset."""

    def __init__(self, matrix: Matrix, offset: np.ndarray) -> None:
        self.matrix = scipy.sparse.csr_array(matrix, dtype=float, copy=True)
        self.offset = offset
        self.matrix.sum_duplicates()
        self.matrix.eliminate_zeros()
        self.rising, self.falling = (scipy.sparse.csr_array(self.matrix * sign > 0, dtype=float) for sign in (1, -1))
        self._only_picks = np.diff(self.matrix.indptr).max(initial=0) <= 1 and (abs(self.matrix.data) == 1).all()
        self._enclosed = IntervalMatrix(self.matrix)

    def __call__(self, u: Interval) -> Interval:
        if self._only_picks:  # without rounding, so that a weight on its bound stays there
            rising, falling = self.rising, self.falling
            product = Interval(rising @ u.low - falling @ u.high, rising @ u.high - falling @ u.low)
        else:
            product = self._enclosed @ u
        return product + self.offset[:, None] if self.offset.any() else product

    @cached_property
    def transposed(self) -> "Linear":
        return Linear(self.matrix.T, np.zeros(self.matrix.shape[1]))


class Node(NamedTuple):
    """atom(the args' vectors joined, in groups of ``width``); the atom "linear" has a :class:`Linear` parameter."""

    atom: str
    args: tuple[int, ...]
    size: int
    width: int = 1
    parameter: Any = None


class Facts(NamedTuple):
    """What the DCP rules prove of each entry of a node.

    ``linear`` says that it is an affine function with rational coefficients, and ``constant`` that no variable enters.
    """

    nonneg: np.ndarray
    nonpos: np.ndarray
    convex: np.ndarray
    concave: np.ndarray
    linear: np.ndarray
    constant: np.ndarray


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes refer only to earlier ones, and may be shared. Arrays of values have a column for each point."""

    nodes: list[Node]
    _forms: dict[int, tuple[bool, np.ndarray | None]] = field(default_factory=dict)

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
            yield arg, slice(start, start := start + self.nodes[arg].size)

    @property
    def factors(self) -> dict[int, np.ndarray | None]:
        """The quadratic forms that are proved convex, each with what proves it."""
        for number, node in enumerate(self.nodes):
            if node.atom == "quad_form" and number not in self._forms:
                self._forms[number] = semidefinite_factor(node.parameter)
        return {number: factor for number, (is_proved, factor) in self._forms.items() if is_proved}

    @cached_property
    def facts(self) -> list[Facts]:
        """The DCP rules, entry by entry."""
        return self.facts_from(0)

    def facts_from(self, source: int) -> list[Facts]:
        """The same, where the entries of this affine node may have either sign."""
        unknown = np.zeros(self.n_scalars, dtype=bool)
        facts = [Facts(unknown, unknown, ~unknown, ~unknown, ~unknown, unknown)]
        for number, node in enumerate(self.nodes[1:], 1):
            given = Facts(
                *(joined([facts[arg][k] for arg in node.args]).astype(bool) for k in range(len(Facts._fields)))
            )
            found = _linear_facts(node.parameter, given) if node.atom == "linear" else _atom_facts(node, given)
            if node.atom == "quad_form" and number not in self.factors:
                found = Facts(*np.zeros((len(Facts._fields), 1), dtype=bool))
            if number == source:
                unknown = np.zeros(node.size, dtype=bool)
                found = found._replace(nonneg=unknown, nonpos=unknown, constant=unknown)
            facts.append(found)
        return facts

    def values(self, points: Interval, roots: Iterable[int]) -> dict[int, Interval]:
        """The nodes that these need, at points or boxes (n, B). An entry outside its atom's domain is NaN."""
        values = {0: points}
        for number in self.needed_for(roots):
            node, facts = self.nodes[number], self.facts[number]
            u = self._input(node, values)
            if node.atom == "linear":
                value = node.parameter(u)
            else:
                atom = ATOMS[node.atom]
                value = atom.value(u, node.parameter)
                value = value if atom.domain is None else value.where(atom.domain(u, node.parameter), np.nan)
            # Rounding must not cost a sign that the rules prove, since a domain may rest on it.
            low = (
                np.where(facts.nonneg[:, None], np.maximum(value.low, 0), value.low)
                if facts.nonneg.any()
                else value.low
            )
            high = (
                np.where(facts.nonpos[:, None], np.minimum(value.high, 0), value.high)
                if facts.nonpos.any()
                else value.high
            )
            values[number] = Interval(low, high)
        return values

    def gradient(self, values: dict[int, Interval], weights: Iterable[tuple[int, Interval]], by: int = 0) -> Interval:
        """A subgradient of Σ weight·node by the node ``by``, at each point of these values, by the chain rule."""
        n_points, pending = values[0].low.shape[1], dict[int, Interval]()

        def add(number: int, part: Interval) -> None:
            pending[number] = pending[number] + part if number in pending else part

        for number, weight in weights:
            add(number, weight.each(lambda ends: np.broadcast_to(ends, (len(ends), n_points))))
        while (number := max(pending, default=by)) > by:
            node, outer = self.nodes[number], pending.pop(number)
            if node.atom == "linear":
                inner = node.parameter.transposed(outer)
            else:
                slopes = ATOMS[node.atom].slopes(self._input(node, values), values[number], node.parameter)
                inner = (slopes * outer[:, None]).each(lambda ends: ends.reshape(-1, n_points))
            for arg, place in self.pieces(node):
                add(arg, inner[place])
        return pending.get(by, Interval.of(np.zeros((self.nodes[by].size, n_points))))

    def _input(self, node: Node, values: dict[int, Interval]) -> Interval:
        parts = [values[arg] for arg in node.args] or [values[0][:0]]
        u = parts[0] if len(parts) == 1 else Interval.stacked(parts)
        return u if node.atom == "linear" else u.each(lambda ends: ends.reshape(node.size, node.width, ends.shape[1]))


def joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts) if parts else np.zeros(0)


def _linear_facts(linear: Linear, given: Facts) -> Facts:
    def holds(where_rising: np.ndarray, where_falling: np.ndarray) -> np.ndarray:
        return linear.rising @ ~where_rising + linear.falling @ ~where_falling == 0

    return Facts(
        holds(given.nonneg, given.nonpos) & (linear.offset >= 0),
        holds(given.nonpos, given.nonneg) & (linear.offset <= 0),
        holds(given.convex, given.concave),
        holds(given.concave, given.convex),
        holds(given.linear, given.linear),
        holds(given.constant, given.constant),
    )


def _atom_facts(node: Node, given: Facts) -> Facts:
    atom = ATOMS[node.atom]
    nonneg, nonpos, convex, concave, linear, constant = (part.reshape(-1, node.width) for part in given)
    is_constant = np.asarray(constant.all(1))
    rising, falling = atom.monotone(nonneg, nonpos, node.parameter)
    affine, curvature = convex & concave, atom.curvature(node.parameter)
    is_nonneg, is_nonpos = (np.broadcast_to(part, node.size) for part in atom.sign(nonneg, nonpos))
    return Facts(
        is_nonneg,
        is_nonpos,
        is_constant | (affine | (rising & convex) | (falling & concave)).all(1) & (curvature >= 0),
        is_constant | (affine | (rising & concave) | (falling & convex)).all(1) & (curvature <= 0),
        np.asarray(linear.all(1) & (curvature == 0)),
        is_constant,
    )
