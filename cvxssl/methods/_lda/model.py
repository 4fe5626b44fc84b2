"""Linear discriminant analysis: Gaussian classes with one covariance. Giving x the label k costs

    −ln π_k + ½·ln det Σ + ½·(x − μ_k)ᵀΣ⁻¹(x − μ_k),

which is minus the log-likelihood, but for a constant that no difference of two models has.
"""

from dataclasses import dataclass

import numpy as np
import scipy


@dataclass(frozen=True, eq=False)
class Gaussians:
    """``priors`` (K,), ``means`` (K, d) and ``covariance`` (d, d). They are read-only, as proofs are about them."""

    priors: np.ndarray
    means: np.ndarray
    covariance: np.ndarray

    def __post_init__(self) -> None:
        for array in vars(self).values():
            array.flags.writeable = False

    @classmethod
    def fitted(cls, X: np.ndarray, q: np.ndarray) -> "Gaussians":
        """The model of least cost under the soft labels q (n, K): weighted LDA."""
        counts = q.sum(0)
        means = X[0] + q.T @ (X - X[0]) / counts[:, None]
        scatter = sum(((X - mean).T * weights) @ (X - mean) for mean, weights in zip(means, q.T, strict=True))
        return cls(counts / len(X), means, (scatter + np.transpose(scatter)) / (2 * len(X)))

    def _of_columns(self, columns: np.ndarray) -> "Gaussians":
        return Gaussians(self.priors, self.means[:, columns], self.covariance[np.ix_(columns, columns)])

    def _whitened(self, X: np.ndarray) -> np.ndarray:
        """The rows, from the mean of all, in coordinates where the covariance is the identity."""
        centred = X - self.priors @ self.means
        return scipy.linalg.solve_triangular(np.linalg.cholesky(self.covariance), centred.T, lower=True).T

    def _costs(self, X: np.ndarray) -> np.ndarray:
        """(n, K), in floats."""
        squares = scipy.spatial.distance.cdist(self._whitened(X), self._whitened(self.means), "sqeuclidean")
        return (squares + np.linalg.slogdet(self.covariance)[1]) / 2 - np.log(self.priors)

    def _discriminants(self) -> tuple[np.ndarray, np.ndarray]:
        """coef (K, d) and intercept (K,) of scores whose softmax is the posterior."""
        centre = self.priors @ self.means
        coef = scipy.linalg.cho_solve(scipy.linalg.cho_factor(self.covariance), (self.means - centre).T).T
        return coef, np.log(self.priors) - (coef * (self.means + centre)).sum(1) / 2


def as_vector(model: Gaussians) -> np.ndarray:
    return np.concatenate([model.priors, model.means.ravel(), model.covariance.ravel()])


def from_vector(w: np.ndarray, n_classes: int, n_features: int) -> Gaussians:
    priors, means, covariance = np.split(w.copy(), [n_classes, n_classes * (1 + n_features)])
    return Gaussians(priors, means.reshape(n_classes, -1), covariance.reshape(n_features, -1))
