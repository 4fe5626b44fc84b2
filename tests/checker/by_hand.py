"""Certificates small enough to prove on paper, and the means to change them."""

import copy
import json
from fractions import Fraction as F

from cvxssl import checker

TINY = F(1, 10**70)


def encode(certificate):
    return json.dumps(certificate, default=lambda x: f"{x.numerator:#x}/{x.denominator:#x}").encode()


def judge(certificate):
    return checker.verify_bytes(encode(certificate))


def accepted(certificate):
    verdict = judge(certificate)
    assert verdict.valid, verdict.reason
    return verdict


def rejected(certificate, reason):
    verdict = judge(certificate)
    assert not verdict.valid
    assert reason in verdict.reason


def edit(certificate, changes):
    """A copy in which paths such as ``"claim.model.coef.0"`` have new values; ``...`` deletes."""
    result = json.loads(encode(certificate))
    for path, value in changes.items():
        *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
        node = result
        for key in parents:
            node = node[key]
        if value is ...:
            del node[last]
        else:
            node[last] = copy.deepcopy(value)
    return result


def weights(*coef, intercept=0, thresholds=()):
    return {"coef": [list(coef)], "intercept": [intercept], "thresholds": list(thresholds)}


def scores(*coef, intercept=None):
    """Weights for several scores and one feature."""
    return {"coef": [[x] for x in coef], "intercept": intercept or [0] * len(coef), "thresholds": []}


def problem(labeled, labels, unlabeled, n_classes=2, **changes):
    labeled, unlabeled = ([x if isinstance(x, list) else [x] for x in rows] for rows in (labeled, unlabeled))
    return {
        "n_features": len((labeled + unlabeled)[0]),
        "labeled": labeled,
        "unlabeled": unlabeled,
        "labels": labels,
        "labeled_weight": [1] * len(labeled),
        "unlabeled_weight": [1] * len(unlabeled),
        "classes": [chr(ord("a") + k) for k in range(n_classes)],
        "loss": "quadratic",
        "surrogate": "binary",
        "l1": 0,
        "l2": 0,
        "fit_intercept": False,
        "knowledge": [],
        "baseline": None,
    } | changes


def assemble(stated, kind, claim_keys, proof_keys, claim, proof):
    return {
        "format": "cvxssl-certificate",
        "version": 1,
        "problem": stated,
        "claim": {"kind": kind} | dict.fromkeys(claim_keys.split()) | claim,
        "proof": dict.fromkeys(["feasible", "location", "membership", "lower", *proof_keys.split()]) | (proof or {}),
    }


def fit(stated, model, baseline, upper, proof=None, **claim):
    claim |= {"model": model, "baseline": baseline, "upper": upper}
    return assemble(
        stated, "fit", "lower supervised_excess is_member exact", "multipliers supervised exact", claim, proof
    )


def membership(stated, is_member, proof=None, **claim):
    claim["is_member"] = is_member
    return assemble(stated, "membership", "model direction gain_bound gain_baseline", "", claim, proof)


def dual(shares, slopes, constraints=()):
    return {"shares": shares, "slopes": slopes, "constraints": list(constraints)}


def stationary(shares, kinks=(), constraints=()):
    return {"shares": shares, "kinks": list(kinks), "constraints": list(constraints)}


def exactly(at, *parts, **named):
    return {"kind": "exact", "weights": at, "stationary": stationary(*parts, **named)}


def box(at, radius, factor=None, constraints=(), invariant=()):
    size = sum(r != 0 for r in radius)
    parts = {"radius": radius, "factor": factor or [[0] * size] * size, "invariant": list(invariant)}
    return {"kind": "box", "weights": at, "constraints": list(constraints)} | parts


def interior(shares, moves, radius, inverse, penalty=None, invariant=(), constraints=()):
    parts = {"radius": radius, "inverse": inverse, "penalty": penalty, "invariant": list(invariant)}
    return {"kind": "interior", "shares": shares, "moves": moves, "constraints": list(constraints)} | parts


def at_rest(stated, model, *parts, feasible=None, **named):
    proof = {"kind": "stationary", "stationary": stationary(*parts, **named)}
    return membership(stated, True, {"membership": proof, "feasible": feasible}, model=model)


def falls(stated, model, direction, multipliers=(), **proof):
    proof["membership"] = {"kind": "direction", "multipliers": list(multipliers)}
    return membership(stated, False, proof, model=model, direction=direction)


