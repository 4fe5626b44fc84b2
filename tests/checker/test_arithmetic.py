"""Every bound lies on its own side of the value to 100 digits, and close to it."""

import operator
from fractions import Fraction as F
from itertools import product

import pytest
from checker import reference
from checker.reference import ATOMS, exp, ln

from cvxssl.checker import arithmetic, limits
from cvxssl.checker.linear import derivatives, losses, surrogates

POINTS = [F(x) for x in (-40, -3.25, -1e-19, -1e-21, 0, 1e-21, 1e-19, 1e-3, 0.7, 1, 2, 19, 47)] + [F(1, 3), F(-22, 7)]
NOISE = F(1, 10**75)  # of the reference


def q(x):
    return arithmetic.Q(F(x).numerator, F(x).denominator)


def plain(x):
    return F(x.n, x.d)


def atom(name):
    return losses.GAP if name == "gap" else losses.LOSSES[name]


def check_bound(bound, truth, up, tolerance=F(1, 10**18)):
    error = (plain(bound) - truth) * (1 if up else -1)
    assert -NOISE * min(abs(truth), 1) * 10**10 <= error <= tolerance * abs(truth) + NOISE


def test_fractions_agree_with_the_standard_ones():
    values = [F(0), F(1), F(-1), F(1, 3), F(-5, 6), F(7, 4), F(3**2000, 7**1000), F(-1, 7**1001)]
    for a, b in product(values, repeat=2):
        x, y = arithmetic.Q(6 * a.numerator, 6 * a.denominator), q(b)
        for function in (operator.add, operator.sub, operator.mul, operator.truediv)[: 3 + (b > 0)]:
            assert plain(function(x, y)) == function(a, b)
        for function in (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt):
            assert function(x, y) == function(a, b)
        for up in (False, True):
            assert plain(x.rounded(up)) >= a if up else plain(x.rounded(up)) <= a
            assert abs(plain(x.rounded(up)) - a) <= abs(a) / 2**138


@pytest.mark.parametrize("divisor", [0, -1])
def test_a_denominator_stays_positive(divisor):
    with pytest.raises(limits.Invalid):
        q(1) / q(divisor)


@pytest.mark.parametrize("up", [False, True])
def test_exp_and_ln(up):
    for x in [*POINTS, F(-700), F(700), *(F(1000 * k + 1, 7) for k in range(-9, 9))]:
        check_bound(arithmetic.exp(q(x), up), exp(x), up, F(1, 10**34))
        if x > -1:
            check_bound(arithmetic.ln(q(1 + x), up), ln(1 + x), up)
    for x in (1 + F(k, 7 * 10**19) for k in range(-9, 9)):
        check_bound(arithmetic.ln(q(x), up), ln(x), up)
    check_bound(arithmetic.ln(q(1e-300), up), ln(F(1e-300)), up)
    far = plain(arithmetic.exp(q(-10_001), up))
    assert far >= exp(-10_001) if up else 0 <= far <= exp(-10_001)
    assert exp(9_000) < plain(arithmetic.exp(q(10_001), False)) <= exp(10_001)


@pytest.mark.parametrize("x", [0, -1])
def test_logarithms_and_gaps_need_a_positive_argument(x):
    with pytest.raises(limits.Invalid, match="logarithm"):
        arithmetic.ln(q(x), True)
    with pytest.raises(limits.Invalid, match="strictly ascend"):
        losses.GAP.slope(q(x), True)


@pytest.mark.parametrize("name", ATOMS)
def test_atoms(name):
    value, slope, curvature = ATOMS[name]
    points = sorted(z for z in POINTS if z > 0 or name != "gap")
    for z, up in product(points, (False, True)):
        check_bound(atom(name).value(q(z), up), value(z), up)
        kink = name in ("absolute", "hinge") and z == 1
        check_bound(atom(name).slope(q(z), up), slope(z + NOISE if kink and up else z), up)
        u = plain(atom(name).slope(q(z), up))
        if abs(z) < 20:  # Fenchel's inequality is an equality at the slope.
            error = plain(atom(name).conjugate(q(u))) - (u * z - value(z))
            assert -NOISE <= error <= F(1, 10**16)
    for low, high in zip(points, points[3:], strict=False):
        check_bound(atom(name).curvature(q(low), q(high)), min(curvature(low + NOISE), curvature(high - NOISE)), False)


