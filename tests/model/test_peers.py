"""Fits against MASS polr, mord, RSSL and scikit-learn, each on its own objective."""

import json

import numpy as np
import pandas as pd
import pytest
from formulas import cost
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import cvxssl


def reference(shared, name):
    peer = json.loads((shared / "reference" / f"{name}.json").read_text())
    table = pd.read_csv(shared / peer["file"])
    X = (table[peer["columns"]].to_numpy(float) - peer["mean"]) / peer["scale"]
    return peer, X, np.unique(table["label"], return_inverse=True)[1]


@pytest.fixture(scope="module")
def housing(shared):
    return reference(shared, "ordinal_housing")


def total(surrogate, loss, X, y, model):
    f, n = X @ model.coef.T + model.intercept, y.max() + 1
    return sum(cost(surrogate, loss, n, k, f[y == k], model.thresholds).sum() for k in range(n))


def test_cumulative_link_agrees_with_polr(housing):
    peer, X, y = housing
    theirs, model = peer["polr"]["tight"], cvxssl.Problem(X, y, surrogate="cumulative_link").supervised()
    assert total("cumulative_link", None, X, y, model) == pytest.approx(theirs["neg_log_likelihood"], rel=1e-10)
    assert [*model.coef, *model.thresholds] == pytest.approx(theirs["coef"] + theirs["cutpoints"], abs=1e-6)


@pytest.mark.parametrize("alpha", [0, 1, 10])
@pytest.mark.parametrize(
    ("name", "surrogate"), [("LogisticAT", "all_threshold"), ("LogisticIT", "immediate_threshold")]
)
def test_threshold_fits_agree_with_mord(housing, name, surrogate, alpha):
    peer, X, y = housing
    (theirs,) = (fit for fit in peer["mord"]["fits"] if fit["model"] == name and fit["alpha"] == alpha)
    model = cvxssl.Problem(X, y, surrogate=surrogate, loss="logistic", penalty=cvxssl.L2(alpha / 2)).supervised()
    objective = total(surrogate, "logistic", X, y, model) + alpha / 2 * model.coef @ model.coef
    assert objective == pytest.approx(theirs["objective"], rel=1e-10)
    assert [*model.coef, *model.thresholds] == pytest.approx(theirs["coef"] + theirs["theta"], abs=1e-5)
    assert (model.thresholds[0] == model.thresholds[1]) == bool(theirs["tied_thresholds"])


def test_least_absolute_error_agrees_with_mord(housing):
    peer, X, y = housing
    theirs = next(fit for fit in peer["mord"]["fits"] if fit["model"] == "LAD")
    # mord counts levels from 0 and penalises its intercept. The kinks hold both fits at the same point.
    rows, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    settings = {"surrogate": "least_absolute_error", "penalty": cvxssl.L2(0.5), "sample_weight": counts}
    ours = cvxssl.Problem(rows[:, :-1], rows[:, -1], **settings).supervised()
    objective = (
        total("least_absolute_error", None, X, y, ours) + (ours.coef @ ours.coef + (ours.intercept - 1) ** 2) / 2
    )
    assert objective <= theirs["objective"] * (1 + 1e-6)


def test_one_vs_rest_agrees_with_rssl_on_glass(shared):
    peer, X, y = reference(shared, "rssl_multiclass_glass")
    labeled, unlabeled = peer["labeled"], peer["unlabeled"]
    solution = cvxssl.Problem(X[labeled], y[labeled], X[unlabeled]).solve()
    assert solution.improved
    for name, ours, tolerance in (("supervised", solution.baseline, 1e-9), ("pessimistic", solution.model, 1e-5)):
        theirs = cvxssl.LinearModel(**peer[name]).decision_function(X[labeled + unlabeled])
        assert np.abs(ours.decision_function(X[labeled + unlabeled]) - theirs).max() <= tolerance * np.abs(theirs).max()


@pytest.mark.parametrize("C", [0.1, 10])
def test_multinomial_agrees_with_scikit_learn(C):
    X, y = load_wine(return_X_y=True)
    X = scale(X)
    peer = LogisticRegression(C=C, tol=1e-12, max_iter=10_000).fit(X, y)
    ours = cvxssl.Problem(X, y, surrogate="multinomial", penalty=cvxssl.L2(0.5 / C)).supervised()
    objectives = [
        total("multinomial", None, X, y, model) + 0.5 / C * np.square(model.coef).sum()
        for model in (ours, cvxssl.LinearModel(peer.coef_, peer.intercept_))
    ]
    assert objectives[0] <= objectives[1] * (1 + 1e-12)
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-6)
    assert np.array_equal(ours.predict(X), peer.predict(X))


@pytest.mark.parametrize("loss", ["logistic", "hinge", "quadratic"])
def test_the_oracle_is_right_where_two_thresholds_are_tied(housing, loss, tmp_path):
    _, X, y = housing
    order = np.random.default_rng(0).permutation(len(y))
    labeled, unlabeled = order[:300], order[300:340]
    settings = {"surrogate": "immediate_threshold", "loss": loss, "penalty": cvxssl.L2(0.5)}
    problem = cvxssl.Problem(X[labeled], y[labeled], X[unlabeled], **settings)
    baseline, answer = problem.supervised(), problem.membership()
    assert baseline.thresholds[0] == baseline.thresholds[1]
    assert answer.is_member
    again = problem.minimizer(answer.responsibilities)
    assert problem.difference(again, answer.responsibilities) == pytest.approx(0, abs=1e-7)
    assert problem.solve().status == "no_gain_exists"
    answer.certificate.save(tmp_path / "oracle.json")
    assert cvxssl.verify(tmp_path / "oracle.json").valid
    program = problem.to_cvxpy("membership")
    program.solve(solver="HIGHS")
    assert program.status == "optimal"


def test_a_direction_keeps_tied_thresholds_in_order(housing, tmp_path):
    _, X, y = housing
    order = np.random.default_rng(0).permutation(len(y))
    labeled, unlabeled = order[:300], order[300:340]
    settings = {"surrogate": "immediate_threshold", "loss": "logistic", "penalty": cvxssl.L2(0.5)}
    problem = cvxssl.Problem(X[labeled], y[labeled], X[unlabeled], knowledge=[cvxssl.ClassCount(2, 35, 40)], **settings)
    answer = problem.membership()
    assert answer.is_member is False
    assert answer.direction.thresholds[0] <= answer.direction.thresholds[1]
    assert problem.solve().improved
    answer.certificate.save(tmp_path / "oracle.json")
    assert cvxssl.verify(tmp_path / "oracle.json").valid
