"""Exact mode against brute force, and against the optimality conditions rechecked in Fractions."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from support import (
    PLQ,
    RISING,
    TWO_CLASS_SETS,
    Case,
    Weights,
    assert_safe,
    assert_tight,
    assert_verifies,
    generated,
    near,
    on_a_grid,
    sample,
    solvers_for,
    words,
)

import cvxssl
from cvxssl.api.problem import built_in_game
from cvxssl.arithmetic.rational import Exact, fraction
from cvxssl.linear.newton.solve import solve
from cvxssl.linear.proofs.exact import exact_optimum
from cvxssl.utils.clock import Clock


def minimum(function, breaks):
    """(least value, its argument of least size) of a function that is quadratic between the breaks."""
    breaks = sorted(breaks)
    breaks = [breaks[0] - 1000, *breaks, breaks[-1] + 1000]
    values = {w: function(w) for w in breaks}
    best = min(range(1, len(breaks) - 1), key=lambda j: values[breaks[j]])
    for a, b in pairwise(breaks[best - 1 : best + 2]):  # it is convex, so only these pieces can dip lower
        middle = function((a + b) / 2)
        if bend := values[a] - 2 * middle + values[b]:
            vertex = (a + b) / 2 - (b - a) * (values[b] - values[a]) / (4 * bend)
            values[vertex] = function(vertex)
    w = min(values, key=lambda w: (values[w], abs(w)))
    return values[w], w


def brute_force(case):
    """w_sup and the value. A row changes its piece at a knot, and its worse label at a knot or at w_sup."""
    knots = range(-2, 3) if case.loss == "huber" else (-1, 0, 1)
    breaks = {Fraction(0)} | {knot / Fraction(x) for x in np.append(case.X, case.unlabeled) if x for knot in knots}
    _, w_sup = minimum(lambda w: case.risk(Weights([w])), breaks)
    risk, costs = case.risk(Weights([w_sup])), case.costs(Weights([w_sup]))

    def worst_case(w):
        return case.risk(Weights([w])) - risk + sum((case.costs(Weights([w])) - costs).max(0))

    return w_sup, minimum(worst_case, breaks | {w_sup})[0]


def one_feature(seed):
    rng = np.random.default_rng(seed)
    n_labeled, n_unlabeled = rng.integers(1, 5, 2)
    x = rng.integers(-6, 7, n_labeled + n_unlabeled) / 2 if seed % 3 else rng.normal(0, 2, n_labeled + n_unlabeled)
    y = np.where(x[:n_labeled] + rng.normal(size=n_labeled) > 0, 1, -1)
    loss, penalty = (RISING + PLQ)[seed % 8], (rng.choice([0, 0.125, 1]), rng.choice([0, 0, 0.5]))
    weights = [rng.choice([0.5, 1, 1, 3], n) for n in (n_labeled, n_unlabeled)]
    return Case(np.c_[x[:n_labeled]], y, 2 * np.c_[x[n_labeled:]], None, loss, *penalty, False, *weights)


@pytest.mark.parametrize("first", range(0, 200, 100))
def test_exact_answers_equal_brute_force_with_one_feature(first):
    n_gains = 0
    for seed in range(first, first + 100):
        case = one_feature(seed)
        solution, (w_sup, value) = case.problem().solve(exact=True), brute_force(case)
        exact = solution.exact
        assert (exact.baseline.coef[0], exact.value) == (w_sup, value), seed
        assert case.worst_case(exact, exact.baseline) == value, seed
        assert (solution.status == "no_gain_exists") == (value == 0) == (exact.coef[0] == w_sup), seed
        assert_safe(case, solution)
        n_gains += value < 0
    assert 20 < n_gains < 80


def assert_saddle(case, exact):
    q = exact.responsibilities
    assert (q >= 0).all() and (q.sum(1) == 1).all()
    assert case.worst_case(exact, exact.baseline) == exact.value == case.difference(exact, exact.baseline, q)


@pytest.mark.parametrize("loss", PLQ)
@pytest.mark.parametrize("name", TWO_CLASS_SETS)
def test_real_data_solves_exactly_and_verifies(shared, name, loss, tmp_path):
    case = sample(shared, name, seed=2, n_labeled=10, n_unlabeled=30, loss=loss)
    problem = case.problem()
    solution = problem.solve(exact=True)
    assert_tight(case, solution)
    assert float(solution.exact.value) == pytest.approx(solution.upper, abs=1e-8)
    assert assert_verifies(problem, solution, tmp_path)["claim"]["exact"]


@pytest.mark.parametrize("seed", range(8))
def test_ties_and_rank_deficiency_give_one_answer_for_all_solvers(seed, tmp_path):
    case = on_a_grid(seed, n_features=3, loss=(RISING + PLQ)[seed % 8], l2=seed % 3 // 2, l1=seed % 2 / 2)
    case = case.columns(lambda X: np.c_[X, X[:, 0] - X[:, 1], np.ones(len(X))])
    problem = case.problem()
    solution = problem.solve(exact=True)
    assert_saddle(case, solution.exact)
    assert_verifies(problem, solution, tmp_path)
    for solver in solvers_for(case.loss):
        exact = case.problem().solve(exact=True, solver=solver).exact
        assert (exact.value, exact.intercept) == (solution.exact.value, solution.exact.intercept)
        assert list(exact.coef) == list(solution.exact.coef)


def bad_guesses(good, rng):
    flipped = good.q.copy()
    flipped[:, -4:] = flipped[::-1, -4:]
    yield replace(good, w=0 * good.w, multipliers=0 * good.multipliers)
    yield replace(good, w=-good.w, q=flipped, slopes=-good.slopes)
    yield replace(good, w=100 * rng.normal(size=good.w.shape), multipliers=rng.exponential(5, good.multipliers.shape))
    yield replace(good, w=good.w + 1e-3 * rng.normal(size=good.w.shape), slopes=0 * good.slopes)


@pytest.mark.parametrize(("rows", "l2", "l1"), [(generated, 0.5, 0), (on_a_grid, 0, 0.25)])
@pytest.mark.parametrize(
    ("loss", "knows"), [*((loss, False) for loss in PLQ), ("quadratic", True), ("absolute", True), ("hinge", True)]
)
def test_a_wrong_active_set_is_repaired(rows, loss, knows, l2, l1):
    case = rows(1, n_labeled=6, n_unlabeled=8, n_features=3, loss=loss, l2=l2, l1=l1)
    baseline = cvxssl.LinearModel([1.5, -0.5, 0.25], 0.5)
    problem = case.problem(*[case.true_count] * knows, baseline=baseline)
    labelings = case.labelings(lambda q: q.sum() == case.true_count.low) if knows else None
    value, w0 = problem.solve(exact=True).exact.value, np.append(baseline.coef, baseline.intercept)
    assert value < 0
    with Clock() as clock:
        for guess in bad_guesses(solve(built_in_game(problem), w0, clock), np.random.default_rng(0)):
            optimum = exact_optimum(built_in_game(problem), Exact.of(w0), guess, clock)
            w = [fraction(x) for x in optimum.x.rationals()]
            assert fraction(optimum.value) == value == case.worst_case(Weights(w[:3], w[3]), baseline, labelings)


def test_with_fewer_labels_than_features_w_sup_has_the_least_coefficients():
    case = generated(0, n_labeled=4, n_features=9, l2=0).columns(lambda X: X + 5)
    coef = np.linalg.pinv(case.X - case.X.mean(0), 1e-10) @ (case.y - case.y.mean())
    expected = Weights(coef, case.y.mean() - case.X.mean(0) @ coef)
    for loss in RISING:
        problem = case.but(loss=loss).problem()
        assert near(problem.supervised(), expected, 1e-9)
        assert near(problem.solve(exact=True).exact.baseline, expected, 1e-12)


@pytest.mark.parametrize(
    ("loss", "X", "y", "l2", "coef", "intercept"),
    [
        ("hinge", [[3, 1], [-1, 1], [9, 4]], [1, -1, 1], 0, ["1/2", 0], "-1/2"),  # the hard margin
        ("squared_hinge", [[3, 1], [-1, 1], [9, 4]], [1, -1, 1], 0, ["1/2", 0], "-1/2"),
        ("hinge", [[1], [-1]], [1, -1], 4, ["1/4"], 0),  # any intercept within ±3/4 is optimal
        ("hinge", [[7], [5]], [1, -1], 4, ["1/4"], "-3/4"),  # any from −9/4 to −3/4
        ("hinge", [[7], [5]], [1, 1], 1, [0], 1),
        ("absolute", [[1], [1]], [1, -1], 0, [0], 0),
        ("quadratic", [[1, 2], [-1, -2]], [1, -1], 0, ["1/5", "2/5"], 0),
    ],
)
def test_ties_go_to_the_least_coefficients_then_the_least_intercept(loss, X, y, l2, coef, intercept):
    problem = Case(np.array(X), np.array(y), 2 * np.array(X), loss=loss, l2=l2).problem()
    expected, found = Weights(list(map(Fraction, coef)), Fraction(intercept)), problem.solve(exact=True).exact.baseline
    assert Weights(list(found.coef), found.intercept) == expected
    assert near(problem.supervised(), expected, 1e-12)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "squared_hinge"])
def test_where_the_optimum_is_not_rational_it_is_enclosed(loss):
    case = generated(4, loss=loss)
    with pytest.warns(cvxssl.CvxsslWarning, match="not rational"):
        solution = case.problem(cvxssl.ClassCount(1, 11, 11)).solve(exact=True)
    assert solution.exact is None and solution.improved and "not rational" in words(solution)
    assert_tight(case, solution)


def test_columns_that_are_dependent_to_rounding(shared, tmp_path):
    case = sample(shared, "transfusion", l2=0)
    problem = case.problem()
    with pytest.warns(cvxssl.CvxsslWarning, match="columns 1, 2 .* rounding"):
        solution = problem.solve()
    assert_safe(case, solution)
    assert abs(solution.baseline.coef).max() < 10
    assert_verifies(problem, solution, tmp_path)
    for ask in (problem.membership, lambda: problem.solve(exact=True)):
        with pytest.raises(cvxssl.InputError, match=r"columns 1, 2 .* penalty"):
            ask()
    assert case.but(l2=1).problem().solve(exact=True).exact
    assert sample(shared, "transfusion", l2=0, standardise=False).problem().solve(exact=True).exact


@pytest.mark.parametrize(
    ("shape", "limit"), [((8, 20_000, 1), "20,000"), ((8, 4, 256), "256"), ((8, 5000, 200), "1,000,000")]
)
def test_exact_mode_refuses_what_is_past_its_limits(shape, limit):
    with pytest.raises(cvxssl.InputError, match=f"too large for exact mode.* limit is {limit}"):
        generated(0, *shape).problem().solve(exact=True)


def test_exact_mode_takes_at_most_500_inequalities():
    problem = generated(0).problem(cvxssl.LinearKnowledge(np.ones((501, 24)), np.full(501, 20)))
    with pytest.raises(cvxssl.InputError, match=r"501 inequalities.* limit is 500"):
        problem.solve(exact=True)
