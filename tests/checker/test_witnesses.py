"""A game's stationary and interior proofs, its exact optimum, and the atoms of version 5: true and false files."""

from fractions import Fraction as F

import pytest
from checker import expressions_by_hand as h
from checker.by_hand import TINY, accepted, edit, rejected
from checker.expressions_by_hand import atom, extended, linear, square
from checker.games_by_hand import (
    as_version_2,
    cases,
    exact_location,
    fit,
    input_step,
    local,
    local_location,
    membership,
    risk_game,
    stationary,
    weighted,
)

THIRD = F(1, 3)


def least_at(problem, point, factors=None, **parts):
    """The claim that the point minimises the risk."""
    return membership(problem, None, {"location": exact_location(point, **parts), "factors": factors})


def tilted(nodes, tilt, point=0, **parts):
    """The last of the nodes, plus tilt·w."""
    return least_at(risk_game(*nodes, weighted([1, tilt], len(nodes), 0)), [point], **parts)


def on_half_line(slope, point=0, is_equality=False):
    """slope·w, subject to −w ≤ 0."""
    problem = risk_game(weighted([-1], 0), weighted([slope], 0), constraints=[[1, is_equality]])
    return least_at(problem, [point], multipliers=[[0, 0, slope]])


def by_stationary(q):
    return {"kind": "stationary", "stationary": stationary(q)}


def interior(q, radius=0.125, inverse=0.5):
    move = [[0, 0, 1], [0, 1, -1]]
    return {"kind": "interior", "q": q, "moves": [move], "radius": [radius], "inverse": [[inverse]], "invariants": []}


ABSOLUTE = [atom("abs_power", 0, parameter=1)]
DOUBLE_ABSOLUTE = [*ABSOLUTE, weighted([2], 1)]
MAXIMUM = [linear([[1], [-1]], [0, 0], 0), atom("max", 1, width=2)]
TWO_LARGEST = [linear([[1], [-1], [2]], [0, 0, 5], 0), atom("sum_largest", 1, width=3, parameter=[2])]
HUBER = [atom("huber", 0, parameter=1)]
FORM = [atom("quad_form", 0, 0, width=2, parameter=[[1, 1], [0, 1]])]

SQUARE = tilted([square(0)], F(-2, 3), THIRD)
ON_A_KINK = tilted(DOUBLE_ABSOLUTE, 1.5, slopes=[[1, 0, [-1.5]]])
RIGHT_OF_A_KINK = tilted(ABSOLUTE, -1, THIRD)
LEFT_OF_A_KINK = tilted(ABSOLUTE, 1, -THIRD)
MAX = tilted(MAXIMUM, 0.5, slopes=[[2, 0, [0.25, 0.75]]])
LARGEST = tilted(TWO_LARGEST, -2, slopes=[[2, 0, [0.5, 0.5, 1]]])
LARGEST_OFF_ITS_KINKS = tilted(TWO_LARGEST, -3, THIRD)
INNER_HUBER = tilted(HUBER, F(-2, 3), THIRD)
OUTER_HUBER = tilted(HUBER, 2, -5)
QUAD_FORM = tilted(FORM, -2, THIRD, factors=[[1, None]])
DIVIDED = tilted([atom("nonneg", 0), square(1), atom("divide", 2, parameter=[3])], -2, 3)
CONSTANT = tilted([linear([[]], [0]), atom("abs_power", 1, parameter=1), weighted([-1], 2)], 0)
NEGATIVE_AFFINE = tilted([atom("divide", 0, parameter=[2]), weighted([-1], 1)], 0.5)
# w_0 + w_1, subject to w ≥ 0.
CORNER = least_at(
    risk_game(linear([[-1, 0], [0, -1]], [0, 0], 0), weighted([1, 1], 0), size=2, constraints=[[1, False]]),
    [0, 0],
    multipliers=[[0, 0, 1], [0, 1, 1]],
)
INEQUALITY = on_half_line(1)
EQUALITY = on_half_line(-1, is_equality=True)
# −w subject to w² ≤ 1/9, which only fractions show to be tight.
BALL = least_at(
    risk_game(square(0), weighted([9], 1, offset=-1), weighted([-1], 0), constraints=[[2, False]]),
    [THIRD],
    multipliers=[[0, 0, F(1, 6)]],
)

