"""The atoms of a vector u."""

from decimal import Decimal
from functools import reduce
from typing import Any

from ... import arithmetic, limits
from ...arithmetic import HALF, Q, Vector
from ...limits import Invalid, require, spend
from ...reading import matrix, vector
from ..dcp import CONCAVE, CONVEX, FALLING, NONNEG, RISING, UNKNOWN, DCPAttributes, of_sum
from ..intervals import (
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
    enclose,
    exp,
    is_nonnegative,
    is_positive,
    is_thin,
    larger,
    ln,
    mul,
    neg,
    power,
    signed_power,
    smaller,
    square,
    sub,
    total,
)
from ..matrices import Matrix
from .base import OUT_OF_RANGE, Atom, Group, common_value, gap_of_convex, monotone_by_sign, nonneg_if_any, read_exponent
from .elementwise import Entropy, sigmoid

MINUS_ONE_TO_ONE = (UNIT.copy_negate(), UNIT)


class LogSumExp(Atom):
    """log_sum_exp: ln Σ_j e^(u_j)."""

    curvature = CONVEX
    least_width = 1

    def value(self, u: Group) -> Interval:
        """It rises in every entry, so wide intervals are evaluated at their ends."""
        if all(map(is_thin, u)):
            top, terms = shifted_exps(u)
            return add((top, top), ln(total(terms)))
        least, _ = self.value([(low, low) for low, _ in u])
        _, most = self.value([(high, high) for _, high in u])
        return least, most

    def slopes(self, u: Group) -> Group:
        """The softmax, term / (term + rest). It rises with its own term, and falls with the rest."""
        _, terms = shifted_exps(u)
        total_low, total_high = total(terms)
        result = []
        for low, high in terms:
            rest_low = max(NIL, DOWN.subtract(total_low, low))
            rest_high = UP.subtract(total_high, high)
            least = NIL
            if low:
                least = DOWN.divide(low, UP.add(low, rest_high))
            most = UP.divide(high, DOWN.add(high, rest_low))
            result.append((least, most))
        return result

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return nonneg_if_any(u)

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING] * len(u)

    def change(self, shift: Vector) -> Q | None:
        return common_value(shift)

    def gap_of_difference(self, u: Group, slopes: Group, j: int, k: int, size: Interval) -> Interval:
        """By Jensen's inequality, it is at least σ_j + σ_k times that of ln(1 + e^z), for z = u_j − u_k."""
        z = sub(u[j], u[k])
        slope = sigmoid(z)
        gap = gap_of_convex(lambda probe: sub(sigmoid(probe), slope), z, size)
        return mul(add(slopes[j], slopes[k]), gap)


class Norm(Atom):
    """norm: (Σ_j |u_j|^p)^(1/p), with p > 1."""

    curvature = CONVEX
    least_width = 1

    def __init__(self, parameter: Any, width: int) -> None:
        p = read_exponent(parameter)
        require(p > Q(1), OUT_OF_RANGE)
        self.p = Exponent.of(p)
        self.p_less_one = Exponent.of(p - Q(1))
        self.reciprocal = Exponent.of(Q(p.d, p.n))
        self.dual_norms: dict[tuple[Interval, ...], Interval] = {}
        self.dual = Exponent.of(Q(p.n, p.n - p.d))
        self.dual_reciprocal = Exponent.of(Q(p.n - p.d, p.n))

    def value(self, u: Group) -> Interval:
        return p_norm(u, self.p, self.reciprocal)

    def slopes(self, u: Group) -> Group:
        """sign(u_j)·|u_j / ‖u‖|^(p − 1), which lies between −1 and 1."""
        norm = self.value(u)
        if norm[0] == NIL:
            return [MINUS_ONE_TO_ONE] * len(u)
        ratios = [larger(neg(ONE), smaller(div(x, norm), ONE)) for x in u]
        return [signed_power(ratio, self.p_less_one) for ratio in ratios]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return monotone_by_sign(u)

    def is_above(self, slopes: Vector, mass: Q) -> bool:
        _, dual_norm = self.dual_norm(tuple(map(enclose, slopes)))
        return dual_norm <= enclose(mass)[0]

    def gap_of_entry(self, u: Group, slopes: Group, j: int, size: Interval) -> Interval:
        """‖u‖ − σ·u ≥ (1 − the dual norm of σ)·|u_j|."""
        spend(20 * len(slopes))
        margin = sub(ONE, self.dual_norm(tuple(slopes)))
        return mul(larger(margin, ZERO), sub(size, absolute(u[j])))

    def dual_norm(self, slopes: tuple[Interval, ...]) -> Interval:
        """Each step of a group asks for the same one."""
        if slopes not in self.dual_norms:
            self.dual_norms[slopes] = p_norm(list(slopes), self.dual, self.dual_reciprocal)
        return self.dual_norms[slopes]


