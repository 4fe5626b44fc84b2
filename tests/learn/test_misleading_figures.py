"""Defaults and orders under which figures could mislead."""

import json

import numpy as np
import pandas as pd
import pytest
from learn.partly_labeled import blobs
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.metrics import get_scorer, log_loss

import cvxssl
from cvxssl import methods
from cvxssl.cli import main

pytestmark = pytest.mark.filterwarnings("error")
X = np.random.default_rng(0).normal(size=(300, 1))


def test_outer_levels_that_the_quadratic_loss_misses_give_a_warning():
    levels = np.digitize(X[:, 0], [-1.5, -0.5, 0.5, 1.5])
    y = np.where(np.arange(len(X)) < 150, levels, np.nan)
    with pytest.warns(cvxssl.CvxsslWarning, match="outer levels.*loss='logistic'"):
        assert cvxssl.PessimisticOrdinalClassifier("quadratic").fit(X, y).score(X, levels) < 0.8
    assert cvxssl.PessimisticOrdinalClassifier("logistic").fit(X, y).score(X, levels) > 0.9


def test_outer_levels_that_noise_hides_give_none():
    levels = np.digitize(np.random.default_rng(1).normal(size=len(X)), [-1.5, -0.5, 0.5, 1.5])
    assert set(cvxssl.PessimisticOrdinalClassifier("quadratic").fit(X, levels).predict(X)) == {2}


@pytest.mark.parametrize(
    "surrogate",
    ["all_threshold", "immediate_threshold", cvxssl.CostSensitive(abs(np.arange(5) - np.arange(5)[:, None]))],
)
def test_thresholds_take_the_logistic_loss_by_default(surrogate):
    levels = np.digitize(X[:, 0], [-1.5, -0.5, 0.5, 1.5])
    fit = cvxssl.PessimisticOrdinalClassifier(surrogate=surrogate).fit(X, levels)
    assert fit.score(X, levels) > 0.9
    problem = cvxssl.Problem(X, levels, surrogate=surrogate, penalty=cvxssl.L2(1))
    assert problem.fingerprint == problem.replace(loss="logistic").fingerprint
    assert problem.supervised().thresholds == pytest.approx(fit.thresholds_)


def test_the_command_has_that_default_too(tmp_path, capsys):
    table = pd.DataFrame({"x": X[:, 0], "label": np.digitize(X[:, 0], [-1.5, -0.5, 0.5, 1.5])})
    table.to_csv(tmp_path / "data.csv", index=False)
    flags = ["--surrogate", "all_threshold", "--json", "--model", str(tmp_path / "model.json")]
    assert main(["fit", str(tmp_path / "data.csv"), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["loss"] == "logistic"
    assert np.mean(cvxssl.load_model(tmp_path / "model.json").predict(X) == table["label"]) > 0.95


@pytest.mark.parametrize("levels", [["low", "medium", "high"], ["low", "high"]])
def test_levels_that_are_words_score_as_their_codes_do(levels):
    codes = np.digitize(X[:, 0], [-0.5, 0.5][: len(levels) - 1])
    words = np.array(levels)[codes]
    coded = cvxssl.PessimisticOrdinalClassifier().fit(X, codes)
    fit = cvxssl.PessimisticOrdinalClassifier(classes=levels).fit(X, words)
    assert fit.classes_.tolist() == sorted(levels)
    assert fit.levels_.tolist() == levels
    assert fit.coef_.tolist() == coded.coef_.tolist()
    assert log_loss(words, fit.predict_proba(X)) == pytest.approx(log_loss(codes, coded.predict_proba(X)))
    for name in ("roc_auc_ovr" if len(levels) > 2 else "roc_auc", "neg_log_loss", "accuracy"):
        assert get_scorer(name)(fit, X, words) == pytest.approx(get_scorer(name)(coded, X, codes))
    assert fit.score(X, words) == coded.score(X, codes)
    assert fit.transduction_.tolist() == words.tolist()


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (cvxssl.PessimisticClassifier("logistic"), [1, 0]),
        (cvxssl.PessimisticClassifier(surrogate="one_vs_rest"), [1, 0]),
        (cvxssl.PessimisticClassifier(surrogate="one_vs_one"), [1, 0]),
        (cvxssl.PessimisticClassifier(surrogate="one_vs_one"), [2, 0, 3, 1]),
        (cvxssl.PessimisticClassifier(surrogate="multinomial"), [2, 0, 1]),
        (methods.SelfLearning(), [2, 0, 1]),
        (methods.PessimisticLDA(), [2, 0, 1]),
    ],
)
def test_a_stated_order_changes_nothing_that_follows_classes_(estimator, classes):
    rows, y, _ = blobs(len(classes))

    def outputs(fit):
        found = [getattr(fit, name, 0) for name in ("classes_", "coef_", "intercept_", "means_", "responsibilities_")]
        if hasattr(fit, "predict_proba"):
            found.append(fit.predict_proba(rows))
        return [*found, fit.decision_function(rows)]

    expected = outputs(estimator.set_params(classes=None).fit(rows, y))
    for found, wanted in zip(outputs(estimator.set_params(classes=classes).fit(rows, y)), expected, strict=True):
        assert found == pytest.approx(wanted, abs=1e-4)


def test_the_largest_score_is_the_prediction_in_a_tie_too():
    rows, y, _ = blobs(3)
    fit = cvxssl.PessimisticClassifier(classes=[2, 0, 1], fit_intercept=False).fit(rows, y)
    assert fit.predict(np.zeros((1, 3))) == fit.classes_[fit.decision_function(np.zeros((1, 3))).argmax(1)] == 2


@pytest.mark.filterwarnings("ignore::cvxssl.CvxsslWarning")
def test_bagging_and_voting_hide_the_marker_as_the_manual_says():
    rows, y, _ = blobs(n_unlabeled=100)
    marked = np.nan_to_num(y, nan=-1).astype(int)
    ours = cvxssl.PessimisticClassifier(method="newton")
    assert set(ours.fit(rows, marked).predict(rows)) == {0, 1}
    for wrapper in (BaggingClassifier(ours, 2, random_state=0), VotingClassifier([("ours", ours)])):
        assert np.mean(wrapper.fit(rows, marked).predict(rows) == -1) > 0.9
