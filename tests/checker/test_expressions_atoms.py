"""Each atom against CVXPY and Arb, and the rules of convexity against CVXPY's."""

import random
from decimal import Decimal
from fractions import Fraction as F

import cvxpy as cp
import flint
import numpy as np
import pytest
from checker.expressions_by_hand import atom, linear
from flint import arb

from cvxssl.checker import limits
from cvxssl.checker.arithmetic import Q
from cvxssl.checker.expressions import dcp, intervals
from cvxssl.checker.expressions.atoms import ATOMS
from cvxssl.checker.expressions.evaluation import Evaluation
from cvxssl.checker.expressions.graph import Graph
from cvxssl.checker.expressions.semidefinite import check_factors

P = [[2, 1, 0], [1, 2, 0.5], [0, 0.5, 1]]


def square(u):
    return cp.reshape(u, (3, 3), order="F") / 2 + cp.reshape(u, (3, 3), order="C") / 2


def symmetric(u):
    return flint.arb_mat([[(u[3 * i + j] + u[3 * j + i]) / 2 for j in range(3)] for i in range(3)])


def matrix_frac(u):
    return (flint.arb_mat([u[:3]]) * symmetric(u[3:]).solve(flint.arb_mat(3, 1, u[:3])))[0, 0]


# The name, width and parameter; the same in CVXPY; the same in Arb; whether arguments must be positive.
CASES = [
    ("divide", 1, [3], lambda x: x / 3, lambda u: u[0] / 3, False),
    ("nonneg", 1, None, lambda x: x, lambda u: u[0], True),
    *(
        ("abs_power", 1, p, lambda x, p=p: cp.abs(x) ** p, lambda u, p=p: abs(u[0]) ** p, False)
        for p in (1, 1.25, 1.5, 2, 3, 20)
    ),
    *(("power", 1, p, lambda x, p=p: x**p, lambda u, p=p: u[0] ** p, True) for p in (0.5, 0.25, -1, -1.5, -0.75)),
    ("huber", 1, 1, cp.huber, lambda u: u[0] * u[0] if abs(u[0]) < 1 else 2 * abs(u[0]) - 1, False),
    ("exp", 1, None, cp.exp, lambda u: u[0].exp(), False),
    ("log", 1, None, cp.log, lambda u: u[0].log(), True),
    ("entr", 1, None, cp.entr, lambda u: -u[0] * u[0].log(), True),
    ("logistic", 1, None, cp.logistic, lambda u: u[0].exp().log1p(), False),
    ("max", 3, None, cp.max, max, False),
    *(
        ("sum_largest", 4, [k], lambda x, k=k: cp.sum_largest(x, k), lambda u, k=k: sum(sorted(u)[-k:]), False)
        for k in (1, 2, 3)
    ),
    ("rel_entr", 2, None, lambda x: cp.rel_entr(x[0], x[1]), lambda u: u[0] * (u[0] / u[1]).log(), True),
    ("geo_mean", 2, [1, 1], cp.geo_mean, lambda u: (u[0] * u[1]).sqrt(), True),
    (
        "geo_mean",
        3,
        [1, 4, 2],
        lambda x: cp.geo_mean(x, [1, 4, 2]),
        lambda u: (u[0] * u[1] ** 4 * u[2] ** 2).root(7),
        True,
    ),
    ("log_sum_exp", 3, None, cp.log_sum_exp, lambda u: sum(x.exp() for x in u).log(), False),
    *(
        ("norm", 3, p, lambda x, p=p: cp.pnorm(x, p), lambda u, p=p: sum(abs(x) ** p for x in u) ** (1 / arb(p)), False)
        for p in (1.5, 2, 3)
    ),
    ("quad_over_lin", 3, None, lambda x: cp.quad_over_lin(x[:2], x[2]), lambda u: (u[0] ** 2 + u[1] ** 2) / u[2], True),
    (
        "quad_form",
        3,
        P,
        lambda x: cp.quad_form(x, np.array(P)),
        lambda u: sum(u[i] * P[i][j] * u[j] for i in range(3) for j in range(3)),
        False,
    ),
]
OF_A_MATRIX = [
    ("log_det", 9, None, lambda x: cp.log_det(square(x)), lambda u: symmetric(u).det().log(), False),
    ("matrix_frac", 12, None, lambda x: cp.matrix_frac(x[:3], square(x[3:])), matrix_frac, False),
]
each_case = pytest.mark.parametrize("case", CASES + OF_A_MATRIX, ids=lambda case: f"{case[0]}-{case[2]}")


@pytest.fixture(autouse=True)
def precision_and_budget():
    with flint.ctx.workprec(1500):
        yield
    vars(limits.budget).clear()


def enclosures(case, point, radius=None):
    """The value and the gradient."""
    name, width, parameter = case[:3]
    graph = Graph(width, [atom(name, 0, width=width, parameter=parameter)])
    centre, radius = ([Q(*float(x).as_integer_ratio()) for x in v] if v else None for v in (point, radius))
    at, weights = Evaluation(graph, graph.attributes([1]), "the point", centre, radius), {1: [intervals.ONE]}
    return [at.weighted_sum(weights), *at.gradient(weights)]


def by_arb(case, point):
    function, u, step = case[4], [arb(x) for x in point], arb(2) ** -400
    moved = [[function([x + s * (i == j) for j, x in enumerate(u)]) for s in (step, -step)] for i in range(len(u))]
    return [function(u), *((a - b) / (2 * step) for a, b in moved)]


def holds(interval, x):
    slack = abs(x) * arb(2) ** -300 + arb(2) ** -1000
    return arb(str(interval[0])) <= x + slack and x - slack <= arb(str(interval[1]))


