"""The one rule for unlabeled rows in estimators: which entries of y are no label, and what the classes are.

A missing entry (NaN, None, ``pd.NA``) is always unlabeled, and ``unlabeled=`` names another marker. "auto" takes −1
as the marker if no entry is missing and two other classes remain.
"""

import math
import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from cvxssl.errors import CvxsslWarning, InputError
from cvxssl.inputs import label_array, plain
from cvxssl.model.surrogates import MAX_CLASSES

#: What NumPy, pandas and spreadsheets leave in a column of text where there was no label.
_LEFT_BY_A_GAP = ("", "?", "nan", "<NA>")


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label ``classes[codes[i]]``, or none where ``codes[i]`` is −1.

    ``marker`` is what stands for no label beside the missing values, here and in any y that is scored later.
    """

    classes: np.ndarray
    codes: np.ndarray
    marker: Any

    @property
    def unlabeled(self) -> np.ndarray:
        return self.codes < 0

    @property
    def given(self) -> np.ndarray:
        """The labels of the labeled rows."""
        return self.classes[self.codes[self.codes >= 0]]


def read_labels(y: Any, unlabeled: Any = "auto", classes: Any = None, *, ordered: bool = False) -> Labels:
    """Apply the rule, and warn where y could have been meant otherwise.

    The classes are the stated ones, else the sorted labels. With ``ordered`` they are levels: an ordered
    categorical states them too, words have no order of their own, and no marker is guessed.
    """
    if ordered and _is_auto(unlabeled):
        raise InputError("Ordinal fits never guess, since -1 may be a level. Pass unlabeled=-1 or unlabeled=None.")
    entries = _Entries.of(y)
    stated = _stated_classes(classes, y if ordered else None, unlabeled)
    marker = entries.marker(unlabeled, stated)
    labeled = entries.without(marker)
    if not labeled.values:
        raise InputError("No row has a label. The supervised fit needs at least one.")
    order = stated or labeled.sorted_classes(ordered)
    for label in labeled.values:
        if label not in order:
            raise InputError(
                f"y has the label {label!r}, which is not among the classes {order}. "
                f"Add it there or, if it means no label, pass unlabeled={label!r}."
            )
    if stated is None and (_is_auto(unlabeled) or (ordered and unlabeled is None)):
        labeled.warn_of_doubtful_classes(ordered)
    keeps_dtype = stated is None and entries.dtype.kind != "O"
    return Labels(np.array(order, entries.dtype) if keeps_dtype else _as_array(order), labeled.among(order), marker)


def group_labels(y: Any, unlabeled: Any = "auto") -> tuple[list[Any], np.ndarray]:
    """The distinct labels in no particular order, and each row's place among them: −1 for an unlabeled row."""
    entries = _Entries.of(y)
    labeled = entries.without(entries.marker(unlabeled, None))
    return labeled.values, labeled.codes


def match_labels(y: Any, classes: np.ndarray, marker: Any) -> np.ndarray:
    """Each row's place among a fit's classes: −1 for an unlabeled row, ``len(classes)`` for any other label."""
    return _Entries.of(y).without(marker).among(classes.tolist())


