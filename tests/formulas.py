"""Every surrogate's costs, written out from their formulas with nothing of cvxssl's, and small problems to try."""

from itertools import combinations, product

import numpy as np
from scipy.special import expit, logsumexp

import cvxssl

PHI = {
    "quadratic": lambda a: (1 - a) ** 2,
    "absolute": lambda a: np.abs(1 - a),
    "huber": lambda a: np.where(np.abs(1 - a) <= 1, (1 - a) ** 2, 2 * np.abs(1 - a) - 1),
    "hinge": lambda a: np.maximum(1 - a, 0),
    "squared_hinge": lambda a: np.maximum(1 - a, 0) ** 2,
    "logistic": lambda a: np.logaddexp(0, -a),
    "exponential": lambda a: np.exp(-a),
}
UNORDERED = ["one_vs_rest", "one_vs_one", "weston_watkins", "crammer_singer", "lee_lin_wahba"]
WITH_LOSS = [*UNORDERED, "all_threshold", "immediate_threshold", "cost_matrix"]
OWN_LOSS = ["multinomial", "cumulative_link", "least_absolute_error"]
EVERY = [*product(WITH_LOSS, PHI), *((name, None) for name in OWN_LOSS)]
#: One loss for each surrogate, for tests of what does not depend on the loss.
EACH = [*zip(WITH_LOSS, [*PHI, "hinge"], strict=False), *((name, None) for name in OWN_LOSS)]


def matrix(n):
    """Predicting too low costs the square of the distance, and too high half the distance."""
    return np.array([[(k - j) ** 2 if j < k else (j - k) / 2 for j in range(n)] for k in range(n)])


def argument(surrogate, n):
    return cvxssl.CostSensitive(matrix(n)) if surrogate == "cost_matrix" else surrogate


def cost(surrogate, loss, n, k, f, theta=None):
    """The cost of the label k (from 0) for each row of the scores f."""
    phi, others = PHI.get(loss), [j for j in range(n) if j != k]
    if surrogate == "binary":
        return phi(f if k else -f)
    if surrogate == "one_vs_rest":
        return phi(f[:, k]) + sum(phi(-f[:, j]) for j in others)
    if surrogate == "one_vs_one":
        duel = np.zeros((n, n, len(f)))
        for column, (a, b) in enumerate(combinations(range(n), 2)):
            duel[a, b], duel[b, a] = f[:, column], -f[:, column]
        return sum(phi(duel[k, j]) for j in others)
    if surrogate == "weston_watkins":
        return sum(phi(f[:, k] - f[:, j]) for j in others)
    if surrogate == "crammer_singer":
        return np.max([phi(f[:, k] - f[:, j]) for j in others], axis=0)
    if surrogate == "lee_lin_wahba":
        return sum(phi(-f[:, j]) for j in others)
    if surrogate == "multinomial":
        return logsumexp(f, axis=1) - f[:, k]
    if surrogate == "least_absolute_error":
        return np.abs(k + 1 - f)
    if surrogate == "cumulative_link":
        cuts = [-np.inf, *theta, np.inf]
        return -np.log(expit(cuts[k + 1] - f) - expit(cuts[k] - f))
    weights = {
        "all_threshold": np.ones(n - 1),
        "immediate_threshold": [j in (k - 1, k) for j in range(n - 1)],
        "cost_matrix": np.abs(np.diff(matrix(n)[k])),
    }[surrogate]
    return sum(weights[j] * phi(f - theta[j] if j < k else theta[j] - f) for j in range(n - 1))


class Case:
    """A seeded problem that is small enough to try all of its labelings."""

    def __init__(self, surrogate, loss, seed=0, n=3, n_unlabeled=5, l1=0.0, l2=0.5):
        rng = np.random.default_rng(seed)
        self.surrogate, self.loss, self.n, self.l1, self.l2 = surrogate, loss, n, l1, l2
        centres = np.column_stack([np.linspace(-1.5, 1.5, n), rng.standard_normal(n)])
        self.y, self.hidden = np.arange(4 * n) % n, rng.integers(n, size=n_unlabeled)
        self.X = centres[self.y] + rng.standard_normal((4 * n, 2))
        self.X_unlabeled = 2 * centres[self.hidden] + rng.standard_normal((n_unlabeled, 2))
        self.labelings = np.array(list(product(range(n), repeat=n_unlabeled)))

    def problem(self, **options):
        penalty = cvxssl.L1(self.l1) + cvxssl.L2(self.l2) if self.l1 or self.l2 else None
        settings = {"loss": self.loss, "surrogate": argument(self.surrogate, self.n), "penalty": penalty}
        return cvxssl.Problem(self.X, self.y, self.X_unlabeled, classes=range(self.n), **settings, **options)

    def costs(self, model, X):
        f = X @ model.coef.T + model.intercept
        return np.column_stack([cost(self.surrogate, self.loss, self.n, k, f, model.thresholds) for k in range(self.n)])

    def risk(self, model):
        penalty = self.l1 * np.abs(model.coef).sum() + self.l2 * np.square(model.coef).sum()
        return self.costs(model, self.X)[np.arange(len(self.y)), self.y].sum() + penalty

    def differences(self, model, baseline):
        """D under each of the labelings."""
        change = self.costs(model, self.X_unlabeled) - self.costs(baseline, self.X_unlabeled)
        return self.risk(model) - self.risk(baseline) + change[np.arange(len(change)), self.labelings].sum(1)

    def moved(self, model, seed, size=0.3):
        """Another model that meets the surrogate's constraints."""
        rng = np.random.default_rng(seed)

        def near(values):
            values = np.round((values + size * rng.standard_normal(np.shape(values))) * 2**30) / 2**30
            if self.surrogate == "lee_lin_wahba":
                values[-1] = -values[:-1].sum(0)
            return values

        rule = {"classes": model.classes, "surrogate": model.surrogate}
        if model.thresholds is None:
            return cvxssl.LinearModel(near(model.coef), near(model.intercept), **rule)
        return cvxssl.LinearModel(near(model.coef), thresholds=np.sort(near(model.thresholds)), **rule)
