"""The norm in which Newton's method measures and damps its steps."""

from functools import cached_property

import numpy as np
import scipy

from cvxssl.linear.newton.factors import Inverse, sparse_inverse
from cvxssl.utils.matrices import Matrix


class Metric:
    """A matrix M for which xᵀ·M·x is about the weighted sum of the squared changes of the scores and of Gᵀν.

    It is diagonal, but for ``coupling`` among the multipliers of equalities. Along a chain of those, large changes of ν
    cancel in Gᵀν, and a diagonal M would keep Newton's method from making them.
    """

    def __init__(self, diagonal: np.ndarray, coupling: Matrix | None = None) -> None:
        self.diagonal = diagonal
        self.coupling = coupling

    @classmethod
    def of(cls, n_weights: int, mass: float, Gt: Matrix, norms: np.ndarray, is_equality: np.ndarray) -> "Metric":
        """``norms`` are the lengths of the columns of Gᵀ."""
        diagonal = np.concatenate([np.full(n_weights, mass), norms**2])
        if not is_equality.any():
            return cls(diagonal)
        columns = scipy.sparse.csr_array(Gt * is_equality)
        products = columns.T @ columns
        # Equalities may be dependent, so M is kept a little away from GGᵀ.
        coupling = (products - scipy.sparse.diags_array(products.diagonal())) * (1 - 1e-9)
        return cls(diagonal, coupling)

    def scaled(self, factor: float) -> "Metric":
        if self.coupling is None:
            return Metric(factor * self.diagonal)
        return Metric(factor * self.diagonal, factor * self.coupling)

    def times(self, x: np.ndarray) -> np.ndarray:
        product = self.diagonal * x
        if self.coupling is not None:
            multipliers = slice(-self.coupling.shape[0], None)
            product[multipliers] += self.coupling @ x[multipliers]
        return product

    def solve(self, x: np.ndarray) -> np.ndarray:
        solved = x / self.diagonal
        if self.coupling is not None:
            multipliers = slice(-self.coupling.shape[0], None)
            solved[multipliers] = self._by_multipliers(x[multipliers])
        return solved

    @cached_property
    def _by_multipliers(self) -> Inverse:
        assert self.coupling is not None
        return sparse_inverse(self.coupling + scipy.sparse.diags_array(self.diagonal[-self.coupling.shape[0] :]))
