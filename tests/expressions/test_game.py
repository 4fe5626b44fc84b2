"""Games that are stated in CVXPY alone, against a program and a search over the labelings that are written here."""

import itertools
import pickle

import cvxpy as cp
import numpy as np
import pytest
from support import assert_verifies, generated, words

import cvxssl

CASE = generated(0, n_unlabeled=6, n_features=3)


def parts(w, b=0.0, alpha=1.0):
    """The risk and the costs of least squares."""
    scores = CASE.unlabeled @ w + b
    risk = cp.sum_squares(CASE.X @ w + b - CASE.y) + alpha * cp.sum_squares(w)
    return risk, [cp.square(1 + scores), cp.square(1 - scores)]


def least_squares(**options):
    return cvxssl.Game(*parts(cp.Variable(3, name="w"), cp.Variable(name="b")), **options)


def value(risk, costs, constraints=()):
    cp.Problem(cp.Minimize(risk), list(constraints)).solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    worst = cp.max(cp.vstack([cost - cost.value for cost in costs]), axis=0)
    return cp.Problem(cp.Minimize(risk - risk.value + cp.sum(worst)), list(constraints)).solve("CLARABEL")


def checked(risk, costs, constraints, folder):
    """The solution, once all that it says has been checked."""
    expected, game = value(risk, costs, constraints), cvxssl.Game(risk, costs, constraints)
    solution = game.solve()
    assert solution.improved and solution.gap < 1e-5 * (1 - solution.upper)
    assert solution.upper == pytest.approx(expected, rel=1e-4)
    assert all(np.max(each.violation()) <= solution.violation + 1e-15 for each in constraints)
    after = risk.value, np.array([cost.value for cost in costs])
    for variable in cp.Problem(cp.Minimize(risk + cp.sum(sum(costs))), constraints).variables():
        variable.save_value(solution.baseline[variable.name()])
    change = after[1] - [cost.value for cost in costs]
    worst = max(np.choose(labels, change).sum() for labels in itertools.product(*[range(len(costs))] * costs[0].size))
    assert solution.lower <= after[0] - risk.value + worst <= solution.upper + 1e-12
    assert_verifies(game, solution, folder)
    assert cvxssl.verify(folder / "certificate.json", problem=game, model=solution.model)
    return solution


def test_a_game_agrees_with_the_problem_that_it_restates(tmp_path):
    w, b = cp.Variable(3, name="w"), cp.Variable(name="b")
    solution, own = checked(*parts(w, b), [], tmp_path), CASE.problem().solve()
    assert own.lower - 1e-9 <= solution.upper and solution.lower <= own.upper + 1e-9
    assert solution.model["w"] == pytest.approx(own.model.coef, abs=1e-3)
    assert solution.baseline["b"] == pytest.approx(own.baseline.intercept, abs=1e-9)
    assert solution.responsibilities == pytest.approx(own.responsibilities, abs=1e-3)
    assert solution.is_proved and solution.violation == 0 and "A game in w, b" in words(solution)


def test_a_table_of_costs_is_a_list_of_its_columns(tmp_path):
    W, rng = cp.Variable((3, 3)), np.random.default_rng(0)
    risk, scores = cp.sum_squares(W - rng.standard_normal((3, 3))), CASE.unlabeled[:4] @ W
    table = cp.square(scores - 1) + cp.sum(cp.square(scores), axis=1, keepdims=True)
    listed = checked(risk, [table[:, k] for k in range(3)], [], tmp_path)
    game = cvxssl.Game(risk, table, classes=["c", "a", "b"])
    assert game.solve().upper == pytest.approx(listed.upper) and game.classes.tolist() == ["c", "a", "b"]


def test_the_answer_is_left_in_the_variables_and_nothing_else_moves_them():
    w = cp.Variable(3, name="w")
    game = cvxssl.Game(*parts(w))
    assert w.value is None
    solution = game.solve()
    game.membership(), game.audit(solution.baseline)
    assert w.value.tolist() == solution.model["w"].tolist()
    w.value[0] = 7
    assert solution.model["w"][0] != 7


