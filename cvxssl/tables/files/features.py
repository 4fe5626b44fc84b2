"""The feature columns of CSV files as a matrix, or one message that names every column that cannot be used."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.tables import kinds
from cvxssl.tables.columns import Columns
from cvxssl.tables.encoding import (
    MISSING_CELLS,
    PADDING,
    Cells,
    Column,
    are_missing,
    as_categories,
    count_missing,
    describe,
    encode,
    feature_names,
)
from cvxssl.tables.entries import Entries
from cvxssl.tables.files.delimited import Body, Stray
from cvxssl.tables.files.labels import LabelCells
from cvxssl.tables.lookalikes import _spelling
from cvxssl.tables.terms import listed, shown

_WRITE_NUMBERS = "Write numbers like -1234.5, with no unit or separator of thousands, and leave a missing one empty."


@dataclass(frozen=True)
class Part:
    """The rows of one file. Its column ``places[j]`` is the table's column j.

    ``X`` has those columns as numbers, but for the ones in ``strays``, and the ones that were not to be read so.
    """

    body: Body
    places: Sequence[int]
    X: np.ndarray
    strays: dict[int, Stray]
    labels: LabelCells | None

    @classmethod
    def read(cls, body: Body, places: Sequence[int], categorical: set[int], label: int | None = None) -> "Part":
        return cls(body, places, *body.numbers(places, categorical, label))

    def categories(self, columns: Sequence[int]) -> list[Entries]:
        return [as_categories(*cells) for cells in self.body.texts([self.places[j] for j in columns])]


def categorical_columns(encoding: Sequence[Column | None]) -> set[int]:
    return {j for j, column in enumerate(encoding) if column is not None and column.categories}


def model_features(body: Body, places: Sequence[int], encoding: Sequence[Column] | None) -> np.ndarray:
    """The features of a model. One without an encoding takes numbers alone, and no missing cell."""
    categorical = sorted(categorical_columns(encoding or ()))
    part = Part.read(body, places, set(categorical))
    if part.strays:
        raise InputError(f"{' '.join(_stray(part, j) for j in sorted(part.strays))} {_WRITE_NUMBERS}")
    if encoding is None:
        for row, j in np.argwhere(np.isnan(part.X))[:1]:
            cause = "the value is missing, and the model has no mean to put there. Fill it in or delete the row."
            raise body.source.error(cause, f"row {body.row_numbers()[row]}", body.layout.column(places[j]))
        return part.X
    texts = dict(zip(categorical, part.categories(categorical), strict=True))
    if not texts and not np.isnan(part.X).any():
        return part.X
    return encode(encoding, [texts.get(j, numbers) for j, numbers in enumerate(part.X.T)])


def fitted_features(
    parts: Sequence[Part], known: Mapping[int, Column], categorical: set[int], extra: np.ndarray | None = None
) -> tuple[np.ndarray, Columns]:
    """The features of these files' rows and then of the ``extra`` ones, which are numbers already.

    The ``known`` columns keep that encoding, and the others get theirs from all rows.
    """
    body, places = parts[0].body, parts[0].places
    names = [body.layout.names[k] for k in places]
    blocks = [part.X for part in parts] + ([] if extra is None else [extra])
    X = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    textual = sorted(categorical.union(*(part.strays for part in parts)))
    texts = dict(
        zip(textual, map(_joined, zip(*(part.categories(textual) for part in parts), strict=True)), strict=True)
    )
    faults = {j: _fault(parts, j, cells, known.get(j), j in categorical) for j, cells in texts.items()}
    if any(faults.values()):
        raise _unusable(parts[0], {j: fault for j, fault in faults.items() if fault})
    if texts and extra is not None:
        raise body.source.error("it has columns of categories, so the unlabeled rows cannot be an svmlight file.")
    for part in parts:
        _warn_of_declared(part)
    _warn_of_spellings(body, {names[j]: cells for j, cells in texts.items()})
    table: dict[int, Cells] = {j: texts.get(j, numbers) for j, numbers in enumerate(X.T)}
    empty = [j for j, cells in table.items() if j not in known and count_missing(cells) == len(X)]
    for j in empty:
        del table[j]
    if not table:
        raise body.source.error("every feature cell is missing.")
    encoding = tuple(known.get(j) or Column.of(names[j], cells) for j, cells in table.items())
    features, cells = feature_names(encoding), list(table.values())
    if twice := [name for name, count in Counter(features).items() if count > 1]:
        raise body.source.error(f"one-hot encoding gives two features the name {listed(twice)}. Rename a column.")
    notes = describe(encoding, cells, [names[j] for j in empty], bool(known))
    if notes:
        _warn_of_notes(parts[0], cells)
        X = encode(encoding, cells)
    gaps = tuple(np.flatnonzero(are_missing(each)) for each in cells)
    return X, Columns(features, encoding=encoding, notes=notes, gaps=gaps)


def _joined(parts: Sequence[Entries]) -> Entries:
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    codes = [np.where(part.codes < 0, -1, part.codes + start) for part, start in zip(parts, starts, strict=False)]
    return as_categories([text for part in parts for text in part.values], np.concatenate(codes))


def _stray(part: Part, j: int) -> str:
    text, place = part.strays[j]
    return f"{part.body.source.name}, {place}: {shown(text)} is not a finite number."


def _fault(parts: Sequence[Part], j: int, cells: Entries, known: Column | None, is_categorical: bool) -> str | None:
    """Why a column with text in it cannot be used."""
    if known is not None and known.categories:
        return None
    subject = parts[0].body.layout.column(parts[0].places[j]).replace("c", "C", 1)
    if not is_categorical:
        if known is None and kinds.are_dates(cells):
            return f"{subject} holds dates or times, such as {shown(cells.values[0])}."
        if known is not None or kinds.are_numbers(cells):
            return _stray(next(part for part in parts if j in part.strays), j)
        if kinds.is_free_text(cells):
            count, example = len(cells.values), shown(cells.values[0])
            return f"{subject} holds free text or ids: {count:,} different values, such as {example}."
    if len(cells.values) > kinds.MAX_CATEGORIES:
        return f"{subject} has {len(cells.values):,} categories, and the limit is {kinds.MAX_CATEGORIES}."
    return None


def _unusable(part: Part, faults: dict[int, str]) -> InputError:
    layout = part.body.layout
    words = [_typed(layout.names, part.places[j]) for j in faults]
    joined = ",".join(words)
    flags = [
        f"--ignore {shlex.quote(word)}" for word in (words if len(words) > 1 and layout.find(joined) else [joined])
    ]
    advice = [_WRITE_NUMBERS] * any(fault.endswith("is not a finite number.") for fault in faults.values())
    advice.append(f"To leave {'them' if len(faults) > 1 else 'it'} out, add {' '.join(flags)}")
    return part.body.source.error(" ".join([f"{len(faults)} column(s) cannot be used.", *faults.values(), *advice]))


def _typed(names: Sequence[str], k: int) -> str:
    """What names a column in a list after --ignore: its name, or its number where the name would not do."""
    name = names[k]
    is_plain = name.isprintable() and "," not in name and not name.startswith("-")
    return name if is_plain else str(k + 1)


def _warn_of_spellings(body: Body, texts: Mapping[str, Entries]) -> None:
    for name, cells in texts.items():
        first: dict[object, str] = {}
        for text in cells.values:
            if (other := first.setdefault(_spelling(text), text)) != text:
                warn(
                    f"{body.source.name}, column {shown(name)}: {listed([other, text])} are taken for two categories. "
                    "Spell them alike if they are one."
                )
                break


def _warn_of_declared(part: Part) -> None:
    """A format with a schema has its own missing value, so a category NA is more likely North America."""
    source, words = part.body.source, set(filter(len, MISSING_CELLS)) - {"?"}
    places = [k for k in part.places if k in source.categorical]
    for k, (texts, _) in zip(places, part.body.texts(places), strict=True):
        if lost := [text for text in texts if text.strip(PADDING).lower() in words]:
            warn(
                f"{source.name}, {part.body.layout.column(k)}: the category {listed(lost)} is read as a missing cell. "
                "Rename it if it is a value."
            )


def _warn_of_notes(part: Part, table: Sequence[Cells]) -> None:
    """A note or a total would pass for a row: one with no feature, or the last one with a category of its own."""
    n_rows, last = len(part.X), len(part.X) - 1
    n_given = sum((~are_missing(cells)[:n_rows] for cells in table), np.zeros(n_rows, dtype=int))
    doubts = {row: "has no feature" for row in np.flatnonzero(n_given == 0)[:1] if len(table) > 1}
    for cells in table:
        if isinstance(cells, Entries) and (code := cells.codes[last]) >= 0 and cells.counts[code] == 1:
            text = cells.values[code]
            if n_given[last] == 1 < len(table) or re.match(r"(grand )?totals?\b|(sum|mean|average)$", text.lower()):
                doubts[last] = f"has {shown(text)}"
    for row, doubt in doubts.items():
        place = f"{part.body.source.name}, row {part.body.row_numbers()[row]}"
        warn(f"{place}: it {doubt}, and is read as data. Delete it if it is a note or a total.")
