"""Tables that hold only numbers, with or without names beside them: weights, and the benchmark's folders."""

from dataclasses import dataclass

import numpy as np

from cvxssl.tables.files.features import model_features
from cvxssl.tables.files.formats import File, read_table
from cvxssl.tables.files.table import FileOptions, Table
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import is_word


@dataclass(frozen=True, eq=False)
class NamedArray:
    """The names are empty where the file has none, or only numbers its rows or columns."""

    values: np.ndarray
    row_names: list[str]
    column_names: list[str]


def read_array(file: File, is_weights: bool = False) -> NamedArray:
    """In weights, a first row 0,1,2 above another is pandas' header, and 1,5 in each row may be a decimal comma."""
    table = read_table(file, FileOptions(), None)
    places = table.used_columns()
    first = [table.cell(0, k) for k in places]
    is_numbered = is_weights and len(first) > 2 and _is_count(first) and first[0] == "0"
    if not table.has_header and len(table.rows) > 1 and (is_numbered or not first[0]):
        table = read_table(file, FileOptions(header_row=int(table.rows[0])))
    places = [k for k in table.used_columns() if any(_cells(table, k, 200))]
    beside = [k for k in places if not table.names[k] or _are_names(_cells(table, k, 200))][:1]
    if len(places) == 1 or (beside != places[:1] and len(places) > 2):
        beside = []
    places = [k for k in places if k not in beside]
    if is_weights and table.separator == "," and len(places) == 2:
        pairs = list(zip(*(_cells(table, k) for k in places), strict=True))
        if all(whole.lstrip("+-").isdigit() and part.isdigit() for whole, part in pairs):
            example = shown(",".join(pairs[0]))
            raise file.origin.error(f"{example} may be one number or two. Write decimals with a point.")
    row_names = [name for k in beside for name in _cells(table, k)]
    column_names = [table.names[k] for k in places if table.has_header]
    values = np.ascontiguousarray(model_features(table, places, None))
    return NamedArray(values, *([] if _is_count(names) else names for names in (row_names, column_names)))


def _cells(table: Table, k: int, most: int | None = None) -> list[str]:
    return [str(cell).strip() for cell in table.fields[k].cells[:most].to_pylist()]


def _are_names(cells: list[str]) -> bool:
    words = [cell for cell in cells if is_word(cell)]
    return 2 * len(words) >= len(cells) or "intercept" in map(str.lower, words)


def _is_count(cells: list[str]) -> bool:
    """Other numbers are names, such as those of classes."""
    return any(cells == [str(k + base) for k in range(len(cells))] for base in (0, 1))
