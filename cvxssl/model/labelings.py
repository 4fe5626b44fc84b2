"""The labelings that the adversary may choose: each row's q_i lies in the simplex, and Gq ≤ h."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from cvxssl.utils.matrices import Matrix


@dataclass(frozen=True, eq=False)
class Polytope:
    """G @ q.ravel() ≤ h, for the responsibilities q (U, K). No knowledge is a G with no rows."""

    G: Matrix
    h: np.ndarray

    @classmethod
    def whole(cls, n_cells: int) -> "Polytope":
        return cls(scipy.sparse.csr_array((0, n_cells)), np.zeros(0))

    def __len__(self) -> int:
        return len(self.h)

    @cached_property
    def row_scale(self) -> np.ndarray:
        """The factor that makes the largest entry of each row 1."""
        largest = abs(self.G).max(axis=1).toarray().ravel() if self.G.nnz else np.zeros(len(self))
        return 1 / np.where(largest > 1e-300, largest, 1)


@dataclass(frozen=True, eq=False)
class Labelings:
    """The labelings of some rows, of which the first ones have known ``labels``.

    Where a label's cost is the largest of several *options*, the adversary chooses among those too. ``option_label``
    has the label of each option, in ascending order. Most models have one option for each label.
    """

    labels: np.ndarray
    n_unlabeled: int
    option_label: np.ndarray
    knowledge: Polytope

    @classmethod
    def free(cls, n_unlabeled: int, n_classes: int) -> "Labelings":
        """Every labeling of so many unlabeled rows."""
        return cls(np.zeros(0, dtype=int), n_unlabeled, np.arange(n_classes), Polytope.whole(n_unlabeled * n_classes))

    @property
    def n_labeled(self) -> int:
        return len(self.labels)

    @property
    def n_rows(self) -> int:
        return self.n_labeled + self.n_unlabeled

    @property
    def n_classes(self) -> int:
        return int(self.option_label[-1]) + 1

    @property
    def shape(self) -> tuple[int, int]:
        """(U, K), the shape of a labeling q."""
        return self.n_unlabeled, self.n_classes

    @cached_property
    def options_of(self) -> list[np.ndarray]:
        """The options of each label."""
        return [np.flatnonzero(self.option_label == k) for k in range(self.n_classes)]

    def by_label(self, q: np.ndarray) -> np.ndarray:
        """The unlabeled rows' responsibilities (U, K), from those (O, n) of all rows for the options."""
        return np.column_stack([q[options, self.n_labeled :].sum(0) for options in self.options_of])
