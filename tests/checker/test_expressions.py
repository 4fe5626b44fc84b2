"""Format version 2: true certificates, and for each check one that is wrong in just that way."""

import decimal
import hashlib
import json
import shutil
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path

import pytest
from checker import expressions_by_hand as h
from checker.by_hand import accepted, edit, encode, judge, rejected
from checker.expressions_by_hand import atom, extended, linear

from cvxssl import checker
from cvxssl.checker import limits


def plus(certificate, *nodes, **changes):
    return certificate | {"problem": extended(certificate["problem"], *nodes, **changes)}


def with_risk(certificate, *nodes):
    """The last of these nodes is added to the risk, with a weight that is too small to move any bound."""
    last = len(certificate["problem"]["nodes"]) + len(nodes)
    return plus(certificate, *nodes, linear([[1, 1e-30]], [0], 2, last), risk=last + 1)


SAFE = h.fit(h.PLAIN, [0.6], [1], -0.79)
STILL = h.fit(h.PLAIN, [1], [1], 0)
LOCATED = h.membership(h.PLAIN, None, {"location": h.LOCATION})
TWO_FREE = {"proof.invariants": None, "proof.lower.inverse": [[1, 0], [0, 1]]}
KNOWING = {"problem.knowledge": [{"kind": "same", "rows": [0, 1]}], "proof.feasible": [[1, 0]] * 2}
FALSE = {
    # Safety.
    "worst case of the model": [
        (h.FIT, {"claim.upper": F(-4, 5) - F(1, 10**30)}),
        (h.KNOWN, {"proof.multipliers": [0]}),
        (SAFE, {"claim.model": [1.1], "claim.upper": 0}),
    ],
    "worst case of the anchor": [(h.CONSTRAINED, {"proof.anchor": [1]})],
    "upper bound is above 0": [(SAFE, {"claim.upper": 1})],
    "upper bound is not 0": [(STILL, {"claim.upper": -1e-300})],
    "not the supplied one": [(SAFE, {"problem.baseline": [2]})],
    "violation is negative": [(SAFE, {"claim.violation": -1})],
    "within the violation": [
        (h.ANCHORED, {"claim.violation": 1e-17}),
        (h.CONSTRAINED, {"claim.model": [2 / 3]}),
        (h.DOMAIN, {"claim.model": [2 / 3]}),
    ],
    "has no anchor": [(h.ANCHORED, {"proof.anchor": None})],
    "the anchor is not proved to meet": [
        (h.ANCHORED, {"proof.anchor": [F(2, 3) + F(1, 10**60)]}),
        (h.ANCHORED, {"proof.anchor": [F(2, 3) - F(1, 10**60)]}),
        (h.GIVEN | {"problem": h.BOUNDED}, {}),
    ],
    "does not meet the knowledge": [(h.KNOWN, {"proof.q": [[0, 1]]}), (h.KNOWN, {"proof.feasible": [[0, 1]]})],
    "multiplier is negative": [(h.KNOWN, {"proof.multipliers": [-1]})],
    # Domains.
    "the model is not proved to be inside the domain": [
        (with_risk(SAFE, linear([[1]], [shift], 0), atom(name, 8, parameter=p)), {})
        for name, p, shift in [
            ("log", None, -0.6),
            ("power", -1, -0.6),
            ("power", 0.5, -0.61),
            ("entr", None, -0.61),
            ("nonneg", None, -0.61),
        ]
    ],
    "the baseline is not proved to be inside": [(with_risk(STILL, atom("quad_over_lin", 0, 1, width=2)), {})],
    "point is not proved to be inside": [
        (with_risk(h.FIT, linear([[1]], [-0.5999], 0), atom("power", 8, parameter=-1)), {"claim.upper": -0.79})
    ],
    "slope of power is not finite": [
        (
            with_risk(h.CONSTRAINED, linear([[3]], [-2], 0), atom("power", 9, parameter=0.5), linear([[-1]], [0], 10)),
            {},
        )
    ],
    "slope of entr is not finite": [
        (with_risk(h.CONSTRAINED, linear([[3]], [-2], 0), atom("entr", 9), linear([[-1]], [0], 10)), {})
    ],
    # Convexity.
    "the risk is not proved convex": [
        (with_risk(h.FIT, atom("log", 0)), {"claim.upper": -0.79}),
        (with_risk(h.FIT, linear([[1]], [-1], 2), h.square(8)), {"claim.upper": -0.79}),
        (h.FACTORED, {"proof.factors": None}),
    ],
    "a cost is not proved convex": [(plus(h.GIVEN, atom("log", 0), linear([[1, 1e-30]], [0], 7, 8), costs=[5, 9]), {})],
    "constraint is not proved convex": [
        (plus(h.CONSTRAINED, linear([[1, -1e-30]], [0], 8, 2), constraints=[[9, False]]), {}),
        (plus(h.ANCHORED, h.square(8), linear([[1, 1]], [0], 8, 9), constraints=[[10, True]]), {}),
    ],
    "not proved positive semidefinite": [
        (h.FACTORED, {"proof.factors.0.1": [[0.5], [0.5000001]]}),
        *(
            (certificate, {"problem.nodes.7.parameter.1.0": 1e-20, "claim.upper": -0.79})
            for certificate in (h.FACTORED, h.ELIMINATED, h.DOMINANT)
        ),
        (h.ELIMINATED, {"problem.nodes.7.parameter": [[0, 0.25], [0.25, 0.5]]}),
    ],
    "not a quad_form": [(h.FIT, {"proof.factors": [[2, None]]})],
    "two factors": [(h.FACTORED, {"proof.factors": [[8, None]] * 2})],
    # Planes.
    "do not prove the lower bound": [(h.FIT, {"claim.lower": -0.8}), (h.FIT, {"proof.lower.bounding": [1, 0.5]})],
    "do not prove supervised_excess": [(h.FIT, {"claim.supervised_excess": 0})],
    "do not prove gain_bound": [(h.GIVEN, {"claim.gain_bound": 0.8})],
    "not proved to confine": [
        (h.FIT, {"proof.lower.radius": [0]}),
        (h.FIT, {"proof.lower.inverse": [[0]]}),
        (h.FIT, {"proof.lower.confining": [1, 0]}),
        (LOCATED, {"proof.location.anchor": [1.1]}),
        (LOCATED, {"proof.location.planes.radius": [h.STEP / 2]}),
        (h.INVARIANT, TWO_FREE | {"proof.lower.basis": [0, 1]}),
    ],
    "lists a plane twice": [(h.INVARIANT, TWO_FREE | {"proof.lower.basis": [0, 0]})],
    "no confining weight": [(h.FIT, {"proof.lower.confining": [0, 1]})],
    "no plane of the loss": [(h.CONSTRAINED, {"proof.lower.bounding": [0, 1]})],
    "bounding is negative": [(h.FIT, {"proof.lower.bounding": [1, -1]})],
    "confining is negative": [(h.FIT, {"proof.lower.confining": [1, -1]})],
    "radius is negative": [(h.FIT, {"proof.lower.radius": [-1]})],
    "sign is wrong": [(h.CONSTRAINED, {"proof.lower.planes.1.constraint.2": x}) for x in (-1, 0, True)],
    "plane's constraint is not an integer": [
        (h.DOMAIN, {"claim.supervised_excess": 1, "proof.supervised": h.AT_BOUND})
    ],
    "does not sum to 1": [(h.FIT, {"proof.q": [[0, 0.5]]})],
    "location's anchor is not proved to meet": [(LOCATED | {"problem": h.EQUAL}, {})],
    "an entry of a side is negative": [(h.NARROWED, {"proof.location.sides.0": [0, -0.5 / h.STEP]})],
    "more weights than there are planes": [(h.NARROWED, {"proof.location.sides.0": [0, 0.5 / h.STEP, 0]})],
    "the sides": [(h.NARROWED, {"proof.location.sides": h.SIDES["sides"][:1]})],
    # Invariants.
    "changes the argument": [
        (h.INVARIANT, {"proof.invariants.0.1.0": -1 + 2**-53}),
        (with_risk(h.INVARIANT, atom("max", 0, width=2)), {}),
    ],
    "changes the loss or a constraint": [
        (with_risk(h.INVARIANT, linear([[1, 0]], [0], 0)), {}),
        (with_risk(h.INVARIANT, linear([[1, 0], [0, -1]], [0, 0], 0), atom("log_sum_exp", 8, width=2)), {}),
        (plus(h.INVARIANT, linear([[1, 0]], [-9], 0), domains=[8]), {}),
    ],
    "not 1 at its own position": [
        (h.INVARIANT, {"proof.invariants.0.1": [0, 0]}),
        (h.INVARIANT, {"proof.invariants": [[0, [1, -1]], [1, [-1, 1]]]}),
    ],
    "one position": [(h.INVARIANT, {"proof.invariants": [[1, [-1, 1]]] * 2})],
    # Membership.
    "opposite signs": [
        (h.THEOREM, {"problem.costs": [5, 7]}),
        (h.THEOREM, {"problem.costs": [12, 12]}),
        (h.SLOPES | {"problem": h.least_squares(0.5, 0.999)}, {}),
    ],
    "needs a location": [(h.SLOPES, {"proof.location": None}), (h.NON_MEMBER, {"proof.location": None})],
    "convex in its score": [(plus(h.THEOREM, linear([[-1, 0], [0, -1]], [0, 0], 13), costs=[14, 13]), {})],
    "own row's score": [
        (plus(h.THEOREM, linear([[0, 1], [1, 0]], [0, 0], 13), costs=[12, 14]), {}),
        (plus(h.THEOREM, linear([[1, 0, 1], [0, 1, 0]], [0, 0], 13, 0), costs=[12, 14]), {}),
    ],
    "scores are not affine": [(h.THEOREM, {"proof.membership.scores": 5})],
    "one score for each row": [(h.THEOREM, {"proof.membership.scores": 0})],
    "two classes and no knowledge": [
        (h.THEOREM, KNOWING),
        (h.THEOREM, {"problem.costs": [12, 13, 13], "problem.classes": list("abc")}),
    ],
    "does not bind the supervised fit": [
        (h.THEOREM, {"problem.domains": [1]}),
        (h.NO_ROWS, {"problem.domains": [1]}),
        (plus(h.THEOREM, atom("nonneg", 13), costs=[12, 14]), {}),
    ],
    "domain is restricted": [
        (plus(h.THEOREM, atom("nonneg", 13), linear([[1, 1]], [0], 14), costs=[12, 14], risk=15), {})
    ],
    "for a supplied baseline": [(h.THEOREM, {"problem.baseline": [1]})],
    "for a given model": [(h.SLOPES, {"claim.model": [1]})],
    "member is not the baseline": [(h.FIT, {"claim.is_member": True})],
    "not true or null": [(h.FIT, {"claim.is_member": False})],
    "not proved to gain": [
        (h.GIVEN, {"proof.anchor": [1]}),
        (h.NON_MEMBER, {"proof.anchor": [0.999]}),  # It gains on the centre, but not on the whole box.
    ],
    "needs a gain_baseline": [(h.SLOPES, {"claim.gain_bound": -1}), (h.GIVEN, {"claim.gain_baseline": None})],
    "set of planes is missing": [(h.SLOPES, {"claim.gain_baseline": [5], "proof.q": [[1, 0]] * 2})],
    # The expressions.
    "args is not an integer": [(SAFE, {"problem.nodes.1.args": [2]}), (SAFE, {"problem.nodes.1.args": [-1]})],
    "unknown atom": [(SAFE, {"problem.nodes.1.atom": x}) for x in ("x", "print", [])],
    "width of": [(plus(SAFE, atom(name, 0, width=width)), {}) for name, width in [("max", 0), ("max", 2), ("exp", 2)]],
    "atom's range": [
        (plus(SAFE, atom(name, 0, parameter=p)), {})
        for name, p in [("abs_power", 0.5), ("power", 0), ("power", 1), ("norm", 1)]
    ],
    "divisor is not positive": [(plus(SAFE, atom("divide", 0, parameter=[x])), {}) for x in (0, -1)],
    "huber is negative": [(plus(SAFE, atom("huber", 0, parameter=-1)), {})],
    "starts must ascend": [(SAFE, {"problem.nodes.0.parameter.starts": [0, 0]})],
    "columns is not an integer": [(SAFE, {"problem.nodes.0.parameter.columns": [1]})],
    "risk is not one number": [(h.THEOREM, {"problem.risk": 3})],
    "differ in size": [(h.THEOREM, {"problem.costs": [12, 2]})],
    # Sizes that a short file can name.
    "exponent is larger": [
        (plus(SAFE, atom("abs_power", 0, parameter=1025)), {}),
        (with_risk(SAFE, *(atom("exp", k) for k in (0, 8, 9, 10, 11))), {}),
    ],
    "value is larger": [
        (with_risk(SAFE, *(atom("abs_power", k, parameter=16) for k in [5, *range(8, 8 + n)])), {}) for n in (4, 20)
    ],
    "more work than the limit": [
        (SAFE, {"problem.size": limits.MAX_ENTRIES}),
        (plus(SAFE, *(atom("exp", k, k) for k in range(7, 70))), {}),
    ],
    "deeper than the limit": [(plus(SAFE, *(atom("max", k) for k in range(7, 510))), {})],
}


