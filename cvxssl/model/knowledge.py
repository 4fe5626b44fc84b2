"""Statements about the unlabeled rows' labels. Each becomes rows of the polytope Gq ≤ h."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.errors import InputError, warn
from cvxssl.inputs import as_floats, as_matrix, as_number, plain
from cvxssl.model.inequalities import as_meant, rounded_inward
from cvxssl.model.labelings import Polytope
from cvxssl.utils.matrices import is_sparse

#: A constant of a constraint may exceed its result by this factor.
_MOST_CANCELLED = 2.0**30


@dataclass(frozen=True, eq=False)
class Context:
    """What a statement refers to.

    ``row_numbers`` gives, for each unlabeled row, its number in the array that the user passed, where that
    array also holds labeled rows. ``predicted`` gives the position of the baseline's label for each unlabeled row.
    """

    classes: list[Any]
    n_unlabeled: int
    predicted: Callable[[], np.ndarray]
    n_labeled: int = 0
    row_numbers: np.ndarray | None = None

    @property
    def n_passed(self) -> int:
        """The number of rows in the array that row numbers count within."""
        return self.n_unlabeled + (0 if self.row_numbers is None else self.n_labeled)

    def label(self, label: Any) -> int:
        if np.ndim(label) or plain(label) not in self.classes:
            raise InputError(f"the label {label!r} is not among the classes {self.classes}")
        return self.classes.index(plain(label))

    def rows(self, rows: Sequence[int]) -> np.ndarray:
        numbers = np.array(rows, dtype=object if rows and max(map(abs, rows)) >> 62 else int)
        if self.row_numbers is None:
            for row in numbers[(numbers < 0) | (numbers >= self.n_unlabeled)][:1]:
                raise InputError(f"row {row} is out of range; the {self.n_unlabeled} unlabeled rows count from 0")
            return numbers
        places = np.searchsorted(self.row_numbers, numbers)
        known = places < self.n_unlabeled
        known[known] = self.row_numbers[places[known]] == numbers[known]
        for row in numbers[~known][:1]:
            raise InputError(f"row {row} is out of range or has a label; knowledge is about unlabeled rows")
        return places

    def cells(self, rows: Any, labels: Any) -> np.ndarray:
        """The places of q[rows, labels] in q.ravel()."""
        return np.asarray(rows, dtype=int) * len(self.classes) + np.asarray(labels, dtype=int)


class Inequality(NamedTuple):
    """Σ values·q.ravel()[cells] ≤ bound."""

    cells: np.ndarray
    values: Any
    bound: float


class Fact(NamedTuple):
    """A statement about a particular problem: its words, its entry in a certificate, and its inequalities."""

    words: str
    record: dict[str, Any]
    inequalities: list[Inequality]
    statement: "Statement | None" = None


class Statement(ABC):
    @abstractmethod
    def _fact(self, context: Context) -> Fact: ...

    @property
    def _names_rows(self) -> bool:
        """Whether the statement would change its meaning if the rows were shuffled or split."""
        return True


def _whole(value: Any, name: str) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if not as_number(value, name).is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


@dataclass(frozen=True)
class _Range(Statement):
    label: Any
    low: Any
    high: Any
    rows: Any = None
    _mask_length: int | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.rows is not None:
            rows = np.asarray(list(self.rows) if isinstance(self.rows, set | frozenset) else self.rows)
            if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
                raise InputError(f"rows must be a list of row numbers or a boolean mask, not {self.rows!r}.")
            numbers = tuple((np.flatnonzero(rows) if rows.dtype == bool else rows).tolist())
            if len(set(numbers)) < len(numbers):
                raise InputError("rows names a row twice.")
            object.__setattr__(self, "rows", numbers)
            object.__setattr__(self, "_mask_length", len(rows) if rows.dtype == bool else None)

    @property
    def _names_rows(self) -> bool:
        return self.rows is not None

    @abstractmethod
    def _counts(self, n_rows: int) -> tuple[int, int, float | None]:
        """The least and the greatest count, and the confidence that they hold."""

    def _fact(self, context: Context) -> Fact:
        label = context.label(self.label)
        if self._mask_length not in (None, context.n_passed):
            raise InputError(f"its mask has {self._mask_length} entries, but there are {context.n_passed} rows")
        rows = np.arange(context.n_unlabeled) if self.rows is None else np.sort(context.rows(self.rows))
        low, high, confidence = self._counts(len(rows))
        if low > len(rows):
            raise InputError(f"it asks for at least {low} of only {len(rows)} unlabeled rows")
        high = min(high, len(rows))
        count = f"exactly {low}" if low == high else f"between {low} and {high}"
        group = f"the {len(rows)} unlabeled rows" if self.rows is None else f"the {len(rows)} rows {_listed(self.rows)}"
        words = f"{count} of {group} have the label {context.classes[label]!r}"
        if confidence is not None:
            words += f" (from the prevalence {self.low:g}, at {100 * confidence:.10g}% confidence)"
        record = {"kind": "count", "label": label, "low": low, "high": high, "confidence": confidence}
        cells = context.cells(rows, label)
        both = [Inequality(cells, -1.0, -low), Inequality(cells, 1.0, high)]
        return Fact(words, record | {"rows": None if self.rows is None else rows}, both)


def _listed(rows: Sequence[int]) -> str:
    return f"({', '.join(map(str, rows[:5]))}{', ...' * (len(rows) > 5)})"


@dataclass(frozen=True)
class ClassCount(_Range):
    """Between ``low`` and ``high`` of these unlabeled rows (default: all) have this label."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= _whole(self.low, "A count") <= _whole(self.high, "A count"):
            raise InputError(f"ClassCount needs 0 <= low <= high, not {self.low} and {self.high}.")

    def _counts(self, n_rows: int) -> tuple[int, int, float | None]:
        return int(self.low), int(self.high), None


