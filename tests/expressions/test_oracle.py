"""The membership LP of any model, and the proofs of the oracle's answers."""

import cvxpy as cp
import numpy as np
import pytest
from support import assert_verifies, generated, near, words

import cvxssl
from cvxssl import L2, Game

#: Penalties and constraints, each with kinks or ties at the supervised fit.
MODELS = {
    "fused": {"penalty": lambda w: cp.norm1(w) + 2 * cp.tv(w)},
    "groups": {"penalty": lambda w: 3 * cp.norm(w[:2]) + 9 * cp.norm(w[2:])},
    "largest two": {"penalty": L2(0.1) + (lambda w: 6 * cp.sum_largest(cp.abs(w), 2))},
    "sorted": {"penalty": L2(0.1) + (lambda w: cp.dotsort(cp.abs(w), [5, 3, 1, 0.5]))},
    "ball": {"constraints": lambda w, _: [cp.norm1(w) <= 0.4]},
    "simplex": {"constraints": lambda w, _: [w >= 0, cp.sum(w) == 1]},
    "monotone": {"constraints": lambda w, _: [cp.diff(w) >= 0]},
    "pinball": {"loss": lambda a: cp.maximum(1 - a, 0.5 * (a - 1))},
    "insensitive": {"loss": lambda a: cp.pos(cp.abs(1 - a) - 0.1)},
    "entropy": {"penalty": lambda w: cp.sum(cp.kl_div(w, 0.1))},
}


def rows(spread):
    return generated(3, n_labeled=10, n_unlabeled=16, n_features=4, spread=spread)


@pytest.mark.parametrize("spread", [0.4, 8.0])
@pytest.mark.parametrize("name", MODELS)
def test_the_lp_and_the_oracle_agree_with_the_plain_program(name, spread, tmp_path):
    problem = rows(spread).problem(**MODELS[name])
    value = problem.to_cvxpy().solve("CLARABEL")
    assert abs(value) < 1e-6 or value < -1e-4
    is_member = bool(abs(value) < 1e-6)

    lp = problem.to_cvxpy("membership")
    assert lp.var_dict["q"].shape == (16, 2)
    assert lp.is_lp() or name == "groups"
    lp.solve("CLARABEL")
    assert (lp.status == "optimal") is is_member

    answer = problem.membership(solver="CLARABEL")
    assert answer.is_member is is_member
    assert [run.program for run in answer.runs][:2] == ["supervised", "membership"]
    assert_verifies(problem, answer, tmp_path)
    if is_member:
        for q in (answer.responsibilities, lp.var_dict["q"].value.clip(0, 1)):
            assert problem.difference(problem.minimizer(q / q.sum(1, keepdims=True)), q) > -1e-6
        assert problem.solve().status == "no_gain_exists"
    else:
        assert answer.gain_bound == pytest.approx(-value, rel=1e-4)


def softmax(knowledge=()):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((21, 2))
    labels = np.eye(3)[np.arange(9) % 3]
    W = cp.Variable((2, 3), name="W")
    scores = X @ W
    costs = cp.log_sum_exp(scores, axis=1, keepdims=True) - scores
    return Game(cp.sum(cp.multiply(labels, costs[:9])) + cp.sum_squares(W), costs[9:], knowledge=knowledge)


@pytest.mark.parametrize("knowledge", [(), cvxssl.ClassCount(0, 4, 4)], ids=["free", "counted"])
def test_a_member_that_is_not_piecewise_quadratic_has_an_interior_witness(knowledge, tmp_path):
    game = softmax(knowledge)
    answer = game.membership()
    assert answer.is_member
    assert assert_verifies(game, answer, tmp_path)["proof"]["membership"]["kind"] == "interior"
    assert game.minimizer(answer.responsibilities)["W"] == pytest.approx(game.supervised()["W"], abs=1e-6)


def test_a_given_model_can_have_one_too(tmp_path):
    problem = rows(1.0).problem(loss=lambda a: cp.logistic(-a))
    answer = problem.membership(problem.minimizer(np.linspace(0.3, 0.7, 16)))
    assert answer.is_member
    assert assert_verifies(problem, answer, tmp_path)["proof"]["membership"]["kind"] == "interior"


def test_a_given_model_and_a_supplied_baseline_can_be_members(tmp_path):
    w = cp.Variable(1, name="w")
    parts = cp.sum(cp.abs(w)), [cp.abs(w - 2) * 3, cp.abs(w + 1) * 3]
    for point, is_member in {2.0: True, -1.0: True, 0.5: True, 2.5: False}.items():
        answer = Game(*parts).membership({"w": [point]})
        assert answer.is_member is is_member
        assert_verifies(Game(*parts), answer, tmp_path)
        game = Game(*parts, baseline={"w": [point]})
        solution = game.solve()
        assert solution.status == ("no_gain_exists" if is_member else "improved")
        assert_verifies(game, solution, tmp_path)


def test_a_gain_below_rounding_is_decided_in_rationals(tmp_path):
    w = cp.Variable(1, name="w")
    game = Game(cp.sum_squares(w), [cp.square(w - 1e-30), cp.square(w - 1)])
    answer = game.membership()
    assert answer.is_member is False and answer.direction["w"][0] > 0
    assert_verifies(game, answer, tmp_path)


def test_an_undecided_answer_names_its_cause_and_a_remedy():
    case = generated(0, n_labeled=4, n_features=6)
    flat = case.problem(loss=lambda a: cp.power(1 - a, 4) + cp.square(1 - a), penalty=None).membership()
    assert flat.is_member is None and "several minimisers" in flat.reason and "To try" in flat.reason
    hurried = case.problem(constraints=lambda w, _: [w[0] <= 9]).membership(time_limit=0)
    assert hurried.is_member is None and "time_limit" in words(hurried)


def test_a_game_has_the_other_questions_of_a_problem():
    case = rows(4.0)
    problem = case.problem()
    w = cp.Variable(4, name="w")
    b = cp.Variable(name="b")
    scores = case.unlabeled @ w + b
    game = Game(
        cp.sum_squares(case.X @ w + b - case.y) + cp.sum_squares(w), [cp.square(1 + scores), cp.square(1 - scores)]
    )
    q = np.linspace(0, 1, 16)
    for ours, theirs in [(game.supervised(), problem.supervised()), (game.minimizer(q), problem.minimizer(q))]:
        assert near(cvxssl.LinearModel(ours["w"], ours["b"]), theirs, 1e-12)
        assert game.risk(ours) == pytest.approx(problem.risk(theirs))
        assert game.difference(ours, q) == pytest.approx(problem.difference(theirs, q), abs=1e-9)


def test_tangent_planes_locate_a_fit_on_the_edge_of_a_variables_sign(tmp_path):
    """Only the norm curves the second scalar, and the local proof has no rule for that."""
    x = cp.Variable(2, nonneg=True, name="x")
    game = Game(cp.norm(x - np.array([-1, 2])), [cp.square(x[1:] - 3), cp.square(x[1:] - 4)])
    answer = game.membership()
    assert answer.is_member is False
    assert "planes" in assert_verifies(game, answer, tmp_path)["proof"]["location"]
