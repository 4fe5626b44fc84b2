"""Predictions as CSV. ``cvxssl predict`` needs no more, so this imports nothing that fits a model."""

from collections.abc import Mapping
from typing import TextIO

import numpy as np

from cvxssl.api.linear_model import LinearModel, positions_of
from cvxssl.errors import InputError
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import as_text, write_csv


def predicted_cells(model: LinearModel, scores: np.ndarray) -> np.ndarray:
    """The label that the model gives to each row of scores, as the text of a cell."""
    overflows = np.argwhere(~np.isfinite(scores))
    if len(overflows):
        row = overflows[0][0] + 1
        raise InputError(f"The values of data row {row} are too large: its score overflows.")
    cells = np.array([as_cell(label) for label in model.classes.tolist()], dtype=object)
    return cells[positions_of(model, scores)]


def write_predictions(
    stream: TextIO, predictions: np.ndarray, extra: Mapping[str, np.ndarray], kept: Mapping[str, np.ndarray]
) -> None:
    """The ``kept`` columns, of the user's text, precede the predictions. The ``extra`` ones follow, as they are."""
    columns = {}
    for name, cells in kept.items():
        columns[as_text(name)] = [as_text(cell) for cell in cells]
    columns["prediction"] = predictions.tolist()
    for name, values in extra.items():
        columns[name] = values.tolist()
    write_csv(stream, [list(columns)])
    write_csv(stream, zip(*columns.values(), strict=True))
