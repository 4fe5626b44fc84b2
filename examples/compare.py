"""Learning curves of three semi-supervised methods on the breast cancer data, with 35 labels.

The pessimistic fit's loss on the given rows is never above the supervised one. Nothing is promised of its error.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

import cvxssl

X, y = load_breast_cancer(return_X_y=True)

# A study would take more splits, such as the default 10 repeats of 10 folds, and n_jobs=-1.
comparison = cvxssl.compare(
    X, y, ["pessimistic", "self_learning", "icls"], n_unlabeled=[8, 40, 240], repeats=2, folds=2
)
print(comparison)

comparison.save("comparison.csv")
comparison.plot().savefig("comparison.png")
plt.show()
