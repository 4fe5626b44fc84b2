"""cvxssl.consistency against known theorems, closed forms, and other solvers on the formulas as written."""

from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np
import pytest
from formulas import EACH, EVERY, PHI, argument, cost, matrix
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

import cvxssl
from cvxssl import PiecewiseLoss
from cvxssl.consistency import analyze, analyze_ranking, compare_linear, find_counterexample, is_calibrated, regret

P = (0.4, 0.35, 0.25)
SEVERAL_SCORES = ["one_vs_rest", "one_vs_one", "weston_watkins", "crammer_singer", "lee_lin_wahba", "multinomial"]
PERCEPTRON = PiecewiseLoss([0], [(0, -1, 0), (0, 0, 0)])
BENT_HINGE = PiecewiseLoss([0, 1], [(0, -2, 1), (0, -1, 1), (0, 0, 0)])
MODIFIED_HUBER = PiecewiseLoss([-1, 1], [(0, -4, 0), (1, -2, 1), (0, 0, 0)])


def grid(n, total):
    """Every distribution whose probabilities are multiples of 1 / total, zeros included."""
    return [tuple(c / total for c in counts) for counts in product(range(total + 1), repeat=n) if sum(counts) == total]


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        *((name, True) for name in PHI),
        (MODIFIED_HUBER, True),
        (PiecewiseLoss([1e-300], [(0, -1, 1e-300), (0, 0, 0)]), True),
        (PERCEPTRON, False),
        (BENT_HINGE, False),
        (PiecewiseLoss([], [(1, 0, 0)]), False),
        (PiecewiseLoss([], [(1, 2, 1)]), False),
    ],
)
def test_a_loss_is_calibrated_just_when_it_has_no_binary_counterexample(loss, expected):
    assert is_calibrated(loss) is expected
    assert (find_counterexample("binary", 2, loss=loss, n_trials=20) is None) is expected


@pytest.mark.parametrize(
    ("surrogate", "expected"),
    [("one_vs_rest", 0.15), ("weston_watkins", 0.05), ("lee_lin_wahba", 0), ("one_vs_one", 0)],
)
def test_the_regret_of_the_hinge_loss(surrogate, expected):
    assert regret(surrogate, P, loss="hinge") == expected
    found = find_counterexample(surrogate, 3, loss="hinge")
    if expected:
        assert found.max() <= 0.5  # a dominant class is always predicted
        assert regret(surrogate, found, loss="hinge") > 0
        assert np.array_equal(found, find_counterexample(surrogate, 3, loss="hinge"))
    else:
        assert found is None


def test_one_vs_rest_fails_by_a_tie_and_says_so():
    answer = analyze("one_vs_rest", P, loss="hinge")
    assert answer.ranges == ((-1, -1),) * 3
    assert (answer.predictions, answer.bayes, answer.regret) == ((0, 1, 2), (0,), Fraction(3, 20))
    assert answer.is_exact and answer.is_attained
    assert "The minimiser is (-1, -1, -1)" in repr(answer) and "regret 0.15" in repr(answer)


def test_floats_are_read_as_the_numbers_that_they_stand_for():
    for p in ((0.5, 0.3, 0.2), (0.5, 0.1 + 0.2, 1 - 0.8), np.array([0.5, 0.3, 0.2], dtype=np.float32)):
        assert analyze("one_vs_rest", p, loss="hinge").ranges[0] == (-1, 1)
        assert regret("one_vs_rest", p, loss="hinge") == 0.3
    assert analyze("all_threshold", (0.1, 0.2, 0.2, 0.5), loss="hinge").predictions == (2, 3)
    assert analyze("all_threshold", (1 / 6, 1 / 3, 1 / 2), loss="logistic").predictions == (1, 2)
    assert regret("one_vs_rest", (0.5 + 1e-12, 0.3, 0.2 - 1e-12), loss="hinge") == 0


@pytest.mark.parametrize("loss", PHI)
def test_a_near_tie_is_not_a_tie(loss):
    tiny = Fraction(1, 10**60)
    p = (Fraction(1, 2) + tiny, Fraction(1, 5), Fraction(3, 10) - tiny)
    assert analyze("all_threshold", p, loss=loss).predictions == (0,)


