"""Where the table lies in a CSV file: its separator, its header and its first data row.

Rows above the header are skipped as a title. No row below it is, so a wrong guess ends in an error, not in lost data.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from cvxssl.tables.files.source import Source
from cvxssl.tables.lookalikes import OFTEN_MISSING
from cvxssl.tables.terms import listed, shown

MISSING = ("", "?")
NAME_THE_LABEL = "If it is the header, pass --label with the label column's name; if it is data, add a header."

_SEPARATORS = "\t;,"
_HEAD_ROWS, _HEAD_CELLS = 200, 50_000
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)


class _Row(NamedTuple):
    number: int
    start: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Layout:
    """``names`` has one entry for each column: empty where the header has none, and "1", "2", ... without a header.

    The header has ``header_width`` cells. The data begin at the byte ``offset``, in the row that a spreadsheet
    numbers ``first_row``.
    """

    separator: str
    names: tuple[str, ...]
    header_width: int
    offset: int
    first_row: int

    @property
    def has_header(self) -> bool:
        return self.header_width > 0

    def find(self, name: str) -> list[int]:
        """The columns of this name or, failing that, of this name in another letter case."""
        exact = [k for k, own in enumerate(self.names) if own == name]
        return exact or [k for k, own in enumerate(self.names) if own.casefold() == name.casefold()]

    def column(self, k: int) -> str:
        return f"column {shown(self.names[k]) if self.has_header and any(self.names[k : k + 1]) else k + 1}"

    def __str__(self) -> str:
        return f"The columns are {listed(list(self.names)) if self.has_header else f'1 to {len(self.names)}'}."


def find_layout(source: Source, names: Collection[str] = (), marker: str | None = None) -> Layout:
    """``names`` are column names that the user expects, and ``marker`` is a label that stands for none."""
    heads = {separator: _head(source, separator) for separator in _SEPARATORS}
    separator = max(heads, key=lambda separator: _evidence(heads[separator]))
    rows = heads[separator]
    if not all(heads.values()) and not _evidence(rows)[0]:
        raise source.error("no table was found: every cell is empty, or a quotation mark is never closed.")
    header, first = _split(source, rows, {name.casefold() for name in ("label", *names) if name}, marker)
    body = rows[first:]
    if not body:
        raise source.error("there is no data row below the header.")
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if header is None:
        return Layout(separator, tuple(str(k + 1) for k in range(width)), 0, body[0].start, body[0].number)
    width = max(width, *(k + 1 for k, cell in enumerate(header.cells) if cell))
    padded = (header.cells + [""] * width)[:width]
    return Layout(separator, tuple(padded), len(header.cells), header.end, header.number + 1)


def _head(source: Source, separator: str) -> list[_Row]:
    """The first rows that are not empty."""
    position = 0

    def lines() -> Iterator[str]:
        nonlocal position
        for line in source.lines():
            position += len(line.encode())
            yield line

    rows: list[_Row] = []
    start = n_cells = 0
    try:
        for number, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1):
            row = _Row(number, start, position, [cell.strip() for cell in cells])
            rows += [row] if row.filled else []
            start, n_cells = position, n_cells + row.filled
            if len(rows) >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and len(rows) >= 10):
                break
    except csv.Error:  # An enormous cell: the separator is wrong, or reading the body will name the row.
        pass
    return rows


def _evidence(rows: list[_Row]) -> tuple[int, int]:
    """The right separator leaves the most numbers."""
    cells = [cell for row in rows for cell in row.cells]
    return sum(1 for cell in cells if _NUMBER.fullmatch(cell)), sum(len(row.cells) > 1 for row in rows)


def _split(source: Source, rows: list[_Row], names: set[str], marker: str | None) -> tuple[_Row | None, int]:
    """The header, and the position in ``rows`` of the first data row."""

    def is_value(cell: str) -> bool:
        return bool(_NUMBER.fullmatch(cell)) or cell.casefold() in (*OFTEN_MISSING, "?") or cell == marker

    def is_named(row: _Row) -> bool:
        return any(cell.casefold() in names and not is_value(cell) for cell in row.cells)

    votes: Counter[int] = Counter()
    for row in rows:
        votes.update({k: 1 if _NUMBER.fullmatch(cell) else -1 for k, cell in enumerate(row.cells) if cell})
    numeric = {k for k, lead in votes.items() if lead >= 0}

    def is_data(row: _Row) -> bool:
        values = sum(k in numeric and is_value(cell) for k, cell in enumerate(row.cells))
        return 2 * values > len(numeric) and not is_named(row)

    above = list(takewhile(lambda row: not is_data(row), rows))
    if above:
        header = max(above, key=lambda row: (row.filled, is_named(row)))
        words = sum(bool(cell) and not is_value(cell) for k, cell in enumerate(header.cells) if k in numeric)
        is_title = header.filled < min(2, len(numeric)) or 2 * header.filled < len(numeric)
        if is_named(header) or not numeric or (words and not is_title):
            return header, above.index(header) + 1
    # Data with many empty cells are not a title.
    titles = takewhile(lambda row: row.cells[0] and not is_value(row.cells[0]), above)
    first = sum(1 for _ in titles)
    for row in islice(rows, first, first + 1):
        words_over_numbers = [cell for k, cell in enumerate(row.cells) if k in numeric and cell and not is_value(cell)]
        counted = list(filter(None, row.cells))
        if words_over_numbers:
            raise source.error(
                f"{shown(words_over_numbers[0])} stands among numbers. {NAME_THE_LABEL}", f"row {row.number}"
            )
        if len(counted) > 2 and counted == [str(k) for k in range(len(counted))]:
            raise source.error(
                "0, 1, 2, ... may be data or column names. Add a header, or rename the label column to 'label'.",
                f"row {row.number}",
            )
    return None, first
