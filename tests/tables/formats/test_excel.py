"""A workbook gives what its first sheet shows, or a message that names the cell."""

import zipfile
from datetime import date

import openpyxl
import pytest
from reading import read

from cvxssl import CvxsslWarning, InputError
from cvxssl.tables.files import excel, table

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
    data = read(path)
    assert (data.X.tolist(), data.labels.codes.tolist(), data.columns.names) == (X, [0, 1, -1], ("a", "b"))


def test_the_first_sheet_is_read_with_its_stored_values(store):
    workbook = book([["Survey; 1; 2"], [], *([None, *row] for row in ROWS)])
    workbook.active["B4"].number_format = "0"
    workbook.active["Z90"].number_format = "0.00"
    workbook.active = workbook.create_sheet("Notes")
    assert_clean(store(workbook))
    assert_clean(store(book(), (b'ref="A1:C4"', b'ref="A1:B2"')))


@pytest.mark.parametrize("lines", [[], ["About this file", "The table is on the next sheet"]])
def test_a_sheet_before_the_table_is_pointed_out(store, lines):
    workbook = book()
    first = workbook.create_sheet("Read me", 0)
    for line in lines:
        first.append([line])
    with pytest.raises(InputError, match=r"sheet 'Read me'.*The sheets are 'Read me', 'Sheet', and --sheet"):
        read(store(workbook))
    for sheet in ("sheet", "2"):
        assert read(store(workbook), sheet=sheet).X.tolist() == X
    with pytest.raises(InputError, match="no sheet 'Data'"):
        read(store(workbook), sheet="Data")
    first.sheet_state = "hidden"
    assert_clean(store(workbook))


def test_a_formula_gives_its_value_only_if_it_was_computed(store):
    assert_clean(store(book(B2="=1+1"), (b"<v></v>", b"<v>2</v>")))
    assert_clean(store(book(C4='=""'), (b'<c r="C4">', b'<c r="C4" t="str">')))
    zero = (b"<v></v>", b"<v>0</v>")
    assert read(store(book(B2="=1-1"), zero, (b' fullCalcOnLoad="1"', b""))).X[0, 1] == 0
    with pytest.warns(CvxsslWarning, match="cell B2: its formula is read as 0"):
        assert read(store(book(B2="=1-1"), zero)).X[0, 1] == 0
    one_zero = (b"1-1</f><v></v>", b"1-1</f><v>0</v>"), (b"<v></v>", b"<v>2</v>")
    assert read(store(book(B2="=1-1", B3="=1+1"), *one_zero)).X[:2, 1].tolist() == [0, 2]
    for changes in ([], [zero]):
        with pytest.raises(InputError, match=r"row 2, column 'b': .*NEVER COMPUTED"):
            read(store(book(B2="=1+1", B3="=1+2"), *changes))


def test_an_error_cell_counts_only_in_a_column_that_is_used(store):
    for cell in ("B4", "C4"):
        with pytest.raises(InputError, match=r"row 4, .*#DIV/0!"):
            read(store(book(**{cell: "#DIV/0!"})))
    assert read(store(book(D1="ratio", D2="#DIV/0!", D3="=1/2")), ignore=["ratio"]).X.tolist() == X
    assert_clean(store(book(C4="#N/A")))


def test_an_escaped_line_break_makes_no_class(store):
    assert read(store(book(C4="x_x000D_"))).labels.codes.tolist() == [0, 1, 0]


@pytest.mark.parametrize("formula", ["=SUBTOTAL(109,Table1[b])", "=SUM(B2:B4)"])
def test_a_row_of_totals_is_refused(store, formula):
    with pytest.raises(InputError, match="row 5: it is a row of totals"):
        read(store(book(B5=formula), (b"<v></v>", b"<v>9</v>")))


def test_a_date_is_never_a_number(store):
    path = store(book([["Title"], [], *ROWS], B5=date(2024, 1, 2)))
    with pytest.raises(InputError, match="sheet 'Sheet', row 5, column 'b': '2024-01-02'"):
        read(path)


def test_a_label_that_is_merged_over_rows_is_that_of_each(store):
    workbook = book()
    workbook.active.merge_cells("C3:C4")
    assert read(store(workbook)).labels.codes.tolist() == [0, 1, 1]


def test_a_workbook_that_is_damaged_or_too_large_is_refused(store, monkeypatch):
    with pytest.raises(InputError, match="damaged or cut off"):
        read(store(book(), (b"</sheetData>", b"")))
    monkeypatch.setattr(table, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        read(store(book(XFD9=1)))
    monkeypatch.setattr(excel, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(store(book()))
