"""A curved boundary: the linear fit on Nystroem's kernel features.

The feature map sees no label, so it may be fitted on all rows. The guarantee then concerns the quadratic loss on the
mapped rows, not accuracy.
"""

from importlib.util import find_spec

import numpy as np
from sklearn.datasets import make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

import cvxssl

X, truth = make_moons(600, noise=0.15, random_state=0)
y = np.where(np.arange(len(truth)) < 30, truth, -1)  # -1 marks an unlabeled row
hidden = y == -1

curved = make_pipeline(
    Nystroem(gamma=1.0, n_components=40, random_state=0),
    cvxssl.PessimisticClassifier(alpha=0.01),
).fit(X, y)
straight = cvxssl.PessimisticClassifier(alpha=0.01).fit(X, y)

solution = curved[-1].solution_
print(solution)

features = curved[:-1].transform(X[hidden])
print("\nAccuracy on the unlabeled rows, which nothing guarantees:")
print(f"  straight boundary      {straight.score(X[hidden], truth[hidden]):.3f}")
print(f"  curved, supervised     {np.mean(solution.baseline.predict(features) == truth[hidden]):.3f}")
print(f"  curved, pessimistic    {curved.score(X[hidden], truth[hidden]):.3f}")

if find_spec("matplotlib"):
    ax = cvxssl.plots.boundaries({"curved: on Nystroem features": curved, "straight: on the raw rows": straight}, X, y)
    ax.figure.savefig("nystroem.png")
    print("The plot is in nystroem.png.")
