"""The estimators are Problem under another name, and behave in scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from learn.partly_labeled import blobs
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvxssl
from cvxssl import PessimisticClassifier, PessimisticOrdinalClassifier
from cvxssl.model.surrogates import SURROGATES

pytestmark = pytest.mark.filterwarnings("error::cvxssl.CvxsslWarning")
X, Y, TRUTH = blobs()
COSTS = cvxssl.CostSensitive([[0, 1, 5], [2, 0, 1], [3, 1, 0]])


def estimator_for(surrogate, **settings):
    is_ordinal = surrogate is COSTS or SURROGATES[surrogate].is_ordinal
    return (PessimisticOrdinalClassifier if is_ordinal else PessimisticClassifier)(surrogate=surrogate, **settings)


def test_a_fit_is_the_problem_on_the_same_rows(tmp_path):
    rng = np.random.default_rng(0)
    order, weights = rng.permutation(len(Y)), rng.uniform(0.5, 2, len(Y))
    rows, y, truth = X[order], Y[order], TRUTH[order]
    hidden = np.isnan(y)
    first, second = np.flatnonzero(hidden)[[3, 7]]
    share = cvxssl.ClassShare(1, 0.4, 0.6)
    fit = PessimisticClassifier("huber", 2.0, 0.25, knowledge=share, fit_intercept=False).fit(
        rows,
        y,
        sample_weight=weights,
        knowledge=[cvxssl.Candidates(first, [truth[first]]), cvxssl.SameLabel(first, second)],
    )
    problem = cvxssl.Problem(
        rows[~hidden],
        y[~hidden],
        rows[hidden],
        loss="huber",
        penalty=cvxssl.L1(0.5) + cvxssl.L2(1.5),
        fit_intercept=False,
        knowledge=[cvxssl.Candidates(3, [truth[first]]), cvxssl.SameLabel(3, 7), share],
        sample_weight=weights[~hidden],
        unlabeled_weight=weights[hidden],
    )
    fit.solution_.certificate.save(tmp_path / "proof.json")
    check = cvxssl.verify(tmp_path / "proof.json")
    assert check.valid and check.fingerprint == problem.fingerprint
    assert fit.solution_.improved and f"rows {first} and {second} have the same label" in str(fit.solution_)
    assert fit.coef_.tolist() == [problem.solve().model.coef.tolist()] and fit.intercept_.tolist() == [0]
    assert fit.unlabeled_mask_.tolist() == hidden.tolist()
    assert fit.transduction_.tolist() == np.where(hidden, fit.predict(rows), y).tolist()


def test_transduction_keeps_a_label_that_the_model_gets_wrong():
    fit = PessimisticClassifier().fit([[-1], [-1], [-1], [1], [1], [2]], ["a", "a", "b", "b", "b", None])
    assert fit.predict([[-1]]).tolist() == ["a"]
    assert fit.transduction_.tolist() == ["a", "a", "b", "b", "b", "b"]


@pytest.mark.parametrize(
    "classes",
    [np.array([False, True]), np.array([3, 9], np.uint8), np.array(["2020", "2021"], "M8[ns]"), np.array([b"a", b"b"])],
)
def test_predictions_have_the_type_of_the_labels(classes):
    fit = PessimisticClassifier().fit([[-1], [1]], classes)
    assert fit.predict([[-1], [1]]).dtype == classes.dtype
    assert (fit.predict([[-1], [1]]) == classes).all() and fit.score([[-1], [1]], classes) == 1


@pytest.mark.parametrize(
    ("surrogate", "n_classes"),
    [(name, k) for name in SURROGATES for k in (2, 3) if (name, k) != ("binary", 3)] + [(COSTS, 3)],
)
def test_every_surrogate_fits_with_the_defaults_and_its_scores_give_its_predictions(surrogate, n_classes):
    rows, y, _ = blobs(n_classes, n_unlabeled=4)
    fit = pickle.loads(pickle.dumps(estimator_for(surrogate).fit(rows, y)))
    new = 3 * np.random.default_rng(0).standard_normal((200, 3))
    scores = fit.decision_function(new)
    assert scores.shape == ((200,) if n_classes == 2 else (200, 3))
    assert fit.predict(new).tolist() == (scores > 0 if n_classes == 2 else scores.argmax(1)).tolist()
    problem = cvxssl.Problem(rows[:12], y[:12], rows[12:], surrogate=surrogate, penalty=cvxssl.L2(1))
    assert fit.predict(new).tolist() == problem.solve().model.predict(new).tolist()


@pytest.mark.parametrize(
    ("surrogate", "loss"),
    [
        *(("multinomial", None), ("cumulative_link", None)),
        *(
            (name, loss)
            for name in ("binary", "one_vs_rest", "weston_watkins", "all_threshold", "immediate_threshold")
            for loss in ("logistic", "exponential")
        ),
    ],
)
def test_probabilities_are_the_frequencies_where_features_say_nothing(surrogate, loss):
    counts = np.array([3, 7] if surrogate == "binary" else [2, 7, 4, 1])
    estimator = estimator_for(surrogate, loss=loss)
    assert hasattr(estimator, "predict_proba")
    estimator.fit(np.zeros((counts.sum(), 1)), np.repeat(np.arange(len(counts)), counts))
    assert estimator.predict_proba([[0]])[0] == pytest.approx(counts / counts.sum(), abs=1e-7)
    assert estimator.predict_log_proba([[0]])[0] == pytest.approx(np.log(counts / counts.sum()), abs=1e-6)


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "multinomial", "all_threshold", "immediate_threshold"])
def test_probabilities_sum_to_one_far_from_the_rows(surrogate):
    rows, y, _ = blobs(3, n_unlabeled=0)
    fit = estimator_for(surrogate, loss=None if surrogate == "multinomial" else "logistic").fit(rows, y)
    probabilities = fit.predict_proba(np.vstack([rows * size for size in (1, 30, 1e6)]))
    assert probabilities.min() >= 0 and probabilities.sum(1) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("surrogate", "loss"),
    [
        *((name, "logistic") for name in ("one_vs_one", "crammer_singer", "lee_lin_wahba", COSTS)),
        *((name, "quadratic") for name in ("one_vs_rest", "all_threshold", "least_absolute_error")),
    ],
)
def test_other_scores_are_not_passed_off_as_probabilities(surrogate, loss):
    estimator = estimator_for(surrogate, loss=loss)
    assert not hasattr(estimator, "predict_proba")
    assert not hasattr(estimator.fit(*blobs(3, n_unlabeled=0)[:2]), "predict_log_proba")


def test_a_pickle_keeps_the_exact_answer():
    fit = PessimisticClassifier(exact=True, solver="CLARABEL", solver_params={"max_iter": 100}).fit(X, Y)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.solution_.exact.value == fit.solution_.exact.value < 0
    assert copy.decision_function(X).tolist() == fit.decision_function(X).tolist()


def test_a_parallel_grid_search_over_a_pipeline_equals_a_serial_one():
    frame, y = pd.DataFrame(X, columns=["a", "b", "c"]), pd.Series(Y).map({0: "no", 1: "yes"})
    loss, knowledge = cvxssl.PiecewiseLoss([], [(1, -2, 1)]), [cvxssl.ClassShare.from_prevalence("yes", 0.5)]
    pipeline = make_pipeline(StandardScaler(), PessimisticClassifier(loss, knowledge=knowledge))
    pipeline.set_output(transform="pandas")
    grid = {"pessimisticclassifier__alpha": [0.1, 10]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, cv=cvxssl.LabeledKFold(2), scoring="roc_auc", n_jobs=n_jobs, error_score="raise")
        for n_jobs in (1, 2)
    )
    assert parallel.fit(frame, y).cv_results_["mean_test_score"] == pytest.approx(
        serial.fit(frame, y).cv_results_["mean_test_score"]
    )
    best = parallel.best_estimator_[-1]
    assert best.feature_names_in_.tolist() == ["a", "b", "c"] and "95% confidence" in str(best.solution_)
    assert clone(best).get_params() == best.get_params()


def test_the_saved_model_matches_columns_by_name(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    fit = PessimisticClassifier().fit(frame, Y)
    fit.solution_.model.save(tmp_path / "model.json")
    assert (cvxssl.load_model(tmp_path / "model.json").predict(frame[["c", "a", "b"]]) == fit.predict(frame)).all()


def test_score_reads_labels_as_the_fit_did():
    rows = [[-1], [1], [1], [1]]
    signs = PessimisticClassifier().fit(rows, [-1, 1, None, None])
    assert signs.score(rows, [-1, 1, -1, 7]) == 0.5
    assert (
        PessimisticClassifier().fit(rows, [0, 1, 1, 1]).score(rows, [0, -1, -1, 0], sample_weight=[3, 9, 9, 1]) == 0.75
    )
    assert PessimisticClassifier(unlabeled=0).fit(rows, [-1, 1, 0, 0]).score(rows, [-1, 1, 0, None]) == 1
    with pytest.raises(cvxssl.InputError, match="LabeledKFold"):
        signs.score(rows, [None] * 4)


@pytest.mark.parametrize(
    "statement",
    [
        cvxssl.SameLabel(20, 22),
        cvxssl.Candidates(20, [0]),
        cvxssl.ClassCount(1, 0, 1, rows=[20, 21]),
        cvxssl.ClassCount(1, 0, 1, rows=np.arange(len(Y)) >= 40),
        cvxssl.LinearKnowledge(np.eye(1, 60), [0.5]),
        lambda q: [q[0, 1] <= 0.5],
    ],
)
def test_knowledge_that_names_rows_goes_to_fit_only(statement):
    with pytest.raises(cvxssl.InputError, match="names rows"):
        PessimisticClassifier(knowledge=[statement]).fit(X, Y)
    assert "stated knowledge" in str(PessimisticClassifier().fit(X, Y, knowledge=statement).solution_)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"alpha": -1}, {}, "alpha must not be negative"),
        ({"alpha": "1"}, {}, "alpha must be a finite number"),
        ({"l1_ratio": 2}, {}, "l1_ratio"),
        ({"loss": "log"}, {}, "Unknown loss"),
        ({"loss": "hinge", "surrogate": "multinomial"}, {}, "its own loss"),
        ({"surrogate": "all_threshold"}, {}, "PessimisticOrdinalClassifier"),
        ({"solver": "nope"}, {}, "nope"),
        ({"time_limit": -1}, {}, "time_limit"),
        ({"exact": "no"}, {}, "True or False"),
        ({}, {"knowledge": cvxssl.SameLabel(0, 20)}, "row 0 .* has a label"),
        ({}, {"sample_weight": np.ones(12)}, "42 rows"),
        ({}, {"y": Y[:12]}, "Unlabeled rows need one too"),
        ({}, {"X": np.where(X > 5, np.nan, X)}, "NaN"),
        ({}, {"X": pd.DataFrame({"a": X[:, 0], "when": pd.Timestamp(2020, 1, 1)})}, "'when'"),
    ],
)
def test_a_refused_fit_names_the_cause_and_keeps_the_last_model(settings, arguments, message):
    estimator = PessimisticClassifier().fit(X[:12, :1], Y[:12])
    before = estimator.decision_function(X[:, :1])
    with pytest.raises(cvxssl.InputError, match=message):
        estimator.set_params(**settings).fit(**{"X": X, "y": Y} | arguments)
    assert estimator.decision_function(X[:, :1]).tolist() == before.tolist()


def test_warnings_point_at_the_call():
    with pytest.warns(Warning) as caught:
        PessimisticClassifier().fit([[0], [1]], [[-1], [1]])
        PessimisticClassifier(classes=[0, 1]).fit([[0], [1]], [1, 1])
    assert [warning.filename for warning in caught] == [__file__] * 2
