"""What a report says of predictions and mistakes, and the test of knowledge against the labels."""

import itertools
import warnings

import cvxpy as cp
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import cvxssl
from cvxssl.model.plausibility import p_value

pytestmark = pytest.mark.filterwarnings("ignore:The labeled rows contradict")


def rows(seed, n_classes=2, n_unlabeled=9):
    rng = np.random.default_rng(seed)
    y = np.arange(2 * n_classes) % n_classes
    X = rng.normal(size=(len(y), 3)) * [1, 1, 0.2] + y[:, None] * [1, 1, 0.3]
    return X, y, rng.normal(size=(n_unlabeled, 3)) * [1, 1, 8]


def by_brute_force(new, old, n_classes, admits):
    labelings = np.array(list(itertools.product(range(n_classes), repeat=len(new))))
    labelings = labelings[admits(labelings)]
    change = (labelings != new).sum(1) - (labelings != old).sum(1)
    return change.min(), change.max()


def between(label, low, high):
    return lambda labelings: (low <= (labelings == label).sum(1)) & ((labelings == label).sum(1) <= high)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("count", [None, (1, 1), (0, 2), (6, 7)])
def test_the_limits_on_mistakes_are_attained_without_knowledge_and_with_one_count(n_classes, count):
    n_changing = 0
    for seed in range(10):
        X, y, unlabeled = rows(seed, n_classes, 8)
        knowledge = [cvxssl.ClassCount(1, *count)] if count else []
        solution = cvxssl.Problem(X, y, unlabeled, penalty=cvxssl.L2(0.1), knowledge=knowledge).solve()
        new, old = solution.model.predict(unlabeled), solution.baseline.predict(unlabeled)
        assert solution.changed.tolist() == np.flatnonzero(new != old).tolist()
        assert solution.error_change == by_brute_force(new, old, n_classes, between(1, *count or (0, 8)))
        assert all(type(limit) is int for limit in solution.error_change)
        n_changing += bool(len(solution.changed))
    assert n_changing >= 2


@pytest.mark.parametrize("seed", range(4))
def test_the_limits_hold_under_several_statements_and_count_rows_whatever_their_weights(seed):
    X, y, unlabeled = rows(seed)
    knowledge = [cvxssl.ClassCount(1, 1, 2), cvxssl.SameLabel(0, 1), cvxssl.DifferentLabel(2, 3)]
    options = {"loss": "logistic", "penalty": cvxssl.L2(0.1), "unlabeled_weight": np.arange(9.0)}
    solution = cvxssl.Problem(X, y, unlabeled, knowledge=knowledge, **options).solve()

    def admits(z):
        return between(1, 1, 2)(z) & (z[:, 0] == z[:, 1]) & (z[:, 2] != z[:, 3])

    low, high = by_brute_force(solution.model.predict(unlabeled), solution.baseline.predict(unlabeled), 2, admits)
    assert -len(solution.changed) <= solution.error_change[0] <= low <= high <= solution.error_change[1]


def test_the_changes_are_counted_against_a_supplied_baseline():
    X, y, unlabeled = rows(0, n_unlabeled=200)
    baseline = LogisticRegression().fit(X, y)
    solution = cvxssl.Problem(X, y, unlabeled, penalty=cvxssl.L2(1), baseline=baseline).solve()
    differs = solution.model.predict(unlabeled) != baseline.predict(unlabeled)
    assert differs.any() and solution.changed.tolist() == np.flatnonzero(differs).tolist()


def test_a_game_predicts_the_cheapest_label():
    X, y, unlabeled = rows(0, n_unlabeled=60)
    w = cp.Variable(3, name="w")
    costs = [cp.square(unlabeled @ w + 1), cp.square(unlabeled @ w - 1)]
    solution = cvxssl.Game(cp.sum_squares(X @ w - (2 * y - 1)), costs).solve()
    differs = (unlabeled @ solution.model["w"] > 0) != (unlabeled @ solution.baseline["w"] > 0)
    assert differs.any() and solution.changed.tolist() == np.flatnonzero(differs).tolist()


def test_the_report_gives_the_gain_a_scale_and_says_how_to_settle_the_question():
    X, y, unlabeled = rows(0, n_unlabeled=96)
    solution = cvxssl.Problem(X, y, unlabeled, penalty=cvxssl.L2(1)).solve()
    report, count = " ".join(str(solution).split()), len(solution.changed)
    assert f"{solution.guaranteed_gain / 100:.2g} averaged over the 100 rows" in report
    assert "of the baseline's loss" in report and "Labeling the changed rows settles" in report
    assert f"changes {count} of the 96 predictions" in report and f"{count} fewer and {count} more" in report


def test_without_a_gain_nothing_changes():
    solution = cvxssl.Problem(*rows(0), loss="logistic", penalty=cvxssl.L2(1)).solve()
    assert not len(solution.changed) and solution.error_change == (0, 0)


@pytest.mark.parametrize(("found", "count"), [(0, 30), (3, 80), (9, 20), (5, 50), (10, 99)])
def test_the_p_value_is_twice_fishers_smaller_tail(found, count):
    table = [[found, 10 - found], [count, 100 - count]]
    tails = [stats.fisher_exact(table, side).pvalue for side in ("less", "greater")]
    assert p_value(found, 10, count, count, 100) == pytest.approx(min(1, 2 * min(tails)))


@pytest.mark.parametrize("total", [10, 37, 60])
def test_a_true_count_is_rejected_at_most_one_time_in_twenty(total):
    found = np.arange(min(total, 20) + 1)
    is_rejected = [p_value(k, 20, total - k, total - k, 100) <= 0.05 for k in found]
    assert 0 < stats.hypergeom.pmf(found, 120, total, 20) @ is_rejected <= 0.05


def doubts(make):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = make()
    return [str(warning.message) for warning in caught if "contradict" in str(warning.message)], result


def test_a_swapped_share_is_warned_of_once_and_stands_in_the_report():
    rng = np.random.default_rng(0)
    y = (np.arange(120) % 5 == 0) * 1
    X = rng.normal(size=(120, 2)) + y[:, None]

    def knowing(*knowledge):
        return cvxssl.Problem(X[:20], y[:20], X[20:], loss="logistic", penalty=cvxssl.L2(1), knowledge=knowledge)

    (message,), problem = doubts(lambda: knowing(cvxssl.ClassShare(1, 0.75, 0.85)))
    assert "4 of their 20" in message and "only if they were drawn like" in message
    assert message in " ".join(str(problem.solve()).split())
    assert len(doubts(lambda: cvxssl.gain_curve(knowing(), 1, 0.8, [0, 0.1, 0.2]))[0]) == 1
    for fine in [(1, 0.15, 0.25), (1, 0.3, 0.9), (1, 0.9, 1, range(50))]:
        assert not doubts(lambda: knowing(cvxssl.ClassShare(*fine)))[0]  # noqa: B023
