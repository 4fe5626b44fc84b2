"""Small games on which a careless reading or a loose tolerance would give a false claim."""

import json

import cvxpy as cp
import numpy as np
import pytest

import cvxssl
from cvxssl import Game, InputError


def two_squares(w, constant=0):
    return [cp.square(w + 1) + constant, cp.square(w - 1) + constant]


@pytest.mark.parametrize("p", [4, 8])
def test_a_member_whose_risk_is_nearly_flat_is_not_improved(p):
    w = cp.Variable(1, name="w")  # w_sup is 1, where the second label costs nothing
    risk = cp.sum(cp.power(w - 1, p) + cp.power(cp.pos(1 - w), p))
    assert not Game(risk, [cp.abs(1 + np.ones((20, 1)) @ w), cp.abs(1 - np.ones((20, 1)) @ w)]).solve().improved


def test_a_stack_of_symmetric_matrices_stays_symmetric():
    S, skew = cp.Variable((1, 2, 2), symmetric=True, name="S"), np.array([[[0.0, 3], [-3, 0]]])
    game = Game(cp.sum_squares(S - skew), two_squares(S[:, 0, 1]))
    assert game.solve().model["S"] == pytest.approx(0, abs=1e-7)
    with pytest.raises(InputError, match="symmetric"):
        game.audit({"S": skew})


@pytest.mark.parametrize(
    ("limit", "value"), [(lambda w: cp.sum_squares(w) <= 1e-10, 1e-4), (lambda w: 1e-9 * w <= 1e-9, 3)]
)
def test_a_constraint_that_is_scaled_down_still_binds_the_baseline(limit, value):
    w = cp.Variable(1, name="w")
    with pytest.raises(InputError, match=r"outside constraints\[0\]"):
        Game(cp.sum_squares(w - 5), two_squares(w), [limit(w)], baseline={"w": [value]})


def test_a_baseline_just_outside_gives_no_upper_bound_on_the_value():
    w, outside = cp.Variable(1, name="w"), {"w": [1 + 9e-9]}
    game = Game(cp.sum_squares(w - 9), two_squares(w), [w <= 1], baseline=outside)
    assert "<= best worst case." in repr(game.solve())
    assert 0 <= game.audit(outside, [[0, 1]]).adversary_suboptimality < 1e-5


def test_a_constant_in_the_risk_does_not_let_other_weights_pass_for_the_fit(tmp_path):
    w, path = cp.Variable(1, name="w"), tmp_path / "proof.json"
    parts = cp.sum_squares(w) + 1e6, two_squares(w, 1e6)
    Game(*parts, baseline={"w": [2]}).solve().certificate.save(path)
    document = json.loads(path.read_text())
    document["problem"]["baseline"] = None
    path.write_text(json.dumps(document))
    assert cvxssl.verify(path).claim.startswith("The baseline is not shown to be the supervised fit")
    assert "not the supervised fit" in cvxssl.verify(path, Game(*parts)).reason


def test_a_theorem_on_minimisers_needs_one():
    w, v = cp.Variable(name="w"), cp.Variable(1, name="v")
    game = Game(-cp.log(w) + cp.sum_squares(v - 1e7), [cp.pos(1 + v), cp.pos(1 - v)])
    try:
        assert game.solve().status != "no_gain_exists"
        assert game.membership().is_member is not True
    except InputError as error:
        assert "no minimum" in str(error)


def test_a_faint_penalty_is_not_taken_for_none():
    X, y = np.column_stack([np.arange(6.0) - 2.5, np.zeros(6)]), [0, 0, 1, 1, 2, 2]
    problem = cvxssl.Problem(X, y, [[1, 1]], surrogate="multinomial", penalty=lambda c: cp.sum(cp.power(c, 4)))
    assert problem.risk(problem.supervised()) == pytest.approx(problem.to_cvxpy("supervised").solve(), rel=1e-6)


def test_a_theorem_does_not_lean_on_the_sign_of_the_scores(tmp_path):
    w = cp.Variable(2, nonneg=True, name="w")
    scores = np.array([[1.0, 2], [3, 1]]) @ w
    Game(cp.sum_squares(w - 1), [cp.square(scores), cp.exp(-scores)]).solve().certificate.save(tmp_path / "proof.json")
    assert cvxssl.verify(tmp_path / "proof.json")


def test_a_model_in_another_shape_does_not_match(tmp_path):
    W = cp.Variable((2, 3), name="W")
    solution = Game(cp.sum_squares(W - np.arange(6).reshape(2, 3)), two_squares(W[1])).solve()
    solution.certificate.save(path := tmp_path / "proof.json")
    assert cvxssl.verify(path, model=solution.model)
    assert not cvxssl.verify(path, model={"W": solution.model["W"].reshape(3, 2)})


def test_a_users_own_atom_has_no_rule():
    class Doubled(cp.exp):
        def numeric(self, values):
            return 2 * np.exp(values[0])

    w = cp.Variable(1, name="w")
    with pytest.raises(InputError, match="Doubled"):
        Game(cp.sum(Doubled(w)) + cp.sum_squares(w), two_squares(w)).solve()