@dataclass(frozen=True)
class ClassShare(_Range):
    """A share between ``low`` and ``high`` of these unlabeled rows (default: all) has this label.

    Of n rows that is floor(n·low + n·2⁻⁵⁰) to ceil(n·high − n·2⁻⁵⁰): 0.3 of 10 is exactly 3, and no count
    that the shares admit is left out.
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
    def from_prevalence(cls, label: Any, p: float, confidence: float = 0.95) -> "ClassShare":
        """The unlabeled rows are independent draws from a population in which this label has the rate ``p``.

        The count then lies in the central binomial interval with at least this probability.
        """
        if not 0 < as_number(confidence, "The confidence") < 1:
            raise InputError(f"The confidence must lie strictly between 0 and 1, not {confidence}.")
        if not 0 <= as_number(p, "The prevalence") <= 1:
            raise InputError(f"The prevalence must lie between 0 and 1, not {p}.")
        return cls(label, float(p), float(p), _confidence=float(confidence))

    def _counts(self, n_rows: int) -> tuple[int, int, float | None]:
        if self._confidence is not None:
            from scipy.stats import binom

            low, high = binom.interval(self._confidence, n_rows, self.low)
            return int(low), int(high), self._confidence
        margin = Fraction(1, 2**50)
        low, high = Fraction(float(self.low)) + margin, Fraction(float(self.high)) - margin
        return math.floor(n_rows * low), math.ceil(n_rows * high), None


@dataclass(frozen=True)
class _Pair(Statement):
    i: int
    j: int

    def _pair(self, context: Context, kind: str, sign: float, bound: float, words: str) -> Fact:
        rows = context.rows([_whole(self.i, "a row number"), _whole(self.j, "a row number")])
        if rows[0] == rows[1]:
            raise InputError("it names one row twice")
        each = [Inequality(context.cells(rows, k), (1.0, sign), bound) for k in range(len(context.classes))]
        return Fact(f"rows {self.i} and {self.j} have {words}", {"kind": kind, "rows": rows}, each)


@dataclass(frozen=True)
class SameLabel(_Pair):
    """Rows i and j have the same label."""

    def _fact(self, context: Context) -> Fact:
        # Each row's responsibilities sum to 1, so q_ik ≤ q_jk for every k makes them equal.
        return self._pair(context, "same", -1.0, 0.0, "the same label")


@dataclass(frozen=True)
class DifferentLabel(_Pair):
    """Rows i and j have different labels."""

    def _fact(self, context: Context) -> Fact:
        return self._pair(context, "different", 1.0, 1.0, "different labels")


@dataclass(frozen=True)
class Candidates(Statement):
    """Row i has one of these labels."""

    i: int
    labels: Any

    def __post_init__(self) -> None:
        if isinstance(self.labels, str) or not np.iterable(self.labels) or not (labels := tuple(self.labels)):
            raise InputError(f"Candidates needs a list of one or more labels, not {self.labels!r}.")
        object.__setattr__(self, "labels", labels)

    def _fact(self, context: Context) -> Fact:
        (row,) = context.rows([_whole(self.i, "a row number")])
        labels = sorted({context.label(label) for label in self.labels})
        others = [k for k in range(len(context.classes)) if k not in labels]
        words = f"row {self.i} has one of the labels {[context.classes[k] for k in labels]}"
        record = {"kind": "candidates", "row": int(row), "labels": labels}
        return Fact(words, record, [Inequality(context.cells(row, others), 1.0, 0.0)])


@dataclass(frozen=True)
class MaxErrors(Statement):
    """The baseline's prediction is wrong on at most k unlabeled rows."""

    k: int

    def __post_init__(self) -> None:
        if _whole(self.k, "The number of errors") < 0:
            raise InputError(f"The number of errors must not be negative, but is {self.k}.")

    @property
    def _names_rows(self) -> bool:
        return False

    def _fact(self, context: Context) -> Fact:
        n_rows, predicted = context.n_unlabeled, context.predicted()
        most = min(int(self.k), n_rows)
        words = f"the baseline's prediction is wrong on at most {most} of the {n_rows} unlabeled rows"
        right = Inequality(context.cells(np.arange(n_rows), predicted), -1.0, most - n_rows)
        return Fact(words, {"kind": "errors", "predicted": predicted, "most": most}, [right])


