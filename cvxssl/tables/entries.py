"""A column of labels as its distinct values, whatever held it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from cvxssl.errors import InputError


def plain(label: Any) -> Any:
    """A label as a built-in Python value."""
    return label.item() if isinstance(label, np.generic) else label


def label_array(labels: Any) -> np.ndarray:
    """Labels as an array that keeps each one's type: NumPy would turn ["a", 1] into two strings."""
    values = [plain(label) for label in labels]
    if len({type(value) for value in values}) == 1 and isinstance(values[0], str | int | float):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def is_missing(label: Any) -> bool:
    """Whether it is None, or not surely equal to itself, like NaN and pandas' NA. Importing pandas to ask is slow."""
    return label is None or plain(label == label) is not True


def as_column(y: Any) -> np.ndarray:
    """y as an array of any shape, without its mask, in which each label keeps its type."""
    if hasattr(y, "columns") and hasattr(y, "iloc") and y.shape[1] == 1:
        return as_column(y.iloc[:, 0])[:, None]
    if hasattr(getattr(y, "dtype", None), "na_value"):  # With a gap among them, pandas would round integers to floats.
        return np.fromiter(y.tolist(), dtype=object, count=len(y))
    return np.asarray(y) if hasattr(y, "__array__") else np.array(y, dtype=object)


def stated_levels(y: Any) -> list[Any] | None:
    """The categories of an ordered pandas Categorical, alone or as a frame's column."""
    dtype = y.dtypes.iloc[0] if hasattr(y, "columns") and hasattr(y, "iloc") else getattr(y, "dtype", None)
    return list(dtype.categories) if dtype is not None and getattr(dtype, "ordered", False) else None


@dataclass(frozen=True, eq=False)
class Entries:
    """Row i holds ``values[codes[i]]``, or nothing where ``codes[i]`` is −1.

    NumPy and pandas turn ["a", −1] into strings, so a number matches its text, unless the entries were parsed.
    """

    values: list[Any]
    codes: np.ndarray
    are_parsed: bool = False

    @classmethod
    def of(cls, y: Any, name: str = "y") -> "Entries":
        """The values in the order in which they first appear. Missing and masked entries hold nothing."""
        column = as_column(y)
        if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
            raise InputError(
                f"{name} should be a 1d array with one label for each row, not of the shape {column.shape}."
            )
        column = column.ravel()
        filled = ~np.isnan(column) if column.dtype.kind == "f" else np.ones(len(column), dtype=bool)
        if np.ma.isMaskedArray(y):
            filled &= ~np.ma.getmaskarray(y).ravel()
        distinct: dict[Any, int] = {}
        codes = np.full(len(column), -1)
        try:
            codes[filled] = [distinct.setdefault(value, len(distinct)) for value in column[filled].tolist()]
        except TypeError as error:
            raise InputError(f"{name} must hold one label for each row, a number or a word: {error}.") from error
        return cls([plain(value) for value in distinct], codes).keeping([not is_missing(value) for value in distinct])

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def matches(self, label: Any, marker: Any) -> bool:
        if isinstance(label, str) and isinstance(marker, Real) and not self.are_parsed:
            return label in (str(marker), str(float(marker)))
        return marker is not None and bool(label == marker)

    def keeping(self, kept: Sequence[bool]) -> "Entries":
        """The rows of the other values then hold nothing."""
        places = np.append(np.where(kept, np.cumsum(kept, dtype=int) - 1, -1), -1)
        return replace(self, values=[self.values[k] for k in np.flatnonzero(kept)], codes=places[self.codes])

    def without(self, marker: Any) -> "Entries":
        return self.keeping([not self.matches(value, marker) for value in self.values])

    def among(self, classes: Sequence[Any]) -> np.ndarray:
        """Each row's place among the classes: −1 for an empty row, ``len(classes)`` for any other label."""
        place = {label: k for k, label in enumerate(classes)}
        return np.array([*(place.get(value, len(classes)) for value in self.values), -1])[self.codes]
