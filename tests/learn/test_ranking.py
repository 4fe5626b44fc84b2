"""cvxssl.pairs against a double loop, and RankSVM against scikit-learn."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

import cvxssl


def graded(seed, n=24):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 3))
    y = np.digitize(X[:, 0] + rng.standard_normal(n), [-0.5, 0.5]).astype(float)
    y[rng.random(n) < 0.2] = np.nan
    return X, y, rng.choice(["a", "b", "c"], n)


def listed(rows):
    return sorted(map(tuple, rows.toarray() if sparse.issparse(rows) else rows))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize("seed", range(3))
def test_pairs_are_those_of_a_double_loop(seed, kind):
    X, y, qid = graded(seed)
    within = [(a, b) for a, b in combinations(range(len(y)), 2) if qid[a] == qid[b]]
    differences, signs, unknown = cvxssl.pairs(kind(X), y, qid)
    assert sparse.issparse(differences) == sparse.issparse(unknown) == (kind is sparse.csr_matrix)
    expected = [np.sign(y[a] - y[b]) * (X[a] - X[b]) for a, b in within if abs(y[a] - y[b]) > 0]
    assert listed(sparse.diags_array(signs * 1.0) @ differences) == listed(expected)
    assert listed(unknown) == listed([X[a] - X[b] for a, b in within if np.isnan(y[a] - y[b])])


def test_sorted_grades_still_give_both_classes():
    differences, signs, unknown = cvxssl.pairs([[1], [2], [4]], [1, 2, 3])
    assert set(signs) == {-1, 1}
    assert unknown.shape == (0, 1)
    assert cvxssl.Problem(differences, signs, unknown, fit_intercept=False).supervised().coef[0] > 0


@pytest.mark.parametrize(
    "y",
    [
        [0, None, -1],
        [2**60 + 1, pd.NA, 2**60],
        pd.Series([5, None, 3], dtype="Int64"),
        pd.Series(pd.Categorical(["good", None, "poor"], ["poor", "good"], ordered=True)),
    ],
)
def test_kinds_of_grades(y):
    differences, signs, unknown = cvxssl.pairs([[1], [10], [100]], y)
    assert (differences[:, 0] * signs).tolist() == [-99]
    assert sorted(unknown[:, 0]) == [-90, -9]


def test_no_pair_crosses_queries():
    assert [len(part) for part in cvxssl.pairs(np.eye(3), [1, 2, None], qid=[7, 8, 9])] == [0, 0, 0]


def test_ranksvm_agrees_with_scikit_learn():
    differences, signs, _ = cvxssl.pairs(*graded(0))
    peer = LinearSVC(loss="hinge", fit_intercept=False, tol=1e-10, max_iter=10**6, random_state=0).fit(
        differences, signs
    )
    problem = cvxssl.Problem(differences, signs, loss="hinge", penalty=cvxssl.L2(0.5), fit_intercept=False)
    assert problem.supervised().coef == pytest.approx(peer.coef_[0], abs=1e-6)


def test_the_fit_is_safe_under_every_grading():
    X, y = np.array([[0, 1], [1, 0], [2, 1.5], [9, 2], [-7, 1]]), [0, 1, 2]
    settings = {"penalty": cvxssl.L2(0.1), "fit_intercept": False}
    solution = cvxssl.Problem(*cvxssl.pairs(X, [*y, None, None]), **settings).solve()
    assert solution.improved
    for hidden in product(np.arange(-0.75, 3, 0.5), np.arange(-0.6, 3, 0.5)):
        truth = cvxssl.Problem(*cvxssl.pairs(X, [*y, *hidden]), **settings)
        assert truth.risk(solution.model) - truth.risk(solution.baseline) <= solution.upper + 1e-10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(3), [1, 2]), "each of the 3 rows"),
        ((np.eye(3), [1, 2, 3], [1, None, 1]), "qid is missing at row 1"),
        ((np.eye(3), ["bad", "good", None]), "no order"),
        ((np.eye(3), [1, np.inf, 3]), "infinite"),
        ((np.zeros((100_000, 1)), np.arange(100_000)), "4,999,950,000 pairs"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(cvxssl.InputError, match=message):
        cvxssl.pairs(*arguments)


def test_a_masked_grade_is_unknown():
    differences, signs, unknown = cvxssl.pairs([[1], [2], [4]], np.ma.array([1, 2, 3], mask=[0, 0, 1]))
    assert (signs * differences.ravel()).tolist() == [1] and listed(unknown) == [(-3,), (-2,)]
