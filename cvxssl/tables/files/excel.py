"""The first sheet of an Excel workbook as CSV text, with each row under its own number."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from cvxssl.errors import InputError, warn
from cvxssl.tables.files.packing import check_cells, damaged
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import shown

#: Lower than for other packed files, because a workbook is slow to read.
MAX_WORKBOOK_BYTES = 2**28
_REMEDY = "Save the sheet as 'CSV UTF-8', which has no limit."


def from_excel(file: Source) -> Source:
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(file.data)).infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise file.error(f"unpacked, it is larger than the limit of {MAX_WORKBOOK_BYTES >> 20} MB. {_REMEDY}")
        return _convert(file)
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part raises
        raise damaged(file.name, error) from error


def _convert(file: Source) -> Source:
    reader = _open(file, values=True)
    sheets = reader.wb.worksheets
    sheet = next((sheet for sheet in sheets if sheet.sheet_state == "visible"), sheets[0])
    if sheet is not sheets[0]:
        warn(f"{file.name}: the first sheet, {shown(sheets[0].title)}, is hidden, so {shown(sheet.title)} is read.")
    place = Source(f"{file.name}, sheet {shown(sheet.title)}", b"")
    rows = _texts(place, sheet)
    if not any(rows):
        raise place.error("the sheet is empty, and only the first is read. Move the table's sheet to the front.")
    # Read row by row, openpyxl tells neither of merged cells nor of formulas beside their values.
    xml = reader.archive.read(next(part.target for own, part in reader.parser.find_sheets() if own.name == sheet.title))
    if re.search(rb"[<:]f[ >/]", xml):
        is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', reader.archive.read(reader.parser.workbook_part_name))
        _check_formulas(place, sheet, _open(file, values=False).wb[sheet.title], bool(is_stale))
    width = max(map(len, rows))
    check_cells(place.name, width * sum(map(bool, rows)), _REMEDY)
    for merged in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
        _fill_down(rows, merged.decode())
    text = io.StringIO()
    csv.writer(text).writerows(row and row + [""] * (width - len(row)) for row in rows)
    return Source(place.name, text.getvalue().encode(), separator=",")


def _open(file: Source, values: bool) -> ExcelReader:
    reader = ExcelReader(io.BytesIO(file.data), read_only=True, data_only=values, keep_links=False)
    reader.read()
    return reader


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table off.
    return sheet.iter_rows()


def _texts(place: Source, sheet: Any) -> list[list[str]]:
    """The rows, each up to its last value."""
    rows, n_cells, unavailable = [], 0, []
    for cells in _rows(sheet):
        n_cells += len(cells) or 1
        check_cells(place.name, n_cells, _REMEDY)
        for cell in (cell for cell in cells if cell.data_type == "e"):
            if cell.value != "#N/A":
                raise place.error(f"it holds the error {cell.value}. Correct or clear it.", f"cell {cell.coordinate}")
            unavailable.append(cell.coordinate)
        row = ["" if cell.value is None or cell.data_type == "e" else _text(cell.value) for cell in cells]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    if unavailable:
        warn(f"{place.name}: {len(unavailable)} cell(s) with #N/A, first {unavailable[0]}, are read as empty.")
    return rows


def _text(value: Any) -> str:
    """The value that is stored, however it is displayed. A date is a date, never Excel's count of days."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _check_formulas(place: Source, values: Any, formulas: Any, is_stale: bool) -> None:
    """A program that writes formulas without computing them stores no value, or 0 and a request to compute."""
    for value_row, formula_row in zip(_rows(values), _rows(formulas), strict=True):
        for cell, formula in zip(value_row, formula_row, strict=True):
            is_absent = cell.value is None and cell.data_type != "str"
            if formula.data_type == "f" and (is_absent or (is_stale and cell.value == 0)):
                raise place.error(
                    "its formula was never computed. Open the workbook in a spreadsheet, recalculate it and save it.",
                    f"cell {cell.coordinate}",
                )


def _fill_down(rows: list[list[str]], merged: str) -> None:
    """A cell that is merged over several rows is a value of each."""
    column, top, _, bottom = range_boundaries(merged)
    if top <= len(rows) and column <= len(rows[top - 1]):
        for row in filter(None, rows[top:bottom]):
            row += [""] * (column - len(row))
            row[column - 1] = rows[top - 1][column - 1]
