"""How many more mistakes one classifier can make than another on the unlabeled rows."""

import math

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.model.labelings import Labelings
from cvxssl.programs.labelings import worst_multipliers
from cvxssl.solving.worst_case import largest_sum
from cvxssl.utils.clock import Clock


def error_change(labelings: Labelings, new: np.ndarray, old: np.ndarray, clock: Clock) -> tuple[int, int]:
    """Proven limits on mistakes(new) − mistakes(old), for two predictions of the classes' positions.

    That is Σ_i q_i,old − q_i,new, which is linear in q, so the sum of maxes bounds it. For hard labelings it is a whole
    number, so the bound may be rounded inwards. With one count, the LP's corners are hard, and the limits are attained.
    """
    n_changed = int(np.count_nonzero(new != old))
    if not (n_changed and len(labelings.knowledge)):
        return -n_changed, n_changed
    classes = np.arange(labelings.n_classes)
    change = (old[:, None] == classes) * 1.0 - (new[:, None] == classes)
    largest_fall = min(n_changed, _largest(labelings, -change, clock))
    largest_rise = min(n_changed, _largest(labelings, change, clock))
    return -math.floor(largest_fall), math.floor(largest_rise)


def mistakes_added(new: np.ndarray, old: np.ndarray, labelings: np.ndarray) -> np.ndarray:
    """mistakes(new) − mistakes(old), counted under each of the labelings (T, U)."""
    return (new != labelings).sum(1) - (old != labelings).sum(1)


def _largest(labelings: Labelings, differences: np.ndarray, clock: Clock) -> float:
    """An upper bound on Σ q·differences under the knowledge."""
    multipliers = worst_multipliers(differences, labelings.knowledge, clock.extended())
    return largest_sum(labelings, [Interval.of(column) for column in differences.T], multipliers).upper
