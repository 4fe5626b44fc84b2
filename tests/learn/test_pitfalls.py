"""What users of similar tools reported: one test, or a few, for each complaint."""

import io
import json
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from learn.partly_labeled import blobs
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier

import cvxssl
from cvxssl import PessimisticClassifier, PessimisticOrdinalClassifier
from cvxssl.cli import main
from cvxssl.utils import clock

pytestmark = pytest.mark.filterwarnings("error::cvxssl.CvxsslWarning")
LINE = [[-2.0], [1.0], [-1.0], [2.0]]
LEVELS = ["low", "medium", "high"]


def report(fit):
    return " ".join(str(fit.solution_).split())


@pytest.fixture
def command(tmp_path, capsys):
    """Run ``cvxssl fit --json`` on a frame, and return the status, the result and standard error."""

    def run(frame, *options):
        frame.to_csv(tmp_path / "data.csv", index=False)
        status = main(["fit", str(tmp_path / "data.csv"), "--json", *options])
        out, err = capsys.readouterr()
        return status, out and json.loads(out), err

    return run


def test_minus_one_and_one_are_two_classes(command):
    fit = PessimisticClassifier().fit(sorted(LINE), [-1, -1, 1, 1])
    assert fit.classes_.tolist() == [-1, 1] and not fit.unlabeled_mask_.any()
    assert fit.predict(sorted(LINE)).tolist() == [-1, -1, 1, 1]
    _, result, err = command(pd.DataFrame({"x": [-2, -1, 1, 2], "label": [-1, -1, 1, 1]}))
    assert result["classes"] == [-1, 1] and not err


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
@pytest.mark.parametrize("y", [["a", "b", -1, -1], [0, 1, np.nan, np.nan]])
def test_two_classes_and_two_unlabeled_rows(y, form):
    fit = PessimisticClassifier().fit(LINE, form(y))
    assert fit.classes_.tolist() == y[:2]
    assert fit.unlabeled_mask_.tolist() == [False, False, True, True]
    assert fit.transduction_.tolist() == y[:2] * 2


@pytest.mark.parametrize("marker", [-1, np.nan, None, pd.NA])
def test_score_leaves_unlabeled_rows_out(marker):
    fit = PessimisticClassifier().fit(LINE, [0, 1, marker, marker])
    assert fit.score(LINE, [0, 1, marker, marker]) == 1
    assert fit.score(LINE, [0, marker, 1, marker]) == 0.5


def test_every_row_labeled_gives_the_supervised_fit_and_a_note():
    X, _, truth = blobs()
    fit = PessimisticClassifier().fit(X, truth)
    assert fit.decision_function(X) == pytest.approx(RidgeClassifier().fit(X, truth).decision_function(X), abs=1e-10)
    assert not fit.solution_.improved and "No row is unlabeled" in report(fit)


def test_a_result_equal_to_the_supervised_one_says_why_and_its_advice_works():
    X, y, _ = blobs()
    fit = PessimisticClassifier("logistic").fit(X, y)
    assert fit.coef_[0].tolist() == fit.solution_.baseline.coef.tolist()
    why, advice = report(fit).split("Why:")[1].split("To try, for a better model:")
    assert "never rises" in why and "label more rows" in advice and "ClassShare" in advice
    assert fit.fit(X, y, knowledge=cvxssl.ClassShare(1, 0.5, 0.5)).solution_.improved


def tf_idf(n_texts, n_words):
    rng, topics = np.random.default_rng(0), np.arange(n_texts) % 2
    texts = [" ".join([*(f"w{k}" for k in rng.integers(0, n_words, 10)), f"topic{topic}"]) for topic in topics]
    return TfidfVectorizer().fit_transform(texts), np.where(np.arange(n_texts) < 9, topics, -1)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_tf_idf_gives_the_dense_model(form):
    X, y = tf_idf(80, 40)
    estimator = PessimisticClassifier(knowledge=cvxssl.ClassCount(1, 36, 36))
    dense = estimator.fit(X.toarray(), y).decision_function(X.toarray())
    assert estimator.fit(form(X), y).solution_.improved
    assert estimator.decision_function(form(X)) == pytest.approx(dense, abs=1e-6)


def test_sparse_tf_idf_is_not_densified():
    X, y = tf_idf(3000, 30_000)
    tracemalloc.start()
    try:
        fit = PessimisticClassifier(knowledge=cvxssl.ClassShare(1, 0.5, 0.5)).fit(X, y)
        fit.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fit.solution_.improved and peak < 8 * X.shape[0] * X.shape[1] / 5


def test_a_text_column_is_named_with_the_way_to_leave_it_out(command):
    frame = pd.DataFrame(
        {"x": np.ravel(LINE), "town": ["Delft", "Leiden", "Gouda", "Breda"], "label": [0, 1, None, None]}
    )
    X, y = frame.drop(columns="label"), frame["label"]
    with pytest.raises(cvxssl.InputError, match=r"\.drop\(columns='town'\)"):
        PessimisticClassifier().fit(X, y)
    assert PessimisticClassifier().fit(X.drop(columns="town"), y).n_features_in_ == 1
    status, _, err = command(frame)
    assert status == 2 and "town" in err and "--ignore" in err
    assert command(frame, "--ignore", "town")[1]["columns"] == ["x"]


