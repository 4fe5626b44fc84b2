"""Constrained least squares in floats and in rationals, against each other and against Clarabel."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import cvxssl
from cvxssl.arithmetic.least_squares import shortest_step
from cvxssl.arithmetic.rational import Exact
from cvxssl.linear.newton import shortest
from cvxssl.linear.newton.least_squares import constrained_least_squares
from cvxssl.utils.clock import Clock


def program(seed):
    """Small whole numbers, so that constraints repeat and many are tight at once. Two variables are not measured."""
    rng = np.random.default_rng(seed)
    equalities = rng.integers(-2, 3, (seed % 3, 8)) * 1.0
    inequalities = rng.integers(-2, 3, (12, 8))[rng.integers(12, size=16)] * 1.0
    return rng.integers(-9, 10, 8) * 1.0, np.arange(8) < 6, equalities, inequalities, rng.integers(0, 3, 16) * 1.0


@pytest.mark.parametrize("seed", range(12))
def test_floats_and_rationals_give_the_minimiser_of_clarabel(seed):
    start, measured, equalities, inequalities, slacks = program(seed)
    x = cp.Variable(8)
    constraints = [inequalities @ x + slacks >= 0] + [row @ x == 0 for row in equalities]
    least = cp.Problem(cp.Minimize(cp.sum_squares((start + x)[measured])), constraints).solve(solver="CLARABEL")
    rationals = [Exact.of(part).rationals() for part in (equalities, inequalities)]
    steps = [
        shortest_step(Exact.of(start), measured, *rationals, Exact.of(slacks), guess, Clock())
        for guess in (x.value, np.zeros(8), start)
    ]
    assert all((step[measured] == steps[0][measured]).all() for step in steps)
    assert not (rationals[0] @ steps[0]).any() and (rationals[1] @ steps[0] >= Exact.of(-slacks).rationals()).all()
    exact = Exact.of(steps[0]).floats()[measured]
    assert np.sum((start[measured] + exact) ** 2) == pytest.approx(least, abs=1e-6)
    for form in (np.asarray, sparse.csr_array):
        A = form(np.eye(8)[measured])
        found = constrained_least_squares(A, start[measured], form(equalities), form(inequalities), slacks, Clock())
        assert found[measured] == pytest.approx(exact, abs=1e-10)


@pytest.mark.parametrize("loss", ["hinge", "quadratic"])
@pytest.mark.parametrize("dense_weights", [5, 50])
def test_the_sparse_solvers_give_the_baseline_of_the_dense_one(loss, dense_weights, monkeypatch):
    X = sparse.random_array((40, 120), density=0.1, random_state=0)
    expected = cvxssl.Problem(X, np.arange(40) % 2, loss=loss).supervised()
    monkeypatch.setattr(shortest, "DENSE_WEIGHTS", dense_weights)
    found = cvxssl.Problem(X, np.arange(40) % 2, loss=loss).supervised()
    assert found.coef == pytest.approx(expected.coef, abs=1e-9)
