"""The oracle's feasibility LP for any model: the chain rule, run backwards with variables.

The risk has the adjoint 1, cost k has q[:, k], and each tight constraint has a multiplier. An atom with the adjoint m,
its mass, hands its input

    m·slopes                                          where it is smooth,
    variables ≥ 0 on the largest entries, of sum m    for a max that ties, and so for |u| = max(u, −u) at 0,
    variables whose dual norm is at most m            for a norm at 0, which makes this a cone program.

w is optimal under q just when the adjoint of w can be 0.
"""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.nodes import group_sums, selection
from cvxssl.expressions.graph.program import INDICATOR
from cvxssl.expressions.newton.flat import FlatProgram, FlatTerm
from cvxssl.expressions.newton.refine import start_at
from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Polytope
from cvxssl.programs.membership import MembershipLP
from cvxssl.utils.matrices import Matrix


class _Adjoint(NamedTuple):
    """The expression is the adjoint of matrix·z."""

    name: str
    matrix: Matrix
    expression: Expression


def membership_lp(
    flat: FlatProgram, w: np.ndarray, units: np.ndarray, knowledge: Polytope, *, costs_alone: bool = False
) -> MembershipLP:
    """``flat`` has the risk, the costs and the constraints. With ``costs_alone``, the costs' gradients must cancel."""
    stated = flat.program.stated
    chain = _ChainRule(flat, w, units)
    if not costs_alone:
        chain.adjoints.append(_Adjoint("risk", flat.map_of(stated.risk)[0], cp.Constant(np.ones(1))))
    q = None
    if stated.n_rows:
        q = cp.Variable((stated.n_rows, len(stated.costs)), nonneg=True, name="q")
        chain.require("simplex", cp.sum(q, axis=1) == 1)
        if len(knowledge):
            G = cp.Constant(knowledge.G, name="G")
            chain.require("knowledge", G @ cp.vec(q, order="C") <= cp.Constant(knowledge.h, name="h"))
        for k, cost in enumerate(stated.costs):
            chain.adjoints.append(_Adjoint(f"cost_{k}", flat.map_of(cost)[0], q[:, k]))
    for term in reversed(flat.terms):
        if term.node.atom != INDICATOR:
            chain.through_atom(term)
        elif not costs_alone:
            chain.through_constraint(term)
    scales = cp.Constant(units / chain.start.scale, name="scales")
    chain.require("stationary", cp.multiply(scales, chain.adjoint_of(slice(0, flat.size))) == 0)
    return MembershipLP(cp.Problem(cp.Minimize(0), chain.constraints), q)


class _ChainRule:
    def __init__(self, flat: FlatProgram, w: np.ndarray, units: np.ndarray) -> None:
        self.start = start_at(flat, w, units)
        self._z = flat.entries_at(w)
        self.adjoints: list[_Adjoint] = []
        self.constraints: list[cp.Constraint] = []

    def require(self, label: str, constraint: cp.Constraint) -> None:
        self.constraints.append(constraint.set_label(label))

    def adjoint_of(self, place: slice) -> Expression:
        """Of these entries of z."""
        parts = []
        for name, matrix, expression in self.adjoints:
            transposed = matrix[:, place].T
            if not np.isfinite(transposed.data).all():
                raise InputError("There is no membership LP here, as an atom has an infinite slope at these weights.")
            if transposed.nnz:
                parts.append(cp.Constant(transposed, name=f"slopes_of_{name}") @ expression)
        if not parts:
            return cp.Constant(np.zeros(place.stop - place.start))
        return sum(parts[1:], parts[0])

    def through_constraint(self, term: FlatTerm) -> None:
        is_equality = term.node.parameter
        is_tight = is_equality | (term.input_at(self._z) >= -self.start.tolerance(term.number))[:, 0]
        if is_tight.any():
            name = f"constraint_{term.number}"
            multipliers = cp.Variable(int(is_tight.sum()), nonneg=not is_equality, name=f"multipliers_of_{name}")
            self.adjoints.append(_Adjoint(name, term.matrix[is_tight], multipliers))

    def through_atom(self, term: FlatTerm) -> None:
        node = term.node
        name = f"{node.atom}_{term.number}"
        u = term.input_at(self._z)
        mass = self.adjoint_of(term.place)
        if term.slope_set is not None:
            slopes = self._through_ties(term, name, u, mass)
        else:
            slopes = ATOMS[node.atom].expand(u, node.parameter).slopes
        if node.atom == "norm":
            slopes = slopes * ~self._through_norms_at_zero(term, name, u, mass)[:, None]
        by_group = group_sums(np.arange(u.size).reshape(u.shape), u.size) * slopes.ravel()
        self.adjoints.append(_Adjoint(name, scipy.sparse.csr_array(by_group) @ term.matrix, mass))

    def _through_ties(self, term: FlatTerm, name: str, u: np.ndarray, mass: Expression) -> np.ndarray:
        """Returns the slopes of the pieces that count in any case."""
        assert term.slope_set is not None
        pieces = term.slope_set.pieces()
        is_sure, is_tied = pieces.split(u, self.start.tolerance(term.number))
        groups, tied = np.nonzero(is_tied)
        if len(groups):
            shares = cp.Variable(len(groups), nonneg=True, name=f"ties_of_{name}")
            entries = selection(groups * u.shape[1] + pieces.entries[tied], u.size, pieces.signs[groups, tied])
            self.adjoints.append(_Adjoint(f"ties_of_{name}", entries @ term.matrix, shares))
            tying, owners = np.unique(groups, return_inverse=True)
            places = (pieces.counts - is_sure.sum(1))[tying]
            sums = cp.Constant(selection(owners, len(tying)).T, name="sums")
            self.require(f"ties of {name}", sums @ shares == cp.multiply(places, mass[tying]))
            if places.max() > 1:
                self.require(f"largest shares of {name}", shares <= mass[groups])
        return pieces.slopes(is_sure * 1.0)

    def _through_norms_at_zero(self, term: FlatTerm, name: str, u: np.ndarray, mass: Expression) -> np.ndarray:
        """Returns which groups those are."""
        is_zero = (np.abs(u) <= self.start.tolerance(term.number)).all(1)
        if is_zero.any():
            slopes = cp.Variable((int(is_zero.sum()), u.shape[1]), name=f"ties_of_{name}")
            entries = np.repeat(is_zero, u.shape[1])
            self.adjoints.append(_Adjoint(f"ties_of_{name}", term.matrix[entries], cp.vec(slopes, order="C")))
            p = term.node.parameter
            if p == 2:
                lengths = cp.norm(slopes, 2, axis=1)
            else:
                lengths = cp.hstack([cp.pnorm(row, p / (p - 1), approx=False) for row in slopes])
            self.require(f"dual norms of {name}", lengths <= mass[np.flatnonzero(is_zero)])
        return is_zero
