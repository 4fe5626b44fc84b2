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
#: So many values of nodes are held at once.
_CELLS = 4_000_000


class Bundle:
    """Planes of F = Σ weight·node over a feasible set. ``interior`` gives a point inside the atoms' domains."""

    def __init__(
        self,
        feasible: FeasibleSet,
        objective: list[tuple[int, Interval]],
        interior: Callable[[], np.ndarray | None],
        clock: Clock,
    ) -> None:
        self.feasible, self.graph, self.objective = feasible, feasible.graph, objective
        self._interior, self._clock, self._rng = interior, clock, np.random.default_rng(0)
        units = feasible.units
        invariants = feasible.stated.invariants
        self.free = np.array([j for j in range(len(units)) if j not in invariants], dtype=int)
        self.units = units[self.free]
        self._roots = [node for node, _ in objective] + [node for node, _ in feasible.limits]
        self._batch = 1 + _CELLS // sum(
            self.graph.nodes[node].size for node in [0, *self.graph.needed_for(self._roots)]
        )

    def value(self, box: Interval) -> Interval:
        return self._value(self.graph.values(box[:, None], self._roots))[0]

    def _value(self, values: dict[int, Interval]) -> Interval:
        return weighted_sum(self.objective, values)

    def bound(self, centre: np.ndarray, level: float, tolerance: float) -> PlanesBound | None:
        """A lower bound on F that aims to be within the tolerance of ``level``, F's value at about the centre."""
        self._centre, axes = centre, np.vstack([np.eye(len(self.free)), -np.eye(len(self.free))])
        self.planes = self._walls(centre) + self._tangents(np.vstack([_AXIS_STEP * axes, 0 * axes[:1]]))
        self._n_kept = len(self.planes)
        if not self.planes.is_objective.any():
            return None
        self._weights(np.full(len(self.free), 1e-4), level, tolerance)
        # Between kinks, planes that are close together differ too little to tell from rounding. Farther ones do.
        for step in _AXIS_STEP * np.array([1, 100, 10_000]):
            if step > _AXIS_STEP:
                self.planes = (farther := self._tangents(step * axes)) + self.planes
                self._n_kept += len(farther)
            if (box := self._confined(level, step)) is not None:
                break
        else:
            return None
        weights = self._weights(box.radius / self.units, level, tolerance)
        planes, weights = self.planes[weights > 0], weights[weights > 0]
        radius = np.bincount(self.free, box.radius, len(centre))
        return PlanesBound(
            min(least_value(planes, weights, box.radius), level),
            centre,
            radius,
            box,
            planes,
            weights,
            self.planes,
            level,
            self.feasible.entries,
            self.feasible.stated.invariants,
        )

    def _points(self, centre: np.ndarray, steps: np.ndarray, jitter: float = 1e-3) -> np.ndarray:
        """A little noise keeps the points off the kinks."""
        noise = jitter * np.abs(steps).max(1, keepdims=True) * self._rng.standard_normal(steps.shape)
        points = np.tile(centre, (len(steps), 1))
        points[:, self.free] += (steps + noise / math.sqrt(len(self.free))) * self.units
        return points

    def _slopes(self, planes: Planes) -> np.ndarray:
        return planes.gradients.midpoint()[0] * self.units

    def _planes(
        self, points: np.ndarray, sources: np.ndarray, value: Interval, gradient: Interval, centre: np.ndarray
    ) -> Planes:
        heights = (value + (gradient * (Interval.of(centre[:, None]) - points.T)).sum_over(0)).low
        planes = Planes(points, sources, np.ones(len(points)), heights, gradient[self.free].each(np.transpose))
        middle, doubt = (np.abs(part * self.units).max(1, initial=0) for part in planes.gradients.midpoint())
        return planes[np.isfinite(heights + middle) & (doubt <= _SHARP * (1 + middle)) & (middle < 1e100)]

    def _constraint_planes(self, points: np.ndarray, entries: np.ndarray, centre: np.ndarray) -> Planes:
        """Of one entry of the constraints at each point."""
        feasible, columns = self.feasible, np.arange(len(entries))
        values = self.graph.values(Interval.of(points.T), [node for node, _ in feasible.limits])
        chosen, weights = np.array([feasible.entries[j] for j in entries], dtype=int).reshape(-1, 2), []
        for c in np.unique(chosen[:, 0]):
            node, own = feasible.limits[c][0], chosen[:, 0] == c
            weight = np.zeros((self.graph.nodes[node].size, len(entries)))
            weight[chosen[own, 1], columns[own]] = 1
            weights.append((node, Interval.of(weight)))
        return self._planes(
            points, entries, feasible.stacked(values)[entries, columns], self.graph.gradient(values, weights), centre
        )

    def _walls(self, centre: np.ndarray) -> Planes:
        """The constraints' planes at the centre: the equalities from both sides, and the nearest inequalities."""
        feasible = self.feasible
        values = self.graph.values(Interval.of(centre[:, None]), [node for node, _ in feasible.limits])
        nearness = np.where(feasible.is_equality, np.inf, feasible.stacked(values).high[:, 0])
        entries = np.argsort(-nearness, kind="stable")
        entries = entries[feasible.is_convex[entries]][: 4 * len(centre) + 50]
        walls = self._constraint_planes(np.tile(centre, (len(entries), 1)), entries, centre)
        equal = walls[feasible.is_equality[walls.sources]]
        return walls + Planes(
            equal.points,
            equal.sources,
            -equal.signs,
            -feasible.stacked(values).high[equal.sources, 0],
            -equal.gradients,
        )

    def _tangents(self, steps: np.ndarray) -> Planes:
        """Of F at these steps from the centre, and there of the constraint that is broken most."""
        if len(steps) > self._batch:
            return reduce(add, (self._tangents(steps[rows]) for rows in blocks(len(steps), self._batch)))
        self._clock.tick("taking tangent planes")
        points = self._points(self._centre, steps)
        values = self.graph.values(Interval.of(points.T), self._roots)
        broken = np.nan_to_num(self.feasible.stacked(values).low, nan=0) * self.feasible.is_convex[:, None]
        broken[self.feasible.is_equality] = 0
        rows = np.flatnonzero(broken.max(0, initial=0) > 0)
        walls = self._constraint_planes(points[rows], broken[:, rows].argmax(0), self._centre) if len(rows) else None
        lengths = np.abs(steps).max(1, keepdims=True) + _LADDER[0]
        for pull in (1.0, 30.0, 1000.0):  # A point outside a domain is clipped, and drawn towards the interior.
            if not (outside := np.isnan(self._value(values).low)).any() or (interior := self._interior()) is None:
                break
            clipped = self.feasible.clipped(points)
            points = np.where(outside[:, None], clipped + np.minimum(pull * lengths, 1) * (interior - clipped), points)
            values = self.graph.values(Interval.of(points.T), self._roots)
        gradient = self.graph.gradient(values, self.objective)
        planes = self._planes(points, np.full(len(points), OBJECTIVE), self._value(values), gradient, self._centre)
        return planes if walls is None else planes + walls

    def _explore(self, direction: np.ndarray, used: np.ndarray) -> None:
        """Add the planes along a direction, and drop the older ones that are not in use."""
        order = np.arange(len(self.planes))
        kept = used | (order < self._n_kept) | (order >= len(order) - 6 * len(_LADDER))
        self.planes = self.planes[kept] + self._tangents(np.outer(_LADDER, direction / np.abs(direction).max()))

    def _weights(self, radius: np.ndarray, level: float, tolerance: float) -> np.ndarray:
        """Wolfe's method: the mean of the planes that is flattest over the box, and highest; then more planes along
        the way in which that mean still falls."""
        gaps: list[float] = []
        while True:
            planes, slopes = self.planes, self._slopes(self.planes) * radius
            table = np.column_stack([slopes, planes.slacks(level), planes.is_objective]).T
            weights = _nonnegative(table, np.eye(len(table))[-1])
            weights /= weights @ planes.is_objective
            tilt = weights @ slopes
            gaps.append(np.abs(tilt).sum() + weights @ table[-2])
            patience = 20 + len(radius) // 2
            has_stalled = len(gaps) > patience and gaps[-1] > 0.8 * gaps[-patience]
            if not gaps[-1] > tolerance or has_stalled or np.abs(tilt).sum() < 0.01 * gaps[-1]:
                return weights
            self._explore(-tilt * radius, weights > 0)

    def _confined(self, level: float, step: float) -> Confinement | None:
        """A basis of planes, and others whose gradients cancel the sum of its gradients."""
        size = len(self.free)
        for attempt in range(3 * size + 20):
            planes, slopes = self.planes, self._slopes(self.planes)
            lengths = np.maximum(np.linalg.norm(slopes, axis=1), 1e-300)
            distances = planes.slacks(level) / lengths
            # Each gradient over its slack: the nearer a plane, the longer. None may dwarf the others.
            factors = 1 / (lengths * np.maximum(distances, 1e-2 * step**2))
            polar, used = slopes * factors[:, None], np.zeros(len(planes), dtype=bool)
            order, rank = pivoted(polar.T, 1e-11)
            used[basis := order[:size]] = True
            if rank < size:
                direction = np.linalg.svd(polar[basis])[2][-1] * (-1) ** attempt
            else:
                inverse, cost = np.linalg.inv(polar[basis]), 0.01 / size / 2.0 ** min(attempt, 20)
                table = np.column_stack([polar @ inverse, np.full(len(polar), cost)]).T
                weights = _nonnegative(table, np.append(-np.ones(size), 0))
                residual = 1 + table[:-1] @ weights
                used |= weights > 0
                if residual.max() < 0.5:
                    weights[basis] += 1 - residual
                    rows = np.append(basis, np.setdiff1d(np.flatnonzero(used), basis))
                    inverse *= np.outer(self.units, factors[basis])
                    return confinement(planes[rows], inverse, (weights * factors)[rows], level)
                direction = -inverse @ residual
            self._explore(direction, used)
        return None


def _nonnegative(table: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Least squares with weights ≥ 0."""
    lengths = np.maximum(np.linalg.norm(table, axis=0), 1e-300)
    with suppress(RuntimeError, ValueError):
        return scipy.optimize.nnls(table / lengths, target, maxiter=30 * len(table) + 300)[0] / lengths
    return np.zeros(len(lengths))
