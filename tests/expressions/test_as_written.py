"""Proofs are about the model as the user wrote it: its constants, its domains and its scale."""

import threading
import warnings
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse

import cvxssl
from cvxssl import L1, L2, ExpressionLoss, Game, InputError, Problem
from cvxssl.api.base import formulation_of

X = np.random.default_rng(0).normal(size=(8, 3))
Y = np.array([0, 1] * 4)
UNLABELED = 3 * np.random.default_rng(1).normal(size=(5, 3))
TENTH = Fraction(0.1)


def parameter(value):
    return cp.Parameter(value=value, nonneg=True)


def offsets(w, large):
    """Spellings of w − large − 3·0.1."""
    return {
        "one sum": w - large - 0.1 - 0.1 - 0.1,
        "several terms": 2 * w - large - 0.1 - w - 0.1 - 0.1,
        "a constant sum": w - (cp.Constant(large) + 0.1 + 0.1 + 0.1),
        "parameters": w - (parameter(large) + 3 * parameter(0.1)),
        "a stack": cp.sum(cp.hstack([w, -cp.sum(cp.Constant([large, 0.1, 0.1, 0.1]))]), keepdims=True),
        "a product": w - np.ones(4) @ cp.Constant([large, 0.1, 0.1, 0.1]),
    }


@pytest.mark.parametrize("spelling", offsets(cp.Variable(1), 1.0))
def test_constants_are_not_added_in_floats(spelling):
    e = offsets(cp.Variable(1, name="w"), 1.7e15)[spelling]
    game = Game(0, [cp.abs(e), 2 * cp.abs(e)], baseline={"w": [1.7e15 + 0.25]})
    audit = game.audit({"w": [1.7e15]})
    loss = 2 * (3 * TENTH - (3 * TENTH - Fraction(1, 4)))
    assert audit.is_safe is not True and audit.worst_case >= loss == Fraction(1, 2)
    assert not cvxssl.verify(audit.certificate, game)
    assert cvxssl.verify(audit.certificate, game).valid


@pytest.mark.parametrize(
    ("factor", "exact"),
    [
        (lambda: parameter(0.1) * parameter(0.3), TENTH * Fraction(0.3)),
        (lambda: parameter(0.1) / 3, TENTH / 3),
        (lambda: cp.inv_pos(parameter(0.1)), 1 / TENTH),
        (lambda: cp.square(parameter(0.1)) + 1, TENTH**2 + 1),
    ],
)
@pytest.mark.parametrize("divides", [False, True])
def test_a_constant_factor_is_exact_in_the_certificate(factor, exact, divides):
    w = cp.Variable(1, name="w")
    if divides and exact.numerator // (exact.numerator & -exact.numerator) >= 2**53:
        with pytest.raises(InputError, match=r"floats round it\. Pass its \.value"):
            Game(0, [cp.abs(w / factor()), cp.abs(w)], baseline={"w": [0.0]}).solve()
        return
    exact = 1 / exact if divides else exact
    e = (w / factor() if divides else factor() * w) - 2.0**60 * float(exact)
    game = Game(0, [e, e], baseline={"w": [2.0**60]})
    graph = formulation_of(game).engine.model.stated
    form = cvxssl.expressions.graph.structure.affine_form(graph.graph, graph.costs[0], 0)
    assert Fraction(int(form.entries[0].p), int(form.entries[0].q)) == exact
    assert cvxssl.verify(game.audit({"w": [0.0]}).certificate, game)


def test_an_irrational_constant_is_enclosed_or_refused():
    w = cp.Variable(1, name="w")
    e = w - cp.log(parameter(3.0))
    solution = Game(cp.sum_squares(w), [cp.square(e), cp.square(e)]).solve()
    assert solution.lower <= -(np.log(3) ** 2) / 2 <= solution.upper < solution.lower + 1e-6
    assert cvxssl.verify(solution.certificate)
    with pytest.raises(InputError, match=r"Pass its \.value"):
        Game(cp.sqrt(parameter(2.0)) * cp.sum_squares(w), [cp.abs(w), cp.abs(w - 1)]).solve()


def test_a_member_with_a_flat_risk_is_not_improved():
    w = cp.Variable(1, name="w")
    solution = Game(cp.sum(cp.power(w - 1, 16)), [1e4 * cp.abs(w - 1), 2e4 * cp.abs(w - 1)]).solve()
    assert not solution.improved and solution.upper == 0


