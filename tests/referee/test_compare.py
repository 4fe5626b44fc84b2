"""compare, as a function and as a command."""

import json
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

import cvxssl
from cvxssl.cli import main
from cvxssl.referee.compare.entries import TITLES

MEASURES = ["loss_given", "loss_held_out", "error_given", "error_held_out"]
Y = np.arange(60) % 2
X = np.random.default_rng(0).standard_normal((60, 3)) + np.outer(Y, [2, 0, 0])
SMALL = {"n_labeled": 6, "repeats": 2, "folds": 3}


def small(methods=None, X=X, y=Y, **settings):
    return cvxssl.compare(X, y, methods, **SMALL | settings)


def of(comparison, method):
    return comparison.results.loc[comparison.results["method"] == method, MEASURES].to_numpy()


def read(path):
    return pd.read_csv(path, converters=dict.fromkeys(MEASURES, float))


class Spy(ClassifierMixin, BaseEstimator):
    """Notes the rows that it meets, and then spoils them."""

    seen = None

    def fit(self, X, y):
        self.classes_ = np.unique(y[y >= 0])
        Spy.seen.append([X.copy(), y.copy()])
        X[:] = 0
        return self

    def predict(self, X):
        Spy.seen[-1].append(X.copy())
        X[:] = 0
        return np.zeros(len(X), dtype=int)


class Faulty(RidgeClassifier):
    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "raises" and y[2] == 0:
            raise RuntimeError("no\nluck")
        super().fit(X[y >= 0], y[y >= 0])
        self.coef_ = self.coef_ * (np.nan if self.fault == "nan" else 1)
        return self

    def predict(self, X):
        return super().predict(X)[:, None] if self.fault == "shape" else super().predict(X)


def test_the_pessimistic_loss_is_never_worse_while_self_learnings_sometimes_is(shared):
    table = pd.read_csv(shared / "data" / "haberman.csv")
    found = cvxssl.compare(table.iloc[:, :-1], table["label"], ["pessimistic", "self_learning"], alpha=0, repeats=1)
    supervised, worse = of(found, "supervised")[:, 0], found.summary.set_index("method")["loss_given_worse"]
    assert len(supervised) == 10 and set(found.results["n_labeled"]) == {20}
    assert (of(found, "pessimistic")[:, 0] <= supervised).all() and (of(found, "pessimistic")[:, 0] < supervised).any()
    assert worse["pessimistic"] == 0 < worse["self_learning"] == (of(found, "self_learning")[:, 0] > supervised).sum()


def test_the_splits_and_measures_are_those_of_the_protocol():
    Spy.seen, y = [], np.where(np.arange(60) < 2, 2, Y)  # a class of two rows
    found = small([Spy()], y=y, alpha=2, standardize=False)
    splits, held = Spy.seen[1:], []  # the first fit is a trial
    for (given, labels, _, held_out), ours, oracle in zip(
        splits, of(found, "supervised"), of(found, "all_labels"), strict=True
    ):
        rows, others = ([X[:, 0].tolist().index(x) for x in part[:, 0]] for part in (given, held_out))
        assert sorted(rows + others) == list(range(60))
        assert set(labels[:6]) == {0, 1, 2} and (labels[:6] == y[rows[:6]]).all() and (labels[6:] == -1).all()
        t = 2 * np.eye(3)[y] - 1
        for known, measures in ((rows[:6], ours), (rows, oracle)):
            ridge = Ridge(2).fit(X[known], t[known])
            losses, wrong = ((ridge.predict(X) - t) ** 2).sum(1), ridge.predict(X).argmax(1) != y
            penalised = (losses[rows].sum() + 2 * np.sum(ridge.coef_**2)) / len(rows)
            assert measures == pytest.approx(
                [penalised, losses[others].mean(), wrong[rows].mean(), wrong[others].mean()]
            )
        held.append(others)
    assert sorted(np.ravel(held[:3])) == sorted(np.ravel(held[3:])) == list(range(60)) and set(held[0]) != set(held[3])


def test_a_curve_adds_unlabeled_rows_to_the_same_labeled_ones_scaled_without_the_held_out():
    Spy.seen = []
    found = small([Spy()], n_unlabeled="curve", repeats=1)
    assert found.summary["n_unlabeled"].unique().tolist() == [2, 4, 8, 16, 32, 34]
    *smaller, largest = (seen[0] for seen in Spy.seen[1:7])
    assert all((part == largest[: len(part)]).all() for part in smaller)
    assert largest.mean(0) == pytest.approx(0, abs=1e-12) and largest.std(0) == pytest.approx(1)


