"""Responsibilities of the options that are exactly valid: in the simplex, and within the knowledge."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, Rational, exact_product, rational
from cvxssl.arithmetic.simplex import FeasibilityLP, LPResult
from cvxssl.model.labelings import Labelings
from cvxssl.utils.clock import Clock, OutOfTime
from cvxssl.utils.matrices import Matrix, blocks

#: The most rows that one repair may change.
MAX_FREE_ROWS = 100_000
#: An inequality is short if it has the entries of so many rows. Short ones tie rows together over so many links.
_SHORT_ROWS = 4
_LINKS = 3


def on_grid(values: np.ndarray) -> np.ndarray:
    """Multiples of 2⁻⁵², whose sums up to 2 are exact."""
    return np.rint(values * 2.0**52) * 2.0**-52


def _normalised(q: np.ndarray) -> np.ndarray:
    """Columns that sum to 1, to rounding."""
    q = np.fmax(np.minimum(q, 1), 0)
    q[0, q.max(0) == 0] = 1
    return np.divide(q, q.sum(0), out=q)


@dataclass(frozen=True, eq=False)
class Responsibilities:
    """Each row's q: its column of ``grid`` (O, n), which sums to exactly 1, unless ``exact`` lists the row."""

    grid: np.ndarray
    exact: dict[int, list[Rational]] = field(default_factory=dict)

    @classmethod
    def near(cls, q: np.ndarray, steep: Iterable[int] = ()) -> "Responsibilities":
        """Valid responsibilities near these floats. In the steep rows, tiny ones keep all of their digits."""
        grid = np.empty(q.shape)
        for rows in blocks(q.shape[1]):
            part = on_grid(_normalised(q[:, rows]))
            excess = part.sum(0) - 1
            off = np.flatnonzero(excess)
            part[part[:, off].argmax(0), off] -= excess[off]
            grid[:, rows] = part
        exact = {}
        steep = list(map(int, steep))
        for row, floats in zip(steep, _normalised(q[:, steep]).T, strict=True):
            exact[row] = [rational(q_io) for q_io in floats]
            exact[row][floats.argmax()] += 1 - sum(exact[row])
        return cls(grid, exact)

    @classmethod
    def of_labels(cls, labelings: Labelings, q: np.ndarray) -> "Responsibilities":
        """The responsibilities q (U, K), each on its label's first option."""
        first = np.array([options[0] for options in labelings.options_of])
        by_option = np.zeros((len(labelings.option_label), labelings.n_rows))
        by_option[first, labelings.n_labeled :] = q.T
        by_option[first[labelings.labels], np.arange(labelings.n_labeled)] = 1
        return cls.near(by_option)

    @classmethod
    def of_labeled(cls, labelings: Labelings) -> "Responsibilities":
        """The responsibilities where all rows are labeled."""
        return cls.of_labels(labelings, np.zeros((0, labelings.n_classes)))

    def row(self, row: int) -> list[Rational]:
        return self.exact.get(row) or [rational(q_io) for q_io in self.grid[:, row]]

    def moved(self, places: dict[int, tuple[int, int]], moves: dict[int, Rational]) -> "Responsibilities":
        """These after a repair, in which the variable v is the change at ``places[v]`` = (row, option)."""
        exact = dict(self.exact)
        for variable in moves.keys() & places.keys():
            row, option = places[variable]
            exact[row] = list(exact.get(row) or self.row(row))
            exact[row][option] += moves[variable]
        return Responsibilities(self.grid, exact)

    @cached_property
    def enclosure(self) -> Interval:
        if not self.exact:
            return Interval.of(self.grid)
        rows = list(self.exact)
        ends = Interval.of_rationals([q_io for row in rows for q_io in self.exact[row]])
        low = self.grid.copy()
        high = self.grid.copy()
        low[:, rows] = ends.low.reshape(len(rows), -1).T
        high[:, rows] = ends.high.reshape(len(rows), -1).T
        return Interval(low, high)

    @property
    def floats(self) -> np.ndarray:
        """Each responsibility rounded down."""
        return self.enclosure.low

    @property
    def is_hard(self) -> bool:
        """Whether each row has all of its responsibility on one option."""
        return bool((self.floats.max(0) == 1).all())

    def by_label(self, labelings: Labelings) -> list[list[Rational]]:
        """q (U, K) in rationals."""
        table = []
        for row in range(labelings.n_labeled, labelings.n_rows):
            by_option = self.row(row)
            table.append([sum((by_option[o] for o in options), ZERO) for options in labelings.options_of])
        return table


