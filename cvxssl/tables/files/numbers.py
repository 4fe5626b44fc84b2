"""Cells as exact floats. NaN stands for a missing cell, and infinity for one that is no finite number."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxssl.errors import InputError
from cvxssl.tables.files.table import Table, as_array
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import MISSING_CELLS, NUMBER, PADDING
from cvxssl.utils.matrices import blocks

_WORDS = dict.fromkeys(MISSING_CELLS, "nan") | {"false": "0", "true": "1"}
#: A call to Arrow costs as much as a thousand cells, so short columns are converted together.
_CELLS_AT_ONCE = 2**17


def read_numbers(table: Table, places: Sequence[int]) -> dict[int, np.ndarray]:
    """These columns by their places. Those that are all numbers must keep to one decimal mark."""
    texts = [k for k in places if table.fields[k].cells.type == pa.string()]
    numbers = {k: as_floats(table.fields[k].cells, None) for k in set(places) - set(texts)}
    groups = [texts[span] for span in blocks(len(texts), _CELLS_AT_ONCE // len(table.rows) + 1)]
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        results = pool.map(lambda group: as_floats(_stacked(table, group), table.decimal), groups)
    for group, values in zip(groups, results, strict=True):
        numbers.update(zip(group, values.reshape(len(group), -1), strict=True))
    if table.decimal is None:
        _check_marks(table, [k for k in texts if not np.isinf(numbers[k]).any()])
    return numbers


def as_floats(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray:
    """Without a ``decimal`` mark, the point and the comma both are one."""
    if cells.type != pa.string() or decimal != ",":
        with suppress(pa.ArrowInvalid):
            floats = cells.cast(pa.float64(), safe=False)
            return as_array(floats.fill_null(np.nan) if floats.null_count else floats)
    text = pc.ascii_lower(pc.utf8_trim(cells.fill_null(""), PADDING))
    text = pc.replace_substring(text, "−", "-")
    if decimal is not None:
        thousands = {".": ",", ",": "."}[decimal]
        is_grouped = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?$")
        # Where the other mark does not separate thousands, a letter in its place makes the cell no number.
        text = pc.if_else(is_grouped, *(pc.replace_substring(text, thousands, new) for new in ("", "x")))
    text = pc.replace_substring(text, ",", ".")
    text = pc.coalesce(pc.take(list(_WORDS.values()), pc.index_in(text, pa.array(list(_WORDS)))), text)
    with suppress(pa.ArrowInvalid):
        return as_array(text.cast(pa.float64()))
    is_number = pc.match_substring_regex(text, f"^({NUMBER}|nan)$")
    return as_array(pc.if_else(is_number, text, "inf").cast(pa.float64()))


def stray_error(table: Table, k: int, numbers: np.ndarray) -> InputError:
    """For the first cell of a column that is no number."""
    position = int(np.argmax(np.isinf(numbers)))
    message = f"{shown(table.cell(position, k))} is not a finite number."
    if re.fullmatch(r"[-+]?\d[\d.,]*", table.cell(position, k)):
        message += " To read separators of thousands, name the decimal mark with --decimal."
    return table.error(message, position, k)


def _stacked(table: Table, places: Sequence[int]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for k in places for chunk in table.fields[k].cells.chunks], pa.string())


def _check_marks(table: Table, places: list[int]) -> None:
    """Refuse numbers with both marks, and a mark that may separate thousands in every number that has it."""
    cells = _stacked(table, places)
    has_comma = pc.match_substring(cells, ",")
    if table.separator != ";" and not pc.any(has_comma).as_py():
        return
    marked = [mask for mask in (has_comma, pc.match_substring(cells, ".")) if pc.any(mask).as_py()]
    if not marked:
        return
    firsts = [pc.index(mask, True).as_py() for mask in marked]
    examples = " and ".join(shown(cells[first].as_py()) for first in firsts)
    cause = f"{examples} mix the comma and the point."
    if len(marked) == 1:
        may_be_thousands = pc.match_substring_regex(cells.filter(marked[0]), r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\W*$")
        if (table.is_of_earlier_fit and table.separator == ";") or not pc.all(may_be_thousands).as_py():
            return
        cause = f"the mark in {examples} may be a decimal mark or separate thousands."
    column, position = divmod(max(firsts), len(table.rows))
    raise table.error(f"{cause} Name the decimal mark with --decimal.", position, places[column])
