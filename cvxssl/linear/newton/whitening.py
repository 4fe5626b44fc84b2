"""Whitened features, whose weighted second moments are about the identity, and sums of their outer products."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from cvxssl.model.game import LinearGame, WeightLayout
from cvxssl.utils.matrices import DENSE_WEIGHTS, RANK_TOLERANCE, Matrix, blocks, by_rows, dense, is_sparse, triangle_of

#: A matrix of more entries is not copied without need.
_LARGE = 2**21
#: Features whose second moments are within this factor of the identity serve as they are.
_NEARLY_WHITE = 30
#: Up to so many rows, leaving some out of a sum saves nothing.
_FEW_ROWS = 512
#: With so few, a sum over the rows is bound by memory, and not by its multiplications.
_FEW_FEATURES = 40
#: The products of each row's features are kept if they are no more than so many in all.
_MOST_PRODUCTS = 2**22


def gram(X: Matrix, weight: np.ndarray) -> np.ndarray:
    """[X, 1]ᵀ·diag(weight)·[X, 1]."""
    if len(weight) > _FEW_ROWS and 4 * np.count_nonzero(weight) < len(weight):
        rows = np.flatnonzero(weight)
        X = X[rows]
        weight = weight[rows]
    total = np.zeros((X.shape[1] + 1,) * 2)
    if is_sparse(X):
        total[:-1, :-1] = (X.T @ (X * weight[:, None])).toarray()
        total[-1, :-1] = weight @ X
    else:
        is_unweighted = (weight == 1).all()
        is_wide = X.shape[1] > _FEW_FEATURES and (weight >= 0).all()
        for span in blocks(len(weight), 8192 if is_unweighted else 1024):
            part = X[span]
            if is_unweighted:
                total[:-1, :-1] += part.T @ part
            elif is_wide:  # A matrix times its own transpose takes half the work.
                scaled = part.T * np.sqrt(weight[span])
                total[:-1, :-1] += scaled @ scaled.T
            else:
                total[:-1, :-1] += (part.T * weight[span]) @ part
            total[-1, :-1] += weight[span] @ part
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
        if len(weight) > _FEW_ROWS:
            usual = np.median(weight[:: len(weight) // 101 + 1])
            others = np.flatnonzero(weight != usual)
            if usual and 2 * len(others) < len(weight):
                return usual * self._unweighted + gram(self.X[others], weight[others] - usual)
        return gram(self.X, weight)

    def several(self, weights: np.ndarray) -> Iterable[np.ndarray]:
        """For each row of the weights. With few features, one product of matrices gives them all."""
        width = self.X.shape[1] + 1
        n_products = self.X.shape[0] * width * (width + 1) // 2
        if len(weights) < 2 or width > _FEW_FEATURES or n_products > _MOST_PRODUCTS or is_sparse(self.X):
            return map(self, weights)
        products, places = self._products
        return (weights @ products.T)[:, places]

    @cached_property
    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """The products of each two columns of [X, 1], as rows; and the place of each pair among those."""
        columns = np.vstack([self.X.T, np.ones(len(self.X))])
        first, second = np.triu_indices(len(columns))
        places = np.empty((len(columns), len(columns)), dtype=int)
        places[first, second] = places[second, first] = np.arange(len(first))
        return np.vstack([column * columns[j:] for j, column in enumerate(columns)]), places


def whiten(game: LinearGame, weight: np.ndarray) -> tuple[Grams, Matrix]:
    """Features whose weighted second moments, the penalty's included, are about the identity.

    Also returns the map P from the weights of those features to the game's.
    """
    layout = game.layout
    X = game.X
    if not game.n_rows:
        return Grams(X), _diagonal_map(layout, np.ones(layout.n_features))
    total = weight.sum() or 1.0
    share = weight / total
    ridge = game.penalty.typical_curvature(total)
    stays_sparse = is_sparse(X) and X.shape[0] * X.shape[1] > max(_LARGE, 4 * X.nnz)
    if layout.size > DENSE_WEIGHTS or stays_sparse:  # Only the columns' sizes are evened out.
        moments = share @ (X * X) + ridge
        scale = 1 / np.sqrt(np.where(moments > 0, moments, 1))
        return Grams(by_rows(X * scale)), _diagonal_map(layout, scale)

    X = dense(X)
    grams = Grams(X)
    if X.size > _LARGE and _is_nearly_white(grams(weight) / total, ridge):
        return grams, np.eye(layout.size)
    mean = share @ X if layout.biased else np.zeros(X.shape[1])
    transform = _whitening(X, share, mean, ridge)
    whitened = np.empty((len(X), transform.shape[1]), order="F")  # so that weighting the rows runs along a column
    for rows in blocks(len(X), 2048):
        whitened.T[:, rows] = transform.T @ (X[rows] - mean).T
    return Grams(whitened), _dense_map(layout, transform, mean)


def _diagonal_map(layout: WeightLayout, scale: np.ndarray) -> Matrix:
    """P for the features X·diag(scale)."""
    diagonal = np.concatenate([np.tile(scale, layout.row_costs.n_scores), np.ones(len(layout.biased))])
    if layout.size > DENSE_WEIGHTS:
        return scipy.sparse.diags_array(diagonal, format="csr")
    return np.diag(diagonal)


def _dense_map(layout: WeightLayout, transform: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """P for the features (X − mean)·transform."""
    whitened = replace(layout, n_features=transform.shape[1])
    P = np.zeros((layout.size, whitened.size))
    P[layout.n_coef :, whitened.n_coef :] = np.eye(len(layout.biased))
    for score in range(layout.row_costs.n_scores):
        columns = whitened.coef(score)
        P[layout.coef(score), columns] = transform
        if layout.fit_intercept:
            P[layout.bias(score), columns] = -mean @ transform
        else:  # moving the score is moving the thresholds the other way
            P[layout.n_coef :, columns] = mean @ transform
    return P


def _is_nearly_white(moments: np.ndarray, ridge: float) -> bool:
    values = np.linalg.eigvalsh(np.nan_to_num(moments)) + ridge
    return bool(values[0] > 1 / _NEARLY_WHITE and values[-1] < _NEARLY_WHITE)


def _whitening(X: np.ndarray, share: np.ndarray, mean: np.ndarray, ridge: float) -> np.ndarray:
    """T with Tᵀ·(covariance + ridge)·T = I, without the directions in which only rounding varies."""
    root = np.sqrt(share)[:, None]
    covariance = ridge * np.eye(X.shape[1])
    is_even = share.min() == share.max()
    for rows in blocks(len(X), 2048):
        part = X[rows] - mean
        if is_even:
            covariance += part.T @ part * share[0]
        else:
            part *= root[rows]
            covariance += part.T @ part
    # Rounding is relative to the columns as given, so they are scaled before they are centred.
    squares = np.diag(covariance)
    if not ridge:
        squares = squares + mean**2
    size = np.sqrt(np.where(squares > 0, squares, 1))
    values, vectors = np.linalg.eigh(covariance / size / size[:, None])
    if values[0] > 1e-9:
        return vectors / np.sqrt(values) / size[:, None]

    # The covariance has lost the small directions; QR keeps them.
    factor = np.diag(np.sqrt(ridge) / size)
    for rows in blocks(len(X), 4096):
        factor = triangle_of(np.vstack([factor, (X[rows] - mean) * root[rows] / size]))
    _, singular, vectors = np.linalg.svd(factor)
    if ridge:
        singular = np.maximum(singular, 1e-8)
    elif singular[0] <= RANK_TOLERANCE:  # No column varies.
        singular = np.ones(len(singular))
    kept = singular > RANK_TOLERANCE * max(singular[0], 1)
    return vectors[kept].T / singular[kept] / size[:, None]
