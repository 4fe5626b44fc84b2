"""Arguments in the plainest form that a user would try: an array, a function, and levels that are numbers."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from support import Weights, generated

import cvxssl
from cvxssl import InputError, LinearModel, Problem, consistency
from cvxssl.cli import main

CASE = generated(0)
LINE = np.arange(6.0)[:, None]
BY_DISTANCE = {"surrogate": "least_absolute_error", "penalty": cvxssl.L2(1e-6)}


@pytest.mark.parametrize(
    "weights",
    [
        np.array([0.5, -1, 2]),
        np.array([[0.5], [-1], [2]]),
        [0.5, -1, 2],
        (np.array([0.5, -1]), 2),
        (np.array([[0.5, -1]]), np.array([2])),
        (np.array([[0.5], [-1]]), 2),
    ],
)
def test_an_array_is_a_model_with_the_intercept_last(weights):
    problem = CASE.problem()
    audit = problem.audit(weights)
    assert audit.worst_case == pytest.approx(float(CASE.worst_case(Weights([0.5, -1], 2), problem.supervised())))
    for about in (problem, None):
        assert cvxssl.verify(audit.certificate, about, weights).valid
        assert not cvxssl.verify(audit.certificate, about, np.array([0.5, -1, 3])).valid


def test_a_table_has_a_row_for_each_score():
    problem = Problem(CASE.X, np.arange(8) % 3, CASE.unlabeled, penalty=cvxssl.L2(1))
    table = np.arange(9).reshape(3, 3) / 8
    expected = problem.risk(LinearModel(table[:, :2], table[:, 2]))
    assert problem.risk(table) == problem.risk((table[:, :2], table[:, 2])) == expected


@pytest.mark.parametrize("weights", [np.ones(2), np.ones(4), np.ones(1), np.ones((2, 2, 2)), []])
def test_an_array_of_another_size_is_explained(weights):
    with pytest.raises(InputError, match="coefficients and then the intercept"):
        CASE.problem().audit(weights)


def test_reading_a_model_leaves_the_filters_of_warnings_alone():
    filters = []

    class Watching(RidgeClassifier):
        def decision_function(self, X):
            filters.append(warnings.filters)
            return super().decision_function(X)

    CASE.problem().risk(Watching().fit(CASE.X, CASE.y))
    assert filters and all(each is warnings.filters for each in filters)


def huber(margins):
    return cp.huber(1 - margins, 1)


def test_a_bare_function_is_an_expression_loss():
    problem = CASE.problem(loss=huber)
    assert problem.fingerprint == CASE.problem(loss=cvxssl.ExpressionLoss(huber)).fingerprint
    assert problem.solve().upper == pytest.approx(CASE.problem(loss="huber").solve().upper, rel=1e-5)
    own, named = (cvxssl.PessimisticClassifier(loss).fit(CASE.X, 1 + CASE.y) for loss in (huber, "huber"))
    assert own.coef_ == pytest.approx(named.coef_, abs=1e-5)
    assert cvxssl.get_loss(huber).value([-1, 0.5]) == pytest.approx([3, 0.25])
    assert consistency.is_calibrated(huber)
    with pytest.raises(InputError, match="convex function of each margin"):
        CASE.problem(loss=lambda a: -cp.square(a))


@pytest.mark.filterwarnings("ignore:No labeled row has the label")
def test_estimators_and_commands_refuse_uneven_levels_too(tmp_path, capsys):
    y = [1, 1, 2, 2, 5, 5]
    estimator = cvxssl.PessimisticOrdinalClassifier(surrogate="least_absolute_error", alpha=1e-6)
    with pytest.raises(InputError, match="classes="):
        estimator.fit(np.c_[y], y)
    assert estimator.set_params(classes=[1, 2, 3, 4, 5]).fit(np.c_[y], y).predict([[3], [5]]).tolist() == [3, 5]
    (tmp_path / "data.csv").write_text("x,label\n1,1\n2,2\n5,5\n3,\n")
    for command in ("fit", "oracle"):
        arguments = [command, str(tmp_path / "data.csv"), "--surrogate", "least_absolute_error"]
        assert main(arguments) == 2 and "--classes" in capsys.readouterr().err
        assert main([*arguments, "--classes", "1,2,3,4,5"]) == 0


def test_levels_that_are_not_evenly_spaced_must_be_listed():
    y = [1, 1, 2, 2, 5, 5]
    with pytest.raises(InputError, match=r"1, 2, 5\. List every level in classes="):
        Problem(np.c_[y], y, **BY_DISTANCE)
    for classes, slope in (([1, 2, 3, 4, 5], 1), ([1, 2, 5], 0.5)):
        assert Problem(np.c_[y], y, classes=classes, **BY_DISTANCE).supervised().coef == pytest.approx([slope])
    assert Problem(LINE, y, surrogate="all_threshold").classes.tolist() == [1, 2, 5]


@pytest.mark.parametrize("levels", [[10, 20, 30], [0.1, 0.2, 0.3], [1, 7]])
def test_evenly_spaced_levels_need_no_list(levels):
    assert Problem(LINE, np.resize(levels, 6), **BY_DISTANCE).classes.tolist() == levels
