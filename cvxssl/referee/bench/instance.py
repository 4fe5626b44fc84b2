"""One benchmark problem as a solver sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import Problem
from cvxssl.errors import collected_warnings
from cvxssl.expressions.loss import ExpressionLoss
from cvxssl.model.knowledge import ClassCount, LinearKnowledge
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import Penalty, PenaltyFunction
from cvxssl.model.surrogates import CostSensitive, get_surrogate, model_surrogate

CLASSES = (-1, 1)
NO_INTERCEPT = "no intercept"
ROW_WEIGHTS = "row weights"


@dataclass(frozen=True, eq=False, kw_only=True)
class Instance:
    """min_w max_q  R(w) − R(w0) + Σ_i u_i·(q_i·[φ(f_i) − φ(s_i)] + (1 − q_i)·[φ(−f_i) − φ(−s_i)]).

    w = (coef, intercept) gives the scores f, and w0 the scores s, of the unlabeled rows. With the labeled rows'
    weights v,  R(w) = Σ_labeled v·φ(y·f) + l1·‖coef‖₁ + l2·‖coef‖₂² + Σ penalty(coef).

    Attributes
    ----------
    X, y, X_unlabeled : dense floats; the labels are −1 and 1
    loss : φ, as ``get_loss`` takes it: a name, or a user's own loss. None where the surrogate has its own.
    count : None, or (low, high) for low ≤ Σ q_i ≤ high
    baseline : w0 as one vector: coef, row by row; an intercept for each score, 0 where there is none; any thresholds
    sample_weight, unlabeled_weight : v and u
    penalties, constraints : a user's own functions, as ``Problem`` takes them
    knowledge : None, or all of the knowledge as G and h, where it is more than a count
    surrogate : the formula above is that of "binary"
    """

    name: str
    X: np.ndarray
    y: np.ndarray
    X_unlabeled: np.ndarray
    loss: str | Loss | None
    l1: float
    l2: float
    count: tuple[int, int] | None
    baseline: np.ndarray
    sample_weight: np.ndarray
    unlabeled_weight: np.ndarray
    fit_intercept: bool = True
    penalties: tuple[PenaltyFunction, ...] = ()
    constraints: Callable[..., object] | None = None
    knowledge: LinearKnowledge | None = None
    surrogate: str | CostSensitive = "binary"

    def __repr__(self) -> str:
        return f"<Instance {self.name}: {len(self.X)} labeled and {len(self.X_unlabeled)} unlabeled rows>"

    @property
    def extras(self) -> tuple[str, ...]:
        """What the problem has that no shipped one has, in words."""
        is_present = {
            NO_INTERCEPT: not self.fit_intercept,
            ROW_WEIGHTS: (self.sample_weight != 1).any() or (self.unlabeled_weight != 1).any(),
            "own loss": isinstance(self.loss, Loss),
            "own penalty": bool(self.penalties),
            "constraints": self.constraints is not None,
            "other knowledge": self.knowledge is not None,
            "other surrogate": self.surrogate != "binary",
            "no unlabeled row": not len(self.X_unlabeled),
        }
        return tuple(extra for extra in is_present if is_present[extra])

    @collected_warnings()  # They do not matter to a solver.
    def problem(self) -> Problem:
        """The same game as a new ``cvxssl.Problem``."""
        knowledge: list[ClassCount | LinearKnowledge] = []
        if self.count is not None:
            knowledge.append(ClassCount(1, *self.count))
        if self.knowledge is not None:
            knowledge.append(self.knowledge)
        return Problem(
            self.X,
            self.y,
            self.X_unlabeled,
            loss=self.loss,
            penalty=Penalty(self.l1, self.l2, self.penalties),
            constraints=self.constraints,
            fit_intercept=self.fit_intercept,
            classes=CLASSES,
            surrogate=self.surrogate,
            knowledge=knowledge,
            baseline=as_model(self, self.baseline),
            sample_weight=self.sample_weight,
            unlabeled_weight=self.unlabeled_weight,
        )

    @cached_property
    def n_scores(self) -> int:
        """The rows of coef. It is 1 for the binary surrogate."""
        n_scores, _ = get_surrogate(self.surrogate).shape(len(CLASSES))
        return n_scores


def beyond_arrays(instance: Instance) -> list[str]:
    """The extras that a named loss, l1, l2, a count, the rows and their weights cannot state."""
    return [extra for extra in instance.extras if extra not in (NO_INTERCEPT, ROW_WEIGHTS)]


def has_functions(instance: Instance) -> bool:
    """Whether a user's code states a part of the problem."""
    return isinstance(instance.loss, ExpressionLoss) or bool(instance.penalties) or instance.constraints is not None


def count_limits(instance: Instance) -> tuple[int, int]:
    """(low, high), also where no count is known."""
    return instance.count or (0, len(instance.X_unlabeled))


def intercept_span(instance: Instance) -> slice:
    """Where the intercepts lie in a vector of weights."""
    start = instance.n_scores * instance.X.shape[1]
    return slice(start, start + instance.n_scores)


def as_model(instance: Instance, weights: np.ndarray | Sequence[float]) -> LinearModel:
    """From a vector in the order of ``baseline``."""
    span = intercept_span(instance)
    thresholds = weights[span.stop :]
    return LinearModel(
        np.reshape(weights[: span.start], (instance.n_scores, -1)),
        weights[span],
        thresholds=thresholds if len(thresholds) else None,
        classes=CLASSES,
        surrogate=model_surrogate(get_surrogate(instance.surrogate)),
    )


def as_vector(model: LinearModel) -> np.ndarray:
    """The inverse of :func:`as_model`."""
    parts = [model.coef, model.intercept]
    if model.thresholds is not None:
        parts.append(model.thresholds)
    return np.concatenate(parts, axis=None)
