"""Float intervals hold what fractions and Arb's balls say."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from scipy import sparse

import cvxssl
from cvxssl.arithmetic.interval import Interval, IntervalMatrix
from cvxssl.arithmetic.rational import Exact, exact_product, fraction
from cvxssl.model.atoms import Exponential, LogGap, Logistic
from cvxssl.model.losses import atom_of


@pytest.fixture(autouse=True)
def precise():
    before, ctx.prec = ctx.prec, 2500
    with np.errstate(all="ignore"):
        yield
    ctx.prec = before


def wild(rng, *shape, digits=30):
    return rng.standard_normal(shape) * 10.0 ** rng.uniform(-digits, digits, shape) * (rng.random(shape) < 0.95)


def fractions(array):
    return np.vectorize(Fraction, otypes=[object])(array)


def holds(interval, truths):
    return all(float(low) <= x <= float(high) for low, x, high in zip(interval.low, truths, interval.high, strict=True))


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
@pytest.mark.parametrize("digits", [1, 30, 150])
def test_arithmetic_holds_every_corner(operation, digits):
    a, b = np.sort(wild(np.random.default_rng(digits), 2, 2, 400, digits=digits), axis=1)
    result = operation(Interval(*a), Interval(*b))
    assert all(holds(result, operation(x, y)) for x in fractions(a) for y in fractions(b))


def test_an_underflow_is_covered():
    assert holds(Interval.of(np.array([1e-200])) * 1e-200, [Fraction(1e-200) ** 2])


def test_a_rational_that_is_no_float_is_enclosed():
    third = Interval.of(np.ones(1)) * Fraction(1, 3)
    assert third.low[0] < Fraction(1, 3) < third.high[0]


def test_exp_and_log_hold_arbs_values_tightly():
    rng = np.random.default_rng(0)
    seams = (np.arange(-860, 1020, 7) + 0.5) * np.log(2)
    x = np.concatenate([rng.uniform(-599, 708, 1500), rng.uniform(-1, 1, 500), seams, [0.0, 1e-300]])
    result = Interval.of(x).exp()
    assert holds(result, [arb(each).exp() for each in x])
    assert (result.high / result.low - 1)[x > -500].max() < 5e-15
    x = np.concatenate([np.exp(x), 1 + rng.uniform(-1e-9, 1e-9, 200), 2**0.5 + rng.uniform(-1e-9, 1e-9, 200), [5e-324]])
    result = Interval.of(x).log()
    assert holds(result, [arb(each).log() for each in x])
    assert (result.high - result.low <= 1e-14 * np.abs(result.high) + 1e-250).all()


def test_exp_past_the_range_of_floats_is_still_true():
    x = np.array([-1e6, -745.0, -601.0, 709.5, 710.0, 1e6])
    assert holds(Interval.of(x).exp(), [arb(each).exp() for each in x])


@pytest.mark.parametrize("size", [0, 1, 64, 65, 1000, 20_001])
def test_a_sum_that_cancels_is_enclosed(size):
    x = wild(np.random.default_rng(size), size, digits=8)
    x = np.concatenate([x, -x[::-1] * (1 + 1e-15)])
    total = Interval.of(x).sum()
    assert total.lower <= sum(map(Fraction, x)) <= total.upper


def test_what_is_unknown_bounds_nothing():
    total = (Interval.of(np.array([1e308, 1.0])) * 10.0 - np.array([np.inf, 0])).clip(0, None).sum()
    assert (total.lower, total.upper) == (-np.inf, np.inf)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_products_with_a_matrix(kind):
    rng = np.random.default_rng(1)
    A, v = wild(rng, 30, 200, digits=12), wild(rng, 200, digits=12)
    A[:, 1], v[1] = -A[:, 0], v[0]
    truth = fractions(A) @ fractions(v)
    assert holds(IntervalMatrix(kind(A)) @ v, truth)
    assert holds(IntervalMatrix(kind(A.T)).T @ v, truth)
    assert [fraction(x) for x in exact_product(kind(A), v).rationals()] == list(truth)


def test_exact_arrays_hold_floats_of_every_size():
    x = np.array([0.0, -0.0, 5e-324, -1e-310, 0.1, -3.0, 1e300])
    assert [fraction(each) for each in Exact.of(x).rationals()] == list(map(Fraction, x))
    assert fraction(exact_product(x[None], x).item(0)) == sum(Fraction(each) ** 2 for each in x)


SMOOTH = {
    "logistic": (Logistic(), lambda z: (-z).exp().log1p(), lambda z: -1 / (1 + z.exp())),
    "exponential": (Exponential(), lambda z: (-z).exp(), lambda z: -(-z).exp()),
    "gap": (LogGap(), lambda z: -(1 - (-z).exp()).log(), lambda z: -1 / (z.exp() - 1)),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_atoms_against_arb(name):
    atom, value, slope = SMOOTH[name]
    z = np.concatenate([np.random.default_rng(2).uniform(-30, 30, 200), [-690, 1e-9, 690, 800]])
    z = np.abs(z) if name == "gap" else z
    box, points = Interval.of(z), [arb(each) for each in z]
    assert holds(atom.value(box), map(value, points))
    assert holds(atom.slopes(box)[0], map(slope, points))
    step = arb(2) ** -200
    assert all(
        h <= (slope(x + step) - slope(x)) / step
        for h, x in zip(atom.least_curvature(box).tolist(), points, strict=True)
    )
    # Fenchel's inequality, with equality at the slope's own point.
    u = atom.expand(z[:200])[1]
    for bound, each, x in zip(atom.conjugate(Interval.of(u)).high.tolist(), u.tolist(), points, strict=False):
        assert each * x - value(x) <= bound < each * x - value(x) + 1e-12 * (1 + abs(each * x))


@pytest.mark.parametrize("seed", range(25))
def test_a_random_table_gives_its_own_values_slopes_and_conjugate(seed):
    rng = np.random.default_rng(seed)
    knots = sorted({Fraction(int(k), 3) for k in rng.integers(-6, 7, rng.integers(1, 5))})
    pieces = [(Fraction(int(rng.integers(2))), Fraction(-int(rng.integers(1, 9)), 7), Fraction(1))]
    for k in knots:
        a, b, c = pieces[-1]
        bend = Fraction(int(rng.integers(k == knots[-1], 3)), 2)
        slope = 2 * (a - bend) * k + b + int(rng.integers(2))
        pieces.append((bend, slope, (a - bend) * k * k + (b - slope) * k + c))
    atom = atom_of(cvxssl.PiecewiseLoss(knots, pieces))
    z = [Fraction(j, 6) for j in range(-20, 21)]
    left, right = ([pieces[sum(inside(k, x) for k in knots)] for x in z] for inside in (operator.lt, operator.le))
    values = [(a * x + b) * x + c for (a, b, c), x in zip(left, z, strict=True)]
    slopes = [[2 * a * x + b for (a, b, _), x in zip(side, z, strict=True)] for side in (left, right)]
    assert list(map(fraction, atom.value(Exact.of(z)).rationals())) == values
    assert [list(map(fraction, side.rationals())) for side in atom.slopes(Exact.of(z))] == slopes
    assert holds(atom.value(Interval.of_rationals(z)), values)
    assert all(map(holds, atom.slopes(Interval.of_rationals(z)), slopes))
    conjugates = [u * x - value for u, x, value in zip(slopes[0], z, values, strict=True)]
    enclosure = atom.conjugate(Interval.of_rationals(slopes[0]))
    assert holds(enclosure, conjugates) and (enclosure.high - enclosure.low).max() < 1e-12
    assert atom.expand(np.array(z, dtype=float))[0] == pytest.approx(np.array(values, dtype=float), abs=1e-12)
