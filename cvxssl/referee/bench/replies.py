"""What becomes of one call of a solver, before anything is judged."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cvxssl.referee.bench.instance import Instance

SolverFunction = Callable[[Instance], object]

DECLINED = "declined"
NOT_APPLICABLE = "not applicable"
CRASHED = "crashed"
TIMED_OUT = "timed out"
NO_ANSWER = "no answer"
WRONG_SHAPE = "wrong shape"
CANNOT_LOAD = "cannot load"


class NotApplicable(Exception):
    """A shipped entry cannot take this problem. The message says why."""


@dataclass(frozen=True)
class KeptIterate:
    """``step`` counts from 1, and ``seconds`` is the solver's own time so far."""

    step: int
    seconds: float
    weights: list[float]


@dataclass(frozen=True)
class Reply:
    """Weights in the order of the baseline's, or the name of a failure; and the iterates that were kept on the way."""

    weights: list[float] | None = None
    failure: str | None = None
    message: str = ""
    seconds: float = math.nan
    iterates: Sequence[KeptIterate] = ()


class Runner(Protocol):
    """A solver, in another process."""

    description: str

    def require_usable(self, instance: Instance) -> None:
        """Refuse a problem that cannot be handed to it whole."""

    def run(self, instance: Instance, limit: float) -> Reply:
        """One call, of at most so many seconds."""

    def close(self) -> None:
        """End its process."""