# The risk is (w − 1)². At w = 1 the costs (1 ± w/2)² have the slopes 3/2 and −1/2.
HALF_SCORE = h.least_squares(0.5)
Q = [[0.25, 0.75]]
ROUGH_Q = [[0.3125, 0.6875]]
AT_ONE = exact_location([1])
AROUND_ONE = local_location(local([1], [2.0**-9], [input_step(2, 2.0**-10)]))
STATIONARY = membership(HALF_SCORE, True, {"location": AT_ONE, "membership": by_stationary(Q)})
INTERIOR = membership(HALF_SCORE, True, {"location": AROUND_ONE, "membership": interior(ROUGH_Q)})
INTERIOR_AT_A_POINT = edit(INTERIOR, {"proof.location": AT_ONE})
# R_q has the slope 5w/2 − 3 + 2·q_0, so C is the interval from 2/5 to 6/5.
LISTED = membership(HALF_SCORE, True, {"membership": by_stationary([[0.875, 0.125]])}, model=[0.5])
LISTED_INTERIOR = edit(LISTED, {"proof.membership": interior([[0.8125, 0.1875]])})
SUPPLIED = fit(HALF_SCORE | {"baseline": [0.5]}, [0.5], [0.5], 0, LISTED["proof"], is_member=True)
SUPPLIED_INTERIOR = edit(SUPPLIED, {"proof.membership": LISTED_INTERIOR["proof"]["membership"]})
ON_A_DOMAINS_EDGE = edit(
    INTERIOR_AT_A_POINT, {"problem": extended(HALF_SCORE, weighted([1], 0, offset=-1), domains=[8])}
)
# Both labels cost (1 + w/2)².
ONE_COST = membership(HALF_SCORE | {"costs": [5, 5]}, True, {"membership": by_stationary(Q)}, model=[F(2, 5)])
# A second scalar enters only the risk.
RIDGE = extended(h.least_squares(0.5, size=2), linear([[0, 1]], [0], 0), square(8), weighted([1, 1], 2, 9), risk=10)
ONE_KEPT = membership(
    RIDGE,
    True,
    {"location": exact_location([1, 0]), "membership": interior(ROUGH_Q) | {"invariants": [[1, [-1, 1]]]}},
)
NONE_KEPT = edit(
    INTERIOR,
    {
        "problem.nodes.2": linear([[0]], [0], 0),
        "proof.membership": interior(Q) | {"moves": [], "radius": [], "inverse": [], "invariants": [[0, [1]]]},
    },
)
NON_MEMBER = membership(h.PLAIN, False, {"location": AT_ONE, "anchor": [0.6]})
OPTIMUM = {"value": F(-4, 5), "model": [F(3, 5)], "baseline": [1]}
OPTIMAL = {"stationary": stationary([[0, 1]]), "multipliers": []}
EXACT = fit(h.PLAIN, [0.6], [1], -0.79, {"location": AT_ONE, "exact": OPTIMAL}, exact=OPTIMUM)
EXACT_SUPPLIED = edit(EXACT, {"problem.baseline": [1], "proof.location": None})
TRUE = {name: value for name, value in globals().items() if isinstance(value, dict) and "claim" in value}

S = "proof.location.stationary"
M = "proof.membership"
AT_LEAST = [{"kind": "count", "label": 0, "low": 0.28125, "high": 1, "rows": None, "confidence": None}]
KNOWING = {"problem.knowledge": AT_LEAST, "proof.feasible": [[1, 0]]}
BELOW_ONE = {"problem": extended(HALF_SCORE, weighted([1], 0, offset=-0.9999), domains=[8])}
ABOVE_HALF = {"problem": extended(HALF_SCORE, weighted([-1], 0, offset=0.75), constraints=[[8, False]])}


def added_to_cost(problem, *nodes, weight=1):
    last = len(problem["nodes"]) + len(nodes)
    return {"problem": extended(problem, *nodes, weighted([1, weight], 7, last), costs=[5, last + 1])}


def with_atom(name, point, parameter=None):
    """A fit whose risk is that atom of all the scalars."""
    problem = risk_game(atom(name, 0, width=len(point), parameter=parameter), size=len(point))
    return fit(problem, point, point, 0)


def with_slopes(name, point, parameter=None):
    certificate = with_atom(name, point, parameter)
    proof = local(point, [1] * len(point), [])
    if name == "geo_mean":
        certificate["problem"] = extended(certificate["problem"], weighted([-1], 1), risk=3)
    return edit(certificate, {"proof.supervised": proof, "claim.supervised_excess": 1})


