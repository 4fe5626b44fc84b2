"""Which of a table's first rows is the header. Rows above it are a title, and no row below it is skipped."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile

from cvxssl.tables.files.table import Origin
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import MISSING_CELLS

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)
_MOST_ROWS = 200
_MOST_CELLS = 50_000
_JUDGED_COLUMNS = 256
#: With so many rows below it, a row of data has a category that recurs.
_ENOUGH_ROWS = 10


@dataclass(frozen=True)
class Row:
    """``number`` counts from 1, as in a spreadsheet."""

    number: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Layout:
    """The header's cells, or None without one; the number of the first row of data; and how many cells a row has."""

    header: list[str] | None
    first_row: int
    width: int


def find_layout(
    origin: Origin, table: Iterable[list[str]], header_row: int | None, expected: Collection[str] | None
) -> Layout:
    """``expected`` are names that show the header. With None, a row that may be either is data."""
    rows = _first_rows(table, header_row or 1)
    if not rows:
        raise origin.error("no table was found: it is empty, or a quotation mark is never closed.")
    head = _Head(origin, rows, expected)
    if header_row == 0:
        return Layout(None, 1, head.width)
    if header_row is not None and rows[0].number != header_row:
        raise origin.error("it is empty, so it cannot be the --header-row.", f"row {header_row}")
    header = head.header() if header_row is None else rows[0]
    if header is None:
        return Layout(None, next(filter(head.is_in_table, rows), rows[0]).number, head.width)
    below = rows[rows.index(header) + 1 :]
    if not below:
        raise origin.error("there is no data row below the header.")
    if head.is_second_header(below[0], may_be_words=header_row is None):
        message = "it looks like units or a second header. Delete it, or name the last such row with --header-row."
        raise origin.error(message, f"row {below[0].number}")
    last_name = max(k for k, name in enumerate(header.cells, 1) if name)
    return Layout(header.cells, header.number + 1, max(_usual_width(below), last_name))


def _first_rows(table: Iterable[list[str]], start: int) -> list[Row]:
    rows: list[Row] = []
    for number, cells in enumerate(table, 1):
        row = Row(number, [cell.strip() for cell in cells])
        if row.n_filled and number >= start:
            rows.append(row)
        if len(rows) == _MOST_ROWS or (len(rows) > _ENOUGH_ROWS + 1 and len(rows) * len(cells) > _MOST_CELLS):
            break
    return rows


def _usual_width(rows: list[Row]) -> int:
    """Titles of one cell have no say, and of equally common widths the later one counts."""
    widths = [len(row.cells) for row in reversed(rows) if row.n_filled > 1 or row is rows[-1]]
    return Counter(widths).most_common(1)[0][0]


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_CELLS and not _NUMBER.fullmatch(cell)


class _Head:
    """The first rows that are not empty. A numeric column is one with no more words than numbers among them."""

    def __init__(self, origin: Origin, rows: list[Row], expected: Collection[str] | None) -> None:
        self.origin = origin
        self.rows = rows
        self.expects_positions = expected is None
        self.names = {name.casefold() for name in ("label", *(expected or ())) if _is_word(name)}
        self.width = _usual_width(rows)
        self.numeric = set()
        full = [row.cells for row in rows if len(row.cells) == self.width and row.n_filled >= min(2, self.width)]
        for k in range(min(self.width, _JUDGED_COLUMNS)):
            are_words = [_is_word(cells[k]) for cells in full if cells[k].lower() not in MISSING_CELLS]
            if are_words and 2 * sum(are_words) <= len(are_words):
                self.numeric.add(k)

    def header(self) -> Row | None:
        above = list(takewhile(lambda row: not self._has_numbers(row), self.rows))
        candidates = [row for row in above if self.is_in_table(row) or self._is_named(row)]
        if not self.numeric:
            candidates = candidates[:3]
        if not candidates:
            return None
        row = max(candidates, key=lambda row: (-abs(row.n_filled - self.width), self._is_named(row)))
        words = self._words(row)
        if 2 * self._count_recurring(row) > len(words) or not words:
            return None
        is_alone = len(self.rows) == 1 and not self.expects_positions
        if self.numeric & words.keys() or self._is_named(row) or self._has_new_words(row) or is_alone:
            return row
        if self.expects_positions or self.width == 1:
            return None
        message = f"{shown(', '.join(row.cells))} may be column names or data."
        raise self.origin.error(f"{message} Pass --header-row {row.number}, or 0 for none.", f"row {row.number}")

    def is_in_table(self, row: Row) -> bool:
        """False for a title: a lone word that does not recur."""
        return self.width == 1 or row.n_filled > 1 or not _is_word(row.cells[0]) or self._count_recurring(row) > 0

    def is_second_header(self, row: Row, may_be_words: bool) -> bool:
        if not self.numeric:
            return may_be_words and self.width > 1 and self._has_new_words(row)
        words = self._words(row)
        stands_above_numbers = 2 * len(self.numeric & words.keys()) > len(self.numeric)
        return stands_above_numbers and len(words) > 1 and not self._count_recurring(row)

    def _words(self, row: Row) -> dict[int, str]:
        return {k: cell for k, cell in enumerate(row.cells[:_JUDGED_COLUMNS]) if _is_word(cell)}

    def _is_named(self, row: Row) -> bool:
        return any(cell.casefold() in self.names for cell in row.cells)

    def _has_numbers(self, row: Row) -> bool:
        cells = [row.cells[k] for k in self.numeric if k < len(row.cells)]
        n_values = sum(bool(cell) and not _is_word(cell) for cell in cells)
        return 2 * n_values > len(self.numeric) and not self._is_named(row)

    def _count_recurring(self, row: Row) -> int:
        """How many of the row's words stand lower in their column too. A lone copy of the whole row does not count."""
        below = [other.cells for other in self.rows if other.number > row.number]
        if below.count(row.cells) == 1:
            below.remove(row.cells)
        return sum(any(cells[k : k + 1] == [word] for cells in below) for k, word in self._words(row).items())

    def _has_new_words(self, row: Row) -> bool:
        has_enough_rows = len(self.rows) - self.rows.index(row) > _ENOUGH_ROWS
        return has_enough_rows and len(self._words(row)) >= min(2, self.width) and not self._count_recurring(row)