@pytest.mark.parametrize("name", h.TRUE)
def test_a_true_certificate_is_valid(name):
    accepted(h.TRUE[name])


@pytest.mark.parametrize(("reason", "case"), [(reason, i) for reason in FALSE for i in range(len(FALSE[reason]))])
def test_a_false_certificate_is_invalid(reason, case, monkeypatch):
    monkeypatch.setattr(limits, "BASE_STEPS", 10**7)
    monkeypatch.setattr(limits, "STEPS_PER_BYTE", 400)
    rejected(edit(*FALSE[reason][case]), reason)


@pytest.mark.parametrize(
    "sides",
    [
        None,
        h.SIDES["sides"][::-1],
        [h.SIDES["sides"][0], []],
        [[], h.SIDES["sides"][1]],
        [[0.25 / h.STEP, 0], [0.25 / h.STEP]],  # Half of each side is left to the wide box.
        [[2.5 / h.STEP, 2 / h.STEP], [2 / h.STEP, 2.5 / h.STEP]],  # The slopes are right, and the slacks add up.
    ],
)
def test_sides_narrow_the_box_only_as_far_as_their_weights_prove(sides):
    rejected(edit(h.NARROWED, {"proof.location.sides": sides}), "slopes")


def test_no_small_excess_makes_a_baseline_the_supervised_fit():
    planes = h.around(1, 2 * 2.0**-30)
    scaled = extended(h.PLAIN, linear([[2.0**-30]], [0], 2), risk=8)
    verdict = accepted(h.fit(scaled, [1], [1], 0, {"supervised": planes}, supervised_excess=2.0**-49))
    assert "not shown to be the supervised fit" in verdict.claim


