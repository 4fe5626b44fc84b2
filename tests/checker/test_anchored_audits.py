"""Audits of a game whose model breaks a constraint: the verdict must also hold at a feasible anchor near the model.

The game is ``PLAIN`` with the constraint w = c. Its risk is (w − 1)², and the two labels of its one row cost (1 + 2w)²
and (1 − 2w)². Against the baseline 1, label b gives D(w) = (5w − 1)(w − 1) and label a gives (5w + 7)(w − 1). So the
safe models are those from 1/5 to 1.
"""

from fractions import Fraction as F

import pytest
from checker import expressions_by_hand as h
from checker.by_hand import accepted, edit, rejected

from cvxssl import checker
from cvxssl.checker.verdicts import AGAINST_THE_FIT, AGAINST_THE_SUPPLIED, NOT_FEASIBLE, NOT_SUPERVISED

OFF = F(1, 10**9)
EDGE = F(1, 5)
# For each verdict, a value of w at which it holds with room to spare.
CLEAR = {True: F(3, 5), False: F(-1)}
each_verdict = pytest.mark.parametrize("is_safe", [True, False])


def under_label_b(w):
    return (5 * w - 1) * (w - 1)


def audit(problem, model, anchor, is_safe, violation=1):
    claim = dict.fromkeys(["upper", "reached", "lower", "supervised_excess"])
    claim |= {"kind": "audit", "model": [model], "baseline": [1], "is_safe": is_safe, "violation": violation}
    keys = "feasible multipliers labeling lower supervised q factors invariants minimisers anchor"
    proof = dict.fromkeys(keys.split())
    if is_safe:
        claim["upper"] = 0
    else:
        claim["reached"] = under_label_b(model) / 2
        proof["labeling"] = [[0, 1]]
    if anchor is not None:
        proof["anchor"] = [anchor]
    return h.certificate(problem, claim, proof) | {"version": 5}


def fixed_at(value):
    """With the constraint w = value, and the baseline 1 supplied."""
    return h.extended(h.PLAIN, h.linear([[1]], [-value], 0), constraints=[[8, True]], baseline=[1])


def opening(certificate):
    return accepted(certificate).claim.splitlines()[0]


def assert_no_verdict(certificate):
    verdict = accepted(certificate)
    assert verdict.claim.splitlines()[0] == NOT_FEASIBLE
    assert verdict.is_safe is None
    assert not verdict
    assert checker.exit_status(verdict) == 3


@each_verdict
def test_a_near_anchor_with_the_same_verdict_proves_it(is_safe):
    w = CLEAR[is_safe]
    verdict = accepted(audit(fixed_at(w), w + OFF, w, is_safe, violation=OFF))
    assert verdict.claim.splitlines()[0] == AGAINST_THE_SUPPLIED[is_safe]
    assert verdict.is_safe is is_safe
    assert bool(verdict) is is_safe
    assert "The model may break the constraints, each by at most 1/1000000000." in verdict.claim.splitlines()


@each_verdict
def test_a_feasible_model_needs_no_anchor(is_safe):
    w = CLEAR[is_safe]
    assert opening(audit(fixed_at(w), w, None, is_safe)) == AGAINST_THE_SUPPLIED[is_safe]


def test_the_baseline_needs_no_anchor():
    assert opening(audit(fixed_at(1 + OFF), 1, None, True)) == AGAINST_THE_SUPPLIED[True]


@each_verdict
def test_without_an_anchor_there_is_no_verdict(is_safe):
    w = CLEAR[is_safe]
    assert_no_verdict(audit(fixed_at(w), w + OFF, None, is_safe))


@each_verdict
def test_version_4_has_no_anchor(is_safe):
    w = CLEAR[is_safe]
    old = edit(audit(fixed_at(w), w + OFF, w, is_safe), {"version": 4, "proof.minimisers": ...})
    rejected(old, "unknown key 'anchor'")
    assert_no_verdict(edit(old, {"proof.anchor": ...}))


