"""The best response to a fixed labeling: argmin_w R_q(w)."""

from dataclasses import replace

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton import solve as newton
from cvxssl.model.game import LinearGame
from cvxssl.utils.clock import Clock


def best_response(game: LinearGame, baseline: np.ndarray, q: np.ndarray, clock: Clock) -> Candidate:
    """The minimiser of R_q for a fixed q (U, K), with the slopes that prove a lower bound from that q."""
    found = newton.solve(game.labeled_as(q), baseline, clock)
    # That game's rows are the labeled ones, then one for each label with q_ik > 0.
    rows, labels = np.nonzero(q)
    source = np.append(np.arange(game.n_labeled), game.n_labeled + rows)
    amounts = np.append(np.ones(game.n_labeled), q[rows, labels])
    masses = game.row_costs.masses(found.q) * amounts

    def merged(values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(source, part, game.n_rows) for part in values])

    slopes = merged(masses * found.slopes) / np.maximum(merged(masses), 1e-300)
    return replace(found, multipliers=np.zeros(len(game.knowledge)), q=merged(found.q * amounts), slopes=slopes)
