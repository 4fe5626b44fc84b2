"""For each check, a certificate that is wrong in that one way; and true ones as near to the line as can be."""

from fractions import Fraction as F

import pytest
from checker import by_hand as h
from checker.by_hand import EVEN, NO, TINY, YES, accepted, count, edit, linear, problem, rejected, scores, weights
from checker.reference import exp, ln

from cvxssl.checker import arithmetic
from cvxssl.checker.linear import losses

UPPER = h.fit(h.OUTSIDE, weights(F(3, 5)), weights(1), F(-4, 5))
KNOWN_UPPER = edit(h.KNOWN, {"claim.lower": None, "claim.exact": None, "proof.location": None})
KNOWN_EXACT = edit(h.KNOWN, {"claim.lower": None})
EXACT = edit(h.FIT, {"claim.lower": None})
HINGE = h.fit(
    h.KINK["problem"], weights(1), weights(1), 0, {"supervised": h.dual([YES], [[0, -0.5]])}, supervised_excess=0
)
L1_DUAL = edit(HINGE, {"problem.l1": 0.5, "problem.l2": 0})
LASSO = h.at_rest(problem([1], [1], [], l1=2), weights(0), [YES])
LASSO_BOX = h.located(problem([1], [1], [], l1=2), h.box(weights(0), [TINY]))
KNOWN_FALLS = h.falls(h.KNOWN["problem"], weights(1), weights(1), [2, 0], feasible=[YES])
AT_MARGIN = problem([1], [1], [], loss="hinge", l2=0.25)
FREE = edit(h.TWINS, {"claim.is_member": None})
FLAT = h.located(problem([0], [1], [], fit_intercept=True, l2=1), h.box(weights(0, intercept=1), [1, 1]))
SOFT_INTERIOR = h.membership(
    problem([0], [0], [0], l2=1, fit_intercept=True, unlabeled_weight=[4]),
    True,
    {"membership": h.interior([[F(3, 8), F(5, 8)]], [h.MOVE, h.MOVE], [0.1, 0.1], [[1, 0], [0, 1]], [0, 0])},
    model=weights(0),
)
SHIFT = h.located(
    problem([0, 0], [0, 1], [], surrogate="multinomial", loss=None, fit_intercept=True, l2=1),
    h.box(scores(0, 0), [1, 1, 0, 0.5], invariant=[[2, [0, 0, 1, 1]]]),
)
CENTRED_DUAL = h.fit(
    h.CENTRED["problem"],
    *[scores(F(1, 3), F(-1, 3))] * 2,
    0,
    {"supervised": h.dual([NO], [[F(-4, 3), 0]], [F(2, 3)])},
    supervised_excess=0,
)
ABSOLUTE_ERROR = h.fit(
    problem([1], [2], [], 3, surrogate="least_absolute_error", loss=None, l2=0.25),
    *[weights(2)] * 2,
    0,
    {"supervised": h.dual([[0, 0, 1]], [[0, 0, -1]])},
    supervised_excess=0,
)
# Both options of label 0 are tied at 0, and their derivatives are −2 along f₀ − f_j.
SEVERAL_FALLS = h.falls(h.SEVERAL, scores(0, 0, 0), scores(1, 0, 0))
# Only the first option counts for g = (−2, 2, 0), and only the penalty for H = 2: the check is 2·√8·r < 2·r².
SEVERAL_BOX = h.located(h.SEVERAL, h.box(scores(0, 0, 0), [2.83] * 3))
# Over the box 1 ± 0.05 the unlabeled row 2 costs at most 1.21 under label 1; R is 0 at its centre, and min R_q is 0.2.
BOX_GAIN = h.membership(
    h.OUTSIDE, None, {"location": h.box(weights(1), [F(1, 20)]), "lower": h.BEST}, gain_bound=F(101, 100)
)
# R = 2(1 − w)² + w² is curved by 6 left of 1 and by 2 right of it, and g = −0.4 at 0.6.
CROSSING = h.located(problem([1, 1], [1, 1], [], loss="squared_hinge", l2=1), h.box(weights(F(3, 5)), [F(2, 5)]))

CONSTANT = edit(
    HINGE,
    {"problem.loss": {"knots": [], "coefficients": [[0, 0, 3]]}, "proof.supervised.slopes.0.1": 0, "problem.l2": 0},
)

# At least 7/8 of the row 1/2 has label 1: the model is 11/10, and Δ differs by 1/5 between the labels.
FRACTIONAL = edit(
    KNOWN_EXACT,
    {
        "problem.knowledge": [count(0, 0, F(1, 8))],
        "claim": KNOWN_EXACT["claim"] | {"model": weights(1), "upper": 0},
        "claim.exact": {"value": F(-1, 80), "model": weights(F(11, 10)), "baseline": weights(1)},
        "proof.exact": {"stationary": h.stationary([YES, [F(1, 8), F(7, 8)]]), "multipliers": [0, F(1, 5)]},
    },
)
# Both options cost ln 2, each known to 2e-40, so the margin 2·r² must exceed 8e-40.
DOUBT = h.located(h.SEVERAL | {"labeled": [[0]], "loss": "logistic"}, h.box(scores(0, 0, 0), [2.1e-20] * 3))


