"""The answers that users hold. Each prints as a short report in words."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Generic, NoReturn, TypeVar

import numpy as np

from cvxssl.programs.solvers import Run
from cvxssl.solving.certificate import Certificate

#: A model as the user holds it: a ``LinearModel``, or for a ``Game`` a dict from the variables' names to arrays.
Model = TypeVar("Model", covariant=True)
#: Its rational optimum: an ``ExactSolution``, or for a ``Game`` an ``ExactGameSolution``.
Optimum = TypeVar("Optimum", covariant=True)


@dataclass(frozen=True, eq=False)
class Reported:
    """A result that prints as a report."""

    _report: str = field(kw_only=True)

    def __repr__(self) -> str:
        return self._report


Result = TypeVar("Result", bound=Reported)


def with_report(result: Result, report: str) -> Result:
    """A copy that prints as this text."""
    return replace(result, _report=report)


@dataclass(frozen=True, eq=False, repr=False)
class ExactModel:
    """Weights in Fractions, in the shapes of a :class:`LinearModel`'s."""

    coef: np.ndarray
    intercept: Fraction | np.ndarray
    thresholds: np.ndarray | None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in Fractions, with coef near {self.coef.astype(float)}>"


@dataclass(frozen=True, eq=False, repr=False)
class ExactSolution(ExactModel):
    """The rational optimum, against the exact w_sup or a supplied baseline's floats.

    The weights attain ``value``, and ``responsibilities`` (U, K) prove that nothing does better.
    """

    value: Fraction
    baseline: ExactModel
    responsibilities: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class ExactGameSolution:
    """The rational optimum of a ``Game``, against the exact w_sup or a supplied baseline's floats.

    ``model`` and ``baseline`` have an array of Fractions for the name of each variable. The model attains ``value``,
    and ``responsibilities`` (U, K) prove that nothing does better.
    """

    value: Fraction
    model: dict[str, np.ndarray]
    baseline: dict[str, np.ndarray]
    responsibilities: np.ndarray

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in Fractions, with a value near {float(self.value):.6g}>"


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Reported, Generic[Model, Optimum]):
    """lower ≤ value ≤ max_q D(model, q) ≤ upper ≤ 0, proved against ``baseline`` for these very floats.

    The guarantee concerns the surrogate loss on the given rows, penalty included, and not accuracy.

    Attributes
    ----------
    model, baseline : each a ``LinearModel``, or for a ``Game`` a dict from the variables' names to arrays
    status : "improved", "no_gain_exists" (the baseline is proved to be in C) or "no_gain_proved"
    responsibilities : the adversary's q, (U, K). These are not probabilities.
    supervised_excess : a proven upper bound on R(baseline) − min R
    exact : with ``exact=True``, the rational optimum; None where there is none
    method : the route taken, "direct" or "newton"
    runs : a record for each program that a CVXPY solver ran, in order
    violation : a proven limit on how far the model breaks the constraints; 0 if it keeps them. A baseline that
        breaks them by its rounding is no feasible model, so the value may then exceed ``upper`` by as little.
    changed : the unlabeled rows, counted from 0, on which ``model`` and ``baseline`` predict different labels. A
        ``Game`` predicts the label of least cost.
    error_change : proven limits (low, high) on the model's mistakes minus the baseline's on the unlabeled rows, under
        every labeling that the knowledge admits. They are attained without knowledge, and with one count.
    is_proved : False after ``solve(prove=False)``, or with no time to convert a model's expressions. The figures are
        then estimates, and ``certificate`` is None.

    Examples
    --------
    >>> problem = cvxssl.Problem([[-1], [1]], [-1, 1], [[4]], fit_intercept=False)
    >>> solution = problem.solve()
    >>> solution.status
    'improved'
    >>> solution.lower <= solution.upper < 0
    True
    >>> round(solution.guaranteed_gain, 6)
    8.0
    """

    model: Model
    baseline: Model
    upper: float
    lower: float
    gap: float
    status: str
    responsibilities: np.ndarray
    supervised_excess: float
    exact: Optimum | None
    certificate: Certificate | None
    method: str
    runs: list[Run]
    violation: float = 0.0
    is_proved: bool = True
    changed: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    error_change: tuple[int, int] = (0, 0)

    @property
    def improved(self) -> bool:
        """When False, ``model`` is the baseline bit for bit and ``upper`` is 0."""
        return self.status == "improved"

    @property
    def guaranteed_gain(self) -> float:
        """−upper: by at least this much, the model's loss is below the baseline's under every labeling."""
        if not self.is_proved:
            return 0.0
        return 0.0 - self.upper  # −0.0 would print with its sign


@dataclass(frozen=True, eq=False, repr=False)
class Membership(Reported, Generic[Model]):
    """Whether a point is in C.

    Attributes
    ----------
    is_member : True, False, or None for undecided
    responsibilities : when True, the witness q (U, K), to rounding
    direction : when False, a step of the weights along which the loss falls for every labeling, to rounding
    gain_bound : a proven limit on any safe gain
    reason : why, in words
    certificate : the proof of the answer
    runs : a record for each program that a CVXPY solver ran, in order

    Examples
    --------
    >>> problem = cvxssl.Problem([[-1], [1]], [-1, 1], [[4]], fit_intercept=False)
    >>> answer = problem.membership()
    >>> answer.is_member
    False
    >>> answer.direction.coef < 0
    array([ True])
    """

    is_member: bool | None
    responsibilities: np.ndarray | None
    direction: Model | None
    gain_bound: float
    reason: str
    certificate: Certificate
    runs: list[Run]

    def __bool__(self) -> NoReturn:
        raise TypeError("An answer can be undecided, so it is not a truth value. Look at its .is_member.")


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Reported):
    """A judgement of anybody's weights.

    Attributes
    ----------
    worst_case : a proven upper bound on max_q D, soft labelings included, and tight to rounding
    is_safe : True; False, where D > 0 is proved for the hard labeling ``labels``; or None
    responsibilities, labels : the worst q (U, K) that was found, and its labels; those are None if that q is soft
    suboptimality : a proven upper bound on worst_case − value
    supervised_excess : a proven upper bound on R(model) − min R
    adversary_suboptimality : for a given q, a proven upper bound on value − min_w D(w, q); else None
    certificate : the proof of ``is_safe``, of ``worst_case``, and of a lower bound on the value

    Examples
    --------
    >>> problem = cvxssl.Problem([[-1], [1]], [-1, 1], [[4]], fit_intercept=False)
    >>> audit = problem.audit(cvxssl.LinearModel([2.0]))
    >>> audit.is_safe, audit.labels
    (False, array([-1]))
    >>> round(audit.worst_case, 6)
    58.0
    """

    worst_case: float
    is_safe: bool | None
    responsibilities: np.ndarray
    labels: np.ndarray | None
    suboptimality: float
    supervised_excess: float
    adversary_suboptimality: float | None
    certificate: Certificate

    def __bool__(self) -> NoReturn:
        raise TypeError("An audit can be undecided, so it is not a truth value. Look at its .is_safe.")
