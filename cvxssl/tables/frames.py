"""Raw rows from Python, such as a data frame with text and NaN, as the cells that an encoding takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes, as_column
from cvxssl.tables.encoding import Cells, Column, as_categories, without_missing
from cvxssl.tables.messages import listed, shown
from cvxssl.tables.spelling import as_number
from cvxssl.utils.matrices import dense


def cells_of(X: Any, encoding: Sequence[Column]) -> list[Cells]:
    """X is a pandas frame or any array with the encoding's columns, in its order."""
    if not hasattr(X, "iloc"):
        X = as_column(dense(X))
    if X.ndim != 2 or X.shape[1] != len(encoding):
        names = listed([column.name for column in encoding])
        raise InputError(f"X has the shape {X.shape}, but the model takes {len(encoding)} raw column(s): {names}.")
    by_position = getattr(X, "iloc", X)
    return [_cells(as_column(by_position[:, k]), column) for k, column in enumerate(encoding)]


def _cells(values: np.ndarray, column: Column) -> Cells:
    subject = f"Column {shown(column.name)} of X"
    if values.dtype.kind in "mMc":
        raise InputError(f"{subject} holds {values.dtype} values, which are neither real numbers nor categories.")
    if column.categories is not None:
        return as_categories(LabelCodes.of(values, subject))
    if values.dtype.kind in "biuf":
        numbers = values.astype(float)
    else:
        cells = without_missing(as_categories(LabelCodes.of(values, subject)))
        parsed = [np.inf if number is None else number for number in map(as_number, cells.values)]
        numbers = np.array([*parsed, np.nan])[cells.codes]
    if np.isinf(numbers).any():
        row = np.argmax(np.isinf(numbers))
        raise InputError(f"{subject} has {shown(str(values[row]))} in row {row} (from 0), not a finite number.")
    return numbers
