"""From a candidate's responsibilities in floats to ones that lie exactly in the simplex."""

import numpy as np

from cvxssl.arithmetic.rational import ZERO, Rational, rational
from cvxssl.linear.candidate import Candidate
from cvxssl.model.game import LinearGame
from cvxssl.model.row_costs import RowCosts
from cvxssl.solving.responsibilities import MAX_FREE_ROWS, Responsibilities, repaired
from cvxssl.utils.clock import Clock

#: Beside a slope of this size, the rounding of a tiny responsibility would show in the bound.
_STEEP = 1e3


def valid_responsibilities(
    game: LinearGame, candidate: Candidate, feasible: Responsibilities | None, clock: Clock
) -> Responsibilities:
    """Near the candidate's or, if those cannot be made to meet the knowledge in time, the ``feasible`` ones."""
    labeled = slice(game.n_labeled)
    floats = np.fmax(candidate.q, 0)
    floats[:, labeled][~game.allowed(labeled)] = 0
    without_any = np.flatnonzero(floats.max(0) == 0)
    floats[:, without_any] = game.allowed(without_any)
    steep = np.zeros(0, dtype=int)
    if not game.row_costs.is_rational and candidate.slopes.min() < -_STEEP:
        is_mixed = (floats > 0).sum(0) > 1
        steep = np.flatnonzero((candidate.slopes.min(0) < -_STEEP) & is_mixed)[:MAX_FREE_ROWS]
    return repaired(game.labelings, Responsibilities.near(floats, steep), feasible, clock)


def exact_mass(row_costs: RowCosts, q: Responsibilities, row: int, term: int) -> Rational:
    """A term's mass in one row, without the row's weight."""
    weights = row_costs.mix[:, term]
    if row in q.exact:
        parts = [rational(weights[option]) * q.exact[row][option] for option in np.flatnonzero(weights)]
    else:
        used = np.flatnonzero((weights != 0) & (q.grid[:, row] != 0))
        parts = [rational(weights[option]) * rational(q.grid[option, row]) for option in used]
    return sum(parts, ZERO)
