"""The statements that users can make about the unlabeled rows' labels."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.model.facts import Context, Fact, Inequality, Statement
from cvxssl.model.inequalities import as_meant, rounded_inward
from cvxssl.model.knowledge_functions import KnowledgeFunction, inequalities_of
from cvxssl.tables.inputs import as_matrix
from cvxssl.utils.arguments import as_floats, as_number
from cvxssl.utils.matrices import Matrix, is_sparse

_MOST_ROWS_LISTED = 5
#: A share this near to a whole count, such as the float 0.3 of 10 rows, means that count.
_SHARE_ROUNDING = Fraction(1, 2**50)


def _whole(value: float, name: str) -> int:
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer and not as_number(value, name).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


@dataclass(frozen=True)
class _Range(Statement):
    """The number of these rows that have the label lies in a range."""

    label: object
    low: float
    high: float
    rows: Collection[int] | None = None
    _mask_length: int | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.rows is None:
            return
        rows = np.asarray(list(self.rows) if isinstance(self.rows, set | frozenset) else self.rows)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
            raise InputError(f"rows must be a list of row numbers or a boolean mask, not {self.rows!r}.")
        if rows.dtype == bool:
            object.__setattr__(self, "_mask_length", len(rows))
            rows = np.flatnonzero(rows)
        numbers = tuple(rows.tolist())
        if len(set(numbers)) < len(numbers):
            raise InputError("rows names a row twice.")
        object.__setattr__(self, "rows", numbers)

    @property
    def _names_rows(self) -> bool:
        return self.rows is not None

    @abstractmethod
    def _count_range(self, n_rows: int) -> tuple[int, int]:
        """The least and the greatest count."""

    def _count_confidence(self) -> float | None:
        """The probability that the count lies in its range, where that is not stated as certain."""
        return None

    def _fact(self, context: Context) -> Fact:
        label = context.label(self.label)
        if self._mask_length not in (None, context.n_passed):
            raise InputError(f"its mask has {self._mask_length} entries, but there are {context.n_passed} rows")
        rows = np.arange(context.n_unlabeled)
        if self.rows is not None:
            rows = np.sort(context.rows(self.rows))
        low, high = self._count_range(len(rows))
        if low > len(rows):
            raise InputError(f"it asks for at least {low} of only {len(rows)} unlabeled rows")
        high = min(high, len(rows))

        words = self._words(context.classes[label], low, high, len(rows))
        record = {
            "kind": "count",
            "label": label,
            "low": low,
            "high": high,
            "confidence": self._count_confidence(),
            "rows": None if self.rows is None else rows,
        }
        cells = context.cells(rows, label)
        at_least = Inequality(cells, -1.0, -low)
        at_most = Inequality(cells, 1.0, high)
        return Fact(words, record, [at_least, at_most], self)

    def _words(self, label: object, low: int, high: int, n_rows: int) -> str:
        count = f"between {low} and {high}"
        if low == high:
            count = f"exactly {low}"
        group = f"the {n_rows} unlabeled rows"
        if self.rows is not None:
            group = f"the {n_rows} rows ({_first_few(self.rows)})"
        words = f"{count} of {group} have the label {label!r}"
        confidence = self._count_confidence()
        if confidence is not None:
            words += f" (from the prevalence {self.low:g}, at {100 * confidence:.10g}% confidence)"
        return words


def _first_few(rows: Collection[int]) -> str:
    listed = [str(row) for row in list(rows)[:_MOST_ROWS_LISTED]]
    if len(rows) > _MOST_ROWS_LISTED:
        listed.append("...")
    return ", ".join(listed)


@dataclass(frozen=True)
class ClassCount(_Range):
    """Between ``low`` and ``high`` of these unlabeled rows have this label.

    Parameters
    ----------
    label : one of the classes
    low, high : whole numbers
    rows : row numbers or a boolean mask; by default, all unlabeled rows

    Examples
    --------
    The logistic loss has no safe gain without knowledge.

    >>> problem = cvxssl.Problem([[-1], [1]], ["a", "b"], [[-2], [0], [2]], loss="logistic", penalty=cvxssl.L2(1))
    >>> problem.solve().improved
    False
    >>> problem.replace(knowledge=cvxssl.ClassCount("b", 3, 3)).solve().improved
    True
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= _whole(self.low, "A count") <= _whole(self.high, "A count"):
            raise InputError(f"ClassCount needs 0 <= low <= high, not {self.low} and {self.high}.")

    def _count_range(self, n_rows: int) -> tuple[int, int]:
        return int(self.low), int(self.high)


