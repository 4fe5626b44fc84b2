"""One-vs-rest on shuttle's 7 classes, beside the plain program: python benchmarks/multiclass.py [ROWS [COMPARED_ROWS]]

The loss is quadratic and the penalty L2(1). Times are from the arrays to the answer, bounds included.
"""

import sys

import numpy as np
from common import alone, machine, peak_bytes, real, timed

import cvxssl

N_LABELED = 100


def shuttle(n_rows):
    """100 labeled rows that cover every class, their labels, and the unlabeled rest of so many rows."""
    X, labels = real("shuttle")
    _, first, y = np.unique(labels, return_index=True, return_inverse=True)
    order = np.concatenate([first, np.setdiff1d(np.arange(len(y)), first)])[:n_rows]
    return X[order[:N_LABELED]], y[order[:N_LABELED]], X[order[N_LABELED:]]


def problem_of(X, y, X_unlabeled):
    return cvxssl.Problem(X, y, X_unlabeled, surrogate="one_vs_rest", loss="quadratic", penalty=cvxssl.L2(1))


def plain(X, y, X_unlabeled, baseline):
    """The sum of maxes as written, solved by Clarabel: a model, or None if it fails.

    The label k costs Σ_j (1 − s_kj·f_j)², with s_kj = 1 if j = k, else −1.
    """
    import cvxpy as cp

    signs = 2 * np.eye(len(baseline.coef)) - 1
    coef, intercept = cp.Variable(baseline.coef.shape), cp.Variable((1, len(signs)))

    def scores(rows):
        return rows @ coef.T + np.ones((len(rows), 1)) @ intercept

    # Each of the two squares of a score is one atom, which the labels share.
    f, s = scores(X_unlabeled), baseline.decision_function(X_unlabeled)
    own, other = cp.square(1 - f) - (1 - s) ** 2, cp.square(1 + f) - (1 + s) ** 2
    changes = own + other @ (1 - np.eye(len(signs)))
    risk = cp.sum_squares(1 - cp.multiply(signs[y], scores(X))) + cp.sum_squares(coef)
    try:
        # The default backend of CVXPY 1.10 runs out of memory on this program.
        program = cp.Problem(cp.Minimize(risk + cp.sum(cp.max(changes, axis=1))))
        program.solve(solver="CLARABEL", canon_backend="SCIPY")
    except cp.SolverError:
        return None
    return None if coef.value is None else cvxssl.LinearModel(coef.value, intercept.value[0])


def gap_of(solution):
    return solution.gap / (1 + abs(solution.upper))


def whole(n_rows):
    rows = shuttle(n_rows)
    seconds, solution = timed(lambda: problem_of(*rows).solve())
    return f"{seconds:.1f} s | | peak {peak_bytes() / 2**30:.2f} GB, {solution.status} | {gap_of(solution):.0e} | "


def against_plain(n_rows):
    rows = shuttle(n_rows)
    ours, solution = timed(lambda: problem_of(*rows).solve(), 2)
    theirs, model = timed(lambda: plain(*rows, solution.baseline))
    excess = "plain failed"
    if model is not None:
        excess = f"{(solution.upper - problem_of(*rows).audit(model).worst_case) / (1 + abs(solution.upper)):.0e}"
    return f"{ours:.2f} s | plain {theirs:.2f} s | {theirs / ours:.1f}× faster | {gap_of(solution):.0e} | {excess}"


if __name__ == "__main__":
    most, compared = [*map(int, sys.argv[1:]), *(58_000, 10_000)[len(sys.argv) - 1 :]]
    print(machine(), "\n\n| Work | Target | Ours | Yardstick | Result | Gap | Above plain |\n" + "|---" * 7 + "|")
    print(f"| shuttle, 7 classes, {most:,} rows | gap 1e-6, under 2 GB | {alone(whole, most)} |", flush=True)
    print(f"| shuttle, 7 classes, {compared:,} rows | 5× faster | {against_plain(compared)} |")
