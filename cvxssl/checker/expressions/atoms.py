"""The table of atoms. An atom maps each group of ``width`` entries of its input to one entry."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from .. import limits
from ..arithmetic import HALF, ONE, ZERO, Q, Vector
from ..limits import require
from ..reading import matrix, number, vector
from . import definite, formulas, intervals
from .dcp import AFFINE, CONCAVE, CONVEX, FALLING, NONNEG, NONPOS, RISING, SIGNS, of_sum
from .formulas import Form, Group, Number, Power
from .intervals import NIL, TWO, Exponent, Interval, absolute, div, enclose, exp, larger, ln, mul, power
from .matrices import Matrix


def no_parameter(value: Any, width: int, count: int) -> list[None]:
    require(value is None, "an atom that takes no parameter has one")
    return [None] * count


def read_divisors(value: Any, width: int, count: int) -> list[Number]:
    divisors = vector(value, count, "the divisors", limits.MAX_SETTING_BITS)
    require(all(x.n > 0 for x in divisors), "a divisor is not positive")
    return [Number(x, enclose(x)) for x in divisors]


def read_threshold(value: Any, width: int, count: int) -> list[Number]:
    threshold = number(value, "the threshold of huber", limits.MAX_SETTING_BITS)
    require(threshold >= ZERO, "the threshold of huber is negative")
    return [Number(threshold, enclose(threshold))] * count


def exponent(allowed: Callable[[Q], bool]) -> Callable[[Any, int, int], list[Power]]:
    def read(value: Any, width: int, count: int) -> list[Power]:
        p = number(value, "an exponent", limits.MAX_SETTING_BITS)
        require(abs(p) <= Q(limits.MAX_POWER), f"an exponent is larger than the limit of {limits.MAX_POWER}")
        require(p and allowed(p), "an exponent is outside its atom's range")
        return [Power(p, *map(Exponent.of, (p, p - ONE, Q(p.d if p.n > 0 else -p.d, abs(p.n)))))] * count

    return read


def read_form(value: Any, width: int, count: int) -> list[Form]:
    rows = matrix(value, width, width, "the matrix of quad_form", limits.MAX_SETTING_BITS)
    entries = [[HALF * (rows[i][j] + rows[j][i]) for j in range(width)] for i in range(width)]
    return [Form(entries, Matrix.dense(entries, width), all(x.n >= 0 for row in entries for x in row))] * count


def order(n_vectors: int) -> Callable[[Any, int, int], list[int]]:
    """Each group has so many vectors of length n, and then a matrix. Its parameter is n."""

    def read(value: Any, width: int, count: int) -> list[int]:
        no_parameter(value, width, count)
        n = math.isqrt(width)
        require(n * (n + n_vectors) == width, "the width of an atom of a matrix is wrong")
        return [n] * count

    return read


def always(result: int) -> Callable[..., int]:
    return lambda *_: result


def rises(u: list[int], _: Any) -> list[int]:
    return [RISING] * len(u)


def neither(u: list[int], _: Any) -> list[int]:
    return [0] * len(u)


def with_sign(u: list[int], _: Any) -> list[int]:
    return [(RISING if x & NONNEG else 0) | (FALLING if x & NONPOS else 0) for x in u]


def nonneg_if_any(u: list[int], _: Any) -> int:
    return NONNEG if any(x & NONNEG for x in u) else 0


def no_change(change: Vector, _: Any) -> Q | None:
    return None if any(change) else ZERO


def common_change(change: Vector, _: Any) -> Q | None:
    return change[0] if all(x == change[0] for x in change) else None


class Atom(NamedTuple):
    """Each rule gets one group, as intervals, traits or fractions, and then the group's parameter."""

    value: Callable[[Group, Any], Interval]
    slopes: Callable[[Group, Any], Group]
    curvature: Callable[[Any], int]  # of the parameter alone
    monotonicity: Callable[[list[int], Any], list[int]]
    sign: Callable[[list[int], Any], int] = always(NONNEG)
    domain: Callable[[Group, Any], bool] | None = None  # None if it is everything
    read: Callable[[Any, int, int], list[Any]] = no_parameter  # gives each group its parameter
    least_width: int | None = None  # None if the width is 1
    exact: Callable[[Vector, Any], Q] | None = None  # the value at fractions, for the parameters that are ``rational``
    rational: Callable[[Any], bool] = lambda _: True
    change: Callable[[Vector, Any], Q | None] = no_change  # of the value as the group shifts, if the same everywhere


