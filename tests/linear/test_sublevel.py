"""The box around w_sup from an L2 penalty and the duality gap, and what the reports say where a limit is in the way."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from support import assert_verifies, words

import cvxssl
from cvxssl.api.base import formulation_of
from cvxssl.api.problem import built_in_game
from cvxssl.checker.linear.location import check_location
from cvxssl.checker.linear.problem import Problem as CheckedProblem
from cvxssl.linear.proofs.certificate import location_document
from cvxssl.linear.proofs.sublevel import confine
from cvxssl.solving.certificate import dumps
from cvxssl.utils.clock import Clock


def wide(n_features, n_classes=2, n_labeled=8, n_unlabeled=6, form=np.asarray, **settings):
    """The unlabeled rows are labeled ones scaled up, so they lie outside the margin."""
    rng, y = np.random.default_rng(0), np.arange(n_labeled) % n_classes
    X = rng.integers(-8, 9, (n_labeled, n_features)) / 4
    X[:, 0] += y
    unlabeled = 4 * X[np.arange(n_unlabeled) % n_labeled] + rng.integers(-2, 3, (n_unlabeled, n_features)) / 4
    return cvxssl.Problem(form(X), y, form(unlabeled), **{"penalty": cvxssl.L2(1)} | settings)


@np.errstate(all="ignore")
def assert_holds(problem, minimiser, tolerance=0.0):
    """Around weights that miss the minimiser by far more than floats do, our box and the checker's both hold it."""
    formulation = formulation_of(problem)
    supervised, layout, rng = (
        formulation.engine.supervised_fit,
        formulation.engine.game.layout,
        np.random.default_rng(1),
    )
    stated, dual = (
        CheckedProblem(json.loads(dumps(formulation.certificate_problem.document()))),
        supervised.dual(Clock()),
    )
    for coef_miss, bias_miss in ((1e-2, 0), (0, 1e-2), (1e-4, 1e-4)):
        miss = np.where(np.arange(layout.size) < layout.n_coef, coef_miss, bias_miss) * rng.normal(size=layout.size)
        w = layout.constraints.met_near(minimiser + miss)
        location = confine(supervised.game, w, dual, supervised.excess(w) * (1 + 1e-9), Clock())
        box = check_location(stated, json.loads(dumps(location_document(supervised.game, location))))
        error, radius = minimiser - w, np.array([r.n / r.d for r in box.radius])
        if formulation.engine.surrogate.name in ("weston_watkins", "crammer_singer", "multinomial"):
            error[layout.n_coef :] -= error[layout.n_coef]  # A common shift of the intercepts changes nothing.
        assert np.linalg.norm(error[: layout.n_coef]) <= location.ball.radius + tolerance
        assert (abs(error) <= radius + tolerance).all() and (radius <= location.box.high - w + 1e-15).all()
        assert location.radius < 1000 * max(coef_miss, bias_miss) ** 0.5


def flat(model):
    biases = model.intercept if model.thresholds is None or not len(model.thresholds) else model.thresholds
    return np.append(model.coef, biases).astype(float)


@pytest.mark.parametrize("loss", ["quadratic", "absolute", "huber", "hinge", "squared_hinge"])
@pytest.mark.parametrize(
    "surrogate", ["binary", "one_vs_one", "weston_watkins", "crammer_singer", "lee_lin_wahba", "all_threshold"]
)
def test_the_box_holds_the_exact_w_sup(surrogate, loss):
    problem = wide(2, 2 if surrogate == "binary" else 3, n_unlabeled=0, loss=loss, surrogate=surrogate)
    assert_holds(problem, flat(problem.solve(exact=True).exact.baseline), 1e-15)


def test_the_box_holds_the_multinomial_fit_of_scikit_learn():
    problem = wide(2, 3, n_unlabeled=0, surrogate="multinomial")
    game = built_in_game(problem)
    theirs = LogisticRegression(C=0.5, tol=1e-12, max_iter=1000).fit(game.X, game.labels)
    assert_holds(problem, np.append(theirs.coef_, theirs.intercept_), 1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_features": 600},
        {"n_features": 600, "loss": "absolute", "form": sparse.csr_matrix},
        {"n_features": 300, "loss": "absolute", "fit_intercept": False},
        {"n_features": 600, "loss": "hinge", "knowledge": [cvxssl.ClassCount(1, 6, 6)]},
        {"n_features": 200, "n_classes": 3, "surrogate": "multinomial", "knowledge": [cvxssl.ClassCount(1, 5, 6)]},
        {"n_features": 600, "n_classes": 3, "surrogate": "cumulative_link", "knowledge": [cvxssl.ClassCount(1, 5, 6)]},
    ],
    ids=["quadratic", "sparse", "kinks-and-no-intercept", "hinge", "multinomial", "thresholds"],
)
def test_a_clear_gain_is_decided_at_many_weights(settings, tmp_path):
    problem = wide(**settings)
    answer, gain = problem.membership(), problem.solve().guaranteed_gain
    assert answer.is_member is False and 0 < gain <= answer.gain_bound <= 1.01 * gain
    assert assert_verifies(problem, answer, tmp_path)["version"] == 5


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    problem = wide(300, loss="absolute")
    return assert_verifies(problem, problem.membership(), tmp_path_factory.mktemp("sublevel"))


