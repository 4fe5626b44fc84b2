"""Certificates of format version 2, small enough to check on paper."""

from fractions import Fraction as F

STEP = 2.0**-10


def atom(name, *args, width=1, parameter=None):
    return {"atom": name, "args": list(args), "width": width, "parameter": parameter}


def linear(rows, offset, *args):
    starts, columns, values = [0], [], []
    for row in rows:
        columns += [j for j, x in enumerate(row) if x]
        values += [x for x in row if x]
        starts.append(len(columns))
    return atom("linear", *args, parameter={"starts": starts, "columns": columns, "values": values, "offset": offset})


def square(arg):
    return atom("abs_power", arg, parameter=2)


def game(size, nodes, risk, costs, **rest):
    variables = [{"name": "w", "shape": [size], "places": list(range(size))}]
    stated = {"size": size, "variables": variables, "nodes": nodes, "risk": risk, "costs": costs}
    return stated | {"constraints": [], "domains": [], "classes": ["a", "b"], "knowledge": [], "baseline": None} | rest


def certificate(problem, claim, proof):
    return {"format": "cvxssl-certificate", "version": 2, "problem": problem, "claim": claim, "proof": proof}


PARTS = ["feasible", "multipliers", "anchor", "q", "lower", "location", "membership", "factors", "invariants"]


def fit(problem, model, baseline, upper, proof=(), **claim):
    stated = {"kind": "fit", "model": model, "baseline": baseline, "upper": upper, "violation": 0}
    stated |= dict.fromkeys(["lower", "supervised_excess", "is_member"])
    return certificate(problem, stated | claim, dict.fromkeys([*PARTS, "supervised"]) | dict(proof))


def membership(problem, is_member, proof=(), **claim):
    stated = {"kind": "membership", "is_member": is_member} | dict.fromkeys(["model", "gain_bound", "gain_baseline"])
    return certificate(problem, stated | claim, dict.fromkeys(PARTS) | dict(proof))


def two_planes(centre, planes, slope, weights):
    return {
        "centre": centre,
        "planes": [{"point": point, "constraint": constraint} for point, constraint in planes],
        "basis": [0],
        "inverse": [[1 / slope]],
        "confining": weights,
        "bounding": weights,
        "radius": [8 * STEP] * len(centre),
    }


def around(w, curvature, *pinned):
    """Tangents on both sides of the minimum of a parabola."""
    planes = [([w + STEP, *pinned], None), ([w - STEP, *pinned], None)]
    return two_planes([w, *pinned], planes, curvature * STEP, [1, 1])


def least_squares(*x, size=1):
    """In s = Σ w: the risk (s − 1)², and the costs (1 + x_i·s)² and (1 − x_i·s)². Node 3 is the scores."""
    unit = [[float(i == j) for j in range(len(x))] for i in range(len(x))]
    nodes = [linear([[1] * size], [-1], 0), square(1), linear([[a] * size for a in x], [0] * len(x), 0)]
    nodes += [linear(unit, [1] * len(x), 3), square(4), linear([[-a for a in row] for row in unit], [1] * len(x), 3)]
    return game(size, [*nodes, square(6)], 2, [5, 7])


def extended(problem, *nodes, **changes):
    return problem | {"nodes": [*problem["nodes"], *nodes]} | changes


