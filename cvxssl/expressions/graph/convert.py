"""From CVXPY's expressions to a graph that has exactly their values. Nothing is rounded, not even among constants."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy

from cvxssl.arithmetic.rational import Exact, ExactSparse
from cvxssl.arithmetic.summands import Form
from cvxssl.errors import InputError
from cvxssl.expressions.graph import linear_maps
from cvxssl.expressions.graph.constants import NotRepresentable, as_floats, exact_value, reciprocals
from cvxssl.expressions.graph.linear_maps import REARRANGING, entries_of, groups_of, kinds_of, side_by_side
from cvxssl.expressions.graph.nodes import NodeWriter
from cvxssl.expressions.graph.structure import affine_form
from cvxssl.model.atoms import Expression
from cvxssl.model.domains import own_domain, parts_with_heights
from cvxssl.utils.matrices import Matrix, dense, is_sparse

_LEVELS_AT_ONCE = 64


class NoRule(InputError):
    def __init__(self, what: str, remedy: str = "Write the model with other atoms") -> None:
        super().__init__(
            f"There is no rule to prove anything about {what}. {remedy}, or get an answer that is not proved from a "
            "Problem's or a Game's solve(prove=False)."
        )


class RoundedConstant(NoRule):
    def __init__(self, constant: Expression) -> None:
        super().__init__(f"the constant {str(constant)[:60]} in this place, as floats round it", "Pass its .value")


class Builder(NodeWriter):
    """Adds nodes for expressions in variables whose entries lie at these ``places`` of node 0.

    ``domains`` collects a node ≤ 0 for each atom and variable that has a domain, as they are met. ``definite``
    collects the matrices of the atoms that are finite only where that matrix is positive definite.
    """

    def __init__(self, variables: Sequence[Expression], places: Sequence[np.ndarray]) -> None:
        super().__init__(1 + max((int(part.max()) for part in places), default=0))
        self.domains: list[int] = []
        self.definite: list[Expression] = []
        # By an expression's id. The expression is kept too, so that its id is not used again.
        self._known: dict[int, tuple[Expression, int]] = {}
        self._varies: dict[int, tuple[Expression, bool]] = {}
        for variable, part in zip(variables, places, strict=True):
            plain = self.picked([0], part.ravel(order="F"))
            self._known[id(variable)] = variable, plain
            self.domains += [self.constraint(each)[0] for each in variable.domain if not isinstance(each, cp.PSD)]
            if variable.is_nonneg():  # The DCP rules may rest on that sign.
                self._known[id(variable)] = variable, self.atom("nonneg", plain)
            elif variable.is_nonpos():
                self._known[id(variable)] = variable, self.negated(self.atom("nonneg", self.negated(plain)))

    def node(self, expression: Expression) -> int:
        if id(expression) not in self._known:
            self._known[id(expression)] = expression, self._converted(expression)
        return self._known[id(expression)][1]

    def root(self, expression: Expression) -> int:
        """As :meth:`node`, for an expression of any depth. Its lower levels come first, to keep the recursion short."""
        for part, height in parts_with_heights(expression):
            if height and height % _LEVELS_AT_ONCE == 0:
                self.node(part)
        return self.node(expression)

    def constraint(self, constraint: Any) -> tuple[int, bool]:
        """A node that must be ≤ 0, or = 0 if the flag is set."""
        kinds = cp.constraints
        if isinstance(constraint, kinds.SOC):
            limit, vectors = constraint.args
            return self.root(cp.norm(vectors, 2, axis=constraint.axis if vectors.ndim > 1 else None) - limit), False
        if isinstance(constraint, kinds.NonNeg):
            return self.negated(self.root(constraint.expr)), False
        if not isinstance(constraint, kinds.Inequality | kinds.NonPos | kinds.Equality | kinds.Zero):
            raise NoRule(f"a constraint of the kind {type(constraint).__name__}")
        return self.root(constraint.expr), isinstance(constraint, kinds.Equality | kinds.Zero)

    def forms(self, matrix: Expression) -> list[Form]:
        """The entries of an affine expression, as exact functions of the scalars."""
        number = self.node(matrix)
        if not self.tree.facts_from(0)[number].linear.all():
            raise RoundedConstant(matrix)
        return [affine_form(self.tree, number, entry) for entry in range(matrix.size)]

    def require_implied(self, cone: cp.PSD) -> None:
        """A semidefinite constraint has no node. It needs none where an atom that was met keeps its matrix definite."""
        is_one_matrix = cone.is_dcp() and cone.expr.ndim == 2  # A stack of smaller ones may have the same entries.
        if not (is_one_matrix and self.definite and self.forms(cone.expr) in map(self.forms, self.definite)):
            raise NoRule("a constraint of the kind PSD, unless the risk has log_det or matrix_frac of that matrix")

    def inside(self, expression: Expression) -> int:
        """An argument that must not be negative. CVXPY gives it a value all the same, so that is a constraint."""
        if not self.varies(expression):
            if np.min(dense(expression.value)) < 0:
                raise RoundedConstant(expression)
        elif not expression.is_nonneg():
            self.domains.append(self.negated(self.node(expression)))
        return self.node(expression)

    def varies(self, expression: Expression) -> bool:
        """Whether it holds a variable. CVXPY's own test visits shared parts again and again."""
        if id(expression) not in self._varies:
            found = isinstance(expression, cp.Variable) or any(map(self.varies, expression.args))
            self._varies[id(expression)] = expression, found
        return self._varies[id(expression)][1]

    def value(self, constant: Expression) -> Matrix | Exact | None:
        """Its value in its own shape, if floats hold it. Else its entries as rationals, or None if they may be none."""
        if _is_copied(constant):
            return _finite_value(constant)
        exact = exact_value(self._scratch.tree, self._scratch.by_rule(constant))
        floats = None if exact is None else as_floats(exact)
        return exact if floats is None else floats.reshape(constant.shape, order="F")

    def floats(self, constant: Expression) -> np.ndarray | None:
        """Its entries, if they are floats."""
        value = self.value(constant)
        if value is None or isinstance(value, Exact):
            return None
        return np.ravel(dense(value), order="F")

    def parameter(self, constant: Expression) -> np.ndarray:
        """The entries of a constant that an atom takes as floats."""
        floats = self.floats(constant)
        if floats is None:
            raise RoundedConstant(constant)
        return floats

    @cached_property
    def _scratch(self) -> "Builder":
        """Where constants are worked out, so that their steps leave no nodes here."""
        return Builder([], [])

    def by_rule(self, atom: Expression) -> int:
        rule = next((RULES[kind] for kind in kinds_of(atom) if kind in RULES), None)
        if rule is None and not self.varies(atom):
            raise RoundedConstant(atom)
        if rule is None:
            raise NoRule(f"the atom {type(atom).__name__}")
        try:
            return rule(self, atom)
        except linear_maps.UnknownMatrix as error:
            raise NoRule(f"the atom {type(atom).__name__} in the shape {atom.shape}") from error
        except NotRepresentable as error:
            raise RoundedConstant(next(arg for arg in atom.args if not self.varies(arg))) from error

    def _converted(self, expression: Expression) -> int:
        if expression.is_complex():
            raise NoRule("complex numbers")
        value = None if self.varies(expression) else self.value(expression)
        if value is None:
            return self.by_rule(expression)
        if not isinstance(value, Exact):
            return self.constant(np.ravel(dense(value), order="F"))
        try:
            return self.times_rationals(self.constant(np.ones(len(value))), value)
        except NotRepresentable:
            return self.by_rule(expression)


