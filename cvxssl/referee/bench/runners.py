"""Running a solver in a process group of its own, against the clock, and saying what became of it."""

import json
import os
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from joblib import wrap_non_picklable_objects

from cvxssl.errors import InputError
from cvxssl.referee.bench.instance import ANSWER, FILES, Instance, write_files
from cvxssl.referee.bench.worker import CLOCK_FACTOR

#: The exit status with which a command declines a problem; by an old convention, it means "skipped".
DECLINED = 77
#: Loading a Python solver is not timed, and may take this long even under a shorter time limit.
_LOADING_SECONDS = 60.0
#: An answer's file may have a megabyte, or this many bytes for each weight.
_MOST_ANSWER_BYTES, _BYTES_PER_WEIGHT = 1_000_000, 50


class Iterate(NamedTuple):
    step: int
    seconds: float
    weights: list[float]


@dataclass(frozen=True)
class Attempt:
    """Weights of the right length, or the name of a failure; and the iterates that were kept on the way."""

    weights: list[float] | None = None
    failure: str | None = None
    message: str = ""
    seconds: float = float("nan")
    iterates: Sequence[Iterate] = ()


class _Process:
    """A process and all that it starts. Its output goes to a file, where it cannot fill a pipe."""

    def __init__(self, arguments: Sequence[str], **settings: Any) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
        try:
            self.popen = subprocess.Popen(arguments, start_new_session=True, **streams | settings)
        except OSError:
            self._log.close()
            raise
        self.has_expired = self._timed_out = False

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Ends the group when the time is up. A timer does it, since a wait that polls would blur the timings."""

        def expire() -> None:
            self.has_expired, self._timed_out = True, self.popen.poll() is None
            self._kill()

        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _kill(self) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.popen.pid)], capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.popen.pid, signal.SIGKILL)

    def reply(self) -> dict[str, Any] | None:
        """The next line of JSON from its pipe, or None once it has ended."""
        assert self.popen.stdout is not None
        if (line := self.popen.stdout.readline()).endswith(b"\n"):
            return json.loads(line)
        self.popen.wait()
        return None

    def failure(self, limit: float) -> Attempt:
        """Why the process has ended, with the last line that it printed."""
        if self._timed_out:
            return Attempt(failure="timed out", message=f"ended after {limit:g} s")
        status = self.popen.wait()
        cause = f"exit status {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 2000, 0))
        last = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return Attempt(failure="crashed", message=": ".join([cause, *last]))

    def close(self) -> None:
        self._kill()
        self.popen.wait()
        for stream in filter(None, (self.popen.stdin, self.popen.stdout, self._log)):
            with suppress(OSError):
                stream.close()


class Command:
    """A program that reads the problem's files from its working folder, and writes its answer there."""

    def __init__(self, name: str, arguments: Sequence[Any]) -> None:
        if not arguments or not all(
            isinstance(word, str | os.PathLike) and "\0" not in str(word) for word in arguments
        ):
            raise InputError(f"The command of {name!r} must be a list of words, such as ['Rscript', 'solver.R'].")
        first, *rest = words = [os.fspath(word) for word in arguments]
        if (program := shutil.which(first)) is None:
            raise InputError(f"The command of {name!r} starts with {first!r}, which is not a program that can be run.")
        # It runs in another folder, where the relative name of its own script would mean nothing.
        rest = [os.path.abspath(word) if os.path.isfile(word) and word not in FILES else word for word in rest]
        self._arguments, self.description = [os.path.abspath(program), *rest], f"command {shlex.join(words)}"

    def run(self, instance: Instance, limit: float) -> Attempt:
        with tempfile.TemporaryDirectory(prefix="cvxssl-", ignore_cleanup_errors=True) as folder:
            write_files(instance, Path(folder))
            start = time.perf_counter()
            try:
                process = _Process(self._arguments, cwd=folder)
            except OSError as error:
                return Attempt(failure="crashed", message=f"it cannot be started: {error.strerror}")
            try:
                with process.deadline(limit):
                    status = process.popen.wait()
                    seconds = time.perf_counter() - start
                if status:
                    return Attempt(failure="declined") if status == DECLINED else process.failure(limit)
            finally:
                process.close()
            return _read_answer(Path(folder, ANSWER), len(instance.baseline), seconds)

    def close(self) -> None:
        """Nothing outlives a run."""


