"""Rows that would pass for data: a total, a note, or a header. As unlabeled rows, they would buy a gain."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxssl.tables.files.header import doubtful_header
from cvxssl.tables.files.numbers import as_floats
from cvxssl.tables.files.table import Table
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import is_numeral, is_word

_TOTAL = r"(?i)((grand |sub-?)?totals?|totaal|totale|summe|gesamt\w*)\b.*|(sum|mean|average):?"
_MOST_COLUMNS = 50


def check_first_row(table: Table, label: int | None = None) -> None:
    """A header of numbers looks like data: pandas' 0,1,2, or 400,410,species, whose word no other row has."""
    if table.has_header:
        return
    filled = list(filter(None, _row(table, 0)))
    is_doubtful = len(filled) > 2 and filled == [str(k) for k in range(len(filled))]
    if label is not None and is_word(table.cell(0, label)):
        labels = table.texts(label)
        n_classes = sum(is_word(text.strip()) or is_numeral(text.strip()) for text in labels.values)
        is_doubtful |= n_classes > 2 and labels.counts[0] == 1
    if is_doubtful:
        raise doubtful_header(table.origin, filled, table.rows[0])


def check_later_rows(table: Table, features: Sequence[int]) -> None:
    """Refuse the header where it stands again, and a last row that is a total or a note."""
    named = [k for k, name in enumerate(table.names[:_MOST_COLUMNS]) if name]
    if len(named) > 1 and is_word(table.names[named[0]]) and table.fields[named[0]].cells.type == pa.string():
        repeats = pc.match_substring(table.fields[named[0]].cells, table.names[named[0]])
        for position in pc.indices_nonzero(repeats)[:1000].to_pylist():
            if all(table.cell(position, k) == table.names[k] for k in named):
                raise table.origin.error("the header stands here again. Delete it.", f"row {table.rows[position]}")
    last = _row(table, -1)
    filled = [k for k, text in enumerate(last) if text]
    remedy = "Delete the row or, if it is data, move it up."
    for k in filled:
        is_note = len(filled) == 1 and len(last) > 2 and len(table.rows) > 2 and is_word(last[k])
        is_total = (k == filled[0] and re.fullmatch(_TOTAL, last[k])) or last[k].lower().rstrip(":") == "total"
        if (is_total or is_note) and len(table.rows) > 1 and not table.fields[k].is_categorical:
            cells = table.texts(k)
            if cells.counts[cells.codes[-1]] == 1:
                raise table.error(f"{shown(last[k])} looks like a total or a note. {remedy}", -1, k)
    numbers = [k for k in filled if k in features and is_numeral(last[k])]
    if "" in last and len(numbers) > 1 and all(_ends_in_its_sum(table, k) for k in numbers):
        raise table.origin.error(f"it holds the sums of the rows above. {remedy}", f"row {table.rows[-1]}")


def _row(table: Table, position: int) -> list[str]:
    return [table.cell(position, k) for k in range(min(len(table.fields), _MOST_COLUMNS))]


def _ends_in_its_sum(table: Table, k: int) -> bool:
    numbers = as_floats(table.fields[k].cells, table.decimal)
    above = numbers[:-1][np.isfinite(numbers[:-1])]
    return bool(np.count_nonzero(above) > 2 and np.isclose(numbers[-1], above.sum(), rtol=1e-6, atol=0))
