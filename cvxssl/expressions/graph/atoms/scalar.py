"""The atoms of one entry."""

from abc import abstractmethod

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Exact, reciprocals
from cvxssl.expressions.graph.atoms.base import (
    AtomHessian,
    Flags,
    FloatExpansion,
    GraphAtom,
    Growth,
    Parameter,
    ladder_for,
)

#: The value and the first two derivatives.
Derivatives = tuple[np.ndarray, np.ndarray, np.ndarray]


def signed_power(u: Interval, p: float) -> Interval:
    """sign(u)·|u|^p, which rises."""
    low = Interval.of(np.abs(u.low)).power(p)
    high = Interval.of(np.abs(u.high)).power(p)
    return Interval(np.where(u.low > 0, low.low, -low.high), np.where(u.high < 0, -high.low, high.high))


def sigmoid(u: Interval) -> Interval:
    """1 / (1 + e^−u)."""
    return ((-u).exp() + 1).inverse().clip(0, 1).where(u.high > -700, Interval(0.0, 1e-300))


def _ones(u: Interval) -> Interval:
    return Interval.of(np.ones(u.low.shape))


class Scalar(GraphAtom):
    @abstractmethod
    def derivatives(self, z: np.ndarray, parameter: Parameter) -> Derivatives: ...

    def expand(self, u: np.ndarray, parameter: Parameter) -> FloatExpansion:
        value, slope, second_derivative = self.derivatives(u[:, 0], parameter)
        return FloatExpansion(value, slope[:, None], AtomHessian(second_derivative[:, None]))

    def growth(self, u: Interval, slopes: Interval, is_chosen: np.ndarray, parameter: Parameter) -> Growth | None:
        """The gap to the tangent is convex and not negative, so at the distance ρ it is at least ρ/2 times its slope
        at the distance ρ/2."""
        curvature = self.curvature(parameter)
        if not curvature:
            return None
        sizes = ladder_for(u[:, 0])
        gaps = np.full(sizes.shape, np.inf)
        for side in (1, -1):
            probes = u[:, :, None] + side * sizes[:, None, :] / 2
            there = self.slopes(probes, self.value(probes, parameter), parameter)[:, 0]
            gap = (there - slopes) * (side * curvature) * (sizes / 2)
            gaps = np.minimum(gaps, np.where(self.contains(probes, parameter), gap.low, 0))
        return Growth(np.arange(len(sizes)), np.full(len(sizes), -1), sizes, gaps)


class Divide(Scalar):
    """u / d, with a positive divisor for each entry."""

    has_asymptote = False

    def value(self, u: Interval, divisors: np.ndarray) -> Interval:
        return u[:, 0] * Interval.of(divisors[:, None]).inverse()

    def slopes(self, u: Interval, value: Interval, divisors: np.ndarray) -> Interval:
        return _ones(u) * Interval.of(divisors[:, None, None]).inverse()

    def curvature(self, parameter: Parameter) -> int:
        return 0

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return nonneg[:, 0], nonpos[:, 0]

    def degree(self, parameter: Parameter) -> int:
        return 1

    def derivatives(self, z: np.ndarray, divisors: np.ndarray) -> Derivatives:
        return z / divisors, 1 / divisors, 0 * divisors

    def exact(self, u: Exact, divisors: np.ndarray) -> tuple[Exact, Exact]:
        factors = reciprocals(Exact.of(divisors))
        return u[:, 0] * factors, factors[:, None]


class Nonneg(Scalar):
    """u, on the domain u ≥ 0. It gives the DCP rules a variable's declared sign."""

    has_domain = True
    has_asymptote = False

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return u[:, 0]

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        return _ones(u)

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return u.low[:, 0] >= 0

    def curvature(self, parameter: Parameter) -> int:
        return 0

    def degree(self, parameter: Parameter) -> int:
        return 1

    def derivatives(self, z: np.ndarray, parameter: Parameter) -> Derivatives:
        return z, np.ones(len(z)), np.zeros(len(z))

    def exact(self, u: Exact, parameter: Parameter) -> tuple[Exact, Exact]:
        return u[:, 0], Exact.of(np.ones((len(u), 1)))


class AbsPower(Scalar):
    """|u|^p, for p ≥ 1."""

    has_asymptote = False

    def value(self, u: Interval, p: float) -> Interval:
        return abs(u[:, 0]).power(p)

    def slopes(self, u: Interval, value: Interval, p: float) -> Interval:
        if p == 1:
            return Interval(np.where(u.low > 0, 1.0, -1.0), np.where(u.high < 0, -1.0, 1.0))
        return u * 2 if p == 2 else signed_power(u, p - 1) * p

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        return nonneg, nonpos

    def degree(self, p: float) -> int | None:
        return int(p) if p in (1, 2) else None

    def valid_slopes(self, guess: np.ndarray, p: float) -> np.ndarray:
        return guess.clip(-1, 1)

    def derivatives(self, z: np.ndarray, p: float) -> Derivatives:
        if p == 2:
            return z * z, 2 * z, np.full(len(z), 2.0)
        size = np.abs(z)
        second_derivative = p * (p - 1) * np.maximum(size, 1e-14 * (p < 2)) ** (p - 2)
        return size**p, p * np.sign(z) * size ** (p - 1), second_derivative

    def exact(self, u: Exact, p: float) -> tuple[Exact, Exact]:
        return u[:, 0].square(), u * 2


