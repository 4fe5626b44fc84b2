"""Exact mode on real data, the width of the float bounds, and what an exact answer costs.

python benchmarks/exact.py [--splits 20] [--workers 1] [--sets NAME ...] [--only accuracy|cost]
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import PLAIN_LOSSES, alone, generated, machine, peak_bytes, plain, real, timed

import cvxssl

SETS = ("banknote", "haberman", "ionosphere", "mammography", "parkinsons", "sonar", "spambase", "transfusion", "wdbc")
SMOOTH = ("logistic", "exponential")


def split(name, seed=0, most=None):
    """20 labeled rows of both classes and their labels ±1, then the unlabeled rows and theirs."""
    for attempt in itertools.count():
        X, labels = real(name, [seed, attempt], most)
        y = np.where(labels == labels.max(), 1.0, -1.0)
        if abs(y[:20].sum()) < 20:
            return X[:20], y[:20], X[20:], y[20:]


def certified(rows, loss, path):
    """From the arrays to a certificate on disk."""
    problem = cvxssl.Problem(*rows, loss=loss, penalty=cvxssl.L2(1))
    solution = problem.solve(exact=loss not in SMOOTH)
    solution.certificate.save(path)
    return problem, solution


def one_split(name, loss, seed):
    """Whether it improved, solved exactly and verified; the relative gap without exact; seconds to solve and check."""
    rows = split(name, seed, most=2000)[:3]
    problem = cvxssl.Problem(*rows, loss=loss, penalty=cvxssl.L2(1))
    floats = problem.solve()
    gap = floats.gap / (1 + abs(floats.upper) + problem.risk(floats.baseline))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "certificate.json")
        solving, (_, solution) = timed(lambda: certified(rows, loss, path))
        checking, check = timed(lambda: cvxssl.verify(path))
    verified = check.valid and check.fingerprint == problem.fingerprint
    return floats.improved, solution.exact is not None, verified, gap, solving, checking


def accuracy(n_splits, n_workers, sets):
    print(
        f"\n{n_splits} splits with 20 labels and at most 2,000 rows, standardised, L2(1). The gap is that of the solve"
    )
    print("without exact, over 1 + |value| + R(w_sup). Targets: every PLQ split is exact and verified; gap <= 1e-8.\n")
    print(
        "| Data | Loss | Improved | Exact | Verified | Largest gap | Slowest solve | Slowest check | Splits that miss |"
    )
    print("|---" * 9 + "|")
    lines = list(itertools.product(sets, PLAIN_LOSSES))
    jobs = [(name, loss, seed) for name, loss in lines for seed in range(n_splits)]
    if n_workers > 1:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(n_workers, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(one_split, *zip(*jobs, strict=True))
        for name, loss in lines:
            improved, exact, verified, gaps, solving, checking = zip(*itertools.islice(results, n_splits), strict=True)
            is_met = [(e or loss in SMOOTH) and v and g <= 1e-8 for e, v, g in zip(exact, verified, gaps, strict=True)]
            misses = ", ".join(str(seed) for seed in range(n_splits) if not is_met[seed]) or "none"
            counts = f"{sum(improved)} | {'not rational' if loss in SMOOTH else sum(exact)} | {sum(verified)}"
            figures = f"{max(gaps):.0e} | {max(solving):.2f} s | {max(checking):.2f} s"
            print(f"| {name} | {loss} | {counts} | {figures} | {misses} |", flush=True)


COSTS = {
    "WDBC": lambda: split("wdbc"),
    "5,000 × 50": lambda: generated(4900, n_features=50),
    "1,000 × 100": lambda: generated(900, n_features=100),
}


def cost(name):
    rows = COSTS[name]()[:3]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "certificate.json")
        ours, (_, solution) = timed(lambda: certified(rows, "quadratic", path), 3)
        peak, size = peak_bytes(), path.stat().st_size
        theirs, _ = timed(lambda: plain(*rows, solution.baseline), 3)
        checking, check = timed(lambda: cvxssl.verify(path))
    outcome = f"{solution.status}, {'exact' if solution.exact else 'NOT EXACT'}, {'valid' if check else 'INVALID'}"
    times = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}×"
    return f"| {name} | {times} | {peak / 2**30:.2f} GB | {checking:.2f} s | {size / 2**20:.1f} MB | {outcome} |"


def costs():
    print("\nQuadratic loss, L2(1). Targets: at most 10× the time of the plain program in Clarabel, in under 1 GB.\n")
    print("| Data | Exact, with certificate | Plain | Ratio | Peak memory | Checker | File | Outcome |")
    print("|---" * 8 + "|")
    for name in COSTS:
        print(alone(cost, name), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--splits", type=int, default=20, help="of each data set (default: 20)")
    parser.add_argument("--workers", type=int, default=1, help="processes for the splits (default: 1)")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="of the accuracy table (default: all)")
    parser.add_argument("--only", choices=["accuracy", "cost"], help="run one of the two tables")
    arguments = parser.parse_args()
    if min(arguments.splits, arguments.workers) < 1:
        parser.error("--splits and --workers must be at least 1")
    print(machine())
    if arguments.only != "accuracy":
        costs()
    if arguments.only != "cost":
        accuracy(arguments.splits, arguments.workers, arguments.sets)
