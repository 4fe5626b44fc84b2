"""Which of a table's first rows is the header. Rows above it are a title, and no row below it is skipped."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from statistics import mode

import numpy as np
import pyarrow as pa

from cvxssl.errors import InputError
from cvxssl.tables.files.table import Field, Origin, Table, is_blank
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import PADDING, is_numeral, is_word

_MOST_ROWS = 200
_MOST_CELLS = 50_000
_JUDGED_COLUMNS = 256
#: With so many rows below it, a row of data has a category that recurs.
_ENOUGH_ROWS = 10


@dataclass(frozen=True)
class Layout:
    """The header's cells, or None without one; the number and the cells of the first row of data; and the width."""

    origin: Origin
    header: list[str] | None
    first_row: int
    first_cells: list[str]
    width: int

    def table(self, cells: pa.Table, rows: np.ndarray, separator: str | None, decimal: str | None) -> Table:
        """The table of the cells below the header, without the empty rows."""
        blank = np.flatnonzero(is_blank(cells[0]))
        for column in cells.columns[1:]:
            if len(blank):
                blank = blank[is_blank(column.take(blank))]
        if len(blank):
            cells = cells.take(np.delete(np.arange(len(rows)), blank))
        names = self.header or [str(k + 1) for k in range(self.width)]
        if not all(is_blank(column).all() for column in cells.columns[len(names) :]):
            message = f"the header has {len(names)} cell(s), but the rows have {self.width}."
            raise self.origin.error(f"{message} Name every column, or pass --separator.", f"row {self.first_row - 1}")
        fields = list(map(Field, names + [""] * self.width, cells.columns))
        return Table(self.origin, fields, np.delete(rows, blank), bool(self.header), None, separator, decimal)


class _Row:
    """``number`` counts from 1, as in a spreadsheet. ``words`` and ``numerals`` are the places of such cells."""

    def __init__(self, number: int, cells: list[str]) -> None:
        self.number = number
        self.cells = [cell.strip() for cell in cells]
        self.n_filled = len(cells) - self.cells.count("")
        self.words = {k for k, cell in enumerate(self.cells[:_JUDGED_COLUMNS]) if is_word(cell)}
        self.numerals = {k for k, cell in enumerate(self.cells[:_JUDGED_COLUMNS]) if is_numeral(cell)}

    def count_recurring(self, rows: list["_Row"]) -> int:
        """How many of its words stand lower in their column too. A lone copy of the whole row does not count."""
        below = [other.cells for other in rows if other.number > self.number]
        if below.count(self.cells) == 1:
            below.remove(self.cells)
        return sum(any(cells[k : k + 1] == [self.cells[k]] for cells in below) for k in self.words)

    def is_title(self, rows: list["_Row"]) -> bool:
        return self.n_filled == 1 and 0 in self.words and not self.count_recurring(rows)

    def has_new_words(self, rows: list["_Row"]) -> bool:
        has_enough_rows = len(rows) - rows.index(self) > _ENOUGH_ROWS
        return has_enough_rows and len(self.words) >= min(2, len(self.cells)) and not self.count_recurring(rows)


def find_layout(
    origin: Origin, table: Iterable[list[str]], header_row: int | None, expected: Collection[str] | None
) -> Layout:
    """``expected`` are names that show the header. With None, a row that may be either is data."""
    rows = _first_rows(table, header_row or 1)
    if not rows or (header_row and rows[0].number != header_row):
        raise origin.error("no table was found: it is empty, or its --header-row is.")
    width = _usual_width(rows)
    if header_row == 0:
        return Layout(origin, None, 1, rows[0].cells, width)
    names = {name.casefold() for name in ("label", *(expected or ())) if is_word(name)}
    named = [row for row in rows if not names.isdisjoint(map(str.casefold, row.cells))]
    if width > 1 and not header_row:
        rows = list(dropwhile(lambda row: row not in named and row.is_title(rows), rows)) or rows
    numeric = _numeric_columns(rows, width)
    header = rows[0] if header_row else _header(origin, rows, numeric, named, expected is None)
    if header is None:
        return Layout(origin, None, rows[0].number, rows[0].cells, width)
    below = rows[rows.index(header) + 1 :]
    if not below:
        raise origin.error("there is no data row below the header.")
    second = below[0]
    has_units = 2 * len(numeric & second.words) > len(numeric) and len(second.words) > 1
    is_second_header = not numeric and not header_row and width > 1 and second.has_new_words(rows)
    if is_second_header or (has_units and not second.count_recurring(rows)):
        message = "it looks like units or a second header. Delete it, or name the last such row with --header-row."
        raise origin.error(message, f"row {second.number}")
    last_name = max(k for k, name in enumerate(header.cells, 1) if name)
    return Layout(origin, header.cells, header.number + 1, second.cells, max(_usual_width(below), last_name))


def doubtful_header(origin: Origin, cells: list[str], number: int) -> InputError:
    message = f"{shown(', '.join(cells))} may be column names or data."
    return origin.error(f"{message} Pass --header-row {number}, or 0 for none.", f"row {number}")


def _first_rows(table: Iterable[list[str]], start: int) -> list[_Row]:
    rows = []
    for number, cells in enumerate(table, 1):
        if number >= start and any(cell.strip().strip(PADDING) for cell in cells):
            rows.append(_Row(number, cells))
        if len(rows) == _MOST_ROWS or (len(rows) > _ENOUGH_ROWS + 1 and len(rows) * len(cells) > _MOST_CELLS):
            break
    return rows


def _usual_width(rows: list[_Row]) -> int:
    """Titles of one cell have no say, and of equally common widths the later one counts."""
    return mode(len(row.cells) for row in reversed(rows) if row.n_filled > 1 or row is rows[-1])


def _numeric_columns(rows: list[_Row], width: int) -> set[int]:
    """Those with numbers, and with no more words than numbers."""
    full = [row for row in rows if len(row.cells) == width]
    candidates = set().union(*(row.numerals for row in full))
    return {k for k in candidates if sum(k in row.words for row in full) <= sum(k in row.numerals for row in full)}


def _header(origin: Origin, rows: list[_Row], numeric: set[int], named: list[_Row], may_lack: bool) -> _Row | None:
    """The fullest row above the first row of numbers, unless it is data. The ``named`` rows hold an expected name."""
    above = list(takewhile(lambda row: row in named or 2 * len(numeric & row.numerals) <= len(numeric), rows))
    if not numeric:
        above = above[:3]
    width = _usual_width(rows)
    row = max(above, key=lambda row: (-abs(row.n_filled - width), row in named), default=None)
    if row is None or not row.words or 2 * row.count_recurring(rows) > len(row.words):
        return None
    if numeric & row.words or row in named or row.has_new_words(rows) or (len(rows) == 1 and not may_lack):
        return row
    if may_lack or width == 1:
        return None
    raise doubtful_header(origin, row.cells, row.number)
