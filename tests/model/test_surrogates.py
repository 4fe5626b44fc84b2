"""The pessimistic game under every surrogate, against brute force over all labelings."""

import warnings
from math import fsum

import numpy as np
import pytest
from formulas import EACH, EVERY, Case

import cvxssl


def assert_solved(case, problem, path, allowed=slice(None)):
    solution = problem.solve()
    worst = case.differences(solution.model, solution.baseline)[allowed].max()
    assert solution.lower - 1e-10 <= worst <= solution.upper + 1e-10
    assert solution.upper <= 0
    assert worst < 0 if solution.improved else worst == 0
    assert solution.gap <= (1e-4 if case.loss == "exponential" else 1e-6) * (1 + abs(solution.upper))
    solution.certificate.save(path)
    check = cvxssl.verify(path)
    assert check.valid, check.reason
    assert check.fingerprint == problem.fingerprint
    return solution


@pytest.mark.parametrize(("surrogate", "loss"), EVERY)
def test_fit_audit_and_oracle_agree_with_brute_force(surrogate, loss, tmp_path):
    case = Case(surrogate, loss)
    problem = case.problem()
    solution = assert_solved(case, problem, tmp_path / "fit.json")
    assert problem.risk(solution.baseline) == pytest.approx(case.risk(solution.baseline), rel=1e-12)
    for seed, size in enumerate((1e-3, 0.3)):
        assert case.risk(case.moved(solution.baseline, seed, size)) >= case.risk(solution.baseline) - 1e-10
        model = case.moved(solution.model, seed, size)
        differences, audit = case.differences(model, solution.baseline), problem.audit(model)
        assert audit.worst_case == pytest.approx(differences.max(), rel=1e-12, abs=1e-9)
        assert differences[(case.labelings == audit.labels).all(1)] == pytest.approx(
            differences.max(), rel=1e-12, abs=1e-9
        )
        assert audit.is_safe == (differences.max() <= 0)
        assert differences.max() >= solution.lower
    answer = problem.membership()
    if answer.is_member is None:  # a smooth loss under a max has neither a rational w_sup nor a smooth R
        assert surrogate == "crammer_singer" and loss in ("logistic", "exponential")
        assert answer.gain_bound < 1e-9
    else:
        assert answer.is_member == (not solution.improved)
    answer.certificate.save(tmp_path / "oracle.json")
    assert cvxssl.verify(tmp_path / "oracle.json").valid


@pytest.mark.parametrize(("surrogate", "loss"), EACH)
@pytest.mark.parametrize("penalty", [{"l1": 0.3, "l2": 0.1}, {"l2": 0.0}], ids=["elastic net", "no penalty"])
def test_four_classes_and_other_penalties(surrogate, loss, penalty, tmp_path):
    case = Case(surrogate, loss, seed=1, n=4, n_unlabeled=4, **penalty)
    case.X, case.y = np.vstack([case.X, case.X[:8] / 2]), np.append(case.y, 3 - case.y[:8])  # not separable
    assert_solved(case, case.problem(), tmp_path / "fit.json")


@pytest.mark.parametrize(("surrogate", "loss"), EACH)
def test_known_class_counts(surrogate, loss, tmp_path):
    case = Case(surrogate, loss, seed=2, n_unlabeled=6)
    counts = np.bincount(case.hidden, minlength=3)
    problem = case.problem(knowledge=[cvxssl.ClassCount(k, int(c), int(c)) for k, c in enumerate(counts)])
    allowed = (np.sort(case.labelings) == np.sort(case.hidden)).all(1)
    solution = assert_solved(case, problem, tmp_path / "fit.json", allowed)
    model = case.moved(solution.model, 0)
    worst = case.differences(model, solution.baseline)[allowed].max()
    assert problem.audit(model).worst_case == pytest.approx(worst, abs=1e-7)


RATIONAL = [
    *((surrogate, loss) for surrogate, loss in EVERY if loss in ("hinge", "absolute")),
    ("one_vs_rest", "quadratic"),
    ("all_threshold", "quadratic"),
    ("least_absolute_error", None),
]


