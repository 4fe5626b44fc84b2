"""Knowledge that is a function from q to linear CVXPY constraints, as inequalities G @ q.ravel() ≤ h."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import InputError, warn
from cvxssl.model.atoms import Expression
from cvxssl.utils.matrices import Matrix, is_sparse

#: A CVXPY constraint, for which there are no type stubs.
Constraint = Any
KnowledgeFunction = Callable[[Expression], object]

#: A constant of a constraint may exceed its result by this factor.
_MOST_CANCELLED = 2.0**30


def inequalities_of(function: KnowledgeFunction, shape: tuple[int, int]) -> tuple[Matrix, np.ndarray]:
    """G and h for a q of this shape, (U, K), as CVXPY computes them in floats."""
    import cvxpy as cp

    if not shape[0]:
        raise InputError("there is no unlabeled row for it to constrain")
    q = cp.Variable(shape, name="q")
    constraints = _constraints_on(q, function)
    q.value = np.zeros(shape)  # An affine expression's value is then its constant term.

    matrices = [scipy.sparse.csr_array((0, q.size))]
    bounds = [np.zeros(0)]
    for constraint in constraints:
        signs = _signs(constraint)
        _require_only_unknown(q, constraint)
        coefficients = _coefficients(q, constraint)
        _require_no_cancellation(constraint, coefficients)
        constants = np.ravel(constraint.expr.value, order="F")
        for sign in signs:
            matrices.append(sign * coefficients)
            bounds.append(-sign * constants)
    _warn_of_parameters(constraints)
    return scipy.sparse.vstack(matrices), np.concatenate(bounds)


def _constraints_on(q: Expression, function: KnowledgeFunction) -> list[Constraint]:
    try:
        constraints = function(q)
    except Exception as error:  # This runs the user's code.
        raise InputError(f"it raised {error!r} for a q of the shape {q.shape}") from error
    if isinstance(constraints, list | tuple):
        return list(constraints)
    return [constraints]


def _signs(constraint: Constraint) -> list[int]:
    """The constraint says that sign·constraint.expr ≤ 0 for each of these."""
    from cvxpy import constraints as kinds

    signs = {
        kinds.Inequality: [1],
        kinds.NonPos: [1],
        kinds.NonNeg: [-1],
        kinds.Equality: [1, -1],
        kinds.Zero: [1, -1],
    }
    if type(constraint) not in signs or not constraint.expr.is_affine():
        raise InputError(f"the constraint {constraint} is not linear in q")
    return signs[type(constraint)]


def _require_only_unknown(q: Expression, constraint: Constraint) -> None:
    expression = constraint.expr
    for parameter in expression.parameters():
        if parameter.value is None:
            raise InputError(f"the CVXPY parameter {parameter.name()} has no value; set its .value first")
    variables = [variable.id for variable in expression.variables()]
    if variables != [q.id] or expression.value is None:
        raise InputError(f"the constraint {constraint} must involve q and no other unknown")


def _coefficients(q: Expression, constraint: Constraint) -> Matrix:
    """With a row for each entry of the constraint, and a column for each of q.ravel()."""
    try:
        gradient = constraint.expr.grad[q]
        if not is_sparse(gradient):
            gradient = np.reshape(gradient, (q.size, -1))
        gradient = scipy.sparse.csr_array(gradient).reshape((q.size, constraint.expr.size))
    except (NotImplementedError, TypeError, ValueError) as error:
        raise InputError(f"CVXPY gives no coefficients for {constraint}; use sums, indices and products") from error
    by_row = np.arange(q.size).reshape(q.shape, order="F").ravel()  # CVXPY's gradients count column by column.
    return scipy.sparse.csr_array(gradient)[by_row].T


def _require_no_cancellation(constraint: Constraint, coefficients: Matrix) -> None:
    """CVXPY adds the constants in floats. Where huge ones cancel, their rounding could change what is admitted."""
    largest = max((abs(constant.value).max() for constant in constraint.constants() if constant.size), default=0)
    result = np.abs(constraint.expr.value).max(initial=0) + abs(coefficients).sum(1).max(initial=0)
    if result and largest > _MOST_CANCELLED * result:
        raise InputError(f"constants as large as {largest:g} cancel in one constraint, and floats lose its digits")


def _warn_of_parameters(constraints: list[Constraint]) -> None:
    names = {}
    for constraint in constraints:
        for parameter in constraint.expr.parameters():
            names[parameter.id] = parameter.name()
    if names:
        warn(
            f"The knowledge is fixed at the present value of the CVXPY parameter(s) {', '.join(names.values())}. "
            "For another value, state the problem again. To avoid this warning, use the parameter's .value."
        )
