"""Diverse low-density separators, by Li and Zhou's representative sampling. Nothing here is proved, or needs to be."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cvxssl.matrices import Matrix, for_scikit_learn

#: Their settings: the searches, the separators that are kept, and the C of a labeled and of an unlabeled row.
_SEARCHES, _KEPT, _C_LABELED, _C_UNLABELED = 100, 10, 100.0, 0.1
#: A class's share of the unlabeled rows stays this near to its share of the labeled ones.
_BALANCE = 0.1
_MAX_STEPS = 20
#: A local optimum whose objective is more than so many times the best cuts through dense regions, and is dropped.
_WORST = 2.0


def separators(X: Matrix, y: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Labelings (T, U) of the rows where y is −1: of each cluster of local optima, the one of least objective."""
    from sklearn.cluster import KMeans  # slow to load, as is LinearSVC

    X = for_scikit_learn(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        optima = {tuple(labels): value for labels, value in (_search(X, y, rng) for _ in range(_SEARCHES))}
        ranked = sorted(optima, key=optima.__getitem__)
        labelings = np.array([labels for labels in ranked if optima[labels] <= _WORST * optima[ranked[0]]])
        clusters = KMeans(min(_KEPT, len(labelings)), n_init=1, random_state=rng).fit_predict(labelings)
    return labelings[np.sort(np.unique(clusters, return_index=True)[1])]


def _search(X: Matrix, y: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, float]:
    """From random labels, fit an SVM and take its labels, in turn."""
    from sklearn.svm import LinearSVC

    hidden, labels = y < 0, y.copy()
    weights, share = np.where(hidden, _C_UNLABELED, _C_LABELED), y[~hidden].mean()
    svm = LinearSVC(loss="hinge", dual=True, tol=1e-2, random_state=rng)
    labels[hidden] = rng.randint(2, size=hidden.sum())
    for _ in range(_MAX_STEPS):
        scores = svm.fit(X, labels, weights).decision_function(X)
        previous, labels[hidden] = labels[hidden], _balanced(scores[hidden], share)
        if np.array_equal(previous, labels[hidden]):
            break
    return labels[hidden], np.sum(svm.coef_**2) / 2 + weights @ np.maximum(1 - (2 * labels - 1) * scores, 0)


def _balanced(scores: np.ndarray, share: float) -> np.ndarray:
    """The labels that cost least under these scores, among those that keep the balance."""
    count = round(len(scores) * np.clip(np.mean(scores > 0), share - _BALANCE, share + _BALANCE))
    return np.argsort(np.argsort(-scores, kind="stable")) < count
