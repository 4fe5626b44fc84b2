"""From CVXPY's expressions to a tree. Parts without variables become the floats that CVXPY computes for them.

Entries are counted column by column, as CVXPY counts them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy

from cvxssl.arithmetic.summands import Form
from cvxssl.errors import InputError
from cvxssl.matrices import dense, is_sparse
from cvxssl.model.domains import own_domain
from cvxssl.trees.structure import affine_form
from cvxssl.trees.tree import Linear, Node, Tree

Expression = Any


class NoRule(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"There is no rule to prove anything about {what}. Write the model with other atoms, or get an answer "
            "that is not proved from a Problem's or a Game's solve(prove=False)."
        )


class Builder:
    """Adds nodes for expressions in variables whose entries lie at these ``places`` of node 0.

    ``domains`` collects a node ≤ 0 for each atom and variable that has a domain, as they are met. ``definite``
    collects the matrices of the atoms that are finite only where that matrix is positive definite.
    """

    def __init__(self, variables: Sequence[Expression], places: Sequence[np.ndarray]) -> None:
        self.tree = Tree([Node("variables", (), 1 + max(int(part.max()) for part in places))])
        self.domains: list[int] = []
        self.definite: list[Expression] = []
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._known: dict[int, tuple[Expression, int]] = {}  # the expression is kept, so that its id is not used again
        for variable, part in zip(variables, places, strict=True):
            plain = self.picked([0], part.ravel(order="F"))
            self._known[id(variable)] = variable, plain
            self.domains += [self.constraint(each)[0] for each in variable.domain if not isinstance(each, cp.PSD)]
            if variable.is_nonneg():  # The DCP rules may lean on that sign.
                self._known[id(variable)] = variable, self.atom("nonneg", plain)
            elif variable.is_nonpos():
                self._known[id(variable)] = variable, self.negated(self.atom("nonneg", self.negated(plain)))

    def node(self, expression: Expression) -> int:
        if id(expression) not in self._known:
            self._known[id(expression)] = expression, self._converted(expression)
        return self._known[id(expression)][1]

    def constraint(self, constraint: Any) -> tuple[int, bool]:
        """A node that must be ≤ 0, or = 0 if the flag is set."""
        kinds = cp.constraints
        if isinstance(constraint, kinds.SOC):
            limit, vectors = constraint.args
            return self.node(cp.norm(vectors, 2, axis=constraint.axis if vectors.ndim > 1 else None) - limit), False
        if isinstance(constraint, kinds.NonNeg):
            return self.negated(self.node(constraint.expr)), False
        if not isinstance(constraint, kinds.Inequality | kinds.NonPos | kinds.Equality | kinds.Zero):
            raise NoRule(f"a constraint of the kind {type(constraint).__name__}")
        return self.node(constraint.expr), isinstance(constraint, kinds.Equality | kinds.Zero)

    def forms(self, matrix: Expression) -> list[Form]:
        """The entries of an affine expression, as exact functions of the scalars."""
        number = self.node(matrix)
        return [affine_form(self.tree, number, entry) for entry in range(matrix.size)]

    def require_implied(self, cone: cp.PSD) -> None:
        """A semidefinite constraint has no node. It needs none where an atom that was met keeps its matrix definite."""
        is_one_matrix = cone.is_dcp() and cone.expr.ndim == 2  # A stack of smaller ones may have the same entries.
        if not (is_one_matrix and self.definite and self.forms(cone.expr) in map(self.forms, self.definite)):
            raise NoRule("a constraint of the kind PSD, unless the risk has log_det or matrix_frac of that matrix")

    def _converted(self, expression: Expression) -> int:
        if expression.is_complex():
            raise NoRule("complex numbers")
        if not expression.variables():
            return self.linear([], scipy.sparse.csr_array((expression.size, 0)), _floats(expression))
        # CVXPY renames its classes between releases, by deriving new ones from the old.
        # A user's class may do anything.
        for kind in type(expression).__mro__ if type(expression).__module__.startswith("cvxpy.") else ():
            if kind.__name__ in RULES:
                return RULES[kind.__name__](self, expression)
        raise NoRule(f"the atom {type(expression).__name__}")

    def _added(self, node: Node) -> int:
        """Equal nodes become one, so that the costs share their scores however often those were written."""
        parts = [node.parameter]
        if node.atom == "linear":
            matrix = node.parameter.matrix
            parts = [matrix.indptr, matrix.indices, matrix.data, node.parameter.offset]
        key = *node[:-1], *(np.asarray(part, dtype=float).tobytes() for part in parts)
        if key not in self._numbers:
            self._numbers[key] = len(self.tree.nodes)
            self.tree.nodes.append(node)
        return self._numbers[key]

    def size(self, *numbers: int) -> int:
        return sum(self.tree.nodes[number].size for number in numbers)

    def linear(self, args: Sequence[int], matrix: Any, offset: Any = 0.0) -> int:
        parameter = Linear(matrix, np.zeros(matrix.shape[0]) + offset)
        return self._added(Node("linear", tuple(args), matrix.shape[0], 1, parameter))

    def picked(self, args: Sequence[int], entries: np.ndarray, signs: Any = 1.0, offset: Any = 0.0) -> int:
        """These entries of the args joined, each times its sign."""
        entries, size = np.array(entries).ravel(), self.size(*args)
        if len(args) == 1 and np.array_equal(entries, np.arange(size)) and np.all(signs == 1) and not np.any(offset):
            return args[0]
        parts = np.zeros(len(entries)) + signs, entries, np.arange(len(entries) + 1)
        return self.linear(args, scipy.sparse.csr_array(parts, shape=(len(entries), size)), offset)

    def negated(self, arg: int) -> int:
        return self.picked([arg], np.arange(self.size(arg)), -1.0)

    def atom(self, name: str, arg: int, parameter: Any = None, width: int = 1) -> int:
        return self._added(Node(name, (arg,), self.size(arg) // width, width, parameter))

    def reduced(self, name: str, args: Sequence[int], groups: np.ndarray, parameter: Any = None) -> int:
        """An atom of each row of ``groups``, which lists entries of the args joined."""
        return self.atom(name, self.picked(args, groups), parameter, groups.shape[1])

    def summed(self, arg: int, groups: np.ndarray) -> int:
        parts = np.ones(groups.size), groups.ravel(), np.arange(0, groups.size + 1, groups.shape[1])
        return self.linear([arg], scipy.sparse.csr_array(parts, shape=(len(groups), self.size(arg))))

    def divided(self, arg: int, divisors: np.ndarray) -> int:
        if not divisors.all():
            raise InputError("An expression divides by zero.")
        signed = self.picked([arg], np.arange(len(divisors)), np.sign(divisors))
        return signed if (np.abs(divisors) == 1).all() else self.atom("divide", signed, np.abs(divisors))

    def inside(self, expression: Expression) -> int:
        """An argument that must not be negative. CVXPY gives it a value all the same, so that is a constraint."""
        if not expression.is_nonneg():
            self.domains.append(self.negated(self.node(expression)))
        return self.node(expression)


def _floats(expression: Expression) -> np.ndarray:
    values = np.ravel(dense(expression.value), order="F").astype(float)
    if not np.isfinite(values).all():
        raise InputError(f"The constant {str(expression)[:60]} holds a NaN or an infinite value.")
    return values


def _entries(expression: Expression, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """The number of each entry, in the expression's shape or broadcast to another."""
    numbers = np.arange(expression.size).reshape(expression.shape, order="F")
    return numbers if shape is None else np.broadcast_to(numbers, shape).ravel(order="F")


