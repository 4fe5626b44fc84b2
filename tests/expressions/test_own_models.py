"""A Problem with the user's own loss, penalty or constraints."""

import pickle

import cvxpy as cp
import formulas
import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from support import LOSSES, RISING, assert_safe, assert_tight, assert_verifies, generated, near, on_a_grid, words

import cvxssl
from cvxssl import L2, ExpressionLoss

CASE = generated(5, n_unlabeled=6, n_features=3)


def quartic(a):
    return cp.power(1 - a, 4)


def groups(coef):
    return cp.norm(coef[:2]) + cp.norm(coef[2:])


def signs(coef, intercept):
    return [coef >= 0]


def restated(name):
    return ExpressionLoss(cvxssl.get_loss(name).expression)


OWN = {"loss": ExpressionLoss(quartic), "penalty": L2(1) + groups, "constraints": signs}


class ByHand:
    """The model OWN, in CVXPY alone."""

    def __init__(self, case):
        self.coef, self.intercept = cp.Variable(3, nonneg=True), cp.Variable()
        labeled, unlabeled = (X @ self.coef + case.fit_intercept * self.intercept for X in (case.X, case.unlabeled))
        losses = cp.multiply(case.sample_weight, quartic(cp.multiply(case.y, labeled)))
        self.risk = cp.sum(losses) + cp.sum_squares(self.coef) + groups(self.coef)
        self.costs = [cp.multiply(case.unlabeled_weight, quartic(sign * unlabeled)) for sign in (-1, 1)]

    def loss(self, q):
        return self.risk + (1 - q) @ self.costs[0] + q @ self.costs[1]

    def at(self, model, expression):
        self.coef.value, self.intercept.value = model.coef, model.intercept
        return expression.value

    def worst_case(self, baseline, labelings):
        return cp.max(cp.hstack([self.loss(q) - self.at(baseline, self.loss(q)) for q in labelings]))


def least(expression, constraints=()):
    return cp.Problem(cp.Minimize(expression), constraints).solve("CLARABEL")


