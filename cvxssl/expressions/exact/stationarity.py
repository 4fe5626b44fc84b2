"""Is 0 among the subgradients at a rational point? The membership LP, solved exactly from a float guess.

The unknowns are changes of the guess: of a tight constraint's multiplier, and in a group that ties, of the adjoint that
its leading piece hands to each other one. Those change the masses of the groups below, which are unknowns too.
"""

from dataclasses import dataclass

import numpy as np

from cvxssl.arithmetic.linear import require_true_rank
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, Rational, objects, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.arithmetic.summands import clamped
from cvxssl.expressions.exact.face import Entry, GraphFace, by_position
from cvxssl.expressions.exact.point import ByPiece, Row
from cvxssl.expressions.graph.atoms.vector import SumLargest
from cvxssl.solving.findings import Document

#: Σ coefficient·unknown, by the unknowns' numbers.
Terms = dict[int, Rational]
#: At first, so many of a node's groups are unknowns for each scalar, and so many besides.
_GROUPS_PER_SCALAR = 2
_SPARE_GROUPS = 10
#: That smaller LP is tried only if some node has this many times as many groups that tie.
_WORTH_A_TRY = 1.5


@dataclass(frozen=True, eq=False)
class GraphSubgradients:
    """What makes the gradient 0, as a certificate lists it. ``q`` (U, K) is None for the supervised program."""

    q: np.ndarray | None
    multipliers: list[list[object]]
    slopes: list[list[object]]

    def document(self) -> Document:
        return {"q": self.q, "multipliers": self.multipliers, "slopes": self.slopes}


def stationarity(face: GraphFace) -> GraphSubgradients | np.ndarray:
    """The proof that the point is optimal, or a direction along which the objective falls.

    Of many groups that tie, a few can mostly make up for the guess's error. Only the LP over all gives a direction.
    """
    n_first = _GROUPS_PER_SCALAR * len(face.point.x) + _SPARE_GROUPS
    if any(len(face.tied_groups(number)) > _WORTH_A_TRY * n_first for number in face.shares):
        result = _SubgradientLP(face, n_first).solve()
        if isinstance(result, GraphSubgradients):
            return result
    return _SubgradientLP(face).solve()


class _Unknowns:
    """The columns and the bounds of an LP, to which inequalities can still be added."""

    def __init__(self) -> None:
        self._columns: list[Row] = []
        self._low: list[Rational | None] = []
        self._high: list[Rational | None] = []
        self.equations: set[object] = set()

    def add(self, column: Row, low: Rational | None = None) -> Terms:
        """A slope may have thousands of digits. Scaling it into the unknown keeps it out of the dense equations."""
        scale = abs(next(iter(by_position(column).values()), ONE))
        self._columns.append({key: value / scale for key, value in column.items()})
        self._low.append(None if low is None else low * scale)
        self._high.append(None)
        self.equations.update(column)
        return {len(self._columns) - 1: 1 / scale}

    def require(self, terms: Terms, least: Rational) -> None:
        """terms ≥ least, where that is at most 0."""
        if len(terms) > 1:
            name = "slack", len(self._columns)
            for unknown, coefficient in terms.items():
                self._columns[unknown][name] = coefficient
            self.add({name: -ONE}, least)
            return
        for unknown, coefficient in terms.items():
            limit = least / coefficient
            if coefficient > 0:
                self._low[unknown] = clamped(limit, self._low[unknown], None)
            else:
                self._high[unknown] = clamped(limit, None, self._high[unknown])

    def program(self) -> FeasibilityLP:
        lp = FeasibilityLP()
        for column, low, high in zip(self._columns, self._low, self._high, strict=True):
            lp.add(column, low, high)
        return lp


def _plus(first: Terms, second: Terms, factor: int = 1) -> Terms:
    total = {key: first.get(key, ZERO) + factor * second.get(key, ZERO) for key in first | second}
    return {key: value for key, value in total.items() if value}


