"""What both kinds of answers share: a baseline and knowledge, the reporter, and the audit."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, Protocol, Self

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.model_weights import Reading
from cvxssl.api.problem_data import Setup
from cvxssl.errors import InputError
from cvxssl.inputs import as_responsibilities
from cvxssl.linear.audit import difference_up
from cvxssl.linear.proofs.certificate import Certificate
from cvxssl.linear.routes import Route
from cvxssl.model.game import LinearGame
from cvxssl.model.inequalities import has_hard_corners
from cvxssl.model.knowledge import Fact
from cvxssl.model.plausibility import doubts
from cvxssl.programs.solvers import Run
from cvxssl.solving import reports
from cvxssl.solving.audit import AuditProof, Judgement
from cvxssl.solving.knowledge import with_knowledge
from cvxssl.solving.mistakes import error_change
from cvxssl.solving.results import Audit, Solution
from cvxssl.utils.clock import Clock

#: A solver's q may break the knowledge by this part of a statement's size, and is then repaired.
_KNOWLEDGE_TOLERANCE = 1e-6
#: Two supervised fits in floats, as from two machines, may differ by this part in each score and in the penalty.
SAME_FIT = 1e-7


class Names(Protocol):
    """How the user knows the parts of a game. ``game`` has its rows."""

    @property
    def game(self) -> LinearGame: ...

    @property
    def classes(self) -> np.ndarray: ...

    def heading(self) -> str:
        """What a report opens with."""

    def model(self, w: np.ndarray) -> Any:
        """Weights as the user holds them."""


class Answers(ABC):
    """Weights are vectors here. ``instance`` and ``stated`` are of the subclass's kind."""

    stated: Any

    def __init__(self, setup: Any, instance: Any) -> None:
        self.setup, self.instance = setup, instance
        self.facts: list[Fact] = []
        self.doubts: list[str] = []
        self.baseline_reading: Reading | None = None
        self._bounds: tuple[Solution, float] | None = None

    def restated(self, baseline: Reading | None, facts: Callable[[Self], list[Fact]]) -> Self:
        """With another baseline, and other knowledge, which may refer to it. The supervised fit serves again."""
        new = copy.copy(self)
        vars(new).pop("stated", None)
        new.baseline_reading, new._bounds = baseline, None
        new.instance = replace(self.instance, supplied=None if baseline is None else baseline.w)
        new.facts = facts(new)
        game, feasible = with_knowledge(self.instance.game, new.facts)
        new.instance = replace(new.instance, game=game, feasible=feasible)
        new.doubts = list(doubts(new.facts, self.setup.game))
        return new

    @abstractmethod
    def baseline(self) -> np.ndarray: ...

    @abstractmethod
    def _value_bounds(self) -> tuple[Solution, float]:
        """A solution, whose lower bound is one on the value of the game; and an upper bound on that value."""

    @abstractmethod
    def _judge(self, w: np.ndarray, score_error: float | None) -> Judgement: ...

    @abstractmethod
    def _value_of(self, q: np.ndarray) -> float:
        """A lower bound on min_w D(w, q)."""

    @abstractmethod
    def risk(self, w: np.ndarray, q: np.ndarray | None) -> float: ...

    @abstractmethod
    def _costs(self, w: np.ndarray) -> np.ndarray:
        """The unlabeled rows' costs (U, K), in floats."""

    def predictions(self, w: np.ndarray) -> np.ndarray:
        """The position of each unlabeled row's class: by a linear model's rule, or else the cheapest."""
        if isinstance(model := self.setup.model(w), LinearModel):
            return model._positions(model._scores(self.setup.game.unlabeled.X))
        return self._costs(w).argmin(1)

    def _effect(self, w: np.ndarray, baseline: np.ndarray, clock: Clock) -> reports.Effect:
        if np.array_equal(w, baseline):
            return reports.Effect(np.zeros(0, dtype=int), (0, 0), 0, (0.0, 0.0))
        new, old, reading = self.predictions(w), self.predictions(baseline), self.baseline_reading
        if reading is not None and reading.predicted is not None:  # A supplied model may break ties in its own way.
            old = reading.predicted[self.setup.game.n_labeled :]
        by_label, risk = self._costs(baseline).T, self.risk(baseline, None)
        losses = tuple(risk + float(reduce(extreme, by_label).sum()) for extreme in (np.minimum, np.maximum))
        with clock:
            limits = error_change(self.instance.game, new, old, clock)
        return reports.Effect(np.flatnonzero(new != old), limits, self.setup.game.n_rows, losses)

    def responsibilities(self, q: Any) -> np.ndarray:
        return as_responsibilities(q, (self.setup.game.n_unlabeled, len(self.setup.classes)))

    def score_error(self, reading: Reading | None) -> float | None:
        """How far the scores of these weights, or of the baseline's, are from their models' own; None if hardly."""
        errors = (each.score_error for each in (reading, self.baseline_reading) if each)
        return max((error for error in errors if error is not None), default=None)

    def audit(self, reading: Reading, responsibilities: Any) -> Audit:
        q = None if responsibilities is None else self.responsibilities(responsibilities)
        G, h = self.instance.game.knowledge.G, self.instance.game.knowledge.h
        if q is not None and (G @ q.ravel() - h > _KNOWLEDGE_TOLERANCE * abs(G).sum(1)).any():
            raise InputError("The responsibilities do not meet the stated knowledge.")
        solution, upper = self._bounds = self._bounds or self._value_bounds()
        lower = solution.lower
        judged, adversary = self._judge(reading.w, self.score_error(reading)), None
        if q is not None:
            reached = self._value_of(q)
            # Only the worst case of a feasible model bounds the value.
            upper = upper if judged.violation else min(upper, judged.worst_case)
            lower, adversary = max(lower, reached), difference_up(upper, reached)
        worst, notes = self.instance.game.by_label(judged.q.floats), reading.notes + judged.notes
        labels = self.setup.classes[worst.argmax(1)] if (worst.max(1) == 1).all() else None
        numbers = difference_up(judged.worst_case, lower), self.instance.supervised.excess(reading.w), adversary
        report = self.reporter.audit(judged.is_safe, judged.worst_case, *numbers, judged.is_baseline, notes)
        certificate = Certificate(self.stated, AuditProof(judged, solution.certificate._proof))
        return Audit(judged.worst_case, judged.is_safe, worst, labels, *numbers, certificate, _report=report)

    @property
    def reporter(self) -> reports.Reporter:
        setup: Names = self.setup
        game, reading, facts = setup.game, self.baseline_reading, [fact.words for fact in self.facts]
        traits = game.n_unlabeled, bool(game.penalty), game.template.is_balanced
        notes = self.doubts + (reading.notes if reading else [])
        feasible = self.instance.feasible
        if feasible is not None and not feasible.is_hard:
            notes.append(reports.NO_HARD_LABELING_FOUND)
        return reports.Reporter(
            *traits,
            setup.heading(),
            facts,
            reading is not None,
            notes,
            is_command=isinstance(setup, Setup) and bool(setup.columns.source),
            has_soft_corners=not has_hard_corners(self.instance.game.knowledge),
        )

    def _runs(self, route: Route) -> tuple[list[Run], list[str]]:
        """The solvers' records with their weights as models, and their lines in a report."""
        runs = self.instance.supervised.runs + route.runs
        lines = [reports.run_line(run, route.is_asked_for) for run in runs] + [reports.AS_THEY_ARE] * (not route.refine)
        return [run if run.model is None else replace(run, model=self.setup.model(run.model)) for run in runs], lines


def unknown_program(which: Any) -> InputError:
    return InputError(f"Unknown program {which!r}. Choose 'pessimistic', 'supervised' or 'membership'.")
