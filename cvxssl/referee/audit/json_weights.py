"""Weights in a JSON object: {"coef": ..., "intercept": ...}, as ``cvxssl fit --json`` prints it, or {name: weight}."""

from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.referee.audit.weights import INTERCEPTS, StatedFit, WeightsFile
from cvxssl.tables.columns import Columns
from cvxssl.utils.arguments import as_floats, as_number

#: The keys under which other programs write each part, in lower case and without a last underscore.
_COEF_KEYS = ("coef", "coefficients", "weights")
_NAME_KEYS = ("columns", "feature_names_in", "feature_names", "features", "names")
_CENTER_KEYS = ("center", "mean")
_SCALE_KEYS = ("scale", "std")

JsonObject = dict[str, Any]


def as_table(values: object, file: str) -> np.ndarray:
    table = np.atleast_2d(as_floats(values, file))
    if table.ndim > 2 or not table.size:
        raise InputError(f"{file}: the weights must be a list or a table of numbers, not of the shape {table.shape}.")
    return table


def weights_from_object(file: str, document: JsonObject) -> WeightsFile:
    parts = {key.casefold().removesuffix("_"): value for key, value in document.items()}
    coef = next((parts[key] for key in _COEF_KEYS if key in parts), None)
    if coef is None:
        if not document or any(isinstance(value, list | dict | str | None) for value in document.values()):
            raise InputError(f'{file}: JSON weights need the key "coef", or one number under each column\'s name.')
        coef = document
        parts = {}

    names = _listed_names(file, parts)
    if isinstance(coef, dict):
        names = tuple(coef)
        table = _table_by_name(file, coef)
    else:
        table = as_table(coef, file)
    return WeightsFile(
        file,
        table,
        scaling=_scaling(file, parts, names, width=table.shape[1]),
        intercept=_numbers(file, parts, INTERCEPTS),
        thresholds=_numbers(file, parts, ("thresholds",)),
        names=names,
        stated=_stated_fit(file, parts),
    )


def _listed_names(file: str, parts: JsonObject) -> tuple[str, ...] | None:
    for key in _NAME_KEYS:
        if isinstance(parts.get(key), list):
            return tuple(map(str, parts[key]))
    if parts.get("columns") is not None:
        raise InputError(f"{file}: columns must be a list.")
    return None


def _table_by_name(file: str, coef: JsonObject) -> np.ndarray:
    """Each name has a number, or a list with one for each score."""
    values = list(coef.values())
    table = as_table(values, file)
    if np.ndim(values[0]) == 0:
        return table
    return table.T


def _numbers(file: str, parts: JsonObject, keys: tuple[str, ...]) -> np.ndarray | None:
    """Those under the first of these keys that has any."""
    for key in keys:
        if parts.get(key) is not None:
            return np.ravel(as_floats(parts[key], f"{key} in {file}"))
    return None


def _scaling(file: str, parts: JsonObject, names: tuple[str, ...] | None, width: int) -> Columns | None:
    center = _numbers(file, parts, _CENTER_KEYS)
    scale = _numbers(file, parts, _SCALE_KEYS)
    if any(part is not None and len(part) != width for part in (names, center, scale)):
        raise InputError(f"{file}: columns, center and scale must have one entry for each coefficient.")
    if scale is not None and (scale <= 0).any():
        raise InputError(f"{file}: every scale must be positive.")
    states_both = parts.keys() & _CENTER_KEYS and parts.keys() & _SCALE_KEYS
    if not states_both:
        if center is not None or scale is not None:  # One alone would leave us to guess the other.
            raise InputError(f"{file}: state both center and scale, with null for a step that was not taken.")
        return None
    try:
        return Columns(names, center, scale).with_encoding(parts.get("encoding"), None)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file}: its encoding is not one that cvxssl wrote ({str(error).rstrip('.')}).") from error


def _stated_fit(file: str, parts: JsonObject) -> StatedFit:
    def text(key: str) -> str | None:
        value = parts.get(key)
        return value if isinstance(value, str) else None

    def number(key: str) -> float | None:
        if parts.get(key) is None:
            return None
        return as_number(parts[key], f"{key} in {file}")

    if not isinstance(parts.get("classes"), list | None):
        raise InputError(f"{file}: classes must be a list.")
    return StatedFit(
        classes=parts.get("classes"),
        surrogate=text("surrogate"),
        label_column=text("label_column"),
        loss=text("loss"),
        alpha=number("alpha"),
        l1_ratio=number("l1_ratio"),
    )
