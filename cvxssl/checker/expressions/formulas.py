"""The values and slopes of those atoms that take more than a line. Each gets one group u, and its parameter.

Slopes enclose a subgradient at every point of u. Where u holds a kink, they enclose all the slopes there.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from ..arithmetic import Q, Vector
from ..limits import require
from .intervals import (
    DOWN,
    NIL,
    ONE,
    TWO,
    UNIT,
    UP,
    ZERO,
    Exponent,
    Interval,
    absolute,
    add,
    div,
    dot,
    exp,
    is_thin,
    larger,
    ln,
    mul,
    neg,
    power,
    rising,
    smaller,
    sub,
    total,
)
from .matrices import Matrix

Group = list[Interval]
EITHER_SIGN = (UNIT.copy_negate(), UNIT)


class Number(NamedTuple):
    exact: Q
    value: Interval


class Power(NamedTuple):
    exact: Q
    p: Exponent
    less_one: Exponent
    reciprocal: Exponent


@dataclass
class Form:
    """u'Pu, as u'Su with S = (P + P')/2."""

    entries: list[Vector]
    matrix: Matrix
    is_nonnegative: bool  # in every entry
    is_semidefinite: bool = False  # until it is proved


def signed_power(x: Interval, p: Exponent) -> Interval:
    """sign(x)·|x|^p for p ≥ 0."""
    if x[0] > NIL:
        return power(x, p)
    if x[1] < NIL:
        return neg(power(neg(x), p))
    return power((NIL, x[0].copy_abs()), p)[1].copy_negate(), power((NIL, x[1]), p)[1]


def power_slopes(u: Group, p: Power) -> Group:
    require(u[0][0] > NIL, "a slope of power is not finite")
    return [mul(p.p.value, power(u[0], p.less_one))]


def huber(u: Group, threshold: Number) -> Interval:
    def of_size(size: Interval) -> Interval:
        inner = smaller(size, threshold.value)
        return mul(inner, sub(mul(TWO, size), inner))

    return rising(of_size)(absolute(u[0]))


def huber_slopes(u: Group, threshold: Number) -> Group:
    return [mul(TWO, larger(neg(threshold.value), smaller(u[0], threshold.value)))]


def entr(u: Group, _: None) -> Interval:
    """It is concave, and largest at 1/e, where it is 1/e."""
    (x,) = u
    if is_thin(x):
        return neg(mul(x, ln(x))) if x[1] else ZERO
    left, right = (entr([(end, end)], None) for end in x)
    peak = exp(neg(ONE))
    return min(left[0], right[0]), max(left[1], right[1]) if x[1] < peak[0] or x[0] > peak[1] else peak[1]


def entr_slopes(u: Group, _: None) -> Group:
    require(u[0][0] > NIL, "a slope of entr is not finite")
    return [neg(add(ln(u[0]), ONE))]


@rising
def logistic(x: Interval) -> Interval:
    """max(x, 0) + ln(1 + t) with t = e^−|x|. Adding 1 would lose a tiny t, but t/(1 + t) ≤ ln(1 + t) ≤ t."""
    t = exp(neg(absolute(x)))
    rest = (div(t, add(ONE, t))[0], t[1]) if t[1].adjusted() < -17 else ln(add(ONE, t))
    return add(larger(x, ZERO), rest)


@rising
def sigmoid(x: Interval) -> Interval:
    t = exp(neg(absolute(x)))
    return div(ONE if x[0] >= NIL else t, add(ONE, t))


def max_slopes(u: Group, _: None) -> Group:
    least = max(x[0] for x in u)
    share = ONE if sum(x[1] >= least for x in u) == 1 else (NIL, UNIT)
    return [share if x[1] >= least else ZERO for x in u]


def shifted_exps(u: Group) -> tuple[Interval, Group]:
    top = max(x[1] for x in u)
    return (top, top), [exp(sub(x, (top, top))) for x in u]


def log_sum_exp(u: Group, _: None) -> Interval:
    if not all(map(is_thin, u)):
        return log_sum_exp([(x[0], x[0]) for x in u], None)[0], log_sum_exp([(x[1], x[1]) for x in u], None)[1]
    top, terms = shifted_exps(u)
    return add(top, ln(total(terms)))


def softmax(u: Group, _: None) -> Group:
    """Each share rises with its own term, and falls with the rest."""
    terms = shifted_exps(u)[1]
    low, high = total(terms)
    rests = [(max(NIL, DOWN.subtract(low, a)), UP.subtract(high, b)) for a, b in terms]
    return [
        (DOWN.divide(a, UP.add(a, most)) if a else NIL, UP.divide(b, DOWN.add(b, least)))
        for (a, b), (least, most) in zip(terms, rests, strict=True)
    ]


def norm(u: Group, p: Power) -> Interval:
    sizes = [absolute(x) for x in u]
    result = power(total(power(x, p.p) for x in sizes), p.reciprocal)
    # It lies between the largest size and their sum, so it is exact if only one is not 0.
    return smaller(total(sizes), larger(reduce(larger, sizes), result))


def norm_slopes(u: Group, p: Power) -> Group:
    size = norm(u, p)
    if not size[0]:
        return [EITHER_SIGN] * len(u)
    return [signed_power(larger(neg(ONE), smaller(div(x, size), ONE)), p.less_one) for x in u]


def quad_over_lin(u: Group, _: None) -> Interval:
    sizes = [absolute(x) for x in u[:-1]]
    return div(total(map(mul, sizes, sizes)), u[-1])


def quad_over_lin_slopes(u: Group, _: None) -> Group:
    factor = div(TWO, u[-1])
    return [*(mul(x, factor) for x in u[:-1]), neg(div(quad_over_lin(u, None), u[-1]))]


def quad_form(u: Group, form: Form) -> Interval:
    return dot(u, form.matrix.times(u))
