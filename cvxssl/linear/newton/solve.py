"""From a game to a float solution, by Newton's method."""

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton.scaling import Scaled
from cvxssl.linear.newton.state import State
from cvxssl.linear.newton.working_set import minimise
from cvxssl.model.game import LinearGame
from cvxssl.utils.clock import Clock, OutOfTime


@np.errstate(all="ignore")
def solve(game: LinearGame, baseline: np.ndarray, clock: Clock, start: Candidate | None = None) -> Candidate:
    """Minimise the game against the baseline, from there or from another solver's answer."""
    scaled = Scaled(game, baseline)
    state = None if start is None else scaled.state(start)
    try:
        state, converged = minimise(scaled.program, state, clock)
    except OutOfTime:
        return scaled.candidate(State.cold(scaled.program), converged=False)
    return scaled.candidate(state, converged)
