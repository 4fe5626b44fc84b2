"""For each of CVXPY's atoms, the rule that gives its nodes. ``RULES`` at the end lists them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import cvxpy as cp
import numpy as np
import scipy

from cvxssl.arithmetic.rational import Exact, ExactSparse, reciprocals
from cvxssl.errors import InputError
from cvxssl.expressions.graph import linear_maps
from cvxssl.expressions.graph.constants import as_floats
from cvxssl.expressions.graph.linear_maps import REARRANGING, entries_of, groups_of, side_by_side
from cvxssl.expressions.graph.nodes import group_sums, selection
from cvxssl.model.atoms import Expression
from cvxssl.model.domains import own_domain
from cvxssl.utils.matrices import Matrix, dense

if TYPE_CHECKING:
    from cvxssl.expressions.graph.convert import Builder


class NoRule(InputError):
    def __init__(self, what: str, remedy: str = "Write the model with other atoms") -> None:
        super().__init__(
            f"There is no rule to prove anything about {what}. {remedy}, or get an answer that is not proved from a "
            "Problem's or a Game's solve(prove=False)."
        )


class RoundedConstant(NoRule):
    def __init__(self, constant: Expression) -> None:
        super().__init__(f"the constant {str(constant)[:60]} in this place, as floats round it", "Pass its .value")


def _with_offset(builder: Builder, args: Sequence[Expression], matrix: Matrix) -> int:
    """matrix·(the args joined). Constants go into the offset, where floats hold that exactly."""
    values = [None if builder.varies(arg) else builder.floats(arg) for arg in args]
    is_folded = np.repeat([value is not None for value in values], [arg.size for arg in args])
    if is_folded.any():
        offset = _exact_offset(matrix[:, is_folded], np.concatenate([value for value in values if value is not None]))
        if offset is not None:
            nodes = [builder.node(arg) for arg, value in zip(args, values, strict=True) if value is None]
            return builder.linear(nodes, matrix[:, ~is_folded], offset)
    return builder.linear([builder.node(arg) for arg in args], matrix)


def _exact_offset(ones: Matrix, values: np.ndarray) -> np.ndarray | None:
    """ones·values for a matrix of zeros and ones, if floats hold it."""
    if np.diff(ones.indptr).max(initial=0) <= 1:
        return ones @ values
    return as_floats(ExactSparse(ones) @ values)


def _rearranged(builder: Builder, atom: Expression) -> int:
    return _with_offset(builder, atom.args, linear_maps.rearrangement(atom))


def _sum(builder: Builder, atom: Expression) -> int:
    """CVXPY flattens 1 + (X·w + b) into one sum. The constants come last here, so that X·w + b stays a node."""
    varying = [arg for arg in atom.args if builder.varies(arg)]
    constants = [arg for arg in atom.args if not builder.varies(arg)]
    args = atom.args
    if constants and len(varying) > 1:
        args = [sum(varying[1:], varying[0]), *constants]
    return _with_offset(builder, args, linear_maps.sum_of(args, atom.shape))


def _product(builder: Builder, atom: Expression) -> int:
    """A constant times an expression: entry by entry, as matrices, by Kronecker's product or by convolution."""
    side = 0 if builder.varies(atom.args[0]) else 1
    constant = atom.args[1 - side]
    if builder.varies(constant):
        raise NoRule(f"the atom {type(atom).__name__}")
    factor = builder.value(constant)
    if factor is None:
        raise RoundedConstant(constant)
    if not isinstance(factor, Exact):
        return builder.linear([builder.node(atom.args[side])], linear_maps.product(atom, side, factor))
    # With the entries' numbers for the factor, the matrix shows which entry multiplies which.
    pattern = scipy.sparse.csr_array(linear_maps.product(atom, side, 1.0 + entries_of(constant)))
    operands = builder.picked([builder.node(atom.args[side])], pattern.indices)
    terms = builder.times_rationals(operands, factor[pattern.data.astype(int) - 1])
    sums = scipy.sparse.csr_array((np.ones(pattern.nnz), np.arange(pattern.nnz), pattern.indptr))
    return builder.linear([terms], sums)


def _divided_by(builder: Builder, above: int, below: Expression, shape: tuple[int, ...]) -> int:
    divisors = builder.value(below)
    entries = entries_of(below, shape)
    if divisors is None:
        raise RoundedConstant(below)
    if not isinstance(divisors, Exact):
        return builder.divided(above, np.ravel(dense(divisors), order="F")[entries])
    if not divisors.sign().all():
        raise InputError("An expression divides by zero.")
    return builder.times_rationals(above, reciprocals(divisors)[entries])


