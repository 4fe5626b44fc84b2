"""A fairness constraint: the two sexes' mean scores may differ by at most 0.05.

The task is to tell whose diabetes progresses more than the median. The constraint needs no label, so it covers all
rows. It is about mean scores, and does not make the rates of prediction equal. The guarantee concerns the penalised
quadratic loss on these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

import cvxssl

data = load_diabetes()
X = scale(data.data)
y = data.target > np.median(data.target)
sex = X[:, data.feature_names.index("sex")] > 0
difference = X[sex].mean(axis=0) - X[~sex].mean(axis=0)

free = cvxssl.Problem(X[:20], y[:20], X[20:], penalty=cvxssl.L2(1))
problem = free.replace(constraints=lambda coef, intercept: [cp.abs(difference @ coef) <= 0.05])
solution = problem.solve()

print(f"Proven gain under every labeling: {solution.guaranteed_gain:.1f}")
print(f"{'':25}{'gap in mean score':>19}{'loss under the true labels':>28}")
for name, model in [
    ("supervised, unconstrained", free.supervised()),
    ("safe, unconstrained", free.solve().model),
    ("supervised, constrained", solution.baseline),
    ("safe, constrained", solution.model),
]:
    print(f"{name:25}{abs(difference @ model.coef):19.3f}{free.risk(model, y[20:]):28.1f}")