@pytest.mark.parametrize(
    ("surrogate", "loss"),
    [*product(["all_threshold"], PHI), ("least_absolute_error", None), ("cumulative_link", None)],
)
def test_these_predict_exactly_the_medians(surrogate, loss):
    for p in [*grid(3, 4), (0.1, 0.2, 0.3, 0.4), (0.3, 0.2, 0, 0.1, 0.4), (0.45, 0.1, 0.05, 0.4)]:
        medians = tuple(k for k in range(len(p)) if sum(p[:k]) < 0.501 and sum(p[k + 1 :]) < 0.501)
        answer = analyze(surrogate, p, loss=loss, target="absolute")
        assert answer.predictions == answer.bayes == medians
        assert answer.regret == 0


@pytest.mark.parametrize("loss", PHI)
def test_immediate_threshold_is_not_consistent_for_absolute_error(loss):
    answer = analyze("immediate_threshold", P, loss=loss, target="absolute")
    assert (answer.predictions, answer.bayes, answer.regret) == ((0,), (1,), Fraction(1, 5))
    found = find_counterexample("immediate_threshold", 3, loss=loss, target="absolute")
    assert regret("immediate_threshold", found, loss=loss, target="absolute") > 0


@pytest.mark.parametrize("loss", ["hinge", "quadratic"])
def test_a_cost_matrix_that_is_convex_in_each_row_is_consistent_for_itself(loss):
    for costs in (matrix(4), [[0, 0.1, 0.3], [0.1, 0, 0.2], [0.3, 0.2, 0]]):
        for p in grid(len(costs), 4):
            assert regret(cvxssl.CostSensitive(costs), p, loss=loss, target=costs) == 0


def test_the_rows_of_a_target_are_the_truth():
    answer = analyze("binary", (0.6, 0.4), target=[[0, 1], [5, 0]])
    assert answer.target_risks == {0: 2, 1: Fraction(3, 5)}
    assert answer.regret == Fraction(7, 5)


def test_minimisers_have_their_closed_forms():
    p = np.array(P)
    assert analyze("one_vs_rest", p).minimizers[0] == tuple(Fraction(n, 10) for n in (-2, -3, -5))
    for surrogate, loss, expected in [
        ("one_vs_rest", "logistic", np.log(p / (1 - p))),
        ("multinomial", None, np.log(p) - np.log(p).mean()),
        ("lee_lin_wahba", "exponential", np.log(1 - p).mean() - np.log(1 - p)),
        ("cumulative_link", None, [0, np.log(0.4 / 0.6), np.log(0.75 / 0.25)]),
    ]:
        (found,) = analyze(surrogate, p, loss=loss).minimizers.values()
        assert found == pytest.approx(expected, abs=1e-14)


def conditional_risk(surrogate, loss, p, point):
    point = np.array(point, dtype=float)
    f, theta = (point[:1], point[1:]) if surrogate not in SEVERAL_SCORES else (point[None], None)
    return sum(share * cost(surrogate, loss, len(p), k, f, theta).item() for k, share in enumerate(p))


@pytest.mark.parametrize(("surrogate", "loss"), EVERY)
def test_the_core_finds_the_same_least_risk_and_one_of_the_predictions(surrogate, loss):
    p = np.array([0.17, 0.06, 0.53, 0.24] if len(loss or "") % 2 else [0.31, 0.12, 0.22, 0.35])
    settings = {"surrogate": argument(surrogate, 4), "loss": loss}
    problem = cvxssl.Problem(np.zeros((4, 1)), range(4), sample_weight=p, **settings)
    model, answer = problem.supervised(), analyze(p=p, **settings)
    assert model.predict([[0.0]])[0] in answer.predictions
    for point in answer.minimizers.values():
        assert conditional_risk(surrogate, loss, p, point) == pytest.approx(problem.risk(model), abs=1e-9)


