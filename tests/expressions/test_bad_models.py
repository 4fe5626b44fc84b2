"""A model that cannot be solved gets an error that names the part at fault."""

import cvxpy as cp
import numpy as np
import pytest
from support import assert_verifies, generated, words

import cvxssl
from cvxssl import L2, ExpressionLoss, Game, InputError

w = cp.Variable(2, name="w")
RISK, COSTS = cp.sum_squares(w - 1), [cp.square(1 + w), cp.square(1 - w)]
GAMES = {
    r"The risk is not convex.*concave": lambda: Game(-RISK, COSTS),
    r"The risk is not convex.*w\[0\] \* w\[1\]|w\[0\] @ w\[1\]": lambda: Game(RISK + w[0] * w[1], COSTS),
    r"costs\[1\] is not convex": lambda: Game(RISK, [w, cp.sqrt(w)]),
    r"costs is not convex": lambda: Game(RISK, cp.log(cp.vstack([w, w]))),
    r"constraints\[1\] is not convex": lambda: Game(RISK, COSTS, [w >= 0, cp.norm(w) == 1]),
    r"needs nonneg=True": lambda: Game(cp.Parameter(value=1) * RISK, COSTS),
    r"The risk must be a scalar.*\(2,\)": lambda: Game(w, COSTS),
    r"The risk must be a CVXPY expression, not Minimize": lambda: Game(cp.Minimize(RISK), COSTS),
    r"costs needs a column.*\(2,\)": lambda: Game(RISK, w),
    r"costs needs a column.*not 1": lambda: Game(RISK, [w]),
    r"costs\[0\] must be a vector": lambda: Game(RISK, [w[0], w[1]]),
    r"costs\[1\] must have the shape \(2,\)": lambda: Game(RISK, [w, w[:1]]),
    r"constraints\[0\] must be a CVXPY constraint, not bool": lambda: Game(RISK, COSTS, [True]),
    r"constraints must be a list": lambda: Game(RISK, COSTS, lambda w: [w >= 0]),
    r"3 classes, but the costs have 2": lambda: Game(RISK, COSTS, classes="abc"),
    r"classes must": lambda: Game(RISK, COSTS, classes=2),
    r"twice|repeat|distinct": lambda: Game(RISK, COSTS, classes=[1, 1]),
    r"variable n is integer": lambda: Game(RISK + cp.Variable(name="n", integer=True), COSTS),
    r"variable z is integer or Boolean": lambda: Game(RISK, COSTS, [w <= cp.Variable(2, name="z", boolean=True)]),
    r"variable some is integer": lambda: Game(RISK, COSTS, [w <= cp.Variable(2, name="some", integer=[(0,)])]),
    r"variable c is complex": lambda: Game(RISK + cp.abs(cp.Variable(name="c", complex=True)), COSTS),
    r"constraints\[0\] is a FiniteSet.*not convex": lambda: Game(RISK, COSTS, [cp.FiniteSet(w, [0, 3])]),
    r"2 variables have the name 'w'": lambda: Game(RISK + cp.abs(cp.Variable(name="w")), COSTS),
    r"cannot hold CVXPY's indicator": lambda: Game(RISK + cp.transforms.indicator([w >= 0]), COSTS),
    r"cannot hold CVXPY's [Pp]erspective": lambda: Game(cp.perspective(RISK, cp.Variable(nonneg=True)), COSTS),
    r"no variable": lambda: Game(0, [np.ones(2), np.ones(2)]),
    r"The risk holds a NaN": lambda: Game(RISK + np.array([1, np.nan]) @ w, COSTS),
    r"conflict: constraints\[0\]; constraints\[2\]\.": lambda: Game(RISK, COSTS, [w >= 1, w <= 5, cp.sum(w) <= 1]),
    r"conflict: constraints\[0\]; the domain of the risk": lambda: Game(RISK - cp.sqrt(w[0]), COSTS, [w <= -1]),
    r"conflict: constraints\[0\]; the attributes of v": lambda: Game(
        RISK, COSTS, [cp.Variable(name="v", nonneg=True) <= -1]
    ),
    r"no minimum: the risk falls without bound": lambda: Game(cp.sum(w), COSTS),
    r"no minimum: the risk keeps falling": lambda: Game(cp.sum(cp.exp(w)), COSTS),
    r"no minimum: the risk .*": lambda: Game(cp.sum(cp.inv_pos(w)), COSTS),
    r"no minimum: the risk .+": lambda: Game(-cp.sum(cp.log(w)), COSTS),
    r"The baseline lies outside constraints\[0\], by 1": lambda: Game(RISK, COSTS, [w >= 0], baseline={"w": [1, -1]}),
    r"The baseline lies outside the domain of costs\[1\]": lambda: Game(
        RISK, [w, cp.inv_pos(w)], baseline={"w": [1, -1]}
    ),
    r"The baseline .* edge of": lambda: Game(RISK, [w, -cp.log(w)], baseline={"w": [1, 0]}),
    r"supervised fit, lies outside the domain of costs\[0\]": lambda: Game(RISK, [cp.power(w - 2, 3), w]),
    r"The baseline must be a dict with the keys \['w'\]": lambda: Game(RISK, COSTS, baseline={"v": [1, 1]}),
    r"The baseline's 'w' has the shape \(3,\)": lambda: Game(RISK, COSTS, baseline={"w": [1, 1, 1]}),
}


