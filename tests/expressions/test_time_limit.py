"""Past the time limit, an own model's baseline is the solver's answer. How soon is measured in benchmarks/limits.py."""

import math

import cvxpy as cp
import numpy as np
import pytest
from support import generated, words

import cvxssl
from cvxssl.expressions import minimisers
from cvxssl.utils import clock

NOT_REFINED = "the baseline is the solver's answer"
MODELS = {
    "unique": {"penalty": cp.norm2},
    "a constraint that binds": {"constraints": lambda coef, intercept: [cp.sum(coef) <= -1]},
    "kinks": {"loss": "absolute", "penalty": lambda coef: cp.norm1(coef) + cp.norm2(coef)},
    "several minimisers": {"loss": "hinge", "penalty": lambda coef: cp.sum(cp.pos(cp.abs(coef) - 100))},
}


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(clock, "_GRACE_SECONDS", 0)


def unread(name):
    return generated(0, n_features=8).problem().replace(**MODELS[name])


def problem_of(name):
    problem = unread(name)
    assert problem.fingerprint  # That converts its expressions.
    return problem


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"prove": False}])
def test_a_model_that_is_not_converted_in_time_gets_the_solvers_fit_and_no_claim(options, no_grace):
    problem = unread("a constraint that binds")
    early = problem.solve(time_limit=0, **options)
    assert (early.status, early.upper, early.lower) == ("no_gain_proved", 0, -math.inf)
    assert (early.is_proved, early.certificate) == (False, None)
    assert words(early).startswith("Not proved")
    assert "while the expressions were read" in words(early)
    assert NOT_REFINED in words(early)
    assert np.allclose(early.model.coef, problem.supervised().coef, atol=1e-5)
    assert problem.solve().upper == unread("a constraint that binds").solve().upper


def test_the_oracle_is_undecided_on_a_model_that_is_not_converted_in_time(no_grace, tmp_path):
    problem = unread("unique")
    early = problem.membership(time_limit=0)
    assert (early.is_member, early.gain_bound) == (None, math.inf)
    assert "while the expressions were read" in words(early)
    assert "exceeds" not in words(early)
    early.certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json", problem)


@pytest.mark.parametrize("penalty", [cp.norm2, lambda coef: cp.lambda_max(cp.diag(coef))], ids=["rules", "no rule"])
def test_a_supplied_baseline_stays_the_baseline(penalty, no_grace):
    baseline = cvxssl.LinearModel(np.ones(8), 0.5)
    problem = unread("unique").replace(penalty=penalty, baseline=baseline)
    assert np.array_equal(problem.solve(time_limit=0, prove=False).model.coef, baseline.coef)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("options", [{}, {"exact": True}, {"prove": False}])
def test_only_the_solver_runs_past_the_limit(name, options, no_grace, monkeypatch):
    monkeypatch.setattr(minimisers, "local_bound", lambda *_: pytest.fail("The proof was started."))
    solution = problem_of(name).solve(time_limit=0, **options)
    assert NOT_REFINED in words(solution)
    assert solution.status != "improved"
    assert "more than inf" not in words(solution)
    assert (solution.upper, solution.supervised_excess) == (0, math.inf)
    assert np.allclose(solution.model.coef, solution.runs[0].model.coef, atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_later_call_has_the_refined_baseline(name, no_grace):
    problem = problem_of(name)
    problem.solve(time_limit=0)
    late = problem.solve()
    fresh = problem_of(name).solve()
    assert NOT_REFINED not in words(late)
    assert np.array_equal(late.baseline.coef, fresh.baseline.coef)
    assert (late.status, late.upper, late.lower) == (fresh.status, fresh.upper, fresh.lower)


@pytest.mark.parametrize("name", MODELS)
def test_the_oracle_claims_nothing_more_than_with_time(name, no_grace, tmp_path):
    problem = problem_of(name)
    early = problem.membership(time_limit=0)
    assert NOT_REFINED in words(early)
    assert early.is_member in (None, problem.membership().is_member)
    early.certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json", problem)


@pytest.mark.parametrize("name", MODELS)
def test_the_certificate_verifies_alone(name, no_grace, tmp_path):
    problem_of(name).solve(time_limit=0).certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json")


def test_a_minimiser_that_is_not_the_shortest_does_not_pass_for_the_supervised_fit(no_grace, tmp_path):
    problem = problem_of("several minimisers")
    early = problem.solve(time_limit=0)
    assert not np.allclose(early.baseline.coef, problem.supervised().coef)
    early.certificate.save(tmp_path / "proof.json")
    verdict = cvxssl.verify(tmp_path / "proof.json", problem)
    assert not verdict
    assert "solve again" in str(verdict).lower()
