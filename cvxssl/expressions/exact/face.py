"""The ties and tight constraints at a rational point, and the quadratic that a program is while they hold."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.rational import ONE, ZERO, Exact, ExactMatrix, Rational, rational_zeros
from cvxssl.expressions.exact.point import ByPiece, GraphPoint, Row, Values, hessian_times
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.structure import affine_row
from cvxssl.expressions.newton.refine import Refined

#: The entry of a node.
Entry = tuple[int, int]


class Pair(NamedTuple):
    """In a group of an atom, a piece that ties with the leading one."""

    number: int
    group: int
    piece: int
    leader: int


def by_position(row: Row) -> dict[int, Rational]:
    """The derivative by x alone."""
    return {key: value for key, value in row.items() if isinstance(key, int)}


class GraphFace:
    """``slopes`` are a float guess of those on kinks, and of the multipliers.

    Attributes
    ----------
    is_sure, is_tied : the pieces that count in any case, and those that tie for the other places
    shares : how much each piece counts in the guess
    vertex : one choice of pieces that fills all places, with those of the largest shares
    is_tight : for each indicator, the entries that are 0
    """

    def __init__(self, point: GraphPoint, slopes: dict[int, np.ndarray], near: Refined | None = None) -> None:
        """With ``near``, what holds within its tolerance counts as holding."""
        exact = point.exact
        self.point = point
        self.slopes = slopes
        self.is_sure: ByPiece = {}
        self.is_tied: ByPiece = {}
        self.shares: ByPiece = {}
        self.vertex: ByPiece = {}
        self.is_tight: dict[int, np.ndarray] = {}
        self._rows: dict[Entry, Row] = {}
        for number, pieces in exact.pieces.items():
            is_sure, is_tied = point.splits[number]
            if near is not None and is_sure.size:
                is_sure, is_tied = pieces.split(point.input_of(number).floats(), near.tolerance(number))
            guessed = pieces.shares(slopes[number]) if number in slopes else 0.5
            shares = np.where(is_tied, np.nan_to_num(guessed).clip(0, 1), is_sure)
            ranks = np.argsort(np.argsort(-(shares + is_tied + 3 * is_sure), axis=1), axis=1)
            self.is_sure[number] = is_sure
            self.is_tied[number] = is_tied
            self.shares[number] = shares
            self.vertex[number] = ranks < pieces.counts[:, None]
        for number in exact.indicators:
            u = point.input_of(number)
            self.is_tight[number] = u.sign()[:, 0] == 0
            if near is not None and len(u):
                is_equality = exact.graph.nodes[number].parameter
                self.is_tight[number] = is_equality | (u.floats() >= -near.tolerance(number))[:, 0]

    def at(self, point: GraphPoint) -> "GraphFace":
        """The same pieces, for derivatives at another point."""
        moved = copy(self)
        moved.point = point
        moved._rows = {}
        return moved

    def pairs(self, number: int, group: int) -> list[Pair]:
        tied = np.flatnonzero(self.is_tied[number][group])
        preference = self.shares[number][group, tied] + self.vertex[number][group, tied]
        leader = int(tied[preference.argmax()])
        return [Pair(number, group, piece, leader) for piece in tied.tolist() if piece != leader]

    def tied_groups(self, number: int) -> list[int]:
        return np.flatnonzero(self.is_tied[number].any(1)).tolist()

    def tight_entries(self) -> Iterator[Entry]:
        """(indicator, entry)."""
        for number, is_tight in self.is_tight.items():
            for entry in np.flatnonzero(is_tight).tolist():
                yield number, entry

    def adjoints(self, shares: ByPiece, multipliers: dict[int, np.ndarray]) -> Values:
        """Where each piece counts with these floats. An indicator that has no multipliers has 0."""
        exact = self.point.exact

        def on_kinks(number: int, mass: Exact) -> Exact:
            if number in exact.pieces:
                return mass[:, None] * exact.pieces[number].slopes(shares[number] * 1.0)
            return Exact.of(multipliers.get(number, np.zeros(len(mass))) * 1.0)

        return self.point.adjoints(on_kinks)

    def quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian, with the pieces of the vertex."""
        point = self.point
        exact = point.exact
        size = exact.program.size
        adjoints = self.adjoints(self.vertex, {})
        hessian = Exact.of(np.zeros((size, size)))
        for number in exact.program.numbers:
            node = exact.graph.nodes[number]
            if node.atom not in ATOMS or ATOMS[node.atom].degree(node.parameter) != 2:
                continue
            groups = np.flatnonzero(adjoints[number].sign())
            if not len(groups):
                continue
            entries = (groups[:, None] * node.width + np.arange(node.width)).ravel()
            jacobian = rational_zeros((len(entries), size))
            for row, entry in zip(jacobian, entries.tolist(), strict=True):
                gradient = by_position(self.row(node.args[0], entry))
                row[list(gradient)] = list(gradient.values())
            own = ATOMS[node.atom].exact_hessian(point.input_of(number)[groups], node.parameter)
            J = Exact.of(jacobian)
            grouped = Exact(J.numerators.reshape(len(groups), node.width, size), J.denominator)
            bent = hessian_times(own, grouped) * adjoints[number][groups, None, None]
            hessian += ExactMatrix(J).T @ Exact(bent.numerators.reshape(-1, size), bent.denominator)
        return point.gradient_in(adjoints).rationals(), hessian.rationals()

    def constraint_row(self, indicator: int, entry: int) -> Row:
        return self.row(self.point.exact.graph.nodes[indicator].args[0], entry)

    def pair_row(self, pair: Pair) -> Row:
        """The derivative of the piece minus its leader."""
        terms = [
            self._piece(pair.number, pair.group, pair.piece, ONE),
            self._piece(pair.number, pair.group, pair.leader, -ONE),
        ]
        return _combination([(self.row(*entry), slope) for entry, slope in terms])

    def row(self, number: int, entry: int) -> Row:
        """The derivative of one entry, with the pieces of the vertex.

        It also has the key (node, group) for each group that ties on the way, with the derivative by that one's value.
        """
        pending = [(number, entry)]
        terms_of: dict[Entry, list[tuple[Entry, Rational]]] = {}
        while pending:
            current = pending.pop()
            if current in self._table(current):
                continue
            if current not in terms_of:
                terms_of[current] = self._terms(*current)
                pending += [current, *(source for source, _ in terms_of[current])]
                continue
            row = _combination([(self._table(source)[source], slope) for source, slope in terms_of[current]])
            self._table(current)[current] = row | self._own_key(*current)
        self.point.exact.clock.check("differentiating in rationals")
        return self._table((number, entry))[number, entry]

    def _table(self, entry: Entry) -> dict[Entry, Row]:
        exact = self.point.exact
        return exact.affine_rows if entry[0] in exact.affine else self._rows

    def _own_key(self, number: int, entry: int) -> Row:
        starts = self.point.exact.starts
        if number in starts:
            return {starts[number] + entry: ONE}
        if number in self.is_tied and self.is_tied[number][entry].any():
            return {(number, entry): ONE}
        return {}

    def _terms(self, number: int, entry: int) -> list[tuple[Entry, Rational]]:
        """The entries that this one reads, each with its slope."""
        graph = self.point.exact.graph
        node = graph.nodes[number]
        if node.atom == "variables":
            return []
        if node.atom == "linear":
            return [(graph.source(node, position), slope) for position, slope in affine_row(node, entry)]
        if number in self.vertex:
            return [
                self._piece(number, entry, piece, ONE) for piece in np.flatnonzero(self.vertex[number][entry]).tolist()
            ]
        slopes = self.point.slopes(number)[entry].rationals()
        return [((node.args[0], entry * node.width + k), slope) for k, slope in enumerate(slopes) if slope]

    def _piece(self, number: int, group: int, piece: int, factor: Rational) -> tuple[Entry, Rational]:
        exact = self.point.exact
        node = exact.graph.nodes[number]
        pieces = exact.pieces[number]
        entry = group * node.width + int(pieces.entries[piece])
        return (node.args[0], entry), factor * int(pieces.signs[group, piece])


def _combination(terms: list[tuple[Row, Rational]]) -> Row:
    total: Row = defaultdict(lambda: ZERO)
    for row, factor in terms:
        for key, value in row.items():
            total[key] += factor * value
    return {key: value for key, value in total.items() if value}
