"""Which entries of y are no label, in every form that y takes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import DataConversionWarning

import cvxssl
from cvxssl.learn.labels import read_labels

pytestmark = pytest.mark.filterwarnings("error")
LEVELS = ["low", "medium", "high"]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([1, 0, -1, -1], [0, 1]),
        (np.array([1, 0, -1, -1], np.int8), [0, 1]),
        (np.array([1, 0, -1, -1], np.float32), [0.0, 1.0]),
        ([1, 0, np.nan, None], [0, 1]),
        (np.array([1, 0, np.nan, np.nan]), [0.0, 1.0]),
        ([1, -1, None, pd.NA], [-1, 1]),
        ([1, 0.5, None, None], [0.5, 1.0]),
        ([True, False, None, None], [False, True]),
        ([True, False, -1, -1], [False, True]),
        (["b", "a", -1, -1], ["a", "b"]),
        (np.array(["b", "a", -1, -1]), ["a", "b"]),
        (np.array(["b", "a", -1.0, -1.0]), ["a", "b"]),
        (["None", "NA", None, np.nan], ["NA", "None"]),
        (pd.Series(["b", "a", None, None], index=[9, 3, 3, 0]), ["a", "b"]),
        (pd.Series([2**60 + 1, 2**60, None, None], dtype="Int64"), [2**60, 2**60 + 1]),
        (pd.Series([True, False, None, None], dtype="boolean"), [False, True]),
        (pd.Series([1, 0, None, None], dtype="int64[pyarrow]"), [0, 1]),
        (pd.Categorical(["b", "a", None, None], ["c", "b", "a"]), ["a", "b"]),
        (pd.Series(pd.Categorical([1, 0, None, None])), [0, 1]),
        (np.array(["b", "a", np.nan, np.nan]), ["a", "b"]),
        (np.ma.masked_equal([1, 0, 9, 9], 9), [0, 1]),
    ],
)
def test_two_classes_and_two_unlabeled_rows(y, classes):
    labels = read_labels(y)
    assert repr(labels.classes.tolist()) == repr(classes)
    assert labels.codes.tolist() == [1, 0, -1, -1]


@pytest.mark.parametrize(
    ("y", "settings", "classes", "codes"),
    [
        ([-1, 0, 1], {"unlabeled": 0}, [-1, 1], [0, -1, 1]),
        ([-1, 0, 1], {"unlabeled": None}, [-1, 0, 1], [0, 1, 2]),
        ([-1, 0, 1, None], {"unlabeled": np.nan}, [-1, 0, 1], [0, 1, 2, -1]),
        ([-1, 0, 1, None], {"unlabeled": -1}, [0, 1], [-1, 0, 1, -1]),
        (["a", "?", "b", None], {"unlabeled": "?"}, ["a", "b"], [0, -1, 1, -1]),
        ([-1, 0, 1], {"classes": [1, 0, -1]}, [1, 0, -1], [2, 1, 0]),
        ([-1, 1, 1], {"classes": [0, 1]}, [0, 1], [-1, 1, 1]),
        (["a", 1, None], {"classes": ["a", 1]}, ["a", 1], [0, 1, -1]),
        ([-1, 0, 1, None], {"ordered": True}, [-1, 0, 1], [0, 1, 2, -1]),
        (pd.Categorical(["high", None, "low"], LEVELS, True), {"unlabeled": None, "ordered": True}, LEVELS, [2, -1, 0]),
        (
            pd.Series(pd.Categorical(["high", "?", "low"], ["?", *LEVELS], True)),
            {"unlabeled": "?", "ordered": True},
            LEVELS,
            [2, -1, 0],
        ),
    ],
)
def test_what_is_stated_is_followed_without_a_warning(y, settings, classes, codes):
    labels = read_labels(y, **settings)
    assert (labels.classes.tolist(), labels.codes.tolist()) == (classes, codes)


@pytest.mark.parametrize("y", [[[1], [0], [None]], pd.DataFrame({"y": pd.array([1, 0, None])})])
def test_a_column_is_read_with_scikit_learns_warning(y):
    with pytest.warns(DataConversionWarning):
        assert read_labels(y).codes.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([], {}, "No row has a label"),
        ([None, np.nan], {}, "No row has a label"),
        ([1, 1, None], {}, "only one class"),
        ([-1, 1], {"unlabeled": -1}, "only one class"),
        ([0, 1, np.inf], {}, "infinite"),
        (np.linspace(0, 1, 20), {}, "continuous"),
        (np.arange(100_000), {}, "limit is 256"),
        (["a", "b", 7, None], {}, "cannot be sorted"),
        (np.eye(2), {}, "1d array"),
        ("ab", {}, "1d array"),
        ([[0], [0, 1]], {}, "one label for each row"),
        ([0, 1], {"unlabeled": [0, 1]}, "one marker"),
        ([0, 1, 2], {"classes": [0, 1]}, "unlabeled=2"),
        ([0, 1], {"classes": [0, 1, 1]}, "distinct"),
        ([0, 1], {"classes": [0, 1, None]}, "none missing"),
        ([0, 1], {"classes": {0, 1}}, "in order"),
        ([0, 1], {"classes": [0, 1], "unlabeled": 0}, "marks an unlabeled row"),
        ([0, 1, -1], {"ordered": True}, "may be a class"),
        (pd.Categorical(LEVELS), {"unlabeled": None, "ordered": True}, "order must be stated"),
        ([1, 2, -1], {"unlabeled": None, "ordered": True, "classes": [1, 2]}, "unlabeled=-1"),
    ],
)
def test_bad_labels_are_refused(y, settings, message):
    with pytest.raises(cvxssl.InputError, match=message):
        read_labels(y, **settings)
