"""The verdict of a fit or an audit, once the problem's own baseline is known."""

from dataclasses import replace

import numpy as np

from cvxssl.api.verification.documents import SOLVE_AGAIN, adding, listed_vector
from cvxssl.checker import Verdict, require, verdicts
from cvxssl.checker.reading import Document
from cvxssl.solving.audit import judge
from cvxssl.solving.engine import Engine
from cvxssl.solving.formulation import Formulation, ModelWeights

_OTHER_BASELINE = f"its baseline is not the supervised fit of the given rows. {SOLVE_AGAIN}"
_ROUNDING_DECIDES = (
    "Whether the model is safe is left undecided. What follows is proved of the listed floats, but their rounding, "
    "or the baseline's, could decide the verdict."
)
#: Two supervised fits in floats, as from two machines, may differ in loss by this part of what the loss varies by.
_SAME_LOSS = 1e-6
#: The relative error of a weight, and of a loss that is computed in floats.
_ROUNDING = 2.0**-50


def match_baseline(
    certificate: Document, verdict: Verdict, formulation: Formulation, weights: ModelWeights | None
) -> Verdict:
    """``weights`` are those of the given model, if there is one.

    The listed baseline is matched only to rounding, and where R is very flat even our own floats may be far from
    w_sup. So a verdict that the checker did not reach alone stands only if ``judge`` agrees with it.
    """
    claim = certificate["claim"]
    engine = formulation.engine
    has_intercept = certificate["problem"].get("fit_intercept")
    baseline = listed_vector(claim["baseline"], has_intercept)
    model = listed_vector(claim["model"], has_intercept)
    is_our_baseline = baseline == engine.baseline().tolist()
    sentences = verdicts.AGAINST_THE_SUPPLIED
    if engine.supplied is None:
        require(
            is_our_baseline or _is_supervised_fit(engine, np.array(baseline, dtype=float), verdict), _OTHER_BASELINE
        )
        verdict = adding(verdict, "Its baseline is the supervised fit that cvxssl finds for these rows, to rounding.")
        sentences = verdicts.AGAINST_THE_FIT

    is_fit = claim["kind"] == "fit"
    is_safe: bool | None = True
    score_error = None
    if not is_fit:
        is_safe = claim["is_safe"]
        score_error = formulation.score_error(weights)
    if is_safe is None:
        return verdict
    confirmed = _opening_with(sentences[is_safe], verdict)

    opening = verdict.claim.partition("\n")[0]
    is_checkers_verdict = opening == sentences[is_safe]
    is_our_fit = opening == verdicts.NOT_SUPERVISED and is_our_baseline and model == baseline
    if (is_checkers_verdict or is_our_fit) and score_error is None:
        return confirmed
    if is_fit and model == baseline:
        return _opening_with("The model is the supervised fit, to rounding.", verdict)

    w = np.array(model, dtype=float)
    if w.tolist() == model and judge(engine, w, score_error).is_safe == is_safe:
        return confirmed
    require(not is_fit, f"its model is not proved safe against this problem's baseline. {SOLVE_AGAIN}")
    if opening in (verdicts.ONLY_SOFT, verdicts.NOT_FEASIBLE):
        return verdict
    return _opening_with(_ROUNDING_DECIDES, verdict)


def _opening_with(sentence: str, verdict: Verdict) -> Verdict:
    """The first sentence of a fit or an audit says whether the model is safe."""
    rest = verdict.claim.partition("\n")[2]
    is_safe = None
    if verdicts.is_audit(verdict):
        is_safe = verdicts.safety_of(sentence)
    return replace(verdict, claim=f"{sentence}\n{rest}", is_safe=is_safe)


def _is_supervised_fit(engine: Engine, w: np.ndarray, verdict: Verdict) -> bool:
    """Near our own fit in the weights, and in the loss under every labeling, since the bounds are about that loss.

    The change in the loss is measured against other differences of losses, the proven gain and the variation of R,
    so a constant in the loss adds nothing but its rounding.
    """
    if not engine.is_supervised_fit(w):
        return False
    gain = max(-(verdict.upper or 0.0), 0.0)
    tolerance = _SAME_LOSS * max(gain, _variation(engine)) + _rounding(engine)
    return _loss_change(engine, w) <= tolerance


def _loss_change(engine: Engine, w: np.ndarray) -> float:
    """|R(w) − R(w0)| + Σ_i max_k |c_ik(w) − c_ik(w0)|, which bounds |D(w, q)| for every q."""
    own = engine.baseline()
    in_risk = abs(engine.risk(w) - engine.risk(own))
    in_costs = np.abs(engine.costs(w) - engine.costs(own)).max(1).sum()
    return float(in_risk + in_costs)


def _variation(engine: Engine) -> float:
    """How far R(0) or R(w0 + 1) is from R(w0), but at most 1 for R and 1 for each unlabeled row.

    Without that limit it would grow with the distance of w0 from 0, which a shift of the data changes at will.
    """
    own = engine.baseline()
    risks = np.array([engine.risk(np.zeros_like(own)), engine.risk(own + 1)])
    changes = np.nan_to_num(np.abs(risks - engine.risk(own)))  # Outside its domain, R may be NaN.
    return min(float(changes.max()), 1.0 + engine.labelings.n_unlabeled)


def _rounding(engine: Engine) -> float:
    """What the last digits of w0, and those of the loss itself, change it by."""
    own = engine.baseline()
    of_weights = np.nan_to_num(_loss_change(engine, own * (1 - _ROUNDING)), posinf=0.0)
    whole_loss = abs(engine.risk(own)) + np.abs(engine.costs(own)).max(1).sum()
    return float(of_weights + _ROUNDING * whole_loss)
