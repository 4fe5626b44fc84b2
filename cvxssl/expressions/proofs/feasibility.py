"""Weights that meet the constraints: exactly, or with a rational point beside them that does."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import ZERO, Exact, rational
from cvxssl.arithmetic.summands import Form, some_point
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.game_graph import Statement
from cvxssl.expressions.graph.structure import affine_form

#: A linear inequality with less slack than this is kept in view while the equalities are met.
_NEARLY_TIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Point:
    """Floats that break the constraints by at most ``violation``. Unless that is 0, ``anchor`` breaks none."""

    w: np.ndarray
    violation: float = 0.0
    anchor: Exact | None = None

    @property
    def box(self) -> Interval:
        """It holds both."""
        point = Interval.of(self.w)
        return point if self.anchor is None else point.hull(self.anchor.interval())


class FeasibleSet:
    """That of the pessimistic program, or of the supervised one."""

    def __init__(self, statement: Statement, with_costs: bool) -> None:
        self.statement, self.tree, self.limits = statement, statement.tree, statement.limits(with_costs)
        roots, restricted = statement.roots(with_costs), {name for name, atom in ATOMS.items() if atom.domain}
        # A factor of 0 hides from the roots that an atom is outside its domain.
        self._roots = roots + [j for j in self.tree.needed_for(roots) if self.tree.nodes[j].atom in restricted]
        sizes = [self.tree.nodes[node].size for node, _ in self.limits]
        #: For each entry of each constraint in turn: the constraint's number, and the entry's.
        self.entries = [(c, entry) for c, size in enumerate(sizes) for entry in range(size)]
        self.is_equality = np.repeat([flag for _, flag in self.limits], sizes).astype(bool)
        facts = [self.tree.facts[node] for node, _ in self.limits]
        self.is_convex = np.concatenate([np.zeros(0, dtype=bool), *(each.convex for each in facts)])
        self.is_affine = np.concatenate([np.zeros(0, dtype=bool), *(each.linear for each in facts)])
        self._forms: dict[int, Form] = {}

    def form(self, j: int) -> Form:
        if j not in self._forms:
            c, entry = self.entries[j]
            self._forms[j] = affine_form(self.tree, self.limits[c][0], entry)
        return self._forms[j]

    def stacked(self, values: dict[int, Interval]) -> Interval:
        """All entries of all constraints, (entries, points)."""
        return Interval.stacked([values[0][:0], *(values[node] for node, _ in self.limits)])

    def violations(self, x: Exact) -> np.ndarray:
        """An upper bound on how far each entry is broken; all ∞ where an atom's value is not finite."""
        values = self.tree.values(x.interval()[:, None], self._roots)
        if not all(np.isfinite(values[root].high + values[root].low).all() for root in self._roots):
            return np.full(max(len(self.entries), 1), np.inf)
        ends, exact = self.stacked(values)[:, 0], list(x.rationals())
        excess = np.where(self.is_equality, abs(ends).high, ends.high)
        for j in np.flatnonzero((excess > 0) & self.is_affine & (ends.low < _NEARLY_TIGHT)).tolist():
            value = self.form(j).at(exact)  # only rationals can tell that it is exactly 0
            excess[j] = Interval.of(abs(value) if self.is_equality[j] else value).upper
        return np.maximum(excess, 0)

    def violation(self, w: np.ndarray) -> float:
        return float(self.violations(Exact.of(w)).max(initial=0))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The floats between which the constraints on single scalars keep them."""
        low, high = np.full((2, self.tree.n_scalars), [[-math.inf], [math.inf]])
        for j in np.flatnonzero(self.is_affine).tolist():
            if len((form := self.form(j)).entries) == 1:
                ((position, slope),) = form.entries.items()
                limit = Interval.of(-form.constant / slope)
                if slope > 0 or self.is_equality[j]:
                    high[position] = min(high[position], limit.low)
                if slope < 0 or self.is_equality[j]:
                    low[position] = max(low[position], limit.high)
        return np.minimum(low, high), high

    def point_near(self, w: np.ndarray, interior: Callable[[], np.ndarray | None]) -> Point | None:
        """Bounds are kept by clipping, other inequalities by the least step towards an interior point that does it,
        and equalities by a rational anchor. None if no feasible point is found."""
        w, fallback = np.clip(w, *self.bounds), None
        for part in (0.0, *np.logspace(-12, 0, 13)):
            if part and (target := interior()) is None:
                break
            x = np.clip(w + part * (target - w), *self.bounds) if part else w
            if not (broken := self.violations(Exact.of(x))).any():
                return Point(x)
            if np.isfinite(broken).all() and (not part or self.is_equality.any()) and (anchor := self._anchor(x)):
                floats = np.clip(anchor.floats(), *self.bounds)
                broken = self.violations(Exact.of(floats))
                point = Point(floats, float(broken.max()), anchor if broken.any() else None)
                if np.isfinite(broken).all() and not broken[~self.is_equality].any():
                    return point
                fallback = fallback or (point if np.isfinite(broken).all() else None)
        return fallback

    def _anchor(self, w: np.ndarray) -> Exact | None:
        """A rational point near w that meets the linear constraints exactly, if it meets the others too."""
        values = self.tree.values(Interval.of(w[:, None]), [node for node, _ in self.limits])
        near = np.flatnonzero(self.is_affine & (self.is_equality | (self.stacked(values).high[:, 0] > -_NEARLY_TIGHT)))
        limits = [(self.form(j), ZERO if self.is_equality[j] else None, ZERO) for j in near.tolist()]
        found = some_point(limits, [rational(x) for x in w.tolist()])
        return None if found is None or self.violations(Exact.of(found)).any() else Exact.of(found)