class QuadOverLin(Atom):
    """quad_over_lin: Σ_j x_j² / y, for y > 0. The group is x and then y."""

    curvature = CONVEX
    least_width = 2
    is_restricted = True

    def value(self, u: Group) -> Interval:
        *x, y = u
        return div(total(map(square, x)), y)

    def slopes(self, u: Group) -> Group:
        """2x/y, and −Σ_j x_j² / y²."""
        *x, y = u
        factor = div(TWO, y)
        by_x = [mul(entry, factor) for entry in x]
        by_y = neg(div(self.value(u), y))
        return [*by_x, by_y]

    def is_in_domain(self, u: Group) -> bool:
        least_y, _ = u[-1]
        return least_y > NIL

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [*monotone_by_sign(u[:-1]), FALLING]


class RelativeEntropy(Atom):
    """rel_entr: x·ln(x/y), for x ≥ 0 and y > 0."""

    curvature = CONVEX
    least_width = 2
    is_restricted = True

    def __init__(self, parameter: Any, width: int) -> None:
        super().__init__(parameter, width)
        require(width == 2, "the width of rel_entr is wrong")
        self.entr = Entropy(None, 1)

    def value(self, u: Group) -> Interval:
        """−entr(x) − x·ln y."""
        x, y = u
        return neg(add(self.entr.value([x]), mul(x, ln(y))))

    def slopes(self, u: Group) -> Group:
        """ln(x/y) + 1, and −x/y."""
        x, y = u
        require(is_positive(x), "a slope of rel_entr is not finite")
        ratio = div(x, y)
        return [add(ln(ratio), ONE), neg(ratio)]

    def is_in_domain(self, u: Group) -> bool:
        x, y = u
        return is_nonnegative(x) and is_positive(y)

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [UNKNOWN, FALLING]


class GeometricMean(Atom):
    """geo_mean: Π_j u_j^(p_j), for u ≥ 0. The p_j are the listed positive numbers over their sum."""

    curvature = CONCAVE
    least_width = 1
    is_restricted = True

    def __init__(self, parameter: Any, width: int) -> None:
        weights = vector(parameter, width, "the weights of geo_mean", limits.MAX_SETTING_BITS)
        require(all(weight.n > 0 for weight in weights), "a weight of geo_mean is not positive")
        whole = arithmetic.total(weights)
        self.exponents = [Exponent.of(weight / whole) for weight in weights]

    def value(self, u: Group) -> Interval:
        return reduce(mul, map(power, u, self.exponents))

    def slopes(self, u: Group) -> Group:
        """p_j·f(u)/u_j."""
        require(all(map(is_positive, u)), "a slope of geo_mean is not finite")
        value = self.value(u)
        return [div(mul(p.value, value), x) for p, x in zip(self.exponents, u, strict=True)]

    def is_in_domain(self, u: Group) -> bool:
        return all(map(is_nonnegative, u))

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        return NONNEG

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        return [RISING] * len(u)


class QuadForm(Atom):
    """quad_form: uᵀPu = uᵀSu, with S = (P + Pᵀ)/2.

    ``semidefinite`` may prove S − shift·I semidefinite. The form is convex once it has, with a shift ≥ 0.
    """

    curvature = UNKNOWN
    least_width = 1
    degree = 2
    is_quadratic = True
    shift: Q | None = None

    def __init__(self, parameter: Any, width: int) -> None:
        rows = matrix(parameter, width, width, "the matrix of quad_form", limits.MAX_SETTING_BITS)
        self.entries = [[HALF * (rows[i][j] + rows[j][i]) for j in range(width)] for i in range(width)]
        self.matrix = Matrix.dense(self.entries, width)
        self.has_negative_entry = any(x.n < 0 for row in self.entries for x in row)

    def value(self, u: Group) -> Interval:
        return dot(u, self.matrix.times(u))

    def slopes(self, u: Group) -> Group:
        """2·S·u."""
        return [mul(TWO, x) for x in self.matrix.times(u)]

    def sign(self, u: list[DCPAttributes]) -> DCPAttributes:
        if self.curvature == CONVEX:
            return NONNEG
        return UNKNOWN

    def monotonicity(self, u: list[DCPAttributes]) -> list[DCPAttributes]:
        """If S has no negative entry, S·u has the sign that all of u has."""
        if self.has_negative_entry:
            return [UNKNOWN] * len(u)
        return monotone_by_sign([of_sum(u)] * len(u))

    def exact_value(self, u: Vector) -> Q:
        return arithmetic.dot(u, self.matrix.exactly_times(u))

    def exact_slopes(self, u: Vector) -> Vector:
        return [x + x for x in self.matrix.exactly_times(u)]

    def gap_of_entry(self, u: Group, slopes: Group, j: int, size: Interval) -> Interval:
        """dᵀSd ≥ shift·d_j²."""
        if self.shift is None or self.shift.n <= 0:
            raise Invalid("the quad_form of a step has no positive shift")
        return mul(enclose(self.shift), square(size))


def p_norm(u: Group, p: Exponent, reciprocal: Exponent) -> Interval:
    sizes = [absolute(x) for x in u]
    result = power(total(power(size, p) for size in sizes), reciprocal)
    # It lies between the largest size and their sum, so it is exact if only one is not 0.
    largest = reduce(larger, sizes)
    return smaller(total(sizes), larger(largest, result))


def shifted_exps(u: Group) -> tuple[Decimal, Group]:
    """A number ``top`` that no entry exceeds, and e^(u_j − top)."""
    top = max(high for _, high in u)
    return top, [exp(sub(x, (top, top))) for x in u]
