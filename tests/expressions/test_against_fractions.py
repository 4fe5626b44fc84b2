"""Random games, each written once in CVXPY and once in fractions, with large offsets and tiny scales among them."""

import itertools
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import cvxssl

N_ROWS = 3
#: Each atom in CVXPY, and in fractions.
ATOMS = [
    (cp.abs, abs),
    (cp.square, lambda u: u * u),
    (cp.pos, lambda u: max(u, 0)),
    (lambda u: cp.huber(u, 0.5), lambda u: u * u if abs(u) <= 0.5 else abs(u) - Fraction(1, 4)),
    (lambda u: cp.maximum(u, -u / 3), lambda u: max(u, -u / 3)),
]


class Term:
    """scale·weight/3·atom(A·(w − centre) − c₁ − c₂ − c₃), where CVXPY would round both the factor and the sum."""

    def __init__(self, rng, centre, scale, atom=None):
        self.expression_of, self.exact_of = ATOMS[rng.integers(len(ATOMS)) if atom is None else atom]
        self.matrix = rng.integers(-3, 4, (N_ROWS, 2)) + np.eye(N_ROWS, 2) / 2
        self.constants = [self.matrix @ centre, *rng.normal(size=(2, N_ROWS))]
        self.factors = scale, rng.uniform(0.5, 3)

    def expression(self, w):
        first, second, third = self.constants
        factor = cp.Constant(self.factors[0]) * self.factors[1] / 3
        return factor * self.expression_of(self.matrix @ w - first - second - third)

    def exact(self, w):
        factor = Fraction(self.factors[0]) * Fraction(self.factors[1]) / 3
        scores = [sum(Fraction(a) * Fraction(x) for a, x in zip(row, w, strict=True)) for row in self.matrix]
        shifts = [sum(map(Fraction, column)) for column in zip(*self.constants, strict=True)]
        return [factor * self.exact_of(score - shift) for score, shift in zip(scores, shifts, strict=True)]


@pytest.mark.parametrize("seed", range(24))
def test_bounds_and_audits_hold_in_fractions(seed):
    rng = np.random.default_rng(seed)
    centre = np.full(2, [0, 1e4, 1.7e9, 1.7e15][seed % 4])
    scale = [1, 1e-9, 1e-30][seed % 3]
    n_classes = 2 + seed // 12
    risk = Term(rng, centre, scale, atom=1)
    costs = [Term(rng, centre, scale) for _ in range(n_classes)]
    count = int(rng.integers(N_ROWS)) if seed % 5 == 0 else None
    labelings = [y for y in itertools.product(range(n_classes), repeat=N_ROWS) if count in (None, y.count(0))]

    w = cp.Variable(2, name="w")
    game = cvxssl.Game(
        cp.sum(risk.expression(w)),
        [cost.expression(w) for cost in costs],
        knowledge=() if count is None else cvxssl.ClassCount(0, count, count),
        baseline={"w": centre + rng.normal(size=2)} if centre[0] > 1e4 or seed % 7 == 0 else None,
    )
    solution = game.solve()

    def losses(x):
        by_label = [cost.exact(x) for cost in costs]
        return np.array([sum(risk.exact(x)) + sum(by_label[k][i] for i, k in enumerate(y)) for y in labelings])

    def worst_case(x):
        return max(losses(x) - losses(solution.baseline["w"]))

    assert solution.lower <= worst_case(solution.model["w"]) <= solution.upper <= 0
    assert cvxssl.verify(solution.certificate, game)
    for size in (1e-12, 1e-3, 0.3, 2):
        x = solution.model["w"] + size * rng.normal(size=2)
        audit = game.audit({"w": x})
        assert solution.lower <= worst_case(x) <= audit.worst_case
        assert audit.is_safe in (None, worst_case(x) <= 0)
        verdict = cvxssl.verify(audit.certificate, game)
        assert verdict.valid and verdict.is_safe in (None, worst_case(x) <= 0)
        if size >= 0.3 and centre[0] <= 1e4:
            assert audit.is_safe is not None
