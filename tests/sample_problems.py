"""The problems of the certificates in ``samples``."""

import cvxpy as cp
import numpy as np

import cvxssl

X = [[1, 0.5], [-1, 0.25], [0.5, -1], [-2, 1]]
UNLABELED = [[4, 1], [-3, 0.5], [0.25, 2], [5, -1]]


def linear(loss, *knowledge):
    return cvxssl.Problem(X, ["b", "a", "b", "a"], UNLABELED, loss=loss, penalty=cvxssl.L2(1), knowledge=knowledge)


def with_a_mean():
    """Of the four rows, at least 2.6 have the label a: three of them, for real labels."""
    return linear("quadratic", lambda q: [cp.sum(q[:, 0]) / 3 >= 2.6 / 3])


def both_positive(knowledge=lambda q: [cp.mean(q[:, 1]) >= 0.75]):
    """Only one hard labeling meets this knowledge."""
    settings = {"loss": "logistic", "penalty": cvxssl.L2(1), "fit_intercept": False}
    return cvxssl.Problem([[1], [-1]], [1, -1], [[3], [3]], knowledge=knowledge, **settings)


def with_rounded_constants():
    w = cp.Variable(1, name="w")
    e = w - 0.1 - 0.2 - 0.3
    return cvxssl.Game(cp.sum_squares(e), [cp.square(e - 1), cp.square(e - 2)])


def with_huge_constants():
    w = cp.Variable(1, name="w")
    e = w - 1.7e15 - 0.1 - 0.1 - 0.1
    return cvxssl.Game(0, [cp.abs(e), 2 * cp.abs(e)], baseline={"w": np.array([1.7e15 + 0.25])})


def with_ties():
    """Kinks of two kinds, and a constraint that holds."""
    w = cp.Variable(2, name="w")
    scores = np.array(UNLABELED) @ w
    risk = cp.sum_squares(np.array(X) @ w - [1, -1, 1, -1]) + cp.sum_largest(cp.abs(w), 1)
    return cvxssl.Game(risk, [cp.square(1 + scores), cp.square(1 - scores)], [w[1] >= -0.125])


def softmax():
    W = cp.Variable((2, 3), name="W")
    scores = np.array(X + UNLABELED) @ W
    costs = cp.log_sum_exp(scores, axis=1, keepdims=True) - scores
    return cvxssl.Game(cp.sum(costs[[0, 1, 2, 3], [0, 1, 2, 1]]) + cp.sum_squares(W), costs[4:])
