"""The Newton system of the smoothed program, with the data and the rows' costs kept as separate factors."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.linear.newton.factors import Inverse, definite_inverse
from cvxssl.linear.newton.smoothing import SmoothedPoint
from cvxssl.linear.newton.whitening import Grams
from cvxssl.model.game import WeightLayout
from cvxssl.utils.matrices import Matrix, blocks, by_rows, dense, is_sparse

#: Up to so many inequalities of knowledge, matrices over them are dense.
_DENSE_KNOWLEDGE = 200
#: Ties are formed in blocks of so many rows × options², to keep the temporary arrays small.
_TIE_BLOCK = 2**19


def assemble(layout: WeightLayout, grams: Grams, local_hessian: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """The Hessian by w, where ``local_hessian(r, s)`` gives each row's second derivative by local coordinates."""
    n_local = layout.row_costs.n_local
    n_scores = layout.row_costs.n_scores
    width = layout.n_features + 1
    # At first every local coordinate has coefficients and a bias.
    full = np.zeros((n_local, width, n_local, width))
    for r, s in combinations_with_replacement(range(n_local), 2):
        weight = local_hessian(r, s)
        if r >= n_scores:
            full[r, -1, s, -1] = full[s, -1, r, -1] = weight.sum()
        elif weight.any():
            full[r, :, s] = full[s, :, r] = grams(weight)
    places = np.arange(n_local * width).reshape(n_local, width)
    used = np.concatenate([places[:n_scores, :-1].ravel(), places[layout.biased.start :, -1]])
    return full.reshape(places.size, -1)[used][:, used]


class Ties(NamedTuple):
    """The curvature of the smoothed maxes, as Σ e·eᵀ. A row with m options in its support has m − 1 vectors e.

    Attributes
    ----------
    rows : the row of each e
    local : (R, ties), its part over that row's local coordinates
    knowledge : (ties, inequalities), its part over ν
    """

    rows: np.ndarray
    local: np.ndarray
    knowledge: Matrix