def with_loss(knots, *pieces):
    return edit(h.LOGISTIC, {"problem.loss": {"knots": knots, "coefficients": list(pieces)}})


def moving(*statements):
    return edit(h.INTERIOR, {"problem.knowledge": list(statements), "proof.feasible": h.SHARES[1:]})


def tied(*thresholds, direction, radius=None):
    """Two rows at 0 pull θ₀ up and θ₁ down, and the unlabeled one, of label 0, pulls θ₀ further."""
    stated = problem([0, 0, 0], [0, 1, 2], [0], 3, surrogate="immediate_threshold", l2=1, knowledge=[count(0, 1, 1)])
    stated["labeled_weight"] = [1, 3, 1]
    at, step = weights(0, thresholds=thresholds), weights(0, thresholds=direction)
    location = radius and h.box(at, radius, constraints=[0])
    return h.falls(stated, None if radius else at, step, [100, 0], feasible=[[1, 0, 0]], location=location)


TRUE = h.TRUE | {
    "l1 dual": L1_DUAL,
    "fractional labeling": FRACTIONAL,
    "a price on the other label": edit(
        FRACTIONAL, {"problem.knowledge": [count(1, F(7, 8), 1)], "proof.exact.multipliers": [F(1, 5), 0]}
    ),
    "lasso box for the other label": edit(LASSO_BOX, {"problem.labels": [0]}),
    "doubt about the largest option": DOUBT,
    "dual of a constant loss": CONSTANT,
    "weightless softmax rows": edit(
        h.SOFTMAX, {"problem.labeled_weight": [0, 0], "proof.supervised.slopes": [[0, 0], [0, 0]]}
    ),
    "hinge dual": HINGE,
    "hinge dual at the end of the domain": edit(HINGE, {"problem.l2": 0.5, "proof.supervised.slopes.0.1": -1}),
    "lasso": LASSO,
    "lasso box": LASSO_BOX,
    "known falls": KNOWN_FALLS,
    "flat": FLAT,
    "shift": SHIFT,
    "centred dual": CENTRED_DUAL,
    "negative equality multiplier": edit(
        h.CENTRED,
        {"problem.labeled.0.0": -1, "claim.model": scores(F(-1, 3), F(1, 3))}
        | {"proof.membership.stationary.constraints.0": F(-2, 3)},
    ),
    "absolute error": ABSOLUTE_ERROR,
    "several falls": SEVERAL_FALLS,
    "only the largest option counts": h.falls(h.SEVERAL | {"l2": 0}, scores(0, 0, -TINY), scores(0, -1, 9)),
    "several box": SEVERAL_BOX,
    "smooth options tie": edit(SEVERAL_BOX, {"problem.loss": "logistic", "proof.location.radius": [0.71] * 3}),
    "box gain": BOX_GAIN,
    "box up to a knot": CROSSING,
    "box at the line": edit(h.BOX, {"proof.location.radius": [F(1, 50) + TINY]}),
    "left derivative in a box": h.located(AT_MARGIN | {"l2": 0.5}, h.box(weights(1), [TINY])),
    "interior at the line": edit(h.INTERIOR, {"proof.membership.radius": [F(7, 790) + TINY]}),
    "interior up to a share of 0": edit(h.INTERIOR, {"proof.membership.radius": [0.25]}),
    "interior up to the knowledge": moving(count(1, F(74, 100), F(76, 100))),
    "moves that keep an equality": moving(linear(([0, 1], [1, 1], 1))),
    "any subgradient at a zero coefficient": edit(
        h.PENALISED,
        {
            "claim.model": weights(0),
            "problem.l1": 2,
            "proof.membership.penalty": [1],
            "proof.membership.shares": [EVEN],
        },
    ),
    "unlisted kink": edit(h.KINK, {"problem.l2": 0.5, "proof.membership.stationary.kinks": []}),
    "right of a kink": h.falls(
        AT_MARGIN | {"l2": 0, "labeled": [[1], [-0.5]], "labels": [1, 0], "labeled_weight": [1, 1]},
        weights(1),
        weights(1),
    ),
    "left of a kink": h.falls(AT_MARGIN | {"l2": F(1, 2) + TINY}, weights(1), weights(-1)),
    "loose constraint": tied(-1, -1 + TINY, direction=[1, 0]),
    "loose over a box": tied(-0.5, 0.5, direction=[1, 0], radius=[0.01] * 3),
    "weightless rows": edit(
        h.FIT,
        {
            "problem.unlabeled_weight": [0],
            "claim.model": weights(1),
            "claim.upper": 0,
            "claim.lower": 0,
            "proof.lower.slopes": [[0, 0], [0, 0]],
            "claim.exact": None,
        },
    ),
    "invariant on a weightless row": edit(FREE, {"problem.unlabeled.0": [1, 2], "problem.unlabeled_weight": [0]}),
    "interior invariant with a penalty elsewhere": edit(
        h.TWINS,
        {
            "problem.l2": 1,
            "proof.location": h.exactly(weights(F(1, 3), F(1, 3)), [YES]),
            "proof.membership.shares": [[F(1, 3), F(2, 3)]],
        },
    ),
    "theorem with no unlabeled row": edit(h.INTERCEPT, {"problem.knowledge": [count(0, 0, 0)], "proof.feasible": []}),
    "theorem for softmax": edit(h.LOGISTIC, {"problem.surrogate": "multinomial", "problem.loss": None}),
    "theorem for a user's loss": with_loss([0], [1, -1, 0], [0, 0, 0]),
    "a constant loss": with_loss([], [0, 0, 3]),
    "a loss that is flat on the left": edit(
        with_loss([0], [0, 0, 0], [0, 1, 0]), {"claim.is_member": None, "claim.gain_bound": None}
    ),
    "a member's own weights as gain_baseline": edit(h.KINK, {"claim.gain_bound": 0, "claim.gain_baseline": weights(1)}),
    "another gain_baseline": edit(h.NON_MEMBER, {"claim.gain_baseline": weights(0), "claim.gain_bound": F(9, 5)}),
    "a supplied member": edit(h.MEMBER, {"problem.baseline": weights(1), "proof.location": None}),
    "thresholds of a link that nearly tie": edit(h.LINK, {"claim.model.thresholds": [0, TINY]}),
}
for name in ("hinge", "squared_hinge", "exponential"):
    TRUE[f"theorem for {name}"] = edit(h.LOGISTIC, {"problem.loss": name})

