"""min R by CVXPY's solvers, whose answer is where the supervised fit starts."""

from contextlib import suppress
from dataclasses import replace

import cvxpy as cp
import numpy as np

from cvxssl.errors import InputError, SolverError
from cvxssl.expressions import no_baseline
from cvxssl.expressions.game import multipliers_of
from cvxssl.expressions.model import ConvexModel, solvers_after
from cvxssl.expressions.newton.refine import refine
from cvxssl.programs.pessimistic import supervised_program
from cvxssl.programs.solvers import Run, Solver
from cvxssl.utils.clock import Clock

_TIGHT = Solver(params={"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12})
_DOING = "fitting the labeled rows"


class SupervisedProgram:
    """Every solver must be judged against the same floats, so these come from Clarabel, whichever is named.

    Attributes
    ----------
    unit : the solver minimises R / unit
    multipliers : those of the first constraints, at the solution
    """

    def __init__(self, model: ConvexModel) -> None:
        self.model = model
        self.runs: list[Run] = []
        self.unit = 1.0
        self.multipliers: list[np.ndarray] = []
        self._solution: np.ndarray | None = None

    def solution(self, clock: Clock) -> np.ndarray:
        """Newton's method steps in where every solver fails."""
        if self._solution is None:
            try:
                self._solution = self._in_units(clock)
            except SolverError:
                self._solution = self._by_newton(clock)
                if self._solution is None:
                    raise
        return self._solution

    def unscaled_solution(self, clock: Clock) -> np.ndarray:
        """The first answer of a solver, which needs no graph."""
        self.unit = 1.0
        return self._by_any_solver(clock)

    def tight_solution(self, clock: Clock) -> np.ndarray:
        """For a model that Newton's method cannot refine."""
        solution = self.solution(clock)
        _, tight = self._solved(_TIGHT, clock)
        if tight is None:
            return solution
        return tight

    def ridged(self, ridge: np.ndarray | float, clock: Clock) -> np.ndarray | None:
        """argmin R / unit + ridge·w². A number stands for that ridge in each scalar's units."""
        if not isinstance(ridge, np.ndarray):
            ridge = ridge / np.minimum(self.model.units, 1) ** 2
        for solver in (_TIGHT, Solver()):
            _, w = self._solved(solver, clock, ridge)
            if w is not None:
                return w
        return None

    def _in_units(self, clock: Clock) -> np.ndarray:
        """A solver's tolerances assume a risk of about 1, so a smaller one is scaled up and solved again."""
        w = self.unscaled_solution(clock)
        self.unit = self.model.unit(w, with_costs=False)
        if self.unit < 1:
            with suppress(InputError, SolverError):  # The first answer stands if the scaling upsets the solvers.
                return self._by_any_solver(clock)
        return w

    def _by_any_solver(self, clock: Clock) -> np.ndarray:
        game = self.model.game
        for solver in solvers_after(Solver()):
            run, w = self._solved(solver, clock)
            if run.status.startswith("infeasible"):
                raise no_baseline.conflict(game)
            if run.status.startswith("unbounded"):
                no_baseline.require_bounded(game, lambda ridge: self.ridged(ridge, clock))
            if w is not None:
                self.runs[:] = [replace(run, model=w)]
                return w
        raise SolverError("No solver solved the supervised program. Rescale the data, or add a penalty.")

    def _by_newton(self, clock: Clock) -> np.ndarray | None:
        model = self.model
        if not model.has_rules:
            return None
        start = model.inside_domains(np.zeros(len(model.units)), with_costs=False)
        refined = refine(model.supervised_program, start, model.units, clock, is_near=False)
        if not refined.converged:
            return None
        return refined.x

    def _solved(self, solver: Solver, clock: Clock, ridge: np.ndarray | None = None) -> tuple[Run, np.ndarray | None]:
        """A run that the clock cuts short raises ``OutOfTime``, so that it is not taken for a failure."""
        clock.check(_DOING)
        game = self.model.game
        costs, given, solved = game.for_solver(game.supervised._replace(common=[], by_label=[]))
        costs = costs.in_units_of(self.unit)
        if ridge is not None:
            places = game.layout.places
            squares = [cp.sum_squares(cp.multiply(np.sqrt(ridge[places[name]]), part)) for name, part in given.items()]
            costs = costs._replace(risk=sum(squares, costs.risk))
        run = solver.run(supervised_program(costs), "supervised", clock.remaining, clock).times(self.unit)
        if run.status != "optimal":
            clock.check(_DOING)
        if not run.is_solved:
            return run, None
        if ridge is None:
            self.multipliers = multipliers_of(costs, game.stated, self.unit)
        return run, solved()
