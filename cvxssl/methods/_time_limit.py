"""One time limit for all the steps of an estimator's ``fit``."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from cvxssl.solving.reports import wrapped
from cvxssl.solving.results import Solution
from cvxssl.solving.route import Options, Route
from cvxssl.utils.clock import Clock

_Result = TypeVar("_Result")


def started(time_limit: float | None) -> Route:
    """A route whose clock runs from now."""
    return Route.chosen(Options(method="newton", time_limit=time_limit), program_size=0)


def seconds_left(clock: Clock) -> float:
    return max(clock.remaining, 0.0)


def within_limit(clock: Clock, work: Callable[[], _Result], doing: str, *, is_quick: bool) -> _Result:
    """The result of work that does not look at the clock, or ``OutOfTime``.

    A process can be ended, but takes a second or two to start. So work that is known to be quicker runs here.
    """
    if is_quick or math.isinf(clock.remaining):
        clock.check(doing)
        return work()
    return clock.wait(work, doing)


def unsolved(baseline: object, heading: str, paragraphs: list[str]) -> Solution:
    """The baseline, for a game that there was no time to state. It claims only that D(baseline, q) = 0."""
    return Solution(
        model=baseline,
        baseline=baseline,
        upper=0.0,
        lower=-math.inf,
        gap=math.inf,
        status="no_gain_proved",
        responsibilities=np.zeros((1, 0)),
        supervised_excess=math.inf,
        exact=None,
        certificate=None,
        method="direct",
        runs=[],
        _report="\n".join([heading, *map(wrapped, paragraphs)]),
    )