ATTRIBUTES = {
    "nonneg": {"nonneg": True},
    "nonpos": {"nonpos": True},
    "pos": {"pos": True},
    "bounds": {"bounds": [-0.1, 0.3]},
    "one bound": {"bounds": [None, 0.3]},
    "bounds by entry": {"bounds": [np.array([0, -np.inf, 0.1]), np.array([0.3, np.inf, 0.1])]},
}


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_attributes_are_kept_exactly(name, tmp_path):
    w = cp.Variable(3, name="w", **ATTRIBUTES[name])
    solution = checked(*parts(w, cp.Variable(name="b")), [], tmp_path)
    for model in (solution.model, solution.baseline):
        assert w.project(model["w"]).tolist() == model["w"].tolist()


def test_the_rules_may_lean_on_a_variables_sign(tmp_path):
    w = cp.Variable(3, name="w", nonneg=True)
    risk, costs = parts(w, cp.Variable(name="b"))
    checked(risk + cp.square(cp.sum_squares(w) + w[0]) / 50, costs, [], tmp_path)


def test_a_symmetric_variable(tmp_path):
    S, rows = cp.Variable((2, 2), name="S", symmetric=True), CASE.unlabeled[:, :2]
    scores = cp.sum(cp.multiply(rows @ S, rows), axis=1)
    risk, costs = cp.sum_squares(S - np.array([[1, 0.5], [-0.1, -1]])), [cp.abs(1 + scores), cp.abs(1 - scores)]
    solution = checked(risk, costs, [], tmp_path)
    assert (solution.model["S"] == solution.model["S"].T).all()
    with pytest.raises(cvxssl.InputError, match="exactly symmetric"):
        cvxssl.Game(risk, costs, baseline={"S": [[1, 2], [3, 4]]})


