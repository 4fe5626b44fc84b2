"""Answers where one of a few proposed labelings is true: a game with a single row, whose labels are the proposals."""

from dataclasses import replace

import numpy as np

from cvxssl.answers.convex import ConvexAnswers
from cvxssl.certify.convex.certificate import FitClaim
from cvxssl.clock import Clock
from cvxssl.problem_setup import Setup
from cvxssl.programs.linear_expressions import expression_game
from cvxssl.workflow import reports
from cvxssl.workflow.mistakes import mistakes_added
from cvxssl.workflow.supervised import Supervised


class ProposalAnswers(ConvexAnswers):
    """``labelings`` (T, U) has the classes' positions, and ``baseline`` is the supervised fit."""

    setup: Setup

    def __init__(self, setup: Setup, baseline: np.ndarray, names: list[str], labelings: np.ndarray) -> None:
        self.names, self.labelings, self._q = names, labelings, np.eye(len(setup.classes))[labelings]
        super().__init__(setup, expression_game(setup.game, None).labeled_as_one_of(self._q))
        self.instance = replace(self.instance, supplied=baseline)

    @property
    def labels(self) -> list[str]:
        return self.names

    def _lower(self, claim: FitClaim) -> float:
        """Where planes prove nothing, a built-in model's own dual does. The adversary's weights are on a grid, so they
        mix the proposals into a q without rounding, and min D(·, q) is minus the baseline's excess in R_q."""
        if np.isfinite(claim.lower) or not self.setup.is_built_in:
            return claim.lower
        mixed = self.setup.game.labeled_as(np.tensordot(claim.evidence.q.floats[:, 0], self._q, 1))
        return min(-Supervised(mixed, self.setup.classes.tolist()).excess(claim.baseline), claim.upper)

    def _effect(self, w: np.ndarray, baseline: np.ndarray, clock: Clock) -> reports.Effect:
        new, old = self.predictions(w), self.predictions(baseline)
        added, losses = mistakes_added(new, old, self.labelings), self.risk(baseline, None) + self._costs(baseline)
        limits = int(added.min()), int(added.max())
        return reports.Effect(np.flatnonzero(new != old), limits, self.setup.game.n_rows, (losses.min(), losses.max()))

    @property
    def reporter(self) -> reports.Reporter:
        assumption = f"one of the proposals ({', '.join(self.names)}) gives every unlabeled row its true label"
        return replace(super().reporter, is_supplied=False, assumption=assumption, advice="")
