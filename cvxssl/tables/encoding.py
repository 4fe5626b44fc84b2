"""Columns of categories and missing cells as features.

The features are those of scikit-learn's ``OneHotEncoder(handle_unknown="ignore")`` and ``SimpleImputer()``. They are
made here because a model file must hold them as JSON, and because importing scikit-learn takes longer than most fits.
"""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.tables.entries import Entries
from cvxssl.tables.terms import listed, shown

#: A feature cell that is one of these, in any letter case, is missing.
MISSING_CELLS = ("", "?", "na", "n/a", "nan", "null")
#: What may stand around a cell. Quotes do where a leading space hid them from the parser.
PADDING = ' \t\r\n\u00a0\u202f"'
MAX_ENCODED_CELLS = 250_000_000

#: The cells of one column: floats with NaN for a missing one, or categories.
Cells = np.ndarray | Entries

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")
_MOST_REPORTED = 30


def as_number(text: str) -> float | None:
    """The number that a cell spells, with a decimal point or as a truth value."""
    text = text.lower().replace("−", "-")
    return float(text) if _NUMBER.fullmatch(text) else {"false": 0.0, "true": 1.0}.get(text)


def as_categories(values: Sequence[Any], codes: np.ndarray) -> Entries:
    """Row i holds ``values[codes[i]]``, as text without its padding, or nothing if that marks a missing cell."""
    texts = [unicodedata.normalize("NFC", str(value)).strip(PADDING).replace("\u00a0", " ") for value in values]
    place: dict[str, int] = {}
    places = [-1 if text.lower() in MISSING_CELLS else place.setdefault(text, len(place)) for text in texts]
    return Entries(list(place), np.array([*places, -1])[codes])


def are_missing(cells: Cells) -> np.ndarray:
    return cells.codes < 0 if isinstance(cells, Entries) else np.isnan(cells)


def count_missing(cells: Cells) -> int:
    return int(np.count_nonzero(are_missing(cells)))


@dataclass(frozen=True)
class Column:
    """How one column of a table becomes features.

    Attributes
    ----------
    fill : for numbers, what stands in for a missing cell; None if nothing does
    categories : for categories, the one that each feature indicates. None among them is the missing cell.
    n_missing : how many cells were missing in the fit
    """

    name: str
    fill: float | None = None
    categories: tuple[str | None, ...] | None = None
    n_missing: int = 0

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, name: str, cells: Cells) -> "Column":
        """The encoding that these cells call for. Not all of them may be missing."""
        n_missing = count_missing(cells)
        if isinstance(cells, Entries):
            return cls(name, None, (*sorted(cells.values), *[None] * bool(n_missing)), n_missing)
        given = cells[~np.isnan(cells)] if n_missing else cells
        # Rounding can put the mean beside a constant column's value, and standardising would magnify the difference.
        return cls(name, float(np.clip(np.nan_to_num(given.mean()), given.min(), given.max())), None, n_missing)

    @classmethod
    def from_json(cls, entry: Any) -> "Column":
        """Raises KeyError, TypeError or ValueError for what ``vars`` of no column gave."""
        name, fill, categories, n_missing = (entry[key] for key in ("name", "fill", "categories", "n_missing"))
        if not isinstance(name, str) or not isinstance(n_missing, int) or (fill is None) == (categories is None):
            raise ValueError("each column of encoding needs a name, n_missing, and either fill or categories.")
        if categories is None:
            if not isinstance(fill, int | float) or not abs(fill) <= np.finfo(float).max.item():
                raise ValueError(f"the fill of {name!r} must be a finite number.")
            return cls(name, float(fill), None, n_missing)
        are_texts = isinstance(categories, list) and all(isinstance(each, str | None) for each in categories)
        if not are_texts or not 0 < len(categories) == len(set(categories)):
            raise ValueError(f"the categories of {name!r} must be a list of different texts.")
        return cls(name, None, tuple(categories), n_missing)

    @property
    def features(self) -> list[str]:
        """Their names, which are scikit-learn's."""
        if self.categories is None:
            return [self.name]
        return [f"{self.name}_{'nan' if category is None else category}" for category in self.categories]

    def encode(self, cells: Cells, out: np.ndarray) -> None:
        """Write the features into ``out``, which holds zeros."""
        if isinstance(cells, Entries):
            places = self._places(cells)[cells.codes]
            out[np.flatnonzero(places >= 0), places[places >= 0]] = 1
            return
        out[:, 0] = cells
        if n_missing := count_missing(cells):
            out[np.isnan(cells), 0] = self.fill
            if not self.n_missing:
                warn(
                    f"Column {shown(self.name)} has {n_missing:,} missing cell(s), and had none in the fit. "
                    f"They are filled with its mean there, {self.fill:.6g}."
                )

    def _places(self, cells: Entries) -> np.ndarray:
        """The feature of each value and then of a missing cell; −1 for none.

        Programs rewrite a code 01 as 1 or 1.0, and TRUE as True, so a number also matches its only other spelling.
        """
        place = {category: k for k, category in enumerate(self.categories or ())}
        spellings: dict[float | None, int] = {}
        for category, k in place.items():
            if category is not None and (number := as_number(category)) is not None and abs(number) < 2**53:
                spellings[number] = -1 if number in spellings else k
        places = [place.get(text, spellings.get(as_number(text), -1)) for text in cells.values]
        places.append(place.get(None, -1))
        if n_rows := np.count_nonzero(np.array(places)[cells.codes] < 0):
            unseen = [text for text, k in zip(cells.values, places, strict=False) if k < 0]
            what = [f"the category {listed(unseen)}"] * bool(unseen)
            what += ["a missing cell"] * bool(places[-1] < 0 and count_missing(cells))
            warn(
                f"The model never saw {' or '.join(what)} in column {shown(self.name)}. "
                f"The {n_rows:,} row(s) with an unseen value count as being in none of its categories."
            )
        return np.array(places)


