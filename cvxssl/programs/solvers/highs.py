"""SciPy's ``linprog`` and ``milp``, which both run HiGHS, within the time limit."""

import math
from collections.abc import Callable
from functools import partial

import scipy

from cvxssl.programs.solvers.stopping import seconds_until, solve_stoppably
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix

#: HiGHS's presolve heeds no time limit, and its time grows with the square of a row's length. For a count over the
#: rows, it takes about a second at this size.
SMALL_SIZE = 40_000
#: SciPy's status where a limit was reached.
_AT_LIMIT = 1

_Solve = Callable[..., "scipy.optimize.OptimizeResult"]


def run_highs(
    solve: _Solve, options: dict[str, float], inequalities: Matrix, clock: Clock, doing: str
) -> "scipy.optimize.OptimizeResult":
    """``solve(options=options)``, which is stopped when the clock runs out.

    Parameters
    ----------
    solve : a ``partial`` of ``linprog`` or ``milp``
    inequalities : the program's sparse matrix, whose entries and columns make up its size
    """
    return solve_stoppably(
        partial(_solve_until, solve, options),
        lambda result: result.status != _AT_LIMIT,
        is_small=inequalities.nnz + inequalities.shape[1] <= SMALL_SIZE,
        seconds=clock.remaining,
        clock=clock,
        doing=doing,
    )


def _solve_until(solve: _Solve, options: dict[str, float], deadline: float) -> "scipy.optimize.OptimizeResult":
    seconds = min(options.get("time_limit", math.inf), seconds_until(deadline))
    return solve(options=options | {"time_limit": seconds})
