"""The shipped first-order solver: Korpelevich's extragradient method on the saddle function D(w, q)."""

from collections.abc import Iterator

import numpy as np

from cvxssl.model.losses import atom_of, named_loss
from cvxssl.referee.bench.instance import Instance, beyond_arrays, count_limits
from cvxssl.referee.bench.replies import NotApplicable

_FIRST_STEP = 0.25
_STEP_GROWTH = 1.05
#: A step t from z to z′ is taken if t·‖F(z′) − F(z)‖ is at most this part of ‖z′ − z‖.
_CONTRACTION = 0.9
#: At a kink F jumps, so in the k-th round any step below this over √k is taken, as a subgradient method would.
_SUBGRADIENT_STEP = 0.1
#: A move that is this small beside the point is near its rounding, so further steps gain nothing.
_STANDSTILL = 1e-13


def projected_gradient(instance: Instance, steps: int = 3000) -> Iterator[np.ndarray]:
    """z′ = P(z − t·F(z)), then z ← P(z − t·F(z′)), for z = (w, q) and F = (∂D/∂w, −∂D/∂q).

    P is the L1 penalty's proximal map in w, and a projection in q. The step t adapts to the change of F. It starts at
    the baseline and yields its iterates, and at the end their weighted mean, unless the last is better.
    """
    unhandled = beyond_arrays(instance)
    if unhandled:
        raise NotApplicable(f"it does not handle: {', '.join(unhandled)}")
    saddle = SaddleFunction(instance)
    size = len(instance.baseline)
    undecided = np.full(len(instance.X_unlabeled), 0.5)
    point = np.append(instance.baseline * saddle.lengths, saddle.project(undecided))
    field = saddle.field(point)
    step = _FIRST_STEP
    mean = point[:size]
    total_weight = 0.0
    for k in range(1, steps + 1):
        with np.errstate(all="ignore"):  # It ends before each yield, so that it does not reach the caller.
            trial = saddle.move(point, field, step)
            trial_field = saddle.field(trial)
            distance = np.linalg.norm(trial - point)
            contracts = step * np.linalg.norm(trial_field - field) <= _CONTRACTION * distance
            may_jump = saddle.has_kinks and step < _SUBGRADIENT_STEP / np.sqrt(k)
            if not (contracts or may_jump):
                step /= 2
                continue
            point = saddle.move(point, trial_field, step)
            total_weight += k * step
            mean = mean + (trial[:size] - mean) * k * step / total_weight
            field = saddle.field(point)
            step *= _STEP_GROWTH
        yield point[:size] / saddle.lengths
        if distance <= _STANDSTILL * np.linalg.norm(point):
            break
    if not saddle.worst_case(point[:size]) < saddle.worst_case(mean):
        yield mean / saddle.lengths


def with_intercept_column(instance: Instance, X: np.ndarray) -> np.ndarray:
    """The last column is 1, or 0 for a model without an intercept."""
    return np.column_stack([X, np.full(len(X), float(instance.fit_intercept))])


class SaddleFunction:
    """D in scaled weights, for columns of unit length as is usual for a first-order method.

    A point is those weights, then q.
    """

    def __init__(self, instance: Instance) -> None:
        labeled = with_intercept_column(instance, instance.X) * instance.y[:, None]
        unlabeled = with_intercept_column(instance, instance.X_unlabeled)
        self._sample_weight = instance.sample_weight
        self._unlabeled_weight = instance.unlabeled_weight
        labeled_squares = (self._sample_weight[:, None] * labeled**2).sum(0)
        unlabeled_squares = (self._unlabeled_weight[:, None] * unlabeled**2).sum(0)
        self.lengths = np.sqrt(labeled_squares + unlabeled_squares + instance.l2)
        self.lengths[self.lengths == 0] = 1
        self._labeled = labeled / self.lengths
        self._unlabeled = unlabeled / self.lengths

        penalised = np.append(1 / self.lengths[:-1], 0)
        self._l1 = instance.l1 * penalised
        self._l2 = instance.l2 * penalised**2
        self._low, self._high = count_limits(instance)

        loss = named_loss(instance.loss)
        self._atom = atom_of(loss)
        left, right = self._atom.float_slopes(np.ones(1))
        self.has_kinks = bool((left != right).any())
        baseline_scores = unlabeled @ instance.baseline
        self._baseline_as_positive = loss.value(baseline_scores)
        self._baseline_as_negative = loss.value(-baseline_scores)

    def _values(self, margins: np.ndarray) -> np.ndarray:
        values, _, _ = self._atom.expand(margins)
        return values

    def _slopes(self, margins: np.ndarray) -> np.ndarray:
        left, right = self._atom.float_slopes(margins)
        return (left + right) / 2

    def _unlabeled_terms(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(a, b), where the row i adds a_i + q_i·b_i to D."""
        as_negative = self._values(-scores) - self._baseline_as_negative
        as_positive = self._values(scores) - self._baseline_as_positive
        return self._unlabeled_weight * as_negative, self._unlabeled_weight * (as_positive - as_negative)

    def field(self, point: np.ndarray) -> np.ndarray:
        """F = (∂D/∂w, −∂D/∂q), without the L1 penalty."""
        w, q = np.split(point, [len(self.lengths)])
        scores = self._unlabeled @ w
        labeled_slopes = self._sample_weight * self._slopes(self._labeled @ w)
        unlabeled_slopes = self._unlabeled_weight * (q * self._slopes(scores) - (1 - q) * self._slopes(-scores))
        by_w = labeled_slopes @ self._labeled + unlabeled_slopes @ self._unlabeled + 2 * self._l2 * w
        _, by_q = self._unlabeled_terms(scores)
        return np.append(by_w, -by_q)

    def move(self, point: np.ndarray, field: np.ndarray, step: float) -> np.ndarray:
        """P(point − step·field)."""
        w, q = np.split(point - step * field, [len(self.lengths)])
        soft_thresholded = np.sign(w) * np.maximum(abs(w) - step * self._l1, 0)
        return np.append(soft_thresholded, self.project(q))

    def project(self, q: np.ndarray) -> np.ndarray:
        """The nearest point of [0, 1]^U with low ≤ Σ q ≤ high: a common shift, then a clip."""
        clipped = q.clip(0, 1)
        total = clipped.sum()
        if not (total < self._low or total > self._high):
            return clipped
        # Σ clip(q + shift) is piecewise linear. Its slope rises by 1 where a row leaves 0, and falls where one meets 1.
        knots = np.append(-q, 1 - q)
        order = np.argsort(knots, kind="stable")
        knots = knots[order]
        slopes = np.cumsum(np.where(order < len(q), 1, -1))
        sums = np.append(0, np.cumsum(slopes[:-1] * np.diff(knots)))
        shift = np.interp(np.clip(total, self._low, self._high), sums, knots)
        return (q + shift).clip(0, 1)

    def worst_case(self, w: np.ndarray) -> float:
        """max_q D, without the constant R(w0)."""
        risk = (self._sample_weight * self._values(self._labeled @ w)).sum() + self._l1 @ abs(w) + self._l2 @ w**2
        constants, by_q = self._unlabeled_terms(self._unlabeled @ w)
        n_positive = np.clip((by_q > 0).sum(), self._low, self._high)
        largest = np.sort(by_q)[::-1][:n_positive]
        return risk + constants.sum() + largest.sum()