def changes_cells(encoding: Sequence[Column]) -> bool:
    """Whether the fit's features were anything but the table's own numbers."""
    return any(column.categories or column.n_missing for column in encoding)


def feature_names(encoding: Sequence[Column]) -> tuple[str, ...]:
    return tuple(name for column in encoding for name in column.features)


def encode(encoding: Sequence[Column], table: Sequence[Cells]) -> np.ndarray:
    """The features of these columns, each together in memory."""
    n_rows = len(are_missing(table[0]))
    ends = np.cumsum([len(column.features) for column in encoding]).tolist()
    if n_rows * (ends[-1] - len(encoding)) > MAX_ENCODED_CELLS:
        widest = max(encoding, key=lambda column: len(column.features))
        raise InputError(
            f"One-hot encoding would add more than the limit of {MAX_ENCODED_CELLS:,} cells to these {n_rows:,} rows. "
            f"Use fewer rows or categories; column {shown(widest.name)} has {len(widest.features)}."
        )
    X = np.zeros((n_rows, ends[-1]), order="F")
    for column, cells, start, end in zip(encoding, table, [0, *ends], ends, strict=False):
        column.encode(cells, X[:, start:end])
    return X


def describe(
    encoding: Sequence[Column], table: Sequence[Cells], empty: Sequence[str], is_given: bool
) -> tuple[str, ...]:
    """The lines of a report that say what was done to which columns. The ``empty`` ones were left out.

    If the encoding ``is_given`` by a model, its fills need not be the means of these rows.
    """
    encoded, filled = [], []
    for column, n_missing in zip(encoding, map(count_missing, table), strict=True):
        if column.categories:
            gaps = f", one of them for {n_missing:,} missing cell(s)" * (None in column.categories and n_missing > 0)
            encoded.append(f"{shown(column.name)} ({len(column.categories)} categories{gaps})")
        elif n_missing:
            filled.append(f"{shown(column.name)} ({n_missing:,} with {column.fill:.6g})")
    lines = []
    for action, parts in (
        ("One-hot encoded", encoded),
        ("Missing cells filled " + ("as the model does" if is_given else "with the column's mean"), filled),
        ("Left out, as every cell is missing", list(map(shown, empty))),
    ):
        rest = f" and {len(parts) - _MOST_REPORTED:,} more" * (len(parts) > _MOST_REPORTED)
        # A line ends only between columns.
        words = ", ".join(part.replace(" ", "\0") for part in parts[:_MOST_REPORTED])
        wrapped = textwrap.wrap(
            f"{action}: {words}{rest}", 110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        lines += [line.replace("\0", " ") for line in wrapped if parts]
    return tuple(lines)