def _groups(atom: Expression) -> np.ndarray:
    """For an atom with an axis: the entries of its first argument, with a row for each entry of the result."""
    numbers = _entries(atom.args[0])
    axis = getattr(atom, "axis", None)
    axes = np.arange(numbers.ndim) if axis is None else np.atleast_1d(axis)
    return np.moveaxis(numbers, axes, range(len(axes))).reshape(-1, atom.size, order="F").T


def _affine(tree: Builder, atom: Expression) -> int:
    """CVXPY itself gives the matrix. Its entries are those of the constant factor, or ones, so nothing is rounded."""
    stand_ins = [cp.Variable(arg.shape, value=np.zeros(arg.shape)) if arg.variables() else arg for arg in atom.args]
    alone, variables = (
        atom.copy(stand_ins),
        [new for new, arg in zip(stand_ins, atom.args, strict=True) if new is not arg],
    )
    if not alone.is_affine():  # CVXPY derives cumprod from its affine atoms
        raise NoRule(f"the atom {type(atom).__name__}")
    try:
        gradients, offset = alone.grad, _floats(alone)
        parts = [part if is_sparse(part := gradients[v]) else np.reshape(part, (v.size, -1)) for v in variables]
        matrix = scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts]).T
    except (NotImplementedError, TypeError, ValueError) as error:
        raise NoRule(f"the atom {type(atom).__name__} in the shape {atom.shape}") from error
    rng = np.random.default_rng(0)
    for variable in variables:
        variable.value = rng.uniform(1, 2, variable.shape)
    x = np.concatenate([_floats(variable) for variable in variables])
    if not (np.abs(matrix @ x + offset - _floats(alone)) <= 1e-12 * (abs(matrix) @ x + np.abs(offset))).all():
        raise NoRule(f"the atom {type(atom).__name__}, whose gradient and value disagree in this CVXPY")
    return tree.linear([tree.node(arg) for arg in atom.args if arg.variables()], matrix, offset)


