"""A verdict says no more than was proved."""

import json
import subprocess
import sys
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from support import LOSSES, generated

import cvxssl
from cvxssl.api.base import formulation_of
from cvxssl.api.linear_model import with_details
from cvxssl.api.model_file import ModelDetails
from cvxssl.api.verification import baselines

CASE = generated(0)


@pytest.fixture
def written(tmp_path):
    """A result's certificate as a file, after a change to its JSON."""

    def write(result, change=lambda document: None):
        path = tmp_path / "proof.json"
        result.certificate.save(path)
        document = json.loads(path.read_text())
        change(document)
        path.write_text(json.dumps(document))
        return path

    return write


def forget_the_supplied_baseline(document):
    document["problem"]["baseline"] = None


def magnifying(**settings):
    """The labeled rows hardly feel the second weight, and the unlabeled row feels it 100,000 times."""
    X, y, unlabeled = [[1, 0], [-1, 0]], [1, -1], [[0, 1e5]]
    return cvxssl.Problem(X, y, unlabeled, penalty=cvxssl.L2(1e-3), fit_intercept=False, **settings)


@pytest.mark.parametrize("own", [{}, {"constraints": lambda coef, intercept: [coef <= 100]}], ids=["built in", "own"])
def test_a_small_excess_does_not_make_a_baseline_the_supervised_fit(own, written):
    problem = magnifying(**own)
    first = problem.supervised().coef[0]
    model = cvxssl.LinearModel([first, 0.04])
    audit = magnifying(baseline=cvxssl.LinearModel([first, 0.05]), **own).audit(model)
    assert audit.is_safe and problem.audit(model).worst_case == pytest.approx(1.6e7, rel=1e-3)
    assert cvxssl.verify(written(audit)).claim.startswith("The model never loses to the supplied baseline")

    true_proof = json.loads(problem.audit(model).certificate.text())["proof"]

    def with_a_true_location(document):
        forget_the_supplied_baseline(document)
        document["proof"]["minimisers"] = true_proof["minimisers"]

    for change in (forget_the_supplied_baseline, with_a_true_location):
        check = cvxssl.verify(written(audit, change))
        assert check.valid and check.fingerprint == problem.fingerprint and check.supervised_excess < 1e-5
        assert check.is_safe is None and not check and "safe" not in str(check)
        assert not cvxssl.verify(written(audit, change), problem).valid


@pytest.mark.parametrize("loss", [*LOSSES, cvxssl.ExpressionLoss(lambda a: cp.huber(1 - a, 2))])
def test_a_true_file_gives_its_verdict_alone(loss):
    problem = CASE.but(loss=loss).problem(cvxssl.ClassCount(1, 2, 2))
    solution = problem.solve()
    assert solution.improved and cvxssl.verify(solution.certificate).claim.startswith("The model is safe.")
    worse = cvxssl.LinearModel(solution.model.coef + 1, solution.model.intercept)
    for model, is_safe in [(solution.model, True), (worse, False)]:
        check = cvxssl.verify(problem.audit(model).certificate)
        assert check.valid and check.is_safe is is_safe and bool(check) is is_safe


def test_curvature_locates_a_fit_with_no_penalty():
    assert cvxssl.verify(CASE.but(l2=0).problem().solve().certificate).claim.startswith("The model is safe.")


def test_one_of_several_minimisers_gives_no_verdict_but_the_problem_does(written):
    problem = cvxssl.Problem([[1, 0], [-1, 0]], [1, -1], [[3, 1]], fit_intercept=False)
    solution = problem.solve(exact=True)
    assert cvxssl.verify(solution.certificate).claim.startswith("The baseline is not shown to be the supervised fit")
    assert cvxssl.verify(solution.certificate, problem).claim.startswith("The model is safe.")

    def use_the_exact_location(document):
        document["proof"]["minimisers"] = document["proof"]["location"]

    assert "location of the minimisers" in cvxssl.verify(written(solution, use_the_exact_location)).reason


def test_a_box_that_does_not_hold_the_minimisers_is_invalid(written):
    def move(document):
        document["proof"]["minimisers"]["weights"]["coef"][0][0] += 1e-3

    assert "excess" in cvxssl.verify(written(CASE.problem().solve(), move)).reason


def test_an_audit_that_does_not_prove_safety_fails_a_script(written):
    problem = CASE.problem()
    for model, status in [(problem.solve().model, 0), (cvxssl.LinearModel([9, 9]), 3)]:
        path = written(problem.audit(model))
        assert cvxssl.verify(path, problem, model).valid and bool(cvxssl.verify(path, problem, model)) is (status == 0)
        assert subprocess.run([sys.executable, "-m", "cvxssl.checker", path], capture_output=True).returncode == status


def two_centres(*names):
    a, b = (cp.Variable(name=name) for name in names)
    rows = np.array([-3.0, 4.0, 5.0])
    return cvxssl.Game(cp.square(a + 1) + cp.square(b - 1), [cp.square(rows - a), cp.square(rows - b)])


