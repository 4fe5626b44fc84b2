"""Reading somebody's weights: our model files, JSON, a NumPy array, or a table of numbers."""

import json

import numpy as np

from cvxssl.api.linear_model import details_of, load_model, named_classes
from cvxssl.errors import InputError
from cvxssl.referee.audit.json_weights import as_table, weights_from_object
from cvxssl.referee.audit.weights import INTERCEPTS, StatedFit, WeightsFile
from cvxssl.tables.files.arrays import read_array
from cvxssl.tables.files.formats import File, read_file
from cvxssl.tables.files.table import FileOptions


def read_weights(path: str) -> WeightsFile:
    if path.lower().endswith(".npy"):
        return WeightsFile(path, as_table(_read_npy(path), path))
    file = read_file(path, FileOptions())
    if not file.data.lstrip().startswith((b"{", b"[")):
        return weights_from_table(file)
    try:
        document = json.loads(file.data, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise file.origin.error(f"this is not valid JSON ({error}).") from error
    name = file.origin.name
    if isinstance(document, list):
        return WeightsFile(name, as_table(document, name))
    if "format" in document:
        return _from_model_file(path)
    return weights_from_object(name, document)


def weights_from_table(file: File) -> WeightsFile:
    """Numbers in a row, a column or a table, with the features' names beside them, above them, or nowhere."""
    array = read_array(file, is_weights=True)
    beside = array.row_names
    above = array.column_names
    if len(above) == 1:  # the heading of a single column, such as R's "x"
        above = []
    is_intercept_above = any(name.casefold() in INTERCEPTS for name in above)
    if beside and not is_intercept_above:
        return WeightsFile(file.origin.name, array.values.T, names=tuple(beside), stated={"scores": above})
    scores = beside if len(array.values) > 1 else []
    return WeightsFile(file.origin.name, array.values, names=tuple(above) or None, stated={"scores": scores})


def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """An ``object_pairs_hook`` for ``json.loads``, which would else keep the last value of a repeated key."""
    document = dict(pairs)
    if len(document) < len(pairs):
        raise ValueError("a key occurs twice")
    return document


def _read_npy(path: str) -> np.ndarray:
    try:
        return np.array(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is not an array of numbers from numpy.save"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _from_model_file(path: str) -> WeightsFile:
    model = load_model(path)
    columns = details_of(model).columns
    objective = details_of(model).objective
    stated = StatedFit(
        classes=named_classes(model),
        surrogate=model.surrogate,
        label_column=columns.source.get("label"),
        loss=objective.loss,
        unstated=objective.unstated,
        model=model,
    )
    if objective.penalty is not None:
        stated["penalty"] = objective.penalty
    return WeightsFile(
        path,
        table=np.atleast_2d(model.coef),
        intercept=np.atleast_1d(model.intercept),
        thresholds=model.thresholds,
        names=columns.names,
        scaling=columns,
        stated=stated,
    )
