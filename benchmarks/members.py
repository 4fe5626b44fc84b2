"""The oracle and exact mode on few rows, members, many classes and chained pairs, each beside a yardstick.

Each case runs on three seeds, with its proof, in a process of its own with one BLAS thread. Times are CPU times.
An argument chooses the cases whose names contain it.
"""

import math
import os
import statistics
import sys
import time
from functools import partial

import cvxpy as cp
import numpy as np
from common import PLAIN_LOSSES, alone, generated, machine, peak_bytes, plain, timed
from exact import split
from shapes import embeddings
from sklearn.linear_model import RidgeClassifier

import cvxssl
from cvxssl import L2

SLOPES = {"quadratic": lambda a: 2 * (a - 1), "hinge": lambda a: -1.0 * (a < 1)}


def plain_supervised(X, y, loss):
    coef = cp.Variable(X.shape[1])
    intercept = cp.Variable()
    costs = PLAIN_LOSSES[loss](cp, cp.multiply(y, X @ coef + intercept))
    cp.Problem(cp.Minimize(cp.sum(costs) + cp.sum_squares(coef))).solve(solver="CLARABEL")
    return cvxssl.LinearModel(coef.value, float(intercept.value))


def plain_oracle(X, y, X_unlabeled, loss):
    """The supervised program, and the paper's LP Σ [q·φ′(s) − (1 − q)·φ′(−s)]·x = 0."""
    baseline = plain_supervised(X, y, loss)
    scores = X_unlabeled @ baseline.coef + baseline.intercept
    q = cp.Variable(len(scores), bounds=[0, 1])
    slopes = cp.multiply(q, SLOPES[loss](scores)) - cp.multiply(1 - q, SLOPES[loss](-scores))
    design = np.column_stack([X_unlabeled, np.ones(len(scores))])
    cp.Problem(cp.Minimize(0), [design.T @ slopes == 0]).solve(solver="CLARABEL")


def oracle(n_rows, loss, seed):
    rows = split("wdbc", seed, n_rows)[:3]
    return lambda: cvxssl.Problem(*rows, loss=loss, penalty=L2(1)).membership(), lambda: plain_oracle(*rows, loss)


def exact(n_rows, seed):
    X, y, X_unlabeled, _ = split("wdbc", seed, n_rows)

    def yardstick():
        plain(X, y, X_unlabeled, plain_supervised(X, y, "quadratic"))

    return lambda: cvxssl.Problem(X, y, X_unlabeled, penalty=L2(1)).solve(exact=True), yardstick


def classes(n_features, n_classes, n_labeled, seed):
    X, y = embeddings(np.random.default_rng(seed), 5000, n_features, n_classes)
    rows = (X[:n_labeled], y[:n_labeled], X[n_labeled:])
    return lambda: cvxssl.Problem(*rows, penalty=L2(1)).solve(), lambda: RidgeClassifier().fit(X, y)


def member_and_not(n_classes, seed):
    """With 300 labels w_sup is a member. With the unlabeled rows four times as far out it is not."""
    X, y = embeddings(np.random.default_rng(seed), 5000, 20, n_classes)

    def solve(spread):
        return cvxssl.Problem(X[:300], y[:300], spread * X[300:], penalty=L2(1)).solve()

    return partial(solve, 1), partial(solve, 4)


def chain(seed):
    """Each of 2,002 rows is paired with the next one of its class, or, in the yardstick, only with one other."""
    X, y, X_unlabeled, hidden = generated(2002, seed=seed)
    order = np.argsort(hidden)
    links = np.flatnonzero(np.diff(hidden[order]) == 0).tolist()

    def solve(starts):
        knowledge = [cvxssl.SameLabel(i, i + 1) for i in starts]
        return cvxssl.Problem(X, y, X_unlabeled[order], penalty=L2(1), knowledge=knowledge).solve()

    return partial(solve, links), partial(solve, [i for i in links if i % 2])


#: For each name: our work and the yardstick for a seed, the yardstick's name, the target, and how often each is run.
CASES = {
    "oracle, WDBC, 50 rows": (partial(oracle, 50, "quadratic"), "plain", 2, 7),
    "oracle, WDBC, 250 rows": (partial(oracle, 250, "quadratic"), "plain", 2, 7),
    "oracle, hinge, 250 rows": (partial(oracle, 250, "hinge"), "plain", 1, 7),
    "exact, WDBC, 250 rows": (partial(exact, 250), "plain", 3, 7),
    "embeddings, 3 classes": (partial(classes, 20, 3, 300), "ridge", 60, 2),
    "embeddings, 10 classes": (partial(classes, 20, 10, 300), "ridge", 150, 2),
    "member, 10 classes": (partial(member_and_not, 10), "non-member", 1, 1),
    "2,000 chained pairs": (chain, "1,000 pairs", "none", 1),
    "many: 100 classes": (partial(classes, 32, 100, 1000), "ridge", 800, 1),
}


def measure(name, seed):
    """Seconds, their ratio to the yardstick's, the peak memory in GB, and the outcome."""
    case, yardstick_name, _, repeats = CASES[name]
    work, yardstick = case(seed)
    cvxssl.Problem(*generated(10)[:3]).solve()  # so that no import is timed
    yardstick_repeats = 5 if yardstick_name == "ridge" else 1
    seconds = theirs = math.inf
    for _ in range(repeats):  # They take turns, as the machine's speed drifts.
        ours, result = timed(work, 1, time.process_time)
        seconds = min(seconds, ours)
        yardstick_seconds, _ = timed(yardstick, yardstick_repeats, time.process_time)
        theirs = min(theirs, yardstick_seconds)
    peak = peak_bytes() / 1e9
    if isinstance(result, cvxssl.Membership):
        return seconds, seconds / theirs, peak, f"member: {result.is_member}"
    return seconds, seconds / theirs, peak, f"{result.status}, gap {result.gap / (1 + abs(result.upper)):.0e}"


def line(name):
    seconds, ratios, peaks, outcomes = zip(*(measure(name, seed) for seed in range(3)), strict=True)
    _, yardstick_name, target, _ = CASES[name]
    listed = ", ".join(f"{ratio:.1f}" for ratio in ratios)
    figures = f"{statistics.median(seconds):.3f} s | {yardstick_name} | {listed} | {target} | {max(peaks):.2f} GB"
    return f"| {name} | {figures} | {'; '.join(outcomes)} |"


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    print(machine(), "\n\n| Work | Median time | Yardstick | Ratios | Target | Peak | Outcomes |\n" + "|---" * 7 + "|")
    for name in CASES:
        if any(part in name for part in sys.argv[1:] or [""]):
            print(alone(line, name), flush=True)
