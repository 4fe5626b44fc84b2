"""A model as the user stated it: an engine, and the names by which the user knows its parts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from cvxssl.model.facts import Fact
from cvxssl.model.inequalities import has_hard_corners
from cvxssl.programs.solvers import Run
from cvxssl.solving import reports
from cvxssl.solving.engine import CertificateProblem, Engine, FitEngine
from cvxssl.solving.findings import ExactOptimum, Fit
from cvxssl.solving.knowledge import with_knowledge
from cvxssl.solving.results import ExactGameSolution, ExactSolution, Model
from cvxssl.solving.route import Route
from cvxssl.utils.arguments import as_responsibilities

SomeEngine = TypeVar("SomeEngine", bound=FitEngine, covariant=True)


@dataclass(frozen=True, eq=False)
class ModelWeights:
    """The weights w that give a model's scores on the problem's features.

    Attributes
    ----------
    is_converted : whether they were computed, and so rounded, from weights for another scaling
    score_error : how far their scores are from the model's own; None where those differ in the last digits at most
    predicted : the place among the classes of the model's own prediction for each row; None where w tells it
    follows_rule : False for bare weights whose own ``predict`` is not the problem's rule of prediction
    notes : what a report must say about this reading
    """

    w: np.ndarray
    is_converted: bool = False
    score_error: float | None = None
    predicted: np.ndarray | None = None
    follows_rule: bool = True
    notes: list[str] = field(default_factory=list)


class Names(Protocol[Model]):
    """How the user knows the parts of a model."""

    @property
    def classes(self) -> np.ndarray: ...

    def reporter(self) -> reports.Reporter:
        """For the model without its knowledge and its baseline."""

    def model(self, w: np.ndarray) -> Model: ...

    def predictions(self, w: np.ndarray) -> np.ndarray | None:
        """The position of each unlabeled row's class; None where the model has no rule but the cheapest label."""

    def exact_solution(self, optimum: ExactOptimum) -> ExactSolution | ExactGameSolution | None:
        """A model that has no exact mode needs none."""
        return None


@dataclass(frozen=True, eq=False)
class Formulation(Generic[Model, SomeEngine]):
    """``facts`` is the knowledge, ``supplied`` a user's own baseline, and ``notes`` go into every report."""

    engine: SomeEngine
    names: Names[Model]
    facts: list[Fact] = field(default_factory=list)
    supplied: ModelWeights | None = None
    notes: list[str] = field(default_factory=list)
    #: The solve that all audits share, once one has needed it.
    audited_fit: list[Fit] = field(default_factory=list, init=False)

    def restated(self, supplied: ModelWeights | None, facts_for: Callable[[Self], list[Fact]]) -> Self:
        """With another baseline, and other knowledge, which may refer to it. The supervised fit serves again."""
        engine = replace(self.engine, supplied=None if supplied is None else supplied.w)
        with_baseline = replace(self, engine=engine, supplied=supplied)
        facts = facts_for(with_baseline)
        labelings, feasible = with_knowledge(engine.labelings, facts)
        return replace(with_baseline, engine=replace(engine, labelings=labelings, feasible=feasible), facts=facts)

    @cached_property
    def certificate_problem(self) -> CertificateProblem:
        assert isinstance(self.engine, Engine)
        return self.engine.certificate_problem([fact.record for fact in self.facts])

    @property
    def reporter(self) -> reports.Reporter:
        plain = self.names.reporter()
        notes = plain.notes + self.notes
        if self.supplied is not None:
            notes += self.supplied.notes
        if self.engine.feasible is not None and not self.engine.feasible.is_hard:
            notes.append(reports.NO_HARD_LABELING_FOUND)
        return replace(
            plain,
            facts=[fact.words for fact in self.facts],
            is_supplied=self.supplied is not None,
            notes=notes,
            has_soft_corners=not has_hard_corners(self.engine.labelings.knowledge),
        )

    def predictions(self, w: np.ndarray) -> np.ndarray:
        """The position of each unlabeled row's class."""
        by_rule = self.names.predictions(w)
        if by_rule is not None:
            return by_rule
        assert isinstance(self.engine, Engine)
        return self.engine.costs(w).argmin(1)

    def baseline_predictions(self) -> np.ndarray:
        """A supplied model may break ties in its own way."""
        if self.supplied is None or self.supplied.predicted is None:
            return self.predictions(self.engine.baseline())
        n_labeled = len(self.supplied.predicted) - self.engine.labelings.n_unlabeled
        return self.supplied.predicted[n_labeled:]

    def responsibilities(self, q: object) -> np.ndarray:
        """A user's q, checked and of the shape (U, K)."""
        return as_responsibilities(q, self.engine.labelings.shape)

    def score_error(self, weights: ModelWeights | None) -> float | None:
        """How far the scores of these weights, or of the baseline's, are from their models' own; None if hardly."""
        errors = (each.score_error for each in (weights, self.supplied) if each is not None)
        return max((error for error in errors if error is not None), default=None)

    def runs(self, route: Route) -> tuple[list[Run], list[str]]:
        """The solvers' records with their weights as models, and their lines in a report."""
        runs = self.engine.supervised_runs + route.runs
        lines = [reports.run_line(run, route.is_asked_for) for run in runs]
        if not route.refine:
            lines.append(reports.AS_THEY_ARE)
        return [self._with_model(run) for run in runs], lines

    def _with_model(self, run: Run) -> Run:
        return run if run.model is None else replace(run, model=self.names.model(run.model))