def test_the_summary_holds_means_spreads_over_repeats_and_counts():
    found = small(["icls"])
    ours, supervised, row = of(found, "icls"), of(found, "supervised"), found.summary.iloc[1]
    assert row[MEASURES].tolist() == pytest.approx(ours.mean(0))
    assert [row[f"{name}_sd"] for name in MEASURES] == pytest.approx(ours.reshape(2, 3, 4).mean(1).std(0, ddof=1))
    assert [row[f"{name}_worse"] for name in MEASURES] == (ours > supervised + 1e-8).sum(0).tolist()
    assert f"{row['loss_given']:.3f}" in next(line for line in str(found).splitlines() if line.startswith("icls"))


def test_the_default_methods_are_those_for_the_loss():
    def names(**settings):
        found = small(repeats=1, folds=2, n_unlabeled=2, **settings)
        assert found.results[MEASURES].notna().all(axis=None)
        return found.summary["method"].tolist()[1:-1]

    iris = dict(zip("Xy", load_iris(return_X_y=True), strict=True))
    assert names(**iris) == ["pessimistic", "self_learning", "soft_self_learning", "icls", "euclidean_projection"]
    assert names(loss="hinge") == ["pessimistic", "self_learning", "tsvm"]
    assert names(loss="logistic") == ["pessimistic", "self_learning"]


def test_self_learning_follows_the_loss():
    peer = SelfTrainingClassifier(LogisticRegression(C=0.5, tol=1e-10), threshold=0.0)
    # With one unlabeled row, one round of labeling is all there is.
    found = small({"ours": "self_learning", "peer": peer}, loss="logistic", n_unlabeled=1, repeats=1)
    assert of(found, "ours")[:, 1:] == pytest.approx(of(found, "peer")[:, 1:], abs=1e-5)
    assert "not fitted with it" not in str(found)


def test_a_method_with_another_loss_says_so_everywhere(tmp_path):
    from matplotlib import pyplot, text

    pyplot.switch_backend("agg")
    own = dict.fromkeys(["icls", "euclidean_projection", "soft_self_learning", "SelfLearning"], "quadratic")
    methods = [*list(own)[:3], cvxssl.methods.SelfLearning(), "tsvm", RidgeClassifier()]
    found = small(methods, loss="logistic", repeats=1, folds=2, n_unlabeled=2)
    own["tsvm"] = "hinge"
    found.save(tmp_path / "results.csv")
    expected = own | {"supervised": "logistic", "all_labels": "logistic", "RidgeClassifier": ""}
    for table in found.summary, pd.read_csv(tmp_path / "results.csv", keep_default_na=False):
        assert dict(zip(table["method"], table["fitted_loss"], strict=True)) == expected
    assert all(f"\n{name} ({loss} fit) " in str(found) for name, loss in own.items())

    curves = small("icls", loss="logistic", repeats=1, folds=2, n_unlabeled=[4, 8])
    for comparison, marked in ((found, own), (curves, {"icls": "quadratic"})):
        figure = comparison.plot()
        texts = {piece.get_text().replace("\n", " ") for piece in figure.findobj(text.Text)}
        pyplot.close(figure)
        assert "Logistic loss on the given rows" in texts
        assert texts >= {f"{TITLES.get(name, name)} ({loss} fit)" for name, loss in marked.items()}


def test_any_estimator_can_join():
    scaled = make_pipeline(StandardScaler(), RidgeClassifier())
    found = small([RidgeClassifier(alpha=1), LabelSpreading(gamma=1), ("scaled", scaled)])
    assert of(found, "RidgeClassifier") == pytest.approx(of(found, "supervised"))
    assert "take -1 for a class: RidgeClassifier, scaled." in str(found)
    assert np.isnan(of(found, "LabelSpreading")).all(0).tolist() == [True, True, False, False]
    assert found.summary["loss_given_worse"].isna().tolist() == [False, False, True, False, False]
    assert not hasattr(scaled, "classes_")


@pytest.mark.parametrize(("form", "n_classes"), [(np.array, 2), (sparse.csr_array, 2), (np.array, 3)])
def test_a_wrapper_of_a_linear_estimator_has_a_loss_on_the_given_rows(form, n_classes):
    ridge, logistic = RidgeClassifier(solver="lsqr", tol=1e-12), LogisticRegression(C=0.5, tol=1e-10)
    methods = {
        "doubled": make_pipeline(FunctionTransformer(lambda X: 2 * X), clone(ridge).set_params(alpha=4)),
        "each": OneVsRestClassifier(ridge),
        "logistic": logistic,
        "never sure": SelfTrainingClassifier(logistic, threshold=1 - 1e-12),
        "curved": make_pipeline(PolynomialFeatures(), ridge),
    }
    found = small(methods, X=form(X), y=np.arange(60) % n_classes, repeats=1, folds=2)
    for name, same in [("doubled", "supervised"), ("each", "supervised"), ("never sure", "logistic")]:
        assert of(found, name) == pytest.approx(of(found, same), rel=1e-5)
    assert np.isnan(of(found, "curved")).all(0).tolist() == [True, False, False, False]


