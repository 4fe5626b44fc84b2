"""``cvxssl demo``."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from cvxssl.api.problem import Problem
    from cvxssl.solving.results import Solution

SUMMARY = "see a safe gain, and a proof that there is none, on real data"
EXAMPLES = """\
example:
  cvxssl demo"""

_LABELS_PER_CLASS = 10
_TITLES = {"quadratic": "1. Least squares", "logistic": "2. Logistic regression"}


def add_arguments(parser: ArgumentParser) -> None:
    """There are none."""


def run(options: Namespace) -> int:
    import numpy as np
    from sklearn.datasets import load_breast_cancer

    from cvxssl.learn.task import Settings, build_task
    from cvxssl.tables.columns import Columns
    from cvxssl.tables.files.dataset import Dataset
    from cvxssl.tables.labels import Labels

    bundled = load_breast_cancer()
    X = bundled.data
    truth = bundled.target
    classes = bundled.target_names
    hidden = np.ones(len(X), dtype=bool)
    for position in range(len(classes)):
        hidden[np.flatnonzero(truth == position)[:_LABELS_PER_CLASS]] = False
    labels = Labels(classes, np.where(hidden, -1, truth))
    columns = Columns(tuple(bundled.feature_names.tolist()))
    print(
        f"Breast Cancer Wisconsin (Wolberg, Street and Mangasarian): {len(X)} tumours, {X.shape[1]} features.\n"
        f"The first {_LABELS_PER_CLASS} rows of each class keep their labels, and the other {hidden.sum()} lose theirs."
        "\nw_sup is the supervised fit, and C the set of fits that some soft labeling of the other rows would give."
    )
    for loss, title in _TITLES.items():
        problem = build_task(Dataset(X.copy(), labels, columns), Settings(loss=loss)).problem
        print(f"\n{title}\n\n$ cvxssl oracle DATA --loss {loss}\n{problem.membership()}")
        solution = problem.solve()
        print(f"\n$ cvxssl fit DATA --loss {loss}\n{solution}")
        if solution.improved:
            print(_with_true_labels(problem, solution, X[hidden], truth[hidden]))
    print("\nNext: 'cvxssl fit YOUR.csv', with an empty label in each unlabeled row. See 'cvxssl fit --help'.")
    return 0


def _with_true_labels(problem: "Problem", solution: "Solution", X: "np.ndarray", truth: "np.ndarray") -> str:
    """``X`` has the unlabeled rows, and ``truth`` the positions of their hidden labels."""
    old_loss = problem.risk(solution.baseline, truth)
    new_loss = problem.risk(solution.model, truth)
    labels = problem.classes[truth]
    old_errors = (solution.baseline.predict(X) != labels).sum()
    new_errors = (solution.model.predict(X) != labels).sum()
    return (
        f"\nWith the hidden labels put back, the penalised loss goes from {old_loss:.1f} to {new_loss:.1f}.\n"
        f"The errors on those rows, of which nothing is guaranteed, go from {old_errors} to {new_errors}."
    )
