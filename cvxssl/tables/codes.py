"""A column of labels or categories as its distinct values, whatever held it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.errors import InputError


def plain(label: Any) -> Any:
    """A label as a built-in Python value."""
    if isinstance(label, np.generic):
        return label.item()
    return label


def label_array(labels: Iterable[object]) -> np.ndarray:
    """Labels as an array that keeps each one's type: NumPy would turn ["a", 1] into two strings."""
    values = [plain(label) for label in labels]
    if len({type(value) for value in values}) == 1 and isinstance(values[0], str | int | float):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def is_missing(label: object) -> bool:
    """Whether it is None, or not surely equal to itself, like NaN and pandas' NA. Importing pandas to ask is slow."""
    return label is None or plain(label == label) is not True


def as_pandas(table: Any) -> Any:
    """A table or column of polars or Arrow as that of pandas, with its names, nulls and categories. All else stays."""
    if type(table).__module__.startswith("polars") and hasattr(table, "to_arrow"):
        table = table.to_arrow()
    if not (type(table).__module__.startswith("pyarrow") and hasattr(table, "to_pandas")):
        return table
    import pyarrow as pa

    def with_signed_indices(kind: pa.DataType) -> pa.DataType:
        """polars has unsigned ones, which older versions of Arrow do not convert."""
        if pa.types.is_dictionary(kind):
            return pa.dictionary(pa.int64(), kind.value_type, kind.ordered)
        return kind

    if hasattr(table, "schema"):
        fields = [field.with_type(with_signed_indices(field.type)) for field in table.schema]
        table = table.cast(pa.schema(fields, table.schema.metadata))
    else:
        table = table.cast(with_signed_indices(table.type))
    return table.to_pandas(integer_object_nulls=True, date_as_object=False)


def as_column(y: Any) -> np.ndarray:
    """y as an array of any shape, without its mask, in which each label keeps its type."""
    y = as_pandas(y)
    if hasattr(y, "iloc") and y.shape[1:] == (1,):
        return as_column(y.iloc[:, 0])[:, None]
    if hasattr(getattr(y, "dtype", None), "na_value"):  # With a gap among them, pandas would round integers to floats.
        return np.fromiter(y.tolist(), dtype=object, count=len(y))
    if hasattr(y, "__array__"):
        return np.asarray(y)
    return np.array(y, dtype=object)


def stated_levels(y: Any) -> list[Any]:
    """The categories of an ordered categorical, alone or as a frame's column. Any other y has none."""
    y = as_pandas(y)
    if hasattr(y, "iloc") and y.ndim == 2:
        y = y.iloc[:, 0]
    if getattr(getattr(y, "dtype", None), "ordered", False):
        return list(y.dtype.categories)
    return []


@dataclass(frozen=True, eq=False)
class LabelCodes:
    """Row i holds ``values[codes[i]]``, or nothing where ``codes[i]`` is −1."""

    values: list[Any]
    codes: np.ndarray

    @classmethod
    def of(cls, y: Any, name: str = "y") -> "LabelCodes":
        """The values in the order in which they first appear. Missing and masked entries hold nothing."""
        column = as_column(y)
        if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
            raise InputError(f"{name} should be a 1d array with one label for each row, not of shape {column.shape}.")
        column = column.ravel()
        filled = np.ones(len(column), dtype=bool)
        if column.dtype.kind == "f":
            filled = ~np.isnan(column)
        if np.ma.isMaskedArray(y):
            filled &= ~np.ma.getmaskarray(y).ravel()
        # Python takes True for 1, and the key keeps them apart.
        keys = [(value, value is True or value is False) for value in column[filled].tolist()]
        places: dict[tuple[object, bool], int] = {}
        codes = np.full(len(column), -1)
        try:
            codes[filled] = [places.setdefault(key, len(places)) for key in keys]
        except TypeError as error:
            raise InputError(f"{name} must hold one label for each row, a number or a word: {error}.") from error
        values = [plain(value) for value, _ in places]
        return cls(values, codes).keeping([not is_missing(value) for value in values])

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def renamed(self, names: Sequence[object]) -> "LabelCodes":
        """With a new name for each value. Equal names become one value, and None becomes nothing."""
        values = [name for name in dict.fromkeys(names) if name is not None]
        places = {name: place for place, name in enumerate(values)}
        return LabelCodes(values, np.array([places.get(name, -1) for name in [*names, None]])[self.codes])

    def keeping(self, kept: Sequence[bool]) -> "LabelCodes":
        """The rows of the other values then hold nothing."""
        places = np.append(np.where(kept, np.cumsum(kept, dtype=int) - 1, -1), -1)
        return LabelCodes([self.values[k] for k in np.flatnonzero(kept)], places[self.codes])

    def among(self, classes: Sequence[object]) -> np.ndarray:
        """Each row's place among the classes: −1 for an empty row, ``len(classes)`` for any other label."""
        place = {label: k for k, label in enumerate(classes)}
        return np.array([*(place.get(value, len(classes)) for value in self.values), -1])[self.codes]
