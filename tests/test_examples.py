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


def test_every_example_has_a_test():
    assert [path.name for path in EXAMPLES if f"test_example_{path.stem}" not in globals()] == []


def test_example_choose_alpha(example):
    assert example.search.best_params_ == {"fit__alpha": 10}
    assert re.findall(r"(\d+) +[\d.]+ +<- chosen", example.out) == ["10"]
    assert example.search.best_estimator_["fit"].solution_.improved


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


def test_example_nystroem(example):
    X, truth = example.X[example.hidden], example.truth[example.hidden]
    assert example.solution.improved
    assert example.straight.score(X, truth) < 0.9 < 0.95 < example.curved.score(X, truth)


def test_example_outside_solver(example):
    statuses = re.findall(r"^  as a (function|command) +(\w+)", example.out, re.MULTILINE)
    assert statuses == [(kind, status) for status in ("declined", "solved") for kind in ("function", "command")]


def test_example_pictures(example):
    quadratic, logistic = (ax.get_title() for ax in example.panels)
    assert quadratic.endswith("so a safe gain exists") and logistic.endswith("so no safe gain exists")
    assert all(map(is_drawn, ["constraint-set.png", "boundaries.png", "losses.png"]))


def test_example_ranking(example):
    assert example.solution.improved
    assert min(map(example.share_in_order, [example.ranksvm, example.solution.model, example.clicks])) > 0.9
    assert "predicts 1 > 3 > 2. The best prediction is 1 > 2 > 3" in example.out


def test_example_sign_constraint(example):
    assert (example.unconstrained.supervised().coef < 0).any()
    assert example.audit.is_safe and example.model is example.candidate
    assert (np.append(example.model.coef, example.baseline.coef) >= 0).all()
    before, after = (example.problem.risk(each, example.malignant[20:]) for each in (example.baseline, example.model))
    assert after - before <= example.audit.worst_case < 0


def test_example_text(example):
    assert re.findall("^(No safe gain exists|Improved):", example.out, re.MULTILINE) == [
        "No safe gain exists",
        "Improved",
    ]
    assert example.pipeline.predict(example.new).tolist() == ["billing", "technical"]
