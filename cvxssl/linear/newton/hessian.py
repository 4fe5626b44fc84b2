"""The Newton system of the smoothed program, with data and template kept factored."""

from collections.abc import Callable
from itertools import combinations_with_replacement, islice
from typing import Any

import numpy as np
import scipy

from cvxssl.linear.newton.factors import Inverse, definite_inverse
from cvxssl.linear.newton.smoothing import Point
from cvxssl.linear.newton.whitening import Grams
from cvxssl.model.game import Layout
from cvxssl.utils.matrices import Matrix, blocks, by_rows, dense, is_sparse

#: Up to so many inequalities of knowledge, matrices over them are dense.
_DENSE_KNOWLEDGE = 200


def assemble(layout: Layout, grams: Grams, local_hessian: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """The Hessian by w, where ``local_hessian(r, s)`` gives each row's second derivative by local coordinates."""
    n_local, width = layout.biased.stop, layout.n_features + 1
    full = np.zeros((n_local, width, n_local, width))
    for r, s in combinations_with_replacement(range(n_local), 2):
        weight = local_hessian(r, s)
        if r >= layout.row_costs.n_scores:
            full[r, -1, s, -1] = full[s, -1, r, -1] = weight.sum()
        elif weight.any():
            full[r, :, s] = full[s, :, r] = grams(weight)
    places = np.arange(n_local * width).reshape(n_local, width)
    used = np.concatenate([places[: layout.row_costs.n_scores, :-1].ravel(), places[layout.biased.start :, -1]])
    return full.reshape(places.size, -1)[used][:, used]


class Hessian:
    """The sum of the terms' curvature, the regularizer's, and Σ e·eᵀ over the ties between a row's options.

    Each e has a part ``tie_local`` over the local coordinates of row ``tie_rows``, and a part ``tie_knowledge`` over ν.
    """

    def __init__(self, point: Point, row_mu: np.ndarray) -> None:
        self.point, self.program = point, point.program
        program, row_costs = point.program, point.program.layout.row_costs
        support = point.rows.q > 0
        tied = np.flatnonzero(support[0] & support[1] if len(support) == 2 else support.sum(0) > 1)
        if len(support) == 2:
            slopes = point.rows.slopes.take(tied, axis=1) * program.weight[tied]
            self.tie_rows, scale = tied, 1 / np.sqrt(2 * row_mu[0, tied])
            self.tie_local = (row_costs.directions.T * (row_costs.mix[1] - row_costs.mix[0])) @ slopes * scale
            self.tie_knowledge = (program.Gt[tied] - program.Gt[program.n_rows + tied]) * scale[:, None]
            return
        spans = list(blocks(len(tied), 1 + 2**19 // len(support) ** 2)) or [slice(0)]  # to keep the temporaries small
        rows, local, knowledge = zip(*(self._ties(tied[span], support, row_mu) for span in spans), strict=True)
        self.tie_rows, self.tie_local = np.concatenate(rows), np.hstack(local)
        self.tie_knowledge = scipy.sparse.vstack(knowledge) if is_sparse(program.Gt) else np.vstack(knowledge)

    def _ties(self, tied: np.ndarray, support: np.ndarray, row_mu: np.ndarray) -> tuple[np.ndarray, np.ndarray, Matrix]:
        """The e of these rows. Each row has one fewer than it has options in its support."""
        program, row_costs = self.program, self.program.layout.row_costs
        slopes = self.point.rows.slopes.take(tied, axis=1) * program.weight[tied]
        which, options = np.nonzero(support[:, tied].T)
        rows = tied[which]
        contrasts = _contrasts(which, 1 / np.broadcast_to(row_mu, support.shape)[options, rows])
        local = contrasts((row_costs.mix[options] * slopes.T[which]) @ row_costs.directions).T
        return rows[1:][np.diff(which) == 0], local, contrasts(-program.Gt[options * program.n_rows + rows])

    def _per_row(self, per_tie: np.ndarray) -> np.ndarray:
        return np.bincount(self.tie_rows, per_tie, self.program.n_rows)

    def local(self, r: int, s: int) -> np.ndarray:
        terms = self.program.layout.row_costs.hessian_entry(self.point.rows.curvature, r, s)
        return terms + self._per_row(self.tie_local[r] * self.tie_local[s])

    def solve(self, damping: np.ndarray) -> np.ndarray:
        """The x with (Hessian + diag(damping))·x = −gradient."""
        return self._iterate(damping) if self.program.is_large else self.inverse(damping)(-self.point.gradient)

    def inverse(self, damping: np.ndarray) -> Inverse:
        """Of Hessian + diag(damping), for a program that is not large."""
        program, p = self.program, self.program.layout.size
        n_terms, regularizer_curvature = len(program.regularizer), self.point.regularizer_curvature
        block = assemble(program.layout, program.grams, self.local)
        block += program.regularizer_hessian(regularizer_curvature[:n_terms])
        if program.quadratic is not None:
            block += program.quadratic
        block.flat[:: p + 1] += damping[:p]
        if program.size == p:
            return definite_inverse(block)
        cross = self._cross()
        corner, diagonal = self.tie_knowledge.T @ self.tie_knowledge, regularizer_curvature[n_terms:] + damping[p:]
        if len(diagonal) <= _DENSE_KNOWLEDGE:
            return definite_inverse(np.block([[block, cross.T], [cross, dense(corner) + np.diag(diagonal)]]))
        corner = scipy.sparse.csc_array(corner + scipy.sparse.diags_array(diagonal + 1e-14 * corner.diagonal()))
        by_corner = scipy.sparse.linalg.splu(
            corner, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        ).solve
        solved = by_corner(cross)
        by_complement = definite_inverse(block - cross.T @ solved)

        def inverse(target: np.ndarray) -> np.ndarray:
            own = by_corner(target[p:])
            w = by_complement(target[:p] - own @ cross)
            return np.concatenate([w, own - solved @ w])

        return inverse

    def _cross(self) -> np.ndarray:
        """The block (ν, w), summed row by row so that no matrix of ties × features is formed."""
        program, layout, known = self.program, self.program.layout, self.tie_knowledge.T
        places = self.tie_rows, np.arange(len(self.tie_rows) + 1)
        per_row = (
            known @ scipy.sparse.csr_array((local, *places), (len(local), program.n_rows)) for local in self.tie_local
        )
        by_coef = [dense(part @ program.X) for part in islice(per_row, layout.row_costs.n_scores)]
        return np.column_stack(by_coef + [known @ self.tie_local[r] for r in layout.biased])

    def local_times(self, change: np.ndarray, knowledge_change: Any = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each row's Hessian times a change (R, n) of its local coordinates, and how far that moves each tie."""
        local = self.program.layout.row_costs.hessian_times(self.point.rows.curvature, change)
        along = (self.tie_local * change.take(self.tie_rows, 1)).sum(0) + knowledge_change
        return local + [self._per_row(part * along) for part in self.tie_local], along

    def times(self, x: np.ndarray) -> np.ndarray:
        program, layout, p = self.program, self.program.layout, self.program.layout.size
        local, along = self.local_times(layout.float_local(program.X, x[:p]), self.tie_knowledge @ x[p:])
        regularizer = self.point.regularizer_curvature * program.regularizer_change(x)
        by_w, by_multipliers = np.split(regularizer, [len(program.regularizer)])
        return np.concatenate(
            [layout.gather(program.X, local) + program.Ct @ by_w, by_multipliers + along @ self.tie_knowledge]
        )

    def _iterate(self, damping: np.ndarray) -> np.ndarray:
        """Conjugate gradients, for many weights."""
        program, layout, C = self.program, self.program.layout, self.program.regularizer.C
        n_terms, curvature = len(program.regularizer.shift), self.point.regularizer_curvature
        own = np.array([self.local(r, r) for r in range(layout.biased.stop)])
        rows = layout.gather(program.squares, own)
        diagonal = damping + np.concatenate([curvature[:n_terms] @ (C * C), curvature[n_terms:]])
        diagonal[layout.size :] += (self.tie_knowledge * self.tie_knowledge).sum(0)
        coef_diagonal = (diagonal[: layout.n_coef] + 1e-9 * rows[: layout.n_coef]).reshape(-1, layout.n_features)
        scores = slice(layout.row_costs.n_scores)
        inverse = program.preconditioner.inverse(own[scores], coef_diagonal, self.tie_rows, self.tie_local[scores])
        # On wide data the Hessian is the regularizer's diagonal plus a part of low rank. Scaling by that diagonal
        # alone keeps the rank low.
        if 0 < program.n_rows < layout.n_features and (inverse or program.regularizer.ridge.any()):
            rows[: layout.n_coef] = 0
            rows /= 1 + own.mean() * program.X.size / program.n_rows / diagonal[: layout.n_coef].mean()
        diagonal[: layout.size] += rows

        def precondition(x: np.ndarray) -> np.ndarray:
            scaled = x / diagonal
            if inverse is not None:
                scaled[: layout.n_coef] = inverse(x[: layout.n_coef].reshape(-1, layout.n_features)).ravel()
            return scaled

        shape = (program.size, program.size)
        system = scipy.sparse.linalg.LinearOperator(shape, lambda x: self.times(x) + damping * x, dtype=float)
        scaling = scipy.sparse.linalg.LinearOperator(shape, precondition, dtype=float)
        return scipy.sparse.linalg.cg(system, -self.point.gradient, rtol=1e-3, maxiter=1000, M=scaling)[0]


def _contrasts(groups: np.ndarray, weights: np.ndarray) -> Callable[[Matrix], Matrix]:
    """From rows g in ascending groups, rows e with Σ e·eᵀ = Σ weight·(g − its group's weighted mean)².

    The centred rows of a group are dependent, so a Householder reflection makes its first one 0, and that is dropped.
    """
    is_first, places = np.diff(groups, prepend=-1) > 0, np.arange(len(groups))
    members = scipy.sparse.csr_array((np.ones(len(groups)), (places, groups)), (len(groups), is_first.sum()))
    parts = weights / np.bincount(groups, weights)[groups]
    others, firsts = places[~is_first], places[is_first][groups[~is_first]]
    pull = np.sqrt(parts[others]) / (1 + np.sqrt(parts[firsts]))

    def contrasts(g: Matrix) -> Matrix:
        centred = by_rows((g - members @ (members.T @ (g * parts[:, None]))) * np.sqrt(weights[:, None]))
        return centred[others] - centred[firsts] * pull[:, None]

    return contrasts
