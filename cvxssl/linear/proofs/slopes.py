"""A point of the Fenchel dual, as ``dual.py`` defines it: a slope y for each term of each row."""

import math
from dataclasses import dataclass, field

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.arithmetic.rational import Rational
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities


@dataclass(frozen=True, eq=False)
class Dual:
    """The slopes y are ``slopes`` (T, n), but for those that ``repaired`` lists by (term, row).

    ``constraints`` has the multipliers μ, and ``bound`` is the lower bound on min R_q that all of them prove.
    """

    q: Responsibilities
    slopes: np.ndarray
    constraints: list[Rational]
    repaired: dict[tuple[int, int], Rational] = field(default_factory=dict)
    bound: float = -math.inf

    def floats(self) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and the constraints' multipliers, rounded."""
        slopes = self.slopes.copy()
        for place, slope in self.repaired.items():
            slopes[place] = float(slope)
        return slopes, np.array(self.constraints, dtype=float)

    def enclosures(self, span: slice) -> list[Interval]:
        """The slopes of these rows, for each term."""
        slopes = Interval.of(self.slopes[:, span])
        places = [(t, row) for t, row in self.repaired if span.start <= row < span.stop]
        if places:
            terms, rows = np.array(places).T
            ends = Interval.of_rationals([self.repaired[place] for place in places])
            slopes = slopes.each(np.copy)
            slopes.low[terms, rows - span.start] = ends.low
            slopes.high[terms, rows - span.start] = ends.high
        return [slopes[t] for t in range(len(slopes))]


def float_masses(game: LinearGame, q: Responsibilities) -> np.ndarray:
    """Each term's mass (T, n), with its row's weight. One that is too small to divide by becomes 0."""
    mass = game.row_costs.masses(q.floats)
    if mass is q.grid and (game.weight == 1).all():
        return mass
    mass = mass * game.weight
    return np.multiply(mass, mass >= 1e-250, out=mass)
