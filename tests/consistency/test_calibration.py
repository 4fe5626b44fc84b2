"""``is_calibrated`` on expressions: against slopes that are known on paper, and against tables of the same loss."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from support import LOSSES

import cvxssl
from cvxssl.consistency import is_calibrated


def with_constant(a, constant):
    return cp.vstack([a, np.full(a.shape, constant)])


CALIBRATED = {
    "linear": lambda a: -a,
    "cubed hinge": lambda a: cp.power(cp.pos(1 - a), 3),
    "power 1.5": lambda a: cp.power(cp.abs(2 - a), 1.5),
    "log-cosh": lambda a: cp.logistic(2 * (1 - a)) - (1 - a) - np.log(2),
    "pseudo-Huber": lambda a: cp.norm(with_constant(1 - a, 1.0), axis=0),
    "soft maximum": lambda a: cp.log_sum_exp(with_constant(1 - a, 0.0), axis=0),
    "a tie with equal slopes": lambda a: cp.maximum(cp.exp(-a), 1 - a),
    "a tie with slopes of a third": lambda a: cp.maximum(cp.exp(-a / 3), 1 - a / 3),
    "a kink that a square smooths": lambda a: cp.square(cp.pos(-a)) - a,
    "a kink just beside 0": lambda a: cp.pos(1e-300 - a),
    "a tiny slope": lambda a: cp.square(a) - 1e-300 * a,
    "an irrational constant": lambda a: cp.pos(cp.sqrt(2) - a),
    "on Huber's knot": lambda a: cp.huber(cp.exp(-a), 1),
}
NOT_CALIBRATED = {
    "constant": lambda a: 0 * a + 1,
    "flat at 0": cp.square,
    "rising": cp.exp,
    "perceptron": lambda a: cp.pos(-a),
    "squared perceptron": lambda a: cp.square(cp.pos(-a)),
    "a kink between falling slopes": lambda a: cp.maximum(1 - 2 * a, 1 - a),
    "a tiny kink": lambda a: cp.exp(-a) + 1e-300 * cp.abs(a),
    "a kink beside an irrational slope": lambda a: cp.exp(1 - a) + cp.abs(a) / 3,
    "a kink inside exp": lambda a: cp.exp(1 + cp.abs(a) - 2 * a),
    "a norm at 0": lambda a: cp.norm(cp.vstack([a, 2 * a]), axis=0) - 5 * a,
    "slopes that cancel": lambda a: cp.logistic(a) + cp.logistic(-a),
    "a third against its float": lambda a: cp.square(a) + a / 3 - (1 / 3) * a,
}
UNDECIDED = {
    "cannot be told from 0": lambda a: cp.exp(1 - a) + cp.exp(1 + a),
    "may have a kink": lambda a: cp.maximum(cp.exp(1 - a), cp.exp(1 - 2 * a)),
    "no rule for the derivatives of quad_form": lambda a: cp.hstack(
        [cp.quad_form(1 - a[i : i + 1], np.eye(1)) for i in range(a.size)]
    ),
    "no rule for one of its atoms": lambda a: cp.sqrt(2) * cp.pos(1 - a),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_named_loss_is_calibrated_as_an_expression_too(name):
    assert is_calibrated(cvxssl.ExpressionLoss(cvxssl.get_loss(name).expression)) is True


@pytest.mark.parametrize("name", CALIBRATED | NOT_CALIBRATED)
def test_an_expression_is_decided_as_on_paper(name):
    assert is_calibrated((CALIBRATED | NOT_CALIBRATED)[name]) is (name in CALIBRATED)


@pytest.mark.parametrize("cause", UNDECIDED)
def test_what_cannot_be_proved_is_not_guessed(cause):
    with pytest.raises(cvxssl.SolverError, match=f"cannot be decided.*{cause}"):
        is_calibrated(UNDECIDED[cause])


def test_a_loss_that_mixes_margins_is_refused():
    with pytest.raises(cvxssl.InputError, match="entry by entry"):
        is_calibrated(lambda a: cp.square(1 - a) + cp.sum(a))


def test_largest_of_parabolas_against_difference_quotients_in_fractions():
    """Small whole coefficients make many ties at 0. A quotient is off by at most 2 steps, and a slope is whole."""
    rng = np.random.default_rng(0)
    step = Fraction(1, 1000)
    answers = []
    for _ in range(40):
        pieces = rng.integers([0, -2, 0], [3, 2, 2], size=(3, 3)).tolist()

        def values(a, pieces=pieces):
            return [p * a**2 + q * a + r for p, q, r in pieces]

        left = round((max(values(0)) - max(values(-step))) / step)
        right = round((max(values(step)) - max(values(0))) / step)
        answers.append(is_calibrated(lambda a: cp.maximum(*values(a))))
        assert answers[-1] is (left == right < 0), pieces
    assert 5 < sum(answers) < 35
