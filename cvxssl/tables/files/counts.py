"""A file with the classes' counts for each group, and the group of each row of the data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.encoding import as_categories, without_missing
from cvxssl.tables.files.formats import read_file, read_table
from cvxssl.tables.files.numbers import read_numbers, stray_error
from cvxssl.tables.files.table import FileOptions, Origin, Table
from cvxssl.tables.messages import shown
from cvxssl.tables.spelling import normal_form


@dataclass(frozen=True, eq=False)
class Counts:
    """A table of counts, with the texts of its first column and of its header.

    Attributes
    ----------
    column : the name of the data's column that has the groups
    counts : (groups, classes). An empty cell is 0, which the sum of its row must then bear out.
    group_of_row : for each row of the data, its group in the table's spelling; None if its cell is missing
    """

    origin: Origin
    column: str
    groups: list[str]
    classes: list[str]
    counts: np.ndarray
    group_of_row: np.ndarray


def read_counts(path: str, options: FileOptions, data: Sequence[Table]) -> Counts:
    """``data`` are the tables of the rows, in order, and ``options`` those that they were read with."""
    table = _table(path, options, data[0].names)
    first, *others = table.used_columns()
    column = table.names[first]
    if not column or not others:
        raise table.origin.error(f"the header must name a column of the data, and then the classes. {table}")
    cells = [as_categories(each.texts(_group_column(each, column, table.origin))) for each in data]

    listed = as_categories(table.texts(first))
    if (listed.codes < 0).any():
        raise table.error("the group has no name.", int(np.argmax(listed.codes < 0)), first)
    numbers = read_numbers(table, others)
    for k in others:
        if np.isinf(numbers[k]).any():
            raise stray_error(table, k, numbers[k])
    return Counts(
        table.origin,
        column,
        groups=[listed.values[code] for code in listed.codes],
        classes=[table.names[k] for k in others],
        counts=np.nan_to_num(np.column_stack([numbers[k] for k in others])),
        group_of_row=np.concatenate([_as_listed(each, listed.values) for each in cells]),
    )


def _table(path: str, options: FileOptions, data_columns: Sequence[str]) -> Table:
    """The flags for the data's format, sheet and header are not about this file, nor is a separator that it lacks."""
    options = replace(options, format=None, sheet=None, header_row=None)
    file = read_file(path, options)
    if options.separator is not None and options.separator.encode() not in file.data:
        options = replace(options, separator=None)
    table = read_table(file, options, data_columns)
    if table.has_header:
        return table
    return read_table(file, replace(options, header_row=int(table.rows[0])))


def _group_column(data: Table, name: str, origin: Origin) -> int:
    places = data.find(name)
    if len(places) != 1:
        raise origin.error(f"the first header cell, {shown(name)}, must name one column of {data.origin.name}. {data}")
    return places[0]


def _as_listed(cells: LabelCodes, groups: list[str]) -> np.ndarray:
    """Each row's group. Spreadsheets write 1 for 01, so a cell that is not listed matches the only group like it."""
    exact = set(groups)
    n_alike = Counter(map(normal_form, groups))
    similar = {normal_form(group): group for group in groups if n_alike[normal_form(group)] == 1}
    cells = without_missing(cells, declared=exact)
    names = [text if text in exact else similar.get(normal_form(text), text) for text in cells.values]
    return np.array([*names, None], dtype=object)[cells.codes]
