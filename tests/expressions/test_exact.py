"""Exact answers for models in expressions, against fractions worked out without the package."""

import itertools
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from support import assert_verifies, fractions, on_a_grid

import cvxssl
from cvxssl import Game, InputError
from cvxssl.expressions.exact import descent


def test_a_game_has_dicts_of_fractions(tmp_path):
    """With w0 = 0, the worst case is w² + max(w² − 2w, w² − 4w) / 3, which is least at 1/4."""
    w = cp.Variable(1, name="w")
    game = Game(cp.sum_squares(w), [cp.square(w - 1) / 3, cp.square(w - 2) / 3])
    solution = game.solve(exact=True)
    exact = solution.exact
    assert (exact.value, exact.model["w"].tolist(), exact.baseline["w"].tolist()) == (
        Fraction(-1, 12),
        [Fraction(1, 4)],
        [0],
    )
    assert exact.responsibilities.tolist() == [[1, 0]]
    assert assert_verifies(game, solution, tmp_path)["claim"]["exact"] is not None


def huber(z):
    return z * z if abs(z) <= 1 else 2 * abs(z) - 1


#: In CVXPY and in fractions.
LOSSES = {
    "pinball": (lambda a: cp.maximum(1 - a, (a - 1) / 2), lambda a: max(1 - a, (a - 1) / 2)),
    "insensitive": (
        lambda a: cp.square(cp.pos(cp.abs(1 - a) - 0.5)),
        lambda a: max(abs(1 - a) - Fraction(1, 2), 0) ** 2,
    ),
    "huber": (lambda a: cp.huber(1 - a), lambda a: huber(1 - a)),
}
PENALTIES = {
    "fused": (lambda w: cp.norm1(w) / 4 + cp.tv(w) / 2, lambda w: sum(abs(w)) / 4 + sum(abs(np.diff(w))) / 2),
    "largest two": (lambda w: cp.sum_largest(cp.abs(w), 2), lambda w: sum(sorted(abs(w))[-2:])),
    "squared norm": (lambda w: cp.square(cp.norm1(w)), lambda w: sum(abs(w)) ** 2),
}


@pytest.mark.parametrize("jumps", [4, 0], ids=["from the face", "from the floats"])
@pytest.mark.parametrize(("loss", "penalty"), list(itertools.product(LOSSES, PENALTIES)))
def test_the_exact_model_attains_the_value_and_no_neighbour_does_better(loss, penalty, jumps, tmp_path, monkeypatch):
    monkeypatch.setattr(descent, "_MOST_JUMPS", jumps)
    phi, omega = LOSSES[loss][1], PENALTIES[penalty][1]
    case = on_a_grid(len(loss + penalty), n_features=3, l2=0.25, phi=phi)
    case = case.but(unlabeled=3 * case.unlabeled)
    problem = case.problem(
        loss=LOSSES[loss][0], penalty=cvxssl.L2(0.25) + PENALTIES[penalty][0], constraints=lambda w, _: [cp.sum(w) <= 1]
    )
    solution = problem.solve(exact=True)
    exact = solution.exact
    assert_verifies(problem, solution, tmp_path)

    def worst_case(coef, intercept):
        model = type(exact.baseline)(coef, intercept, None)
        return case.worst_case(model, exact.baseline) + omega(coef) - omega(exact.baseline.coef)

    assert worst_case(exact.coef, exact.intercept) == exact.value
    assert solution.lower - 1e-9 <= exact.value <= solution.upper + 1e-9
    for step in itertools.product((-1, 0, 1), repeat=4):
        coef = exact.coef + fractions(step[:3]) / 10**9
        if sum(coef) <= 1:
            assert worst_case(coef, exact.intercept + Fraction(step[3], 10**9)) >= exact.value


def test_squares_that_tie_in_a_max_are_linear_ties(tmp_path):
    """The largest of (w − 1)², (w + 2)² and (w − 7)² is least where the last two are equal."""
    w = cp.Variable(1, name="w")
    game = Game(cp.max(cp.square(w - np.array([1, -2, 7]))), [cp.square(w - 3), cp.square(w - 4)])
    solution = game.solve(exact=True)
    assert solution.exact.baseline["w"].tolist() == [Fraction(5, 2)]
    assert_verifies(game, solution, tmp_path)


@pytest.mark.parametrize(
    "risk", [lambda w: cp.sum(cp.exp(w) - 2 * w), lambda w: cp.max(cp.hstack([cp.square(w), 1 - w]))]
)
def test_an_optimum_that_is_not_rational_gives_bounds_and_a_warning(risk):
    w = cp.Variable(1, name="w")
    with pytest.warns(UserWarning, match="no exact answer"):
        solution = Game(risk(w), [9 * cp.square(w - 3), 9 * cp.square(w - 4)]).solve(exact=True)
    assert solution.exact is None and solution.improved and solution.gap < 1e-9


def test_a_model_past_the_limits_is_refused():
    w = cp.Variable(257, name="w")
    with pytest.raises(InputError, match="257 scalars, and the limit is 256"):
        Game(cp.sum_squares(w), [w, -w]).solve(exact=True)
