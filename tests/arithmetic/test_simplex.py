"""The exact feasibility LP agrees with HiGHS, and each answer is its own proof."""

import numpy as np
import pytest
from flint import fmpq
from scipy.optimize import linprog

from cvxssl.arithmetic.simplex import FeasibilityLP
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock


@pytest.mark.parametrize("seed", range(120))
def test_a_solution_or_a_farkas_vector(seed):
    rng = np.random.default_rng(seed)
    n_equations, n_variables = (14, 30) if seed % 10 == 0 else rng.integers(1, 8, 2)
    A = rng.integers(-2, 3, (n_equations, n_variables))
    A[-1] = A[0] if seed % 3 == 0 else A[-1]
    b = A @ rng.integers(-1, 2, n_variables) + (seed % 7 == 0)
    bounds = [(rng.choice([0, -1, None]), rng.choice([0, 1, None])) for _ in range(n_variables)]
    repair = FeasibilityLP()
    for column, ends in zip(A.T.tolist(), bounds, strict=True):
        repair.add(dict(enumerate(map(fmpq, column))), *(None if end is None else fmpq(end) for end in ends))
    for e, target in enumerate(b.tolist()):
        repair.require(e, fmpq(target))
    outcome = repair.solve(Clock())
    assert (outcome.moves is not None) == (linprog(np.zeros(n_variables), A_eq=A, b_eq=b, bounds=bounds).status == 0)
    A, b = A.astype(object), b.astype(object)
    if outcome.moves is not None:
        x = [outcome.moves.get(v, 0) for v in range(n_variables)]
        assert list(A @ x) == list(b)
        assert all(
            (low is None or low <= v) and (high is None or v <= high) for v, (low, high) in zip(x, bounds, strict=True)
        )
    else:
        y = np.array([outcome.farkas.get(e, 0) for e in range(n_equations)], dtype=object)
        assert sum(gain * ends[bool(gain > 0)] for gain, ends in zip(y @ A, bounds, strict=True) if gain) < y @ b


def test_shares_are_valid_whatever_a_solver_returns():
    junk = np.array(
        [[0.3, -1.0, np.nan, 5.0, 0.0, 1e-30], [0.3, 0.2, np.nan, 7.0, 0.0, 1.0], [0.3, 0.0, 1.0, np.inf, 0.0, 0.0]]
    )
    for delicate in ((), range(6)):
        shares = Responsibilities.near(junk, delicate)
        assert all(sum(shares.row(row)) == 1 and min(shares.row(row)) >= 0 for row in range(6))