@pytest.mark.parametrize("factor", [1e-9, 1e-14, 1.0, 1e6])
@pytest.mark.parametrize("loss", ["hinge", ExpressionLoss(lambda a: cp.pos(1 - a))], ids=["named", "own"])
def test_a_factor_on_the_risk_leaves_its_minimiser(loss, factor):
    rows = np.array([[0.2], [-0.2], [0.5], [-0.6]])
    problem = Problem(rows, [1, 0, 1, 0], loss=loss, penalty=L1(0.1 * factor), sample_weight=factor)
    assert problem.supervised().coef == pytest.approx([5], rel=1e-6)


@pytest.mark.parametrize("factor", [2.0**-40, 1e-9])
@pytest.mark.parametrize("loss", ["quadratic", lambda a: cp.square(1 - a)], ids=["named", "own"])
def test_a_factor_on_the_whole_loss_scales_the_gain(loss, factor):
    def solved(factor):
        weights = {"sample_weight": factor, "unlabeled_weight": factor}
        return Problem(X, Y, UNLABELED, loss=loss, penalty=L2(factor), **weights).solve()

    plain, scaled = solved(1.0), solved(factor)
    assert plain.improved and scaled.improved
    assert scaled.upper / factor == pytest.approx(plain.upper, rel=1e-5)
    assert scaled.lower / factor == pytest.approx(plain.upper, rel=1e-4)


def test_a_tiny_piecewise_loss_has_its_gain():
    tiny = cvxssl.PiecewiseLoss([], [np.array([1, -2, 1]) * 2.0**-40])
    plain = Problem(X, Y, UNLABELED, penalty=L2(1)).solve()
    scaled = Problem(X, Y, UNLABELED, loss=tiny, penalty=L2(2.0**-40)).solve()
    assert scaled.upper * 2.0**40 == pytest.approx(plain.upper, rel=1e-6)


def test_a_violation_decides_no_verdict():
    w = cp.Variable(1, name="w")
    game = Game(cp.sum(-1e9 * w), [cp.abs(w), cp.abs(w)], [w <= 1])
    audit = game.audit({"w": [1 + 9e-9]})
    assert audit.is_safe is None and audit.suboptimality >= 0
    verdict = cvxssl.verify(audit.certificate, game)
    assert verdict.valid and not verdict


@pytest.mark.parametrize(("model", "is_safe"), [([0.1, 0.9], True), ([0.9, 0.1], False)])
def test_a_clear_verdict_stands_beside_a_violation_by_rounding(model, is_safe):
    w = cp.Variable(2, name="w")
    game = Game(0, [w[:1], 2 * w[:1]], [3 * cp.sum(w) == 3], baseline={"w": [0.5, 0.5]})
    audit = game.audit({"w": model})
    assert audit.is_safe is is_safe and "breaks the constraints" in str(audit)
    assert cvxssl.verify(audit.certificate).is_safe is is_safe


@pytest.mark.parametrize("loss", [lambda a: cp.power(1 - a, 3), lambda a: (1 - a) ** 6, lambda a: -cp.log(a)])
def test_a_loss_with_a_hidden_domain_is_refused(loss):
    with pytest.raises(InputError, match=r"cp\.pos or cp\.abs"):
        ExpressionLoss(loss)


@pytest.mark.parametrize("p", [4 / 3, 1.6, 8 / 3, 3.2, 6, 1.2345])
def test_a_power_has_its_domain_for_the_solver_too(p):
    def problem(**more):
        labels = (X[:, 0] > X[:, 1]).astype(int)
        return Problem(X, labels, 3 * UNLABELED, penalty=lambda c: cp.sum(cp.power(c, p)), **more)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        hidden, stated = problem().solve(), problem(constraints=lambda c, _: [c >= 0]).solve()
    assert hidden.improved and hidden.upper == pytest.approx(stated.upper, rel=1e-5)
    assert problem().to_cvxpy().solve(solver="CLARABEL") == pytest.approx(stated.upper, rel=1e-4)
    assert "The domain of" in str(hidden) and "binds" in str(hidden)


def test_a_domain_that_does_not_bind_is_not_named():
    w = cp.Variable(1, name="w")
    assert "domain" not in str(Game(cp.sum(w - cp.log(w)), [cp.square(w), cp.square(w + 1)]).solve())


