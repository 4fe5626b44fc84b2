"""Of several minimisers, the one of least norm. It is the limit of those of R + δ·‖w‖² as δ falls to 0."""

from collections.abc import Callable

import numpy as np
import scipy

from cvxssl.expressions.newton.flatness import Flatness
from cvxssl.expressions.newton.refine import Refined, refine, start_at
from cvxssl.utils.clock import Clock

#: The slope of δ·‖w‖² relative to the objective's scale: for Newton's method, and for the solver that gives its start.
_RIDGE = 1e-8
_SOLVER_RIDGE = 1e-4
#: Along a flat direction, Newton's steps end at the gradient's rounding over δ.
_CONVERGED = 1e-3


def least_norm(
    first: Refined, norms: list[np.ndarray], solved: Callable[[np.ndarray], np.ndarray | None], clock: Clock
) -> Refined | None:
    """The least Σ weights·w² for the first of the ``norms``, of those the least for the second, and so on.

    None if Newton's method does not converge. The result may have passed a kink, so its risk must still be checked.
    ``solved`` gives a solver's minimiser of R / unit + ridge·w², or None.
    """
    flat = first.point.flat
    units = first.units
    start = solved(_SOLVER_RIDGE * norms[0] / (norms[0] * units**2).max())
    is_usable = start is not None and np.isfinite(flat.entries_at(start)).all()
    current = start_at(flat, start, units) if start is not None and is_usable else first
    scale = max(current.scale, first.scale)
    moving = np.ones(flat.size, dtype=bool)
    for weights in norms:
        if not moving.all() and not Flatness(current, moving).directions.size:
            break
        unit_ridge = weights * scale / (weights * np.maximum(np.abs(current.x), units) * units).max()
        coarse = refine(flat, current.x, units, clock, ridge=2 * _RIDGE * unit_ridge, moving=moving)
        fine = refine(flat, coarse.x, units, clock, coarse.slopes, ridge=_RIDGE * unit_ridge, moving=moving)
        if max(fine.error, coarse.error) > _CONVERGED:
            return None
        # The minimiser is about linear in δ, which gives its limit. A projection then removes the rounding.
        x = 2 * fine.x - coarse.x
        directions = Flatness(fine, moving).directions
        roots = np.sqrt(weights)
        basis = np.linalg.qr(directions)[0]
        # The cutoff is absolute, as this norm may see nothing of any flat direction but its rounding.
        x -= basis @ (scipy.linalg.pinv(basis * roots[:, None], atol=1e-10, rtol=0) @ (x * roots))
        current = start_at(flat, x, units, fine.slopes)
        moving = moving & (weights == 0)
    return current
