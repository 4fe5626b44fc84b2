"""The edge of a region that is known only by a test of points."""

from collections.abc import Callable

import numpy as np

_BISECTIONS = 6


def grid_points(low: np.ndarray, high: np.ndarray, side: int) -> np.ndarray:
    """(side², 2) points that fill the window from low to high. The first coordinate changes fastest."""
    x, y = np.linspace(low, high, side).T
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)


def edges(
    mask: np.ndarray, is_inside: Callable[[np.ndarray], np.ndarray], low: np.ndarray, cell: np.ndarray
) -> list[np.ndarray]:
    """Lines around the true points of a grid, where ``mask[j, i]`` is about the point low + cell·(i, j).

    Each corner is found by bisection from a point inside to its neighbour. Lines end at masked points.
    """
    from contourpy import contour_generator

    lines = [np.asarray(line) for line in contour_generator(z=mask.astype(float), corner_mask=False).lines(0.5)]
    if not lines:
        return []
    corners = np.vstack(lines).round(1)  # Each lies halfway between two neighbours.
    before = np.floor(corners).astype(int)
    after = np.ceil(corners).astype(int)
    before_is_inside = mask[before[:, 1], before[:, 0], None]
    inner = low + cell * np.where(before_is_inside, before, after)
    outer = low + cell * np.where(before_is_inside, after, before)
    for _ in range(_BISECTIONS):
        middle = (inner + outer) / 2
        middle_is_inside = is_inside(middle)[:, None]
        inner = np.where(middle_is_inside, middle, inner)
        outer = np.where(middle_is_inside, outer, middle)
    return np.split(inner, np.cumsum([len(line) for line in lines[:-1]]))
