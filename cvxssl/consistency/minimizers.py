"""The set of all minimisers of a conditional risk, which is a polyhedron."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from flint import fmpq_mat

from cvxssl.arithmetic.rational import ONE, ZERO, Rational, approximate, fraction
from cvxssl.arithmetic.summands import (
    LINEAR,
    NOT_NEGATIVE,
    Form,
    Limit,
    Summand,
    Vector,
    coordinate,
    minimise,
    some_point,
)

#: The forms that are not negative where a prediction is made, ties included.
Region = Sequence[Form]
#: A score or a threshold as the user sees it: a Fraction where it is exact.
Coordinate = Fraction | float


@dataclass(frozen=True, eq=False)
class Minimizers:
    """The points within ``limits``, of which ``point`` is one. Its first ``size`` coordinates are the user's.

    If the risk only approaches its infimum, it does so as the ``escaping`` forms grow without end. ``tolerance`` is 0
    where everything is exact.
    """

    size: int
    point: Vector
    limits: list[Limit]
    escaping: list[Form]
    tolerance: Rational

    @property
    def is_attained(self) -> bool:
        return not self.escaping

    @property
    def is_exact(self) -> bool:
        return not self.tolerance

    def within(self, region: Region) -> Vector | None:
        """A minimiser in the region, or the start of a ray in it on which the risk tends to its infimum; else None."""
        if self._is_single:
            is_inside = all(form.at(self.point) >= -self.tolerance for form in region)
            return self.point if is_inside else None
        in_region = [(form, -self.tolerance, None) for form in region]
        point = some_point([*self.limits, *in_region], self.point)
        if point is not None and self.escaping and not self._has_ray_in(region):
            return None
        return point

    def coordinates(self, point: Vector) -> tuple[Coordinate, ...]:
        """The user's part of a point."""
        return tuple(map(self._coordinate, point[: self.size]))

    def ranges(self) -> tuple[tuple[Coordinate, Coordinate], ...] | None:
        """The least and the greatest value of each coordinate."""
        if self.escaping:
            return None
        if self._is_single:
            return tuple((x, x) for x in self.coordinates(self.point))
        return tuple((self._extreme(j, 1), self._extreme(j, -1)) for j in range(self.size))

    @cached_property
    def _is_single(self) -> bool:
        """Whether the equations among the limits already leave no other point."""
        equations = [form.entries for form, low, high in self.limits if low == high]
        matrix = [[entries.get(j, ZERO) for j in range(len(self.point))] for entries in equations]
        return bool(matrix) and fmpq_mat(matrix).rank() == len(self.point)

    @cached_property
    def _constraints(self) -> list[Summand]:
        """The limits, as form − low ≥ 0 and high − form ≥ 0."""
        lower = [Form({}, -low).plus(form) for form, low, _ in self.limits if low is not None]
        upper = [Form({}, high).plus(form, -ONE) for form, _, high in self.limits if high is not None]
        return [(NOT_NEGATIVE, form) for form in lower + upper]

    def _has_ray_in(self, region: Region) -> bool:
        """Whether some direction keeps the limits and the region, and makes every escaping form grow."""
        cone: list[Limit] = []
        for form, _, high in self.limits:
            cone.append((Form(form.entries), ZERO, None if high is None else ZERO))
        cone += [(Form(form.entries), ZERO, None) for form in region]
        cone += [(Form(form.entries), ONE, None) for form in self.escaping]
        return some_point(cone, [ZERO] * len(self.point)) is not None

    def _extreme(self, j: int, sign: int) -> Coordinate:
        """The least value of coordinate j, or with the sign −1 its greatest."""
        found = minimise([(LINEAR, coordinate(j, sign)), *self._constraints], self.point)
        if found is None:
            return -sign * math.inf
        point, _ = found
        return self._coordinate(point[j])

    def _coordinate(self, x: Rational) -> Coordinate:
        if self.is_exact:
            return fraction(x)
        if abs(x) <= self.tolerance:
            return 0.0
        return approximate(x)
