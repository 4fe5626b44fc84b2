"""A Game that is no linear classifier: Gaussian naive Bayes with equal priors, on three kinds of iris.

Each class has its own variances, so the boundaries are curved. In the precision p = 1/σ² and η = μ/σ², minus the log
density of x is convex: ½·(p·x² − 2·η·x + η²/p − ln p), up to a constant. The guarantee concerns the likelihood of
these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

import cvxssl

X, y = load_iris(return_X_y=True)
X = scale(X)
labeled = np.arange(len(y)) % 5 == 0  # ten of each kind

precision = cp.Variable((3, 4), name="precision")
eta = cp.Variable((3, 4), name="eta")


def cost(rows, k):
    normaliser = sum(cp.quad_over_lin(eta[k, j], precision[k, j]) - cp.log(precision[k, j]) for j in range(4))
    return (rows**2 @ precision[k] - 2 * rows @ eta[k] + normaliser) / 2


risk = sum(cp.sum(cost(X[labeled & (y == k)], k)) for k in range(3))
costs = cp.vstack([cost(X[~labeled], k) for k in range(3)]).T
game = cvxssl.Game(risk, costs)
solution = game.solve()

print(f"Proven gain in log-likelihood under every labeling: {solution.guaranteed_gain:.1f}")
print(f"{'':10}{'loss under the true labels':>28}{'accuracy':>10}")
truth = y[~labeled]
losses = {}
for name, model in [("supervised", solution.baseline), ("safe", solution.model)]:
    precision.value = model["precision"]
    eta.value = model["eta"]
    losses[name] = risk.value + costs.value[np.arange(len(truth)), truth].sum()
    print(f"{name:10}{losses[name]:28.1f}{np.mean(costs.value.argmin(axis=1) == truth):10.2f}")
