"""fit --cv and --alpha auto, against scikit-learn's cross-validation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import cvxssl
from cvxssl.api.problem import data_of
from cvxssl.cli import main
from cvxssl.errors import warn
from cvxssl.learn import validation
from cvxssl.learn.held_out import HeldOut
from cvxssl.learn.validation_report import as_text
from cvxssl.utils.clock import OutOfTime

L = 18
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
LABELED_FOLDS = cvxssl.LabeledKFold(3, shuffle=True, random_state=0)
KNOWN, SHARE = "--loss logistic --share 1=0.4:0.4", cvxssl.ClassShare(1, 0.4, 0.4)


def rows(n_classes=2):
    truth = np.arange(60) % n_classes
    X = np.random.default_rng(1).standard_normal((60, 4)) + np.outer(truth, [1.8, 0, 0, 0])
    X[L:] *= 3
    return scale(X), np.where(np.arange(60) < L, truth, np.nan)


X, Y = rows()


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """The JSON, or None after an error. ``fit.err`` is what went to standard error."""
    monkeypatch.chdir(tmp_path)

    def run(flags, X=X, y=Y):
        pd.DataFrame(X).add_prefix("x").assign(label=pd.array(y, "Int64")).to_csv("data.csv", index=False)
        status = main(f"fit data.csv --json --method newton {flags}".split())
        out, run.err = capsys.readouterr()
        assert status in (0, 2)
        return None if status else json.loads(out)

    return run


def said(answer):
    return " ".join(answer["report"].split())


def test_the_errors_are_scikit_learns(fit):
    answer = fit("--cv 3 --alpha 0.5 --no-standardize")
    cv, ours = answer["cv"], cvxssl.PessimisticClassifier(alpha=0.5, method="newton")
    predicted = cross_val_predict(RidgeClassifier(0.5), X[:L], Y[:L], cv=FOLDS)
    scores = cross_val_predict(RidgeClassifier(0.5), X[:L], Y[:L], cv=FOLDS, method="decision_function")
    theirs = {"error": np.mean(predicted != Y[:L]), "loss": np.mean((2 * Y[:L] - 1 - scores) ** 2)}
    assert cv["supervised"] == pytest.approx(theirs)
    assert cv["pessimistic"]["error"] == pytest.approx(1 - cross_val_score(ours, X, Y, cv=LABELED_FOLDS).mean())
    assert (cv["n_tested"], cv["better"], cv["alphas"]) == (L, None, None)
    assert "too few to tell the two fits apart" in said(answer)
    plain = fit("--alpha 0.5 --no-standardize")
    assert (
        plain["cv"] is None and plain["coef"] == answer["coef"] and fit("--cv 3 --alpha 0.5 --no-standardize") == answer
    )


@pytest.mark.parametrize(("n_classes", "flags"), [(2, "--loss logistic"), (3, "--surrogate multinomial")])
def test_the_supervised_log_loss_is_scikit_learns(fit, n_classes, flags):
    X, y = rows(n_classes)
    answer = fit(f"--cv 3 --no-standardize {flags}", X, y)
    theirs = cross_val_predict(LogisticRegression(C=0.5, tol=1e-10), X[:L], y[:L], cv=FOLDS, method="predict_proba")
    assert answer["cv"]["supervised"]["log_loss"] == pytest.approx(log_loss(y[:L], theirs), rel=1e-6)
    assert n_classes > 2 or "the two fits were the same" in said(answer)


def test_auto_chooses_as_a_grid_search_does_and_fits_with_that_alpha(fit):
    answer = fit(f"--alpha auto --cv 3 {KNOWN} --model m.json --certificate p.json")
    ours = cvxssl.PessimisticClassifier("logistic", knowledge=SHARE, method="newton")
    pipeline = Pipeline([("scale", StandardScaler()), ("fit", ours)])
    search = GridSearchCV(pipeline, {"fit__alpha": validation.ALPHAS}, cv=LABELED_FOLDS, scoring="neg_log_loss").fit(
        X, Y
    )
    tried = [each["pessimistic"]["log_loss"] for each in answer["cv"]["alphas"]]
    assert tried == pytest.approx(-search.cv_results_["mean_test_score"], rel=1e-5)
    assert answer["alpha"] == search.best_params_["fit__alpha"] != 1
    assert answer["cv"]["pessimistic"]["log_loss"] == min(tried) != answer["cv"]["supervised"]["log_loss"]
    assert f"Chose alpha = {answer['alpha']:g}" in said(answer) and "optimistic" in said(answer)
    direct = fit(f"--alpha {answer['alpha']} {KNOWN}")
    assert answer["report"].startswith(direct["report"]) and answer["fingerprint"] == direct["fingerprint"]
    assert main(["verify", "p.json", "--model", "m.json", "--data", "data.csv"]) == 0


def test_without_probabilities_the_error_chooses_and_the_loss_breaks_ties(fit):
    answer = fit("--alpha auto --cv 3")
    assert answer["alpha"] == min(answer["cv"]["alphas"], key=lambda each: each["pessimistic"]["error"])["alpha"]
    error, loss = (np.tile(np.reshape(means, (3, 1, 1)), (1, 2, 1)) for means in ([0, 0, 1], [2, 3, 1]))
    assert HeldOut({"error": error, "loss": loss}, np.ones((1, 3)), (0.1, 1, 10), 1, 1, 0, None).alpha == 0.1


def test_ordered_levels_are_also_measured_by_their_distance(fit):
    X, y = rows(3)
    cv = fit("--cv 3 --surrogate all_threshold --loss hinge", X, y)["cv"]
    ours = make_pipeline(StandardScaler(), cvxssl.PessimisticOrdinalClassifier("hinge", method="newton"))
    distance = -cross_val_score(ours, X, y, cv=LABELED_FOLDS, scoring="neg_mean_absolute_error").mean()
    assert cv["pessimistic"]["absolute_error"] == pytest.approx(distance) and "log_loss" not in cv["pessimistic"]


@pytest.mark.parametrize("flags", ["--loss logistic", "--surrogate cumulative_link"])
def test_a_class_of_one_row_stays_in_every_fit_and_one_of_two_is_tested(fit, flags):
    answer = fit(f"--cv 3 {flags}", y=np.append([2, 3, 3], Y[3:]))
    assert answer["cv"]["n_tested"] == L - 1 and "never held out" in said(answer) and not fit.err


def test_auto_takes_fewer_folds_where_there_are_fewer_labels(fit):
    assert fit("--alpha auto", y=np.where(np.arange(60) < 4, Y, np.nan))["cv"]["folds"] == 4


@pytest.mark.parametrize(
    ("flags", "n_labeled", "message"),
    [
        ("--cv 1", L, "2 or more"),
        ("--cv 2.5", L, "2 or more"),
        ("--cv 19", L, "more folds than the 18 labeled rows"),
        ("--alpha best", L, "'auto' or a number"),
        ("--cv 2", 3, "too few to cross-validate"),
        ("--alpha auto", 2, "too few to cross-validate"),
    ],
)
def test_what_cannot_be_validated_is_refused(fit, flags, n_labeled, message):
    assert fit(flags, y=np.where(np.arange(60) < n_labeled, Y, np.nan)) is None and message in fit.err


def test_a_fold_that_fails_does_not_cost_the_fit(fit):
    y = np.where(np.arange(60) < L, X[:, 0] > np.median(X[:L, 0]), np.nan)
    y[X[:L, 0].argmax()] = 0  # Without this row the classes are separable.
    answer = fit("--cv 3 --loss logistic --alpha 0", X[:, :1], y)
    assert answer["coef"] and answer["cv"]["pessimistic"] is None and "failed" in said(answer)
    assert fit.err.count("warning") == 1


def test_with_no_time_alpha_is_the_default_and_there_are_no_figures(fit):
    answer = fit("--alpha auto --time-limit 0")
    assert (answer["alpha"], answer["cv"]["n_tested"]) == (1, 0) and "Alpha is the default" in said(answer)


def test_only_whole_folds_count_when_the_time_runs_out(fit, monkeypatch):
    class EightFits(validation.Clock):
        def tick(self, doing):
            super().tick(doing)
            if self._steps > 8:
                raise OutOfTime

    monkeypatch.setattr(validation, "Clock", EightFits)
    answer = fit("--alpha auto --cv 3")
    assert (answer["cv"]["folds_finished"], answer["cv"]["n_tested"]) == (1, 6) and "only 1 of" in said(answer)


def test_a_problems_warning_is_shown_once(fit, monkeypatch):
    state = cvxssl.Problem._state

    def warning(problem, *arguments):
        warn(f"Doubt about {data_of(problem).game.n_labeled} rows.")
        state(problem, *arguments)

    monkeypatch.setattr(cvxssl.Problem, "_state", warning)
    assert fit("--alpha auto --cv 2") and fit.err == "cvxssl: warning: Doubt about 18 rows.\n"


@pytest.mark.parametrize(
    ("wins", "losses", "n_rows", "n_alphas", "words"),
    [
        (5, 0, 20, 1, "too few"),
        (6, 0, 20, 1, "The pessimistic fit has the lower error"),
        (6, 0, 20, 6, "too few"),
        (3, 14, 99, 1, "The supervised fit has the lower error"),
        (2, 1, 2000, 1, "within 0.01"),
    ],
)
def test_the_verdict_is_the_sign_tests(wins, losses, n_rows, n_alphas, words):
    place = np.arange(n_rows)
    errors = np.tile([place < losses, place >= n_rows - wins], (n_alphas, 1, 1))
    cv = HeldOut(
        {"error": errors, "loss": errors}, np.ones((5, n_alphas), bool), validation.ALPHAS[:n_alphas], 1, 5, 0, None
    )
    assert cv.p_value == pytest.approx(min(1, n_alphas * 2 * binom.cdf(min(wins, losses), wins + losses, 0.5)))
    assert words in " ".join(as_text(cv).split())