def _sum(tree: Builder, atom: Expression) -> int:
    """CVXPY flattens 1 + (X·w + b) into one sum. The constants come last here, so that X·w + b stays a node."""
    varying, constants = ([arg for arg in atom.args if bool(arg.variables()) == flag] for flag in (True, False))
    if not constants or len(varying) == 1:
        return _affine(tree, atom)
    inner, offset = sum(varying[1:], varying[0]), sum(_floats(c)[_entries(c, atom.shape)] for c in constants)
    return tree.picked([tree.node(inner)], _entries(inner, atom.shape), offset=offset)


def _quotient(tree: Builder, atom: Expression) -> int:
    above, below = atom.args
    if below.variables():
        raise NoRule("a quotient with variables in its divisor")
    return tree.divided(
        tree.picked([tree.node(above)], _entries(above, atom.shape)), _floats(below)[_entries(below, atom.shape)]
    )


def _power(tree: Builder, atom: Expression) -> int:
    (base,), p = atom.args, float(atom.p.value)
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


def _side_by_side(atom: Expression) -> np.ndarray:
    starts = np.cumsum([0, *(arg.size for arg in atom.args)])
    return np.column_stack([start + _entries(arg, atom.shape) for start, arg in zip(starts, atom.args, strict=False)])


def _pnorm(tree: Builder, atom: Expression) -> int:
    if atom.p <= 1:
        raise NoRule(f"pnorm with p = {atom.p}")
    return tree.reduced("norm", [tree.node(atom.args[0])], _groups(atom), float(atom.p))


def _quad_over_lin(tree: Builder, atom: Expression) -> int:
    (above, below), groups = atom.args, _groups(atom)
    if below.variables():
        groups = np.column_stack([groups, np.full(len(groups), above.size)])
        return tree.reduced("quad_over_lin", [tree.node(above), tree.inside(below)], groups)
    squares = tree.summed(tree.atom("abs_power", tree.node(above), 2.0), groups)
    return tree.divided(squares, np.full(atom.size, _floats(below).item()))


def _quad_form(tree: Builder, atom: Expression) -> int:
    vector, matrix = atom.args
    if matrix.variables():
        raise NoRule("quad_form with variables in its matrix")
    sign = 1 if atom.is_atom_convex() else -1
    form = tree.atom(
        "quad_form", tree.node(vector), sign * _floats(matrix).reshape(matrix.shape, order="F"), vector.size
    )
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
    "AffAtom": _affine,
    "AddExpression": _sum,
    "DivExpression": _quotient,
    "NegExpression": lambda tree, atom: tree.negated(tree.node(atom.args[0])),
    "abs": _sizes,
    "Power": _power,
    "HuberAtom": lambda tree, atom: tree.atom("huber", tree.node(atom.args[0]), float(atom.M.value)),
    "exp": lambda tree, atom: tree.atom("exp", tree.node(atom.args[0])),
    "log": lambda tree, atom: tree.atom("log", tree.inside(atom.args[0])),
    "log1p": lambda tree, atom: tree.atom("log", tree.inside(1 + atom.args[0])),
    "entr": lambda tree, atom: tree.atom("entr", tree.inside(atom.args[0])),
    "logistic": lambda tree, atom: tree.atom("logistic", tree.node(atom.args[0])),
    "maximum": lambda tree, atom: _extreme(1, tree, atom.args, _side_by_side(atom)),
    "minimum": lambda tree, atom: _extreme(-1, tree, atom.args, _side_by_side(atom)),
    "max": lambda tree, atom: _extreme(1, tree, atom.args, _groups(atom)),
    "min": lambda tree, atom: _extreme(-1, tree, atom.args, _groups(atom)),
    "log_sum_exp": lambda tree, atom: tree.reduced("log_sum_exp", [tree.node(atom.args[0])], _groups(atom)),
    "norm1": lambda tree, atom: tree.summed(_sizes(tree, atom), _groups(atom)),
    "norm_inf": lambda tree, atom: tree.reduced("max", [_sizes(tree, atom)], _groups(atom)),
    "Pnorm": _pnorm,
    "quad_over_lin": _quad_over_lin,
    "QuadForm": _quad_form,
    "log_det": lambda tree, atom: tree.atom("log_det", _matrix(tree, atom.args[0]), None, atom.args[0].size),
    "MatrixFrac": _matrix_frac,
}
RULES |= {"power": RULES["Power"], "huber": RULES["HuberAtom"]}  # their names in earlier releases
