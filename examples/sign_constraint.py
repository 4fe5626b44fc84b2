"""Constraints on the weights, which bind the supervised fit and the safe one alike.

In the breast cancer data, no measurement of a cell should make a tumour look less malignant as it grows. So every
coefficient must be at least 0. The guarantee concerns the penalised quadratic loss on these rows, not accuracy.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import cvxssl

data = load_breast_cancer()
order = np.random.default_rng(0).permutation(len(data.target))
X = scale(data.data)[order]
malignant = data.target[order] == 0

free = cvxssl.Problem(X[:20], malignant[:20], X[20:], penalty=cvxssl.L2(1))
problem = free.replace(constraints=lambda coef, intercept: [coef >= 0])
solution = problem.solve()

print(f"Proven gain under every labeling: {solution.guaranteed_gain:.1f}")
print(f"{'':25}{'negative coefficients':>23}{'loss under the true labels':>28}")
for name, model in [
    ("supervised, unconstrained", free.supervised()),
    ("supervised, constrained", solution.baseline),
    ("safe, constrained", solution.model),
]:
    print(f"{name:25}{(model.coef < 0).sum():23}{free.risk(model, malignant[20:]):28.1f}")
