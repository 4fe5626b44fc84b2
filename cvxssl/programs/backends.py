"""The conic solvers, by CVXPY's names. Their answer is a starting point, and their status is never trusted."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from cvxssl.clock import Clock
from cvxssl.errors import InputError
from cvxssl.newton.program import Program, State


class _Solver(NamedTuple):
    package: str
    settings: dict[str, Any]
    time_limit: str | None
    has_cones: bool = True


SOLVERS = {
    "CLARABEL": _Solver("clarabel", {}, "time_limit"),
    "ECOS": _Solver("ecos", {}, None),
    "SCS": _Solver("scs", {"eps_abs": 1e-6, "eps_rel": 1e-6, "max_iters": 20_000}, "time_limit_secs"),
    "HIGHS": _Solver("highspy", {"qp_iteration_limit": 100_000}, "time_limit", has_cones=False),
}


@dataclass(frozen=True)
class Backend:
    """A solver with its settings. ``notes`` collects what went wrong, for the report."""

    name: str
    params: Mapping[str, Any]
    clock: Clock
    notes: list[str] = field(default_factory=list)

    @classmethod
    def named(cls, name: Any, params: Any, clock: Clock) -> "Backend":
        name = "CLARABEL" if name is None else name
        if not isinstance(name, str) or name.upper() not in SOLVERS:
            raise InputError(f"Unknown solver {name!r}. Choose from {', '.join(SOLVERS)}.")
        if find_spec(SOLVERS[name.upper()].package) is None:
            raise InputError(f"The solver {name} is not installed here. Leave it out, or choose CLARABEL.")
        if params is not None and not isinstance(params, Mapping):
            raise InputError(f"solver_params must be a dict of the solver's settings, not {params!r}.")
        return cls(name.upper(), params or {}, clock)

    def __call__(self, program: Program, state: State) -> State:
        """The solver's solution as a state; the given state if it has none."""
        import cvxpy as cp

        from cvxssl.programs.dcp import formulate

        solver, w = SOLVERS[self.name], cp.Variable(program.layout.size)
        formulation = formulate(program, w)
        problem = formulation.problem()
        if not solver.has_cones and not problem.is_qp():
            raise InputError(
                f"{self.name} solves only linear and quadratic programs, and this loss and surrogate need cones. "
                "Leave the solver out, or choose CLARABEL."
            )
        self.clock.tick(f"{self.name} on {program.n_rows:,} rows")
        settings = solver.settings | dict(self.params)
        if solver.time_limit and math.isfinite(self.clock.remaining):
            settings[solver.time_limit] = max(self.clock.remaining, 1e-3)
        if self.name == "HIGHS" and "solver" in settings:  # CVXPY has an argument of that name
            settings["highs_options"] = {"solver": settings.pop("solver")}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                problem.solve(solver=self.name, **settings)
        except Exception as error:  # Each solver complains in its own way.
            if self.params and not isinstance(error, cp.SolverError):
                raise InputError(f"{self.name} rejected solver_params={dict(self.params)}: {error}") from error
        x = None if w.value is None else np.append(w.value, formulation.multipliers.value if len(program.h) else [])
        if x is None or problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE) or not np.isfinite(x).all():
            self.notes.append(
                f"{self.name} gave no solution ({problem.status or 'it failed'}), so Newton's method did."
            )
            return state
        shares = state.shares.copy()
        for option, rows, constraint in formulation.maxes:
            shares[option, rows] = np.maximum(constraint.dual_value, 1e-300)
        return replace(state, x=x, shares=shares / shares.sum(0), width=min(state.width, 1e-3))