def _quotient(builder: Builder, atom: Expression) -> int:
    above, below = atom.args
    if builder.varies(below):
        raise NoRule("a quotient with variables in its divisor")
    return _divided_by(builder, builder.picked([builder.node(above)], entries_of(above, atom.shape)), below, atom.shape)


def _by_gradient(builder: Builder, atom: Expression) -> int:
    return builder.linear([builder.node(atom.args[0])], linear_maps.gradient(atom))


def _power(builder: Builder, atom: Expression) -> int:
    base = atom.args[0]
    p = float(atom.p.value)
    if p in (0, 1):
        return builder.node(base if p else cp.Constant(np.ones(atom.shape)))
    if p < 1:
        return builder.atom("power", builder.inside(base), p)
    if base.is_nonneg() or not own_domain(atom):
        return builder.atom("abs_power", builder.node(base), p)
    builder.inside(base)
    return builder.atom("abs_power", builder.node(cp.pos(base)), p)


def _extreme(sign: int, builder: Builder, args: Sequence[Expression], groups: np.ndarray) -> int:
    """The largest of each group, or with the sign −1 the least."""
    top = builder.atom("max", builder.picked([builder.node(arg) for arg in args], groups, sign), None, groups.shape[1])
    return top if sign > 0 else builder.negated(top)


def _pnorm(builder: Builder, atom: Expression) -> int:
    if atom.p <= 1:
        raise NoRule(f"pnorm with p = {atom.p}")
    return builder.reduced("norm", [builder.node(atom.args[0])], groups_of(atom), float(atom.p))


def _weighted_largest(builder: Builder, arg: int, groups: np.ndarray, weights: np.ndarray) -> int:
    """Σ_r weights_r·(the r-th largest entry) of each group, for weights that never rise.

    That is Σ_k (weights_k − weights_k+1)·(the sum of the k largest), where the weight after the last is 0.
    """
    n_groups, width = groups.shape
    steps = Exact.of(weights) - np.append(weights[1:], 0)
    counts = np.flatnonzero(steps.sign()[:-1]) + 1
    terms = [builder.times_rationals(builder.summed(arg, groups), steps[np.full(n_groups, width - 1)])]
    if len(counts):
        sums = builder.reduced("sum_largest", [arg], np.tile(groups, (len(counts), 1)), np.repeat(counts, n_groups))
        terms.append(builder.times_rationals(sums, steps[np.repeat(counts - 1, n_groups)]))
    by_group = np.arange(builder.size(*terms)).reshape(-1, n_groups).T
    return builder.linear(terms, group_sums(by_group, by_group.size))


def _sum_largest(builder: Builder, atom: Expression) -> int:
    """For a k that is not whole, the next entry counts in part. CVXPY's cvar is this atom."""
    groups = groups_of(atom)
    weights = np.clip(float(atom.k) - np.arange(groups.shape[1]), 0, 1)
    return _weighted_largest(builder, builder.node(atom.args[0]), groups, weights)


def _dotsort(builder: Builder, atom: Expression) -> int:
    entries, given = atom.args
    weights = np.sort(np.pad(builder.parameter(given), (0, entries.size - given.size)))[::-1]
    return _weighted_largest(builder, builder.node(entries), np.arange(entries.size)[None], weights)


def _rel_entr(builder: Builder, atom: Expression) -> int:
    """Where x is the constant 0, so is the value. Those entries get no atom, whose slope would be infinite."""
    x, _ = atom.args
    args = [builder.inside(arg) for arg in atom.args]
    constants = None if builder.varies(x) else builder.floats(x)
    kept = np.arange(atom.size) if constants is None else np.flatnonzero(constants[entries_of(x, atom.shape)])
    values = builder.reduced("rel_entr", args, side_by_side(atom.args, atom.shape)[kept])
    return builder.linear([values], selection(kept, atom.size).T)


def _kl_div(builder: Builder, atom: Expression) -> int:
    """x·ln(x / y) − x + y."""
    x, y = atom.args
    terms = [_rel_entr(builder, atom), builder.negated(builder.node(x)), builder.node(y)]
    return builder.linear(terms, linear_maps.sum_of([atom, x, y], atom.shape))


def _geo_mean(builder: Builder, atom: Expression) -> int:
    """An entry of weight 0 is left out, and has no domain."""
    entries, weights = linear_maps.weighted_entries(atom)
    kept = builder.picked([builder.node(atom.args[0])], entries)
    if not atom.args[0].is_nonneg():
        builder.domains.append(builder.negated(kept))
    return builder.atom("geo_mean", kept, weights, entries.shape[1])