def test_the_cited_learners_join_by_name(monkeypatch):
    monkeypatch.setattr("cvxssl.methods._separators._SEARCHES", 5)
    found = small(["safe_ensemble", "s4vm", "pessimistic_lda"], loss="logistic", n_labeled=10, repeats=1, folds=2)
    assert found.summary["fitted_loss"].tolist()[1:4] == ["logistic", "hinge", "likelihood"]
    assert (found.summary["error_held_out"] < 0.4).all() and "pessimistic_lda (likelihood fit)" in str(found)


def test_a_method_that_fails_is_shown_and_the_run_goes_on():
    with pytest.warns(cvxssl.CvxsslWarning, match="failed in") as caught:
        found = small({fault: Faulty(fault) for fault in ("raises", "nan", "shape", "none")})
    failed = found.summary.set_index("method")["n_failed"]
    assert 0 < failed["raises"] < 6 == failed["nan"] == failed["shape"] and failed["none"] == 0 and len(caught) == 3
    assert "RuntimeError: no luck" in str(found)


def test_a_method_is_fitted_under_the_users_own_warning_filters():
    seen = []

    def spy(X):
        seen.append(list(warnings.filters))
        return X

    method = make_pipeline(FunctionTransformer(spy), RidgeClassifier())
    cvxssl.compare({"named": (X, Y)}, methods=[method], n_labeled=10, repeats=1, folds=2)
    assert seen and all(filters == warnings.filters for filters in seen)


def test_a_methods_warnings_come_once():
    with pytest.warns(cvxssl.CvxsslWarning, match="SelfLearning, on 6 of 6 splits") as caught:
        small(cvxssl.methods.SelfLearning(max_iter=1))
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_the_form_of_the_data_does_not_matter():
    def measures(**data):
        return of(small("icls", repeats=1, **data), "icls")

    expected = measures()
    assert (measures(y=2 * Y - 1) == expected).all()
    assert measures(X=sparse.csr_array(np.column_stack([X, 0 * Y]))) == pytest.approx(expected, 1e-5)
    with pytest.warns(cvxssl.CvxsslWarning, match="2 row.s. have no label"):
        padded = measures(X=np.vstack([X, X[:2]]), y=[*np.array(["a", "b"])[Y], None, None])
    assert (padded == expected).all()


def on_workers(**settings):
    """The results of a method of ours, and of one that needs a seed."""
    methods = ["pessimistic", SGDClassifier(max_iter=5, tol=None)]
    return small(methods, **{"folds": 2, "n_unlabeled": 8} | settings).results


@pytest.fixture(scope="module")
def alone():
    return on_workers()


def test_the_result_depends_on_the_seed_and_not_on_the_workers(alone, capsys):
    from joblib.externals.loky import get_reusable_executor

    try:
        assert on_workers(n_jobs=2, progress=True).equals(alone)
    finally:
        get_reusable_executor().shutdown()
    assert "0/4" in capsys.readouterr().err
    assert on_workers(repeats=1).equals(alone[alone["repeat"] == 0])
    assert not on_workers(repeats=1, seed=1).equals(alone[alone["repeat"] == 0])


def test_a_dask_cluster_does_the_work_and_gives_the_same_result(alone, capsys, data):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    settings = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local, **settings) as cluster:
        assert on_workers(cluster=cluster.scheduler_address).equals(alone)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 0
        with Client(cluster, set_as_default=False) as client:
            assert on_workers(cluster=client).equals(alone)
            assert client.status == "running"
        assert command(capsys, data, "--cluster", cluster.scheduler_address) == command(capsys, data)


@pytest.mark.parametrize("cluster", ["", True, "tcp://", 8786])
def test_an_incomplete_address_is_refused_before_dask_sees_it(cluster, monkeypatch):
    class Client:
        def __init__(self, *_, **__):
            pytest.fail("Dask would have chosen an address")

    monkeypatch.setattr("distributed.Client", Client)
    with pytest.raises(cvxssl.InputError, match="HOST:PORT"):
        small(cluster=cluster)