def test_convexity_is_demanded_only_where_it_is_used():
    accepted(with_risk(SAFE, atom("log", 0)))
    accepted(plus(h.FIT, atom("log", 0), linear([[1, 1e-30]], [0], 5, 8), costs=[9, 7]))


def test_ties_are_exact_through_the_rational_atoms():
    nodes = [atom("divide", 0, parameter=[7]), atom("abs_power", 8, parameter=1), atom("max", 9, 1, width=2)]
    tied = extended(h.PLAIN, *nodes, linear([[21]], [-2], 10), atom("nonneg", 11), constraints=[[12, True]])
    accepted(h.fit(tied, [F(2, 3)], [1], -0.77))


def test_a_common_shift_passes_through_log_sum_exp():
    shifted = [linear([[1, 0], [0, -1]], [0, 0], 0), atom("log_sum_exp", 8, width=2), linear([[1, -1, 0]], [0], 9, 8)]
    accepted(with_risk(h.INVARIANT, *shifted))


def malformed(node, path=""):
    if isinstance(node, dict):
        yield {f"{path}extra": None}
        children = list(node.items())
    else:
        children = list(enumerate(node)) if isinstance(node, list) else []
    for key, value in children:
        unread = f"{path}{key}" == "proof.location.planes.bounding"
        if value is not None and key not in ("classes", "name") and not unread:
            yield {f"{path}{key}": "?"}
            yield from malformed(value, f"{path}{key}.")


