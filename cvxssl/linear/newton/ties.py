"""The curvature of the smoothed maxes.

A row is *tied* if several of its options have a responsibility. With g_o the gradient of the option o by the row's
local coordinates and by ν, and ḡ their mean with the weights 1/μ_o, its smoothed max has the Hessian

    Σ_o (g_o − ḡ)·(g_o − ḡ)ᵀ / μ_o.

What all options have in common drops out, so g_o leaves it out, and is sparse where the options are much alike.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.linear.newton.smoothing import SmoothedPoint
from cvxssl.utils.matrices import Matrix, is_sparse


class TieVectors(NamedTuple):
    """The Hessian above as Σ e·eᵀ. A row with m tied options has m − 1 vectors e.

    Attributes
    ----------
    rows : the row of each e
    local : (R, ties), its part over that row's local coordinates
    knowledge : (ties, inequalities), its part over ν
    """

    rows: np.ndarray
    local: np.ndarray
    knowledge: Matrix


class Ties:
    """The tied rows at a point. An *entry* is one option of one of them; the entries of a row form a *group*."""

    def __init__(self, point: SmoothedPoint, row_mu: np.ndarray) -> None:
        self._point = point
        self._program = point.program
        self._row_mu = row_mu
        support = point.rows.q > 0
        self._has_two_options = len(support) == 2
        if self._has_two_options:
            self._tied = np.flatnonzero(support[0] & support[1])
            self.count = len(self._tied)
            return
        self._tied = np.flatnonzero(support.sum(0) > 1)
        self._groups, self._options = np.nonzero(support[:, self._tied].T)
        self._rows = self._tied[self._groups]
        self._weights = 1 / np.broadcast_to(row_mu, support.shape)[self._options, self._rows]
        self._shares = self._weights / np.bincount(self._groups, self._weights)[self._groups]
        self.count = len(self._groups) - len(self._tied)

    @cached_property
    def _by_local(self) -> Matrix:
        """g of each entry, (entries, R)."""
        row_costs = self._program.row_costs
        by_term = row_costs.distinct_mix[self._options]
        rows = np.repeat(self._rows, np.diff(by_term.indptr))
        by_term.data *= self._point.rows.slopes[by_term.indices, rows] * self._program.weight[rows]
        return by_term @ row_costs.sparse_directions

    @cached_property
    def _by_all_local(self) -> Matrix:
        """The same by the flattened local coordinates (R, n) of all rows."""
        g = self._by_local
        n_rows = self._program.n_rows
        places = g.indices.astype(np.int64) * n_rows + np.repeat(self._rows, np.diff(g.indptr))
        return scipy.sparse.csr_array((g.data, places, g.indptr), shape=(g.shape[0], g.shape[1] * n_rows))

    @cached_property
    def _by_multipliers(self) -> Matrix:
        return -self._program.Gt[self._options * self._program.n_rows + self._rows]

    @cached_property
    def vectors(self) -> TieVectors:
        """These take R numbers for each tie, which the other methods avoid where there are many options."""
        if self._has_two_options:
            return self._vectors_of_two()
        contrasts = _contrasts(self._groups, self._weights)
        rows = self._rows[1:][np.diff(self._groups) == 0]
        local = np.ascontiguousarray(contrasts(self._by_local.toarray()).T)
        if not len(self._program.h):
            return TieVectors(rows, local, np.zeros((len(rows), 0)))
        return TieVectors(rows, local, contrasts(self._by_multipliers))

    def _vectors_of_two(self) -> TieVectors:
        """e is the difference of the two options' gradients, over √(2μ)."""
        program = self._program
        row_costs = program.row_costs
        tied = self._tied
        slopes = self._point.rows.slopes.take(tied, axis=1) * program.weight[tied]
        scale = 1 / np.sqrt(2 * self._row_mu[0, tied])
        local = (row_costs.directions.T * (row_costs.mix[1] - row_costs.mix[0])) @ slopes * scale
        knowledge = (program.Gt[tied] - program.Gt[program.n_rows + tied]) * scale[:, None]
        return TieVectors(tied, local, knowledge)

    def hessian_row(self, r: int) -> np.ndarray:
        """Each row's second derivatives (R − r, n) by the local coordinate r and each from r on."""
        rows, local, _ = self.vectors
        used = np.flatnonzero(local[r])
        if 2 * len(used) < len(rows):
            rows = rows[used]
            local = local.take(used, 1)
        return self._per_row(rows, local[r:] * local[r])

    def _per_row(self, rows: np.ndarray, per_tie: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(rows, part, self._program.n_rows) for part in per_tie], dtype=float)

    def diagonals(self) -> tuple[np.ndarray, np.ndarray]:
        """About the Hessian's diagonal, by the local coordinates (R, n) and by ν.

        It is exact where no two options of a row differ from the others in the same coordinate.
        """
        shape = self._point.local.shape
        if self._has_two_options:
            rows, local, knowledge = self.vectors
            return self._per_row(rows, local * local), (knowledge * knowledge).sum(0)
        weights = self._weights * (1 - self._shares)
        by_local = weights @ (self._by_all_local * self._by_all_local)
        return by_local.reshape(shape), weights @ (self._by_multipliers * self._by_multipliers)

    def times(self, change: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian times a change of the local coordinates (R, n) and of ν, in those two parts."""
        if self._has_two_options:
            rows, local, knowledge = self.vectors
            along = (local * change.take(rows, 1)).sum(0) + knowledge @ multipliers
            return self._per_row(rows, local * along), along @ knowledge
        weighted = self._centred(self._by_all_local @ change.ravel() + self._by_multipliers @ multipliers)
        return (weighted @ self._by_all_local).reshape(change.shape), weighted @ self._by_multipliers

    @property
    def are_few(self) -> bool:
        """Whether :meth:`times_x` is quicker than a pass over all scores of all rows."""
        if self._has_two_options or is_sparse(self._program.X):
            return False
        return bool(self._by_local.nnz * self._program.X.shape[1] < 4 * self._point.local.size)

    @cached_property
    def _by_x(self) -> tuple[Matrix, Matrix]:
        """g of each entry by x = (w, ν), and its transpose, for a model without thresholds."""
        program = self._program
        g = self._by_local
        places = program.layout.score_places()
        width = places.shape[1]
        X = np.column_stack([program.X, np.ones(program.n_rows)])[:, :width]
        entries = g.data[:, None] * X[np.repeat(self._rows, np.diff(g.indptr))]
        parts = (entries.ravel(), places[g.indices].ravel(), g.indptr * width)
        by_weights = scipy.sparse.csr_array(parts, shape=(g.shape[0], program.layout.size))
        by_x = scipy.sparse.hstack([by_weights, scipy.sparse.csr_array(self._by_multipliers)], format="csr")
        return by_x, by_x.T

    def times_x(self, x: np.ndarray) -> np.ndarray:
        """The Hessian by x = (w, ν), times a change of x."""
        by_x, transposed = self._by_x
        return transposed @ self._centred(by_x @ x)

    def _centred(self, along: np.ndarray) -> np.ndarray:
        """From g·change of each entry, the coefficients of the g in the Hessian's product."""
        weighted = self._weights * (along - self._group_sums(self._shares * along))
        return weighted - self._shares * self._group_sums(weighted)  # That sum is only rounding, but g may be huge.

    def _group_sums(self, per_entry: np.ndarray) -> np.ndarray:
        return np.bincount(self._groups, per_entry)[self._groups]


def _contrasts(groups: np.ndarray, weights: np.ndarray) -> Callable[[Matrix], Matrix]:
    """From rows g in ascending groups, rows e with Σ e·eᵀ = Σ weight·(g − ḡ)·(g − ḡ)ᵀ, where ḡ is the group's mean.

    The centred rows of a group are dependent. A Householder reflection makes the first one 0, and that is dropped. The
    others become √weight·(g − c), with c = (ḡ + √s·g_first) / (1 + √s) and s the first one's share of the weights.
    """
    is_first = np.diff(groups, prepend=-1) > 0
    starts = np.flatnonzero(is_first)
    others = np.flatnonzero(~is_first)
    shares = weights / np.bincount(groups, weights)[groups]
    root = np.sqrt(shares[starts])[groups]
    shares_of_c = (shares + is_first * root) / (1 + root)
    entries = np.arange(len(groups))
    group_bounds = np.append(starts, len(groups))
    averaging = scipy.sparse.csr_array((shares_of_c, entries, group_bounds), shape=(len(starts), len(groups)))
    scaling = scipy.sparse.diags_array(np.sqrt(weights[others]), format="csr")

    def contrasts(g: Matrix) -> Matrix:
        c = averaging @ g
        return scaling @ (g[others] - c[groups[others]])

    return contrasts
