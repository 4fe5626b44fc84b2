"""CVXPY's steps from a program to its solution, in this process or in another.

They are those of ``cvxpy.Problem.solve``, without its warning about an inaccurate answer, which our proofs judge.
"""

import math
import signal
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from cvxssl.errors import InputError, SolverError
from cvxssl.programs.solvers.compiling import Prepared
from cvxssl.programs.solvers.stopping import seconds_until

if TYPE_CHECKING:
    import cvxpy as cp
    from cvxpy.reductions.solution import Solution

#: Each solver's name for its own time limit.
TIME_LIMITS = {"CLARABEL": "time_limit", "SCS": "time_limit_secs", "HIGHS": "time_limit", "OSQP": "time_limit"}
#: These take Ctrl-C for themselves while they run, and then stop. We pass it on to Python.
TAKE_CTRL_C = ("SCS", "ECOS", "OSQP")
_SCS_INTERRUPTED = -5
_ECOS_INTERRUPTED = -4


class Unsuited(InputError):
    """The solver does not take this kind of program."""


def solve_until(program: Prepared, solver: str, params: Mapping[str, Any], deadline: float) -> "Solution":
    """The solver is asked to stop at the deadline. The program's variables keep their values.

    Raises ``InputError`` if the model or the choice of solver is at fault, and ``SolverError`` if the solver raises.
    """
    import cvxpy as cp

    settings = dict(params)
    verbose = settings.pop("verbose", False)
    backend = settings.pop("canon_backend", program.backend)
    problem = program.problem()
    try:
        with np.errstate(all="ignore"):
            data, chain, inverse_data = problem.get_problem_data(solver, canon_backend=backend, solver_opts=settings)
    except cp.SolverError as error:
        message = f"{solver} cannot take the cones of this program. Leave the solver out, or choose CLARABEL."
        raise Unsuited(message) from error
    except ValueError as error:  # The data overflowed, which is no fault of the choice.
        raise SolverError(str(error)) from error
    except Exception as error:
        raise _unsupported(error) from error

    if solver in TIME_LIMITS and math.isfinite(deadline):
        settings[TIME_LIMITS[solver]] = _shorter_limit(settings.get(TIME_LIMITS[solver], math.inf), deadline)
    try:
        with np.errstate(all="ignore"):
            answer = chain.solve_via_data(problem, data, verbose=verbose, solver_opts=settings)
            if _took_ctrl_c(chain.solver.name(), answer):
                signal.raise_signal(signal.SIGINT)
            solution = chain.invert(answer, inverse_data)
    except (KeyboardInterrupt, SystemExit):
        raise
    except NotImplementedError as error:
        raise _unsupported(error) from error
    except BaseException as error:  # Each solver fails in its own way, and a panic in Rust is no Exception.
        raise SolverError(str(error)) from error
    solution.attr.pop(cp.settings.EXTRA_STATS, None)  # The solver's own objects cannot be pickled.
    return solution


def unpack(solution: "Solution", problem: "cp.Problem") -> None:
    """Put the solution into the problem's variables and constraints."""
    try:
        with np.errstate(all="ignore"):  # The objective is evaluated, at a point that may be outside its domain.
            problem.unpack(solution)
    except NotImplementedError as error:
        raise _unsupported(error) from error
    except Exception as error:  # The status is that of a failure, or the point is not finite.
        raise SolverError(f"The solver ended as {solution.status}.") from error


def _shorter_limit(given: object, deadline: float) -> object:
    """Of the user's time limit for the solver and ours. One that is no number is left for the solver to reject."""
    if isinstance(given, Real) and not 0 < float(given) < seconds_until(deadline):
        return seconds_until(deadline)
    return given


def _took_ctrl_c(solver: str, answer: Any) -> bool:
    if solver == "SCS":
        return answer["info"]["status_val"] == _SCS_INTERRUPTED
    if solver == "ECOS":
        return answer["info"]["exitFlag"] == _ECOS_INTERRUPTED
    return solver == "OSQP" and answer.info.status == "interrupted"


def _unsupported(error: BaseException) -> InputError:
    return InputError(f"CVXPY itself cannot solve this model as it is written: {type(error).__name__}: {error}")
