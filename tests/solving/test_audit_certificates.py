"""An audit's certificate proves its verdict, is tied to the weights and the rows, and cannot be turned around."""

import json

import cvxpy as cp
import numpy as np
import pytest
from support import LOSSES, generated

import cvxssl

CASE = generated(0)


def moved(model, by):
    return cvxssl.LinearModel(model.coef + by, model.intercept)


def checked(audit, folder, *about):
    audit.certificate.save(folder / "audit.json")
    check = cvxssl.verify(folder / "audit.json", *about)
    assert check.valid, check.reason
    assert check.is_safe is audit.is_safe and check.upper == (audit.worst_case if audit.worst_case < np.inf else None)
    assert check.claim.startswith(
        {True: "The model is safe.", False: "The model is NOT safe."}.get(audit.is_safe, "It is left undecided")
    )
    return check, json.loads((folder / "audit.json").read_text())


def as_game():
    w = cp.Variable(2, name="w")
    risk, scores = cp.sum_squares(CASE.X @ w - CASE.y) + cp.sum_squares(w), CASE.unlabeled @ w
    return cvxssl.Game(
        risk, [cp.square(1 + scores), cp.square(1 - scores)], [w >= -9], knowledge=cvxssl.ClassCount(1, 4, 8)
    )


def audits(kind):
    """A problem, with a safe model and an unsafe one."""
    problem = as_game() if kind == "game" else CASE.problem(CASE.true_count)
    safe = problem.solve().model
    return problem, safe, {"w": safe["w"] + 1} if kind == "game" else moved(safe, 1)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("has_count", [False, True])
def test_both_verdicts_are_proved_and_true(loss, has_count, tmp_path):
    case = CASE.but(loss=loss)
    problem = case.problem(*[case.true_count] * has_count)
    solution = problem.solve()
    for model, is_safe in [(solution.model, True), (solution.baseline, True), (moved(solution.model, 0.7), False)]:
        audit = problem.audit(model)
        check, document = checked(audit, tmp_path, problem, model)
        assert audit.is_safe is is_safe and document["version"] == 5
        assert check.upper - check.lower == pytest.approx(audit.suboptimality, rel=1e-14, abs=1e-12)
    assert 0 < document["claim"]["reached"] <= case.difference(model, solution.baseline, audit.responsibilities[:, 1])


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "crammer_singer", "multinomial", "all_threshold"])
def test_more_classes_and_a_fractional_worst_case(surrogate, tmp_path):
    rng = np.random.default_rng(0)
    X, y, unlabeled = rng.standard_normal((9, 2)), np.arange(9) % 3, 3 * rng.standard_normal((7, 2))
    settings = {"surrogate": surrogate, "penalty": cvxssl.L2(1)}
    problem = cvxssl.Problem(X, y, unlabeled, knowledge=[cvxssl.ClassShare(k, 0.3, 0.35) for k in range(3)], **settings)
    model = cvxssl.Problem(-X, y, **settings).supervised()
    assert checked(problem.audit(model), tmp_path, problem, model)[0].is_safe is False


@pytest.mark.parametrize(("loss", "by"), [("exponential", 20), ("quadratic", 1e90), ("hinge", 1e-15)])
def test_a_huge_loss_and_a_tiny_one_are_proved(loss, by, tmp_path):
    problem = CASE.but(loss=loss).problem()
    assert checked(problem.audit(moved(problem.supervised(), by)), tmp_path, problem)[0].is_safe is False


def test_an_overflow_is_left_undecided(tmp_path):
    problem = CASE.but(loss="exponential").problem()
    assert checked(problem.audit(moved(problem.supervised(), 1e4)), tmp_path)[0].is_safe is None


@pytest.mark.parametrize("kind", ["linear", "game"])
def test_it_is_tied_to_the_weights_and_the_problem(kind, tmp_path):
    problem, safe, unsafe = audits(kind)
    for model, other in [(safe, unsafe), (unsafe, safe)]:
        checked(problem.audit(model), tmp_path, problem, model)
        assert cvxssl.verify(tmp_path / "audit.json", model=model).valid
        assert "other weights" in cvxssl.verify(tmp_path / "audit.json", problem, other).reason
        assert "other weights" in cvxssl.verify(tmp_path / "audit.json", model=other).reason
        assert "another problem" in cvxssl.verify(tmp_path / "audit.json", generated(1).problem()).reason