def _quad_over_lin(builder: Builder, atom: Expression) -> int:
    above, below = atom.args
    groups = groups_of(atom)
    if builder.varies(below):
        groups = np.column_stack([groups, np.full(len(groups), above.size)])
        return builder.reduced("quad_over_lin", [builder.node(above), builder.inside(below)], groups)
    squares = builder.summed(builder.atom("abs_power", builder.node(above), 2.0), groups)
    return _divided_by(builder, squares, below, (atom.size, *below.shape))


def _quad_form(builder: Builder, atom: Expression) -> int:
    vector, matrix = atom.args
    if builder.varies(matrix):
        raise NoRule("quad_form with variables in its matrix")
    sign = 1 if atom.is_atom_convex() else -1
    entries = sign * builder.parameter(matrix).reshape(matrix.shape, order="F")
    form = builder.atom("quad_form", builder.node(vector), entries, vector.size)
    return form if sign > 0 else builder.negated(form)


def _matrix(builder: Builder, matrix: Expression) -> int:
    if not matrix.is_affine():
        raise NoRule("log_det or matrix_frac of a matrix that is not affine")
    builder.definite.append(matrix)
    return builder.node(matrix)


def _matrix_frac(builder: Builder, atom: Expression) -> int:
    """The sum of xᵀP⁻¹x over the columns x. CVXPY evaluates it with P, and solves it with P's symmetric part."""
    vectors, matrix = atom.args
    args = [builder.node(vectors), _matrix(builder, matrix)]
    if builder.forms(matrix) != builder.forms(matrix.T):
        raise NoRule("matrix_frac of a matrix that is not exactly symmetric, as a Variable with symmetric=True is")
    columns = np.arange(vectors.size).reshape(-1, matrix.shape[0])
    groups = np.hstack([columns, np.tile(vectors.size + np.arange(matrix.size), (len(columns), 1))])
    return builder.summed(builder.reduced("matrix_frac", args, groups), np.arange(len(columns))[None])


def _sizes(builder: Builder, atom: Expression) -> int:
    return builder.atom("abs_power", builder.node(atom.args[0]), 1.0)


#: By the name of CVXPY's class. pos, neg, square, sqrt, inv_pos, norm, tv and sum_squares are made of these.
RULES: dict[str, Callable[[Builder, Expression], int]] = {
    **dict.fromkeys(REARRANGING, _rearranged),
    **dict.fromkeys(["MulExpression", "kron", "conv", "convolve"], _product),
    **dict.fromkeys(["cumsum", "Trace"], _by_gradient),
    "Sum": lambda builder, atom: builder.summed(builder.node(atom.args[0]), groups_of(atom)),
    "AddExpression": _sum,
    "DivExpression": _quotient,
    "NegExpression": lambda builder, atom: builder.negated(builder.node(atom.args[0])),
    "abs": _sizes,
    "Power": _power,
    "HuberAtom": lambda builder, atom: builder.atom(
        "huber", builder.node(atom.args[0]), builder.parameter(atom.M).item()
    ),
    "exp": lambda builder, atom: builder.atom("exp", builder.node(atom.args[0])),
    "log": lambda builder, atom: builder.atom("log", builder.inside(atom.args[0])),
    "log1p": lambda builder, atom: builder.atom("log", builder.inside(1 + atom.args[0])),
    "entr": lambda builder, atom: builder.atom("entr", builder.inside(atom.args[0])),
    "logistic": lambda builder, atom: builder.atom("logistic", builder.node(atom.args[0])),
    "maximum": lambda builder, atom: _extreme(1, builder, atom.args, side_by_side(atom.args, atom.shape)),
    "minimum": lambda builder, atom: _extreme(-1, builder, atom.args, side_by_side(atom.args, atom.shape)),
    "max": lambda builder, atom: _extreme(1, builder, atom.args, groups_of(atom)),
    "min": lambda builder, atom: _extreme(-1, builder, atom.args, groups_of(atom)),
    "log_sum_exp": lambda builder, atom: builder.reduced("log_sum_exp", [builder.node(atom.args[0])], groups_of(atom)),
    "norm1": lambda builder, atom: builder.summed(_sizes(builder, atom), groups_of(atom)),
    "norm_inf": lambda builder, atom: builder.reduced("max", [_sizes(builder, atom)], groups_of(atom)),
    "Pnorm": _pnorm,
    "sum_largest": _sum_largest,
    "dotsort": _dotsort,
    "rel_entr": _rel_entr,
    "kl_div": _kl_div,
    "GeoMean": _geo_mean,
    "quad_over_lin": _quad_over_lin,
    "QuadForm": _quad_form,
    "log_det": lambda builder, atom: builder.atom("log_det", _matrix(builder, atom.args[0]), None, atom.args[0].size),
    "MatrixFrac": _matrix_frac,
}
RULES["huber"] = RULES["HuberAtom"]  # its name in CVXPY 1.9
