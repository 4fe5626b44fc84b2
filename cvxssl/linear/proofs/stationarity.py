"""Is 0 among the subgradients at a rational point? The oracle's LP, solved exactly from a float guess.

The unknowns are the responsibilities of tied options, the slopes of terms on a kink, and those of the regularizer.
Most rows keep the guess; a few are left free, and more are freed for as long as the Farkas direction shows that they
could help.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from cvxssl.arithmetic.linear import spanning
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, Rational, objects, rational
from cvxssl.arithmetic.simplex import FeasibilityLP, shifted_bound
from cvxssl.arithmetic.summands import clamped
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.exact_game import ExactPoint, best_of
from cvxssl.linear.proofs.responsibilities import exact_mass
from cvxssl.model.row_costs import combine_rows
from cvxssl.solving.responsibilities import Responsibilities, on_grid
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense

_DOING = "checking optimality in rationals"


@dataclass(frozen=True, eq=False)
class Stationary:
    """Multipliers that make the gradient 0. ``kinks`` has the slope of each (row, term) with a mass on a kink."""

    q: Responsibilities
    kinks: dict[tuple[int, int], Rational]
    regularizer_slopes: list[Rational]


def stationarity(point: ExactPoint, guess: Candidate, clock: Clock) -> Stationary | Exact:
    """Multipliers that prove the point optimal, or a direction along which the objective falls."""
    subgradient = _GuessedSubgradient(point, guess)
    free = subgradient.first_rows()
    while True:
        clock.tick(_DOING)
        result = _Repair(subgradient, free, clock).solve()
        if isinstance(result, Stationary):
            return result
        helpful = subgradient.helpful_rows(result, free)
        if not len(helpful):
            return result
        free = point.exact.knowledge_columns.neighbours(np.union1d(free, helpful))


class _GuessedSubgradient:
    """Valid multipliers near the guess, and the exact ``gradient`` that they give.

    Attributes
    ----------
    taken : (T, n), the part of its jump that the slope of each term on a kink includes
    slopes : each term's subgradient
    loose : the regularizer's terms that are on their kink
    """

    def __init__(self, point: ExactPoint, guess: Candidate) -> None:
        self.point = point
        self.exact = point.exact
        self.row_costs = point.exact.row_costs
        self.guess = guess
        q = self._on_active_options()
        self.q = Responsibilities.near(q)
        self.taken = np.zeros(point.on_kink.shape)
        self.slopes = list(point.left)
        self._choose_kink_slopes()
        self.loose = np.flatnonzero(self.exact.kinked & (point.r_sign == 0)).tolist()
        self.regularizer_slopes = self._regularizer_slopes(q)

        weighted_q = [Exact.of(part) * self.exact.weight for part in self.q.grid]
        masses = combine_rows(self.row_costs.mix.T, weighted_q)
        by_term = [mass * slope for mass, slope in zip(masses, self.slopes, strict=True)]
        self.gradient = self.exact.gradient(by_term, self.q.grid, point.regularizer_gradient(self.regularizer_slopes))

    def _on_active_options(self) -> np.ndarray:
        """The guess's q, in floats, on the options that attain their row's max."""
        active = self.point.active
        q = np.nan_to_num(self.guess.q).clip(0, 1) * active
        is_wrong = q.sum(0) < 0.5
        q[:, is_wrong] += active[:, is_wrong]
        if self.row_costs.is_mirrored and len(self.row_costs.kinks.terms) and not self.exact.n_multipliers:
            self._rebalance(q)
        return q

    def _rebalance(self, q: np.ndarray) -> None:
        """Give each row of two options the guess's gradient, though its slopes are the exact ones.

        A term that floats put on a kink can lie a rounding beside it, where its slope is quite another.
        """
        point = self.point
        actual = self.row_costs.directions * np.array([slope.floats() for slope in point.left])
        guessed = self.row_costs.directions * self.guess.slopes
        differs = (np.abs(actual - guessed) > 1e-6).any(0) & (actual[0] != actual[1])
        rows = np.flatnonzero(differs & point.active.all(0) & ~point.on_kink.any(0))
        wanted = (q * guessed).sum(0)
        second = ((wanted - actual[0])[rows] / (actual[1] - actual[0])[rows]).clip(0, 1)
        q[0, rows] = 1 - second
        q[1, rows] = second

    def _choose_kink_slopes(self) -> None:
        point = self.point
        for t in np.flatnonzero(point.on_kink.any(1)):
            rows = np.flatnonzero(point.on_kink[t])
            left = point.left[t][rows].floats()
            right = point.right[t][rows].floats()
            taken = np.nan_to_num((self.guess.slopes[t, rows] - left) / (right - left))
            self.taken[t, rows] = on_grid(taken.clip(0, 1))
            self.slopes[t] = point.left[t] + (point.right[t] - point.left[t]) * self.taken[t]

    def _regularizer_slopes(self, q: np.ndarray) -> list[Rational]:
        """The slope of a ν that is 0 is the part G·q of its h that is used."""
        exact = self.exact
        slopes = self.point.regularizer_slopes(self.point.r_sign)
        used = exact.game.knowledge.G @ exact.game.labelings.by_label(q).ravel()
        wanted = np.nan_to_num(np.concatenate([self.guess.regularizer_slopes, used]))
        for j in self.loose:
            slopes[j] = clamped(rational(wanted[j]), exact.left[j], exact.right[j])
        return slopes

    def first_rows(self) -> np.ndarray:
        """Rows that have slack to move, and that together can move the gradient in every direction."""
        game = self.exact.game
        row_costs = self.row_costs
        n_options = row_costs.n_options
        movable = np.flatnonzero((self.point.active.sum(0) > 1) | self.point.on_kink.any(0))
        if len(movable) <= 2 * game.layout.size:
            return movable
        q = self.q.grid
        top = q.argmax(0)
        option_slack = np.where(np.arange(n_options)[:, None] == top, 0, q)
        kink_slack = np.minimum(self.taken, 1 - self.taken) * row_costs.masses(q)

        def columns(entries: np.ndarray) -> np.ndarray:
            """The change of the gradient for a move from the top option to another, or for a kink's slope."""
            which, rows = np.divmod(entries, game.n_rows)
            mix = row_costs.mix[np.minimum(which, n_options - 1)] - row_costs.mix[top[rows]]
            of_options = (mix * np.nan_to_num(self.guess.slopes.T[rows])) @ row_costs.directions
            of_kinks = row_costs.directions[np.maximum(which - n_options, 0)]
            local = np.where((which < n_options)[:, None], of_options, of_kinks)
            return dense(game.layout.lift(game.X[rows], local.T * game.weight[rows])).T

        entries = spanning(np.vstack([option_slack, kink_slack]).ravel(), columns, game.layout.size)
        return self.exact.knowledge_columns.neighbours(np.unique(entries % game.n_rows))

    def helpful_rows(self, direction: Exact, free: np.ndarray) -> np.ndarray:
        """Further rows whose guess is furthest from their worst case along the direction; none if it descends."""
        exact = self.exact
        point = self.point
        changes, rates = point.along(direction)
        worst = rates[best_of(rates, point.active).argmax(0), np.arange(exact.game.n_rows)]
        if worst.sum().item() + point.regularizer_derivative(direction) < 0:
            return np.zeros(0, dtype=int)
        term_rates = [slope * change for slope, change in zip(self.slopes, changes, strict=True)]
        guessed = exact.by_option(combine_rows(self.row_costs.mix, term_rates), direction) * self.q.grid
        excess = (worst - Exact(guessed.numerators.sum(0), guessed.denominator)).numerators
        excess[free] = 0
        order = np.argsort(-excess, kind="stable")[: max(len(free), 10)]
        return order[(excess[order] > 0).astype(bool)]


