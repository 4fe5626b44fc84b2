"""A program on a graph at a rational point: its values, its chain rule, and its course along a line."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import fmpq

from cvxssl.arithmetic.rational import Exact, ExactMatrix, Rational, least_positive_ratio
from cvxssl.arithmetic.ties import first_stop
from cvxssl.checker import limits
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.node import Node
from cvxssl.expressions.graph.program import INDICATOR, GraphProgram
from cvxssl.utils.clock import Clock

#: A flat vector for each node.
Values = dict[int, Exact]
#: For each atom with kinks, by its node's number: an array (groups, pieces).
ByPiece = dict[int, np.ndarray]
#: A derivative by x, by the entries' positions. Other keys stand for the values of groups that tie.
Row = dict[object, Rational]
_MOST_CELLS = 1_000_000


def past_limits(stated: ExpressionGraph) -> str | None:
    """Which limit of exact arithmetic the model exceeds, in words."""
    size = stated.graph.n_scalars
    longest = max(node.size for node in stated.graph.nodes if node.atom != "linear")
    sizes = {
        "scalars": (size, limits.MAX_EXACT_WEIGHTS),
        "entries in one atom": (longest, limits.MAX_EXACT_ROWS),
        "scalars times entries in one atom": (size * longest, _MOST_CELLS),
    }
    for name, (count, most) in sizes.items():
        if count > most:
            return f"{count:,} {name}, and the limit is {most:,}"
    return None


def shaped(values: Exact, *shape: int) -> Exact:
    return Exact(values.numerators.reshape(shape), values.denominator)


def _row_sums(values: Exact) -> Exact:
    return Exact(values.numerators.sum(1), values.denominator)


class ExactProgram:
    """``baseline`` is w0, for the game."""

    def __init__(self, program: GraphProgram, baseline: Exact | None, clock: Clock) -> None:
        self.program = program
        self.graph = program.graph
        self.baseline = baseline
        self.clock = clock
        self.indicators = [number for number in program.slope_sets if self.graph.nodes[number].atom == INDICATOR]
        self.pieces = {
            number: slopes.pieces() for number, slopes in program.slope_sets.items() if number not in self.indicators
        }
        #: The derivatives of affine entries, which are the same at every point.
        self.affine_rows: dict[tuple[int, int], Row] = {}

    @cached_property
    def starts(self) -> dict[int, int]:
        """Where each free node begins in x."""
        sizes = [self.graph.nodes[number].size for number in self.program.free]
        return dict(zip(self.program.free, np.cumsum([0, *sizes]).tolist(), strict=False))

    @cached_property
    def affine(self) -> set[int]:
        found = {number for number, node in enumerate(self.graph.nodes) if node.atom == "variables"}
        for number in self.program.numbers:
            node = self.graph.nodes[number]
            if node.atom in ("linear", "divide", "nonneg") and found.issuperset(node.args):
                found.add(number)
        return found

    @cached_property
    def at_baseline(self) -> Values:
        """The risk and the costs at w0."""
        assert self.baseline is not None
        values = {0: self.baseline}
        self.evaluate(values, self.graph.needed_for(self.program.stated.objectives(with_costs=True)))
        return values

    def variables(self, x: Exact, *, is_direction: bool = False) -> Values:
        """The nodes of variables, at a point or along a direction."""
        values = {number: x[start : start + self.graph.nodes[number].size] for number, start in self.starts.items()}
        if self.program.baseline_costs is not None:
            by_label = Exact.stack([self.at_baseline[cost] for cost in self.program.stated.costs])
            costs = Exact(by_label.numerators.T.ravel(), by_label.denominator)
            values[self.program.baseline_costs] = costs * 0 if is_direction else costs
        return values

    def input_of(self, node: Node, values: Values) -> Exact:
        """Flat for a linear node, and (groups, width) for an atom."""
        u = Exact.concatenate([values[arg] for arg in node.args] or [np.zeros(0)])
        return u if node.atom == "linear" else shaped(u, node.size, node.width)

    def evaluate(self, values: Values, numbers: list[int], counted: ByPiece | None = None) -> None:
        """Add these nodes to the values. An indicator counts as 0. The ``counted`` pieces stand in for the largest."""
        for number in numbers:
            self.clock.check("evaluating in rationals")
            node = self.graph.nodes[number]
            u = self.input_of(node, values)
            if node.atom == "linear":
                values[number] = node.parameter.exactly(u)
            elif node.atom == INDICATOR:
                values[number] = u[:, 0] * 0
            elif counted is not None and number in counted:
                each = Exact(self.pieces[number].of(u.numerators), u.denominator)
                values[number] = _row_sums(each.where(counted[number], 0))
            elif number in self.pieces:
                pieces = self.pieces[number]
                ordered = np.sort(pieces.of(u.numerators), axis=1)[:, ::-1]
                is_counted = np.arange(ordered.shape[1]) < pieces.counts[:, None]
                values[number] = _row_sums(Exact(ordered, u.denominator).where(is_counted, 0))
            else:
                values[number], _ = ATOMS[node.atom].exact(u, node.parameter)


class Split(NamedTuple):
    """The pieces (groups, pieces) that count in any case, and those that tie for the remaining places."""

    is_sure: np.ndarray
    is_tied: np.ndarray


class GraphPoint:
    def __init__(self, exact: ExactProgram, x: Exact, counted: ByPiece | None = None) -> None:
        self.exact = exact
        self.x = x
        self.values = exact.variables(x)
        exact.evaluate(self.values, exact.program.numbers, counted)
        self._slopes: Values = {}

    @property
    def value(self) -> Rational:
        return self.values[self.exact.program.root].item(0)

    def input_of(self, number: int) -> Exact:
        return self.exact.input_of(self.exact.graph.nodes[number], self.values)

    def slopes(self, number: int) -> Exact:
        """Of an atom without kinks, (groups, width)."""
        if number not in self._slopes:
            node = self.exact.graph.nodes[number]
            _, self._slopes[number] = ATOMS[node.atom].exact(self.input_of(number), node.parameter)
        return self._slopes[number]

    @cached_property
    def splits(self) -> dict[int, Split]:
        """For each atom with kinks."""
        pieces = self.exact.pieces
        return {number: Split(*pieces[number].split(self.input_of(number).numerators)) for number in pieces}

    def broken(self, indicator: int) -> np.ndarray:
        signs = self.input_of(indicator).sign()[:, 0]
        is_equality = self.exact.graph.nodes[indicator].parameter
        return signs != 0 if is_equality else signs > 0

    @property
    def is_feasible(self) -> bool:
        return not any(self.broken(number).any() for number in self.exact.indicators)

    def adjoints(self, on_kinks: Callable[[int, Exact], Exact]) -> Values:
        """The chain rule, run backwards. ``on_kinks`` takes an indicator or an atom with kinks, and its mass, to the
        adjoint of its input."""
        exact = self.exact
        graph = exact.graph
        found = {number: Exact.of(np.zeros(graph.nodes[number].size)) for number in exact.starts}
        found[exact.program.root] = Exact.of(np.ones(1))
        for number in reversed(exact.program.numbers):
            exact.clock.check("evaluating in rationals")
            node = graph.nodes[number]
            mass = found[number]
            if node.atom == "linear":
                inner = node.parameter.transposed.exactly(mass)
            elif number in exact.program.slope_sets:
                inner = shaped(on_kinks(number, mass), node.size * node.width)
            else:
                inner = shaped(self.slopes(number) * mass[:, None], node.size * node.width)
            for arg, place in graph.pieces(node):
                found[arg] = inner[place] + found.get(arg, 0)
        return found

    def gradient_in(self, adjoints: Values) -> Exact:
        return Exact.concatenate([adjoints[number] for number in self.exact.starts])


class Quadratic(NamedTuple):
    """value + linear·t + square·t²."""

    value: Exact
    linear: Exact
    square: Exact


class Line:
    """Each node along x + t·direction, from t = 0 up to the next knot or tie, for a linear-quadratic program."""

    def __init__(self, point: GraphPoint, direction: Exact) -> None:
        exact = point.exact
        self._point = point
        self._linear = exact.variables(direction, is_direction=True)
        self._square = {number: rate * 0 for number, rate in self._linear.items()}
        self._stops: list[Rational] = []
        self._differences: list[Quadratic] = []
        #: For each atom with kinks, its pieces (groups, pieces).
        self._pieces: dict[int, Quadratic] = {}
        for number in exact.program.numbers:
            exact.clock.check("evaluating in rationals")
            node = exact.graph.nodes[number]
            linear = exact.input_of(node, self._linear)
            square = exact.input_of(node, self._square)
            if node.atom == "linear":
                course = node.parameter.exact @ linear, node.parameter.exact @ square
            elif node.atom == INDICATOR:
                self._stops += least_positive_ratio(-point.input_of(number), linear)
                course = linear[:, 0] * 0, square[:, 0] * 0
            elif number in exact.pieces:
                course = self._through_pieces(number, Quadratic(point.input_of(number), linear, square))
            else:
                course = self._through_smooth(number, Quadratic(point.input_of(number), linear, square))
            self._linear[number], self._square[number] = course

    def _through_smooth(self, number: int, u: Quadratic) -> tuple[Exact, Exact]:
        node = self._point.exact.graph.nodes[number]
        atom = ATOMS[node.atom]
        slopes = self._point.slopes(number)
        ahead = u.value
        knots = atom.knots(node.parameter)
        for knot in knots:
            self._stops += least_positive_ratio(knot - u.value, u.linear)
            # On a knot, the curvature is that of the side to which the line goes.
            inside = u.value + u.linear.sign() * (min(np.diff(knots), default=1.0) / 2)
            ahead = inside.where((u.value - knot).sign() == 0, ahead)
        bent = hessian_times(atom.exact_hessian(ahead, node.parameter), u.linear[:, :, None])[:, :, 0]
        return _row_sums(slopes * u.linear), _row_sums(slopes * u.square + bent * u.linear * fmpq(1, 2))

    def _through_pieces(self, number: int, u: Quadratic) -> tuple[Exact, Exact]:
        """Of pieces that tie, those count that rise fastest."""
        pieces = self._point.exact.pieces[number]
        each = Quadratic(*(Exact(pieces.of(part.numerators), part.denominator) for part in u))
        is_sure, is_tied = self._point.splits[number]
        is_counted = is_sure.copy()
        for group in np.flatnonzero(is_tied.any(1)).tolist():
            tied = np.flatnonzero(is_tied[group])
            ranked = sorted(
                zip(each.linear.numerators[group, tied], each.square.numerators[group, tied], tied, strict=True)
            )
            for *_, piece in ranked[is_sure[group].sum() - pieces.counts[group] :]:
                is_counted[group, piece] = True
        groups, leaders, others = np.nonzero(is_counted[:, :, None] & ~is_counted[:, None, :])
        self._differences.append(Quadratic(*(part[groups, others] - part[groups, leaders] for part in each)))
        self._pieces[number] = each
        return _row_sums(each.linear.where(is_counted, 0)), _row_sums(each.square.where(is_counted, 0))

    def difference(self, number: int, group: int, piece: int, other: int) -> Quadratic:
        """Of two pieces of one group."""
        return Quadratic(*(part[group, piece] - part[group, other] for part in self._pieces[number]))

    def step_length(self) -> Rational | None:
        """To the minimum or, if that comes first, to the next knot or tie. None if there is neither."""
        root = self._point.exact.program.root
        slope = self._linear[root].item(0)
        square = self._square[root].item(0)
        if slope >= 0:
            return None
        stops = list(self._stops)
        if square:
            stops.append(-slope / (2 * square))
        empty = Exact.of(np.zeros(0))
        parts = zip(Quadratic(empty, empty, empty), *self._differences, strict=True)
        return first_stop(stops, *map(Exact.concatenate, parts))


def hessian_times(hessians: np.ndarray, changes: Exact) -> Exact:
    """(groups, width, width) times (groups, width, n). An atom of more than one entry has one group."""
    if hessians.shape[1] == 1:
        return changes * hessians
    return (ExactMatrix(hessians[0]) @ changes[0])[None]
