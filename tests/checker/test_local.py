"""The local proof: true certificates, and for each check one that is wrong in just that way."""

import math
import random
from fractions import Fraction as F

import numpy as np
import pytest
from checker import expressions_by_hand as h
from checker.by_hand import TINY, accepted, edit, rejected
from checker.expressions_by_hand import atom, extended, linear, square
from checker.games_by_hand import (
    as_version_2,
    cases,
    fit,
    input_step,
    local,
    local_location,
    membership,
    risk_game,
    weighted,
)
from scipy.special import logsumexp, softmax

from cvxssl.checker import limits
from cvxssl.checker.arithmetic import Q
from cvxssl.checker.expressions.atoms import ATOMS
from cvxssl.checker.expressions.intervals import enclose
from cvxssl.checker.expressions.jacobian import inversion_errors

SIZE = 2.0**-10
RADIUS = 2 * SIZE


def bound(problem, proof, excess=0, **parts):
    """The claim that the centre has the least risk, up to the excess."""
    centre = proof["centre"]
    return fit(problem, centre, centre, 0, {"supervised": proof} | parts, supervised_excess=excess)


def at_zero(problem, step, excess=0, factors=None, **parts):
    return bound(problem, local([0], [RADIUS], [step], **parts), excess, factors=factors)


def located(certificate):
    """The claim that the same proof holds every minimiser."""
    proof = certificate["proof"]
    parts = {"location": local_location(proof["supervised"]), "factors": proof["factors"]}
    return membership(certificate["problem"], None, parts)


def absolute(arg):
    return atom("abs_power", arg, parameter=1)


def form(arg, *rows):
    return atom("quad_form", arg, width=len(rows), parameter=list(rows))


def tilted_abs(tilt):
    """|w| + tilt·w."""
    problem = risk_game(absolute(0), weighted([1, tilt], 1, 0))
    return at_zero(problem, input_step(1, SIZE), slopes=[[1, 0, [-tilt]]])


def tilted_max(tilt, slopes):
    """max(w, −w) + tilt·w."""
    problem = risk_game(linear([[1], [-1]], [0, 0], 0), atom("max", 1, width=2), weighted([1, tilt], 2, 0))
    return at_zero(problem, input_step(2, SIZE, other=1), slopes=[[2, 0, slopes]], inverse=[[[0, 0.5]]])


def tilted_norm(a, b, p=2):
    """‖w‖_p + a·w_0 + b·w_1."""
    problem = risk_game(atom("norm", 0, width=2, parameter=p), weighted([1, a, b], 1, 0), size=2)
    steps = [input_step(1, SIZE, entry) for entry in (0, 1)]
    return bound(problem, local([0, 0], [RADIUS] * 2, steps, slopes=[[1, 0, [-a, -b]]]))


def square_plus(*nodes, weight=1, **parts):
    """w² + weight·(the last of the nodes), with a step on the square."""
    problem = risk_game(square(0), *nodes, weighted([1, weight], 1, 1 + len(nodes)))
    return at_zero(problem, input_step(1, SIZE), **parts)


def constraint_step(room):
    return {"kind": "constraint", "constraint": 0, "entry": 0, "room": room, "size": SIZE}


def on_half_line(slope, is_equality=False):
    """slope·w, subject to −w ≤ 0."""
    problem = risk_game(weighted([-1], 0), weighted([slope], 0), constraints=[[1, is_equality]])
    return at_zero(problem, constraint_step(0.5), multipliers=[[0, 0, slope]], inverse=[[[0, -1]]])


def on_the_ball(is_equality):
    """−w, subject to w² − 1 ≤ 0."""
    problem = risk_game(square(0), weighted([1], 1, offset=-1), weighted([-1], 0), constraints=[[2, is_equality]])
    return bound(problem, local([1], [RADIUS], [constraint_step(0.5)], [[[0, 0.5]]], [[0, 0, 0.5]]))


def between(*nodes, size=1):
    """The risk is 0, and the last of the nodes holds two bounds."""
    problem = risk_game(*nodes, linear([[]], [0]), size=size, constraints=[[len(nodes), False]])
    step = {"kind": "bounds", "position": 0, "constraints": [[0, 0], [0, 1]], "size": 1.5}
    return bound(problem, local([0] * size, [2] * size, [step]))


