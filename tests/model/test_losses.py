"""The named losses, the paper's Table 1, and losses that users write."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from support import DECREASING, LOSSES, PHI, assert_safe, assert_tight, assert_verifies, generated, near

import cvxssl

MARGINS = np.array([-30, -2.5, -1, -0.25, 0, 0.5, 1, 1.5, 2, 7, 30])


@pytest.mark.parametrize("name", LOSSES)
def test_value_and_expression_follow_the_formula(name):
    loss, expected = cvxssl.get_loss(name), [float(PHI[name](Fraction(a))) for a in MARGINS]
    assert loss.value(MARGINS) == pytest.approx(expected, rel=1e-14, abs=0)
    assert loss.value(0.5) == pytest.approx(expected[5])
    assert loss.expression(cp.Constant(MARGINS)).value == pytest.approx(expected)
    assert loss.expression(cp.Variable(3)).is_convex()
    assert loss.is_decreasing is (name in DECREASING)


@pytest.mark.parametrize("name", LOSSES)
def test_table_1_is_the_ratio_of_slopes(name):
    def slope(a):
        return PHI[name](Fraction(a) + Fraction(1, 10**12)) - PHI[name](Fraction(a) - Fraction(1, 10**12))

    scores = [-3, -1.5, -0.5, 0, 0.25, 1.25, 4]
    expected = [float(slope(-s) / total) if (total := slope(s) + slope(-s)) else np.nan for s in scores]
    for end in cvxssl.get_loss(name).responsibility(scores):
        assert end == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "score", "expected"),
    [
        ("quadratic", 3, (2, 2)),
        ("absolute", 2, (np.nan, np.nan)),
        ("absolute", 1, (0.5, np.inf)),
        ("absolute", -1, (-np.inf, 0.5)),
        ("hinge", 1, (0.5, 1)),
        ("hinge", -1, (0, 0.5)),
        ("logistic", -800, (0, 0)),
        ("exponential", 800, (1, 1)),
    ],
)
def test_table_1_at_kinks_and_extremes(name, score, expected):
    assert cvxssl.get_loss(name).responsibility(score) == pytest.approx(expected, nan_ok=True)


def test_a_table_of_the_huber_loss_is_the_huber_loss():
    case, table = generated(4, loss="huber"), cvxssl.PiecewiseLoss([0, 2], [(0, -2, 1), (1, -2, 1), (0, 2, -3)])
    ours, named = (case.problem(loss=loss).solve(exact=True).exact for loss in (table, "huber"))
    assert ours.value == named.value < 0 and list(ours.coef) == list(named.coef)


THIRD = Fraction(1, 3)
USERS = {
    "pinball": ([1], [(0, -1, 1), (0, THIRD, -THIRD)], lambda a: max(1 - a, (a - 1) / 3)),
    "insensitive": (
        [0.5, 1.5],
        [(0, -2, 1), (0, 0, 0), (0, 2, -3)],
        lambda a: max(2 * abs(1 - a) - 1, 0),
    ),
    "modified huber": (
        [-1, 1],
        [(0, -4, 0), (1, -2, 1), (0, 0, 0)],
        lambda a: -4 * a if a < -1 else max(1 - a, 0) ** 2,
    ),
    # φ(a) − φ(−a) is not monotone here, so a row's worse label can change more than once.
    "steep on the right": ([1], [(0, -1, 1), (2, -3, 1)], lambda a: 1 - a if a < 1 else 2 * a * a - 3 * a + 1),
}


@pytest.mark.filterwarnings("ignore:There is no exact answer")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", USERS)
def test_a_piecewise_loss_works_everywhere(name, seed, tmp_path):
    knots, coefficients, phi = USERS[name]
    loss = pickle.loads(pickle.dumps(cvxssl.PiecewiseLoss(knots, coefficients)))
    assert loss.value(MARGINS) == pytest.approx([phi(a) for a in MARGINS])
    assert loss.is_decreasing is (name == "modified huber")
    case = generated(seed, loss=loss, phi=phi, l2=0.25)
    problem = case.problem()
    solution, answer = problem.solve(exact=True), problem.membership()
    assert_safe(case, solution)
    assert_tight(case, solution)
    assert answer.is_member is (not solution.improved)
    assert problem.to_cvxpy().solve(solver="CLARABEL") == pytest.approx(solution.upper, abs=1e-5)
    if name != "steep on the right" or solution.exact:
        assert case.worst_case(solution.exact, solution.exact.baseline) == solution.exact.value
    assert_verifies(problem, solution, tmp_path)
    assert_verifies(problem, answer, tmp_path)


def test_a_table_in_decimals_is_accepted_and_proved(tmp_path):
    problem = generated(0).problem(loss=cvxssl.PiecewiseLoss([0.7], [(0, -0.3, 0.21), (0, 0.1, -0.07)]))
    assert assert_verifies(problem, problem.solve(exact=True), tmp_path)["claim"]["exact"]


@pytest.mark.parametrize(
    ("knots", "coefficients", "cause"),
    [
        ([1], [(0, 0, 0), (0, -1, 1)], "not convex"),
        ([], [(-1, 0, 0)], "not convex"),
        ([1], [(0, -1, 1), (0, 0, 1)], "not continuous"),
        ([], [(0, -1, 0)], "not bounded below"),
        ([1, 0], [(0, 0, 0)] * 3, "rise"),
        ([1], [(0, -1, 1)], "2 row"),
        ([np.nan], [(0, 0, 0)] * 2, "finite"),
        (1, 2, "list of knots"),
        (range(33), [(0, 0, 0)] * 34, "at most 32"),
    ],
)
def test_a_bad_table_is_refused(knots, coefficients, cause):
    with pytest.raises(cvxssl.InputError, match=cause):
        cvxssl.PiecewiseLoss(knots, coefficients)


def test_an_expression_loss_agrees_with_the_built_in_one():
    case = generated(4, loss="huber")
    problem, expected = case.problem(loss=cvxssl.ExpressionLoss(lambda a: cp.huber(1 - a))), case.problem().solve()
    assert near(problem.supervised(), expected.baseline, 1e-5)
    assert problem.to_cvxpy().solve(solver="CLARABEL") == pytest.approx(expected.upper, rel=1e-4)
    solution = problem.solve()
    assert solution.lower <= expected.upper + 1e-9
    assert expected.lower <= solution.upper + 1e-9


@pytest.mark.parametrize("function", [cp.sqrt, cp.sum_squares, np.sort, "hinge"])
def test_an_expression_loss_must_be_convex_and_elementwise(function):
    with pytest.raises(cvxssl.InputError, match="ExpressionLoss needs"):
        cvxssl.ExpressionLoss(function)


def cubed_hinge(a):
    return cp.power(cp.pos(1 - a), 3)


@pytest.mark.parametrize("stated", [*LOSSES, cvxssl.PiecewiseLoss([1], [(0, -1, 1), (0, 0, 0)]), cubed_hinge])
def test_every_kind_of_loss_survives_a_pickle(stated):
    loss = cvxssl.get_loss(stated)
    copy = pickle.loads(pickle.dumps(loss))
    assert copy == loss
    assert copy.value(MARGINS).tolist() == loss.value(MARGINS).tolist()


@pytest.mark.parametrize(
    "estimator",
    [
        cvxssl.PessimisticClassifier,
        cvxssl.PessimisticOrdinalClassifier,
        cvxssl.methods.SelfLearning,
        cvxssl.methods.InterceptShift,
        cvxssl.methods.SafeEnsemble,
    ],
)
def test_an_estimator_takes_a_bare_function_as_its_loss(estimator):
    X = [[-2.0], [-1.0], [1.0], [2.0], [-3.0], [2.5]]
    y = [0, 0, 1, 1, np.nan, np.nan]
    by_function = estimator(loss=lambda a: cp.square(1 - a)).fit(X, y)
    by_name = estimator(loss="quadratic").fit(X, y)
    assert by_function.coef_ == pytest.approx(by_name.coef_, abs=1e-4)
