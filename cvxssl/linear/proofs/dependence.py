"""Linear dependence among the columns: the exact kind, which is harmless, and the kind that rounding has broken."""

import numpy as np
from flint import nmod_mat

from cvxssl.arithmetic.linear import null_space, pivots
from cvxssl.arithmetic.rational import ZERO, Exact, exact_product, objects, rational
from cvxssl.model.game import LinearGame
from cvxssl.utils.matrices import DENSE_WEIGHTS, RANK_TOLERANCE, blocks, dense, triangle_of

#: Small enough that a block's products add up exactly in floats.
_PRIME = 1_048_573


def _design(game: LinearGame, rows: slice) -> np.ndarray:
    """[1, X] for these rows, where the 1 is there only if the model has a bias."""
    X = dense(game.X[rows])
    return np.hstack([np.full((len(X), 1), float(bool(game.layout.biased))), X])


def _triangle(game: LinearGame) -> np.ndarray:
    """The R of the design's QR, over the rows that have weight, with columns of length 1."""
    triangle: np.ndarray = np.zeros((1, game.layout.n_features + 1))
    for rows in blocks(game.n_rows, 4096):
        triangle = triangle_of(np.vstack([triangle, _design(game, rows)[game.weight[rows] > 0]]))
    largest = np.abs(triangle).max(0)
    triangle = triangle / np.where(largest > 0, largest, 1)
    return triangle / np.maximum(np.linalg.norm(triangle, axis=0), 1)


def _float_null_space(triangle: np.ndarray) -> np.ndarray:
    _, singular, vectors = np.linalg.svd(triangle)
    return vectors[np.count_nonzero(singular > RANK_TOLERANCE * singular.max(initial=0)) :]


def dependent_to_rounding(game: LinearGame) -> list[int]:
    """The columns that are dependent to rounding but not exactly, on all rows or on the labeled ones."""
    if game.penalty or game.layout.n_features > DENSE_WEIGHTS:
        return []
    for part in (game, game.supervised) if game.n_unlabeled else (game,):
        triangle = _triangle(part)
        if len(_float_null_space(triangle)) > (not game.layout.biased):
            basis = np.array(_exact_basis(part), dtype=int)
            if len(basis) and len(null := _float_null_space(triangle[:, basis])):
                return [int(j) - 1 for j in basis[np.abs(null).max(0) > 1e-7] if j]
    return []


def _exact_basis(game: LinearGame) -> list[int]:
    """The first columns of the design that span the others, by its Gram matrix modulo a prime."""
    powers = np.array([pow(2, exponent, _PRIME) for exponent in range(-1130, 1030)])
    gram = np.zeros((game.layout.n_features + 1,) * 2)
    for rows in blocks(game.n_rows, 4096):
        mantissas, exponents = np.frexp(_design(game, rows)[game.weight[rows] > 0])
        residues = (np.ldexp(mantissas, 53).astype(np.int64) % _PRIME * powers[exponents + 1077] % _PRIME).astype(float)
        gram = (gram + residues.T @ residues) % _PRIME
    return pivots(nmod_mat(gram.astype(np.int64).tolist(), _PRIME))


def invariant_directions(game: LinearGame) -> dict[int, np.ndarray]:
    """A basis of the directions of the weights that change no row's terms, no constraint and no penalty.

    Each is 1 at the position under which it is listed, and 0 at the others' positions.
    """
    layout, row_costs = game.layout, game.row_costs
    first, width = layout.n_coef if game.penalty else 0, layout.n_features + 1
    spanning_rows = np.eye(width, dtype=int)[: 1 if first else width].astype(object)
    if not first and len(_float_null_space(_triangle(game))) > (not layout.biased):
        gram = Exact.of(np.zeros((width, width)))
        for rows in blocks(game.n_rows, 8192):
            gram = gram + exact_product(_design(game, rows).T, _design(game, rows))
        spanning_rows = gram.rationals()  # a Gram matrix has the row space of its design
    equations = [
        [int(a) * x for a in direction[: row_costs.n_scores] for x in row[1:]]
        + [int(direction[r]) * row[0] for r in layout.biased]
        for direction in np.unique(row_costs.effective_directions, axis=0)
        for row in spanning_rows
    ]
    equations += dense(layout.constraints.matrix).tolist()
    matrix = objects((rational(x) for row in equations for x in row[first:]), (len(equations), layout.size - first))
    padding = np.full(first, ZERO, dtype=object)
    return {first + position: np.append(padding, vector) for position, vector in null_space(matrix).items()}
