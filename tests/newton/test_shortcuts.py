"""What only very many rows call for changes no answer: a start from a sample, and features that are never formed."""

import numpy as np
import pytest

import cvxssl
from cvxssl.newton import sampling, whitening, working_set
from cvxssl.newton.program import State
from cvxssl.newton.whitening import Whitened, gram, squared_lengths, whiten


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
        return State.settled(program, -guess.x, guess.sides, guess.width)

    monkeypatch.setattr(working_set, "guessed", misleading)
    assert_same(problem.solve(), expected)


def test_time_may_run_out_on_the_sample():
    problem = problem_of()
    early = problem.solve(time_limit=0)
    assert early.model is early.baseline and -np.inf < early.lower <= problem.solve().lower


@pytest.mark.parametrize("order", ["C", "F"])
def test_unformed_features_act_like_the_matrix(order, monkeypatch):
    monkeypatch.setattr(whitening, "_LARGEST_COPY", 1000)
    game, rng = problem_of(spoil=lambda X: np.asarray(X + 2, order=order))._game, np.random.default_rng(1)
    whole = whiten(game, game.weight)[0]
    for X in (whole, whole[16384:32768], whole[5:900], whole.part(np.arange(0, 44_000, 2))):
        assert isinstance(X, Whitened)
        matrix, n = (X.X - X.mean) @ X.transform, X.shape[0]
        w, per_row, ones = rng.standard_normal((3, 2)), rng.standard_normal((2, n)), np.ones((n, 1))
        np.testing.assert_allclose(X[np.arange(n)], matrix, atol=1e-12)
        np.testing.assert_allclose(X @ w, matrix @ w, atol=1e-12)
        np.testing.assert_allclose(per_row @ X, per_row @ matrix, atol=1e-9)
        np.testing.assert_allclose(squared_lengths(X), (matrix**2).sum(1), atol=1e-11)
        design = np.hstack([matrix, ones])
        for weight in (rng.random(n), np.where(rng.random(n) < 0.1, 7.0, 2.0)):
            np.testing.assert_allclose(gram(X, weight), design.T * weight @ design, atol=1e-7)


@pytest.mark.parametrize(
    ("settings", "is_unformed"),
    [
        ({}, True),
        ({"loss": "hinge", "knowledge": [cvxssl.ClassShare(1, 0.1, 0.1)]}, True),
        ({"n_classes": 3}, True),
        ({"unlabeled_weight": 1 + np.arange(5940) % 4}, True),
        ({"spoil": lambda X: X + np.array([0, 1e6, 0])}, False),
        ({"spoil": lambda X: np.column_stack([X, 1e-4 * X[:, 1] ** 3 + X[:, 0]]) * 1e3}, False),
    ],
)
def test_unformed_features_give_the_answer_of_formed_ones(settings, is_unformed, monkeypatch):
    problem = problem_of(6000, **settings)
    expected = problem.solve()
    monkeypatch.setattr(whitening, "_LARGEST_COPY", 1000)
    assert isinstance(whiten(problem._game, problem._game.weight)[0], Whitened) == is_unformed
    assert_same(problem.solve(), expected)
