"""Rows that would pass for data: a total, a note, or a header. As unlabeled rows, they would buy a gain."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxssl.tables.files.numbers import read_numbers
from cvxssl.tables.files.table import Table
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import MISSING_CELLS, as_number

_TOTAL = r"(?i)((grand |sub-?)?totals?|totaal|totale|summe|gesamt\w*)\b.*|(sum|mean|average):?"
#: Totals are looked for in so many columns.
_MOST_COLUMNS = 50


def check_first_row(table: Table, label: int | None = None) -> None:
    """A header of numbers looks like data: pandas' 0,1,2, or 400,410,species, whose word no other row has."""
    if table.has_header:
        return
    cells = [str(field.cells[0]).strip() for field in table.fields[:_MOST_COLUMNS]]
    filled = list(filter(None, cells))
    is_doubtful = len(filled) > 2 and filled == [str(k) for k in range(len(filled))]
    if label is not None:
        labels = table.texts(label)
        n_classes = sum(not _is_gap(text) for text in labels.values)
        is_doubtful |= n_classes > 2 and labels.counts[0] == 1 and _is_word(labels.values[0])
    if is_doubtful:
        message = f"{shown(', '.join(cells))} may be column names or data."
        remedy = f"Pass --header-row {table.rows[0]}, or 0 for none."
        raise table.origin.error(f"{message} {remedy}", f"row {table.rows[0]}")


def check_later_rows(table: Table, features: Sequence[int]) -> None:
    """Refuse the header where it stands again, and a last row that is a total or a note."""
    named = [field for field in table.fields[:_MOST_COLUMNS] if field.name and table.has_header]
    if len(named) > 1 and all(pa.types.is_string(field.cells.type) for field in named) and _is_word(named[0].name):
        for position in pc.indices_nonzero(pc.match_substring(named[0].cells, named[0].name)).to_pylist()[:1000]:
            if all(str(field.cells[position]).strip() == field.name for field in named):
                raise table.origin.error("the header stands here again. Delete it.", f"row {table.rows[position]}")
    last = [field.cells[-1] for field in table.fields[:_MOST_COLUMNS]]
    filled = {k: str(cell).strip() for k, cell in enumerate(last) if cell.is_valid and str(cell).strip()}
    is_lone = len(filled) == 1 and len(last) > 2 and len(table.rows) > 2
    for k, text in filled.items():
        is_telling = (k == min(filled) and re.fullmatch(_TOTAL, text)) or text.lower().rstrip(":") == "total"
        if (is_telling or (is_lone and _is_word(text))) and not table.fields[k].is_categorical:
            cells = table.texts(k)
            if cells.counts[cells.codes[-1]] == 1 and len(table.rows) > 1:
                message = f"{shown(text)} looks like a total or a note. Delete the row or, if it is data, move it up."
                raise table.error(message, -1, k)
    if len(filled) < len(last) and _holds_sums(table, [k for k in features if k in filled]):
        message = "it holds the sums of the rows above. Delete the row or, if it is data, move it up."
        raise table.origin.error(message, f"row {table.rows[-1]}")


def _is_gap(text: str) -> bool:
    return text.strip().lower() in (*MISSING_CELLS, "unlabeled", "unlabelled")


def _is_word(text: str) -> bool:
    return not _is_gap(text) and as_number(text.strip().replace(",", ".")) is None


def _holds_sums(table: Table, places: Sequence[int]) -> bool:
    """Whether the last row has two or more numbers, each the sum of three or more that are not zero."""
    n_sums = 0
    for k in places:
        if _is_word(str(table.fields[k].cells[-1])):
            continue
        numbers = read_numbers(replace(table, trusts_marks=True), [k])[k]
        above = numbers[:-1][np.isfinite(numbers[:-1])]
        if np.count_nonzero(above) < 3 or not np.isclose(numbers[-1], above.sum(), rtol=1e-6, atol=0):
            return False
        n_sums += 1
    return n_sums > 1
