"""The supervised fit of a model in expressions: which minimiser it is, and that its error buys no claim."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from support import assert_verifies, generated, near, words

import cvxssl
from cvxssl import Game, InputError


@pytest.mark.parametrize("n_features", [8, 150], ids=["in rationals", "in floats"])
@pytest.mark.parametrize("loss", ["quadratic", "hinge", "squared_hinge", "absolute"])
def test_of_several_minimisers_a_problem_takes_the_built_in_models(loss, n_features):
    case = generated(1, n_labeled=5, n_features=n_features, loss=loss, l2=0.0)
    own = case.problem(constraints=lambda coef, _: [coef[0] <= 100])
    assert near(own.supervised(), case.problem().supervised(), 1e-9)


def test_a_game_takes_the_least_norm_over_all_of_its_variables():
    case = generated(1, n_labeled=5, n_features=8)
    w = cp.Variable(8, name="w")
    b = cp.Variable(name="b")
    scores = case.unlabeled @ w + b
    game = Game(cp.sum_squares(case.X @ w + b - case.y), [cp.square(1 + scores), cp.square(1 - scores)])
    expected = np.linalg.pinv(np.column_stack([case.X, np.ones(5)])) @ case.y
    fit = game.supervised()
    assert np.append(fit["w"], fit["b"]) == pytest.approx(expected, abs=1e-11)


def test_the_least_norm_holds_within_bounds_and_counts_each_entry_of_a_symmetric_matrix():
    S = cp.Variable((2, 2), symmetric=True, bounds=[-9, 9], name="S")
    game = Game(cp.abs(S[0, 0] + S[0, 1] - 3), [cp.square(S[0] + 1), cp.square(S[0] - 1)])
    assert game.supervised()["S"] == pytest.approx(np.array([[2, 1], [1, 0]]), abs=1e-11)
    assert game.solve(exact=True).exact.baseline["S"].tolist() == [[2, 1], [1, 0]]


def test_the_baseline_is_refined_to_rounding():
    w = cp.Variable(2, name="w")
    game = Game(cp.sum_squares(3 * w - 1) + 7 * cp.abs(w[1]), [cp.square(w), cp.square(w - 1)])
    assert game.supervised()["w"] == pytest.approx([1 / 3, 0], abs=1e-15)
    assert game.solve(exact=True).exact.baseline["w"].tolist() == [Fraction(1, 3), 0]


@pytest.mark.parametrize("is_linked", [True, False])
def test_variables_that_the_risk_leaves_undetermined_are_named(is_linked):
    w = cp.Variable(1, name="w")
    above = cp.Variable(1, nonneg=True, name="above")
    below = cp.Variable(1, nonneg=True, name="below")
    parts = cp.sum_squares(w - 1), [above, below], [above >= 1 + w, below >= 1 - w] * is_linked
    with pytest.raises(InputError, match="the variables above, below, which the risk leaves undetermined"):
        Game(*parts).solve()
    assert Game(*parts, baseline={"w": [1.0], "above": [3.0], "below": [1.0]}).solve().improved


def test_a_variable_that_only_the_constraints_determine_is_no_error():
    w = cp.Variable(1, name="w")
    copy = cp.Variable(1, name="copy")
    game = Game(cp.sum_squares(w - 1), [cp.square(copy - 2), cp.square(copy - 3)], [copy == w])
    assert game.solve().upper == pytest.approx(-0.5)


def flat_member(power, size=1, offset=1.0, constant=0.0):
    """Both costs are least where the risk is, so any gain is one over the baseline's error."""
    w = cp.Variable(size, name="w")
    e = w[:1] - offset
    risk = cp.sum(cp.power(e, power)) + constant + (cp.sum_squares(w[1:]) if size > 1 else 0)
    return Game(risk, [1e4 * cp.abs(e), 2e4 * cp.abs(e)])


@pytest.mark.parametrize(
    "settings",
    [(4, 513), (16, 513), (64,), (2, 1, 1000.1), (4, 1, 1000.1), (16, 1, 1e6 + 0.1), (2, 1, 1000.0, 1e15)],
    ids=str,
)
def test_a_member_is_never_improved(settings):
    assert not flat_member(*settings).solve().improved


