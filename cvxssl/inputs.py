"""Checks that turn what users pass into arrays, or into an error that names the cause."""

from numbers import Real
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes, as_pandas
from cvxssl.tables.codes import label_array as label_array
from cvxssl.tables.codes import plain as plain
from cvxssl.tables.labels import LabelRule, without_markers
from cvxssl.tables.messages import MessageStyle
from cvxssl.utils.matrices import is_sparse


def as_floats(values: Any, name: str, *, copy: bool = True) -> np.ndarray:
    """An array of finite floats."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=float, order="C", copy=copy or None)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers in a regular shape: {error}") from error
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        place = f"row {where[0]}, column {where[1]}" if array.ndim == 2 else f"position {where[0]}"
        raise InputError(f"{name} has a NaN or infinite value at {place} (counting from 0).")
    return array


def as_matrix(X: Any, name: str, *, copy: bool = True) -> Any:
    """A two-dimensional float array or, for sparse input, a canonical CSR array."""
    if is_sparse(X) and X.ndim == 2:
        matrix = scipy.sparse.csr_array(X, copy=True)
        if np.iscomplexobj(matrix.data):
            raise InputError(f"{name} must hold real numbers, not complex ones.")
        matrix.sum_duplicates()  # in the matrix's own type, as toarray does
        matrix = matrix.astype(float, copy=False)
        matrix.eliminate_zeros()
        for entry in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
            place = f"row {np.searchsorted(matrix.indptr, entry, side='right') - 1}, column {matrix.indices[entry]}"
            raise InputError(f"{name} has a NaN or infinite value at {place} (counting from 0).")
        return matrix
    X = as_pandas(X)
    require_numeric_columns(X, name)
    matrix = as_floats(X, name, copy=copy)
    if matrix.ndim != 2:
        raise InputError(
            f"{name} must have the shape (rows, features), not {matrix.shape}. For one feature, use .reshape(-1, 1)."
        )
    return matrix


def require_numeric_columns(X: Any, name: str) -> None:
    """Name the column of a pandas frame that holds dates or text."""
    if not (hasattr(X, "iloc") and X.ndim == 2):
        return
    for column, dtype in X.dtypes.items():
        subject = f"Column {column!r} of {name} (leave it out, in pandas with .drop(columns={column!r}))"
        if dtype.kind in "mM":
            raise InputError(f"{subject} holds dates or durations, not numbers.")
        if dtype.kind not in "biuf":
            as_floats(X[column], subject)


def as_weights(weights: Any, n_rows: int, name: str) -> np.ndarray:
    """One weight, zero or more, for each row; a single number serves all rows."""
    array = as_floats(1.0 if weights is None else weights, name)
    if array.shape not in ((), (n_rows,)):
        raise InputError(f"{name} has the shape {array.shape}, but there are {n_rows} rows.")
    if (array < 0).any():
        raise InputError(f"{name} has a negative value; weights must be zero or more.")
    return np.broadcast_to(array, (n_rows,)).copy()


def as_number(value: Any, name: str) -> float:
    """A finite float."""
    if not isinstance(value, Real) or isinstance(value, bool) or value != value or abs(value) == np.inf:
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(as_floats(value, name))


def column_names(X: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are text."""
    names = tuple(getattr(as_pandas(X), "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def encode_labels(y: Any, classes: Any, has_unlabeled_rows: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the position of each label among them. Every row must have a label."""
    column = LabelCodes.of(y)
    if not len(column.codes):
        raise InputError("There is no labeled row. The supervised fit needs at least one.")
    if classes is not None and not np.iterable(classes):
        raise InputError(f"classes must be a list of labels, in order, not {classes!r}.")
    if (column.codes < 0).any():
        row = np.argmax(column.codes < 0)
        raise InputError(f"y has a missing label at row {row}. Pass rows without a label as X_unlabeled.")
    style = MessageStyle(mark="pass its rows as X_unlabeled")
    stated = None if classes is None else [plain(label) for label in classes]
    rule = LabelRule(style, classes=stated, may_guess=False, has_unlabeled_rows=has_unlabeled_rows)
    labeled = without_markers(column, None, stated or ())
    if (labeled.codes < 0).any():
        raise rule.doubt(column.values[column.codes[np.argmax(labeled.codes < 0)]])
    labels = rule.read(column)
    return labels.classes, labels.codes


def as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_responsibilities(q: Any, shape: tuple[int, int], tolerance: float = 1e-6) -> np.ndarray:
    """q as a (U, K) array."""
    q = as_floats(q, "q")
    if q.shape == shape[:1] and shape[1] == 2:
        q = np.column_stack([1 - q, q])
    if q.shape != shape:
        raise InputError(f"q must have the shape {shape}{f' or {shape[:1]}' * (shape[1] == 2)}, not {q.shape}.")
    for row in np.flatnonzero((q < -tolerance).any(1) | (np.abs(q.sum(1) - 1) > tolerance))[:1]:
        raise InputError(f"Each row of q must lie in [0, 1] and sum to 1, but row {row} is {q[row]}.")
    return q.clip(0, 1)
