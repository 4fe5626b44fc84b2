"""The engine of LDA, whose best model for any labeling has a closed form."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.interval import difference_up
from cvxssl.methods._lda.bounds import Likelihood
from cvxssl.methods._lda.model import Gaussians, as_vector, of_columns
from cvxssl.methods._lda.search import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.engine import FitEngine
from cvxssl.solving.findings import Fit
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.route import Options, Route
from cvxssl.utils.clock import Clock, OutOfTime

#: Bounds that are farther apart than this part of 1 + |value| get a note.
_WIDE = 1e-6
#: The bounds on the new model take up to so many times as long as those on the baseline.
_PROOF_RATIO = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class LDAEngine(FitEngine):
    """The first rows of X have the ``labels``, among them every class. The likelihood is that of these ``columns``."""

    X: np.ndarray
    labels: np.ndarray
    columns: np.ndarray

    @cached_property
    def given(self) -> np.ndarray:
        """The labeled rows' responsibilities, (L, K)."""
        return np.eye(self.labelings.n_classes)[self.labels]

    @cached_property
    def supervised(self) -> Gaussians:
        return Gaussians.fitted(self.X[: len(self.labels)], self.given, Clock())

    def route(self, options: Options) -> Route:
        return Route.chosen(options, program_size=0)

    def baseline(self) -> np.ndarray:
        return as_vector(self.supervised)

    def attempt(self, route: Route) -> "LDAAttempt":
        return LDAAttempt(self, route.clock)

    def loss_range(self, w: np.ndarray) -> tuple[float, float]:
        """A log-density has no natural zero, so a gain is no share of it."""
        return 0.0, 0.0


class LDAAttempt:
    """An :class:`Attempt`. The baseline has a closed form too, so only its rounding could pass for a gain."""

    is_trusted = True

    def __init__(self, engine: LDAEngine, clock: Clock) -> None:
        self._engine = engine
        self._model = engine.supervised
        n_classes = engine.labelings.n_classes
        self._q = np.full((n_classes, engine.labelings.n_unlabeled), 1 / n_classes)
        self._lower = -math.inf
        self._is_finished = False
        self.gain = 0.0
        self.scale = 1.0 + len(engine.labels)
        self.baseline_error = math.inf
        with suppress(OutOfTime):
            self._solve(clock)

    def _solve(self, clock: Clock) -> None:
        """The clock may run out at any line, so each bound is set only once it is proved."""
        engine = self._engine
        rows = engine.X[:, engine.columns]
        baseline = of_columns(engine.supervised, engine.columns)
        start = time.monotonic()
        old = Likelihood(baseline, rows, engine.labels, clock)
        least_risk = old.least(engine.given.T)
        self.baseline_error = max(difference_up(old.values.risk.upper, least_risk.lower), 0.0)

        time_for_proof = _PROOF_RATIO * (time.monotonic() - start)
        with Clock(clock.remaining - time_for_proof) as searching:
            q = Responsibilities.near(worst_labeling(rows, engine.given, baseline, searching).T).grid
        self._q = q[:, len(engine.labels) :]

        proving = clock.extended()
        self._model = Gaussians.fitted(engine.X, q.T, proving)
        new = Likelihood(of_columns(self._model, engine.columns), rows, engine.labels, proving)
        self.gain = -(new.values - old.values).worst_case(engine.labelings, np.zeros(0))
        baseline_loss = old.values.expected(Responsibilities(self._q).enclosure)
        self._lower = (new.least(q) - baseline_loss).lower
        self._is_finished = not searching.ran_out

    def is_member(self) -> bool | None:
        """There is no oracle for LDA, so this is known only where no row is unlabeled."""
        if self._engine.labelings.n_unlabeled:
            return None
        return True

    def conclude(self, keep: bool) -> Fit:
        baseline = self._engine.baseline()
        model = baseline
        upper = 0.0
        if keep:
            model = as_vector(self._model)
            upper = -self.gain
        is_member = bool(self.is_member())
        is_tight = upper - self._lower <= _WIDE * (1 - upper)
        notes = []
        if not self._is_finished:
            notes.append(reports.OUT_OF_TIME)
        elif not is_tight:
            notes.append(reports.NOT_CONVERGED)
        return Fit(
            model,
            baseline,
            upper,
            self._lower,
            supervised_excess=self.baseline_error,
            responsibilities=self._q.T,
            proof=None,
            is_member=is_member,
            reason=reports.NO_UNLABELED_ROW if is_member else None,
            notes=notes,
        )
