"""A narrow box around every minimiser of the risk, for the oracle.

A confinement has one set of weights for all sides of its box, which is therefore wide. Here an LP gives each side its
own: if λ·G is about ±e_i, then ±d_i ≤ λ·b + |±e_i − λ·G|·radius.
"""

from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.expressions.proofs.tangent_planes.planes import Planes, PlanesBound
from cvxssl.utils.clock import Clock

#: With more scalars, the LPs take too long, and the confinement's own box serves.
_MOST_SCALARS = 128


class Sides(NamedTuple):
    """``weights`` are for these ``planes``: a row for each upper side of the box, then for each lower one."""

    box: Interval
    planes: Planes
    weights: np.ndarray | None


def locate(bound: PlanesBound, clock: Clock) -> Sides:
    planes = bound.explored
    wide = bound.confinement.radius
    inverse = bound.confinement.inverse
    if len(wide) > _MOST_SCALARS:
        return Sides(bound.box, planes[:0], None)
    slacks = planes.slacks(bound.level)
    axes = np.vstack([np.eye(len(wide)), -np.eye(len(wide))])

    # In the coordinates of the basis, and with each plane at the distance 1, the LPs are well conditioned.
    divisors = np.maximum(slacks, 1e-15 * (1 + abs(bound.level)))
    normals = planes.gradients.midpoint()[0] @ inverse / divisors[:, None]
    units = 1 / np.abs(normals).max(0)
    sides = np.array([_weights(normals * units, aim, clock) for aim in axes @ inverse * units]) / divisors

    is_used = sides.any(0)
    weights = IntervalMatrix(sides[:, is_used])
    residuals = abs(weights @ planes.gradients[is_used] - axes).high
    reach = weights @ slacks[is_used] + IntervalMatrix(residuals) @ wide
    radius = bound.radius.copy()
    radius[radius > 0] = np.fmin(wide, reach.high.reshape(2, -1).max(0))
    return Sides(Interval(-radius, radius) + bound.centre, planes[is_used], sides[:, is_used])


def _weights(normals: np.ndarray, aim: np.ndarray, clock: Clock) -> np.ndarray:
    """The multipliers of: maximise aim·x subject to normals·x ≤ 1."""
    clock.tick("locating the supervised fit")
    size = np.abs(aim).max()
    found = scipy.optimize.linprog(-aim / size, normals, np.ones(len(normals)), bounds=(None, None))
    return size * np.maximum(-found.ineqlin.marginals, 0) if found.status == 0 else np.zeros(len(normals))
