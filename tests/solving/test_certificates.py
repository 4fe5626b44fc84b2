"""From Problem to the checker: true certificates verify, and tampering that makes them false is caught."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from support import LOSSES, RISING, Case, Weights, assert_verifies, generated

import cvxssl

SAMPLES = Path(__file__).parents[1] / "samples"


def verdict(document, folder):
    (folder / "changed.json").write_text(json.dumps(document))
    return cvxssl.verify(folder / "changed.json")


def claimed_worst_case(document):
    """The worst case of the claim's model, worked out afresh from a document with at most one count."""
    problem, claim = document["problem"], document["claim"]
    rows = np.array(problem["labeled"]), 2 * np.array(problem["labels"]) - 1, np.array(problem["unlabeled"])
    weights = problem["labeled_weight"], problem["unlabeled_weight"]
    case = Case(*rows, None, problem["loss"], problem["l2"], problem["l1"], True, *weights)
    model, baseline = (Weights(claim[key]["coef"][0], claim[key]["intercept"][0]) for key in ("model", "baseline"))
    labelings = case.labelings(lambda q: all(k["low"] <= q.sum() <= k["high"] for k in problem["knowledge"]))
    return case.worst_case(model, baseline, labelings)


def changed(document, path, change):
    document = place = json.loads(json.dumps(document))
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = change(place[path[-1]])
    return document


def tamperings(loss):
    for step in (-0.01, 0.01):
        for path in (
            ("problem", "labeled", 0, 0),
            ("problem", "unlabeled", 2, 1),
            ("problem", "labeled_weight", 1),
            ("problem", "unlabeled_weight", 3),
            ("problem", "l2"),
            ("claim", "model", "coef", 0, 1),
            ("claim", "baseline", "coef", 0, 0),
            ("claim", "baseline", "intercept", 0),
            ("claim", "upper"),
        ):
            yield path, lambda x, step=step: x + step
    yield ("problem", "labels", 0), lambda label: 1 - label
    for other in set(LOSSES) - {loss}:
        yield ("problem", "loss"), lambda _, other=other: other


@pytest.mark.parametrize("loss", LOSSES)
def test_tampering_with_a_fit_is_caught(loss, tmp_path):
    case = generated(6, n_unlabeled=4, loss=loss, spread=2)
    problem = case.problem(cvxssl.ClassCount(1, 3, 4))
    document = assert_verifies(problem, problem.solve(), tmp_path)
    assert claimed_worst_case(document) <= document["claim"]["upper"] < 0
    n_false = 0
    for path, change in tamperings(loss):
        forged = changed(document, path, change)
        check = verdict(forged, tmp_path)
        if claimed_worst_case(forged) > forged["claim"]["upper"]:
            n_false += 1
            assert not check and check.reason, path
        assert not check or path[0] == "claim" or check.fingerprint != problem.fingerprint, path
    assert n_false >= 6
    for key, value in (
        ("lower", document["claim"]["upper"] * 0.999),
        ("is_member", True),
        ("supervised_excess", -1e-3),
    ):
        assert not verdict(changed(document, ("claim", key), lambda _, value=value: value), tmp_path), key


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_knowledge_that_was_removed_or_weakened_or_is_empty_is_caught(loss, tmp_path):
    problem = generated(6, n_unlabeled=4, loss=loss, spread=2).problem(cvxssl.ClassCount(1, 3, 4))
    fit, answer = (assert_verifies(problem, result, tmp_path) for result in (problem.solve(), problem.membership()))
    assert answer["claim"]["is_member"] is False
    for document in (fit, answer):
        proof = document["proof"] if document is fit else document["proof"]["membership"]
        count, prices = document["problem"]["knowledge"][0], proof["multipliers"]
        empty = [count, count | {"low": 0, "high": 2}]
        # The multipliers are refitted in number, so that it is the mathematics that must object.
        for knowledge, multipliers in (([], []), ([count | {"low": 1}], prices), (empty, [*prices, 0, 0])):
            document["problem"]["knowledge"], proof["multipliers"] = knowledge, multipliers
            assert knowledge is empty or document is answer or claimed_worst_case(fit) > fit["claim"]["upper"]
            assert not verdict(document, tmp_path)
            assert not verdict(changed(document, ("proof", "feasible"), lambda _: None), tmp_path)


@pytest.mark.parametrize("loss", RISING)
def test_tampering_with_an_exact_or_an_oracles_claim_is_caught(loss, tmp_path):
    far, close = generated(6, loss=loss).problem(), generated(6, loss=loss, spread=0.2).problem()
    exact = assert_verifies(far, far.solve(exact=True), tmp_path)
    outside, inside = (assert_verifies(problem, problem.membership(), tmp_path) for problem in (far, close))
    assert (outside["claim"]["is_member"], inside["claim"]["is_member"]) == (False, True)
    for document, path, value in (
        (exact, ("claim", "exact", "value"), exact["claim"]["upper"]),
        (exact, ("claim", "exact", "model"), exact["claim"]["baseline"]),
        (exact, ("claim", "exact", "baseline"), exact["claim"]["model"]),
        (outside, ("claim", "is_member"), True),
        (outside, ("claim", "gain_bound"), outside["claim"]["gain_bound"] * 0.999),
        (outside, ("problem",), inside["problem"]),
        (inside, ("claim", "is_member"), False),
        (inside, ("problem",), outside["problem"]),
        (inside, ("proof", "membership"), {"kind": "theorem"}),
    ):
        assert not verdict(changed(document, path, lambda _, value=value: value), tmp_path), path


def test_the_fingerprint_tells_problems_apart_but_not_their_containers():
    case = generated(0)
    others = [
        case.but(X=np.nextafter(case.X, 9)),
        case.but(y=-case.y),
        case.but(unlabeled=case.unlabeled[::-1]),
        *(case.but(**{name: 0.5}) for name in ("l1", "l2", "sample_weight", "unlabeled_weight")),
        case.but(loss="huber"),
        case.but(fit_intercept=False),
    ]
    problems = [c.problem() for c in (case, *others)]
    problems += [case.problem(case.true_count), case.problem(baseline=problems[0].supervised())]
    assert len({problem.fingerprint for problem in problems}) == len(problems)
    for container in (np.ndarray.tolist, sparse.csc_matrix, np.asfortranarray):
        assert case.columns(container).problem().fingerprint == problems[0].fingerprint


def test_a_certificate_past_the_checkers_limits_is_refused_and_no_file_is_left(tmp_path):
    solution = generated(0, n_unlabeled=100_000, n_features=1).problem().solve()
    with pytest.raises(cvxssl.InputError, match="at most 100,000 rows"):
        solution.certificate.save(tmp_path / "big.json")
    assert not list(tmp_path.iterdir())


def test_a_model_file_of_format_version_1_still_opens_whole(tmp_path):
    model = cvxssl.load_model(SAMPLES / "model-v1.json")
    stored = json.loads((SAMPLES / "model-v1.json").read_text())
    rows = np.array([[150.0, 50], [195, 95]])
    scores = (rows - stored["center"]) / stored["scale"] @ stored["coef"] + stored["intercept"]
    assert model.decision_function(rows) == pytest.approx(scores, rel=1e-14)
    assert list(model.predict(rows)) == ["small", "tall"]
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()).items() >= (stored | {"version": 3}).items()
