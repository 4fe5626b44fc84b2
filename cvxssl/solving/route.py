"""How one call is to get its answer, and the record of what it did on the way."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from cvxssl.errors import InputError
from cvxssl.programs.solvers import Run, Solver
from cvxssl.utils.arguments import as_flag, as_number
from cvxssl.utils.clock import Clock

if TYPE_CHECKING:
    import cvxpy as cp

#: Limits on the size of a program, which is about the number of entries in the solver's matrix: for the default route,
#: and for a solver that is named or has to step in. Clarabel takes up to half a second for the size 51,000.
SMALL_PROGRAM = 100_000
MODERATE_PROGRAM = 1_000_000
#: A shorter supervised fit is not to blame for a late answer.
_NOTICEABLE_SECONDS = 0.1


@dataclass(frozen=True)
class Options:
    """The arguments of ``Problem.solve``, as the user gave them."""

    solver: str | None = None
    exact: bool = False
    method: str = "auto"
    time_limit: float | None = None
    solver_params: Mapping[str, object] | None = None
    refine: bool = True
    verbose: bool = False
    prove: bool = True


@dataclass(frozen=True, eq=False)
class Route:
    """Checked options. ``runs`` and ``notes`` collect what happens, for the result and its report.

    Attributes
    ----------
    method : "direct" gives the program to a CVXPY solver; "newton" uses Newton's method alone
    is_asked_for : the user wants to see the solver run, so it does even where a theorem has the answer
    """

    method: str = "newton"
    solver: Solver = field(default_factory=Solver)
    refine: bool = True
    exact: bool = False
    prove: bool = True
    is_asked_for: bool = False
    clock: Clock = field(default_factory=Clock)
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def chosen(cls, options: Options, program_size: int) -> "Route":
        method = options.method
        if method not in ("auto", "direct", "newton"):
            raise InputError(f"Unknown method {method!r}. Choose 'auto', 'direct' or 'newton'.")
        if options.time_limit not in (None, math.inf) and as_number(options.time_limit, "time_limit") < 0:
            raise InputError(f"time_limit must not be negative, but is {options.time_limit}.")
        refine = as_flag(options.refine, "refine")
        is_named = options.solver is not None or options.solver_params is not None
        if method == "newton" and is_named:
            raise InputError(
                "The method 'newton' runs no solver. Leave out the solver and its settings, or the method."
            )
        is_asked_for = is_named or method == "direct" or (method == "auto" and not refine)
        if method == "auto":
            largest = MODERATE_PROGRAM if is_named else SMALL_PROGRAM
            method = "newton" if program_size > largest and refine else "direct"
        if method == "direct":
            import_module("cvxpy")  # before the clock starts: a short time limit is meant for solving
        return cls(
            method,
            Solver.named(options.solver, options.solver_params, as_flag(options.verbose, "verbose")),
            refine=refine or method == "newton",
            exact=bool(options.exact),
            prove=as_flag(options.prove, "prove"),
            is_asked_for=is_asked_for,
            clock=Clock(options.time_limit),
        )

    @property
    def met_unbounded(self) -> bool:
        """Whether a solver found that its program has no minimum."""
        return any(run.status.startswith("unbounded") for run in self.runs)

    def run(
        self,
        problem: "cp.Problem",
        program: str,
        weights: Callable[[], np.ndarray | None] | None = None,
        solver: Solver | None = None,
        unit: float = 1.0,
    ) -> Run:
        """Run our solver or another, and keep the record.

        Parameters
        ----------
        weights : gives what the solver found, after it has run
        unit : the program's objective is the user's divided by this
        """
        solver = solver or self.solver
        self.clock.tick(f"{solver.name} on the {program} program")
        seconds = self.clock.remaining
        if not self.is_asked_for:  # It leaves half of the time to the steps after it.
            seconds /= 2
        waiting = self.clock.extended()
        run = solver.run(problem, program, seconds, waiting).times(unit)
        if weights is not None and not waiting.ran_out:
            run = replace(run, model=weights())
        self.runs.append(run)
        return run

    @contextmanager
    def finishing_supervised_fit(self) -> Iterator[None]:
        """There is no answer without that fit, so it alone may overrun the time limit. The report then says so."""
        start = time.monotonic()
        yield
        seconds = time.monotonic() - start
        if self.clock.is_past_limit and seconds > _NOTICEABLE_SECONDS:
            self.notes.append(
                f"The supervised fit, which is always finished, took {seconds:.1f} s and overran the time limit."
            )
