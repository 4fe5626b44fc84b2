"""Anderson's extrapolation of a fixed-point iteration."""

import numpy as np

from cvxssl.linear.newton.factors import definite_inverse

#: The number of earlier steps from which it extrapolates.
_MEMORY = 10


class Anderson:
    """Gives the mixture of the last results whose changes come nearest to cancelling."""

    def __init__(self) -> None:
        self._results = self._changes = np.zeros((0, 0))
        self._products, self._count = np.zeros((_MEMORY, _MEMORY)), 0

    def next(self, result: np.ndarray, change: np.ndarray, weighted: np.ndarray) -> np.ndarray:
        """``weighted`` is the change times the matrix of the inner product."""
        if not self._results.size:
            self._results, self._changes = np.empty((2, _MEMORY, len(result)))
        size, last = change @ weighted, (self._count - 1) % _MEMORY
        if self._count > 1 and not size < 4 * self._products[last, last]:  # The mixture misled, so start again.
            self._count = 0
            return self._results[last].copy()
        place, self._count = self._count % _MEMORY, self._count + 1
        used = slice(min(self._count, _MEMORY))
        self._results[place], self._changes[place] = result, change
        self._products[place, used] = self._products[used, place] = self._changes[used] @ weighted
        products = self._products[used, used] + 1e-8 * size * np.eye(used.stop)
        parts = definite_inverse(products)(np.ones(used.stop))
        return parts / parts.sum() @ self._results[used]
