"""Which route a call takes, and what it shows of the solver."""

import json
import pickle
import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from support import LOSSES, generated, same_weights, words

import cvxssl
from cvxssl.cli import main
from cvxssl.linear import routes

CASE = generated(6)


def test_the_default_is_the_cvxpy_program_up_to_1000_rows_of_30_features():
    problem = generated(0, 100, 1000, 30).problem()
    solution, newton = problem.solve(), problem.solve(method="newton")
    (run,) = solution.runs
    assert (solution.method, run.program, run.solver, run.status) == ("direct", "pessimistic", "CLARABEL", "optimal")
    assert run.value == pytest.approx(solution.upper, rel=1e-6) and run.iterations > 0 and run.seconds > 0
    assert (newton.method, newton.runs) == ("newton", []) and same_weights(newton.baseline, solution.baseline)
    assert newton.upper == pytest.approx(solution.upper, rel=1e-9) and "CLARABEL" in words(solution)
    assert generated(0, 100, 5000, 30).problem().solve().method == "newton"


def test_the_direct_route_solves_what_to_cvxpy_returns():
    problem = generated(6, spread=1.3, loss="absolute").problem(cvxssl.ClassCount(1, 1, 2))
    program, (run,) = problem.to_cvxpy(), problem.solve(refine=False).runs
    assert (
        program.solve(solver="CLARABEL") == pytest.approx(run.value, rel=1e-12)
        and program.solver_stats.num_iters == run.iterations
    )
    assert program.var_dict["coef"].value == pytest.approx(run.model.coef, rel=1e-9)


def test_a_runs_figures_are_in_the_users_units():
    case = generated(6, l2=0, unlabeled_weight=3.0).columns(lambda X: X * [1e-7, 1e5])
    solution = case.problem().solve(solver="ECOS" if "ECOS" in cp.installed_solvers() else "SCS")
    (run,) = solution.runs
    assert run.value == pytest.approx(solution.upper, rel=1e-5)
    assert float(case.worst_case(run.model, solution.baseline)) == pytest.approx(run.value, rel=1e-5)


def test_a_hobbled_solver_shows_and_newtons_method_takes_over():
    problem, hobbled = CASE.problem(), {"solver": "SCS", "method": "direct", "solver_params": {"max_iters": 1}}
    full, refined, raw = problem.solve(solver="SCS"), problem.solve(**hobbled), problem.solve(**hobbled, refine=False)
    assert refined.runs[0].iterations == 1 < full.runs[0].iterations and refined.runs[0].status != "optimal"
    assert "1 iteration(s)" in words(refined) and refined.upper == pytest.approx(full.upper)
    assert raw.upper > full.upper + 1e-3 and raw.lower <= full.upper
    assert same_weights(raw.model, raw.runs[0].model if raw.improved else raw.baseline)


def test_newtons_method_takes_over_from_a_solver_that_fails(monkeypatch):
    expected = CASE.problem().solve()
    monkeypatch.setattr(SolvingChain, "solve_via_data", lambda *_, **__: 1 / 0)
    solution = CASE.problem().solve()
    assert (solution.runs[0].status, solution.runs[0].value, solution.runs[0].model) == ("solver_error", None, None)
    assert solution.upper == pytest.approx(expected.upper) and "gave no solution" in words(solution)
    assert CASE.problem().membership().is_member is False and not CASE.problem().solve(refine=False).improved


@pytest.mark.parametrize("solver", ["OSQP", "HIGHS", "scs"])
def test_any_installed_solver_takes_the_quadratic_program(solver):
    solution = CASE.problem().solve(solver=solver, refine=False)
    assert solution.runs[0].solver == solver.upper() and CASE.problem().to_cvxpy().is_qp()
    assert solution.runs[0].value == pytest.approx(CASE.problem().solve().upper, rel=1e-3)


def test_a_named_solver_runs_even_where_a_theorem_decides():
    problem = CASE.but(loss="logistic").problem()
    assert problem.solve().runs == problem.membership().runs == []
    solution, answer = problem.solve(solver="SCS"), problem.membership(solver="HIGHS")
    assert solution.status == "no_gain_exists" and solution.runs[0].value == pytest.approx(0, abs=1e-3)
    assert answer.is_member and (answer.runs[0].program, answer.runs[0].status) == ("membership", "optimal")
    assert "did not run" in words(problem.solve(solver="HIGHS"))


