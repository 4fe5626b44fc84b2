"""How features come from a table's columns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy

from cvxssl.tables.encoding import Column, feature_names
from cvxssl.utils.matrices import Matrix, dense, is_sparse


@dataclass(frozen=True, eq=False)
class Columns:
    """How a model's features come from a table: feature = (encoded column − center) / scale.

    Attributes
    ----------
    names, center, scale : an entry for each feature
    source : what a file reader must know to read another file the same way, as JSON values
    encoding : an entry for each of the table's columns; None if they must be numbers, with no cell missing
    notes : the lines of a report that say what was done to which columns
    gaps : for each of the table's columns, the rows of the fit in which it was missing
    """

    names: tuple[str, ...] | None = None
    center: np.ndarray | None = None
    scale: np.ndarray | None = None
    source: dict[str, Any] = field(default_factory=dict)
    encoding: tuple[Column, ...] | None = None
    notes: tuple[str, ...] = ()
    gaps: tuple[np.ndarray, ...] = ()

    @property
    def raw_names(self) -> tuple[str, ...] | None:
        """The names of the table's columns."""
        return self.names if self.encoding is None else tuple(column.name for column in self.encoding)

    @property
    def is_encoded(self) -> bool:
        """Whether the fit had categories or missing cells."""
        return any(column.categories or column.n_missing for column in self.encoding or ())

    def encoding_as_json(self) -> list[dict[str, Any]] | None:
        return [vars(column) for column in self.encoding or ()] if self.is_encoded else None

    def with_encoding(self, entries: Any, means: np.ndarray | None) -> "Columns":
        """With the encoding that a JSON file states. If it states none, any ``means`` fill missing cells."""
        if entries is not None:
            encoding = tuple(map(Column.from_json, entries))
            if feature_names(encoding) != self.names:
                raise ValueError("encoding must give the features that columns names.")
            return replace(self, encoding=encoding)
        if means is None or self.names is None:
            return self
        return replace(self, encoding=tuple(map(Column, self.names, means.tolist())))

    def transform(self, X: Matrix) -> Matrix:
        """The scaled features of these encoded rows."""
        if self.center is not None:
            X = dense(X) - self.center
        if self.scale is None:
            return X
        if is_sparse(X):
            return scipy.sparse.csr_array((X.data / self.scale[X.indices], X.indices, X.indptr), shape=X.shape)
        return X / self.scale

    def name(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)