@dataclass(frozen=True)
class ClassShare(_Range):
    """A share between ``low`` and ``high`` of these unlabeled rows has this label.

    Of n rows that is floor(n·low + n·2⁻⁵⁰) to ceil(n·high − n·2⁻⁵⁰): 0.3 of 10 is exactly 3, and no count
    that the shares admit is left out.

    Parameters
    ----------
    label : one of the classes
    low, high : numbers from 0 to 1
    rows : row numbers or a boolean mask; by default, all unlabeled rows

    Examples
    --------
    >>> share = cvxssl.ClassShare("b", 0.3, 0.5)
    >>> cvxssl.Problem([[-1], [1]], ["a", "b"], np.ones((10, 1)), knowledge=share).solve()
    quadratic loss...between 3 and 5 of the 10 unlabeled rows have the label 'b'...
    """

    _confidence: float | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= as_number(self.low, "A share") <= as_number(self.high, "A share") <= 1:
            raise InputError(f"ClassShare needs 0 <= low <= high <= 1, not {self.low} and {self.high}.")

    def __repr__(self) -> str:
        if self._confidence is None:
            return f"ClassShare({self.label!r}, {self.low}, {self.high}, rows={self.rows})"
        return f"ClassShare.from_prevalence({self.label!r}, {self.low}, confidence={self._confidence})"

    @classmethod
    def from_prevalence(cls, label: object, p: float, confidence: float = 0.95) -> "ClassShare":
        """The unlabeled rows are independent draws from a population in which this label has the rate ``p``.

        The count then lies in the central binomial interval with at least the probability ``confidence``.

        Examples
        --------
        >>> share = cvxssl.ClassShare.from_prevalence("b", 0.5)
        >>> cvxssl.Problem([[-1], [1]], ["a", "b"], np.ones((100, 1)), knowledge=share).solve()
        quadratic loss...between 40 and 60 of the 100 unlabeled rows have the label 'b'...
        """
        if not 0 < as_number(confidence, "The confidence") < 1:
            raise InputError(f"The confidence must lie strictly between 0 and 1, not {confidence}.")
        if not 0 <= as_number(p, "The prevalence") <= 1:
            raise InputError(f"The prevalence must lie between 0 and 1, not {p}.")
        return cls(label, float(p), float(p), _confidence=float(confidence))

    def _count_confidence(self) -> float | None:
        return self._confidence

    def _count_range(self, n_rows: int) -> tuple[int, int]:
        if self._confidence is not None:
            low, high = scipy.stats.binom.interval(self._confidence, n_rows, self.low)
            return int(low), int(high)
        least_share = Fraction(float(self.low)) + _SHARE_ROUNDING
        greatest_share = Fraction(float(self.high)) - _SHARE_ROUNDING
        return math.floor(n_rows * least_share), math.ceil(n_rows * greatest_share)


@dataclass(frozen=True)
class _Pair(Statement):
    """q_ik + sign·q_jk ≤ bound, for every label k."""

    i: int
    j: int

    def _pair_fact(self, context: Context, kind: str, words: str, sign: float, bound: float) -> Fact:
        rows = context.rows([_whole(self.i, "a row number"), _whole(self.j, "a row number")])
        if rows[0] == rows[1]:
            raise InputError("it names one row twice")
        values = np.array([1.0, sign])
        inequalities = [Inequality(context.cells(rows, k), values, bound) for k in range(len(context.classes))]
        return Fact(f"rows {self.i} and {self.j} have {words}", {"kind": kind, "rows": rows}, inequalities, self)


