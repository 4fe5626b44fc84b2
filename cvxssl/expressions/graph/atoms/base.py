"""What an atom must say of itself. It maps each group of ``width`` entries of its input to one entry.

In intervals, an input has the shape (groups, width, points). In floats and in rationals it has (groups, width).
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Exact

#: What an atom takes besides its input: None, a number or an array.
Parameter = Any
#: For each entry or group, or for all alike.
Flags = np.ndarray | np.bool_ | bool
#: The relative step of a difference of slopes.
_STEP = 1e-6


class AtomHessian(NamedTuple):
    """The Hessian of each group: diag(diagonal) − vector·vectorᵀ + block. A part that is None is 0."""

    diagonal: np.ndarray
    vector: np.ndarray | None = None
    block: np.ndarray | None = None

    def times(self, change: np.ndarray) -> np.ndarray:
        """For changes of the shape (groups, width, n)."""
        product = self.diagonal[:, :, None] * change
        if self.vector is not None:
            product -= self.vector[:, :, None] * (self.vector[:, None, :] @ change)
        if self.block is not None:
            product += self.block @ change
        return product


class FloatExpansion(NamedTuple):
    """The value (groups,), the slopes (groups, width) and the Hessian, in floats."""

    value: np.ndarray
    slopes: np.ndarray
    curvature: AtomHessian


class Growth(NamedTuple):
    """How fast an atom leaves its tangent as z = u[entries] − u[others] moves; an other of −1 stands for none.

    Where z has moved by ``sizes[j, r]`` or more, the atom lies at least ``gaps[j, r]`` from its tangent.
    """

    entries: np.ndarray
    others: np.ndarray
    sizes: np.ndarray
    gaps: np.ndarray


#: The distances that are tried for a growth, in parts of the input's size.
LADDER = 2.0 ** np.arange(-54, 7, 1.5)


def ladder_for(z: Interval) -> np.ndarray:
    """(len(z), rungs)."""
    size = abs(z).high
    typical = np.median(size) if len(size) else 0.0
    return np.maximum(size, typical if typical > 1e-6 else 1.0)[:, None] * LADDER


class GraphAtom(ABC):
    """By default it is convex, rises, is not negative, and is finite everywhere."""

    has_domain = False
    #: Whether adding a number to all of a group adds it to the value.
    passes_shift = False
    #: Whether a risk with this atom may fall for ever, more and more slowly.
    has_asymptote = True

    @abstractmethod
    def value(self, u: Interval, parameter: Parameter) -> Interval: ...

    @abstractmethod
    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        """They enclose every subgradient at every point of u."""

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        """Which groups are proved inside the domain."""
        return np.ones(u.low.shape[::2], dtype=bool)

    def curvature(self, parameter: Parameter) -> int:
        """1 for convex, −1 for concave and 0 for affine."""
        return 1

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        """From the entries' proven signs: those in which it never falls, and those in which it never rises."""
        return True, False

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        """From the entries' proven signs: the values that are ≥ 0, and those that are ≤ 0."""
        return True, False

    def degree(self, parameter: Parameter) -> int | None:
        """1 if it is piecewise linear, 2 if piecewise quadratic, and else None."""
        return None

    def expand(self, u: np.ndarray, parameter: Parameter) -> FloatExpansion:
        """For Newton's method. This default takes the Hessian from differences of slopes."""
        width = u.shape[1]
        steps = _STEP * (np.abs(u) + _STEP * np.abs(u).max(1, keepdims=True) + 1e-100)
        moves = steps[:, :, None] * np.eye(width)
        points = Interval.of(u[:, :, None] + np.concatenate([np.zeros((*u.shape, 1)), moves, -moves], axis=2))
        values = self.value(points, parameter).where(self.contains(points, parameter), np.nan)
        slopes = self.slopes(points, values, parameter).midpoint()[0]
        block = np.nan_to_num((slopes[:, :, 1 : width + 1] - slopes[:, :, width + 1 :]) / (2 * steps[:, None, :]))
        curvature = AtomHessian(np.zeros(u.shape), block=(block + block.swapaxes(1, 2)) / 2)
        return FloatExpansion(values.midpoint()[0][:, 0], slopes[:, :, 0], curvature)

    def valid_slopes(self, guess: np.ndarray, parameter: Parameter) -> np.ndarray:
        """For an atom with kinks: floats σ near these, for which σ·u is at most its value at every u."""
        raise NotImplementedError

    def growth(self, u: Interval, slopes: Interval, is_chosen: np.ndarray, parameter: Parameter) -> Growth | None:
        """Around u (groups, width), for the tangent with these slopes. ``is_chosen`` marks those taken on a kink."""
        return None

    def exact(self, u: Exact, parameter: Parameter) -> tuple[Exact, Exact]:
        """The value and the slopes, for an atom that has a degree and no kink."""
        raise NotImplementedError

    def exact_hessian(self, u: Exact, parameter: Parameter) -> np.ndarray:
        """For the same atoms: floats (groups, width, width). On a knot, that of either side."""
        return self.expand(u.floats(), parameter).curvature.diagonal[:, :, None]

    def knots(self, parameter: Parameter) -> tuple[float, ...]:
        """Where an atom of one entry changes its curvature."""
        return ()
