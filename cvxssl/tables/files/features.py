"""The feature columns of tables as a matrix, or one message that names every column that cannot be used."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cvxssl.errors import InputError, warn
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


class FeatureCells:
    """The rows of one file, whose column ``places[j]`` is the feature column j. The ``categorical`` j stay text."""

    def __init__(self, table: Table, places: Sequence[int], categorical: Collection[int]) -> None:
        self.table = table
        self.places = places
        self._numbers = read_numbers(table, [k for j, k in enumerate(places) if j not in categorical])

    def numbers(self, j: int) -> np.ndarray:
        return self._numbers[self.places[j]]

    def categories(self, j: int) -> LabelCodes:
        return as_categories(self.table.values(self.places[j]))

    def stray(self, j: int) -> InputError | None:
        """The error for the first cell that is no number."""
        if np.isinf(self.numbers(j)).any():
            return stray_error(self.table, self.places[j], self.numbers(j))
        return None


def model_features(table: Table, places: Sequence[int], encoding: Sequence[Column] | None) -> np.ndarray:
    """The features of a model. One without an encoding takes numbers alone, and no missing cell."""
    encoding = encoding or [Column(table.names[k]) for k in places]
    part = FeatureCells(table, places, {j for j, column in enumerate(encoding) if column.categories})
    cells: list[Cells] = []
    for j, column in enumerate(encoding):
        if column.categories:
            cells.append(part.categories(j))
            continue
        stray = part.stray(j)
        if stray:
            raise stray
        missing = np.isnan(part.numbers(j))
        if column.fill is None and missing.any():
            message = "a number is missing, and there is no mean to put there. Fill it in or delete the row."
            raise table.error(message, int(np.argmax(missing)), places[j])
        cells.append(part.numbers(j))
    return encode(encoding, cells)


def fitted_features(
    tables: Sequence[tuple[Table, Sequence[int]]], known: Mapping[int, Column], ids: list[str], keeps_ids: bool
) -> tuple[np.ndarray, Columns]:
    """The features of the rows of these tables, each with the places of its feature columns.

    The ``known`` columns keep that encoding, and the others get theirs from all rows. The ``ids`` were left out.
    """
    table, places = tables[0]
    declared = {j for j, k in enumerate(places) if table.fields[k].is_categorical and j not in known}
    categorical = declared | {j for j, column in known.items() if column.categories}
    parts = [FeatureCells(*each, categorical) for each in tables]
    encoding = []
    columns = []
    empty = []
    faults = {}
    for j, k in enumerate(places):
        name = table.names[k]
        cells = _joined(parts, j, j in categorical, known.get(j))
        if j in declared and not keeps_ids and isinstance(cells, LabelCodes) and kinds.seldom_recur(cells):
            ids = [*ids, name]
        elif j not in known and are_missing(cells).all():
            empty.append(name)
        else:
            faults[k] = _fault(parts, j, cells, j in categorical, j in known)
            encoding.append(known.get(j) or Column.of(name, cells))
            columns.append(cells)
    if any(faults.values()):
        raise _unusable(table, {k: fault for k, fault in faults.items() if fault})
    if not columns:
        raise table.origin.error(f"no feature is left: {listed([*empty, *ids])} are empty or ids.")
    names = feature_names(encoding)
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise table.origin.error(f"one-hot encoding gives two features the name {listed(twice)}. Rename a column.")
    gaps = tuple(are_missing(cells).nonzero()[0] for cells in columns)
    notes = _describe(encoding, gaps, bool(known))
    notes += _note("Left out, as every cell is missing", list(map(shown, empty)))
    notes += _note("Left out as ids or row names", list(map(shown, ids)))
    return encode(encoding, columns), Columns(names, encoding=tuple(encoding), notes=tuple(notes), gaps=gaps)


def _joined(parts: Sequence[FeatureCells], j: int, is_categorical: bool, known: Column | None) -> Cells:
    """A column over all files: as numbers if it can be, else as categories."""
    if not is_categorical and not any(np.isinf(part.numbers(j)).any() for part in parts):
        numbers = [part.numbers(j) for part in parts]
        return np.concatenate(numbers) if numbers[1:] else numbers[0]
    values: list[str] = []
    codes = []
    declared = set()
    for part in parts:
        cells = part.categories(j)
        if is_categorical and part.table.fields[part.places[j]].is_categorical:
            declared.update(cells.values)
        codes.append(np.where(cells.codes < 0, -1, cells.codes + len(values)))
        values += cells.values
    cells = LabelCodes(values, np.concatenate(codes)).renamed(values)
    if known is not None:
        return without_missing(cells, known.categories or ())
    return without_missing(cells, declared)


def _fault(parts: Sequence[FeatureCells], j: int, cells: Cells, is_categorical: bool, is_known: bool) -> str | None:
    """Why a column cannot be used. If a model knows it, that decides its type."""
    table = parts[0].table
    k = parts[0].places[j]
    if not is_known and table.fields[k].is_date:
        return f"The {table.column(k)} holds dates or times."
    if not isinstance(cells, LabelCodes) or (is_known and is_categorical):
        return None
    subject = f"The {table.column(k)}"
    if not is_categorical:
        if not is_known and kinds.are_dates(cells):
            return f"{subject} holds dates or times, such as {shown(cells.values[0])}."
        if is_known or kinds.are_numbers(cells):
            stray = next(filter(None, (part.stray(j) for part in parts)))
            return str(stray).removesuffix(table.origin.advice)
        if kinds.is_free_text(cells):
            return f"{subject} holds free text or ids: {len(cells.values):,} values such as {shown(cells.values[0])}."
    if len(cells.values) > MAX_CATEGORIES:
        return f"{subject} has {len(cells.values):,} categories, and the limit is {MAX_CATEGORIES}."
    forms = Counter(map(normal_form, cells.values))
    alike = [text for text in cells.values if forms[normal_form(text)] > 1]
    if alike and not is_categorical:
        warn(f"{table.origin.name}, {table.column(k)}: {listed(alike)} stay apart. Spell one category in one way.")
    return None


def _unusable(table: Table, faults: dict[int, str]) -> InputError:
    words = []
    for k in faults:
        name = table.names[k]
        is_plain = name.isprintable() and "," not in name and not name.startswith("-")
        words.append(name if is_plain else str(k + 1))
    remedy = f"To leave out what is no feature, add --ignore {shlex.quote(','.join(words))}"
    return table.origin.error(" ".join([f"{len(faults)} column(s) cannot be used.", *faults.values(), remedy]))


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
    """The lines of a report that say what was done to these columns. A line ends only between two of them."""
    if not columns:
        return []
    text = ", ".join(column.replace(" ", "\0") for column in columns[:_MOST_REPORTED])
    if len(columns) > _MOST_REPORTED:
        text += f" and {len(columns) - _MOST_REPORTED:,} more"
    wrapper = textwrap.TextWrapper(110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    lines = wrapper.wrap(f"{action}: {text}")
    return [line.replace("\0", " ") for line in lines]
