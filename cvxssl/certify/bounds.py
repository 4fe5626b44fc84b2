"""D and its maximum over the labelings, evaluated rigorously for any weights."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactMatrix, ExactSparse
from cvxssl.certify.bulk import Bulk, BulkMatrix
from cvxssl.certify.shares import Shares
from cvxssl.matrices import blocks, is_sparse
from cvxssl.model.game import UNLABELED, LinearGame
from cvxssl.model.template import largest

#: Fewer rows are quick in intervals.
_BULK_ROWS = 100_000
#: An enclosure in bulk must be within this part of the gain, and this part of the rows' weight.
_BULK_WIDTH, _BULK_WIDTH_BY_WEIGHT = 1e-7, 1e-12


def spans(game: LinearGame, *, long: bool = False) -> Iterator[slice]:
    """Blocks of rows. Long ones are faster, but a matrix product that sums over them has a wider enclosure."""
    return blocks(game.n_rows, max(1024, (32768 if long else 16384) // len(game.template.atoms)))


def suits_bulk(game: LinearGame) -> bool:
    return game.n_rows >= _BULK_ROWS and game.template.is_rational


def bulk_spans(game: LinearGame) -> Iterator[slice]:
    return blocks(game.n_rows, max(4096, 2**17 // len(game.template.atoms)))


def penalty_at(game: LinearGame, w: Any) -> Any:
    """Ω(w), in the arithmetic of w."""
    coef = w[: game.layout.n_coef]
    return (abs(coef) * game.penalty.l1 + coef.square() * game.penalty.l2).sum()


def worst_label(game: LinearGame, span: slice, gains: list[Any]) -> Any:
    """Each row's largest gain among the labels that it may have."""
    labels, worst = game.labels[span], largest(gains)
    for k in np.flatnonzero(np.bincount(labels[labels != UNLABELED])):
        worst = gains[k].where(labels == k, worst)
    return worst


def weighted(values: Any, weight: np.ndarray) -> Any:
    """weight·values, where no weight means nothing, even of a value that overflowed."""
    if (weight == 1).all():
        return values
    return (values * weight).where(weight > 0, 0.0)


class Judge:
    """Compares weights with a baseline, in intervals. The baseline may be a box; then results hold throughout it."""

    def __init__(self, game: LinearGame, baseline: Any) -> None:
        self.game, self.baseline = game, self._number(baseline)
        self._known_costs: dict[int, list[Any]] = {}

    _number: Any = staticmethod(Interval.of)

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        return ((span, IntervalMatrix(self.game.X[span])) for span in spans(self.game, long=True))

    def _transposed_knowledge(self) -> Any:
        return IntervalMatrix(self.game.knowledge.G.T.tocsr())

    def _total(self, parts: list[Any]) -> Any:
        return type(self.baseline).concatenate(parts).sum()

    def costs(self, X: Any, w: Any) -> list[Any]:
        """c_ik(w), for each label."""
        template = self.game.template
        return template.by_label(template.option_costs(template.arguments(self.game.layout.local(X, w))))

    def _baseline_costs(self, span: slice, X: Any) -> list[Any]:
        if span.start not in self._known_costs:
            self._known_costs[span.start] = self.costs(X, self.baseline)
        return self._known_costs[span.start]

    def _gains(self, w: Any) -> Iterator[tuple[slice, list[Any]]]:
        """weight_i·Δ_ik, block by block."""
        for span, X in self._spans():
            pairs = zip(self.costs(X, w), self._baseline_costs(span, X), strict=True)
            yield span, [weighted(new - old, self.game.weight[span]) for new, old in pairs]

    def priced(self, gains: Iterator[tuple[slice, list[Any]]], multipliers: np.ndarray) -> Any:
        """h·ν + Σ_i max_k [gains_ik − (Gᵀν)_ik], which is at least the largest Σ q·gains that the knowledge allows."""
        game, n_classes = self.game, self.game.template.n_classes
        parts = [(self._number(multipliers) * game.knowledge.h).sum()]
        if multipliers.any():
            prices = self._transposed_knowledge() @ multipliers
            prices = type(prices).concatenate([self._number(np.zeros(game.n_labeled * n_classes)), prices])
        for span, each in gains:
            if multipliers.any():
                each = [gain - prices[k::n_classes][span] for k, gain in enumerate(each)]
            parts.append(worst_label(game, span, each).sum())
        return self._total(parts)

    def worst_case(self, w: np.ndarray, multipliers: np.ndarray) -> Any:
        """The sum of maxes, which is at least max_q D(w, q) for any multipliers ν ≥ 0."""
        point = self._number(w)
        return self.priced(self._gains(point), multipliers) + self._penalty_change(point)

    def _penalty_change(self, w: Any) -> Any:
        return penalty_at(self.game, w) - penalty_at(self.game, self.baseline)

    def _share_array(self, shares: Shares) -> Any:
        return shares.enclosure

    def _expected(self, per_label: Iterator[tuple[slice, list[Any]]], shares: Shares) -> Any:
        array, parts = self._share_array(shares), []
        for span, each in per_label:
            for option, label in enumerate(self.game.template.option_label):
                paid = each[label] * array[option, span]
                if not isinstance(paid, Bulk):  # No share means nothing, even of a value that overflowed.
                    paid = paid.where(shares.enclosure.high[option, span] > 0, 0.0)
                parts.append(paid.sum())
        return self._total(parts)

    def difference(self, w: np.ndarray, shares: Shares) -> Any:
        """D(w, q)."""
        point = self._number(w)
        return self._expected(self._gains(point), shares) + self._penalty_change(point)

    def baseline_risk(self, shares: Shares) -> Any:
        """R_q(w0)."""
        game = self.game
        pairs = ((span, self._baseline_costs(span, X)) for span, X in self._spans())
        costs = ((span, [weighted(cost, game.weight[span]) for cost in each]) for span, each in pairs)
        return self._expected(costs, shares) + penalty_at(game, self.baseline)


