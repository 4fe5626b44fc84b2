"""Is 0 among the subgradients at a rational point? The oracle's LP, solved exactly from a float guess.

The unknowns are the responsibilities of tied options, the slopes of terms on a kink, and those of the regularizer.
Most rows keep the guess; a few are left free, and more are freed for as long as the Farkas direction shows that they
could help.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.arithmetic.linear import spanning
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, objects, rational
from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.linear.candidate import Candidate
from cvxssl.linear.proofs.exact_game import ExactPoint, best_of
from cvxssl.model.row_costs import combine
from cvxssl.solving.responsibilities import KnowledgeColumns, Responsibilities, on_grid
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import dense


@dataclass(frozen=True, eq=False)
class Stationary:
    """Multipliers that make the gradient 0. ``kinks`` has the slope of each (row, term) on a kink that is paid."""

    q: Responsibilities
    kinks: dict[tuple[int, int], Any]
    regularizer_slopes: list[Any]


def stationarity(point: ExactPoint, guess: Candidate, clock: Clock) -> Stationary | Exact:
    """Multipliers that prove the point optimal, or a direction along which the objective falls."""
    lp = _Subgradients(point, guess)
    free = lp.first_rows()
    while True:
        clock.tick("checking optimality in rationals")
        result = lp.solve(free, clock)
        if isinstance(result, Stationary):
            return result
        helpful = np.setdiff1d(lp.helpful_rows(result, max(len(free), 10), free), free)
        if not len(helpful):
            return result
        free = lp.columns.neighbours(np.union1d(free, helpful))


def _rebalanced(point: ExactPoint, q: np.ndarray, guess: Candidate) -> np.ndarray:
    """Responsibilities of two options that give each row the guess's gradient, though its slopes are the exact ones.

    A term that floats put on a kink can lie a rounding beside it, where its slope is quite another.
    """
    row_costs = point.exact.row_costs
    if not row_costs.is_mirrored or not len(row_costs.kinks[0]) or point.exact.n_multipliers:
        return q
    exact, guessed = (row_costs.directions * u for u in (np.array([u.floats() for u in point.left]), guess.slopes))
    differs = (np.abs(exact - guessed) > 1e-6).any(0) & (exact[0] != exact[1])
    rows = np.flatnonzero(differs & point.active.all(0) & ~point.on_kink.any(0))
    second = (((q * guessed).sum(0) - exact[0])[rows] / (exact[1] - exact[0])[rows]).clip(0, 1)
    q[:, rows] = 1 - second, second
    return q


class _Subgradients:
    def __init__(self, point: ExactPoint, guess: Candidate) -> None:
        self.point, self.exact, self.row_costs = point, point.exact, point.exact.row_costs
        exact, self.columns = self.exact, KnowledgeColumns(point.exact.game.labelings)
        q = np.nan_to_num(guess.q).clip(0, 1) * point.active
        q[:, q.sum(0) < 0.5] += point.active[:, q.sum(0) < 0.5]
        self.q = Responsibilities.near(_rebalanced(point, q, guess))
        self.taken = np.zeros(point.on_kink.shape)  # how much of its jump each term on a kink takes
        self.slopes = list(point.left)
        for t, rows in enumerate(map(np.flatnonzero, point.on_kink)):
            if len(rows):
                left, right = point.left[t][rows].floats(), point.right[t][rows].floats()
                self.taken[t, rows] = on_grid(np.nan_to_num((guess.slopes[t, rows] - left) / (right - left)).clip(0, 1))
                self.slopes[t] = point.left[t] + (point.right[t] - point.left[t]) * self.taken[t]
        self.regularizer_slopes = point.regularizer_slopes(point.r_sign)
        self.loose = np.flatnonzero(exact.kinked & (point.r_sign == 0)).tolist()
        used = exact.game.knowledge.G @ exact.game.labelings.by_label(q).ravel()
        wanted = np.nan_to_num(np.concatenate([guess.regularizer_slopes, used]))
        for j in self.loose:
            slope = rational(wanted[j]) if exact.left[j] is None else max(rational(wanted[j]), exact.left[j])
            self.regularizer_slopes[j] = slope if exact.right[j] is None else min(slope, exact.right[j])
        grid = [Exact.of(part) * exact.weight for part in self.q.grid]
        pulls = [combine(weights, grid) * u for weights, u in zip(self.row_costs.mix.T, self.slopes, strict=True)]
        regularizer_slopes = exact.ridge * point.r * 2 + Exact.of(self.regularizer_slopes)
        self.gradient = exact.gradient(pulls, self.q.grid, regularizer_slopes)
        self.guess = guess

    def first_rows(self) -> np.ndarray:
        """Rows that have slack to move, and that together can move the gradient in every direction."""
        exact, point, grid, row_costs = self.exact, self.point, self.q.grid, self.row_costs
        movable = np.flatnonzero((point.active.sum(0) > 1) | point.on_kink.any(0))
        if len(movable) <= 2 * exact.layout.size:
            return movable
        top, n_rows = grid.argmax(0), exact.game.n_rows
        option_slack = np.where(np.arange(len(grid))[:, None] == top, 0, grid)
        kink_slack = np.minimum(self.taken, 1 - self.taken) * row_costs.masses(grid)

        def columns(entries: np.ndarray) -> np.ndarray:
            which, rows = np.divmod(entries, n_rows)
            mix = row_costs.mix[np.minimum(which, len(grid) - 1)] - row_costs.mix[top[rows]]
            ties = (mix * np.nan_to_num(self.guess.slopes.T[rows])) @ row_costs.directions
            local = np.where((which < len(grid))[:, None], ties, row_costs.directions[np.maximum(which - len(grid), 0)])
            return dense(exact.layout.lift(exact.game.X[rows], local.T * exact.game.weight[rows])).T

        entries = spanning(np.vstack([option_slack, kink_slack]).ravel(), columns, exact.layout.size)
        return self.columns.neighbours(np.unique(entries % n_rows))

    def solve(self, free: np.ndarray, clock: Clock) -> Stationary | Exact:
        exact, point, row_costs = self.exact, self.point, self.row_costs
        lp, p = FeasibilityLP(), exact.layout.size
        places, scales, kink_variables = {}, {}, {}

        def add(row: int, local: Any, others: dict[Any, Any], low: Any, high: Any) -> int:
            # A slope may have thousands of digits. Scaling it into the variable keeps it out of the dense equations.
            scale = abs(next((entry for entry in local if entry), ONE))
            column = exact.lift(row, [entry / scale for entry in local]) | {k: v / scale for k, v in others.items()}
            variable = lp.add(column, low * scale, None if high is None else high * scale)
            scales[variable] = scale
            return variable

        for row in free.tolist():
            clock.check("checking optimality in rationals")
            q, kinks = self.q.row(row), np.flatnonzero(point.on_kink[:, row]).tolist()
            options, top = np.flatnonzero(point.active[:, row]).tolist(), int(self.q.grid[:, row].argmax())
            reference = point.option_gradient(row, top) if len(options) > 1 else None
            for o in options if len(options) > 1 else ():
                others: dict[Any, Any] = {p + j: -entry for j, entry in self.columns(row, o).items()}
                others |= {("row", row): ONE} | {("kink", row, t): -rational(row_costs.mix[o, t]) for t in kinks}
                local = point.option_gradient(row, o) - reference
                places[add(row, local, others, -q[o], ONE - q[o])] = (row, o)
            for t in kinks:
                mass, taken = self._mass(q, t), rational(self.taken[t, row])
                jump = rational(exact.game.weight[row]) * (point.right[t].item(row) - point.left[t].item(row))
                local = [jump * int(entry) for entry in row_costs.directions[t]]
                kink_variables[row, t] = add(row, local, {("kink", row, t): ONE}, -mass * taken, None)
                lp.add({("kink", row, t): ONE}, -mass * (1 - taken), None)
        regularizer_variables = {}
        for j in self.loose:
            low, high = (
                None if end is None else end - self.regularizer_slopes[j] for end in (exact.left[j], exact.right[j])
            )
            regularizer_variables[j] = lp.add(exact.regularizer_row(j), low, high)
        for position, value in enumerate(self.gradient.rationals()):
            lp.require(position, -value)
        outcome = lp.solve(clock)
        if outcome.moves is None:
            farkas = outcome.farkas or {}
            return Exact.of(objects(farkas.get(position, ZERO) for position in range(exact.size)))
        moves = {variable: move / scales.get(variable, ONE) for variable, move in outcome.moves.items()}
        moved, slopes = self.q.moved(places, moves), {}
        for t, row in np.argwhere(point.on_kink).tolist():
            if mass := self._mass(moved.row(row), t):
                taken = rational(self.taken[t, row]) * self._mass(self.q.row(row), t)
                taken += moves.get(kink_variables.get((row, t), -1), ZERO)
                left = point.left[t].item(row)
                slopes[row, t] = left + (point.right[t].item(row) - left) * taken / mass
        regularizer_slopes = [
            slope + moves.get(regularizer_variables.get(j, -1), ZERO) for j, slope in enumerate(self.regularizer_slopes)
        ]
        return Stationary(moved, slopes, regularizer_slopes)

    def _mass(self, q: list[Any], term: int) -> Any:
        pairs = zip(self.row_costs.mix[:, term], q, strict=True)
        return sum((rational(weight) * q_io for weight, q_io in pairs if weight), ZERO)

    def helpful_rows(self, direction: Exact, count: int, free: np.ndarray) -> np.ndarray:
        """The rows whose guess is furthest from their worst case along the direction; none if it descends anyway."""
        exact, point = self.exact, self.point
        change, rates = point.along(direction)
        worst = rates[best_of(rates, point.active).argmax(0), np.arange(exact.game.n_rows)]
        if worst.sum().item() + point.regularizer_derivative(direction) < 0:
            return np.zeros(0, dtype=int)
        held = [u * dz for u, dz in zip(self.slopes, change, strict=True)]
        guessed = exact.by_option([combine(weights, held) for weights in self.row_costs.mix], direction) * self.q.grid
        excess = (worst - Exact(guessed.numerators.sum(0), guessed.denominator)).numerators
        excess[free] = 0
        order = np.argsort(-excess, kind="stable")[:count]
        return order[(excess[order] > 0).astype(bool)]
