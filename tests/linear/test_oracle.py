"""The paper's results, and the oracle's witnesses and directions."""

from fractions import Fraction

import numpy as np
import pytest
from support import (
    DECREASING,
    LOSSES,
    RISING,
    Case,
    Weights,
    assert_verifies,
    fractions,
    generated,
    near,
    on_a_grid,
    same_weights,
    words,
)

import cvxssl


def assert_explained(case, problem, answer, model, labelings=None):
    """A witness leaves the model optimal, and a short step along a direction gains under every labeling."""
    if answer.is_member:
        q = answer.responsibilities
        assert answer.direction is None and (q >= 0).all() and q.sum(1) == pytest.approx(1)
        assert case.difference(problem.minimizer(q), model, q) > -1e-9
    else:
        assert answer.is_member is False and answer.responsibilities is None
        w, step = (fractions(np.append(m.coef, m.intercept)) for m in (model, answer.direction))
        moved = w + step / abs(step).max() / 10**7
        assert case.worst_case(Weights(moved[:-1], moved[-1]), model, labelings) < 0


@pytest.mark.parametrize("loss", LOSSES)
def test_hard_and_soft_labelings_give_the_same_worst_case(loss):
    case, rng = generated(1, n_unlabeled=5, loss=loss, l1=0.5), np.random.default_rng(0)
    problem, model = case.problem(), cvxssl.LinearModel(rng.normal(size=2), 0.3)
    baseline = problem.supervised()
    hard = float(case.worst_case(model, baseline, case.labelings()))
    assert problem.audit(model).worst_case == pytest.approx(hard, rel=1e-12)
    assert problem.risk(model) == pytest.approx(float(case.risk(model)), rel=1e-12)
    for q in rng.random((5, 5)):
        assert problem.difference(model, q) == pytest.approx(float(case.difference(model, baseline, q)), rel=1e-11)
        assert problem.risk(model, np.c_[1 - q, q]) == pytest.approx(float(case.risk(model, q)), rel=1e-12)
        assert problem.difference(model, q) < hard


@pytest.mark.parametrize("loss", DECREASING)
def test_a_decreasing_loss_is_always_a_member(loss, tmp_path):
    for seed, (l2, l1) in enumerate([(1, 0), (0, 0.5), (0.1, 0.1), (0.01, 0)]):
        case = generated(seed, loss=loss, l2=l2, l1=l1, spread=1 + seed / 2)
        problem = case.problem()
        answer, solution = problem.membership(), problem.solve()
        assert answer.is_member is True and answer.gain_bound == 0 and "Theorems 1 and 2" in answer.reason
        assert solution.status == "no_gain_exists" and same_weights(solution.model, problem.supervised())
        assert_explained(case, problem, answer, solution.baseline)
        assert_verifies(problem, answer, tmp_path)


@pytest.mark.parametrize("loss", ["quadratic", "huber"])
@pytest.mark.parametrize("seed", range(5))
def test_theorem_3_rows_outside_the_margin_always_give_a_gain(loss, seed):
    case = generated(seed, loss=loss, n_unlabeled=20)
    outside = abs(case.problem().supervised().decision_function(case.unlabeled)) > 1.001
    problem = case.but(unlabeled=case.unlabeled[outside]).problem()
    answer = problem.membership()
    assert answer.is_member is False and "Theorem 3" in answer.reason
    assert problem.solve().improved


def test_theorem_3_is_not_applied_at_a_kink_of_r():
    answer = Case(np.ones((10, 1)), np.ones(10), np.c_[[2]], None, "absolute", 0.125, 0, False).problem().membership()
    assert answer.is_member is True and "Theorem 3" not in answer.reason


