"""A kernel machine with a graph-Laplacian penalty, on two moons with six labels.

The penalty assumes that neighbours have like scores. It is part of the baseline too, so nothing proves that assumption
safe. Beyond it there is little to gain, until we also state that the moons are equally large. The guarantee concerns
the penalised quadratic loss on these rows, not accuracy.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.neighbors import kneighbors_graph

import cvxssl

points, y = make_moons(200, noise=0.07, random_state=0)
X = Nystroem(gamma=2.0, n_components=20, random_state=0).fit_transform(points)  # ‖coef‖ is the kernel's norm

# The Laplacian is BᵀB, with B the graph's incidence matrix. As a sum of squares, it is convex in floats too.
first, second = kneighbors_graph(points, 6).nonzero()
BX = X[first] - X[second]

plain = cvxssl.Problem(X[:6], y[:6], X[6:], penalty=cvxssl.L2(0.001))
problem = plain.replace(penalty=cvxssl.L2(0.001) + (lambda coef: 0.01 * cp.sum_squares(BX @ coef)))
solution = problem.solve()

left = 100 - int(y[:6].sum())
counted = problem.replace(knowledge=[cvxssl.ClassCount(1, left, left)])
counted_solution = counted.solve()

print(f"Proven gain under every labeling: {solution.guaranteed_gain:.3f}")
print(f"Proven gain if each moon has 100 rows: {counted_solution.guaranteed_gain:.1f}")
print(f"{'':21}{'loss under the true labels':>28}{'accuracy':>10}")
for name, model in [
    ("supervised, no graph", plain.supervised()),
    ("supervised, Laplacian", solution.baseline),
    ("safe, Laplacian", solution.model),
    ("safe, with the count", counted_solution.model),
]:
    print(f"{name:21}{problem.risk(model, y[6:]):28.1f}{np.mean(model.predict(X[6:]) == y[6:]):10.2f}")