class _SubgradientLP:
    """Of each node, the ``n_free`` groups that are furthest from a vertex may change, and any whose mass does."""

    def __init__(self, face: GraphFace, n_free: int | None = None) -> None:
        self._face = face
        self._exact = face.point.exact
        self._shares: ByPiece = {number: self._valid_shares(number) for number in face.shares}
        self._multipliers = {number: self._valid_multipliers(number) for number in face.is_tight}
        self._adjoints = face.adjoints(self._shares, self._multipliers)
        self._unknowns = _Unknowns()
        self._multiplier_changes: dict[Entry, Terms] = {}
        #: For a group that ties, the change of each tied piece's adjoint.
        self._piece_changes: dict[Entry, dict[int, Terms]] = {}
        for number, entry in face.tight_entries():
            is_equality = self._exact.graph.nodes[number].parameter
            low = None if is_equality else -rational(self._multipliers[number][entry])
            self._multiplier_changes[number, entry] = self._unknowns.add(face.constraint_row(number, entry), low)
        for number in sorted(face.shares, reverse=True):
            groups = face.tied_groups(number)
            shares = self._shares[number]
            slack = (shares * (1 - shares)).sum(1)
            by_slack = sorted(groups, key=slack.__getitem__, reverse=True)
            free = set(by_slack[:n_free])
            for group in groups:
                if group in free or (number, group) in self._unknowns.equations:
                    self._add_group(number, group)

    def _valid_shares(self, number: int) -> np.ndarray:
        face = self._face
        shares = SumLargest().valid_slopes(face.shares[number], self._exact.pieces[number].counts)
        is_valid = (face.is_tied[number] | (shares == face.is_sure[number])).all(1, keepdims=True)
        return np.where(is_valid, shares, face.vertex[number])

    def _valid_multipliers(self, number: int) -> np.ndarray:
        is_tight = self._face.is_tight[number]
        guess = np.nan_to_num(self._face.slopes.get(number, np.zeros(len(is_tight))).ravel(), posinf=0, neginf=0)
        is_equality = self._exact.graph.nodes[number].parameter
        return is_tight * (guess if is_equality else np.maximum(guess, 0))

    def _add_group(self, number: int, group: int) -> None:
        """Each tied piece's adjoint stays between 0 and the group's mass. A change of the mass goes to the vertex."""
        face = self._face
        unknowns = self._unknowns
        mass = self._adjoints[number].item(group)
        mass_change: Terms = {}
        if (number, group) in unknowns.equations:
            mass_change = unknowns.add({(number, group): -ONE})
        elif not mass:
            return
        pairs = face.pairs(number, group)
        changes = {pairs[0].leader: mass_change}
        for pair in pairs:
            column = face.pair_row(pair)
            handed = unknowns.add(column) if column else {}
            changes[pair.leader] = _plus(changes[pair.leader], handed, -1)
            changes[pair.piece] = _plus(handed, mass_change, int(face.vertex[number][group, pair.piece]))
        has_several_places = face.vertex[number][group, list(changes)].sum() > 1
        for piece, change in changes.items():
            adjoint = mass * rational(self._shares[number][group, piece])
            unknowns.require(change, -adjoint)
            if has_several_places:
                unknowns.require(_plus(mass_change, change, -1), adjoint - mass)
        self._piece_changes[number, group] = changes

    def solve(self) -> GraphSubgradients | np.ndarray:
        lp = self._unknowns.program()
        gradient = self._face.point.gradient_in(self._adjoints).rationals()
        for position, slope in enumerate(gradient):
            lp.require(position, -slope)
        result = lp.solve(self._exact.clock)
        if result.moves is None:
            farkas = result.farkas or {}
            return objects(farkas.get(position, ZERO) for position in range(len(gradient)))
        return self._proof(result.moves)

    def _proof(self, solution: Terms) -> GraphSubgradients:
        """The chain rule is run once more, with the adjoints that were found."""
        exact = self._exact
        program = exact.program
        inputs: dict[int, np.ndarray] = {}

        def at_solution(terms: Terms) -> Rational:
            return sum((factor * solution.get(unknown, ZERO) for unknown, factor in terms.items()), ZERO)

        def on_kinks(number: int, mass: Exact) -> Exact:
            if number in exact.pieces:
                by_piece = (mass[:, None] * self._shares[number]).rationals()
                for group in self._face.tied_groups(number):
                    guessed = (self._adjoints[number][group] * self._shares[number][group]).rationals()
                    for piece, change in self._piece_changes.get((number, group), {}).items():
                        by_piece[group, piece] = guessed[piece] + at_solution(change)
                inputs[number] = exact.pieces[number].slopes(by_piece)
            else:
                inputs[number] = Exact.of(self._multipliers[number]).rationals()
                for entry in np.flatnonzero(self._face.is_tight[number]).tolist():
                    inputs[number][entry] += at_solution(self._multiplier_changes[number, entry])
            return Exact.of(inputs[number])

        adjoints = self._face.point.adjoints(on_kinks)
        require_true_rank(not self._face.point.gradient_in(adjoints).sign().any())
        multipliers: list[list[object]] = []
        for constraint, number in enumerate(program.indicators):
            multipliers += [[constraint, entry, value] for entry, value in enumerate(inputs[number]) if value]
        slopes: list[list[object]] = []
        for number in sorted(exact.pieces.keys() - {program.labels}):
            groups = [group for group in self._face.tied_groups(number) if adjoints[number].item(group)]
            slopes += [[number, group, inputs[number][group]] for group in groups]
        return GraphSubgradients(None if program.labels is None else inputs[program.labels], multipliers, slopes)
