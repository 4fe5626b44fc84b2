"""Checks that turn the numbers and flags that users pass into plain values, or into an error that names the cause."""

from numbers import Real
from typing import Any

import numpy as np

from cvxssl.errors import InputError

#: A user's q may miss the simplex by this much.
_SIMPLEX_TOLERANCE = 1e-6


def as_floats(values: Any, name: str, *, copy: bool = True) -> np.ndarray:
    """An array of finite floats. Without ``copy``, it may share its memory with ``values``."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=float, order="C", copy=copy or None)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers in a regular shape: {error}") from error
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        place = f"position {first[0]}"
        if array.ndim == 2:
            place = f"row {first[0]}, column {first[1]}"
        raise not_finite(name, place)
    return array


def not_finite(name: str, place: str) -> InputError:
    return InputError(f"{name} has a NaN or infinite value at {place} (counting from 0).")


def as_number(value: object, name: str) -> float:
    """A finite float."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    # math.isfinite would overflow on a huge integer, for which as_floats has the message.
    if not is_number or value != value or value in (np.inf, -np.inf):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(as_floats(value, name))


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_weights(weights: object, n_rows: int, name: str) -> np.ndarray:
    """One weight, zero or more, for each row. A single number serves all rows, and None is 1."""
    if weights is None:
        return np.ones(n_rows)
    array = as_floats(weights, name)
    if array.shape not in ((), (n_rows,)):
        raise InputError(f"{name} has the shape {array.shape}, but there are {n_rows} rows.")
    if (array < 0).any():
        raise InputError(f"{name} has a negative value; weights must be zero or more.")
    return np.broadcast_to(array, (n_rows,)).copy()


def as_responsibilities(given: object, shape: tuple[int, int]) -> np.ndarray:
    """q as a (U, K) array. For two classes, an array of the shape (U,) is its second column."""
    n_rows, n_classes = shape
    q = as_floats(given, "q")
    if n_classes == 2 and q.shape == (n_rows,):
        q = np.column_stack([1 - q, q])
    if q.shape != shape:
        shapes = str(shape)
        if n_classes == 2:
            shapes += f" or {(n_rows,)}"
        raise InputError(f"q must have the shape {shapes}, not {q.shape}.")
    is_negative = (q < -_SIMPLEX_TOLERANCE).any(1)
    misses_one = np.abs(q.sum(1) - 1) > _SIMPLEX_TOLERANCE
    wrong_rows = np.flatnonzero(is_negative | misses_one)
    if len(wrong_rows):
        row = wrong_rows[0]
        raise InputError(f"Each row of q must lie in [0, 1] and sum to 1, but row {row} is {q[row]}.")
    return q.clip(0, 1)