def located(stated, location):
    return membership(stated, None, {"location": location})


def count(label, low, high, rows=None, confidence=None):
    return {"kind": "count", "label": label, "low": low, "high": high, "rows": rows, "confidence": confidence}


def linear(*rows):
    return {"kind": "linear", "rows": [dict(zip(("columns", "values", "bound"), row, strict=True)) for row in rows]}


def knowing(statements, feasible):
    """The empty claim, for which only the knowledge is checked."""
    stated = problem([1], [1], [1] * len(feasible), len(feasible[0]), surrogate="one_vs_rest", knowledge=statements)
    return membership(stated, None, {"feasible": feasible})


NO, YES, EVEN = [1, 0], [0, 1], [F(1, 2), F(1, 2)]
THEOREM = {"kind": "theorem"}

# R = (1 − w)², and the unlabeled row 2 is outside the margin. (1 − w)² + (1 − 2w)² − 1 is least at w = 3/5.
OUTSIDE = problem([1], [1], [2])
AT_ONE = exactly(weights(1), [YES])
BEST = dual([YES, YES], [[0, F(-4, 5)], [0, F(2, 5)]])
FIT = fit(
    OUTSIDE,
    weights(F(3, 5)),
    weights(1),
    F(-4, 5),
    {
        "lower": BEST,
        "supervised": dual([YES], [[0, 0]]),
        "location": AT_ONE,
        "exact": {"stationary": stationary([YES, YES]), "multipliers": []},
    },
    lower=F(-4, 5),
    supervised_excess=0,
    exact={"value": F(-4, 5), "model": weights(F(3, 5)), "baseline": weights(1)},
)
SUPPLIED = edit(FIT, {"problem.baseline": weights(1), "proof.location": None})
NON_MEMBER = edit(falls(OUTSIDE, None, weights(-1), location=AT_ONE, lower=BEST), {"claim.gain_bound": F(4, 5)})

# The row 1/2 is known to have label 1: (1 − w)² + (1 − w/2)² − 1/4 is least at w = 6/5. The price of the knowledge is
# the difference of the row's Δ for the two labels, 2/5, or more.
KNOWN = fit(
    problem([1], [1], [0.5], knowledge=[count(1, 1, 2, confidence=0.95)]),
    weights(F(6, 5)),
    weights(1),
    F(-1, 20),
    {
        "feasible": [YES],
        "multipliers": [F(2, 5), 0],
        "lower": dual([YES, YES], [[0, F(2, 5)], [0, F(-4, 5)]]),
        "location": AT_ONE,
        "exact": {"stationary": stationary([YES, YES]), "multipliers": [F(2, 5), 0]},
    },
    lower=F(-1, 20),
    exact={"value": F(-1, 20), "model": weights(F(6, 5)), "baseline": weights(1)},
)

# The row 1/2 is inside the margin, and q = 3/4 keeps w = 1 optimal.
INSIDE = problem([1], [1], [0.5])
SHARES = [YES, [F(1, 4), F(3, 4)]]
MEMBER = fit(
    INSIDE,
    weights(1),
    weights(1),
    0,
    {
        "location": AT_ONE,
        "membership": {"kind": "stationary", "stationary": stationary(SHARES)},
        "exact": {"stationary": stationary(SHARES), "multipliers": []},
    },
    is_member=True,
    exact={"value": 0, "model": weights(1), "baseline": weights(1)},
)

# At 1.01, g = 0.02 and H = 2, so the check 2·r·g < 2·r² needs r > 0.02.
BOX = located(INSIDE, box(weights(F(101, 100)), [F(1, 40)]))
# r = w/2 + 1 − 2q lies in [−0.0075, 0.0175] over the box and J in −2 ± 0.025, so the moves need a radius above 7/790.
MOVE = [[0, 0, -1], [0, 1, 1]]
INTERIOR = edit(BOX, {"claim.is_member": True, "proof.membership": interior(SHARES[1:], [MOVE], [F(1, 100)], [[-0.5]])})
# With l1 = 1/2 and l2 = 1 the gradient at w = 1/2 is 7/4 − 2q.
PENALISED = membership(
    INSIDE | {"l1": 0.5, "l2": 1},
    True,
    {"membership": interior([[F(1, 8), F(7, 8)]], [MOVE], [F(1, 100)], [[-0.5]], [1])},
    model=weights(0.5),
)
LOGISTIC = membership(problem([1, 1], [0, 1], [2], loss="logistic"), True, {"membership": THEOREM}, gain_bound=0)

