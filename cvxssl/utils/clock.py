"""The time limit, Ctrl-C and the progress display of long work."""

import contextvars
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

_QUIET_SECONDS, _REFRESH_SECONDS, _POLL_SECONDS = 2.0, 0.1, 0.02
#: Past the limit, a step of the proof gets the first. After Ctrl-C, work that cannot be left out gets the second.
_GRACE_SECONDS, _LAST_SECONDS = 0.4, 1.0
#: When Ctrl-C was pressed, within :func:`interruptible`.
_interrupted_at = math.inf
SOLVER_THREAD = "cvxssl solver"
_Result = TypeVar("_Result")


class OutOfTime(Exception):
    """Work must stop, and the best answer so far stands."""


class Clock:
    """Solvers call :meth:`tick` at each step. Use it as a context manager, so that the display is cleared.

    Work without which there is no answer at all runs on a clock that has no limit and is not interruptible: Ctrl-C
    cannot cut it short, only end the whole call.
    """

    def __init__(self, time_limit: float | None = None, *, interruptible: bool = True) -> None:
        self._interruptible = interruptible
        self._start = time.monotonic()
        self._limit = math.inf if time_limit is None else time_limit
        self._display: Any = None
        self._steps, self._steps_left = 0, math.inf
        self._gap: float | None = None
        self.ran_out = False

    def __enter__(self) -> "Clock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._display is not None:
            self._display.close()

    @property
    def _deadline(self) -> float:
        return min(self._start + self._limit, _interrupted_at if self._interruptible else math.inf)

    @property
    def remaining(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_past_limit(self) -> bool:
        return time.monotonic() - self._start > self._limit

    def extended(self) -> "Clock":
        """For a step of the proof that only narrows a bound: the time that is left, and a little more."""
        return _Extended(self)

    @contextmanager
    def allowance(self, steps: float) -> Iterator[None]:
        """Cut optional work short after so many steps, which unlike seconds is the same on every machine."""
        self._steps_left = steps
        try:
            yield
        finally:
            self._steps_left = math.inf

    def tick(self, doing: str, *, gap: float | None = None) -> None:
        """Count a step. ``gap`` is the solver's estimate of upper − lower, which is shown until the next one."""
        self._steps, self._steps_left = self._steps + 1, self._steps_left - 1
        if self._steps_left < 0:
            raise OutOfTime
        self._gap = self._gap if gap is None else gap
        self.check(doing)

    def check(self, doing: str) -> None:
        """Within a long step: stop if the time is up, and keep the display alive."""
        if self.remaining <= 0:
            self._run_out()
            raise OutOfTime
        if not self._interruptible and time.monotonic() > max(_interrupted_at, self._start) + _LAST_SECONDS:
            raise KeyboardInterrupt
        self._show(doing)

    def wait(self, work: Callable[[], _Result], doing: str) -> _Result:
        """The result of a long call into compiled code, which itself would heed neither the limit nor Ctrl-C.

        It runs in a thread. If we stop waiting, it runs on to its end, so it must change nothing that we use.
        """
        future: futures.Future[_Result] = futures.Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        self.check(doing)
        threading.Thread(target=contextvars.copy_context().run, args=[run], name=SOLVER_THREAD, daemon=True).start()
        while not futures.wait([future], _POLL_SECONDS).done:
            # SCS, ECOS and OSQP take Ctrl-C for themselves, and would report it as a failure. So we take it back.
            with suppress(ValueError, TypeError):  # Only the main thread can, and only for a handler of Python's.
                signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
            self.check(doing)
        return future.result()

    def _run_out(self) -> None:
        self.ran_out = True

    def _show(self, doing: str) -> None:
        if (seconds := time.monotonic() - self._start) <= _QUIET_SECONDS:
            return
        gap = "" if self._gap is None else f", estimated gap {self._gap:.1e}"
        line = f"{doing} [step {self._steps}, {seconds:.0f} s{gap}]"
        if self._display is None:
            from tqdm import tqdm

            self._display = tqdm(
                desc=line, bar_format="{desc}", leave=False, disable=None, miniters=1, mininterval=_REFRESH_SECONDS
            )
        self._display.set_description_str(line, refresh=False)
        self._display.update()


class _Extended(Clock):
    """It shares the display of the clock that it extends, and tells that one if it runs out."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock

    @property
    def _deadline(self) -> float:
        return max(self._clock._deadline, self._start) + _GRACE_SECONDS

    def _run_out(self) -> None:
        self.ran_out = True
        self._clock._run_out()

    def _show(self, doing: str) -> None:
        self._clock._show(doing)


@contextmanager
def interruptible() -> Iterator[None]:
    """Within this block, the first Ctrl-C runs the clocks out, and the second interrupts as usual."""
    global _interrupted_at

    def request_stop(*_: object) -> None:
        global _interrupted_at
        _interrupted_at = time.monotonic()
        signal.signal(signal.SIGINT, previous)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, request_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        _interrupted_at = math.inf
