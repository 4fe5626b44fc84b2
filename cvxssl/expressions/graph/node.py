"""A node of a graph is a flat vector: some variables, a linear map of earlier nodes, or an atom of one."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, ExactSparse
from cvxssl.expressions.graph.atoms.base import Parameter
from cvxssl.utils.matrices import Matrix


class Linear:
    """matrix·u + offset."""

    def __init__(self, matrix: Matrix, offset: np.ndarray) -> None:
        self.matrix = scipy.sparse.csr_array(matrix, dtype=float, copy=True)
        self.matrix.sum_duplicates()
        self.matrix.eliminate_zeros()
        self.offset = offset
        self.has_offset = bool(offset.any())

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each entry of the matrix."""
        return np.repeat(np.arange(self.matrix.shape[0]), np.diff(self.matrix.indptr))

    @cached_property
    def _only_picks(self) -> bool:
        return bool(np.diff(self.matrix.indptr).max(initial=0) <= 1 and (np.abs(self.matrix.data) == 1).all())

    @cached_property
    def _only_copies(self) -> bool:
        return self._only_picks and len(self.rows) == self.matrix.shape[0] and bool((self.matrix.data == 1).all())

    @cached_property
    def _enclosed(self) -> IntervalMatrix:
        return IntervalMatrix(self.matrix)

    @cached_property
    def transposed(self) -> "Linear":
        return Linear(self.matrix.T, np.zeros(self.matrix.shape[1]))

    @cached_property
    def exact(self) -> ExactSparse:
        return ExactSparse(self.matrix)

    def times(self, u: Interval) -> Interval:
        """Without the offset. Entries that are only picked are not rounded, so a weight on its bound stays there."""
        if not self._only_picks:
            return self._enclosed @ u
        picked = u[self.matrix.indices]
        if self._only_copies:
            return picked
        is_kept = self.matrix.data[:, None] > 0
        low, high = np.zeros((2, self.matrix.shape[0], u.low.shape[1]))
        low[self.rows] = np.where(is_kept, picked.low, -picked.high)
        high[self.rows] = np.where(is_kept, picked.high, -picked.low)
        return Interval(low, high)

    def __call__(self, u: Interval) -> Interval:
        product = self.times(u)
        if not self.has_offset:
            return product
        # An entry with no offset, or with nothing but one, has nothing to round.
        offset = self.offset[:, None]
        is_exact = (offset == 0) | (np.diff(self.matrix.indptr)[:, None] == 0)
        return Interval(product.low + offset, product.high + offset).where(is_exact, product + offset)

    def exactly(self, u: Exact) -> Exact:
        product = self.exact @ u
        return product + self.offset if self.has_offset else product


class Node(NamedTuple):
    """``atom`` is "variables", "linear" with a :class:`Linear` parameter, or an atom of groups of ``width`` entries.

    Its input is the vectors of its args, joined.
    """

    atom: str
    args: tuple[int, ...]
    size: int
    width: int = 1
    parameter: Parameter = None
