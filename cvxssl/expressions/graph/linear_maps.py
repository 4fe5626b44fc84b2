"""The matrices of CVXPY's affine atoms. Each entry is 1 or an entry of the constant factor, so nothing is rounded.

Entries of an expression are counted column by column, as CVXPY counts them.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import cvxpy as cp
import numpy as np
import scipy

from cvxssl.expressions.graph.nodes import group_sums, selection
from cvxssl.model.atoms import Expression
from cvxssl.utils.matrices import Matrix, dense, is_sparse

#: The atoms that only copy entries of their arguments, or put zeros between them.
REARRANGING = frozenset(
    [
        "index",
        "special_index",
        "reshape",
        "transpose",
        "Promote",
        "broadcast_to",
        "Hstack",
        "Vstack",
        "Concatenate",
        "diag_vec",
        "diag_mat",
        "upper_tri",
        "Wrap",
        "real",
        "conj",
    ]
)


class UnknownMatrix(Exception):
    """CVXPY gives no gradient of this atom, or a wrong one."""


def kinds_of(expression: Expression) -> list[str]:
    """The names of its class and of that one's bases. CVXPY renames classes by deriving new ones from the old.

    A user's class may do anything, so it has none.
    """
    if not type(expression).__module__.startswith("cvxpy."):
        return []
    return [kind.__name__ for kind in type(expression).__mro__]


def entries_of(expression: Expression, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """The number of each entry: in the expression's shape, or broadcast to another and flat."""
    numbers = np.arange(expression.size).reshape(expression.shape, order="F")
    if shape is None:
        return numbers
    return np.broadcast_to(numbers, shape).ravel(order="F")


def groups_of(atom: Expression) -> np.ndarray:
    """For an atom with an axis: the entries of its first argument, with a row for each entry of the result."""
    numbers = entries_of(atom.args[0])
    axis = getattr(atom, "axis", None)
    axes = np.arange(numbers.ndim) if axis is None else np.atleast_1d(axis)
    return np.moveaxis(numbers, axes, range(len(axes))).reshape(-1, atom.size, order="F").T


def weighted_entries(geo_mean: Expression) -> tuple[np.ndarray, np.ndarray]:
    """The groups of the entries that have a weight, and floats in exactly the ratios of those weights."""
    groups = groups_of(geo_mean)
    weights = list(geo_mean.w)
    if all(isinstance(weight, Fraction) for weight in weights):  # CVXPY has rounded them to small fractions.
        common = math.lcm(*(weight.denominator for weight in weights))
        weights = [weight * common for weight in weights]
    floats = np.array(weights, dtype=float)
    if len(floats) < groups.shape[1]:  # It has dropped those that were given as 0.
        groups = groups[:, np.ravel(geo_mean.get_data()[0]) > 0]
    return groups[:, floats > 0], floats[floats > 0]


def rearrangement(atom: Expression) -> Matrix:
    """From all arguments joined to the result. The atom is evaluated on the entries' numbers, counted from 1."""
    starts = np.cumsum([1, *(arg.size for arg in atom.args)])
    numbers = [start + entries_of(arg).astype(float) for start, arg in zip(starts, atom.args, strict=False)]
    sources = np.ravel(dense(atom.numeric(numbers)), order="F").astype(int)
    return selection(np.maximum(sources - 1, 0), starts[-1] - 1, sources > 0)


def side_by_side(args: Sequence[Expression], shape: tuple[int, ...]) -> np.ndarray:
    """For an atom of this shape that works entry by entry: the entries of the args joined that each entry reads."""
    starts = np.cumsum([0, *(arg.size for arg in args)])
    return np.column_stack([start + entries_of(arg, shape) for start, arg in zip(starts, args, strict=False)])


def sum_of(args: Sequence[Expression], shape: tuple[int, ...]) -> Matrix:
    """From the args joined to their sum."""
    return group_sums(side_by_side(args, shape), sum(arg.size for arg in args))


def product(atom: Expression, side: int, factor: Matrix) -> Matrix:
    """From the argument on this side to the result, where the other argument has the value ``factor``."""
    operand = atom.args[side]
    kinds = kinds_of(atom)
    is_product = "MulExpression" in kinds
    if "multiply" in kinds or (is_product and min(arg.ndim for arg in atom.args) == 0):
        factors = np.broadcast_to(dense(factor), atom.shape).ravel(order="F")
        return selection(entries_of(operand, atom.shape), operand.size, factors)
    if not is_product or max(arg.ndim for arg in atom.args) > 2:
        return gradient(atom, side, factor)
    if side == 1:  # vec(A·X) = (I ⊗ A)·vec(X)
        matrix = scipy.sparse.csr_array(factor.reshape(-1, operand.shape[0]))
        copies = operand.size // operand.shape[0]
        return matrix if copies == 1 else scipy.sparse.kron(scipy.sparse.eye_array(copies), matrix, format="csr")
    # vec(X·B) = (Bᵀ ⊗ I)·vec(X)
    matrix = scipy.sparse.csr_array(factor.reshape(operand.shape[-1], -1).T)
    copies = operand.size // operand.shape[-1]
    return matrix if copies == 1 else scipy.sparse.kron(matrix, scipy.sparse.eye_array(copies), format="csr")


def gradient(atom: Expression, side: int = 0, factor: Matrix | None = None) -> Matrix:
    """The same for the rarer atoms, from CVXPY's own gradient, which is tested against its value."""
    operand = cp.Variable(atom.args[side].shape, value=np.zeros(atom.args[side].shape))
    alone = atom.copy([operand if j == side else cp.Constant(factor) for j in range(len(atom.args))])
    try:
        slopes = alone.grad[operand]
        matrix = scipy.sparse.csr_array(slopes if is_sparse(slopes) else np.reshape(slopes, (operand.size, -1))).T
    except (NotImplementedError, TypeError, ValueError) as error:
        raise UnknownMatrix from error
    operand.value = np.random.default_rng(0).uniform(1, 2, operand.shape)
    x = np.ravel(operand.value, order="F")
    if not (np.abs(matrix @ x - np.ravel(dense(alone.value), order="F")) <= 1e-12 * (abs(matrix) @ x)).all():
        raise UnknownMatrix
    return matrix