@pytest.mark.parametrize(
    "loss", ["quadratic", "absolute", "huber", "hinge", "squared_hinge", "logistic", "exponential"]
)
def test_predict_proba_exists_only_where_the_loss_gives_probabilities(loss):
    estimator, expected = PessimisticClassifier(loss), loss in ("logistic", "exponential")
    assert hasattr(estimator, "predict_proba") == expected
    assert hasattr(estimator.fit(LINE, [0, 1, -1, -1]), "predict_proba") == expected


def test_numeric_levels_work_as_they_are_and_words_need_an_order(command):
    X, y, _ = blobs(3)
    ranks, words = PessimisticOrdinalClassifier().fit(X, y), pd.Series(y).map(dict(enumerate(LEVELS)))
    predicted = ranks.predict(X).astype(int)
    assert set(predicted) == {0, 1, 2}
    assert (PessimisticOrdinalClassifier().fit(X, 3 + 2 * y).predict(X) == 3 + 2 * predicted).all()
    with pytest.raises(cvxssl.InputError, match="order must be stated"):
        PessimisticOrdinalClassifier().fit(X, words)
    listed = PessimisticOrdinalClassifier(classes=LEVELS).fit(X, words)
    categorical = PessimisticOrdinalClassifier().fit(X, words.astype(pd.CategoricalDtype(LEVELS, ordered=True)))
    for fit in (listed, categorical):
        assert fit.predict(X).tolist() == [LEVELS[k] for k in predicted]
        assert fit.thresholds_.tolist() == ranks.thresholds_.tolist()
    frame = pd.DataFrame({"x": X[:, 0], "label": words})
    assert command(frame, "--surrogate", "all_threshold")[0] == 2
    assert command(frame, "--surrogate", "all_threshold", "--classes", ",".join(LEVELS))[1]["classes"] == LEVELS


@pytest.mark.parametrize("loss", ["quadratic", "hinge", "logistic"])
def test_a_middle_level_with_no_labeled_row_gets_no_room_whatever_the_solver(loss):
    X, y, _ = blobs(n_unlabeled=0)
    with pytest.warns(cvxssl.CvxsslWarning, match="No labeled row has the label 1"):
        fits = [PessimisticOrdinalClassifier(loss, classes=[0, 1, 2], solver=s).fit(X, 2 * y) for s in (None, "SCS")]
    assert [*fits[0].thresholds_, *fits[1].thresholds_] == pytest.approx([fits[0].thresholds_[0]] * 4, abs=1e-7)


def test_a_top_level_with_no_labeled_row_gets_the_least_threshold_that_costs_nothing():
    with pytest.warns(cvxssl.CvxsslWarning, match="No labeled row has the label 'high'"):
        fit = PessimisticOrdinalClassifier("hinge", classes=LEVELS).fit(LINE, ["low", "medium"] * 2)
    assert fit.thresholds_[1] == pytest.approx((LINE @ fit.coef_[0]).max() + 1, abs=1e-7)


@pytest.mark.parametrize("settings", [{"loss": "logistic"}, {"surrogate": "cumulative_link"}])
def test_a_top_level_with_no_labeled_row_is_an_error_where_its_threshold_would_be_infinite(settings):
    with pytest.raises(cvxssl.InputError, match="'high'"):
        PessimisticOrdinalClassifier(classes=LEVELS, **settings).fit(LINE, ["low", "medium", "low", None])


def test_pairs_are_formed_within_a_query_only():
    qid = np.array([1, 2, 1, 2, 1, 2])
    differences, signs, unknown = cvxssl.pairs(np.eye(6), [2, 0, 1, 5, None, 5], qid)
    better_and_worse = sorted((row.argmax(), row.argmin()) for row in differences * signs[:, None])
    assert better_and_worse == [(0, 2), (3, 1), (5, 1)]
    assert sorted(np.flatnonzero(row).tolist() for row in unknown) == [[0, 4], [2, 4]]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_700_000_rows_show_progress_and_stop_at_the_time_limit(monkeypatch):
    X, y, _ = blobs(n_labeled=40, n_unlabeled=700_000 - 40)
    monkeypatch.setattr(clock, "_QUIET_SECONDS", 0.0)
    monkeypatch.setattr(sys, "stderr", Terminal())
    stopped = PessimisticClassifier(time_limit=0).fit(X, y)
    assert "Stopped early" in report(stopped) and stopped.transduction_.shape == (700_000,)
    finished = PessimisticClassifier(time_limit=600).fit(X, y)
    assert "[step " in sys.stderr.getvalue()
    assert finished.solution_.improved and "Stopped early" not in report(finished)
    assert stopped.solution_.lower <= finished.solution_.upper <= stopped.solution_.upper <= 0
