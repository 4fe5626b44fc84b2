"""Tables of pandas, polars and Arrow work alike, with their names, nulls and categories."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvxssl
from cvxssl import InputError
from cvxssl.cli import main
from cvxssl.learn.labels import read_labels

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = pd.DataFrame({"u": rng.normal(size=24), "v": rng.integers(9, size=24)})
Y = pd.DataFrame({"y": pd.Categorical(["b", "a", None] * 8)})
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


@pytest.fixture(params=LIBRARIES)
def table(request):
    return LIBRARIES[request.param]


def test_a_problem_and_its_model_match_columns_by_name(table):
    swapped = X[["v", "u"]]
    ours = cvxssl.Problem(table(X[:2]), table(Y[:2])["y"], table(swapped), penalty=cvxssl.L2(1))
    assert ours.fingerprint == cvxssl.Problem(X.values[:2], ["b", "a"], X.values, penalty=cvxssl.L2(1)).fingerprint
    model = ours.supervised()
    assert np.array_equal(model.decision_function(table(swapped)), model.decision_function(X.values))
    with pytest.raises(InputError, match=r"lacks.*'v'"):
        model.predict(table(X[["u"]]))


def test_an_estimator_knows_the_names_and_the_nulls(table):
    fit = cvxssl.PessimisticClassifier().fit(table(X), table(Y)["y"])
    assert list(fit.feature_names_in_) == ["u", "v"]
    assert list(fit.unlabeled_mask_) == [False, False, True] * 8
    assert fit.score(table(X), table(Y)["y"]) == fit.score(X, Y["y"])
    with pytest.raises(InputError, match="order"):
        fit.predict(table(X[["v", "u"]]))
    assert len(list(cvxssl.LabeledKFold(2).split(table(X), table(Y)["y"]))) == 2


def test_a_comparison_and_pairs_take_them(table):
    y = pd.DataFrame({"y": [0, 1] * 12})
    settings = {"methods": ["self_learning"], "n_labeled": 8, "repeats": 1, "folds": 2}
    results = [cvxssl.compare(*data, **settings).results for data in ((table(X), table(y)["y"]), (X.values, y["y"]))]
    assert results[0]["loss_held_out"].equals(results[1]["loss_held_out"])
    assert np.array_equal(cvxssl.pairs(table(X), table(y)["y"])[0], cvxssl.pairs(X.values, y["y"])[0])


def test_whole_numbers_with_nulls_stay_exact(table):
    y = pd.DataFrame({"y": pd.array([2**60 + 1, 2**60, None], dtype="Int64")})
    assert read_labels(table(y)["y"]).classes.tolist() == [2**60, 2**60 + 1]


def test_the_nulls_of_a_chunked_dictionary_are_unlabeled():
    y = pa.chunked_array([pa.array(part).dictionary_encode() for part in (["b", None], ["a", None, "b"])])
    assert read_labels(y).codes.tolist() == [1, -1, 0, -1, 1]


def test_ordered_categories_are_the_levels():
    levels, cells = ["low", "mid", "high"], ["high", "low", None, "mid"]
    arrow = pa.array(pd.Categorical(cells, levels, ordered=True))
    for y in (pl.Series(cells, dtype=pl.Enum(levels)), arrow, pa.chunked_array([arrow])):
        assert read_labels(y, ordered=True).classes.tolist() == levels


@pytest.mark.parametrize(
    "cells", [pd.date_range("2024-01-01", periods=24), pd.to_timedelta(range(24), "D")], ids=["date", "duration"]
)
def test_dates_are_refused(table, cells):
    for rows in (X.assign(t=cells), pd.DataFrame({"t": cells})):
        for call in (cvxssl.Problem, cvxssl.PessimisticClassifier().fit):
            with pytest.raises(InputError, match=r"'t' .* holds dates"):
                call(table(rows), [0, 1] * 12)


def test_a_saved_model_encodes_their_categories_and_nulls(table, tmp_path, capsys):
    raw = X.assign(u=X["u"].mask(X["v"] == 3), c=pd.Categorical(["p", None, "q", "q"] * 6))
    raw.assign(label=Y["y"]).to_csv(tmp_path / "data.csv", index=False)
    assert main(["fit", str(tmp_path / "data.csv"), "--model", str(tmp_path / "model.json")]) == 0
    model = cvxssl.load_model(tmp_path / "model.json")
    assert np.array_equal(model.decision_function(table(raw[["c", "v", "u"]])), model.decision_function(raw.values))
