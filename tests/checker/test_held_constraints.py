"""An interior witness may lean on a tie between thresholds only as far as the tie's multiplier allows."""

import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import cvxssl
from cvxssl import checker

#: Labeled rows for each of four levels. A rare level ties the thresholds around it.
FIRST_TIED, SECOND_TIED, APART = (12, 1, 12, 3), (3, 12, 1, 12), (2, 12, 12, 2)
both = pytest.mark.parametrize("about_model", [False, True])


@cache
def text_of(counts, about_model):
    y = np.repeat(range(4), counts)
    X = np.random.default_rng(0).standard_normal((len(y) + 8, 1))
    X[: len(y), 0] += 0.3 * y
    problem = cvxssl.Problem(X[: len(y)], y, X[len(y) :], loss="logistic", surrogate="immediate_threshold")
    return saved(problem.membership(problem.supervised() if about_model else None))


def saved(answer):
    assert answer.is_member is True
    with tempfile.TemporaryDirectory() as folder:
        answer.certificate.save(Path(folder, "member.json"))
        return Path(folder, "member.json").read_text()


def verdict(document):
    return checker.verify_bytes(json.dumps(document).encode())


def own_multiplier(document, tie):
    """Minus the sum of R's slopes by the thresholds up to the tie."""
    problem, weights = document["problem"], document["proof"]["location"]["weights"]
    f, y = np.ravel(problem["labeled"]) * weights["coef"][0][0], np.array(problem["labels"])
    thresholds = weights["thresholds"][: tie + 1]
    return sum(expit(f - at)[y == j].sum() - expit(at - f)[y == j + 1].sum() for j, at in enumerate(thresholds))


@both
@pytest.mark.parametrize(("counts", "tie"), [(FIRST_TIED, 0), (SECOND_TIED, 1)])
def test_the_radius_may_reach_the_multiplier_and_no_further(counts, tie, about_model):
    document = json.loads(text_of(counts, about_model))
    proof = document["proof"]["membership"]
    ((held, multiplier),) = proof["constraints"]
    assert held == tie and verdict(document).valid
    room = multiplier + (0 if about_model else own_multiplier(document, tie))
    proof["radius"][-1] = room + 1e-12
    assert "multiplier can be negative" in verdict(document).reason
    proof["radius"][-1] = room - 1e-6
    assert "multiplier can be negative" not in verdict(document).reason


@both
def test_a_wrong_multiplier_leaves_a_gradient(about_model):
    document = json.loads(text_of(FIRST_TIED, about_model))
    document["proof"]["membership"]["constraints"][0][1] += 0.01
    assert "not proved to reach a zero" in verdict(document).reason


@both
@pytest.mark.parametrize(("counts", "tie"), [(APART, 0), (APART, 1), (FIRST_TIED, 1), (SECOND_TIED, 0)])
def test_thresholds_that_are_apart_lend_no_multiplier(counts, tie, about_model):
    document = json.loads(text_of(counts, about_model))
    proof = document["proof"]["membership"]
    proof["moves"], proof["constraints"] = proof["moves"][:3], [[tie, 1.0]]
    assert "may be slack" in verdict(document).reason


@cache
def exact_text_of(counts):
    y = np.repeat(range(3), counts)
    settings = {"loss": "quadratic", "surrogate": "immediate_threshold", "penalty": cvxssl.L2(1)}
    return saved(cvxssl.Problem(np.zeros((len(y), 1)), y, [[1], [-1], [2], [0.5]], **settings).membership())


@pytest.mark.parametrize("counts", [(1, 3, 1), (2, 2, 2)], ids=["apart", "touching"])
def test_a_multiplier_of_exactly_zero_proves_no_tie(counts):
    document = json.loads(exact_text_of(counts))
    assert verdict(document).valid
    proof = document["proof"]["membership"] = json.loads(exact_text_of((1, 3, 1)))["proof"]["membership"]
    proof["moves"], proof["constraints"] = proof["moves"][:2], [[0, 1.0]]
    assert "may be slack" in verdict(document).reason