def _is_copied(constant: Expression) -> bool:
    """Whether its entries are those of constants that the user gave, or their negatives."""
    if isinstance(constant, cp.Constant | cp.Parameter):
        return True
    copies = not {*REARRANGING, "NegExpression"}.isdisjoint(kinds_of(constant))
    return copies and all(map(_is_copied, constant.args))


def _finite_value(constant: Expression) -> Matrix:
    value = constant.value
    value = value.astype(float) if is_sparse(value) else np.reshape(np.asarray(value, dtype=float), constant.shape)
    if not np.isfinite(value.data if is_sparse(value) else value).all():
        raise InputError(f"The constant {str(constant)[:60]} holds a NaN or an infinite value.")
    return value


def _with_offset(tree: Builder, args: Sequence[Expression], matrix: Matrix) -> int:
    """matrix·(the args joined). Constants go into the offset, where floats hold that exactly."""
    values = [None if tree.varies(arg) else tree.floats(arg) for arg in args]
    is_folded = np.repeat([value is not None for value in values], [arg.size for arg in args])
    if is_folded.any():
        offset = _exact_offset(matrix[:, is_folded], np.concatenate([value for value in values if value is not None]))
        if offset is not None:
            nodes = [tree.node(arg) for arg, value in zip(args, values, strict=True) if value is None]
            return tree.linear(nodes, matrix[:, ~is_folded], offset)
    return tree.linear([tree.node(arg) for arg in args], matrix)