@pytest.mark.parametrize("name", ["ANCHORED", "FACTORED", "INVARIANT", "NARROWED"])
def test_every_value_must_have_its_shape(name):
    for changes in malformed(edit(h.TRUE[name], {})):
        verdict = judge(edit(h.TRUE[name], changes))
        assert not verdict.valid and "checker failed" not in verdict.reason, changes


@pytest.mark.parametrize(
    ("limit", "size", "name"),
    [
        ("MAX_NODES", 7, "FIT"),
        ("MAX_DEPTH", 3, "FIT"),
        ("MAX_PLANES", 2, "FIT"),
        ("MAX_COSTS", 2, "FIT"),
        ("MAX_POWER", 2, "FIT"),
        ("MAX_ROWS", 2, "SLOPES"),
        ("MAX_BOX_WEIGHTS", 2, "INVARIANT"),
        ("MAX_ELIMINATION", 2, "ELIMINATED"),
    ],
)
def test_a_limit_is_inclusive(limit, size, name, monkeypatch):
    monkeypatch.setattr(limits, limit, size)
    accepted(h.TRUE[name])
    monkeypatch.setattr(limits, limit, size - 1)
    rejected(h.TRUE[name], "limit")


def test_the_verdict_of_a_fit():
    verdict = accepted(h.FIT)
    assert (verdict.upper, verdict.lower, verdict.supervised_excess) == (-0.7999999999999999, -0.80001, 1e-6)
    stated = {key: value for key, value in h.PLAIN.items() if key != "variables"}
    text = json.dumps(stated, sort_keys=True, separators=(",", ":"))
    assert verdict.fingerprint == hashlib.sha256(text.encode()).hexdigest()
    assert verdict.claim.splitlines() == [
        "The baseline is not shown to be the supervised fit, so the model may be worse than that fit.",
        "Game: stated by 7 expressions in 1 scalars, with 0 constraints, 1 unlabeled rows and classes 'a', 'b'.",
        "Under every labeling, the model's loss minus the baseline's is at most -4/5.",
        "The baseline is the one listed in the claim.",
        "The baseline's supervised loss exceeds that of any feasible model by at most 1e-06.",
        "Against the baseline, every feasible model's worst case is at least -0.80001.",
        "Labelings are those of the unlabeled rows, soft ones included.",
        "The loss is the one that the expressions state, on the given rows: nothing is proved about accuracy or new "
        "rows.",
    ]


