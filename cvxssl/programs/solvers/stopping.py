"""Where a solver runs, so that it stops at the time limit and at Ctrl-C.

A solver looks at its own time limit only between its iterations, and not while it sets up. That is soon enough for a
small program, which therefore runs in this process. A large one runs in a process of its own, which we can end, but
which takes most of a second to start. No solver runs in a thread, as a thread cannot be ended.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from cvxssl.utils.clock import Clock

_Answer = TypeVar("_Answer")

#: A solver in this process holds up Ctrl-C and the display. If it is not done after so long, it starts again in a
#: process of its own.
FIRST_TRY_SECONDS = 1.5
_SHORTEST_LIMIT = 1e-3


def seconds_until(deadline: float) -> float:
    """As a solver's own time limit, for which 0 can mean none. All processes share ``time.monotonic``."""
    return max(deadline - time.monotonic(), _SHORTEST_LIMIT)


def solve_stoppably(
    solve: Callable[[float], _Answer],
    is_finished: Callable[[_Answer], bool],
    *,
    is_small: bool,
    seconds: float,
    clock: Clock,
    doing: str,
) -> _Answer:
    """Call ``solve(deadline)``, which passes the deadline on to a solver, and give it so many seconds.

    Raises ``OutOfTime`` if the clock runs out before there is an answer.
    """
    clock.check(doing)
    start = time.monotonic()
    deadline = start + seconds
    if is_small:
        if seconds <= 2 * FIRST_TRY_SECONDS:  # A second try would get no further than the first.
            return solve(deadline)
        end_of_try = start + FIRST_TRY_SECONDS
        answer = solve(end_of_try)
        if is_finished(answer) or time.monotonic() < end_of_try:
            return answer
    return clock.wait(partial(solve, deadline), doing)
