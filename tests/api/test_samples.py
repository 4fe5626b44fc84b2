"""Every certificate that a release wrote verifies alone, and against its problem wherever it is true of that."""

import json
from pathlib import Path

import pytest
import sample_problems
from sample_problems import linear

import cvxssl

SAMPLES = Path(__file__).parents[1] / "samples"
EVERY_KIND = (
    cvxssl.ClassCount("b", 3, 3),
    cvxssl.ClassShare.from_prevalence("b", 0.7),
    cvxssl.SameLabel(0, 3),
    cvxssl.DifferentLabel(1, 2),
    cvxssl.Candidates(0, ["b"]),
    cvxssl.MaxErrors(2),
    cvxssl.LinearKnowledge([[0, 1, 0, 1, 0, 0, 0, 0]], [1.5]),
)
WORDS = {
    "exact-fit-v1": "the exact model attains it",
    "fit-with-knowledge-v1": "Under every labeling",
    "fit-with-a-mean-v1": "Under every labeling",
    "member-by-a-soft-labeling-v1": "may be all that bars a gain",
    "member-by-stationary-v1": "Membership holds",
    "member-by-theorem-v1": "Membership holds",
    "member-by-witness-v1": "Membership holds",
    "non-member-v1": "Membership fails",
    "fit-with-constraints-v2": "meets the constraints exactly",
    "game-fit-v2": "a point that meets them exactly has the same bound",
    "game-with-a-matrix-v2": "Under every labeling",
    "game-with-rounded-constants-v2": "Under every labeling",
    "member-by-slopes-v2": "Membership holds",
    "member-by-theorem-v2": "Membership holds",
    "non-member-v2": "Membership fails",
    "non-member-v3": "Membership fails",
    "false-audit-v4": "never loses to the supplied baseline",
    "game-audit-v4": "its loss minus the baseline's is at most -35.4",
    "unsafe-audit-v4": "Under the listed labeling",
    "unsafe-by-a-soft-labeling-v4": "it loses under a soft labeling",
    "fit-v5": "The model is safe.",
    "exact-game-fit-v5": "the exact model attains it",
    "game-member-by-witness-v5": "Membership holds",
    "game-audit-v5": "The model is NOT safe.",
}


def test_every_sample_is_listed():
    assert set(WORDS) == {path.stem for path in SAMPLES.glob("*.json") if not path.stem.startswith("model")}


@pytest.mark.parametrize("name", WORDS)
def test_it_verifies_alone(name):
    path = SAMPLES / f"{name}.json"
    check = cvxssl.verify(path)
    assert check.valid, check.reason
    assert WORDS[name] in check.claim and json.loads(path.read_text())["version"] == int(name[-1])


@pytest.mark.parametrize(
    ("name", "part", "kind"),
    [
        ("member-by-stationary-v1", "membership", "stationary"),
        ("non-member-v3", "location", "sublevel"),
        ("exact-game-fit-v5", "location", "exact"),
        ("exact-game-fit-v5", "lower", "local"),
        ("game-member-by-witness-v5", "membership", "interior"),
    ],
)
def test_it_has_the_proof_that_it_is_kept_for(name, part, kind):
    assert json.loads((SAMPLES / f"{name}.json").read_text())["proof"][part]["kind"] == kind


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("exact-fit-v1", ("quadratic",)),
        ("member-by-theorem-v1", ("hinge",)),
        ("member-by-witness-v1", ("logistic", cvxssl.ClassCount("b", 1, 3))),
        ("member-by-stationary-v1", ("hinge", cvxssl.ClassCount("b", 1, 3))),
        ("non-member-v1", ("absolute",)),
        ("non-member-v3", ("absolute",)),
        ("fit-v5", ("quadratic",)),
    ],
)
def test_it_verifies_against_its_problem(name, problem):
    problem = linear(*problem)
    assert cvxssl.verify(SAMPLES / f"{name}.json").fingerprint == problem.fingerprint
    assert cvxssl.verify(SAMPLES / f"{name}.json", problem)


@pytest.mark.parametrize(
    ("name", "problem", "keeps_lower"),
    [
        ("fit-with-knowledge-v1", lambda: linear("logistic", *EVERY_KIND), False),
        ("fit-with-a-mean-v1", sample_problems.with_a_mean, False),
        ("game-with-rounded-constants-v2", sample_problems.with_rounded_constants, True),
    ],
)
def test_a_true_claim_holds_for_its_problem_though_we_state_that_otherwise(name, problem, keeps_lower):
    problem = problem()
    check = cvxssl.verify(SAMPLES / f"{name}.json", problem)
    assert check, check.reason
    assert check.claim.startswith("The model is safe.") and check.upper == cvxssl.verify(SAMPLES / f"{name}.json").upper
    assert (check.lower is not None) is keeps_lower
    assert (check.lower or -1e9) <= problem.solve().upper


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("member-by-a-soft-labeling-v1", sample_problems.both_positive),
        ("unsafe-by-a-soft-labeling-v4", sample_problems.both_positive),
        ("false-audit-v4", sample_problems.with_huge_constants),
        ("fit-with-a-mean-v1", lambda: linear("quadratic", lambda q: [q[:, 0].sum() >= 1])),
        ("exact-fit-v1", lambda: linear("huber")),
    ],
)
def test_a_claim_that_is_false_of_the_problem_says_to_solve_again(name, problem):
    check = cvxssl.verify(SAMPLES / f"{name}.json", problem())
    assert not check.valid and "solve again" in check.reason


@pytest.mark.parametrize(
    ("name", "game"),
    [("exact-game-fit-v5", sample_problems.with_ties), ("game-member-by-witness-v5", sample_problems.softmax)],
)
def test_it_verifies_against_its_game(name, game):
    assert cvxssl.verify(SAMPLES / f"{name}.json", game())