SQUARE = at_zero(risk_game(square(0)), input_step(1, SIZE))
# At 1e-9 the slope is 2e-9, and the risk 1e-18.
NEAR = bound(risk_game(square(0)), local([1e-9], [RADIUS], [input_step(1, SIZE)]), 4e-12)
ABS = tilted_abs(0.5)
# 2^−20 from the kink, the slack is all of the risk.
SLACK = bound(ABS["problem"], ABS["proof"]["supervised"] | {"centre": [2.0**-20]}, 1.5 * 2.0**-20)
MAX = tilted_max(0.5, [0.25, 0.75])
# The two largest of w, −w and 5.
LARGEST = at_zero(
    risk_game(linear([[1], [-1], [0]], [0, 0, 5], 0), atom("sum_largest", 1, width=3, parameter=[2])),
    input_step(2, SIZE, other=1),
    slopes=[[2, 0, [0.5, 0.5, 1]]],
    inverse=[[[0, 0.5]]],
)
TWO_MAXES = at_zero(
    risk_game(linear([[1], [-1]] * 2, [0] * 4, 0), atom("max", 1, width=2), weighted([1, 1], 2)),
    input_step(2, SIZE, other=1),
    slopes=[[2, group, [0.5, 0.5]] for group in (0, 1)],
    inverse=[[[0, 0.5]]],
)
NORM = tilted_norm(0.375, 0.5)
DUAL_NORM = tilted_norm(0.625, 0.625, p=1.25)
SOFTMAX = at_zero(
    risk_game(linear([[1], [-1]], [0, 0], 0), atom("log_sum_exp", 1, width=2)),
    input_step(2, SIZE, other=1),
    1e-30,
    inverse=[[[0, 0.5]]],
)
# w − ln w.
CONCAVE = bound(risk_game(atom("log", 0), weighted([1, -1], 0, 1)), local([1], [RADIUS], [input_step(1, SIZE)]))
SHIFTED = bound(
    risk_game(form(0, [2, 1], [1, 2]), size=2),
    local([0, 0], [RADIUS] * 2, [input_step(1, SIZE, entry) for entry in (0, 1)]),
    factors=[[1, [[1], [1]], 1]],
)
ELIMINATED = edit(SHIFTED, {"proof.factors": [[1, None, 1]]})
# w² − w²/64.
DEFICIT = square_plus(form(0, [-1 / 64]), factors=[[2, [[]], -1 / 64]], excess=RADIUS**2 / 64)
INEQUALITY = on_half_line(1)
EQUALITY = on_half_line(-1, is_equality=True)
BALL = on_the_ball(False)
# Inside the half-line, λ·h is 2^−20 below 0.
INSIDE = bound(INEQUALITY["problem"], INEQUALITY["proof"]["supervised"] | {"centre": [2.0**-20]}, 2.0**-20)
BOUNDS = between(linear([[1], [-1]], [-1, -1], 0))
ON_A_BOUND = between(linear([[-4], [4]], [0, -4], 0))
# w_0 + w_1, subject to w ≥ 0.
CORNER = bound(
    risk_game(linear([[-1, 0], [0, -1]], [0, 0], 0), weighted([1, 1], 0), size=2, constraints=[[1, False]]),
    local(
        [0, 0],
        [RADIUS] * 2,
        [constraint_step(1) | {"entry": entry} for entry in (0, 1)],
        [[[0, -1]], [[1, -1]]],
        [[0, 0, 1], [0, 1, 1]],
    ),
)
NO_SHIFT = edit(ABS, {"problem": extended(ABS["problem"], form(0, [1]), weighted([1, 1], 2, 4), risk=5)})
NO_SHIFT["proof"]["factors"] = [[4, None, 0]]
SCALED_DEFICIT = square_plus(
    weighted([2], 0), form(2, [-1 / 256]), factors=[[3, None, -1 / 256]], excess=RADIUS**2 / 64
)
EDGE = at_zero(risk_game(atom("nonneg", 0), square(1)), input_step(2, SIZE))
# (w_0 + w_1)² + (w_0 − w_1)².
DENSE = bound(
    risk_game(linear([[1, 1], [1, -1]], [0, 0], 0), square(1), weighted([1, 1], 2), size=2),
    local(
        [0, 0],
        [RADIUS] * 2,
        [input_step(2, SIZE, entry) for entry in (0, 1)],
        [[[0, 0.5], [1, 0.5]], [[0, 0.5], [1, -0.5]]],
    ),
)
PINNED = bound(
    risk_game(weighted([1, 1], 0), square(1), size=2),
    local([0, 0], [RADIUS, 0], [input_step(2, SIZE)]),
    invariants=[[1, [-1, 1]]],
)
# The costs are w and −w, so nothing gains on 0. Every w minimises R_q, and only the move confines it.
MOVE_STEP = {"kind": "move", "move": [[0, 0, 1], [0, 1, -1]], "room": 0.5, "size": SIZE}
MOVED = local([0], [RADIUS], [MOVE_STEP], [[[0, 0.5]]])
OPPOSITE = h.game(1, [linear([[]], [0]), weighted([-1], 0)], 1, [0, 2])
MOVE = fit(OPPOSITE, [0], [0], 0, {"q": [[0.5, 0.5]], "lower": MOVED}, lower=0)
AT_MOST_HALF = [{"kind": "count", "label": 0, "low": 0, "high": 0.5, "rows": None, "confidence": None}]
# As h.FIT: the baseline 1 minimises (w − 1)², and 3/5 gains 4/5.
AT_ONE = local([1], [RADIUS], [input_step(2, SIZE)])
PARTS = {
    "q": [[0, 1]],
    "lower": local([F(3, 5)], [RADIUS], [input_step(2, SIZE)]),
    "supervised": AT_ONE,
    "minimisers": local_location(AT_ONE),
}
FIT = fit(h.PLAIN, [F(3, 5)], [1], -0.79, PARTS, lower=F(-4, 5), supervised_excess=0)
NON_MEMBER = membership(h.PLAIN, False, {"anchor": [0.6], "location": local_location(AT_ONE)})
TRUE = {name: value for name, value in globals().items() if isinstance(value, dict) and "claim" in value}

