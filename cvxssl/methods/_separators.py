"""Diverse low-density separators, by Li and Zhou's representative sampling. Nothing here is proved, or needs to be."""

from typing import NamedTuple

import numpy as np

from cvxssl.methods._rough_svms import RoughSVMs
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, blocks

#: Their settings: the searches, the separators that are kept, and the C of a labeled and of an unlabeled row.
_SEARCHES = 100
_KEPT = 10
_C_LABELED = 100.0
_C_UNLABELED = 0.1
#: A class's share of the unlabeled rows stays this near to its share of the labeled ones.
_BALANCE = 0.1
_MAX_STEPS = 20
#: A local optimum whose objective is more than so many times the best cuts through dense regions, and is dropped.
_WORST = 2.0
#: So many searches run together: enough for matrix products to pay, and few enough to stay in the cache.
_TOGETHER = 25


def separators(X: Matrix, y: np.ndarray, rng: np.random.RandomState, clock: Clock) -> np.ndarray:
    """Labelings (T, U) of the rows where y is −1: of each cluster of local optima, the one of least objective."""
    from sklearn.cluster import KMeans  # slow to load

    svms = RoughSVMs(X, np.where(y < 0, _C_UNLABELED, _C_LABELED), clock)
    starts = rng.randint(2, size=(_SEARCHES, int(np.sum(y < 0))), dtype=bool)
    optima = []
    for together in blocks(_SEARCHES, _TOGETHER):
        optima += _local_optima(svms, y, starts[together])
    optima.sort(key=lambda optimum: optimum.objective)
    limit = _WORST * abs(optima[0].objective)  # Rounding can take an objective near 0 below it.
    distinct = {optimum.labels.tobytes(): optimum.labels for optimum in optima if optimum.objective <= limit}
    labelings = np.array(list(distinct.values()), dtype=int)
    clusters = KMeans(min(_KEPT, len(labelings)), n_init=1, random_state=rng).fit_predict(labelings)
    _, first_of_each = np.unique(clusters, return_index=True)
    return labelings[np.sort(first_of_each)]


class _Optimum(NamedTuple):
    """The unlabeled rows' labels, and the objective of their SVM."""

    labels: np.ndarray
    objective: float


def _local_optima(svms: RoughSVMs, y: np.ndarray, starts: np.ndarray) -> list[_Optimum]:
    """From each start (U,), fit an SVM and take its labels, in turn, until they stay."""
    is_unlabeled = y < 0
    share = y[~is_unlabeled].mean()
    labels = np.tile(y[:, None] == 1, len(starts))
    labels[is_unlabeled] = starts.T
    state = None
    optima: list[_Optimum] = []
    for step in range(1, _MAX_STEPS + 1):
        fits = svms.fit(labels, state)
        imputed = np.array([_balanced(scores, share) for scores in fits.scores[is_unlabeled].T])
        has_ended = np.all(imputed == labels[is_unlabeled].T, axis=1) | (step == _MAX_STEPS)
        optima += map(_Optimum, imputed[has_ended], fits.objectives[has_ended])
        if has_ended.all():
            break
        labels[is_unlabeled] = imputed.T
        labels = labels.compress(~has_ended, axis=1)
        state = fits.state.compress(~has_ended, axis=1)
    return optima


def _balanced(scores: np.ndarray, share: float) -> np.ndarray:
    """The labels that cost least under these scores, among those that keep the balance."""
    positive_share = np.clip(np.mean(scores > 0), share - _BALANCE, share + _BALANCE)
    n_positive = round(len(scores) * positive_share)
    if not n_positive:
        return np.zeros(len(scores), dtype=bool)
    least = np.partition(scores, -n_positive)[-n_positive]
    labels = scores > least
    tied = np.flatnonzero(scores == least)
    labels[tied[: n_positive - labels.sum()]] = True
    return labels
