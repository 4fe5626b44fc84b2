"""Knowledge as a table of counts: for each group of the unlabeled rows, how many have each class."""

from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.facts import Context, Fact, Inequality, Statement
from cvxssl.tables.codes import LabelCodes, plain
from cvxssl.tables.messages import listed, shown
from cvxssl.tables.spelling import normal_form
from cvxssl.utils.arguments import as_number

#: What pandas, R and spreadsheets call a table's margins, in their normal form.
_TOTALS = ("all", "sum", "total", "totals", "grandtotal")


class ClassTable(Statement):
    """|Σ_{i in group g} q_ik − counts[g, k]| ≤ tolerance, for each group g and class k of the table.

    Parameters
    ----------
    groups : one value for each unlabeled row. A row whose value is missing is in no group.
    counts : a frame with a row for each group and a column for each class, as ``pd.crosstab(groups, labels)`` gives.
        Totals in its margins are left out.
    tolerance : by how many rows each count may be off

    Examples
    --------
    >>> import pandas as pd
    >>> counts = pd.DataFrame({"ill": [2, 0], "well": [0, 1]}, index=["north", "south"])
    >>> cvxssl.ClassTable(["north", "south", "north"], counts)
    ClassTable(<2 groups>, <2 classes>, tolerance=0)
    """

    def __init__(self, groups: object, counts: Any, tolerance: int = 0) -> None:
        if not (hasattr(counts, "iloc") and counts.ndim == 2):
            raise InputError(
                "counts must be a pandas frame with a row for each group and a column for each class, as "
                f"pd.crosstab(groups, labels) gives, not a {type(counts).__name__}."
            )
        self._tolerance = _count(tolerance, "The tolerance")
        self._name = counts.index.name
        self._groups = LabelCodes.of(groups, "groups")
        self._listed_groups = _names(counts.index, "group")
        self._listed_classes = _names(counts.columns, "class")
        self._counts = np.zeros(counts.shape)
        for (row, column), cell in np.ndenumerate(counts.to_numpy(dtype=object)):
            group = shown(self._listed_groups[row])
            label = shown(self._listed_classes[column])
            self._counts[row, column] = _count(plain(cell), f"The count for the group {group} and the class {label}")

    def __repr__(self) -> str:
        n_groups, n_classes = self._counts.shape
        return f"ClassTable(<{n_groups} groups>, <{n_classes} classes>, tolerance={self._tolerance})"

    def _fact(self, context: Context) -> Fact:
        groups = self._of_unlabeled_rows(context)
        sizes = groups.counts[:, None]
        labels, counts = self._by_class(context)
        counts = self._by_group(groups, counts)

        # A class that the table lacks may have any count. If the counts are exact, the others leave it none.
        low = np.zeros((len(sizes), len(context.classes)), dtype=int)
        high = low + sizes
        low[:, labels] = np.clip(counts - self._tolerance, 0, sizes)
        high[:, labels] = np.clip(counts + self._tolerance, 0, sizes)
        # What the other classes' upper limits imply is left out, as solvers are slower and less exact with it.
        is_implied = low <= np.maximum(sizes - (high.sum(1, keepdims=True) - high), 0)

        inequalities = []
        for group in range(len(sizes)):
            rows = np.flatnonzero(groups.codes == group)
            for label in range(len(context.classes)):
                cells = context.cells(rows, label)
                if not is_implied[group, label]:
                    inequalities.append(Inequality(cells, -1.0, -low[group, label]))
                inequalities.append(Inequality(cells, 1.0, high[group, label]))
        codes = [None if code < 0 else code for code in groups.codes.tolist()]
        record = {"kind": "table", "groups": codes, "low": np.where(is_implied, 0, low), "high": high}
        return Fact(self._words(groups), record, inequalities, self)

    def _of_unlabeled_rows(self, context: Context) -> LabelCodes:
        """An estimator gets all rows in one array, and so it may get a group for each of those."""
        codes = self._groups.codes
        if context.row_numbers is not None and len(codes) == context.n_passed:
            codes = codes[context.row_numbers]
        if len(codes) != context.n_unlabeled:
            raise InputError(f"groups has {len(codes)} values, but there are {context.n_unlabeled} unlabeled rows")
        if not (codes >= 0).any():
            raise InputError("no unlabeled row has a group")
        groups = LabelCodes(self._groups.values, codes)
        return groups.keeping((groups.counts > 0).tolist())

    def _by_class(self, context: Context) -> tuple[list[int], np.ndarray]:
        """The position among the classes of each column that is no total, and those columns."""
        labels = []
        columns = []
        for column, label in enumerate(self._listed_classes):
            if label in context.classes:
                labels.append(context.label(label))
                columns.append(column)
            elif not is_total(label):
                raise InputError(
                    f"the table's column {shown(label)} is not among the classes {listed(context.classes)}"
                )
        return labels, self._counts[:, columns]

    def _by_group(self, groups: LabelCodes, counts: np.ndarray) -> np.ndarray:
        """The table's row for each of these groups. Any other row must be a total, or count nothing."""
        present = set(groups.values)
        for row, group in enumerate(self._listed_groups):
            if group not in present and not is_total(group) and (counts[row] > self._tolerance).any():
                raise InputError(
                    f"the table has the group {shown(group)}, but no unlabeled row has. "
                    f"Their groups are {listed(groups.values)}"
                )
        row_of = {group: row for row, group in enumerate(self._listed_groups)}
        for group, size in zip(groups.values, groups.counts.tolist(), strict=True):
            if group not in row_of:
                raise InputError(f"the table has no row for the group {shown(group)}, which has {size} unlabeled rows")
            self._require_size(group, size, counts[row_of[group]])
        return counts[[row_of[group] for group in groups.values]]

    def _require_size(self, group: object, size: int, counts: np.ndarray) -> None:
        least = np.maximum(counts - self._tolerance, 0).sum()
        most = (counts + self._tolerance).sum()
        if not least <= size <= most:
            raise InputError(
                f"the counts for the group {shown(group)} sum to {counts.sum():.0f}, but it has {size} unlabeled rows. "
                "The table must count every class, and the unlabeled rows alone"
            )

    def _words(self, groups: LabelCodes) -> str:
        words = f"a table counts the classes of {groups.counts.sum():,} unlabeled rows in {len(groups.values):,} groups"
        if self._name not in (None, "row_0"):  # pd.crosstab says row_0 for groups that have no name.
            words += f" by {shown(self._name)}"
        if self._tolerance:
            return f"{words}, each count to within {self._tolerance:,}"
        return f"{words}, exactly"


def is_total(name: object) -> bool:
    """Whether a row or a column of this name holds totals, unless a group or a class is called so."""
    return normal_form(name) in _TOTALS


def _names(axis: Any, kind: str) -> list[Any]:
    """The names of a frame's rows or columns, read as the groups are, so that equal values compare as equal."""
    names = LabelCodes.of(axis, f"The table's {kind} names")
    if (names.codes < 0).any():
        raise InputError(f"A {kind} of the table has no name.")
    if axis.has_duplicates:
        raise InputError(f"The table has the {kind} {shown(plain(axis[axis.duplicated()][0]))} twice.")
    return names.values


def _count(value: Any, name: str) -> int:
    number = as_number(value, name)
    if number < 0 or not number.is_integer():
        raise InputError(f"{name} must be a whole number, zero or more, not {value!r}.")
    return int(number)
