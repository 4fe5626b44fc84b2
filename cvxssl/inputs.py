"""Checks that turn what users pass into arrays, or into an error that names the cause."""

from numbers import Real
from typing import Any

import numpy as np
import scipy

from cvxssl.errors import InputError
from cvxssl.matrices import is_sparse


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
        matrix = matrix.astype(float, copy=False)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        for entry in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
            place = f"row {np.searchsorted(matrix.indptr, entry, side='right') - 1}, column {matrix.indices[entry]}"
            raise InputError(f"{name} has a NaN or infinite value at {place} (counting from 0).")
        return matrix
    for column, dtype in X.dtypes.items() if hasattr(X, "columns") and hasattr(X.dtypes, "items") else ():
        subject = f"Column {column!r} of {name} (leave it out with .drop(columns={column!r}))"
        if dtype.kind in "mM":
            raise InputError(f"{subject} holds dates or durations, not numbers.")
        if dtype.kind not in "biuf":
            as_floats(X[column], subject)
    matrix = as_floats(X, name, copy=copy)
    if matrix.ndim != 2:
        raise InputError(
            f"{name} must have the shape (rows, features), not {matrix.shape}. For one feature, use .reshape(-1, 1)."
        )
    return matrix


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
    names = tuple(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def plain(label: Any) -> Any:
    """A label as a built-in Python value."""
    return label.item() if isinstance(label, np.generic) else label


def label_array(labels: Any) -> np.ndarray:
    """Labels as an array that keeps each one's type: NumPy would turn ["a", 1] into two strings."""
    values = [plain(label) for label in labels]
    if len({type(value) for value in values}) == 1 and isinstance(values[0], str | int | float):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def _is_missing(label: Any) -> bool:
    """Whether it is None, or not surely equal to itself, like NaN and pandas' NA. Importing pandas to ask is slow."""
    return label is None or plain(label == label) is not True


def encode_labels(y: Any, classes: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the position of each label among them."""
    labels = np.asarray(y) if hasattr(y, "dtype") else np.array(y, dtype=object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y must hold one label for each row, not an array of the shape {labels.shape}.")
    if not len(labels):
        raise InputError("There is no labeled row. The supervised fit needs at least one.")
    try:
        distinct: dict[Any, int] = {}
        codes = np.array([distinct.setdefault(label, len(distinct)) for label in labels.tolist()])
        seen = [plain(label) for label in distinct]
        missing = [code for code, label in enumerate(seen) if _is_missing(label)]
        order = [] if missing else sorted(seen) if classes is None else [plain(label) for label in classes]
        position = {label: k for k, label in enumerate(order)}
    except TypeError as error:
        raise InputError(f"The labels cannot be put in order ({error}). State it with classes=[...].") from error
    if missing:
        row = np.argmax(codes == missing[0])
        raise InputError(f"y has a missing label at row {row}. Pass rows without a label as X_unlabeled.")
    if len(position) < len(order) or any(map(_is_missing, order)):
        raise InputError(f"classes must be distinct and not missing, but are {order}.")
    if len(order) < 2:
        raise InputError(f"There is only one class, {order}. Label a row of another, or name both with classes=[...].")
    for label in seen:
        if label not in position:
            raise InputError(f"y has the label {label!r}, which is not among the classes {order}.")
    return label_array(order), np.array([position[label] for label in seen])[codes]
