"""Where the table lies in a CSV file: its separator, its header and its first data row."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from cvxssl.tables.files.header import NAME_THE_LABEL, NUMBER, Row, find_header, usual_width
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import listed, shown

__all__ = ["MISSING", "NAME_THE_LABEL", "Layout", "find_layout"]

MISSING = ("", "?")

_SEPARATORS = "\t;,"
_HEAD_ROWS, _HEAD_CELLS = 200, 50_000
_MARKUP = re.compile(rb"""\s*(\{\s*"|\[\s*[\[{]|<\?xml|<!doctype|<html|<table)""", re.IGNORECASE)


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
    if source.first_row is not None:
        return _declared(source, source.first_row)
    if _MARKUP.match(source.data) and source.data[-99:].rstrip().endswith((b"}", b"]", b">")):
        raise source.error(
            "this is JSON, XML or HTML, which is not read. "
            "Write the table as CSV; pandas has read_json, read_xml and read_html."
        )
    heads = {separator: _head(source, separator) for separator in source.separator or _SEPARATORS}
    separator = max(heads, key=lambda separator: _evidence(heads[separator]))
    rows = heads[separator]
    if not all(heads.values()) and not _evidence(rows)[0]:
        raise source.error("no table was found: every cell is empty, or a quotation mark is never closed.")
    header, first = find_header(source, rows, {name.casefold() for name in ("label", *names) if name}, marker)
    body = rows[first:]
    if not body:
        raise source.error("there is no data row below the header.")
    width = usual_width(body)
    if header is None:
        return Layout(separator, tuple(str(k + 1) for k in range(width)), 0, body[0].start, body[0].number)
    if separator == " " and len(header.cells) > max(len(row.cells) for row in body):
        raise source.error(
            f"the header has {len(header.cells)} words, but the rows have {width} cell(s). "
            "Put a name that holds a space in quotation marks, and write ? for an empty cell.",
            f"row {header.number}",
        )
    width = max(width, *(k + 1 for k, cell in enumerate(header.cells) if cell))
    padded = (header.cells + [""] * width)[:width]
    return Layout(separator, tuple(padded), len(header.cells), header.end, header.number + 1)


def _declared(source: Source, first_row: int) -> Layout:
    """The layout of a text that was written from a schema."""
    names = tuple(name.strip() for name in next(csv.reader(source.lines())))
    header = re.match(rb'(?:"[^"]*+"|[^"\n]++)*+\n', source.data)
    assert header is not None
    return Layout(",", names, len(names), header.end(), first_row)


def _head(source: Source, separator: str) -> list[Row]:
    """The first rows that are not empty."""
    position = 0

    def lines() -> Iterator[str]:
        nonlocal position
        for line in source.lines():
            position += len(line.encode())
            yield line

    rows: list[Row] = []
    start = n_cells = 0
    try:
        for number, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1):
            row = Row(number, start, position, [cell.strip() for cell in cells])
            rows += [row] if row.filled else []
            start, n_cells = position, n_cells + row.filled
            if len(rows) >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and len(rows) >= 10):
                break
    except csv.Error:  # An enormous cell: the separator is wrong, or reading the body will name the row.
        pass
    return rows


def _evidence(rows: list[Row]) -> tuple[int, int]:
    """The right separator leaves the most numbers."""
    cells = [cell for row in rows for cell in row.cells]
    return sum(1 for cell in cells if NUMBER.fullmatch(cell)), sum(len(row.cells) > 1 for row in rows)
