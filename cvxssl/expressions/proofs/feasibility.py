"""Weights that meet the constraints: exactly, or with a rational point beside them that does."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import ZERO, Exact
from cvxssl.arithmetic.summands import Form, some_point
from cvxssl.expressions.graph.game_graph import ExpressionGraph
from cvxssl.expressions.graph.graph import ByNode
from cvxssl.expressions.graph.structure import affine_form

#: A linear inequality with less slack than this is kept in view while the equalities are met.
_NEARLY_TIGHT = 1e-6
#: In parts of the weights' size: a step inwards minds the constraints and the kinks that are this near.
_NEAR = 1e-11
#: The most entries of the Jacobian from which that step is found.
_MOST_ENTRIES = 1_000_000


@dataclass(frozen=True, eq=False)
class Point:
    """Floats that break the constraints by at most ``violation``. Unless that is 0, ``anchor`` breaks none."""

    w: np.ndarray
    violation: float = 0.0
    anchor: Exact | None = None

    @property
    def feasible(self) -> np.ndarray | Exact:
        """The one of the two that meets the constraints."""
        return self.w if self.anchor is None else self.anchor

    @cached_property
    def box(self) -> Interval:
        """It holds both."""
        point = Interval.of(self.w)
        return point if self.anchor is None else point.hull(self.anchor.interval())


class ScalarBounds(NamedTuple):
    """The floats between which the constraints on single scalars keep them.

    ``entries`` (2, n) has the inequalities that set the two ends, or −1. ``is_bound`` marks all such constraints.
    """

    low: np.ndarray
    high: np.ndarray
    entries: np.ndarray
    is_bound: np.ndarray


class FeasibleSet:
    """That of the pessimistic program, or of the supervised one. Its entries count through all constraints in turn."""

    def __init__(self, stated: ExpressionGraph, with_costs: bool, units: np.ndarray) -> None:
        self.stated = stated
        self.graph = stated.graph
        self.with_costs = with_costs
        self.units = units
        self.limits = stated.limits(with_costs)
        self.nodes = [node for node, _ in self.limits]
        sizes = [self.graph.nodes[node].size for node in self.nodes]
        self._starts = np.cumsum([0, *sizes])
        #: For each entry: the constraint's number, and the entry's own in it.
        self.entries = [(constraint, entry) for constraint, size in enumerate(sizes) for entry in range(size)]
        self.is_equality = np.repeat([flag for _, flag in self.limits], sizes).astype(bool)
        attributes = [self.graph.attributes[node] for node in self.nodes]
        self.is_convex = _joined([each.convex for each in attributes], bool)
        self.is_affine = _joined([each.linear for each in attributes], bool)
        self._forms: dict[int, Form] = {}

    def form(self, j: int) -> Form:
        if j not in self._forms:
            constraint, entry = self.entries[j]
            self._forms[j] = affine_form(self.graph, self.nodes[constraint], entry)
        return self._forms[j]

    def stacked(self, values: ByNode) -> Interval:
        """All entries of all constraints, (entries, points)."""
        return Interval.stacked([values[0][:0], *(values[node] for node in self.nodes)])

    def weighted(self, weights: np.ndarray) -> list[tuple[int, Interval]]:
        """Weights (entries, points), for the nodes that they belong to."""
        parts = np.split(weights, self._starts[1:-1])
        return [(node, Interval.of(part)) for node, part in zip(self.nodes, parts, strict=False) if part.any()]

    def violations(self, x: np.ndarray | Exact) -> np.ndarray:
        """An upper bound on how far each entry is broken; all ∞ where an atom's value is not finite."""
        box = x.interval() if isinstance(x, Exact) else Interval.of(x)
        values = self.graph.values(box[:, None], self.stated.roots(self.with_costs))
        if not self.stated.is_finite(values):
            return np.full(max(len(self.entries), 1), np.inf)
        ends = self.stacked(values)[:, 0]
        excess = np.where(self.is_equality, abs(ends).high, ends.high)
        if (self.bounds.low <= box.low).all() and (box.high <= self.bounds.high).all():
            excess[self.bounds.is_bound] = 0
        in_doubt = np.flatnonzero((excess > 0) & self.is_affine & (ends.low < _NEARLY_TIGHT))
        exact = list(Exact.of(x).rationals()) if len(in_doubt) else []
        for j in in_doubt.tolist():  # Only rationals can tell that it is exactly 0.
            value = self.form(j).at(exact)
            excess[j] = Interval.of(abs(value) if self.is_equality[j] else value).upper
        return np.maximum(excess, 0)

    def violation(self, w: np.ndarray) -> float:
        return float(self.violations(w).max(initial=0))

    @cached_property
    def bounds(self) -> ScalarBounds:
        size = self.graph.n_scalars
        low = np.full(size, -math.inf)
        high = np.full(size, math.inf)
        entries = np.full((2, size), -1)
        is_bound = np.zeros(len(self.entries), dtype=bool)
        scalars = _joined([self.stated.sole_scalars[node] for node in self.nodes], int)
        for j in np.flatnonzero(scalars >= 0).tolist():
            form = self.form(j)
            for position, slope in form.entries.items():
                limit = Interval.of(-form.constant / slope)
                is_bound[j] = math.isfinite(limit.low)
                source = -1 if self.is_equality[j] else j
                if (slope < 0 or self.is_equality[j]) and limit.high > low[position]:
                    low[position] = limit.high
                    entries[0, position] = source
                if (slope > 0 or self.is_equality[j]) and limit.low < high[position]:
                    high[position] = limit.low
                    entries[1, position] = source
        return ScalarBounds(low, high, entries, is_bound)

    def clipped(self, w: np.ndarray) -> np.ndarray:
        return np.clip(w, self.bounds.low, self.bounds.high)

    def point_near(self, w: np.ndarray, interior: Callable[[], np.ndarray | None]) -> Point | None:
        """Bounds are kept by clipping, other inequalities by the least step inwards that does it, and equalities by a
        rational anchor. None if no feasible point is found."""
        fallback = None
        for attempt, x in enumerate(self._ever_further_inside(self.clipped(w), interior)):
            broken = self.violations(x)
            if not broken.any():
                return Point(x)
            if attempt and broken[~self.is_equality].any():
                continue
            if self.is_equality.any() and not broken[~self.is_equality].any():
                point = self._anchored(x)
                if point is not None and not self.violations(point.w)[~self.is_equality].any():
                    return point
                fallback = fallback or point
        return fallback or self._anchored(self.clipped(w))

    def _ever_further_inside(self, w: np.ndarray, interior: Callable[[], np.ndarray | None]) -> Iterator[np.ndarray]:
        yield w
        step = self._step_inwards(w)
        if step is not None:
            for part in np.logspace(-15, -11, 5):
                yield self.clipped(w + part * step)
        target = interior()
        if target is not None:
            for part in np.logspace(-12, 0, 13):
                yield self.clipped(w + part * (target - w))

    def _step_inwards(self, w: np.ndarray) -> np.ndarray | None:
        """Of about the weights' size, it lowers the inequalities that are nearly tight and keeps the equalities."""
        sizes = np.abs(w) + self.units
        box = Interval.around(w, _NEAR * sizes)
        values = self.graph.values(box[:, None], self.nodes, self.stated.signed_variables(self.with_costs))
        is_near = self.is_equality | (self.stacked(values).high[:, 0] >= 0)
        near = np.flatnonzero(is_near & ~self.bounds.is_bound)
        if not len(near) or len(near) * len(self.entries) > _MOST_ENTRIES or len(near) * len(w) > _MOST_ENTRIES:
            return None
        weights = np.zeros((len(self.entries), len(near)))
        weights[near, np.arange(len(near))] = 1
        is_free = (self.bounds.low < box.low) & (box.high < self.bounds.high)
        normals = self.graph.gradient(values, self.weighted(weights)).midpoint()[0].T * sizes * is_free
        if not np.isfinite(normals).all():
            return None
        targets = -np.abs(normals).sum(1) * ~self.is_equality[near]
        return np.linalg.lstsq(normals, targets, rcond=1e-10)[0] * sizes

    def _anchored(self, w: np.ndarray) -> Point | None:
        """By a rational point near w that meets the linear constraints exactly, if it meets the others too."""
        ends = self.stacked(self.graph.values(Interval.of(w[:, None]), self.nodes))[:, 0]
        near = np.flatnonzero(self.is_affine & (self.is_equality | (ends.high > -_NEARLY_TIGHT)))
        limits = [(self.form(j), ZERO if self.is_equality[j] else None, ZERO) for j in near.tolist()]
        found = some_point(limits, list(Exact.of(w).rationals()))
        if found is None:
            return None
        anchor = Exact.of(found)
        floats = self.clipped(anchor.floats())
        violation = self.violation(floats)
        if not math.isfinite(violation) or self.violations(anchor).any():
            return None
        return Point(floats, violation, anchor if violation else None)


def _joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype=dtype), *parts])