class QuickJudge(Judge):
    """Tries the worst case of very many rows in bulk, and stays with that if the enclosure is narrow."""

    _is_bulk = False

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        if self._is_bulk:
            return ((span, BulkMatrix(self.game.X[span])) for span in bulk_spans(self.game))
        return super()._spans()

    def worst_case(self, w: np.ndarray, multipliers: np.ndarray) -> Any:
        if suits_bulk(self.game) and not is_sparse(self.game.X) and not self._known_costs:
            self._is_bulk = True
        if self._is_bulk:
            found = super().worst_case(w, multipliers)
            widest = min(_BULK_WIDTH * -found.upper, _BULK_WIDTH_BY_WEIGHT * self.game.weight.sum())
            if found.upper - found.lower < widest:
                return found
            self._is_bulk, self._known_costs = False, {}
        return super().worst_case(w, multipliers)


def is_empty(game: LinearGame, multipliers: np.ndarray) -> bool:
    """Whether ν ≥ 0 proves that no labeling meets the knowledge: ν·(h − Gq) < 0 for all q."""
    zeros = ((span, [Interval.of(np.zeros(span.stop - span.start))] * game.template.n_classes) for span in spans(game))
    return Judge(game, np.zeros(game.layout.size)).priced(zeros, multipliers).upper < 0


class ExactJudge(Judge):
    """The same in rationals, for rational losses on small data. Only it can tell that something is exactly 0."""

    _number = staticmethod(Exact.of)

    @cached_property
    def _X(self) -> ExactMatrix:
        return ExactMatrix(self.game.X)

    def _spans(self) -> Iterator[tuple[slice, Any]]:
        yield slice(0, self.game.n_rows), self._X

    def _transposed_knowledge(self) -> Any:
        return ExactSparse(self.game.knowledge.G.T)

    def _share_array(self, shares: Shares) -> Any:
        return Exact.of(np.array([shares.row(row) for row in range(self.game.n_rows)], dtype=object).T)

    def worst_labels(self, w: np.ndarray) -> np.ndarray:
        """The hard q (U, K) of largest D, where there is no knowledge."""
        ((_, gains),) = self._gains(Exact.of(w))
        return np.eye(len(gains))[Exact.stack(gains).numerators.argmax(0)[self.game.n_labeled :]]