def _read_answer(path: Path, size: int, seconds: float) -> Attempt:
    try:
        if not path.is_file():
            return Attempt(failure="no answer", message=f"the command wrote no {ANSWER}", seconds=seconds)
        if path.stat().st_size > (most := max(_MOST_ANSWER_BYTES, _BYTES_PER_WEIGHT * size)):
            raise ValueError(f"it is larger than {most / 1e6:g} MB")
        words = path.read_text(encoding="utf-8-sig").replace(",", " ").split()
        weights = [float("nan" if word == "NA" else word) for word in words]
        if len(weights) != size:
            raise ValueError(f"it holds {len(weights)} numbers; wanted are {size - 1} coefficients and an intercept")
    except (ValueError, OSError) as error:
        return Attempt(failure="wrong shape", message=f"{ANSWER}: {error}", seconds=seconds)
    return Attempt(weights, seconds=seconds)


class Function:
    """A Python function, or its place as "file.py:name" or "module:name". One process serves it until it fails."""

    def __init__(self, name: str, function: Callable[[Instance], Any] | str, description: str | None = None) -> None:
        self._name, self._is_warm = name, False
        self._process: _Process | None = None
        self._load_failure: Attempt | None = None
        if isinstance(function, str):
            self._solver: tuple[Any, Any] = (function, None)
            self.description = f"function {function}"
            return
        try:
            pickled = pickle.dumps(wrap_non_picklable_objects(function, keep_wrapper=False))
        except Exception as error:
            raise InputError(f"The solver {name!r} runs in another process, but cannot be pickled: {error}") from error
        module = getattr(function, "__module__", None) or ""
        # A script's own functions are pickled whole, and loading its file would run it again.
        file = None if module == "__main__" else getattr(sys.modules.get(module), "__file__", None)
        self._solver = (pickled, file and (module, file))
        self.description = description or f"function {getattr(function, '__qualname__', type(function).__name__)}"

    def check(self, limit: float) -> None:
        """Refuse a function that is not there, before any long work."""
        try:
            failure = self._start(limit)
        finally:
            self.close()
        if failure is not None and failure.failure == "cannot load":
            raise InputError(f"The solver {self._name!r} cannot be loaded: {failure.message}")
        self._load_failure = failure

    def run(self, instance: Instance, limit: float) -> Attempt:
        if self._process is None and (failure := self._load_failure or self._start(limit)):
            self.close()
            return Attempt(failure="crashed", message=f"while loading: {failure.message}")
        attempt = self._ask((instance, limit), limit)
        if attempt.weights is None or self._is_warm or self._process is None:
            return attempt
        # A process's first answer pays for imports and caches, so the call is made again.
        self._is_warm = True
        return self._ask((instance, limit), limit)

    def _start(self, limit: float) -> Attempt | None:
        path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
        arguments = [sys.executable, "-P", "-m", "cvxssl.referee.bench.worker"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = _Process(arguments, env=os.environ | {"PYTHONPATH": path}, **pipes)
        reply = self._ask(self._solver, max(limit, _LOADING_SECONDS))
        return reply if reply.failure else None

    def _ask(self, request: Any, limit: float) -> Attempt:
        assert self._process is not None
        process, iterates = self._process, []
        assert process.popen.stdin is not None
        with process.deadline(limit):
            with suppress(OSError):
                pickle.dump(request, process.popen.stdin)
                process.popen.stdin.flush()
            reply = process.reply()
        if reply is not None and "step" in reply:
            # The worker now keeps the limit itself, by the solver's own time. This is for a step that hangs.
            with process.deadline(CLOCK_FACTOR * limit + 1):
                while reply is not None and "step" in reply:
                    iterates.append(Iterate(**reply))
                    reply = process.reply()
        attempt = replace(process.failure(limit) if reply is None else Attempt(**reply), iterates=iterates)
        if process.has_expired or process.popen.poll() is not None:
            self.close()
        if attempt.failure == "timed out" and iterates:
            # It never said that it was done, so it is charged with the whole limit.
            message = f"time limit: {attempt.message}; the answer is step {iterates[-1].step:,}"
            return Attempt(iterates[-1].weights, None, message, limit, iterates)
        return attempt

    def close(self) -> None:
        if self._process is not None:
            self._process.close()
        self._process, self._is_warm = None, False
