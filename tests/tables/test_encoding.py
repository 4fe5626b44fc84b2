"""Categories and missing cells give scikit-learn's features, and other text gives one message."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from reading import read, read_features
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from cvxssl import InputError
from cvxssl.tables import encoding
from cvxssl.tables.columns import Columns
from cvxssl.tables.files import delimited
from cvxssl.tables.files.dataset import DataOptions, read_dataset
from cvxssl.tables.scaling import standardize

pytestmark = pytest.mark.filterwarnings("error::cvxssl.errors.CvxsslWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(columns, name="data.csv", **options):
    """These columns between one of numbers and the label."""
    table = pd.DataFrame(columns)
    table.insert(0, "x", np.arange(len(table)) + 0.5)
    table.assign(label=np.resize(["a", "b", ""], len(table))).to_csv(name, index=False, **options)
    return name


def assert_as_sklearn(data, table):
    steps = [
        (SimpleImputer() if table[name].dtype.kind in "biuf" else OneHotEncoder(sparse_output=False), [name])
        for name in table
    ]
    theirs = make_column_transformer(*steps, verbose_feature_names_out=False)
    X = theirs.fit_transform(table.astype({name: float for name in table.select_dtypes(bool)}))
    assert data.columns.names == tuple(theirs.get_feature_names_out())
    np.testing.assert_allclose(data.X, X, rtol=1e-14)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA"}])
def test_the_features_are_those_of_scikit_learn_wherever_the_batches_end(monkeypatch, seed, options):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 256)
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"u": rng.choice(["z", "Ä", "b, c"], 80), "v": rng.normal(size=80), "w": ["p", "q"] * 40})
    table = table.mask(rng.random(table.shape) < [0.1, 0.3, 0])
    table.loc[:30, "u"] = np.nan  # Its first batches hold no text.
    data = read(save(table, **options))
    assert_as_sklearn(data, table.assign(x=np.arange(80) + 0.5)[["x", "u", "v", "w"]])
    assert np.array_equal(read_features("data.csv", data.columns, data.X.shape[1]), data.X)


@pytest.mark.parametrize(("name", "label"), [("titanic.csv", "survived"), ("penguins.csv", "species")])
def test_published_tables_give_the_features_of_scikit_learn(shared, name, label):
    path = shared / "data/as-published" / name
    assert_as_sklearn(read(str(path), label=label), pd.read_csv(path).drop(columns=label))


@pytest.mark.parametrize("marker", ["", "?", "NA", "N/A", "NaN", "null", "nan", "NULL", " NA ", "#N/A", "<NA>", "\\N"])
def test_each_marker_is_missing(marker):
    data = read(save({"n": ["1", marker, "4"], "t": ["TRUE", "FALSE", marker], "c": ["u", "u", marker]}))
    assert data.X[:, 1:].tolist() == [[1, 1, 1, 0], [2.5, 0, 1, 0], [4, 0.5, 0, 1]]
    assert data.columns.notes == (
        "One-hot encoded: 'c' (2 categories, one of them for 1 missing cell(s))",
        "Missing cells filled with the column's mean: 'n' (1 with 2.5), 't' (1 with 0.5)",
    )


@pytest.mark.parametrize(
    "cells",
    [
        *(["1", "2", "1", stray] for stray in ("x", "-", "None", "#DIV/0", "inf", "<5", "1e999")),
        ["unknown"] * 9 + ["3.5"],
        ["0"] * 9 + ["low", "high"],
        ["TRUE", "FALSE", "TRUE", "ture"],
        *([form.format(k) for k in (5, 7, 5, 7)] for form in ("${}", "{} kg", "{}%", "{},000.5", "{} 000", "Fr {}.50")),
    ],
    ids=str,
)
def test_numbers_with_stray_text_are_never_categories(cells):
    with pytest.raises(InputError, match=r"row \d+, column 'c': .* is not a finite number.*--ignore c$"):
        read(save({"c": cells}))


@pytest.mark.parametrize(
    "values",
    ["1st 2nd 3rd", "A11 A12", "10-19 20-29", "4wd fwd rwd", "<=50K >50K", "Jan May", "None some", "A+ A- 0", "one"],
)
def test_words_and_codes_are_categories(values):
    data = read(save({"c": values.split() * 3}))
    assert data.columns.encoding[1].categories == tuple(sorted(values.split()))


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%b %d, %Y", "%d-%b-%y", "%Y-%m", "%Y-%m-%dT%H:%MZ", "%H:%M", "%B %Y"],
)
def test_dates_are_refused_even_where_they_repeat(form):
    with pytest.raises(InputError, match="column 'c' holds dates"):
        read(save({"c": list(pd.date_range("2024-01-30", periods=3).strftime(form)) * 9}))


def test_one_message_names_every_unusable_column_and_its_remedy_works():
    notes = [f"note number {k}" for k in range(900)]
    unusable = {"it's $(x)": notes, "a,b": notes, "-c": "2024-05-01", "d": ["1", "2", "x"] * 300, "e": notes[:300] * 3}
    with pytest.raises(InputError, match=r"5 column.*free text.*free text.*dates.*'x' is not.*300 categories") as error:
        read(save(unusable | {"kind": "u"}))
    flag, columns = shlex.split(re.search("add (--ignore .*)", str(error.value))[1])
    assert (flag, read("data.csv", ignore=[columns]).columns.names) == ("--ignore", ("x", "kind_u"))


def test_a_schema_makes_numbers_categories():
    pd.DataFrame({"x": 0.5, "c": pd.Categorical(["01", "2", "3", None]), "label": list("abab")}).to_parquet("a.parquet")
    data = read("a.parquet")
    assert data.columns.names == ("x", "c_01", "c_2", "c_3", "c_nan")
    other = read_features(save({"c": [1, 2, 3, None]}), data.columns, 5)  # as 1.0, 2.0, 3.0
    assert np.array_equal(other[:, 1:], data.X[:, 1:])


def test_a_model_knows_a_category_in_another_case():
    columns = read(save({"c": ["female", "male", "male"]})).columns
    assert read_features(save({"c": ["Female", "MALE."]}), columns, 3)[:, 1:].tolist() == [[1, 0], [0, 1]]


def test_two_files_are_encoded_as_one():
    table = pd.read_csv(save({"c": [None, None, None, "v", "u"], "n": [1, None, 2, 9, None]}))
    table[:3].to_csv("first.csv", index=False)
    table[3:][["n", "c", "x"]].to_csv("rest.csv", index=False)
    whole, parts = read("data.csv"), read("first.csv", unlabeled_file="rest.csv")
    assert np.array_equal(whole.X, parts.X) and whole.columns.encoding == parts.columns.encoding
    with pytest.raises(InputError, match=r"rest\.csv, row 2, column 'n': 'many'"):
        read("first.csv", unlabeled_file=save({"c": ["u"], "n": ["many"]}, "rest.csv"))


def test_an_empty_column_is_left_out_and_a_constant_one_stays_constant():
    data = read(save({"void": "NA", "c": [0.1, 0.1, 0.1, None]}))
    assert data.columns.names == ("x", "c") and data.columns.notes[-1] == "Left out, as every cell is missing: 'void'"
    assert not standardize(data.X, data.columns)[0][:, 1].any()


@pytest.mark.parametrize("other", ["Male", "male.", "ｍａｌｅ"])
def test_two_spellings_of_a_category_are_refused_but_in_an_earlier_fit(other):
    path = save({"c": ["male", " male ", "female", other]})
    with pytest.raises(InputError, match=f"column 'c' has 'male', '{other}'. Spell one category in one way"):
        read(path)
    earlier = read(path, trusts_marks=True)
    assert set(earlier.columns.encoding[1].categories) == {"male", "female", other}
    assert np.array_equal(read_features(path, earlier.columns, 4), earlier.X)
    assert np.array_equal(read_dataset(path, DataOptions(), encoding=earlier.columns.encoding).X, earlier.X)


@pytest.mark.parametrize("last", ["Total,6,", "Source: a survey,,", ",,Checked"])
def test_a_note_below_the_table_is_refused(tmp_path, last):
    (tmp_path / "data.csv").write_text(f"c,n,label\nu,1,a\nv,2,b\nu,3,\n{last}\n")
    with pytest.raises(InputError, match=r"row 5, .* a total or a note"):
        read("data.csv")


def test_what_would_be_misread_is_refused(monkeypatch):
    with pytest.raises(InputError, match="two features the name 'c_u'"):
        read(save({"c": ["u", "v", "u"], "c_u": 1}))
    with pytest.raises(InputError, match="row 3, column 'n': a number is missing, and there is no mean"):
        read_features(save({"n": [1, None]}), Columns(("n",)), 1)
    monkeypatch.setattr(encoding, "MAX_ENCODED_CELLS", 5)
    with pytest.raises(InputError, match="limit of 5 cells"):
        read(save({"c": ["u", "v", "w"]}))
