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
    if instance.loss != "quadratic" or instance.l1 or instance.count is not None:
        raise NotImplementedError("only least squares with no knowledge")
    A, B = (np.column_stack([X, np.ones(len(X))]) for X in (instance.X, instance.X_unlabeled))
    ridge = instance.l2 * np.diag([1.0] * (A.shape[1] - 1) + [0.0])
    inverse = np.linalg.pinv(A.T @ A + B.T @ B + ridge)
    pulls, scores = B @ inverse, B @ instance.baseline
    targets = scores.clip(-1, 1)  # 2q − 1
    w = inverse @ (A.T @ instance.y + B.T @ targets)
    for _ in range(100):
        for i, (row, pull) in enumerate(zip(B, pulls, strict=True)):
            target = min(max(targets[i] + (scores[i] - row @ w) / (row @ pull), -1), 1)
            w, targets[i] = w + (target - targets[i]) * pull, target
        yield w[:-1], w[-1]


def solve_files():
    """What a program in any language does: read the working folder, and write answer.txt."""
    settings = json.loads(Path("problem.json").read_text())
    tables = {name: np.loadtxt(f"{name}.csv", delimiter=",", ndmin=2) for name in ("X", "X_unlabeled")}
    tables |= {name: np.loadtxt(f"{name}.csv", ndmin=1) for name in ("y", "baseline")}
    count = settings["count_low"], settings["count_high"]
    try:
        *_, answer = solve(
            SimpleNamespace(**settings, **tables, count=None if count == (0, settings["n_unlabeled"]) else count)
        )
    except NotImplementedError:
        sys.exit(77)
    np.savetxt("answer.txt", np.append(*answer))


if __name__ == "__main__":
    if sys.argv[1:] == ["--files"]:
        solve_files()
    else:
        import cvxssl

        solvers = {"as a function": solve, "as a command": [sys.executable, __file__, "--files"]}
        report = cvxssl.bench(solvers, problems=["wide-quadratic", "iris-hinge"])
        print(report, report.history.query("step in (1, 10, 100)"), sep="\n\n")
