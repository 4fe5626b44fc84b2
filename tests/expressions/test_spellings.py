"""How a model is spelled decides nothing: not the status, not the verdict, and not the exact value."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from support import LOSSES, PLQ, RISING, assert_verifies, generated, near, on_a_grid

import cvxssl
from cvxssl import ExpressionLoss, Game

PLAIN = {
    "quadratic": lambda a: cp.square(1 - a),
    "absolute": lambda a: cp.abs(1 - a),
    "huber": lambda a: cp.huber(1 - a, 1),
    "hinge": lambda a: cp.pos(1 - a),
    "squared_hinge": lambda a: cp.square(cp.pos(1 - a)),
    "logistic": lambda a: cp.logistic(-a),
    "exponential": lambda a: cp.exp(-a),
}


def spellings(case, *knowledge):
    yield case.problem(*knowledge, loss=ExpressionLoss(PLAIN[case.loss]))
    yield case.problem(*knowledge, constraints=lambda coef, _: [coef[0] <= 100])


def solved_exactly(problem):
    with warnings.catch_warnings(action="ignore"):  # It warns where the optimum is not rational.
        return problem.solve(exact=True)


def assert_same_answers(case, knowledge, tmp_path):
    """Returns whether w_sup is a member."""
    built_in = case.problem(*knowledge)
    expected = solved_exactly(built_in)
    is_member = built_in.membership().is_member
    assert is_member is not None
    for problem in spellings(case, *knowledge):
        solution = problem.solve()
        assert solution.status == expected.status
        assert near(solution.baseline, expected.baseline, 1e-9)
        assert solution.upper == pytest.approx(expected.upper, abs=1e-8)
        assert solution.gap < 1e-8 or not case.l1 + case.l2  # With no penalty, a direction may be flat.
        answer = problem.membership()
        assert answer.is_member is is_member
        assert_verifies(problem, answer, tmp_path)
        if expected.exact is not None:
            solution = problem.solve(exact=True)
            assert solution.exact.value == expected.exact.value
            assert solution.exact.baseline.coef.tolist() == expected.exact.baseline.coef.tolist()
            assert solution.exact.baseline.intercept == expected.exact.baseline.intercept
        assert_verifies(problem, solution, tmp_path)
    return is_member


@pytest.mark.parametrize("is_member", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_as_an_expression_or_with_an_idle_constraint(loss, is_member, tmp_path):
    """A loss that never rises has a gain only by knowledge."""
    case = generated(5, n_unlabeled=10, loss=loss, spread=0.3 if is_member else 4.0)
    knowledge = []
    if loss not in RISING and not is_member:
        case = case.but(unlabeled=np.abs(case.unlabeled))
        knowledge = [cvxssl.ClassCount(1, 0, 1)]
    assert assert_same_answers(case, knowledge, tmp_path) is is_member


@pytest.mark.parametrize("seed", range(15))
def test_ties_kinks_and_several_minimisers(seed, tmp_path):
    l1, l2 = [(0.0, 0.0), (0.5, 0.0), (0.5, 1.0)][seed % 3]
    case = on_a_grid(seed, loss=PLQ[seed % 5], l1=l1, l2=l2)
    assert_same_answers(case, [case.true_count] * (seed % 2), tmp_path)


def restated(case, factor=1.0, constant=0.0, mix=None, shift=0.0):
    """The quadratic game in the variables v, where the weights are mix·v + shift."""
    v = cp.Variable(3, name="v")
    w = (v if mix is None else mix @ v) + shift
    risk = cp.sum_squares(case.X @ w[:2] + w[2] - case.y) + cp.norm1(w[:2])
    scores = case.unlabeled @ w[:2] + w[2]
    return Game(factor * (risk + constant), [factor * (cp.square(scores - y) + constant) for y in (-1, 1)])


CHANGES = {
    "constant": {"constant": 1e7},
    "negative constant": {"constant": -1e7},
    "small factor": {"factor": 1e-9},
    "large factor": {"factor": 1e9},
    "units": {"mix": np.diag([1e4, 1e-4, 1])},
    "mixed variables": {"mix": np.array([[1, 2, 0], [0, 1, -3], [1, 0, 1.0]]), "shift": 1000.0},
}


@pytest.mark.parametrize("spread", [0.3, 1.0, 4.0])
@pytest.mark.parametrize("change", CHANGES)
def test_no_status_changes_with_a_constant_a_factor_or_other_variables(change, spread):
    case = generated(2, spread=spread)
    plain = restated(case).solve()
    game = restated(case, **CHANGES[change])
    solution = game.solve()
    assert solution.status == plain.status != "no_gain_proved"
    assert game.membership().is_member is not plain.improved
    assert solution.upper / CHANGES[change].get("factor", 1) == pytest.approx(plain.upper, abs=1e-5)


def test_a_gain_is_kept_however_large_the_whole_loss_is():
    """Poisson naive Bayes on counts near 2,000, without the constant ln n!."""
    rng = np.random.default_rng(0)
    labeled = {k: rng.poisson(2000 + 100 * k, (3, 2)) for k in (0, 1)}
    unlabeled = rng.poisson(2300, (10, 2))
    rates = {k: cp.Variable(2, name=f"rate {k}") for k in (0, 1)}

    def cost(counts, k):
        return cp.sum(rates[k]) - counts @ cp.log(rates[k])

    game = Game(sum(cp.sum(cost(labeled[k], k)) for k in rates), [cost(unlabeled, k) for k in rates])
    solution = game.solve()
    plain = game.to_cvxpy().solve("CLARABEL")
    assert solution.improved and solution.upper == pytest.approx(plain, rel=1e-2)
    assert -solution.upper < 1e-3 * abs(game.risk(solution.baseline, np.ones(10)))


@pytest.mark.parametrize("loss", ["quadratic", "hinge", "logistic"])
def test_with_no_unlabeled_row_a_poor_baseline_is_improved_to_the_supervised_fit(loss):
    case = generated(0, n_unlabeled=0, loss=loss)
    poor = cvxssl.LinearModel([-1.0, 2.0], 0.5)
    gain = case.problem().risk(poor) - case.problem().risk(case.problem().supervised())
    for problem in (case.problem(), *spellings(case)):
        assert problem.replace(baseline=poor).solve().guaranteed_gain == pytest.approx(gain)
