"""Consistency of the surrogates for classes and for ordered levels."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from numbers import Integral

import numpy as np

from cvxssl.arithmetic.summands import Vector
from cvxssl.consistency.analysis import Analysis, analysis_of
from cvxssl.consistency.minimizers import Minimizers
from cvxssl.consistency.numbers import MAX_DENOMINATOR, Target, distribution, meant_array, target_costs
from cvxssl.consistency.risk import ConditionalRisk
from cvxssl.consistency.rules import predictions
from cvxssl.errors import InputError
from cvxssl.expressions.loss import loss_for
from cvxssl.model.losses import Loss
from cvxssl.model.surrogates import CostSensitive, CostSensitiveSurrogate, Surrogate, get_surrogate

MAX_CLASSES = 12
#: The draws take these denominators in turn. Coarse ones hit ties, and fine ones hit narrow regions.
_DENOMINATORS = (20, 10, 100, 1000)
#: They take these parameters of the Dirichlet distribution in turn, from near the centre to near the corners.
_CONCENTRATIONS = (4, 1, 0.3)

Probabilities = Sequence[float | Fraction] | np.ndarray


def analyze(
    surrogate: str | CostSensitive, p: Probabilities, *, loss: str | Loss | None = None, target: Target = "zero_one"
) -> Analysis[int]:
    """The minimisers of the conditional risk Σ_k p_k·c_k, what they predict, the Bayes prediction and the regret.

    Parameters
    ----------
    surrogate : a name, or ``CostSensitive(matrix)``
    p : the probability of each class, for at most 12. A float is read as the fraction or the decimal that it
        stands for, such as 1/3 or 0.35; Fractions are taken as they are.
    loss : a name or a ``PiecewiseLoss``; None is the surrogate's default, as for ``Problem``
    target : "zero_one", "absolute", or a matrix whose entry [k, j] is the cost of predicting j when the truth is k

    Examples
    --------
    >>> answer = cvxssl.consistency.analyze("one_vs_rest", (0.4, 0.35, 0.25), loss="hinge")
    >>> answer.predictions, answer.bayes, answer.regret
    ((0, 1, 2), (0,), Fraction(3, 20))
    """
    shares = distribution(p)
    rule = _exact_surrogate(surrogate)
    _require_few_classes(len(shares))
    phi = loss_for(rule, loss)
    risks = np.array(shares) @ target_costs(target, len(shares))
    minimizers, points = _solved(rule, phi, shares)
    return analysis_of(minimizers, points, dict(enumerate(risks)), _setting(rule, phi, shares, target))


def regret(
    surrogate: str | CostSensitive, p: Probabilities, *, loss: str | Loss | None = None, target: Target = "zero_one"
) -> float:
    """The target risk of the worst prediction that a minimiser can make, less the Bayes risk.

    It is positive where the surrogate is inconsistent. The arguments are those of :func:`analyze`.

    Examples
    --------
    >>> cvxssl.consistency.regret("one_vs_rest", (0.4, 0.35, 0.25), loss="hinge")
    0.15
    """
    return float(analyze(surrogate, p, loss=loss, target=target).regret)


def find_counterexample(
    surrogate: str | CostSensitive,
    n_classes: int,
    *,
    loss: str | Loss | None = None,
    target: Target = "zero_one",
    seed: int = 0,
    n_trials: int = 200,
) -> np.ndarray | None:
    """A distribution p at which :func:`regret` is positive, or None if none of ``n_trials`` seeded draws is one.

    None is no proof of consistency. The other arguments are those of :func:`analyze`.

    Examples
    --------
    >>> p = cvxssl.consistency.find_counterexample("crammer_singer", 3, loss="hinge")
    >>> cvxssl.consistency.regret("crammer_singer", p, loss="hinge") > 0
    True
    """
    _require_whole(n_classes, "n_classes", least=2)
    _require_whole(seed, "seed", least=0)
    _require_whole(n_trials, "n_trials", least=1)
    _require_few_classes(n_classes)
    for p in _draws(n_classes, seed, n_trials):
        if analyze(surrogate, p, loss=loss, target=target).regret:
            return np.array(p, dtype=float)
    return None


def _require_whole(value: int, name: str, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _require_few_classes(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise InputError(f"There are {n_classes} classes, and consistency is computed for at most {MAX_CLASSES}.")


def _draws(n_classes: int, seed: int, n_trials: int) -> Iterator[tuple[Fraction, ...]]:
    """Random distributions, each in counts over one denominator."""
    rng = np.random.default_rng(seed)
    for trial in range(n_trials):
        total = _DENOMINATORS[trial % len(_DENOMINATORS)]
        if n_classes > 5:  # Tenths are too coarse for so many.
            total = max(total, 20)
        least_count = 0 if trial % 10 == 9 else 1  # One draw in ten may leave classes out.
        concentration = _CONCENTRATIONS[trial % len(_CONCENTRATIONS)]
        shares = rng.dirichlet(np.full(n_classes, concentration))
        counts = least_count + rng.multinomial(total - least_count * n_classes, shares)
        yield tuple(Fraction(count, total) for count in counts.tolist())


def _exact_surrogate(surrogate: str | CostSensitive) -> Surrogate:
    if isinstance(surrogate, CostSensitive):
        # In floats, 0.3 − 0.1 is not 0.2, and the surrogate would miss ties that the same matrix has as a target.
        return CostSensitiveSurrogate(meant_array(surrogate.matrix, "The cost matrix").tolist())
    return get_surrogate(surrogate)


@lru_cache(maxsize=256)  # What is predicted does not depend on the target.
def _solved(surrogate: Surrogate, loss: Loss | None, p: tuple[Fraction, ...]) -> tuple[Minimizers, dict[int, Vector]]:
    minimizers = ConditionalRisk.of(surrogate, loss, p).minimizers()
    return minimizers, predictions(surrogate.predict, minimizers, len(p))


def _setting(surrogate: Surrogate, loss: Loss | None, p: tuple[Fraction, ...], target: Target) -> str:
    """The first line of the report."""
    names = f"{surrogate.name} surrogate"
    if loss is not None:
        names += f", {loss.name} loss"
    goal = target if isinstance(target, str) else "a cost matrix"
    return f"{names}, p = ({', '.join(map(_short, p))}); target {goal}"


def _short(share: Fraction) -> str:
    """As a decimal, unless a simple fraction says it more exactly."""
    decimal = str(float(share))
    if share.denominator > MAX_DENOMINATOR or Fraction(decimal) == share:
        return decimal
    return str(share)
