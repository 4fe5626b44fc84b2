"""D and its maximum over the labelings, evaluated rigorously for any weights."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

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
    return blocks(game.n_rows, max(1024, (32768 if long else 16384) // len(game.row_costs.atoms)))


def penalty_at(game: LinearGame, w: Rigorous) -> Rigorous:
    """Ω(w), in the arithmetic of w."""
    return game.penalty.atom.value(w[: game.layout.n_coef]).sum()


class Evaluator:
    """Compares weights with a baseline, in intervals. The baseline may be a box; then results hold throughout it."""

    def __init__(self, game: LinearGame, baseline: Rigorous) -> None:
        self.game, self.baseline = game, self._number(baseline)
        self._known_costs: dict[int, list[Rigorous]] = {}

    _number: Any = staticmethod(Interval.of)

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        return ((span, IntervalMatrix(self.game.X[span])) for span in spans(self.game, long=True))

    def _total(self, parts: list[Rigorous]) -> Rigorous:
        return type(self.baseline).concatenate(parts).sum()

    def costs(self, X: Any, w: Rigorous) -> list[Rigorous]:
        """c_ik(w), for each label."""
        row_costs = self.game.row_costs
        return row_costs.by_label(row_costs.option_costs(row_costs.arguments(self.game.layout.local(X, w))))

    def _baseline_costs(self, span: slice, X: Any) -> list[Rigorous]:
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
        point = self._number(w)
        rows = sum_of_maxes(self.game.labelings, self._differences(point), multipliers, type(point))
        return rows + self._penalty_change(point)

    def _penalty_change(self, w: Rigorous) -> Rigorous:
        return penalty_at(self.game, w) - penalty_at(self.game, self.baseline)

    def _array(self, q: Responsibilities) -> Rigorous:
        return q.enclosure

    def _expected(self, per_label: Iterator[tuple[slice, list[Rigorous]]], q: Responsibilities) -> Rigorous:
        array, parts = self._array(q), []
        for span, each in per_label:
            for option, label in enumerate(self.game.row_costs.option_label):
                # An option with q = 0 adds 0, even if its value overflowed.
                parts.append((each[label] * array[option, span]).where(q.enclosure.high[option, span] > 0, 0.0).sum())
        return self._total(parts)

    def difference(self, w: np.ndarray, q: Responsibilities) -> Rigorous:
        """D(w, q)."""
        point = self._number(w)
        return self._expected(self._differences(point), q) + self._penalty_change(point)

    def baseline_risk(self, q: Responsibilities) -> Rigorous:
        """R_q(w0)."""
        game = self.game
        pairs = ((span, self._baseline_costs(span, X)) for span, X in self._spans())
        costs = ((span, [cost.weighted(game.weight[span]) for cost in each]) for span, each in pairs)
        return self._expected(costs, q) + penalty_at(game, self.baseline)


class ExactEvaluator(Evaluator):
    """The same in rationals, for rational losses on small data. Only it can tell that something is exactly 0."""

    _number = staticmethod(Exact.of)

    @cached_property
    def _X(self) -> ExactMatrix:
        return ExactMatrix(self.game.X)

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        yield slice(0, self.game.n_rows), self._X

    def _array(self, q: Responsibilities) -> Rigorous:
        return Exact.of(np.array([q.row(row) for row in range(self.game.n_rows)], dtype=object).T)

    def worst_labels(self, w: np.ndarray) -> np.ndarray:
        """The hard q (U, K) of largest D, where there is no knowledge."""
        ((_, differences),) = self._differences(Exact.of(w))
        return np.eye(len(differences))[Exact.stack(differences).numerators.argmax(0)[self.game.n_labeled :]]