def test_a_constant_in_the_risk_does_not_move_the_baseline():
    assert flat_member(2, offset=1000.0, constant=1e15).supervised()["w"] == pytest.approx([1000], abs=1e-10)


@pytest.mark.parametrize("settings", [(16,), (64,), (16, 513)], ids=str)
def test_a_model_that_beats_only_the_floats_of_the_fit_is_not_called_safe(settings):
    game = flat_member(*settings)
    model = {"w": game.supervised()["w"].copy()}
    model["w"][0] = 1 + 0.9 * (model["w"][0] - 1)
    audit = game.audit(model)
    if model["w"][0] != game.supervised()["w"][0]:
        assert audit.is_safe is not True
        assert cvxssl.verify(audit.certificate, game, model).is_safe is not True


def test_a_flat_problem_past_the_size_of_tangent_planes_is_not_improved(tmp_path):
    X = np.zeros((4, 513))
    X[:, :2] = [[1, 0], [-1, 0], [0, 2], [0, -2]]
    unlabeled = np.zeros((1, 513))
    unlabeled[0, :2] = 1e5, -2e5
    problem = cvxssl.Problem(
        X, [1, 0, 1, 0], unlabeled, loss=lambda a: cp.power(1 - a, 8), fit_intercept=False, sample_weight=[1, 1, 50, 50]
    )
    solution = problem.solve()
    assert not solution.improved and "To try" in words(solution)
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("n_others", [0, 20, 200])
def test_the_least_norm_is_found_far_from_zero(n_others):
    w = cp.Variable(1 + n_others, name="w")
    others = cp.sum_squares(w[1:] - 1) if n_others else 0
    risk = cp.abs(w[0] - 1000) + cp.abs(w[0] - 1001) + others
    game = Game(risk, [cp.square(w[:1] - 999), cp.square(w[:1] - 1000.25)])
    solution = game.solve()
    assert solution.baseline["w"][0] == pytest.approx(1000, abs=1e-9) and not solution.improved


@pytest.mark.parametrize("seed", range(4))
def test_the_least_norm_is_found_for_columns_of_unlike_scales(seed):
    case = generated(seed, n_labeled=4, n_features=3, loss="hinge", l2=0.0).columns(lambda X: X * [1, 100, 0.01])
    own = case.problem(loss=lambda a: cp.pos(1 - a))
    assert near(own.supervised(), case.problem().solve(exact=True).exact.baseline, 1e-12)


@pytest.mark.parametrize("slope", [1e-11, 1e-12, 1e-14, 1e-30])
def test_a_tiny_slope_is_not_taken_for_none(slope):
    v = cp.Variable(1, name="v")
    w = cp.Variable(1, name="w")
    risk = cp.sum(cp.square(v) + cp.abs(w + 5) + cp.abs(w - 5) + slope * cp.abs(w - 5))
    solution = Game(risk, [cp.square(w - 4), cp.square(w - 6)]).solve()
    assert solution.baseline["w"] == pytest.approx([5], abs=1e-14) and solution.status == "no_gain_exists"


def test_the_exact_baseline_has_the_least_norm_beside_a_large_offset():
    w = cp.Variable(1, name="w")
    v = cp.Variable(1, name="v")
    risk = cp.abs(w + v - 2e7) + cp.abs(w + v - 2e7 - 1) + cp.abs(w - v + 1) + cp.abs(w - v - 3)
    exact = Game(risk, [cp.square(w - v + 0.25), cp.square(w - v - 0.25)]).solve(exact=True).exact
    assert (exact.value, exact.baseline["w"][0], exact.baseline["v"][0]) == (0, 10**7, 10**7)


def test_a_risk_that_hardly_varies_is_not_called_infeasible():
    w = cp.Variable(1, name="w")
    risk = cp.abs(w + 5) + cp.abs(w - 5) + 1e-11 * cp.abs(w - 5)
    assert Game(risk, [w, -w]).supervised()["w"] == pytest.approx([5], abs=1e-14)
