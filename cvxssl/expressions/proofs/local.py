"""A lower bound on a convex F, and a box around its minimisers, from one tangent at a centre.

Let Φ be the Lagrangian plus the steps' terms room·|z|. At a point of a box where Φ is no larger than at the centre, the
tangent's gaps sum to at most

    ε = excess + slack + |g|·radius,

so each step z has moved by less than its size. With J the steps' Jacobian over the box and Y an approximate inverse,

    |d| ≤ |Y|·sizes + |I − Y·J|·radius.

If that is below the radius, those points keep off the box's boundary. They form a convex set, so none lies outside,
and min F ≥ L(centre) − slack − |g|·radius.

A quad_form whose matrix has a negative eigenvalue adds a deficit to the slack. The proof then takes quadratic steps
only, for which all of the above scales with the box and needs no convexity.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.linear import pivoted
from cvxssl.expressions.graph.graph import ByNode
from cvxssl.expressions.graph.invariants import Invariants
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.expressions.proofs.steps import Steps
from cvxssl.expressions.proofs.tangent import Tangent, weighted_sum
from cvxssl.solving.findings import Document
from cvxssl.utils.clock import Clock

#: Of more scalars than the first, those that have a step of their own are confined by it alone, which scales to any
#: number. The others share a dense inverse, up to the second.
_FEW_SCALARS = 128
MAX_DENSE_SCALARS = 1_024
#: The first box that is tried, in parts of the weights' size.
_FIRST_RADIUS = 1e-6
#: A step whose slopes over the box are less sure than this part of their size passes a kink.
_SHARP = 1e-3
#: The least ε, in parts of the objective. The checker's digits reach well below it.
_LEAST_EPSILON = 1e-22
#: Every strict inequality holds with this factor, as the checker's intervals may be a little wider.
_MARGIN = 1.1


class _Inverse(NamedTuple):
    """Each ``direct`` scalar has its own step with its slope. The ``dense`` ones share steps, with the inverse Y."""

    direct: np.ndarray
    own_steps: np.ndarray
    own_slopes: Interval
    dense: np.ndarray
    shared_steps: np.ndarray
    Y: np.ndarray

    @property
    def steps(self) -> np.ndarray:
        return np.append(self.own_steps, self.shared_steps)


@dataclass(frozen=True, eq=False)
class LocalBound:
    """min F ≥ ``value``. Given an anchor, ``box`` also holds every minimiser, up to the invariants."""

    value: float
    radius: np.ndarray
    invariants: Invariants
    tangent: Tangent
    steps: list[Document]
    inverse: _Inverse

    @property
    def box(self) -> Interval:
        return Interval(-self.radius, self.radius) + self.tangent.centre

    @property
    def shows_uniqueness(self) -> bool:
        """Whether F rises in every direction, and is not merely kept in by bounds."""
        return not self.invariants and all(step["kind"] != "bounds" for step in self.steps)

    def document(self) -> Document:
        inverse = self.inverse
        n_direct = len(inverse.direct)
        rows: dict[int, list[tuple[int, float]]] = {}
        for j, slope in enumerate(inverse.own_slopes.midpoint()[0].tolist()):
            rows[inverse.direct[j]] = [(j, 1 / slope)]
        for position, row in zip(inverse.dense, inverse.Y.tolist(), strict=True):
            rows[position] = [(j, y) for j, y in enumerate(row, n_direct) if y]
        own = {"radius": self.radius, "steps": self.steps, "inverse": [rows[position] for position in sorted(rows)]}
        return {"kind": "local"} | self.tangent.document() | own


def confine(
    tangent: Tangent, steps: Steps, invariants: Invariants, scale: float, anchor: Point | None, clock: Clock
) -> LocalBound | None:
    """The proof, if it goes through. F varies by about ``scale``. ``anchor`` is a feasible point at the centre."""
    least_excess = 0.0 if anchor is None else _excess_of(anchor, tangent)
    search = _Search(tangent, steps, invariants, least_excess, _LEAST_EPSILON * (scale + abs(tangent.value).upper))
    if not math.isfinite(tangent.slack + least_excess + abs(tangent.gradient).sum().upper):
        return None
    trial = _FIRST_RADIUS * (np.abs(tangent.centre) + tangent.feasible.units) * search.is_free
    if search.values_over(trial) is None:  # A domain ends nearby.
        trial *= 1e-20
    for _ in range(4):
        clock.check("confining the minimisers")
        bound = search.within(trial)
        if bound is None or (bound.radius <= trial).all():
            return bound
        trial = np.maximum(trial, 8 * bound.radius)
    return None


def _excess_of(anchor: Point, tangent: Tangent) -> float:
    """An upper bound on F(anchor) − L(centre), in which no constant of F is rounded."""
    feasible = tangent.feasible
    values = feasible.graph.values(anchor.box[:, None], feasible.stated.roots(feasible.with_costs))
    # F = L − λ·h, where the equalities are exactly 0 at the anchor.
    inequalities = feasible.weighted((tangent.multipliers * ~feasible.is_equality)[:, None])
    excess = -weighted_sum(inequalities, values).sum()
    if anchor.anchor is not None:
        slopes = feasible.graph.gradient(values, tangent.objective + feasible.weighted(tangent.multipliers[:, None]))
        excess += (slopes[:, 0] * (anchor.anchor - tangent.centre).interval()).sum()
    return excess.upper


class _Search:
    """Chooses steps and a radius. J is taken over a trial box, so the result holds if it lies within that."""

    def __init__(
        self, tangent: Tangent, steps: Steps, invariants: Invariants, least_excess: float, least_epsilon: float
    ) -> None:
        feasible = tangent.feasible
        self._tangent = tangent
        self._steps = steps
        self._invariants = invariants
        self._least_excess = max(least_excess, 0.0)
        self._least_epsilon = least_epsilon
        self._stated = feasible.stated
        self._roots = feasible.stated.roots(feasible.with_costs)
        self._clipped = feasible.stated.signed_variables(feasible.with_costs)
        self._slopes = abs(tangent.gradient).high
        self._last: tuple[np.ndarray, ByNode | None] | None = None
        self._first_sizes: np.ndarray | None = None
        self.is_free = np.ones(len(tangent.centre), dtype=bool)
        self.is_free[list(invariants)] = False

    def values_over(self, radius: np.ndarray) -> ByNode | None:
        """None if the box leaves a domain."""
        if self._last is None or not np.array_equal(self._last[0], radius):
            centre = Interval.of(self._tangent.centre)
            box = centre.where(radius == 0, Interval(-radius, radius) + centre)
            values = self._stated.graph.values(box[:, None], self._roots, self._clipped)
            self._last = radius.copy(), values if self._stated.is_finite(values) else None
        return self._last[1]

    def within(self, trial: np.ndarray) -> LocalBound | None:
        values = self.values_over(trial)
        if values is None:
            return None
        tangent = self._tangent
        fixed = (Interval.of(tangent.slack) + self._deficit(values)).upper
        epsilon = 2 * (max(fixed, 0) + self._least_excess + 1e-5 * self._slopes @ trial) + self._least_epsilon
        if self._first_sizes is None:  # The same steps should be chosen in each box, or the radii would keep changing.
            self._first_sizes = self._steps.sizes_for(epsilon)
        found = self._inverse(values, trial, self._first_sizes)
        if found is None:
            return None
        inverse, leak, spread = found
        excess = max(Interval.of(self._steps.excess[inverse.steps]).sum().upper, self._least_excess)
        for _ in range(60):
            sizes = self._steps.sizes_for(epsilon, inverse.steps)
            radius = self._radius(inverse, sizes, leak, spread, trial)
            if radius is None:
                return None
            loss = (Interval.of(self._slopes) * radius).sum() + fixed
            needed = _MARGIN * (loss + excess).upper
            if needed <= epsilon:
                value = (tangent.value - loss).lower
                listed = [self._steps.record(j) | {"size": size} for j, size in zip(inverse.steps, sizes, strict=True)]
                return LocalBound(value, radius, self._invariants, tangent, listed, inverse)
            epsilon = _MARGIN * needed
        return None

    def _deficit(self, values: ByNode) -> Interval:
        """Σ mass·|shift|·‖u − u0‖² over the box, for the quad_forms with a negative shift."""
        graph = self._stated.graph
        total = Interval.of(0.0)
        for number, bound in graph.eigenvalues.items():
            if bound.shift < 0 and number in self._tangent.masses:
                arg = graph.nodes[number].args[0]
                squares = (values[arg] - self._tangent.values[arg]).square().sum()
                total += squares * abs(self._tangent.masses[number][0]) * -bound.shift
        return total

    def _own_steps(self, values: ByNode, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, Interval]:
        """The scalars that are confined directly, with their steps and the slopes of those."""
        if self.is_free.sum() <= _FEW_SCALARS:
            return np.zeros(0, dtype=int), np.zeros(0, dtype=int), Interval.of(np.zeros(0))
        scalars = self._steps.z.sole_scalars(self._stated)
        slopes = self._jacobian(values, Interval.of(np.ones((len(self.is_free), 1))))[:, 0]
        reach = sizes / abs(slopes).low
        is_own = (scalars >= 0) & np.isfinite(reach) & self.is_free[np.maximum(scalars, 0)]
        is_narrow = is_own & ~self._steps.is_bounds
        if self.is_free.sum() - len(np.unique(scalars[is_narrow])) <= _FEW_SCALARS:
            is_own = is_narrow
        candidates = np.flatnonzero(is_own)
        candidates = candidates[np.argsort(reach[candidates], kind="stable")]
        direct, first = np.unique(scalars[candidates], return_index=True)
        return direct, candidates[first], slopes[candidates[first]]

    def _jacobian(self, values: ByNode, directions: Interval) -> Interval:
        """Of all steps along these directions, throughout the box."""
        z = self._steps.z
        return z.at(self._stated.graph.derivatives(values, directions, np.unique(z.nodes).tolist()))

    def _inverse(
        self, values: ByNode, trial: np.ndarray, sizes: np.ndarray
    ) -> tuple[_Inverse, np.ndarray, np.ndarray] | None:
        """Also |I − Y·J| on the dense scalars, and how far the direct ones move the shared steps in the box."""
        direct, own_steps, own_slopes = self._own_steps(values, sizes)
        dense = np.setdiff1d(np.flatnonzero(self.is_free), direct)
        if len(dense) > MAX_DENSE_SCALARS:
            return None
        high = np.zeros((len(trial), len(dense) + 1))
        high[dense, np.arange(len(dense))] = 1
        low = high.copy()
        high[direct, -1] = trial[direct]
        low[direct, -1] = -trial[direct]
        along = self._jacobian(values, Interval(low, high))
        jacobian = along[:, :-1]

        slopes, doubts = jacobian.midpoint()
        units = self._tangent.feasible.units[dense]
        lengths = np.abs(slopes * units).max(1, initial=0)
        is_sharp = (doubts * units).max(1, initial=0) < _SHARP * lengths
        usable = np.flatnonzero(is_sharp & np.isfinite(sizes))
        if len(usable) < len(dense):
            return None
        # The nearer a step confines, the sooner it is taken. None may dwarf the others, or its rounding would count.
        reach = sizes[usable] / lengths[usable]
        reach = np.maximum(reach, 1e-10 * reach.max(initial=0))
        order, _ = pivoted((slopes[usable] * units / (lengths[usable] * reach)[:, None]).T)
        shared = usable[order[: len(dense)]]
        try:
            Y = np.linalg.inv(slopes[shared] * units / lengths[shared, None]) * units[:, None] / lengths[shared]
        except np.linalg.LinAlgError:
            return None
        leak = abs(IntervalMatrix(Y) @ jacobian[shared] - np.eye(len(dense))).high
        return _Inverse(direct, own_steps, own_slopes, dense, shared, Y), leak, abs(along[shared, -1]).high

    def _radius(
        self, inverse: _Inverse, sizes: np.ndarray, leak: np.ndarray, spread: np.ndarray, trial: np.ndarray
    ) -> np.ndarray | None:
        if not np.isfinite(sizes).all():
            return None
        own_sizes, shared_sizes = np.split(sizes, [len(inverse.direct)])
        radius = np.zeros(len(trial))
        radius[inverse.direct] = _MARGIN * own_sizes / abs(inverse.own_slopes).low
        part_of_trial = _MARGIN * (radius[inverse.direct] / trial[inverse.direct]).max(initial=0)
        start = IntervalMatrix(np.abs(inverse.Y)) @ (Interval.of(spread) * float(part_of_trial) + shared_sizes)
        dense = _MARGIN**2 * start.high
        for _ in range(3):
            dense = _MARGIN**2 * (start.high + leak @ dense)
        if not (((IntervalMatrix(leak) @ dense + start) * _MARGIN).high < dense).all():
            return None
        radius[inverse.dense] = dense
        return radius
