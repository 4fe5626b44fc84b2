"""The CVXPY programs of many classes have the values that the formulas give in floats."""

import warnings

import numpy as np
import pytest
from support import assert_verifies

import cvxssl
from cvxssl import L2

N_CLASSES = 34
LEVELS = np.arange(N_CLASSES)
SURROGATES = [
    {"surrogate": "one_vs_rest"},
    {"surrogate": "one_vs_rest", "loss": "hinge"},
    {"surrogate": "lee_lin_wahba", "loss": "huber"},
    {"surrogate": "multinomial"},
    {"surrogate": "all_threshold", "loss": "squared_hinge"},
    {"surrogate": "immediate_threshold", "loss": "absolute"},
    {"surrogate": "cumulative_link"},
    {"surrogate": "least_absolute_error"},
    {"surrogate": cvxssl.CostSensitive(0.1 * np.abs(LEVELS - LEVELS[:, None]) ** 1.5)},
]


def problem_of(settings):
    rng = np.random.default_rng(0)
    y = np.arange(50) % N_CLASSES
    X = rng.standard_normal((53, 2))
    X[:50, 0] += y / 10
    weights = {"sample_weight": rng.uniform(0.5, 2, 50), "unlabeled_weight": [0.3, 1, 2]}
    return cvxssl.Problem(X[:50], y, X[50:], penalty=L2(1), **weights, **settings)


def with_idle_constraint(problem):
    return problem.replace(constraints=lambda coef, _: [coef <= 1000])


@pytest.mark.parametrize("settings", SURROGATES)
def test_the_supervised_program_has_the_minimum_of_newtons_method(settings):
    problem = problem_of(settings)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # CVXPY warns of a program with many parts.
        least = problem.to_cvxpy("supervised").solve(solver="CLARABEL")
        problem.to_cvxpy()
    assert least == pytest.approx(problem.risk(problem.supervised()), rel=1e-6)


@pytest.mark.parametrize("settings", SURROGATES)
def test_the_expressions_for_the_proofs_have_the_built_in_models_losses(settings):
    problem = problem_of(settings)
    model = problem.supervised()
    q = np.random.default_rng(1).dirichlet(np.ones(N_CLASSES), 3)
    assert with_idle_constraint(problem).risk(model, q) == pytest.approx(problem.risk(model, q), rel=1e-12)


def test_an_own_model_of_many_classes_has_the_built_in_models_value(tmp_path):
    problem = problem_of({})
    own = with_idle_constraint(problem)
    solution = own.solve()
    assert solution.improved
    assert solution.upper == pytest.approx(problem.solve(method="newton").upper, abs=1e-7)
    assert solution.gap < 1e-7
    assert_verifies(own, solution, tmp_path)
