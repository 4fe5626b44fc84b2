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
    numbers = {}
    texts = []
    for k in places:
        cells = table.fields[k].cells
        if pa.types.is_string(cells.type):
            texts.append(k)
        else:
            numbers[k] = as_array(cells.cast(pa.float64(), safe=False).fill_null(np.nan))
    groups = [texts[span] for span in blocks(len(texts), _CELLS_AT_ONCE // len(table.rows) + 1)]
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        results = list(pool.map(lambda group: _convert(_stacked(table, group), table.decimal), groups))
    for group, (values, _) in zip(groups, results, strict=True):
        numbers.update(zip(group, values.reshape(len(group), -1), strict=True))
    if table.decimal is None and (table.separator == ";" or not all(is_plain for _, is_plain in results)):
        _check_marks(table, [k for k in texts if not np.isinf(numbers[k]).any()])
    return numbers


def stray_error(table: Table, k: int, numbers: np.ndarray) -> InputError:
    """For the first cell of a column that is no number."""
    position = int(np.argmax(np.isinf(numbers)))
    text = str(table.fields[k].cells[position]).strip()
    remedy = ""
    if re.fullmatch(r"[-+]?\d[\d.,]*", text):
        remedy = " To read separators of thousands, name the decimal mark with --decimal."
    return table.error(f"{shown(text)} is not a finite number.{remedy}", position, k)


def _stacked(table: Table, places: Sequence[int]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for k in places for chunk in table.fields[k].cells.chunks], pa.string())


def _convert(cells: pa.ChunkedArray, decimal: str | None) -> tuple[np.ndarray, bool]:
    """The floats, and whether all cells were plain numbers with a decimal point."""
    if decimal != "," and not cells.null_count:
        with suppress(pa.ArrowInvalid):
            return as_array(cells.cast(pa.float64())), True
    text = pc.ascii_lower(pc.utf8_trim(cells.fill_null("").combine_chunks(), PADDING))
    text = pc.replace_substring(text, "−", "-")
    if decimal is not None:
        thousands = {".": ",", ",": "."}[decimal]
        is_grouped = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?$")
        # Where the other mark does not separate thousands, a letter in its place makes the cell no number.
        text = pc.if_else(is_grouped, *(pc.replace_substring(text, thousands, new) for new in ("", "x")))
    text = pc.replace_substring(text, ",", ".")
    text = pc.coalesce(pc.take(list(_WORDS.values()), pc.index_in(text, pa.array(list(_WORDS)))), text)
    with suppress(pa.ArrowInvalid):
        return np.from_dlpack(text.cast(pa.float64())), False
    is_number = pc.match_substring_regex(text, f"^({NUMBER}|nan)$")
    return np.from_dlpack(pc.if_else(is_number, text, "inf").cast(pa.float64())), False


def _check_marks(table: Table, places: list[int]) -> None:
    """Refuse numbers with both marks, and a mark that may separate thousands in every number that has it."""
    cells = _stacked(table, places)
    first: dict[str, int] = {}
    for mark in ",.":
        if mark == "," or first or table.separator == ";":
            found = pc.index(pc.match_substring(cells, mark), True).as_py()
            if found >= 0:
                first[mark] = found
    if not first:
        return
    examples = [shown(cells[found].as_py()) for found in first.values()]
    if len(first) == 2:
        cause = f"{' and '.join(examples)} mix the comma and the point."
    elif not table.trusts_marks and all(_may_be_thousands(chunk, *first) for chunk in cells.chunks):
        cause = f"the mark in {examples[0]} may be a decimal mark or separate thousands."
    else:
        return
    column, position = divmod(max(first.values()), len(table.rows))
    raise table.error(f"{cause} Name the decimal mark with --decimal.", position, places[column])


def _may_be_thousands(cells: pa.Array, mark: str) -> bool:
    marked = cells.filter(pc.match_substring(cells, mark))
    return not pc.match_substring_regex(marked, r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\W*$").false_count
