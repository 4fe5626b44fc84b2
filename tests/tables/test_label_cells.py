"""The rule for unlabeled rows in files, and the classes that remain."""

import warnings

import pytest

from cvxssl import InputError
from cvxssl.tables.files.dataset import read_dataset
from cvxssl.tables.files.labels import LabelRule, as_cell, parse_label


@pytest.fixture
def read(tmp_path):
    def read(cells, **rule):
        rows = [f"{k}.5;{cell}\n" for k, cell in enumerate(cells.split("|"))]
        (tmp_path / "data.csv").write_text("x;label\n" + "".join(rows), encoding="utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            data = read_dataset(str(tmp_path / "data.csv"), LabelRule(**rule))
        classes = data.labels.classes.tolist()
        labels = [None if code < 0 else classes[code] for code in data.labels.codes]
        return labels, classes, " ".join(str(warning.message) for warning in caught)

    return read


@pytest.mark.parametrize(
    ("cells", "rule", "labels", "warning"),
    [
        ("a|b||?", {}, ["a", "b", None, None], ""),
        ("-1|-1|1|1", {}, [-1, -1, 1, 1], "no row is unlabeled"),
        ("-1|+1|1.0|", {}, [-1, 1, 1, None], ""),
        ("a|b|-1|-1.0", {}, ["a", "b", None, None], "-1 are read as unlabeled"),
        ("1|2|-1", {}, [1, 2, None], "-1 are read as unlabeled"),
        ("1|2|-1", {"marker": "?"}, [1, 2, -1], ""),
        ("1|2|-1|", {}, [1, 2, -1, None], "-1 is read as a class"),
        ("1|2|-1", {"is_ordinal": True}, [1, 2, -1], "-1 is read as a level"),
        ("-1|0|1|", {"marker": "0"}, [-1, None, 1, None], ""),
        ("-1|0|1", {"marker": "-1.0"}, [None, 0, 1], ""),
        ("-1|0|1", {"classes": ["-1", "0", "1"]}, [-1, 0, 1], ""),
        ("a|b|Unknown", {"marker": "unknown"}, ["a", "b", None], ""),
        ("a|b", {"marker": "c"}, ["a", "b"], "no row has the label 'c'"),
        ("a|b", {"marker": "c", "classes": ["a", "b", "c"]}, ["a", "b"], "no row has the label 'c'"),
        ("NA|EU|", {}, ["NA", "EU", None], ""),
        ("None|Mild|Severe", {}, ["None", "Mild", "Severe"], "'None' is read as a class"),
        ("0|1|NA", {"marker": "NA"}, [0, 1, None], ""),
        ("01|02|1e5", {}, ["01", "02", "1e5"], ""),
        ("0,5|1,0|1.5", {}, [0.5, 1, 1.5], ""),
        ("1.1|1.10|2", {}, [1.1, 1.1, 2], "read as one number"),
        ("9007199254740993|9007199254740992", {}, [2**53 + 1, 2**53], ""),
        ("caf\u00e9|cafe\u0301|tea", {}, ["café", "café", "tea"], ""),
        ("yes|no|unlabeled", {}, ["yes", "no", "unlabeled"], "pass --unlabeled 'unlabeled'"),
        ("0|1|.", {}, ["0", "1", "."], "row 4, column 'label': '.' is read as a class"),
        ("forged|genuine|forged|forged.", {}, ["forged", "genuine", "forged", "forged."], "row 5, column 'label'"),
        ("'-1'|'1'|", {}, ["'-1'", "'1'", None], "with their single quotes"),
        ("'a'|'b'|'?'", {}, ["'a'", "'b'", "'?'"], "is read as a class"),
        ("'-1|a|b", {}, ["-1", "a", "b"], "'-1' is read as a class"),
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
        ("-1|0|1", {}, "--unlabeled -1 or --unlabeled 0"),
        ("-1|0|1", {"is_ordinal": True}, "--classes -1,0,1"),
        ("yes|no|Yes", {}, "row 4, column 'label': 'Yes' and 'yes' differ only in letter case"),
        ("0|1|NA", {}, "row 4.*--unlabeled 'NA'"),
        ("|?", {}, "no row has a label"),
        ("a|a|", {}, "only one class.*--classes"),
        ("low|high", {"is_ordinal": True}, "order must be stated"),
        ("low|high|mid", {"classes": ["low", "high"]}, "row 4.*'mid' is not among"),
        ("a|b", {"classes": ["a", "A"]}, "different labels"),
        ("a|b", {"classes": ["a", "b"], "marker": "b"}, "marks an unlabeled row"),
        ("|".join(map(str, range(40))), {}, "40 different labels.*--label"),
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
