"""A command's answer on standard output, as a report or as JSON."""

import ctypes
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from fractions import Fraction

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.learn.task import Task
from cvxssl.solving.results import ExactModel

#: The entries of a JSON object. They may hold arrays and fractions.
Fields = dict[str, object]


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
        c_library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
        c_library.fflush(None)  # C keeps its own buffer.
        os.dup2(stdout, 1)
        os.close(stdout)


def print_answer(task: Task, fields: Fields, as_object: bool) -> None:
    """The report among the fields, or all of them as JSON; and the fingerprint that ties a certificate to them."""
    fingerprint = task.problem.fingerprint
    if not as_object:
        print(f"{fields['report']}\nFingerprint: {fingerprint}")
        return
    labels = task.data.labels
    columns = task.data.columns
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
    print(as_json(everything))


def as_json(fields: Mapping[str, object]) -> str:
    """Strict JSON on one line: null stands for an infinite bound, and a fraction is the text "n/d"."""
    return json.dumps(_plain(fields), allow_nan=False)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, Fraction):  # Unlike int, Decimal prints any number of digits.
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def weight_fields(model: LinearModel | ExactModel) -> Fields:
    return {"coef": model.coef, "intercept": model.intercept, "thresholds": model.thresholds}
