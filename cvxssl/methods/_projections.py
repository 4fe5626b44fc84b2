"""Two projections of the supervised fit on C, the set of fits that some soft labeling of all rows gives."""

import numpy as np

from cvxssl.errors import SolverError
from cvxssl.methods._base import Fit, LeastSquaresMethod
from cvxssl.methods._least_squares import LeastSquares
from cvxssl.programs.solvers import Solver

# Where w_sup is in C the distance is 0, and the error in the weights is the root of the error in the objective.
_TOLERANCES = {
    **{f"tol_{name}": 1e-13 for name in ("gap_abs", "gap_rel", "feas")},
    **{f"reduced_tol_{name}": 1e-7 for name in ("gap_abs", "gap_rel", "feas")},
    "max_threads": 1,
}
#: A singular value below this share of the largest is rounding, and no axis of the metric.
_NO_AXIS = 1e-14


class ImplicitlyConstrained(LeastSquaresMethod):
    """min R(w) over w in C: implicitly constrained least squares (ICLS).

    R is the squared loss on the labeled rows plus alpha·‖coef‖². With no penalty and too few labeled rows to fix
    the weights, several members of C can be equally good, and one of them is returned.

    Parameters
    ----------
    alpha : the penalty is alpha·‖coef‖², in R and in the fits that make up C
    fit_intercept, classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`
    """

    def _impute(self, fits: LeastSquares) -> Fit:
        q = _nearest_member(fits, *fits.risk)
        return Fit(fits.weights(q), q)


class EuclideanProjection(LeastSquaresMethod):
    """min ‖w − w_sup‖₂ over w in C, where w holds the coefficients and the intercept.

    The distance, and so the result, depends on the columns' units and offsets. Standardise them first.

    Parameters
    ----------
    alpha : the penalty is alpha·‖coef‖², in w_sup and in the fits that make up C
    fit_intercept, classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`
    """

    def _impute(self, fits: LeastSquares) -> Fit:
        idle = np.linalg.qr(fits.basis.idle)[0]

        def across(w: np.ndarray) -> np.ndarray:
            """C has no bounds along the directions that change no score, so those add no distance."""
            return w - idle @ (idle.T @ w)

        q = _nearest_member(fits, across(fits.basis.weights), across(fits.supervised))
        return Fit(fits.supervised + across(fits.weights(q) - fits.supervised), q)


def _nearest_member(fits: LeastSquares, A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The responsibilities whose fit z has the least ‖A·z − b‖."""
    import cvxpy as cp

    n_rows, n_classes = len(fits.unlabeled), fits.n_classes
    if not A.any():
        return np.full((n_rows, n_classes), 1 / n_classes)
    # One row of the program for each axis of the metric, so that the solver sees the scales in the objective alone.
    left, sizes, right = np.linalg.svd(A, full_matrices=False)
    real = sizes > _NO_AXIS * sizes[0]
    sizes, right = sizes[real], right[real]
    goal = (left[:, real].T @ b) / sizes[:, None] - right @ (fits.labeled.T @ fits.targets)
    targets, miss = cp.Variable((n_rows, b.shape[1])), cp.Variable(goal.shape)
    constraints = [miss == (right @ fits.unlabeled.T) @ targets - goal, targets >= -1]
    constraints.append(targets <= 1 if n_classes == 2 else cp.sum(targets, axis=1) == 2 - n_classes)
    weights = np.broadcast_to(sizes[:, None] ** 2 / (sizes[0] * sizes[-1]), goal.shape)
    program = cp.Problem(cp.Minimize(cp.sum(cp.multiply(weights, cp.square(miss)))), constraints)
    # "optimal_inaccurate" counts as solved: it is short of these tolerances, but within the reduced ones.
    run = Solver("CLARABEL", _TOLERANCES, steps_in=True).run(program, "projection")
    if not run.is_solved:
        raise SolverError(f"The projection on C ended as {run.status}. Standardise the columns, or raise alpha.")
    q = np.maximum(1 + (np.hstack([-targets.value, targets.value]) if n_classes == 2 else targets.value), 0)
    return q / q.sum(1, keepdims=True)
