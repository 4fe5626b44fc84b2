"""The lower bound from one tangent: it is true, it is tight, and it takes any number of penalised scalars."""

import cvxpy as cp
import numpy as np
import pytest
import scipy
from support import assert_verifies, generated

import cvxssl
from cvxssl import Game
from cvxssl.api.base import formulation_of
from cvxssl.expressions.newton.refine import start_at
from cvxssl.expressions.proofs.bounds import local_bound
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.utils.clock import Clock

#: Risks of one scalar, with their least values.
RISKS = {
    "asymptote": (lambda w: cp.exp(-w) + 0.01 * w, 0.01 * (1 + np.log(100))),
    "kink": (lambda w: cp.abs(w - 3) + 0.1 * cp.square(w), 0.9),
    "far kink": (lambda w: cp.maximum(-0.001 * w, w - 1001), -1.0),
    "quartic": (lambda w: cp.power(w - 2, 4), 0.0),
    "huber": (lambda w: cp.huber(w - 5, 0.1), 0.0),
}


@pytest.mark.parametrize("name", RISKS)
@np.errstate(all="ignore")
def test_a_bound_from_any_centre_is_true(name):
    risk, least = RISKS[name]
    w = cp.Variable(1, name="w")
    game = Game(cp.sum(risk(w)), [w, -w])
    model = formulation_of(game).engine.model
    fit = game.supervised()["w"]
    assert game.solve().supervised_excess < 1e-9
    for centre in [0 * fit, *(fit + sign * 10.0**power for sign in (1, -1) for power in range(-6, 2))]:
        guess = start_at(model.supervised_program, centre, model.units)
        bound = local_bound(model.feasible(with_costs=False), None, Point(centre), guess, Clock())
        if bound is not None:
            assert bound.value <= least + 1e-12
            assert bound.box.low <= fit + 1e-3 and fit - 1e-3 <= bound.box.high


def assert_tight_by_one_tangent(game, tmp_path):
    solution = game.solve()
    assert solution.gap < 1e-8
    assert solution.upper == pytest.approx(game.to_cvxpy().solve("CLARABEL"), rel=1e-5, abs=1e-6)
    proof = assert_verifies(game, solution, tmp_path)["proof"]["lower"]
    assert proof["kind"] == "local"
    return {step["kind"] for step in proof["steps"]}


def test_an_l2_penalty_lifts_the_limit_on_the_number_of_weights(tmp_path):
    X = scipy.sparse.random_array((40, 1500), density=0.02, rng=0).tocsr()
    problem = cvxssl.Problem(
        X[:10], [0, 1] * 5, 3 * X[:10] + X[10:20], penalty=cvxssl.L2(1), constraints=lambda w, _: [w >= -0.05]
    )
    assert_tight_by_one_tangent(problem, tmp_path)
    assert problem.membership().is_member is False


def test_a_linear_program_is_confined_by_the_adversarys_moves(tmp_path):
    case = generated(1, n_unlabeled=30, n_features=4, loss="absolute", l1=0.1, l2=0.0, spread=4.0)
    assert "move" in assert_tight_by_one_tangent(case.problem(constraints=lambda w, _: [w[0] <= 100]), tmp_path)


def test_scalars_between_bounds_need_no_curvature(tmp_path):
    z = cp.Variable(200, bounds=[0, 1], name="z")
    counts = [cvxssl.ClassCount(1, 50, 50, rows=range(100)), cvxssl.ClassCount(1, 90, 90, rows=range(100, 200))]
    game = Game(0, [z, 1 - z], knowledge=counts, baseline={"z": np.zeros(200)})
    assert "bounds" in assert_tight_by_one_tangent(game, tmp_path)


def test_a_laplacian_that_is_indefinite_by_rounding_borrows_from_the_penalty(tmp_path):
    case = generated(1, n_labeled=10, n_unlabeled=60, n_features=3)
    rows = np.vstack([case.X, case.unlabeled])
    nearness = np.exp(-scipy.spatial.distance.cdist(rows, rows))
    laplacian = np.diag(nearness.sum(1) - 1e-13) - nearness
    problem = case.problem(penalty=cvxssl.L2(1) + (lambda w: 1e-3 * cp.quad_form(rows @ w, cp.psd_wrap(laplacian))))
    assert assert_tight_by_one_tangent(problem, tmp_path) == {"input"}