# The baseline 1 has the score 2. The worst label is b, under which 3/5 is best and gains 4/5.
PLAIN = least_squares(2)
LOCATION = {"planes": around(1, 2), "anchor": [1], "sides": None}
BOUNDS = {"q": [[0, 1]], "lower": around(0.6, 10), "supervised": around(1, 2)}
FIT = fit(PLAIN, [F(3, 5)], [1], F(-4, 5), BOUNDS, lower=-0.80001, supervised_excess=1e-6)
# With 3w ≥ 2, the best is 2/3, which gains 7/9. There the loss has the slope 2/3.
AT_BOUND = two_planes([F(2, 3)], [([F(2, 3)], None), ([0], [0, 0, 1])], 2 / 3, [9, 2])
BOUNDED = extended(PLAIN, linear([[-3]], [2], 0), constraints=[[8, False]])
CONSTRAINED = fit(BOUNDED, [F(2, 3)], [1], -0.7777, {"q": [[0, 1]], "lower": AT_BOUND}, lower=-0.7778)
EQUAL = extended(PLAIN, linear([[3]], [-2], 0), constraints=[[8, True]])
AT_EQUALITY = AT_BOUND | {"planes": [AT_BOUND["planes"][0], {"point": [0], "constraint": [0, 0, -1]}]}
ANCHORED = fit(
    EQUAL,
    [2 / 3],
    [1],
    -0.7777,
    {"anchor": [F(2, 3)], "q": [[0, 1]], "lower": AT_EQUALITY},
    lower=-0.7778,
    violation=1e-15,
)
DOMAIN = CONSTRAINED | {"problem": BOUNDED | {"constraints": [], "domains": [8]}}
# Label a alone: −1/5 is best, and gains 36/5.
ONLY_A = PLAIN | {"knowledge": [{"kind": "candidates", "row": 0, "labels": [0]}]}
KNOWN = fit(
    ONLY_A,
    [-0.2],
    [1],
    -7.19,
    {"feasible": [[1, 0]], "multipliers": [100], "q": [[1, 0]], "lower": around(-0.2, 10)},
    lower=-7.20001,
)
INVARIANT = fit(
    least_squares(2, size=2),
    [0.5, 0.1],
    [1, 0],
    -0.79,
    {"q": [[0, 1]], "lower": around(0.6, 10, 0), "invariants": [[1, [-1, 1]]]},
    lower=-0.80001,
)
# The same risk, as (u, u)'P(u, u) with u = w − 1 and a singular P.
FORM = extended(PLAIN, atom("quad_form", 1, 1, width=2, parameter=[[0.25, 0.5], [0, 0.25]]), risk=8)
FACTORED = FIT | {"problem": FORM, "proof": FIT["proof"] | {"factors": [[8, [[0.5], [0.5]]]]}}
ELIMINATED = FIT | {"problem": FORM, "proof": FIT["proof"] | {"factors": [[8, None]]}}
DOMINANT = FIT | {"problem": FORM, "proof": FIT["proof"] | {"factors": [[8, [[], []]]]}}
# pos(1 ± s)³.
HINGE = extended(
    least_squares(2, -3),
    *(linear([[1, 0], [0, 0], [0, 1], [0, 0]], [0] * 4, k) for k in (4, 6)),
    *(atom("max", k, width=2) for k in (8, 9)),
    *(atom("abs_power", k, parameter=3) for k in (10, 11)),
    costs=[12, 13],
)
THEOREM = fit(HINGE, [1], [1], 0, {"membership": {"kind": "theorem", "scores": 3}}, is_member=True)
SLOPES = membership(
    least_squares(0.5, -0.25), True, {"membership": {"kind": "slopes", "scores": 3}, "location": LOCATION}, gain_bound=0
)
NO_ROWS = membership(least_squares(), True, {"membership": {"kind": "theorem", "scores": None}})
NON_MEMBER = membership(PLAIN, False, {"anchor": [0.6], "location": LOCATION})
# Each plane limits d to STEP/2 on its own side. Only in that narrower box do the slopes of the score 0.999·w agree.
SIDES = LOCATION | {"sides": [[0.5 / STEP, 0], [0.5 / STEP]]}
NARROWED = SLOPES | {"problem": least_squares(0.999), "proof": SLOPES["proof"] | {"location": SIDES}}
GIVEN = membership(
    PLAIN,
    False,
    {"anchor": [0.6], "q": [[0, 1]], "lower": BOUNDS["lower"]},
    model=[1],
    gain_bound=0.80001,
    gain_baseline=[1],
)
TRUE = {name: value for name, value in globals().items() if isinstance(value, dict) and "claim" in value}
