"""Two projections of the supervised fit on C, the set of fits that some soft labeling of all rows gives."""

import numpy as np

from cvxssl.errors import SolverError
from cvxssl.methods._base import ImputedFit, LeastSquaresMethod
from cvxssl.methods._least_squares import LeastSquares, per_class
from cvxssl.programs.solvers import Solver

# Where w_sup is in C the distance is 0, and the error in the weights is the root of the error in the objective.
_TOLERANCES = {
    "tol_gap_abs": 1e-13,
    "tol_gap_rel": 1e-13,
    "tol_feas": 1e-13,
    "reduced_tol_gap_abs": 1e-7,
    "reduced_tol_gap_rel": 1e-7,
    "reduced_tol_feas": 1e-7,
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

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.ImplicitlyConstrained().fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    """

    def _impute(self, fits: LeastSquares) -> ImputedFit:
        q = _nearest_member(fits, *fits.risk)
        return ImputedFit(fits.weights(q), q)


class EuclideanProjection(LeastSquaresMethod):
    """min ‖w − w_sup‖₂ over w in C, where w holds the coefficients and the intercept.

    The distance, and so the result, depends on the columns' units and offsets. Standardise them first.

    Parameters
    ----------
    alpha : the penalty is alpha·‖coef‖², in w_sup and in the fits that make up C
    fit_intercept, classes, unlabeled : as for :class:`cvxssl.PessimisticClassifier`

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0], [-4.0], [-3.0], [3.0], [5.0]]
    >>> y = ["a", "a", "b", "b", None, None, None, None]
    >>> fit = cvxssl.methods.EuclideanProjection().fit(X, y)
    >>> fit.transduction_[4:].tolist()
    ['a', 'a', 'b', 'b']
    """

    def _impute(self, fits: LeastSquares) -> ImputedFit:
        null = np.linalg.qr(fits.basis.null).Q

        def without_null(w: np.ndarray) -> np.ndarray:
            """C has no bounds along the directions that change no score, so those add no distance."""
            return w - null @ (null.T @ w)

        q = _nearest_member(fits, without_null(fits.basis.weights), without_null(fits.supervised))
        return ImputedFit(fits.supervised + without_null(fits.weights(q) - fits.supervised), q)


def _nearest_member(fits: LeastSquares, A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The responsibilities whose fit z has the least ‖A·z − b‖.

    With the SVD A = U·diag(s)·V, that is the least Σ_j s_j²·miss_j² for miss = V·z − Uᵀb/s. So the program has one row
    for each axis of the metric, and the solver sees the scales in the objective alone.
    """
    import cvxpy as cp

    n_rows = len(fits.unlabeled)
    n_classes = fits.n_classes
    if not A.any():
        return np.full((n_rows, n_classes), 1 / n_classes)
    U, s, V = np.linalg.svd(A, full_matrices=False)
    is_axis = s > _NO_AXIS * s[0]
    U = U[:, is_axis]
    s = s[is_axis]
    V = V[is_axis]
    goal = (U.T @ b) / s[:, None] - V @ (fits.labeled.T @ fits.targets)

    targets = cp.Variable((n_rows, b.shape[1]))  # 2q − 1
    miss = cp.Variable(goal.shape)
    constraints = [miss == (V @ fits.unlabeled.T) @ targets - goal, targets >= -1]
    if n_classes == 2:
        constraints.append(targets <= 1)
    else:
        constraints.append(cp.sum(targets, axis=1) == 2 - n_classes)
    weights = np.broadcast_to(s[:, None] ** 2 / (s[0] * s[-1]), goal.shape)
    program = cp.Problem(cp.Minimize(cp.sum(cp.multiply(weights, cp.square(miss)))), constraints)
    # "optimal_inaccurate" counts as solved: it is short of these tolerances, but within the reduced ones.
    run = Solver("CLARABEL", _TOLERANCES, steps_in=True).run(program, "projection")
    if not run.is_solved:
        raise SolverError(f"The projection on C ended as {run.status}. Standardise the columns, or raise alpha.")
    q = np.maximum(1 + per_class(targets.value), 0)
    return q / q.sum(1, keepdims=True)
