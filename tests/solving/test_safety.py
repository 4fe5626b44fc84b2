"""No unsafe model leaves the package, and the gate gives away no real gain."""

import cvxpy as cp
import numpy as np
import pytest
from support import (
    LOSSES,
    PLQ,
    RISING,
    SOLVERS,
    TWO_CLASS_SETS,
    Weights,
    assert_safe,
    assert_tight,
    assert_verifies,
    generated,
    near,
    same_weights,
    sample,
    solvers_for,
    words,
)

import cvxssl

pytestmark = pytest.mark.filterwarnings("ignore:The columns", "ignore:Solution may be inaccurate")

PLAIN = {
    "quadratic": lambda a: cp.square(1 - a),
    "absolute": lambda a: cp.abs(1 - a),
    "huber": lambda a: cp.huber(1 - a),
    "hinge": lambda a: cp.pos(1 - a),
    "squared_hinge": lambda a: cp.square(cp.pos(1 - a)),
}


def plain_weights(case, baseline):
    phi, coef, intercept = PLAIN[case.loss], cp.Variable(case.X.shape[1]), cp.Variable()
    scores, (as_negative, as_positive) = case.unlabeled @ coef + intercept, case.costs(baseline).astype(float)
    worst = cp.maximum(phi(-scores) - as_negative, phi(scores) - as_positive)
    risk = cp.sum(phi(cp.multiply(case.y, case.X @ coef + intercept))) + case.l2 * cp.sum_squares(coef)
    cp.Problem(cp.Minimize(risk + cp.sum(worst))).solve(solver="CLARABEL")
    return Weights(coef.value, float(intercept.value))


@pytest.mark.parametrize("loss", PLQ)
@pytest.mark.parametrize("name", TWO_CLASS_SETS)
def test_on_real_data_every_solver_is_safe_and_the_default_gives_nothing_away(shared, name, loss):
    case = sample(shared, name, n_labeled=10, n_unlabeled=40, loss=loss)
    problem = case.problem()
    solution = problem.solve()
    assert_safe(case, solution)
    assert_tight(case, solution)
    theirs = case.worst_case(plain_weights(case, solution.baseline), solution.baseline)
    assert solution.lower <= theirs
    assert solution.upper <= theirs + 1e-6 * (1 + abs(solution.upper))
    for solver in solvers_for(loss):
        other = problem.solve(solver=solver)
        assert_safe(case, other)
        assert other.lower <= solution.upper and solution.lower <= other.upper


HARDSHIPS = {
    "fewer labels than features": lambda c: c.but(X=c.X[:3], y=np.array([1, -1, 1])),
    "duplicate rows": lambda c: c.but(
        X=np.vstack([c.X, c.X[:4]]),
        y=np.r_[c.y, c.y[:2], -c.y[2:4]],
        unlabeled=np.vstack([c.unlabeled[:9]] * 2 + [c.X]),
    ),
    "constant columns": lambda c: c.columns(lambda X: np.c_[X, np.full(len(X), 0.1), np.zeros(len(X)), X[:, 0]]),
    "scaled columns": lambda c: c.columns(lambda X: X * np.resize([1e10, 1, 1e-10], X.shape[1])),
}


