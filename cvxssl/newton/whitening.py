"""Whitened features, whose weighted second moments are about the identity, and sums of their outer products."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import scipy

from cvxssl.matrices import blocks, dense, is_sparse
from cvxssl.model.game import LinearGame

#: Up to this many weights, matrices over the weights are dense.
DENSE_WEIGHTS = 1200
#: Relative to the largest, a singular value of the scaled columns below this is taken for rounding.
RANK_TOLERANCE = 1e-13
#: A whitened copy of more entries is spared, unless rounding would then grow by more than the second number.
_LARGEST_COPY, _MOST_GROWTH = 2**21, 100


@dataclass(frozen=True, eq=False)
class Whitened:
    """The matrix (X − mean)·transform, which is formed only for rows that an index array picks.

    ``moments`` has the :func:`gram` at the weight 1 of some blocks of X, under their first and last row.
    """

    X: np.ndarray
    mean: np.ndarray
    transform: np.ndarray
    moments: dict[tuple[int, int], np.ndarray]
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.X.shape

    @property
    def size(self) -> int:
        return self.X.size

    def __getitem__(self, rows: slice | np.ndarray) -> Any:
        if isinstance(rows, slice):
            X, known = self.X[rows], self.moments.get((rows.start, rows.stop))
            return replace(self, X=X, moments={} if known is None else {(0, len(X)): known})
        return _formed(self.X, rows, self.mean, self.transform)

    def part(self, rows: np.ndarray) -> Any:
        """These rows, which stay unformed if they are many and have the weight 1."""
        if not self.moments or len(rows) * self.shape[1] < _LARGEST_COPY // 4:
            return self[rows]
        X = self.X.T.take(rows, 1).T if self.X.flags.f_contiguous else self.X[rows]
        return replace(self, X=X, moments=_block_moments(X, np.ones(len(X))))

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        weights = self.transform @ weights
        product = self.X @ weights
        return np.subtract(product, self.mean @ weights, out=product)

    def __rmatmul__(self, per_row: np.ndarray) -> np.ndarray:
        sums = sum(per_row[:, rows] @ self.X[rows] for rows in blocks(len(self.X), 8192))
        return (sums - per_row.sum(-1, keepdims=True) * self.mean) @ self.transform

    def gram(self, weight: np.ndarray) -> np.ndarray:
        # Under the quadratic loss most rows have the same curvature, and only the others need to be read.
        usual, known = quantile(weight[:: len(weight) // 100 + 1], 0.5), self.moments.get((0, len(weight)))
        if known is not None and 4 * len(others := np.flatnonzero(weight != usual)) < len(weight):
            raw = usual * known + gram(self.X[others], weight[others] - usual)
        else:
            raw = gram(self.X, weight)
        change = np.eye(len(raw))
        change[:-1, :-1], change[-1, :-1] = self.transform, -self.mean @ self.transform
        return change.T @ raw @ change


def gram(X: Any, weight: np.ndarray) -> np.ndarray:
    """[X, 1]ᵀ·diag(weight)·[X, 1]."""
    if isinstance(X, Whitened):
        return X.gram(weight)
    if len(weight) > 512 and 4 * np.count_nonzero(weight) < len(weight):
        rows = np.flatnonzero(weight)
        X, weight = X[rows], weight[rows]
    total = np.zeros((X.shape[1] + 1,) * 2)
    if is_sparse(X):
        total[:-1, :-1], total[-1, :-1] = (X.T @ (X * weight[:, None])).toarray(), weight @ X
    else:
        is_unweighted = (weight == 1).all()
        for span in blocks(len(weight), 8192 if is_unweighted else 1024):
            total[:-1, :-1] += (X[span].T if is_unweighted else X[span].T * weight[span]) @ X[span]
            total[-1, :-1] += weight[span] @ X[span]
    total[:-1, -1] = total[-1, :-1]
    total[-1, -1] = weight.sum()
    return total


def squared_lengths(X: Any) -> np.ndarray:
    """Of each row."""
    if isinstance(X, Whitened):
        shift, lengths = (X.mean @ X.transform)[:, None], np.empty(X.shape[0])
        for rows in blocks(len(lengths), 2**17 // len(shift) + 1):
            formed = X.transform.T @ X.X[rows].T
            lengths[rows] = squared_lengths(np.subtract(formed, shift, out=formed).T)
        return lengths
    return (X * X).sum(1) if is_sparse(X) else np.einsum("ij,ij->i", X, X)


def quantile(values: np.ndarray, share: float) -> float:
    """One of the values. NumPy's own interpolates, which turns infinite ones into NaN."""
    return float(np.sort(values)[int(share * len(values))])


