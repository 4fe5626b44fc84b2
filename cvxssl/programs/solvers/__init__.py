"""Running one of CVXPY's solvers, and the record of what it did. Its status is reported, and never trusted."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from cvxssl.errors import InputError
from cvxssl.model.domains import parts_with_heights
from cvxssl.utils.clock import Clock, OutOfTime

_TIME_LIMITS = {"CLARABEL": "time_limit", "SCS": "time_limit_secs", "HIGHS": "time_limit", "OSQP": "time_limit"}


@dataclass(frozen=True, eq=False)
class Run:
    """What a CVXPY solver did with one program. Nothing here is proved.

    Attributes
    ----------
    program : "supervised", "membership" or "pessimistic"
    solver, status, iterations, seconds : as the solver reported them; if it failed, the seconds that the call took
    value : its objective, in the user's units; None if it gave none
    model : its weights, untouched; None if it gave none
    """

    program: str
    solver: str
    status: str
    iterations: int | None
    seconds: float
    value: float | None
    model: Any = field(default=None, repr=False)

    @property
    def is_solved(self) -> bool:
        return self.status in ("optimal", "optimal_inaccurate")

    def times(self, unit: float) -> "Run":
        """In the user's units, for a program whose objective was divided by this one."""
        return self if self.value is None else replace(self, value=self.value * unit)


class Unsuited(InputError):
    """The solver does not take this kind of program."""


@cache
def installed() -> list[str]:
    import cvxpy as cp

    return sorted(cp.installed_solvers())


def _defaults(name: str, problem: Any) -> dict[str, Any]:
    """SCS's own tolerances are too loose for a start, and HiGHS's active-set method can cycle without end."""
    if name == "HIGHS":
        return {"qp_iteration_limit": 1000 + 20 * sum(variable.size for variable in problem.variables())}
    return {"eps_abs": 1e-6, "eps_rel": 1e-6, "max_iters": 20_000} if name == "SCS" else {}


def _backend(problem: Any) -> str | None:
    """CVXPY compiles some expressions only with SciPy, and warns unless that is asked for."""
    for part, _ in parts_with_heights(problem.objective, *problem.constraints):
        if getattr(part, "ndim", 0) > 2 or type(part).__name__ in ("broadcast_to", "Concatenate"):
            return "SCIPY"
    return None


@dataclass(frozen=True)
class Solver:
    """A solver by CVXPY's name, with the user's settings. One that ``steps_in`` was nobody's choice, so it just fails
    on a program that it is not suited to."""

    name: str = "CLARABEL"
    params: Mapping[str, Any] = field(default_factory=dict)
    verbose: bool = False
    steps_in: bool = False

    @classmethod
    def named(cls, name: Any, params: Any = None, verbose: bool = False) -> "Solver":
        if name is not None and not (isinstance(name, str) and name.upper() in installed()):
            raise InputError(f"Unknown solver {name!r}, or it is not installed. Choose from {', '.join(installed())}.")
        if params is not None and not isinstance(params, Mapping):
            raise InputError(f"solver_params must be a dict of the solver's settings, not {params!r}.")
        return cls(cls.name if name is None else name.upper(), params or {}, verbose)

    def run(self, problem: Any, program: str, seconds: float = math.inf, clock: Clock | None = None) -> Run:
        """Solve a ``cvxpy.Problem``, which leaves the answer in its variables.

        The solver is asked to stop after ``seconds``. If it is still busy when the clock runs out, it is left behind.
        """
        start = time.perf_counter()
        try:
            with clock or Clock(interruptible=False) as waiting:
                failure = self._failure(problem, seconds, waiting, f"{self.name} on the {program} program")
        except OutOfTime:
            return Run(program, self.name, "user_limit", None, time.perf_counter() - start, None)
        if failure is not None:
            elapsed = time.perf_counter() - start
            if not self.steps_in:
                self._require_suited(problem, failure)
            return Run(program, self.name, "solver_error", None, elapsed, None)
        stats, value = problem.solver_stats, problem.value
        seconds = time.perf_counter() - start if stats.solve_time is None else float(stats.solve_time)
        iterations = None if stats.num_iters is None else int(stats.num_iters)
        value = float(value) if value is not None and math.isfinite(value) else None
        return Run(program, self.name, problem.status, iterations, seconds, value)

    def _failure(self, problem: Any, seconds: float, clock: Clock, doing: str) -> BaseException | None:
        settings = {"verbose": self.verbose} | _defaults(self.name, problem) | dict(self.params)
        settings.setdefault("canon_backend", _backend(problem))
        if self.name in _TIME_LIMITS and math.isfinite(seconds):
            settings[_TIME_LIMITS[self.name]] = max(seconds, 1e-3)
        if self.name == "HIGHS" and "solver" in settings:  # CVXPY has an argument of that name
            settings["highs_options"] = {"solver": settings.pop("solver")}
        problem.unpack_results = partial(_unpack_quietly, problem)
        try:
            clock.wait(partial(problem.solve, solver=self.name, **settings), doing)
        except (OutOfTime, KeyboardInterrupt, SystemExit):
            problem.unpack_results = lambda *_: None  # A late answer must not set the variables.
            raise
        except BaseException as error:  # Each solver fails in its own way, and a panic in Rust is no Exception.
            return error
        return None

    def _require_suited(self, problem: Any, failure: BaseException) -> None:
        """After a failure: raise if the cause is the user's model, solver or settings, and not the numbers."""
        import cvxpy as cp

        x = cp.Variable()
        trivial = cp.Problem(cp.Minimize(x), [x >= 0])
        error = self._failure(trivial, math.inf, Clock(interruptible=False), self.name) if self.params else None
        # CVXPY reports a run that ended badly by a message, and wraps or passes on a solver's own complaint.
        if error is not None and not (isinstance(error, cp.SolverError) and isinstance(error.args[0], str)):
            raise InputError(f"{self.name} rejected solver_params={dict(self.params)}: {error}") from error
        try:
            problem.get_problem_data(self.name, canon_backend=_backend(problem))
        except cp.SolverError as error:
            message = f"{self.name} cannot take the cones of this program. Leave the solver out, or choose CLARABEL."
            raise Unsuited(message) from error
        except ValueError:  # The data overflowed, which is no fault of the choice.
            return
        except Exception as error:
            raise _unsupported(error) from error
        if isinstance(failure, NotImplementedError):
            raise _unsupported(failure) from failure


def _unsupported(error: BaseException) -> InputError:
    return InputError(f"CVXPY itself cannot solve this model as it is written: {type(error).__name__}: {error}")


def _unpack_quietly(problem: Any, solution: Any, chain: Any, inverse_data: Any) -> None:
    """``cvxpy.Problem.unpack_results`` without its warning about an inaccurate answer, which our proofs judge.

    A filter could hide that warning only for the whole process, and not safely from several threads.
    """
    import cvxpy as cp

    solution = chain.invert(solution, inverse_data)
    problem._solver_stats = cp.problems.problem.SolverStats.from_dict(solution.attr, chain.solver.name())
    if solution.status in cp.settings.ERROR:
        raise cp.SolverError(f"{chain.solver.name()} failed.")
    problem.unpack(solution)
