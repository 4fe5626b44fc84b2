"""The atoms' intervals hold the true value and a true subgradient, at points, on kinks and over boxes."""

from decimal import Decimal as D
from decimal import localcontext

import numpy as np
import pytest

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.graph.atoms import ATOMS
from cvxssl.expressions.graph.semidefinite import least_eigenvalue

P = np.array([[2.0, 0.1, -1], [0.3, 1, 0], [-1, 0, 3]])
#: The atom, its parameter, its width, and its value in Decimals.
FORMULAS = [
    ("divide", np.array([3.0]), 1, lambda x: x / 3),
    ("nonneg", None, 1, lambda x: x),
    *(("abs_power", p, 1, lambda x, p=p: abs(x) ** D(p)) for p in (1.0, 1.1, 2.0, 3.0)),
    *(("power", p, 1, lambda x, p=p: x ** D(p)) for p in (0.5, 1 / 3, -1.0, -2.5)),
    ("huber", 0.7, 1, lambda x: x * x if abs(x) <= D(0.7) else D(0.7) * (2 * abs(x) - D(0.7))),  # noqa: RUF032
    ("exp", None, 1, D.exp),
    ("log", None, 1, D.ln),
    ("entr", None, 1, lambda x: -x * x.ln()),
    ("logistic", None, 1, lambda x: (1 + x.exp()).ln()),
    ("max", None, 3, max),
    ("sum_largest", np.array([2]), 3, lambda *u: sum(u) - min(u)),
    ("rel_entr", None, 2, lambda x, y: x * (x / y).ln()),
    ("geo_mean", np.array([1.0, 2.0]), 2, lambda x, y: (x * y * y) ** (1 / D(3))),
    ("log_sum_exp", None, 3, lambda *u: sum(x.exp() for x in u).ln()),
    *(("norm", p, 3, lambda *u, p=p: sum(abs(x) ** D(p) for x in u) ** (1 / D(p))) for p in (1.5, 2.0, 7.0)),
    ("quad_over_lin", None, 3, lambda x, y, z: (x * x + y * y) / z),
    ("quad_form", P, 3, lambda *u: sum(D(P[i, j]) * u[i] * u[j] for i, j in np.ndindex(3, 3))),
    ("log_det", None, 4, lambda a, b, c, d: (a * d - (b + c) ** 2 / 4).ln()),
    (
        "matrix_frac",
        None,
        6,
        lambda x, y, a, b, c, d: (d * x * x - (b + c) * x * y + a * y * y) / (a * d - (b + c) ** 2 / 4),
    ),
]
SPECIAL = [0.0, 0.7, -0.7, 1.0, 1.0, 1e-9, -1e-9, 40.0, -40.0]


def test_every_atom_has_a_formula():
    assert {name for name, *_ in FORMULAS} == set(ATOMS)


@pytest.mark.parametrize(("name", "parameter", "width", "formula"), FORMULAS, ids=[each[0] for each in FORMULAS])
@pytest.mark.parametrize("radius", [0, 0.3])
@np.errstate(all="ignore")
def test_an_atom_encloses_its_value_and_its_slopes(name, parameter, width, formula, radius):
    rng, atom, step = np.random.default_rng(0), ATOMS[name], D("1e-40")
    points = np.hstack([3 * rng.standard_normal((width, 6)), rng.choice(SPECIAL, (width, 9)), np.zeros((width, 1))])
    points[0, 6:15] = SPECIAL
    if atom.has_domain:
        points[-1] = np.abs(points[-1]) + radius + 1e-6
    if name in ("rel_entr", "geo_mean"):
        points[0] = np.abs(points[0]) + radius + 1e-6
    if name in ("log_det", "matrix_frac"):
        points[[-4, -1]] = np.abs(points[[-4, -1]]) + np.abs(points[-3:-1]).sum(0) + 3
    box = Interval(*(points[None] + radius * sign * rng.random(points.shape) for sign in (-1, 1)))
    value = atom.value(box, parameter)
    slopes = atom.slopes(box, value, parameter)
    with localcontext(prec=100):
        for j, point in enumerate(points.T):
            u = list(map(D, point))
            here = formula(*u)
            assert D(value.low[0, j]) <= here <= D(value.high[0, j])
            assert radius or value.high[0, j] - value.low[0, j] <= 1e-11 * (1 + abs(float(here)))
            for k in range(width):
                sides = [(formula(*u[:k], u[k] + h, *u[k + 1 :]) - here) / h for h in (-step, step)]
                slack = D("1e-20") * (1 + abs(sides[0]))  # The quotients miss the slopes by far less.
                assert D(slopes.low[0, k, j]) <= max(sides) + slack and min(sides) - slack <= D(slopes.high[0, k, j])


@pytest.mark.parametrize(
    ("matrix", "is_proved"),
    [
        ([[2, -1], [-1, 2]], True),
        ([[1, 2], [2, 5]], True),
        ([[1, 2], [2, 4]], True),
        ([[1, 4], [0, 4]], True),
        ([[1, 2], [2, 4 - 2.0**-50]], False),
        ([[0, 1e-200], [1e-200, 1]], False),
    ],
)
def test_only_a_matrix_that_is_exactly_semidefinite_is_proved_so(matrix, is_proved):
    assert (least_eigenvalue(np.array(matrix, dtype=float)).shift >= 0) is is_proved
