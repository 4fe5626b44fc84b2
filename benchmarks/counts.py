"""What a table of counts buys, and the time of safe_labels: python benchmarks/counts.py [--repeats 2]

It prints the first figures of docs/will-this-help.md. The counts are simulated from the hidden labels.
"""

import argparse
import runpy
from contextlib import suppress
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
from common import generated, machine, real, timed
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from usefulness import N_LABELED, TWO_CLASSES, lower_and_higher, show, splits

import cvxssl
from cvxssl.errors import collected_warnings

N_CLUSTERS = 20
MANY_LABELS = 100
MOST_COLUMNS = 10
em = runpy.run_path(str(Path(__file__).resolve().parents[1] / "examples" / "safe_em.py"))["em"]


def clusters(rows):
    return KMeans(N_CLUSTERS, n_init=1, random_state=0).fit_predict(rows)


def terciles(rows):
    """A grouping for each of the first columns."""
    return [np.searchsorted(np.quantile(column, [1 / 3, 2 / 3]), column) for column in rows.T[:MOST_COLUMNS]]


def table(groups, labels):
    return cvxssl.ClassTable(groups, pd.crosstab(groups, labels))


def loose_shares(groups, labels, margin=0.05):
    shares = pd.Series(labels).groupby(groups).mean()
    return [
        cvxssl.ClassShare(1, max(share - margin, 0), min(share + margin, 1), rows=groups == group)
        for group, share in shares.items()
    ]


def borrowed_table(groups, other_groups, other_labels):
    """A table for these rows with the shares that other rows have. It is rarely true."""
    sizes = pd.Series(groups).value_counts()
    shares = pd.Series(other_labels).groupby(other_groups).mean().reindex(sizes.index, fill_value=other_labels.mean())
    ones = (shares * sizes).round()
    return cvxssl.ClassTable(groups, pd.DataFrame({0: sizes - ones, 1: ones}))


def logistic(X, y, X_unlabeled, knowledge=()):
    return cvxssl.Problem(X, y, X_unlabeled, loss="logistic", penalty=cvxssl.L2(1), knowledge=knowledge)


def of_knowledge(problem, hidden):
    """The fit, and what it and safe_labels prove about the mistakes on the unlabeled rows."""
    solution = problem.solve(method="newton")
    answer = problem.safe_labels()
    high = answer.error_change[1]
    change = np.sum(answer.labels != hidden) - np.sum(answer.baseline_labels != hidden)
    return solution.model, {
        "fit proves": solution.error_change[1] < 0,
        "proved": high < 0,
        "points": -100 * high / len(hidden),
        "broken": change > high,
    }


def with_few_labels(rows, labels):
    """Each method's model, and further figures."""
    X, X_unlabeled = np.split(rows, [N_LABELED])
    y, hidden = np.split(labels, [N_LABELED])
    groups = clusters(X_unlabeled)
    counted = logistic(X, y, X_unlabeled, table(groups, hidden))
    yield "Supervised", (counted.supervised(), {})
    yield "Counts for 20 clusters", of_knowledge(counted, hidden)

    q = em(counted, X_unlabeled, groups, pd.Series(hidden).groupby(groups).sum())
    unsafe = counted.minimizer(q)
    yield "The safe version of EM", (counted.safe_version(q).model, {})
    yield "EM alone", (unsafe, {"is safe": counted.audit(unsafe).is_safe is True})

    others = {
        "One count of all rows": cvxssl.ClassCount(1, hidden.sum(), hidden.sum()),
        "Counts for terciles": [table(each, hidden) for each in terciles(X_unlabeled)],
        "The clusters' shares to ±5 points": loose_shares(groups, hidden),
    }
    for title, knowledge in others.items():
        yield title, of_knowledge(counted.replace(knowledge=knowledge), hidden)
    borrowed = borrowed_table(groups[::2], groups[1::2], hidden[1::2])
    yield (
        "The clusters' shares in another sample",
        of_knowledge(logistic(X, y, X_unlabeled[::2], borrowed), hidden[::2]),
    )
    yield "All labels known", (counted.minimizer(hidden), {})


def with_many_labels(rows, labels):
    X, X_unlabeled = np.split(rows, [MANY_LABELS])
    y, hidden = np.split(labels, [MANY_LABELS])
    counted = logistic(X, y, X_unlabeled, table(clusters(X_unlabeled), hidden))
    yield "100 labels: supervised", (counted.supervised(), {})
    yield "100 labels: counts for 20 clusters", of_knowledge(counted, hidden)


