"""What an engine finds and proves, in flat vectors: a fit, the oracle's decision, and a worst case."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol

import numpy as np

from cvxssl.arithmetic.rational import Exact, Rational
from cvxssl.solving.responsibilities import Responsibilities

#: An object of a certificate's JSON. Its values may still be arrays or rationals.
Document = dict[str, object]


class FitProof(Protocol):
    """What proves the numbers of a :class:`Fit`, as keys of a certificate's proof."""

    def of_model(self) -> Document:
        """For ``upper``, for membership and for the exact optimum."""

    def of_baseline(self, fit: "Fit", locate: bool) -> Document:
        """For ``lower`` and ``supervised_excess``; with ``locate``, also a box around every minimiser of R."""


@dataclass(frozen=True, eq=False)
class ExactOptimum:
    """The value of the game, and arrays of Fractions: weights that attain it, w0, and the adversary's q (U, K)."""

    value: Fraction
    model: np.ndarray
    baseline: np.ndarray
    responsibilities: np.ndarray


@dataclass(frozen=True, eq=False)
class Fit:
    """lower ≤ min_w max_q D ≤ max_q D(model, q) ≤ upper ≤ 0, and R(baseline) − min R ≤ supervised_excess.

    Attributes
    ----------
    responsibilities : the adversary's q (U, K)
    proof : None where the model has no certificate, or the numbers are only estimates
    is_member : whether the baseline is proved to be in C
    violation : a proven limit on how far the model breaks the constraints
    reason : why there is no gain, where that is known
    is_proved : False where there was no time to prove even that the losses at the baseline are finite
    """

    model: np.ndarray
    baseline: np.ndarray
    upper: float
    lower: float
    supervised_excess: float
    responsibilities: np.ndarray
    proof: FitProof | None
    is_member: bool = False
    violation: float = 0.0
    exact: ExactOptimum | None = None
    reason: str | None = None
    notes: list[str] = field(default_factory=list)
    is_proved: bool = True


@dataclass(frozen=True, eq=False)
class Decision:
    """Whether some weights are in C; None for undecided.

    Attributes
    ----------
    responsibilities : for a member, a q (U, K) under which it is optimal
    direction : for a non-member, a step along which the loss falls under every labeling
    gain_bound : no model gains more, over ``gain_baseline`` or, if that is None, over the weights in question
    proof : gives the keys of a certificate's proof
    """

    is_member: bool | None
    reason: str
    responsibilities: np.ndarray | None
    direction: np.ndarray | Exact | None
    gain_bound: float
    gain_baseline: np.ndarray | None
    proof: Callable[[], Document]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class WorstCase:
    """Both sides of max_q D(w, q): loss_under(q) ≤ D(w, q) for any q, and max_q D ≤ upper by these multipliers.

    Attributes
    ----------
    q : the worst labeling that was found, which may be soft
    differences : c(w) − c(w0) in floats, (U, K)
    reading_error : how far D can change if the scores are a given distance from a model's own
    is_baseline : whether w is the baseline, to rounding
    violation : how far w breaks the constraints
    anchor : unless that is 0, a feasible point beside w for which the bounds hold too
    baseline_error : how far D can change if the true w_sup takes the place of its floats
    """

    upper: float
    multipliers: np.ndarray
    q: Responsibilities
    differences: np.ndarray
    loss_under: Callable[[Responsibilities], float | Rational]
    reading_error: Callable[[float], float]
    is_baseline: bool
    violation: float = 0.0
    anchor: np.ndarray | Exact | None = None
    baseline_error: float = 0.0


@dataclass(frozen=True, eq=False)
class AuditResult:
    """reached ≤ D(w, q) ≤ max_q D ≤ upper, and the verdict that follows. The rest is as in :class:`WorstCase`."""

    w: np.ndarray
    is_safe: bool | None
    reached: float | Rational
    q: Responsibilities
    upper: float
    multipliers: np.ndarray
    is_baseline: bool
    violation: float
    anchor: np.ndarray | Exact | None
    notes: list[str]
