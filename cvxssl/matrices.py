"""Matrices that are dense or sparse.

SciPy's parts take longer to load than a small fit takes. So the modules that every fit needs write ``import scipy`` and
``scipy.sparse.…``, which loads a part on first use.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy


def is_sparse(matrix: Any) -> bool:
    return "scipy.sparse" in sys.modules and scipy.sparse.issparse(matrix)


def blocks(n_rows: int, size: int = 16384) -> Iterator[slice]:
    """Slices of rows that are small enough for the processor's cache."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if is_sparse(matrix) else matrix
