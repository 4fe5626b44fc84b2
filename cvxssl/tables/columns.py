"""How features come from a table's columns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from cvxssl.matrices import Matrix, dense, is_sparse


@dataclass(frozen=True, eq=False)
class Columns:
    """How a model's features come from a table: feature = (column − center) / scale.

    ``source`` holds what a file reader must know to read another file the same way, as JSON values.
    """

    names: tuple[str, ...] | None = None
    center: np.ndarray | None = None
    scale: np.ndarray | None = None
    source: dict[str, Any] = field(default_factory=dict)

    def transform(self, X: Matrix) -> Matrix:
        """The features of these rows."""
        if self.center is not None:
            X = dense(X) - self.center
        if self.scale is None:
            return X
        if is_sparse(X):
            return scipy.sparse.csr_array((X.data / self.scale[X.indices], X.indices, X.indptr), shape=X.shape)
        return X / self.scale

    def name(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)
