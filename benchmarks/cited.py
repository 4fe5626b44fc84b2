"""The learners that the paper cites: python benchmarks/cited.py [--repeats 8]

SafeEnsemble's error beside that of its proposers, with 10 labels; PessimisticLDA's and S4VM's times beside
scikit-learn's supervised fits; and how soon each learner is back under a time limit.
"""

import argparse

import numpy as np
import pandas as pd
from common import machine, real, timed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from usefulness import TWO_CLASSES, show, splits

from cvxssl.methods import S4VM, PessimisticLDA, SafeEnsemble

N_LABELED = 10
NAMES = ["Supervised", "Self-training", "Label spreading", "Nearest neighbour", "Seeded k-means", "`SafeEnsemble`"]
TIME_LIMIT = 2
BACK_WITHIN = 6
#: The learner, and its rows, features, classes and labels. They put the slow step in different places.
SLOW_FITS = [
    (SafeEnsemble, 100_000, 30, 2, 100),
    (SafeEnsemble, 3_000, 10, 10, 100),
    (S4VM, 200_000, 30, 2, 200),
    (S4VM, 3_000, 1_500, 2, 50),
    (PessimisticLDA, 100_000, 30, 10, 300),
    (PessimisticLDA, 3_000, 150, 30, 600),
    (PessimisticLDA, 10_000, 20, 10, 40),
]


def errors(repeats):
    """On the unlabeled rows, which are those that the proposers label; and whether the true loss rose."""
    for name in TWO_CLASSES.split():
        X, labels = real(name)
        y = np.unique(labels, return_inverse=True)[1]
        for _, rows, truth, *_ in splits(X, y, N_LABELED, repeats):
            fit = SafeEnsemble().fit(rows, np.where(np.arange(len(rows)) < N_LABELED, truth, -1))
            models, hidden = (fit.solution_.baseline, fit.solution_.model), rows[N_LABELED:]
            labelings = np.vstack([models[0].predict(hidden), fit.labelings_, fit.predict(hidden)])
            old, new = (np.sum((2 * truth - 1 - m.decision_function(rows)) ** 2) + m.coef @ m.coef for m in models)
            record = dict(zip(NAMES, np.mean(labelings != truth[N_LABELED:], axis=1), strict=True))
            yield record | {"rose": new > old, "gap": fit.solution_.gap / (1 + fit.solution_.guaranteed_gain)}


def lda_speed(n_classes):
    rng, y = np.random.default_rng(0), np.arange(500) % n_classes
    X = rng.standard_normal((500, 60)) + 2 * np.eye(n_classes, 60)[y]
    ours, fit = timed(lambda: PessimisticLDA().fit(X, np.where(np.arange(500) < 100, y, -1)), 5)
    theirs = timed(lambda: LinearDiscriminantAnalysis().fit(X, y), 5)[0]
    gap = fit.solution_.gap / (1 + fit.solution_.guaranteed_gain)
    print(f"LDA, 500 x 60, {n_classes} classes: {ours:.2f} s, {ours / theirs:.0f}x (target 300), gap {gap:.0e}")


def overlapping(n_rows, n_features, n_classes, n_labeled):
    """The rows, their classes, and those with all but the first hidden."""
    truth = np.arange(n_rows) % n_classes
    X = np.random.default_rng(0).standard_normal((n_rows, n_features)) + np.eye(n_classes, n_features)[truth]
    return X, truth, np.where(np.arange(n_rows) < n_labeled, truth, -1)


def s4vm_speed(n_labeled):
    X, truth, y = overlapping(600, 5, 2, n_labeled)
    ours, _ = timed(lambda: S4VM(random_state=0).fit(X, y), 3)
    theirs, _ = timed(lambda: SVC(kernel="linear").fit(X, truth), 3)
    print(f"S4VM, 600 x 5, {n_labeled} labels: {ours:.2f} s, {ours / theirs:.0f}x one SVC")


def back_within(learner, *shape):
    X, _, y = overlapping(*shape)
    seconds, fit = timed(lambda: learner(time_limit=TIME_LIMIT).fit(X, y))
    stopped = "Stopped early" in " ".join(str(fit.solution_).split())
    print(
        f"{learner.__name__}, {shape[0]:,} x {shape[1]:,}, {shape[2]} classes, time_limit={TIME_LIMIT}: "
        f"back in {seconds:.1f} s (target {BACK_WITHIN}), {fit.solution_.status}, stopped early: {stopped}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=8, help="of 5 folds")
    repeats = parser.parse_args().repeats
    threadpool_limits(1)
    print(machine())
    for n_classes in (2, 3, 10):
        lda_speed(n_classes)
    for n_labeled in (20, 200):
        s4vm_speed(n_labeled)
    for slow_fit in SLOW_FITS:
        back_within(*slow_fit)
    results = pd.DataFrame(errors(repeats))
    rises = results[NAMES[1:]].sub(results[NAMES[0]], axis=0).max()
    print(f"\nThe loss rose on {results['rose'].sum()} of {len(results)} splits.")
    print(f"The largest gap is {results['gap'].max():.0e} of 1 + |value|.\n")
    show(
        [
            ["", *NAMES],
            ["Mean error", *(f"{error:.3f}" for error in results[NAMES].mean())],
            ["Largest rise in one split", "", *(f"{rise:.2f}" for rise in rises)],
        ]
    )
