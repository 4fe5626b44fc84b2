"""The inverses for conjugate gradients, against the dense matrices that they stand for."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import cvxssl
from cvxssl.linear.newton import hessian, ties
from cvxssl.linear.newton.preconditioner import Preconditioner


def test_contrasts_give_the_weighted_scatter_with_one_row_less_for_each_group():
    rng, groups = np.random.default_rng(0), np.array([0, 0, 1, 1, 1, 1, 2, 2, 2])
    weights, g = 10 ** rng.uniform(-3, 3, 9), rng.standard_normal((9, 4))
    parts = [(g[groups == j], weights[groups == j]) for j in range(3)]
    scatter = sum(w.sum() * np.cov(rows.T, aweights=w, bias=True) for rows, w in parts)
    contrasts = ties._contrasts(groups, weights)
    assert contrasts(g).shape == (6, 4)
    assert contrasts(g).T @ contrasts(g) == pytest.approx(scatter)
    assert contrasts(sparse.csr_array(g)).toarray() == pytest.approx(contrasts(g))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_rows", "n_ties"), [(30, 7), (30, 0), (4, 0)])
def test_with_a_shared_curvature_the_inverse_is_exact(form, n_rows, n_ties):
    rng = np.random.default_rng(1)
    X, curvature, diagonal = rng.standard_normal((n_rows, 6)), rng.random(n_rows), 0.1 + rng.random(6)
    rows, local = rng.integers(n_rows, size=n_ties), rng.standard_normal((3, n_ties))
    E = np.array([np.kron(tie, X[row]) for tie, row in zip(local.T, rows, strict=True)]).reshape(n_ties, 18)
    matrix = np.kron(np.eye(3), X.T * curvature @ X + np.diag(diagonal)) + E.T @ E
    own = curvature + np.array([np.bincount(rows, part**2, n_rows) for part in local])
    inverse = Preconditioner(form(X)).inverse(own, np.tile(curvature, (3, 1)), np.tile(diagonal, (3, 1)), rows, local)
    x = rng.random((3, 6))
    assert inverse(x).ravel() == pytest.approx(np.linalg.solve(matrix, x.ravel()))


def test_many_classes_of_correlated_features_take_few_iterations(monkeypatch):
    rng, products, times = np.random.default_rng(2), [], hessian.Hessian.times
    y = rng.integers(10, size=300)
    X = (rng.standard_normal((300, 125)) + 2 * np.eye(10, 125)[y]) / np.arange(1, 126) @ rng.standard_normal((125, 125))
    monkeypatch.setattr(hessian.Hessian, "times", lambda self, x: products.append(0) or times(self, x))
    solution = cvxssl.Problem(X[:60], y[:60], X[60:], penalty=cvxssl.L2(1)).solve()
    assert solution.gap <= 1e-6 * (1 + abs(solution.upper))
    assert 0 < len(products) < 2000
    ridge = Ridge(1).fit(X[:60], 2 * np.eye(10)[y[:60]] - 1)
    assert solution.baseline.coef == pytest.approx(ridge.coef_, abs=1e-8)