# max(1 − w, 0) + w²/4 is least at the kink, with the subgradient −1/2.
KINK = at_rest(problem([1], [1], [], loss="hinge", l2=0.25), weights(1), [YES], kinks=[[0, 1, -0.5]])
# (1 − w − b)² + (1 + b − w)² + 2w² is least at w = 1/2, b = 0, where it is 1.
INTERCEPT = fit(
    problem([1, -1], [1, 0], [], l2=2, fit_intercept=True),
    weights(0.5),
    weights(0.5),
    0,
    {"supervised": dual([YES, NO], [[0, -1], [-1, 0]]), "membership": THEOREM},
    supervised_excess=0,
    is_member=True,
)
# With no middle label, (1 − θ₀)² + (1 + θ₁)² wants θ₀ > θ₁. So both are 0, with the multiplier 2.
ORDERED = problem([0, 0], [0, 2], [], 3, surrogate="immediate_threshold", l2=1)
ENDS, TIED = [[1, 0, 0], [0, 0, 1]], weights(0, thresholds=[0, 0])
TIE = fit(
    ORDERED,
    TIED,
    TIED,
    0,
    {"supervised": dual(ENDS, [[-2, 0, 0, 0], [0, 0, 0, -2]], [2]), "location": exactly(TIED, ENDS, constraints=[2])},
    supervised_excess=0,
)
TIE_BOX = located(ORDERED, box(TIED, [1, 1, 1], constraints=[2]))
TIE_FALLS = falls(ORDERED, weights(0, thresholds=[1, 1]), weights(0, thresholds=[-1, -1]))
# (1 + f₁)² + ‖f‖² with f₀ + f₁ = 0 is least at f₁ = −1/3, where both derivatives are 2/3.
CENTRED = at_rest(
    problem([1], [0], [], surrogate="lee_lin_wahba", l2=1), scores(F(1, 3), F(-1, 3)), [NO], constraints=[F(2, 3)]
)
# The two options of label 0 tie at f = (2, −1, −1)/5, and share the slope −4/5.
SEVERAL = problem([1], [0], [], 3, surrogate="crammer_singer", l2=1)
OPTIONS = at_rest(SEVERAL, scores(F(2, 5), F(-1, 5), F(-1, 5)), [[0.5, 0.5, 0, 0, 0, 0]])
# Two equal columns, so only the sum of the weights matters.
TWINS = membership(
    problem([[1, 1]], [1], [[0.5, 0.5]]),
    True,
    {
        "location": box(weights(1, 0), [F(1, 100), 0], invariant=[[1, [-1, 1]]]),
        "membership": interior(SHARES[1:], [MOVE], [F(1, 100)], [[-0.5]], invariant=[[1, [-1, 1]]]),
    },
)
# 0 minimises the loss 2·ln 2 of one row with both labels.
SOFTMAX = fit(
    problem([1, 1], [0, 1], [], surrogate="multinomial", loss=None),
    scores(0, 0),
    scores(0, 0),
    0,
    {"supervised": dual([NO, YES], [[-0.5, 0.5], [0.5, -0.5]])},
    supervised_excess=1e-30,
)
CUSTOM = edit(KINK, {"problem.loss": {"knots": [1], "coefficients": [[0, -1, 1], [0, 0, 0]]}})
LINK = membership(
    problem([1, 1, 1], [0, 1, 2], [], 3, surrogate="cumulative_link", loss=None),
    None,
    model=weights(0, thresholds=[0, 1]),
)
STATEMENTS = knowing(
    [
        count(1, 1, 1, rows=[0, 2]),
        {"kind": "same", "rows": [0, 1]},
        {"kind": "different", "rows": [1, 2]},
        {"kind": "candidates", "row": 2, "labels": [0, 2]},
        {"kind": "errors", "predicted": [1, 0, 2], "most": 1},
        linear(([1, 8], [2, -0.5], 1.5)),
    ],
    [[0, 1, 0], [0, 1, 0], [0, 0, 1]],
)

TRUE = {name: value for name, value in list(globals().items()) if name.isupper() and "proof" in str(value)}