CONSTRAINTS = {
    "equality": lambda w: [3 * cp.sum(w) == 1],
    "repeated equality": lambda w: [3 * cp.sum(w) == 1, 6 * cp.sum(w) == 2],
    "all but pinned": lambda w: [3 * w[:2] == np.array([1, -1])],
    "simplex": lambda w: [w >= 0, cp.sum(w) == 1],
    "ball and plane": lambda w: [cp.norm(w) <= 0.3, 0.1 * w[0] == 0.7 * w[1]],
    "cone": lambda w: [cp.SOC(0.3 - w[1], w)],
    "cones": lambda w: [cp.SOC(np.array([0.3, 0.2]), cp.vstack([w[:2], w[1:]]), axis=1)],
    "classes of constraint": lambda w: [cp.NonNeg(0.2 - w), cp.Zero(w[1] - w[2])],
    "two inequalities for an equality": lambda w: [3 * cp.sum(w) <= 1, 3 * cp.sum(w) >= 1],
    "with a domain": lambda w: [cp.sum(cp.log(w)) >= -5],
    "with no variable": lambda w: [cp.Constant(0) <= 1],
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_constraints_bind_both_fits(name, tmp_path):
    w = cp.Variable(3, name="w")
    assert checked(*parts(w, cp.Variable(name="b")), CONSTRAINTS[name](w), tmp_path).violation < 1e-14


def test_an_equality_that_no_float_meets_is_reported_and_anchored(tmp_path):
    w = cp.Variable(3, name="w")
    game = cvxssl.Game(*parts(w), 3 * w[0] == 1)
    solution = game.solve()
    assert 0 < solution.violation < 1e-15 and "constraints" in words(solution)
    assert "/" in assert_verifies(game, solution, tmp_path)["proof"]["anchor"][0]


def test_a_domain_is_a_constraint(tmp_path):
    """CVXPY gives power(w, 3) a value below 0 too."""
    w = cp.Variable(3, name="w")
    risk, costs = parts(w, cp.Variable(name="b"))
    assert cvxssl.Game(risk, costs).solve().model["w"].min() < 0
    assert checked(risk + cp.sum(cp.power(w, 3)), costs, [], tmp_path).model["w"].min() >= 0


def test_the_domain_of_a_cost_binds_the_pessimistic_fit_alone(tmp_path):
    x = cp.Variable(1, name="x")
    costs = [cp.square(2 * x + 1) + 1e-3 * cp.power(x - 0.8, 3), cp.square(2 * x - 1)]
    solution = checked(cp.sum_squares(x - 1), costs, [], tmp_path)
    assert solution.model["x"] == pytest.approx(0.8) and solution.baseline["x"] == pytest.approx(1)


def test_a_variable_that_the_risk_lacks_needs_a_baseline(tmp_path):
    w, extra = cp.Variable(3, name="w"), cp.Variable(name="extra")
    risk, costs = parts(w)[0], parts(w, extra)[1]
    with pytest.raises(cvxssl.InputError, match=r"variables extra, which.*supply a baseline"):
        cvxssl.Game(risk, costs).solve()
    game = cvxssl.Game(risk, costs, baseline=cvxssl.Game(*parts(w)).supervised() | {"extra": 0.0})
    solution = game.solve()
    assert solution.improved
    assert_verifies(game, solution, tmp_path)


def test_a_risk_and_a_cost_may_be_numbers(tmp_path):
    x = cp.Variable(2, name="x", bounds=[0, 1])
    game = cvxssl.Game(0, [x, np.zeros(2)], baseline={"x": [1, 1]})
    solution = game.solve()
    assert solution.status == "no_gain_exists" and solution.lower > -1e-6
    assert_verifies(game, solution, tmp_path)


def test_parameters_are_read_at_each_call():
    alpha, limit, knee = cp.Parameter(nonneg=True, name="alpha"), cp.Parameter(3), cp.Parameter(nonneg=True)

    def game(alpha, limit, knee):
        risk, costs = parts(w := cp.Variable(3, name="w"), alpha=alpha)
        return cvxssl.Game(risk + cp.sum(cp.huber(w, knee)), costs, [w <= limit])

    swept, seen = game(alpha, limit, knee), set()
    with pytest.raises(cvxssl.InputError, match="parameter alpha has no value"):
        swept.solve()
    for values in [(1.0, np.ones(3), 1.0), (5.0, np.ones(3), 1.0), (5.0, np.full(3, 0.3), 1.0), (5.0, np.ones(3), 0.1)]:
        alpha.value, limit.value, knee.value = values
        assert swept.solve().upper == pytest.approx(game(*values).solve().upper, rel=1e-6)
        seen.add(swept.fingerprint)
    assert len(seen) == 4


def test_parameters_as_a_bound_and_as_an_exponent():
    high, p = cp.Parameter(value=0.3), cp.Parameter(value=2.0)
    risk, costs = parts(w := cp.Variable(3, name="w", bounds=[-1, high]))
    game = cvxssl.Game(risk, costs)
    for high.value in (0.2, 0.1):
        assert game.solve().baseline["w"].max() == pytest.approx(high.value)
    with pytest.raises(cvxssl.InputError, match="DCP"):
        cvxssl.Game(cp.sum(cp.power(w, p)), costs)


def test_knowledge_names_the_classes(tmp_path):
    count = int((CASE.hidden > 0).sum())
    game = least_squares(classes=["no", "yes"], knowledge=[cvxssl.ClassCount("yes", count, count), cvxssl.MaxErrors(3)])
    solution = game.solve()
    assert solution.upper == pytest.approx(CASE.problem(CASE.true_count, cvxssl.MaxErrors(3)).solve().upper, rel=1e-5)
    assert_verifies(game, solution, tmp_path)


def test_a_supplied_baseline_and_the_audit_take_dicts(tmp_path):
    baseline = {"w": [1, 0, 0], "b": 0.5}
    game, own = least_squares(baseline=baseline), CASE.problem(baseline=cvxssl.LinearModel([1, 0, 0], 0.5)).solve()
    solution = game.solve()
    assert solution.upper == pytest.approx(own.upper, rel=1e-6) and solution.baseline["w"].tolist() == [1, 0, 0]
    assert_verifies(game, solution, tmp_path)
    audit = game.audit(solution.model, solution.responsibilities)
    assert audit.is_safe and max(audit.suboptimality, audit.adversary_suboptimality) < 1e-4
    assert game.audit({"w": [5, 5, 5], "b": 0}).is_safe is False
    assert game.audit(baseline).worst_case == 0


def test_the_oracle_judges_the_minimisers_or_a_dict(tmp_path):
    game = least_squares()
    for model in (None, {"w": [1, 0, 0], "b": 0}):
        answer = game.membership(model)
        assert answer.is_member is False and answer.gain_bound > 0 and set(answer.direction) == {"w", "b"}
        assert_verifies(game, answer, tmp_path)
    assert cvxssl.verify(tmp_path / "certificate.json", game, model)


def test_verify_ties_a_certificate_to_the_game_and_the_dict(tmp_path):
    solution, path = least_squares().solve(), tmp_path / "proof.json"
    solution.certificate.save(path)
    assert cvxssl.verify(path, problem=least_squares()) and cvxssl.verify(path, model=solution.model)
    assert "another problem" in cvxssl.verify(path, problem=least_squares(classes=["a", "b"])).reason
    assert "another problem" in cvxssl.verify(path, problem=CASE.problem()).reason
    for problem in (least_squares(), None):
        assert "other weights" in cvxssl.verify(path, problem, solution.baseline).reason
        assert not cvxssl.verify(path, problem, {"w": solution.model["w"]})
        assert not cvxssl.verify(path, problem, cvxssl.LinearModel([1, 2, 3], 0))


def test_to_cvxpy_is_in_the_users_variables():
    w = cp.Variable(3, name="w")
    game = cvxssl.Game(*parts(w), [w <= 0.3])
    solution = game.solve()
    game.to_cvxpy("supervised").solve("CLARABEL")
    assert w.value == pytest.approx(solution.baseline["w"], abs=1e-5)
    assert game.to_cvxpy().solve("CLARABEL") == pytest.approx(solution.upper, rel=1e-5)
    assert w.value == pytest.approx(solution.model["w"], abs=1e-3)


WITHOUT_RULE = {
    "lambda_max": lambda w: (cp.lambda_max(cp.diag(w)), []),
    "normNuc": lambda w: (0.1 * cp.normNuc(cp.diag(w)), []),
    "PSD": lambda w: (0, [cp.bmat([[w[0], w[1]], [w[1], w[2]]]) >> 0]),
    "ExpCone": lambda w: (0, [cp.ExpCone(w[0], cp.Constant(1), w[1] + 1.2)]),
}


@pytest.mark.parametrize("name", WITHOUT_RULE)
def test_an_atom_with_no_rule_gives_an_estimate_on_request(name):
    w = cp.Variable(3, name="w")
    (risk, costs), (penalty, constraints) = parts(w), WITHOUT_RULE[name](w)
    expected, game = value(risk + penalty, costs, constraints), cvxssl.Game(risk + penalty, costs, constraints)
    with pytest.raises(cvxssl.InputError, match=f"{name}.*prove=False"):
        game.solve()
    solution = game.solve(prove=False)
    assert not solution.is_proved and solution.certificate is None and solution.guaranteed_gain == 0
    assert str(solution).startswith("Not proved") and solution.upper == pytest.approx(expected, rel=1e-3)
    assert w.value.tolist() == solution.model["w"].tolist()


def test_a_semidefinite_variable_gives_an_estimate():
    S, rows = cp.Variable((2, 2), name="S", PSD=True), CASE.unlabeled[:, :2]
    scores = cp.sum(cp.multiply(rows @ S, rows), axis=1)
    risk, costs = cp.sum_squares(S - np.diag([1, -1])), [cp.square(1 + scores), cp.square(1 - scores)]
    assert cvxssl.Game(risk, costs).solve(prove=False).upper == pytest.approx(value(risk, costs), rel=1e-3)


def test_a_matrix_that_is_semidefinite_only_to_rounding_gives_safety_and_no_lower_bound(tmp_path):
    """Nothing else curves the direction (2, −1), along which the risk truly falls without end."""
    w = cp.Variable(2, name="w")
    score = w[:1] + 2 * w[1:]
    risk = cp.quad_form(w, np.array([[1, 2], [2, 4 - 2.0**-50]]))
    game = cvxssl.Game(risk, [cp.square(score - 1), cp.square(score - 2)])
    solution = game.solve()
    assert solution.improved and solution.lower == -np.inf and "sum_squares" in words(solution)
    assert_verifies(game, solution, tmp_path)


@pytest.mark.parametrize("solver", ["SCS", "clarabel"])
def test_a_named_solver_runs(solver, tmp_path):
    game = least_squares()
    solution = game.solve(solver=solver)
    assert solution.runs[-1].solver == solver.upper() and set(solution.runs[-1].model) == {"w", "b"}
    assert solution.upper == pytest.approx(CASE.problem().solve().upper, rel=1e-4)
    assert_verifies(game, solution, tmp_path)


@pytest.mark.parametrize("options", [{"time_limit": 1e-9}, {"solver_params": {"max_iter": 1}}])
def test_a_solve_that_is_cut_short_is_still_safe(options, tmp_path):
    game, true = least_squares(), CASE.problem().solve().upper
    solution = game.solve(**options)
    assert solution.lower <= true + 1e-6 and true - 1e-6 <= solution.upper <= 0
    assert_verifies(game, solution, tmp_path)
    assert game.solve(prove=False, **options).upper <= 0


def test_a_game_and_its_solution_pickle(tmp_path):
    game = least_squares()
    solution = game.solve()
    copy, copied = pickle.loads(pickle.dumps((game, solution)))
    assert copy.solve().upper == solution.upper
    assert_verifies(copy, copied, tmp_path)


def gaussian(P, constraints=()):
    """Two labels that disagree about a row's sign, under a Gaussian with the precision P."""
    rows, eta = CASE.unlabeled[:, :2], cp.Variable(2, name="eta")
    shared = (cp.sum(cp.multiply(rows @ P, rows), axis=1) + cp.matrix_frac(eta, P) - cp.log_det(P)) / 2
    risk = cp.trace(P) + cp.matrix_frac(eta, P) - cp.log_det(P) - eta[0]
    return risk, [shared - rows @ eta, shared + rows @ eta], list(constraints)


@pytest.mark.parametrize("kind", ["symmetric", "PSD", "constraint"])
def test_a_precision_matrix_is_proved_however_it_is_kept_definite(kind, tmp_path):
    P = cp.Variable((2, 2), name="P", **{"PSD" if kind == "PSD" else "symmetric": True})
    model = gaussian(P, [P >> 0] * (kind == "constraint"))
    game = cvxssl.Game(*model)
    solution, expected = game.solve(), value(*model)
    assert (solution.lower, solution.upper) == pytest.approx((expected, expected), rel=1e-3) and solution.gap < 1e-4
    assert_verifies(game, solution, tmp_path)
    answer = game.membership()
    assert answer.is_member is False
    assert_verifies(game, answer, tmp_path)
    for outside in (-np.eye(2), np.ones((2, 2)), np.diag([1.0, -1e-12])):
        with pytest.raises(cvxssl.InputError, match=r"lies (outside|on the edge)"):
            game.audit({"P": outside, "eta": np.zeros(2)})


def test_what_the_atoms_of_a_matrix_do_not_imply_has_no_rule():
    P = cp.Variable((2, 2), symmetric=True)
    with pytest.raises(cvxssl.InputError, match="PSD, unless"):
        cvxssl.Game(*gaussian(P, [P >> np.eye(2)])).solve()
    with pytest.raises(cvxssl.InputError, match="not exactly symmetric"):
        cvxssl.Game(*gaussian(cp.Variable((2, 2)))).solve()


def test_a_stack_of_cones_is_not_implied_by_a_matrix_of_the_same_entries():
    P = cp.Variable((2, 2), symmetric=True)
    try:
        each_entry = cp.PSD(cp.reshape(P, (4, 1, 1), order="F"))
    except ValueError:
        pytest.skip("This CVXPY has no stacks of cones.")
    with pytest.raises(cvxssl.InputError, match="PSD, unless"):
        cvxssl.Game(*gaussian(P, [each_entry])).solve()


def test_where_clarabel_fails_a_solver_without_the_cone_is_passed_over(monkeypatch):
    model = gaussian(cp.Variable((2, 2), symmetric=True))
    expected = value(*model)
    monkeypatch.setattr(cp.reductions.solvers.conic_solvers.clarabel_conif.CLARABEL, "STATUS_MAP", {})
    solution = cvxssl.Game(*model).solve()
    assert solution.runs[-1].solver == "SCS" and solution.upper == pytest.approx(expected, rel=1e-3)
