"""Files in the sparse format of svmlight and LIBSVM: ``label index:value index:value ...``."""

import io
import re
from bisect import bisect_left

import numpy as np
import pyarrow as pa
import scipy

from cvxssl.errors import warn
from cvxssl.tables.files.table import Field, Origin, Table
from cvxssl.tables.messages import shown
from cvxssl.utils.matrices import Matrix

MAX_INDEX = 10_000_000
#: After any comments and bare labels, a whole line is such a row.
START = rb"(?:\s++|#[^\r\n]*+|[-+.\d?]++(?=[ \t]*[#\r\n]))*+"
START += rb"[^\s,;]++(?:[ \t]++(?:qid|\d++):[-+.\w]++)++[ \t]*+(?:[#\r\n]|\Z)"


def read_svmlight(origin: Origin, data: bytes) -> tuple[Matrix, Table]:
    """The rows, with each value in the column of its index as written, and a table of the labels."""
    lines = [re.sub(rb"^\s*\?", b"nan", line) for line in data.splitlines()]
    numbers = np.flatnonzero([bool(line.partition(b"#")[0].strip()) for line in lines]) + 1
    parsed = _parse(lines)
    if parsed is None:  # scikit-learn does not say where
        wrong = bisect_left(range(len(lines)), True, key=lambda k: _parse(lines[: k + 1]) is None)
        raise origin.error(
            f"{shown(lines[wrong].decode())} is not a valid svmlight row. It needs a number or '?' as its label, "
            "then index:value pairs with rising indices. If the file is a table, pass --format csv.",
            f"line {wrong + 1}",
        )
    X, y = parsed
    wrong_entries = np.flatnonzero(~np.isfinite(X.data) | (X.indices > MAX_INDEX))
    if len(wrong_entries):
        row = np.searchsorted(X.indptr, wrong_entries[0], side="right") - 1
        place = f"line {numbers[row]}, index {X.indices[wrong_entries[0]]}"
        raise origin.error(f"the value must be finite, and the index within the limit of {MAX_INDEX:,}.", place)
    labels = pa.chunked_array([pa.array(y, mask=np.isnan(y))])
    return scipy.sparse.csr_array(X), Table(origin, [Field("label", labels)], numbers)


def _parse(lines: list[bytes]) -> tuple[Matrix, np.ndarray] | None:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(b"\n".join(lines)), zero_based=True)
    except (ValueError, OverflowError, IndexError):
        return None


def joined(matrices: list[Matrix]) -> tuple[Matrix, int]:
    """The rows of these files as one matrix of features, and the index of the first feature."""
    base = min(map(_index_base, matrices))
    width = max(X.shape[1] for X in matrices) - base
    return scipy.sparse.vstack([_reindexed(X, base, width) for X in matrices], format="csr"), base


def matched_features(origin: Origin, data: bytes, base: object, width: int) -> Matrix:
    """The ``width`` features of a model, whose indices start at ``base`` if it was fitted to such a file."""
    X, _ = read_svmlight(origin, data)
    if base not in (0, 1):
        base = _index_base(X)
        if X.shape[1] - base > width or (base and X.shape[1] <= width):
            raise origin.error(f"its indices run from neither 0 to {width - 1} nor 1 to {width}. Give the rows as CSV.")
    first = int(base == 1)
    if first > _index_base(X):
        raise origin.error("this file uses the index 0, but the model's indices count from 1.")
    if X.shape[1] > first + width:
        warn(f"{origin.name}: the model has no weight for indices above {first + width - 1}, so they are left out.")
    return _reindexed(X, first, width)


def _index_base(X: Matrix) -> int:
    return int(X.indices.all())


def _reindexed(X: Matrix, base: int, width: int) -> Matrix:
    wide = scipy.sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], max(X.shape[1], base + width)))
    return wide[:, base : base + width]
