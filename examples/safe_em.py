"""EM with a table of counts is accurate on average, but has no guarantee. Its safe version has one.

The groups are 20 clusters of the unlabeled rows, and their counts come from the hidden labels.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import cvxssl


def with_count(scores, count):
    """The probabilities σ(scores + shift), with the shift at which they sum to the count."""
    if count in (0, len(scores)):
        return np.full(len(scores), count / len(scores))
    reach = np.abs(scores).max() + np.log(len(scores)) + 1
    shift = brentq(lambda shift: expit(scores + shift).sum() - count, -reach, reach)
    return expit(scores + shift)


def em(problem, X_unlabeled, groups, counts, steps=10):
    """The probabilities (U, 2) at which EM ends. ``counts`` has each group's number of rows of the second class."""
    model = problem.supervised()
    q = np.zeros(len(X_unlabeled))
    for _ in range(steps):
        scores = model.decision_function(X_unlabeled)
        for group, count in counts.items():
            q[groups == group] = with_count(scores[groups == group], count)
        model = problem.minimizer(q)
    return np.column_stack([1 - q, q])


if __name__ == "__main__":
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    labeled, unlabeled, test = np.split(np.random.default_rng(0).permutation(len(y)), [20, 400])
    groups = KMeans(20, random_state=0).fit_predict(X[unlabeled])
    counts = pd.crosstab(groups, y[unlabeled])
    table = cvxssl.ClassTable(groups, counts)
    problem = cvxssl.Problem(
        X[labeled], y[labeled], X[unlabeled], loss="logistic", penalty=cvxssl.L2(1), knowledge=table
    )

    proposal = em(problem, X[unlabeled], groups, counts[1])
    solution = problem.safe_version(proposal, keep=0.1)

    models = {
        "supervised": solution.baseline,
        "pessimistic": problem.solve().model,
        "EM": problem.minimizer(proposal),
        "safe EM": solution.model,
    }
    print(f"{'worst case':>23}{'loss under the true labels':>28}{'test error':>12}")
    for name, model in models.items():
        worst_case = problem.audit(model).worst_case
        loss = problem.risk(model, y[unlabeled])
        error = np.mean(model.predict(X[test]) != y[test])
        print(f"{name:12}{worst_case:11.1f}{loss:28.1f}{error:12.1%}")
