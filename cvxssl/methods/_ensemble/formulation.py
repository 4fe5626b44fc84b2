"""Answers where one of a few proposed labelings is true: a game with a single row, whose labels are the proposals."""

from dataclasses import replace

import numpy as np

from cvxssl.api.problem_data import Setup
from cvxssl.expressions.engine import ConvexAnswers
from cvxssl.expressions.instance import ConvexInstance
from cvxssl.expressions.linear_models import expression_game
from cvxssl.expressions.proofs.certificate import FitClaim
from cvxssl.methods._ensemble.engine import ProposalInstance
from cvxssl.solving import reports
from cvxssl.solving.mistakes import mistakes_added
from cvxssl.utils.clock import Clock

#: Bounds within this part of 1 + |value| are left as they are.
_TIGHT = 1e-6


class ProposalAnswers(ConvexAnswers):
    """``labelings`` (T, U) has the classes' positions, and ``baseline`` is the supervised fit."""

    setup: Setup

    def __init__(self, setup: Setup, baseline: np.ndarray, names: list[str], labelings: np.ndarray) -> None:
        self.names, self.labelings, q = names, labelings, np.eye(len(setup.classes))[labelings]
        super().__init__(setup, expression_game(setup.game, None).labeled_as_one_of(q))
        parts = self.instance.game, self.instance.supervised, baseline, None
        self.instance = ProposalInstance(*parts, setup.game, q) if setup.is_built_in else ConvexInstance(*parts)

    @property
    def labels(self) -> list[str]:
        return self.names

    def _lower(self, claim: FitClaim) -> float:
        """Where planes prove little, a built-in model's own dual does more. The adversary's weights are on a grid, so
        they mix the proposals into a q without rounding, and min D(·, q) is minus the baseline's excess in R_q."""
        if claim.upper - claim.lower <= _TIGHT * (1 - claim.upper) or not isinstance(self.instance, ProposalInstance):
            return claim.lower
        excess = self.instance.mixed(claim.evidence.q.floats[:, 0]).excess(claim.baseline)
        return max(claim.lower, min(-excess, claim.upper))

    def _effect(self, w: np.ndarray, baseline: np.ndarray, clock: Clock) -> reports.Effect:
        new, old = self.predictions(w), self.predictions(baseline)
        added, losses = mistakes_added(new, old, self.labelings), self.risk(baseline, None) + self._costs(baseline)
        limits = int(added.min()), int(added.max())
        return reports.Effect(np.flatnonzero(new != old), limits, self.setup.game.n_rows, (losses.min(), losses.max()))

    @property
    def reporter(self) -> reports.Reporter:
        assumption = f"one of the proposals ({', '.join(self.names)}) gives every unlabeled row its true label"
        return replace(super().reporter, is_supplied=False, assumption=assumption, gives_advice=False)
