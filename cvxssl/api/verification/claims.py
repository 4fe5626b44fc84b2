"""For a problem that has a certificate's rows and costs: is the claim about this model, and about its baseline?"""

from cvxssl.api.base import StatedModel, admissible_weights, formulation_of, quietly
from cvxssl.api.linear_model import LinearModel, details_of
from cvxssl.api.verification.baselines import match_baseline
from cvxssl.api.verification.documents import OTHER_WEIGHTS, adding, claimed_model, invalid_because
from cvxssl.api.verification.models import match_predictions
from cvxssl.checker import Verdict, require
from cvxssl.checker.reading import Document
from cvxssl.errors import InputError, SolverError
from cvxssl.solving.formulation import ModelWeights


@quietly
def match_claim(certificate: Document, verdict: Verdict, problem: StatedModel, model: object) -> Verdict:
    """``model`` may be None."""
    weights = None
    sentences = []
    try:
        if model is not None:
            weights = admissible_weights(problem, model)
            sentences = _match_model(certificate, problem, model, weights)
        if "baseline" in certificate["claim"]:
            verdict = match_baseline(certificate, verdict, formulation_of(problem), weights)
    except (InputError, SolverError, OverflowError) as error:
        raise invalid_because("it cannot be matched", error) from error
    return adding(verdict, *sentences)


def _match_model(certificate: Document, problem: StatedModel, model: object, weights: ModelWeights) -> list[str]:
    has_intercept = certificate["problem"].get("fit_intercept")
    require(weights.w.tolist() == claimed_model(certificate, has_intercept), OTHER_WEIGHTS)
    as_fitted = formulation_of(problem).names.model(weights.w)
    log_odds = None
    if isinstance(as_fitted, LinearModel):
        log_odds = details_of(as_fitted).log_odds
    return [
        "It is about the weights of the given model.",
        *weights.notes,
        *match_predictions(certificate, model, log_odds),
    ]