@pytest.mark.parametrize(("surrogate", "loss"), RATIONAL)
def test_the_exact_value_lies_within_a_rounding_of_the_bounds(surrogate, loss, tmp_path):
    case = Case(surrogate, loss, seed=3)
    solution = case.problem().solve(exact=True)
    exact = solution.exact
    assert solution.lower - 1e-12 <= exact.value <= solution.upper + 1e-12
    assert (exact.responsibilities.sum(1) == 1).all()
    assert case.differences(exact, exact.baseline).astype(float).max() == pytest.approx(float(exact.value), abs=1e-10)
    solution.certificate.save(tmp_path / "exact.json")
    assert cvxssl.verify(tmp_path / "exact.json").valid


def test_an_optimum_that_need_not_be_rational_is_not_called_exact():
    with pytest.warns(cvxssl.CvxsslWarning):
        assert Case("multinomial", None).problem().solve(exact=True).exact is None


@pytest.mark.parametrize(("surrogate", "loss"), EACH)
def test_the_exported_programs_have_the_same_optima(surrogate, loss):
    case = Case(surrogate, loss)
    problem = case.problem()
    solution = problem.solve()
    programs = {which: problem.to_cvxpy(which) for which in ("supervised", "pessimistic")}
    for which, ours in (("supervised", solution.baseline), ("pessimistic", solution.model)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            programs[which].solve(solver="CLARABEL")
        assert programs[which].var_dict["coef"].value == pytest.approx(ours.coef, abs=5e-3)
        assert ("thresholds" in programs[which].var_dict) == (ours.thresholds is not None)
    assert programs["supervised"].value == pytest.approx(case.risk(solution.baseline), rel=1e-6)
    assert programs["pessimistic"].value == pytest.approx(solution.upper, abs=1e-4)


@pytest.mark.parametrize(("surrogate", "loss"), EACH)
def test_a_model_file_keeps_the_floats_and_the_rule_of_prediction(surrogate, loss, tmp_path):
    case = Case(surrogate, loss)
    model = case.problem().supervised()
    model.save(tmp_path / "model.json")
    loaded = cvxssl.load_model(tmp_path / "model.json")
    X = 3 * np.random.default_rng(0).standard_normal((200, 2))
    f = X @ model.coef.T + model.intercept
    if surrogate == "one_vs_one":
        first = (f > 0).astype(int)
        expected = np.argmax([first[:, 0] + first[:, 1], 1 - first[:, 0] + first[:, 2], 2 - first[:, 1:].sum(1)], 0)
    elif surrogate == "least_absolute_error":
        expected = np.round(f).clip(1, 3) - 1
    else:
        expected = f.argmax(1) if model.thresholds is None else np.searchsorted(model.thresholds, f)
    assert np.array_equal(loaded.decision_function(X), f)
    assert np.array_equal(loaded.predict(X), expected)


def test_lee_lin_wahba_scores_sum_to_exactly_zero():
    solution = Case("lee_lin_wahba", "quadratic").problem().solve()
    assert solution.improved
    for model in (solution.model, solution.baseline):
        assert [fsum(column) for column in (*model.coef.T, model.intercept)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("surrogate", "loss"), [("weston_watkins", "quadratic"), ("crammer_singer", "hinge"), ("multinomial", None)]
)
def test_intercepts_that_only_their_differences_decide_have_the_least_norm(surrogate, loss):
    intercept = Case(surrogate, loss).problem().supervised().intercept
    assert np.abs(intercept).max() > 0.01
    assert intercept.sum() == pytest.approx(0, abs=1e-9)


def test_free_hinge_intercepts_have_the_least_norm():
    # With no feature, the scores of one-vs-one are free in [−1, 1] where two classes are equally frequent.
    problem = cvxssl.Problem(np.zeros((4, 1)), [0, 1, 2, 2], surrogate="one_vs_one", loss="hinge")
    assert problem.supervised().intercept.tolist() == [0, -1, -1]
