"""ADMM and its factorisations, against Newton's method and against dense algebra."""

import numpy as np
import pytest
from scipy import sparse

import cvxssl
from cvxssl import L1, L2
from cvxssl.linear.newton import admm, factors, hessian, program, whitening


def words(rng, n_rows, n_words):
    """Some columns are used by many rows, some by one, and some by none."""
    return sparse.csr_array(
        rng.random((n_rows, n_words)) * (rng.random((n_rows, n_words)) < 2 / (2 + np.arange(n_words)))
    )


@pytest.mark.parametrize("shape", [(30, 6), (6, 30), (20, 60), (5, 400), (1, 4)])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_array.toarray])
def test_the_ridge_inverse_is_exact(shape, form):
    rng = np.random.default_rng(0)
    X, curvature, diagonal = words(rng, *shape), rng.random(shape[0]).round(1), 0.1 + rng.random(shape[1])
    matrix, x = X.toarray().T * curvature @ X.toarray() + np.diag(diagonal), rng.random((3, shape[1]))
    inverse = factors.ridge_inverse(form(X), curvature, diagonal)
    assert inverse(x) == pytest.approx(np.linalg.solve(matrix, x.T).T)
    assert inverse(x[0]) == pytest.approx(np.linalg.solve(matrix, x[0]))


def test_what_is_too_large_to_factor_is_bounded_from_above(monkeypatch):
    monkeypatch.setattr(factors, "_LARGEST", 35)
    X = np.random.default_rng(0).standard_normal((50, 60))
    inverse = factors.ridge_inverse(X, np.ones(50), np.ones(60))(np.eye(60))
    values = np.linalg.eigvals(inverse @ (np.eye(60) + X.T @ X)).real
    assert values.min() > 0 and values.max() < 1.01 and np.count_nonzero(values > 0.99) >= 30


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("n_classes", "has_counts", "settings"),
    [
        (2, False, {}),
        (2, False, {"penalty": L1(0.1), "fit_intercept": False}),
        (2, True, {"loss": "hinge"}),
        (2, True, {"loss": "logistic"}),
        (3, False, {}),
        (3, True, {"surrogate": "multinomial"}),
        (3, True, {"surrogate": "lee_lin_wahba", "loss": "squared_hinge"}),
        (3, True, {"surrogate": "all_threshold", "loss": "logistic"}),
    ],
)
def test_it_reaches_the_value_of_newtons_method_by_itself(monkeypatch, is_large, n_classes, has_counts, settings):
    rng = np.random.default_rng(1)
    y = np.arange(90) % n_classes
    X = rng.standard_normal((90, 8)) + 2 * np.eye(n_classes, 8)[y]
    counts = [cvxssl.ClassCount(k, 75 // n_classes, 75 // n_classes + 1) for k in range(n_classes)] * has_counts

    def solve():
        settings_used = {"penalty": L2(1), "knowledge": counts} | settings
        return cvxssl.Problem(X[:15], y[:15], X[15:], **settings_used).solve(method="newton")

    expected, rows_of_newton_steps, step = solve(), [], hessian.Hessian.solve
    monkeypatch.setattr(admm, "_FEWEST_WEIGHTS", 0)
    monkeypatch.setattr(program, "suits_blocks", lambda *_: False)
    monkeypatch.setattr(admm, "_patience", lambda _: 400)
    monkeypatch.setattr(
        hessian.Hessian, "solve", lambda s, *rest: rows_of_newton_steps.append(s.program.n_rows) or step(s, *rest)
    )
    for module in (program, whitening) * is_large:
        monkeypatch.setattr(module, "DENSE_WEIGHTS", 0)
    found = solve()
    assert 90 not in rows_of_newton_steps
    assert found.upper == pytest.approx(expected.upper, abs=1e-7) and found.gap < 1e-6
    assert found.status == expected.status
