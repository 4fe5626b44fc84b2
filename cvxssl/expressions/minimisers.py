"""From a solver's answer to a minimiser of R that meets the constraints, and from that to the one of least norm."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.arithmetic.ties import NotRational
from cvxssl.errors import SolverError
from cvxssl.expressions import no_baseline
from cvxssl.expressions.exact.descent import Minimum
from cvxssl.expressions.exact.least_norm import exact_least_norm
from cvxssl.expressions.exact.point import past_limits
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.newton import flatness
from cvxssl.expressions.newton.flatness import Flatness
from cvxssl.expressions.newton.least_norm import least_norm
from cvxssl.expressions.newton.refine import Refined, refine, start_at
from cvxssl.expressions.proofs.bounds import local_bound
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.proofs.local import LocalBound
from cvxssl.expressions.supervised_program import SupervisedProgram
from cvxssl.utils.clock import Clock, OutOfTime

#: Two floats of one fit may differ by this part of each weight, which counts as at most so many units.
_SAME_FIT = 1e-6
_MOST_UNITS = 100
#: Of several minimisers, the shortest is found in rationals up to the first number of scalars, and up to the second
#: where floats fail. The descent then gets so many steps.
_ALWAYS_EXACT = 16
_ELSE_EXACT = 128
_EXACT_STEPS = 2_000
#: Two minimisers may differ in R by this part of what it varies by.
_SAME_RISK = 1e-10
_DOING = "finding the minimiser of least norm"


@dataclass(frozen=True, eq=False)
class Minimiser:
    """A minimiser of R in floats.

    Attributes
    ----------
    bound : the local proof, if that goes through
    error : how far each float may be from w_sup, where that proof cannot tell. It is ∞ for an arbitrary minimiser.
    is_one_of_several : as far as floats tell
    exact : the same in rationals, if it was found in those
    """

    point: Point
    refined: Refined
    bound: LocalBound | None = None
    error: np.ndarray | None = None
    is_one_of_several: bool = False
    exact: Minimum | None = None

    @property
    def is_unique(self) -> bool:
        return self.bound is not None and self.bound.shows_uniqueness

    @cached_property
    def flatness(self) -> Flatness | None:
        if len(self.refined.x) > flatness.MAX_SCALARS:
            return None
        return Flatness(self.refined)

    @property
    def is_curved(self) -> bool:
        """Whether R seems to bend in every direction from here."""
        return self.flatness is not None and not self.flatness.directions.size

    @property
    def is_level(self) -> bool:
        """Whether R seems constant along some directions from here."""
        return self.flatness is not None and not self.is_curved and self.flatness.is_level

    def estimated_error(self) -> np.ndarray:
        """How far each float seems to be from the nearest minimiser."""
        if self.flatness is None:
            return np.full(len(self.point.w), math.inf)
        return self.flatness.error() + np.abs(self.point.w - self.refined.x)


def tolerance(model: ConvexModel, w: np.ndarray) -> np.ndarray:
    """How far two floats of one fit, as from two machines, may differ. A large offset excuses only rounding."""
    sizes = np.minimum(np.abs(w), _MOST_UNITS * model.units) + np.minimum(model.units, 1)
    return _SAME_FIT * sizes + 16 * np.spacing(np.abs(w))


def unrefined(program: SupervisedProgram, clock: Clock) -> Minimiser | None:
    """The solver's answer, moved into the constraints; None if that fails."""
    model = program.model
    point = model.point_near(program.solution(clock), with_costs=False)
    if point is None:
        return None
    flat = model.supervised_program
    refined = start_at(flat, point.w, model.units, flat.program.as_slopes(program.multipliers))
    return Minimiser(point, refined, error=np.full(len(point.w), math.inf))


def some_minimiser(program: SupervisedProgram, clock: Clock) -> Minimiser:
    """The solver's answer, refined by Newton's method."""
    model = program.model
    flat = model.supervised_program
    solution = program.solution(clock)
    start = model.inside_domains(solution, with_costs=False)
    refined = refine(flat, start, model.units, clock, flat.program.as_slopes(program.multipliers))
    point = model.point_near(refined.x, with_costs=False)
    if not refined.converged or point is None:
        plain = model.point_near(solution, with_costs=False)
        if plain is not None and (point is None or model.risk_at(plain.w).upper < model.risk_at(point.w).lower):
            point = plain
            refined = start_at(flat, plain.w, model.units, refined.slopes)
    if point is None:
        raise SolverError(
            "No point was found that provably meets the constraints. If several inequalities together force an "
            "equality, state that equality."
        )
    return Minimiser(point, refined, local_bound(model.feasible(with_costs=False), None, point, refined, clock))


def shortest_minimiser(program: SupervisedProgram, first: Minimiser, clock: Clock) -> Minimiser:
    """The one of least norm or, where that is not found, the first with an infinite error."""
    model = program.model
    if first.is_unique:
        return first
    clock.check(_DOING)
    if not first.is_curved:
        no_baseline.require_determined(model, first.point.w)
    if first.bound is None and model.has_asymptote and not (first.is_curved and first.refined.converged):
        no_baseline.require_minimum(model.game, partial(program.ridged, clock=clock), program.unit)
    if first.is_curved:
        return first

    size = len(first.point.w)
    shortest = None
    if size <= _ALWAYS_EXACT:
        shortest = _shortest_in_rationals(model, first, clock)
    if shortest is None and first.is_level:
        shortest = _shortest_in_floats(program, first, clock)
    if shortest is None and _ALWAYS_EXACT < size <= _ELSE_EXACT:
        shortest = _shortest_in_rationals(model, first, clock)
    if shortest is None:
        shortest = replace(first, error=np.full(size, math.inf))
    return replace(shortest, is_one_of_several=first.is_level)


def _shortest_in_floats(program: SupervisedProgram, first: Minimiser, clock: Clock) -> Minimiser | None:
    model = program.model
    refined = least_norm(first.refined, model.game.norms, partial(program.ridged, clock=clock), clock)
    if refined is None:
        return None
    point = model.point_near(refined.x, with_costs=False)
    if point is None:
        return None
    flat = model.supervised_program
    here = flat.objective * flat.entries_at(point.w)  # These terms leave out the risk's constant.
    there = flat.objective * flat.entries_at(first.point.w)
    rounding = _SAME_RISK * max(first.refined.scale, refined.scale) + 1e-14 * np.abs(there).sum()
    if not (here - there).sum() <= rounding:
        return None
    shortest = Minimiser(point, refined, first.bound)
    return replace(shortest, error=shortest.estimated_error() + tolerance(model, point.w) / 10)


def _shortest_in_rationals(model: ConvexModel, first: Minimiser, clock: Clock) -> Minimiser | None:
    if not model.has_linear_quadratic_risk or past_limits(model.stated):
        return None
    shortest = None
    with suppress(NotRational, OutOfTime), clock.allowance(_EXACT_STEPS):
        shortest = exact_least_norm(first.refined, Exact.of(first.point.feasible), model.game.norms, clock)
    if shortest is None:
        clock.check(_DOING)  # If it was the time that ran out, and not the steps, a later call may succeed.
        return None
    point = model.point_near(shortest.w, with_costs=False)
    if point is None:
        return None
    refined = start_at(model.supervised_program, point.w, model.units, first.refined.slopes)
    error = np.abs(point.w - shortest.w) + np.spacing(np.abs(point.w))
    return Minimiser(point, refined, first.bound, error, exact=shortest.minimum)
