"""Anderson's extrapolation of a fixed-point iteration x ← F(x).

With the last results F(x_j) and their changes r_j = F(x_j) − x_j, the next point is Σ a_j·F(x_j), for the a with
Σ a_j = 1 that minimises ‖Σ a_j·r_j‖.
"""

import numpy as np

from cvxssl.linear.newton.factors import definite_inverse

#: The number of earlier steps from which it extrapolates.
_MEMORY = 10
#: If the squared change grows by this factor, the extrapolation misled, and it starts again.
_GROWTH = 4


class Anderson:
    """Holds the last results and changes in a ring, with the inner products of the changes."""

    def __init__(self, size: int) -> None:
        self._results = np.empty((_MEMORY, size))
        self._changes = np.empty((_MEMORY, size))
        self._products = np.zeros((_MEMORY, _MEMORY))
        self._count = 0

    def next(self, result: np.ndarray, change: np.ndarray, weighted: np.ndarray) -> np.ndarray:
        """``weighted`` is the change times the matrix of the inner product."""
        squared_change = change @ weighted
        last = (self._count - 1) % _MEMORY
        if self._count > 1 and not squared_change < _GROWTH * self._products[last, last]:
            self._count = 0
            return self._results[last].copy()

        place = self._count % _MEMORY
        self._count += 1
        used = slice(min(self._count, _MEMORY))
        self._results[place] = result
        self._changes[place] = change
        self._products[place, used] = self._products[used, place] = self._changes[used] @ weighted
        products = self._products[used, used] + 1e-8 * squared_change * np.eye(used.stop)
        a = definite_inverse(products)(np.ones(used.stop))
        return a / a.sum() @ self._results[used]
