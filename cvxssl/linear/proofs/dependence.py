"""Linear dependence among the columns: the exact kind, which is harmless, and the kind that rounding has broken."""

import numpy as np
from flint import nmod_mat

from cvxssl.arithmetic.linear import null_space, pivots
from cvxssl.arithmetic.rational import Exact, exact_product, objects, rational, rational_zeros
from cvxssl.model.game import LinearGame
from cvxssl.utils.matrices import DENSE_WEIGHTS, RANK_TOLERANCE, blocks, dense, triangle_of

#: Small enough that a block's products add up exactly in floats.
_PRIME = 1_048_573
#: A float is a whole number of 53 bits times 2^e, where e is at least this.
_LEAST_EXPONENT = -1130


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
    """As rows."""
    _, singular, vectors = np.linalg.svd(triangle)
    rank = np.count_nonzero(singular > RANK_TOLERANCE * singular.max(initial=0))
    return vectors[rank:]


def _looks_dependent(game: LinearGame, triangle: np.ndarray) -> bool:
    """Without a bias the design's first column is 0, which does not count."""
    n_expected = 0 if game.layout.biased else 1
    return len(_float_null_space(triangle)) > n_expected


def dependent_to_rounding(game: LinearGame) -> list[int]:
    """The columns that are dependent to rounding but not exactly, on all rows or on the labeled ones."""
    if game.penalty or game.layout.n_features > DENSE_WEIGHTS:
        return []
    columns = _dependent_columns(game)
    if game.n_unlabeled and not columns:
        return _dependent_columns(game.supervised)
    return columns


def _dependent_columns(game: LinearGame) -> list[int]:
    """The features that take part in a dependence in floats among exactly independent columns."""
    triangle = _triangle(game)
    if not _looks_dependent(game, triangle):
        return []
    basis = np.array(_exact_basis(game), dtype=int)
    if not len(basis):
        return []
    null_vectors = _float_null_space(triangle[:, basis])
    involved = basis[np.abs(null_vectors).max(0, initial=0) > 1e-7]
    return [int(column) - 1 for column in involved if column]


def _exact_basis(game: LinearGame) -> list[int]:
    """The first columns of the design that span the others, by its Gram matrix modulo a prime."""
    powers = np.array([pow(2, exponent, _PRIME) for exponent in range(_LEAST_EXPONENT, 1030)])
    gram = np.zeros((game.layout.n_features + 1,) * 2)
    for rows in blocks(game.n_rows, 4096):
        mantissas, exponents = np.frexp(_design(game, rows)[game.weight[rows] > 0])
        integers = np.ldexp(mantissas, 53).astype(np.int64)
        residues = (integers % _PRIME * powers[exponents - 53 - _LEAST_EXPONENT] % _PRIME).astype(float)
        gram = (gram + residues.T @ residues) % _PRIME
    return pivots(nmod_mat(gram.astype(np.int64).tolist(), _PRIME))


def invariant_directions(game: LinearGame) -> dict[int, np.ndarray]:
    """A basis of the directions of the weights that change no row's terms, no constraint and no penalty.

    Each is 1 at the position under which it is listed, and 0 at the others' positions.
    """
    layout = game.layout
    row_costs = game.row_costs
    spanning_rows = _spanning_rows(game)
    equations = []
    for direction in np.unique(row_costs.effective_directions, axis=0).astype(int).tolist():
        for one, *features in spanning_rows:
            by_coef = [entry * x for entry in direction[: row_costs.n_scores] for x in features]
            equations.append(by_coef + [direction[r] * one for r in layout.biased])
    equations += dense(layout.constraints.matrix).tolist()

    n_held = layout.n_coef if game.penalty else 0
    entries = (rational(x) for equation in equations for x in equation[n_held:])
    matrix = objects(entries, (len(equations), layout.size - n_held))
    zeros = rational_zeros(n_held)
    return {n_held + position: np.append(zeros, vector) for position, vector in null_space(matrix).items()}


def _spanning_rows(game: LinearGame) -> np.ndarray:
    """Rows with the row space of the design. A penalty holds the coefficients, so then only the 1 counts."""
    width = game.layout.n_features + 1
    identity = np.eye(width, dtype=int).astype(object)
    if game.penalty:
        return identity[:1]
    if not _looks_dependent(game, _triangle(game)):
        return identity
    gram = Exact.of(np.zeros((width, width)))
    for rows in blocks(game.n_rows, 8192):
        design = _design(game, rows)
        gram = gram + exact_product(design.T, design)
    return gram.rationals()
