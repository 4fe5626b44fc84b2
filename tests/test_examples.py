"""Every example shows what it says."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import cvxssl

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture
def example(request, capsys, monkeypatch):
    """The variables of the example that the test is named after, and what it printed as ``out``."""
    path = str(ROOT / "examples" / f"{request.node.name.removeprefix('test_example_')}.py")
    monkeypatch.setattr(sys, "argv", [path])
    return SimpleNamespace(**runpy.run_path(path, run_name="__main__"), out=capsys.readouterr().out)


def is_drawn(name):
    return matplotlib.image.imread(name).std() > 0


def assert_in_gallery(example):
    """The gallery links to the file, and the next block there is all that it prints."""
    after = (ROOT / "docs" / "gallery.md").read_text("utf-8").split(f"examples/{Path(example.__file__).name})")[1]
    assert after.split("```text\n")[1].split("```")[0] == example.out


def assert_certified(problem, solution):
    solution.certificate.save("proof.json")
    check = cvxssl.verify("proof.json", problem, solution.model)
    assert check.valid, check.reason
    assert (check.lower, check.upper) == (solution.lower, solution.upper)
    assert solution.gap <= 1e-5 * (1 + solution.guaranteed_gain)


def assert_gains(problem, solution, truth):
    """The true labeling is one of those that the bound covers."""
    assert problem.difference(solution.model, truth) <= solution.upper < 0
    assert_certified(problem, solution)


def test_every_example_has_a_test():
    assert [path.name for path in EXAMPLES if f"test_example_{path.stem}" not in globals()] == []


def test_example_choose_alpha(example):
    assert example.search.best_params_ == {"fit__alpha": 10}
    assert re.findall(r"(\d+) +[\d.]+ +<- chosen", example.out) == ["10"]
    assert example.search.best_estimator_["fit"].solution_.improved


def test_example_safe_em(example):
    problem = example.problem
    solution = example.solution
    assert problem.audit(example.models["EM"]).is_safe is False
    assert problem.difference(solution.model, example.y[example.unlabeled]) <= solution.upper < 0
    assert problem.risk(solution.model, example.proposal) < problem.risk(
        example.models["pessimistic"], example.proposal
    )
    assert cvxssl.verify(solution.certificate, problem, solution.model)


def test_example_class_count(example):
    assert example.split.problem().solve().status == "no_gain_exists"
    assert all(solution.improved for solution in example.solutions)
    true_counts, stated_counts = example.out.split("The true count is")
    assert "promise broken" not in true_counts
    broken = [int(line.split()[0]) for line in stated_counts.splitlines() if line.endswith("promise broken")]
    assert [count - example.split.count for count in broken] == [-60, -20, 20, 60]
    assert is_drawn("gain_curve.png")


def test_example_compare(example):
    losses = pd.read_csv("comparison.csv").pivot(
        index=["repeat", "fold", "n_unlabeled"], columns="method", values="loss_given"
    )
    assert losses.shape == (2 * 2 * 3, 5)
    assert (losses["pessimistic"] <= losses["supervised"]).all()
    assert (losses["self_learning"] > losses["supervised"]).any()
    assert is_drawn("comparison.png")


def test_example_fairness(example):
    solution, free = example.solution, example.free

    def gap(model):
        scores = model.decision_function(example.X)
        return abs(scores[example.sex].mean() - scores[~example.sex].mean())

    assert min(gap(free.supervised()), gap(free.solve().model)) > 0.3
    assert max(gap(solution.baseline), gap(solution.model)) <= 0.05 + 1e-12 and solution.violation == 0
    assert_gains(example.problem, solution, example.y[20:])
    assert_in_gallery(example)


def test_example_gain_map(example):
    answers, gains, outside = np.moveaxis(example.cells, -1, 0)
    has_gain, gains, outside = np.equal(answers, False), gains.astype(float), outside.astype(bool)
    assert np.array_equal(gains > 0, has_gain) and not np.equal(answers, None).any()
    assert outside.any(axis=(1, 2)).all() and not has_gain[1].any()  # Theorem 2, for the logistic loss
    assert has_gain[0][outside[0]].all() and has_gain[0][~outside[0]].any()  # Theorem 3, and not its converse
    assert not has_gain[:, 0].any() and has_gain[0, -1].all()
    assert is_drawn("gain-map.png")

    example.cells[0, 0, 1] = None, np.nan, False
    *panels, _ = example.draw(example.cells).axes
    marks = {line.get_label(): line.get_xydata().tolist() for line in panels[0].lines}
    place = [example.SEPARATIONS[1], example.SPREADS[0]]
    assert marks["undecided"] == [place] and place not in marks["proved: no safe gain exists"]
    assert np.array_equal([~ax.collections[0].get_array().mask for ax in panels], has_gain)
    assert {ax.collections[0].get_clim() for ax in panels} == {(0, np.nanmax(gains))}


def test_example_group_lasso(example):
    dropped = np.abs(example.solution.baseline.coef.reshape(3, 10)) < 1e-6
    assert dropped.any() and (dropped == dropped[0]).all()
    assert_gains(example.problem, example.solution, example.y[20:])
    assert_in_gallery(example)


def test_example_laplacian(example):
    X, truth = example.X[6:], example.y[6:]
    plain, smooth = (
        np.mean(each.predict(X) == truth) for each in (example.plain.supervised(), example.solution.baseline)
    )
    assert plain < 0.85 < 0.95 < smooth
    assert example.left == truth.sum()
    assert 0 < example.solution.guaranteed_gain <= -example.solution.lower < 0.01
    assert example.counted_solution.guaranteed_gain > 5
    assert_gains(example.counted, example.counted_solution, truth)
    assert_in_gallery(example)


def test_example_naive_bayes(example):
    solution, X, y = example.solution, example.X[example.labeled], example.y[example.labeled]
    reference, baseline = GaussianNB(var_smoothing=0).fit(X, y), solution.baseline
    assert 1 / baseline["precision"] == pytest.approx(reference.var_, rel=1e-4)
    assert baseline["eta"] / baseline["precision"] == pytest.approx(reference.theta_, abs=1e-4)
    assert example.losses["safe"] - example.losses["supervised"] <= solution.upper < 0
    assert_certified(example.game, solution)
    assert_in_gallery(example)


def test_example_nystroem(example):
    X, truth = example.X[example.hidden], example.truth[example.hidden]
    assert example.solution.improved
    assert example.straight.score(X, truth) < 0.9 < 0.95 < example.curved.score(X, truth)
    assert is_drawn("nystroem.png")


def test_example_outside_solver(example):
    statuses = re.findall(r"^  as a (function|command) +(\w+)", example.out, re.MULTILINE)
    assert statuses == [(kind, status) for status in ("declined", "solved") for kind in ("function", "command")]


def test_example_parameter_sweep(example):
    rows = example.X[:20, :-1], example.y[:20], example.X[20:, :-1]
    for alpha, solution in example.solutions.items():
        example.alpha.value = alpha
        built_in = cvxssl.Problem(*rows, penalty=cvxssl.L1(alpha)).solve()
        assert solution.status == built_in.status
        assert solution.upper == pytest.approx(built_in.upper, rel=1e-5)
        assert_certified(example.game, solution)
    assert_in_gallery(example)


def test_example_pictures(example):
    quadratic, logistic = (ax.get_title() for ax in example.panels)
    assert quadratic.endswith("so a safe gain exists") and logistic.endswith("so no safe gain exists")
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in example.panels}) == 1
    assert all(map(is_drawn, ["constraint-set.png", "boundaries.png", "losses.png"]))


def test_example_ranking(example):
    assert example.solution.improved
    assert min(map(example.share_in_order, [example.ranksvm, example.solution.model, example.clicks])) > 0.9
    assert "predicts 1 > 3 > 2. The best prediction is 1 > 2 > 3" in example.out


def test_example_sign_constraint(example):
    solution = example.solution
    assert (example.free.supervised().coef < 0).any()
    assert (np.append(solution.model.coef, solution.baseline.coef) >= 0).all()
    assert_gains(example.problem, solution, example.malignant[20:])
    assert_in_gallery(example)


def test_example_smooth_loss(example):
    margins = np.linspace(-3, 3, 7)
    assert example.losses["log-cosh"].value(margins) == pytest.approx(np.log(np.cosh(1 - margins)))
    assert_gains(example.problems["log-cosh"], example.solutions["log-cosh"], example.y[20:])
    assert example.solutions["cubed hinge"].status == "no_gain_exists"
    assert_certified(example.problems["cubed hinge"], example.solutions["cubed hinge"])
    assert_in_gallery(example)


def test_example_text(example):
    assert re.findall("^(No safe gain exists|Improved):", example.out, re.MULTILINE) == [
        "No safe gain exists",
        "Improved",
    ]
    assert example.pipeline.predict(example.new).tolist() == ["billing", "technical"]


def test_example_lda(example):
    assert_certified(example.game, example.solution)
    assert example.solution.upper == pytest.approx(example.closed_form.upper, rel=1e-5)
    assert_in_gallery(example)
