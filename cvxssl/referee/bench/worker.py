"""The process in which a Python solver runs, so that it can be ended and cannot harm the run.

It reads pickles from standard input: first the solver, then one instance after another. It answers each with a line
of JSON on standard output. What the solver itself prints goes to standard error.
"""

import importlib
import importlib.util
import json
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cvxssl.matrices import dense
from cvxssl.model_reading import read_model
from cvxssl.referee.bench.instance import Instance


def _from_file(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.path.append(str(Path(path).resolve().parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load(solver: str | bytes, home: tuple[str, str] | None) -> Callable[[Instance], object]:
    """The function that "file.py:name" or "module:name" names, or a pickled one and where its module lies."""
    if isinstance(solver, bytes):
        try:
            return pickle.loads(solver)
        except ImportError:  # its module was loaded from a path, as plugins and tests are
            if home is None:
                raise
            _from_file(*home)
            return pickle.loads(solver)
    place, _, name = solver.rpartition(":")
    sys.path.append(os.getcwd())
    module = _from_file("outside_solver", place) if place.endswith(".py") else importlib.import_module(place)
    if not callable(function := getattr(module, name)):
        raise TypeError(f"{name} is not a function")
    return function


def _vector(answer: Any, instance: Instance) -> list[float]:
    """The coefficients and then the intercept, from any of the forms that an answer may take."""
    size = len(instance.baseline)
    if hasattr(answer, "coef_") and not np.isfinite(dense(answer.coef_)).all():
        return [np.nan] * size
    if any(hasattr(answer, name) for name in ("coef_", "predict")):
        return read_model(answer, instance.problem()._setup, "The answer", any_class_names=True).w.tolist()
    if hasattr(answer, "coef") and hasattr(answer, "intercept"):
        answer = answer.coef, answer.intercept
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2 and np.ndim(answer[0]) > 0
    parts, sizes = (answer, (size - 1, 1)) if is_pair else ([answer], (size,))
    arrays = [np.asarray(part) for part in parts]
    for array, wanted in zip(arrays, sizes, strict=True):
        if array.dtype.kind not in "iufO":
            raise TypeError(f"the answer holds {array.dtype.name}, not real numbers")
        if array.size != wanted or array.squeeze().ndim > 1:
            shapes = " and ".join(str(array.shape) for array in arrays)
            raise ValueError(f"the answer has the shape {shapes}; wanted are {size - 1} coefficients and an intercept")
    return [float(value) for array in arrays for value in array.ravel()]


def _attempt(function: Callable[[Instance], object], instance: Instance) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        answer = function(instance)
    except NotImplementedError as error:
        return {"failure": "declined", "message": str(error)}
    except Exception as error:
        return {"failure": "crashed", "message": f"{type(error).__name__}: {error}"}
    seconds = time.perf_counter() - start
    if answer is None:
        return {"failure": "no answer", "message": "the function returned None", "seconds": seconds}
    try:
        return {"weights": _vector(answer, instance), "seconds": seconds}
    except (TypeError, ValueError, OverflowError) as error:
        return {"failure": "wrong shape", "message": str(error), "seconds": seconds}


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        function = _load(*pickle.load(requests))
    except Exception as error:
        print(json.dumps({"failure": "cannot load", "message": f"{type(error).__name__}: {error}"}), file=replies)
        return
    print("{}", file=replies)
    while requests.peek(1):
        print(json.dumps(_attempt(function, pickle.load(requests))), file=replies)


if __name__ == "__main__":
    serve()