P = "proof.supervised"
STEP = f"{P}.steps.0"
# e^−w + w/100 has the minimum 0.056, far from 0.
FAR = bound(
    risk_game(weighted([-1], 0), atom("exp", 1), weighted([1, 0.01], 2, 0)),
    local([0], [0.5], [input_step(2, 0.4)], [[[0, -1]]]),
    0.5,
)
# A domain of the costs does not bind the risk.
ONLY_A_DOMAIN = {"problem.constraints": [], "problem.domains": [1]}
FALSE = {
    # The result.
    "does not prove supervised_excess": [
        (SQUARE, {"claim.supervised_excess": -TINY}),
        (NEAR, {"claim.supervised_excess": 1e-19}),
        (SLACK, {"claim.supervised_excess": 1.4 * 2.0**-20}),
        (INSIDE, {"claim.supervised_excess": 0.9 * 2.0**-20}),
        (DEFICIT, {"claim.supervised_excess": RADIUS**2 / 65}),
    ],
    "does not prove the lower bound": [
        (FIT, {"claim.lower": F(-4, 5) + F(1, 10**30)}),
        (MOVE, {"claim.lower": TINY}),
    ],
    # The gaps.
    "gap of a step": [
        (FAR, {}),
        (located(tilted_abs(1)), {}),
        (located(tilted_abs(-1)), {}),
        (located(tilted_max(1, [0, 1])), {}),
        (located(tilted_max(-1, [1, 0])), {}),
        (located(tilted_norm(1, 0)), {}),
        (LARGEST, {f"{STEP}.other": 2, f"{P}.inverse": [[[0, 1]]]}),
        (located(SQUARE), {"proof.location.anchor": [SIZE]}),
        (located(SOFTMAX), {"proof.location.anchor": [SIZE]}),
        (located(SHIFTED), {"proof.location.anchor": [SIZE, -SIZE]}),
        (located(CONCAVE), {"proof.location.anchor": [1 + SIZE]}),
        (located(INEQUALITY), {"proof.location.anchor": [SIZE / 2]}),
        (square_plus(form(0, [-2]), factors=[[2, None, -2]], excess=1), {}),
        # The kink or the constraint is outside the box.
        *((c, {f"{P}.centre": [4 * SIZE]}) for c in (ABS, MAX, INEQUALITY)),
        (NORM, {f"{P}.centre": [4 * SIZE, 0]}),
        (MOVE, {"claim.baseline": [1], "claim.model": [1]}),
        # The step's own excess counts.
        (INEQUALITY, {f"{P}.centre": [0.6 * SIZE]}),
        (located(INEQUALITY), {"proof.location.local.centre": [0.6 * SIZE], "proof.location.anchor": [0]}),
    ],
    "not proved to confine": [
        (FAR, {f"{STEP}.size": 100}),
        (SQUARE, {f"{P}.radius": [SIZE]}),
        # max(w, w) − w is flat.
        (located(tilted_max(-1, [0.5, 0.5])), {"problem.nodes.0.parameter.values": [1, 1]}),
        (SQUARE, {f"{P}.inverse": [[]]}),
        (SQUARE, {f"{P}.inverse": [[[0, -1]]]}),
        (SQUARE, {f"{P}.inverse": [[[0, 1], [0, 1]]]}),
        (DENSE, {f"{P}.inverse.1": [[0, 0.5], [1, 0.5]]}),
        (DENSE, {"problem.nodes.0.parameter.values": [1, 1, 1, 1]}),
        # z = max(w, 0) has the slope 1 at the centre, but is flat beyond a kink in the box.
        (
            bound(
                risk_game(
                    linear([[1], [0]], [0, 0], 0), atom("max", 1, width=2), square(2), weighted([1, -(2.0**-29)], 3, 0)
                ),
                local([2.0**-30], [RADIUS], [input_step(3, SIZE)]),
                1,
            ),
            {},
        ),
    ],
    "radius is not 0 at exactly": [(PINNED, {f"{P}.radius.1": 1}), (SQUARE, {f"{P}.radius": [0]})],
    "a radius is negative": [(SQUARE, {f"{P}.radius": [-1]})],
    "size is not positive": [(SQUARE, {f"{STEP}.size": 0}), (SHIFTED, {f"{STEP}.size": -SIZE})],
    # The tangent.
    "outside their range": [
        (tilted_abs(2), {}),
        (tilted_abs(-2), {}),
        (tilted_max(2, [-0.5, 1.5]), {}),
        (tilted_max(2, [0, 2]), {}),
        (MAX, {f"{P}.slopes.0.2": [0.125, 0.625]}),
        (LARGEST, {f"{P}.slopes.0.2": [0.25, 0.25, 1.5]}),
        (LARGEST, {f"{P}.slopes.0.2": [0.5, 0.5, 0]}),
        (tilted_norm(0.75, 0.75), {}),
        (tilted_norm(0.6875, 0.6875, p=5), {}),
        (SQUARE, {f"{P}.slopes": [[1, 0, [0]]]}),
        (CONCAVE, {f"{P}.slopes": [[1, 0, [1]]]}),
    ],
    "listed twice": [(ABS, {f"{P}.slopes": [[1, 0, [-0.5]]] * 2})],
    "the group of listed slopes": [(ABS, {f"{P}.slopes.0.0": 2})],
    "sign of its atom's curvature": [
        (square_plus(atom("abs_power", 0, parameter=4), weight=-1), {}),
        (square_plus(weighted([1], 0, offset=1), atom("log", 2), weighted([1, -1], 3, 0)), {}),
        (square_plus(form(0, [-2])), {}),
        (square_plus(form(0, [1]), weight=-2, factors=[[2, None, -1e-9]], excess=1), {}),
    ],
    "the risk is not proved convex": [
        (
            at_zero(
                risk_game(
                    absolute(0), linear([[-1], [0]], [-1, 0], 1), atom("max", 2, width=2), weighted([1, 1], 1, 3)
                ),
                input_step(1, SIZE),
                slopes=[[1, 0, [0]]],
            ),
            {},
        )
    ],
    "multiplier of an inequality is negative": [(on_half_line(-1), {})],
    "two multipliers": [(INEQUALITY, {f"{P}.multipliers": [[0, 0, 1]] * 2})],
    "with a multiplier is not proved convex": [
        (on_the_ball(True), {}),
        (BALL, {"problem.nodes.1": weighted([-1], 1, offset=1), "problem.nodes.2": weighted([1], 0)}),
    ],
    "a constraint's number": [(INEQUALITY, ONLY_A_DOMAIN)],
    "a constraint's entry": [(INEQUALITY, {f"{STEP}.entry": 1})],
    # The steps.
    "has no mass": [
        (at_zero(risk_game(square(0), weighted([0], 1)), input_step(1, SIZE)), {}),
        (DENSE, {f"{STEP}.node": 1}),
    ],
    "no step of that form": [(SOFTMAX, {f"{STEP}.other": None}), (SHIFTED, {f"{STEP}.other": 1})],
    "not two of one group": [(TWO_MAXES, {f"{STEP}.other": 3}), (MAX, {f"{STEP}.other": 0})],
    "stay inside its atom's domain": [(CONCAVE, {f"{STEP}.size": 2})],
    "no positive shift": [(SHIFTED, {"proof.factors.0.2": 0})],
    "room exceeds its multiplier": [
        (INEQUALITY, {f"{STEP}.room": 1 + TINY}),
        (located(on_half_line(0)), {}),
    ],
    "room is not positive": [(EQUALITY, {f"{STEP}.room": -1}), (MOVE, {"proof.lower.steps.0.room": 0})],
    "has two steps": [(INEQUALITY, {f"{P}.steps": [constraint_step(1)] * 2})],
    "equality of a step is not proved affine": [(on_the_ball(True), {f"{P}.multipliers": []})],
    "about the risk has a move": [(bound(OPPOSITE, MOVED), {})],
    "move does not sum to 0": [(MOVE, {"proof.lower.steps.0.move.1.2": -0.5})],
    "make a share negative": [
        (MOVE, {"proof.lower.steps.0.room": 0.5 + 2.0**-50}),
        (MOVE, {"proof.lower.steps": [MOVE_STEP] * 2}),
    ],
    "does not meet the knowledge": [(MOVE, {"problem.knowledge": AT_MOST_HALF, "proof.feasible": [[0, 1]]})],
    "keep a scalar within its size": [
        (BOUNDS, {f"{STEP}.size": 1}),
        (between(linear([[1], [-1]], [-5, -1], 0)), {}),
        (between(linear([[1], [-1]], [-1, -5], 0)), {}),
        (between(linear([[1], [1]], [-1, -1], 0)), {}),
    ],
    "centre is not proved to meet a bound": [(between(linear([[1], [-1]], [-10, 9], 0)), {"claim.violation": 9})],
    "its scalar alone": [(between(linear([[1, 1], [-1, 0]], [-1, -1], 0), size=2), {})],
    "not an affine inequality": [
        (BOUNDS, {"problem.constraints.0.1": True, "claim.violation": 1}),
        (between(atom("exp", 0), linear([[1, 0], [0, -1]], [-2, -1], 1, 0)), {}),
    ],
    # The shift.
    "not proved positive semidefinite": [
        (SHIFTED, {"proof.factors.0.2": 1 + TINY}),
        (ELIMINATED, {"proof.factors.0.2": 1 + TINY}),
        (DEFICIT, {"proof.factors.0.2": -1 / 65}),
    ],
    "two factors": [(DEFICIT, {"proof.factors": [[2, None, -1]] * 2})],
    "length 2 or 3": [(SHIFTED, {"proof.factors": [[1, None, 1, 1]]})],
    "not all steps are quadratic": [
        (
            DEFICIT,
            {
                "problem.constraints": [[0, True]],
                f"{P}.steps": [input_step(1, SIZE), constraint_step(1)],
            },
        ),
        # |w| − w²/64, and then (e^w − w)² − w²/64.
        (DEFICIT, {"problem.nodes.0": absolute(0), f"{P}.slopes": [[1, 0, [0]]]}),
        (
            at_zero(
                risk_game(atom("exp", 0), square(1), form(0, [-1 / 64]), weighted([1, 1, -2], 2, 3, 0)),
                input_step(2, SIZE),
                1,
                [[3, None, -1 / 64]],
            ),
            {},
        ),
    ],
    # w² − w⁴/64.
    "no affine input": [(square_plus(form(1, [-1 / 64]), factors=[[2, None, -1 / 64]], excess=1), {})],
    # The box.
    "box is not proved to be inside the domain": [
        (square_plus(atom("exp", 0), weighted([1], 2, offset=-1), atom("nonneg", 3), weight=1e-30), {}),
        (square_plus(weighted([1], 0, offset=SIZE), atom("log", 2), weight=-1e-30), {}),
    ],
    "anchor is not proved to meet": [(located(INEQUALITY), {"proof.location.anchor": [-TINY]})],
    "local proof is of another kind": [(SQUARE, {f"{P}.kind": "global"})],
    "location is missing or of an unknown kind": [(located(SQUARE), {"proof.location.kind": "box"})],
    # A second proof about the risk is checked for itself.
    "the steps are not proved to confine": [(FIT, {f"{P}.radius": [SIZE]})],
}
FALSE_CASES = cases(FALSE)


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_is_valid(name):
    accepted(TRUE[name])


