"""Delimited text as people and spreadsheets write it.

Arrow does the parsing because it reports a short row. pandas pads one, and it would pass for an unlabeled row.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cvxssl.tables.files.header import Layout, find_layout
from cvxssl.tables.files.table import FileOptions, Origin, Table
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import PADDING

MAX_ROW_BYTES = 2**22
_SPACED_CELL = re.compile(rb'"(?:[^"]|"")*+"(?!\S)|\S+')
_LONG_FLOAT = re.compile(r"-?\d+\.\d{8,}(e[-+]\d+)?")


def read_delimited(
    origin: Origin, data: bytes, options: FileOptions, expected: Collection[str] | None, as_text: bool
) -> Table:
    separator = options.separator or _find_separator(data)
    if separator == " ":
        data = _single_spaced(data)
    _check_quotes(origin, data, separator)
    layout = find_layout(origin, _rows(data, separator), options.header_row, expected)
    is_from_r = separator in " \t" and re.match(rb'".*\n"', data)
    if is_from_r and layout.header and len(layout.header) == layout.width - 1:  # No cell stands above the row names.
        layout.header.insert(0, "")
    floats = []  # Only where no number can hold a comma.
    if not as_text and separator == "," and options.decimal != "," and not _has_quoted_rows(data):
        floats = [k for k, cell in enumerate(layout.first_cells[: layout.width]) if _LONG_FLOAT.fullmatch(cell)]
    cells, rows = _parse(origin, data, separator, layout, floats)
    return layout.table(cells, rows, separator, options.decimal)


def _find_separator(data: bytes) -> str:
    lines = [line.strip(b" ")[:1000].decode(errors="ignore") for line in data[: 2**21].splitlines() if line.strip()]
    del lines[100:]
    later = "".join(lines[len(lines) // 2 :])
    candidates = [separator for separator in ",;\t| " if separator in later]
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
    lines = [b" ".join(_SPACED_CELL.findall(line) if b'"' in line else line.split()) for line in data.splitlines()]
    for k, line in enumerate(takewhile(lambda line: line.startswith(b"#"), lines)):
        lines[k] = re.sub(rb"^#+ ?(?=[^\d\s.+-])|^#.*", b"", line)
    return b"\n".join(lines) + b"\n"


def _rows(data: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    with suppress(csv.Error):  # An enormous cell, which Arrow will read or refuse.
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _has_quoted_rows(data: bytes) -> bool:
    """Whether a quotation mark stands below the first line."""
    last = data.rfind(b'"')
    return last > 0 and any(data.find(line_end, 0, last) >= 0 for line_end in (b"\n", b"\r"))


def _check_quotes(origin: Origin, data: bytes, separator: str) -> None:
    """Arrow ends a quoted cell that is never closed at the end of the file, or with the next cell's first quote."""
    if b'"' not in data:
        return
    edge = re.escape(separator).encode() + b"\r\n"
    quoted = rb'(?<![^%b])"(?:[^"]++|"")*+"' % edge
    on_one_line = rb'"(?:[^"\r\n]++|"")*+"'
    inside_a_cell = rb'(?<=[^%b])"' % edge
    sound = re.compile(rb'(?:[^"]++|%b|%b|%b *+(?![^%b]))*+' % (inside_a_cell, on_one_line, quoted, edge))
    stop = data.find(b"\n", data.rfind(b'"')) + 1 or len(data)
    end = sound.match(data, 0, stop).end()  # type: ignore[union-attr]
    if end < stop:
        rows = (re.sub(quoted, b"x", data[:end]) + b'"').splitlines()
        place = f"row {len(rows)}, column {rows[-1].count(separator.encode()) + 1}"
        raise origin.error("a quotation mark is never closed. Close it, or see whether the file is cut off.", place)


def _parse(
    origin: Origin, data: bytes, separator: str, layout: Layout, floats: list[int]
) -> tuple[pa.Table, np.ndarray]:
    """The cells below the header, and their rows' numbers. All are text, but the ``floats`` if they prove to be."""
    texts = {str(k): pa.string() for k in range(layout.width)}
    # Each block costs time for each column, so a wide file gets larger ones.
    block_size = min(MAX_ROW_BYTES * (1 + layout.width // 500), 2**30)
    reading = pyarrow.csv.ReadOptions(column_names=list(texts), block_size=block_size)
    reading.use_threads = not floats  # Threads would hold the text of all blocks at once.
    reading.skip_rows_after_names = layout.first_row - 1
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    parsing.newlines_in_values = _has_quoted_rows(data)
    blank: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(PADDING + separator):
            ragged.append(row)
            return "error"
        blank.append(row.number - layout.first_row)
        return "skip"

    for types in (texts | {str(k): pa.float64() for k in floats}, texts):
        with suppress(pa.ArrowInvalid):
            converting = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, null_values=[""])
            cells = pyarrow.csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
            return cells, layout.first_row + np.delete(np.arange(len(cells) + len(blank)), blank)
        reading.use_threads = False  # Only then does Arrow number the rows.
        parsing.invalid_row_handler = on_other_width
    if not ragged:
        raise origin.error(f"a row is longer than the limit of {block_size >> 20} MB.")
    raise origin.error(
        f"{shown(ragged[0].text)} has {ragged[0].actual_columns} cell(s), but the table has {layout.width}. An "
        f"unlabeled row needs its label cell too, empty or '?', and a cell that holds {separator!r} needs quotation "
        "marks. If the table was mistaken, pass --separator or --header-row.",
        f"row {ragged[0].number}",
    )
