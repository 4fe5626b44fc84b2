"""A sheet of an Excel workbook.

openpyxl reads it, because it tells an error such as #DIV/0! from an empty cell, which would pass for no label.
"""

import io
import re
import zipfile
from collections.abc import Collection
from datetime import datetime

import numpy as np
import pyarrow as pa
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.escape import unescape

from cvxssl.errors import InputError, warn
from cvxssl.tables.files.header import find_layout
from cvxssl.tables.files.table import FileOptions, Origin, Table
from cvxssl.tables.messages import listed, shown

#: Lower than for other packed files, because a workbook is slow to read.
MAX_WORKBOOK_BYTES = 2**28
#: A cell with a formula, in a sheet's XML: its attributes, the formula, and any value.
_FORMULA = r"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b[^>]*>(?:([^<]*)</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v>([^<]*))?"


def read_excel(origin: Origin, data: bytes, options: FileOptions, expected: Collection[str] | None) -> Table:
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_WORKBOOK_BYTES:
            raise origin.error(f"unpacked, it is larger than the limit of {MAX_WORKBOOK_BYTES >> 20} MB. Use CSV.")
        origin, rows = _read_sheet(origin, data, options)
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part raises
        raise origin.damaged(error) from None
    layout = find_layout(origin, rows, options.header_row, expected)
    body = rows[layout.first_row - 1 :]
    cells = pa.table({str(k): pa.array(column, pa.string()) for k, column in enumerate(zip(*body, strict=True))})
    return layout.table(cells, layout.first_row + np.arange(len(body)), None, options.decimal)


def _read_sheet(origin: Origin, data: bytes, options: FileOptions) -> tuple[Origin, list[list[str]]]:
    """The chosen sheet or the first visible one, as rows of equal width."""
    reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    reader.read()
    titles = [sheet.title for sheet in reader.wb.worksheets]
    visible = [sheet.title for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
    title = options.sheet or [*visible, *titles][0]
    by_number = {str(number): each for number, each in enumerate(titles, 1)}
    title = (by_number | {each.casefold(): each for each in titles}).get(title.casefold(), title)
    advice = f" The sheets are {listed(titles)}, and --sheet chooses one."
    if title not in titles:
        raise origin.error(f"there is no sheet {shown(title)}.{advice}")
    origin = Origin(f"{origin.name}, sheet {shown(title)}", advice if len(titles) > 1 and not options.sheet else "")

    sheet = reader.wb[title]
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table off.
    rows = []
    n_cells = 0
    for values in sheet.values:
        n_cells += len(values) or 1
        origin.check_size(n_cells=n_cells)
        rows.append([_text(value, options.decimal or ".") for value in values])

    # Read row by row, openpyxl tells neither of merged cells nor of formulas beside their values.
    parts = {own.name: part.target for own, part in reader.parser.find_sheets()}
    xml = reader.archive.read(parts[title]).decode()
    is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', reader.archive.read(reader.parser.workbook_part_name))
    _check_formulas(origin, rows, re.findall(_FORMULA, xml), bool(is_stale))
    while rows and not any(rows[-1]):
        rows.pop()
    width = max((k for row in rows for k, text in enumerate(row, 1) if text), default=0)
    origin.check_size(n_cells=len(rows) * width)
    rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    for merged in re.findall(r'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
        column, top, _, bottom = range_boundaries(merged)
        for row in rows[top:bottom]:
            if any(row) and column <= width:
                row[column - 1] = rows[top - 1][column - 1]
    return origin, rows


def _text(value: object, decimal: str) -> str:
    """The value that is stored, however it is displayed. A date is a date, never Excel's count of days."""
    if value is None or value == "#N/A":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return unescape(str(value))


def _check_formulas(origin: Origin, rows: list[list[str]], formulas: list[tuple[str, ...]], is_stale: bool) -> None:
    """A program that does not compute its formulas stores no values, or 0 for all and a request to compute."""
    are_zero = is_stale and all(value == "0" for _, _, value in formulas)
    for attributes, formula, value in formulas:
        for letters, digits in re.findall(r'\br="([A-Z]+)(\d+)"', attributes):
            row, column = coordinate_to_tuple(letters + digits)
            column_range = rf"({letters}\d+:{letters}\d+|\w*\[[^@\[]+\])"
            is_total = re.fullmatch(rf"(SUBTOTAL\(\d+,|SUM\(|AVERAGE\(){column_range}\)", formula)
            if is_total and not any(map(any, rows[row:])):
                raise origin.error("it is a row of totals, not of data. Delete it.", f"row {row}")
            is_absent = not value and 't="str"' not in attributes
            if is_absent or (are_zero and len(formulas) > 1):
                rows[row - 1][column - 1] = "#NEVER COMPUTED!"
            elif are_zero:
                warn(f"{origin.name}, cell {letters}{row}: its formula is read as 0. Recalculate it if that is wrong.")
