"""The rationals that a user means by floats, so that a tie on paper is a tie here."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Rational

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.model.surrogates import CostSensitive
from cvxssl.utils.arguments import as_floats

#: That of a simple fraction, in double precision.
MAX_DENOMINATOR = 10**6
_ROUNDINGS = 4
_SUM_TOLERANCE = 1e-6

#: The name of an error, or a matrix of costs.
Target = str | CostSensitive | ArrayLike | Sequence[Sequence[float | Fraction]]


def meant(number: float | np.floating | Rational | Decimal) -> Fraction:
    """A simple fraction within four roundings of a float, else the decimal that it prints as. Exact numbers stay."""
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, Decimal):
        return Fraction(number)
    if not isinstance(number, np.floating):
        number = np.float64(number)
    limits = np.finfo(type(number))
    printed = Fraction(str(number))
    # With two fifths of the float's digits in its denominator, a fraction is seldom this near by chance.
    simple = printed.limit_denominator(10 ** (2 * limits.precision // 5))
    if abs(simple - printed) <= _ROUNDINGS * Fraction(float(limits.eps)) * abs(printed):
        return simple
    return printed


def meant_array(values: object, name: str) -> np.ndarray:
    """An array of Fractions."""
    shape = as_floats(values, name).shape
    # An array keeps its own precision, and a list the type of each entry.
    entries = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    return np.array([meant(entry) for entry in entries.flat], dtype=object).reshape(shape)


def distribution(p: object) -> tuple[Fraction, ...]:
    """Class probabilities that sum to exactly 1."""
    shares = meant_array(p, "p")
    if shares.ndim != 1 or len(shares) < 2:
        raise InputError(f"p must hold one probability for each of two or more classes, not the shape {shares.shape}.")
    total = shares.sum()
    if (shares < 0).any() or abs(total - 1) > _SUM_TOLERANCE:
        raise InputError(f"p must not be negative and must sum to 1, but is {shares.astype(float).tolist()}.")
    return tuple(shares / total)


def target_costs(target: Target, n_classes: int) -> np.ndarray:
    """costs[k, j]: what it costs to predict j when the truth is k."""
    if isinstance(target, str):
        target = _named_costs(target, n_classes)
    elif isinstance(target, CostSensitive):
        target = target.matrix
    costs = meant_array(target, "The target's cost matrix")
    if costs.shape != (n_classes, n_classes):
        raise InputError(f"The target's cost matrix has the shape {costs.shape}, but there are {n_classes} classes.")
    return costs


def _named_costs(name: str, n_classes: int) -> np.ndarray:
    distance = np.abs(np.arange(n_classes)[:, None] - np.arange(n_classes))
    if name == "zero_one":
        return np.sign(distance)
    if name == "absolute":
        return distance
    raise InputError(f"Unknown target {name!r}. Choose 'zero_one' or 'absolute', or pass a cost matrix.")