@dataclass(frozen=True)
class SameLabel(_Pair):
    """The unlabeled rows i and j have the same label.

    Examples
    --------
    >>> cvxssl.Problem([[-1], [1]], ["a", "b"], [[-2], [3]], knowledge=cvxssl.SameLabel(0, 1)).solve()
    quadratic loss...rows 0 and 1 have the same label...
    """

    def _fact(self, context: Context) -> Fact:
        # Each row's responsibilities sum to 1, so q_ik ≤ q_jk for every k makes them equal.
        return self._pair_fact(context, "same", "the same label", sign=-1.0, bound=0.0)


@dataclass(frozen=True)
class DifferentLabel(_Pair):
    """The unlabeled rows i and j have different labels.

    Examples
    --------
    >>> cvxssl.Problem([[-1], [1]], ["a", "b"], [[2], [3]], knowledge=cvxssl.DifferentLabel(0, 1)).solve()
    quadratic loss...rows 0 and 1 have different labels...
    """

    def _fact(self, context: Context) -> Fact:
        return self._pair_fact(context, "different", "different labels", sign=1.0, bound=1.0)


@dataclass(frozen=True)
class Candidates(Statement):
    """The unlabeled row i has one of these labels.

    Examples
    --------
    >>> not_c = cvxssl.Candidates(0, ["a", "b"])
    >>> problem = cvxssl.Problem([[-1], [0], [1]], ["a", "b", "c"], [[2]], knowledge=not_c)
    >>> problem.solve().responsibilities[:, 2]
    array([0.])
    """

    i: int
    labels: Iterable[object]

    def __post_init__(self) -> None:
        is_list = np.iterable(self.labels) and not isinstance(self.labels, str)
        labels = tuple(self.labels) if is_list else ()
        if not labels:
            raise InputError(f"Candidates needs a list of one or more labels, not {self.labels!r}.")
        object.__setattr__(self, "labels", labels)

    def _fact(self, context: Context) -> Fact:
        (row,) = context.rows([_whole(self.i, "a row number")])
        labels = sorted({context.label(label) for label in self.labels})
        others = [k for k in range(len(context.classes)) if k not in labels]
        words = f"row {self.i} has one of the labels {[context.classes[k] for k in labels]}"
        record = {"kind": "candidates", "row": int(row), "labels": labels}
        return Fact(words, record, [Inequality(context.cells(row, others), 1.0, 0.0)], self)


@dataclass(frozen=True)
class MaxErrors(Statement):
    """The baseline's prediction is wrong on at most k unlabeled rows.

    Examples
    --------
    >>> cvxssl.Problem([[-1], [1]], ["a", "b"], [[-2], [2], [3]], knowledge=cvxssl.MaxErrors(1)).solve()
    quadratic loss...the baseline's prediction is wrong on at most 1 of the 3 unlabeled rows...
    """

    k: int

    def __post_init__(self) -> None:
        if _whole(self.k, "The number of errors") < 0:
            raise InputError(f"The number of errors must not be negative, but is {self.k}.")

    @property
    def _names_rows(self) -> bool:
        return False

    def _fact(self, context: Context) -> Fact:
        n_rows = context.n_unlabeled
        predicted = context.predicted()
        most = min(int(self.k), n_rows)
        words = f"the baseline's prediction is wrong on at most {most} of the {n_rows} unlabeled rows"
        enough_right = Inequality(context.cells(np.arange(n_rows), predicted), -1.0, most - n_rows)
        return Fact(words, {"kind": "errors", "predicted": predicted, "most": most}, [enough_right], self)


