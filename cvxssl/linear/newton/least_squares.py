"""Least squares under linear constraints, in floats, by the method of multipliers with semismooth Newton steps:

    minimise ½·‖A·x + b‖²  subject to  equalities·x = 0  and  inequalities·x + slacks ≥ 0

With all constraints as C·x + s and their multipliers λ, a round minimises

    ½·‖A·x + b‖² + (μ/2)·‖λ⁺‖²,   λ⁺ = λ − (C·x + s)/μ, cut off at 0 for the inequalities,

and goes on with λ⁺. Neither A nor C needs to have full rank. The matrices are all dense or all sparse.
"""

import numpy as np
import scipy

from cvxssl.linear.newton.factors import definite_inverse
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, by_rows, is_sparse

#: Errors are relative to ‖b‖ + ‖x‖. The method aims at the first, and counts the second as converged.
_TARGET = 1e-14
_ACCEPTABLE = 1e-9
_MOST_ROUNDS = 60
_MOST_STEPS_IN_A_ROUND = 60
_LEAST_MU = 1e-12
#: Added to the Hessian's diagonal, since neither the objective nor a tight constraint need hold a variable.
_DAMPING = 1e-14


def constrained_least_squares(
    A: Matrix, b: np.ndarray, equalities: Matrix, inequalities: Matrix, slacks: np.ndarray, clock: Clock
) -> np.ndarray | None:
    """The x above, for slacks that are not negative; None if the method does not converge."""
    size = np.linalg.norm(b)
    if not size:
        return np.zeros(A.shape[1])
    lagrangian = _AugmentedLagrangian(A, b / size, equalities, inequalities, slacks / size)
    x = np.zeros(A.shape[1])
    best = x
    least_error = np.inf
    for _ in range(_MOST_ROUNDS):
        x, last_step = lagrangian.minimise(x, clock)
        error = max(lagrangian.update_multipliers(x), last_step) / (1 + np.linalg.norm(x))
        has_stalled = not error < 0.5 * least_error
        if not error < 0.01 * least_error:
            lagrangian.mu = max(0.1 * lagrangian.mu, _LEAST_MU)
        if error < least_error:
            best = x
            least_error = error
        if least_error < _TARGET or (has_stalled and least_error < 0.01 * _ACCEPTABLE):
            break
    if least_error < _ACCEPTABLE:
        return size * best
    return None


class _AugmentedLagrangian:
    """The function that a round minimises. The rows of C have the length 1."""

    def __init__(self, A: Matrix, b: np.ndarray, equalities: Matrix, inequalities: Matrix, slacks: np.ndarray) -> None:
        stack = scipy.sparse.vstack if is_sparse(A) else np.vstack
        C = stack([equalities, inequalities])
        lengths = np.sqrt((C * C).sum(1))
        scale = 1 / np.where(lengths > 0, lengths, np.inf)
        self.A = A
        self.b = b
        self.C = by_rows(C * scale[:, None])
        self.s = np.append(np.zeros(equalities.shape[0]), slacks) * scale
        self.least_multipliers = np.repeat([-np.inf, 0], [equalities.shape[0], len(slacks)])
        self.multipliers = np.zeros(len(scale))
        self.mu = 0.1

    def _unclipped(self, x: np.ndarray) -> np.ndarray:
        return self.multipliers - (self.C @ x + self.s) / self.mu

    def update_multipliers(self, x: np.ndarray) -> float:
        """Returns the largest violation of a constraint or of its complementarity."""
        before = self.multipliers
        self.multipliers = np.maximum(self._unclipped(x), self.least_multipliers)
        return float(self.mu * np.abs(self.multipliers - before).max(initial=0))

    def minimise(self, x: np.ndarray, clock: Clock) -> tuple[np.ndarray, float]:
        """The minimiser, and how far the last Newton step would move A·x and the constraints."""
        last_active = np.zeros(0, dtype=bool)
        for _ in range(_MOST_STEPS_IN_A_ROUND):
            clock.tick("finding the minimiser of least norm")
            residual = self.A @ x + self.b
            unclipped = self._unclipped(x)
            active = unclipped > self.least_multipliers
            gradient = residual @ self.A - (unclipped * active) @ self.C
            step = self._newton_step(gradient, self.C[active])
            moved = max(np.linalg.norm(self.A @ step), np.abs(self.C @ step)[active].max(initial=0))
            x = x + self._step_length(residual, unclipped, step) * step
            if np.array_equal(active, last_active) or not moved > _TARGET:  # The function is quadratic there.
                break
            last_active = active
        return x, float(moved)

    def _newton_step(self, gradient: np.ndarray, C: Matrix) -> np.ndarray:
        """For the Hessian AᵀA + CᵀC/μ, where C has the active constraints."""
        A = self.A
        if not is_sparse(A):
            hessian = A.T @ A + C.T @ C / self.mu + _DAMPING * np.eye(len(gradient))
            return definite_inverse(hessian)(-gradient)

        def times(x: np.ndarray) -> np.ndarray:
            return (A @ x) @ A + (C @ x) @ C / self.mu + _DAMPING * x

        hessian = scipy.sparse.linalg.LinearOperator((len(gradient), len(gradient)), times, dtype=float)
        step, _ = scipy.sparse.linalg.cg(hessian, -gradient, rtol=1e-6, maxiter=2000)
        return step

    def _step_length(self, residual: np.ndarray, unclipped: np.ndarray, step: np.ndarray) -> float:
        """At most 1. The slope along the step is piecewise linear and rises, and this is where it crosses 0."""
        residual_change = self.A @ step
        constraint_change = self.C @ step

        def slope(length: float) -> float:
            multipliers = np.maximum(unclipped - length * constraint_change / self.mu, self.least_multipliers)
            return float((residual + length * residual_change) @ residual_change - multipliers @ constraint_change)

        if not slope(0) < 0:
            return 0.0
        if not slope(1) > 0:
            return 1.0
        return float(scipy.optimize.brentq(slope, 0, 1, xtol=1e-300, rtol=1e-12, disp=False))
