"""Tangent planes of a convex F and of the constraints, and the two things that they prove.

With d = w − centre, each plane is c + g·d. Every feasible w with F(w) ≤ level lies below all of them, so planes whose
gradients surround 0 confine those w to a box. On that box, a mean of the planes that is nearly flat bounds F.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.checker import limits
from cvxssl.expressions.graph.invariants import Invariants
from cvxssl.solving.findings import Document

#: The most scalars for which planes are sought: the checker takes no more.
MAX_SCALARS = limits.MAX_BOX_WEIGHTS
#: The source of a plane of F. Any other is an entry of the constraints.
OBJECTIVE = -1


@dataclass(frozen=True, eq=False)
class Planes:
    """A row for each plane: the point that it touches, its source and that one's sign, a lower bound on c, and g.

    Gradients have only the positions that no invariant direction pins.
    """

    points: np.ndarray
    sources: np.ndarray
    signs: np.ndarray
    heights: np.ndarray
    gradients: Interval

    def __len__(self) -> int:
        return len(self.heights)

    def __getitem__(self, rows: np.ndarray | slice) -> "Planes":
        return Planes(self.points[rows], self.sources[rows], self.signs[rows], self.heights[rows], self.gradients[rows])

    def __add__(self, other: "Planes") -> "Planes":
        return Planes(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.sources, other.sources]),
            np.concatenate([self.signs, other.signs]),
            np.concatenate([self.heights, other.heights]),
            Interval.stacked([self.gradients, other.gradients]),
        )

    @property
    def is_objective(self) -> np.ndarray:
        return self.sources == OBJECTIVE

    def slacks(self, level: float) -> np.ndarray:
        """b ≥ 0, for which g·d ≤ b wherever F ≤ level."""
        return np.maximum((Interval.of(np.where(self.is_objective, level, 0.0)) - self.heights).high, 0)


class Confinement(NamedTuple):
    """Planes, of which the first are a basis; an approximate inverse of that; weights that cancel; and the box."""

    planes: Planes
    inverse: np.ndarray
    weights: np.ndarray
    radius: np.ndarray


def confinement(planes: Planes, inverse: np.ndarray, weights: np.ndarray, level: float) -> Confinement | None:
    """The proof that |d| ≤ radius wherever F ≤ level, if it goes through.

    With the slacks s = b − G·d ≥ 0, the basis gives d = Y·(b − s) + (I − Y·G)·d, and the weights λ limit the slacks:
    λ·s = λ·b − r·d, where r = λ·G is nearly 0.
    """
    size = len(inverse)
    if not (weights[:size] > 0).all() or (weights < 0).any():
        return None
    slacks = planes.slacks(level)
    mean = IntervalMatrix(weights[None])
    # |Y·s| ≤ reach·(λ·s), and so |d| ≤ start + leak·|d|.
    reach = (Interval.of(np.abs(inverse)) * Interval.of(weights[:size]).inverse()).high.max(1)
    start = IntervalMatrix(np.abs(inverse)) @ slacks[:size] + Interval.of(reach) * (mean @ slacks)
    inverse_error = abs(IntervalMatrix(inverse) @ planes.gradients[:size] - np.eye(size))
    leak = IntervalMatrix((inverse_error + abs(mean @ planes.gradients) * reach[:, None]).high)
    radius = 1.1 * start.high
    for _ in range(5):
        radius = 1.1 * (start.high + leak.matrix @ radius)
    is_proved = np.isfinite(radius).all() and ((start + leak @ radius).high < radius).all()
    return Confinement(planes, inverse, weights, radius) if is_proved else None


def least_value(planes: Planes, weights: np.ndarray, radius: np.ndarray) -> float:
    """A lower bound on F over the feasible points of the box, from weights ≥ 0."""
    mean = IntervalMatrix(weights[None])
    total = (mean @ planes.heights - (abs(mean @ planes.gradients) * radius).sum()).sum()
    return (total * Interval.of(weights[planes.is_objective]).sum().inverse()).lower


class PlanesBound(NamedTuple):
    """min F ≥ ``value``, by these planes and weights, within the confinement.

    ``radius`` is that of the confinement, with 0 for the scalars that invariant directions pin. ``explored``
    has every plane that was found, and ``level`` is the confinement's. ``entries`` names those of the constraints.
    """

    value: float
    centre: np.ndarray
    radius: np.ndarray
    confinement: Confinement
    planes: Planes
    weights: np.ndarray
    explored: Planes
    level: float
    entries: list[tuple[int, int]]
    invariants: Invariants

    @property
    def box(self) -> Interval:
        return Interval(-self.radius, self.radius) + self.centre

    def document(self, of_location: Planes | None = None) -> Document:
        """The confinement's planes, and after them the bound's or a location's."""
        box = self.confinement
        planes = box.planes + (self.planes if of_location is None else of_location)
        listed = []
        for point, source, sign in zip(planes.points, planes.sources.tolist(), planes.signs.tolist(), strict=True):
            constraint = None if source == OBJECTIVE else [*self.entries[source], int(sign)]
            listed.append({"point": point, "constraint": constraint})
        return {
            "centre": self.centre,
            "planes": listed,
            "basis": list(range(len(box.inverse))),
            "inverse": box.inverse,
            "confining": np.append(box.weights, np.zeros(len(planes) - len(box.planes))),
            "bounding": np.append(np.zeros(len(box.planes)), self.weights) if of_location is None else None,
            "radius": self.radius,
        }
