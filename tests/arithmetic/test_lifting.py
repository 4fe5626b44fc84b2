"""Rational systems by lifting, against flint's own solver."""

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

from cvxssl.arithmetic import lifting
from cvxssl.arithmetic.lifting import solve_regular
from cvxssl.arithmetic.rational import objects, rational
from cvxssl.utils.clock import Clock, OutOfTime


@pytest.fixture(autouse=True, params=[0, np.inf], ids=["lifted", "by flint"])
def either_method(request, monkeypatch):
    monkeypatch.setattr(lifting, "_BRIEF_WORK", request.param)


def system(seed, size=30):
    """Floats of many magnitudes, with zeros, and targets whose denominators are long."""
    rng = np.random.default_rng(seed)
    floats = rng.standard_normal((size, size)) * 2.0 ** rng.integers(-40, 40, size) * (rng.random((size, size)) < 0.7)
    targets = [fmpq(int(a), int(b) ** 9) for a, b in rng.integers([-5, 1], [5, 10**9], (size, 2))]
    return objects(map(rational, floats.ravel().tolist()), floats.shape), objects(targets)


@pytest.mark.parametrize("seed", range(4))
def test_the_solution_is_that_of_flint(seed):
    matrix, targets = system(seed)
    expected = fmpq_mat(matrix.tolist()).solve(fmpq_mat(len(targets), 1, targets.tolist())).entries()
    assert solve_regular(matrix, targets, Clock()).tolist() == expected


def test_targets_of_zero_give_zero():
    matrix, targets = system(0)
    assert not solve_regular(matrix, targets * 0, Clock()).any()


def test_it_stops_when_the_time_is_up():
    with pytest.raises(OutOfTime):
        solve_regular(*system(0), Clock(0))
