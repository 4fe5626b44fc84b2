"""Classifiers that each propose labels for the unlabeled rows."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from cvxssl.errors import InputError, warn
from cvxssl.learn.base import as_classifier, takes_marker_for_class
from cvxssl.methods._time_limit import seconds_left, within_limit
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import Matrix, for_scikit_learn

#: With scikit-learn's 7 neighbours and alpha = 0.2, a few labels do not reach most rows.
_NEIGHBOURS = 10
_SPREAD = 0.9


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
    # These are slow to load, which would delay every other method and each of compare's workers.
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

    return {
        "self-training": SelfTrainingClassifier(LogisticRegression(max_iter=1000)),
        "label spreading": LabelSpreading("knn", n_neighbors=min(_NEIGHBOURS, n_rows), alpha=_SPREAD, max_iter=200),
        "nearest neighbour": KNeighborsClassifier(1),
        "seeded k-means": SeededKMeans(),
    }


def named(estimators: object) -> dict[str, BaseEstimator]:
    """From a mapping, or a list of estimators and of (name, estimator) pairs. A name that repeats gets a number."""
    items = estimators
    if isinstance(estimators, Mapping):
        items = list(estimators.items())
    if not isinstance(items, list | tuple) or not items:
        raise InputError(f"estimators must be a list of scikit-learn classifiers, or None, not {estimators!r}.")
    found: dict[str, BaseEstimator] = {}
    for place, item in enumerate(items, 1):
        if isinstance(item, tuple) and len(item) == 2:
            name, estimator = item
        else:
            name = type(item).__name__
            estimator = item
        name = " ".join(str(name).split())
        while name in found:
            name = f"{name} {place}"
        found[name] = as_classifier(estimator)
    return found


def proposals(
    proposers: dict[str, BaseEstimator], X: Matrix, y: np.ndarray, n_classes: int, clock: Clock, *, is_quick: bool
) -> dict[str, np.ndarray]:
    """Each one's labels for the rows where y is −1, or ``OutOfTime``. One that fails is left out with a warning."""
    work = partial(_outcomes, proposers, for_scikit_learn(X), y, n_classes, seconds_left(clock))
    found, failures = within_limit(clock, work, "Proposing labels", is_quick=is_quick)
    for name, failure in failures.items():
        warn(f"The proposer {name} failed, and is left out. {failure}")
    if not found:
        raise InputError("Every proposer failed, so there is no labeling to be safe against. The warnings say why.")
    return found


def _outcomes(
    proposers: dict[str, BaseEstimator], X: Matrix, y: np.ndarray, n_classes: int, seconds: float
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The labels of those that succeed, and the errors of the others. This may run in another process."""
    found = {}
    failures = {}
    deadline = time.monotonic() + seconds
    for name, proposer in proposers.items():
        if time.monotonic() > deadline:
            raise OutOfTime
        try:
            found[name] = _proposal(proposer, X, y, n_classes)
        except Exception as error:  # Anybody's estimator may raise anything.
            failures[name] = f"{type(error).__name__}: {error}"
    return found, failures


def _proposal(proposer: BaseEstimator, X: Matrix, y: np.ndarray, n_classes: int) -> np.ndarray:
    is_unlabeled = y < 0
    fitted = clone(proposer)
    fitted.fit(X.copy(), y.copy())  # copies, which it may overwrite
    if takes_marker_for_class(fitted, X):
        fitted = clone(proposer)
        fitted.fit(X[~is_unlabeled], y[~is_unlabeled])
    labels = np.asarray(getattr(fitted, "transduction_", y))[is_unlabeled]
    if (labels == -1).any():  # Self-training leaves the rows that it is unsure of at −1.
        labels = np.asarray(fitted.predict(X[is_unlabeled]))
    if labels.shape != (is_unlabeled.sum(),) or not np.isin(labels, range(n_classes)).all():
        raise ValueError(f"It must give each unlabeled row one of the labels 0 to {n_classes - 1}.")
    return labels.astype(int)
