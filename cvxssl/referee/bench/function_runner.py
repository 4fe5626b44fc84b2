"""A solver that is a Python function. It runs in a worker, so that it can be ended and cannot harm the run."""

import json
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import replace

from cvxssl.errors import InputError
from cvxssl.referee.bench.calls import CLOCK_FACTOR
from cvxssl.referee.bench.instance import Instance, has_functions
from cvxssl.referee.bench.process import ProcessGroup
from cvxssl.referee.bench.replies import (
    CANNOT_LOAD,
    CRASHED,
    NOT_APPLICABLE,
    TIMED_OUT,
    KeptIterate,
    Reply,
    SolverFunction,
)
from cvxssl.referee.bench.transfer import CallSolver, LoadProblem, LoadSolver, Request, module_files, pickled

#: Loading a solver or a problem is not timed, and may take this long even under a shorter time limit.
_LOADING_SECONDS = 60.0


class FunctionRunner:
    """For a function, or its place as "file.py:name" or "module:name". One worker serves it until it fails."""

    def __init__(self, name: str, function: SolverFunction | str, description: str | None = None) -> None:
        self._name = name
        self._process: ProcessGroup | None = None
        self._is_warm = False
        self._load_failure: Reply | None = None
        self._solver: bytes | str
        if isinstance(function, str):
            self._solver = function
            self.description = f"function {function}"
        else:
            self._solver = _for_worker(function, f"The solver {name!r} runs in another process, but")
            self.description = description or f"function {getattr(function, '__qualname__', type(function).__name__)}"

    def require_loadable(self, limit: float) -> None:
        """Refuse a function that is not there, before any long work. The worker stays until ``close``."""
        reply = self._start(limit)
        if reply.failure == CANNOT_LOAD:
            raise InputError(f"The solver {self._name!r} cannot be loaded: {reply.message}")
        if reply.failure:
            self._load_failure = reply
            self.close()

    def require_usable(self, instance: Instance) -> None:
        if has_functions(instance):
            _for_worker(instance, f"Solvers run in another process, but the problem {instance.name!r}")

    def run(self, instance: Instance, limit: float) -> Reply:
        if self._process is None:
            started = self._load_failure or self._start(limit)
            if started.failure:
                self.close()
                return Reply(failure=CRASHED, message=f"while loading: {started.message}")
        loaded = self._ask(_load_request(instance), max(limit, _LOADING_SECONDS))
        if loaded.failure:  # That is no fault of the solver's.
            return Reply(failure=NOT_APPLICABLE, message=f"another process cannot load the problem: {loaded.message}")
        reply = self._ask(CallSolver(limit), limit)
        if reply.weights is None or self._is_warm or self._process is None:
            return reply
        # A process's first answer pays for imports and caches, so the call is made again.
        self._is_warm = True
        return self._ask(CallSolver(limit), limit)

    def close(self) -> None:
        if self._process is not None:
            self._process.close()
        self._process = None
        self._is_warm = False

    def _start(self, limit: float) -> Reply:
        path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
        self._process = ProcessGroup(
            [sys.executable, "-P", "-m", "cvxssl.referee.bench.worker"],
            environment=os.environ | {"PYTHONPATH": path},
            with_pipes=True,
        )
        return self._ask(LoadSolver(self._solver, module_files()), max(limit, _LOADING_SECONDS))

    def _ask(self, request: Request, limit: float) -> Reply:
        process = self._process
        assert process is not None
        with process.deadline(limit):
            _send(process, request)
            message = _receive(process)
        iterates = []
        if isinstance(message, KeptIterate):
            # The worker now keeps the limit itself, by the solver's own time. This is for a step that hangs.
            with process.deadline(CLOCK_FACTOR * limit + 1):
                while isinstance(message, KeptIterate):
                    iterates.append(message)
                    message = _receive(process)
        reply = replace(message or process.failure(limit), iterates=iterates)
        if not process.is_running:
            self.close()
        if reply.failure == TIMED_OUT and iterates:
            # It never said that it was done, so its time is the whole limit.
            last = iterates[-1]
            note = f"time limit: {reply.message}; the answer is step {last.step:,}"
            return Reply(last.weights, message=note, seconds=limit, iterates=iterates)
        return reply


def _for_worker(thing: object, subject: str) -> bytes:
    try:
        return pickled(thing)
    except Exception as error:  # It may refer to anything.
        raise InputError(f"{subject} cannot be pickled: {error}") from error


def _load_request(instance: Instance) -> LoadProblem:
    if not has_functions(instance):
        return LoadProblem(pickle.dumps(instance))
    import cvxpy as cp

    return LoadProblem(pickled(instance), instance.problem().fingerprint, last_id=cp.Variable().id)


def _send(process: ProcessGroup, request: Request) -> None:
    stream = process.popen.stdin
    assert stream is not None
    with suppress(OSError):  # It has ended, which the next message shows.
        pickle.dump(request, stream)
        stream.flush()


def _receive(process: ProcessGroup) -> KeptIterate | Reply | None:
    """The worker's next message, or None once it has ended."""
    stream = process.popen.stdout
    assert stream is not None
    line = stream.readline()
    if not line.endswith(b"\n"):
        process.popen.wait()
        return None
    fields = json.loads(line)
    if "step" in fields:
        return KeptIterate(**fields)
    return Reply(**fields)
