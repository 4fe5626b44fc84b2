"""An interior witness may lean on a tie between thresholds only as far as the tie's multiplier allows."""

import json

import numpy as np
import pytest

import cvxssl
from cvxssl.checker import verify_bytes


def document_of(tmp_path, levels, about_model):
    rng = np.random.default_rng(0)
    y = np.array(levels)
    X = rng.standard_normal((len(y) + 12, 1))
    X[: len(y), 0] += 0.3 * y
    problem = cvxssl.Problem(X[: len(y)], y, X[len(y) :], loss="logistic", surrogate="immediate_threshold")
    answer = problem.membership(problem.supervised() if about_model else None)
    assert answer.is_member is True
    answer.certificate.save(tmp_path / "member.json")
    return json.loads((tmp_path / "member.json").read_text())


def reason(document):
    return verify_bytes(json.dumps(document).encode()).reason


@pytest.fixture(params=[False, True], ids=["w_sup", "model"])
def about_model(request):
    return request.param


def test_a_tie_is_held_within_its_multiplier(tmp_path, about_model):
    document = document_of(tmp_path, [0] * 30 + [1] * 3 + [2] * 30, about_model)
    (held,) = document["proof"]["membership"]["constraints"]
    assert verify_bytes(json.dumps(document).encode()).valid
    held[1] += 0.01
    assert "not proved to reach a zero" in reason(document)
    held[1] -= 1000
    assert "multiplier can be negative" in reason(document)


def test_the_radius_counts_against_the_multiplier(tmp_path, about_model):
    document = document_of(tmp_path, [0] * 30 + [1] * 3 + [2] * 30, about_model)
    document["proof"]["membership"]["radius"][-1] = 1000.0
    assert "multiplier can be negative" in reason(document)


def test_thresholds_that_are_apart_lend_no_multiplier(tmp_path, about_model):
    document = document_of(tmp_path, [0] * 8 + [1] * 40 + [2] * 8, about_model)
    proof = document["proof"]["membership"]
    assert proof["constraints"] == []
    proof["moves"].pop()
    proof["constraints"] = [[0, 1.0]]
    assert "may be slack" in reason(document)