@pytest.mark.parametrize("names", [("a", "b"), (None, None), ("a", None)])
def test_swapped_names_of_variables_are_invalid(names, written):
    def swap(document):
        first, second = document["problem"]["variables"]
        first["name"], second["name"] = second["name"], first["name"]

    game = two_centres(*names)
    solution = game.solve()
    assert "variables are not those" in cvxssl.verify(written(solution, swap), game).reason
    assert cvxssl.verify(solution.certificate, two_centres(*names))
    assert cvxssl.verify(solution.certificate, two_centres("c", "d"))


def test_moved_entries_of_a_variable_are_invalid(written):
    problem = CASE.problem(constraints=lambda coef, intercept: [coef <= 9])

    def turn(document):
        document["problem"]["variables"][0]["places"].reverse()

    assert "variables are not those" in cvxssl.verify(written(problem.solve(), turn), problem).reason


def test_a_large_offset_hides_no_other_baseline(written):
    def game(**settings):
        w = cp.Variable(name="w")
        return cvxssl.Game(cp.square(w - 1e9), [cp.square(w - 1e9 - np.array([k])) for k in (1.0, 2.0)], **settings)

    path = written(game(baseline={"w": 1e9 - 50}).solve(), forget_the_supplied_baseline)
    assert cvxssl.verify(path).upper < -2000 and "not the supervised fit" in cvxssl.verify(path, game()).reason


def test_a_models_probabilities_are_tied(tmp_path):
    problem = CASE.but(loss="logistic").problem(CASE.true_count)
    solution = problem.solve()
    solution.model.save(tmp_path / "model.json")
    assert cvxssl.verify(solution.certificate, problem, cvxssl.load_model(tmp_path / "model.json"))
    edited = with_details(solution.model, ModelDetails(log_odds=3.0))
    for about in (problem, None):
        assert "probabilities" in cvxssl.verify(solution.certificate, about, edited).reason


def test_what_is_no_certificate_is_named():
    solution = CASE.problem().solve(prove=False)
    with pytest.raises(cvxssl.InputError, match="prove=False"):
        cvxssl.verify(solution.certificate)
    with pytest.raises(cvxssl.InputError, match=r"\.certificate"):
        cvxssl.verify(solution)


def test_the_results_have_public_names():
    problem = CASE.problem()
    solution = problem.solve()
    assert isinstance(solution, cvxssl.Solution) and isinstance(problem.membership(), cvxssl.Membership)
    assert isinstance(problem.audit(solution.model), cvxssl.Audit)
    assert isinstance(cvxssl.verify(solution.certificate), cvxssl.Verdict)


@pytest.mark.parametrize("constant", [0, 1e10])
def test_no_constant_in_the_loss_hides_another_baseline(constant, written, monkeypatch):
    w = cp.Variable(1, name="w")
    distance = cp.abs(w - 1.7e9)
    game = cvxssl.Game(cp.sum(distance) + constant, [distance + constant, 2 * distance])
    solution = game.solve()
    monkeypatch.setattr(type(formulation_of(game).engine), "is_supervised_fit", lambda *_: True)  # The loss must do.

    def check(shift):
        def move(document):
            moved = [solution.baseline["w"][0] + shift]
            document["claim"].update(model=moved, baseline=moved, upper=0, lower=None)
            document["claim"].update(supervised_excess=None, is_member=None)

        return cvxssl.verify(written(solution, move), game)

    assert check(np.spacing(1.7e9)).claim.startswith("The model is the supervised fit, to rounding.")
    for shift in (1000, 0.01):
        assert "not the supervised fit" in check(shift).reason


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("weight", [1e-12, 1, 1e9])
def test_a_baseline_with_other_last_digits_is_the_supervised_fit(scale, weight, written):
    data = CASE.X * scale, CASE.y, CASE.unlabeled * scale
    settings = {"sample_weight": weight, "unlabeled_weight": weight, "fit_intercept": False}
    problem = cvxssl.Problem(*data, **settings)
    nearly = cvxssl.LinearModel(problem.supervised().coef * (1 + 1e-12))
    solution = cvxssl.Problem(*data, baseline=nearly, **settings).solve()
    assert cvxssl.verify(written(solution, forget_the_supplied_baseline), problem).valid


def test_our_own_floats_give_no_verdict_that_an_audit_does_not(monkeypatch):
    problem = cvxssl.Problem([[1, 0], [-1, 0]], [1, -1], [[3, 1]], fit_intercept=False)
    solution = problem.solve()
    audit = problem.audit(solution.model)
    of_the_baseline = problem.audit(solution.baseline)
    assert cvxssl.verify(audit.certificate).is_safe is None and cvxssl.verify(audit.certificate, problem).is_safe

    monkeypatch.setattr(baselines, "judge", lambda *_: SimpleNamespace(is_safe=None))
    assert "not proved safe" in cvxssl.verify(solution.certificate, problem).reason
    assert cvxssl.verify(audit.certificate, problem).is_safe is None
    assert cvxssl.verify(of_the_baseline.certificate, problem).is_safe
