"""The search for planes around a solver's answer. Nothing that it decides is trusted; the planes are checked."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import add

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.linear import pivoted
from cvxssl.expressions.proofs.feasibility import FeasibleSet
from cvxssl.expressions.proofs.tangent import weighted_sum
from cvxssl.expressions.proofs.tangent_planes.planes import (
    OBJECTIVE,
    Confinement,
    Planes,
    PlanesBound,
    confinement,
    least_value,
)
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import blocks

#: The lengths of the steps that are tried along a direction, in units that move the atoms' inputs by about 1.
#: Which of them serves depends on the solver's error, and on how far the next kink is.
_LADDER = 10.0 ** np.arange(-7, 3)
#: The step of the first planes, along each axis.
_AXIS_STEP = 1e-5
#: A gradient that is less sure than this part of its size was taken on a kink.
_SHARP = 1e-6
#: A point outside a domain is drawn towards the interior, by these multiples of its step's length in turn.
_DRAWN_IN = (1.0, 30.0, 1000.0)
#: So many values of nodes are held at once.
_CELLS = 4_000_000


class PlaneSearch:
    """Planes of F = Σ weight·node over a feasible set. ``interior`` gives a point inside the atoms' domains.

    Steps and slopes are in the scalars' units, and have only the positions that no invariant direction pins.
    """

    def __init__(
        self,
        feasible: FeasibleSet,
        objective: list[tuple[int, Interval]],
        interior: Callable[[], np.ndarray | None],
        centre: np.ndarray,
        clock: Clock,
    ) -> None:
        self._feasible = feasible
        self._graph = feasible.graph
        self._objective = objective
        self._interior = interior
        self._centre = centre
        self._clock = clock
        self._rng = np.random.default_rng(0)
        self._free = np.setdiff1d(np.arange(len(centre)), list(feasible.stated.invariants))
        self._units = feasible.units[self._free]
        self._roots = [node for node, _ in objective] + feasible.nodes
        n_entries = sum(self._graph.nodes[node].size for node in [0, *self._graph.needed_for(self._roots)])
        self._batch = 1 + _CELLS // n_entries
        self._planes = self._constraint_planes_at_centre()
        #: The first so many planes are never dropped.
        self._n_kept = 0

    def value(self, box: Interval) -> Interval:
        return weighted_sum(self._objective, self._graph.values(box[:, None], self._roots))[0]

    def bound(self, level: float, tolerance: float) -> PlanesBound | None:
        """A lower bound on F that aims to be within the tolerance of ``level``, F's value at about the centre."""
        size = len(self._free)
        axes = np.vstack([np.eye(size), -np.eye(size)])
        self._planes += self._tangents(np.vstack([_AXIS_STEP * axes, np.zeros((1, size))]))
        self._n_kept = len(self._planes)
        if not self._planes.is_objective.any():
            return None
        self._flattest_mean(np.full(size, 1e-4), level, tolerance)
        box = self._confined(level, _AXIS_STEP)
        # Between kinks, planes that are close together differ too little to tell from rounding. Farther ones do.
        for step in (100 * _AXIS_STEP, 10_000 * _AXIS_STEP):
            if box is None:
                farther = self._tangents(step * axes)
                self._planes = farther + self._planes
                self._n_kept += len(farther)
                box = self._confined(level, step)
        if box is None:
            return None

        weights = self._flattest_mean(box.radius / self._units, level, tolerance)
        is_used = weights > 0
        return PlanesBound(
            value=min(least_value(self._planes[is_used], weights[is_used], box.radius), level),
            centre=self._centre,
            radius=np.bincount(self._free, box.radius, len(self._centre)),
            confinement=box,
            planes=self._planes[is_used],
            weights=weights[is_used],
            explored=self._planes,
            level=level,
            entries=self._feasible.entries,
            invariants=self._feasible.stated.invariants,
        )

    def _points(self, steps: np.ndarray) -> np.ndarray:
        """A little noise keeps the points off the kinks."""
        noise = 1e-3 * np.abs(steps).max(1, keepdims=True) * self._rng.standard_normal(steps.shape)
        points = np.tile(self._centre, (len(steps), 1))
        points[:, self._free] += (steps + noise / math.sqrt(len(self._free))) * self._units
        return points

    def _slopes(self) -> np.ndarray:
        return self._planes.gradients.midpoint()[0] * self._units

    def _sharp_planes(self, points: np.ndarray, sources: np.ndarray, value: Interval, gradient: Interval) -> Planes:
        """Through these points, but for those on a kink or outside a domain."""
        heights = (value + (gradient * (Interval.of(self._centre[:, None]) - points.T)).sum_over(0)).low
        planes = Planes(points, sources, np.ones(len(points)), heights, gradient[self._free].each(np.transpose))
        size, doubt = (np.abs(part * self._units).max(1, initial=0) for part in planes.gradients.midpoint())
        return planes[np.isfinite(heights + size) & (doubt <= _SHARP * (1 + size)) & (size < 1e100)]

    def _constraint_planes(self, points: np.ndarray, entries: np.ndarray) -> Planes:
        """Of one entry of the constraints at each point."""
        feasible = self._feasible
        columns = np.arange(len(entries))
        values = self._graph.values(Interval.of(points.T), feasible.nodes)
        weights = np.zeros((len(feasible.entries), len(entries)))
        weights[entries, columns] = 1
        gradient = self._graph.gradient(values, feasible.weighted(weights))
        return self._sharp_planes(points, entries, feasible.stacked(values)[entries, columns], gradient)

    def _constraint_planes_at_centre(self) -> Planes:
        """Of the equalities from both sides, and of the nearest inequalities."""
        feasible = self._feasible
        values = self._graph.values(Interval.of(self._centre[:, None]), feasible.nodes)
        largest = feasible.stacked(values).high[:, 0]
        entries = np.argsort(-np.where(feasible.is_equality, np.inf, largest), kind="stable")
        entries = entries[feasible.is_convex[entries]][: 4 * len(self._centre) + 50]
        planes = self._constraint_planes(np.tile(self._centre, (len(entries), 1)), entries)
        equal = planes[feasible.is_equality[planes.sources]]
        return planes + Planes(equal.points, equal.sources, -equal.signs, -largest[equal.sources], -equal.gradients)

    def _tangents(self, steps: np.ndarray) -> Planes:
        """Of F at these steps from the centre, and there of the constraint that is broken most."""
        if len(steps) > self._batch:
            return reduce(add, (self._tangents(steps[rows]) for rows in blocks(len(steps), self._batch)))
        self._clock.tick("taking tangent planes")
        feasible = self._feasible
        stepped = self._points(steps)
        values = self._graph.values(Interval.of(stepped.T), self._roots)
        may_cut = feasible.is_convex & ~feasible.is_equality
        broken = np.nan_to_num(feasible.stacked(values).low, nan=0) * may_cut[:, None]

        points = stepped
        lengths = np.abs(steps).max(1, keepdims=True) + _LADDER[0]
        for factor in _DRAWN_IN:
            is_outside = np.isnan(weighted_sum(self._objective, values).low)
            interior = self._interior() if is_outside.any() else None
            if interior is None:
                break
            clipped = feasible.clipped(points)
            drawn_in = clipped + np.minimum(factor * lengths, 1) * (interior - clipped)
            points = np.where(is_outside[:, None], drawn_in, points)
            values = self._graph.values(Interval.of(points.T), self._roots)
        value = weighted_sum(self._objective, values)
        gradient = self._graph.gradient(values, self._objective)
        planes = self._sharp_planes(points, np.full(len(points), OBJECTIVE), value, gradient)

        infeasible = np.flatnonzero(broken.max(0, initial=0) > 0)
        if not len(infeasible):
            return planes
        return planes + self._constraint_planes(stepped[infeasible], broken[:, infeasible].argmax(0))

    def _explore(self, direction: np.ndarray, is_used: np.ndarray) -> None:
        """Add the planes along a direction, and drop the older ones that are not in use."""
        order = np.arange(len(self._planes))
        is_kept = is_used | (order < self._n_kept) | (order >= len(order) - 6 * len(_LADDER))
        self._planes = self._planes[is_kept] + self._tangents(np.outer(_LADDER, direction / np.abs(direction).max()))

    def _flattest_mean(self, radius: np.ndarray, level: float, tolerance: float) -> np.ndarray:
        """Wolfe's method: the weights of the mean of the planes that is flattest over the box, and highest.

        With the slopes g and the slacks b, it minimises ‖Σ λ·g·radius‖² + (Σ λ·b)² over the λ ≥ 0 whose sum over F's
        planes is 1. While that mean still falls in some direction, planes are added along it.
        """
        patience = 20 + len(radius) // 2
        gaps: list[float] = []
        while True:
            slopes = self._slopes() * radius
            slacks = self._planes.slacks(level)
            table = np.column_stack([slopes, slacks, self._planes.is_objective]).T
            weights = _nonnegative(table, np.eye(len(table))[-1])
            weights /= weights @ self._planes.is_objective
            mean_slope = weights @ slopes
            fall = np.abs(mean_slope).sum()
            gaps.append(fall + weights @ slacks)
            has_stalled = len(gaps) > patience and gaps[-1] > 0.8 * gaps[-patience]
            if not gaps[-1] > tolerance or has_stalled or fall < 0.01 * gaps[-1]:
                return weights
            self._explore(-mean_slope * radius, weights > 0)

    def _confined(self, level: float, step: float) -> Confinement | None:
        """A basis of planes, and others whose gradients cancel the sum of its gradients.

        Gradients that cancel with positive weights point to all sides, so the planes g·d ≤ b enclose a bounded set.
        With the scaled gradients P and the basis B, least squares finds a small λ ≥ 0 with (P·B⁻¹)ᵀ·λ ≈ −1.
        A residual below 1 goes to the basis's own weights. A larger one is a direction that no plane bounds yet.
        """
        size = len(self._free)
        for attempt in range(3 * size + 20):
            planes = self._planes
            slopes = self._slopes()
            lengths = np.maximum(np.linalg.norm(slopes, axis=1), 1e-300)
            distances = planes.slacks(level) / lengths
            # Each gradient over its slack: the nearer a plane, the longer. None may dwarf the others.
            factors = 1 / (lengths * np.maximum(distances, 1e-2 * step**2))
            scaled = slopes * factors[:, None]
            order, rank = pivoted(scaled.T, 1e-11)
            basis = order[:size]
            is_used = np.isin(np.arange(len(planes)), basis)
            if rank < size:  # Look along a direction that no plane bounds, to each side in turn.
                _, _, right_vectors = np.linalg.svd(scaled[basis])
                self._explore(right_vectors[-1] * (-1) ** attempt, is_used)
                continue

            inverse = np.linalg.inv(scaled[basis])
            cost = 0.01 / size / 2.0 ** min(attempt, 20)
            table = np.column_stack([scaled @ inverse, np.full(len(scaled), cost)]).T
            weights = _nonnegative(table, np.append(-np.ones(size), 0))
            residual = 1 + table[:-1] @ weights
            is_used |= weights > 0
            if residual.max() < 0.5:
                weights[basis] += 1 - residual
                rows = np.append(basis, np.setdiff1d(np.flatnonzero(is_used), basis))
                inverse *= np.outer(self._units, factors[basis])
                return confinement(planes[rows], inverse, (weights * factors)[rows], level)
            self._explore(-inverse @ residual, is_used)
        return None


def _nonnegative(table: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Least squares with weights ≥ 0."""
    lengths = np.maximum(np.linalg.norm(table, axis=0), 1e-300)
    with suppress(RuntimeError, ValueError):
        return scipy.optimize.nnls(table / lengths, target, maxiter=30 * len(table) + 300)[0] / lengths
    return np.zeros(len(lengths))
