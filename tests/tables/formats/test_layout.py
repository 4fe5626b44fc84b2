"""Cells between spaces, and the header of a table of categories."""

import numpy as np
import pytest
from reading import read

from cvxssl import CvxsslWarning, InputError
from cvxssl.tables.files.formats import read_file, read_table
from cvxssl.tables.files.table import FileOptions

BODY = "1.5 2.5 x\n-3.5 4.5 y\n5.5 6.5 ?\n7.5 8.5 x\n"
SPACED = "a b label\n" + BODY
X = [[1.5, 2.5], [-3.5, 4.5], [5.5, 6.5], [7.5, 8.5]]
SAME = {
    "single": SPACED,
    "aligned": "  " + SPACED.replace(" ", "    ").replace("\n", " \r\n\r\n "),
    "decimal commas": SPACED.replace(".", ","),
    "quoted": SPACED.replace("x", '"x, and more"'),
    "title": "The rows of a survey, wave 2\n" + SPACED,
    "numpy": "# made in May\n# " + SPACED,
}


@pytest.mark.parametrize("name", SAME)
def test_cells_between_spaces(save, name):
    data = read(save(SAME[name]))
    assert (data.X.tolist(), data.labels.codes.tolist(), data.columns.names) == (X, [0, 1, -1, 0], ("a", "b"))


def test_what_r_writes(save):
    text = '"a" "b" "y"\n' + "".join(f'"{k}" {line}\n' for k, line in enumerate(BODY.splitlines(), 1))
    assert read(save(text)).X.tolist() == X


@pytest.mark.parametrize("row", ["5.5 6.5 ", "5.5  x", "5.5 6.5 x y"])
def test_between_spaces_an_empty_cell_never_shifts_the_others(save, row):
    with pytest.raises(InputError, match=r"row 4: .* but the table has 3"):
        read(save(SPACED.replace("5.5 6.5 ?", row)))


@pytest.mark.parametrize("separator", ",;\t")
def test_spaces_within_cells_separate_nothing(save, separator):
    text = "a long title\n" + "n,the notes,label\n1,10 20 30 40,1 star\n2,50 60 70 80,2 stars\n"
    data = read(save(text.replace(",", separator)), ignore=["the notes"])
    assert (data.X.tolist(), data.labels.classes.tolist()) == ([[1], [2]], ["1 star", "2 stars"])


def test_a_name_with_a_space_needs_quotation_marks(save):
    assert read(save('"a a" b label\n' + BODY)).columns.names == ("a a", "b")
    with pytest.raises(InputError, match=r"row 2: .* but the table has 4"):
        read(save("a a b label\n" + BODY))


def test_the_published_file_agrees_with_numpy(shared):
    path = str(shared / "data/as-published/ecoli.data")
    with pytest.warns(CvxsslWarning, match="no header"):
        assert np.array_equal(read(path, ignore=["1"]).X, np.loadtxt(path, usecols=range(1, 8)))


def table_of(path, expected=()):
    return read_table(read_file(path, FileOptions()), FileOptions(), expected)


WORDS = "red,big,yes\nblue,small,no\nred,small,no\nblue,big,?\ngreen,big,yes\nred,big,no\n" * 2
NAMES = "color,size,kind\n"
MIXED = "red,1,2,yes\nblue,3,4,no\nred,5,6,no\nblue,7,8,yes\n"
FIRST_ROWS = {
    "header": (NAMES + WORDS, True, 2),
    "header, spaces": ((NAMES + WORDS).replace(",", " "), True, 2),
    "header, semicolons": ((NAMES + WORDS).replace(",", ";"), True, 2),
    "title and header": ("Survey,,\n\n" + NAMES + WORDS, True, 4),
    "row numbers": ("," + NAMES + "".join(f"{k},{row}\n" for k, row in enumerate(WORDS.split())), True, 2),
    "none": (WORDS, False, 1),
    "none, whole rows repeat": ("red,yes\nblue,no\n" * 5, False, 1),
    "none, title": ("Survey\n" + WORDS, False, 2),
    "none, a rare category": ("pink,big,yes\n" + WORDS, False, 1),
    "none, empty cells": ("red,,\n" + WORDS, False, 1),
    "none, numbers missing": ("red,,,yes\n" + MIXED, False, 1),
    "none, a word among numbers": ("red,more,2,yes\n" + MIXED + "red,more,2,no\n", False, 1),
    "header, numbers missing": ("c,a,b,kind\nred,,,yes\n" + MIXED, True, 2),
}


@pytest.mark.parametrize("name", FIRST_ROWS)
def test_a_table_of_categories_loses_no_row_and_gains_none(save, name):
    text, has_header, first_row = FIRST_ROWS[name]
    table = table_of(save(text))
    assert (table.has_header, table.rows[0]) == (has_header, first_row)


@pytest.mark.parametrize("text", ["color,big,kind\n" + WORDS, NAMES + "red,big,yes\nblue,small,no\n"])
def test_a_doubtful_header_is_settled_by_naming_the_label(save, text):
    path = save(text)
    with pytest.raises(InputError, match=r"row 1: .* may be column names or data.*--header-row 1"):
        table_of(path)
    assert table_of(path, ["kind"]).has_header


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((NAMES + WORDS) * 2, "row 14: the header stands here again"),
        ("A,B,C\n" + NAMES + WORDS, "row 2: .* a second header"),
    ],
)
def test_a_second_header_is_no_row_of_categories(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text))


def test_a_few_rows_for_a_model_without_names_are_all_data(save):
    assert not table_of(save("red,big\nblue,small\nblue,small\n"), None).has_header