@each_verdict
@pytest.mark.parametrize("side", [1, -1])
def test_an_anchor_counts_up_to_the_stated_distance_and_no_further(is_safe, side):
    model = CLEAR[is_safe]
    limit = F(1, 10**6) * (1 + abs(model))
    near = model + side * limit
    far = near + side * F(1, 10**40)
    assert opening(audit(fixed_at(near), model, near, is_safe)) == AGAINST_THE_SUPPLIED[is_safe]
    assert_no_verdict(audit(fixed_at(far), model, far, is_safe))


@pytest.mark.parametrize(("beyond", "sentence"), [(0, AGAINST_THE_SUPPLIED[True]), (F(1, 10**40), NOT_FEASIBLE)])
def test_the_distance_and_the_scale_are_those_of_the_largest_entries(beyond, sentence):
    # The same game in the sum of two weights, of which the second is 0 in the model and the anchor.
    w = CLEAR[True]
    anchor = w + F(1, 10**6) * (1 + w) + beyond
    constraint = h.linear([[1, 0]], [-anchor], 0)
    problem = h.extended(h.least_squares(2, size=2), constraint, constraints=[[8, True]], baseline=[1, 0])
    points = {"claim.model": [w, 0], "claim.baseline": [1, 0], "proof.anchor": [anchor, 0]}
    assert opening(edit(audit(problem, w, anchor, True), points)) == sentence


@each_verdict
@pytest.mark.parametrize("error", [OFF, F(1, 10**60), -F(1, 10**60)])
def test_an_infeasible_anchor_makes_the_file_invalid(is_safe, error):
    w = CLEAR[is_safe]
    rejected(audit(fixed_at(w), w + OFF, w + error, is_safe), "the anchor is not proved to meet the constraints")


@pytest.mark.parametrize(("is_safe", "side"), [(True, 1), (False, -1)])
def test_the_anchor_must_have_the_verdict_strictly(is_safe, side):
    model = EDGE + 2 * side * OFF
    same = EDGE + side * OFF
    other = EDGE - side * OFF
    assert opening(audit(fixed_at(same), model, same, is_safe)) == AGAINST_THE_SUPPLIED[is_safe]
    assert_no_verdict(audit(fixed_at(other), model, other, is_safe))
    assert_no_verdict(audit(fixed_at(EDGE), model, EDGE, is_safe))


def test_a_tie_at_the_anchor_is_no_verdict():
    # At the baseline itself the worst case is exactly 0, with no rounding.
    assert_no_verdict(audit(fixed_at(1), 1 - OFF, 1, True))


@each_verdict
def test_the_model_must_stay_within_its_violation(is_safe):
    w = CLEAR[is_safe]
    rejected(audit(fixed_at(w), w + OFF, w, is_safe, violation=OFF / 2), "within the violation")


def against_the_fit(least, model, anchor, is_safe):
    """With the constraint w ≥ least and no supplied baseline. The minimiser of the risk is located near 1."""
    problem = h.extended(h.PLAIN, h.linear([[-1]], [least], 0), constraints=[[8, False]])
    return edit(audit(problem, model, anchor, is_safe), {"proof.minimisers": h.LOCATION})


@each_verdict
def test_an_anchor_is_needed_against_the_supervised_fit_too(is_safe):
    w = CLEAR[is_safe]
    assert opening(against_the_fit(w, w - OFF, w, is_safe)) == AGAINST_THE_FIT[is_safe]
    assert_no_verdict(against_the_fit(w, w - OFF, None, is_safe))
    assert opening(against_the_fit(w, w, None, is_safe)) == AGAINST_THE_FIT[is_safe]


def test_the_anchor_must_have_the_verdict_against_every_minimiser():
    # The location is 1 ± 1/128. Under label b the baseline's loss is at most (1/128)² + (1 + 1/64)² there, and the
    # model's is 1 + D(w). Bisection finds the largest w that loses to the whole box.
    def loses_to_the_box(w):
        return 1 + under_label_b(w) > (8 * F(h.STEP)) ** 2 + (1 + 16 * F(h.STEP)) ** 2

    low = F(0)
    high = EDGE
    while high - low > OFF:
        middle = (low + high) / 2
        if loses_to_the_box(middle):
            low = middle
        else:
            high = middle
    assert opening(against_the_fit(low, low - OFF, low, False)) == AGAINST_THE_FIT[False]
    assert opening(against_the_fit(high, low - OFF, high, False)) == NOT_SUPERVISED
