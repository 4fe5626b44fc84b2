"""The CVXPY programs that users get, solved as users would solve them."""

import cvxpy as cp
import numpy as np
import pytest
from support import LOSSES, PLQ, RISING, SOLVERS, Case, Weights, generated, near, on_a_grid

import cvxssl

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def weights_of(program):
    return Weights(program.var_dict["coef"].value, float(program.var_dict["intercept"].value))


@pytest.mark.parametrize("loss", LOSSES)
def test_the_supervised_and_pessimistic_programs_are_in_the_users_units(loss):
    case = generated(6, n_unlabeled=6, loss=loss, l1=0.25, sample_weight=np.linspace(1, 2, 8), unlabeled_weight=0.5)
    case = case.columns(lambda X: X * [0.5, 4] + [1, -2])
    for knowledge, labelings in (([], None), ([cvxssl.ClassCount(1, 5, 5)], 1 - np.eye(6))):
        problem = case.problem(*knowledge)
        solution, supervised, pessimistic = problem.solve(), problem.to_cvxpy("supervised"), problem.to_cvxpy()
        risk = float(case.risk(solution.baseline))
        assert supervised.solve(solver="CLARABEL") == pytest.approx(risk, abs=1e-6)
        assert float(case.risk(weights_of(supervised))) == pytest.approx(risk, abs=1e-6)
        assert pessimistic.solve(solver="CLARABEL") == pytest.approx(solution.upper, abs=1e-5)
        worst = case.worst_case(weights_of(pessimistic), solution.baseline, labelings)
        assert float(worst) == pytest.approx(solution.upper, abs=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_membership_lp_is_feasible_just_for_members(loss):
    seen = set()
    for seed in range(4):
        case = on_a_grid(seed, loss=loss, l1=seed % 2 / 2) if seed < 2 and loss in PLQ else generated(seed, loss=loss)
        case = case.but(unlabeled=case.unlabeled / 10) if seed == 2 else case
        problem = case.problem(*[cvxssl.ClassShare(1, 0.95, 1)] * (seed == 3))
        program, is_member = problem.to_cvxpy("membership"), problem.membership().is_member
        program.solve(solver="HIGHS")
        assert program.is_lp() and program.status == ("optimal" if is_member else "infeasible")
        if is_member:
            q = program.var_dict["q"].value
            assert case.difference(problem.minimizer(q), problem.supervised(), q) > -1e-7
        seen.add(is_member)
    assert seen == {True, False}


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_gets_the_right_hinge_problem(solver):
    """Written with cp.pos, CVXPY hands HiGHS a program whose value is 3."""
    X = np.array([[1.0, -1], [-1, 1], [2, 1]])
    case = Case(X, np.r_[1, -1, 1], X + 1, None, "hinge", 0, 0, False)
    program = case.problem().to_cvxpy("supervised")
    assert program.solve(solver=solver) == pytest.approx(0, abs=1e-4)
    assert "intercept" not in program.var_dict
    problem = case.problem(baseline=cvxssl.LinearModel([0, 0]), unlabeled_weight=0.25)
    value = float(problem.solve(exact=True).exact.value)
    assert value < 0 and problem.to_cvxpy().solve(solver=solver) == pytest.approx(value, abs=1e-3)
    assert problem.solve(solver=solver, method="direct").upper == pytest.approx(value)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_worst_case_expression_is_the_worst_case_at_any_weights(loss):
    case, model = generated(1, n_unlabeled=5, loss=loss, spread=1), Weights([0.5, -0.25], 0.125)
    for knowledge, labelings in (([], None), ([cvxssl.ClassCount(1, 1, 1)], np.eye(5))):
        problem, coef, intercept = case.problem(*knowledge), cp.Variable(2), cp.Variable()
        worst, constraints = problem.worst_case_expression(coef, intercept)
        program = cp.Problem(cp.Minimize(worst), [*constraints, coef == model.coef, intercept == model.intercept])
        expected = float(case.worst_case(model, problem.supervised(), labelings))
        assert program.solve(solver="CLARABEL") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("loss", RISING)
def test_the_worst_case_expression_takes_any_affine_weights(loss):
    problem, own = generated(6, loss=loss).problem(), cp.Variable(3)
    worst, constraints = problem.worst_case_expression(2 * own[:2] + 1, own[2])
    cp.Problem(cp.Minimize(worst), constraints).solve(solver="CLARABEL")
    assert near(Weights(2 * own.value[:2] + 1, own.value[2]), problem.solve().model, 1e-3)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda p: p.to_cvxpy("dual"), "Unknown program 'dual'"),
        (lambda p: p.worst_case_expression(cp.Variable(3), 0), "shape"),
        (lambda p: p.worst_case_expression(cp.square(cp.Variable(2)), 0), "affine"),
        (lambda p: p.worst_case_expression(cp.Variable(2)), "intercept"),
    ],
)
def test_a_bad_request_for_a_program_is_refused(ask, cause):
    with pytest.raises(cvxssl.InputError, match=cause):
        ask(generated(0).problem())


BAD_OPTIONS = [
    ("CLARABEL", {"direct_solve_method": "guess"}),
    ("CLARABEL", {"max_iter": -1}),
    ("CLARABEL", {"solver": "ipm"}),
    ("SCS", {"eps_abs": -1}),
    ("SCS", {"no_such": 1}),
    ("HIGHS", {"solver": "guess"}),
    ("HIGHS", {"no_such": 1}),
]


@pytest.mark.parametrize(("solver", "options"), BAD_OPTIONS)
def test_a_solvers_complaint_about_its_options_is_an_input_error(solver, options):
    with pytest.raises(cvxssl.InputError, match="rejected solver_params"):
        generated(0).problem().solve(solver=solver, solver_params=options)


def test_highs_takes_its_option_named_solver():
    solution = generated(0, loss="absolute", l2=0).problem().solve(solver="HIGHS", solver_params={"solver": "ipm"})
    assert "gave no solution" not in str(solution) and solution.gap < 1e-8