def records(name, repeats):
    X, labels = real(name)
    y = np.unique(labels, return_inverse=True)[1]
    for _, rows, given, test, truth in splits(X, y, N_LABELED, repeats):
        for title, (model, figures) in [*with_few_labels(rows, given), *with_many_labels(rows, given)]:
            yield {"data": name, "method": title, "error": np.mean(model.predict(test) != truth)} | figures


def usefulness(repeats):
    with collected_warnings():  # Twenty labels often contradict a true count.
        results = pd.DataFrame([record for name in TWO_CLASSES.split() for record in records(name, repeats)])
    by_method = {title: part.reset_index() for title, part in results.groupby("method", sort=False)}
    lines = [["Method", "Error", "Fewer mistakes proved", "By points", "Claim false", "The fit proves fewer"]]
    for title, part in by_method.items():
        figures = [""] * 4
        if part["proved"].notna().all():
            counts = [str(part[column].astype(int).sum()) for column in ("proved", "broken", "fit proves")]
            figures = [counts[0], f"{part['points'].mean():.1f}", *counts[1:]]
        lines.append([title, f"{part['error'].mean():.3f}", *figures])
    print(f"\n{len(by_method['Supervised'])} splits\n")
    show(lines)
    errors = results.pivot_table("error", "method", "data", sort=False)
    show([["Error", *errors], *([title, *(f"{error:.3f}" for error in row)] for title, row in errors.iterrows())])

    counted = by_method["Counts for 20 clusters"]
    change = by_method["The safe version of EM"]["error"] - counted["error"]
    print(f"Fewer mistakes are proved on {counted['proved'].mean():.0%} of the splits (target: 90%).")
    print(f"Safe EM's error less the pessimistic fit's is {change.mean():+.4f} ± {change.sem():.4f} (target: below 0).")
    against_supervised = lower_and_higher(counted["error"] - by_method["Supervised"]["error"])
    print(f"The pessimistic fit's error is lower / higher than the supervised one's on {against_supervised} splits.")
    print(f"EM alone is safe on {by_method['EM alone']['is safe'].astype(int).sum()} splits.\n")


def plain_lp(old, groupings, hidden, solver):
    """The sum of maxes for two classes, with p_i as row i's label and a price for each group's count."""
    members = np.hstack([groups[:, None] == np.unique(groups) for groups in groupings]).astype(float)
    p = cp.Variable(len(old), bounds=[0, 1])
    prices = cp.Variable(members.shape[1])
    worst = cp.maximum(p - old, old - p - members @ prices)
    return cp.Problem(cp.Minimize(cp.sum(worst) + (hidden @ members) @ prices)).solve(solver=solver)


def speed(n_rows, title, grouped):
    """Our time includes the supervised fit and the proof of the limits.

    The plain LP is given the baseline, and has the faster of two solvers.
    """
    X, y, X_unlabeled, hidden = generated(n_rows, shift=1.0, n_features=5)
    X = X[:N_LABELED]
    y = y[:N_LABELED] > 0
    hidden = hidden > 0
    groupings = grouped(X_unlabeled)
    tables = [table(groups, hidden) for groups in groupings]
    stating, problems = timed(lambda: [logistic(X, y, X_unlabeled, tables) for _ in range(5)])
    ours, answer = timed(lambda: problems.pop().safe_labels(), 5)
    runs = []
    for solver in ("CLARABEL", "HIGHS"):
        with suppress(cp.SolverError):
            runs.append(timed(partial(plain_lp, answer.baseline_labels * 1.0, groupings, hidden, solver), 3))
    theirs, value = min(runs)
    proving, _ = timed(lambda: answer.certificate.text())
    checking, verdict = timed(lambda: cvxssl.verify(answer.certificate))
    assert verdict
    times = [f"{seconds:.3f} s" for seconds in (stating / 5, proving, checking)]
    limits = f"{answer.error_change[1]}, {value:.1f}"
    return [f"{n_rows:,} rows, {title}", f"{ours:.3f} s", f"{theirs:.3f} s", f"{ours / theirs:.2f}", limits, *times]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="of 5 folds; 0 for the times alone")
    repeats = parser.parse_args().repeats
    threadpool_limits(1)
    print(machine(), "\n")
    groupings = {"20 clusters": lambda rows: [clusters(rows)], "terciles of 5 columns": terciles}
    head = ["Case", "safe_labels", "Plain LP", "Ratio (target: 3)", "Upper limits", "Problem", "Certificate", "Check"]
    show([head, *(speed(n_rows, *grouping) for grouping in groupings.items() for n_rows in (500, 5000))])
    if repeats:
        usefulness(repeats)
