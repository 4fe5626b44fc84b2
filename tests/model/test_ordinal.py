"""Ordered levels: their order, cost matrices, and levels that have no labeled row."""

import numpy as np
import pytest
from formulas import PHI, Case

import cvxssl

X = np.array([[-2.0], [-1], [-0.5], [0.5], [0], [1], [2], [0.25]])
LEVELS = np.array([0, 0, 1, 0, 2, 1, 2, 1])


def fit(y, surrogate="all_threshold", **options):
    return cvxssl.Problem(X, y, surrogate=surrogate, penalty=cvxssl.L2(0.1), **options).supervised()


@pytest.mark.parametrize("surrogate", ["all_threshold", "cumulative_link", "least_absolute_error"])
@pytest.mark.parametrize("classes", [[3, 5, 70], ["low", "medium", "high"]])
def test_only_the_order_of_the_levels_counts(surrogate, classes):
    plain, named = fit(LEVELS, surrogate), fit(np.array(classes)[LEVELS], surrogate, classes=classes)
    assert np.array_equal(named.coef, plain.coef)
    assert np.array_equal(named.predict(X), np.array(classes)[plain.predict(X)])


def test_words_need_a_stated_order():
    with pytest.raises(cvxssl.InputError, match="order"):
        fit(np.array(["low", "medium", "high"])[LEVELS])


@pytest.mark.parametrize(
    ("matrix", "surrogate"),
    [(np.abs(np.arange(3)[:, None] - np.arange(3)), "all_threshold"), (1 - np.eye(3), "immediate_threshold")],
)
def test_two_cost_matrices_give_the_named_surrogates(matrix, surrogate):
    weighted, named = (fit(LEVELS, each, loss="logistic") for each in (cvxssl.CostSensitive(matrix), surrogate))
    assert [*weighted.coef, *weighted.thresholds] == pytest.approx([*named.coef, *named.thresholds], abs=1e-12)


@pytest.mark.parametrize("matrix", [[[0, 2, 1], [1, 0, 1], [2, 1, 0]], [[0, 1], [1, 0]], [[0, 1, 2]], np.ones((3, 3))])
def test_a_cost_matrix_that_does_not_fit_is_refused(matrix):
    with pytest.raises(cvxssl.InputError, match="cost matrix"):
        fit(LEVELS, cvxssl.CostSensitive(matrix))


@pytest.mark.parametrize("loss", PHI)
@pytest.mark.parametrize("surrogate", ["all_threshold", "immediate_threshold"])
def test_a_middle_level_with_no_labeled_row(surrogate, loss):
    case = Case(surrogate, loss)
    case.X, case.y = case.X[case.y != 1], case.y[case.y != 1]
    solution = case.problem().solve()
    low, high = solution.baseline.thresholds
    assert low == pytest.approx(high, abs=1e-9)  # nothing asks for room between them, and the least norm gives none
    assert case.differences(solution.model, solution.baseline).max() <= solution.upper + 1e-10


def test_an_outer_level_with_no_labeled_row_gets_the_least_threshold_or_an_error():
    y = np.minimum(LEVELS, 1)
    model = fit(y, loss="hinge", classes=[0, 1, 2])
    assert model.thresholds[1] == pytest.approx((X @ model.coef).max() + 1)
    with pytest.raises(cvxssl.InputError, match="2"):
        fit(y, loss="logistic", classes=[0, 1, 2])
    with pytest.raises(cvxssl.InputError, match="level 2 has none"):
        fit(y, "cumulative_link", classes=[0, 1, 2])