@pytest.mark.parametrize("name", [name for name in TRUE if TRUE[name]["proof"].get("supervised") and name != "PINNED"])
def test_the_same_proof_locates_the_minimisers(name):
    accepted(located(TRUE[name]))


@pytest.mark.parametrize("name", FALSE_CASES)
def test_a_false_certificate_is_invalid(name):
    certificate, changes, reason = FALSE_CASES[name]
    rejected(edit(certificate, changes), reason)


@pytest.mark.parametrize("name", TRUE)
def test_earlier_versions_take_no_local_proof(name):
    rejected(as_version_2(TRUE[name]), "length 2" if TRUE[name]["proof"]["factors"] else "needs version 5")


def test_a_local_location_gives_a_verdict():
    assert accepted(FIT).claim.startswith("The model is safe.")
    assert "fails for each minimiser" in accepted(NON_MEMBER).claim


def test_there_is_no_limit_on_the_scalars():
    n = limits.MAX_BOX_WEIGHTS + 1
    problem = risk_game(square(0), weighted([1] * n, 1), size=n)
    accepted(bound(problem, local([0] * n, [RADIUS] * n, [input_step(1, SIZE, entry) for entry in range(n)])))


def interval(x):
    return enclose(Q(*float(x).as_integer_ratio()))


# The name, the parameter and the width; the function; listed slopes, or else its gradient; whether z is a difference.
GAPS = [
    ("abs_power", 1, 1, lambda u: abs(u[0]), [0.25], False),
    ("abs_power", 3, 1, lambda u: abs(u[0]) ** 3, lambda u: 3 * u * abs(u), False),
    ("logistic", None, 1, lambda u: math.log1p(math.exp(u[0])), lambda u: 1 / (1 + np.exp(-u)), False),
    ("norm", 3, 3, lambda u: np.linalg.norm(u, 3), [0.5, -0.25, 0.125], False),
    ("max", None, 3, max, [0.25, 0.625, 0.125], True),
    ("sum_largest", 2, 3, lambda u: sum(sorted(u)[1:]), [0.875, 0.5, 0.625], True),
    ("log_sum_exp", None, 3, logsumexp, softmax, True),
]