@pytest.mark.parametrize(("spread", "status"), [(0.1, "optimal"), (3, "infeasible")])
def test_the_oracles_default_is_the_lp(spread, status):
    answer = generated(6, spread=spread).problem().membership()
    assert [(run.program, run.status) for run in answer.runs] == [("membership", status)]
    assert answer.is_member is (status == "optimal")


def test_a_named_solver_gets_a_sample_of_a_large_program(monkeypatch):
    monkeypatch.setattr("cvxssl.solving.route.MODERATE_PROGRAM", 1000)
    monkeypatch.setattr(routes, "SAMPLE_ROWS", 50)
    problem = generated(0, 20, 400).problem()
    solution = problem.solve(solver="SCS")
    assert solution.method == "newton" and "got 50 of the unlabeled rows" in words(solution)
    assert solution.runs[0].solver == "SCS" and solution.upper == pytest.approx(problem.solve().upper)


@pytest.mark.parametrize(
    "options", [{"method": "newton", "solver": "SCS"}, {"exact": True, "refine": False}, {"refine": "no"}]
)
def test_choices_that_contradict_each_other_are_refused(options):
    with pytest.raises(cvxssl.InputError):
        CASE.problem().solve(**options)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_printed_program_is_short_and_all_of_it_has_names(loss):
    data = load_breast_cancer()
    X, y = scale(data.data), data.target_names[data.target]
    knowledge = [cvxssl.ClassShare("benign", 0.3, 0.4)] * (loss == "hinge")
    problem = cvxssl.Problem(X[40:60], y[40:60], X[60:], loss=loss, penalty=cvxssl.L2(1), knowledge=knowledge)
    for which in ("pessimistic", "supervised", "membership"):
        program = problem.to_cvxpy(which)
        assert len(str(program)) < 1500 and all(constraint.label for constraint in program.constraints)
        assert not re.search(r"var\d|\[\s*-?\d+\.", str(program))


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "crammer_singer", "multinomial", "all_threshold"])
def test_the_duals_of_the_labels_are_the_adversarys_q(surrogate):
    case, classes = generated(2, 9), ["low", "mid", "high"]
    settings = {"classes": classes, "surrogate": surrogate, "knowledge": cvxssl.ClassCount("mid", 7, 8)}
    problem = cvxssl.Problem(case.X, classes * 3, case.unlabeled, penalty=cvxssl.L2(1), **settings)
    program = problem.to_cvxpy()
    value, by_label = program.solve(solver="CLARABEL"), {each.label: each for each in program.constraints}
    q = np.column_stack([by_label[f"label {name}"].dual_value for name in classes])
    q /= q.sum(1, keepdims=True)
    assert value < 0 and problem.difference(problem.minimizer(q), q) == pytest.approx(value, abs=1e-4)


def test_replace_gives_the_problem_that_the_constructor_would():
    X, unlabeled = (pd.DataFrame(rows, columns=["a", "b"]) for rows in (CASE.X, CASE.unlabeled))
    y, settings = CASE.y.copy(), {"penalty": cvxssl.L2(1), "knowledge": lambda q: [q[0, 0] <= 0.5]}
    problem = cvxssl.Problem(X, y, unlabeled, **settings)
    before, y[:] = problem.fingerprint, 1
    for change in (
        {},
        {"loss": "hinge"},
        {"knowledge": cvxssl.MaxErrors(3)},
        {"baseline": cvxssl.LinearModel([1, 0])},
        {"X_unlabeled": unlabeled[["b", "a"]][:5]},
        {"y": np.arange(8) % 3, "knowledge": ()},
    ):
        built = cvxssl.Problem(**{"X": X, "y": CASE.y, "X_unlabeled": unlabeled} | settings | change)
        assert problem.replace(**change).fingerprint == built.fingerprint
    assert problem.fingerprint == before == pickle.loads(pickle.dumps(problem)).replace(loss=None).fingerprint
    with pytest.raises(cvxssl.InputError, match="no argument 'alpha'"):
        problem.replace(alpha=1)


def test_the_estimators_and_the_command_take_the_route(tmp_path, capfd):
    X, y = np.vstack([CASE.X, CASE.unlabeled]), np.append(CASE.y, np.full(12, np.nan))
    for method in ("direct", "newton"):
        assert cvxssl.PessimisticClassifier(method=method).fit(X, y).solution_.method == method
    pd.DataFrame(X, columns=["a", "b"]).assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    assert main(["fit", str(tmp_path / "data.csv"), "--json", "--no-refine", "--verbose", "--no-standardize"]) == 0
    out, err = capfd.readouterr()
    answer = json.loads(out)
    assert answer["coef"] == answer["runs"][0]["model"]["coef"] and "Clarabel" in err
