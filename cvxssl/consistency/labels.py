"""Consistency of the surrogates for classes and for ordered levels."""

import copy
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from cvxssl.arithmetic.rational import ZERO
from cvxssl.arithmetic.summands import Vector
from cvxssl.consistency.analysis import Analysis, analysis_of
from cvxssl.consistency.numbers import distribution, meant_array, target_costs
from cvxssl.consistency.risk import Minimizers, Risk, atom_of, curve_of
from cvxssl.consistency.rules import predictions
from cvxssl.errors import InputError
from cvxssl.model.losses import Loss, get_loss
from cvxssl.model.surrogates import CostSensitive, Surrogate, get_surrogate

MAX_CLASSES = 12


def is_calibrated(loss: Any) -> bool:
    """Whether φ is classification-calibrated: for a convex loss, whether φ′(0) exists and is negative.

    Then, with two classes, every minimiser of the conditional risk has the sign of the likelier class.
    ``loss`` is a name or a :class:`cvxssl.PiecewiseLoss`, whose table is judged exactly.
    """
    atom = atom_of(get_loss(loss))
    if atom.is_rational:
        curve = curve_of(atom)
        left, right = (curve.slope(piece, ZERO) for piece in curve.pieces_at(ZERO))
    else:
        left, right = (slope.item() for slope in atom.float_slopes(np.zeros(1)))
    return bool(left == right and right < 0)


def analyze(surrogate: Any, p: Any, *, loss: Any = None, target: Any = "zero_one") -> Analysis:
    """The minimisers of the conditional risk Σ_k p_k·c_k, what they predict, the Bayes prediction and the regret.

    Parameters
    ----------
    surrogate : a name, or ``CostSensitive(matrix)``
    p : the probability of each class, for at most 12. A float is read as the fraction or the decimal that it
        stands for, such as 1/3 or 0.35; Fractions are taken as they are.
    loss : a name or a ``PiecewiseLoss``; None is the surrogate's default, as for ``Problem``
    target : "zero_one", "absolute", or a matrix whose entry [k, j] is the cost of predicting j when the truth is k
    """
    shares, rule = distribution(p), _surrogate(surrogate)
    phi = _loss(rule, loss, len(shares))
    risks = dict(enumerate(np.array(shares) @ target_costs(target, len(shares))))
    names = f"{rule.name} surrogate" + (f", {phi.name} loss" if phi else "")
    goal = target if isinstance(target, str) else "a cost matrix"
    setting = f"{names}, p = ({', '.join(map(_short, shares))}); target {goal}"
    return analysis_of(*_solved(rule, phi, shares), risks, setting)


def regret(surrogate: Any, p: Any, *, loss: Any = None, target: Any = "zero_one") -> float:
    """The target risk of the worst prediction that a minimiser can make, less the Bayes risk.

    It is positive where the surrogate is inconsistent. The arguments are those of :func:`analyze`.
    """
    return float(analyze(surrogate, p, loss=loss, target=target).regret)


def find_counterexample(
    surrogate: Any, n_classes: int, *, loss: Any = None, target: Any = "zero_one", seed: int = 0, n_trials: int = 200
) -> np.ndarray | None:
    """A distribution p at which :func:`regret` is positive, or None if none of ``n_trials`` seeded draws is one.

    None is no proof of consistency. The other arguments are those of :func:`analyze`.
    """
    for name, value, least in (("n_classes", n_classes, 2), ("seed", seed, 0), ("n_trials", n_trials, 1)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    _loss(_surrogate(surrogate), loss, n_classes)
    for p in _draws(n_classes, seed, n_trials):
        if analyze(surrogate, p, loss=loss, target=target).regret:
            return np.array(p, dtype=float)
    return None


def _draws(n_classes: int, seed: int, n_trials: int) -> Iterator[tuple[Fraction, ...]]:
    """Distributions from near the centre to near the corners. Coarse ones hit ties, and fine ones narrow regions."""
    rng = np.random.default_rng(seed)
    for trial in range(n_trials):
        total = max((20, 10, 100, 1000)[trial % 4], 20 * (n_classes > 5))
        least = int(trial % 10 != 9)  # one draw in ten may leave classes out
        shares = rng.dirichlet(np.full(n_classes, (4, 1, 0.3)[trial % 3]))
        counts = least + rng.multinomial(total - least * n_classes, shares)
        yield tuple(Fraction(count, total) for count in counts.tolist())


def _surrogate(surrogate: Any) -> Surrogate:
    if isinstance(surrogate, CostSensitive):
        # In floats, 0.3 − 0.1 is not 0.2, and the surrogate would miss ties that the same matrix has as a target.
        surrogate = copy.copy(surrogate)
        object.__setattr__(surrogate, "matrix", meant_array(surrogate.matrix, "The cost matrix"))
    return get_surrogate(surrogate)


def _loss(surrogate: Surrogate, loss: Any, n_classes: int) -> Loss | None:
    if n_classes > MAX_CLASSES:
        raise InputError(f"There are {n_classes} classes, and consistency is computed for at most {MAX_CLASSES}.")
    return surrogate.loss(loss)


@lru_cache(maxsize=256)  # what is predicted does not depend on the target
def _solved(surrogate: Surrogate, loss: Loss | None, p: tuple[Fraction, ...]) -> tuple[Minimizers, dict[int, Vector]]:
    minimizers = Risk.conditional(surrogate, loss, p).minimizers()
    return minimizers, predictions(surrogate.predict, minimizers, len(p))


def _short(share: Fraction) -> str:
    return str(float(share)) if share.denominator > 10**6 or Fraction(str(float(share))) == share else str(share)
