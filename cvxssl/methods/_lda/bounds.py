"""Bounds on the game of LDA, in intervals. Priors count in proportion, since their floats need not sum to 1."""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import add

import numpy as np

from cvxssl.arithmetic.definite import Definite, product, transposed
from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.methods._lda.model import Gaussians
from cvxssl.solving.worst_case import Losses
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import blocks

#: The bound on a sum's rounding grows with its length, so the rows are summed in blocks.
_SHORT_SUM = 512
#: So many cells of X are whitened between two looks at the clock.
_BLOCK_CELLS = 500_000
_PROVING = "Proving the bounds"


class Likelihood:
    """Of the very floats of a model, on rows X whose first ones have the ``labels``. What is not proved is NaN."""

    def __init__(self, model: Gaussians, X: np.ndarray, labels: np.ndarray, clock: Clock) -> None:
        clock.check(_PROVING)
        self.clock = clock
        self.model = model
        self.X = X
        self.labels = labels
        self.covariance = Definite.of_floats(model.covariance)

    def _deviations(self, k: int, n_rows: int) -> Iterator[tuple[slice, Interval]]:
        """Blocks of the first rows, and their whitened deviations from the mean of class k: (d, rows)."""
        for rows in blocks(n_rows, _BLOCK_CELLS // self.X.shape[1]):
            self.clock.check(_PROVING)
            yield rows, self.covariance.whitened(Interval.of(self.X[rows].T) - self.model.means[k][:, None])

    def _squared_distances(self, k: int) -> Interval:
        """(x − μ_k)ᵀΣ⁻¹(x − μ_k) for each row."""
        return Interval.concatenate([self.covariance.inverse_form(z) for _, z in self._deviations(k, len(self.X))])

    @cached_property
    def values(self) -> Losses:
        """The labeled rows' total cost, and each unlabeled row's cost under each label."""
        priors = Interval.of(self.model.priors)
        offsets = self.covariance.log_det * 0.5 + priors.sum().log() - priors.log()
        costs = [self._squared_distances(k) * 0.5 + offsets[k] for k in range(len(priors))]
        of_own_label = [cost[np.flatnonzero(self.labels == k)] for k, cost in enumerate(costs)]
        risk = Interval.concatenate(of_own_label).sum()
        return Losses(risk, [cost[len(self.labels) :] for cost in costs])

    def least(self, q: np.ndarray) -> Interval:
        """The least cost of any model on the first n rows under q (K, n), whose columns sum to exactly 1.

        With the counts n_k and the scatter S within the classes, it is

            ½·n·(ln det(S/n) + d) − Σ_k n_k·ln(n_k/n).

        The model only serves to centre and to whiten the rows, which keeps the intervals narrow.
        """
        n_rows = q.shape[1]
        n_features = self.X.shape[1]
        counts = Interval.concatenate([Interval.of(weights).sum() for weights in q])
        scatter = Interval.of(np.zeros((n_features, n_features)))
        for k, weights in enumerate(q):  # Each class adds Σ q·z·zᵀ − total·totalᵀ/n_k.
            total = Interval.of(np.zeros((1, n_features)))
            for rows, z in self._deviations(k, n_rows):
                scatter += _sum_of_outer_products(z, weights[rows])
                total += IntervalMatrix(weights[None, rows]) @ transposed(z)
            scatter -= transposed(total) * total * counts[k].inverse()
        per_row = Interval.of(n_rows).inverse()
        log_det = Definite.of(scatter * per_row).log_det + self.covariance.log_scale
        return (log_det + n_features) * n_rows * 0.5 - (counts * (counts * per_row).log()).sum()


def _sum_of_outer_products(z: Interval, weights: np.ndarray) -> Interval:
    """Σ weight·z·zᵀ over the columns of z."""
    parts = [product(z[:, rows], transposed(z[:, rows] * weights[rows])) for rows in blocks(len(weights), _SHORT_SUM)]
    return reduce(add, parts)
