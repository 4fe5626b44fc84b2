"""What the referee asks of the process of a Python solver, and how a user's functions get there."""

import importlib
import importlib.util
import os
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from joblib import wrap_non_picklable_objects

from cvxssl.referee.bench.replies import SolverFunction


@dataclass(frozen=True)
class LoadSolver:
    """``solver`` is a pickle, or a place such as "file.py:name". ``module_files`` has the referee's modules."""

    solver: bytes | str
    module_files: dict[str, str]


@dataclass(frozen=True)
class LoadProblem:
    """A pickled instance. The rest is given only where it holds a user's functions.

    Attributes
    ----------
    fingerprint : that of the problem that the referee judges by
    last_id : CVXPY tells its objects apart by their ids, so new ones must lie above those that the functions hold
    """

    instance: bytes
    fingerprint: str | None = None
    last_id: int = 0


@dataclass(frozen=True)
class CallSolver:
    """Call the solver on a new copy of the instance, for at most ``limit`` seconds."""

    limit: float


Request = LoadSolver | LoadProblem | CallSolver


def pickled(thing: object) -> bytes:
    """Lambdas, and the functions of a script or a notebook, are pickled whole."""
    return pickle.dumps(wrap_non_picklable_objects(thing, keep_wrapper=False))


def module_files() -> dict[str, str]:
    """The source of each loaded module. A script's is left out, since loading it would run it again."""
    files = {}
    for name, module in sys.modules.copy().items():
        if isinstance(module, ModuleType) and name != "__main__":
            file = vars(module).get("__file__")
            if isinstance(file, str):
                files[name] = file
    return files


class KnownFiles:
    """For ``sys.meta_path``: finds the modules that the referee loaded from a path, as plugins and tests are."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in self._files:
            return _spec_of(name, self._files[name])
        if any(known.startswith(f"{name}.") for known in self._files):
            return ModuleSpec(name, loader=None, is_package=True)
        return None


def load_solver(solver: bytes | str) -> SolverFunction:
    """From a pickle, or from its place as "file.py:name" or "module:name"."""
    if isinstance(solver, bytes):
        return pickle.loads(solver)
    place, _, name = solver.rpartition(":")
    sys.path.append(os.getcwd())
    module = _module_in(place) if place.endswith(".py") else importlib.import_module(place)
    function = getattr(module, name)
    if not callable(function):
        raise TypeError(f"{name} is not a function")
    return function


def _spec_of(name: str, file: str) -> ModuleSpec | None:
    """Its folder goes on the path, for the modules beside it that it imports."""
    sys.path.append(str(Path(file).resolve().parent))
    return importlib.util.spec_from_file_location(name, file)


def _module_in(file: str) -> ModuleType:
    spec = _spec_of("outside_solver", file)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module