@pytest.mark.parametrize("name", ["quadratic", "hinge", "absolute", "logistic"])
def test_values_over_a_span(name):
    value = ATOMS[name][0]
    for low, high in [(-1, 0), (0, 3), (-2, 1.5), (0.5, 1), (1, 2), (2, 3)]:
        values = [value(F(x)) for x in (low, high, min(max(low, 1), high))]
        least, most = (plain(losses.value_over(atom(name), (q(low), q(high)), up)) for up in (False, True))
        assert least <= min(values)
        assert 0 <= most - max(values) < 1e-30
        assert low < 1 < high or min(values) - least < 1e-30 or low == 1


@pytest.mark.parametrize("up", [False, True])
@pytest.mark.parametrize("scores", [(0, 0), (0, 1, -2), (0, -3), (0, 0, 0), (F(1, 3), 40, -1), (0, -1e-25)])
def test_softmax(scores, up):
    n, scores = len(scores), [F(x) for x in scores]
    costs = surrogates.Softmax([surrogates.SURROGATES["multinomial"].options(k, n) for k in range(n)], losses.GAP)
    z, powers = [(q(x), q(x)) for x in scores], [exp(x) for x in scores]
    for k, p in enumerate(derivatives.derivatives_of(costs).probabilities(z, up)):
        check_bound(p, powers[k] / sum(powers), up)
        check_bound(costs.values(z, [k], up)[k], ln(sum(powers)) - scores[k], up)
    wide = [(q(x - 1), q(x + 1)) for x in scores]
    for k, signs in product(range(n), product((-1, 1), repeat=n)):
        corner = [x + sign for x, sign in zip(scores, signs, strict=True)]
        difference = plain(costs.values(wide, [k], up)[k]) - ln(sum(map(exp, corner))) + corner[k]
        assert difference >= 0 if up else difference <= 0
    responsibilities = [p / sum(powers) for p in powers[1:]]
    responsibilities = [1 - sum(responsibilities), *responsibilities]
    entropy = arithmetic.total(
        derivatives.derivatives_of(costs).conjugates([q(x) for x in responsibilities], q(1), [q(0)] * n)
    )
    check_bound(entropy, reference.dot(responsibilities, map(ln, responsibilities)), True)


@pytest.mark.parametrize("up", [False, True])
def test_no_rounding_hides_behind_another(up):
    # At these extremes all but one of the steps of each formula are far more accurate than 40 digits.
    def bounds(bound, low, high):
        return plain(bound) >= low if up else plain(bound) <= high

    for tiny in (F(1, k * 10**50) for k in (3, 7, 11)):
        assert arithmetic.decimal(q(1 + tiny), True) > 1 > arithmetic.decimal(q(1 - tiny), False)
        assert bounds(arithmetic.ln(q(1 + tiny), up), tiny - tiny**2, tiny)
        assert bounds(arithmetic.exp(q(-10_000 - tiny), up), exp(-10_000) * (1 - tiny), 0)
        assert bounds(losses.gap_odds(q(tiny), up), 1 / tiny - 1, 1 / tiny)
        assert plain(losses.GAP.conjugate(q(-tiny))) >= tiny * ln(tiny) - tiny - tiny**2
    for large in (10**50 + F(1, 10), 10**50 + F(9, 10)):
        assert bounds(losses.gap_odds(q(1 / large), up), large - F(1, 2), large - F(1, 2))
    small = exp(-150)
    costs = surrogates.Softmax([surrogates.SURROGATES["multinomial"].options(k, 2) for k in range(2)], losses.GAP)
    assert bounds(atom("logistic").value(q(150), up), small - small**2, small)
    assert bounds(costs.values([(q(0), q(0)), (q(-150), q(-150))], [0], up)[0], small - small**2, small)
    for z in (F(k, 997) for k in range(1, 20)):
        assert plain(losses.GAP.curvature(q(z), q(z))) <= ATOMS["gap"][2](z)


def test_every_option_that_can_be_the_largest_counts():
    options = [surrogates.SURROGATES["crammer_singer"].options(k, 4) for k in range(4)]
    costs = surrogates.Costs(options, atom("hinge"))
    assert derivatives.derivatives_of(costs).largest([(q(low), q(low + 2)) for low in (-4, -3, -1)], 0) == [0, 1]