@dataclass(frozen=True, eq=False)
class _Entries:
    """Row i holds ``values[codes[i]]``, or nothing where ``codes[i]`` is −1."""

    values: list[Any]
    codes: np.ndarray
    dtype: np.dtype

    @classmethod
    def of(cls, y: Any) -> "_Entries":
        column = _column(y)
        try:
            codes, distinct = pd.factorize(column)
        except TypeError as error:
            raise InputError(f"y must hold one label for each row, such as a number or a word: {error}.") from error
        if np.ma.is_masked(y):
            codes, kept = pd.factorize(np.where(y.mask.ravel() | (codes < 0), np.nan, codes))
            distinct = distinct[kept.astype(int)]
        dtype = column.dtype if isinstance(column, np.ndarray) else np.dtype(object)
        return cls([plain(value) for value in distinct], codes, dtype)

    def marker(self, unlabeled: Any, stated: list[Any] | None) -> Any:
        if not _is_auto(unlabeled):
            if not pd.api.types.is_scalar(unlabeled):
                raise InputError(f"unlabeled must be one marker, such as -1 or '?', not {unlabeled!r}.")
            return None if pd.isna(unlabeled) else plain(unlabeled)
        others = [label for label in stated or self.values if not _is_marker(label, -1)]
        is_class = len(others) < (len(stated) if stated else 2)
        return None if is_class or (self.codes < 0).any() else -1

    def without(self, marker: Any) -> "_Entries":
        kept = np.array([not _is_marker(value, marker) for value in self.values], dtype=bool)
        places = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return _Entries([self.values[k] for k in np.flatnonzero(kept)], places[self.codes], self.dtype)

    def among(self, classes: list[Any]) -> np.ndarray:
        place = {label: k for k, label in enumerate(classes)}
        return np.array([*(place.get(value, len(classes)) for value in self.values), -1])[self.codes]

    def sorted_classes(self, ordered: bool) -> list[Any]:
        labels, count = self.values, len(self.values)
        floats = [label for label in labels if isinstance(label, float)]
        if not all(map(math.isfinite, floats)):
            raise InputError("y has an infinite label. Mark a row that has no label with NaN or None.")
        rarely_repeats = count > min(MAX_CLASSES, max(10, (self.codes >= 0).sum() / 2))
        if rarely_repeats and not all(label.is_integer() for label in floats):
            raise InputError(
                f"y looks continuous: it has {count} different values. If they are classes, pass classes=."
            )
        if count > MAX_CLASSES:
            raise InputError(f"y has {count} different labels, and the limit is {MAX_CLASSES} classes.")
        if count < 2:
            raise InputError(f"There is only one class, {labels}. Label a row of another, or pass both as classes=.")
        if ordered and any(isinstance(label, str | bytes) for label in labels):
            raise InputError(
                f"The levels {labels} are words, so their order must be stated. List them from lowest to highest, "
                "as in classes=['low', 'medium', 'high'], or make y an ordered pandas Categorical."
            )
        try:
            return sorted(labels)
        except TypeError as error:
            raise InputError(
                f"The labels {labels} cannot be sorted. If one means no label, pass it as unlabeled=; "
                "if all are classes, list them as classes=."
            ) from error

    def warn_of_doubtful_classes(self, ordered: bool) -> None:
        for label in self.values:
            if _is_marker(label, -1) and (self.codes >= 0).all():
                kind = "a level" if ordered else "one of the two classes"
                doubt = f"-1 is read as {kind}, so no row is unlabeled"
            elif _is_marker(label, -1) and len(self.values) > 2 and not ordered:
                doubt = "-1 is read as a class, since other rows have a missing label"
            elif isinstance(label, str) and label.strip() in _LEFT_BY_A_GAP:
                doubt = f"The text {label!r} is read as a class"
            else:
                continue
            remedy = f"If it means no label, pass unlabeled={label!r}; if not, list it in classes=."
            warnings.warn(f"{doubt}. {remedy}", CvxsslWarning, stacklevel=5)


def _column(y: Any) -> Any:
    """y as a one-dimensional array in which each label keeps its type."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    source = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y
    if isinstance(getattr(source, "dtype", None), pd.api.extensions.ExtensionDtype):
        column = pd.array(source)
    else:
        column = np.asarray(source) if hasattr(source, "__array__") else np.array(source, dtype=object)
    if source is not y or column.shape[1:] == (1,):
        message = (
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel() or one column of the frame."
        )
        warnings.warn(message, DataConversionWarning, stacklevel=6)
        return column.ravel()
    if column.ndim != 1:
        raise InputError(f"y should be a 1d array with one label for each row, not of the shape {column.shape}.")
    return column


def _stated_classes(classes: Any, levels_from: Any, unlabeled: Any) -> list[Any] | None:
    marker = None if _is_auto(unlabeled) or not pd.api.types.is_scalar(unlabeled) or pd.isna(unlabeled) else unlabeled
    if classes is None:
        dtype = (
            levels_from.dtypes.iloc[0] if isinstance(levels_from, pd.DataFrame) else getattr(levels_from, "dtype", 0)
        )
        if not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
            return None
        classes = [level for level in dtype.categories if not _is_marker(level, marker)]
    if isinstance(classes, str | set | frozenset) or not np.iterable(classes):
        raise InputError(f"classes must be a list of labels, in order, not {classes!r}.")
    stated = [plain(label) for label in classes]
    if len(_Entries.of(label_array(stated)).values) < max(len(stated), 2):
        raise InputError(f"classes must be two or more labels, all different and none missing, but are {stated}.")
    if any(_is_marker(label, marker) for label in stated):
        raise InputError(f"classes names {marker!r}, which marks an unlabeled row.")
    return stated


def _as_array(classes: list[Any]) -> np.ndarray:
    """[0.5, 1] becomes floats, since scikit-learn's metrics refuse numbers in an array of objects."""
    if {type(label) for label in classes} == {int, float} and np.array(classes).tolist() == classes:
        return np.array(classes)
    return label_array(classes)


def _is_auto(unlabeled: Any) -> bool:
    return isinstance(unlabeled, str) and unlabeled == "auto"


def _is_marker(label: Any, marker: Any) -> bool:
    """A number also matches its text, since NumPy and pandas turn ["a", −1] into strings."""
    if isinstance(label, str) and isinstance(marker, Real):
        return label in (str(marker), str(float(marker)))
    return marker is not None and bool(label == marker)
