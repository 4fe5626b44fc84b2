"""Held-out rows have no say in how a table is filled, encoded and scaled."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cvxssl
from cvxssl.cli import main
from cvxssl.learn.preparation import Features
from cvxssl.referee.compare.splits import Protocol

ROW = np.arange(40)
Y = ROW % 2
TABLE = pd.DataFrame(
    {
        "town": np.where(ROW == 3, "Gouda", np.where(ROW % 3, "Delft", "Leiden")),
        "size": np.where(ROW % 5, np.random.default_rng(0).lognormal(Y), np.nan),
    }
)


def preparation(scales):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = make_column_transformer((encoder, ["town"]), (SimpleImputer(), ["size"]))
    return make_pipeline(steps, StandardScaler(with_mean=scales, with_std=scales))


def squared_loss(model, X, y):
    return np.mean((2 * y - 1 - model.decision_function(X)) ** 2)


@pytest.fixture(params=[True, False])
def scales(request):
    return request.param


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, scales):
    monkeypatch.chdir(tmp_path)

    def answer(command, y):
        TABLE.assign(label=pd.array(y, "Int64")).to_csv("data.csv", index=False)
        assert main([*command.split(), "--json", *["--no-standardize"] * (not scales)]) == 0
        return json.loads(capsys.readouterr().out)

    return answer


def test_compare_prepares_each_split_as_a_pipeline_would(run, scales):
    run("compare data.csv --repeats 1 --folds 4 --n-labeled 12 --method icls --csv splits.csv", Y)
    expected = []
    for fold in range(4):
        training, held_out = Protocol(12, (18,), 1, 4, 0).rows(Y, 0, fold)
        steps = preparation(scales).fit(TABLE.iloc[training])
        model = RidgeClassifier().fit(steps.transform(TABLE.iloc[training[:12]]), Y[training[:12]])
        expected.append(squared_loss(model, steps.transform(TABLE.iloc[held_out]), Y[held_out]))
    found = pd.read_csv("splits.csv").query("method == 'supervised'")
    assert found["loss_held_out"].tolist() == pytest.approx(expected)


def test_cross_validation_and_the_choice_of_alpha_do_too(run, scales):
    y = np.where(ROW < 18, Y, np.nan)
    folds = cvxssl.LabeledKFold(3, shuffle=True, random_state=0)
    pipeline = make_pipeline(preparation(scales), cvxssl.PessimisticClassifier(method="newton"))
    expected = cross_val_score(pipeline, TABLE, y, cv=folds, scoring=squared_loss).mean()
    assert run("fit data.csv --cv 3", y)["cv"]["pessimistic"]["loss"] == pytest.approx(expected, rel=1e-5)
    tried = {each["alpha"]: each for each in run("fit data.csv --cv 3 --alpha auto", y)["cv"]["alphas"]}
    assert tried[1]["pessimistic"]["loss"] == pytest.approx(expected, rel=1e-5)


def test_what_only_held_out_rows_have_is_left_out():
    X = np.array([[0, 7.0, 1], [0, 7, 2], [1, 7, 3]])
    gaps = {1: np.array([True, True, False])}
    train, test = Features(X, gaps, (0,)).split(np.array([0, 1]), np.array([2]), scales=False)
    assert (train.tolist(), test.tolist()) == ([[1], [2]], [[3]])
    train, test = Features(X[:, :2], gaps, (0,)).split(np.array([0, 1]), np.array([2]), scales=True)
    assert (train.tolist(), test.tolist()) == ([[0, 0], [0, 0]], [[0, 0]])