def _exact_offset(ones: Matrix, values: np.ndarray) -> np.ndarray | None:
    """ones·values for a matrix of zeros and ones, if floats hold it."""
    if np.diff(ones.indptr).max(initial=0) <= 1:
        return ones @ values
    return as_floats(ExactSparse(ones) @ values)


def _rearranged(tree: Builder, atom: Expression) -> int:
    return _with_offset(tree, atom.args, linear_maps.rearrangement(atom))


def _sum(tree: Builder, atom: Expression) -> int:
    """CVXPY flattens 1 + (X·w + b) into one sum. The constants come last here, so that X·w + b stays a node."""
    varying = [arg for arg in atom.args if tree.varies(arg)]
    constants = [arg for arg in atom.args if not tree.varies(arg)]
    args = atom.args
    if constants and len(varying) > 1:
        args = [sum(varying[1:], varying[0]), *constants]
    return _with_offset(tree, args, linear_maps.sum_of(args, atom.shape))


def _product(tree: Builder, atom: Expression) -> int:
    """A constant times an expression: entry by entry, as matrices, by Kronecker's product or by convolution."""
    side = 0 if tree.varies(atom.args[0]) else 1
    constant = atom.args[1 - side]
    if tree.varies(constant):
        raise NoRule(f"the atom {type(atom).__name__}")
    factor = tree.value(constant)
    if factor is None:
        raise RoundedConstant(constant)
    if not isinstance(factor, Exact):
        return tree.linear([tree.node(atom.args[side])], linear_maps.product(atom, side, factor))
    # With the entries' numbers for the factor, the matrix shows which entry multiplies which.
    pattern = scipy.sparse.csr_array(linear_maps.product(atom, side, 1.0 + entries_of(constant)))
    operands = tree.picked([tree.node(atom.args[side])], pattern.indices)
    terms = tree.times_rationals(operands, factor[pattern.data.astype(int) - 1])
    sums = scipy.sparse.csr_array((np.ones(pattern.nnz), np.arange(pattern.nnz), pattern.indptr))
    return tree.linear([terms], sums)


def _divided_by(tree: Builder, above: int, below: Expression, shape: tuple[int, ...]) -> int:
    divisors = tree.value(below)
    entries = entries_of(below, shape)
    if divisors is None:
        raise RoundedConstant(below)
    if not isinstance(divisors, Exact):
        return tree.divided(above, np.ravel(dense(divisors), order="F")[entries])
    if not divisors.sign().all():
        raise InputError("An expression divides by zero.")
    return tree.times_rationals(above, reciprocals(divisors)[entries])


def _quotient(tree: Builder, atom: Expression) -> int:
    above, below = atom.args
    if tree.varies(below):
        raise NoRule("a quotient with variables in its divisor")
    return _divided_by(tree, tree.picked([tree.node(above)], entries_of(above, atom.shape)), below, atom.shape)


def _by_gradient(tree: Builder, atom: Expression) -> int:
    return tree.linear([tree.node(atom.args[0])], linear_maps.gradient(atom))


def _power(tree: Builder, atom: Expression) -> int:
    base = atom.args[0]
    p = float(atom.p.value)
    if p in (0, 1):
        return tree.node(base if p else cp.Constant(np.ones(atom.shape)))
    if p < 1:
        return tree.atom("power", tree.inside(base), p)
    if base.is_nonneg() or not own_domain(atom):
        return tree.atom("abs_power", tree.node(base), p)
    tree.inside(base)
    return tree.atom("abs_power", tree.node(cp.pos(base)), p)


def _extreme(sign: int, tree: Builder, args: Sequence[Expression], groups: np.ndarray) -> int:
    """The largest of each group, or with the sign −1 the least."""
    top = tree.atom("max", tree.picked([tree.node(arg) for arg in args], groups, sign), None, groups.shape[1])
    return top if sign > 0 else tree.negated(top)


def _pnorm(tree: Builder, atom: Expression) -> int:
    if atom.p <= 1:
        raise NoRule(f"pnorm with p = {atom.p}")
    return tree.reduced("norm", [tree.node(atom.args[0])], groups_of(atom), float(atom.p))


