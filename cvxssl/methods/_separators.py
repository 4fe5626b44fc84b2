"""Diverse low-density separators, by Li and Zhou's representative sampling. Nothing here is proved, or needs to be."""

import numpy as np

from cvxssl.utils.matrices import Matrix, for_scikit_learn, is_sparse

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
#: LIBLINEAR's number for the hinge loss, solved in the dual.
_HINGE_DUAL = 3
_TOLERANCE = 1e-2
_MAX_PASSES = 1000


def separators(X: Matrix, y: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Labelings (T, U) of the rows where y is −1: of each cluster of local optima, the one of least objective."""
    from sklearn.cluster import KMeans  # slow to load, as is sklearn.svm

    X = for_scikit_learn(X)
    objectives = {}
    for _ in range(_SEARCHES):
        labels, objective = _search(X, y, rng)
        objectives[tuple(labels)] = objective
    ranked = sorted(objectives, key=objectives.__getitem__)
    limit = _WORST * objectives[ranked[0]]
    labelings = np.array([labeling for labeling in ranked if objectives[labeling] <= limit])
    clusters = KMeans(min(_KEPT, len(labelings)), n_init=1, random_state=rng).fit_predict(labelings)
    _, first_of_each = np.unique(clusters, return_index=True)
    return labelings[np.sort(first_of_each)]


def _search(X: Matrix, y: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, float]:
    """From random labels, fit an SVM and take its labels, in turn. Gives those, and ½‖coef‖² + Σ C·hinge."""
    is_unlabeled = y < 0
    weights = np.where(is_unlabeled, _C_UNLABELED, _C_LABELED)
    share = y[~is_unlabeled].mean()
    labels = y.copy()
    labels[is_unlabeled] = rng.randint(2, size=is_unlabeled.sum())
    for _ in range(_MAX_STEPS):
        coef, intercept = _rough_svm(X, labels, weights, rng)
        scores = X @ coef + intercept
        imputed = _balanced(scores[is_unlabeled], share)
        if np.array_equal(imputed, labels[is_unlabeled]):
            break
        labels[is_unlabeled] = imputed
    hinge = np.maximum(1 - (2 * labels - 1) * scores, 0)
    return labels[is_unlabeled], np.sum(coef**2) / 2 + weights @ hinge


def _rough_svm(X: Matrix, y: np.ndarray, weights: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, float]:
    """The coef and intercept of ``LinearSVC(loss="hinge", dual=True, tol=_TOLERANCE, max_iter=_MAX_PASSES)``.

    A search needs no converged fit. ``LinearSVC`` would warn of each, and only the process's filters could silence it.
    """
    from sklearn.svm import _liblinear

    if not is_sparse(X):
        X = np.ascontiguousarray(X)
    _liblinear.set_verbosity_wrap(0)
    found, _ = _liblinear.train_wrap(
        X,
        y.astype(float),
        is_sparse=is_sparse(X),
        solver_type=_HINGE_DUAL,
        eps=_TOLERANCE,
        bias=1.0,
        C=1.0,
        class_weight=np.ones(2),
        max_iter=_MAX_PASSES,
        random_seed=rng.randint(np.iinfo("i").max),
        epsilon=0.0,
        sample_weight=weights,
    )
    return found[0, :-1], found[0, -1]


def _balanced(scores: np.ndarray, share: float) -> np.ndarray:
    """The labels that cost least under these scores, among those that keep the balance."""
    positive_share = np.clip(np.mean(scores > 0), share - _BALANCE, share + _BALANCE)
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return ranks < round(len(scores) * positive_share)
