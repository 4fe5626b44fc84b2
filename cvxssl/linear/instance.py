"""A game with its knowledge and its baseline: what the fit, the oracle and the audit all start from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cvxssl.linear.candidate import Candidate
from cvxssl.linear.newton import solve as newton
from cvxssl.linear.proofs.dual import Dual, dual_bound
from cvxssl.linear.proofs.location import Location
from cvxssl.linear.proofs.oracle import holds_by_theorem
from cvxssl.linear.supervised import Supervised
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities, valid_responsibilities
from cvxssl.utils.clock import Clock, OutOfTime


@dataclass(frozen=True, eq=False)
class Instance:
    """``supplied`` is a user's own baseline, and ``feasible`` a labeling that meets the knowledge, if there is any.

    Where a method takes a ``model``, None stands for the true w_sup.
    """

    game: LinearGame
    supervised: Supervised
    supplied: np.ndarray | None
    feasible: Responsibilities | None

    @property
    def baseline(self) -> np.ndarray:
        return self.floats_of(self.supplied)

    @property
    def scale(self) -> float:
        """unit + |R(w0)|, against which a gain counts as small or large."""
        return self.game.unit + abs(self.game.supervised.float_risk(self.baseline))

    def floats_of(self, model: np.ndarray | None) -> np.ndarray:
        return self.supervised.candidate.w if model is None else model

    def location_of(self, model: np.ndarray | None, clock: Clock) -> Location | None:
        return self.supervised.location(clock) if model is None else Location.of_model(model)

    def is_member_by_theorem(self, model: np.ndarray | None) -> bool:
        return model is None and holds_by_theorem(self.game)

    def responsibilities(self, candidate: Candidate, clock: Clock) -> Responsibilities:
        """Exactly valid ones: near the candidate's or, failing that, any that meet the knowledge."""
        return repaired_or(self.feasible, partial(valid_responsibilities, self.game, candidate), clock)

    def dual(self, candidate: Candidate, q: Responsibilities, clock: Clock) -> Dual:
        return dual_bound(self.game, q, candidate, clock.extended())

    def best_response(self, q: np.ndarray, clock: Clock) -> Candidate:
        """The minimiser of R_q for a fixed q (U, K), with the slopes that prove a lower bound from that q."""
        game = self.game
        found = newton.solve(game.labeled_as(q), self.baseline, clock)
        # That game's rows are the labeled ones, then one for each label with q_ik > 0.
        rows, labels = np.nonzero(q)
        source = np.append(np.arange(game.n_labeled), game.n_labeled + rows)
        amounts = np.append(np.ones(game.n_labeled), q[rows, labels])
        masses = game.template.masses(found.q) * amounts

        def merged(values: np.ndarray) -> np.ndarray:
            return np.array([np.bincount(source, part, game.n_rows) for part in values])

        slopes = merged(masses * found.slopes) / np.maximum(merged(masses), 1e-300)
        return replace(found, multipliers=np.zeros(len(game.knowledge)), q=merged(found.q * amounts), slopes=slopes)


def repaired_or(
    feasible: Responsibilities | None, repair: Callable[[Clock], Responsibilities | None], clock: Clock
) -> Responsibilities:
    """What the repair gives in time, or else the feasible ones. Without knowledge a repair cannot fail."""
    q = None
    with suppress(OutOfTime):
        q = repair(clock.extended())
    q = q or feasible
    assert q is not None
    return q