FALSE = {
    # Stationary.
    "point is not stationary": [
        (SQUARE, {"proof.location.point": [THIRD + TINY]}),
        (INNER_HUBER, {"proof.location.point": [THIRD + TINY]}),
        (tilted(HUBER, 10, -5), {}),
        (tilted(HUBER, -10, 5), {}),
        (QUAD_FORM, {"proof.location.point": [F(2, 3)]}),
        (RIGHT_OF_A_KINK, {"proof.location.point": [-THIRD]}),
        (CORNER, {f"{S}.multipliers": [[0, 0, 1]]}),
        (STATIONARY, {f"{M}.stationary.q": ROUGH_Q}),
        (LISTED, {"claim.model": [2]}),
        (EXACT, {"claim.exact.model": [0.6]}),
    ],
    "outside their range": [
        (tilted(DOUBLE_ABSOLUTE, 3, slopes=[[1, 0, [-3]]]), {}),
        (tilted(MAXIMUM, 2, slopes=[[2, 0, [-0.5, 1.5]]]), {}),
        (tilted(TWO_LARGEST, 0, slopes=[[2, 0, [1, 1, 0.5]]]), {}),
        (tilted([square(0)], -1, 1, slopes=[[1, 0, [1]]]), {}),
    ],
    "not a subgradient": [(ON_A_KINK, {"proof.location.point": [TINY]}), (MAX, {"proof.location.point": [1]})],
    "on a kink has no listed slopes": [(c, {f"{S}.slopes": []}) for c in (ON_A_KINK, MAX, LARGEST)],
    "sign of its atom's curvature": [
        (tilted([square(0), weighted([-1], 1)], 0), {}),
        (tilted([atom("quad_form", 0, parameter=[[-1]])], 0), {}),
        (tilted([atom("quad_form", 0, parameter=[[-1]])], 0, factors=[[1, None, -1]]), {}),
    ],
    "no exact value of": [
        (tilted([atom("exp", 0)], -1), {}),
        (tilted([atom("abs_power", 0, parameter=3)], 0), {}),
    ],
    "multiplier of an inequality is negative": [(on_half_line(-1), {})],
    "not tight has a multiplier": [(on_half_line(1, TINY), {})],
    "is not proved to meet the constraints exactly": [
        (on_half_line(0, -TINY), {}),
        (STATIONARY, BELOW_ONE),
        (LISTED, ABOVE_HALF),
        (LISTED_INTERIOR, ABOVE_HALF),
        (LISTED_INTERIOR, ABOVE_HALF | {"problem.constraints": [], "problem.domains": [8]}),
    ],
    "a constraint's number": [(INEQUALITY, {"problem.constraints": [], "problem.domains": [1]})],
    "about the risk has a labeling": [(STATIONARY, {f"{S}.q": Q})],
    "q is not a list": [(STATIONARY, {f"{M}.stationary.q": None}), (EXACT, {"proof.exact.stationary.q": None})],
    "about a point, not a box": [(STATIONARY, {"proof.location": AROUND_ONE})],
    "needs a location": [(STATIONARY, {"proof.location": None}), (INTERIOR, {"proof.location": None})],
    "location of the minimisers": [(EXACT, {"proof.minimisers": AT_ONE})],
    # Interior.
    "reach a zero of the gradient": [
        (INTERIOR_AT_A_POINT, {f"{M}.radius": [0.0625]}),
        (INTERIOR, {f"{M}.radius": [0.0625 + 2.0**-20]}),
        (INTERIOR, {f"{M}.inverse": [[0]]}),
        (INTERIOR, {"problem": h.PLAIN}),
        # The costs alone are least at 2 under this q, but the risk counts too.
        (LISTED_INTERIOR, {"claim.model": [1.5], f"{M}.q": [[0.125, 0.875]]}),
    ],
    "make a share negative": [(INTERIOR, {"problem": h.PLAIN, f"{M}.radius": [1], f"{M}.inverse": [[0.125]]})],
    "a radius is negative": [(INTERIOR, {f"{M}.radius": [-1], f"{M}.inverse": [[5]]})],
    "move does not sum to 0": [(INTERIOR, {f"{M}.moves.0.1.2": -0.5})],
    "does not meet the knowledge": [(STATIONARY, KNOWING), (INTERIOR, KNOWING)],
    "moves is not a list of length 2": [(ONE_KEPT, {f"{M}.invariants": []})],
    "an invariant changes": [
        (NONE_KEPT, {"problem": h.PLAIN}),
        (ONE_KEPT, {"claim.model": [0, 1]}),
    ],
    "a cost is not proved convex": [(INTERIOR, added_to_cost(HALF_SCORE, weighted([1], 2), square(8), weight=-1))],
    "the risk is not proved convex": [
        (LISTED_INTERIOR, {"problem": extended(HALF_SCORE, weighted([1, -1e-9], 2, 5), risk=8)})
    ],
    "domains are not proved to hold": [
        (INTERIOR, {"problem": extended(HALF_SCORE, linear([[1], [1]], [-2, -0.9999], 0), domains=[8])}),
        (INTERIOR, {"problem": extended(HALF_SCORE, weighted([1], 0, offset=-1), domains=[8])}),
    ],
    # A nonneg of the costs does not bind the minimisers of the risk.
    "box is not proved to be inside the domain of nonneg": [
        (INTERIOR, added_to_cost(HALF_SCORE, weighted([1], 0, offset=-1.0001), atom("nonneg", 8), weight=1e-9))
    ],
    "for a given model": [(LISTED, {M: {"kind": "theorem", "scores": 3}})],
    # The exact optimum.
    "exact value is not": [(EXACT, {"claim.exact.value": F(-4, 5) + sign * TINY}) for sign in (1, -1)],
    "not the worst one": [
        (EXACT, {"claim.exact.model": [F(-1, 5)], "claim.exact.value": F(-36, 5), "proof.exact.stationary.q": [[1, 0]]})
    ],
    "not that of an exact location": [(EXACT, {"proof.location": AROUND_ONE}), (EXACT, {"claim.exact.baseline": [2]})],
    "not the supplied one": [(EXACT_SUPPLIED, {"claim.exact.baseline": [2]})],
    "lacks the key 'exact'": [(EXACT, {"claim.exact": ...}), (EXACT, {"proof.exact": ...})],
    # The atoms.
    "count of sum_largest": [(with_atom("sum_largest", [1, 2], [k]), {}) for k in (0, 3, 1.5, True)],
    "counts of sum_largest": [(with_atom("sum_largest", [1, 2], [1, 1]), {})],
    "width of rel_entr": [(with_atom("rel_entr", [1, 1, 1]), {})],
    "weight of geo_mean is not positive": [(with_atom("geo_mean", [1, 1], [2, n]), {}) for n in (0, -1)],
    "inside the domain of rel_entr": [(with_atom("rel_entr", point), {}) for point in ([-TINY, 1], [1, 0])],
    "inside the domain of geo_mean": [(with_atom("geo_mean", [1, -TINY], [1, 1]), {})],
    "slope of rel_entr is not finite": [(with_slopes("rel_entr", [0, 1]), {})],
    "slope of geo_mean is not finite": [(with_slopes("geo_mean", [1, 0], [1, 1]), {})],
}
FALSE_CASES = cases(FALSE)
NEW_ATOMS = [("sum_largest", [1, 2], [2]), ("rel_entr", [0, 1], None), ("geo_mean", [0, 1], [1, 2])]


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_is_valid(name):
    accepted(TRUE[name])


