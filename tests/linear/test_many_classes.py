"""Many classes, members among them, and long chains of knowledge."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from support import assert_verifies, fractions

import cvxssl
from cvxssl import L2
from cvxssl.arithmetic.rational import Exact
from cvxssl.linear.newton import equalities, program, whitening
from cvxssl.model.row_costs import combine_rows


def blobs(n_classes, n_rows, n_features=3, spread=0.3):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    return rng.standard_normal((n_rows, n_features)) + spread * rng.standard_normal((n_classes, n_features))[y], y


def test_a_wide_table_shares_sums_and_keeps_their_values():
    rng = np.random.default_rng(0)
    table = np.vstack([1 - np.eye(70), np.tri(70), rng.integers(-2, 3, (5, 70)), np.zeros(70)])
    values = rng.standard_normal((70, 2))
    found = combine_rows(table, [Exact.of(row) for row in values])
    assert [row.fractions().tolist() for row in found] == (fractions(table) @ fractions(values)).tolist()


def test_256_classes_have_the_baseline_of_scikit_learn_and_tight_bounds():
    X, y = blobs(256, 260, n_features=1, spread=3)
    solution = cvxssl.Problem(X[:256], y[:256], 20 * X[256:], penalty=L2(1)).solve()
    assert solution.baseline.coef == pytest.approx(RidgeClassifier().fit(X[:256], y[:256]).coef_, abs=1e-9)
    assert solution.improved and solution.gap < 1e-6


def test_the_multinomial_loss_of_many_classes_is_that_of_scikit_learn():
    X, y = blobs(70, 160)
    solution = cvxssl.Problem(X[:140], y[:140], X[140:], surrogate="multinomial", penalty=L2(0.5)).solve()
    expected = LogisticRegression(tol=1e-12, solver="newton-cg").fit(X[:140], y[:140])
    assert solution.baseline.coef == pytest.approx(expected.coef_, abs=1e-6)
    assert solution.status == "no_gain_exists" and solution.gap < 1e-7


def test_a_certificate_of_more_than_32_classes_verifies(tmp_path):
    X, y = blobs(40, 50, n_features=2, spread=3)
    problem = cvxssl.Problem(X[:40], y[:40], X[40:], penalty=L2(1))
    solution = problem.solve(method="newton")
    assert solution.improved and solution.gap < 1e-7
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("surrogate", ["one_vs_one", "weston_watkins", "crammer_singer"])
def test_a_surrogate_of_pairs_names_those_that_take_more_classes(surrogate):
    with pytest.raises(cvxssl.InputError, match=r"limit is 32 .* one_vs_rest or multinomial"):
        cvxssl.Problem(*blobs(33, 33), surrogate=surrogate)


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "lee_lin_wahba", "multinomial"])
def test_conjugate_gradients_by_blocks_find_what_a_factorisation_does(surrogate, monkeypatch):
    X, y = blobs(12, 120, spread=2)
    knowledge = [cvxssl.ClassCount(0, 30, 40)]

    def solve():
        problem = cvxssl.Problem(X[:24], y[:24], X[24:], surrogate=surrogate, penalty=L2(1), knowledge=knowledge)
        return problem.solve(method="newton")

    expected = solve()
    for module in (program, whitening):
        monkeypatch.setattr(module, "DENSE_WEIGHTS", 0)
    found = solve()
    assert found.improved and found.gap < 1e-6 and found.upper == pytest.approx(expected.upper, abs=1e-6)


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        (np.asarray, {}),
        (sparse.csr_array, {}),
        (np.asarray, {"penalty": None}),
        (np.asarray, {"sample_weight": np.linspace(0.3, 2, 80), "unlabeled_weight": 0.1}),
        (lambda X: np.column_stack([X, X[:, 0] > 0, X[:, 0] <= 0]), {}),
    ],
)
def test_a_member_of_one_vs_rest_is_proved_without_a_pass_in_rationals(form, settings, monkeypatch, tmp_path):
    X, y = blobs(4, 300)
    monkeypatch.setattr("cvxssl.linear.oracle.exact_membership", None)
    problem = cvxssl.Problem(form(X[:80]), y[:80], form(X[80:]), **{"penalty": L2(1)} | settings)
    solution = problem.solve(method="newton")
    assert solution.status == "no_gain_exists" and solution.gap < 1e-8
    assert_verifies(problem, solution, tmp_path)


def test_the_exact_ridge_fit_solves_the_normal_equations():
    X, y = blobs(3, 9, n_features=2)
    baseline = cvxssl.Problem(X, y, penalty=L2(0.3)).solve(exact=True).exact.baseline
    coef = np.array(baseline.coef)
    residuals = fractions(X) @ coef.T + np.array(baseline.intercept) - fractions(2 * np.eye(3)[y] - 1)
    assert not residuals.sum(0).any() and not (residuals.T @ fractions(X) + Fraction(0.3) * coef).any()


@pytest.mark.parametrize(("n_classes", "loss"), [(2, "quadratic"), (2, "logistic"), (3, "quadratic")])
def test_chained_pairs_give_the_value_of_their_inequalities(n_classes, loss, monkeypatch):
    X, y = blobs(n_classes, 150, spread=2)
    order = 12 + np.argsort(y[12:], kind="stable")
    links = [(i, i + 1) for i in range(137) if y[order[i]] == y[order[i + 1]] and i % 20]
    knowledge = [cvxssl.SameLabel(*link) for link in [*links, (1, 5)]] + [cvxssl.ClassCount(0, 10, 70)]
    problem = cvxssl.Problem(X[:12], y[:12], X[order], loss=loss, penalty=L2(1), knowledge=knowledge)
    found = problem.solve(method="newton")
    from_solver = problem.solve(method="direct")
    monkeypatch.setattr(equalities, "_FEW", np.inf)
    expected = problem.solve(method="direct")
    for solution in (found, from_solver):
        assert solution.gap < 1e-7 and solution.upper == pytest.approx(expected.upper, abs=1e-7)
