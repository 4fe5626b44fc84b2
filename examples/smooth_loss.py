"""A smooth loss of your own, and why its shape decides whether a safe gain exists.

The log-cosh loss is quadratic near a margin of 1 and linear far from it. It rises again, so unlabeled rows can help.
The cubed hinge never rises, and the paper's theorems rule out any safe gain. The guarantee concerns the penalised loss
on these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import cvxssl

X, y = load_breast_cancer(return_X_y=True)
order = np.random.default_rng(0).permutation(len(y))[:220]
X = scale(X)[order]
y = y[order]

losses = {
    "log-cosh": cvxssl.ExpressionLoss(lambda a: cp.logistic(2 * (1 - a)) - (1 - a) - np.log(2)),  # ln cosh(1 − a)
    "cubed hinge": cvxssl.ExpressionLoss(lambda a: cp.power(cp.pos(1 - a), 3)),
}
problems = {
    name: cvxssl.Problem(X[:20], y[:20], X[20:], loss=loss, penalty=cvxssl.L2(0.01)) for name, loss in losses.items()
}
solutions = {name: problem.solve() for name, problem in problems.items()}

print(f"{'':11}{'never rises':>13}{'status':>16}{'proven gain':>13}")
for name, solution in solutions.items():
    print(f"{name:11}{losses[name].is_decreasing!s:>13}{solution.status:>16}{solution.guaranteed_gain:13.1f}")
