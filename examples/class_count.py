"""Logistic regression cannot improve safely on unlabeled rows, until you say how many of them are malignant.

The guarantee concerns the logistic loss on the training rows, and holds only if the stated count is true. It says
nothing about the test error, which is shown whichever way it goes.
"""

from importlib.util import find_spec

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import StandardScaler

import cvxssl

data = load_breast_cancer()
y = data.target_names[data.target]


class Split:
    """20 labeled rows, 380 unlabeled ones, and 169 for the test."""

    def __init__(self, seed):
        order = np.random.default_rng(seed).permutation(len(y))
        labeled, unlabeled, self.test = np.split(order, [20, 400])
        self.X = StandardScaler().fit(data.data[np.append(labeled, unlabeled)]).transform(data.data)
        self.rows = self.X[labeled], y[labeled], self.X[unlabeled]
        self.truth = y[unlabeled] == "malignant"
        self.count = self.truth.sum()

    def problem(self, count=None):
        knowledge = []
        if count is not None:
            knowledge.append(cvxssl.ClassCount("malignant", count, count))
        return cvxssl.Problem(*self.rows, loss="logistic", penalty=cvxssl.L2(1), knowledge=knowledge)

    def test_error(self, model):
        return np.mean(model.predict(self.X[self.test]) != y[self.test])

    def show(self, name, solution):
        problem = self.problem()
        before = problem.risk(solution.baseline, self.truth)
        after = problem.risk(solution.model, self.truth)
        errors = f"{self.test_error(solution.baseline):6.1%} ->{self.test_error(solution.model):6.1%}"
        line = f"{name:>12}{solution.guaranteed_gain:15.2f}{before:19.2f} ->{after:7.2f}{errors:>19}"
        if before - after < solution.guaranteed_gain:
            line += "   promise broken"
        print(line)


HEADER = f"{'claimed gain':>15}{'loss under the true labels':>29}{'test error':>19}"

print(f"With the true count, on seven splits:\n{'split':>12}{HEADER}")
splits = [Split(seed) for seed in range(7)]
solutions = [split.problem(split.count).solve() for split in splits]
for seed, (split, solution) in enumerate(zip(splits, solutions, strict=True)):
    split.show(seed, solution)

median = np.argsort([solution.guaranteed_gain for solution in solutions])[len(splits) // 2]
split = splits[median]
print(f"\nSplit {median} has the median gain. Without the count, it is stuck:\n{split.problem().solve()}")
print(f"\nWith the count, it improves:\n{solutions[median]}")

print(f"\nThe true count is {split.count}. A wrong one claims a gain too, and may do harm:")
print(f"{'stated count':>12}{HEADER}")
for count in split.count + np.array([-60, -20, 0, 20, 60]):
    split.show(count, split.problem(count).solve())

curve = cvxssl.gain_curve(split.problem(), "malignant", split.truth.mean())
print(f"\nHow well must the count be known?\n{curve}")
if find_spec("matplotlib"):
    curve.plot().figure.savefig("gain_curve.png")
    print("The plot is in gain_curve.png.")