def triangle_of(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def whiten(game: LinearGame, weight: np.ndarray) -> tuple[Any, Any]:
    """Features whose weighted second moments, the penalty's included, are about the identity; and the map P."""
    layout, X, total = game.layout, game.X, weight.sum() or 1.0
    n_scores, n_biases = layout.template.n_scores, len(layout.biased)
    ridge = min(game.penalty.l2 / total + min(game.penalty.l1 / total, 1e100) ** 2, 1e200)
    if not game.n_rows:
        size = layout.size
        return X, scipy.sparse.eye_array(size, format="csr") if size > DENSE_WEIGHTS else np.eye(size)
    if layout.size > DENSE_WEIGHTS or (is_sparse(X) and X.shape[0] * X.shape[1] > max(2**21, 4 * X.nnz)):
        moments = (weight / total) @ (X * X) + ridge
        scale = 1 / np.sqrt(np.where(moments > 0, moments, 1))
        P = scipy.sparse.diags_array(np.concatenate([np.tile(scale, n_scores), np.ones(n_biases)]), format="csr")
        scaled = scipy.sparse.csr_array(X * scale) if is_sparse(X) else X * scale
        return scaled, P if layout.size > DENSE_WEIGHTS else P.toarray()
    X = dense(X)
    # The supervised fit reads its program's features as an array.
    whitened: Any = _unformed(X, weight, n_biases > 0, ridge) if game.n_unlabeled and X.size > _LARGEST_COPY else None
    if whitened is None:
        share = weight / total
        mean = share @ X if n_biases else np.zeros(X.shape[1])
        transform = _whitening(X, share, mean, ridge)
        whitened = _formed(X, None, mean, transform)
    else:
        mean, transform = whitened.mean, whitened.transform
    P = np.zeros((layout.size, n_scores * transform.shape[1] + n_biases))
    P[layout.n_coef :, P.shape[1] - n_biases :] = np.eye(n_biases)
    for score in range(n_scores):
        columns = slice(score * transform.shape[1], (score + 1) * transform.shape[1])
        P[layout.coef(score), columns] = transform
        if layout.fit_intercept:
            P[layout.bias(score), columns] = -mean @ transform
        else:  # moving the score is moving the thresholds the other way
            P[layout.n_coef :, columns] = mean @ transform
    return whitened, P


def _formed(X: np.ndarray, rows: np.ndarray | None, mean: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """These rows, or all. Each column lies together in memory, so that weighting the rows runs along it."""
    whitened = np.empty((len(X if rows is None else rows), transform.shape[1]), order="F")
    for some in blocks(len(whitened), 2048):
        whitened.T[:, some] = transform.T @ (X[some if rows is None else rows[some]] - mean).T
    return whitened


def _block_moments(X: np.ndarray, weight: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """The :func:`gram` of each block, and of all rows."""
    parts = {(rows.start, rows.stop): gram(X[rows], weight[rows]) for rows in blocks(len(X))}
    return parts | {(0, len(X)): reduce(np.add, parts.values())}


def _unformed(X: np.ndarray, weight: np.ndarray, is_centred: bool, ridge: float) -> Whitened | None:
    """None where columns are nearly dependent or far from 0, so that products with X itself would cancel."""
    parts = _block_moments(X, weight)
    moments = parts[0, len(X)]
    second = moments[:-1, :-1] / moments[-1, -1] + ridge * np.eye(X.shape[1])
    mean, size = moments[-1, :-1] / moments[-1, -1] * is_centred, np.sqrt(np.diag(second))
    if not (np.isfinite(second).all() and size.min() > 1e-100):
        return None
    values, vectors = np.linalg.eigh((second - np.outer(mean, mean)) / size / size[:, None])
    if values[0] < _MOST_GROWTH**-2:
        return None
    return Whitened(X, mean, vectors / np.sqrt(values) / size[:, None], parts if (weight == 1).all() else {})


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
