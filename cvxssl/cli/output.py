"""Results as JSON and as CSV."""

import ctypes
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from fractions import Fraction
from typing import Any, TextIO

import numpy as np

from cvxssl.api.linear_model import LinearModel, positions_of, scores_of
from cvxssl.errors import InputError
from cvxssl.learn.task import Task
from cvxssl.solving.results import Solution
from cvxssl.tables.files.labels import as_cell
from cvxssl.tables.writing import as_text, write_csv


@contextmanager
def solvers_to_stderr() -> Iterator[None]:
    """Send all that is printed within to standard error, from C libraries and child processes too."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)  # C keeps its own buffer
        os.dup2(stdout, 1)
        os.close(stdout)


def print_answer(task: Task, fields: Mapping[str, Any], as_object: bool) -> None:
    """The report among the fields, or all of them as JSON; and the fingerprint that ties a certificate to them."""
    fingerprint, labels, columns = task.problem.fingerprint, task.data.labels, task.data.columns
    everything = {
        "n_labeled": (~labels.unlabeled).sum(),
        "n_unlabeled": labels.unlabeled.sum(),
        "classes": labels.classes,
        **task.objective,
        "label_column": columns.source.get("label"),
        "columns": columns.names,
        "encoding": columns.encoding_as_json(),
        "center": columns.center,
        "scale": columns.scale,
        **fields,
        "fingerprint": fingerprint,
    }
    print(as_json(everything) if as_object else f"{fields['report']}\nFingerprint: {fingerprint}")


def as_json(fields: Mapping[str, Any]) -> str:
    """Strict JSON on one line: null stands for an infinite bound, and a fraction is the text "n/d"."""
    return json.dumps(_plain(fields), allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, Fraction):  # Unlike int, Decimal prints any number of digits.
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    return None if isinstance(value, float) and not math.isfinite(value) else value


def weights(model: Any) -> dict[str, Any]:
    return {"coef": model.coef, "intercept": model.intercept, "thresholds": model.thresholds}


def _predicted_cells(model: LinearModel, scores: np.ndarray) -> np.ndarray:
    for place in np.argwhere(~np.isfinite(scores))[:1]:
        raise InputError(f"The values of data row {place[0] + 1} are too large: its score overflows.")
    return np.array([as_cell(label) for label in model.classes.tolist()], dtype=object)[positions_of(model, scores)]


def changes(task: Task, solution: Solution) -> dict[str, np.ndarray]:
    """For each row of the data: the baseline's prediction, and 1 if it is unlabeled and the model's is another."""
    new, old = (_predicted_cells(model, scores_of(model, task.data.X)) for model in (solution.model, solution.baseline))
    return {"baseline": old, "changed": ((new != old) & task.data.labels.unlabeled).astype(int)}


def write_predictions(
    model: LinearModel,
    scores: np.ndarray,
    stream: TextIO,
    extra: Mapping[str, Any] | None = None,
    kept: Mapping[str, Any] | None = None,
) -> None:
    """A CSV column with the label that the model gives to each row of scores.

    The ``extra`` columns follow it, with their values as they are. The ``kept`` ones, of the user's text, precede it.
    """
    columns: dict[str, Any] = {as_text(name): list(map(as_text, cells)) for name, cells in (kept or {}).items()}
    columns |= {"prediction": _predicted_cells(model, scores), **(extra or {})}
    write_csv(stream, [columns])
    write_csv(stream, zip(*(np.asarray(values, dtype=object) for values in columns.values()), strict=True))
