"""What the pictures draw is checked against the oracle and the audit."""

import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path
from support import LOSSES, generated

import cvxssl
from cvxssl import plots


@pytest.fixture(autouse=True)
def coarse(monkeypatch):
    monkeypatch.setattr("cvxssl.plots._weights._POINTS", 12)
    monkeypatch.setattr("cvxssl.plots._weights._SIDE", 120)


@pytest.fixture
def ax():
    return Figure().subplots()


def model_at(point, case):
    return cvxssl.LinearModel(point[:1], point[1]) if case.fit_intercept else cvxssl.LinearModel(point)


@pytest.mark.parametrize(
    ("case", "knowledge"),
    [
        (generated(0, 4, 5, fit_intercept=False), ()),
        (generated(1, 4, 5, n_features=1, loss="logistic"), ()),
        (generated(2, 4, 5, fit_intercept=False), [cvxssl.ClassCount(1, 1, 2)]),
    ],
)
def test_the_outline_separates_members_from_the_rest(ax, case, knowledge):
    problem = case.problem(*knowledge)
    plots.constraint_set(problem, ax)
    outline = ax.patches[0].get_xy()
    centre = outline.mean(0)
    for point in outline[:: len(outline) // 4]:
        assert problem.membership(model_at(centre + 0.95 * (point - centre), case)).is_member is True
        assert problem.membership(model_at(centre + 1.05 * (point - centre), case)).is_member is False
    start, end = (line.get_xydata()[0] for line in ax.lines)
    assert Path(outline).contains_point(start) == problem.membership().is_member
    assert np.array_equal(end[:1], problem.solve().model.coef[:1])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("settings", "knowledge"),
    [
        ({"l2": 0.3, "fit_intercept": False}, ()),
        ({"l2": 0.3, "fit_intercept": False}, [cvxssl.ClassCount(1, 1, 2)]),
        ({"l2": 0, "l1": 0.5, "n_features": 1}, [cvxssl.SameLabel(0, 1)]),
        ({"l2": 0, "fit_intercept": False, "unlabeled_weight": 2.0}, ()),
    ],
)
def test_the_shading_agrees_with_the_oracle(ax, loss, settings, knowledge, monkeypatch):
    monkeypatch.setattr("cvxssl.plots._weights.finish", lambda *_, **__: None)  # Fitting a legend takes time.
    # No line separates these labels, so every loss has a fit without a penalty.
    case = generated(4, 7, 5, spread=1.5, loss=loss, **settings).but(y=np.array([-1, 1, 1, -1, 1, -1, 1]))
    problem = case.problem(*knowledge)
    plots.constraint_set(problem, ax)
    shading, (low, high) = ax.patches[0].get_path(), np.transpose([ax.get_xlim(), ax.get_ylim()])
    points = np.random.default_rng(0).uniform(low, high, (2000, 2))
    around = 0.01 * (high - low) * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
    shaded = np.array([shading.contains_points(points + step) for step in around])
    # Mistakes are likeliest near the edge, so those points come first.
    distance = np.linalg.norm((points[:, None] - shading.vertices) / (high - low), axis=2).min(1)
    inside, outside = (points[mask][distance[mask].argsort()[:12:4]] for mask in (shaded[0], ~shaded.any(0)))
    assert len(inside) and len(outside)
    assert all(problem.membership(model_at(point, case)).is_member is not False for point in inside)
    assert not any(problem.membership(model_at(point, case)).is_member for point in outside)


def test_a_part_of_no_area_is_dotted(ax):
    # The second feature is too weak for the lasso, so C is a piece of the first axis.
    case = generated(0, 4, 5, fit_intercept=False, l1=1.0).columns(lambda X: X * [1, 0.01])
    problem = case.problem()
    plots.constraint_set(problem, ax)
    dots = np.asarray(ax.collections[1].get_offsets())
    assert len(dots) > 50 and not dots[:, 1].any()
    assert all(problem.membership(model_at(point, case)).is_member for point in dots[-50::20])


def test_a_set_without_end_is_shaded_to_the_frame(ax):
    problem = cvxssl.Problem([[1, 0], [0, -1]], [1, -1], [[1, 1]], loss="hinge", fit_intercept=False)
    plots.constraint_set(problem, ax)
    corner = 0.999 * np.array([ax.get_xlim()[1], ax.get_ylim()[1]])
    assert ax.patches[0].get_path().contains_point(corner) and problem.membership(cvxssl.LinearModel(corner)).is_member


def test_the_safe_region_ends_where_the_worst_case_is_zero(ax):
    case = generated(0, 4, 5, fit_intercept=False, loss="huber", l1=0.1, unlabeled_weight=2.0)
    problem = case.problem()
    plots.constraint_set(problem, ax)
    baseline = problem.supervised()
    worst = [float(case.worst_case(model_at(point, case), baseline)) for point in ax.patches[1].get_xy()[::10]]
    assert min(worst) > -1e-2 and max(worst) <= 1e-12


def test_boundaries_and_the_adversarys_labels(ax):
    case = generated(3)
    problem, model = case.problem(), cvxssl.LinearModel([1.0, 0.5], 0.2)
    plots.boundaries(problem, ax, model=model)
    negative, positive, unlabeled, _, *lines = ax.collections
    is_positive = problem.audit(model).labels > 0
    expected = np.where(is_positive[:, None], positive.get_facecolor()[0, :3], negative.get_facecolor()[0, :3])
    assert unlabeled.get_facecolor()[:, :3] == pytest.approx(expected)
    for line, drawn in zip(lines, (model, problem.supervised()), strict=True):
        assert abs(drawn.decision_function(line.get_paths()[0].vertices)).max() < 0.02


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "all_threshold"])
def test_boundaries_of_three_classes_with_odd_names(ax, surrogate):
    X, classes = np.array([[0, 0], [0.5, 0.3], [2, 1], [2.3, 1.5], [4, 0], [4.5, 0.2]]), ["$a^", "_b", "$c^$"]
    problem = cvxssl.Problem(
        X, np.repeat(classes, 2), X + 0.7, classes=classes, surrogate=surrogate, penalty=cvxssl.L2(0.1)
    )
    plots.boundaries(problem, ax).figure.draw_without_rendering()
    model, points = problem.solve().model, np.vstack(ax.collections[5].get_segments())
    around = np.array([model.predict(points + step) for step in 0.03 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])])
    assert len(points) > 100 and (around != around[0]).any(0).all()


def test_losses(ax):
    lines = {line.get_label(): line.get_xydata().T for line in plots.losses(ax).lines}
    assert set(lines) == {"0-1 loss", "squared hinge", "Huber", *LOSSES} - {"squared_hinge", "huber"}
    assert lines["logistic"][1] == pytest.approx(np.log1p(np.exp(-lines["logistic"][0])))


def test_losses_of_ones_own_are_told_apart(ax):
    own = [cvxssl.PiecewiseLoss([k], [(0, -1, k), (0, 0, 0)]) for k in (1, 2)]
    assert plots.losses(ax, which=own).get_legend_handles_labels()[1][1:] == ["piecewise 1", "piecewise 2"]


def test_problems_that_do_not_fit_in_a_plane_are_refused(ax):
    with pytest.raises(cvxssl.InputError, match="two weights"):
        plots.constraint_set(generated(0).problem(), ax)
    with pytest.raises(cvxssl.InputError, match="two features"):
        plots.boundaries(generated(0, n_features=3).problem(), ax)


def test_a_missing_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(cvxssl.CvxsslError, match="pip install matplotlib"):
        plots.losses()