def negated(expression, times):
    for _ in range(times):
        expression = 0 - expression
    return expression


@pytest.mark.parametrize(
    ("penalty", "same"),
    [
        (lambda c: cp.sum_squares(X[Y == 2] @ c), lambda c: 0),
        (lambda c: cp.norm(c[3:]) + cp.norm1(c[3:]), lambda c: 0),
        (lambda c: cp.norm(c, 2, keepdims=True), cp.norm),
        (lambda c: cp.sum(cp.huber(c, np.array([0.3]))), lambda c: cp.sum(cp.huber(c, 0.3))),
        (lambda c: cp.norm1(negated(c, 96)), cp.norm1),
    ],
)
def test_odd_spellings_work(penalty, same):
    odd, plain = (Problem(X, Y, UNLABELED, penalty=L2(1) + each).solve() for each in (penalty, same))
    assert odd.improved and odd.upper == pytest.approx(plain.upper, rel=1e-6)


@pytest.mark.parametrize(
    ("penalty", "cause"),
    [
        (lambda c: parameter(-1e-12) * cp.norm1(c), "lacks the sign"),
        (lambda c: cp.norm1(negated(c, 1000)), "200 levels deep"),
        (lambda c: cp.max(c[3:]), "empty"),
        (
            lambda c: cp.norm1(cp.multiply(scipy.sparse.eye_array(3).tocsr(), cp.vstack([c] * 3))),
            "CVXPY itself.*sparse",
        ),
    ],
)
def test_what_cannot_work_names_its_cause(penalty, cause):
    with pytest.raises(InputError, match=cause):
        Problem(X, Y, UNLABELED, penalty=L2(1) + penalty).solve()


def test_features_far_from_zero_have_a_minimum():
    def solved(shift):
        loss = ExpressionLoss(lambda a: cp.logistic(a - 1) + cp.logistic(1 - a))
        return Problem(X + shift, Y, UNLABELED + shift, loss=loss, penalty=L2(1)).solve()

    assert solved(1000).baseline.coef == pytest.approx(solved(0).baseline.coef, abs=1e-5)


def test_a_risk_with_no_rule_has_its_minimum():
    w = cp.Variable(3, name="w")
    risk = 8 * cp.cvar(cp.square(1 - cp.multiply(2 * Y - 1, X @ w)), 0.75) + cp.sum_squares(w)
    game = Game(risk, [cp.square(1 + UNLABELED @ w), cp.square(1 - UNLABELED @ w)])
    baseline = game.solve(prove=False).baseline["w"]
    cp.Problem(cp.Minimize(risk)).solve(solver="CLARABEL")
    assert baseline == pytest.approx(w.value, abs=1e-4)


@pytest.mark.filterwarnings("ignore:A Problem is immutable")
@pytest.mark.parametrize("argument", ["penalty", "loss", "constraints"])
def test_replace_keeps_the_values_of_the_parameters(argument):
    value = parameter(0.5)
    function = {
        "penalty": lambda c: value * cp.sum_squares(c),
        "loss": lambda a: cp.huber(1 - a, value),
        "constraints": lambda c, _: [c <= value],
    }[argument]
    problem = Problem(X, Y, UNLABELED, **{argument: function})
    before = problem.fingerprint
    value.value = 7.0
    assert problem.replace(fit_intercept=True).fingerprint == before
    assert problem.replace(**{argument: function}).fingerprint != before


def test_solves_on_several_threads_leave_the_filters_of_warnings_alone():
    def solve():
        for _ in range(3):
            Problem(X, Y, UNLABELED, penalty=L2(1)).solve(solver="CLARABEL")

    solve()  # Libraries may add filters when they are loaded.
    before = list(warnings.filters)
    threads = [threading.Thread(target=solve) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert warnings.filters == before


def test_an_empty_slice_beside_constants_does_not_round_them():
    w = cp.Variable(1, name="w")
    e = w - cp.hstack([w[:0], cp.Parameter(1, value=[1.7e15]) + 0.1 + 0.1 + 0.1])
    game = Game(0, [cp.abs(e), 2 * cp.abs(e)], baseline={"w": [1.7e15 + 0.25]})
    assert game.audit({"w": [1.7e15]}).is_safe is not True  # It is 0.3 from the kink, and the baseline 0.05.
