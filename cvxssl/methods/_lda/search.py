"""The adversary's best labeling against LDA, by a primal-dual interior point method.

For a fixed q the best model has a closed form, so the game is max_q g(q), where g(q) = min D(·, q) is concave. Its
gradient is that model's costs less the baseline's. Its curvature lies in each class's count and sum of rows alone, so
a Newton step solves a system of K·(d + 1) unknowns, however many rows there are.
"""

from functools import partial

import numpy as np

from cvxssl.methods._lda.model import Gaussians

#: The search aims at a duality gap of this part of 1 + |value|.
_PRECISION = 1e-9
_MAX_STEPS = 300


class _Iterate:
    """q (n, K) of all rows, of which ``free`` is the unlabeled rows' part; its best model; and g(q)."""

    def __init__(self, X: np.ndarray, given: np.ndarray, baseline_costs: np.ndarray, free: np.ndarray) -> None:
        self.free = free / free.sum(1, keepdims=True)
        self.q = np.vstack([given, self.free])
        self.model = Gaussians.fitted(X, self.q)
        gradient = self.model._costs(X) - baseline_costs
        self.value = np.vdot(self.q, gradient)
        self.shortfall = (gradient.max(1, keepdims=True) - gradient)[len(given) :]
        #: The model's worst case less g(q).
        self.gap = np.vdot(self.free, self.shortfall)

    def merit(self, barrier: float) -> float:
        return self.value + barrier * np.log(self.free).sum()


def worst_labeling(X: np.ndarray, given: np.ndarray, baseline: Gaussians) -> np.ndarray:
    """q (n, K) of all rows. The labeled ones come first, and have the labels ``given`` (L, K)."""
    at = partial(_Iterate, X, given, baseline._costs(X))
    best = now = at(np.ones((len(X) - len(given), given.shape[1])))
    barrier = now.gap / max(now.free.size, 1)
    slacks = now.shortfall + barrier / now.free
    for _ in range(_MAX_STEPS):
        tolerance = _PRECISION * (1 + abs(best.value))
        # Once the barrier is far below the tolerance, what is left of the gap is rounding.
        if not (best.gap > tolerance and barrier * now.free.size > 1e-4 * tolerance):
            break
        rows = np.column_stack([now.model._whitened(X[len(given) :]), np.ones(len(now.free))])
        force = barrier / now.free - now.shortfall
        step = _newton_step(rows, _curvature(now.model, len(X)), now.free / slacks, force)
        change = (barrier - slacks * step) / now.free - slacks
        slacks = slacks + _reach(slacks, change) * change
        # Each row stops at its own boundary, so that one outlier does not hold up all the others.
        trials = (at(now.free + np.minimum(_reach(now.free, step), 0.5**j) * step) for j in range(30))
        least = now.merit(barrier) - 1e-3 * tolerance
        now = next((trial for trial in trials if trial.merit(barrier) >= least), now)
        best = min(best, now, key=lambda iterate: iterate.gap)
        if np.vdot(step, force) <= barrier * now.free.size:
            barrier /= 5
    return best.q


def _reach(x: np.ndarray, step: np.ndarray) -> np.ndarray:
    """For each row, the part of the step, up to 1, that keeps x positive."""
    return 0.99 / np.maximum(0.99, -(step / x).min(1, keepdims=True))


def _curvature(model: Gaussians, n_rows: int) -> np.ndarray:
    """Minus the Hessian of g, by each class's sum s_k of whitened rows and its count n_k: (K, d + 1, K, d + 1).

    With the whitened means m_k and u_k = ds_k − m_k·dn_k/2, its quadratic form is

        Σ_kl [(u_k·u_l)(m_k·m_l) + (u_k·m_l)(u_l·m_k)]/n + Σ_k [‖ds_k − m_k·dn_k‖² + dn_k²]/n_k.
    """
    means = model._whitened(model.means)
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


def _newton_step(rows: np.ndarray, curvature: np.ndarray, freedom: np.ndarray, force: np.ndarray) -> np.ndarray:
    """The dq whose rows sum to 0 that maximises force·dq − ½·Σ dq²/freedom − ½·curvature(rowsᵀ·dq)."""
    n_classes, size = curvature.shape[:2]
    shares, identity = freedom / freedom.sum(1, keepdims=True), np.eye(n_classes)
    # How each row's q gives way to a force, (U, K, K). Summing the diagonal from the other labels avoids cancelling.
    response = -freedom[:, :, None] * shares[:, None] * (1 - identity)
    response -= response.sum(2, keepdims=True) * identity
    inner = np.block([[rows.T * by_row @ rows for by_row in part.T] for part in response.swapaxes(0, 1)])
    flat, plain = curvature.reshape(inner.shape), np.einsum("ikl,il->ik", response, force)
    reaction = np.linalg.solve(np.eye(len(flat)) + flat @ inner, flat @ (plain.T @ rows).ravel())
    return plain - np.einsum("ikl,il->ik", response, rows @ reaction.reshape(n_classes, size).T)
