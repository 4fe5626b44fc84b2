"""For a problem that has a certificate's rows and costs: is the claim about its baseline, and about this model?"""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.api.linear_model import LinearModel, details_of, link_of, named_classes
from cvxssl.checker import Invalid, Verdict, number, require, verdicts
from cvxssl.errors import InputError, SolverError
from cvxssl.solving.audit import judge
from cvxssl.solving.engine import Engine
from cvxssl.solving.formulation import ModelWeights

OTHER_WEIGHTS = "it is about other weights than the given model's"
SOLVE_AGAIN = "For a certificate of this problem, solve again"
_OTHER_BASELINE = f"its baseline is not the supervised fit of the given rows. {SOLVE_AGAIN}"
_ROUNDING_DECIDES = (
    "Whether the model is safe is left undecided. What follows is proved of the listed floats, but their rounding, "
    "or the baseline's, could decide the verdict."
)
#: Two supervised fits in floats, as from two machines, may differ in loss by this part of it, under any labeling.
_SAME_LOSS = 1e-6


def adding(verdict: Verdict, *sentences: str) -> Verdict:
    return replace(verdict, claim="\n".join([verdict.claim, *sentences]))


def _opening_with(sentence: str, verdict: Verdict) -> Verdict:
    """The first sentence of a fit or an audit says whether the model is safe."""
    rest = verdict.claim.partition("\n")[2]
    is_safe = verdicts.safety_of(sentence) if verdicts.is_audit(verdict) else None
    return replace(verdict, claim=f"{sentence}\n{rest}", is_safe=is_safe)


def fractions(values: Any) -> Any:
    """A certificate's numbers, in nested lists."""
    if isinstance(values, list):
        return [fractions(value) for value in values]
    value = number(values, "a number")
    return Fraction(value.n, value.d)


def _vector(weights: Any, has_intercept: bool) -> list[Fraction]:
    """A game in expressions states a vector, and a built-in model its parts."""
    if isinstance(weights, list):
        return fractions(weights)
    coef = [x for row in fractions(weights["coef"]) for x in row]
    intercept = fractions(weights["intercept"]) if has_intercept else []
    return coef + intercept + fractions(weights["thresholds"])


def claimed_model(certificate: dict[str, Any], has_intercept: bool) -> list[Fraction]:
    weights = certificate["claim"]["model"]
    require(weights is not None, "it is about the exact supervised fit, and not about any model's weights")
    return _vector(weights, has_intercept)


def unnamed_classes(model: Any) -> list[str]:
    if isinstance(model, LinearModel) and named_classes(model) is None:
        return ["That model names no classes, so the labels that it predicts need not be the certificate's."]
    return []


def match_probabilities(certificate: dict[str, Any], model: Any, log_odds: float | None) -> list[str]:
    """A fit's model turns scores into probabilities as its loss does. An audit may judge a model by any loss."""
    if not isinstance(model, LinearModel) or link_of(model) is None:
        return []
    if details_of(model).log_odds == log_odds and model.surrogate == certificate["problem"].get(
        "surrogate", model.surrogate
    ):
        return []
    require(certificate["claim"]["kind"] != "fit", "the given model's probabilities are not those of its loss")
    return ["That model's probabilities come from another loss than the certificate's, and are not checked."]


@np.errstate(all="ignore")
def match_claim(certificate: dict[str, Any], verdict: Verdict, problem: Any, model: Any) -> Verdict:
    has_intercept = certificate["problem"].get("fit_intercept")
    reading = None
    found = []
    try:
        if model is not None:
            reading = admissible_weights(problem, model)
            require(reading.w.tolist() == claimed_model(certificate, has_intercept), OTHER_WEIGHTS)
            own = formulation_of(problem).names.model(reading.w)
            log_odds = details_of(own).log_odds if isinstance(own, LinearModel) else None
            found += ["It is about the weights of the given model.", *reading.notes, *unnamed_classes(model)]
            found += match_probabilities(certificate, model, log_odds)
        if "baseline" in certificate["claim"]:
            verdict = _against_our_baseline(certificate, verdict, problem, reading)
    except (InputError, SolverError, OverflowError) as error:
        raise Invalid(f"it cannot be matched: {str(error).rstrip('.')}") from error
    return adding(verdict, *found)


def _against_our_baseline(
    certificate: dict[str, Any], verdict: Verdict, problem: Any, reading: ModelWeights | None
) -> Verdict:
    """The verdict of a fit or an audit, now that the problem's own baseline is known.

    Floats are matched only to rounding. Unless they are the very ones, our own audit must agree with the claim.
    """
    claim = certificate["claim"]
    formulation = formulation_of(problem)
    engine = formulation.engine
    has_intercept = certificate["problem"].get("fit_intercept")
    listed = _vector(claim["baseline"], has_intercept)
    model = _vector(claim["model"], has_intercept)
    is_ours = listed == engine.baseline().tolist()
    if engine.supplied is None:
        require(is_ours or _is_supervised_fit(engine, np.array(listed, dtype=float)), _OTHER_BASELINE)
        verdict = adding(verdict, "Its baseline is the supervised fit that cvxssl finds for these rows, to rounding.")

    is_fit = claim["kind"] == "fit"
    is_safe: bool | None = True if is_fit else claim["is_safe"]
    if is_safe is None:
        return verdict
    opening = verdict.claim.partition("\n")[0]
    sentences = verdicts.AGAINST_THE_FIT if engine.supplied is None else verdicts.AGAINST_THE_SUPPLIED
    score_error = None if is_fit else formulation.score_error(reading)
    is_proved = opening == sentences[is_safe] or (opening == verdicts.NOT_SUPERVISED and is_ours)
    if is_proved and score_error is None:
        return _opening_with(sentences[is_safe], verdict)
    if is_fit and model == listed:
        return _opening_with("The model is the supervised fit, to rounding.", verdict)

    w = np.array(model, dtype=float)
    if w.tolist() == model and judge(engine, w, score_error).is_safe == is_safe:
        return _opening_with(sentences[is_safe], verdict)
    require(not is_fit, f"its model is not proved safe against this problem's baseline. {SOLVE_AGAIN}")
    if opening in (verdicts.ONLY_SOFT, verdicts.NOT_FEASIBLE):
        return verdict
    return _opening_with(_ROUNDING_DECIDES, verdict)


def _is_supervised_fit(engine: Engine, w: np.ndarray) -> bool:
    """Near in the weights, and in the loss under every labeling, since the bounds are about that loss."""
    own = engine.baseline()
    risk = engine.risk(own, None)
    costs = engine.costs(own)
    change = abs(engine.risk(w, None) - risk) + np.abs(engine.costs(w) - costs).max(1).sum()
    whole_loss = abs(risk) + np.abs(costs).max(1).sum()
    return engine.is_supervised_fit(w) and bool(change <= _SAME_LOSS * whole_loss)
