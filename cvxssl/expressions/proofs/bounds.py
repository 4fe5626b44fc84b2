"""A lower bound on R or on R_q, and a box around the minimisers of R: by the local proof, or else by tangent planes."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.invariants import Invariants
from cvxssl.expressions.newton.refine import Refined
from cvxssl.expressions.proofs import steps
from cvxssl.expressions.proofs.feasibility import FeasibleSet, Point
from cvxssl.expressions.proofs.local import LocalBound, confine
from cvxssl.expressions.proofs.steps import Steps
from cvxssl.expressions.proofs.tangent import Tangent, objective_weights
from cvxssl.expressions.proofs.tangent_planes.location import locate
from cvxssl.expressions.proofs.tangent_planes.planes import MAX_SCALARS, PlanesBound
from cvxssl.expressions.proofs.tangent_planes.search import PlaneSearch
from cvxssl.solving.findings import Document
from cvxssl.utils.clock import Clock, OutOfTime

Bound = LocalBound | PlanesBound
_DOING = "bounding the minimum"


class GraphLocation(NamedTuple):
    """A box that holds every minimiser of R, up to the invariants; or one that holds the exact w_sup."""

    box: Interval
    invariants: Invariants
    parts: Document
    local: LocalBound | None = None

    def document(self) -> Document:
        return self.parts if self.local is None else self.parts | {"local": self.local.document()}


def local_bound(
    feasible: FeasibleSet,
    q: Interval | None,
    centre: Point,
    guess: Refined,
    clock: Clock,
    further_steps: Callable[[Tangent], Steps] | None = None,
) -> LocalBound | None:
    """On R, with a box around its minimisers; or for a q (K, U) on R_q. ``further_steps`` serve where it is flat."""
    stated = feasible.stated
    objectives = stated.objectives(feasible.with_costs)
    is_convex = stated.are_convex(objectives)
    if not is_convex:
        shifted = stated.graph.attributes_from(0, with_shifts=True)
        if not all(shifted[number].convex.all() for number in objectives):
            return None
    tangent = Tangent(feasible, q, centre.w, guess)
    anchor = centre if q is None else None
    parts = []
    for part in steps.atom_steps(tangent, only_quadratic=not is_convex):
        clock.check(_DOING)
        parts.append(part)
    if is_convex:
        parts += [steps.constraint_steps(tangent, guess), steps.bounds_steps(tangent)]
    if not parts:
        return None
    bound = confine(tangent, Steps.joined(parts), {}, guess.scale, anchor, clock)
    if bound is not None:
        return bound
    clock.check(_DOING)
    invariants = stated.invariants if len(centre.w) <= MAX_SCALARS else {}
    if is_convex and further_steps is not None:
        parts.append(further_steps(tangent))
    elif not invariants:
        return None
    return confine(tangent, Steps.joined(parts), invariants, guess.scale, anchor, clock)


def planes_bound(
    feasible: FeasibleSet,
    q: Interval | None,
    centre: Point,
    interior: Callable[[], np.ndarray | None],
    precision: float,
    clock: Clock,
) -> PlanesBound | None:
    """The same from many evaluations. It needs no rule for an atom's growth, and no centre inside the domains."""
    stated = feasible.stated
    if len(centre.w) > MAX_SCALARS or not stated.are_convex(stated.objectives(feasible.with_costs)):
        return None
    with suppress(OutOfTime):
        clock.check(_DOING)
        search = PlaneSearch(feasible, objective_weights(feasible, q), interior, centre.w, clock)
        level = search.value(centre.box).upper
        bound = search.bound(level, precision + 1e-10 * abs(level)) if np.isfinite(level) else None
        if bound is not None and np.isfinite(bound.value):
            return bound
    return None


def location_from(bound: Bound, anchor: Point, clock: Clock) -> GraphLocation:
    """For a bound on R around this feasible point."""
    if isinstance(bound, LocalBound):
        return GraphLocation(bound.box, bound.invariants, {"kind": "local", "anchor": anchor.feasible}, bound)
    sides = locate(bound, clock)
    parts: Document = {"planes": bound.document(sides.planes), "anchor": anchor.feasible, "sides": sides.weights}
    return GraphLocation(sides.box, bound.invariants, parts)
