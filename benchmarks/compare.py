"""compare against the published error rates, and its speed: python benchmarks/compare.py [--repeats 100] [--jobs 1]"""

import argparse

import numpy as np
import pandas as pd
from common import DATA, machine, plain, real, timed
from threadpoolctl import threadpool_limits

import cvxssl
from cvxssl.errors import collected_warnings

METHODS = ("supervised", "self_learning", "icls", "all_labels", "pessimistic")
#: Held-out error. Krijthe & Loog: the first four from Pattern Recognition 2017, the last from Machine Learning 2017.
PUBLISHED = {
    "ionosphere": (0.291, 0.239, 0.192, 0.134, 0.224),
    "sonar": (0.418, 0.373, 0.332, 0.255, 0.385),
    "haberman": (0.290, 0.282, 0.288, 0.260, None),
}
TOLERANCE = 0.02


def run(name, methods=None, **settings):
    table = pd.read_csv(DATA / f"{name}.csv")
    with collected_warnings():
        comparison = cvxssl.compare(table.drop(columns="label"), table["label"], methods, alpha=0, **settings)
    assert not comparison.summary["n_failed"].any(), comparison
    return comparison


def published(repeats, jobs):
    print(f"\nQuadratic loss, no penalty, {repeats} repeats of 10 folds.")
    print(f"Targets: each error within {TOLERANCE} of the published one; on the given rows, the pessimistic loss never")
    print("above the supervised one, and self-learning's sometimes.\n")
    print(f"| Data | Method | Published error | Ours | Within {TOLERANCE} | Splits with a loss above supervised |")
    print("|---" * 6 + "|")
    for name, errors in PUBLISHED.items():
        comparison = run(name, ["self_learning", "icls", "pessimistic"], repeats=repeats, n_jobs=jobs)
        summary = comparison.summary.set_index("method")
        for method, theirs in zip(METHODS, errors, strict=True):
            print(f"| {name} | {method} | {error_cells(summary.loc[method], theirs)} |", flush=True)


def error_cells(row, theirs):
    ours = row["error_held_out"]
    stated = ""
    verdict = ""
    if theirs is not None:
        stated = f"{theirs:.3f}"
        verdict = "yes" if abs(ours - theirs) <= TOLERANCE else "NO"
    return f"{stated} | {ours:.3f} | {verdict} | {row['loss_given_worse']:.0f} of {row['n_splits']:.0f}"


def plain_seconds(seed, n_labeled, n_unlabeled):
    """One plain Clarabel solve on a split of the same size, given its baseline."""
    X, labels = real("ionosphere", seed, n_labeled + n_unlabeled)
    y = np.where(labels == "good", 1.0, -1.0)
    baseline = cvxssl.Problem(X[:n_labeled], y[:n_labeled], penalty=cvxssl.L2(1)).supervised()
    seconds, _ = timed(lambda: plain(X[:n_labeled], y[:n_labeled], X[n_labeled:], baseline))
    return seconds


def speed(repeats):
    run("ionosphere", repeats=1, folds=2)  # imports
    ours, comparison = timed(lambda: run("ionosphere", repeats=repeats))
    first = comparison.results.iloc[0]
    n_methods = len(comparison.summary) - 2
    n_splits = 10 * repeats
    theirs = sum(plain_seconds(seed, first["n_labeled"], first["n_unlabeled"]) for seed in range(n_splits))
    print(f"\nIonosphere, no penalty, {n_splits} splits, one core. The two reference fits are timed but not counted.\n")
    print(f"| Methods | compare | {n_splits} plain Clarabel solves | Ratio for each method | Target |")
    print("|---" * 5 + "|")
    print(f"| {n_methods} | {ours:.1f} s | {theirs:.1f} s | {ours / theirs / n_methods:.2f} | at most 1 |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100, help="of 10 folds; the speed part takes at most 10")
    parser.add_argument("--jobs", type=int, default=1, help="processes for the error rates")
    parser.add_argument("--only", choices=["errors", "speed"])
    options = parser.parse_args()
    threadpool_limits(1)
    print(machine())
    if options.only != "speed":
        published(options.repeats, options.jobs)
    if options.only != "errors":
        speed(min(options.repeats, 10))
