"""Ranking as the binary game on differences of rows."""

import numpy as np

from cvxssl.errors import InputError
from cvxssl.tables.codes import LabelCodes, as_column, stated_levels
from cvxssl.tables.inputs import TableLike, as_matrix
from cvxssl.tables.labels import LabelRule
from cvxssl.tables.messages import MessageStyle
from cvxssl.utils.arguments import as_floats
from cvxssl.utils.matrices import Matrix, is_sparse

#: The most numbers that the differences may hold: 2 GB of floats.
MAX_ENTRIES = 250_000_000

_UNKNOWN = -1
_STYLE = MessageStyle("replace it by NaN", "make y an ordered pandas Categorical", "an ordered pandas Categorical")


def pairs(X: TableLike, y: object, qid: object = None) -> tuple[Matrix, np.ndarray, Matrix]:
    """The differences x_a − x_b of rows within a query, for ``Problem(*pairs(X, y, qid), fit_intercept=False)``.

    Pairs come query by query, in the order in which the queries first appear. Sparse rows give sparse differences.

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

    Examples
    --------
    >>> differences, signs, unknown = cvxssl.pairs([[1], [3], [7]], [0, 1, None])
    >>> differences.ravel(), signs, unknown.ravel()
    (array([2.]), array([1]), array([-6., -4.]))
    """
    rows = as_matrix(X, "X", copy=False)
    n_rows = rows.shape[0]
    grades = _grades(y, n_rows)
    queries = _queries(qid, n_rows)

    order = np.lexsort((grades, queries))
    starts, stops = _partners(grades[order], queries[order])
    _require_few_entries(rows, order, starts, stops)
    first, second = _expanded(starts, stops)
    worse = order[first]  # or of an unknown grade, which sorts first
    better = order[second]

    is_known = grades[worse] != _UNKNOWN
    signs = np.ones(is_known.sum(), dtype=int)
    signs[1::2] = -1
    a = np.where(signs > 0, better[is_known], worse[is_known])
    b = np.where(signs > 0, worse[is_known], better[is_known])
    earlier = np.minimum(worse, better)[~is_known]
    later = np.maximum(worse, better)[~is_known]
    return rows[a] - rows[b], signs, rows[earlier] - rows[later]


def _partners(grades: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows sorted by query and then grade: row i pairs with the rows starts[i] to stops[i] − 1.

    Those are the later rows of its query that do not share its grade, or all of them if that is unknown.
    """
    n_rows = len(grades)
    query_and_grade = queries * (n_rows + 1) + grades
    after_own_grade = np.searchsorted(query_and_grade, query_and_grade, side="right")
    starts = np.where(grades == _UNKNOWN, np.arange(n_rows) + 1, after_own_grade)
    stops = np.searchsorted(queries, queries, side="right")
    return starts, stops


def _expanded(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All (i, j) with starts[i] ≤ j < stops[i], as an array of i and one of j."""
    counts = stops - starts
    i = np.repeat(np.arange(len(counts)), counts)
    n_earlier_pairs = np.cumsum(counts) - counts
    place_among_partners = np.arange(len(i)) - n_earlier_pairs[i]
    return i, starts[i] + place_among_partners


def _require_few_entries(rows: Matrix, order: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    counts = (stops - starts).astype(float)
    n_pairs = counts.sum()
    if is_sparse(rows):  # A difference holds the entries of both rows.
        sizes = np.diff(rows.indptr)[order]
        before = np.append(0.0, np.cumsum(sizes))
        n_entries = counts @ sizes + (before[stops] - before[starts]).sum()
    else:
        n_entries = n_pairs * rows.shape[1]
    n_row_numbers = 2 * n_pairs
    if n_entries + n_row_numbers > MAX_ENTRIES:
        raise InputError(
            f"The {n_pairs:,.0f} pairs would hold more than {MAX_ENTRIES:,} numbers. "
            "Pass qid, or take fewer rows of each query."
        )


def _entries(values: object, n_rows: int, name: str) -> LabelCodes:
    shape = as_column(values).shape
    if shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{name} must have one entry for each of the {n_rows} rows, not the shape {shape}.")
    return LabelCodes.of(values, name)


def _grades(y: object, n_rows: int) -> np.ndarray:
    """The rank of each grade among those that occur, from 0; −1 where it is unknown."""
    entries = _entries(y, n_rows, "y")
    levels = stated_levels(y)
    if levels:
        return entries.among([level for level in levels if level in entries.values])
    if any(isinstance(grade, str | bytes) for grade in entries.values):
        raise InputError("Grades that are text have no order. Pass numbers, or pd.Categorical(y, order, ordered=True).")
    with_zero_for_unknown = np.array([*entries.values, 0], dtype=object)[entries.codes]
    as_floats(with_zero_for_unknown, "y")  # It names the row of a grade that is no finite number.
    entries = LabelRule(_STYLE, is_ordinal=True).labeled(entries)
    return entries.among(sorted(entries.values))


def _queries(qid: object, n_rows: int) -> np.ndarray:
    if qid is None:
        return np.zeros(n_rows, dtype=int)
    codes = _entries(qid, n_rows, "qid").codes
    if (codes < 0).any():
        raise InputError(f"qid is missing at row {np.argmax(codes < 0)}. Every row needs a query.")
    return codes
