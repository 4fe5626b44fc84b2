"""Linear discriminant analysis: Gaussian classes with one covariance. Giving x the label k costs

    −ln π_k + ½·ln det Σ + ½·(x − μ_k)ᵀΣ⁻¹(x − μ_k),

which is minus the log-likelihood, but for a constant that no difference of two models has.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from cvxssl.utils.clock import Clock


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
    def fitted(cls, X: np.ndarray, q: np.ndarray, clock: Clock) -> "Gaussians":
        """The model of least cost under the soft labels q (n, K): weighted LDA."""
        counts = q.sum(0)
        means = X[0] + q.T @ (X - X[0]) / counts[:, None]
        scatter = np.zeros((X.shape[1], X.shape[1]))
        for mean, weights in zip(means, q.T, strict=True):
            clock.check("Fitting LDA")
            deviations = X - mean
            scatter += (deviations.T * weights) @ deviations
        covariance = (scatter + scatter.T) / (2 * len(X))  # exactly symmetric
        return cls(counts / len(X), means, covariance)


def of_columns(model: Gaussians, columns: np.ndarray) -> Gaussians:
    """The model of these features alone."""
    return Gaussians(model.priors, model.means[:, columns], model.covariance[np.ix_(columns, columns)])


def whitened(model: Gaussians, X: np.ndarray) -> np.ndarray:
    """The rows, from the mean of all, in coordinates where the covariance is the identity."""
    centred = X - model.priors @ model.means
    return scipy.linalg.solve_triangular(np.linalg.cholesky(model.covariance), centred.T, lower=True).T


def float_costs(model: Gaussians, X: np.ndarray) -> np.ndarray:
    """Of each row under each label, (n, K)."""
    squares = scipy.spatial.distance.cdist(whitened(model, X), whitened(model, model.means), "sqeuclidean")
    _, log_det = np.linalg.slogdet(model.covariance)
    return (squares + log_det) / 2 - np.log(model.priors)


def discriminants(model: Gaussians) -> tuple[np.ndarray, np.ndarray]:
    """coef (K, d) and intercept (K,) of scores whose softmax is the posterior.

    With the mean m of all rows, coef_k = Σ⁻¹(μ_k − m) and intercept_k = ln π_k − coef_k·(μ_k + m)/2.
    """
    m = model.priors @ model.means
    coef = scipy.linalg.cho_solve(scipy.linalg.cho_factor(model.covariance), (model.means - m).T).T
    intercept = np.log(model.priors) - (coef * (model.means + m)).sum(1) / 2
    return coef, intercept


def as_vector(model: Gaussians) -> np.ndarray:
    return np.concatenate([model.priors, model.means.ravel(), model.covariance.ravel()])


def from_vector(w: np.ndarray, n_classes: int, n_features: int) -> Gaussians:
    priors, means, covariance = np.split(w.copy(), [n_classes, n_classes * (1 + n_features)])
    return Gaussians(priors, means.reshape(n_classes, -1), covariance.reshape(n_features, -1))
