"""The process in which a Python solver runs, so that it can be ended and cannot harm the run.

It reads pickles from standard input: first the solver, then one instance after another. It answers each with a line
of JSON on standard output, after a line for each iterate that is kept. What the solver itself prints goes to
standard error.
"""

import importlib
import importlib.util
import json
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cvxssl.api.model_weights import read_model
from cvxssl.api.problem import data_of
from cvxssl.api.problem_data import ProblemData
from cvxssl.referee.bench.instance import Instance
from cvxssl.utils.matrices import dense

#: So many iterates are all kept. After them, one is kept each time the steps have grown by this factor.
_KEPT_STEPS, _GROWTH = 100, 1.1
#: The clock may run this many times the time limit, as copying a solver's iterates is not counted in its time.
CLOCK_FACTOR = 2

Send = Callable[[dict[str, Any]], None]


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


@lru_cache(maxsize=1)
def _setup(instance: Instance) -> ProblemData:
    return data_of(instance.problem())


def _vector(answer: Any, instance: Instance) -> np.ndarray:
    """A copy of the coefficients and then the intercept, from any of the forms that an answer may take."""
    size = len(instance.baseline)
    if type(answer) is np.ndarray and answer.shape == (size,) and answer.dtype == float:  # quick, for long runs
        return answer.copy()
    if hasattr(answer, "coef_") and not np.isfinite(dense(answer.coef_)).all():
        return np.full(size, np.nan)
    if any(hasattr(answer, name) for name in ("coef_", "predict")):
        return read_model(answer, _setup(instance), "The answer", any_class_names=True).w.copy()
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
    return np.concatenate([array.astype(float).ravel() for array in arrays])


def _reply(answer: Any, seconds: float, instance: Instance) -> dict[str, Any]:
    if answer is None:
        return {"failure": "no answer", "message": "the function returned None", "seconds": seconds}
    try:
        return {"weights": _vector(answer, instance).tolist(), "seconds": seconds}
    except (TypeError, ValueError, OverflowError) as error:
        return {"failure": "wrong shape", "message": str(error), "seconds": seconds}


def _follow(iterates: Iterator[Any], seconds: float, instance: Instance, limit: float, send: Send) -> dict[str, Any]:
    """Send the first iterates, ever fewer of the later ones, and the last. Only the time inside the solver counts."""
    latest, step, sent, closing = None, 0, 0, time.perf_counter() + CLOCK_FACTOR * limit

    def keep() -> int:
        if latest is not None and step > sent:
            send({"step": step, "seconds": latest[0], "weights": latest[1].tolist()})
        return step

    try:
        while (start := time.perf_counter()) < closing:
            try:
                iterate = next(iterates)
            except StopIteration as end:
                if (seconds := seconds + time.perf_counter() - start) > limit:
                    break
                return _reply(latest[1] if end.value is None and latest else end.value, seconds, instance)
            if (seconds := seconds + time.perf_counter() - start) > limit:
                break
            try:
                latest, step = (seconds, _vector(iterate, instance)), step + 1
            except (TypeError, ValueError, OverflowError) as error:
                return {"failure": "wrong shape", "message": f"step {step + 1}: {error}", "seconds": seconds}
            if step <= _KEPT_STEPS or step >= _GROWTH * sent:
                sent = keep()
    finally:
        keep()
    return {"failure": "timed out", "message": f"stopped after {min(seconds, limit):.3g} s of its own time"}


def _attempt(function: Callable[[Instance], object], instance: Instance, limit: float, send: Send) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        answer = function(instance)
        seconds = time.perf_counter() - start
        if isinstance(answer, Iterator):
            return _follow(answer, seconds, instance, limit, send)
    except NotImplementedError as error:
        return {"failure": "declined", "message": str(error)}
    except Exception as error:
        return {"failure": "crashed", "message": f"{type(error).__name__}: {error}"}
    return _reply(answer, seconds, instance)


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(reply: dict[str, Any]) -> None:
        print(json.dumps(reply), file=replies)

    try:
        function = _load(*pickle.load(requests))
    except Exception as error:
        send({"failure": "cannot load", "message": f"{type(error).__name__}: {error}"})
        return
    send({})
    while requests.peek(1):
        instance, limit = pickle.load(requests)
        send(_attempt(function, instance, limit, send))


if __name__ == "__main__":
    serve()