@dataclass(frozen=True, eq=False, repr=False)
class LinearKnowledge(Statement):
    """G @ q.ravel() ≤ h, for the responsibilities q of the shape (U, K). G may be sparse."""

    G: Any
    h: Any

    def __post_init__(self) -> None:
        G = scipy.sparse.csr_array(
            as_matrix(self.G if is_sparse(self.G) else np.atleast_2d(as_floats(self.G, "G")), "G")
        )
        h = np.atleast_1d(as_floats(self.h, "h"))
        if h.shape != (G.shape[0],):
            raise InputError(f"G has {G.shape[0]} rows, but h has the shape {h.shape}.")
        object.__setattr__(self, "G", G)
        object.__setattr__(self, "h", h)

    def __repr__(self) -> str:
        return f"LinearKnowledge(<{len(self.h)} rows>)"

    def _fact(self, context: Context) -> Fact:
        G, n_classes = self.G, len(context.classes)
        if G.shape[1] != context.n_unlabeled * n_classes:
            raise InputError(
                f"G has {G.shape[1]} columns, but q has {context.n_unlabeled} unlabeled rows times {n_classes} classes"
            )
        spans = map(slice, G.indptr, G.indptr[1:])
        rows = []
        for span, bound in zip(spans, self.h.tolist(), strict=True):
            cells, values = G.indices[span], G.data[span]
            rows.append(Inequality(cells, values, rounded_inward(cells, values, bound, n_classes)))
        record = {"kind": "linear", "rows": [{"columns": c, "values": v, "bound": b + 0.0} for c, v, b in rows]}
        return Fact(f"the labels meet {len(rows)} linear constraint(s)", record, rows)


