"""Labels that are proved to make fewer mistakes than the baseline's: the game in which a mistake costs 1."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.errors import InputError
from cvxssl.model.facts import Context, Fact, Statement
from cvxssl.model.labelings import Labelings
from cvxssl.programs.labelings import least_mistakes
from cvxssl.solving.audit import judge
from cvxssl.solving.certificate import AuditClaim, Certificate
from cvxssl.solving.engine import Engine
from cvxssl.solving.findings import Document, Fit
from cvxssl.solving.formulation import Formulation
from cvxssl.solving.mistakes import error_change
from cvxssl.solving.responsibilities import KnowledgeColumns, Responsibilities
from cvxssl.solving.results import Model, Reported
from cvxssl.utils.clock import Clock

_SCOPE = "This concerns the mistakes on the unlabeled rows, each of which counts once. It says nothing of new rows."


@dataclass(frozen=True, eq=False, repr=False)
class SafeLabels(Reported):
    """low ≤ mistakes(labels) − mistakes(baseline_labels) ≤ high ≤ 0, under every labeling that the knowledge admits.

    Attributes
    ----------
    labels, baseline_labels : a class for each unlabeled row. They are the same unless high < 0.
    error_change : (low, high)
    """

    labels: np.ndarray
    baseline_labels: np.ndarray
    error_change: tuple[int, int]
    _classes: np.ndarray = field(kw_only=True)
    _facts: list[Fact] = field(kw_only=True)

    @cached_property
    def certificate(self) -> Certificate:
        """The proof of ``high``. Mistakes are whole, so that is the certificate's upper bound, rounded down.

        It is the audit of the game whose model p (U, K) has a 1 for each row's label, and whose costs are 1 − p.
        """
        import cvxpy as cp

        from cvxssl.api.game import Game

        if not len(self.labels):
            raise InputError("No row is unlabeled, so there is nothing to certify.")
        classes = self._classes
        p = cp.Variable((len(self.labels), len(classes)), name="labels")
        baseline = {"labels": self.baseline_labels[:, None] == classes}
        knowledge = [_Known(fact) for fact in self._facts]
        game = Game(cp.Constant(0.0), 1 - p, classes=classes, knowledge=knowledge, baseline=baseline)
        w = admissible_weights(game, {"labels": self.labels[:, None] == classes}).w
        formulation = formulation_of(game)
        engine = formulation.engine
        # Game.audit would also solve the game, for a bound on its value that this claim does not need.
        unsolved = Fit(engine.baseline(), engine.baseline(), 0.0, -math.inf, math.inf, np.zeros(0), _NoBounds())
        return Certificate(formulation.certificate_problem, AuditClaim(judge(engine, w, None), unsolved))


class _NoBounds:
    """The :class:`FitProof` of a game that was not solved."""

    def of_model(self) -> Document:
        return {}

    def of_baseline(self, fit: Fit, locate: bool) -> Document:
        return {"q": None, "lower": None, "supervised": None, "minimisers": None, "factors": [], "invariants": []}


@dataclass(frozen=True, eq=False)
class _Known(Statement):
    """A statement as another problem read it, with that problem's row numbers and baseline."""

    fact: Fact

    def _fact(self, context: Context) -> Fact:
        return self.fact


def safe_labels(formulation: Formulation[Model, Engine]) -> SafeLabels:
    """Solve the LP, round its labels, and keep them if they are proved to make fewer mistakes."""
    labelings = formulation.engine.labelings
    old = formulation.baseline_predictions()
    new = old
    limits = (0, 0)
    may_all_be_right = _admits(labelings, old)
    if not may_all_be_right:
        with Clock(interruptible=False) as clock:
            rounded = least_mistakes(old, labelings.knowledge, clock)
            low, high = error_change(labelings, rounded, old, clock)
        if high < 0:
            new = rounded
            limits = (low, high)

    reporter = replace(formulation.reporter, has_penalty=False, scope=_SCOPE)
    baseline = "the supplied baseline" if reporter.is_supplied else "the supervised fit"
    if limits[1] < 0:
        verdict = _fewer_mistakes(new, old, limits, baseline)
    else:
        why = _why_not(labelings, may_all_be_right)
        verdict = f"No fewer mistakes proved: the labels returned are the predictions of {baseline}. {why}"
    classes = formulation.names.classes
    report = reporter.page(verdict)
    return SafeLabels(classes[new], classes[old], limits, _classes=classes, _facts=formulation.facts, _report=report)


def _admits(labelings: Labelings, labels: np.ndarray) -> bool:
    """Whether these labels meet the knowledge exactly."""
    q = Responsibilities.of_labels(labelings, np.eye(labelings.n_classes)[labels])
    return all(slack >= 0 for slack in KnowledgeColumns(labelings).slack(q))


def _fewer_mistakes(new: np.ndarray, old: np.ndarray, limits: tuple[int, int], baseline: str) -> str:
    low, high = limits
    fewer = f"exactly {-high:,}" if low == high else f"between {-high:,} and {-low:,}"
    return (
        f"Fewer mistakes: under every labeling that the stated knowledge allows, these labels make {fewer} fewer "
        f"mistakes than {baseline}. They change {np.count_nonzero(new != old):,} of its {len(old):,} predictions."
    )


def _why_not(labelings: Labelings, may_all_be_right: bool) -> str:
    if not labelings.n_unlabeled:
        return "No row is unlabeled."
    advice = "To try: state the classes' counts for small groups of similar rows, with ClassTable or --counts."
    if not len(labelings.knowledge):
        return f"With no knowledge of the labels they may all be right, and then any change is a mistake. {advice}"
    if may_all_be_right:
        return f"They meet the stated knowledge, so they may all be right, and then any change is a mistake. {advice}"
    return f"No change was found that gains under every labeling that the stated knowledge allows. {advice}"
