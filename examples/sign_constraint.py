"""Put the game into a CVXPY program of your own, and prove its answer safe.

In the breast cancer data, no measurement of a cell should make a tumour look less malignant as it grows. So every
coefficient must be at least 0. The guarantee concerns the quadratic loss on these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import cvxssl

data = load_breast_cancer()
order = np.random.default_rng(0).permutation(len(data.target))
X, malignant = scale(data.data)[order], data.target[order] == 0
rows = X[:20], malignant[:20], X[20:]
penalty = cvxssl.L2(1)


def nonnegative_model(coef, intercept):
    """A solver meets a constraint only to its tolerance. Clip first, so that the proof is about what you use."""
    return cvxssl.LinearModel(coef.value.clip(min=0), intercept.value)


# The baseline must meet the constraint too. Otherwise there may be no constrained model that is safe against it.
unconstrained = cvxssl.Problem(*rows, penalty=penalty)
supervised = unconstrained.to_cvxpy("supervised")
coef, intercept = supervised.var_dict["coef"], supervised.var_dict["intercept"]
cp.Problem(supervised.objective, [*supervised.constraints, coef >= 0]).solve(solver="CLARABEL")
baseline = nonnegative_model(coef, intercept)

problem = cvxssl.Problem(*rows, penalty=penalty, baseline=baseline)
worst_case, constraints = problem.worst_case_expression(coef, intercept)
cp.Problem(cp.Minimize(worst_case), [*constraints, coef >= 0]).solve(solver="CLARABEL")
candidate = nonnegative_model(coef, intercept)

# A solver's "optimal" proves nothing. The audit does, and where it cannot, the baseline is the safe answer.
audit = problem.audit(candidate)
model = candidate if audit.is_safe else baseline
print(audit)
print("(The best worst case and the best fit are those of all models, with or without the constraint.)\n")

print(f"{'':28}{'negative coefficients':>22}{'loss under the true labels':>30}")
for name, each in [
    ("supervised, unconstrained", unconstrained.supervised()),
    ("supervised, constrained", baseline),
    ("safe, constrained", model),
]:
    print(f"{name:28}{(each.coef < 0).sum():22}{problem.risk(each, malignant[20:]):30.1f}")