def _quad_over_lin(tree: Builder, atom: Expression) -> int:
    above, below = atom.args
    groups = groups_of(atom)
    if tree.varies(below):
        groups = np.column_stack([groups, np.full(len(groups), above.size)])
        return tree.reduced("quad_over_lin", [tree.node(above), tree.inside(below)], groups)
    squares = tree.summed(tree.atom("abs_power", tree.node(above), 2.0), groups)
    return _divided_by(tree, squares, below, (atom.size, *below.shape))


def _quad_form(tree: Builder, atom: Expression) -> int:
    vector, matrix = atom.args
    if tree.varies(matrix):
        raise NoRule("quad_form with variables in its matrix")
    sign = 1 if atom.is_atom_convex() else -1
    entries = sign * tree.parameter(matrix).reshape(matrix.shape, order="F")
    form = tree.atom("quad_form", tree.node(vector), entries, vector.size)
    return form if sign > 0 else tree.negated(form)


def _matrix(tree: Builder, matrix: Expression) -> int:
    if not matrix.is_affine():
        raise NoRule("log_det or matrix_frac of a matrix that is not affine")
    tree.definite.append(matrix)
    return tree.node(matrix)


def _matrix_frac(tree: Builder, atom: Expression) -> int:
    """The sum of xᵀP⁻¹x over the columns x. CVXPY evaluates it with P, and solves it with P's symmetric part."""
    vectors, matrix = atom.args
    args = [tree.node(vectors), _matrix(tree, matrix)]
    if tree.forms(matrix) != tree.forms(matrix.T):
        raise NoRule("matrix_frac of a matrix that is not exactly symmetric, as a Variable with symmetric=True is")
    columns = np.arange(vectors.size).reshape(-1, matrix.shape[0])
    groups = np.hstack([columns, np.tile(vectors.size + np.arange(matrix.size), (len(columns), 1))])
    return tree.summed(tree.reduced("matrix_frac", args, groups), np.arange(len(columns))[None])


def _sizes(tree: Builder, atom: Expression) -> int:
    return tree.atom("abs_power", tree.node(atom.args[0]), 1.0)


#: By the name of CVXPY's class. pos, neg, square, sqrt, inv_pos, norm, tv and sum_squares are made of these.
RULES: dict[str, Callable[[Builder, Expression], int]] = {
    **dict.fromkeys(REARRANGING, _rearranged),
    **dict.fromkeys(["MulExpression", "kron", "conv", "convolve"], _product),
    **dict.fromkeys(["cumsum", "Trace"], _by_gradient),
    "Sum": lambda tree, atom: tree.summed(tree.node(atom.args[0]), groups_of(atom)),
    "AddExpression": _sum,
    "DivExpression": _quotient,
    "NegExpression": lambda tree, atom: tree.negated(tree.node(atom.args[0])),
    "abs": _sizes,
    "Power": _power,
    "HuberAtom": lambda tree, atom: tree.atom("huber", tree.node(atom.args[0]), tree.parameter(atom.M).item()),
    "exp": lambda tree, atom: tree.atom("exp", tree.node(atom.args[0])),
    "log": lambda tree, atom: tree.atom("log", tree.inside(atom.args[0])),
    "log1p": lambda tree, atom: tree.atom("log", tree.inside(1 + atom.args[0])),
    "entr": lambda tree, atom: tree.atom("entr", tree.inside(atom.args[0])),
    "logistic": lambda tree, atom: tree.atom("logistic", tree.node(atom.args[0])),
    "maximum": lambda tree, atom: _extreme(1, tree, atom.args, side_by_side(atom.args, atom.shape)),
    "minimum": lambda tree, atom: _extreme(-1, tree, atom.args, side_by_side(atom.args, atom.shape)),
    "max": lambda tree, atom: _extreme(1, tree, atom.args, groups_of(atom)),
    "min": lambda tree, atom: _extreme(-1, tree, atom.args, groups_of(atom)),
    "log_sum_exp": lambda tree, atom: tree.reduced("log_sum_exp", [tree.node(atom.args[0])], groups_of(atom)),
    "norm1": lambda tree, atom: tree.summed(_sizes(tree, atom), groups_of(atom)),
    "norm_inf": lambda tree, atom: tree.reduced("max", [_sizes(tree, atom)], groups_of(atom)),
    "Pnorm": _pnorm,
    "quad_over_lin": _quad_over_lin,
    "QuadForm": _quad_form,
    "log_det": lambda tree, atom: tree.atom("log_det", _matrix(tree, atom.args[0]), None, atom.args[0].size),
    "MatrixFrac": _matrix_frac,
}
RULES["huber"] = RULES["HuberAtom"]  # its name in CVXPY 1.9
