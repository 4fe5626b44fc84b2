"""A workbook gives what its first sheet shows, or a message that names the cell."""

import zipfile
from datetime import date

import openpyxl
import pytest

from cvxssl import CvxsslWarning, InputError
from cvxssl.tables.files import excel, packing
from cvxssl.tables.files.dataset import read_dataset
from cvxssl.tables.files.source import read_source

ROWS = [["a", "b", "label"], [0.1, 2, "x"], [1e-300, True, "y"], [5, 6, None]]
X = [[0.1, 2], [1e-300, 1], [5, 6]]


def book(rows=ROWS, **cells):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for place, value in cells.items():
        workbook.active[place] = value
    return workbook


@pytest.fixture
def store(tmp_path):
    def store(workbook, *changes):
        """``changes`` replace XML, to get what other programs write."""
        workbook.save(tmp_path / "plain.xlsx")
        with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain:
            parts = {
                name: plain.read(name).replace(b" />", b"/>").replace(b"<v/>", b"<v></v>") for name in plain.namelist()
            }
        for old, new in changes:
            assert any(old in part for part in parts.values())
            parts = {name: part.replace(old, new) for name, part in parts.items()}
        with zipfile.ZipFile(tmp_path / "data.xlsx", "w") as changed:
            for name, part in parts.items():
                changed.writestr(name, part)
        return str(tmp_path / "data.xlsx")

    return store


def assert_clean(path):
    data = read_dataset(path)
    assert (data.X.tolist(), data.labels.codes.tolist(), data.columns.names) == (X, [0, 1, -1], ("a", "b"))


def test_the_first_sheet_is_read_with_its_stored_values(store):
    workbook = book([["Survey; 1; 2"], [], *([None, *row] for row in ROWS)])
    workbook.active["B4"].number_format = "0"
    workbook.active["Z90"].number_format = "0.00"
    workbook.active = workbook.create_sheet("Notes")
    assert_clean(store(workbook))
    assert_clean(store(book(), (b'ref="A1:C4"', b'ref="A1:B2"')))


def test_a_hidden_or_empty_first_sheet_is_pointed_out(store):
    workbook = book()
    first = workbook.create_sheet("First", 0)
    with pytest.raises(InputError, match="sheet 'First': the sheet is empty"):
        read_dataset(store(workbook))
    first.sheet_state = "hidden"
    with pytest.warns(CvxsslWarning, match="'First', is hidden, so 'Sheet' is read"):
        assert_clean(store(workbook))


def test_a_formula_gives_its_value_only_if_it_was_computed(store):
    assert_clean(store(book(B2="=1+1"), (b"<v></v>", b"<v>2</v>")))
    assert_clean(store(book(C4='=""'), (b'<c r="C4">', b'<c r="C4" t="str">')))
    zero = (b"<v></v>", b"<v>0</v>")
    assert read_dataset(store(book(B2="=1-1"), zero, (b' fullCalcOnLoad="1"', b""))).X[0, 1] == 0
    for changes in ([], [zero]):
        with pytest.raises(InputError, match="cell B2: its formula was never computed"):
            read_dataset(store(book(B2="=1+1"), *changes))


def test_an_error_cell_is_neither_a_class_nor_silently_empty(store):
    with pytest.raises(InputError, match="cell C4: it holds the error #DIV/0!"):
        read_dataset(store(book(C4="#DIV/0!")))
    with pytest.warns(CvxsslWarning, match="#N/A, first C4"):
        assert_clean(store(book(C4="#N/A")))


def test_a_date_is_never_a_number(store):
    path = store(book([["Title"], [], *ROWS], B5=date(2024, 1, 2)))
    assert b"1e-300,2024-01-02,y" in read_source(path).data
    with pytest.raises(InputError, match="sheet 'Sheet', row 5, column 'b': '2024-01-02'"):
        read_dataset(path)


def test_a_label_that_is_merged_over_rows_is_that_of_each(store):
    workbook = book()
    workbook.active.merge_cells("C3:C4")
    assert read_dataset(store(workbook)).labels.codes.tolist() == [0, 1, 1]


def test_a_workbook_that_is_damaged_or_too_large_is_refused(store, monkeypatch):
    with pytest.raises(InputError, match="damaged or cut off"):
        read_dataset(store(book(), (b"</sheetData>", b"")))
    monkeypatch.setattr(packing, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        read_dataset(store(book(XFD9=1)))
    monkeypatch.setattr(excel, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_dataset(store(book()))
