"""A smoothed program at one point: its gradient, its Hessian, and Newton's step."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.expressions.graph.atoms.base import AtomHessian, FloatExpansion
from cvxssl.expressions.newton.flat import FlatProgram
from cvxssl.utils.matrices import Matrix, dense


class Smoothing(NamedTuple):
    """For each term with kinks, by its node's number: the slopes of the last round, and each group's μ.

    ``ridge``·x² is added to the objective.
    """

    slopes: dict[int, np.ndarray]
    mu: dict[int, np.ndarray]
    ridge: np.ndarray


class FlatPoint:
    """``adjoint`` has the derivative by each entry of z. That by an atom's value is called its mass."""

    def __init__(self, flat: FlatProgram, smoothing: Smoothing, x: np.ndarray) -> None:
        self.flat = flat
        self.smoothing = smoothing
        self.x = x
        self.z = np.zeros(flat.n_entries)
        self.z[: flat.size] = x
        self.expansions: list[FloatExpansion] = []
        for term in flat.terms:
            previous = smoothing.slopes.get(term.number)
            expansion = term.smoothed(term.input_at(self.z), previous, smoothing.mu.get(term.number))
            self.z[term.place] = expansion.value
            self.expansions.append(expansion)
        self.adjoint = flat.objective.copy()
        for term, expansion in zip(reversed(flat.terms), reversed(self.expansions), strict=True):
            by_input = self.adjoint[term.place, None] * expansion.slopes
            self.adjoint[term.columns] += term.transposed_block @ by_input.ravel()
        self.gradient = self.adjoint[: flat.size] + 2 * smoothing.ridge * x

    def changes(self, directions: np.ndarray) -> list[np.ndarray]:
        """The derivative of each term's input (groups, width, D) along directions (size, D)."""
        flat = self.flat
        of_z = np.zeros((flat.n_entries, directions.shape[1]))
        of_z[: flat.size] = directions
        found = []
        for term, expansion in zip(flat.terms, self.expansions, strict=True):
            change = (term.block @ of_z[term.columns]).reshape(*expansion.slopes.shape, -1)
            of_z[term.place] = np.einsum("gw,gwd->gd", expansion.slopes, change)
            found.append(change)
        return found

    def _curvatures(self) -> list[AtomHessian]:
        """Each term's Hessian times its mass. Smoothing can give a mass of 0 the wrong sign, so that is dropped."""
        found = []
        for term, expansion in zip(self.flat.terms, self.expansions, strict=True):
            diagonal, vector, block = expansion.curvature
            mass = self.adjoint[term.place, None]
            if term.has_kinks or vector is not None:
                mass = np.maximum(mass, 0)
            found.append(
                AtomHessian(
                    np.maximum(mass * diagonal, 0),
                    None if vector is None else np.sqrt(mass) * vector,
                    None if block is None else mass[:, :, None] * block,
                )
            )
        return found

    @cached_property
    def hessian(self) -> np.ndarray:
        """Σ Jᵀ·(mass·the atom's Hessian)·J, where J is the Jacobian of the atom's input."""
        size = self.flat.size
        hessian = np.diag(2 * self.smoothing.ridge)
        of_z = np.eye(self.flat.n_entries, size)
        for term, expansion, curvature in zip(self.flat.terms, self.expansions, self._curvatures(), strict=True):
            reads_only_x = term.columns.stop <= size
            if reads_only_x:
                rows = np.zeros((term.matrix.shape[0], size))
                rows[:, term.columns] = dense(term.block)
            else:
                rows = term.block @ of_z[term.columns]
            jacobian = rows.reshape(*expansion.slopes.shape, size)
            of_z[term.place] = np.einsum("gw,gwd->gd", expansion.slopes, jacobian)
            products = curvature.times(jacobian).reshape(-1, size)
            if reads_only_x and term.reads_single_entries:
                hessian[np.diag_indices(size)] += np.einsum("rd,rd->d", rows, products)
            else:
                is_curved = products.any(1)
                hessian += rows[is_curved].T @ products[is_curved]
        return hessian

    def newton_step(self, gradient: np.ndarray, radius: float, units: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """The d with (Hessian + damping)·d = −gradient in the ``moving`` entries, and 0 in the others.

        The damping keeps d within so many units where there is no curvature, and vanishes with the gradient.
        """
        damping = np.abs(gradient * moving * units).max() / radius / units**2
        step = np.zeros(self.flat.size)
        if not self.flat.has_dense_jacobian:
            return self._sparse_step(gradient, np.where(moving, damping, 1e100)) * moving
        matrix = (self.hessian + np.diag(damping))[np.ix_(moving, moving)]
        scale = 1 / np.sqrt(np.abs(matrix.diagonal()) + 1e-300)
        # The last term covers the rounding of the Hessian, so that a flat direction cannot make it singular.
        scaled = matrix * scale * scale[:, None] + 1e-15 * np.eye(len(scale))
        try:
            step[moving] = -scale * np.linalg.solve(scaled, scale * gradient[moving])
        except np.linalg.LinAlgError:
            step[:] = np.nan
        return step

    def _sparse_step(self, gradient: np.ndarray, damping: np.ndarray) -> np.ndarray:
        """With the Hessian as JᵀWJ, v = J·d is a further unknown, so that product is never formed."""
        flat = self.flat
        J, W = self._sparse_hessian()
        is_curved = np.diff(W.indptr) > 0
        is_short = np.diff(J.indptr) <= 1
        # A group whose rows each hold one entry of x adds little to the matrix, so it goes in directly.
        is_direct = is_curved & (abs(W) @ (~is_short).astype(float) == 0)
        is_apart = is_curved & ~is_direct
        WJ = W @ J
        direct = J[is_direct].T @ WJ[is_direct]
        diagonal = scipy.sparse.diags_array(damping + 2 * self.smoothing.ridge)
        identity = scipy.sparse.eye_array(int(is_apart.sum()))
        system = scipy.sparse.block_array([[diagonal + direct, J[is_apart].T], [WJ[is_apart], -identity]])
        try:
            factors = scipy.sparse.linalg.splu(system.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=1e-8)
        except RuntimeError:
            return np.full(flat.size, np.nan)
        return factors.solve(np.pad(-gradient, (0, identity.shape[0])))[: flat.size]

    def _sparse_hessian(self) -> tuple[Matrix, Matrix]:
        """J and W. A group's −vector·vectorᵀ would fill W, so it is the row vectorᵀ·Jacobian with the weight −1."""
        rows = []
        weights = []
        for jacobian, (diagonal, vector, block) in zip(self._sparse_jacobians(), self._curvatures(), strict=True):
            rows.append(jacobian)
            if block is None:
                weights.append(diagonal.reshape(-1, 1, 1))
            else:
                weights.append(block + diagonal[:, :, None] * np.eye(diagonal.shape[1]))
            if vector is not None:
                vectors = _block_diagonal([vector[:, None, :]])[vector.any(1)]
                rows.append(vectors @ jacobian)
                weights.append(np.full((vectors.shape[0], 1, 1), -1.0))
        return scipy.sparse.vstack(rows, format="csr"), _block_diagonal(weights)

    def _sparse_jacobians(self) -> list[Matrix]:
        """Of each term's input by x."""
        flat = self.flat
        by_term = []
        of_z = [scipy.sparse.eye_array(flat.size, format="csr")]
        last_read = max(term.columns.stop for term in flat.terms)
        for term, expansion in zip(flat.terms, self.expansions, strict=True):
            if term.columns.stop <= flat.size:
                jacobian = _first_columns(term.matrix, flat.size)
            else:
                known = scipy.sparse.vstack(of_z, format="csr")
                jacobian = _first_columns(term.matrix, known.shape[0]) @ known
            by_term.append(jacobian)
            if term.place.start < last_read:
                of_z.append(_block_diagonal([expansion.slopes[:, None, :]]) @ jacobian)
        return by_term


def _first_columns(matrix: Matrix, count: int) -> Matrix:
    """Of a matrix whose other columns are 0."""
    return scipy.sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], count))


def _block_diagonal(stacks: list[np.ndarray]) -> Matrix:
    """Of all blocks in turn, where each stack has the shape (count, height, width)."""
    rows = []
    columns = []
    values = []
    n_rows = 0
    n_columns = 0
    for blocks in stacks:
        count, height, width = blocks.shape
        block, row, column = np.nonzero(blocks)
        rows.append(n_rows + block * height + row)
        columns.append(n_columns + block * width + column)
        values.append(blocks[block, row, column])
        n_rows += count * height
        n_columns += count * width
    places = np.concatenate(rows), np.concatenate(columns)
    return scipy.sparse.csr_array((np.concatenate(values), places), shape=(n_rows, n_columns))
