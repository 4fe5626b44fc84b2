"""``cvxssl demo``."""

from argparse import ArgumentParser, Namespace

SUMMARY = "see a safe gain, and a proof that there is none, on real data"
EXAMPLES = """\
example:
  cvxssl demo"""

_LABELS_PER_CLASS = 10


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
    X, truth, classes = bundled.data, bundled.target, bundled.target_names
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
    for title, loss in (("1. Least squares", "quadratic"), ("2. Logistic regression", "logistic")):
        problem = build_task(Dataset(X.copy(), labels, columns), Settings(loss=loss)).problem
        print(f"\n{title}\n\n$ cvxssl oracle DATA --loss {loss}\n{problem.membership()}")
        solution = problem.solve()
        print(f"\n$ cvxssl fit DATA --loss {loss}\n{solution}")
        if solution.improved:
            models = solution.baseline, solution.model
            losses = [problem.risk(model, truth[hidden].astype(float)) for model in models]
            errors = [(model.predict(X[hidden]) != classes[truth[hidden]]).sum() for model in models]
            print(
                f"\nWith the hidden labels put back, the penalised loss goes from {losses[0]:.1f} to {losses[1]:.1f}.\n"
                f"The errors on those rows, of which nothing is guaranteed, go from {errors[0]} to {errors[1]}."
            )
    print("\nNext: 'cvxssl fit YOUR.csv', with an empty label in each unlabeled row. See 'cvxssl fit --help'.")
    return 0
