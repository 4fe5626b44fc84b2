"""The time limit, Ctrl-C and the progress display of long work."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_QUIET_SECONDS, _GRACE_SECONDS = 2.0, 0.5
_interrupted = threading.Event()


class OutOfTime(Exception):
    """Work must stop, and the best answer so far stands."""


class Clock:
    """Solvers call :meth:`tick` at each step. Use it as a context manager, so that the display is cleared.

    Work without which there is no answer at all runs on a clock that has no limit and is not interruptible.
    """

    def __init__(self, time_limit: float | None = None, *, interruptible: bool = True) -> None:
        self._interruptible = interruptible
        self._start = time.monotonic()
        self._limit = math.inf if time_limit is None else time_limit
        self._display: Any = None
        self._steps_left = math.inf
        self.ran_out = False

    def __enter__(self) -> "Clock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._display is not None:
            self._display.close()

    @property
    def remaining(self) -> float:
        return 0.0 if self._interruptible and _interrupted.is_set() else self._limit - (time.monotonic() - self._start)

    def extended(self) -> "Clock":
        """For a step of the proof that only narrows a bound: the time that is left, and a little more."""
        return Clock(max(self.remaining, 0) + _GRACE_SECONDS, interruptible=False)

    @contextmanager
    def allowance(self, steps: float) -> Iterator[None]:
        """Cut optional work short after so many steps, which unlike seconds is the same on every machine."""
        self._steps_left = steps
        try:
            yield
        finally:
            self._steps_left = math.inf

    def tick(self, doing: str) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise OutOfTime
        if self.remaining <= 0:
            self.ran_out = True
            raise OutOfTime
        if self._display is None and time.monotonic() - self._start > _QUIET_SECONDS:
            from tqdm import tqdm

            self._display = tqdm(desc=doing, bar_format="{desc} [step {n}, {elapsed}]", leave=False, disable=None)
        if self._display is not None:
            self._display.set_description_str(doing, refresh=False)
            self._display.update()


@contextmanager
def interruptible() -> Iterator[None]:
    """Within this block, the first Ctrl-C runs the clocks out, and the second interrupts as usual."""

    def request_stop(*_: object) -> None:
        _interrupted.set()
        signal.signal(signal.SIGINT, previous)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, request_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        _interrupted.clear()