@dataclass(frozen=True, eq=False, repr=False)
class LinearKnowledge(Statement):
    """G @ q.ravel() ≤ h, for the responsibilities q of the shape (U, K). G may be sparse.

    Examples
    --------
    At most one of two rows has the second label:

    >>> at_most_one = cvxssl.LinearKnowledge([[0, 1, 0, 1]], [1])
    >>> cvxssl.Problem([[-1], [1]], ["a", "b"], [[2], [3]], knowledge=at_most_one).solve()
    quadratic loss...the labels meet 1 linear constraint(s)...
    """

    G: Matrix
    h: ArrayLike

    def __post_init__(self) -> None:
        G = self.G
        if not is_sparse(G):
            G = np.atleast_2d(as_floats(G, "G"))
        G = scipy.sparse.csr_array(as_matrix(G, "G"))
        h = np.atleast_1d(as_floats(self.h, "h"))
        if h.shape != (G.shape[0],):
            raise InputError(f"G has {G.shape[0]} rows, but h has the shape {h.shape}.")
        object.__setattr__(self, "G", G)
        object.__setattr__(self, "h", h)

    def __repr__(self) -> str:
        return f"LinearKnowledge(<{self.G.shape[0]} rows>)"

    def _fact(self, context: Context) -> Fact:
        G = self.G
        n_classes = len(context.classes)
        if G.shape[1] != context.n_unlabeled * n_classes:
            raise InputError(
                f"G has {G.shape[1]} columns, but q has {context.n_unlabeled} unlabeled rows times {n_classes} "
                "classes. If G came from a function of q, pass that function again"
            )
        inequalities = []
        listed = []
        for span, stated_bound in zip(_row_spans(G), np.asarray(self.h).tolist(), strict=True):
            cells = G.indices[span]
            values = G.data[span]
            bound = rounded_inward(cells, values, stated_bound, n_classes)
            inequalities.append(Inequality(cells, values, bound))
            listed.append({"columns": cells, "values": values, "bound": bound + 0.0})
        words = f"the labels meet {len(inequalities)} linear constraint(s)"
        return Fact(words, {"kind": "linear", "rows": listed}, inequalities, self)


def _row_spans(matrix: Matrix) -> list[slice]:
    """Where each row of a CSR matrix lies in its ``data`` and ``indices``."""
    return [slice(start, stop) for start, stop in pairwise(matrix.indptr)]


def _linear_knowledge(function: KnowledgeFunction, context: Context) -> LinearKnowledge:
    """What a function states of q, without the rounding of CVXPY's floats."""
    computed = inequalities_of(function, (context.n_unlabeled, len(context.classes)))
    checked = LinearKnowledge(computed.G, computed.h)
    G = checked.G.copy()
    h = np.array(checked.h)
    for j, span in enumerate(_row_spans(G)):
        G.data[span], h[j] = as_meant(G.data[span], h[j], computed.sizes[j])
    return LinearKnowledge(G, h)


Knowledge = Statement | KnowledgeFunction


def names_rows(statement: Knowledge) -> bool:
    """Whether the statement would change its meaning if the rows were shuffled or split. A function might."""
    return not isinstance(statement, Statement) or statement._names_rows


def count_range(statement: ClassCount | ClassShare, n_rows: int) -> tuple[int, int]:
    """The least and the greatest count that the statement admits among so many rows."""
    return statement._count_range(n_rows)


def as_statements(knowledge: Any) -> tuple[Knowledge, ...]:
    """The statements in a user's argument, which may be a single one."""
    if knowledge is None:
        return ()
    is_single = isinstance(knowledge, Statement | str) or callable(knowledge) or not np.iterable(knowledge)
    statements = (knowledge,) if is_single else tuple(knowledge)
    for statement in statements:
        if not isinstance(statement, Statement) and not callable(statement):
            raise InputError(f"{statement!r} is not knowledge. Pass statements such as ClassCount, or a function of q.")
    return statements


def facts_of(statements: Sequence[Knowledge], context: Context) -> list[Fact]:
    facts = []
    for place, statement in enumerate(statements):
        name = type(statement).__name__
        try:
            if not isinstance(statement, Statement):
                statement = _linear_knowledge(statement, context)
            facts.append(statement._fact(context))
        except InputError as error:
            raise InputError(f"knowledge[{place}] ({name}) cannot be used: {str(error).rstrip('.')}.") from error
    return facts
