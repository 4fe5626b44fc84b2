"""D and its maximum over the labelings, evaluated rigorously for any weights."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactMatrix
from cvxssl.model.atoms import Rigorous
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.worst_case import sum_of_maxes
from cvxssl.utils.matrices import blocks


def spans(game: LinearGame, *, long: bool = False) -> Iterator[slice]:
    """Blocks of rows. Long ones are faster, but a matrix product that sums over them has a wider enclosure."""
    n_terms = 32768 if long else 16384
    return blocks(game.n_rows, max(1024, n_terms // game.row_costs.n_terms))


def penalty_at(game: LinearGame, w: Rigorous) -> Rigorous:
    """Ω(w), in the arithmetic of w."""
    return game.penalty.atom.value(w[: game.layout.n_coef]).sum()


class Evaluator:
    """Compares weights with a baseline, in intervals. The baseline may be a box; then results hold throughout it."""

    #: The arithmetic.
    number: ClassVar[Rigorous] = Interval

    def __init__(self, game: LinearGame, baseline: Rigorous) -> None:
        self.game = game
        self.baseline = self.number.of(baseline)
        self._known_costs: dict[int, list[Rigorous]] = {}

    def _spans(self) -> Iterator[tuple[slice, Rigorous]]:
        """Blocks of rows, each with its features as a matrix of this arithmetic."""
        for span in spans(self.game, long=True):
            yield span, IntervalMatrix(self.game.X[span])

    def costs(self, X: Rigorous, w: Rigorous) -> list[Rigorous]:
        """c_ik(w), for each label."""
        row_costs = self.game.row_costs
        return row_costs.by_label(row_costs.option_costs(row_costs.arguments(self.game.layout.local(X, w))))

    def _baseline_costs(self, span: slice, X: Rigorous) -> list[Rigorous]:
        if span.start not in self._known_costs:
            self._known_costs[span.start] = self.costs(X, self.baseline)
        return self._known_costs[span.start]

    def _differences(self, w: Rigorous) -> Iterator[tuple[slice, list[Rigorous]]]:
        """weight_i·Δ_ik, block by block."""
        for span, X in self._spans():
            pairs = zip(self.costs(X, w), self._baseline_costs(span, X), strict=True)
            yield span, [(new - old).weighted(self.game.weight[span]) for new, old in pairs]

    def worst_case(self, w: np.ndarray, multipliers: np.ndarray) -> Rigorous:
        """The sum of maxes, which is at least max_q D(w, q) for any multipliers ν ≥ 0."""
        point = self.number.of(w)
        rows = sum_of_maxes(self.game.labelings, self._differences(point), multipliers, self.number)
        return rows + self._penalty_change(point)

    def _penalty_change(self, w: Rigorous) -> Rigorous:
        return penalty_at(self.game, w) - penalty_at(self.game, self.baseline)

    def _responsibilities(self, q: Responsibilities) -> Rigorous:
        return q.enclosure

    def _expected(self, per_label: Iterator[tuple[slice, list[Rigorous]]], q: Responsibilities) -> Rigorous:
        """Σ q·values, for values that come block by block."""
        responsibilities = self._responsibilities(q)
        parts = []
        for span, values in per_label:
            for option, label in enumerate(self.game.row_costs.option_label):
                products = values[label] * responsibilities[option, span]
                # An option with q = 0 adds 0, even if its value overflowed.
                parts.append(products.where(q.enclosure.high[option, span] > 0, 0.0).sum())
        return self.number.concatenate(parts).sum()

    def difference(self, w: np.ndarray, q: Responsibilities) -> Rigorous:
        """D(w, q)."""
        point = self.number.of(w)
        return self._expected(self._differences(point), q) + self._penalty_change(point)

    def baseline_risk(self, q: Responsibilities) -> Rigorous:
        """R_q(w0)."""
        return self._expected(self._weighted_baseline_costs(), q) + penalty_at(self.game, self.baseline)

    def _weighted_baseline_costs(self) -> Iterator[tuple[slice, list[Rigorous]]]:
        for span, X in self._spans():
            yield span, [cost.weighted(self.game.weight[span]) for cost in self._baseline_costs(span, X)]


class ExactEvaluator(Evaluator):
    """The same in rationals, for rational losses on small data. Only it can tell that something is exactly 0."""

    number = Exact

    @cached_property
    def _X(self) -> ExactMatrix:
        return ExactMatrix(self.game.X)

    def _spans(self) -> Iterator[tuple[slice, Rigorous]]:
        yield slice(0, self.game.n_rows), self._X

    def _responsibilities(self, q: Responsibilities) -> Rigorous:
        return Exact.of(np.array([q.row(row) for row in range(self.game.n_rows)], dtype=object).T)

    def worst_labels(self, w: np.ndarray) -> np.ndarray:
        """The hard q (U, K) of largest D, where there is no knowledge."""
        _, differences = next(self._differences(Exact.of(w)))
        labels = Exact.stack(differences).numerators.argmax(0)
        return np.eye(len(differences))[labels[self.game.n_labeled :]]
