"""Linear constraints on the weights that a surrogate brings: thresholds that rise, or scores that sum to zero."""

from math import fsum

import numpy as np
import scipy

from cvxssl.utils.matrices import Matrix


class RisingThresholds:
    """matrix·w ≥ 0, with a row for each two neighbouring thresholds. They are the last weights, and may be none."""

    rule = "thresholds that never fall"
    #: The least value of a constraint's multiplier: 0 for inequalities, and −∞ for equalities.
    least_multiplier = 0.0
    are_equalities = False

    def __init__(self, size: int, n_thresholds: int) -> None:
        self._thresholds = slice(size - n_thresholds, size)
        self.matrix: Matrix = np.zeros((max(n_thresholds - 1, 0), size))
        self.matrix[:, self._thresholds] = np.diff(np.eye(n_thresholds), axis=0)

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def hold(self, w: np.ndarray) -> bool:
        """Whether floats meet the constraints exactly."""
        return bool((np.diff(w[self._thresholds]) >= 0).all())

    def met_near(self, w: np.ndarray) -> np.ndarray:
        """Nearby floats that meet the constraints exactly."""
        return np.concatenate([w[: self._thresholds.start], np.maximum.accumulate(w[self._thresholds])])

    def tightened(self, w: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Nearby floats at which these constraints, which are nearly tight, are exactly so."""
        w = w.copy()
        for j in self._thresholds.start + rows:
            w[j + 1] = w[j]
        return w

    def tight(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which constraints can be tight for weights between these bounds."""
        return low[self._thresholds][1:] <= high[self._thresholds][:-1]

    def step_near(self, step: np.ndarray) -> np.ndarray:
        """A nearby step that keeps the equalities exactly."""
        return step

    def are_kept(self, step: np.ndarray, tight: np.ndarray) -> bool:
        """Whether a short step keeps the constraints, of which these are tight."""
        return not (np.diff(step[self._thresholds])[tight] < 0).any()

    def multiplier_map(self) -> np.ndarray:
        """At a minimiser, M·gradient gives the multipliers: minus the sum of the slopes by the thresholds below."""
        mapping = np.zeros(self.matrix.shape)
        mapping[:, self._thresholds] = -np.tri(len(mapping), self._thresholds.stop - self._thresholds.start)
        return mapping


class ZeroSum:
    """matrix·w = 0: each feature's coefficients sum to zero over the scores, and so do the intercepts.

    The methods are those of :class:`RisingThresholds`.
    """

    rule = "scores that sum to exactly zero"
    least_multiplier = -np.inf
    are_equalities = True

    def __init__(self, n_scores: int, n_features: int, fit_intercept: bool) -> None:
        # Each column has the positions of the weights that one constraint sums.
        places = np.arange(n_scores * n_features).reshape(n_scores, n_features)
        if fit_intercept:
            places = np.column_stack([places, places.size + np.arange(n_scores)])
        self._places = places
        rows = np.broadcast_to(np.arange(places.shape[1]), places.shape)
        self.matrix: Matrix = scipy.sparse.csr_array((np.ones(rows.size), (rows.ravel(), places.ravel())))

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def hold(self, w: np.ndarray) -> bool:
        return not any(fsum(column) for column in w[self._places].T)

    def met_near(self, w: np.ndarray) -> np.ndarray:
        if self.hold(w):
            return w
        parts = w[self._places]
        grid = np.spacing(2 * np.abs(parts).sum(0))  # On a common grid, sums are exact.
        parts = np.rint(parts / grid) * grid
        parts[np.abs(parts).argmax(0), np.arange(parts.shape[1])] -= parts.sum(0)
        met = np.empty_like(w)
        met[self._places] = parts
        return met

    def tightened(self, w: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.met_near(w)

    def tight(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.ones(len(self), dtype=bool)

    def step_near(self, step: np.ndarray) -> np.ndarray:
        return self.met_near(step)

    def are_kept(self, step: np.ndarray, tight: np.ndarray) -> bool:
        return self.hold(step)

    def multiplier_map(self) -> np.ndarray:
        """Nothing needs to be known of a multiplier that may have either sign."""
        return np.zeros(self.matrix.shape)


Constraints = RisingThresholds | ZeroSum