@pytest.mark.parametrize("message", GAMES)
def test_a_bad_game(message):
    with pytest.raises(InputError, match=message):
        GAMES[message]().solve()


def test_costs_that_fall_without_bound_are_reported():
    solution = Game(cp.square(w[0]), [w, 2 * w]).solve()
    assert solution.lower == -np.inf and "no minimum of the pessimistic program" in words(solution)


CASE = generated(0)
SEPARABLE = CASE.but(X=CASE.X + 3 * CASE.y[:, None], l2=0.0)
SIGNS = {"constraints": lambda coef, intercept: [coef >= 0]}
PROBLEMS = {
    r"The penalty is not convex": {"penalty": lambda coef: -cp.norm(coef)},
    r"The penalty must be a scalar": {"penalty": cp.abs},
    r"The penalty must be a CVXPY expression, not NoneType": {"penalty": lambda coef: None},
    r"The penalty was called with coef of the shape \(2,\).*IndexError": {"penalty": lambda coef: coef[5]},
    r"penalty must be L1\(a\)": {"penalty": cp.norm(w)},
    r"constraints must be a function": {"constraints": [w >= 0]},
    r"constraints was called with coef.*intercept.*TypeError": {"constraints": lambda coef: [coef >= 0]},
    r"constraints\[0\] is not convex": {"constraints": lambda coef, b: [cp.norm(coef) >= 1]},
    r"variable of their own, w.*Game": {"constraints": lambda coef, b: [coef == w]},
    r"variable n is integer": {"constraints": lambda coef, b: [b == cp.Variable(name="n", integer=True)]},
    r"conflict: constraints\[0\]; constraints\[1\]": {"constraints": lambda coef, b: [coef >= 1, coef <= 0]},
    r"conflict: constraints\[0\]\.": {"constraints": lambda coef, b: [b >= 1], "fit_intercept": False},
    r"The baseline lies outside constraints\[0\]": SIGNS | {"baseline": cvxssl.LinearModel([1, -1], 0)},
    r"finite at every margin.*log": {"loss": lambda a: cp.square(1 - a) - cp.log(a + 2)},
}


@pytest.mark.parametrize("message", PROBLEMS)
def test_a_bad_problem(message):
    with pytest.raises(InputError, match=message):
        CASE.problem(**PROBLEMS[message]).solve()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (cp.sqrt, "not convex"),
        (cp.sum_squares, "shape"),
        (np.exp, "was called with"),
        ("hinge", "was called with"),
    ],
)
def test_a_bad_loss(function, message):
    with pytest.raises(InputError, match=f"ExpressionLoss needs.*{message}"):
        ExpressionLoss(function)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": ExpressionLoss(lambda a: cp.logistic(-a))},
        {"loss": ExpressionLoss(lambda a: cp.exp(-a))},
        {"loss": "logistic", **SIGNS},
        {"loss": None, "surrogate": "multinomial", "constraints": lambda coef, b: [b == 0]},
    ],
)
@pytest.mark.parametrize("unit", [1, 1e3])
def test_separable_rows_have_no_logistic_fit_without_a_penalty(settings, unit):
    with pytest.raises(InputError, match=r"no minimum.*separable.*Add a penalty"):
        SEPARABLE.columns(lambda X: unit * X).problem(**settings).solve()


