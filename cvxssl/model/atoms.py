"""Scalar convex functions: all that the solvers and the proofs know about a loss.

An atom is evaluated in three ways. ``expression`` is for CVXPY. ``expand`` takes float arrays. ``value``, ``slopes``,
``least_curvature`` and ``conjugate`` take the rigorous arrays of :mod:`cvxssl.arithmetic`, through their methods alone.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

#: A CVXPY expression. CVXPY takes a second to load, so only the functions that need it import it.
Expression = Any
#: An array of :mod:`cvxssl.arithmetic`: intervals, or rationals.
Rigorous = Any
#: Values, slopes and second derivatives; the last may be one number for all.
Expansion = tuple[np.ndarray, np.ndarray, np.ndarray | float]
#: (slope, low, high): a function has this slope from low to high. An end that is None is unbounded.
Line = tuple[Fraction, Fraction | None, Fraction | None]

#: An interval's exponential is finite up to here.
_LARGEST_EXPONENT = 700


class Atom(ABC):
    """A convex function φ that is bounded below."""

    #: (knot, jump of the derivative there), for each kink.
    kinks: tuple[tuple[Fraction, Fraction], ...] = ()
    #: Each longest interval on which φ is linear.
    lines: tuple[Line, ...] = ()
    #: The least and the greatest slope, which bound the conjugate's domain. None is unbounded.
    slope_range: tuple[Fraction | None, Fraction | None] = (None, None)
    #: The k for which φ(−z) = φ(z) + k·z, if there is one.
    mirror_slope: Fraction | None = None
    #: Piecewise linear-quadratic, so that values and slopes at rational points are rational.
    is_rational = False
    #: Piecewise linear.
    is_polyhedral = False
    #: Whether φ reaches its infimum. If not, it falls strictly.
    has_minimum: bool
    #: False for a user's expression, of which none of this is known.
    is_built_in = True

    @property
    def is_decreasing(self) -> bool:
        _, greatest_slope = self.slope_range
        return greatest_slope is not None and greatest_slope <= 0

    def require_entrywise(self) -> None:  # noqa: B027
        """Only a user's expression can fail this."""

    @abstractmethod
    def expression(self, z: Expression) -> Expression:
        """φ(z) for a CVXPY expression."""

    @abstractmethod
    def expand(self, z: np.ndarray) -> Expansion:
        """φ(z), φ′(z) without the jumps at kinks, and φ″(z)."""

    @abstractmethod
    def value(self, z: Rigorous) -> Rigorous:
        """φ(z)."""

    @abstractmethod
    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        """The left and the right derivative."""

    def least_curvature(self, z: Rigorous) -> np.ndarray:
        """A lower bound on φ″ over each interval."""
        return np.zeros(len(z))

    def conjugate(self, u: Rigorous) -> Rigorous:
        """An interval whose upper end bounds sup_z u·z − φ(z), for slopes that are known to be in range."""
        return u.of(np.full(len(u), np.inf))

    def subgradients(self, z: Rigorous) -> Rigorous:
        """Every slope that φ has in each interval."""
        left, right = self.slopes(z)
        if left is right:
            return left
        return left.hull(right)

    def float_slopes(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The left and the right derivative, in floats."""
        _, left, _ = self.expand(z)
        right = left
        for knot, jump in self.kinks:
            left = left + float(jump) * (z > float(knot))
            right = right + float(jump) * (z >= float(knot))
        return left, right


class Logistic(Atom):
    """φ(z) = ln(1 + e^−z), with φ′(z) = −1/(1 + e^z) and φ*(u) = −u·ln(−u) + (1 + u)·ln(1 + u).

    With t = e^−|z|, which cannot overflow, φ(z) = ln(1 + t) − min(z, 0) and φ″(z) = t/(1 + t)².
    """

    slope_range = (Fraction(-1), Fraction(0))
    has_minimum = False
    mirror_slope = Fraction(1)

    def expression(self, z: Expression) -> Expression:
        import cvxpy as cp

        return cp.logistic(-z)

    def expand(self, z: np.ndarray) -> Expansion:
        t = np.exp(-np.abs(z))
        inverse = 1 / (1 + t)
        value = np.log1p(t) - np.minimum(z, 0)
        slope = -np.where(z > 0, t, 1) * inverse
        return value, slope, t * inverse * inverse

    def value(self, z: Rigorous) -> Rigorous:
        return ((-abs(z)).exp() + 1).log() - z.clip(None, 0)

    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        slope = -(z.clip(None, _LARGEST_EXPONENT).exp() + 1).inverse()
        # Where z was clipped, the slope lies between the clipped one's and 0.
        slope = slope.hull(slope * z.below(_LARGEST_EXPONENT))
        return slope, slope

    def least_curvature(self, z: Rigorous) -> np.ndarray:
        farthest = z.of(abs(z).high)  # φ″ falls with |z|
        t = (-farthest).exp()
        return (t * (t + 1).square().inverse()).low

    def conjugate(self, u: Rigorous) -> Rigorous:
        return (-u).xlogx() + (u + 1).xlogx()


class Exponential(Atom):
    """φ(z) = e^−z, with φ*(u) = −u·ln(−u) + u."""

    slope_range = (None, Fraction(0))
    has_minimum = False

    def expression(self, z: Expression) -> Expression:
        import cvxpy as cp

        return cp.exp(-z)

    def expand(self, z: np.ndarray) -> Expansion:
        value = np.exp(-z)
        return value, -value, value

    def value(self, z: Rigorous) -> Rigorous:
        return (-z).exp()

    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        slope = -self.value(z)
        return slope, slope

    def least_curvature(self, z: Rigorous) -> np.ndarray:
        return self.value(z).low

    def conjugate(self, u: Rigorous) -> Rigorous:
        return (-u).xlogx() + u


class LogGap(Atom):
    """φ(z) = −ln(1 − e^−z), and +∞ unless z > 0. Its conjugate is φ*(u) = −u·ln(−u) − (1 − u)·ln(1 − u).

    With odds = 1/(e^z − 1), φ(z) = ln(1 + odds), φ′(z) = −odds and φ″(z) = odds·(1 + odds).
    """

    slope_range = (None, Fraction(0))
    has_minimum = False

    def expression(self, z: Expression) -> Expression:
        import cvxpy as cp

        return -cp.log(1 - cp.exp(-z))

    def expand(self, z: np.ndarray) -> Expansion:
        inside = np.where(z > 0, z, 1)
        odds = np.exp(-inside) / -np.expm1(-inside)
        value = np.where(z > 0, np.log1p(odds), np.inf)
        return value, -odds, odds * (1 + odds)

    def value(self, z: Rigorous) -> Rigorous:
        return -(1 - (-z).exp()).log()

    def slopes(self, z: Rigorous) -> tuple[Rigorous, Rigorous]:
        slope = 1 - (1 - (-z).exp()).inverse()
        return slope, slope

    def least_curvature(self, z: Rigorous) -> np.ndarray:
        slope, _ = self.slopes(z.of(z.high))  # φ″ falls with z
        odds = (-slope).clip(0, None)
        return (odds * (odds + 1)).low

    def conjugate(self, u: Rigorous) -> Rigorous:
        return (-u).xlogx() - (1 - u) * (1 - u).log()
