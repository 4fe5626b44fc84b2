"""The supervised fit: its floats, where the true w_sup lies, and how far any weights are from min R."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.certify.bounds import Judge
from cvxssl.certify.dependence import dependent_to_rounding
from cvxssl.certify.descent import NotRational
from cvxssl.certify.dual import Dual, dual_bound
from cvxssl.certify.exact import Optimum, exact_supervised, is_within_reach
from cvxssl.certify.location import Location, enclose
from cvxssl.certify.oracle import valid_shares
from cvxssl.certify.shares import Shares
from cvxssl.clock import Clock, OutOfTime
from cvxssl.errors import InputError
from cvxssl.model.game import LinearGame
from cvxssl.newton.scaling import Candidate
from cvxssl.newton.supervised import least_norm, some_minimiser


def optional_steps(game: LinearGame) -> float:
    """How many steps in rationals are worth a few seconds."""
    return 10 + 2e5 / (game.layout.size + 10) ** 2


class Supervised:
    """R's minimiser, in floats and as exactly as it can be had. Each is computed once, when it is first needed."""

    def __init__(self, game: LinearGame, classes: list[Any]) -> None:
        self._whole, self.game, self._classes = game, game.supervised, classes
        self.dependent_columns = dependent_to_rounding(game)
        self._optimum: Optimum | None = None
        # A ridge that is lost in the rounding of the features' squares does not pin the floats down.
        self._is_firm = game.penalty.l2 > 1e-9 * game.largest_feature**2 * game.weight.max()

    @cached_property
    def candidate(self) -> Candidate:
        game = self.game
        with Clock(interruptible=False) as clock:
            candidate = some_minimiser(game, self._classes, clock)
            shortest = least_norm(game, candidate, clock)
            candidate = candidate if shortest is None else replace(candidate, w=shortest)
            # Where it is cheap, the exact minimiser puts the floats right on the kinks, and settles ties for good.
            is_delicate = shortest is not None or game.penalty.l1 or len(game.template.kinks[0]) or not self._is_firm
            if (is_delicate or not candidate.converged) and game.n_rows * game.layout.size**2 < 2e5:
                with suppress(OutOfTime), clock.allowance(optional_steps(game)):
                    if (optimum := self._exact(candidate, clock)) is not None:
                        return replace(candidate, w=game.layout.admitted(optimum.x.floats()), converged=True)
        return candidate

    @property
    def is_trusted(self) -> bool:
        """Whether the floats are surely near w_sup, so that a clear gain over them is one over w_sup too."""
        return self.candidate.converged and self._is_firm

    def _exact(self, guess: Candidate, clock: Clock) -> Optimum | None:
        if self._optimum is None and is_within_reach(self.game) and not self.dependent_columns:
            with suppress(NotRational):
                self._optimum = exact_supervised(self.game, guess, clock)
        return self._optimum

    def location(self, clock: Clock) -> Location | None:
        """Where the true w_sup is proved to lie."""
        optimum = self._exact(self.candidate, clock)
        if optimum is not None:
            return replace(Location.of_optimum(optimum), centre=self.candidate.w)
        return None if self.dependent_columns else enclose(self._whole, self.candidate)

    @cached_property
    def dual(self) -> Dual:
        game = self.game
        try:
            candidate = self.candidate
        except InputError:  # R has no minimiser, but it has an infimum
            zeros, shares = np.zeros(game.layout.size), game.allowed() / game.allowed().sum(0)
            slopes = np.zeros((len(game.template.atoms), game.n_rows))
            candidate = Candidate(zeros, zeros[:0], shares, slopes, np.zeros(game.layout.constraints.shape[0]), False)
        with Clock(interruptible=False) as clock:
            return dual_bound(game, valid_shares(game, candidate, None, clock), candidate, clock)

    def excess(self, w: np.ndarray) -> float:
        """An upper bound on R(w) − min R."""
        shares = Shares.of_labeled(self.game)
        return max((Judge(self.game, w).baseline_risk(shares) - self.dual.bound).upper, 0.0)
