"""Somebody's weights as a file states them, and the reader for a table of numbers."""

import csv
import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from cvxssl.errors import InputError
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.numbers import NotANumber, Numbers
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import listed, shown

INTERCEPTS = ("intercept", "(intercept)", "intercept_", "const", "constant", "_cons", "bias")


@dataclass(frozen=True)
class Weights:
    """What a file says, before it is matched with any data.

    Attributes
    ----------
    table : a row for each score. Where ``intercept`` is None, one of its columns may be the intercept.
    scaling : the scaling of the features that the weights multiply; None where the file does not say
    stated : other things that the file says, under the keys of ``cvxssl fit --json``. A model file adds its
        "penalty", what it leaves "unstated", and the "model" itself.
    """

    file: str
    table: np.ndarray
    intercept: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    scaling: Columns | None = None
    stated: dict[str, Any] = field(default_factory=dict)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}: {message}")

    def matched(
        self, columns: Columns, shape: tuple[int, int], place: str | None
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """coef of this shape, the intercepts, and the table's column for each feature.

        ``place`` says where the intercept is among unnamed numbers: "first", "last" or "none".
        """
        table, intercept, (n_scores, width) = self.table, self.intercept, shape
        if self.names is None and len(table) != n_scores and table.shape[1] == n_scores:
            table = table.T
        if len(table) != n_scores:
            size = " × ".join(map(str, table.shape))
            raise self.error(f"its table is {size}, but the problem has {n_scores} score(s) and {width} feature(s).")
        if self.names is not None:
            order, at = self._by_name(columns)
        else:
            order, at = self._by_position(table.shape[1], width, place)
        if at is not None:
            intercept = table[:, at]
        elif intercept is None and self.thresholds is None and place != "none":
            raise self.error("it names no intercept. Add one, or pass --intercept none if the model has none.")
        elif intercept is None:
            intercept = np.zeros(n_scores)
        if place == "none" and intercept.any():
            raise self.error("it has an intercept, so leave out --intercept none.")
        if intercept.size not in (1, n_scores) or (intercept.size < n_scores and intercept.any()):
            raise self.error(f"it has {intercept.size} intercept(s) for {n_scores} score(s).")
        return table[:, order], np.broadcast_to(intercept.ravel(), n_scores), order

    def _by_name(self, columns: Columns) -> tuple[list[int], int | None]:
        assert self.names is not None
        if (names := columns.names) is None:
            raise self.error("its weights have names, but the data's columns have none.")
        places = {name: k for k, name in enumerate(self.names)}
        if len(places) < len(self.names):
            raise self.error("a name occurs twice.")
        # A name that is not there as it stands may differ in letter case, if that leaves no doubt.
        loose = [None if name in names else name.casefold() for name in self.names]
        places |= {
            name: loose.index(key) for name in names if name not in places and loose.count(key := name.casefold()) == 1
        }
        if missing := [name for name in names if name not in places]:
            for column in columns.encoding or ():
                absent = [name for name in column.features if name not in places]
                if 0 < len(absent) < len(column.features):
                    raise self.error(f"it has no weight for {listed(absent)}. Give 0 to a category that was dropped.")
            raw = {name: column.name for column in columns.encoding or () for name in column.features}
            missing = list(dict.fromkeys(raw.get(name, name) for name in missing))
            raise self.error(f"it has no weight for the column(s) {listed(missing)}. Leave them out with --ignore.")
        order = [places[name] for name in names]
        if len(set(order)) < len(order):
            raise self.error("one name fits two of the data's columns. Write the names as the data has them.")
        extra = sorted(set(range(len(self.names))) - set(order))
        at = next((k for k in extra if loose[k] in INTERCEPTS and self.intercept is None), None)
        if unknown := [self.names[k] for k in extra if k != at]:
            raise self.error(f"it has weights for {listed(unknown)}, which are not among the data's features.")
        return order, at

    def _by_position(self, found: int, width: int, place: str | None) -> tuple[list[int], int | None]:
        if self.intercept is None and found == width + 1 and place != "none":
            if place is None:
                raise self.error(
                    f"it has {found} weights for {width} features, and no names. "
                    "Say where the intercept is, with --intercept first or --intercept last."
                )
            return (list(range(1, found)), 0) if place == "first" else (list(range(width)), width)
        if found != width or (self.intercept is None and place in ("first", "last")):
            wanted = " and an intercept" * (self.intercept is None and place != "none")
            raise self.error(f"it has {found} weight(s) for each score, but the data needs {width}{wanted}.")
        return list(range(width)), None


def _is_number(cell: str) -> bool:
    """NaN and NA count, so that they are refused as weights and not taken for names."""
    try:
        float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return cell == "NA"
    return True


def _is_count(cells: list[str]) -> bool:
    """Whether these only number the rows or columns. Other numbers are names, such as those of classes."""
    return any(cells == [str(k + base) for k in range(len(cells))] for base in (0, 1))


def _cells(source: Source, text: str) -> tuple[list[tuple[int, list[str]]], str]:
    """Each row that holds anything, with its line; and the separator. Columns with no values are dropped."""
    lines = ["" if line.lstrip().startswith("#") else line.replace("\u00a0", " ") for line in text.splitlines()]
    last = next((line for line in reversed(lines) if any(c.isdigit() for c in line)), "")
    separator = next((mark for mark in ";\t," if mark in last), " ")
    try:
        reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise source.error(f"this is not a table of weights ({error}).") from error
    if separator == " ":
        rows = [(line, [cell for cell in row if cell]) for line, row in rows]
    rows = [(line, row) for line, row in rows if any(row)]
    filled = [row for _, row in rows if any(map(_is_number, row))]
    used = sorted({k for row in filled for k, cell in enumerate(row) if cell})
    rows = [(line, cells) for line, row in rows if any(cells := [row[k] for k in used if k < len(row)])]
    if len(rows) > 1 and len(used) == 2 and [*map(_is_number, rows[-1][1])] == [True, False]:  # the names come second
        rows = [(line, row[::-1]) for line, row in rows]
    return rows, separator


def weights_from_text(source: Source, text: str) -> Weights:
    """Numbers in a row, a column or a table, with the features' names beside them, above them, or nowhere."""
    rows, separator = _cells(source, text)
    counts = [[str(k) for k in range(len(row))] for _, row in rows]
    # pandas numbers the columns that have no names; with row names, the first cell is empty.
    is_header = [
        not all(map(_is_number, row[1:] or row)) or not row[0] or (row == count and len(row) > 2 and len(rows) > 1)
        for (_, row), count in zip(rows, counts, strict=True)
    ]
    # Titles may stand above the header. Below a full header, a cell that is no number is a mistake.
    is_full = [len(row) == len(rows[-1][1]) > 1 and all(row[1:]) for _, row in rows]
    start = next((k for k in range(len(rows)) if not is_header[k] or (k and is_full[k - 1])), None)
    if start is None:
        raise source.error("there is no row of numbers in it.")
    header, body = rows[start - 1][1] if start else [], rows[start:]
    width = len(body[0][1])
    for line, row in body:
        if len(row) != width:
            hint = " Write decimals with a point." * (separator == ",")
            raise source.error(f"it has {len(row)} cell(s), but line {body[0][0]} has {width}.{hint}", f"line {line}")
    firsts = [row[0] for _, row in body]
    has_index = width > 1 and len(header) == width and not header[0] and _is_count(firsts)
    has_names = width > 1 and not has_index and not all(map(_is_number, firsts))
    skip = int(has_index or has_names)
    if separator == "," and width - skip == 2 and all(row[-1].isdigit() and "." not in row[-2] for _, row in body):
        raise source.error(f"{shown(','.join(body[0][1][-2:]))} may be one number or two. Write decimals with a point.")
    cells, numbers = [cell for _, row in body for cell in row[skip:]], Numbers(source, separator)

    def place(position: int) -> str:
        return f"line {body[position // (width - skip)][0]}"

    try:
        table = numbers.convert(pa.array(cells), place).reshape(len(body), -1)
    except NotANumber as error:
        raise source.error(f"{shown(error.text)} is not a finite number.", place(error.position)) from None
    numbers.finish()
    above = header[-(width - skip) :] if width - skip > 1 and len(header) in (width, width - skip) else []
    has_names_above = not _is_count(above)
    names_intercept = any(name.casefold() in INTERCEPTS for name in above)
    if has_names and not names_intercept:
        return Weights(source.name, table.T, names=tuple(firsts), stated={"scores": above if has_names_above else []})
    scores = firsts if has_names and len(body) > 1 else []
    return Weights(source.name, table, names=tuple(above) if has_names_above else None, stated={"scores": scores})