def test_rows_that_are_separable_but_for_ties_have_no_logistic_fit_either():
    X, y, loss = [[-2, 1], [-1, 0], [0, 1], [0, 1], [0, 1], [1, 0]], [0, 0, 0, 1, 1, 1], lambda a: cp.logistic(-a)
    with pytest.raises(InputError, match="no minimum"):
        cvxssl.Problem(X, y, loss=ExpressionLoss(loss)).supervised()


@pytest.mark.parametrize("alpha", [1e-4, 1e-8])
def test_a_faint_penalty_gives_separable_rows_a_logistic_fit(alpha):
    case = SEPARABLE.but(loss="logistic", l2=alpha)
    problem = case.problem(loss=ExpressionLoss(lambda a: cp.logistic(-a)))
    assert problem.risk(problem.supervised()) == pytest.approx(problem.risk(case.problem().supervised()), abs=1e-8)


@pytest.mark.parametrize(("p", "unit"), [(1, 1e-3), (2, 1e3)])
def test_separable_rows_have_a_hinge_fit(p, unit, tmp_path):
    problem = SEPARABLE.columns(lambda X: unit * X).problem(loss=ExpressionLoss(lambda a: cp.pos(1 - a) ** p))
    solution = problem.solve()
    assert solution.status == "no_gain_exists" and problem.risk(solution.baseline) < 1e-7
    assert_verifies(problem, solution, tmp_path)


@pytest.mark.parametrize("settings", [SIGNS, {"penalty": L2(1) + cp.norm}, {"loss": ExpressionLoss(cp.square)}])
def test_what_needs_a_built_in_model_says_so(settings):
    problem = CASE.problem(**settings)
    for call, message in [
        (lambda: problem.solve(method="newton"), "'newton' needs a built-in loss"),
        (lambda: cvxssl.plots.constraint_set(problem.replace(fit_intercept=False)), "built-in loss"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    "call",
    [
        lambda loss: cvxssl.consistency.analyze("one_vs_rest", [0.2, 0.3, 0.5], loss=loss),
        lambda loss: cvxssl.consistency.find_counterexample("one_vs_rest", 3, loss=loss),
        lambda loss: cvxssl.consistency.compare_linear(CASE.X, CASE.y, loss=loss),
    ],
)
def test_consistency_refuses_an_expression(call):
    with pytest.raises(InputError, match="a built-in loss or a PiecewiseLoss"):
        call(ExpressionLoss(lambda a: cp.square(1 - a)))


def test_a_comparison_of_linear_models_never_drops_a_penalty():
    with pytest.raises(InputError, match="L1 and L2"):
        cvxssl.consistency.compare_linear(CASE.X, CASE.y, penalty=L2(1) + cp.norm)


def test_a_model_outside_the_constraints_is_not_judged():
    problem, model = CASE.problem(**SIGNS), cvxssl.LinearModel([1, -1], 0)
    for question in (problem.audit, problem.membership):
        with pytest.raises(InputError, match=r"The model lies outside constraints\[0\]"):
            question(model)


@pytest.mark.parametrize(
    "extra", [lambda a: cp.norm(a[1:]), lambda a: 5 * cp.square(a - cp.mean(a)), lambda a: cp.pos(-a) / a.size]
)
def test_a_loss_that_mixes_margins_gives_programs_but_no_claims(extra):
    loss = cvxssl.ExpressionLoss(lambda a: cp.pos(1 - a) + extra(a))
    problem = cvxssl.Problem([[1], [2], [-1], [-3]], [1, 1, 0, 0], [[3], [1]], loss=loss, penalty=cvxssl.L2(1))
    assert not loss.is_decreasing
    assert problem.to_cvxpy().solve(solver="CLARABEL") < 1e-6
    for ask in (
        problem.solve,
        problem.membership,
        lambda: problem.audit(problem.supervised()),
        lambda: loss.responsibility(0),
    ):
        with pytest.raises(cvxssl.InputError, match="other margins"):
            ask()


def test_costs_that_fall_without_bound_under_knowledge_are_reported():
    z = cp.Variable(4, name="z")
    game = cvxssl.Game(0, [z, z + 1], knowledge=cvxssl.ClassCount(1, 1, 2), baseline={"z": np.zeros(4)})
    assert "finds no minimum" in words(game.solve())
