"""Knowledge that is a function from q to linear CVXPY constraints, as inequalities G @ q.ravel() ≤ h."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.errors import InputError, warn
from cvxssl.model.atoms import Expression
from cvxssl.utils.matrices import Matrix, dense, is_sparse

#: A CVXPY constraint, for which there are no type stubs.
Constraint = Any
KnowledgeFunction = Callable[[Expression], object]

#: The terms of a constraint may exceed its result by this factor.
_MOST_CANCELLED = 2.0**30
#: ``as_meant`` allows for so many operations by itself.
_FEW_OPERATIONS = 4


class ComputedInequalities(NamedTuple):
    """G @ q.ravel() ≤ h, as CVXPY computes them in floats.

    For each row, ``sizes`` is the sum of the absolute values of its terms before any cancelled. The rounding of the
    row is in proportion to that. Where the constant took many operations, it counts several times.
    """

    G: Matrix
    h: np.ndarray
    sizes: np.ndarray


def inequalities_of(function: KnowledgeFunction, shape: tuple[int, int]) -> ComputedInequalities:
    """For a q of this shape, (U, K)."""
    import cvxpy as cp

    if not shape[0]:
        raise InputError("there is no unlabeled row for it to constrain")
    q = cp.Variable(shape, name="q")
    constraints = _constraints_on(q, function)
    q.value = np.zeros(shape)  # An affine expression's value is then its constant term.

    matrices = [scipy.sparse.csr_array((0, q.size))]
    bounds = [np.zeros(0)]
    sizes = [np.zeros(0)]
    for constraint in constraints:
        signs = _signs(constraint)
        _require_only_unknown(q, constraint)
        coefficients = _coefficients(q, constraint)
        constants = np.ravel(constraint.expr.value, order="F")
        whole_size, _ = _uncancelled(constraint.expr, np.ones(shape))
        constant_size, n_operations = _uncancelled(constraint.expr, np.zeros(shape))
        _require_little_cancellation(whole_size, coefficients, constants)
        n_repeats = max(n_operations / _FEW_OPERATIONS - 1, 0)
        size = np.ravel(dense(whole_size) + n_repeats * dense(constant_size), order="F")
        for sign in signs:
            matrices.append(sign * coefficients)
            bounds.append(-sign * constants)
            sizes.append(size)
    _warn_of_parameters(constraints)
    return ComputedInequalities(scipy.sparse.vstack(matrices), np.concatenate(bounds), np.concatenate(sizes))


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


def _uncancelled(expression: Expression, q: np.ndarray) -> tuple[Matrix, int]:
    """Its value at this q if every term counted as positive, and a bound on the roundings on the way to an entry.

    The error of the value in floats is at most their product times 2⁻⁵³, to first order (Higham, Accuracy and Stability
    of Numerical Algorithms, section 3.1).
    """
    import cvxpy as cp
    from cvxpy.atoms.affine.add_expr import AddExpression
    from cvxpy.atoms.affine.binary_operators import DivExpression

    if isinstance(expression, cp.Variable):
        return q, 0
    if not expression.args or not expression.is_atom_affine():  # a constant, a parameter, or a function of those
        return abs(expression.value), 0
    if isinstance(expression, DivExpression):
        numerator, denominator = expression.args
        size, n_earlier = _uncancelled(numerator, q)
        denominator_size, n_in_denominator = _uncancelled(denominator, q)
        # |1/d| is off by the error of d over d².
        divisor = np.abs(dense(denominator.value))
        return dense(size) / divisor * (dense(denominator_size) / divisor), n_earlier + n_in_denominator + 1

    sizes, counts = zip(*(_uncancelled(argument, q) for argument in expression.args), strict=True)
    size = abs(expression.numeric(list(sizes)))
    n_terms = [_count_nonzero(each) for each in sizes]
    if not _count_nonzero(size):
        return size, 0  # Sums and products of zeros are exact.
    if isinstance(expression, AddExpression):
        return size, max(counts) + np.count_nonzero(n_terms) - 1
    if isinstance(expression, cp.multiply):
        return size, sum(counts) + 1
    return size, sum(counts) + sum(n_terms) - 1  # An entry of any other atom may take in all of its arguments'.


def _count_nonzero(values: Matrix) -> int:
    if is_sparse(values):
        return values.count_nonzero()
    return int(np.count_nonzero(values))


def _require_little_cancellation(size: Matrix, coefficients: Matrix, constants: np.ndarray) -> None:
    """Where huge terms cancel, the widening for their rounding would leave nothing of the knowledge."""
    largest = np.max(dense(size), initial=0)
    result = np.abs(constants).max(initial=0) + abs(coefficients).sum(1).max(initial=0)
    if result and largest > _MOST_CANCELLED * result:
        raise InputError(
            f"terms as large as {largest:g} cancel in one constraint, and floats lose its digits. Subtract them from "
            "both sides"
        )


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