def draw(rng, case, scale):
    point = [scale * rng.uniform(0.1, 1) * (1 if case[5] else rng.choice([-1, 1])) for _ in range(case[1])]
    if case in OF_A_MATRIX:  # definite throughout a box of the radius 2, if the scale is 1/2 or more
        point[-9::4] = [x + 20 * scale for x in point[-9::4]]
    return point


def test_every_atom_has_a_case():
    assert {case[0] for case in CASES + OF_A_MATRIX} == set(ATOMS)


@each_case
def test_values_and_gradients_are_those_of_cvxpy(case):
    rng, x = random.Random(0), cp.Variable(case[1])
    for _ in range(4):
        x.value = np.array(point := draw(rng, case, 2))
        expression = cp.sum(case[3](x))
        gradient = expression.grad[x]
        gradient = gradient.toarray() if hasattr(gradient, "toarray") else gradient
        assert [float(low) for low, _ in enclosures(case, point)] == pytest.approx(
            [expression.value, *np.ravel(gradient)], rel=1e-11
        )


@each_case
def test_enclosures_at_a_point_are_true_and_tight(case):
    rng = random.Random(1)
    for scale in [1e-40, 1e-8, 1, 1, 3, 3, 50, 300]:
        point = draw(rng, case, scale)
        for (low, high), truth in zip(enclosures(case, point), by_arb(case, point), strict=True):
            assert holds((low, high), truth)
            assert F(high) - F(low) <= F(1, 2**100) * (1 + abs(F(high)))


@each_case
def test_enclosures_over_a_box_hold_its_points(case):
    rng = random.Random(2)
    for _ in range(20):
        centre = draw(rng, case, rng.choice([0.5, 2]))
        radius = [rng.random() * (x if case[5] else 2) for x in centre]
        box = enclosures(case, centre, radius)
        for _ in range(5):
            point = [
                x + r * rng.choice([-0.999, 0.999, rng.uniform(-1, 1)]) for x, r in zip(centre, radius, strict=True)
            ]
            assert all(map(holds, box, by_arb(case, point)))


@pytest.mark.parametrize(
    ("case", "point", "expected"),
    [
        (("abs_power", 1, 1), [0], [(0, 0), (-1, 1)]),
        (("abs_power", 1, 1.3), [0], [(0, 0), (0, 0)]),
        (("max", 3, None), [1, 0, 1], [(1, 1), (0, 1), (0, 0), (0, 1)]),
        (("sum_largest", 4, [2]), [1, 0, 1, 2], [(3, 3), (0, 1), (0, 0), (0, 1), (1, 1)]),
        (("sum_largest", 3, [2]), [1, 0, 1], [(2, 2), (1, 1), (0, 0), (1, 1)]),
        (("sum_largest", 2, [2]), [1, 1], [(2, 2), (1, 1), (1, 1)]),
        (("norm", 2, 2), [0, 0], [(0, 0), (-1, 1), (-1, 1)]),
        (("norm", 2, 3), [0, -2], [(2, 2), (0, 0), (-1, -1)]),
        (("norm", 2, 2), [3, 4], [(5, 5), (Decimal("0.6"),) * 2, (Decimal("0.8"),) * 2]),
        (("log", 1, None), [1], [(0, 0), (1, 1)]),
        (("logistic", 1, None), [1e300], None),
    ],
)
def test_kinks_and_exact_values(case, point, expected):
    found = enclosures(case, point)
    assert found == expected if expected else [float(x) for pair in found for x in pair] == [1e300, 1e300, 1, 1]


def test_the_rules_give_what_those_of_cvxpy_give():
    rng, x = random.Random(3), cp.Variable()
    cases = [case for case in CASES if case[0] != "nonneg" and (case[0], case[2]) != ("abs_power", 1.25)]
    cases = [case for case in cases if case[0] != "abs_power" or case[2] in (1, 2)]
    for _ in range(150):
        nodes, expressions = [atom("nonneg", 0)], [x, cp.Variable(nonneg=True)]
        for _ in range(5):
            if rng.random() < 0.4:
                args, (a, b), c = (
                    rng.choices(range(len(expressions)), k=2),
                    rng.choices([-2, 1], k=2),
                    rng.choice([-1, 0, 1]),
                )
                nodes.append(linear([[a, b]], [c], *args))
                expressions.append(a * expressions[args[0]] + b * expressions[args[1]] + c)
                continue
            name, width, parameter, build = rng.choice(cases)[:4]
            args = rng.choices(range(len(expressions)), k=width)
            nodes.append(atom(name, *args, width=width, parameter=parameter))
            u = cp.hstack([expressions[k] for k in args]) if width > 1 else expressions[args[0]]
            expressions.append(cp.square(u) if (name, parameter) == ("abs_power", 2) else build(u))
        graph = Graph(1, nodes)
        check_factors(graph, [[k, None] for k, node in enumerate(graph.nodes) if node.name == "quad_form"])
        found = graph.attributes(range(len(expressions)))
        # CVXPY takes a stack as a whole, so entry by entry more can be proved. Without one, the two must agree.
        alone = all(node["width"] == 1 for node in nodes)
        for k, e in enumerate(expressions):
            theirs = [e.is_convex(), e.is_concave(), e.is_nonneg(), e.is_nonpos()]
            ours = [bool(found[k][0] & bit) for bit in (dcp.CONVEX, dcp.CONCAVE, dcp.NONNEG, dcp.NONPOS)]
            assert ours == theirs if alone else all(a >= b for a, b in zip(ours, theirs, strict=True)), (e, nodes)