class _Repair:
    """The LP for the changes of the free rows' multipliers, and of the regularizer's, that cancel the gradient.

    Its equations are named by a position of x, by ("row", row) for a sum of responsibilities, and by
    ("kink", row, term) for mass·taken ≤ mass.
    """

    def __init__(self, guessed: _GuessedSubgradient, free: np.ndarray, clock: Clock) -> None:
        self._guessed = guessed
        self._point = guessed.point
        self._exact = guessed.exact
        self._clock = clock
        self._lp = FeasibilityLP()
        self._scales: dict[int, Rational] = {}
        self._option_places: dict[int, tuple[int, int]] = {}
        self._kink_variables: dict[tuple[int, int], int] = {}
        self._regularizer_variables: dict[int, int] = {}

        for row in free.tolist():
            clock.check(_DOING)
            kinks = np.flatnonzero(self._point.on_kink[:, row]).tolist()
            self._add_options(row, kinks)
            for t in kinks:
                self._add_kink(row, t)
        for j in guessed.loose:
            slope = guessed.regularizer_slopes[j]
            low = shifted_bound(self._exact.left[j], slope)
            high = shifted_bound(self._exact.right[j], slope)
            self._regularizer_variables[j] = self._lp.add(self._exact.regularizer_row(j), low, high)
        for position, value in enumerate(guessed.gradient.rationals()):
            self._lp.require(position, -value)

    def _add_variable(
        self, row: int, local: np.ndarray, others: dict[Hashable, Rational], low: Rational, high: Rational | None
    ) -> int:
        """One that changes the row's gradient by ``local``, and has ``others`` in the other equations."""
        # A slope may have thousands of digits. Scaling it into the variable keeps it out of the dense equations.
        scale = abs(next((entry for entry in local if entry), ONE))
        column = self._exact.lift(row, list(local / scale)) | {name: x / scale for name, x in others.items()}
        variable = self._lp.add(column, low * scale, None if high is None else high * scale)
        self._scales[variable] = scale
        return variable

    def _add_options(self, row: int, kinks: list[int]) -> None:
        exact = self._exact
        options = np.flatnonzero(self._point.active[:, row]).tolist()
        if len(options) == 1:
            return
        q = self._guessed.q.row(row)
        top = int(self._guessed.q.grid[:, row].argmax())
        top_gradient = self._point.option_gradient(row, top)
        for option in options:
            others: dict[Hashable, Rational] = {}
            for j, entry in exact.knowledge_columns(row, option).items():
                others[exact.layout.size + j] = -entry
            others["row", row] = ONE
            for t in kinks:
                others["kink", row, t] = -rational(exact.row_costs.mix[option, t])
            local = self._point.option_gradient(row, option) - top_gradient
            variable = self._add_variable(row, local, others, -q[option], ONE - q[option])
            self._option_places[variable] = (row, option)

    def _add_kink(self, row: int, t: int) -> None:
        """The changes of mass·taken and of mass·(1 − taken), neither of which may become negative."""
        row_costs = self._exact.row_costs
        mass = exact_mass(row_costs, self._guessed.q, row, t)
        taken = rational(self._guessed.taken[t, row])
        jump = self._point.right[t].item(row) - self._point.left[t].item(row)
        weighted_jump = rational(self._exact.game.weight[row]) * jump
        local = objects(weighted_jump * int(entry) for entry in row_costs.directions[t])
        equation: dict[Hashable, Rational] = {("kink", row, t): ONE}
        self._kink_variables[row, t] = self._add_variable(row, local, equation, -mass * taken, None)
        self._lp.add(equation, -mass * (1 - taken), None)

    def solve(self) -> Stationary | Exact:
        """The repaired multipliers, or else the Farkas direction."""
        result = self._lp.solve(self._clock)
        if result.moves is None:
            farkas = result.farkas or {}
            return Exact.of(objects(farkas.get(position, ZERO) for position in range(self._exact.size)))
        moves = {variable: move / self._scales.get(variable, ONE) for variable, move in result.moves.items()}
        q = self._guessed.q.moved(self._option_places, moves)
        regularizer_slopes = list(self._guessed.regularizer_slopes)
        for j, variable in self._regularizer_variables.items():
            regularizer_slopes[j] += moves.get(variable, ZERO)
        return Stationary(q, self._kink_slopes(q, moves), regularizer_slopes)

    def _kink_slopes(self, q: Responsibilities, moves: dict[int, Rational]) -> dict[tuple[int, int], Rational]:
        point = self._point
        row_costs = self._exact.row_costs
        slopes = {}
        for t, row in np.argwhere(point.on_kink).tolist():
            mass = exact_mass(row_costs, q, row, t)
            if not mass:
                continue
            taken_mass = rational(self._guessed.taken[t, row]) * exact_mass(row_costs, self._guessed.q, row, t)
            if (row, t) in self._kink_variables:
                taken_mass += moves.get(self._kink_variables[row, t], ZERO)
            left = point.left[t].item(row)
            slopes[row, t] = left + (point.right[t].item(row) - left) * taken_mass / mass
        return slopes
