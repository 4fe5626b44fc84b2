"""scikit-learn's own checks, and its fits where every row is labeled."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from cvxssl import PessimisticClassifier, PessimisticOrdinalClassifier

PHI = {
    "quadratic": lambda a: (1 - a) ** 2,
    "logistic": lambda a: np.logaddexp(0, -a),
    "hinge": lambda a: np.maximum(1 - a, 0),
}


def expected_failures(estimator):
    if not isinstance(estimator, PessimisticOrdinalClassifier):
        return {}
    failures = {"check_classifiers_classes": "It fits on words, whose order an ordinal fit refuses to guess."}
    if hasattr(estimator, "predict_proba"):
        failures["check_classifiers_train"] = "It expects the likeliest level, and thresholds predict the median one."
    return failures


@pytest.mark.filterwarnings("ignore::cvxssl.CvxsslWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("loss", ["quadratic", "logistic"])
@pytest.mark.parametrize("kind", [PessimisticClassifier, PessimisticOrdinalClassifier])
def test_estimator_checks(kind, loss):
    estimator = kind(loss)
    results = check_estimator(estimator, on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert failed.keys() == expected_failures(estimator).keys(), failed
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("kind", [PessimisticClassifier, PessimisticOrdinalClassifier])
def test_column_names_are_checked(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def peer(loss, alpha):
    return {
        "quadratic": RidgeClassifier(alpha),
        "logistic": LogisticRegression(C=1 / (2 * alpha), solver="newton-cholesky", tol=1e-12),
        "hinge": SVC(C=1 / (2 * alpha), kernel="linear", tol=1e-8),
    }[loss]


def objective(model, X, y, weights, loss, alpha, l1_ratio=0.0):
    """One-vs-rest, of which two classes are the case with one score."""
    scores = X @ np.atleast_2d(model.coef_).T + model.intercept_
    signs = np.where(y[:, None] == np.unique(y)[-scores.shape[1] :], 1, -1)
    penalty = l1_ratio * np.abs(model.coef_).sum() + (1 - l1_ratio) * np.square(model.coef_).sum()
    return weights @ PHI[loss](signs * scores).sum(1) + alpha * penalty


@pytest.mark.parametrize("loss", PHI)
@pytest.mark.parametrize(("alpha", "weighted"), [(0.05, False), (1.0, False), (20.0, True)])
def test_two_classes_match_or_beat_the_peer(loss, alpha, weighted):
    X, y = load_breast_cancer(return_X_y=True)
    X, weights = scale(X), np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    fits = [model.fit(X, y, sample_weight=weights) for model in (PessimisticClassifier(loss, alpha), peer(loss, alpha))]
    ours, theirs = (objective(model, X, y, weights, loss, alpha) for model in fits)
    assert ours <= theirs * (1 + 1e-6)
    assert ours == pytest.approx(theirs, rel=1e-4), "the peer must have solved the same problem"


def test_three_classes_on_raw_features_match_ridge():
    X, y = load_wine(return_X_y=True)
    ours, theirs = PessimisticClassifier(alpha=3).fit(X, y), RidgeClassifier(3).fit(X, y)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-7)


def test_the_elastic_net_matches_saga():
    X, y = load_iris(return_X_y=True)
    X, y = scale(X[50:]), y[50:]
    saga = LogisticRegression(C=1, l1_ratio=0.5, solver="saga", tol=1e-10, max_iter=10_000, random_state=0)
    # scikit-learn halves the square: ½‖w‖₁ + ¼‖w‖².
    fits = [model.fit(X, y) for model in (PessimisticClassifier("logistic", 0.75, 2 / 3), saga)]
    ours, theirs = (objective(model, X, y, np.ones(100), "logistic", 0.75, 2 / 3) for model in fits)
    assert ours == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize(
    ("settings", "theirs", "n_rows"),
    [
        ({"loss": "logistic"}, peer("logistic", 1), 100),
        ({"loss": "logistic"}, OneVsRestClassifier(peer("logistic", 1)), 150),
        ({"surrogate": "multinomial"}, peer("logistic", 1), 150),
    ],
)
def test_probabilities_match_logistic_regression(settings, theirs, n_rows):
    X, y = (part[-n_rows:] for part in load_iris(return_X_y=True))
    ours = PessimisticClassifier(**settings).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.fit(X, y).predict_proba(X), abs=1e-6)


def test_ordinal_probabilities_give_the_likelihood_of_polr(shared):
    reference = json.loads((shared / "reference" / "ordinal_housing.json").read_text())
    frame, polr = pd.read_csv(shared / reference["file"]), reference["polr"]["tight"]
    X = (frame[reference["columns"]] - reference["mean"]) / reference["scale"]
    fit = PessimisticOrdinalClassifier(alpha=0, surrogate="cumulative_link").fit(X, frame["label"])
    assert [*fit.coef_[0], *fit.thresholds_] == pytest.approx(polr["coef"] + polr["cutpoints"], abs=1e-5)
    likelihood = fit.predict_log_proba(X)[frame.index, frame["label"] - 1].sum()
    assert -likelihood == pytest.approx(polr["neg_log_likelihood"], rel=1e-10)