STATIONARY, MOVES = "proof.membership.stationary", "proof.membership.moves"
FALSE = {
    "upper bound is above 0": [(UPPER, {"claim.upper": TINY})],
    "worst case is not proved": [
        (UPPER, {"claim.upper": F(-4, 5) - TINY}),
        (UPPER, {"claim.model": weights(1), "claim.upper": -TINY}),
        (UPPER, {"claim.model": weights(1.01), "claim.upper": 0}),
        (UPPER, {"claim.baseline": weights(0.9)}),
        (UPPER, {"problem.labeled.0.0": 0.9}),
        (UPPER, {"problem.unlabeled.0.0": 1.9}),
        (UPPER, {"problem.labeled_weight": [1.1]}),
        (UPPER, {"problem.unlabeled_weight": [0.9]}),
        (UPPER, {"problem.loss": "hinge"}),
        (UPPER, {"problem.loss": "logistic"}),
        (KNOWN_UPPER, {"problem.labels": [0]}),
        (KNOWN_UPPER, {"problem.l1": 1e-300}),
        (KNOWN_UPPER, {"problem.l2": 1e-300}),
        (KNOWN_UPPER, {"problem.knowledge": [], "proof.multipliers": []}),
        (KNOWN_UPPER, {"problem.knowledge.0.low": 1 - TINY}),
        (KNOWN_UPPER, {"proof.multipliers": [F(2, 5), TINY]}),
    ],
    "baseline is not the supplied one": [
        (h.SUPPLIED, {"problem.baseline": weights(1 + TINY), "claim.exact": None}),
    ],
    "exact baseline is not the supplied one": [(h.SUPPLIED, {"claim.exact.baseline": weights(2)})],
    "exact baseline is not that of an exact location": [
        (h.FIT, {"claim.exact.baseline": weights(2)}),
        (h.FIT, {"proof.location": None}),
        (h.FIT, {"proof.location": h.box(weights(1), [1])}),
    ],
    "exact value is not": [(h.FIT, {"claim.exact.value": F(-4, 5) + x}) for x in (TINY, -TINY)],
    "exact labeling is not the worst": [
        (EXACT, {"claim.exact.model": weights(F(-1, 5)), "proof.exact.stationary.shares.1": NO}),
        (EXACT, {"claim.exact.model": weights(F(1, 5)), "proof.exact.stationary.shares.1": EVEN}),
        (h.MEMBER, {"claim.exact.model": weights(F(6, 5)), "proof.exact.stationary.shares.1": YES}),
        (h.MEMBER, {"claim.exact.model": weights(F(11, 10)), "proof.exact.stationary.shares.1": [F(1, 8), F(7, 8)]}),
        (KNOWN_EXACT, {"proof.exact.multipliers": [F(2, 5) - TINY, 0]}),
    ],
    "inequality that is not tight": [(KNOWN_EXACT, {"proof.exact.multipliers": [1, TINY]})],
    "multiplier is negative": [
        (KNOWN_UPPER, {"proof.multipliers": [F(2, 5), -TINY]}),
        (KNOWN_FALLS, {"proof.membership.multipliers": [2, -TINY]}),
        (h.TIE, {"proof.supervised.constraints": [-TINY]}),
    ],
    "not prove the lower bound": [(x, {"claim.lower": x["claim"]["lower"] + TINY}) for x in (h.FIT, h.KNOWN)],
    "not prove supervised_excess": [
        *[(x, {"claim.supervised_excess": -TINY}) for x in (h.FIT, h.INTERCEPT, h.TIE, h.SOFTMAX, HINGE, L1_DUAL)],
        *[(x, {"claim.supervised_excess": -TINY}) for x in (CENTRED_DUAL, ABSOLUTE_ERROR, CONSTANT)],
        (h.INTERCEPT, {"claim.model": weights(0.6), "claim.baseline": weights(0.6)}),
    ],
    "not prove gain_bound": [
        (h.NON_MEMBER, {"claim.gain_bound": F(4, 5) - TINY}),
        (h.NON_MEMBER, {"claim.gain_baseline": weights(0)}),
        (BOX_GAIN, {"claim.gain_bound": F(101, 100) - TINY}),
        (h.KINK, {"claim.gain_bound": -TINY, "proof.lower": h.dual([YES], [[0, -0.5]])}),
    ],
    "a dual is missing": [
        (h.KINK, {"claim.gain_bound": 0, "claim.gain_baseline": weights(3)}),
        (h.NON_MEMBER, {"proof.lower": None}),
        (h.BOX, {"claim.gain_bound": 0}),
        (h.FIT, {"proof.supervised": None}),
    ],
    "gradient is not 0 for an intercept or threshold": [
        (h.INTERCEPT, {"proof.supervised.slopes.0.1": -1 + TINY}),
        (h.TIE, {"proof.supervised.constraints": [2 + TINY]}),
    ],
    "outside the domain": [
        (HINGE, {"proof.supervised.slopes.0.1": -1 - TINY}),
        (HINGE, {"proof.supervised.slopes.0.1": TINY}),
        (HINGE, {"problem.loss": "logistic", "proof.supervised.slopes.0.1": -1 - TINY}),
        (HINGE, {"problem.loss": "logistic", "proof.supervised.slopes.0.1": TINY}),
        (HINGE, {"problem.loss": "exponential", "proof.supervised.slopes.0.1": TINY}),
        (L1_DUAL, {"proof.supervised.slopes.0.1": F(-1, 2) - TINY}),
        (h.FIT, {"proof.lower.slopes.1.1": F(2, 5) + TINY}),
        (h.SOFTMAX, {"proof.supervised.slopes": [[-1.5, 1.5], [1.5, -1.5]]}),
    ],
    "no mass has a slope": [
        (HINGE, {"proof.supervised.slopes.0.0": TINY}),
        (h.SOFTMAX, {"problem.labeled_weight": [0, 1]}),
        (h.SOFTMAX, {"problem.labeled_weight": [0, 1], "problem.l2": 1, "proof.supervised.slopes.0": [0, 1]}),
    ],
    "multinomial row do not sum to 0": [(h.SOFTMAX, {"proof.supervised.slopes": [[-0.5, 0.4], [0.5, -0.4]]})],
    "entry of shares is negative": [
        (h.FIT, {"proof.lower.shares.1": [-TINY, 1 + TINY]}),
        (h.INTERIOR, {"proof.membership.shares": [[-1, 2]]}),
    ],
    "shares does not sum to 1": [(h.FIT, {"proof.lower.shares.1": [0, 1 + x]}) for x in (TINY, -TINY)],
    "share on another label": [(h.FIT, {"proof.lower.shares.0": [TINY, 1 - TINY]})],
    "feasible is not a list": [(KNOWN_UPPER, {"proof.feasible": None})],
    "entry of feasible is negative": [(KNOWN_UPPER, {"problem.knowledge.0.low": 2, "proof.feasible": [[-1, 2]]})],
    "feasible does not sum to 1": [
        (KNOWN_UPPER, {"problem.knowledge.0.low": 2, "proof.feasible": [[0, 2]]}),
        (UPPER, {"proof.feasible": [[0, 2]]}),
    ],
    "does not meet the knowledge": [
        (h.knowing([{"kind": "candidates", "row": 1, "labels": [0, 1]}], [[1, 0, 0], [0, 0, 1]]), {}),
        (h.knowing([{"kind": "errors", "predicted": [0, 2], "most": 1}], [[0, 1, 0], [1, 0, 0]]), {}),
        (KNOWN_UPPER, {"problem.knowledge.0.low": 2}),
        (h.KNOWN, {"proof.lower.shares.1": [TINY, 1 - TINY]}),
        (h.MEMBER, {"problem.knowledge": [count(1, 1, 1)], "proof.feasible": [YES]}),
        (moving(count(1, F(74, 100) + TINY, 1)), {}),
        (moving(count(1, 0, F(76, 100) - TINY)), {}),
        (moving(linear(([0, 1], [-2, 1], F(28, 100) - TINY))), {}),
        (h.STATEMENTS, {"problem.knowledge.0.low": 1 + TINY}),
        (h.STATEMENTS, {"problem.knowledge.0.high": 1 - TINY}),
        (h.STATEMENTS, {"problem.knowledge.0.rows": None}),
        (h.STATEMENTS, {"problem.knowledge.1.rows": [0, 2]}),
        (h.STATEMENTS, {"problem.knowledge.2.rows": [0, 1]}),
        (h.STATEMENTS, {"problem.knowledge.3.labels": [0, 1]}),
        (h.STATEMENTS, {"problem.knowledge.4.most": 1 - TINY}),
        (h.STATEMENTS, {"problem.knowledge.5.rows.0.bound": F(3, 2) - TINY}),
        (h.knowing([{"kind": "same", "rows": [0, 1]}], [EVEN, [F(1, 2) + TINY, F(1, 2) - TINY]]), {}),
        (h.knowing([{"kind": "different", "rows": [0, 1]}], [EVEN, [F(1, 2) + TINY, F(1, 2) - TINY]]), {}),
        (h.knowing([{"kind": "candidates", "row": 1, "labels": [1]}], [YES, [TINY, 1 - TINY]]), {}),
    ],
    "not stationary": [
        (h.FIT, {"proof.location.weights": weights(1 + TINY)}),
        (h.FIT, {"claim.exact.model": weights(F(3, 5) - TINY)}),
        (h.MEMBER, {f"{STATIONARY}.shares.1": EVEN}),
        (h.MEMBER, {"problem.baseline": weights(2), "claim.baseline": weights(2), "claim.model": weights(2)}),
        (h.KINK, {f"{STATIONARY}.kinks": []}),
        (h.KINK, {"problem.fit_intercept": True}),
        (h.TIE, {"proof.location.stationary.constraints": [1]}),
        (LASSO, {"problem.l1": 2 - TINY}),
        (LASSO, {"problem.l1": 2 - TINY, "problem.labels": [0], f"{STATIONARY}.shares": [NO]}),
        (h.at_rest(problem([0], [1], [], l1=2, fit_intercept=True), weights(0), [YES]), {}),
    ],
    "kink's number is not a subgradient": [
        (h.KINK, {f"{STATIONARY}.kinks.0.2": -1 - TINY, "problem.l2": (1 + TINY) / 2}),
        (h.KINK, {f"{STATIONARY}.kinks.0.2": TINY}),
        (h.KINK, {"claim.model": weights(0.5), f"{STATIONARY}.kinks.0.2": -0.25}),
    ],
    "kink is listed twice": [(h.KINK, {f"{STATIONARY}.kinks": [[0, 1, -0.5]] * 2})],
    "not the largest of its label": [
        (h.OPTIONS, {"claim.model": scores(F(1, 3), F(-1, 3), 0)}),
        (h.OPTIONS, {"claim.model": scores(F(1, 3), F(-1, 3), 0), f"{STATIONARY}.shares.0": [1, 0, 0, 0, 0, 0]}),
    ],
    "constraint that is not tight": [
        (h.TIE, {"proof.location.weights.thresholds": [-1, 1], "proof.location.stationary.constraints": [4]}),
        (h.TIE_BOX, {"proof.location.weights.thresholds": [-1, 1], "proof.location.constraints": [4]}),
    ],
    "needs a piecewise": [
        (h.KINK, {"problem.loss": "logistic"}),
        (h.at_rest(h.SOFTMAX["problem"], scores(0, 0), [NO, YES]), {}),
        (h.at_rest(h.LINK["problem"], h.LINK["claim"]["model"], []), {}),
    ],
    "about a point": [(h.MEMBER, {"proof.location": h.box(weights(1), [1])})],
    "breaks a constraint": [
        (h.TIE, {"claim.model.thresholds": [TINY, 0]}),
        (h.TIE, {"claim.baseline.thresholds": [TINY, 0]}),
        (h.TIE, {"problem.baseline": weights(0, thresholds=[1, 0])}),
        (h.TIE, {"proof.location": h.exactly(weights(0, thresholds=[1, -1]), h.ENDS, constraints=[0])}),
        (h.TIE_BOX, {"proof.location.weights.thresholds": [1, -1], "proof.location.constraints": [0]}),
        (h.CENTRED, {"claim.model": scores(1, -1 + TINY)}),
        (h.CENTRED, {"claim.model": scores(1, -1 - TINY)}),
        (h.CENTRED, {"problem.fit_intercept": True, "claim.model.intercept": [0, TINY]}),
    ],
    "infinite loss": [
        (h.LINK, {"claim.model.thresholds": [1, 1]}),
        (h.LINK, {"problem.classes": list("abcd"), "claim.model.thresholds": [0, 1, 1]}),
    ],
    "has an intercept, but": [
        (h.CENTRED, {"claim.model.intercept": [0, 1]}),
        (UPPER, {"claim.model.intercept": [TINY]}),
    ],
    "box is not proved": [
        (DOUBT, {"proof.location.radius": [1.9e-20] * 3}),
        (h.located(problem([[1, 2], [0, 1]], [1, 1], []), h.box(weights(-1, 1), [1, 1])), {}),
        (
            h.located(
                problem([0, 0], [0, 2], [], 3, surrogate="crammer_singer", l2=1, fit_intercept=True),
                h.box(scores(0, 0, 0), [99, 99, 99, 0, 99, 99], invariant=[[3, [0, 0, 0, 1, 1, 1]]]),
            ),
            {},
        ),
        (h.BOX, {"proof.location.radius": [F(1, 50)]}),
        (h.BOX, {"proof.location.factor": [[1]]}),
        (LASSO_BOX, {"problem.l1": 2 - TINY}),
        (SEVERAL_BOX, {"proof.location.radius": [2.82] * 3}),
        (SEVERAL_BOX, {"problem.loss": "logistic", "proof.location.radius": [0.7] * 3}),
        (CROSSING, {"proof.location.radius": [F(2, 5) + TINY], "proof.location.factor": [[0.2]]}),
        (h.TIE_BOX, {"proof.location.constraints": [0]}),
        (h.located(problem([1], [1], [], loss="hinge"), h.box(weights(2), [0.5])), {}),
        (h.located(problem([[1, -1]], [1], []), h.box(weights(1, 0), [1, 1])), {}),
        (h.located(problem([1], [1], [], loss="logistic"), h.box(weights(50), [1])), {}),
        (FLAT, {"problem.l1": 9, "proof.location.weights.intercept": [0]}),
    ],
    "radius is negative": [
        (h.BOX, {"proof.location.radius": [-1]}),
        (h.INTERIOR, {"proof.membership.radius": [-1], "proof.membership.inverse": [[9]]}),
    ],
    "radius is not 0 at exactly": [
        (h.BOX, {"proof.location.radius": [0]}),
        (FREE, {"proof.location.radius": [1, 1]}),
    ],
    "invariants have the same position": [(FREE, {"proof.location.invariant": [[1, [-1, 1]]] * 2})],
    "invariant is not 1 at its position": [
        (FREE, {"proof.location.invariant.0.1": [0, 0]}),
        (FREE, {"proof.location.invariant": [[0, [1, -1]], [1, [-1, 1]]], "proof.location.radius": [0, 0]}),
    ],
    "invariant changes a term": [
        (FREE, {"problem.labeled.0.1": 2}),
        (FREE, {"problem.unlabeled.0.1": 2}),
        (SHIFT, {"proof.location.invariant.0.1.3": 2}),
        (h.TWINS, {"proof.membership.invariant.0.1": [0, 1]}),
        (h.TWINS, {"problem.labeled.0.1": 2, "proof.location": None, "claim.model": weights(1, 0)}),
        (
            h.located(
                problem([1], [1], [], surrogate="one_vs_rest"), h.box(scores(0, 1), [0, 1], invariant=[[0, [1, 0]]])
            ),
            {},
        ),
    ],
    "invariant changes the penalty": [
        (h.located(problem([[1, 0]], [1], [], l2=1), h.box(weights(0.5, 9), [1, 0], invariant=[[1, [0, 1]]])), {}),
        (FREE, {"problem.l1": 1e-9}),
        (FREE, {"problem.l2": 1e-9}),
        (h.TWINS, {"problem.l2": 1e-9, "proof.location": None, "claim.model": weights(1, 0)}),
    ],
    "invariant changes a constraint": [
        (h.TIE_BOX, {"problem.labels": [0, 0], "proof.location.invariant": [[2, [0, 0, 1]]]}),
    ],
    "moves are not proved": [
        (h.INTERIOR, {"proof.membership.radius": [F(7, 790)]}),
        (h.INTERIOR, {"proof.membership.inverse": [[0]]}),
        (h.INTERIOR, {"proof.membership.inverse": [[0.5]]}),
        (h.PENALISED, {"problem.l1": 0.4}),
        (h.PENALISED, {"problem.l2": 1.1}),
        (SOFT_INTERIOR, {}),
    ],
    "make a share negative": [
        (h.INTERIOR, {"proof.membership.radius": [F(1, 4) + TINY]}),
        (h.INTERIOR, {"proof.membership.radius": [0.3], MOVES: [[[0, 0, 1], [0, 1, -1]]]}),
    ],
    "move does not sum to 0": [
        (
            h.INTERIOR,
            {
                "problem.unlabeled": [[0.5], [0]],
                "problem.unlabeled_weight": [1, 1],
                "proof.membership.shares": [h.SHARES[1], EVEN],
                MOVES: [[*h.MOVE, [1, 0, 1]]],
            },
        ),
        (h.INTERIOR, {f"{MOVES}.0.0.2": -1 + TINY}),
        (h.INTERIOR, {MOVES: [[*h.MOVE, [0, 1, 1]]]}),
    ],
    "one option for each label": [(h.OPTIONS, {"proof.membership": h.INTERIOR["proof"]["membership"]})],
    "takes no penalty": [(h.INTERIOR, {"proof.membership.penalty": [0]})],
    "penalty's number is not a subgradient": [
        (h.PENALISED, {"proof.membership.penalty": [1 - TINY]}),
        (h.PENALISED, {"claim.model": weights(0), "proof.membership.penalty": [1 + TINY]}),
    ],
    "intercept or threshold has a penalty": [(SOFT_INTERIOR, {"proof.membership.penalty": [0, 1]})],
    "not proved to fall": [
        (h.NON_MEMBER, {"claim.direction": weights(1)}),
        (h.NON_MEMBER, {"claim.direction": weights(0)}),
        (h.NON_MEMBER, {"problem.unlabeled.0.0": 1}),
        (h.NON_MEMBER, {"proof.location": h.box(weights(1), [0.5])}),
        (KNOWN_FALLS, {"problem.knowledge.0.low": 0}),
        (KNOWN_FALLS, {"proof.membership.multipliers": [1.5, 0]}),
        (SEVERAL_FALLS, {"claim.direction": scores(0, -1, 0)}),
        (SEVERAL_FALLS, {"claim.direction": scores(0, 0, -1), "problem.loss": "logistic"}),
        *[(h.falls(AT_MARGIN, weights(1), weights(v)), {}) for v in (1, -1)],
        *[(h.falls(LASSO["problem"], weights(0), weights(v)), {}) for v in (1, -1)],
    ],
    "direction breaks a constraint": [
        (h.TIE_FALLS, {"claim.direction.thresholds": [-1, -1 - TINY]}),
        (tied(-0.5, 0.5, direction=[1, 0], radius=[0.5] * 3), {}),
        *[(h.falls(h.CENTRED["problem"], scores(0, 0), scores(x, -1)), {}) for x in (0, 2)],
    ],
    "theorem does not apply": [
        *[(h.LOGISTIC, {"problem.loss": loss}) for loss in ("quadratic", "absolute", "huber")],
        (with_loss([0], [0, -1, 0], [1, 0, 0]), {}),
        (h.LOGISTIC, {"problem.surrogate": "one_vs_rest"}),
        (h.LOGISTIC, {"problem.surrogate": "cumulative_link", "problem.loss": None}),
        (h.LOGISTIC, {"problem.knowledge": [count(1, 1, 1)], "proof.feasible": [YES]}),
    ],
    "only about minimisers": [
        (h.LOGISTIC, {"claim.model": weights(5)}),
        (h.INTERCEPT, {"problem.baseline": weights(0.5)}),
    ],
    "needs a location": [
        (h.MEMBER, {"proof.location": None}),
        (h.INTERIOR, {"proof.location": None}),
        (h.NON_MEMBER, {"proof.location": None, "claim.gain_bound": None}),
        (BOX_GAIN, {"proof.location": None}),
    ],
    "model of a member is not the baseline": [(h.FIT, {"claim.is_member": True})],
    "is_member of a fit": [(h.MEMBER, {"claim.is_member": x}) for x in (False, 1)],
    "is_member is not true": [(h.KINK, {"claim.is_member": 1})],
    "only a non-member": [(h.KINK, {"claim.direction": weights(1)})],
    "proof of a member is missing": [(h.NON_MEMBER, {"claim.is_member": True, "claim.direction": None})],
    "proof of a non-member is missing": [(h.KINK, {"claim.is_member": False})],
    # The problem
    "knots do not ascend": [(with_loss([z, 0], *[[0, 0, 0]] * 3), {}) for z in (0, 1)],
    "loss jumps": [
        (with_loss([0], [0, 0, 1], [0, 0, 0]), {}),
        (with_loss([0, 1], [0, 0, 0], [0, 0, 0], [0, 0, 1]), {}),
    ],
    "piece of the loss is concave": [(with_loss([0], [-TINY, 0, 0], [0, 0, 0]), {})],
    "kink of the loss is concave": [(with_loss([0, 1], [0, 0, 0], [0, -1, 0], [0, 0, -1]), {})],
    "not bounded below": [
        (with_loss([0], [0, -1, 0], [0, -TINY, 0]), {}),
        (with_loss([0], [0, TINY, 0], [0, 1, 0]), {}),
    ],
    "penalty is negative": [(UPPER, {f"problem.{key}": -TINY}) for key in ("l1", "l2")],
    "weight is negative": [(UPPER, {f"problem.{key}_weight": [-5e-324]}) for key in ("labeled", "unlabeled")],
    "loss 'cubic' is unknown": [(UPPER, {"problem.loss": "cubic"})],
    "surrogate 'other' is unknown": [(UPPER, {"problem.surrogate": "other"})],
    "the loss is missing": [(UPPER, {"problem.loss": None})],
    "takes no loss": [(x, {"problem.loss": "hinge"}) for x in (h.SOFTMAX, h.LINK, ABSOLUTE_ERROR)],
    "needs two classes": [(UPPER, {"problem.classes": list("abc")})],
    "number of classes": [
        (h.LOGISTIC, {"problem.classes": ["a"] * n, "problem.surrogate": "multinomial"}) for n in (1, 257)
    ],
    "class is not a string": [(UPPER, {"problem.classes.1": 1})],
    "fit_intercept is not a boolean": [(UPPER, {"problem.fit_intercept": 0})],
    "thresholds has no intercept": [(h.TIE, {"problem.fit_intercept": True})],
    "costs differ by more": [(h.LOGISTIC, {"problem.surrogate": {"costs": [[-1e308, 1e308], [1, 0]]}})],
    "lists a row twice": [(h.STATEMENTS, {"problem.knowledge.0.rows": [2, 2, 0]})],
    "confidence is not": [(h.KNOWN, {"problem.knowledge.0.confidence": x}) for x in (-0.1, 95)],
    "columns must ascend": [(h.STATEMENTS, {"problem.knowledge.5.rows.0.columns": x}) for x in ([8, 1], [1, 1])],
    "not an integer from": [
        *[(UPPER, {"problem.labels": [x]}) for x in (-1, 2, 1.0, True)],
        (h.KINK, {f"{STATIONARY}.kinks.0.0": 1}),
        (h.KINK, {f"{STATIONARY}.kinks.0.1": 2}),
        (h.INTERIOR, {f"{MOVES}.0.0.0": 1}),
        (h.INTERIOR, {f"{MOVES}.0.0.1": -2}),
        (FREE, {"proof.location.invariant.0.0": -1}),
        (h.STATEMENTS, {"problem.knowledge.0.label": 3}),
        (h.STATEMENTS, {"problem.knowledge.3.row": 3}),
        (h.STATEMENTS, {"problem.knowledge.5.rows.0.columns.1": 9}),
    ],
    "not a finite number": [
        (UPPER, {"problem.labeled.0.0": x}) for x in (True, None, "0x1/0x1", 10**309, -2 * 10**308)
    ],
    "not a hexadecimal fraction": [(UPPER, {"claim.upper": x}) for x in ("0", "0x1/-0x1", "0x0/0x1\n", "0x_0/0x1")],
    "denominator 0": [(UPPER, {"claim.upper": "0x0/0x0"})],
    "not a certificate": [(UPPER, {"format": "cvxssl-model"})],
    "version is not from 1 to 5": [(UPPER, {"version": x}) for x in (6, 0, True, 1.0)],
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_is_accepted(name):
    accepted(TRUE[name])


@pytest.mark.parametrize(
    ("reason", "case"), [(reason, i) for reason, cases in FALSE.items() for i in range(len(cases))]
)
def test_a_wrong_certificate_is_rejected_for_its_reason(reason, case):
    rejected(edit(*FALSE[reason][case]), reason)


def one_row(loss, model, baseline, *, labeled, **changes):
    """One row at 1 of label 1, labeled or known to be."""
    if labeled:
        return h.fit(problem([1], [1], [], loss=loss, **changes), model, baseline, 0)
    stated = problem([], [], [1], loss=loss, knowledge=[count(1, 1, 1)], **changes)
    return h.fit(stated, model, baseline, 0, {"feasible": [YES], "multipliers": [100, 0]})


@pytest.mark.parametrize("labeled", [True, False])
@pytest.mark.parametrize(("model", "baseline"), [(1, 0), (0, -1)])
def test_each_side_of_the_difference_is_rounded_outward(model, baseline, labeled):
    # e⁰ is exact, so no other rounding can hide one that goes the wrong way.
    certificate = one_row("exponential", weights(model), weights(baseline), labeled=labeled)
    truth = exp(-model) - exp(-baseline)
    accepted(edit(certificate, {"claim.upper": truth + F(1, 10**35)}))
    rejected(edit(certificate, {"claim.upper": truth - TINY}), "worst case")


@pytest.mark.parametrize(("labeled", "key"), [(True, "supervised"), (True, "lower"), (False, "lower")])
def test_the_baseline_is_rounded_outward_against_a_dual(labeled, key):
    certificate = one_row("exponential", weights(1), weights(1), labeled=labeled)
    certificate["proof"][key] = h.dual([YES], [[0, 0]])
    name, sign = ("claim.lower", -1) if key == "lower" else ("claim.supervised_excess", 1)
    accepted(edit(certificate, {name: sign * (exp(-1) + F(1, 10**35))}))
    rejected(edit(certificate, {name: sign * (exp(-1) - TINY)}), "dual does not prove")


@pytest.mark.parametrize("up", [False, True])
def test_a_box_allows_for_the_rounding_of_the_gradient(up):
    # The penalty cancels one end of the slope's enclosure, and the minimiser is about 1e-40 from the centre.
    end = losses.LOSSES["logistic"].slope(arithmetic.ONE, up)
    stated = problem([1], [1], [], loss="logistic", l2=F(-end.n, 2 * end.d))
    accepted(h.located(stated, h.box(weights(1), [1e-35])))
    rejected(h.located(stated, h.box(weights(1), [1e-42])), "box is not proved")


@pytest.mark.parametrize("score", [300, 700, 9_000, 1e300])
def test_large_scores_keep_their_relative_accuracy(score):
    certificate = one_row("logistic", weights(2 * score), weights(-score), labeled=True)
    accepted(edit(certificate, {"claim.upper": -score * (1 - 1e-15)}))
    if score < 1000:
        certificate = one_row("logistic", weights(2 * score), weights(score), labeled=True)
        accepted(edit(certificate, {"claim.upper": -exp(-score) * (1 - F(1, 10**18))}))


def test_an_absurd_exponent_is_refused():
    rejected(one_row("exponential", weights(-1e300), weights(0), labeled=True), "exponent is larger")
    accepted(one_row("exponential", weights(1e300), weights(-1e300), labeled=True))


def test_tiny_shares_and_slopes_on_the_boundary():
    stated = problem([], [], [1], loss="logistic", l2=1)
    tiny = F(1e-300)
    proof = {"lower": h.dual([[tiny, 1 - tiny]], [[-tiny, 0]])}
    accepted(h.fit(stated, weights(0), weights(0), 0, proof, lower=-ln(2) - F(1, 10**35)))


def test_a_dual_holds_with_equality_over_many_unrelated_weights():
    omega = [1 + i / 997 for i in range(60)]
    stated = problem([0] * 60, [1] * 60, [], labeled_weight=omega)
    gap = sum(F(w) - (1 - 1 / (4 * F(w))) for w in omega)
    proof = {"supervised": h.dual([YES] * 60, [[0, -1]] * 60)}
    accepted(h.fit(stated, weights(0), weights(0), 0, proof, supervised_excess=gap))
    rejected(h.fit(stated, weights(0), weights(0), 0, proof, supervised_excess=gap - TINY), "does not prove")
