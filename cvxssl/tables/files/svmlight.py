"""Files in the sparse format of svmlight and LIBSVM: ``label index:value index:value ...``."""

import io
import re
from bisect import bisect_left
from itertools import islice

import numpy as np
import scipy

from cvxssl.tables.files.labels import LabelCells
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import shown
from cvxssl.utils.matrices import Matrix

MAX_INDEX = 10_000_000
_ROW = re.compile(r"[^\s,;]+(\s+(qid|\d+):[^\s,;]*)+")


def is_svmlight(source: Source) -> bool:
    """Whether most of the first lines that hold more than a label look like it."""
    lines = (line.partition("#")[0].strip() for line in source.lines())
    head = list(islice((line for line in lines if not re.fullmatch(r"[-+.\d?]*", line)), 20))
    return 2 * sum(1 for line in head if _ROW.match(line)) > len(head)


def read_svmlight(source: Source) -> tuple[Matrix, LabelCells]:
    """The rows, with each value in the column of its index as written, and the labels."""
    lines = [re.sub(rb"^\s*\?", b"nan", line) if b"?" in line else line for line in source.data.splitlines()]
    numbers = np.flatnonzero([bool(line.partition(b"#")[0].strip()) for line in lines]) + 1
    parsed = _parse(lines)
    if isinstance(parsed, str):  # scikit-learn does not say where
        wrong = bisect_left(range(len(lines)), True, key=lambda k: isinstance(_parse(lines[: k + 1]), str))
        raise source.error(
            f"{shown(lines[wrong].decode())} is not a valid svmlight row ({parsed}). "
            "It needs a number or '?' as its label, then index:value pairs with rising indices.",
            f"line {wrong + 1}",
        )
    X, y = parsed
    for wrong_entries, cause in (
        (~np.isfinite(X.data), "the value is not a finite number."),
        (X.indices > MAX_INDEX, f"the index is past the limit of {MAX_INDEX:,}. Renumber the features."),
    ):
        for entry in np.flatnonzero(wrong_entries)[:1]:
            row = np.searchsorted(X.indptr, entry, side="right") - 1
            raise source.error(cause, f"line {numbers[row]}", f"index {X.indices[entry]}")
    values, codes = np.unique(y, return_inverse=True)
    texts = ["?" if np.isnan(value) else repr(value) for value in values.tolist()]
    return scipy.sparse.csr_array(X), LabelCells(source.name, "the label", texts, codes, numbers, is_svmlight=True)


def _parse(lines: list[bytes]) -> tuple[Matrix, np.ndarray] | str:
    """The matrix and the labels, or why not."""
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(b"\n".join(lines)), zero_based=True)
    except (ValueError, OverflowError, IndexError) as error:
        return str(error)[:80].rstrip(".")


def index_base(*matrices: Matrix) -> int:
    """0 if one of these files uses the index 0, else 1."""
    return 0 if any((X.indices == 0).any() for X in matrices) else 1


def joined(matrices: list[Matrix]) -> tuple[Matrix, int]:
    """The rows of these files as one matrix of features, and the index of the first feature."""
    base = index_base(*matrices)
    width = max(X.shape[1] for X in matrices) - base
    return scipy.sparse.vstack([reindexed(X, base, width) for X in matrices], format="csr"), base


def reindexed(X: Matrix, base: int, width: int) -> Matrix:
    """The ``width`` features whose indices start at ``base``."""
    wide = scipy.sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], max(X.shape[1], base + width)))
    return wide[:, base : base + width]
