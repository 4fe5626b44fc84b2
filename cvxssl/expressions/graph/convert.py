"""From CVXPY's expressions to a graph that has exactly their values. Nothing is rounded, not even among constants."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.arithmetic.summands import Form
from cvxssl.errors import InputError
from cvxssl.expressions.graph import linear_maps
from cvxssl.expressions.graph.constants import NotRepresentable, as_floats, exact_value
from cvxssl.expressions.graph.linear_maps import REARRANGING, kinds_of
from cvxssl.expressions.graph.nodes import NodeWriter
from cvxssl.expressions.graph.rules import RULES, NoRule, RoundedConstant
from cvxssl.expressions.graph.structure import affine_form
from cvxssl.model.atoms import Expression
from cvxssl.model.domains import parts_with_heights
from cvxssl.utils.matrices import Matrix, dense, is_sparse

_LEVELS_AT_ONCE = 64


class Builder(NodeWriter):
    """Adds nodes for expressions in variables whose entries lie at these ``places`` of node 0.

    ``domains`` collects a node ≤ 0 for each atom and variable that has a domain, as they are met. ``definite``
    collects the matrices of the atoms that are finite only where that matrix is positive definite.
    ``check`` is called before each expression, and may raise.
    """

    def __init__(
        self, variables: Sequence[Expression], places: Sequence[np.ndarray], check: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(1 + max((int(part.max()) for part in places), default=0))
        self._check = check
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
            self._check()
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
        if not self.graph.attributes_from(0)[number].linear.all():
            raise RoundedConstant(matrix)
        return [affine_form(self.graph, number, entry) for entry in range(matrix.size)]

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
        exact = exact_value(self._scratch.graph, self._scratch.by_rule(constant))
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
        return Builder([], [], self._check)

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