ATOMS = {
    "divide": Atom(
        value=lambda u, by: div(u[0], by.value),
        slopes=lambda u, by: [div(intervals.ONE, by.value)],
        curvature=always(AFFINE),
        monotonicity=rises,
        sign=lambda u, _: u[0] & SIGNS,
        read=read_divisors,
        exact=lambda u, by: u[0] / by.exact,
        change=lambda u, by: u[0] / by.exact,
    ),
    "nonneg": Atom(
        value=lambda u, _: u[0],
        slopes=lambda u, _: [intervals.ONE],
        curvature=always(AFFINE),
        monotonicity=rises,
        domain=lambda u, _: u[0][0] >= NIL,
        exact=lambda u, _: u[0],
    ),
    "abs_power": Atom(
        value=lambda u, p: power(absolute(u[0]), p.p),
        slopes=lambda u, p: [mul(p.p.value, formulas.signed_power(u[0], p.less_one))],
        curvature=always(CONVEX),
        monotonicity=with_sign,
        read=exponent(lambda p: p >= ONE),
        exact=lambda u, _: abs(u[0]),
        rational=lambda p: p.exact == ONE,
    ),
    "power": Atom(
        value=lambda u, p: power(u[0], p.p),
        slopes=formulas.power_slopes,
        curvature=lambda p: CONCAVE if p.exact.n > 0 else CONVEX,
        monotonicity=lambda u, p: [RISING if p.exact.n > 0 else FALLING],
        domain=lambda u, p: u[0][0] >= NIL if p.exact.n > 0 else u[0][0] > NIL,
        read=exponent(lambda p: p < ONE),
    ),
    "huber": Atom(
        value=formulas.huber,
        slopes=formulas.huber_slopes,
        curvature=always(CONVEX),
        monotonicity=with_sign,
        read=read_threshold,
    ),
    "exp": Atom(
        value=lambda u, _: exp(u[0]),
        slopes=lambda u, _: [exp(u[0])],
        curvature=always(CONVEX),
        monotonicity=rises,
    ),
    "log": Atom(
        value=lambda u, _: ln(u[0]),
        slopes=lambda u, _: [div(intervals.ONE, u[0])],
        curvature=always(CONCAVE),
        monotonicity=rises,
        sign=always(0),
        domain=lambda u, _: u[0][0] > NIL,
    ),
    "entr": Atom(
        value=formulas.entr,
        slopes=formulas.entr_slopes,
        curvature=always(CONCAVE),
        monotonicity=neither,
        sign=always(0),
        domain=lambda u, _: u[0][0] >= NIL,
    ),
    "logistic": Atom(
        value=lambda u, _: formulas.logistic(u[0]),
        slopes=lambda u, _: [formulas.sigmoid(u[0])],
        curvature=always(CONVEX),
        monotonicity=rises,
    ),
    "max": Atom(
        value=lambda u, _: reduce(larger, u),
        slopes=formulas.max_slopes,
        curvature=always(CONVEX),
        monotonicity=rises,
        sign=lambda u, _: nonneg_if_any(u, None) | of_sum(u) & NONPOS,
        least_width=1,
        exact=lambda u, _: max(u),
        change=common_change,
    ),
    "log_sum_exp": Atom(
        value=formulas.log_sum_exp,
        slopes=formulas.softmax,
        curvature=always(CONVEX),
        monotonicity=rises,
        sign=nonneg_if_any,
        least_width=1,
        change=common_change,
    ),
    "norm": Atom(
        value=formulas.norm,
        slopes=formulas.norm_slopes,
        curvature=always(CONVEX),
        monotonicity=with_sign,
        read=exponent(lambda p: p > ONE),
        least_width=1,
    ),
    "quad_over_lin": Atom(
        value=formulas.quad_over_lin,
        slopes=formulas.quad_over_lin_slopes,
        curvature=always(CONVEX),
        monotonicity=lambda u, _: [*with_sign(u[:-1], None), FALLING],
        domain=lambda u, _: u[-1][0] > NIL,
        least_width=2,
    ),
    "quad_form": Atom(
        value=formulas.quad_form,
        slopes=lambda u, form: [mul(TWO, x) for x in form.matrix.times(u)],
        curvature=lambda form: CONVEX if form.is_semidefinite else 0,
        monotonicity=lambda u, form: with_sign([of_sum(u) if form.is_nonnegative else 0] * len(u), None),
        sign=lambda u, form: NONNEG if form.is_semidefinite else 0,
        read=read_form,
        least_width=1,
    ),
    "log_det": Atom(
        value=definite.log_det,
        slopes=definite.log_det_slopes,
        curvature=always(CONCAVE),
        monotonicity=neither,
        sign=always(0),
        domain=definite.is_definite,
        read=order(0),
        least_width=1,
    ),
    "matrix_frac": Atom(
        value=definite.matrix_frac,
        slopes=definite.matrix_frac_slopes,
        curvature=always(CONVEX),
        monotonicity=neither,
        domain=definite.is_definite,
        read=order(1),
        least_width=2,
    ),
}
