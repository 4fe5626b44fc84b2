"""The limits of time and memory. How soon they answer is measured in benchmarks/limits.py."""

import io
import sys

import cvxpy as cp
import pytest
from support import assert_safe, assert_verifies, generated, words

import cvxssl
from cvxssl.api.problem import built_in_game
from cvxssl.linear import memory
from cvxssl.linear.engine import LinearEngine
from cvxssl.utils import clock


def test_what_cannot_fit_is_refused_with_an_estimate(monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 1000.0)
    problem = generated(0).problem()
    for call in (problem.solve, problem.membership, problem.supervised):
        with pytest.raises(cvxssl.InputError, match=r"3 weights need at least about .* GB of memory"):
            call()


def test_a_program_that_cannot_fit_points_to_newtons_method(monkeypatch):
    problem = generated(0).problem()
    monkeypatch.setattr(memory, "machine_memory", lambda: memory.memory_needed(built_in_game(problem), "newton"))
    with pytest.raises(cvxssl.InputError, match="'newton' needs far less"):
        problem.solve(method="direct")
    assert problem.solve(method="newton").improved


def test_exact_mode_that_runs_out_of_time_says_so_and_stays_proved(tmp_path):
    case = generated(0)
    problem = case.problem()
    early = problem.solve(exact=True, time_limit=0)
    assert early.exact is None and "Exact mode did not finish" in words(early)
    assert early.lower <= problem.solve(exact=True).exact.value <= early.upper
    assert_safe(case, early)
    assert_verifies(problem, early, tmp_path)


@pytest.mark.parametrize("penalty", [cvxssl.L2(1), cp.norm2])
def test_the_report_says_when_the_supervised_fit_overran(penalty, monkeypatch):
    monkeypatch.setattr("cvxssl.solving.route._NOTICEABLE_SECONDS", 0)
    problem = generated(0).problem().replace(penalty=penalty)
    assert "overran the time limit" in words(problem.solve(time_limit=0))
    assert "overran" not in words(problem.solve(time_limit=1e6))


@pytest.mark.parametrize("solver", [None, "CLARABEL"])
def test_an_answer_by_theorem_starts_with_all_that_it_needs_of_the_supervised_fit(solver, monkeypatch):
    """Only the time before ``decide`` is reported as the supervised fit's."""
    decide = LinearEngine.decide
    is_rounded = []

    def watched(engine, w, route):
        is_rounded.append("candidate" in vars(engine.supervised_fit))
        decision = decide(engine, w, route)
        is_rounded.append("candidate" in vars(engine.supervised_fit))
        return decision

    monkeypatch.setattr(LinearEngine, "decide", watched)
    problem = generated(0).problem().replace(loss="hinge")
    assert problem.membership(solver=solver).is_member
    assert is_rounded == [solver is not None] * 2


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_display_shows_the_gap(n_classes, monkeypatch):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(clock, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(clock, "_REFRESH_SECONDS", 0)
    case = generated(0, n_labeled=12, n_unlabeled=100)
    y = [k % n_classes for k in range(12)]
    cvxssl.Problem(case.X, y, 5 * case.unlabeled, penalty=cvxssl.L2(1)).solve(method="newton")
    assert "estimated gap" in stream.getvalue()


def test_a_system_that_does_not_tell_its_swap_space_still_fits(monkeypatch):
    def fail():
        raise RuntimeError("PdhAddEnglishCounterW failed")

    monkeypatch.setattr(memory.psutil, "swap_memory", fail)
    monkeypatch.setattr(memory, "machine_memory", memory.machine_memory.__wrapped__)
    assert generated(0).problem().solve().improved and memory.machine_memory() < float("inf")
