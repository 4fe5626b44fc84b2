"""The atoms that proofs have rules for. Each takes groups of entries, (groups, width, points), to one entry a group.

CVXPY's atoms come down to these and to linear maps; :mod:`cvxssl.expressions.graph.convert` has that table.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cvxssl.arithmetic.definite import Definite, transposed
from cvxssl.arithmetic.interval import Interval, IntervalMatrix

#: Which entries of the groups (groups, width) an atom never falls in, and never rises in; from their proven signs.
Monotone = Callable[[np.ndarray, np.ndarray, Any], tuple[Any, Any]]


def _rising(nonneg: np.ndarray, nonpos: np.ndarray, parameter: Any) -> tuple[Any, Any]:
    return True, False


def _neither(nonneg: np.ndarray, nonpos: np.ndarray, parameter: Any) -> tuple[Any, Any]:
    return False, False


def _with_sign(nonneg: np.ndarray, nonpos: np.ndarray, parameter: Any) -> tuple[Any, Any]:
    return nonneg, nonpos


class Atom(NamedTuple):
    """``value(u, parameter)``, and ``slopes(u, value, parameter)``, which encloses a subgradient at each point of u.

    Attributes
    ----------
    curvature : from the parameter, 1 for convex, −1 for concave and 0 for affine
    sign : from the entries' proven signs, which values are proved ≥ 0, and which ≤ 0
    domain : from u, which groups are proved inside it; None where it is everything
    passes_shift : whether adding a number to all of a group adds it to the value
    has_asymptote : whether a risk with this atom may fall for ever, more and more slowly
    """

    value: Callable[[Interval, Any], Interval]
    slopes: Callable[[Interval, Interval, Any], Interval]
    monotone: Monotone = _rising
    curvature: Callable[[Any], int] = lambda _: 1
    sign: Callable[[np.ndarray, np.ndarray], tuple[Any, Any]] = lambda *_: (True, False)
    domain: Callable[[Interval, Any], np.ndarray] | None = None
    passes_shift: bool = False
    has_asymptote: bool = True


def _signs(u: Interval) -> Interval:
    return Interval(np.where(u.low > 0, 1.0, -1.0), np.where(u.high < 0, -1.0, 1.0))


def _ones(u: Interval) -> Interval:
    return Interval.of(np.ones(u.low.shape))


def _signed_power(u: Interval, p: float) -> Interval:
    """sign(u)·|u|^p, which rises."""
    low, high = (Interval.of(np.abs(end)).power(p) for end in (u.low, u.high))
    return Interval(np.where(u.low > 0, low.low, -low.high), np.where(u.high < 0, -high.low, high.high))


def _huber(u: Interval, limit: float) -> Interval:
    size = abs(u[:, 0])
    return size.clip(None, limit).square() + (size - limit).clip(0, None) * limit * 2


def _sigmoid(u: Interval) -> Interval:
    return ((-u).exp() + 1).inverse().clip(0, 1).where(u.high > -700, Interval(0.0, 1e-300))


def _max_slopes(u: Interval, value: Interval, _: Any) -> Interval:
    may_lead = u.high >= value.low[:, None]
    return Interval((may_lead & (may_lead.sum(1, keepdims=True) == 1)) * 1.0, may_lead * 1.0)


def _log_sum_exp(u: Interval, _: Any) -> Interval:
    top = u.high.max(1)
    return (u - top[:, None]).exp().sum_over(1).log() + top


def _norm(u: Interval, p: float) -> Interval:
    return abs(u).power(p).sum_over(1).power(1 / Fraction(p))


def _norm_slopes(u: Interval, value: Interval, p: float) -> Interval:
    """No entry of a subgradient exceeds 1 in size, which is all that is known near 0."""
    slopes = _signed_power(u * value.inverse()[:, None], p - 1).clip(-1, 1)
    return slopes.where(value.low[:, None] > 0, Interval(-1.0, 1.0))


def _quad_over_lin_slopes(u: Interval, value: Interval, _: Any) -> Interval:
    inverse = u[:, -1:].inverse()
    is_last = np.arange(u.low.shape[1])[:, None] == u.low.shape[1] - 1
    return (-value[:, None] * inverse).where(is_last, u * inverse * 2)


def _quad_over_lin_monotone(nonneg: np.ndarray, nonpos: np.ndarray, _: Any) -> tuple[Any, Any]:
    is_last = np.arange(nonneg.shape[1]) == nonneg.shape[1] - 1
    return nonneg & ~is_last, nonpos | is_last


def _times(matrix: np.ndarray, u: Interval) -> Interval:
    """For the one group of a quadratic form."""
    return (IntervalMatrix(matrix) @ u[0])[None]


def _matrix(u: Interval) -> Definite:
    """The last n² entries of each group at each point, (groups, points, n, n)."""
    n, by_point = math.isqrt(u.low.shape[1]), transposed(u)
    return Definite.of(by_point[..., -n * n :].each(lambda ends: ends.reshape(*ends.shape[:2], n, n)))


def _with_vector(u: Interval) -> tuple[Definite, Interval]:
    """The matrix, and the n entries before it, whitened."""
    matrix = _matrix(u)
    return matrix, matrix.whitened(transposed(u)[..., : matrix.whitener.shape[-1], None])


def _entries(matrices: Interval) -> Interval:
    """Back to (groups, entries, points)."""
    return transposed(matrices.each(lambda ends: ends.reshape(*ends.shape[:2], -1)))


def _log_det_slopes(u: Interval, *_: Any) -> Interval:
    """S⁻¹, since the whitened identity is the whitener."""
    matrix = _matrix(u)
    return _entries(matrix.solve(Interval.of(matrix.whitener)))


def _matrix_frac_slopes(u: Interval, *_: Any) -> Interval:
    """With y = S⁻¹x, they are 2y and −y·yᵀ: the rows of (2, −y)·yᵀ."""
    y = Definite.solve(*_with_vector(u))
    factors = (-y).each(lambda ends: np.insert(ends, 0, 2.0, axis=-2))
    return _entries(factors * transposed(y))


def _is_definite(u: Interval, _: Any) -> np.ndarray:
    return np.isfinite(_matrix(u).radius)


def _is_nonneg(u: Interval, _: Any) -> np.ndarray:
    return u.low[:, -1] >= 0


def _is_positive(u: Interval, _: Any) -> np.ndarray:
    return u.low[:, -1] > 0


def _unsigned(nonneg: np.ndarray, nonpos: np.ndarray) -> tuple[Any, Any]:
    return False, False


ATOMS = {
    "divide": Atom(
        lambda u, divisors: u[:, 0] * Interval.of(divisors[:, None]).inverse(),
        lambda u, _, divisors: _ones(u) * Interval.of(divisors[:, None, None]).inverse(),
        curvature=lambda _: 0,
        sign=lambda nonneg, nonpos: (nonneg[:, 0], nonpos[:, 0]),
        has_asymptote=False,
    ),
    "nonneg": Atom(
        lambda u, _: u[:, 0], lambda u, *_: _ones(u), curvature=lambda _: 0, domain=_is_nonneg, has_asymptote=False
    ),
    "abs_power": Atom(
        lambda u, p: abs(u[:, 0]).power(p),
        lambda u, _, p: _signs(u) if p == 1 else _signed_power(u, p - 1) * p,
        _with_sign,
        has_asymptote=False,
    ),
    "power": Atom(
        lambda u, p: u[:, 0].power(p) if p > 0 else u[:, 0].power(-p).inverse(),
        lambda u, value, p: value[:, None] * u.inverse() * p,
        lambda nonneg, nonpos, p: (p > 0, p < 0),
        curvature=lambda p: -1 if p > 0 else 1,
        domain=lambda u, p: _is_nonneg(u, p) if p > 0 else _is_positive(u, p),
    ),
    "huber": Atom(_huber, lambda u, _, limit: u.clip(-limit, limit) * 2, _with_sign, has_asymptote=False),
    "exp": Atom(lambda u, _: u[:, 0].exp(), lambda u, value, _: value[:, None]),
    "log": Atom(lambda u, _: u[:, 0].log(), lambda u, *_: u.inverse(), _rising, lambda _: -1, _unsigned, _is_positive),
    "entr": Atom(
        lambda u, _: -u[:, 0].xlogx(),
        lambda u, *_: -(u.log() + 1),
        _neither,
        lambda _: -1,
        _unsigned,
        _is_nonneg,
    ),
    "logistic": Atom(lambda u, _: ((-abs(u[:, 0])).exp() + 1).log() + u[:, 0].clip(0, None), lambda u, *_: _sigmoid(u)),
    "max": Atom(
        lambda u, _: Interval(u.low.max(1), u.high.max(1)),
        _max_slopes,
        sign=lambda nonneg, nonpos: (nonneg.any(1), nonpos.all(1)),
        passes_shift=True,
        has_asymptote=False,
    ),
    "log_sum_exp": Atom(
        _log_sum_exp,
        lambda u, value, _: (u - value[:, None]).exp(),
        sign=lambda nonneg, _: (nonneg.any(1), False),
        passes_shift=True,
    ),
    "norm": Atom(_norm, _norm_slopes, _with_sign),
    "quad_over_lin": Atom(
        lambda u, _: u[:, :-1].square().sum_over(1) * u[:, -1].inverse(),
        _quad_over_lin_slopes,
        _quad_over_lin_monotone,
        domain=_is_positive,
    ),
    # Its curvature and its sign count only where the matrix is proved positive semidefinite.
    "quad_form": Atom(
        lambda u, matrix: (u * _times(matrix, u)).sum_over(1),
        lambda u, _, matrix: _times(matrix, u) + _times(matrix.T, u),
        lambda nonneg, nonpos, matrix: (nonneg.all() and matrix.min() >= 0, nonpos.all() and matrix.min() >= 0),
        has_asymptote=False,
    ),
    # These two read the symmetric part S of their matrix.
    "log_det": Atom(lambda u, _: _matrix(u).log_det, _log_det_slopes, _neither, lambda _: -1, _unsigned, _is_definite),
    "matrix_frac": Atom(
        lambda u, _: Definite.inverse_form(*_with_vector(u))[..., 0], _matrix_frac_slopes, _neither, domain=_is_definite
    ),
}