@pytest.mark.parametrize(
    ("key", "change", "reason"),
    [
        ("excess", lambda excess: -excess, "does not prove the location's excess"),
        ("excess", lambda excess: 4 * excess, "does not hold the coefficients"),
        ("radius", lambda radius: radius / 2, "does not hold the coefficients"),
        ("radius", lambda radius: -radius, "does not hold the coefficients"),
        ("radius", lambda radius: 10, "not proved to fall"),
        ("weights", lambda w: w | {"intercept": [w["intercept"][0] + 1e-3]}, "does not prove the location's excess"),
        ("dual", lambda dual: dual | {"slopes": [[0, 0]] * 8}, "does not prove the location's excess"),
        ("steps", lambda steps: [], "is not bounded"),
        ("steps", lambda steps: steps[:1], "is not bounded"),
        ("steps", lambda steps: [[i, t, size / 1e6] for i, t, size in steps], "does not raise"),
        ("steps", lambda steps: [[i, 1 - t, size] for i, t, size in steps], "does not raise"),
        ("steps", lambda steps: [[8, t, size] for _, t, size in steps], "a step's row"),
    ],
)
def test_a_tampered_location_is_refused(certificate, key, change, reason, tmp_path):
    forged = json.loads(json.dumps(certificate))
    forged["proof"]["location"][key] = change(forged["proof"]["location"][key])
    (tmp_path / "forged.json").write_text(json.dumps(forged))
    check = cvxssl.verify(tmp_path / "forged.json")
    assert not check.valid and reason in check.reason


def test_the_certificate_is_tied_to_its_problem_and_to_no_model(certificate, tmp_path):
    problem, path = wide(300, loss="absolute"), tmp_path / "certificate.json"
    path.write_text(json.dumps(certificate))
    assert cvxssl.verify(path, problem).valid
    assert "another problem" in cvxssl.verify(path, problem.replace(penalty=cvxssl.L2(2))).reason
    assert "about the exact supervised fit" in cvxssl.verify(path, problem, problem.supervised()).reason


def test_a_member_is_proved_in_that_box_too(tmp_path):
    """Past exact mode the absolute loss has no other location, and these rows lie inside its margin."""
    X = np.random.default_rng(0).integers(-8, 9, (3, 300)) / 400
    problem = wide(300, loss="absolute").replace(X_unlabeled=X)
    solution = problem.solve()
    assert solution.status == "no_gain_exists" and assert_verifies(problem, solution, tmp_path)["version"] == 5
    assert cvxssl.verify(tmp_path / "certificate.json", problem, solution.model).valid
    assert cvxssl.verify(tmp_path / "certificate.json", model=solution.model).valid


def test_version_1_has_no_such_location(certificate, tmp_path):
    (tmp_path / "forged.json").write_text(json.dumps(certificate | {"version": 1}))
    assert "needs version 3" in cvxssl.verify(tmp_path / "forged.json").reason


def test_an_undecided_oracle_names_the_missing_penalty():
    answer = wide(600, penalty=None).membership()
    assert answer.is_member is None and "With no L2 penalty" in words(answer) and "L2(1)" in answer.reason


def test_an_undecided_oracle_names_the_limit_on_a_member(tmp_path):
    problem = wide(600).replace(X_unlabeled=np.eye(3, 600))
    answer = problem.membership()
    assert answer.is_member is None and answer.gain_bound < 1e-9
    assert "only up to 512 weights, and there are 601" in words(answer) and "fewer features" in words(problem.solve())
    assert assert_verifies(problem, answer, tmp_path)["version"] == 5


@pytest.mark.parametrize(
    ("surrogate", "limit", "is_tight"),
    [("one_vs_rest", 8, True), ("one_vs_rest", 5, False), ("weston_watkins", 8, False)],
)
def test_with_no_penalty_the_bounds_are_tight_or_the_report_says_why(surrogate, limit, is_tight, monkeypatch, tmp_path):
    """Of the 12 weights, one-vs-rest links only 4 at a time."""
    monkeypatch.setattr("cvxssl.linear.proofs.flat.MAX_FLAT", limit)
    problem = wide(3, 3, n_labeled=12, n_unlabeled=20, penalty=None, surrogate=surrogate)
    solution = problem.solve()
    assert solution.improved and (solution.gap < 1e-8) is is_tight
    assert ("12 weights have no penalty" in words(solution) and "L2(1)" in words(solution)) is not is_tight
    assert_verifies(problem, solution, tmp_path)
