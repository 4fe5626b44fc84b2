"""One call in a Python process of its own, which unlike a thread can be ended at any moment.

``multiprocessing`` would not do. Its children run the user's script again unless that has a ``__main__`` guard, a fork
is unsafe beside threads, and the workers of a pool may have no children.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NoReturn, TypeVar

from cvxssl.errors import SolverError

_Result = TypeVar("_Result")

_POLL_SECONDS = 0.02
#: The child's standard input is a file without a name. It holds the work at first, and the outcome at the end.
_CHILD_PROGRAM = """\
import pickle, sys
file = open(0, "r+b")
parent, sys.path[:] = pickle.load(file)
from cvxssl.utils.process import serve
serve(file, parent)
"""
#: Print at once, import nothing from the current folder by accident, and show no warnings.
_PYTHON_FLAGS = ("-u", "-P", "-W", "ignore")


class CannotHandOver(Exception):
    """No other process can do this work: none can be started, or the work holds an object that exists only here."""


def call_in_process(work: Callable[[], _Result], check: Callable[[], None]) -> _Result:
    """Return or raise what ``work`` does. It and its result are pickled, and it prints where this process does.

    ``check`` is called again and again meanwhile, and may raise. However this call ends, the process has ended too.
    """
    with _file_with(work) as file:
        child = _start(file)
        try:
            while child.poll() is None:
                check()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
        finally:
            child.kill()
            child.wait()
        if child.returncode != 0:
            raise SolverError(f"The solver's process ended with the status {child.returncode}. Memory may be short.")
        file.seek(0)
        result, error = pickle.load(file)
    if error is not None:
        raise error
    return result


def _file_with(work: Callable[[], object]) -> IO[bytes]:
    try:
        request = pickle.dumps((os.getpid(), sys.path)) + pickle.dumps(work)
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.write(request)
        file.seek(0)
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError, OSError) as error:
        raise CannotHandOver from error
    return file


def _start(file: IO[bytes]) -> "subprocess.Popen[bytes]":
    if not sys.executable or getattr(sys, "frozen", False):  # A bundled application would start itself again.
        raise CannotHandOver
    try:
        # In a group of its own, the child does not get the terminal's Ctrl-C. What that means is decided here.
        return subprocess.Popen(
            [sys.executable, *_PYTHON_FLAGS, "-c", _CHILD_PROGRAM],
            stdin=file,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise CannotHandOver from error


def serve(file: IO[bytes], parent: int) -> NoReturn:
    """The child's part: replace the work in the file by its result and its error, one of which is None."""
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    outcome: tuple[object, Exception | None]
    try:
        outcome = _load(file)(), None
    except Exception as error:
        outcome = None, error
    file.seek(0)
    pickle.dump(outcome, file)
    file.flush()
    os._exit(0)  # The parent is waiting, and there is nothing to tidy up.


def _load(file: IO[bytes]) -> Callable[[], object]:
    try:
        return pickle.load(file)
    except (AttributeError, ImportError) as error:  # such as a class that the user's script defines
        raise CannotHandOver from error


def _end_with(parent: int) -> NoReturn:
    """A parent that is killed cannot end its child."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)
