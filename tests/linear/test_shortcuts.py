"""What only very many rows call for changes no answer: a start from a sample, and features that are not copied."""

import numpy as np
import pytest

import cvxssl
from cvxssl.api.problem import built_in_game
from cvxssl.linear.newton import sampling, whitening, working_set
from cvxssl.linear.newton.state import State


def problem_of(n_rows=44_000, spoil=lambda X: X, n_classes=2, **settings):
    y = np.arange(n_rows) % n_classes
    X = np.random.default_rng(0).standard_normal((n_rows, 3)) + np.outer(y - 0.5, [5, 0, 0])
    X[60:] *= 1.5
    X = spoil(X)
    return cvxssl.Problem(X[:60], y[:60], X[60:], penalty=cvxssl.L2(1), **settings)


def assert_same(solution, other):
    assert solution.improved and solution.gap <= 1e-6 * -solution.upper
    assert solution.lower <= other.upper and other.lower <= solution.upper
    assert solution.upper == pytest.approx(other.upper, rel=1e-7)


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "huber"])
def test_a_start_from_a_sample_ends_where_a_cold_one_does(loss, monkeypatch):
    problem, guesses = problem_of(loss=loss), []
    monkeypatch.setattr(working_set, "guessed", lambda *given: guesses.append(sampling.guessed(*given)) or guesses[-1])
    solution = problem.solve()
    assert guesses[-1] is not None
    monkeypatch.setattr(working_set, "guessed", lambda *_: None)
    assert_same(solution, problem.solve())


def test_a_sample_that_misleads_costs_only_time(monkeypatch):
    problem = problem_of()
    expected = problem.solve()

    def misleading(program, clock):
        guess = sampling.guessed(program, clock)
        return State.settled(program, -guess.x, guess.regularizer_slopes, guess.width)

    monkeypatch.setattr(working_set, "guessed", misleading)
    assert_same(problem.solve(), expected)


def test_time_may_run_out_on_the_sample():
    problem = problem_of()
    early = problem.solve(time_limit=0)
    assert early.model is early.baseline and -np.inf < early.lower <= problem.solve().lower


@pytest.mark.parametrize(
    ("settings", "is_copied"),
    [
        ({}, False),
        ({"n_classes": 3, "spoil": lambda X: X / 2}, False),
        ({"spoil": lambda X: X + np.array([0, 1e6, 0])}, True),
    ],
)
def test_nearly_white_features_give_the_answer_of_whitened_ones(settings, is_copied, monkeypatch):
    problem = problem_of(6000, **settings)
    expected = problem.solve()
    monkeypatch.setattr(whitening, "_LARGE", 1000)
    assert (
        whitening.whiten(built_in_game(problem), built_in_game(problem).weight)[0].X is not built_in_game(problem).X
    ) == is_copied
    assert_same(problem.solve(), expected)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("surrogate", ["binary", "one_vs_rest", "all_threshold"])
@pytest.mark.parametrize("loss", ["absolute", "quadratic"])
def test_a_solvers_start_serves_where_columns_are_dependent(loss, surrogate, fit_intercept):
    rng = np.random.default_rng(3)
    y = np.arange(50) % (2 if surrogate == "binary" else 3)
    X = rng.standard_normal((50, 2)) + 3 * y[:, None]
    X[9:] *= 3
    X = np.column_stack([X, X[:, 0], np.zeros(50), np.ones(50)])
    problem = cvxssl.Problem(X[:9], y[:9], X[9:], loss=loss, surrogate=surrogate, fit_intercept=fit_intercept)
    direct, newton = problem.solve(method="direct"), problem.solve(method="newton")
    assert newton.improved
    assert (direct.lower, direct.upper) == pytest.approx((newton.lower, newton.upper), rel=1e-6)