class KnowledgeColumns:
    """The entries of G for one responsibility at a time."""

    def __init__(self, labelings: Labelings) -> None:
        self.labelings = labelings

    @cached_property
    def _G(self) -> Matrix:
        return self.labelings.knowledge.G.tocsc()

    def __call__(self, row: int, option: int) -> dict[int, Rational]:
        labelings = self.labelings
        G = self._G
        if row < labelings.n_labeled:
            return {}
        cell = (row - labelings.n_labeled) * labelings.n_classes + labelings.option_label[option]
        span = slice(G.indptr[cell], G.indptr[cell + 1])
        return dict(zip(G.indices[span].tolist(), map(rational, G.data[span].tolist()), strict=True))

    def slack(self, q: Responsibilities) -> list[Rational]:
        """h − G·q, exactly."""
        labelings = self.labelings
        if not len(labelings.knowledge):  # spares a pass over all rows
            return []
        used = exact_product(labelings.knowledge.G, labelings.by_label(q.grid).ravel())
        slack = list((Exact.of(labelings.knowledge.h) - used).rationals())
        for row, values in q.exact.items():
            for option, value in enumerate(values):
                for j, entry in self(row, option).items():
                    slack[j] -= entry * (value - rational(q.grid[option, row]))
        return slack

    def neighbours(self, rows: np.ndarray) -> np.ndarray:
        """These rows, and those that short constraints such as SameLabel tie to them."""
        labelings = self.labelings
        n_classes = labelings.n_classes
        G = labelings.knowledge.G
        chosen = np.zeros(labelings.n_rows)
        chosen[rows] = 1
        is_short = np.diff(G.indptr) <= _SHORT_ROWS * n_classes
        if is_short.any():
            short = abs(G[is_short])
            for _ in range(_LINKS):
                touched = short @ np.repeat(chosen[labelings.n_labeled :], n_classes) > 0
                chosen[labelings.n_labeled :] += (touched @ short).reshape(-1, n_classes).sum(1) > 0
        return np.flatnonzero(chosen)


def within_knowledge(
    labelings: Labelings, q: Responsibilities, clock: Clock
) -> tuple[Responsibilities | None, LPResult]:
    """A q near this one that meets the knowledge exactly; else None, and why not if all rows were free to change."""
    columns = KnowledgeColumns(labelings)
    slacks = columns.slack(q)
    if all(slack >= 0 for slack in slacks):
        return q, LPResult()
    result = LPResult()
    for rows in _rows_to_free(columns, q, slacks):
        if len(rows) > MAX_FREE_ROWS:
            return None, LPResult()
        lp, places = _repair_program(columns, q, slacks, rows, clock)
        result = lp.solve(clock, max_pivots=50 + 2e6 / (len(places) + 1))
        if result.moves is not None:
            return q.moved(places, result.moves), result
    return None, result


def _rows_to_free(columns: KnowledgeColumns, q: Responsibilities, slacks: list[Rational]) -> list[np.ndarray]:
    """Ever more rows: the softest in the violated inequalities, then all soft ones, then all unlabeled ones."""
    labelings = columns.labelings
    softness = 1 - q.floats.max(0)
    softness[: labelings.n_labeled] = -1
    violated = labelings.knowledge.G[np.array([slack < 0 for slack in slacks])]
    involved = labelings.n_labeled + np.unique(violated.indices // labelings.n_classes)
    count = 20 + 4 * violated.shape[0]
    softest = involved[np.argsort(-softness[involved], kind="stable")[:count]]
    return [
        columns.neighbours(softest),
        np.union1d(softest, np.flatnonzero(softness > 0)),
        np.flatnonzero(softness >= 0),
    ]


def _repair_program(
    columns: KnowledgeColumns, q: Responsibilities, slacks: list[Rational], rows: np.ndarray, clock: Clock
) -> tuple[FeasibilityLP, dict[int, tuple[int, int]]]:
    """The LP for a change δ of these rows that keeps them in the simplex, with G·δ ≤ slacks.

    Also returns the (row, option) of each variable.
    """
    lp = FeasibilityLP()
    places = {}
    for row in rows.tolist():
        clock.check("fitting the responsibilities to the knowledge")
        row_sum: dict[Hashable, Rational] = {("row", row): ONE}
        for option, q_io in enumerate(q.row(row)):
            variable = lp.add(row_sum | columns(row, option), -q_io, ONE - q_io)
            places[variable] = (row, option)
    for j, slack in enumerate(slacks):
        if slack < 0 or lp.mentions(j):
            lp.add({j: ONE}, -max(slack, ZERO), None)
            lp.require(j, min(slack, ZERO))
    return lp, places


def repaired(
    labelings: Labelings, q: Responsibilities, feasible: Responsibilities | None, clock: Clock
) -> Responsibilities:
    """A q near this one that meets the knowledge exactly or, if none is found in time, the ``feasible`` one."""
    found = None
    with suppress(OutOfTime):
        found, _ = within_knowledge(labelings, q, clock.extended())
    found = found or feasible
    assert found is not None  # Without knowledge a repair cannot fail.
    return found
