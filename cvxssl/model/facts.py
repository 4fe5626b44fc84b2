"""What any statement about the labels must give: a fact, whose inequalities are rows of the polytope Gq ≤ h."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.model.labelings import Polytope
from cvxssl.tables.codes import plain

#: NumPy's integers hold row numbers below this. Larger ones stay Python's, to be named in an error.
_LARGEST_ROW_NUMBER = 2**62


@dataclass(frozen=True, eq=False)
class Context:
    """What a statement refers to.

    ``row_numbers`` gives, for each unlabeled row, its number in the array that the user passed, where that
    array also holds labeled rows. ``predicted`` gives the position of the baseline's label for each unlabeled row.
    """

    classes: Sequence[object]
    n_unlabeled: int
    predicted: Callable[[], np.ndarray]
    n_labeled: int = 0
    row_numbers: np.ndarray | None = None

    @property
    def n_passed(self) -> int:
        """The number of rows in the array that row numbers count within."""
        if self.row_numbers is None:
            return self.n_unlabeled
        return self.n_unlabeled + self.n_labeled

    def label(self, label: Any) -> int:
        """The label's position among the classes."""
        if np.ndim(label) or plain(label) not in self.classes:
            raise InputError(f"the label {label!r} is not among the classes {self.classes}")
        return self.classes.index(plain(label))

    def rows(self, rows: Collection[int]) -> np.ndarray:
        """The positions among the unlabeled rows of the user's row numbers."""
        is_huge = max(map(abs, rows), default=0) >= _LARGEST_ROW_NUMBER
        numbers = np.array(rows, dtype=object if is_huge else int)
        if self.row_numbers is None:
            wrong = numbers[(numbers < 0) | (numbers >= self.n_unlabeled)]
            if len(wrong):
                raise InputError(f"row {wrong[0]} is out of range; the {self.n_unlabeled} unlabeled rows count from 0")
            return numbers
        places = np.searchsorted(self.row_numbers, numbers)
        is_known = places < self.n_unlabeled
        is_known[is_known] = self.row_numbers[places[is_known]] == numbers[is_known]
        wrong = numbers[~is_known]
        if len(wrong):
            raise InputError(f"row {wrong[0]} is out of range or has a label; knowledge is about unlabeled rows")
        return places

    def cells(self, rows: ArrayLike, labels: ArrayLike) -> np.ndarray:
        """The places of q[rows, labels] in q.ravel()."""
        return np.asarray(rows, dtype=int) * len(self.classes) + np.asarray(labels, dtype=int)


class Inequality(NamedTuple):
    """Σ values·q.ravel()[cells] ≤ bound. One value may stand for all."""

    cells: np.ndarray
    values: np.ndarray | float
    bound: float


class Fact(NamedTuple):
    """A statement about a particular problem: its words, its entry in a certificate, and its inequalities."""

    words: str
    record: dict[str, Any]
    inequalities: list[Inequality]
    statement: "Statement"


class Statement(ABC):
    """A kind of knowledge. It needs only ``_fact``, whose record the checker must be able to read."""

    @abstractmethod
    def _fact(self, context: Context) -> Fact:
        """What the statement says of these rows and classes."""

    @property
    def _names_rows(self) -> bool:
        return True


def polytope_of(facts: Sequence[Fact], n_cells: int) -> Polytope:
    """All the facts' inequalities, for a q with so many entries."""
    rows = [row for fact in facts for row in fact.inequalities]
    if not rows:
        return Polytope.whole(n_cells)
    values = np.concatenate([np.zeros(len(row.cells)) + row.values for row in rows])
    columns = np.concatenate([row.cells for row in rows])
    starts = np.cumsum([0, *(len(row.cells) for row in rows)])
    G = scipy.sparse.csr_array((values, columns, starts), shape=(len(rows), n_cells))
    G.sort_indices()
    return Polytope(G, np.array([row.bound for row in rows], dtype=float))