@pytest.mark.parametrize("hardship", HARDSHIPS)
@pytest.mark.parametrize("name", TWO_CLASS_SETS)
def test_hard_data_is_safe(shared, name, hardship):
    """Losses, solvers and penalties rotate, so that each pair of choices meets somewhere."""
    turn = TWO_CLASS_SETS.index(name) + list(HARDSHIPS).index(hardship)
    for place, loss in enumerate(PLQ):
        case = sample(shared, name, 1, 12, 20, standardise=turn % 3 > 0, loss=loss, l2=float((turn + place) % 2))
        case, solvers = HARDSHIPS[hardship](case.columns(lambda X: X[:, :8])), [None, *solvers_for(loss)]
        assert_safe(case, case.problem().solve(solver=solvers[(turn // 2 + place) % len(solvers)]))


@pytest.mark.parametrize("method", ["auto", "direct"])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_solver_and_method_reaches_the_same_value(loss, method):
    case = generated(6, loss=loss, l2=0.5, l1=0.25)
    problem = case.problem() if loss in RISING else case.problem(cvxssl.ClassCount(1, 11, 11))
    labelings = None if loss in RISING else 1 - np.eye(12)
    default = problem.solve()
    assert default.improved
    for solver in SOLVERS:
        try:
            solution = problem.solve(solver=solver, method=method)
        except cvxssl.InputError as error:
            assert solver == "HIGHS" and "CLARABEL" in str(error)
            assert loss not in ("quadratic", "absolute", "hinge")
            continue
        assert_safe(case, solution, labelings)
        assert_tight(case, solution, 1e-6)
        assert solution.upper == pytest.approx(default.upper, rel=1e-6)


@pytest.mark.parametrize("solver", [None, *SOLVERS])
@pytest.mark.parametrize("loss", ["quadratic", "absolute"])
def test_a_column_in_absurd_units_changes_nothing_without_a_penalty(loss, solver):
    case = generated(5, n_labeled=12, n_features=3, loss=loss, l2=0)
    expected = case.problem().solve()
    solution = case.columns(lambda X: X * [1e-10, 1e10, 1]).problem().solve(solver=solver)
    assert expected.improved
    assert [solution.lower, solution.upper] == pytest.approx([expected.upper] * 2, rel=1e-7)
    assert solution.baseline.coef * [1e-10, 1e10, 1] == pytest.approx(expected.baseline.coef, rel=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "SCS", "solver_params": {"max_iters": 2}},
        {"solver": "CLARABEL", "solver_params": {"max_iter": 1}},
        {"solver": "SCS", "solver_params": {"eps_abs": 10, "eps_rel": 10}, "method": "direct"},
        {"time_limit": 0},
        {"time_limit": 0, "exact": True},
    ],
)
@pytest.mark.parametrize("loss", RISING)
def test_a_hobbled_solver_makes_no_wrong_claim(loss, options, tmp_path):
    case = generated(6, loss=loss)
    problem = case.problem()
    solution, value = problem.solve(**options), problem.solve().upper
    assert_safe(case, solution)
    assert solution.lower <= value < 0
    assert solution.status != "no_gain_exists"
    assert ("Stopped early" in words(solution)) == ("time_limit" in options)
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("solver", [None, *SOLVERS])
def test_a_member_gets_the_baseline_bit_for_bit(solver):
    problem = generated(0, spread=0.3).problem()
    solution = problem.solve(solver=solver, method="direct")
    assert (solution.status, solution.upper, solution.guaranteed_gain) == ("no_gain_exists", 0, 0)
    assert same_weights(solution.model, problem.supervised())


def test_a_member_is_not_improved_where_r_is_flat_to_rounding(shared):
    """On a column of the size 1e10, the penalty is too small for floats to see, yet it decides w_sup."""
    case = sample(shared, "mammography", 101, 12, 20, standardise=False, loss="squared_hinge")
    problem = HARDSHIPS["scaled columns"](case.columns(lambda X: X[:, :8])).problem(cvxssl.ClassCount(1, 10, 10))
    assert problem.membership().is_member is True
    assert not problem.solve().improved


@pytest.mark.parametrize("loss", LOSSES)
def test_with_no_unlabeled_row_the_answer_is_the_supervised_fit(loss, tmp_path):
    problem = generated(0, loss=loss).but(unlabeled=None).problem()
    solution = problem.solve()
    assert same_weights(solution.model, problem.supervised()) and not solution.improved
    assert solution.responsibilities.shape == (0, 2)
    assert "No row is unlabeled" in words(solution)
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_whole_weight_is_that_many_copies_of_the_row(loss):
    case, rng = generated(7, loss=loss), np.random.default_rng(0)
    labeled, unlabeled = np.r_[1, 2, rng.integers(0, 4, 6)], rng.integers(0, 4, 12)
    weighted = case.but(sample_weight=labeled * 1.0, unlabeled_weight=unlabeled * 1.0)
    copies = case.but(
        X=case.X.repeat(labeled, 0), y=case.y.repeat(labeled), unlabeled=case.unlabeled.repeat(unlabeled, 0)
    )
    solution, expected = weighted.problem().solve(), copies.problem().solve()
    assert_safe(weighted, solution)
    assert_tight(weighted, solution)
    assert near(solution.baseline, expected.baseline) and near(solution.model, expected.model)
    assert solution.upper == pytest.approx(expected.upper, rel=1e-8)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("l2", "l1"), [(1, 0), (0, 0.5), (0.25, 0.25), (0, 0)])
def test_audit_bounds_anybodys_weights(loss, l2, l1):
    case, rng = generated(2, n_labeled=30, loss=loss, l2=l2, l1=l1, spread=2), np.random.default_rng(1)
    problem = case.problem()
    solution = problem.solve()
    assert_tight(case, solution)
    baseline = solution.baseline
    noisy = (cvxssl.LinearModel(baseline.coef + size * rng.normal(size=2), baseline.intercept) for size in (1, 1e-6))
    for model in (baseline, solution.model, *noisy):
        audit, worst = problem.audit(model), case.worst_case(model, baseline)
        excess, rounding = case.risk(model) - case.risk(baseline), 1e-7 * (1 + abs(worst))
        assert worst <= audit.worst_case <= worst + 1e-10 * (1 + abs(worst))
        assert audit.is_safe is (worst <= 0)
        assert float(case.difference(model, baseline, audit.labels == 1)) == pytest.approx(float(worst), abs=1e-12)
        assert audit.worst_case - solution.upper <= audit.suboptimality <= audit.worst_case - solution.upper + rounding
        assert excess <= audit.supervised_excess <= excess + rounding


def test_audit_judges_a_q_too():
    case = generated(4)
    problem = case.problem()
    solution, poor = problem.solve(), np.full(12, 0.5)
    assert problem.audit(solution.model, solution.responsibilities).adversary_suboptimality < 1e-7
    shortfall = solution.upper - case.difference(problem.minimizer(poor), solution.baseline, poor)
    assert problem.audit(solution.model, poor).adversary_suboptimality == pytest.approx(float(shortfall), rel=1e-7)


def test_audit_sees_a_loss_of_one_rounding():
    case = generated(0, spread=0.3)
    problem = case.problem()
    baseline = problem.supervised()
    model = cvxssl.LinearModel(np.nextafter(baseline.coef, 9), baseline.intercept)
    assert case.worst_case(model, baseline) > 0
    assert problem.audit(model).is_safe is False