class Power(Scalar):
    """u^p: concave on u ≥ 0 for 0 < p < 1, and convex on u > 0 for p < 0."""

    has_domain = True

    def value(self, u: Interval, p: float) -> Interval:
        return u[:, 0].power(p) if p > 0 else u[:, 0].power(-p).inverse()

    def slopes(self, u: Interval, value: Interval, p: float) -> Interval:
        return value[:, None] * u.inverse() * p

    def contains(self, u: Interval, p: float) -> np.ndarray:
        return u.low[:, 0] >= 0 if p > 0 else u.low[:, 0] > 0

    def curvature(self, p: float) -> int:
        return -1 if p > 0 else 1

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, p: float) -> tuple[Flags, Flags]:
        return p > 0, p < 0

    def derivatives(self, z: np.ndarray, p: float) -> Derivatives:
        value = np.where(z > 0, z, np.nan) ** p
        return value, p * value / z, p * (p - 1) * value / z**2


class Huber(Scalar):
    """u² if |u| ≤ M, else 2M|u| − M²."""

    has_asymptote = False

    def value(self, u: Interval, limit: float) -> Interval:
        size = abs(u[:, 0])
        return size.clip(None, limit).square() + (size - limit).clip(0, None) * limit * 2

    def slopes(self, u: Interval, value: Interval, limit: float) -> Interval:
        return u.clip(-limit, limit) * 2

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        return nonneg, nonpos

    def degree(self, parameter: Parameter) -> int:
        return 2

    def derivatives(self, z: np.ndarray, limit: float) -> Derivatives:
        inner = z.clip(-limit, limit)
        return inner * (2 * z - inner), 2 * inner, 2.0 * (np.abs(z) < limit)

    def exact(self, u: Exact, limit: float) -> tuple[Exact, Exact]:
        inner = u.clip(-limit, limit)
        return (inner * (u * 2 - inner))[:, 0], inner * 2

    def exact_hessian(self, u: Exact, limit: float) -> np.ndarray:
        return 2.0 * ((abs(u) - limit).sign() < 0)[:, :, None]

    def knots(self, limit: float) -> tuple[float, ...]:
        return -limit, limit


class Exp(Scalar):
    """e^u."""

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return u[:, 0].exp()

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        return value[:, None]

    def derivatives(self, z: np.ndarray, parameter: Parameter) -> Derivatives:
        value = np.exp(z)
        return value, value, value


class Log(Scalar):
    """ln u, on u > 0."""

    has_domain = True

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return u[:, 0].log()

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        return u.inverse()

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return u.low[:, 0] > 0

    def curvature(self, parameter: Parameter) -> int:
        return -1

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return False, False

    def derivatives(self, z: np.ndarray, parameter: Parameter) -> Derivatives:
        z = np.where(z > 0, z, np.nan)
        return np.log(z), 1 / z, -1 / z**2


class Entropy(Scalar):
    """−u·ln u, on u ≥ 0."""

    has_domain = True

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        return -u[:, 0].xlogx()

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        return -(u.log() + 1)

    def contains(self, u: Interval, parameter: Parameter) -> np.ndarray:
        return u.low[:, 0] >= 0

    def curvature(self, parameter: Parameter) -> int:
        return -1

    def monotone(self, nonneg: np.ndarray, nonpos: np.ndarray, parameter: Parameter) -> tuple[Flags, Flags]:
        return False, False

    def sign(self, nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Flags, Flags]:
        return False, False

    def derivatives(self, z: np.ndarray, parameter: Parameter) -> Derivatives:
        log = np.log(np.where(z > 0, z, np.nan))
        return -z * log, -log - 1, -1 / z


class Softplus(Scalar):
    """ln(1 + e^u), which CVXPY calls logistic."""

    def value(self, u: Interval, parameter: Parameter) -> Interval:
        z = u[:, 0]
        return ((-abs(z)).exp() + 1).log() + z.clip(0, None)

    def slopes(self, u: Interval, value: Interval, parameter: Parameter) -> Interval:
        return sigmoid(u)

    def derivatives(self, z: np.ndarray, parameter: Parameter) -> Derivatives:
        tail = np.exp(-np.abs(z))
        share = 1 / (1 + tail)
        return np.log1p(tail) + np.maximum(z, 0), np.where(z > 0, 1, tail) * share, tail * share**2