@pytest.mark.parametrize("seed", range(24))
def test_the_oracle_agrees_with_the_value(seed, tmp_path):
    settings = {"loss": RISING[seed % 3], "l2": [1, 0.25, 0, 0][seed // 2 % 4], "l1": [0, 0.5][seed // 8 % 2]}
    case = on_a_grid(seed, **settings) if seed % 2 else generated(seed, spread=1.3, **settings)
    problem = case.problem()
    answer, solution = problem.membership(), problem.solve(exact=True)
    assert answer.is_member is (solution.exact.value == 0) is (not problem.solve().improved)
    assert -solution.exact.value <= answer.gain_bound <= -solution.exact.value + 1e-7
    assert_explained(case, problem, answer, solution.exact.baseline)
    assert_verifies(problem, answer, tmp_path)


@pytest.mark.parametrize("loss", RISING)
@pytest.mark.parametrize("side", [-1, 0, 1])
def test_the_oracle_decides_one_rounding_from_the_boundary(loss, side, tmp_path):
    """w_sup is 1/2, so the row at 2 lies on the margin."""
    problem = Case(np.c_[[1]], np.r_[1], np.c_[[np.nextafter(2, 2 + side)]], None, loss, 1, 0, False).problem()
    answer, solution = problem.membership(), problem.solve(exact=True)
    assert answer.is_member is (side <= 0) is (solution.exact.value == 0)
    assert not solution.improved
    assert solution.status == ("no_gain_exists" if side <= 0 else "no_gain_proved")
    assert_verifies(problem, answer, tmp_path)


def test_the_question_is_about_the_true_w_sup_and_not_its_floats():
    """w_sup is 1/10, whose float is larger and scores the row at 10 beyond the margin."""
    problem = Case(np.c_[[1]], np.r_[1], np.c_[[10]], None, "quadratic", 9, 0, False).problem()
    assert Fraction(0.1) > Fraction(1, 10)
    assert problem.membership().is_member is True
    rounded = problem.membership(cvxssl.LinearModel([0.1]))
    assert rounded.is_member is False and rounded.gain_bound < 1e-12
    assert problem.solve().status == "no_gain_exists"


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss not in ("absolute", "hinge")])
def test_the_minimiser_of_an_inner_q_is_a_member_and_a_far_model_is_not(loss, tmp_path):
    case, q = generated(3, loss=loss, spread=1), np.random.default_rng(0).uniform(0.2, 0.8, 12)
    problem = case.problem()
    for model, expected in ((problem.minimizer(q), True), (cvxssl.LinearModel([-4, 3], 1), False)):
        answer = problem.membership(model)
        assert answer.is_member is expected
        assert answer.gain_bound >= case.problem(baseline=model).solve().guaranteed_gain
        assert_explained(case, problem, answer, model)
        assert_verifies(problem, answer, tmp_path)


@pytest.mark.parametrize("loss", ["quadratic", "huber"])
def test_the_pessimistic_model_is_the_minimiser_of_the_adversarys_q(loss):
    problem = generated(4, loss=loss).problem()
    solution = problem.solve()
    assert solution.improved and near(problem.minimizer(solution.responsibilities), solution.model)
    assert problem.difference(solution.model, solution.responsibilities) == pytest.approx(solution.upper, rel=1e-8)


def test_a_member_may_still_be_beaten_under_some_labeling():
    case = Case(np.array([[1, 0], [-1, 0]]), np.r_[1, -1], np.array([[3, 1]]), None, "hinge", 0, 0, False)
    problem, model = case.problem(), cvxssl.LinearModel([1, -2])
    assert sorted(problem.difference(model, [q]) for q in (0, 1)) == [-2, 0]
    assert problem.audit(model).is_safe is True
    assert "no model is better than it under every labeling" in words(problem.membership())


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l1", [0, 0.3])
def test_with_knowledge_the_oracle_still_proves_both_answers(loss, l1, tmp_path):
    case = generated(6, n_unlabeled=7, loss=loss, l1=l1, spread=0.2)
    for (low, high), expected in (((1, 6), True), ((6, 7), False)):
        problem = case.problem(cvxssl.ClassCount(1, low, high))
        answer = problem.membership()
        assert answer.is_member is expected is (not problem.solve().improved)
        assert not expected or low - 1e-9 <= answer.responsibilities[:, 1].sum() <= high + 1e-9
        assert_explained(case, problem, answer, problem.supervised(), case.labelings(lambda q: q.sum() >= 6))
        assert_verifies(problem, answer, tmp_path)


@pytest.mark.parametrize("loss", ["quadratic", "huber"])
def test_past_the_limits_of_exact_mode_a_clear_case_is_still_decided(loss):
    for spread, expected in ((0.3, True), (4, False)):
        assert generated(0, n_unlabeled=20_001, loss=loss, spread=spread).problem().membership().is_member is expected
