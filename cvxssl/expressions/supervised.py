"""The supervised fit of any convex model: its floats, where the true minimisers lie, and a lower bound on min R."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Exact
from cvxssl.arithmetic.ties import NotRational
from cvxssl.errors import InputError, SolverError
from cvxssl.expressions import no_baseline
from cvxssl.expressions.exact.descent import Minimum, descend
from cvxssl.expressions.exact.least_norm import exact_least_norm
from cvxssl.expressions.exact.point import ExactProgram, past_limits
from cvxssl.expressions.game import multipliers_of
from cvxssl.expressions.model import ConvexModel, solvers_after
from cvxssl.expressions.newton import flatness
from cvxssl.expressions.newton.flatness import Flatness
from cvxssl.expressions.newton.least_norm import least_norm
from cvxssl.expressions.newton.refine import Refined, refine, start_at
from cvxssl.expressions.proofs.bounds import Bound, GraphLocation, local_bound, location_from, planes_bound
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.proofs.local import LocalBound
from cvxssl.programs.pessimistic import supervised_program
from cvxssl.programs.solvers import Run, Solver
from cvxssl.utils.clock import Clock, OutOfTime

_TIGHT = Solver(params={"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12})
#: Two floats of one fit may differ by this part of each weight, which counts as at most so many units.
_SAME_FIT = 1e-6
_MOST_UNITS = 100
#: Of several minimisers, the shortest is found in rationals up to the first number of scalars, and up to the second
#: where floats fail. The descent then gets so many steps.
_ALWAYS_EXACT = 16
_ELSE_EXACT = 128
_EXACT_STEPS = 2_000
#: Planes aim to bound min R to this part of the risk's unit.
_PRECISION = 1e-10
#: Where the minimiser is not unique planes seldom succeed, so they are tried only up to so many scalars.
_FEW_SCALARS = 32
#: Of more scalars, a proved box is not narrowed by an estimate.
_MANY_SCALARS = 256


class _Fit(NamedTuple):
    """``bound`` is the local proof, if that goes through. ``error`` is given for one of several minimisers."""

    point: Point
    refined: Refined
    bound: LocalBound | None
    error: np.ndarray | None = None

    @property
    def is_unique(self) -> bool:
        return self.bound is not None and self.bound.shows_uniqueness


class SupervisedFit:
    """Every solver must be judged against the same floats, so these come from Clarabel, whichever is named."""

    def __init__(self, model: ConvexModel) -> None:
        self.model = model
        self.game = model.game
        self.runs: list[Run] = []
        self._unit = 1.0
        self._multipliers: list[np.ndarray] = []
        self._first: _Fit | None = None
        self._planes: list[Bound | None] = []
        self._location: GraphLocation | None = None
        self._exact: list[Minimum | None] = []

    @cached_property
    def w(self) -> np.ndarray:
        """Of several minimisers, the one of least norm."""
        if self.model.has_rules:
            return self._fit.point.w
        solution = self._solution(Clock(interruptible=False))
        no_baseline.require_determined(self.model, solution)
        no_baseline.require_minimum(self.game, self._ridged, self._unit)
        tight = self._solved(_TIGHT)[1]
        return solution if tight is None else tight

    @property
    def refined(self) -> Refined:
        return self._fit.refined

    @property
    def is_one_of_several(self) -> bool:
        """As far as floats tell."""
        return self._fit.error is not None and self._is_level

    def require_shortest(self) -> None:
        """For a baseline. An arbitrary one of several minimisers would give the game another value."""
        if self.model.has_rules and self._is_level_without_choice:
            raise SolverError(
                "The risk has several minimisers, and the one of least norm was not found. Add a small L2 penalty on "
                "all variables, bring the columns to one scale, or supply a baseline."
            )

    @property
    def _is_level_without_choice(self) -> bool:
        error = self._fit.error
        return error is not None and bool(np.isinf(error).all()) and self._is_level

    def bound(self, clock: Clock) -> Bound | None:
        """On min R. None where none is found, as when R is flat in some direction."""
        try:
            fit = self._some_minimiser(clock)
        except (InputError, SolverError, OutOfTime):  # A supplied baseline needs no supervised fit.
            return None
        if fit.bound is not None:
            return fit.bound
        if not self._planes:
            bound = None
            if len(fit.point.w) <= _FEW_SCALARS or not self._is_level:
                interior = self.model.interior(fit.point.w, with_costs=False)
                bound = planes_bound(
                    self.model.feasible(False), None, fit.point, interior, _PRECISION * self._unit, clock
                )
            if bound is None and clock.remaining <= 0:
                return None
            self._planes.append(bound)
        return self._planes[0]

    def location(self, clock: Clock) -> GraphLocation | None:
        """Where every minimiser is proved to lie, if that is found in time."""
        bound = self.bound(clock)
        if self._location is None and bound is not None:
            with suppress(OutOfTime):
                self._location = location_from(bound, self._first_fit.point, clock.extended())
        return self._location

    def exact(self, clock: Clock) -> Minimum | None:
        """w_sup in rationals, where it is rational."""
        _ = self._fit  # That may find it on the way.
        if not self._exact:
            self._exact.append(self._exact_minimum(clock))
        return self._exact[0]

    def has_minimiser(self, clock: Clock) -> bool:
        """Whether that is proved. Without one, a theorem on all minimisers says nothing of the baseline."""
        stated = self.model.stated
        is_bounded = bool(stated.graph.attributes[stated.risk].nonneg.all())
        return (is_bounded and not self.model.has_asymptote) or self.bound(clock) is not None

    def excess(self, w: np.ndarray, clock: Clock) -> float:
        """An upper bound on R(w) − min R."""
        bound = self.bound(clock)
        if bound is None:
            return math.inf
        return max((self._risk(w) - bound.value).upper, 0.0)

    @cached_property
    def error(self) -> np.ndarray:
        """How far each of the floats may be from w_sup: by the local proof, or by an estimate where that is less."""
        fit = self._fit
        if fit.error is not None:
            return fit.error
        proved = np.full(len(self.w), math.inf) if fit.bound is None else fit.bound.radius
        if len(self.w) > (_MANY_SCALARS if fit.is_unique else flatness.MAX_SCALARS):
            return proved
        return np.fmin(proved, self._estimated_error(fit.point, fit.refined))

    def _estimated_error(self, point: Point, refined: Refined) -> np.ndarray:
        return Flatness(refined).error() + np.abs(point.w - refined.x)

    def _risk(self, w: np.ndarray) -> Interval:
        root = self.model.stated.risk
        return self.model.stated.graph.values(Interval.of(w[:, None]), [root])[root][0, 0]

    def tolerance(self, w: np.ndarray) -> np.ndarray:
        """How far two floats of one fit, as from two machines, may differ. A large offset excuses only rounding."""
        units = self.model.units
        sizes = np.minimum(np.abs(w), _MOST_UNITS * units) + np.minimum(units, 1)
        return _SAME_FIT * sizes + 16 * np.spacing(np.abs(w))

    def _solution(self, clock: Clock) -> np.ndarray:
        """A solver's. Its tolerances assume a risk of about 1, so a smaller one is scaled up and solved again."""
        self._unit = 1.0
        w = self._by_any_solver(clock)
        self._unit = self.model.unit(w, with_costs=False)
        if self._unit < 1:
            with suppress(InputError, SolverError):  # The first answer stands if the scaling upsets the solvers.
                return self._by_any_solver(clock)
        return w

    def _by_any_solver(self, clock: Clock) -> np.ndarray:
        for solver in solvers_after(Solver()):
            clock.check("fitting the labeled rows")
            run, w = self._solved(solver, clock=clock)
            if run.status.startswith("infeasible"):
                raise no_baseline.conflict(self.game)
            if run.status.startswith("unbounded"):
                no_baseline.require_bounded(self.game, self._ridged)
            if w is not None:
                self.runs[:] = [replace(run, model=w)]
                return w
        raise SolverError("No solver solved the supervised program. Rescale the data, or add a penalty.")

    def _solved(
        self, solver: Solver, ridge: np.ndarray | None = None, clock: Clock | None = None
    ) -> tuple[Run, np.ndarray | None]:
        """min R / unit + ridge·w²."""
        costs, given, solved = self.game.for_solver(self.game.supervised)
        costs = costs.in_units_of(self._unit)
        if ridge is not None:
            places = self.game.layout.places
            squares = [cp.sum_squares(cp.multiply(np.sqrt(ridge[places[name]]), part)) for name, part in given.items()]
            costs = costs._replace(risk=sum(squares, costs.risk))
        run = solver.run(supervised_program(costs), "supervised", math.inf if clock is None else clock.remaining, clock)
        if ridge is None and run.is_solved:
            self._multipliers = multipliers_of(costs, self.game.stated, self._unit)
        return run.times(self._unit), solved() if run.is_solved else None

    def _ridged(self, ridge: np.ndarray | float) -> np.ndarray | None:
        """A number stands for that ridge in each scalar's units."""
        if not isinstance(ridge, np.ndarray):
            ridge = ridge / np.minimum(self.model.units, 1) ** 2
        for solver in (_TIGHT, Solver()):
            _, w = self._solved(solver, ridge)
            if w is not None:
                return w
        return None

    @property
    def _first_fit(self) -> _Fit:
        with Clock(interruptible=False) as clock:
            return self._some_minimiser(clock)

    def _some_minimiser(self, clock: Clock) -> _Fit:
        if self._first is None:
            try:
                start = self._solution(clock)
            except SolverError:  # Newton's method steps in.
                model = self.model
                inside = model.inside_domains(np.zeros(len(model.units)), with_costs=False)
                far = refine(model.supervised_program, inside, model.units, clock, is_near=False)
                if not far.converged:
                    raise
                start = far.x
            self._first = self._refined(start, clock)
        return self._first

    def _refined(self, solution: np.ndarray, clock: Clock) -> _Fit:
        model = self.model
        flat = model.supervised_program
        start = model.inside_domains(solution, with_costs=False)
        refined = refine(flat, start, model.units, clock, flat.program.as_slopes(self._multipliers))
        point = model.point_near(refined.x, with_costs=False)
        if not refined.converged or point is None:
            plain = model.point_near(solution, with_costs=False)
            if plain is not None and (point is None or self._risk(plain.w).upper < self._risk(point.w).lower):
                point = plain
                refined = start_at(model.supervised_program, plain.w, model.units, refined.slopes)
        if point is None:
            raise SolverError(
                "No point was found that provably meets the constraints. If several inequalities together force an "
                "equality, state that equality."
            )
        return _Fit(point, refined, local_bound(model.feasible(with_costs=False), None, point, refined, clock))

    @cached_property
    def _flatness(self) -> Flatness | None:
        refined = self._first_fit.refined
        return Flatness(refined) if len(refined.x) <= flatness.MAX_SCALARS else None

    @property
    def _is_level(self) -> bool:
        """Whether R seems constant along some directions from the first fit."""
        return self._flatness is not None and bool(self._flatness.directions.size) and self._flatness.is_level

    @cached_property
    def _fit(self) -> _Fit:
        first = self._first_fit
        if first.is_unique:
            return first
        is_curved = self._flatness is not None and not self._flatness.directions.size
        if not is_curved:
            no_baseline.require_determined(self.model, first.point.w)
        if first.bound is None and self.model.has_asymptote and not (is_curved and first.refined.converged):
            no_baseline.require_minimum(self.game, self._ridged, self._unit)
        if is_curved:
            return first
        return self._shortest(first) or first._replace(error=np.full(len(first.point.w), math.inf))

    def _shortest(self, first: _Fit) -> _Fit | None:
        """The minimiser of least norm, or None where that cannot be told."""
        size = len(first.point.w)
        fit = self._shortest_in_rationals(first) if size <= _ALWAYS_EXACT else None
        if fit is None and self._is_level:
            fit = self._shortest_in_floats(first)
        if fit is None and _ALWAYS_EXACT < size <= _ELSE_EXACT:
            fit = self._shortest_in_rationals(first)
        return fit

    def _shortest_in_floats(self, first: _Fit) -> _Fit | None:
        with Clock(interruptible=False) as clock:
            shortest = least_norm(first.refined, self.game.norms, self._ridged, clock)
        point = None if shortest is None else self.model.point_near(shortest.x, with_costs=False)
        if shortest is None or point is None:
            return None
        flat = self.model.supervised_program
        here = flat.objective * flat.entries_at(point.w)  # These terms leave out the risk's constant.
        there = flat.objective * flat.entries_at(first.point.w)
        if (
            not (here - there).sum()
            <= _PRECISION * max(first.refined.scale, shortest.scale) + 1e-14 * np.abs(there).sum()
        ):
            return None
        return _Fit(point, shortest, first.bound, self._estimated_error(point, shortest) + self.tolerance(point.w) / 10)

    def _shortest_in_rationals(self, first: _Fit) -> _Fit | None:
        model = self.model
        if not self._is_linear_quadratic or past_limits(model.stated):
            return None
        shortest = None
        with suppress(NotRational, OutOfTime), Clock(interruptible=False) as clock, clock.allowance(_EXACT_STEPS):
            shortest = exact_least_norm(first.refined, Exact.of(first.point.feasible), self.game.norms, clock)
        point = None if shortest is None else model.point_near(shortest.w, with_costs=False)
        if shortest is None or point is None:
            return None
        self._exact.append(shortest.minimum)
        refined = start_at(model.supervised_program, point.w, model.units, first.refined.slopes)
        return _Fit(point, refined, first.bound, np.abs(point.w - shortest.w) + np.spacing(np.abs(point.w)))

    @property
    def _is_linear_quadratic(self) -> bool:
        program = self.model.supervised_program.program
        return program.is_linear_quadratic and program.is_convex

    def _exact_minimum(self, clock: Clock) -> Minimum | None:
        fit = self._fit
        if not self._is_linear_quadratic:
            return None
        start = Exact.of(fit.point.feasible)
        found = None
        with suppress(NotRational):
            if fit.is_unique:
                found = descend(
                    ExactProgram(self.model.supervised_program.program, None, clock), fit.refined, lambda: start
                )
            else:
                shortest = exact_least_norm(fit.refined, start, self.game.norms, clock)
                found = None if shortest is None else shortest.minimum
        if found is None or (np.abs(found.x.floats() - self.w) > self.tolerance(self.w)).any():
            return None
        return found
