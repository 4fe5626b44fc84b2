"""Gaussian elimination of sparse equations over the rationals."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.lifting import solve_regular
from cvxssl.arithmetic.linear import other_indices, pivoted, rational_product, regular_submatrix
from cvxssl.arithmetic.rational import ZERO, Rational, approximate, objects
from cvxssl.utils.clock import Clock

#: The nonzero entries of a vector, by their index.
Equation = dict[int, Rational]
#: A pivot may have so many bits less slack than the best one, if it causes less fill.
_SLACK_BITS_GIVEN_UP = 8
#: An equation whose elimination could fill in more entries is left to the dense solver.
_MOST_FILL = 200
_DOING = "eliminating in rationals"


class _Pivot(NamedTuple):
    """``equation`` had the coefficients ``row``, and was subtracted from each of ``updates``, times its factor."""

    equation: int
    variable: int
    row: Equation
    updates: list[tuple[int, Rational]]


class Elimination:
    """A basis of sparse rational equations, factored.

    Equations that cause little fill are eliminated one by one, and a dense solver takes the rest. ``slack`` is the
    base-2 logarithm of how far each variable can move; the basis prefers those that can. Without it, any will do.

    Attributes
    ----------
    basic : the variables of the basis
    dependent : the equations that are combinations of the others
    """

    def __init__(self, equations: Sequence[Equation], clock: Clock, slack: Sequence[float] | None = None) -> None:
        self._clock = clock
        self._slack = slack
        self._rows = {e: dict(equation) for e, equation in enumerate(equations)}
        self._equations_of: dict[int, set[int]] = defaultdict(set)
        for e, row in self._rows.items():
            for variable in row:
                self._equations_of[variable].add(e)
        self._pivots: list[_Pivot] = []
        self.dependent: list[int] = []

        postponed = self._eliminate_sparse()
        self._factor_dense(postponed)
        self.basic = [pivot.variable for pivot in self._pivots] + self._dense_variables

    def _eliminate_sparse(self) -> list[int]:
        """Take the shortest equations first. Returns those that would cause too much fill."""
        queue = [(len(row), e) for e, row in self._rows.items()]
        heapq.heapify(queue)
        postponed = []
        while queue:
            self._clock.check(_DOING)
            _, e = heapq.heappop(queue)
            row = self._rows[e]
            if not row:
                self.dependent.append(e)
                continue
            variable = self._pivot_variable(row)
            n_equations = len(self._equations_of[variable])
            fill = (len(row) - 1) * (n_equations - 1)
            if fill > _MOST_FILL and n_equations > 3 and len(row) > 4:
                postponed.append(e)
            else:
                self._eliminate(e, variable)
        return postponed

    def _pivot_variable(self, row: Equation) -> int:
        """Of the variables that can change this equation about the most, the one in the fewest equations."""
        if self._slack is None:
            return min(row, key=lambda variable: len(self._equations_of[variable]))
        effect = {variable: self._slack[variable] + _magnitude(entry) for variable, entry in row.items()}
        least_effect = max(effect.values()) - _SLACK_BITS_GIVEN_UP
        candidates = [variable for variable in row if effect[variable] >= least_effect]
        return min(candidates, key=lambda variable: (len(self._equations_of[variable]), -effect[variable]))

    def _eliminate(self, e: int, pivot: int) -> None:
        row = self._rows.pop(e)
        for variable in row:
            self._equations_of[variable].discard(e)
        updates = []
        for other in sorted(self._equations_of.pop(pivot)):
            target = self._rows[other]
            factor = target.pop(pivot) / row[pivot]
            updates.append((other, factor))
            for variable, coefficient in row.items():
                if variable == pivot:
                    continue
                value = target.get(variable, ZERO) - factor * coefficient
                if value:
                    target[variable] = value
                    self._equations_of[variable].add(other)
                else:
                    del target[variable]
                    self._equations_of[variable].discard(other)
        self._pivots.append(_Pivot(e, pivot, row, updates))

    def _factor_dense(self, equations: list[int]) -> None:
        """Choose a regular square of these equations. The others depend on it."""
        rest = [self._rows[e] for e in equations]
        variables = sorted(set().union(*rest))
        entries = (row.get(variable, ZERO) for row in rest for variable in variables)
        matrix = objects(entries, (len(rest), len(variables)))
        if self._slack is not None and variables:
            floats = np.array([approximate(x) for x in matrix.flat]).reshape(matrix.shape)
            order, _ = pivoted(floats * 2.0 ** np.array([self._slack[variable] for variable in variables]))
            matrix = matrix[:, order]
            variables = [variables[j] for j in order]
        rows, columns = regular_submatrix(matrix)
        others = other_indices(len(rest), rows)
        self._dense_equations = [equations[i] for i in rows]
        self._dense_variables = [variables[j] for j in columns]
        self._square = matrix[np.ix_(rows, columns)]
        self._dense_dependent = [equations[i] for i in others]
        self._below_square = matrix[np.ix_(others, columns)]
        self.dependent += self._dense_dependent

    def solve(self, targets: Mapping[int, Rational]) -> tuple[Equation, Equation]:
        """The nonzero values of the basic variables, and what is then missing from each dependent equation."""
        rest = dict(targets)
        for pivot in self._pivots:
            value = rest.get(pivot.equation)
            if value:
                for other, factor in pivot.updates:
                    rest[other] = rest.get(other, ZERO) - factor * value

        values: Equation = {}
        if self._dense_variables:
            dense_targets = objects(rest.get(e, ZERO) for e in self._dense_equations)
            found = solve_regular(self._square, dense_targets, self._clock)
            values = {variable: x for variable, x in zip(self._dense_variables, found, strict=True) if x}
            for e, used in zip(self._dense_dependent, rational_product(self._below_square, found), strict=True):
                rest[e] = rest.get(e, ZERO) - used

        for pivot in reversed(self._pivots):
            known = sum(entry * values[variable] for variable, entry in pivot.row.items() if variable in values)
            value = rest.get(pivot.equation, ZERO) - known
            if value:
                self._clock.check(_DOING)
                values[pivot.variable] = value / pivot.row[pivot.variable]
        return values, {e: rest[e] for e in self.dependent if rest.get(e)}

    def solve_transposed(self, costs: Mapping[int, Rational]) -> Equation:
        """The multiplier of each equation with which every basic variable's column adds up to its cost."""
        rest = dict(costs)
        multipliers = {}
        for pivot in self._pivots:
            if rest.get(pivot.variable):
                multiplier = rest[pivot.variable] / pivot.row[pivot.variable]
                multipliers[pivot.equation] = multiplier
                for variable, coefficient in pivot.row.items():
                    rest[variable] = rest.get(variable, ZERO) - coefficient * multiplier

        if self._dense_variables:
            dense_costs = objects(rest.get(variable, ZERO) for variable in self._dense_variables)
            found = solve_regular(self._square.T, dense_costs, self._clock)
            multipliers.update(zip(self._dense_equations, found, strict=True))

        for pivot in reversed(self._pivots):
            passed_on = sum(factor * multipliers.get(other, ZERO) for other, factor in pivot.updates)
            multipliers[pivot.equation] = multipliers.get(pivot.equation, ZERO) - passed_on
        return {e: value for e, value in multipliers.items() if value}


def _magnitude(x: Rational) -> int:
    """About log₂ |x|."""
    return int(x.p.bit_length() - x.q.bit_length())