@pytest.mark.parametrize(
    ("certificate", "changes", "words"),
    [
        (h.ANCHORED, {}, "may break the constraints, each by at most 1e-15"),
        (h.CONSTRAINED, {}, "meets the constraints exactly"),
        (h.FIT, {"problem.baseline": [1]}, "never loses to the supplied baseline"),
        (h.THEOREM, {}, "holds for each minimiser of the supervised loss (none is proved to exist)"),
        (h.GIVEN, {}, "fails for the model listed in the claim"),
        (h.GIVEN, {"claim.model": [2]}, "Against the model listed as gain_baseline"),
        (h.SLOPES, {"problem.baseline": [3]}, "Nothing is claimed about the baseline"),
    ],
)
def test_the_report_says_what_was_proved(certificate, changes, words):
    assert words in accepted(edit(certificate, changes)).claim


def test_the_callers_decimal_context_does_not_matter():
    with decimal.localcontext(decimal.Context(prec=1, traps=[decimal.Inexact, decimal.FloatOperation])):
        accepted(with_risk(h.NON_MEMBER, atom("logistic", 0)))
        accepted(h.FACTORED)


@pytest.mark.parametrize("name", ["checker", "checker.py"])
def test_the_checker_runs_alone(tmp_path, name):
    python, folder = [sys.executable, "-I", "-S", "-B"], Path(checker.__file__).parent
    if name.endswith(".py"):
        subprocess.run([*python, "-m", "zipapp", folder, "-o", tmp_path / name], check=True)
    else:
        shutil.copytree(folder, tmp_path / name)
    (tmp_path / "true.json").write_bytes(encode(h.FIT))
    assert subprocess.run([*python, tmp_path / name, tmp_path / "true.json"], capture_output=True).returncode == 0
