"""Columns of categories and missing cells as features.

The features are those of scikit-learn's ``OneHotEncoder(handle_unknown="ignore")`` and ``SimpleImputer()``. They are
made here because a model file must hold them as JSON, and because importing scikit-learn takes longer than most fits.
"""

import math
import sys
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.errors import InputError, warn
from cvxssl.tables.codes import LabelCodes
from cvxssl.tables.messages import listed, shown
from cvxssl.tables.spelling import MISSING_CELLS, PADDING, normal_form

MAX_ENCODED_CELLS = 250_000_000

#: The cells of one column: floats with NaN for a missing one, or categories.
Cells = np.ndarray | LabelCodes


def as_categories(cells: LabelCodes) -> LabelCodes:
    """The values as text without its padding. An empty one is missing."""
    texts = [unicodedata.normalize("NFC", str(value)) for value in cells.values]
    return cells.renamed([text.strip(PADDING).replace("\u00a0", " ") or None for text in texts])


def without_missing(cells: LabelCodes, declared: Collection[str | None] = ()) -> LabelCodes:
    """Empties the rows that hold a word such as NA, unless that is a ``declared`` category."""
    return cells.keeping([text in declared or text.lower() not in MISSING_CELLS for text in cells.values])


def are_missing(cells: Cells) -> np.ndarray:
    if isinstance(cells, LabelCodes):
        return cells.codes < 0
    return np.isnan(cells)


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
        missing = are_missing(cells)
        n_missing = int(np.count_nonzero(missing))
        if isinstance(cells, LabelCodes):
            categories = sorted(cells.values)
            if n_missing:
                categories.append(None)
            return cls(name, None, tuple(categories), n_missing)
        given = cells[~missing] if n_missing else cells
        mean = float(given.sum()) / len(given)
        if math.isnan(mean):  # The sum overflowed in both directions.
            mean = 0.0
        # Rounding can put the mean beside a constant column's value, and standardising would magnify the difference.
        return cls(name, float(min(max(mean, given.min()), given.max())), None, n_missing)

    @classmethod
    def from_json(cls, entry: Any) -> "Column":
        """Raises KeyError, TypeError or ValueError for what ``vars`` of no column gave."""
        name, fill, categories, n_missing = (entry[key] for key in ("name", "fill", "categories", "n_missing"))
        if not isinstance(name, str) or not isinstance(n_missing, int) or (fill is None) == (categories is None):
            raise ValueError("each column of encoding needs a name, n_missing, and either fill or categories.")
        if categories is None:
            if not isinstance(fill, int | float) or not abs(fill) <= sys.float_info.max:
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
        return [f"{self.name}_{category or 'nan'}" for category in self.categories]

    def encode(self, cells: Cells, out: np.ndarray) -> None:
        """Write the features into ``out``, which holds zeros."""
        if isinstance(cells, LabelCodes):
            places = self._places(cells)
            out[np.flatnonzero(places >= 0), places[places >= 0]] = 1
            return
        out[:, 0] = cells
        missing = np.isnan(cells)
        if not missing.any():
            return
        out[missing, 0] = self.fill
        if not self.n_missing:
            warn(
                f"Column {shown(self.name)} has {missing.sum():,} missing cell(s), and had none in the fit. "
                f"They are filled with its mean there, {self.fill:.6g}."
            )

    def _places(self, cells: LabelCodes) -> np.ndarray:
        """The feature of each row; −1 for none.

        People write Female for female, and programs 1.0 for 01, so a category also matches the only one like it.
        """
        exact = {category: k for k, category in enumerate(self.categories or ())}
        similar: dict[object, int] = {}
        for category, k in exact.items():
            form = normal_form(category)
            similar[form] = -1 if form in similar else k
        similar |= dict.fromkeys(MISSING_CELLS, exact.get(None, -1))
        texts = [*cells.values, ""]
        places = np.array([exact.get(text, similar.get(normal_form(text), -1)) for text in texts])[cells.codes]
        if (places < 0).any():
            unseen = [texts[code] for code in np.unique(cells.codes[places < 0])]
            warn(
                f"The model never saw the category {listed(unseen)} in column {shown(self.name)}. "
                f"The {(places < 0).sum():,} row(s) with an unseen value count as being in none of its categories."
            )
        return places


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