def test_a_cluster_that_does_not_answer_or_dask_missing_is_a_clear_error(monkeypatch):
    class Client:
        def __init__(self, *_, **__):
            raise OSError("Timed out")

    monkeypatch.setattr("distributed.Client", Client)
    with pytest.raises(cvxssl.InputError, match="Cannot reach"):
        small(cluster="tcp://scheduler.invalid:1")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cvxssl.CvxsslError, match="pip install distributed"):
        small(cluster="tcp://scheduler.invalid:1")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"methods": ["icsl"]}, "Unknown method"),
        ({"methods": ["icls", "icls"]}, "taken"),
        ({"methods": {"supervised": RidgeClassifier()}}, "taken"),
        ({"methods": [RidgeClassifier]}, "instance"),
        ({"methods": [Ridge()]}, "regressor"),
        ({"methods": 3}, "estimator"),
        ({"n_labeled": 1}, "each of the 2 classes"),
        ({"n_labeled": 40}, "leaves none"),
        ({"n_unlabeled": [5, 35]}, "only 34"),
        ({"n_unlabeled": "many"}, "n_unlabeled"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 10**9}, "limit"),
        ({"folds": 61}, "too few"),
        ({"seed": None}, "seed"),
        ({"alpha": -1}, "alpha"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"loss": "square"}, "Unknown loss"),
        ({"loss": "logistic", "alpha": 0, "n_labeled": 2}, "separable"),
        ({"y": Y[1:]}, "rows"),
        ({"y": np.append(Y[1:], 2)}, "one row"),
    ],
)
def test_bad_input_is_refused(settings, words):
    with pytest.raises(cvxssl.InputError, match=words):
        small(**settings)


def test_names_stay_text_in_the_file_and_the_curves_show_the_means(tmp_path):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    found = small({"=$\\nothing$": "self_learning"}, n_unlabeled=[0, 4, 30], repeats=1)
    found.save(tmp_path / "results.csv")
    saved = read(tmp_path / "results.csv")
    assert saved[MEASURES].equals(found.results[MEASURES]) and saved["method"][1] == "'=$\\nothing$"
    figure = found.plot()
    figure.canvas.draw()
    assert list(figure.axes[3].lines[1].get_ydata()) == found.summary["error_held_out"][1::3].tolist()
    pyplot.close(figure)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    pd.DataFrame(X, columns=list("abc")).assign(label=2 * Y - 1).to_csv("data.csv", index=False)
    return "data.csv"


def command(capsys, *arguments):
    sizes = ["--n-labeled", "6", "--repeats", "1", "--folds", "2", "--method", "self_learning"]
    return main(["compare", *sizes, *arguments]), *capsys.readouterr()


def test_the_command_gives_the_functions_table_a_file_and_a_plot(capsys, data, tmp_path):
    expected = small("self_learning", y=2 * Y - 1, repeats=1, folds=2)
    assert command(capsys, data, "--csv", "out.csv", "--plot", "out.png") == (0, f"{expected}\n", "")
    assert read("out.csv")[MEASURES].equals(expected.results[MEASURES])
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_imports_estimators_and_prints_json(capsys, data, tmp_path):
    (tmp_path / "my_methods.py").write_text("from sklearn.linear_model import *\nstiff = RidgeClassifier(50)\n")
    methods = ["--method", "my_methods:stiff", "--method", "sklearn.semi_supervised:LabelSpreading"]
    status, out, _ = command(capsys, data, *methods, "--n-unlabeled", "4,8", "--json")
    summary = json.loads(out, parse_constant=pytest.fail)["summary"]
    assert status == 0 and [row["n_unlabeled"] for row in summary] == [4] * 5 + [8] * 5
    assert [row["method"] for row in summary[2:4]] == ["stiff", "LabelSpreading"] and summary[3]["loss_given"] is None


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--csv", "data.csv"], "overwrite"),
        (["--plot", "out.doc"], ".png"),
        (["--method", "no_such_module_here:Thing"], "gives no estimator"),
        (["--n-unlabeled", "a,b"], "curve"),
        (["--cluster", ""], "HOST:PORT"),
    ],
)
def test_the_command_refuses_bad_flags_and_changes_nothing(capsys, data, tmp_path, monkeypatch, flags, words):
    monkeypatch.setattr("distributed.Client", type("Client", (), {}))  # It takes no address, so none can be reached.
    before = (tmp_path / data).read_bytes()
    status, out, err = command(capsys, data, *flags)
    assert (status, out) == (2, "") and words in err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("classes", [[1, 0], [2, 0, 1]])
def test_scores_follow_an_estimators_own_order_of_classes(classes):
    methods = {"ours": "pessimistic", "theirs": cvxssl.PessimisticClassifier(classes=classes)}
    found = small(methods, y=np.arange(60) % len(classes), repeats=1, folds=2, n_unlabeled=8)
    assert of(found, "theirs") == pytest.approx(of(found, "ours"), rel=1e-5)
