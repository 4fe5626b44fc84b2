"""The edge of a region that is known only by a test of points."""

from collections.abc import Callable
from typing import Any

import numpy as np


def edges(
    mask: np.ndarray, is_inside: Callable[[np.ndarray], np.ndarray], low: np.ndarray, cell: np.ndarray
) -> list[np.ndarray]:
    """Lines around the true points of a grid, where ``mask[j, i]`` is about the point low + cell·(i, j).

    Each corner is found by bisection from a point inside to its neighbour. Lines end at masked points.
    """
    from contourpy import contour_generator

    lines: Any = contour_generator(z=mask.astype(float), corner_mask=False).lines(0.5)
    if not lines:
        return []
    corners = np.vstack(lines).round(1)
    ends = np.array([np.floor(corners), np.ceil(corners)], dtype=int)
    inner, outer = low + cell * np.where(mask[ends[0, :, 1], ends[0, :, 0], None], ends, ends[::-1])
    for _ in range(6):
        middle = (inner + outer) / 2
        found = is_inside(middle)[:, None]
        inner, outer = np.where(found, middle, inner), np.where(found, outer, middle)
    return np.split(inner, np.cumsum([len(line) for line in lines[:-1]]))
