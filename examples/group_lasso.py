"""A penalty of your own: the group lasso, which drops whole groups of columns.

The breast cancer data has three columns for each of ten measurements: its mean, its error and its worst value. The
safe fit keeps the penalty, but need not be as sparse as the supervised one. The guarantee concerns the penalised
quadratic loss on these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import cvxssl

data = load_breast_cancer()
order = np.random.default_rng(0).permutation(len(data.target))[:220]
X = scale(data.data)[order]
y = data.target[order]


def group_lasso(coef):
    return sum(cp.norm(coef[measurement::10]) for measurement in range(10))


problem = cvxssl.Problem(X[:20], y[:20], X[20:], penalty=group_lasso)
solution = problem.solve()

print(f"Proven gain under every labeling: {solution.guaranteed_gain:.1f}")
print(f"{'':10}{'measurements used':>19}{'loss under the true labels':>28}")
for name, model in [("supervised", solution.baseline), ("safe", solution.model)]:
    # A solver's zeros are only nearly zero.
    used = np.linalg.norm(model.coef.reshape(3, 10), axis=0) > 1e-5
    print(f"{name:10}{used.sum():19}{problem.risk(model, y[20:]):28.1f}")
