"""The benchmark's problems, their bounds, and the entries that ship with it."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from support import LOSSES, Case, Weights

import cvxssl
from cvxssl.referee.bench.entries import ENTRIES, is_installed
from cvxssl.referee.bench.extragradient import SaddleFunction
from cvxssl.referee.bench.folders import write_files
from cvxssl.referee.bench.instance import as_model
from cvxssl.referee.bench.reference import Reference
from cvxssl.referee.bench.selection import select
from cvxssl.referee.bench.suite import RECIPES


@functools.cache
def reference(name):
    return Reference(RECIPES[name])


def test_the_suite_is_broad():
    assert len(RECIPES) >= 40
    covered = {(recipe.loss, recipe.is_member) for recipe in RECIPES.values()}
    assert covered == {(loss, is_member) for loss in LOSSES for is_member in (False, True)}
    for recipe in select("ill-conditioned"):
        X = recipe.family.rows()[0]
        assert np.linalg.cond(np.column_stack([X, np.ones(len(X))])) > 1e4
    assert len(select("ill-conditioned")) >= 5 and len(select("degenerate")) >= 5


@pytest.mark.parametrize("name", RECIPES)
def test_bounds_are_tight_and_against_the_floats_that_solvers_get(name):
    case = reference(name)
    solution, instance = case.solution, case.instance
    assert np.append(solution.baseline.coef, solution.baseline.intercept).tobytes() == instance.baseline.tobytes()
    scale = 1 + abs(solution.upper) + case.problem.risk(solution.baseline)
    assert 0 <= solution.upper - solution.lower <= (1e-4 if instance.loss == "exponential" else 1e-8) * scale
    assert solution.supervised_excess <= 1e-8 * scale
    assert solution.improved != RECIPES[name].is_member
    if RECIPES[name].is_member and solution.status != "no_gain_exists":  # the floats miss C, but w_sup must not
        settings = {"loss": instance.loss, "penalty": cvxssl.L1(instance.l1) + cvxssl.L2(instance.l2)}
        assert cvxssl.Problem(instance.X, instance.y, instance.X_unlabeled, **settings).membership().is_member


@pytest.mark.parametrize(
    "recipe",
    select(["iris-*", "wide-*", "rank-*", "off_centre-*", "tails-logistic-count", "apart-squared_hinge"]),
    ids=lambda recipe: recipe.name,
)
def test_the_checker_accepts_the_bounds(recipe, tmp_path):
    case = reference(recipe.name)
    case.verify(tmp_path)
    check = cvxssl.verify(tmp_path / "certificate.json")
    assert check.valid and check.fingerprint == case.instance.problem().fingerprint


def test_bounds_of_another_problem_stop_the_run():
    case = Reference(RECIPES["wide-quadratic"])
    case.solution = reference("wine-quadratic").solution
    with pytest.raises(cvxssl.SolverError, match="checker rejects"):
        case.verify()


def test_the_files_hold_the_very_floats(tmp_path):
    instance = reference("scaled-huber").instance
    write_files(instance, tmp_path)
    for name in ("X", "y", "X_unlabeled", "baseline"):
        assert np.array_equal(np.loadtxt(tmp_path / f"{name}.csv", delimiter=","), getattr(instance, name))


def test_problems_are_the_same_each_time():
    assert RECIPES["wine-quadratic"].instance().problem().fingerprint == reference("wine-quadratic").problem.fingerprint


def test_an_instance_is_the_game_that_its_formula_states():
    case = reference("wine-quadratic")
    instance, solution = case.instance, case.solution
    by_hand = Case(instance.X, instance.y, instance.X_unlabeled, loss=instance.loss, l1=instance.l1, l2=instance.l2)
    worst = by_hand.worst_case(solution.model, Weights(instance.baseline[:-1], instance.baseline[-1]))
    assert solution.lower <= worst <= solution.upper


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("entry", [name for name in ENTRIES if is_installed(name)])
@pytest.mark.parametrize("name", ["wine-quadratic", "tails-logistic-count"])
def test_each_shipped_entry_comes_near_the_optimum(entry, name):
    case = reference(name)
    if entry == "projected_gradient":
        *_, answer = ENTRIES[entry](case.instance, steps=600)
    else:
        answer = ENTRIES[entry](case.instance)
    audit = case.problem.audit(as_model(case.instance, answer) if isinstance(answer, np.ndarray) else answer)
    assert audit.is_safe and audit.suboptimality <= 0.01 * abs(case.solution.upper)


@pytest.mark.parametrize("count", [(0, 20), (2, 3), (17, 17), (0, 0), (20, 20)])
def test_the_projection_agrees_with_slsqp(count):
    saddle = SaddleFunction(replace(reference("wide-quadratic").instance, count=count))
    q = np.random.default_rng(0).normal(0.5, 1, 20)
    slab = {"type": "ineq", "fun": lambda p: np.array([p.sum() - count[0], count[1] - p.sum()])}
    nearest = minimize(
        lambda p: ((p - q) ** 2).sum(), q.clip(0, 1), method="SLSQP", bounds=[(0, 1)] * 20, constraints=slab, tol=1e-12
    )
    assert saddle.project(q) == pytest.approx(nearest.x, abs=1e-5)
