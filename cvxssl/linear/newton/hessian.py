"""The Newton system of the smoothed program, with the data and the rows' costs kept as separate factors."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy

from cvxssl.linear.newton.factors import Inverse, definite_inverse, sparse_inverse
from cvxssl.linear.newton.metric import Metric
from cvxssl.linear.newton.preconditioner import MOST_FACTORED, by_score_inverse, score_blocks, suits_blocks
from cvxssl.linear.newton.smoothing import SmoothedPoint
from cvxssl.linear.newton.ties import Ties
from cvxssl.linear.newton.whitening import Grams
from cvxssl.model.game import WeightLayout
from cvxssl.utils.matrices import Matrix, dense

#: Up to so many inequalities of knowledge, matrices over them are dense.
_DENSE_KNOWLEDGE = 200
#: Blocks of the Hessian are summed together until their rows' weights are so many.
_BATCH = 2**19
#: Conjugate gradients stop at this part of the gradient. The ties change from step to step, so less is seldom of use.
_RESIDUAL = 0.02


def assemble(layout: WeightLayout, grams: Grams, local_hessian: Callable[[int], np.ndarray]) -> np.ndarray:
    """The Hessian by w.

    ``local_hessian(r)`` gives each row's second derivatives (R − r, n) by the local coordinate r and those from r on.
    """
    n_local = layout.row_costs.n_local
    n_scores = layout.row_costs.n_scores
    width = layout.n_features + 1
    # At first every local coordinate has coefficients and a bias.
    full = np.zeros((n_local, width, n_local, width))
    pairs: list[tuple[int, int]] = []
    pending = []
    for r in range(n_scores):
        weights = local_hessian(r)
        used = np.flatnonzero(weights.any(1))
        pairs += [(r, r + offset) for offset in used.tolist()]
        pending.append(weights[used])
        if len(pairs) * weights.shape[1] > _BATCH or r == n_scores - 1:
            for (first, second), gram in zip(pairs, grams.several(np.concatenate(pending)), strict=True):
                full[first, :, second] = full[second, :, first] = gram
            pairs = []
            pending = []
    for r in range(n_scores, n_local):
        full[r, -1, r:, -1] = full[r:, -1, r, -1] = local_hessian(r).sum(1)
    places = np.arange(n_local * width).reshape(n_local, width)
    used = np.concatenate([places[:n_scores, :-1].ravel(), places[layout.biased.start :, -1]])
    return full.reshape(places.size, -1)[used][:, used]


class Hessian:
    """By x = (w, ν): the sum of the terms' curvature, the regularizer's, and that of the :class:`Ties`."""

    def __init__(self, point: SmoothedPoint, row_mu: np.ndarray) -> None:
        self.point = point
        self.program = point.program
        self.ties = Ties(point, row_mu)

    def local(self, r: int) -> np.ndarray:
        """What :func:`assemble` takes."""
        return self.program.row_costs.hessian_row(self.point.rows.curvature, r) + self.ties.hessian_row(r)

    @cached_property
    def _diagonal_of_terms(self) -> np.ndarray:
        """(R, n)."""
        return self.program.row_costs.hessian_diagonal(self.point.rows.curvature)

    def solve(self, gradient: np.ndarray, damping: Metric) -> np.ndarray:
        """The x with (Hessian + damping)·x = −gradient."""
        if self.program.is_large:
            return self._by_conjugate_gradients(gradient, damping)
        return self.inverse(damping)(-gradient)

    def inverse(self, damping: Metric) -> Inverse:
        """Of Hessian + damping, for a program that is not large."""
        program = self.program
        p = program.layout.size
        n_terms = len(program.regularizer)
        regularizer_curvature = self.point.regularizer_curvature
        by_weights = assemble(program.layout, program.grams, self.local)
        by_weights += program.regularizer_hessian(regularizer_curvature[:n_terms])
        if program.set_aside is not None:
            by_weights += program.set_aside.quadratic
        by_weights.flat[:: p + 1] += damping.diagonal[:p]
        if program.size == p:
            return definite_inverse(by_weights)

        cross = self._cross()
        corner = self.ties.vectors.knowledge.T @ self.ties.vectors.knowledge
        diagonal = regularizer_curvature[n_terms:] + damping.diagonal[p:]
        if damping.coupling is not None:
            corner = corner + damping.coupling
        if len(diagonal) <= _DENSE_KNOWLEDGE:
            return definite_inverse(np.block([[by_weights, cross.T], [cross, dense(corner) + np.diag(diagonal)]]))
        return _schur_inverse(
            by_weights, cross, corner + scipy.sparse.diags_array(diagonal + 1e-14 * corner.diagonal())
        )

    def _cross(self) -> np.ndarray:
        """The block (ν, w), summed row by row so that no matrix of ties × features is formed."""
        program = self.program
        ties = self.ties.vectors
        by_multipliers = ties.knowledge.T
        starts = np.arange(len(ties.rows) + 1)
        columns = []
        for local in ties.local[: program.row_costs.n_scores]:
            by_row = scipy.sparse.csr_array((local, ties.rows, starts), (len(local), program.n_rows))
            columns.append(dense(by_multipliers @ by_row @ program.X))
        columns += [by_multipliers @ ties.local[r] for r in program.layout.biased]
        return np.column_stack(columns)

    def local_times(self, change: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' Hessian times a change of their local coordinates (R, n) and of ν, in those two parts."""
        row_costs = self.program.row_costs
        by_local, by_multipliers = self.ties.times(change, multipliers)
        if row_costs.has_diagonal_hessian:
            return by_local + self._diagonal_of_terms * change, by_multipliers
        return by_local + row_costs.hessian_times(self.point.rows.curvature, change), by_multipliers

    def times(self, x: np.ndarray) -> np.ndarray:
        program = self.program
        layout = program.layout
        regularizer = self.point.regularizer_curvature * program.regularizer_change(x)
        n_terms = len(program.regularizer)
        product = np.concatenate([program.Ct @ regularizer[:n_terms], regularizer[n_terms:]])
        if self._blocks_of_terms is not None:
            places = layout.score_places()
            product[places] += (self._blocks_of_terms @ x[places][:, :, None])[:, :, 0]
            return product + self.ties.times_x(x)
        by_local, by_multipliers = self.local_times(layout.float_local(program.X, x[: layout.size]), x[layout.size :])
        return product + np.concatenate([layout.gather(program.X, by_local), by_multipliers])

    @cached_property
    def _blocks_of_terms(self) -> np.ndarray | None:
        """The terms' Hessian as a block for each score, where with those a product need not visit every row."""
        program = self.program
        if (
            suits_blocks(program.layout, program.n_rows)
            and program.row_costs.has_diagonal_hessian
            and self.ties.are_few
        ):
            return score_blocks(program.layout, program.grams, self._diagonal_of_terms)
        return None

    def _by_conjugate_gradients(self, gradient: np.ndarray, damping: Metric) -> np.ndarray:
        shape = (self.program.size, self.program.size)
        system = scipy.sparse.linalg.LinearOperator(shape, lambda x: self.times(x) + damping.times(x), dtype=float)
        preconditioner = scipy.sparse.linalg.LinearOperator(shape, self._approximate_inverse(damping), dtype=float)
        step, _ = scipy.sparse.linalg.cg(system, -gradient, rtol=_RESIDUAL, maxiter=1000, M=preconditioner)
        return step

    def _approximate_inverse(self, damping: Metric) -> Inverse:
        """The program's preconditioner for the coefficients, if it has one, and the diagonal for the rest."""
        program = self.program
        layout = program.layout
        coef = slice(layout.n_coef)
        scores = slice(layout.row_costs.n_scores)
        C = program.regularizer.C
        of_weights, of_multipliers = np.split(self.point.regularizer_curvature, [len(program.regularizer)])

        of_ties, of_knowledge = self.ties.diagonals()
        local_diagonal = self._diagonal_of_terms + of_ties
        diagonal = damping.diagonal + np.concatenate([of_weights @ (C * C), of_multipliers + of_knowledge])
        if suits_blocks(layout, program.n_rows):
            return by_score_inverse(layout, program.grams, local_diagonal, diagonal)

        of_rows = layout.gather(program.squares, local_diagonal)
        coef_diagonal = (diagonal[coef] + 1e-9 * of_rows[coef]).reshape(-1, layout.n_features)
        if self.ties.count <= MOST_FACTORED:
            tie_rows, tie_local, _ = self.ties.vectors
        else:
            tie_rows = np.zeros(0, dtype=int)
            tie_local = np.zeros((len(local_diagonal), 0))
        inverse = program.preconditioner.inverse(
            local_diagonal[scores], self._diagonal_of_terms[scores], coef_diagonal, tie_rows, tie_local[scores]
        )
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
    by_corner = sparse_inverse(corner)
    solved = by_corner(cross)
    by_complement = definite_inverse(block - cross.T @ solved)

    def inverse(target: np.ndarray) -> np.ndarray:
        last = by_corner(target[size:])
        first = by_complement(target[:size] - last @ cross)
        return np.concatenate([first, last - solved @ first])

    return inverse
