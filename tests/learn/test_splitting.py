import numpy as np
import pandas as pd
import pytest
from learn.partly_labeled import blobs
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate

import cvxssl


@pytest.mark.parametrize("seed", range(20))
def test_each_labeled_row_is_tested_once_and_no_other_ever(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation([0, 0, 1, 1, -1, *rng.integers(-1, 3, rng.integers(0, 20))])
    labeled = np.flatnonzero(y >= 0)
    n_splits = rng.integers(2, len(labeled) + 1)
    splitter = cvxssl.LabeledKFold(n_splits, **({"shuffle": True, "random_state": seed} if seed % 2 else {}))
    folds = list(splitter.split(sparse.eye_array(len(y)), y))
    assert len(folds) == splitter.get_n_splits() == n_splits
    assert sorted(np.concatenate([test for _, test in folds])) == labeled.tolist()
    assert all(len(test) and sorted([*train, *test]) == list(range(len(y))) for train, test in folds)
    counts = np.array([np.bincount(y[test], minlength=3) for _, test in folds])
    assert np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize("settings", [{}, {"shuffle": True, "random_state": 3}])
def test_the_labeled_rows_fall_as_in_stratified_k_fold(settings):
    X, y, truth = blobs(3, n_labeled=30)
    y[:30] = truth[:30] = np.random.default_rng(0).integers(3, size=30)
    ours, theirs = (
        cvxssl.LabeledKFold(4, **settings).split(X, y),
        StratifiedKFold(4, **settings).split(X[:30], truth[:30]),
    )
    assert [test.tolist() for _, test in ours] == [test.tolist() for _, test in theirs]


@pytest.mark.parametrize("marker", [-1, np.nan])
def test_a_perfect_model_scores_one_with_any_scorer(marker):
    truth = np.arange(50) % 2
    X, y = (2.0 * truth - 1)[:, None], np.where(np.arange(50) < 10, truth, marker)
    for scoring in ("accuracy", "roc_auc", None):
        scores = cross_val_score(cvxssl.PessimisticClassifier(), X, y, cv=cvxssl.LabeledKFold(2), scoring=scoring)
        assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    "y",
    [["a", "b"] * 3 + [-1] * 4, ["a", "b"] * 3 + [None] * 4, pd.Series([0, 1] * 3 + [None] * 4, dtype="Int64")],
)
def test_words_and_nullable_labels_cross_validate(y):
    X = np.tile([[-1.0], [1.0]], (5, 1))
    for scoring in ("accuracy", None):
        scores = cross_val_score(cvxssl.PessimisticClassifier(), X, y, cv=cvxssl.LabeledKFold(3), scoring=scoring)
        assert scores.tolist() == [1, 1, 1]


def test_another_marker():
    y = [-1, 0, 1, -1, 1, 0]
    assert [test.tolist() for _, test in cvxssl.LabeledKFold(2, unlabeled=0).split(y, y)] == [[0, 2], [3, 4]]


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"n_splits": 1}, [0, 1] * 3, "2 or more"),
        ({"random_state": 0}, [0, 1] * 3, "shuffle=True"),
        ({"shuffle": "no"}, [0, 1] * 3, "True or False"),
        ({}, None, "requires y"),
        ({}, [0, 1] * 4, "6 rows"),
        ({}, [0, 1, 0, 1, -1, -1], "more than the 4 labeled rows"),
        ({"n_splits": 2}, [0, 0, 0, 1, -1, -1], "only one class"),
    ],
)
def test_impossible_splits_are_refused(settings, y, message):
    with pytest.raises(cvxssl.InputError, match=message):
        cvxssl.LabeledKFold(**settings).split(np.zeros((6, 1)), y)


@pytest.mark.parametrize("seed", range(20))
def test_groups_stay_whole_with_their_unlabeled_rows(seed):
    rng = np.random.default_rng(seed)
    y = np.append([0, 1] * 5, [-1, *rng.integers(-1, 3, 20), -1])
    groups = np.append(np.repeat(range(5), 2), [*rng.integers(0, 8, 21), 99]).astype(str)
    splitter = cvxssl.LabeledKFold(2 + seed % 4, shuffle=True, random_state=seed)
    folds = list(splitter.split(y, y, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == np.flatnonzero(y >= 0).tolist()
    for train, test in folds:
        assert len(test)
        assert train.tolist() == np.flatnonzero(~np.isin(groups, groups[test])).tolist()


def test_groups_are_stratified_and_reach_the_splitter_through_metadata_routing():
    groups = np.repeat(range(6), 3)
    y = np.where(np.arange(18) % 3, groups % 2, -1)
    with config_context(enable_metadata_routing=True):
        settings = {"cv": cvxssl.LabeledKFold(3), "params": {"groups": groups}, "return_indices": True}
        found = cross_validate(cvxssl.PessimisticClassifier(), groups[:, None] % 2, y, **settings)
    for test in found["indices"]["test"]:
        assert sorted(y[test]) == [0, 0, 1, 1]
        assert len(set(groups[test])) == 2


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 0, 1], "groups has 3 entries"),
        ([0, 0, 1, 1, None, 2], "missing at row 4"),
        ([0, 0, 0, 0, 1, 2], "1 group"),
        ([0, 1, 0, 1, 2, 2], "only one class"),
    ],
)
def test_impossible_groups_are_refused(groups, message):
    with pytest.raises(cvxssl.InputError, match=message):
        cvxssl.LabeledKFold(2).split(np.zeros((6, 1)), [0, 1, 0, 1, -1, -1], groups)