@pytest.mark.parametrize("kind", ["linear", "game"])
def test_no_verdict_can_be_turned_around(kind, tmp_path):
    problem, *models = audits(kind)
    safe, unsafe = (checked(problem.audit(model), tmp_path)[1] for model in models)
    claim, soft = unsafe["claim"], [[0.5, 0.5]] * len(CASE.unlabeled)
    forgeries = [
        (unsafe, {"is_safe": True}, {}, "needs an upper bound of 0 or less"),
        (unsafe, {"is_safe": True, "upper": None}, {}, "needs an upper bound of 0 or less"),
        (unsafe, {"is_safe": True, "upper": 0}, {}, "not proved to be at most"),
        (unsafe, {"is_safe": 0}, {}, "not true, false or null"),
        (unsafe, {"upper": claim["upper"] * (1 - 1e-6)}, {}, "not proved to be at most"),
        (unsafe, {"reached": claim["reached"] * (1 + 1e-6)}, {}, "lose that much"),
        (unsafe, {"reached": 0}, {}, "must reach more than 0"),
        (unsafe, {"model": claim["baseline"]}, {}, "lose that much"),
        (unsafe, {}, {"labeling": [[1, 0]] * len(soft)}, "does not meet the knowledge"),
        (unsafe, {}, {"labeling": [[1, 1]] * len(soft)}, "does not sum to 1"),
        (unsafe, {"lower": 0}, {}, "not prove"),
        (safe, {"is_safe": False}, {}, "must reach more than 0"),
        (safe, {"is_safe": False, "reached": 1e-9}, {"labeling": unsafe["proof"]["labeling"]}, "lose that much"),
        (safe, {"model": claim["baseline"]}, {}, "not proved to be at most"),
        (safe | {"version": 1 + (kind == "game")}, {}, {}, "unknown kind"),
    ]
    for document, claimed, proof, reason in forgeries:
        forged = document | {"claim": document["claim"] | claimed, "proof": document["proof"] | proof}
        (tmp_path / "forged.json").write_text(json.dumps(forged))
        assert reason in cvxssl.verify(tmp_path / "forged.json").reason

    # Against another baseline the unsafe model never loses, and that is all that such a file can say.
    swapped = {"baseline": claim["model"], "is_safe": True, "upper": 0}
    swapped |= dict.fromkeys(["reached", "lower", "supervised_excess"])
    (tmp_path / "forged.json").write_text(json.dumps(unsafe | {"claim": claim | swapped}))
    check = cvxssl.verify(tmp_path / "forged.json")
    assert check.claim.startswith("The baseline is not shown to be") and "is safe" not in check.claim
    assert check.is_safe is None
    assert "not the supervised fit" in cvxssl.verify(tmp_path / "forged.json", problem).reason


def test_a_loss_beyond_the_floats_is_proved(tmp_path):
    problem = CASE.but(loss="quadratic").problem()
    assert checked(problem.audit(moved(problem.supervised(), 1e200)), tmp_path)[0].is_safe is False


def test_a_baseline_that_is_moved_within_rounding_turns_no_verdict(tmp_path):
    problem = CASE.but(loss="quadratic").problem()
    fit = problem.supervised()
    near = cvxssl.LinearModel(fit.coef * (1 - 1e-9), fit.intercept)
    near = near if problem.audit(near).is_safe is False else cvxssl.LinearModel(fit.coef * (1 + 1e-9), fit.intercept)
    check, document = checked(problem.audit(near), tmp_path, problem, near)
    assert check.is_safe is False
    claim = document["claim"]
    claim |= {"baseline": claim["model"], "is_safe": True, "upper": 0, "reached": None, "lower": None}
    (tmp_path / "forged.json").write_text(json.dumps(document | {"claim": claim | {"supervised_excess": 1e-9}}))
    for about in [(problem,), (problem, near)]:
        check = cvxssl.verify(tmp_path / "forged.json", *about)
        assert check.valid and check.is_safe is None
        assert check.claim.startswith("Whether the model is safe is left undecided") and "is safe." not in check.claim

    # A verdict that rounding cannot decide stands, as it must for a baseline from another machine.
    far = moved(fit, 1)
    document = checked(problem.audit(far), tmp_path)[1]
    loose = {"baseline": claim["model"], "upper": None, "reached": 1e-3, "lower": None, "supervised_excess": 1e-9}
    (tmp_path / "other.json").write_text(json.dumps(document | {"claim": document["claim"] | loose}))
    assert cvxssl.verify(tmp_path / "other.json", problem, far).is_safe is False
