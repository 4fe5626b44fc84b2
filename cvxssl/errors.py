"""The errors and the warning that cvxssl raises."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: NumPy's and functools' decorators lie between our own frames.
_INNER_MODULES = ("cvxssl.", "numpy.", "functools")
_collected: ContextVar[list[str] | None] = ContextVar("collected warnings", default=None)


class CvxsslError(Exception):
    """Base of every error of ours.

    Examples
    --------
    >>> issubclass(cvxssl.InputError, cvxssl.CvxsslError)
    True
    """


class InputError(CvxsslError, ValueError):
    """The data, an argument or a file is wrong, or lies past a stated limit.

    Examples
    --------
    >>> try:
    ...     cvxssl.Problem([[1], [2]], ["a", "b", "a"])
    ... except cvxssl.InputError as error:
    ...     print(error)
    X has 2 rows, but y has 3 labels.
    """


class SolverError(CvxsslError):
    """A computation on valid input did not reach an answer."""


class CvxsslWarning(UserWarning):
    """The answer is true, but may not be the one that was expected."""


def warn(message: str, category: type[Warning] = CvxsslWarning) -> None:
    """Warn at the first line outside this package, however deep the call."""
    collected = _collected.get()
    if collected is not None:
        collected.append(message)
        return
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(_INNER_MODULES):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """In this thread, :func:`warn` adds its messages to the list instead of showing them.

    ``warnings.catch_warnings`` would not do: it swaps the filters of the whole process, and two threads that use it at
    once can leave each other's filters behind.
    """
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)