@pytest.mark.parametrize(("name", "parameter", "width", "f", "slopes", "is_difference"), GAPS)
def test_no_point_beyond_a_step_has_less_than_its_gap(name, parameter, width, f, slopes, is_difference):
    rng = np.random.default_rng(0)
    function = ATOMS[name](parameter, width)
    ratios = []
    for _ in range(300):
        centre = rng.normal(size=width) * rng.choice([0.01, 1])
        size = rng.uniform(0.1, 2)
        u = centre + rng.normal(size=width) * rng.choice([0, 0.3])
        u[0] = centre[0] + rng.choice([-size, size])
        if is_difference:
            u[0] += u[1] - centre[1]
        if callable(slopes):
            sigma = slopes(centre)
            gap = f(u) - f(centre) - sigma @ (u - centre)
        else:
            sigma = np.array(slopes)
            gap = f(u) - sigma @ u
        known = [list(map(interval, centre)), list(map(interval, sigma))]
        if is_difference:
            least, _ = function.gap_of_difference(*known, 0, 1, interval(size))
        else:
            least, _ = function.gap_of_entry(*known, 0, interval(size))
        ratios.append(float(least) / gap)
    assert 0.4 < max(ratios) <= 1 + 1e-9


def test_the_errors_of_an_inverse_are_those_of_dense_matrices():
    rng = random.Random(0)
    for _ in range(30):
        Y = np.array([[rng.choice([0, rng.randint(-9, 9)]) for _ in range(5)] for _ in range(4)])
        J = np.array([[rng.choice([0, rng.randint(-9, 9)]) for _ in range(4)] for _ in range(5)])
        radius = np.array([rng.randint(1, 9) for _ in range(4)])
        inverse = [{j: Q(y) for j, y in enumerate(row) if y} for row in Y.tolist()]
        jacobian = [{k: interval(x) for k, x in enumerate(row) if x} for row in J]
        errors = inversion_errors(inverse, jacobian, list(map(interval, radius)))
        assert errors == list(map(interval, abs(np.eye(4) - Y @ J) @ radius))
