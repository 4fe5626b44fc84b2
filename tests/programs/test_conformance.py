"""Every loss and surrogate, with and without knowledge, through every solver. Nothing refines their answers."""

import functools

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from support import LOSSES, SOLVERS

import cvxssl
from cvxssl.model.surrogates import SURROGATES

COSTS = cvxssl.CostSensitive([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
MODELS = [(name, loss) for name, rule in SURROGATES.items() for loss in (LOSSES if rule.takes_loss else [None])]
MODELS += [("costs", loss) for loss in LOSSES]
#: In units of 1 + |value| + R(w0). SCS is a first-order method.
TOLERANCES = {"CLARABEL": 1e-6, "ECOS": 1e-6, "SCS": 1e-4}
#: (solver, surrogate, loss, whether there is knowledge), each with what goes wrong. Which of them fail varies with the
#: solver's version and the processor, so they are expected to fail but may pass.
KNOWN_FAILURES = {
    ("CLARABEL", "all_threshold", "exponential", True): "stops with a numerical error",
    ("SCS", "weston_watkins", "exponential", False): "runs out of iterations at 0.085, where the value is 0",
    ("SCS", "weston_watkins", "exponential", True): "runs out of iterations at -4.907, where the value is -4.900",
    ("SCS", "all_threshold", "exponential", False): "runs out of iterations at 0.033, where the value is 0",
    ("SCS", "costs", "exponential", False): "runs out of iterations at 0.58, where the value is 0",
}


@functools.cache
def problem_of(surrogate, loss, has_knowledge):
    rng, n_classes = np.random.default_rng(1), 2 if surrogate == "binary" else 3
    y = np.arange(21) % n_classes
    X = rng.standard_normal((21, 2)) + np.outer(y - y.mean(), [0.75, 0])
    knowledge = [cvxssl.ClassCount(0, 8, 9), cvxssl.SameLabel(0, 1)] * has_knowledge
    settings = {"loss": loss, "surrogate": COSTS if surrogate == "costs" else surrogate, "knowledge": knowledge}
    problem = cvxssl.Problem(X[:9], y[:9], 1.5 * X[9:], penalty=cvxssl.L2(2), **settings)
    return problem, problem.solve(method="newton", refine=False)


def assert_conforms(solver, *setting):
    problem, newton = problem_of(*setting)
    solution, scale = problem.solve(solver=solver, refine=False), 1 + abs(newton.upper) + problem.risk(newton.baseline)
    (run,), tolerance = solution.runs, TOLERANCES[solver] * scale
    assert (run.program, run.solver) == ("pessimistic", solver) and run.status in ("optimal", "optimal_inaccurate")
    assert newton.gap <= 1e-8 * scale and run.value == pytest.approx(newton.upper, abs=tolerance)
    assert newton.lower <= solution.upper <= newton.upper + 10 * tolerance and solution.lower <= newton.upper
    if solution.improved and setting[0] != "lee_lin_wahba":  # whose scores are rounded to sum to exactly zero
        assert np.array_equal(solution.model.coef, run.model.coef)


def cases():
    """Clarabel gets every model with and without knowledge, and the other solvers get one of the two in turn."""
    for place, (surrogate, loss) in enumerate(MODELS):
        yield "CLARABEL", surrogate, loss, False
        yield "CLARABEL", surrogate, loss, True
        yield "SCS", surrogate, loss, place % 2 == 0
        if "ECOS" in SOLVERS:
            yield "ECOS", surrogate, loss, place % 2 == 1


@pytest.mark.parametrize(("solver", "surrogate", "loss", "has_knowledge"), list(cases()))
def test_every_solver_reaches_newtons_value(solver, surrogate, loss, has_knowledge, request):
    if reason := KNOWN_FAILURES.get((solver, surrogate, loss, has_knowledge)):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=False))
    assert_conforms(solver, surrogate, loss, has_knowledge)


def test_the_suite_fails_with_the_solvers_disabled(monkeypatch):
    def disabled(*_, **__):
        raise cp.SolverError("disabled")

    monkeypatch.setattr(SolvingChain, "solve_via_data", disabled)
    for setting in (("binary", "quadratic", False), ("binary", "hinge", False), ("multinomial", None, True)):
        with pytest.raises(AssertionError):
            assert_conforms("CLARABEL", *setting)
