"""Weights for features in one scaling, as weights for the same features in another."""

from decimal import Decimal, localcontext
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.linear_model import Columns


def _parts(columns: Columns, width: int) -> tuple[np.ndarray, np.ndarray]:
    center, scale = columns.center, columns.scale
    return np.zeros(width) if center is None else center, np.ones(width) if scale is None else scale


def is_same_scaling(first: Columns, second: Columns, width: int) -> bool:
    """Bit for bit."""
    return all(map(np.array_equal, _parts(first, width), _parts(second, width)))


def rescaled(coef: np.ndarray, offsets: np.ndarray, old: Columns, new: Columns) -> tuple[np.ndarray, np.ndarray]:
    """coef·(x − old.center) / old.scale + offsets, written as a function of (x − new.center) / new.scale.

    ``coef`` has a row for each score. The sums cancel where a column lies far from 0, so they carry 60 digits, and
    each result is rounded once.
    """
    exact = np.vectorize(Decimal, otypes=[object])
    (old_center, old_scale), (new_center, new_scale) = (map(exact, _parts(part, coef.shape[1])) for part in (old, new))
    with localcontext(prec=60):
        raw = exact(coef) / old_scale
        parts = (
            (raw * new_scale).astype(float),
            (exact(offsets) + (raw @ (new_center - old_center))[:, None]).astype(float),
        )
    if not all(np.isfinite(part).all() for part in parts):
        raise InputError("The weights are too large to convert to the problem's units.")
    return parts


def rounding_margin(model: Any, features: Any, loss: float) -> float:
    """How near to 0 a worst case must be for the rounding of a conversion to matter, with room to spare.

    Each score moves by a few units in the last place of its terms, and no loss has a slope above 2·(1 + its value).
    """
    offsets = np.append(model.intercept, [] if model.thresholds is None else model.thresholds)
    size = (abs(features) @ abs(np.atleast_2d(model.coef)).T).max() + abs(offsets).max()
    return float(1e-13 * (1 + size) * (features.shape[0] * len(model.classes) + loss))
