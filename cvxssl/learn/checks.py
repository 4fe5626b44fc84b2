"""Checks of the settings that estimators, methods and referees share."""

from numbers import Integral

from cvxssl.errors import InputError
from cvxssl.model.penalties import L1, L2, Penalty
from cvxssl.utils.arguments import as_number


def as_count(value: object, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def as_nonnegative(value: object, name: str) -> float:
    number = as_number(value, name)
    if number < 0:
        raise InputError(f"{name} must not be negative, but is {value}.")
    return number


def elastic_net(alpha: float, l1_ratio: float) -> Penalty:
    """alpha·(l1_ratio·‖coef‖₁ + (1 − l1_ratio)·‖coef‖₂²)."""
    alpha = as_nonnegative(alpha, "alpha")
    ratio = as_number(l1_ratio, "l1_ratio")
    if not 0 <= ratio <= 1:
        raise InputError(f"l1_ratio must lie between 0 and 1, not {l1_ratio}.")
    return L1(alpha * ratio) + L2(alpha * (1 - ratio))
