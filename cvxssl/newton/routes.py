"""From a game to a float solution, by the structured route or by the single program."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvxssl.clock import Clock, OutOfTime
from cvxssl.model.game import LinearGame
from cvxssl.newton.program import Program, Sides, State
from cvxssl.newton.scaling import Candidate, Scaled
from cvxssl.newton.smoothing import Smoothed
from cvxssl.newton.working_set import minimise
from cvxssl.programs.backends import Backend

#: Where Newton's method stalls, programs with up to this many nonzero entries go to Clarabel.
_RESCUE_ENTRIES = 500_000


def solve_game(
    game: LinearGame,
    centre: np.ndarray,
    clock: Clock,
    backend: Backend | None = None,
    *,
    direct: bool = False,
    sides: Sides | None = None,
    rescue: bool = True,
) -> Candidate:
    """Minimise the game against the baseline ``centre``, starting there.

    The backend, if any, solves the whole program where ``direct`` is set, else the first small working set.
    Newton's method always has the last word, because the bounds need its precision.
    """
    with np.errstate(all="ignore"):
        scaled = Scaled(game, centre, sides)
        program, state, converged = scaled.program, None, False
        with suppress(OutOfTime):
            first = backend(program, State.cold(program)) if backend and direct else None
            state, converged = minimise(program, first, clock, None if direct else backend)
            if not converged and not clock.ran_out and rescue and (backend or program.X.size <= _RESCUE_ENTRIES):
                start = State.cold(program)
                again = start if backend else Backend.named(None, None, clock)(program, start)
                other, converged = minimise(program, again, clock)
                state = other if converged else min(state, other, key=lambda each: _objective(program, each))
        return scaled.candidate(state or State.cold(program), converged)


def _objective(program: Program, state: State) -> float:
    value = Smoothed(program, replace(state, width=1e-9)).at(state.x, program.local(state.x)).value
    return value if math.isfinite(value) else math.inf
