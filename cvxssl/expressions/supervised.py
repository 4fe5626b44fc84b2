"""The supervised fit of any convex model: its floats, where the true minimisers lie, and a lower bound on min R."""

import math
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.arithmetic.ties import NotRational
from cvxssl.errors import InputError, SolverError
from cvxssl.expressions import no_baseline
from cvxssl.expressions.exact.descent import Minimum, descend
from cvxssl.expressions.exact.least_norm import exact_least_norm
from cvxssl.expressions.exact.point import ExactProgram
from cvxssl.expressions.minimisers import Minimiser, shortest_minimiser, some_minimiser, tolerance, unrefined
from cvxssl.expressions.newton.refine import Refined
from cvxssl.expressions.proofs.bounds import Bound, GraphLocation, location_from, planes_bound
from cvxssl.expressions.supervised_program import SupervisedProgram
from cvxssl.utils.clock import Clock, OutOfTime

#: Planes aim to bound min R to this part of the risk's unit.
_PRECISION = 1e-10
#: Where the minimiser is not unique planes seldom succeed, so they are tried only up to so many scalars.
_FEW_SCALARS = 32
#: Of more scalars, a proved box is not narrowed by an estimate.
_MANY_SCALARS = 256


class SupervisedFit:
    """Each part is found when it is first needed, and kept. A ``given`` minimiser is taken as it is."""

    def __init__(self, program: SupervisedProgram, given: Minimiser | None = None) -> None:
        self.program = program
        self.model = program.model
        self._first = given
        self._shortest = given
        self._planes: list[Bound | None] = []
        self._location: GraphLocation | None = None
        self._exact: list[Minimum | None] = []

    def run_solver(self) -> None:
        """The part that is finished whatever the time limit."""
        with Clock(interruptible=False) as clock:
            self.program.solution(clock)

    def within(self, clock: Clock) -> "SupervisedFit":
        """This fit or, if the time runs out before it is refined, one that has the solver's answer as its floats."""
        if not self.model.has_rules:
            return self
        try:
            self._shortest_minimiser(clock.extended())
        except OutOfTime:
            given = unrefined(self.program, clock)
            if given is not None:
                return SupervisedFit(self.program, given)
        return self

    @cached_property
    def w(self) -> np.ndarray:
        """Of several minimisers, the one of least norm."""
        if self.model.has_rules:
            return self._minimiser.point.w
        program = self.program
        with Clock(interruptible=False) as clock:
            no_baseline.require_determined(self.model, program.solution(clock))
            no_baseline.require_minimum(self.model.game, partial(program.ridged, clock=clock), program.unit)
            return program.tight_solution(clock)

    @property
    def refined(self) -> Refined:
        return self._minimiser.refined

    @property
    def is_one_of_several(self) -> bool:
        """As far as floats tell."""
        return self._minimiser.is_one_of_several

    def require_shortest(self) -> None:
        """For a baseline. An arbitrary one of several minimisers would give the game another value."""
        if self.model.has_rules and self.is_one_of_several and np.isinf(self.error).all():
            raise SolverError(
                "The risk has several minimisers, and the one of least norm was not found. Add a small L2 penalty on "
                "all variables, bring the columns to one scale, or supply a baseline."
            )

    def bound(self, clock: Clock) -> Bound | None:
        """On min R. None where none is found, as when R is flat in some direction."""
        try:
            first = self._some_minimiser(clock)
        except (InputError, SolverError, OutOfTime):  # A supplied baseline needs no supervised fit.
            return None
        if first.bound is not None:
            return first.bound
        if not self._planes:
            bound = self._by_planes(first, clock)
            if bound is None and clock.remaining <= 0:
                return None
            self._planes.append(bound)
        return self._planes[0]

    def _by_planes(self, first: Minimiser, clock: Clock) -> Bound | None:
        if clock.remaining <= 0 or (len(first.point.w) > _FEW_SCALARS and first.is_level):
            return None
        feasible = self.model.feasible(with_costs=False)
        interior = self.model.interior(first.point.w, with_costs=False)
        return planes_bound(feasible, None, first.point, interior, _PRECISION * self.program.unit, clock)

    def location(self, clock: Clock) -> GraphLocation | None:
        """Where every minimiser is proved to lie, if that is found in time."""
        bound = self.bound(clock)
        if self._location is None and bound is not None:
            with suppress(OutOfTime):
                self._location = location_from(bound, self._some_minimiser(clock).point, clock.extended())
        return self._location

    def exact(self, clock: Clock) -> Minimum | None:
        """w_sup in rationals, where it is rational."""
        if self._minimiser.exact is not None:
            return self._minimiser.exact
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
        return max((self.model.risk_at(w) - bound.value).upper, 0.0)

    @cached_property
    def error(self) -> np.ndarray:
        """How far each of the floats may be from w_sup: by the local proof, or by an estimate where that is less."""
        minimiser = self._minimiser
        if minimiser.error is not None:
            return minimiser.error
        if minimiser.bound is None:
            return minimiser.estimated_error()
        if minimiser.is_unique and len(self.w) > _MANY_SCALARS:
            return minimiser.bound.radius
        return np.fmin(minimiser.bound.radius, minimiser.estimated_error())

    def is_near(self, w: np.ndarray) -> bool:
        """Whether these could be the floats of this fit from another machine."""
        return bool((np.abs(w - self.w) <= tolerance(self.model, self.w)).all())

    @property
    def _minimiser(self) -> Minimiser:
        with Clock(interruptible=False) as clock:
            return self._shortest_minimiser(clock)

    def _some_minimiser(self, clock: Clock) -> Minimiser:
        if self._first is None:
            self._first = some_minimiser(self.program, clock)
        return self._first

    def _shortest_minimiser(self, clock: Clock) -> Minimiser:
        if self._shortest is None:
            self._shortest = shortest_minimiser(self.program, self._some_minimiser(clock), clock)
        return self._shortest

    def _exact_minimum(self, clock: Clock) -> Minimum | None:
        if not self.model.has_linear_quadratic_risk:
            return None
        clock.check("solving in rationals")
        minimiser = self._minimiser
        start = Exact.of(minimiser.point.feasible)
        found = None
        with suppress(NotRational):
            if minimiser.is_unique:
                program = ExactProgram(self.model.supervised_program.program, None, clock)
                found = descend(program, minimiser.refined, lambda: start)
            else:
                shortest = exact_least_norm(minimiser.refined, start, self.model.game.norms, clock)
                found = None if shortest is None else shortest.minimum
        if found is None or not self.is_near(found.x.floats()):
            return None
        return found