@pytest.mark.parametrize("name", FALSE_CASES)
def test_a_false_certificate_is_invalid(name):
    certificate, changes, reason = FALSE_CASES[name]
    rejected(edit(certificate, changes), reason)


@pytest.mark.parametrize("name", [name for name in TRUE if name != "EXACT_SUPPLIED"])
def test_earlier_versions_take_none_of_these_proofs(name):
    rejected(as_version_2(TRUE[name]), "needs version 5")


def test_earlier_versions_take_no_exact_optimum():
    earlier = as_version_2(EXACT_SUPPLIED)
    accepted(earlier)
    rejected(edit(earlier, {"claim.exact": OPTIMUM, "proof.exact": OPTIMAL}), "unknown key 'exact'")


@pytest.mark.parametrize(("name", "point", "parameter"), NEW_ATOMS)
def test_only_version_5_has_the_newest_atoms(name, point, parameter):
    certificate = with_atom(name, point, parameter)
    accepted(certificate)
    rejected(as_version_2(certificate), "an atom needs version 5")


def test_a_common_shift_changes_sum_largest_by_its_count():
    def invariant(multiple):
        nodes = [atom("sum_largest", 0, width=3, parameter=[2]), weighted([1, -multiple, 0, 0], 1, 0)]
        return membership(risk_game(*nodes, size=3), None, {"invariants": [[0, [1, 1, 1]]]})

    accepted(invariant(2))
    rejected(invariant(1), "an invariant changes the loss")


@pytest.mark.parametrize(
    ("certificate", "words"),
    [
        (STATIONARY, "holds for the minimiser of the supervised loss that the proof lists (there may be others)"),
        (INTERIOR, "holds for each minimiser of the supervised loss (none is proved to exist)"),
        (LISTED, "holds for the model listed in the claim"),
        (SUPPLIED, "holds for the baseline"),
        (EXACT, "the best worst case of any feasible model is exactly -4/5"),
    ],
)
def test_the_verdict_names_its_subject(certificate, words):
    assert words in accepted(certificate).claim
