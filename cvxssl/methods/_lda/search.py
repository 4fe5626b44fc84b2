"""The adversary's best labeling against LDA, by a primal-dual interior point method.

For a fixed q the best model has a closed form, so the game is max_q g(q), where g(q) = min D(·, q) is concave. Its
gradient is that model's costs less the baseline's. Its curvature lies in each class's count and sum of rows alone, so
a Newton step solves a system of K·(d + 1) unknowns, however many rows there are.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from cvxssl.methods._lda.model import Gaussians, float_costs, whitened
from cvxssl.methods._time_limit import within_limit
from cvxssl.utils.clock import Clock, OutOfTime

#: The search aims at a duality gap of this part of 1 + |value|.
_PRECISION = 1e-9
_MAX_STEPS = 300
_MAX_HALVINGS = 30
#: A step goes at most this part of the way to the boundary.
_TO_BOUNDARY = 0.99
#: Near the central path, the barrier's weight falls by this factor.
_BARRIER_REDUCTION = 5
#: A Newton step of up to so many operations takes about a second.
_QUICK_STEP = 3e10
_SEARCHING = "Seeking the worst labeling"


class _Iterate:
    """A labeling, its best model, and g(q).

    Attributes
    ----------
    q : (n, K), of all rows
    free : (U, K), the unlabeled rows' part of q
    value : g(q)
    shortfall : (U, K), by how much each entry of g's gradient is below the largest of its row
    gap : the model's worst case less g(q)
    """

    def __init__(
        self, X: np.ndarray, given: np.ndarray, baseline_costs: np.ndarray, free: np.ndarray, clock: Clock
    ) -> None:
        self.free = free / free.sum(1, keepdims=True)
        self.q = np.vstack([given, self.free])
        self.model = Gaussians.fitted(X, self.q, clock)
        gradient = float_costs(self.model, X) - baseline_costs
        self.value = np.vdot(self.q, gradient)
        self.shortfall = (gradient.max(1, keepdims=True) - gradient)[len(given) :]
        self.gap = np.vdot(self.free, self.shortfall)

    def merit(self, barrier: float) -> float:
        """g(q) + barrier·Σ ln q."""
        return self.value + barrier * np.log(self.free).sum()


def worst_labeling(X: np.ndarray, given: np.ndarray, baseline: Gaussians, clock: Clock) -> np.ndarray:
    """q (n, K) of all rows. The labeled ones come first, and have the labels ``given`` (L, K).

    If the clock runs out, it is the best so far. Before there is any, that raises ``OutOfTime``.
    """
    iterates = _better_iterates(X, given, baseline, clock)
    best = next(iterates)
    with suppress(OutOfTime):
        for better in iterates:
            best = better
    return best.q


def _better_iterates(X: np.ndarray, given: np.ndarray, baseline: Gaussians, clock: Clock) -> Iterator[_Iterate]:
    """Each has a smaller gap than those before."""
    n_labeled, n_classes = given.shape
    unlabeled = X[n_labeled:]
    n_free = len(unlabeled) * n_classes
    baseline_costs = float_costs(baseline, X)
    is_quick = _step_operations(len(unlabeled), X.shape[1], n_classes) <= _QUICK_STEP

    def line_search(start: _Iterate, step: np.ndarray, barrier: float, allowed_fall: float) -> _Iterate:
        """Each row stops at its own boundary, so that one outlier does not hold up all the others."""
        least_merit = start.merit(barrier) - allowed_fall
        longest = _longest_step(start.free, step)
        for halvings in range(_MAX_HALVINGS):
            length = np.minimum(longest, 0.5**halvings)
            trial = _Iterate(X, given, baseline_costs, start.free + length * step, clock)
            if trial.merit(barrier) >= least_merit:
                return trial
        return start

    now = _Iterate(X, given, baseline_costs, np.ones((len(unlabeled), n_classes)), clock)
    best = now
    yield best
    barrier = now.gap / max(n_free, 1)
    slacks = now.shortfall + barrier / now.free  # the multipliers of q ≥ 0
    for _ in range(_MAX_STEPS):
        tolerance = _PRECISION * (1 + abs(best.value))
        # Once the barrier is far below the tolerance, what is left of the gap is rounding.
        can_improve = best.gap > tolerance and barrier * n_free > 1e-4 * tolerance
        if not can_improve:
            break
        clock.tick(_SEARCHING, gap=best.gap)
        rows = np.column_stack([whitened(now.model, unlabeled), np.ones(len(unlabeled))])
        gradient = barrier / now.free - now.shortfall
        newton_step = partial(_newton_step, now.model, len(X), rows, now.free / slacks, gradient)
        step = within_limit(clock, newton_step, _SEARCHING, is_quick=is_quick)
        slack_step = (barrier - slacks * step) / now.free - slacks
        slacks = slacks + _longest_step(slacks, slack_step) * slack_step
        now = line_search(now, step, barrier, allowed_fall=1e-3 * tolerance)
        if now.gap < best.gap:
            best = now
            yield best
        if np.vdot(step, gradient) <= barrier * n_free:
            barrier /= _BARRIER_REDUCTION


def _step_operations(n_rows: int, n_features: int, n_classes: int) -> float:
    """About what it takes to form a Newton step's system, and to solve it."""
    order = n_classes * (n_features + 1)
    return 2 * n_rows * (n_classes * (n_features + 20)) ** 2 + 3 * order**3