def _ties(point: SmoothedPoint, row_mu: np.ndarray) -> Ties:
    support = point.rows.q > 0
    if len(support) == 2:
        return _ties_of_two(point, np.flatnonzero(support[0] & support[1]), row_mu)
    tied = np.flatnonzero(support.sum(0) > 1)
    spans = list(blocks(len(tied), 1 + _TIE_BLOCK // len(support) ** 2)) or [slice(0)]
    parts = [_ties_of_many(point, tied[span], support, row_mu) for span in spans]
    stack = scipy.sparse.vstack if is_sparse(point.program.Gt) else np.vstack
    return Ties(
        np.concatenate([part.rows for part in parts]),
        np.hstack([part.local for part in parts]),
        stack([part.knowledge for part in parts]),
    )


def _ties_of_two(point: SmoothedPoint, tied: np.ndarray, row_mu: np.ndarray) -> Ties:
    """e is the difference of the two options' gradients, over √(2μ)."""
    program = point.program
    row_costs = program.row_costs
    slopes = point.rows.slopes.take(tied, axis=1) * program.weight[tied]
    scale = 1 / np.sqrt(2 * row_mu[0, tied])
    local = (row_costs.directions.T * (row_costs.mix[1] - row_costs.mix[0])) @ slopes * scale
    knowledge = (program.Gt[tied] - program.Gt[program.n_rows + tied]) * scale[:, None]
    return Ties(tied, local, knowledge)


def _ties_of_many(point: SmoothedPoint, tied: np.ndarray, support: np.ndarray, row_mu: np.ndarray) -> Ties:
    """The e are the contrasts of the options' gradients, with the weights 1/μ."""
    program = point.program
    row_costs = program.row_costs
    slopes = point.rows.slopes.take(tied, axis=1) * program.weight[tied]
    groups, options = np.nonzero(support[:, tied].T)
    rows = tied[groups]
    contrasts = _contrasts(groups, 1 / np.broadcast_to(row_mu, support.shape)[options, rows])
    by_local = (row_costs.mix[options] * slopes.T[groups]) @ row_costs.directions
    by_multipliers = -program.Gt[options * program.n_rows + rows]
    return Ties(rows[1:][np.diff(groups) == 0], contrasts(by_local).T, contrasts(by_multipliers))


def _contrasts(groups: np.ndarray, weights: np.ndarray) -> Callable[[Matrix], Matrix]:
    """From rows g in ascending groups, rows e with Σ e·eᵀ = Σ weight·(g − its group's weighted mean)².

    The centred rows of a group are dependent, so a Householder reflection makes its first one 0, and that is dropped.
    """
    is_first = np.diff(groups, prepend=-1) > 0
    places = np.arange(len(groups))
    members = scipy.sparse.csr_array((np.ones(len(groups)), (places, groups)), (len(groups), is_first.sum()))
    shares = weights / np.bincount(groups, weights)[groups]
    others = places[~is_first]
    firsts = places[is_first][groups[others]]
    reflection = np.sqrt(shares[others]) / (1 + np.sqrt(shares[firsts]))

    def contrasts(g: Matrix) -> Matrix:
        means = members @ (members.T @ (g * shares[:, None]))
        centred = by_rows((g - means) * np.sqrt(weights[:, None]))
        return centred[others] - centred[firsts] * reflection[:, None]

    return contrasts


class Hessian:
    """By x = (w, ν): the sum of the terms' curvature, the regularizer's, and that of the :class:`Ties`."""

    def __init__(self, point: SmoothedPoint, row_mu: np.ndarray) -> None:
        self.point = point
        self.program = point.program
        self.ties = _ties(point, row_mu)

    def _per_row(self, per_tie: np.ndarray) -> np.ndarray:
        return np.bincount(self.ties.rows, per_tie, self.program.n_rows)

    def local(self, r: int, s: int) -> np.ndarray:
        """Each row's second derivative by two local coordinates."""
        of_terms = self.program.row_costs.hessian_entry(self.point.rows.curvature, r, s)
        return of_terms + self._per_row(self.ties.local[r] * self.ties.local[s])

    def solve(self, damping: np.ndarray) -> np.ndarray:
        """The x with (Hessian + diag(damping))·x = −gradient."""
        if self.program.is_large:
            return self._by_conjugate_gradients(damping)
        return self.inverse(damping)(-self.point.gradient)

    def inverse(self, damping: np.ndarray) -> Inverse:
        """Of Hessian + diag(damping), for a program that is not large."""
        program = self.program
        p = program.layout.size
        n_terms = len(program.regularizer)
        regularizer_curvature = self.point.regularizer_curvature
        by_weights = assemble(program.layout, program.grams, self.local)
        by_weights += program.regularizer_hessian(regularizer_curvature[:n_terms])
        if program.set_aside is not None:
            by_weights += program.set_aside.quadratic
        by_weights.flat[:: p + 1] += damping[:p]
        if program.size == p:
            return definite_inverse(by_weights)

        cross = self._cross()
        corner = self.ties.knowledge.T @ self.ties.knowledge
        diagonal = regularizer_curvature[n_terms:] + damping[p:]
        if len(diagonal) <= _DENSE_KNOWLEDGE:
            return definite_inverse(np.block([[by_weights, cross.T], [cross, dense(corner) + np.diag(diagonal)]]))
        return _schur_inverse(
            by_weights, cross, corner + scipy.sparse.diags_array(diagonal + 1e-14 * corner.diagonal())
        )

    def _cross(self) -> np.ndarray:
        """The block (ν, w), summed row by row so that no matrix of ties × features is formed."""
        program = self.program
        ties = self.ties
        by_multipliers = ties.knowledge.T
        starts = np.arange(len(ties.rows) + 1)
        columns = []
        for local in ties.local[: program.row_costs.n_scores]:
            by_row = scipy.sparse.csr_array((local, ties.rows, starts), (len(local), program.n_rows))
            columns.append(dense(by_multipliers @ by_row @ program.X))
        columns += [by_multipliers @ ties.local[r] for r in program.layout.biased]
        return np.column_stack(columns)

    def local_times(
        self, change: np.ndarray, knowledge_change: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's Hessian times a change (R, n) of its local coordinates, and each e times the whole change."""
        ties = self.ties
        of_terms = self.program.row_costs.hessian_times(self.point.rows.curvature, change)
        along = (ties.local * change.take(ties.rows, 1)).sum(0) + knowledge_change
        return of_terms + [self._per_row(part * along) for part in ties.local], along

    def times(self, x: np.ndarray) -> np.ndarray:
        program = self.program
        layout = program.layout
        w, multipliers = np.split(x, [layout.size])
        local, along = self.local_times(layout.float_local(program.X, w), self.ties.knowledge @ multipliers)
        regularizer = self.point.regularizer_curvature * program.regularizer_change(x)
        of_weights, of_multipliers = np.split(regularizer, [len(program.regularizer)])
        by_weights = layout.gather(program.X, local) + program.Ct @ of_weights
        return np.concatenate([by_weights, of_multipliers + along @ self.ties.knowledge])

    def _by_conjugate_gradients(self, damping: np.ndarray) -> np.ndarray:
        shape = (self.program.size, self.program.size)
        system = scipy.sparse.linalg.LinearOperator(shape, lambda x: self.times(x) + damping * x, dtype=float)
        preconditioner = scipy.sparse.linalg.LinearOperator(shape, self._approximate_inverse(damping), dtype=float)
        step, _ = scipy.sparse.linalg.cg(system, -self.point.gradient, rtol=1e-3, maxiter=1000, M=preconditioner)
        return step

    def _approximate_inverse(self, damping: np.ndarray) -> Inverse:
        """The program's preconditioner for the coefficients, if it has one, and the diagonal for the rest."""
        program = self.program
        layout = program.layout
        ties = self.ties
        coef = slice(layout.n_coef)
        scores = slice(layout.row_costs.n_scores)
        C = program.regularizer.C
        of_weights, of_multipliers = np.split(self.point.regularizer_curvature, [len(program.regularizer)])

        local_diagonal = np.array([self.local(r, r) for r in range(layout.row_costs.n_local)])
        of_rows = layout.gather(program.squares, local_diagonal)
        diagonal = damping + np.concatenate([of_weights @ (C * C), of_multipliers])
        diagonal[layout.size :] += (ties.knowledge * ties.knowledge).sum(0)
        coef_diagonal = (diagonal[coef] + 1e-9 * of_rows[coef]).reshape(-1, layout.n_features)
        inverse = program.preconditioner.inverse(local_diagonal[scores], coef_diagonal, ties.rows, ties.local[scores])
        # On wide data the Hessian is the regularizer's diagonal plus a part of low rank. Scaling by that diagonal
        # alone keeps the rank low.
        if program.n_rows < layout.n_features and (inverse or program.regularizer.ridge.any()):
            of_rows[coef] = 0
            of_rows /= 1 + local_diagonal.mean() * program.X.size / program.n_rows / diagonal[coef].mean()
        diagonal[: layout.size] += of_rows

        def approximate_inverse(x: np.ndarray) -> np.ndarray:
            scaled = x / diagonal
            if inverse is not None:
                scaled[coef] = inverse(x[coef].reshape(-1, layout.n_features)).ravel()
            return scaled

        return approximate_inverse


def _schur_inverse(block: np.ndarray, cross: np.ndarray, corner: Matrix) -> Inverse:
    """Of [[block, crossᵀ], [cross, corner]] with a large sparse corner, which is eliminated first."""
    size = len(block)
    by_corner = scipy.sparse.linalg.splu(
        scipy.sparse.csc_array(corner), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    ).solve
    solved = by_corner(cross)
    by_complement = definite_inverse(block - cross.T @ solved)

    def inverse(target: np.ndarray) -> np.ndarray:
        last = by_corner(target[size:])
        first = by_complement(target[:size] - last @ cross)
        return np.concatenate([first, last - solved @ first])

    return inverse
