"""The rationals that a user means by floats, so that a tie on paper is a tie here."""

from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.inputs import as_floats


def meant(number: Any) -> Fraction:
    """A simple fraction within four roundings of a float, else the decimal that it prints as. Exact numbers stay."""
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, Decimal):
        return Fraction(number)
    number = number if isinstance(number, np.floating) else np.float64(number)
    kind, printed = np.finfo(type(number)), Fraction(str(number))
    simple = printed.limit_denominator(10 ** (2 * kind.precision // 5))
    return simple if abs(simple - printed) <= 4 * Fraction(float(kind.eps)) * abs(printed) else printed


def meant_array(values: Any, name: str) -> np.ndarray:
    """An array of Fractions."""
    shape = as_floats(values, name).shape
    entries = np.asarray(values) if hasattr(values, "dtype") else np.array(values, dtype=object)
    return np.array([meant(entry) for entry in entries.flat], dtype=object).reshape(shape)


def distribution(p: Any) -> tuple[Fraction, ...]:
    """Class probabilities that sum to exactly 1."""
    shares = meant_array(p, "p")
    if shares.ndim != 1 or len(shares) < 2:
        raise InputError(f"p must hold one probability for each of two or more classes, not the shape {shares.shape}.")
    total = shares.sum()
    if (shares < 0).any() or abs(total - 1) > 1e-6:
        raise InputError(f"p must not be negative and must sum to 1, but is {shares.astype(float).tolist()}.")
    return tuple(shares / total)


def target_costs(target: Any, n_classes: int) -> np.ndarray:
    """costs[k, j]: what it costs to predict j when the truth is k."""
    if isinstance(target, str):
        distance = np.abs(np.arange(n_classes)[:, None] - np.arange(n_classes))
        named = {"zero_one": np.sign(distance), "absolute": distance}
        if target not in named:
            raise InputError(f"Unknown target {target!r}. Choose 'zero_one' or 'absolute', or pass a cost matrix.")
        target = named[target]
    costs = meant_array(getattr(target, "matrix", target), "The target's cost matrix")
    if costs.shape != (n_classes, n_classes):
        raise InputError(f"The target's cost matrix has the shape {costs.shape}, but there are {n_classes} classes.")
    return costs
