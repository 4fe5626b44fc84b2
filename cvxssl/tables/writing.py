"""Rows as CSV that any reader splits into the same cells, and that no spreadsheet runs."""

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

_FORMULA = re.compile(r"\s*[-+=@]\s*\S")
_SIGNED_NUMBER = re.compile(r"\s*[-+][0-9.,]*[0-9][.,]?([eE][-+]?[0-9]+)?\s*")


def as_text(cell: str) -> str:
    """A user's cell, after an apostrophe if a spreadsheet would take it for a formula. A number stays as it is."""
    if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def write_csv(stream: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Each row ends in a line feed, and a cell with any line break is quoted."""
    # Before Python 3.13, csv quotes a carriage return only if its own lines end in one.
    csv.writer(_LineFeeds(stream), lineterminator="\r\n").writerows(rows)


class _LineFeeds:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, line: str) -> int:
        return self._stream.write(line.removesuffix("\r\n") + "\n")
