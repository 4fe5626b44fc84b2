"""Inputs on which a statement could easily be false, each with its right answer."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit
from support import assert_verifies

import cvxssl
from cvxssl import L2, ClassCount, Problem

OVERLAPPING = np.array([[1.0], [2], [-1], [-2], [1], [-1]]), [1, 1, 0, 0, 0, 1]


def verifies(result, tmp_path):
    result.certificate.save(tmp_path / "proof.json")
    return cvxssl.verify(tmp_path / "proof.json").valid


def test_a_column_that_only_unlabeled_rows_use_is_not_taken_for_harmless(tmp_path):
    X, y = OVERLAPPING
    X_unlabeled = [[1, 1], [2, -1], [-1, 0.5], [3, 2], [0.5, 0.3], [-2, 1]]
    problem = Problem(np.column_stack([X, np.zeros(6)]), y, X_unlabeled, loss="logistic", knowledge=ClassCount(1, 2, 4))
    assert verifies(problem.membership(), tmp_path) and verifies(problem.solve(), tmp_path)


@pytest.mark.parametrize(
    ("constraints", "count"),
    [
        (lambda q: [cp.sum(q, axis=0) / 10 == np.array([0.5, 0.5])], 5),
        (lambda q: [cp.mean(q[:, 1]) == 0.3, cp.mean(q[:, 0]) == 0.7], 3),
        (lambda q: [0.1 * cp.sum(q[:, 1]) <= 0.3], 3),
        (lambda q: [cp.mean(q[:, 1]) >= 1], 10),
        (lambda q: [np.sqrt(np.arange(1, 11)) @ q[:, 1] >= np.sqrt(np.arange(1, 11)).sum()], 10),
    ],
)
def test_rounded_coefficients_admit_what_was_meant(constraints, count):
    counted = ClassCount(1, count, count)
    alone, both = (
        Problem([[1], [-1]], [1, 0], np.arange(10)[:, None], penalty=L2(1), knowledge=knowledge).solve()
        for knowledge in ([counted], [counted, constraints])
    )
    assert both.upper == pytest.approx(alone.upper, rel=1e-8)


def test_a_badly_scaled_constraint_is_no_conflict():
    G = np.zeros((201, 2))
    G[0, 1], G[1:, 1] = 1e10, -5
    knowledge = cvxssl.LinearKnowledge(G.ravel(), -500)
    problem = Problem([[1], [-1]], [1, 0], np.ones((201, 1)), penalty=L2(1), knowledge=knowledge)
    assert G.ravel() @ problem.audit(problem.supervised()).responsibilities.ravel() <= -500 + 1e-5


def test_equal_thresholds_have_no_cumulative_link_loss():
    problem = Problem([[0], [1], [2], [1.5]], [0, 1, 2, 0], [[1]], surrogate="cumulative_link", penalty=L2(1))
    with pytest.raises(cvxssl.InputError, match="equal thresholds"):
        problem.membership(cvxssl.LinearModel([1.0], thresholds=[1.0, 1.0]))


def test_a_large_gain_that_floats_miss_is_not_called_rounding():
    problem = Problem([[1], [-1]], [1, 0], [[3], [0]], penalty=L2(1), fit_intercept=False, unlabeled_weight=[1, 1e16])
    solution = problem.solve(exact=True)
    assert solution.exact.value == -0.75 and "too small" not in str(solution)


@pytest.mark.parametrize("outlier", [1e4, 1e8, 1e10, 1e12])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_outlier_does_not_make_overlapping_classes_separable(outlier, fit_intercept):
    X, y = OVERLAPPING
    problem = Problem(np.vstack([[outlier], X]), [1, *y], loss="logistic", fit_intercept=fit_intercept)
    best = brentq(lambda w: 4 * expit(w) - 2 - 4 * expit(-2 * w), 0, 5)
    assert problem.supervised().coef == pytest.approx([best], abs=1e-6)


def test_a_row_of_tiny_weight_can_make_the_classes_separable():
    X, y = OVERLAPPING
    X = np.vstack([np.column_stack([X, np.zeros(6)]), [0, 1]])
    with pytest.raises(cvxssl.InputError, match="separable"):
        Problem(X, [*y, 1], loss="logistic", sample_weight=[1] * 6 + [1e-40]).supervised()


@pytest.mark.parametrize("loss", ["squared_hinge", "quadratic", "huber"])
@pytest.mark.parametrize("seed", range(4))
def test_crammer_singer_takes_the_least_norm(loss, seed):
    rng = np.random.default_rng(seed)
    X, y = np.array([[3.0, 0], [3, 0], [0, 2], rng.integers(-2, 3, 2)]), [0, 1, 2, int(rng.integers(3))]
    problem = Problem(X, y, loss=loss, surrogate="crammer_singer", fit_intercept=False, classes=range(4))
    model, W, phi = problem.supervised(), cp.Variable((4, 2)), cvxssl.get_loss(loss).expression
    risk = sum(cp.maximum(*(phi((W[k] - W[j]) @ x) for j in range(4) if j != k)) for x, k in zip(X, y, strict=True))
    cp.Problem(cp.Minimize(risk + 1e-5 * cp.sum_squares(W))).solve(solver="CLARABEL")
    assert problem.risk(model) <= risk.value + 1e-7
    assert (model.coef**2).sum() == pytest.approx((W.value**2).sum(), rel=5e-3)


def test_a_loss_below_zero_is_judged_like_its_shifted_self():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 2)), np.arange(30) % 2
    problem = Problem(X[:30], y, X[30:], loss=cvxssl.PiecewiseLoss([], [(1, -2, -9)]), penalty=L2(1))
    assert problem.membership().is_member is True and problem.solve().status == "no_gain_exists"


def test_a_row_without_weight_may_have_any_margin(tmp_path):
    settings = {"loss": "exponential", "penalty": L2(1), "knowledge": ClassCount(1, 1, 2)}
    problem = Problem([[1], [-1], [1e6]], [1, 0, 0], [[3], [-1], [0.5]], sample_weight=[1, 1, 0], **settings)
    assert verifies(problem.solve(), tmp_path) and verifies(problem.membership(), tmp_path)


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
@pytest.mark.parametrize("outlier", [1e8, 1e9, 1e12, 1e20])
def test_an_outlier_does_not_make_a_member_improve(loss, outlier):
    X, y = OVERLAPPING
    vacuous = ClassCount(1, 0, 3)
    problem = Problem(
        np.vstack([[outlier], X]), [1, *y], [[1], [2], [-0.5]], loss=loss, penalty=L2(1), knowledge=vacuous
    )
    assert not problem.solve().improved


@pytest.mark.parametrize(("weight", "penalty"), [(1e-310, L2(1)), (1e-200, cvxssl.L1(0.3))])
def test_weights_that_vanish_beside_the_penalty(weight, penalty, tmp_path):
    solution = Problem(
        [[1], [-1]], [1, 0], [[3]], penalty=penalty, sample_weight=weight, unlabeled_weight=weight
    ).solve()
    assert not solution.improved and abs(solution.model.coef[0]) < 1e-100 and verifies(solution, tmp_path)


def test_an_atom_without_a_gradient_is_refused_in_words():
    with pytest.raises(cvxssl.InputError, match="no coefficients"):
        Problem([[1], [-1]], [1, 0], [[3], [2]], knowledge=lambda q: [cp.real(q) <= 1])


def test_a_report_says_that_the_penalty_counts():
    settings = {"X": [[2], [1], [0], [-2]], "y": [-1, -1, 1, 1], "X_unlabeled": [[-2], [-6]]}
    assert "includes the penalty" in str(Problem(**settings, penalty=L2(10)).solve())
    assert "includes the penalty" not in str(Problem(**settings).solve())


@pytest.mark.parametrize("surrogates", [("binary", "one_vs_one"), ("one_vs_one", "binary")])
def test_a_model_whose_scores_mean_the_opposite_is_refused(surrogates):
    fitted, judging = (Problem(*OVERLAPPING, [[3]], surrogate=name) for name in surrogates)
    with pytest.raises(cvxssl.InputError, match="mean something else"):
        judging.audit(fitted.supervised())


def test_a_model_with_its_classes_in_another_order_is_refused():
    with pytest.raises(cvxssl.InputError, match="in this order"):
        Problem(*OVERLAPPING, [[3]], classes=[1, 0]).audit(Problem(*OVERLAPPING).supervised())


def with_columns_that_are_one_modulo_a_mersenne_prime(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 5, (65, 17)) * rng.choice([-0.25, 0.25], (65, 17))
    X[:, 1] = X[:, 0]
    X[rng.random(65) < 0.5, 1] *= 2.0**-61
    problem = Problem(X[:20], np.arange(20) % 2, X[20:], loss="absolute", penalty=L2(4))
    q = (rng.random(45) < 0.5) * 1.0
    q[: rng.choice([0, 8, 16])] = 0.5
    return problem, problem.minimizer(q)


@pytest.mark.parametrize(("seed", "is_member"), [(106, False), (130, False), (228, True), (148, True)])
def test_entries_a_power_of_two_apart_do_not_look_equal_to_the_exact_oracle(seed, is_member, tmp_path):
    problem, model = with_columns_that_are_one_modulo_a_mersenne_prime(seed)
    answer = problem.membership(model)
    assert answer.is_member is is_member
    assert_verifies(problem, answer, tmp_path)


@pytest.mark.parametrize("seed", [106, 228])
def test_a_rank_that_the_prime_gets_wrong_is_an_error_and_no_answer(seed, monkeypatch):
    problem, model = with_columns_that_are_one_modulo_a_mersenne_prime(seed)
    for module in ("lifting", "linear"):
        monkeypatch.setattr(f"cvxssl.arithmetic.{module}.PRIME", 2**61 - 1)
    with pytest.raises(cvxssl.SolverError, match="multiple of its random prime"):
        problem.membership(model)


def test_duplicates_in_a_sparse_matrix_add_up_as_in_its_dense_form():
    X = sparse.csr_array(([True, True, True], [0, 0, 1], [0, 2, 3]), shape=(2, 2))
    fits = [cvxssl.Problem(rows, [0, 1], penalty=cvxssl.L2(1)).supervised() for rows in (X, X.toarray())]
    assert fits[0].coef == pytest.approx(fits[1].coef)