def _longest_step(x: np.ndarray, step: np.ndarray) -> np.ndarray:
    """For each row, the part of the step, up to 1, that keeps x positive."""
    fastest_fall = -(step / x).min(1, keepdims=True)
    return _TO_BOUNDARY / np.maximum(_TO_BOUNDARY, fastest_fall)


def _curvature(model: Gaussians, n_rows: int) -> np.ndarray:
    """Minus the Hessian of g, by each class's sum s_k of whitened rows and its count n_k: (K, d + 1, K, d + 1).

    With the whitened means m_k and u_k = ds_k − m_k·dn_k/2, its quadratic form is

        Σ_kl [(u_k·u_l)(m_k·m_l) + (u_k·m_l)(u_l·m_k)]/n + Σ_k [‖ds_k − m_k·dn_k‖² + dn_k²]/n_k.
    """
    means = whitened(model, model.means)
    size = means.shape[1]
    u = np.stack([np.column_stack([np.eye(size), -mean / 2]) for mean in means])
    across = np.einsum("kja,lj->kal", u, means)
    curvature = np.tensordot(u, u, (1, 1)) * (means @ means.T)[:, None, :, None]
    curvature += np.einsum("kal,lbk->kalb", across, across)
    for k, mean in enumerate(means):
        own = np.eye(size + 1)
        own[:-1, -1] = -mean
        curvature[k, :, k] += own.T @ own / model.priors[k]
    return curvature / n_rows


def _newton_step(
    model: Gaussians, n_rows: int, rows: np.ndarray, scales: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """The dq whose rows sum to 0 that maximises gradient·dq − ½·Σ dq²/scales − ½·(B·dq)ᵀH(B·dq).

    H is the curvature, and B·dq = dqᵀ·rows is the change of the classes' sums and counts. Without H the answer is
    P·gradient, with a block P_i for each row. By Woodbury's identity it is P·(gradient − Bᵀy), where y solves

        (I + H·B·P·Bᵀ)·y = H·B·P·gradient.
    """
    curvature = _curvature(model, n_rows)
    n_classes, size = curvature.shape[:2]
    P = _row_inverses(scales)
    BPB = np.block([[rows.T * P[:, k, j] @ rows for j in range(n_classes)] for k in range(n_classes)])
    H = curvature.reshape(BPB.shape)
    step_without_H = np.einsum("ikl,il->ik", P, gradient)
    y = np.linalg.solve(np.eye(len(H)) + H @ BPB, H @ (step_without_H.T @ rows).ravel())
    return step_without_H - np.einsum("ikl,il->ik", P, rows @ y.reshape(n_classes, size).T)


def _row_inverses(scales: np.ndarray) -> np.ndarray:
    """P_i = diag(s) − s·sᵀ/Σs for each row s of the scales, (U, K, K)."""
    identity = np.eye(scales.shape[1])
    shares = scales / scales.sum(1, keepdims=True)
    P = -scales[:, :, None] * shares[:, None] * (1 - identity)
    P -= P.sum(2, keepdims=True) * identity  # Summing the diagonal from the other entries avoids cancelling.
    return P