def _compiled(function: Callable[[Any], Any], context: Context) -> LinearKnowledge:
    """The linear CVXPY constraints that a function puts on q."""
    import cvxpy as cp

    shape = (context.n_unlabeled, len(context.classes))
    if not shape[0]:
        raise InputError("there is no unlabeled row for it to constrain")
    q = cp.Variable(shape, name="q")
    try:
        constraints = function(q)
    except Exception as error:
        raise InputError(f"it raised {error!r} for a q of the shape {shape}") from error
    q.value = np.zeros(shape)
    by_row = np.arange(q.size).reshape(shape, order="F").ravel()  # CVXPY's gradients count column by column
    kinds = cp.constraints
    signs = {kinds.Inequality: [1], kinds.NonPos: [1], kinds.NonNeg: [-1], kinds.Equality: [1, -1], kinds.Zero: [1, -1]}
    matrices, bounds = [scipy.sparse.csr_array((0, q.size))], [np.zeros(0)]
    parameters = {}
    for constraint in constraints if isinstance(constraints, list | tuple) else [constraints]:
        if type(constraint) not in signs or not constraint.expr.is_affine():
            raise InputError(f"the constraint {constraint} is not linear in q")
        expression = constraint.expr
        for parameter in expression.parameters():
            if parameter.value is None:
                raise InputError(f"the CVXPY parameter {parameter.name()} has no value; set its .value first")
            parameters[parameter.id] = parameter.name()
        if [variable.id for variable in expression.variables()] != [q.id] or expression.value is None:
            raise InputError(f"the constraint {constraint} must involve q and no other unknown")
        try:
            gradient = expression.grad[q]
            matrix = scipy.sparse.csr_array(gradient if is_sparse(gradient) else np.reshape(gradient, (q.size, -1)))
            matrix = scipy.sparse.csr_array(matrix.reshape((q.size, expression.size)))
        except (NotImplementedError, TypeError, ValueError) as error:
            raise InputError(f"CVXPY gives no coefficients for {constraint}; use sums, indices and products") from error
        _require_no_cancellation(constraint, matrix)
        for sign in signs[type(constraint)]:
            matrices.append(sign * matrix[by_row].T)
            bounds.append(-sign * np.ravel(expression.value, order="F"))
    if parameters:
        warn(
            f"The knowledge is fixed at the present value of the CVXPY parameter(s) {', '.join(parameters.values())}. "
            "For another value, state the problem again. To avoid this warning, use the parameter's .value."
        )
    computed = LinearKnowledge(scipy.sparse.vstack(matrices), np.concatenate(bounds))
    G, h = computed.G.copy(), computed.h.copy()
    for j, span in enumerate(map(slice, G.indptr, G.indptr[1:])):
        G.data[span], h[j] = as_meant(G.data[span], h[j])
    return LinearKnowledge(G, h)


def _require_no_cancellation(constraint: Any, matrix: Any) -> None:
    """CVXPY adds the constants in floats. Where huge ones cancel, their rounding could change what is admitted."""
    largest = max((abs(constant.value).max() for constant in constraint.constants() if constant.size), default=0)
    result = np.abs(constraint.expr.value).max(initial=0) + abs(matrix).sum(0).max(initial=0)
    if result and largest > _MOST_CANCELLED * result:
        raise InputError(f"constants as large as {largest:g} cancel in one constraint, and floats lose its digits")


def as_statements(knowledge: Any) -> tuple[Any, ...]:
    """The statements in a user's argument, which may be a single one."""
    single = isinstance(knowledge, Statement | str) or callable(knowledge) or not np.iterable(knowledge)
    statements = () if knowledge is None else (knowledge,) if single else tuple(knowledge)
    for statement in statements:
        if not isinstance(statement, Statement) and not callable(statement):
            raise InputError(f"{statement!r} is not knowledge. Pass statements such as ClassCount, or a function of q.")
    return statements


def facts_of(statements: Sequence[Any], context: Context) -> list[Fact]:
    facts = []
    for place, statement in enumerate(statements):
        try:
            known = statement if isinstance(statement, Statement) else _compiled(statement, context)
            facts.append(known._fact(context)._replace(statement=known))
        except InputError as error:
            name = type(statement).__name__
            raise InputError(f"knowledge[{place}] ({name}) cannot be used: {str(error).rstrip('.')}.") from error
    return facts


def polytope_of(facts: Sequence[Fact], n_cells: int) -> Polytope:
    rows = [row for fact in facts for row in fact.inequalities]
    if not rows:
        return Polytope.whole(n_cells)
    values = np.concatenate([np.zeros(len(row.cells)) + row.values for row in rows])
    starts = np.cumsum([0, *(len(row.cells) for row in rows)])
    G = scipy.sparse.csr_array(
        (values, np.concatenate([row.cells for row in rows]), starts), shape=(len(rows), n_cells)
    )
    G.sort_indices()
    return Polytope(G, np.array([row.bound for row in rows], dtype=float))
