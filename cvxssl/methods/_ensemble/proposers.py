"""Classifiers that each propose labels for the unlabeled rows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from cvxssl.errors import InputError, warn
from cvxssl.learn.base import as_classifier
from cvxssl.utils.matrices import Matrix, for_scikit_learn

#: With scikit-learn's 7 neighbours and alpha = 0.2, a few labels do not reach most rows.
_NEIGHBOURS, _SPREAD = 10, 0.9


class SeededKMeans(BaseEstimator):
    """k-means on all rows, with a cluster for each class, which starts at the mean of its labeled rows."""

    def fit(self, X: Matrix, y: np.ndarray) -> Self:
        from sklearn.cluster import KMeans

        self.classes_ = np.unique(y[y >= 0])
        seeds = np.vstack([np.asarray(X[y == k].mean(0)) for k in self.classes_])
        self._clusters = KMeans(len(seeds), init=seeds, n_init=1).fit(X)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        return self.classes_[self._clusters.predict(X)]


def default_proposers(n_rows: int) -> dict[str, BaseEstimator]:
    # These are slow to load, and every other method and each of compare's workers would pay for it.
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

    return {
        "self-training": SelfTrainingClassifier(LogisticRegression(max_iter=1000)),
        "label spreading": LabelSpreading("knn", n_neighbors=min(_NEIGHBOURS, n_rows), alpha=_SPREAD, max_iter=200),
        "nearest neighbour": KNeighborsClassifier(1),
        "seeded k-means": SeededKMeans(),
    }


def named(estimators: Any) -> dict[str, BaseEstimator]:
    """From a mapping, or a list of estimators and of (name, estimator) pairs. A name that repeats gets a number."""
    items = list(estimators.items()) if isinstance(estimators, Mapping) else estimators
    if not isinstance(items, list | tuple) or not items:
        raise InputError(f"estimators must be a list of scikit-learn classifiers, or None, not {estimators!r}.")
    found: dict[str, BaseEstimator] = {}
    for place, item in enumerate(items, 1):
        name, estimator = item if isinstance(item, tuple) and len(item) == 2 else (type(item).__name__, item)
        name = " ".join(str(name).split())
        while name in found:
            name = f"{name} {place}"
        found[name] = as_classifier(estimator)
    return found


def proposals(proposers: dict[str, BaseEstimator], X: Matrix, y: np.ndarray, n_classes: int) -> dict[str, np.ndarray]:
    """Each one's labels for the rows where y is −1. One that fails is left out with a warning."""
    found, X = {}, for_scikit_learn(X)
    for name, proposer in proposers.items():
        try:
            found[name] = _proposal(proposer, X, y, n_classes)
        except Exception as error:  # Anybody's estimator may raise anything.
            warn(f"The proposer {name} failed, and is left out. {type(error).__name__}: {error}")
    if not found:
        raise InputError("Every proposer failed, so there is no labeling to be safe against. The warnings say why.")
    return found


def _proposal(proposer: BaseEstimator, X: Matrix, y: np.ndarray, n_classes: int) -> np.ndarray:
    (fitted := clone(proposer)).fit(X.copy(), y.copy())  # copies, which it may overwrite
    if -1 in list(getattr(fitted, "classes_", ())):  # A supervised classifier takes the marker for a class.
        (fitted := clone(proposer)).fit(X[y >= 0], y[y >= 0])
    # Self-training leaves the rows that it is unsure of at −1.
    labels = np.asarray(getattr(fitted, "transduction_", y))[y < 0]
    if (labels == -1).any():
        labels = np.asarray(fitted.predict(X[y < 0]))
    if labels.shape != y[y < 0].shape or not np.isin(labels, range(n_classes)).all():
        raise ValueError(f"It must give each unlabeled row one of the labels 0 to {n_classes - 1}.")
    return labels.astype(int)
