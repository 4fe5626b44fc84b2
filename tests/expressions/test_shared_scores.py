"""The theorems need the node of the scores, however CVXPY has arranged them."""

import cvxpy as cp
import numpy as np
import pytest

import cvxssl


@pytest.mark.parametrize("offset", [0, 0.25])
@pytest.mark.parametrize("is_written_twice", [False, True])
def test_a_hinge_of_a_sum_is_a_member_by_theorem(offset, is_written_twice, tmp_path):
    X, w, b = np.random.default_rng(0).standard_normal((20, 3)), cp.Variable(3, name="w"), cp.Variable(name="b")
    risk = cp.sum(cp.pos(1 - cp.multiply(np.sign(X[:8, 0]), X[:8] @ w + b))) + cp.sum_squares(w)
    f = X[8:] @ w + b + offset
    other = X[8:] @ w + b + offset if is_written_twice else f
    solution = cvxssl.Game(risk, [cp.pos(1 + f), cp.pos(1 - other)]).solve()
    assert solution.status == "no_gain_exists"
    solution.certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json")
