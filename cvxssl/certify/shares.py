"""Shares of the options that are exactly valid: in the simplex, and within the knowledge."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import ONE, ZERO, Exact, exact_product, rational
from cvxssl.arithmetic.simplex import FeasibilityLP, Outcome
from cvxssl.clock import Clock
from cvxssl.matrices import blocks
from cvxssl.model.game import LinearGame

#: The most rows that one repair may change.
_MAX_FREE_ROWS = 100_000


def on_grid(values: np.ndarray) -> np.ndarray:
    """Multiples of 2⁻⁵², whose sums up to 2 are exact."""
    return np.rint(values * 2.0**52) * 2.0**-52


def _normalised(shares: np.ndarray) -> np.ndarray:
    shares = np.fmax(np.minimum(shares, 1), 0)
    shares[0, shares.max(0) == 0] = 1
    return np.divide(shares, shares.sum(0), out=shares)


@dataclass(frozen=True, eq=False)
class Shares:
    """Each row's shares: its column of ``grid`` (O, n), which sums to exactly 1, unless ``exact`` lists the row."""

    grid: np.ndarray
    exact: dict[int, list[Any]] = field(default_factory=dict)

    @classmethod
    def near(cls, shares: np.ndarray, delicate: Iterable[int] = ()) -> "Shares":
        """Valid shares near these floats. In the delicate rows, tiny shares keep all of their digits."""
        grid, exact = np.empty(shares.shape), {}
        for rows in blocks(shares.shape[1]):
            grid[:, rows] = part = on_grid(_normalised(shares[:, rows]))
            excess = part.sum(0) - 1
            off = np.flatnonzero(excess)
            grid[part[:, off].argmax(0), rows.start + off] -= excess[off]
        delicate = list(map(int, delicate))
        for row, floats in zip(delicate, _normalised(shares[:, delicate]).T, strict=True):
            exact[row] = [rational(share) for share in floats]
            exact[row][floats.argmax()] += 1 - sum(exact[row])
        return cls(grid, exact)

    @classmethod
    def of_labels(cls, game: LinearGame, q: np.ndarray) -> "Shares":
        """The responsibilities q (U, K), each on its label's first option."""
        first = np.array([options[0] for options in game.template.options_of])
        shares = np.zeros((game.template.n_options, game.n_rows))
        shares[first, game.n_labeled :] = q.T
        shares[first[game.supervised.labels], np.arange(game.n_labeled)] = 1
        return cls.near(shares)

    @classmethod
    def of_labeled(cls, game: LinearGame) -> "Shares":
        """The shares of a game whose rows are all labeled."""
        return cls.of_labels(game, np.zeros((0, game.template.n_classes)))

    def row(self, row: int) -> list[Any]:
        return self.exact.get(row) or [rational(share) for share in self.grid[:, row]]

    def moved(self, places: dict[int, tuple[int, int]], moves: dict[int, Any]) -> "Shares":
        """These shares after a repair, in which the variable v is the change at ``places[v]`` = (row, option)."""
        exact = dict(self.exact)
        for variable in moves.keys() & places.keys():
            row, option = places[variable]
            exact[row] = list(exact.get(row) or self.row(row))
            exact[row][option] += moves[variable]
        return Shares(self.grid, exact)

    @cached_property
    def enclosure(self) -> Interval:
        if not self.exact:
            return Interval.of(self.grid)
        rows, low, high = list(self.exact), self.grid.copy(), self.grid.copy()
        ends = Interval.of_rationals([share for row in rows for share in self.exact[row]])
        low[:, rows], high[:, rows] = ends.low.reshape(len(rows), -1).T, ends.high.reshape(len(rows), -1).T
        return Interval(low, high)

    @property
    def floats(self) -> np.ndarray:
        """Each share rounded down."""
        return self.enclosure.low

    def responsibilities(self, game: LinearGame) -> list[list[Any]]:
        """q (U, K) in rationals."""
        rows = (self.row(row) for row in range(game.n_labeled, game.n_rows))
        return [[sum((row[o] for o in options), ZERO) for options in game.template.options_of] for row in rows]


class KnowledgeColumns:
    """The entries of G for one share at a time."""

    def __init__(self, game: LinearGame) -> None:
        self.game = game
        self._G = game.knowledge.G.tocsc() if len(game.knowledge) else None

    def __call__(self, row: int, option: int) -> dict[int, Any]:
        game, G = self.game, self._G
        if G is None or row < game.n_labeled:
            return {}
        cell = (row - game.n_labeled) * game.template.n_classes + game.template.option_label[option]
        span = slice(G.indptr[cell], G.indptr[cell + 1])
        return dict(zip(G.indices[span].tolist(), map(rational, G.data[span].tolist()), strict=True))

    def slack(self, shares: Shares) -> list[Any]:
        """h − G·q, exactly."""
        game = self.game
        if self._G is None:
            return []
        used = exact_product(game.knowledge.G, game.responsibilities(shares.grid).ravel())
        slack = list((Exact.of(game.knowledge.h) - used).rationals())
        for row, values in shares.exact.items():
            for option, value in enumerate(values):
                for j, entry in self(row, option).items():
                    slack[j] -= entry * (value - rational(shares.grid[option, row]))
        return slack

    def neighbours(self, rows: np.ndarray) -> np.ndarray:
        """These rows, and those that short constraints such as SameLabel tie to them."""
        game, n_classes = self.game, self.game.template.n_classes
        if self._G is None:
            return rows
        G = game.knowledge.G
        short = abs(G[np.diff(G.indptr) <= 4 * n_classes])
        chosen = np.zeros(game.n_rows)
        chosen[rows] = 1
        for _ in range(3 if short.nnz else 0):
            touched = short @ np.repeat(chosen[game.n_labeled :], n_classes) > 0
            chosen[game.n_labeled :] += (touched @ short).reshape(-1, n_classes).sum(1) > 0
        return np.flatnonzero(chosen)


def within_knowledge(game: LinearGame, shares: Shares, clock: Clock) -> tuple[Shares | None, Outcome]:
    """Shares near these that meet the knowledge exactly; else None, and why not if all rows were free to change."""
    columns = KnowledgeColumns(game)
    slack = columns.slack(shares)
    if all(value >= 0 for value in slack):
        return shares, Outcome()
    room = np.where(np.arange(game.n_rows) < game.n_labeled, -1, 1 - shares.floats.max(0))
    violated = abs(game.knowledge.G[np.array([value < 0 for value in slack])])
    involved = game.n_labeled + np.unique(violated.indices // game.template.n_classes)
    roomiest = involved[np.argsort(-room[involved], kind="stable")[: 20 + 4 * violated.shape[0]]]
    outcome = Outcome()
    for rows in (
        columns.neighbours(roomiest),
        np.union1d(roomiest, np.flatnonzero(room > 0)),
        np.flatnonzero(room >= 0),
    ):
        if len(rows) > _MAX_FREE_ROWS:
            return None, Outcome()
        repair, places = FeasibilityLP(), {}
        for row in rows.tolist():
            for option, share in enumerate(shares.row(row)):
                column = {("row", row): ONE} | columns(row, option)
                places[repair.add(column, -share, ONE - share)] = (row, option)
        for j, value in enumerate(slack):
            if value < 0 or repair.mentions(j):
                repair.add({j: ONE}, -max(value, ZERO), None)
                repair.require(j, min(value, ZERO))
        outcome = repair.solve(clock, max_pivots=50 + 2e6 / (len(places) + 1))
        if outcome.moves is not None:
            return shares.moved(places, outcome.moves), outcome
    return None, outcome
