"""Which of a file's first rows is the header, if any is.

Words above numbers are names. In a table without numbers, names are the words that their columns never repeat.
Rows above the header are skipped as a title. No row below it is, so a wrong guess ends in an error, not in lost data.
"""

import math
import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from cvxssl.tables.files.source import Source
from cvxssl.tables.lookalikes import OFTEN_MISSING
from cvxssl.tables.terms import shown

NAME_THE_LABEL = "If it is the header, pass --label with the label column's name; if it is data, add a header."
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)

#: Words are names if a row of data would have none but new words with less than this chance.
_CHANCE = 0.05


class Row(NamedTuple):
    """``start`` and ``end`` count bytes."""

    number: int
    start: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def find_header(source: Source, rows: list[Row], names: set[str], marker: str | None) -> tuple[Row | None, int]:
    """The header, and the position in ``rows`` of the first data row. ``names`` are expected, and in lower case."""
    head = _Head(source, rows, names, marker)
    return head.by_numbers() if head.numeric else head.by_words()


class _Head:
    def __init__(self, source: Source, rows: list[Row], names: set[str], marker: str | None) -> None:
        self.source, self.names, self.marker = source, names, marker
        self.is_spaced = source.separator == " "
        comments = list(takewhile(lambda row: self.is_spaced and row.cells[0].startswith("#"), rows[:-1]))
        self.width = usual_width(rows[len(comments) :])
        self.rows = [*map(self._uncommented, comments), *rows[len(comments) :]]
        votes: Counter[int] = Counter()
        for row in self.rows:
            votes.update({k: 1 if NUMBER.fullmatch(cell) else -1 for k, cell in enumerate(row.cells) if cell})
        self.numeric = {k for k, lead in votes.items() if lead >= 0}
        self.above = list(takewhile(lambda row: not self._has_numbers(row), self.rows)) if self.numeric else []

    def by_numbers(self) -> tuple[Row | None, int]:
        numeric, above = self.numeric, self.above
        if above:
            header = max(above, key=self._rank)
            is_title = header.filled < min(2, len(numeric)) or 2 * header.filled < len(numeric)
            words = self._words_over_numbers(header)
            if self._is_named(header) or (words and not is_title and not self._is_repeated(header)):
                return self._with_header(header)
            if numeric == {0} and not header.cells[0] and self._is_new(header):  # above row numbers and categories
                return self._with_header(header)
        # Data with many empty cells are not a title.
        first = sum(1 for _ in takewhile(self._may_be_title, above))
        for row in self.rows[first : first + 1]:
            counted = list(filter(None, row.cells))
            if (words := self._words_over_numbers(row)) and not self._is_repeated(row):
                raise self._error(row, f"{shown(words[0])} stands among numbers. {NAME_THE_LABEL}")
            if len(counted) > 2 and counted == [str(k) for k in range(len(counted))]:
                remedy = "Add a header, or rename the label column to 'label'."
                raise self._error(row, f"0, 1, 2, ... may be data or column names. {remedy}")
        return None, first

    def by_words(self) -> tuple[Row | None, int]:
        row = max(self.rows, key=self._rank)
        if (self._is_named(row) and not self._is_repeated(row)) or self._is_over_numbers(row):
            return self._with_header(row)
        titles = takewhile(lambda row: self._is_short(row) and self._may_be_title(row), self.rows[:-1])
        first = sum(1 for _ in titles)
        row = self.rows[first]
        if named := [row for row in self.rows[first : first + 3] if self._is_named(row)]:
            return self._with_header(named[0])
        copies = sum(other.cells == row.cells for other in self.rows) - 1
        if copies > max(1, len(self.rows) / 10):
            return None, first
        if self._is_new(row):
            if self._is_new(second := self.rows[first + 1]):
                raise self._error(second, "this row and the one above both look like column names. Keep one header.")
            return self._with_header(row)
        # A model that was fitted without a header expects its columns by number.
        n_numbers = sum(map(str.isdigit, self.names))
        if len(self.rows) == 1 and not n_numbers:
            return row, 1
        if self._is_repeated(row) or n_numbers >= self.width or 1 in (len(self.rows), self.width):
            return None, first
        cells = shown(", ".join(row.cells))
        raise self._error(row, f"{cells} may be column names or categories. {NAME_THE_LABEL}")

    def _uncommented(self, row: Row) -> Row:
        """numpy.savetxt writes its header after a number sign. A comment of another width is a title."""
        cells = [cell for cell in (row.cells[0].lstrip("#"), *row.cells[1:]) if cell]
        return row._replace(cells=cells if len(cells) == self.width else ["#"])

    def _with_header(self, header: Row) -> tuple[Row, int]:
        """Without numbers to stand among, a second header, as in two files that were joined, would pass for data."""
        if not self.numeric:
            line = re.escape(self.source.data[header.start : header.end].strip())
            if again := re.compile(rb"[\r\n]%b *(?![^\r\n])" % line).search(self.source.data, header.end - 1):
                number = len(self.source.data[: again.end()].splitlines())
                raise self.source.error("the header stands here again. Delete this row.", f"line {number}")
        return header, self.rows.index(header) + 1

    def _error(self, row: Row, message: str) -> Exception:
        return self.source.error(message, f"row {row.number}")

    def _rank(self, row: Row) -> tuple[int, bool]:
        """Between spaces, each word of a title is a cell, so there a header is as wide as the table and no wider."""
        return -abs(row.filled - self.width) if self.is_spaced else row.filled, self._is_named(row)

    def _is_value(self, cell: str) -> bool:
        return bool(NUMBER.fullmatch(cell)) or cell.casefold() in (*OFTEN_MISSING, "?") or cell == self.marker

    def _is_named(self, row: Row) -> bool:
        return any(cell.casefold() in self.names and not self._is_value(cell) for cell in row.cells)

    def _is_short(self, row: Row) -> bool:
        return len(row.cells) != self.width or 2 * row.filled <= self.width

    def _has_numbers(self, row: Row) -> bool:
        values = sum(k in self.numeric and self._is_value(cell) for k, cell in enumerate(row.cells))
        return 2 * values > len(self.numeric) and not self._is_named(row)

    def _words_over_numbers(self, row: Row) -> list[str]:
        return [cell for k, cell in self._words(row) if k in self.numeric]

    def _is_over_numbers(self, row: Row) -> bool:
        """Whether a column has only numbers below this row's word, though a long title outvoted them."""
        below = self._below(row)
        return bool(below) and any(all(NUMBER.fullmatch(cells[k]) for cells in below) for k, _ in self._words(row))

    def _may_be_title(self, row: Row) -> bool:
        return bool(row.cells[0]) and not self._is_value(row.cells[0]) and not any(self._repeats(row))

    def _words(self, row: Row) -> list[tuple[int, str]]:
        return [(k, cell) for k, cell in enumerate(row.cells) if cell and not self._is_value(cell)]

    def _below(self, row: Row) -> list[list[str]]:
        """The cells of the later rows of data that are as wide as this one, but not its copies."""
        later = (other.cells for other in self.rows[len(self.above) :] if other.number > row.number)
        return [cells for cells in later if len(cells) == len(row.cells) and cells != row.cells]

    def _repeats(self, row: Row) -> list[bool]:
        """For each of the row's words in a column of categories, whether it occurs there again."""
        below = self._below(row) if len(row.cells) == self.width else []
        columns = [(cell, [cells[k] for cells in below]) for k, cell in self._words(row)]
        return [cell in column for cell, column in columns if cell in column or 2 * len(set(column)) <= len(column) > 0]

    def _is_repeated(self, row: Row) -> bool:
        """Whether most of the row's words are categories. Over numbers, it takes those very words."""
        repeats, below = self._repeats(row), self._below(row)
        over_numbers = [(k, cell) for k, cell in self._words(row) if k in self.numeric]
        is_stray = any(all(cells[k] != cell for cells in below) for k, cell in over_numbers)
        return 2 * sum(repeats) > len(repeats) and not is_stray

    def _is_new(self, row: Row) -> bool:
        """Whether the row has only words that no later row has, and that is no accident.

        The chance of a new word in a column is about the share of its words that occur once (Good and Turing).
        """
        below, words = self._below(row), self._words(row)
        if any(self._repeats(row)) or "?" in row.cells:
            return False
        once = [list(Counter(cells[k] for cells in below).values()).count(1) for k, _ in words]
        return math.prod((count + 1) / (len(below) + 1) for count in once) < _CHANCE
