"""Ranking as the binary game on differences of rows."""

from typing import Any

import numpy as np
from scipy import sparse

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes, as_column, stated_levels
from cvxssl.tables.inputs import as_matrix
from cvxssl.tables.labels import LabelRule
from cvxssl.tables.messages import MessageStyle
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.matrices import Matrix

#: The most numbers that the differences may hold: 2 GB of floats.
MAX_ENTRIES = 250_000_000

_STYLE = MessageStyle("replace it by NaN", "make y an ordered pandas Categorical", "an ordered pandas Categorical")


def pairs(X: Any, y: Any, qid: Any = None) -> tuple[Matrix, np.ndarray, Matrix]:
    """The differences x_a − x_b of rows within a query, for ``Problem(*pairs(X, y, qid), fit_intercept=False)``.

    Parameters
    ----------
    X : the rows: an array, a data frame or a sparse matrix
    y : each row's grade, where higher is better: numbers or an ordered categorical. NaN, None or ``pd.NA`` is unknown.
    qid : each row's query; by default all rows share one. The rows of a query need not be adjacent.

    Returns
    -------
    differences : one row for each pair of different grades. Two rows of equal grade form no pair.
    signs : +1 where a is the better row, else −1. They alternate, so that both classes occur.
    unknown : one row for each pair in which a grade is unknown, with a the earlier row of ``X``

    Pairs come query by query, in the order in which the queries first appear. Sparse rows give sparse differences.
    """
    rows = as_matrix(X, "X", copy=False)
    n_rows = rows.shape[0]
    grades = _grades(y, n_rows)
    queries = np.zeros(n_rows, dtype=int) if qid is None else _queries(qid, n_rows)
    # In this order a row's partners are one run: all later rows of its query that do not share its grade.
    order = np.lexsort((grades, queries))
    grades, queries, places = grades[order], queries[order], np.arange(n_rows)
    groups = queries * (n_rows + 1) + grades
    first = np.where(grades < 0, places + 1, np.searchsorted(groups, groups, side="right"))
    counts = np.searchsorted(queries, queries, side="right") - first
    sizes = np.diff(rows.indptr)[order] if sparse.issparse(rows) else np.full(n_rows, rows.shape[1])
    # Sparse differences hold the entries of both rows, and each pair also takes its two row numbers.
    running = np.append(0, np.cumsum(sizes))
    partners = running[first + counts] - running[first] if sparse.issparse(rows) else 0
    if (counts * (sizes + 2.0) + partners).sum() > MAX_ENTRIES:
        raise InputError(
            f"The {counts.sum():,} pairs would hold more than {MAX_ENTRIES:,} numbers. "
            "Pass qid, or take fewer rows of each query."
        )
    low = np.repeat(places, counts)
    high = np.arange(len(low)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    known, low, high = grades[low] >= 0, order[low], order[high]
    signs = 1 - 2 * (np.arange(known.sum()) % 2)
    a, b = np.where(signs > 0, [high[known], low[known]], [low[known], high[known]])
    earlier, later = np.sort([low[~known], high[~known]], axis=0)
    return rows[a] - rows[b], signs, rows[earlier] - rows[later]


def _entries(values: Any, n_rows: int, name: str) -> LabelCodes:
    if (shape := as_column(values).shape) not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{name} must have one entry for each of the {n_rows} rows, not the shape {shape}.")
    return LabelCodes.of(values, name)


def _grades(y: Any, n_rows: int) -> np.ndarray:
    """The rank of each grade from 0, and −1 where it is unknown."""
    entries = _entries(y, n_rows, "y")
    if levels := stated_levels(y):
        return np.unique(np.append(entries.among(levels), -1), return_inverse=True)[1][:-1] - 1
    if any(isinstance(grade, str | bytes) for grade in entries.values):
        raise InputError("Grades that are text have no order. Pass numbers, or pd.Categorical(y, order, ordered=True).")
    as_floats(np.array([*entries.values, 0], dtype=object)[entries.codes], "y")
    entries = LabelRule(_STYLE, is_ordinal=True).labeled(entries)
    return entries.among(sorted(entries.values))


def _queries(qid: Any, n_rows: int) -> np.ndarray:
    codes = _entries(qid, n_rows, "qid").codes
    if (codes < 0).any():
        raise InputError(f"qid is missing at row {np.argmax(codes < 0)}. Every row needs a query.")
    return codes
