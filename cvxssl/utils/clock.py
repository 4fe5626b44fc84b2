"""The time limit, Ctrl-C and the progress display of long work."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from cvxssl.utils.process import CannotHandOver, call_in_process

if TYPE_CHECKING:
    from tqdm import tqdm

_Result = TypeVar("_Result")

#: The display appears after the first, and is redrawn no more often than the second.
_QUIET_SECONDS = 2.0
_REFRESH_SECONDS = 0.1
#: What a step of the proof gets past the limit.
_GRACE_SECONDS = 0.4
#: What work that cannot be left out gets after Ctrl-C.
_LAST_SECONDS = 1.0


class OutOfTime(Exception):
    """Work must stop, and the best answer so far stands."""


@dataclass
class _CtrlC:
    pressed_at: float = math.inf


#: Set within :func:`interruptible`.
_ctrl_c: ContextVar[_CtrlC | None] = ContextVar("Ctrl-C", default=None)


def _interrupted_at() -> float:
    ctrl_c = _ctrl_c.get()
    if ctrl_c is None:
        return math.inf
    return ctrl_c.pressed_at


class Clock:
    """Solvers call :meth:`tick` at each step. Use it as a context manager, so that the display is cleared.

    Work without which there is no answer at all runs on a clock that has no limit and is not interruptible: Ctrl-C
    cannot cut it short, only end the whole call.
    """

    def __init__(self, time_limit: float | None = None, *, interruptible: bool = True) -> None:
        self._interruptible = interruptible
        self._start = time.monotonic()
        self._limit = math.inf if time_limit is None else time_limit
        self._display: tqdm | None = None
        self._steps = 0
        self._steps_left = math.inf
        self._gap: float | None = None
        self.ran_out = False

    def __enter__(self) -> "Clock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._display is not None:
            self._display.close()

    @property
    def _deadline(self) -> float:
        deadline = self._start + self._limit
        if self._interruptible:
            return min(deadline, _interrupted_at())
        return deadline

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
        self._steps += 1
        self._steps_left -= 1
        if self._steps_left < 0:
            raise OutOfTime
        if gap is not None:
            self._gap = gap
        self.check(doing)

    def check(self, doing: str) -> None:
        """Within a long step: stop if the time is up, and keep the display alive."""
        if self.remaining <= 0:
            self._run_out()
            raise OutOfTime
        if not self._interruptible and time.monotonic() > max(_interrupted_at(), self._start) + _LAST_SECONDS:
            raise KeyboardInterrupt
        self._show(doing)

    def wait(self, work: Callable[[], _Result], doing: str) -> _Result:
        """The result of a long call into compiled code, which itself would heed neither the limit nor Ctrl-C.

        It runs in a process of its own, which is ended if we stop waiting. That takes as long to start as the work's
        imports do. Work that no other process can do runs here, to its end.
        """
        self.check(doing)
        try:
            return call_in_process(work, partial(self.check, doing))
        except CannotHandOver:
            return work()

    def _run_out(self) -> None:
        self.ran_out = True

    def _show(self, doing: str) -> None:
        seconds = time.monotonic() - self._start
        if seconds <= _QUIET_SECONDS:
            return
        progress = f"step {self._steps}, {seconds:.0f} s"
        if self._gap is not None:
            progress += f", estimated gap {self._gap:.1e}"
        line = f"{doing} [{progress}]"
        if self._display is None:
            self._display = _new_display(line)
        self._display.set_description_str(line, refresh=False)
        self._display.update()


def _new_display(line: str) -> "tqdm":
    from tqdm import tqdm

    class Display(tqdm):
        monitor_interval = 0  # tqdm would start a thread that never ends.

    return Display(desc=line, bar_format="{desc}", leave=False, disable=None, miniters=1, mininterval=_REFRESH_SECONDS)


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
    """Within this block, the first Ctrl-C runs this thread's clocks out, and the second interrupts as usual."""
    if threading.current_thread() is not threading.main_thread():  # Only the main thread gets signals.
        yield
        return
    ctrl_c = _CtrlC()
    usual_handler = signal.getsignal(signal.SIGINT)

    def request_stop(*_: object) -> None:
        ctrl_c.pressed_at = time.monotonic()
        signal.signal(signal.SIGINT, usual_handler)

    token = _ctrl_c.set(ctrl_c)
    signal.signal(signal.SIGINT, request_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual_handler)
        _ctrl_c.reset(token)
