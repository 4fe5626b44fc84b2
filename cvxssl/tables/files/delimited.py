"""Delimited text as people and spreadsheets write it.

Arrow does the parsing because it reports a short row. pandas pads one, and it would pass for an unlabeled row.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cvxssl.tables.files.header import Layout, find_layout
from cvxssl.tables.files.table import Field, FileOptions, Origin, Table, is_blank
from cvxssl.tables.messages import shown

MAX_ROW_BYTES = 2**22
_SNIFFED_BYTES = 2**21
_SEPARATORS = ",;\t| "
_SPACED_CELL = re.compile(rb'"(?:[^"]|"")*+"(?!\S)|\S+')


def read_delimited(origin: Origin, data: bytes, options: FileOptions, expected: Collection[str] | None) -> Table:
    separator = options.separator or _find_separator(data)
    if separator == " ":
        data = _single_spaced(data)
    offsets = [0]
    layout = find_layout(origin, _rows(data, separator, offsets), options.header_row, expected)
    start = offsets[layout.first_row - 1]
    is_from_r = separator in " \t" and data.startswith(b'"') and data.startswith(b'"', start)
    if is_from_r and layout.header and len(layout.header) == layout.width - 1:  # No cell stands above the row names.
        layout = Layout(["", *layout.header], layout.first_row, layout.width)
    _check_quotes(origin, data, start, separator, layout)
    cells, rows = _parse(origin, data, start, separator, layout)
    return table_of_cells(origin, layout, cells, rows, separator, options.decimal)


def table_of_cells(
    origin: Origin, layout: Layout, cells: pa.Table, rows: np.ndarray, separator: str | None, decimal: str | None
) -> Table:
    """The table of these texts below the header, without the empty rows."""
    blank = np.flatnonzero(is_blank(cells[0]))
    for column in cells.columns[1:]:
        if len(blank):
            blank = blank[is_blank(column.take(blank))]
    if len(blank):
        cells = cells.take(np.delete(np.arange(len(rows)), blank))
        rows = np.delete(rows, blank)
    if not len(rows):
        raise origin.error("there is no data row below the header.")
    names = [str(k + 1) for k in range(layout.width)]
    if layout.header is not None:
        names = layout.header + [""] * layout.width
        if not all(is_blank(column).all() for column in cells.columns[len(layout.header) :]):
            message = f"the header has {len(layout.header)} cell(s), but the rows have {layout.width}."
            raise origin.error(f"{message} Name every column, or pass --separator.", f"row {layout.first_row - 1}")
    fields = [Field(name, column) for name, column in zip(names, cells.columns, strict=False)]
    return Table(origin, fields, rows, layout.header is not None, separator=separator, decimal=decimal)


def _find_separator(data: bytes) -> str:
    head = data[:_SNIFFED_BYTES].splitlines()
    lines = [line.strip(b" ")[:1000].decode(errors="ignore") for line in head if line.strip()][:100]
    later = "".join(lines[len(lines) // 2 :])
    candidates = [separator for separator in _SEPARATORS if separator in later]
    if " " in candidates and re.search(r"[,;\t|]", re.sub(r'"[^"]*"|(?<=\d),(?=\d)', "", lines[-1])):
        candidates.remove(" ")  # Spaces stand within cells, unless all else may be decimal commas.
    if len(candidates) > 1:
        from clevercsv import Sniffer  # It is slow to import.

        dialect = Sniffer().sniff(re.sub(" +", " ", "\n".join(lines[-30:])), candidates)
        if dialect and dialect.delimiter:
            return dialect.delimiter
    return [*candidates, ","][0]


def _single_spaced(data: bytes) -> bytes:
    """The same lines with one space between cells, and without the # that numpy.savetxt puts before a header."""
    lines = []
    for line in data.splitlines():
        cells = _SPACED_CELL.findall(line) if b'"' in line else line.split()
        lines.append(b" ".join(cells))
    for k, line in enumerate(lines):
        if not line.startswith(b"#"):
            break
        lines[k] = re.sub(rb"^#+ ?(?=[^\d\s.+-])|^#.*", b"", line)
    return b"\n".join(lines) + b"\n"


def _rows(data: bytes, separator: str, offsets: list[int]) -> Iterator[list[str]]:
    """The rows' cells. ``offsets`` gets the byte at which each row ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""):
            end += len(line.encode())
            yield line

    with suppress(csv.Error):  # An enormous cell: reading the body will name its row.
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            offsets.append(end)
            yield cells


def _check_quotes(origin: Origin, data: bytes, start: int, separator: str, layout: Layout) -> None:
    """Arrow ends a quoted cell that is never closed at the end of the file, or with the next cell's first quote."""
    if data.find(b'"', start) < 0:
        return
    edge = re.escape(separator).encode() + b"\r\n"
    quoted = rb'(?<![^%b])"(?:[^"]++|"")*+"' % edge
    on_one_line = rb'"(?:[^"\r\n]++|"")*+"'
    inside_a_cell = rb'(?<=[^%b])"' % edge
    sound = re.compile(rb'(?:[^"]++|%b|%b|%b *+(?![^%b]))*+' % (inside_a_cell, on_one_line, quoted, edge))
    end = sound.match(data, start).end()  # type: ignore[union-attr]
    if end < len(data):
        rows = (re.sub(quoted, b"x", data[start:end]) + b'"').splitlines()
        place = f"row {layout.first_row + len(rows) - 1}, column {rows[-1].count(separator.encode()) + 1}"
        raise origin.error("a quotation mark is never closed. Close it, or see whether the file is cut off.", place)


def _parse(origin: Origin, data: bytes, start: int, separator: str, layout: Layout) -> tuple[pa.Table, np.ndarray]:
    """The cells from the byte ``start`` on, and the numbers of their rows."""
    names = [str(k) for k in range(layout.width)]
    # Each block costs time for each column, so a wide file gets larger ones.
    block_size = min(MAX_ROW_BYTES * (1 + layout.width // 500), 2**30)
    reading = pyarrow.csv.ReadOptions(column_names=names, block_size=block_size)
    has_quotes = data.find(b'"', start) >= 0
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False)
    converting = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))
    body = pa.py_buffer(data)[start:]
    with suppress(pa.ArrowInvalid):
        cells = pyarrow.csv.read_csv(body, reading, parsing, converting)
        return cells, layout.first_row + np.arange(len(cells))

    blank: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(separator, "").replace('""', "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    reading.use_threads = False  # Only then does Arrow number the rows.
    parsing.invalid_row_handler = on_other_width
    with suppress(pa.ArrowInvalid):
        cells = pyarrow.csv.read_csv(body, reading, parsing, converting)
        return cells, layout.first_row + np.delete(np.arange(len(cells) + len(blank)), blank)
    if not ragged:
        raise origin.error(f"a row is longer than the limit of {block_size >> 20} MB.")
    raise origin.error(
        f"{shown(ragged[0].text)} has {ragged[0].actual_columns} cell(s), but the table has {layout.width}. An "
        f"unlabeled row needs its label cell too, empty or '?', and a cell that holds {separator!r} needs quotation "
        "marks. If the table was mistaken, pass --separator or --header-row.",
        f"row {layout.first_row + ragged[0].number - 1}",
    )
