"""The feature columns of tables as a matrix, or one message that names every column that cannot be used."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import Cells, Column, are_missing, as_categories, encode, feature_names, without_missing
from cvxssl.tables.files import kinds
from cvxssl.tables.files.numbers import read_numbers, stray_error
from cvxssl.tables.files.table import Table
from cvxssl.tables.messages import listed, shown
from cvxssl.tables.spelling import normal_form

MAX_CATEGORIES = 256
_MOST_REPORTED = 30


class _Part(NamedTuple):
    """Column k of one file. It has no ``numbers`` if a model or a schema says that it holds categories."""

    table: Table
    k: int
    numbers: np.ndarray | None


def model_features(table: Table, places: Sequence[int], encoding: Sequence[Column] | None) -> np.ndarray:
    """The features of a model. One without an encoding takes numbers alone, and no missing cell."""
    encoding = encoding or [Column(table.names[k]) for k in places]
    parts = _parts(table, places, {j for j, column in enumerate(encoding) if column.categories})
    cells = [_cells([part], column) for part, column in zip(parts, encoding, strict=True)]
    return encode(encoding, cells)


def fitted_features(
    tables: Sequence[tuple[Table, Sequence[int]]], known: Mapping[int, Column], ids: list[int], keeps_ids: bool
) -> tuple[np.ndarray, Columns]:
    """The features of the rows of these tables, each with the places of its feature columns.

    The ``known`` columns of the first keep that encoding, and the others get theirs from all rows.
    """
    table, places = tables[0]
    declared = {k for k in places if table.fields[k].is_categorical and k not in known}
    categorical = {j for j, k in enumerate(places) if k in declared or (k in known and known[k].categories)}
    columns = {}
    empty = []
    faults = {}
    for k, *parts in zip(places, *(_parts(*each, categorical) for each in tables), strict=True):
        try:
            cells = _cells(parts, known.get(k))
            if k in declared and not keeps_ids and isinstance(cells, LabelCodes) and kinds.seldom_recur(cells):
                ids = [*ids, k]
            elif k not in known and are_missing(cells).all():
                empty.append(k)
            else:
                if k not in known and isinstance(cells, LabelCodes):
                    _check_categories(table, k, cells)
                columns[k] = cells
        except InputError as error:
            faults[k] = str(error).removesuffix(table.origin.advice)
    if faults:
        ignored = shlex.quote(",".join(_as_argument(table, k) for k in faults))
        remedy = f"To leave out what is no feature, add --ignore {ignored}"
        raise table.origin.error(" ".join([f"{len(faults)} column(s) cannot be used.", *faults.values(), remedy]))
    if not columns:
        raise table.origin.error(f"no column is left for the features, as ids and empty ones are left out. {table}")
    encoding = tuple(known.get(k) or Column.of(table.names[k], cells) for k, cells in columns.items())
    names = feature_names(encoding)
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise table.origin.error(f"one-hot encoding gives two features the name {listed(twice)}. Rename a column.")
    gaps = tuple(are_missing(cells).nonzero()[0] for cells in columns.values())
    notes = _describe(encoding, gaps, bool(known))
    notes += _note("Left out, as every cell is missing", [shown(table.names[k]) for k in empty])
    notes += _note("Left out as ids or row names", [shown(table.names[k] or f"column {k + 1}") for k in ids])
    return encode(encoding, list(columns.values())), Columns(names, encoding=encoding, notes=tuple(notes), gaps=gaps)


def _parts(table: Table, places: Sequence[int], categorical: Collection[int]) -> list[_Part]:
    numbers = read_numbers(table, [k for j, k in enumerate(places) if j not in categorical])
    return [_Part(table, k, numbers.get(k)) for k in places]


def _cells(parts: Sequence[_Part], known: Column | None) -> Cells:
    """A column over all files: as numbers if it can be, else as categories. If a model knows it, that decides."""
    table, k, _ = parts[0]
    if table.fields[k].is_date and known is None:
        raise InputError(f"The {table.column(k)} holds dates or times.")
    numbers = [part.numbers for part in parts if part.numbers is not None]
    if not numbers:
        return _categories(parts, known)
    strays = [
        stray_error(part.table, part.k, own) for part, own in zip(parts, numbers, strict=True) if np.isinf(own).any()
    ]
    if not strays:
        if known and known.fill is None and np.isnan(numbers[0]).any():
            message = "a number is missing, and there is no mean to put there. Fill it in or delete the row."
            raise table.error(message, int(np.argmax(np.isnan(numbers[0]))), k)
        return np.concatenate(numbers) if numbers[1:] else numbers[0]
    cells = _categories(parts, known)
    if known is None and kinds.are_dates(cells):
        raise InputError(f"The {table.column(k)} holds dates or times, such as {shown(cells.values[0])}.")
    if known or kinds.are_numbers(cells):
        raise strays[0]
    if kinds.is_free_text(cells):
        raise InputError(f"The {table.column(k)} holds free text or ids, such as {shown(cells.values[0])}.")
    return cells


def _categories(parts: Sequence[_Part], known: Column | None) -> LabelCodes:
    values: list[str] = []
    codes = []
    declared = set(known.categories or ()) if known else set()
    for table, k, numbers in parts:
        cells = as_categories(table.values(k))
        if known is None and numbers is None and table.fields[k].is_categorical:
            declared.update(cells.values)
        codes.append(np.where(cells.codes < 0, -1, cells.codes + len(values)))
        values += cells.values
    return without_missing(LabelCodes(values, np.concatenate(codes)).renamed(values), declared)


def _check_categories(table: Table, k: int, cells: LabelCodes) -> None:
    subject = f"The {table.column(k)}"
    if len(cells.values) > MAX_CATEGORIES:
        raise InputError(f"{subject} has {len(cells.values):,} categories, and the limit is {MAX_CATEGORIES}.")
    forms = Counter(map(normal_form, cells.values))
    alike = [text for text in cells.values if forms[normal_form(text)] > 1]
    if alike and not table.fields[k].is_categorical and not table.is_of_earlier_fit:
        raise InputError(f"{subject} has {listed(alike)}. Spell one category in one way, and rename any that differ.")


def _as_argument(table: Table, k: int) -> str:
    name = table.names[k]
    if name.isprintable() and "," not in name and not name.startswith("-"):
        return name
    return str(k + 1)


def _describe(encoding: Sequence[Column], gaps: Sequence[np.ndarray], is_from_model: bool) -> list[str]:
    encoded = []
    filled = []
    for column, rows in zip(encoding, gaps, strict=True):
        if column.categories:
            counts = f"{len(column.categories)} categories"
            if len(rows) and None in column.categories:
                counts += f", one of them for {len(rows):,} missing cell(s)"
            encoded.append(f"{shown(column.name)} ({counts})")
        elif len(rows):
            filled.append(f"{shown(column.name)} ({len(rows):,} with {column.fill:.6g})")
    how = "as the model does" if is_from_model else "with the column's mean"
    return _note("One-hot encoded", encoded) + _note(f"Missing cells filled {how}", filled)


def _note(action: str, columns: list[str]) -> list[str]:
    """The lines of a report that say what was done to these columns, if to any."""
    text = ", ".join(columns[:_MOST_REPORTED])
    if len(columns) > _MOST_REPORTED:
        text += f" and {len(columns) - _MOST_REPORTED:,} more"
    return textwrap.wrap(f"{action}: {text}", 110, subsequent_indent="  ") if columns else []
