"""What the Hessian at a minimiser says in floats: in which directions it is not unique, and how well it is known."""

from functools import cached_property

import numpy as np

from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.newton.point import FlatPoint, Smoothing
from cvxssl.expressions.newton.refine import Refined, softness_at

#: The eigenvalues of more scalars take too long.
MAX_SCALARS = 3_200
#: A direction is flat if its curvature is below this part of the largest.
_FLAT = 1e-13
#: It leaves an atom on its tangent if it changes the input by less than this part of the input's length.
_UNMOVED = 1e-6
#: Near the minimum of |u|^p, the distance to it is p − 1 Newton steps.
_MARGIN = 1_000


class Flatness:
    """All is in the units of x. A kink or a constraint that holds with an interior slope counts as curvature."""

    def __init__(self, refined: Refined, moving: np.ndarray | None = None) -> None:
        flat = refined.point.flat
        self._refined = refined
        self._moving = np.ones(flat.size, dtype=bool) if moving is None else moving
        self._point = FlatPoint(flat, Smoothing(refined.slopes, softness_at(refined), np.zeros(flat.size)), refined.x)
        self._units = refined.units[self._moving]
        hessian = self._point.hessian[np.ix_(self._moving, self._moving)] * self._units * self._units[:, None]
        self._values, self._vectors = np.linalg.eigh(np.nan_to_num(hessian, posinf=0, neginf=0))
        #: That of the gradient.
        self._rounding = 1e-15 * refined.scale * (1 + np.abs(refined.x / refined.units).max())
        self._is_flat = self._values <= _FLAT * max(self._values.max(initial=0), refined.scale)

    @cached_property
    def directions(self) -> np.ndarray:
        """Those without curvature, as columns."""
        directions = np.zeros((len(self._moving), self._is_flat.sum()))
        directions[self._moving] = self._vectors[:, self._is_flat] * self._units[:, None]
        return directions

    @cached_property
    def is_level(self) -> bool:
        """Whether the objective is truly constant along them, and does not just bend too little for floats to show."""
        if not self._is_flat.any():
            return True
        point = self._point
        if np.abs(point.gradient @ self.directions).max() > 10 * self._rounding:
            return False
        for term, expansion, change in zip(
            point.flat.terms, point.expansions, point.changes(self.directions), strict=True
        ):
            if term.has_kinks:
                continue
            curvature = expansion.curvature
            size = np.abs(curvature.diagonal).max(1)
            if curvature.block is not None:
                size = size + np.abs(curvature.block).max((1, 2))
            limit = _UNMOVED * self._refined.lengths[term.number]
            bends = np.abs(curvature.times(change)).max((1, 2)) > size * limit
            if ATOMS[term.node.atom].degree(term.node.parameter) is None:  # Its curvature may have underflowed.
                bends |= (size == 0) & (np.abs(change).max((1, 2)) > limit)
            if (bends & (point.adjoint[term.place] != 0)).any():
                return False
        return True

    def error(self) -> np.ndarray:
        """An estimate of how far each entry of x is from the nearest minimiser: many times Newton's next step."""
        if not self.is_level:
            return np.full(len(self._units), np.inf)
        gradient = self._point.gradient * self._units
        vectors = self._vectors[:, ~self._is_flat]
        steps = (np.abs(gradient @ vectors) + self._rounding) / self._values[~self._is_flat]
        return _MARGIN * self._units * (np.abs(vectors) @ steps)