@pytest.mark.parametrize(("surrogate", "loss"), [pair for pair in EVERY if pair[1] in ("hinge", "absolute")])
def test_ties_agree_with_brute_force_over_a_lattice(surrogate, loss):
    axis = np.arange(-12, 13) / 4
    points = np.array(list(product(axis, repeat=3)))
    if surrogate not in SEVERAL_SCORES:
        points = points[(points[:, 0] == 0) & (points[:, 1] <= points[:, 2])]
    elif surrogate == "lee_lin_wahba":
        points = points[points.sum(1) == 0]
    f, theta = (points, None) if surrogate in SEVERAL_SCORES else (points[:, 0], points.T[1:])
    costs = np.array([cost(surrogate, loss, 3, k, f, theta) for k in range(3)])
    # Ties are broken by the models' own rule, after a small nudge in each direction.
    nudges = 1e-3 * np.array([s * np.array(o) for o in permutations((1, 2, 3)) for s in product((-1, 1), repeat=3)])
    rule = cvxssl.LinearModel(np.eye(3), surrogate=surrogate) if surrogate in SEVERAL_SCORES else None
    for p in grid(3, 6):
        risks = np.array(p) @ costs
        near = (points[risks < risks.min() + 1e-9][:, None] + nudges).reshape(-1, 3)
        expected = set(rule.predict(near) if rule else (near[:, :1] > near[:, 1:]).sum(1))
        if surrogate == "one_vs_one":  # a cycle of wins is a tie of all three
            wins = np.sign(near)
            expected |= {0, 1, 2} if ((wins[:, 0] == wins[:, 2]) & (wins[:, 0] != wins[:, 1])).any() else set()
        assert set(analyze(argument(surrogate, 3), p, loss=loss).predictions) == expected, p


def test_one_vs_one_counts_ties_of_duels_and_of_wins():
    assert analyze("one_vs_one", (0.3, 0.3, 0.3, 0.1), loss="hinge").predictions == (0, 1, 2)
    assert analyze("one_vs_one", (0.5, 0.5, 0, 0), loss="logistic").predictions == (0, 1)
    assert analyze("one_vs_one", (0.7, 0.2, 0.1), loss=PERCEPTRON).predictions == (0, 1, 2)
    # This loss ties a duel up to odds of 2. Class 2 can beat 1 and 3, and no other class need win more than twice.
    assert analyze("one_vs_one", (0.44, 0.25, 0.18, 0.13), loss=BENT_HINGE).predictions == (0, 1, 2, 3)
    assert analyze("one_vs_one", (0.55, 0.2, 0.15, 0.1), loss=BENT_HINGE).predictions == (0,)


@pytest.mark.parametrize(("surrogate", "loss"), EACH)
def test_a_certain_class_is_predicted(surrogate, loss):
    for k, p in enumerate(np.eye(3)):
        assert analyze(argument(surrogate, 3), p, loss=loss and "logistic").predictions == (k,)


def test_where_no_minimiser_exists_the_limit_decides():
    answer = analyze("multinomial", (0.5, 0, 0.5), target="absolute")
    assert (answer.predictions, answer.is_attained, answer.minimizers, answer.ranges) == ((0, 2), False, {}, None)
    assert "No minimiser exists" in repr(answer)
    assert analyze("all_threshold", (0, 0.7, 0.3), loss="hinge").ranges == ((0, 0), (-np.inf, -1), (1, 1))
    assert analyze("weston_watkins", (1e-30, 0.3, 0.7), loss="exponential").is_attained


def test_a_users_loss_under_a_max():
    assert analyze("crammer_singer", (0.6, 0.3, 0.1), loss=MODIFIED_HUBER).predictions == (0,)
    lopsided = PiecewiseLoss([1], [(1, -2, 1), (2, -4, 2)])
    assert regret("weston_watkins", P, loss=lopsided) == 0
    with pytest.raises(cvxssl.InputError, match="irrational"):
        regret("crammer_singer", P, loss=lopsided)


PREFERENCES = {(1, 2): 2, (2, 3): 4, (3, 2): 3, (1, 3): 9, (3, 1): 6}


@pytest.mark.parametrize("loss", PHI)
def test_a_pairwise_surrogate_orders_the_items_wrongly(loss):
    answer = analyze_ranking(PREFERENCES, loss=loss)
    assert answer.bayes == ((1, 2, 3),)
    assert (answer.target_risks[1, 2, 3], answer.target_risks[1, 3, 2], answer.regret) == (9, 10, 1)
    assert answer.predictions == (((1, 2, 3), (1, 3, 2)) if loss in ("hinge", "absolute") else ((1, 3, 2),))

    def risk(f):
        return sum(weight * PHI[loss](float(f[a - 1] - f[b - 1])) for (a, b), weight in PREFERENCES.items())

    assert risk(answer.minimizers[1, 3, 2]) <= minimize(risk, [0.5, 0, 0.1], method="Nelder-Mead").fun + 1e-12


