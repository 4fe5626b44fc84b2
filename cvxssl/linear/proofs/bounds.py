"""D and its maximum over the labelings, evaluated rigorously for any weights."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactMatrix, ExactSparse
from cvxssl.model.atoms import Rigorous
from cvxssl.model.game import UNLABELED, LinearGame
from cvxssl.model.row_costs import largest
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.matrices import blocks


def spans(game: LinearGame, *, long: bool = False) -> Iterator[slice]:
    """Blocks of rows. Long ones are faster, but a matrix product that sums over them has a wider enclosure."""
    return blocks(game.n_rows, max(1024, (32768 if long else 16384) // len(game.template.atoms)))


def penalty_at(game: LinearGame, w: Rigorous) -> Rigorous:
    """Ω(w), in the arithmetic of w."""
    return game.penalty.atom.value(w[: game.layout.n_coef]).sum()


def worst_label(game: LinearGame, span: slice, differences: list[Rigorous]) -> Rigorous:
    """Each row's largest gain among the labels that it may have."""
    labels, worst = game.labels[span], largest(differences)
    for k in np.flatnonzero(np.bincount(labels[labels != UNLABELED])):
        worst = differences[k].where(labels == k, worst)
    return worst


class Evaluator:
    """Compares weights with a baseline, in intervals. The baseline may be a box; then results hold throughout it."""

    def __init__(self, game: LinearGame, baseline: Rigorous) -> None:
        self.game, self.baseline = game, self._number(baseline)
        self._known_costs: dict[int, list[Rigorous]] = {}

    _number: Any = staticmethod(Interval.of)

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        return ((span, IntervalMatrix(self.game.X[span])) for span in spans(self.game, long=True))

    def _transposed_knowledge(self) -> Any:
        return IntervalMatrix(self.game.knowledge.G.T.tocsr())

    def _total(self, parts: list[Rigorous]) -> Rigorous:
        return type(self.baseline).concatenate(parts).sum()

    def costs(self, X: Any, w: Rigorous) -> list[Rigorous]:
        """c_ik(w), for each label."""
        template = self.game.template
        return template.by_label(template.option_costs(template.arguments(self.game.layout.local(X, w))))

    def _baseline_costs(self, span: slice, X: Any) -> list[Rigorous]:
        if span.start not in self._known_costs:
            self._known_costs[span.start] = self.costs(X, self.baseline)
        return self._known_costs[span.start]

    def _differences(self, w: Rigorous) -> Iterator[tuple[slice, list[Rigorous]]]:
        """weight_i·Δ_ik, block by block."""
        for span, X in self._spans():
            pairs = zip(self.costs(X, w), self._baseline_costs(span, X), strict=True)
            yield span, [(new - old).weighted(self.game.weight[span]) for new, old in pairs]

    def sum_of_maxes(self, differences: Iterator[tuple[slice, list[Rigorous]]], multipliers: np.ndarray) -> Rigorous:
        """h·ν + Σ_i max_k [differences_ik − (Gᵀν)_ik]: at least the worst case that the knowledge allows."""
        game, n_classes = self.game, self.game.template.n_classes
        parts = [(self._number(multipliers) * game.knowledge.h).sum()]
        if multipliers.any():
            Gt_nu = self._transposed_knowledge() @ multipliers
            Gt_nu = type(Gt_nu).concatenate([self._number(np.zeros(game.n_labeled * n_classes)), Gt_nu])
        for span, each in differences:
            if multipliers.any():
                each = [part - Gt_nu[k::n_classes][span] for k, part in enumerate(each)]
            parts.append(worst_label(game, span, each).sum())
        return self._total(parts)

    def worst_case(self, w: np.ndarray, multipliers: np.ndarray) -> Rigorous:
        """The sum of maxes, which is at least max_q D(w, q) for any multipliers ν ≥ 0."""
        point = self._number(w)
        return self.sum_of_maxes(self._differences(point), multipliers) + self._penalty_change(point)

    def _penalty_change(self, w: Rigorous) -> Rigorous:
        return penalty_at(self.game, w) - penalty_at(self.game, self.baseline)

    def _array(self, q: Responsibilities) -> Rigorous:
        return q.enclosure

    def _expected(self, per_label: Iterator[tuple[slice, list[Rigorous]]], q: Responsibilities) -> Rigorous:
        array, parts = self._array(q), []
        for span, each in per_label:
            for option, label in enumerate(self.game.template.option_label):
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


def is_empty(game: LinearGame, multipliers: np.ndarray) -> bool:
    """Whether ν ≥ 0 proves that no labeling meets the knowledge: ν·(h − Gq) < 0 for all q."""
    zeros = ((span, [Interval.of(np.zeros(span.stop - span.start))] * game.template.n_classes) for span in spans(game))
    return Evaluator(game, np.zeros(game.layout.size)).sum_of_maxes(zeros, multipliers).upper < 0


class ExactEvaluator(Evaluator):
    """The same in rationals, for rational losses on small data. Only it can tell that something is exactly 0."""

    _number = staticmethod(Exact.of)

    @cached_property
    def _X(self) -> ExactMatrix:
        return ExactMatrix(self.game.X)

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        yield slice(0, self.game.n_rows), self._X

    def _transposed_knowledge(self) -> Any:
        return ExactSparse(self.game.knowledge.G.T)

    def _array(self, q: Responsibilities) -> Rigorous:
        return Exact.of(np.array([q.row(row) for row in range(self.game.n_rows)], dtype=object).T)

    def worst_labels(self, w: np.ndarray) -> np.ndarray:
        """The hard q (U, K) of largest D, where there is no knowledge."""
        ((_, differences),) = self._differences(Exact.of(w))
        return np.eye(len(differences))[Exact.stack(differences).numerators.argmax(0)[self.game.n_labeled :]]
