"""Whitened features, whose weighted second moments are about the identity, and sums of their outer products."""

from functools import cached_property

import numpy as np
import scipy

from cvxssl.model.game import LinearGame
from cvxssl.utils.matrices import DENSE_WEIGHTS, RANK_TOLERANCE, Matrix, blocks, by_rows, dense, is_sparse, triangle_of

#: A matrix of more entries is not copied without need.
_LARGE = 2**21
#: Features whose second moments are within this factor of the identity serve as they are.
_NEARLY_WHITE = 30


def gram(X: Matrix, weight: np.ndarray) -> np.ndarray:
    """[X, 1]ᵀ·diag(weight)·[X, 1]."""
    if len(weight) > 512 and 4 * np.count_nonzero(weight) < len(weight):
        rows = np.flatnonzero(weight)
        X, weight = X[rows], weight[rows]
    total = np.zeros((X.shape[1] + 1,) * 2)
    if is_sparse(X):
        total[:-1, :-1], total[-1, :-1] = (X.T @ (X * weight[:, None])).toarray(), weight @ X
    else:
        is_unweighted, is_wide = (weight == 1).all(), X.shape[1] > 40 and (weight >= 0).all()
        for span in blocks(len(weight), 8192 if is_unweighted else 1024):
            if is_unweighted or is_wide:  # A matrix times its own transpose takes half the work.
                scaled = X[span].T if is_unweighted else X[span].T * np.sqrt(weight[span])
                total[:-1, :-1] += scaled @ scaled.T
            else:
                total[:-1, :-1] += (X[span].T * weight[span]) @ X[span]
            total[-1, :-1] += weight[span] @ X[span]
    total[:-1, -1] = total[-1, :-1]
    total[-1, -1] = weight.sum()
    return total


class Grams:
    """Rows X, and their ``gram`` for many weights. Where most rows have one weight, only the others are read again."""

    def __init__(self, X: Matrix) -> None:
        self.X = X

    @cached_property
    def _unweighted(self) -> np.ndarray:
        return gram(self.X, np.ones(self.X.shape[0]))

    def __call__(self, weight: np.ndarray) -> np.ndarray:
        usual = np.median(weight[:: len(weight) // 101 + 1]) if len(weight) > 512 else 0.0
        if usual and 2 * len(others := np.flatnonzero(weight != usual)) < len(weight):
            return usual * self._unweighted + gram(self.X[others], weight[others] - usual)
        return gram(self.X, weight)


def whiten(game: LinearGame, weight: np.ndarray) -> tuple[Grams, Matrix]:
    """Features whose weighted second moments, the penalty's included, are about the identity; and the map P."""
    layout, X, total = game.layout, game.X, weight.sum() or 1.0
    n_scores, n_biases = layout.row_costs.n_scores, len(layout.biased)
    ridge = game.penalty.typical_curvature(total)
    if not game.n_rows:
        size = layout.size
        return Grams(X), scipy.sparse.eye_array(size, format="csr") if size > DENSE_WEIGHTS else np.eye(size)
    if layout.size > DENSE_WEIGHTS or (is_sparse(X) and X.shape[0] * X.shape[1] > max(_LARGE, 4 * X.nnz)):
        moments = (weight / total) @ (X * X) + ridge
        scale = 1 / np.sqrt(np.where(moments > 0, moments, 1))
        P = scipy.sparse.diags_array(np.concatenate([np.tile(scale, n_scores), np.ones(n_biases)]), format="csr")
        scaled = by_rows(X * scale)
        return Grams(scaled), P if layout.size > DENSE_WEIGHTS else P.toarray()
    X, share = dense(X), weight / total
    if X.size > _LARGE and _is_nearly_white((grams := Grams(X))(weight) / total, ridge):
        return grams, np.eye(layout.size)
    mean = share @ X if n_biases else np.zeros(X.shape[1])
    transform = _whitening(X, share, mean, ridge)
    whitened = np.empty((len(X), transform.shape[1]), order="F")  # so that weighting the rows runs along a column
    for rows in blocks(len(X), 2048):
        whitened.T[:, rows] = transform.T @ (X[rows] - mean).T
    P = np.zeros((layout.size, n_scores * transform.shape[1] + n_biases))
    P[layout.n_coef :, P.shape[1] - n_biases :] = np.eye(n_biases)
    for score in range(n_scores):
        columns = slice(score * transform.shape[1], (score + 1) * transform.shape[1])
        P[layout.coef(score), columns] = transform
        if layout.fit_intercept:
            P[layout.bias(score), columns] = -mean @ transform
        else:  # moving the score is moving the thresholds the other way
            P[layout.n_coef :, columns] = mean @ transform
    return Grams(whitened), P


def _is_nearly_white(moments: np.ndarray, ridge: float) -> bool:
    values = np.linalg.eigvalsh(np.nan_to_num(moments)) + ridge
    return bool(values[0] > 1 / _NEARLY_WHITE and values[-1] < _NEARLY_WHITE)


def _whitening(X: np.ndarray, share: np.ndarray, mean: np.ndarray, ridge: float) -> np.ndarray:
    """T with Tᵀ·(covariance + ridge)·T = I, without the directions in which only rounding varies."""
    root = np.sqrt(share)[:, None]
    covariance = ridge * np.eye(X.shape[1])
    is_even = share.min() == share.max()
    for rows in blocks(len(X), 2048):
        part = X[rows] - mean if is_even else (X[rows] - mean) * root[rows]
        covariance += part.T @ part * (share[0] if is_even else 1)
    # Rounding is relative to the columns as given, so they are scaled before they are centred.
    size = np.sqrt(np.diag(covariance) + (0 if ridge else mean**2))
    size = np.where(size > 0, size, 1)
    values, vectors = np.linalg.eigh(covariance / size / size[:, None])
    if values[0] > 1e-9:
        return vectors / np.sqrt(values) / size[:, None]
    factor = np.diag(np.sqrt(ridge) / size)  # the covariance has lost the small directions; QR keeps them
    for rows in blocks(len(X), 4096):
        factor = triangle_of(np.vstack([factor, (X[rows] - mean) * root[rows] / size]))
    _, singular, vectors = np.linalg.svd(factor)
    if ridge or singular[0] <= RANK_TOLERANCE:
        singular = np.maximum(singular, 1e-8 if ridge else 1.0)
    kept = singular > RANK_TOLERANCE * max(singular[0], 1)
    return vectors[kept].T / singular[kept] / size[:, None]