SMALL = generated(0, n_unlabeled=4, n_features=3)
VARIANTS = {
    "plain": (SMALL, {}),
    "weights": (SMALL.but(sample_weight=np.arange(8) / 4, unlabeled_weight=np.array([0, 0.5, 1, 2])), {}),
    "no intercept": (SMALL.but(fit_intercept=False), {}),
    "knowledge": (SMALL, {"knowledge": SMALL.true_count}),
    "baseline": (SMALL, {"baseline": cvxssl.LinearModel([0.5, 0, 0.1], 0.2)}),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_the_value_is_that_of_a_program_over_all_labelings(name, tmp_path):
    case, settings = VARIANTS[name]
    problem, hand = case.problem(**OWN, **settings), ByHand(case)
    solution = problem.solve()
    labelings = case.labelings(lambda q: "knowledge" not in settings or q.sum() == (case.hidden > 0).sum())
    worst = hand.worst_case(solution.baseline, labelings)
    assert solution.improved and solution.model.coef.min() >= 0 and solution.gap < 1e-5 * (1 - solution.upper)
    assert solution.lower <= hand.at(solution.model, worst) <= solution.upper + 1e-12
    assert least(worst) == pytest.approx(solution.upper, rel=1e-5)
    assert problem.risk(problem.supervised()) == pytest.approx(least(hand.risk), rel=1e-6)
    assert_verifies(problem, solution, tmp_path)
    assert cvxssl.verify(tmp_path / "certificate.json", problem, solution.model)
    assert cvxssl.verify(tmp_path / "certificate.json", model=solution.model)
    assert not cvxssl.verify(tmp_path / "certificate.json", model=solution.baseline)


@pytest.fixture(scope="module")
def solved():
    problem = CASE.problem(**OWN)
    solution = problem.solve()
    assert solution.improved
    return problem, solution


def test_the_risk_and_the_minimizer_carry_the_whole_model(solved):
    (problem, solution), hand, q = solved, ByHand(CASE), np.linspace(0, 1, 6)
    assert problem.risk(solution.model) == pytest.approx(hand.at(solution.model, hand.risk))
    assert problem.risk(solution.model, q) == pytest.approx(hand.at(solution.model, hand.loss(q)))
    assert problem.risk(problem.minimizer(q), q) == pytest.approx(least(hand.loss(q)), rel=1e-6)
    assert problem.difference(solution.model, solution.responsibilities) == pytest.approx(solution.upper, rel=1e-5)
    assert "with constraints" in words(solution) and "expression" in repr(problem)


def test_the_audit_judges_the_same_game(solved):
    (problem, solution), hand, other = solved, ByHand(CASE), cvxssl.LinearModel([1, 1, 0], 0)
    audit = problem.audit(solution.model, solution.responsibilities)
    assert audit.is_safe and max(audit.suboptimality, audit.adversary_suboptimality) < 1e-5 * (1 - solution.upper)
    audit = problem.audit(other, np.full(6, 0.5))
    loss = hand.loss((audit.labels > 0) * 1.0)
    assert audit.is_safe is False and audit.adversary_suboptimality > 1e-2
    assert audit.worst_case == pytest.approx(hand.at(other, loss) - hand.at(solution.baseline, loss))


def test_the_programs_carry_the_whole_model(solved):
    (problem, solution), coef, intercept = solved, cp.Variable(3), cp.Variable()
    program = problem.to_cvxpy()
    assert program.solve("CLARABEL") == pytest.approx(solution.upper, rel=1e-5)
    assert program.var_dict["coef"].value == pytest.approx(solution.model.coef, abs=1e-3)
    assert problem.to_cvxpy("supervised").solve("CLARABEL") == pytest.approx(problem.risk(solution.baseline))
    assert least(*problem.worst_case_expression(coef, intercept)) == pytest.approx(solution.upper, rel=1e-5)


def test_replace_and_pickle_keep_the_whole_model(solved):
    problem, solution = solved
    for same in (
        problem.replace(fit_intercept=True),
        problem.replace(knowledge=()),
        pickle.loads(pickle.dumps(problem)),
    ):
        assert same.fingerprint == problem.fingerprint and same.solve().upper == solution.upper
    assert problem.replace(constraints=None).fingerprint != problem.fingerprint
    assert problem.replace(constraints=None, loss=None, penalty=L2(1)).fingerprint == CASE.problem().fingerprint


def test_sparse_rows_state_the_same_problem(solved):
    problem = CASE.columns(scipy.sparse.csr_array).problem(**OWN)
    assert problem.fingerprint == solved[0].fingerprint
    assert problem.solve().upper == pytest.approx(solved[1].upper, rel=1e-6)


def test_with_no_unlabeled_row_there_is_no_gain(tmp_path):
    problem = cvxssl.Problem(CASE.X, CASE.y, **OWN)
    solution, answer = problem.solve(), problem.membership()
    assert solution.status == "no_gain_exists" and solution.responsibilities.shape == (0, 2) and answer.is_member
    assert problem.audit(cvxssl.LinearModel([1, 1, 0], 0)).is_safe is False
    assert not problem.solve(prove=False).improved and not problem.solve(solver="SCS").improved
    for each in (solution, answer):
        assert_verifies(problem, each, tmp_path)


def test_the_gain_curve_is_that_of_the_whole_model(solved):
    problem = CASE.problem(loss=restated("quadratic"))
    ours, theirs = (cvxssl.gain_curve(each, 1, 0.5, [0.0, 0.5]) for each in (problem, CASE.problem()))
    assert ours.gains == pytest.approx(theirs.gains, rel=1e-5)


def test_the_boundaries_are_those_of_the_whole_model():
    ax = cvxssl.plots.boundaries(generated(0).problem(constraints=lambda coef, b: [coef[1] == 0]))
    lines = [path.vertices for each in ax.collections[-2:] for path in each.get_paths()]
    assert len(lines) == 2 and all(np.ptp(line[:, 0]) < 1e-9 for line in lines)


def test_a_problem_fixes_its_parameters_and_says_so():
    alpha = cp.Parameter(nonneg=True, value=1.0, name="alpha")
    with pytest.warns(cvxssl.CvxsslWarning, match="fixed the present values of the parameters alpha"):
        problem = CASE.problem(penalty=lambda coef: alpha * cp.sum_squares(coef))
    alpha.value = 100.0
    assert near(problem.supervised(), CASE.problem().supervised())


def test_an_atom_with_no_rule_needs_prove_false():
    problem = CASE.problem(penalty=lambda coef: cp.normNuc(cp.diag(coef)))
    with pytest.raises(cvxssl.InputError, match=r"normNuc.*prove=False"):
        problem.solve()
    assert problem.solve(prove=False).upper == pytest.approx(CASE.but(l1=1.0, l2=0.0).problem().solve().upper, rel=1e-4)


@pytest.mark.parametrize(
    ("surrogate", "loss"),
    [*((name, "huber") for name in formulas.WITH_LOSS), *((name, None) for name in formulas.OWN_LOSS)],
)
def test_every_surrogate_takes_expressions(surrogate, loss, tmp_path):
    case = formulas.Case(surrogate, loss, n_unlabeled=4)
    built_in = case.problem(knowledge=[cvxssl.ClassCount(k, n, n) for k, n in enumerate(np.bincount(case.hidden))])
    problem = built_in.replace(loss=loss and restated(loss), penalty=lambda coef: cp.sum_squares(coef) / 2)
    solution, own = problem.solve(), built_in.solve()
    assert solution.upper == pytest.approx(own.upper, abs=1e-4) and solution.gap < 1e-5 * case.risk(own.baseline)
    admitted = (np.sort(case.labelings) == np.sort(case.hidden)).all(1)
    assert case.differences(solution.model, solution.baseline)[admitted].max() <= solution.upper + 1e-12
    assert_verifies(problem, solution, tmp_path)
    assert cvxssl.verify(tmp_path / "certificate.json", problem, solution.model)
    assert cvxssl.verify(tmp_path / "certificate.json", model=solution.model)


@pytest.mark.parametrize("surrogate", ["weston_watkins", "lee_lin_wahba", "all_threshold"])
def test_constraints_get_the_intercepts_or_the_thresholds(surrogate, tmp_path):
    problem = formulas.Case(surrogate, "quadratic").problem(constraints=lambda coef, second: [cp.abs(second) <= 0.05])
    solution = problem.solve()
    for model in (solution.model, solution.baseline):
        assert 0.049 < np.abs(model.intercept if model.thresholds is None else model.thresholds).max() <= 0.05
    assert solution.gap < 1e-4
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_built_in_loss_as_an_expression_overlaps_its_own_path(loss, tmp_path):
    case, count = CASE.but(loss=loss), CASE.true_count
    own = case.problem(count).solve()
    problem = case.problem(count, loss=restated(loss), baseline=own.baseline)
    solution = problem.solve()
    assert own.lower <= solution.upper and solution.lower <= own.upper
    assert near(problem.supervised(), own.baseline, 1e-6)
    assert_safe(case, solution, case.labelings(lambda q: q.sum() == (case.hidden > 0).sum()))
    assert_tight(case, solution, 1e-5)
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("loss", ["quadratic", "absolute"])
@pytest.mark.parametrize("l2", [0.0, 1.0])
def test_badly_scaled_columns(loss, l2, tmp_path):
    case = CASE.but(loss=loss, l2=l2).columns(lambda X: X * [1e5, 1, 1e-5] + [0, 100, 0])
    problem = case.problem(loss=restated(loss))
    solution = problem.solve()
    assert solution.upper == pytest.approx(case.problem().solve().upper, rel=1e-4)
    assert_safe(case, solution)
    assert_tight(case, solution, 1e-5)
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("loss", RISING)
def test_members_are_never_improved_and_clear_gains_are_found(loss, tmp_path):
    seen = set()
    # With an odd number of labeled rows, the absolute loss has one best intercept.
    for case in [generated(0, 7, spread=0.3), generated(1, 7), on_a_grid(0), on_a_grid(1)]:
        own, problem = case.problem(loss=loss), case.problem(loss=restated(loss))
        truth, solution, answer = own.membership().is_member, problem.solve(), problem.membership()
        seen.add(truth)
        assert answer.is_member in (truth, None)
        assert not (truth and solution.improved) and (truth or solution.status != "no_gain_exists")
        if own.solve().upper < -1e-2:
            assert solution.improved and answer.is_member is False
        for each in (solution, answer):
            assert_verifies(problem, each, tmp_path)
    assert seen == {True, False}


@pytest.mark.parametrize("l2", [1e-3, 1e-5])
def test_a_solvers_error_under_a_faint_penalty_buys_no_gain(l2):
    case = on_a_grid(29, loss="absolute", l2=l2)
    assert case.problem().membership().is_member
    assert not case.problem(loss=restated("absolute")).solve().improved


@pytest.mark.parametrize("solver", [None, "SCS"])
def test_a_decreasing_loss_has_no_gain_whatever_the_penalty_and_the_constraints(solver, tmp_path):
    problem = CASE.problem(**OWN | {"loss": ExpressionLoss(lambda a: cp.power(cp.pos(1 - a), 3))})
    solution, answer = problem.solve(solver=solver), problem.membership(solver=solver)
    assert solution.status == "no_gain_exists" and answer.is_member and solution.lower > -1e-5
    assert near(problem.minimizer(answer.responsibilities), solution.baseline, 1e-5)
    for each in (solution, answer):
        assert_verifies(problem, each, tmp_path)


@pytest.mark.parametrize("loss", LOSSES)
def test_an_expression_gives_table_1(loss):
    built_in, scores = cvxssl.get_loss(loss), np.array([-30, -3, -2, -1, -0.5, 0, 0.25, 1, 1.5, 2, 30])
    ours = restated(loss)
    assert ours.is_decreasing == built_in.is_decreasing
    assert ours.value(scores) == pytest.approx(built_in.value(scores))
    np.testing.assert_allclose(ours.responsibility(scores), built_in.responsibility(scores), rtol=1e-9, atol=1e-12)
    assert ours.responsibility(0.25) == pytest.approx(built_in.responsibility(0.25))


@pytest.mark.parametrize(
    ("function", "is_decreasing"),
    [
        (lambda a: cp.power(cp.pos(1 - a), 3), True),
        (lambda a: cp.maximum(1 - 2 * a, 1 - a, 0), True),
        (lambda a: cp.huber(cp.neg(a - 1)) / 3, True),
        (quartic, False),
        (cp.exp, False),
        (lambda a: cp.pos(1 - a) + 1e-9 * a, False),
        (lambda a: cp.power(cp.abs(1 - a), 3), False),
    ],
)
def test_a_loss_is_decreasing_where_the_rules_prove_it(function, is_decreasing):
    assert ExpressionLoss(function).is_decreasing is is_decreasing


def test_an_own_loss_has_the_responsibility_of_the_formula():
    low, _ = ExpressionLoss(lambda a: cp.power(cp.abs(1 - a), 3)).responsibility([0.5, 2])
    assert low == pytest.approx([2.25 / 2.5, 9 / 8])


def test_the_estimators_take_the_whole_model(solved):
    X, y = np.vstack([CASE.X, CASE.unlabeled]), np.append(CASE.y > 0, np.full(6, -1))
    estimator = cvxssl.PessimisticClassifier(**OWN | {"penalty": groups}, alpha=1.0)
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(X, y)))
    assert fitted.coef_.ravel() == pytest.approx(solved[1].model.coef, abs=1e-9)
    grid = {"penalty": [groups, None]}
    search = GridSearchCV(estimator, grid, cv=cvxssl.LabeledKFold(2), error_score="raise").fit(X, y)
    assert search.best_estimator_.coef_.min() >= 0


def test_the_ordinal_estimator_takes_constraints():
    case = formulas.Case("all_threshold", None)
    X, y = np.vstack([case.X, case.X_unlabeled]), np.append(case.y, np.full(5, -1))
    fitted = cvxssl.PessimisticOrdinalClassifier(constraints=lambda coef, cuts: [cp.diff(cuts) >= 5], unlabeled=-1).fit(
        X, y
    )
    assert np.diff(fitted.thresholds_) == pytest.approx(5)
