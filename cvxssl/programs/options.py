"""The costs Σ weight·atom(z) of a row's options as CVXPY expressions, with an entry for each row."""

from functools import cached_property, reduce
from operator import add

import cvxpy as cp
import numpy as np
import scipy
from cvxpy.atoms.affine.add_expr import AddExpression

from cvxssl.model.atoms import Expression
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import RowCosts, combine


class ScoredRows:
    """Rows with their scores, and the constraints that define those. ``name`` goes into the names of their constants.

    Their terms have the arguments z = directions @ local + constants, where local is the scores, then the thresholds.
    """

    def __init__(
        self,
        rows: LinearGame,
        name: str,
        scores: Expression,
        thresholds: Expression | None,
        definitions: list[cp.Constraint],
    ) -> None:
        self.row_costs = rows.row_costs
        self.label = int(rows.labels[0])
        self.weight = rows.weight
        self.definitions = definitions
        self._name = name
        self._scores = scores
        self._thresholds = thresholds
        self._n_rows = rows.n_rows

    def weighted(self, costs: list[Expression]) -> list[Expression]:
        if (self.weight == 1).all():
            return costs
        weight = cp.Constant(self.weight, name=f"weight_{self._name}")
        return [cp.multiply(weight, cost) for cost in costs]

    @cached_property
    def _local(self) -> list[Expression]:
        local = [self._scores]
        if self.row_costs.n_scores > 1:
            local = [self._scores[:, s] for s in range(self.row_costs.n_scores)]
        if self._thresholds is not None:
            local += [cp.promote(self._thresholds[j], (self._n_rows,)) for j in range(self.row_costs.n_thresholds)]
        return local

    def one_by_one(self, is_used: np.ndarray) -> list[Expression]:
        """A vector for each term that is used, or for all if the atom couples them; None for the others."""
        row_costs = self.row_costs
        z: list[Expression] = [None] * row_costs.n_terms
        for t in np.flatnonzero(is_used | row_costs.couples_terms):
            z[t] = combine(row_costs.directions[t], self._local)
            if row_costs.constants[t]:
                z[t] = z[t] + int(row_costs.constants[t])
        return z

    def stacked(self, terms: np.ndarray) -> Expression:
        """A matrix with a row for each of these terms."""
        row_costs = self.row_costs
        local = cp.reshape(self._scores, (self._n_rows, row_costs.n_scores), order="C").T
        if self._thresholds is not None:
            thresholds = cp.reshape(self._thresholds, (row_costs.n_thresholds, 1), order="C")
            local = cp.vstack([local, thresholds[:, np.zeros(self._n_rows, dtype=int)]])
        z = times(row_costs.directions[terms], "directions", local)
        if row_costs.constants[terms].any():
            z += np.outer(row_costs.constants[terms], np.ones(self._n_rows))
        return z


def times(table: np.ndarray, name: str, per_row: Expression) -> Expression:
    """The table is stated as sparse, since for a dense one CVXPY's memory grows with the square of the rows."""
    return cp.Constant(scipy.sparse.csc_array(table), name=name) @ per_row


def total(parts: list[Expression]) -> Expression:
    if not parts:
        return cp.Constant(0.0)
    return reduce(add, parts)


def stacked_costs(row_costs: RowCosts, labeled: list[ScoredRows]) -> list[Expression]:
    """The summands of what labeled rows cost, for labels with one option each.

    Each atom is applied once, to all of its arguments. Term by term, K labels would have K² atoms.
    """
    all_terms = np.arange(row_costs.n_terms)
    summands = []
    for atom, group in row_costs.groups:
        z = []
        factors = []
        weights = []
        for rows in labeled:
            mix = row_costs.mix[rows.label]
            terms = all_terms[group][mix[group] > 0]
            if len(terms):
                z.append(cp.vec(rows.stacked(terms), order="C"))
                factors.append(np.repeat(mix[terms], len(rows.weight)))
                weights.append(np.tile(rows.weight, len(terms)))
        if z:  # The product of a factor and a weight would be rounded.
            values = cp.multiply(cp.Constant(np.concatenate(factors), name="mix"), atom.expression(cp.hstack(z)))
            summands += _weighted_sums(weights, [values])
    if row_costs.couples_terms:
        common = row_costs.common_expressions([cp.hstack([rows.stacked(all_terms) for rows in labeled])])
        summands += _weighted_sums([rows.weight for rows in labeled], common)
    return summands


def _weighted_sums(weights: list[np.ndarray], vectors: list[Expression]) -> list[Expression]:
    return [cp.Constant(np.concatenate(weights), name="weight_labeled") @ vector for vector in vectors]


def whole_costs(rows: ScoredRows, options: np.ndarray) -> list[Expression]:
    row_costs = rows.row_costs
    mix = row_costs.mix[options]
    is_used = mix.any(0)
    is_used[0] = True  # An option without terms costs 0 times that one.
    z = rows.one_by_one(is_used)
    values = _values(row_costs, z, is_used)
    common = row_costs.common_expressions(z)
    return [total([_combined(weights, values), *common]) for weights in mix]


def split_costs(rows: ScoredRows, options: np.ndarray) -> tuple[list[Expression], list[Expression]]:
    """The summands that all of these options have, and what each costs besides."""
    row_costs = rows.row_costs
    mix = row_costs.mix[options]
    linear = np.zeros(mix.shape)
    if len(options) > 1:
        _fold_mirror_images(row_costs, mix, linear)
    z = rows.one_by_one(mix.any(0))
    coefficients = np.hstack([mix, linear])
    summands = _values(row_costs, z, mix.any(0)) + z

    shared_convex = mix.min(0)  # What is left of a convex term must not be negative.
    shared_linear = np.quantile(linear, 0.5, axis=0, method="lower")  # Most options are then left with none.
    shared = np.append(shared_convex, shared_linear)
    common = []
    if shared.any():
        common.append(_combined(shared, summands))
    rests = coefficients - shared
    own = [_combined(rest, summands) if rest.any() else cp.Constant(0.0) for rest in rests]
    return common + row_costs.common_expressions(z), own


def _combined(coefficients: np.ndarray, summands: list[Expression]) -> Expression:
    """Σ coefficient·summand, added at once. Each ``+`` of CVXPY's would copy the sum so far."""
    used = np.flatnonzero(coefficients)
    if len(used) <= 1:
        return combine(coefficients, summands)
    return AddExpression([combine([coefficients[t]], [summands[t]]) for t in used])


def _values(row_costs: RowCosts, z: list[Expression], is_used: np.ndarray) -> list[Expression]:
    """atom(z) for each term that is used, and None for the others."""
    values: list[Expression] = [None] * len(z)
    for t in np.flatnonzero(is_used):
        values[t] = row_costs.atoms[t].expression(z[t])
    return values


def _fold_mirror_images(row_costs: RowCosts, mix: np.ndarray, linear: np.ndarray) -> None:
    """Where φ(−z) = φ(z) + k·z, move a term's weights in ``mix`` to its mirror image, and k·z to ``linear``.

    Then the quadratic loss gives a QP, and the logistic loss has one cone for each row, outside the max, which solvers
    find much easier.
    """
    arguments = np.column_stack([row_costs.directions, row_costs.constants])
    for t, atom in enumerate(row_costs.atoms):
        for earlier in np.flatnonzero((arguments[:t] == -arguments[t]).all(1)):
            if atom.mirror_slope is not None and row_costs.atoms[earlier] is atom:
                mix[:, earlier] += mix[:, t]
                linear[:, earlier] += float(atom.mirror_slope) * mix[:, t]
                mix[:, t] = 0
