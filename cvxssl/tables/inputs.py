"""The X and y that users pass in Python as a matrix and as classes, or an error that names the cause."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes, as_pandas, plain
from cvxssl.tables.labels import LabelRule, without_markers
from cvxssl.tables.messages import MessageStyle
from cvxssl.utils.arguments import as_floats, not_finite
from cvxssl.utils.matrices import Matrix, is_sparse

#: A user's table: nested lists, an array, a sparse matrix, or a data frame of pandas, polars or Arrow.
TableLike = Any


def as_matrix(X: TableLike, name: str, *, copy: bool = True) -> Matrix:
    """A two-dimensional float array or, for sparse input, a canonical CSR array."""
    if is_sparse(X) and X.ndim == 2:
        return _as_sparse(X, name)
    X = as_pandas(X)
    require_numeric_columns(X, name)
    matrix = as_floats(X, name, copy=copy)
    if matrix.ndim != 2:
        raise InputError(
            f"{name} must have the shape (rows, features), not {matrix.shape}. For one feature, use .reshape(-1, 1)."
        )
    return matrix


def _as_sparse(X: Matrix, name: str) -> Matrix:
    matrix = scipy.sparse.csr_array(X, copy=True)
    if np.iscomplexobj(matrix.data):
        raise InputError(f"{name} must hold real numbers, not complex ones.")
    matrix.sum_duplicates()  # in the matrix's own type, as toarray does
    matrix = matrix.astype(float, copy=False)
    matrix.eliminate_zeros()
    wrong_entries = np.flatnonzero(~np.isfinite(matrix.data))
    if len(wrong_entries):
        entry = wrong_entries[0]
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        raise not_finite(name, f"row {row}, column {matrix.indices[entry]}")
    return matrix


def require_numeric_columns(X: TableLike, name: str) -> None:
    """Name the column of a pandas frame that holds dates or text."""
    is_frame = hasattr(X, "iloc") and X.ndim == 2
    if not is_frame:
        return
    for column, dtype in X.dtypes.items():
        subject = f"Column {column!r} of {name} (leave it out, in pandas with .drop(columns={column!r}))"
        if dtype.kind in "mM":
            raise InputError(f"{subject} holds dates or durations, not numbers.")
        if dtype.kind not in "biuf":
            as_floats(X[column], subject)


def column_names(X: TableLike) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are text."""
    names = tuple(getattr(as_pandas(X), "columns", ()))
    if names and all(isinstance(name, str) for name in names):
        return names
    return None


def encode_labels(
    y: object, classes: Iterable[object] | None, has_unlabeled_rows: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the position of each label among them. Every row must have a label."""
    column = LabelCodes.of(y)
    if not len(column.codes):
        raise InputError("There is no labeled row. The supervised fit needs at least one.")
    stated = None
    if classes is not None:
        if not np.iterable(classes):
            raise InputError(f"classes must be a list of labels, in order, not {classes!r}.")
        stated = [plain(label) for label in classes]
    is_missing = column.codes < 0
    if is_missing.any():
        row = np.argmax(is_missing)
        raise InputError(f"y has a missing label at row {row}. Pass rows without a label as X_unlabeled.")

    style = MessageStyle(mark="pass its rows as X_unlabeled")
    rule = LabelRule(style, classes=stated, may_guess=False, has_unlabeled_rows=has_unlabeled_rows)
    is_marker = without_markers(column, None, stated or ()).codes < 0
    if is_marker.any():
        code = column.codes[np.argmax(is_marker)]
        raise rule.doubt(column.values[code])
    labels = rule.read(column)
    return labels.classes, labels.codes
