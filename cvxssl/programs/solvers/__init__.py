"""Running one of CVXPY's solvers, and the record of what it did. Its status is reported, and never trusted."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from cvxssl.errors import InputError, SolverError
from cvxssl.programs.solvers.call import TAKE_CTRL_C, TIME_LIMITS, Unsuited, solve_until, unpack
from cvxssl.programs.solvers.compiling import Prepared
from cvxssl.programs.solvers.stopping import solve_stoppably
from cvxssl.utils.clock import Clock, OutOfTime

if TYPE_CHECKING:
    import cvxpy as cp
    from cvxpy.reductions.solution import Solution

__all__ = ["Run", "Solver", "Unsuited", "installed"]

#: Up to this size of a program, compiling it, the solver's setup and one iteration are brief.
SMALL_SIZE = 400_000
#: Up to this size, so is the whole run of a solver that has no time limit of its own.
TINY_SIZE = 50_000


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
        if self.value is None:
            return self
        return replace(self, value=self.value * unit)


@cache
def installed() -> list[str]:
    import cvxpy as cp

    return sorted(cp.installed_solvers())


@dataclass(frozen=True)
class Solver:
    """A solver by CVXPY's name, with the user's settings.

    One that ``steps_in`` was nobody's choice, so it just fails on a program that it is not suited to.
    """

    name: str = "CLARABEL"
    params: Mapping[str, object] = field(default_factory=dict)
    verbose: bool = False
    steps_in: bool = False

    @classmethod
    def named(cls, name: object, params: object = None, verbose: bool = False) -> "Solver":
        """From the user's ``solver`` and ``solver_params``."""
        if name is None:
            name = cls.name
        elif not isinstance(name, str) or name.upper() not in installed():
            raise InputError(f"Unknown solver {name!r}, or it is not installed. Choose from {', '.join(installed())}.")
        if params is None:
            params = {}
        if not isinstance(params, Mapping):
            raise InputError(f"solver_params must be a dict of the solver's settings, not {params!r}.")
        return cls(name.upper(), params, verbose)

    def run(self, problem: "cp.Problem", program: str, seconds: float = math.inf, clock: Clock | None = None) -> Run:
        """Solve the problem, and leave the answer in its variables and constraints.

        The solver is asked to stop after ``seconds``. If it is still busy when the clock runs out, it is stopped.
        """
        start = time.perf_counter()
        try:
            with clock or Clock(interruptible=False) as waiting:
                solution = self._solve(problem, seconds, waiting, f"{self.name} on the {program} program")
            unpack(solution, problem)
        except OutOfTime:
            return Run(program, self.name, "user_limit", None, time.perf_counter() - start, None)
        except (SolverError, InputError) as failure:
            elapsed = time.perf_counter() - start
            if not self.steps_in:
                self._require_valid_params()
                if isinstance(failure, InputError):
                    raise
            return Run(program, self.name, "solver_error", None, elapsed, None)

        solve_time = solution.attr.get("solve_time")
        if solve_time is None:
            solve_time = time.perf_counter() - start
        iterations = solution.attr.get("num_iters")
        if iterations is not None:
            iterations = int(iterations)
        value = None
        if problem.value is not None and math.isfinite(problem.value):
            value = float(problem.value)
        return Run(program, self.name, solution.status, iterations, float(solve_time), value)

    def _solve(self, problem: "cp.Problem", seconds: float, clock: Clock, doing: str) -> "Solution":
        prepared = Prepared.of(problem, self.name)
        solve = partial(solve_until, prepared, self.name, self._settings(problem))
        seconds = min(seconds, clock.remaining)
        if self.name in TIME_LIMITS or math.isinf(seconds):
            is_small = prepared.size <= SMALL_SIZE
        else:
            is_small = prepared.size <= TINY_SIZE
        if is_small and self.name in TAKE_CTRL_C:  # It heeds Ctrl-C, so it may stay in this process for any time.
            clock.check(doing)
            return solve(time.monotonic() + seconds)
        return solve_stoppably(solve, self._is_finished, is_small=is_small, seconds=seconds, clock=clock, doing=doing)

    def _is_finished(self, solution: "Solution") -> bool:
        """Whether more time could not change the answer. At its time limit, a solver may call it inaccurate."""
        return solution.status in ("optimal", "infeasible", "unbounded") or self.name not in TIME_LIMITS

    def _settings(self, problem: "cp.Problem") -> dict[str, object]:
        settings: dict[str, object] = {"verbose": self.verbose}
        if self.name == "SCS":  # Its own tolerances are too loose for a start.
            settings |= {"eps_abs": 1e-6, "eps_rel": 1e-6, "max_iters": 20_000}
        if self.name == "HIGHS":  # Its active-set method can cycle without end.
            settings["qp_iteration_limit"] = 1000 + 20 * sum(variable.size for variable in problem.variables())
        settings.update(self.params)
        return settings

    def _require_valid_params(self) -> None:
        """After a failure: the settings are its cause if the solver raises even on min x, x ≥ 0."""
        import cvxpy as cp

        if not self.params:
            return
        x = cp.Variable()
        trivial = cp.Problem(cp.Minimize(x), [x >= 0])
        try:
            solve_until(Prepared.of(trivial, self.name), self.name, self._settings(trivial), math.inf)
        except (SolverError, InputError) as error:
            raise InputError(f"{self.name} rejected solver_params={dict(self.params)}: {error}") from error
