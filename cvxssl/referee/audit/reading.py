"""Reading somebody's weights: our model files, JSON, a NumPy array, or a table of numbers."""

import json
from typing import Any

import numpy as np

from cvxssl.api.linear_model import details_of, load_model, named_classes
from cvxssl.errors import InputError
from cvxssl.referee.audit.weights import INTERCEPTS, Weights
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.arrays import read_array
from cvxssl.tables.files.formats import File, read_file
from cvxssl.tables.files.table import FileOptions
from cvxssl.utils.arguments import as_floats, as_number

_NAMES = ("columns", "feature_names_in", "feature_names", "features", "names")
_PENALTY = ("alpha", "l1_ratio")


def read_weights(path: str) -> Weights:
    if path.lower().endswith(".npy"):
        return Weights(path, _table(_read_array(path), path))
    file = read_file(path, FileOptions())
    source = file.origin
    if not file.data.lstrip().startswith((b"{", b"[")):
        return weights_from_table(file)
    try:
        document = json.loads(file.data, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise source.error(f"this is not valid JSON ({error}).") from error
    if isinstance(document, list):
        return Weights(source.name, _table(document, source.name))
    if "format" not in document:
        return _from_object(source.name, document)
    model = load_model(path)
    columns = details_of(model).columns
    stated = {
        "classes": named_classes(model),
        "surrogate": model.surrogate,
        "label_column": columns.source.get("label"),
        "loss": details_of(model).objective.loss,
        "unstated": details_of(model).objective.unstated,
        "model": model,
    }
    if details_of(model).objective.penalty is not None:
        stated["penalty"] = details_of(model).objective.penalty
    parts = np.atleast_2d(model.coef), np.atleast_1d(model.intercept), model.thresholds
    return Weights(path, *parts, columns.names, columns, stated)


def weights_from_table(file: File) -> Weights:
    """Numbers in a row, a column or a table, with the features' names beside them, above them, or nowhere."""
    array = read_array(file, is_weights=True)
    above = array.column_names if len(array.column_names) > 1 else []
    if array.row_names and not any(name.casefold() in INTERCEPTS for name in above):
        return Weights(file.origin.name, array.values.T, names=tuple(array.row_names), stated={"scores": above})
    scores = array.row_names if len(array.values) > 1 else []
    return Weights(file.origin.name, array.values, names=tuple(above) or None, stated={"scores": scores})


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice")
    return dict(pairs)


def _read_array(path: str) -> np.ndarray:
    try:
        return np.array(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is not an array of numbers from numpy.save"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _table(values: Any, file: str) -> np.ndarray:
    table = np.atleast_2d(as_floats(values, file))
    if table.ndim > 2 or not table.size:
        raise InputError(f"{file}: the weights must be a list or a table of numbers, not of the shape {table.shape}.")
    return table


def _from_object(file: str, document: dict[str, Any]) -> Weights:
    """{"coef": ..., "intercept": ...}, as ``cvxssl fit --json`` prints it too; or {name: weight, ...}."""
    keys = {key.casefold().removesuffix("_"): value for key, value in document.items()}
    coef = next((keys[key] for key in ("coef", "coefficients", "weights") if key in keys), None)
    if coef is None:
        if not document or any(isinstance(value, list | dict | str | None) for value in document.values()):
            raise InputError(f'{file}: JSON weights need the key "coef", or one number under each column\'s name.')
        coef, keys = document, {}

    def numbers(*names: str) -> np.ndarray | None:
        given = [name for name in names if keys.get(name) is not None]
        return np.ravel(as_floats(keys[given[0]], f"{given[0]} in {file}")) if given else None

    keys["columns"] = next((keys[key] for key in _NAMES if isinstance(keys.get(key), list)), keys.get("columns"))
    for key in ("columns", "classes"):
        if not isinstance(keys.get(key), list | None):
            raise InputError(f"{file}: {key} must be a list.")
    names = list(coef) if isinstance(coef, dict) else keys.get("columns")
    table = _table(list(coef.values()), file).T if isinstance(coef, dict) else _table(coef, file)
    table = table.T if isinstance(coef, dict) and np.ndim(next(iter(coef.values()))) == 0 else table
    center, scale = numbers("center", "mean"), numbers("scale", "std")
    if any(part is not None and len(part) != table.shape[1] for part in (names, center, scale)):
        raise InputError(f"{file}: columns, center and scale must have one entry for each coefficient.")
    if scale is not None and (scale <= 0).any():
        raise InputError(f"{file}: every scale must be positive.")
    # One of the two alone would leave us to guess the other.
    is_stated = bool({"center", "mean"} & set(keys) and {"scale", "std"} & set(keys))
    if not is_stated and (center is not None or scale is not None):
        raise InputError(f"{file}: state both center and scale, with null for a step that was not taken.")
    stated = {key: keys[key] for key in ("surrogate", "label_column", "loss") if isinstance(keys.get(key), str)}
    stated |= {key: as_number(keys[key], f"{key} in {file}") for key in _PENALTY if keys.get(key) is not None}
    stated["classes"] = keys.get("classes")
    named = None if names is None else tuple(map(str, names))
    try:
        scaling = Columns(named, center, scale).with_encoding(keys.get("encoding"), None) if is_stated else None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file}: its encoding is not one that cvxssl wrote ({str(error).rstrip('.')}).") from error
    return Weights(file, table, numbers(*INTERCEPTS), numbers("thresholds"), named, scaling, stated)
