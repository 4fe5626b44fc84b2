"""Raw rows from Python, such as a data frame with text and NaN, as the cells that an encoding takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.encoding import Cells, Column, as_categories, as_number
from cvxssl.tables.entries import Entries, as_column
from cvxssl.tables.terms import listed, shown
from cvxssl.utils.matrices import dense


def cells_of(X: Any, encoding: Sequence[Column]) -> list[Cells]:
    """X has the encoding's columns, in its order."""
    is_frame = hasattr(X, "iloc")
    table = X if is_frame else as_column(dense(X))
    if table.ndim != 2 or table.shape[1] != len(encoding):
        raise InputError(
            f"X has the shape {table.shape}, but the model takes rows of {len(encoding)} raw column(s): "
            f"{listed([column.name for column in encoding])}."
        )
    return [_cells(as_column(X.iloc[:, k]) if is_frame else table[:, k], column) for k, column in enumerate(encoding)]


def _cells(values: np.ndarray, column: Column) -> Cells:
    subject = f"Column {shown(column.name)} of X"
    if values.dtype.kind in "mMc":
        raise InputError(f"{subject} holds {values.dtype} values, which are neither real numbers nor categories.")
    if column.categories is None and values.dtype.kind in "biuf":
        numbers = values.astype(float)
    else:
        entries = Entries.of(values, subject)
        entries = as_categories(entries.values, entries.codes)
        if column.categories is not None:
            return entries
        parsed = [np.inf if (number := as_number(text)) is None else number for text in entries.values]
        numbers = np.array([*parsed, np.nan])[entries.codes]
    for row in np.flatnonzero(np.isinf(numbers))[:1]:
        raise InputError(
            f"{subject} has {shown(str(values[row]))} in row {row} (counting from 0), not a finite number."
        )
    return numbers