def test_rankings_that_the_preferences_leave_open():
    chain = analyze_ranking({pair: 1 for pair in combinations("abcd", 2)}, loss="logistic")
    assert (chain.predictions, chain.regret, chain.is_attained) == ((tuple("abcd"),), 0, False)
    apart = analyze_ranking([[0, 1, 0], [0, 0, 0], [0, 0, 0]], loss="hinge")
    assert set(apart.predictions) == set(apart.bayes) == {(0, 1, 2), (0, 2, 1), (2, 0, 1)}
    cycle = analyze_ranking({(0, 1): 0.1, (1, 2): 0.1, (2, 0): 0.1}, loss="exponential")
    assert (len(cycle.predictions), cycle.regret) == (6, Fraction(1, 10))


def fewest_errors_on_a_line(x, y, n, monotone):
    """A linear model gives each class one interval of the line; thresholds also keep the classes in order."""
    y, orders = y[np.argsort(x)], [range(n), range(n)[::-1]] if monotone else list(permutations(range(n)))
    cuts = [cut for cut in product(range(len(y) + 1), repeat=n - 1) if list(cut) == sorted(cut)]
    return min((np.repeat(order, np.diff([0, *cut, len(y)])) != y).sum() for order in orders for cut in cuts)


@pytest.mark.parametrize(("surrogate", "n"), [("binary", 2), ("weston_watkins", 3), ("all_threshold", 3)])
def test_the_program_finds_the_fewest_errors(surrogate, n):
    x, y = 1000 + 50.0 * np.arange(12), np.random.default_rng(1).integers(n, size=12)
    answer = compare_linear(x[:, None], y, surrogate=surrogate, loss="hinge")
    assert answer.best_errors == answer.lower_bound == fewest_errors_on_a_line(x, y, n, surrogate == "all_threshold")
    assert (answer.best_model.predict(x[:, None]) != y).sum() == answer.best_errors
    assert (answer.surrogate_model.predict(x[:, None]) != y).sum() == answer.surrogate_errors


def test_a_calibrated_loss_need_not_find_the_best_linear_model():
    X, y = np.array([[-3.0], [-2], [-1], [1], [2], [3], [40]]), ["no"] * 3 + ["yes"] * 3 + ["no"]
    answer = compare_linear(X, y, loss="logistic", weight_bound=50)
    assert answer.surrogate_errors == (LogisticRegression(C=1e12).fit(X, y).predict(X) != y).sum() > 1
    assert (answer.best_errors, answer.weight_bound) == (1, 50)
    assert "at most 50" in repr(answer)
    rounded = compare_linear([[0], [1], [2], [30]], [1, 2, 3, 1], surrogate="least_absolute_error")
    assert (rounded.surrogate_errors, rounded.best_errors) == (2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regret("one_vs_rest", (0.5, 0.4)), "sum to 1"),
        (lambda: regret("one_vs_rest", (1.5, -0.5)), "negative"),
        (lambda: regret("one_vs_rest", (np.nan, 1)), "NaN"),
        (lambda: regret("one_vs_rest", 0.3), "each of two or more"),
        (lambda: regret("one_vs_rest", np.full(20, 0.05)), "at most 12"),
        (lambda: regret("binary", P), "3 classes"),
        (lambda: regret("multinomial", P, loss="hinge"), "own loss"),
        (lambda: regret("multinomial", (1e-200, 1)), "1e-100"),
        (lambda: regret("one_vs_rest", P, target="squared"), "Unknown target"),
        (lambda: regret("one_vs_rest", P, target=np.eye(2)), "3 classes"),
        (lambda: regret("binary", (0.3, 0.7), loss=lambda a: a**2), "PiecewiseLoss"),
        (lambda: find_counterexample("one_vs_rest", 2.5), "whole number"),
        (lambda: analyze_ranking({(1, 2): -1}), "zero or more"),
        (lambda: analyze_ranking({"ab": 1}), "pair"),
        (lambda: analyze_ranking(1 - np.eye(8)), "2 to 7"),
        (lambda: compare_linear(np.eye(501, 2), np.arange(501) % 2), "at most 500"),
        (lambda: compare_linear(np.eye(3), range(3), surrogate="one_vs_one"), "one_vs_one"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(cvxssl.InputError, match=message):
        call()


def test_the_bound_is_not_claimed_for_models_inside_the_margin():
    X, y = np.array([[-1000], [0], [1], [3000]]), [0, 0, 1, 1]
    answer = compare_linear(X, y)
    assert (cvxssl.LinearModel([1e-3], -5e-4, classes=[0, 1]).predict(X) == y).all() and answer.lower_bound == 1
    assert "right by that margin" in repr(answer) and "may make fewer errors" in repr(answer)
