"""The learners that the paper cites: python benchmarks/cited.py [--repeats 8]

SafeEnsemble's error beside that of its proposers, with 10 labels; and PessimisticLDA's time beside scikit-learn's LDA.
"""

import argparse

import numpy as np
import pandas as pd
from common import machine, real, timed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits
from usefulness import TWO_CLASSES, show, splits

from cvxssl.methods import PessimisticLDA, SafeEnsemble

N_LABELED = 10
NAMES = ["Supervised", "Self-training", "Label spreading", "Nearest neighbour", "Seeded k-means", "`SafeEnsemble`"]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=8, help="of 5 folds")
    repeats = parser.parse_args().repeats
    threadpool_limits(1)
    print(machine())
    for n_classes in (2, 3, 10):
        lda_speed(n_classes)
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
