"""The rule for unlabeled rows in files, and the classes that remain."""

import warnings

import pytest
import reading

from cvxssl import InputError
from cvxssl.tables.files.labels import as_cell, parse_label


@pytest.fixture
def read(tmp_path):
    def read(cells, **rule):
        rows = [f"{k}.5;{cell}\n" for k, cell in enumerate(cells.split("|"))]
        (tmp_path / "data.csv").write_text("x;label\n" + "".join(rows), encoding="utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            data = reading.read(tmp_path / "data.csv", **rule)
        classes = data.labels.classes.tolist()
        labels = [None if code < 0 else classes[code] for code in data.labels.codes]
        return labels, classes, " ".join(str(warning.message) for warning in caught)

    return read


@pytest.mark.parametrize(
    ("cells", "rule", "labels", "warning"),
    [
        ("a|b||?", {}, ["a", "b", None, None], ""),
        ("-1|-1|1|1", {}, [-1, -1, 1, 1], ""),
        ("-1|+1|1.0|", {}, [-1, 1, 1, None], ""),
        ("a|b|-1|-1.0", {}, ["a", "b", None, None], ""),
        ("1|2|-1", {}, [1, 2, None], ""),
        ("1|2|-1", {"unlabeled": "?"}, [1, 2, -1], ""),
        ("1|2|-1|", {}, [1, 2, -1, None], ""),
        ("-1|0|1|", {"unlabeled": "0"}, [-1, None, 1, None], ""),
        ("-1|0|1", {"unlabeled": "-1.0"}, [None, 0, 1], ""),
        ("-1|0|1", {"classes": ["-1", "0", "1"]}, [-1, 0, 1], ""),
        ("a|b|Unknown", {"unlabeled": "unknown"}, ["a", "b", None], ""),
        ("a|b", {"unlabeled": "c"}, ["a", "b"], "No row has the label 'c'"),
        ("NA|EU|", {}, ["NA", "EU", None], ""),
        ("0|1|NA", {"unlabeled": "NA"}, [0, 1, None], ""),
        ("01|02|1e5", {}, ["01", "02", "1e5"], ""),
        ("0,5|1,0|1.5", {}, [0.5, 1, 1.5], ""),
        ("9007199254740993|9007199254740992", {}, [2**53 + 1, 2**53], ""),
        ("caf\u00e9|cafe\u0301|tea", {}, ["café", "café", "tea"], ""),
        ("'-1'|'1'|", {}, ["'-1'", "'1'", None], ""),
        ("'a'|'b'|'?'", {}, ["'a'", "'b'", None], ""),
        ("a\t|b|\ta", {}, ["a", "b", "a"], ""),
        ("a|b\tc", {"classes": ["a", "b\tc"]}, ["a", "b\tc"], ""),
        ("1|2|3+", {}, ["1", "2", "3+"], ""),
    ],
)
def test_labels_follow_the_rule(read, cells, rule, labels, warning):
    found, _, said = read(cells, **rule)
    assert found == labels
    assert warning in said if warning else not said


@pytest.mark.parametrize(
    ("cells", "rule", "message"),
    [
        ("-1|0|1", {}, "--unlabeled -1.*--classes.*--unlabeled 0"),
        ("-1|0|1", {"is_ordinal": True}, "--classes"),
        ("yes|no|Yes", {}, "row 4, column 'label': the labels 'Yes', 'yes' look alike"),
        ("1.1|1.10|2", {}, "are one number"),
        ("a|b|a\tchecked", {}, "row 4.*holds a tab.*--classes"),
        ('a|b|"a\nchecked"', {}, "row 4.*spans lines"),
        ("|".join(str(k / 4) for k in range(40)), {}, "looks continuous.*--classes.*--label"),
        ("a|b|#REF!", {}, "row 4.*#REF!"),
        ("|?", {}, "no row has a label"),
        ("a|a|", {}, "only one class.*--classes"),
        ("low|high", {"is_ordinal": True}, "order must be stated"),
        ("low|high|mid", {"classes": ["low", "high"]}, "row 4.*'mid' is not among"),
        ("a|b", {"classes": ["a", "a"]}, "distinct labels"),
        ("a|b", {"classes": ["a", "b"], "unlabeled": "b"}, "marks an unlabeled row"),
        ("|".join(map(str, range(300))), {}, "300 different labels.*--label"),
    ],
)
def test_doubtful_labels_are_refused(read, cells, rule, message):
    with pytest.raises(InputError, match=message):
        read(cells, **rule)


def test_numbers_sort_as_numbers_and_stated_classes_keep_their_order(read):
    assert read("10|9|3")[1] == [3, 9, 10]
    assert read("high|low", classes=["low", "mid", "high"], is_ordinal=True)[1] == ["low", "mid", "high"]


@pytest.mark.parametrize("label", ["=1+1", "+ve", "-ve", "@x", "'=x", "''=x'"])
def test_a_label_that_looks_like_a_formula_is_written_as_text_and_read_back(label):
    assert as_cell(label) == "'" + label
    assert parse_label(as_cell(label)) == label


def test_numbers_and_plain_text_are_written_as_they_are():
    assert [as_cell(label) for label in (-1, -0.5, "a-b", "+")] == ["-1", "-0.5", "a-b", "+"]
