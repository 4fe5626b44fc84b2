"""One timed call of a Python solver, which returns its answer or yields its iterates."""

from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from cvxssl.referee.bench.answers import UNREADABLE, read_answer
from cvxssl.referee.bench.instance import Instance
from cvxssl.referee.bench.replies import (
    CRASHED,
    DECLINED,
    NO_ANSWER,
    NOT_APPLICABLE,
    TIMED_OUT,
    WRONG_SHAPE,
    KeptIterate,
    NotApplicable,
    Reply,
    SolverFunction,
)

#: The clock may run this many times the time limit, as copying a solver's iterates is not counted in its time.
CLOCK_FACTOR = 2
#: So many iterates are all kept.
_KEPT_STEPS = 100
#: After them, one is kept each time the steps have grown by this factor.
_GROWTH = 1.1

Send = Callable[[KeptIterate], None]


def call_solver(function: SolverFunction, instance: Instance, limit: float, send: Send) -> Reply:
    start = perf_counter()
    try:
        answer = function(instance)
        seconds = perf_counter() - start
        if isinstance(answer, Iterator):
            history = _History(send)
            try:
                return _follow(answer, seconds, instance, limit, history)
            finally:
                history.send_latest()
    except NotApplicable as error:
        return Reply(failure=NOT_APPLICABLE, message=str(error))
    except NotImplementedError as error:
        return Reply(failure=DECLINED, message=str(error))
    except Exception as error:  # This runs the user's code.
        return Reply(failure=CRASHED, message=f"{type(error).__name__}: {error}")
    return _reply_of(answer, seconds, instance)


class _History:
    """Sends the first iterates, and ever fewer of the later ones."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._sent_step = 0
        self._seconds = 0.0
        self.step = 0
        self.latest: np.ndarray | None = None

    def add(self, weights: np.ndarray, seconds: float) -> None:
        self.step += 1
        self.latest = weights
        self._seconds = seconds
        if self.step <= _KEPT_STEPS or self.step >= _GROWTH * self._sent_step:
            self.send_latest()

    def send_latest(self) -> None:
        if self.latest is not None and self.step > self._sent_step:
            self._send(KeptIterate(self.step, self._seconds, self.latest.tolist()))
            self._sent_step = self.step


def _follow(iterates: Iterator[object], seconds: float, instance: Instance, limit: float, history: _History) -> Reply:
    """Only the time inside the solver adds to ``seconds``."""
    deadline = perf_counter() + CLOCK_FACTOR * limit
    while perf_counter() < deadline:
        has_returned = False
        start = perf_counter()
        try:
            value = next(iterates)
        except StopIteration as end:
            value = end.value
            has_returned = True
        seconds += perf_counter() - start
        if seconds > limit:
            break
        if has_returned:
            return _reply_of(history.latest if value is None else value, seconds, instance)
        try:
            weights = read_answer(value, instance)
        except UNREADABLE as error:
            return Reply(failure=WRONG_SHAPE, message=f"step {history.step + 1}: {error}", seconds=seconds)
        history.add(weights, seconds)
    return Reply(failure=TIMED_OUT, message=f"stopped after {min(seconds, limit):.3g} s of its own time")


def _reply_of(answer: object, seconds: float, instance: Instance) -> Reply:
    if answer is None:
        return Reply(failure=NO_ANSWER, message="the function returned None", seconds=seconds)
    try:
        return Reply(read_answer(answer, instance).tolist(), seconds=seconds)
    except UNREADABLE as error:
        return Reply(failure=WRONG_SHAPE, message=str(error), seconds=seconds)
