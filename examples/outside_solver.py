"""A solver of your own in the benchmark, once as a Python function and once as a command that exchanges files.

python outside_solver.py
cvxssl bench --function mine outside_solver.py:solve --problems quadratic
cvxssl bench --command mine 'python outside_solver.py --files' --problems quadratic
cvxssl bench --function mine outside_solver.py:solve --problems wide-quadratic --history-plot steps.png
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np


def solve(instance):
    """The quadratic loss, by coordinate ascent on the adversary's q. For a given q, the best w is a ridge fit.

    It yields the weights after each sweep, so the benchmark judges them all. The last ones are its answer.
    """
    if instance.loss != "quadratic" or instance.l1 or instance.count is not None or instance.extras:
        raise NotImplementedError("only plain least squares, with no knowledge")
    A = np.column_stack([instance.X, np.ones(len(instance.X))])
    B = np.column_stack([instance.X_unlabeled, np.ones(len(instance.X_unlabeled))])
    ridge = instance.l2 * np.eye(A.shape[1])
    ridge[-1, -1] = 0  # The intercept has no penalty.
    inverse = np.linalg.pinv(A.T @ A + B.T @ B + ridge)
    derivatives = B @ inverse  # of w, by each unlabeled row's target
    baseline_scores = B @ instance.baseline
    targets = baseline_scores.clip(-1, 1)  # 2q − 1
    w = inverse @ (A.T @ instance.y + B.T @ targets)
    for _ in range(100):
        for i, (row, derivative) in enumerate(zip(B, derivatives, strict=True)):
            # The best target gives the row its baseline's score, as far as [−1, 1] allows.
            unclipped = targets[i] + (baseline_scores[i] - row @ w) / (row @ derivative)
            target = min(max(unclipped, -1), 1)
            w = w + (target - targets[i]) * derivative
            targets[i] = target
        yield w[:-1], w[-1]


def solve_files():
    """What a program in any language does: read the working folder, and write answer.txt."""
    settings = json.loads(Path("problem.json").read_text())
    tables = {name: np.loadtxt(f"{name}.csv", delimiter=",", ndmin=2) for name in ("X", "X_unlabeled")}
    tables |= {name: np.loadtxt(f"{name}.csv", ndmin=1) for name in ("y", "baseline")}
    count = settings["count_low"], settings["count_high"]
    if count == (0, settings["n_unlabeled"]):  # That says nothing.
        count = None
    extras = settings["weighted"] or not settings["fit_intercept"]
    instance = SimpleNamespace(**settings, **tables, count=count, extras=extras)
    try:
        coef, intercept = list(solve(instance))[-1]
    except NotImplementedError:
        sys.exit(77)
    np.savetxt("answer.txt", np.append(coef, intercept))


if __name__ == "__main__":
    if sys.argv[1:] == ["--files"]:
        solve_files()
    else:
        import cvxssl

        solvers = {"as a function": solve, "as a command": [sys.executable, __file__, "--files"]}
        report = cvxssl.bench(solvers, problems=["wide-quadratic", "iris-hinge"])
        print(report, report.history.query("step in (1, 10, 100)"), sep="\n\n")
