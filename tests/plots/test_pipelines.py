"""A pipeline's boundary is where its own predictions change."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

import cvxssl
from cvxssl import PessimisticClassifier, plots

X, TRUTH = make_circles(60, noise=0.1, factor=0.4, random_state=0)
X = X * [1, 3]
Y, FRAME = np.where(np.arange(60) < 20, TRUTH, -1), pd.DataFrame(X, columns=["a", "b"])
PROBLEM = cvxssl.Problem(X[:20], Y[:20], X[20:])


@pytest.fixture(autouse=True)
def coarse(monkeypatch):
    monkeypatch.setattr("cvxssl.plots._rows._SIDE", 80)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def curved():
    return make_pipeline(Nystroem(gamma=0.5, n_components=15, random_state=0), PessimisticClassifier(alpha=0.01)).fit(
        X, Y
    )


def drawn(ax):
    return dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))


def assert_parts(line, predict):
    """Predictions differ across each corner, and wherever they differ between two rows, the line passes between."""
    corners = np.vstack(line.get_segments())
    around = np.array([predict(corners + step) for step in 0.003 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])])
    assert (around != around[0]).any(0).all()
    path = np.linspace(X[:-1], X[1:], 200, axis=1)
    labels = predict(path.reshape(-1, 2)).reshape(path.shape[:2])
    changes = path[:, 1:][labels[:, 1:] != labels[:, :-1]]
    assert np.linalg.norm(changes[:, None] - corners, axis=2).min(1).max() < 0.12


def test_a_pipeline_is_drawn_with_its_supervised_fit(ax, curved):
    parts = drawn(plots.boundaries(curved, X, Y, ax))
    assert curved[-1].solution_.improved
    assert_parts(parts["semi-supervised fit"], curved.predict)
    assert_parts(parts["supervised fit"], lambda at: curved[-1].solution_.baseline.predict(curved[0].transform(at)))
    assert np.array_equal(parts["class 1"].get_offsets(), X[Y == 1])


def test_ordered_levels_are_listed_from_the_lowest_up(ax):
    levels = ["low", "medium", "high"]
    y = np.array(levels)[np.digitize(X[:, 0], [-0.3, 0.3])]
    parts = drawn(plots.boundaries(cvxssl.PessimisticOrdinalClassifier(classes=levels).fit(X, y), X, y, ax))
    assert [name for name in parts if name.startswith("class")] == [f"class {level}" for level in levels]
    assert np.array_equal(parts["class high"].get_offsets(), X[y == "high"])


def test_several_models_under_their_names(ax, curved):
    models = {"mine": curved, "straight": cvxssl.LinearModel([1, 1]), "kernel": SVC().fit(X, TRUTH)}
    parts = drawn(plots.boundaries(models | {"flat": cvxssl.LinearModel([0, 0])}, X, ax=ax))
    assert list(parts) == ["unlabeled", *models, "flat (no boundary in view)"]
    for name, model in models.items():
        assert_parts(parts[name], model.predict)


def test_a_pipeline_beside_a_problems_baseline(ax, curved):
    problem = PROBLEM.replace(fit_intercept=False)
    parts = drawn(plots.boundaries(problem, ax, model=curved))
    assert_parts(parts["pipeline"], curved.predict)
    assert_parts(parts["linear supervised fit"], problem.supervised().predict)
    assert "unlabeled" in parts  # and not coloured by an adversary that has not seen the pipeline


@pytest.mark.parametrize(("rows", "names"), [(FRAME, "ab"), (FRAME[["b", "a"]], "ba"), (X, "ab")])
def test_a_frames_columns_are_matched_by_name(ax, rows, names):
    y = np.array(["out", "in", "?"])[Y]
    features = make_column_transformer((PolynomialFeatures(2), ["a", "b"]))
    model = make_pipeline(features, PessimisticClassifier(unlabeled="?")).fit(FRAME, y)
    parts = drawn(plots.boundaries(model, rows, y, ax))
    corners = pd.DataFrame(np.vstack(parts["semi-supervised fit"].get_segments()), columns=list(names))
    assert abs(model.decision_function(corners)).max() < 0.005
    assert ax.get_xlabel() + ax.get_ylabel() == names and len(ax.collections[2].get_offsets()) == 40


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: (model,), "classifier, X, y"),
        (lambda model: (X, Y), "classifier, X, y"),
        (lambda model: (PROBLEM, model), "its own rows"),
        (lambda model: ({}, X, Y), "dict by name"),
        (lambda model: (make_pipeline(SVC()), X, Y), "fitted classifiers"),
        (lambda model: (model, model[0].transform(X), Y), "raw rows of two"),
        (lambda model: (model[-1], X, Y), "takes 15"),
        (lambda model: (model, X, Y[:20]), "60 rows"),
        (lambda model: (model, X, 2 * Y), "not among"),
        (lambda model: (SVC().fit(FRAME, TRUTH), FRAME.add_prefix("_"), Y), "takes the columns"),
        (lambda model: (cvxssl.LinearModel([1, 2, 3]), X), "fails on points"),
    ],
)
def test_bad_calls_are_refused(ax, curved, call, cause):
    with pytest.raises(cvxssl.InputError, match=cause):
        plots.boundaries(*call(curved), ax=ax)
