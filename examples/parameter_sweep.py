"""One Game, solved for several values of a cvxpy.Parameter: the weight of a lasso penalty.

Each value has its own baseline and its own objective, so the gains do not tell which value is best. The guarantee
concerns the penalised quadratic loss on these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

import cvxssl

X, progress = load_diabetes(return_X_y=True)
X = np.column_stack([scale(X), np.ones(len(X))])
y = np.where(progress > np.median(progress), 1, -1)

w = cp.Variable(11, name="w")  # the last is the intercept
alpha = cp.Parameter(nonneg=True, name="alpha")
labeled = X[:20] @ w
unlabeled = X[20:] @ w
game = cvxssl.Game(
    risk=cp.sum_squares(labeled - y[:20]) + alpha * cp.norm1(w[:-1]),
    costs=[cp.square(unlabeled + 1), cp.square(unlabeled - 1)],
    classes=[-1, 1],
)

solutions = {}
print(f"{'alpha':>5}{'status':>16}{'proven gain':>13}")
for value in (0.3, 1, 3, 30):
    alpha.value = value
    solution = game.solve()
    solutions[value] = solution
    print(f"{value:5g}{solution.status:>16}{solution.guaranteed_gain:13.1f}")
