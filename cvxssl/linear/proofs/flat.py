"""The repair of a dual: a few slopes move in rationals, so that g is exactly 0 along the weights with no penalty."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.elimination import Equation
from cvxssl.arithmetic.linear import spanning
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, Rational, exact_product, exact_sums, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.linear.proofs.responsibilities import exact_mass
from cvxssl.linear.proofs.slopes import Dual, float_masses
from cvxssl.model.game import LinearGame
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import blocks, dense

#: Slopes are repaired if that costs no more than for so many linked weights. Past it, the bound may be wide.
MAX_FLAT = 512
#: So few weights are repaired together, even where they could be split.
_FEW = 32
#: The last try of a repair frees about so many slopes.
_MOST_FREED = 2000


class _Group(NamedTuple):
    """Flat weights, by their index among those, and the terms whose slopes reach them and no others."""

    weights: np.ndarray
    terms: np.ndarray


class _Slack(NamedTuple):
    """About how far each slope (T, n) can move both ways, and how far one way."""

    both_ways: np.ndarray
    one_way: np.ndarray


class FlatWeights:
    """The weights along which g is made exactly 0: the biases, and the coefficients of the marked features.

    An *entry* is the index of a slope in the flattened array (T, n).
    """

    def __init__(self, game: LinearGame, features: np.ndarray) -> None:
        self.game = game
        self.mask = np.append(np.tile(features, game.row_costs.n_scores), np.ones(len(game.layout.biased), dtype=bool))
        self._features = np.flatnonzero(features)
        self._positions = np.flatnonzero(self.mask).tolist()
        self._layout = replace(game.layout, n_features=len(self._features))

    def groups(self) -> list[_Group] | None:
        """Parts that can be repaired one by one, such as the scores of one-vs-rest; None if that is too much work."""
        row_costs = self.game.row_costs
        size = len(self._positions)
        is_linked = row_costs.couples_terms or len(self.game.layout.constraints)
        if is_linked and size > MAX_FLAT:
            return None
        if is_linked or size <= min(_FEW, MAX_FLAT):
            return [_Group(np.arange(size), np.arange(row_costs.n_terms))]
        reaches = row_costs.directions != 0
        n_groups, group_of_local = scipy.sparse.csgraph.connected_components(reaches.T @ reaches)
        local_of_weight = [*np.repeat(range(row_costs.n_scores), len(self._features)), *self._layout.biased]
        groups = []
        for group in range(n_groups):
            is_inside = group_of_local == group
            groups.append(_Group(np.flatnonzero(is_inside[local_of_weight]), np.flatnonzero(reaches @ is_inside)))
        if sum(len(group.weights) ** 3 for group in groups) > MAX_FLAT**3:
            return None
        return groups

    def repaired(self, dual: Dual, clock: Clock) -> Dual | None:
        """The dual with g exactly 0 at the flat positions; None if no repair is found."""
        groups = self.groups()
        if groups is None:
            return None
        if not self._positions:
            return dual
        gradient = self._gradient(dual)
        slack = _slack(self.game, dual)
        for group in groups:
            positions = [self._positions[j] for j in group.weights.tolist()]
            repaired = self._repaired_group(group, {j: gradient[j] for j in positions}, slack, dual, clock)
            if repaired is None:
                return None
            dual = repaired
        return dual

    def _rows(self, rows: slice | np.ndarray) -> np.ndarray:
        return dense(self.game.X[rows][:, self._features])

    def _constraints(self) -> Iterator[tuple[int, Equation]]:
        """The constraints on these weights, with their gradients."""
        A = self.game.layout.constraints.matrix
        for j in np.flatnonzero(abs(A) @ self.mask).tolist():
            row = dense(A[[j]])[0]
            yield j, {position: rational(row[position]) for position in np.flatnonzero(row).tolist()}

    def _gradient(self, dual: Dual) -> Equation:
        """g at the flat positions, exactly."""
        game = self.game
        sums = self._slopes_times_features(dual.slopes)
        local = [part.rationals() for part in game.row_costs.local_gradient([sums[t] for t in range(len(sums))])]
        values = []
        for part in local[: game.row_costs.n_scores]:
            values += list(part[:-1])
        values += [local[r][-1] for r in game.layout.biased]
        gradient = dict(zip(self._positions, values, strict=True))
        for j, normal in self._constraints():
            for position, entry in normal.items():
                gradient[position] -= dual.constraints[j] * entry
        return gradient

    def _slopes_times_features(self, slopes: np.ndarray) -> Exact:
        """slopes @ [the flat features, 1]."""
        sums = Exact.of(np.zeros((len(slopes), len(self._features) + 1)))
        if not len(self._features):
            return sum((exact_sums(slopes[:, span]) for span in blocks(self.game.n_rows, 65536)), sums)
        for span in blocks(self.game.n_rows, 8192):
            features = self._rows(span)
            sums = sums + exact_product(slopes[:, span], np.column_stack([features, np.ones(len(features))]))
        return sums

    def _columns(self, group: _Group, entries: np.ndarray) -> np.ndarray:
        """The change of g at the group's weights for a change of each of these slopes."""
        terms, rows = np.divmod(entries, self.game.n_rows)
        return self._layout.lift(self._rows(rows), self.game.row_costs.directions[terms].T).T[group.weights]

    def _repaired_group(
        self, group: _Group, gradient: Equation, slack: _Slack, dual: Dual, clock: Clock
    ) -> Dual | None:
        """``gradient`` is g at the group's positions. Ever more slopes are freed, until they can cancel it."""
        if not any(gradient.values()):
            return dual
        game = self.game
        n_terms = game.row_costs.n_terms
        both_ways = slack.both_ways
        if len(group.terms) < n_terms:
            both_ways = both_ways[group.terms]

        def among_all(of_group: np.ndarray) -> np.ndarray:
            terms, rows = np.divmod(of_group, game.n_rows)
            return group.terms[terms] * game.n_rows + rows

        chosen = spanning(both_ways.ravel(), lambda some: self._columns(group, among_all(some)), len(gradient))
        for n_further in (0, 4, _MOST_FREED // n_terms):
            entries = among_all(chosen)
            if n_further:
                loosest = np.argsort(-slack.one_way[group.terms] - 1e3 * both_ways, axis=1)[:, :n_further]
                entries = np.append(entries, group.terms[:, None] * game.n_rows + loosest)
            if game.row_costs.couples_terms:  # a row's slopes move together
                entries = entries % game.n_rows + game.n_rows * np.arange(n_terms)[:, None]
            repaired = self._moved(group, np.unique(entries), gradient, dual, clock)
            if repaired is not None:
                return repaired
        return None

    def _moved(self, group: _Group, entries: np.ndarray, gradient: Equation, dual: Dual, clock: Clock) -> Dual | None:
        """The dual after an LP has moved these slopes and the constraints' multipliers within their ranges."""
        game = self.game
        lp = FeasibilityLP()
        places = {}
        for entry, column in zip(entries.tolist(), self._columns(group, entries).T.tolist(), strict=True):
            t, row = divmod(entry, game.n_rows)
            equations: dict[Hashable, Rational] = {j: rational(x) for j, x in zip(gradient, column, strict=True) if x}
            if game.row_costs.couples_terms:
                equations["row", row] = ONE
            low, high = _exact_range(game, dual, t, row)
            places[lp.add(equations, low, high)] = (t, row)
        constraint_variables = {}
        for j, normal in self._constraints():
            low = None if game.layout.constraints.are_equalities else -dual.constraints[j]
            constraint_variables[j] = lp.add({position: -entry for position, entry in normal.items()}, low, None)
        for position, value in gradient.items():
            lp.require(position, -value)

        moves = lp.solve(clock, max_pivots=20 + 2000 / len(gradient)).moves
        if moves is None:
            return None
        repaired = dict(dual.repaired)
        for variable in moves.keys() & places.keys():
            repaired[places[variable]] = rational(dual.slopes[places[variable]]) + moves[variable]
        constraints = list(dual.constraints)
        for j, variable in constraint_variables.items():
            constraints[j] += moves.get(variable, ZERO)
        return replace(dual, repaired=repaired, constraints=constraints)


def _slack(game: LinearGame, dual: Dual) -> _Slack:
    mass = float_masses(game, dual.q)
    one_way = mass
    if game.row_costs.couples_terms:
        one_way = np.broadcast_to(game.weight, mass.shape)
    both_ways = one_way.copy()
    for atom, terms in game.row_costs.groups:
        for end in atom.slope_range:
            if end is not None:
                slack = np.abs(mass[terms] * float(end) - dual.slopes[terms])
                both_ways[terms] = np.minimum(both_ways[terms], slack * (slack >= 1e-12 * mass[terms]))
    return _Slack(both_ways, one_way)


def _exact_range(game: LinearGame, dual: Dual, t: int, row: int) -> tuple[Rational | None, Rational | None]:
    """How far a slope may fall and rise. None is without end."""
    row_costs = game.row_costs
    weight = rational(game.weight[row])
    mass = weight * exact_mass(row_costs, dual.q, row, t)
    can_move = weight if row_costs.couples_terms else mass
    if not can_move:
        return ZERO, ZERO
    slope = rational(dual.slopes[t, row])
    low, high = (None if end is None else mass * rational(end) - slope for end in row_costs.atoms[t].slope_range)
    return low, high
